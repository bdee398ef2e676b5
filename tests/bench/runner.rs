//! Runners that do no work: they claim and complete, in SQL or through the service.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use legwork_tests::{Conn, Service};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio_postgres::Statement;

use crate::lab::Database;

pub struct SqlRunner {
    pub sql: Conn,
    name: String,
    claim: Statement,
    complete: Statement,
}

impl SqlRunner {
    pub async fn new(database: &Database, number: usize) -> Self {
        let sql = Conn::open(&database.url).await;
        let claim = "SELECT * FROM legwork.claim($1, '{linux}', 1, $2, lease => '60 s')";
        Self {
            name: format!("runner-{number}"),
            claim: sql.prepare(claim).await.unwrap(),
            complete: sql.prepare("SELECT legwork.complete($1, 'success')").await.unwrap(),
            sql,
        }
    }

    pub async fn claim(&self, projects: Option<&[&str]>) -> Option<String> {
        let row = self.sql.query_opt(&self.claim, &[&self.name, &projects]).await.unwrap();
        row.map(|row| row.get("token"))
    }

    pub async fn complete(&self, token: &str) {
        assert!(self.sql.query_one(&self.complete, &[&token]).await.unwrap().get::<_, bool>(0));
    }
}

/// It speaks just enough HTTP, since a full client would take as much of the processor as the service does.
pub struct HttpRunner {
    address: String,
    key: String,
    /// Opened by the first request.
    connection: Mutex<Option<BufReader<TcpStream>>>,
}

impl HttpRunner {
    /// With a key of its own.
    pub async fn new(database: &Database, service: &Service, number: usize) -> Self {
        let add = "SELECT legwork.add_runner($1, '{linux}')";
        let key = database.sql.value(add, &[&format!("runner-{number}")]).await;
        Self { address: service.address().to_owned(), key, connection: Mutex::default() }
    }

    async fn post(&self, path: &str, body: &str) -> String {
        let Self { address, key, connection } = self;
        let mut connection = connection.lock().await;
        let stream = match &mut *connection {
            Some(stream) => stream,
            none => none.insert(BufReader::new(TcpStream::connect(address).await.unwrap())),
        };
        let request = format!(
            "POST {path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {key}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut head = String::with_capacity(256);
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut head).await.unwrap(), 0, "the service hung up");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut answer = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut answer).await.unwrap();
        let answer = String::from_utf8(answer).unwrap();
        assert!(head.starts_with("HTTP/1.1 2"), "{head}{answer}");
        answer
    }

    pub async fn claim(&self, wait: usize) -> Option<String> {
        let answer = self.post("/v1/claim", &format!(r#"{{"wait":{wait}}}"#)).await;
        Some(answer.split_once(r#""token":""#)?.1.split_once('"')?.0.to_owned())
    }

    pub async fn complete(&self, token: &str) {
        self.post("/v1/complete", &format!(r#"{{"token":"{token}","result":"success"}}"#)).await;
    }
}

enum Runner {
    Sql(SqlRunner),
    Http(Box<HttpRunner>),
}

impl Runner {
    /// False if there was nothing to claim.
    async fn cycle(&self) -> bool {
        match self {
            Self::Sql(runner) => {
                let Some(token) = runner.claim(None).await else { return false };
                runner.complete(&token).await;
            }
            Self::Http(runner) => {
                let Some(token) = runner.claim(0).await else { return false };
                runner.complete(&token).await;
            }
        }
        true
    }
}

pub struct Fleet(Vec<Arc<Runner>>);

impl Fleet {
    /// They speak SQL unless there is a service.
    pub async fn new(database: &Database, service: Option<&Service>, runners: usize) -> Self {
        let mut fleet = Vec::new();
        for number in 0..runners {
            fleet.push(Arc::new(match service {
                None => Runner::Sql(SqlRunner::new(database, number).await),
                Some(service) => {
                    Runner::Http(Box::new(HttpRunner::new(database, service, number).await))
                }
            }));
        }
        Self(fleet)
    }

    /// Claims and completes exactly this many jobs, and gives how many that was each second.
    pub async fn work(&self, jobs: usize) -> f64 {
        let (started, begun) = (Instant::now(), Arc::new(AtomicUsize::new(0)));
        let work = |runner: &Arc<Runner>| {
            let (runner, begun) = (runner.clone(), begun.clone());
            async move {
                while begun.fetch_add(1, Ordering::Relaxed) < jobs {
                    let asked = Instant::now();
                    while !runner.cycle().await {
                        assert!(asked.elapsed().as_secs() < 60, "no job came for a minute");
                        tokio::time::sleep(Duration::from_millis(1)).await;
                    }
                }
            }
        };
        self.0.iter().map(work).collect::<JoinSet<()>>().join_all().await;
        jobs as f64 / started.elapsed().as_secs_f64()
    }
}

/// The service, with its default settings.
pub async fn serve(database: &Database) -> Service {
    Service::start(&database.url, &[]).await
}
