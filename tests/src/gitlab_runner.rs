//! A scripted client of the API that GitLab's runner speaks. Each call is one request, as that runner makes it.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::{PATIENCE, Reply};

const BOUNDARY: &str = "3c1f6b0e9d7a45c2b8e4";

#[derive(Clone)]
pub struct GitlabRunner {
    http: reqwest::Client,
    url: String,
    key: String,
}

#[derive(Clone)]
pub struct GitlabJob {
    pub runner: GitlabRunner,
    pub id: i64,
    pub token: String,
    pub json: Value,
}

/// The body of an upload, which is sent in chunks with no length.
pub struct Upload(TcpStream);

impl GitlabRunner {
    pub fn new(gateway_url: &str, key: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false);
        let http = http.timeout(2 * PATIENCE).build().unwrap();
        Self { http, url: gateway_url.to_owned(), key: key.to_owned() }
    }

    /// The same runner, talking to another copy.
    pub fn at(&self, gateway_url: &str) -> Self {
        Self { url: gateway_url.to_owned(), ..self.clone() }
    }

    /// `path` is below `/api/v4/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v4/{path}", self.url))
    }

    fn with_json(&self, method: Method, path: &str, body: &Value) -> RequestBuilder {
        self.request(method, path).header("content-type", "application/json").body(body.to_string())
    }

    pub fn job_request(&self, features: Value) -> RequestBuilder {
        let body = json!({"token": self.key, "info": {"name": "scripted", "features": features}});
        self.with_json(Method::POST, "jobs/request", &body)
    }

    /// Asks for a job once.
    pub async fn ask(&self) -> Reply {
        Reply::of(self.job_request(json!({"cancelable": true}))).await
    }

    /// Asks until it gets a job.
    pub async fn take(&self) -> GitlabJob {
        let started = std::time::Instant::now();
        loop {
            let reply = self.ask().await;
            if reply.status != 204 {
                return self.job(reply);
            }
            assert!(started.elapsed() < PATIENCE, "gave up waiting for a job");
        }
    }

    /// The job in an answer to `job_request`.
    pub fn job(&self, reply: Reply) -> GitlabJob {
        assert_eq!(reply.status, 201, "{}", reply.text);
        assert_eq!(reply.headers["content-type"], "application/json");
        let (id, token) =
            (reply.json["id"].as_i64().unwrap(), reply.json["token"].as_str().unwrap());
        GitlabJob { runner: self.clone(), id, token: token.to_owned(), json: reply.json }
    }
}

impl GitlabJob {
    pub fn at(&self, gateway_url: &str) -> Self {
        Self { runner: self.runner.at(gateway_url), ..self.clone() }
    }

    /// A variable's entry, or null.
    pub fn entry(&self, name: &str) -> &Value {
        let variables = self.json["variables"].as_array().unwrap();
        variables.iter().rfind(|variable| variable["key"] == name).unwrap_or(&Value::Null)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.entry(name)["value"].as_str()
    }

    pub async fn trace(&self, offset: usize, bytes: impl AsRef<[u8]>) -> Reply {
        Reply::of(self.trace_request(offset, bytes)).await
    }

    pub fn trace_request(&self, offset: usize, bytes: impl AsRef<[u8]>) -> RequestBuilder {
        let bytes = bytes.as_ref().to_vec();
        let range = format!("{offset}-{}", (offset + bytes.len()) as i64 - 1);
        let request = self.runner.request(Method::PATCH, &format!("jobs/{}/trace", self.id));
        request.header("job-token", &self.token).header("content-range", range).body(bytes)
    }

    pub async fn update(&self, mut fields: Value) -> Reply {
        fields["token"] = self.token.as_str().into();
        Reply::of(self.runner.with_json(Method::PUT, &format!("jobs/{}", self.id), &fields)).await
    }

    /// `state` is `success` or `failed`.
    pub async fn finish(&self, state: &str) -> Reply {
        self.update(json!({"state": state})).await
    }

    pub async fn upload(&self, kind: &str, bytes: impl AsRef<[u8]>) -> Reply {
        let path = format!("jobs/{}/artifacts?artifact_type={kind}", self.id);
        let body = [form_start().as_bytes(), bytes.as_ref(), form_end().as_bytes()].concat();
        Reply::of(self.form_request(&path).body(body)).await
    }

    /// An upload with no body yet. The form's boundary is in `GitlabJob::BOUNDARY`.
    pub fn form_request(&self, path: &str) -> RequestBuilder {
        let request = self.runner.request(Method::POST, path).header("job-token", &self.token);
        request.header("content-type", format!("multipart/form-data; boundary={BOUNDARY}"))
    }

    pub const BOUNDARY: &str = BOUNDARY;

    pub async fn begin_upload(&self, kind: &str) -> Upload {
        let address = self.runner.url.trim_start_matches("http://");
        let mut upload = Upload(TcpStream::connect(address).await.unwrap());
        let head = format!(
            "POST /api/v4/jobs/{}/artifacts?artifact_type={kind} HTTP/1.1\r\nhost: {address}\r\n\
             job-token: {}\r\ntransfer-encoding: chunked\r\n\
             content-type: multipart/form-data; boundary={BOUNDARY}\r\n\r\n",
            self.id, self.token
        );
        upload.0.write_all(head.as_bytes()).await.unwrap();
        upload.send(form_start().as_bytes()).await;
        upload
    }

    pub async fn download(&self, job: i64) -> Reply {
        Reply::of(self.download_request(job)).await
    }

    pub fn download_request(&self, job: i64) -> RequestBuilder {
        let request = self.runner.request(Method::GET, &format!("jobs/{job}/artifacts"));
        request.header("job-token", &self.token)
    }
}

impl Upload {
    pub async fn send(&mut self, bytes: &[u8]) {
        let chunk = [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat();
        self.0.write_all(&chunk).await.unwrap();
    }

    /// Gives the answer's status.
    pub async fn end(mut self) -> u16 {
        self.send(form_end().as_bytes()).await;
        self.send(b"").await;
        let mut line = String::new();
        BufReader::new(self.0).read_line(&mut line).await.unwrap();
        line.split(' ').nth(1).expect("the upload got no answer").parse().unwrap()
    }
}

fn form_start() -> String {
    format!(
        "--{BOUNDARY}\r\ncontent-disposition: form-data; name=\"file\"; filename=\"../../artifacts.zip\"\r\n\r\n"
    )
}

fn form_end() -> String {
    format!("\r\n--{BOUNDARY}--\r\n")
}
