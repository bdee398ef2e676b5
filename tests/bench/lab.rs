//! The Postgres that every part runs on, and how parts take their measurements.

use std::path::PathBuf;
use std::time::Instant;

use legwork_tests::workload::{USUAL_LEGS, usual};
use legwork_tests::{Cluster, Conn, METER_SETTINGS, PROJECT};

const ROUNDS: usize = 3;
/// Quick measurements are the noisiest, so they get more rounds.
const LEAST_SECONDS: f64 = 10.0;

fn settings() -> Vec<&'static str> {
    [&["shared_buffers=1GB", "max_wal_size=8GB"][..], &METER_SETTINGS].concat()
}

pub struct Lab {
    cluster: Cluster,
    admin: Conn,
    pub scale: f64,
}

impl Lab {
    pub async fn start(scale: f64) -> Self {
        Self::on(Cluster::start(&settings()).await, scale).await
    }

    /// A second one, with another build of the extension.
    pub async fn beside(&self, extension: PathBuf) -> Self {
        Self::on(Cluster::start_from(extension, &settings()).await, self.scale).await
    }

    async fn on(cluster: Cluster, scale: f64) -> Self {
        let admin = Conn::open(&cluster.url_of("postgres")).await;
        Self { cluster, admin, scale }
    }

    /// A size, scaled down for a smoke run, but not below `least`.
    pub fn size(&self, full: usize, least: usize) -> usize {
        least.max((full as f64 * self.scale) as usize)
    }

    /// Drops the databases in use, so that no vacuum of theirs falls into a later measurement.
    pub async fn clear(&self) {
        for name in ["measured", "control"] {
            self.admin.run(&format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)")).await;
        }
    }

    /// An empty database with the extension, in place of all earlier ones.
    pub async fn database(&self) -> Database {
        self.clear().await;
        self.create("measured").await
    }

    /// A second one beside it.
    pub async fn control(&self) -> Database {
        self.create("control").await
    }

    async fn create(&self, name: &str) -> Database {
        self.admin.run(&format!("CREATE DATABASE {name} TEMPLATE legwork")).await;
        let url = self.cluster.url_of(name);
        Database { sql: Conn::open(&url).await, url }
    }

    /// Measures each contender in turn, round after round, and gives each one's median.
    pub async fn interleaved<C: Copy, const N: usize>(
        &self,
        contenders: [C; N],
        mut measure: impl AsyncFnMut(C) -> f64,
    ) -> [f64; N] {
        let mut samples = [const { Vec::new() }; N];
        let (started, rounds) = (Instant::now(), self.size(ROUNDS, 1));
        let wants_more = || started.elapsed().as_secs_f64() < LEAST_SECONDS * self.scale;
        for round in (0..).take_while(|&round| round < rounds || wants_more()) {
            for turn in (0..N).map(|turn| (turn + round) % N) {
                samples[turn].push(measure(contenders[turn]).await);
            }
        }
        samples.map(median)
    }
}

pub struct Database {
    pub url: String,
    pub sql: Conn,
}

impl Database {
    /// Submits this many jobs, in the usual runs.
    pub async fn fill(&self, jobs: usize) {
        self.sql.submit_many(PROJECT, &usual(), jobs.div_ceil(USUAL_LEGS)).await;
    }

    pub async fn settle(&self) {
        self.sql.run("VACUUM ANALYZE").await;
    }
}

/// The build folder.
pub fn target() -> PathBuf {
    std::env::var_os("LEGWORK_TARGET").expect("run this with make bench").into()
}

pub fn percentile(samples: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<f64> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    percentile(samples, 0.5)
}

pub fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// A size in a process's status, such as `VmHWM`.
pub fn megabytes(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// What a program printed. It must succeed.
pub async fn output_of(command: &mut tokio::process::Command) -> String {
    let output = command.kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
