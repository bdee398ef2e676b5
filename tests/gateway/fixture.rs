//! A gateway on a folder of its own, with a runner and a client key.

use std::io::Write;
use std::path::{Path, PathBuf};

use legwork_tests::{Conn, Db, Gateway, GitlabJob, GitlabRunner, Reply};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const ONE_JOB: &str = "build: {script: make}";
pub const TWO_STAGES: &str =
    "build: {stage: build, script: make, artifacts: {paths: [out]}}\ntest: {script: make test}";
pub const REPOSITORY: &str = "https://git.example.com/acme/web.git";
pub const SHA: &str = "4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d4f2a9c1d";

pub struct Stack {
    pub gateway: Gateway,
    /// A superuser's connection.
    pub sql: Conn,
    pub role_url: String,
    /// Has the label `linux`, and serves every project.
    pub runner: GitlabRunner,
    pub runner_key: String,
    pub client: String,
    pub folder: TempDir,
}

impl Stack {
    pub async fn start(arguments: &[&str]) -> Self {
        Self::on(Db::new().await.url(), TempDir::new().unwrap(), arguments).await
    }

    /// The store is `store` in the folder.
    pub async fn on(admin_url: &str, folder: TempDir, arguments: &[&str]) -> Self {
        let sql = Conn::open(admin_url).await;
        let role_url = Gateway::role(&sql, admin_url).await;
        let gateway = start_copy(&role_url, folder.path(), arguments).await;
        let runner_key: String =
            sql.value("SELECT legwork.add_runner('runner', '{linux}')", &[]).await;
        let client =
            sql.value("SELECT legwork.add_client('client', owners => '{acme}')", &[]).await;
        let runner = GitlabRunner::new(gateway.url(), &runner_key);
        Self { gateway, sql, role_url, runner, runner_key, client, folder }
    }

    pub async fn second_copy(&self) -> Gateway {
        start_copy(&self.role_url, self.folder.path(), &[]).await
    }

    pub async fn submit(&self, pipeline: &str) -> i64 {
        self.sql.submit_with(pipeline, "gitlab", &push_to("main")).await
    }

    /// Submits a pipeline, and takes its first job.
    pub async fn begin(&self, pipeline: &str) -> GitlabJob {
        self.submit(pipeline).await;
        self.runner.take().await
    }

    /// `path` is below the job's own, as in `log?attempt=1`.
    pub async fn read(&self, job: i64, path: &str) -> Reply {
        self.gateway.get(&format!("/v1/jobs/{job}/{path}"), &self.client).await
    }

    /// A job's row in `legwork.jobs`.
    pub async fn row(&self, job: i64) -> Value {
        self.sql.value("SELECT to_json(j) FROM legwork.jobs j WHERE id = $1", &[&job]).await
    }

    pub fn files(&self) -> Vec<PathBuf> {
        files_in(&self.folder.path().join("store"))
    }

    /// Whether some file of the store has this in it.
    pub fn stores(&self, text: &str) -> bool {
        let has = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(text);
        self.files().iter().any(|file| std::fs::read(file).is_ok_and(has))
    }
}

async fn start_copy(role_url: &str, folder: &Path, arguments: &[&str]) -> Gateway {
    // Without the last, a loaded machine would answer 503 now and then.
    let defaults = [
        ("LEGWORK_POLL_TIMEOUT", "0.05"),
        ("LEGWORK_CLEAN_INTERVAL", "0.1"),
        ("LEGWORK_LOG", "debug"),
        ("LEGWORK_POOL_TIMEOUT", "60"),
    ];
    Gateway::start_with(role_url, folder.join("store").to_str().unwrap(), arguments, &defaults)
        .await
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

pub fn push_to(branch: &str) -> Value {
    json!({"predefined": {
        "CI_REPOSITORY_URL": REPOSITORY,
        "CI_COMMIT_SHA": SHA,
        "CI_COMMIT_REF_NAME": branch,
        "CI_COMMIT_BRANCH": branch,
    }})
}

/// A last report that the log must match.
pub fn success_with(log: impl AsRef<[u8]>) -> Value {
    let mut crc = flate2::Crc::new();
    crc.update(log.as_ref());
    let checksum = format!("crc32:{:08x}", crc.sum());
    json!({"state": "success", "output": {"checksum": checksum, "bytesize": log.as_ref().len()}})
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Bytes in which a lost, repeated or misplaced piece would show.
pub fn noise(length: usize) -> Vec<u8> {
    let mut block = vec![0; 100_003];
    fastrand::Rng::with_seed(7).fill(&mut block);
    let mut bytes = block.repeat(length / block.len() + 1);
    bytes.truncate(length);
    bytes
}

/// The status, and one header.
pub fn with<'a>(reply: &'a Reply, header: &str) -> (u16, &'a str) {
    (reply.status, reply.headers.get(header).map_or("", |value| value.to_str().unwrap()))
}
