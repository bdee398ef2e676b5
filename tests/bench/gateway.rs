//! The gateway for GitLab's runner: many logs, one large artifact, and many idle runners.

use std::time::{Duration, Instant};

use legwork_tests::{Gateway, GitlabRunner, eventually};
use serde_json::json;
use tempfile::TempDir;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use crate::figure::Target::AtMost;
use crate::figure::{Figure, short};
use crate::lab::{Database, Lab, median, milliseconds, percentile};
use crate::polls::{metric, processor_seconds};

const PATCH_BYTES: usize = 1000;
const PATCH_INTERVAL: Duration = Duration::from_secs(3);
/// Far below the default, so that a short run can lose some.
const LEASE_SECONDS: &str = "10";
/// The gateway's default.
const POLL_TIMEOUT: Duration = Duration::from_secs(50);

/// A gateway of its own for each measurement, since a peak of memory stays.
struct Site {
    gateway: Gateway,
    database: Database,
    _store: TempDir,
}

impl Site {
    async fn new(lab: &Lab, arguments: &[&str]) -> Self {
        let (database, store) = (lab.database().await, tempfile::tempdir().unwrap());
        let gateway =
            Gateway::start(&database.url, store.path().to_str().unwrap(), arguments).await;
        Self { gateway, database, _store: store }
    }

    /// Each with a key of its own.
    async fn runners(&self, count: usize) -> Vec<GitlabRunner> {
        let add = "SELECT array_agg(legwork.add_runner('runner-' || n, '{}'))
                   FROM generate_series(1, $1::bigint) n";
        let keys: Vec<String> = self.database.sql.value(add, &[&(count as i64)]).await;
        keys.iter().map(|key| GitlabRunner::new(self.gateway.url(), key)).collect()
    }

    async fn submit(&self, file: &str) {
        self.database.sql.submit_with(file, "gitlab", &json!({})).await;
    }
}

pub async fn gateway(lab: &Lab) -> Vec<Figure> {
    let mut figures = Vec::from(logs(lab).await);
    figures.extend([artifact(lab).await, idle(lab).await]);
    figures
}

async fn logs(lab: &Lab) -> [Figure; 2] {
    let (runners, patches) = (lab.size(100, 2) * 10, lab.size(7, 2));
    let site = Site::new(lab, &["--lease", LEASE_SECONDS]).await;
    for _ in 0..runners / 10 {
        site.submit("test: {script: make, parallel: 10}").await;
    }
    let mut working = JoinSet::new();
    for (number, runner) in site.runners(runners).await.into_iter().enumerate() {
        working.spawn(async move {
            sleep(PATCH_INTERVAL.mul_f64(number as f64 / runners as f64)).await;
            let (job, mut ticks) = (runner.take().await, interval(PATCH_INTERVAL));
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let (mut stored, mut delays) = (0, Vec::new());
            for _ in 0..patches {
                ticks.tick().await;
                let started = Instant::now();
                if job.trace(stored, &[b'.'; PATCH_BYTES]).await.status == 202 {
                    stored += PATCH_BYTES;
                }
                delays.push(milliseconds(started));
            }
            job.finish("success").await;
            (job.id, stored, delays)
        });
    }
    let jobs = working.join_all().await;

    let sql = &site.database.sql;
    let lost = "SELECT count(*) FROM legwork.jobs WHERE status <> 'success' OR attempt > 1";
    let lost: i64 = sql.value(lost, &[]).await;
    let peak = site.gateway.peak_megabytes();
    let client: String = sql.value("SELECT legwork.add_client('reader')", &[]).await;
    for (job, stored, _) in &jobs {
        let log = site.gateway.get(&format!("/v1/jobs/{job}/log"), &client).await;
        assert_eq!(log.text.len(), *stored, "job {job} has lost some of its log");
    }
    let refused = runners * patches - jobs.iter().map(|it| it.1 / PATCH_BYTES).sum::<usize>();
    let delays = Vec::from_iter(jobs.into_iter().flat_map(|it| it.2));
    let work = format!("{runners} runners, 1 kB of log every 3 s");
    [
        Figure::new(format!("{work}: leases lost"), lost as f64, "", AtMost(0.0))
            .noting(format!("{refused} of {} patches refused", delays.len()))
            .noting(format!(
                "a patch takes {} ms, and {} at the 99th percentile",
                short(median(delays.clone())),
                short(percentile(delays, 0.99))
            )),
        Figure::new(format!("{work}: peak memory"), peak, " MB", AtMost(200.0)),
    ]
}

async fn artifact(lab: &Lab) -> Figure {
    let (megabytes, site) = (lab.size(1000, 20), Site::new(lab, &[]).await);
    site.submit("{a: {stage: build, script: make, artifacts: {paths: [out]}}, b: {script: make}}")
        .await;
    let runner = site.runners(1).await.remove(0);
    let mut megabyte = vec![0; 1_000_000];
    fastrand::fill(&mut megabyte);

    let (maker, started) = (runner.take().await, Instant::now());
    let mut upload = maker.begin_upload("archive").await;
    for _ in 0..megabytes {
        upload.send(&megabyte).await;
    }
    assert_eq!(upload.end().await, 201);
    let up = started.elapsed().as_secs_f64();
    maker.finish("success").await;

    let (taker, started) = (runner.take().await, Instant::now());
    let (mut response, mut received) = (taker.download_request(maker.id).send().await.unwrap(), 0);
    while let Some(chunk) = response.chunk().await.unwrap() {
        received += chunk.len();
    }
    assert_eq!(received, megabytes * megabyte.len());
    let down = started.elapsed().as_secs_f64();

    let work = format!("an artifact of {megabytes} MB, up and down: peak memory");
    Figure::new(work, site.gateway.peak_megabytes(), " MB", AtMost(100.0)).noting(format!(
        "{} s up, {} s down",
        short(up),
        short(down)
    ))
}

async fn idle(lab: &Lab) -> Figure {
    let (runners, site) = (lab.size(5000, 50), Site::new(lab, &[]).await);
    let mut polling = JoinSet::new();
    for (number, runner) in site.runners(runners).await.into_iter().enumerate() {
        // First requests are cut short, so that the runners come back evenly over one timeout.
        let first = POLL_TIMEOUT.mul_f64(number as f64 / runners as f64);
        polling.spawn(async move {
            timeout(first, runner.ask()).await.ok();
            loop {
                assert_eq!(runner.ask().await.status, 204);
            }
        });
        if number % 50 == 0 {
            sleep(Duration::from_millis(20)).await;
        }
    }
    let parked = async || metric(&site.gateway, "runners_parked").await >= 0.99 * runners as f64;
    eventually("the runners are parked", parked).await;

    let load_over = async |span: Duration| {
        let (span, used) = (span.mul_f64(lab.scale), processor_seconds(site.gateway.pid()));
        sleep(span).await;
        100.0 * (processor_seconds(site.gateway.pid()) - used) / span.as_secs_f64()
    };
    let reconnecting = load_over(POLL_TIMEOUT).await;
    let load = load_over(Duration::from_secs(15)).await;
    assert!(polling.try_join_next().is_none(), "a runner failed");
    Figure::new(format!("{runners} idle runners: share of a core"), load, "%", AtMost(5.0))
        .noting(format!("{}% while each opens a new connection", short(reconnecting)))
        .noting(format!("{} MB", short(site.gateway.peak_megabytes())))
}
