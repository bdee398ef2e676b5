//! A throwaway SeaweedFS on loopback: a real S3 server with one bucket.

use std::collections::BTreeSet;

use legwork_tests::{Gateway, eventually, free_port, skip};
use serde_json::json;
use tempfile::TempDir;
use tokio::process::{Child, Command};

const KEY: &str = "test-key";
const SECRET: &str = "test-secret";
const SERVERS: [&str; 4] = ["master", "volume", "filer", "s3"];

/// Killed when dropped.
pub struct Seaweed {
    url: String,
    /// For each of `SERVERS`, that of HTTP and that of gRPC.
    ports: Vec<u16>,
    server: Child,
    folder: TempDir,
}

impl Seaweed {
    /// Where it is not installed, this says that the test is skipped.
    pub async fn start() -> Option<Self> {
        let Some(program) = std::env::var_os("LEGWORK_WEED") else {
            skip("LEGWORK_WEED is unset; `scripts/conda.sh weed` prints the value");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let user = json!({"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                          "credentials": [{"accessKey": KEY, "secretKey": SECRET}]});
        let settings = json!({"identities": [user]}).to_string();
        std::fs::write(folder.path().join("s3.json"), settings).unwrap();
        let mut ports = BTreeSet::new();
        while ports.len() < 2 * SERVERS.len() {
            ports.insert(free_port());
        }
        let ports = Vec::from_iter(ports);

        let mut command = Command::new(program);
        command.args(["-logtostderr", "server", "-dir=.", "-s3", "-s3.config=s3.json"]);
        command.args(["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-master.peers=none", "-s3.port.iceberg=0"]);
        command.args(["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]);
        for (server, ports) in SERVERS.iter().zip(ports.chunks(2)) {
            command.arg(format!("-{server}.port={}", ports[0]));
            command.arg(format!("-{server}.port.grpc={}", ports[1]));
        }
        for server in ["filer", "s3"] {
            let socket = folder.path().join(format!("{server}.sock"));
            command.arg(format!("-{server}.localSocket={}", socket.display()));
        }
        let log = std::fs::File::create(folder.path().join("output")).unwrap();
        command.env_clear().env("HOME", folder.path()).current_dir(&folder).kill_on_drop(true);
        let server = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();

        let url = format!("http://127.0.0.1:{}", ports[6]);
        let mut seaweed = Self { url, ports, server, folder };
        eventually("the bucket is made", async || {
            assert!(seaweed.server.try_wait().unwrap().is_none(), "SeaweedFS has ended");
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            seaweed.call("PUT", "/builds").await.is_some()
        })
        .await;
        Some(seaweed)
    }

    async fn call(&self, method: &str, path: &str) -> Option<String> {
        let mut curl = Command::new("curl");
        curl.args(["--fail", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
        curl.args(["--user", &format!("{KEY}:{SECRET}"), "--request", method]);
        let output = curl.arg(format!("{}{path}", self.url)).output().await.unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    /// The names of the bucket's first thousand objects.
    pub async fn objects(&self) -> Vec<String> {
        let listing = self.call("GET", "/builds?list-type=2").await.unwrap();
        let names = listing.split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap());
        names.map(str::to_owned).collect()
    }

    /// A gateway that keeps its files under `ci/` in the bucket.
    pub async fn gateway(&self, database_url: &str, arguments: &[&str]) -> Gateway {
        let environment = [
            ("AWS_ENDPOINT", self.url.as_str()),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", KEY),
            ("AWS_SECRET_ACCESS_KEY", SECRET),
        ];
        Gateway::start_with(database_url, "s3://builds/ci", arguments, &environment).await
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        // No setting moves these sockets.
        for (server, ports) in SERVERS.iter().zip(self.ports.chunks(2)) {
            std::fs::remove_file(format!("/tmp/seaweedfs-{server}-grpc-{}.sock", ports[1])).ok();
        }
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.folder.path().join("output"));
            eprintln!("SeaweedFS's log:\n{}", log.unwrap_or_default());
        }
    }
}
