//! One project's work through the service, beside an ordinary project and beside a hostile one.

use std::time::{Duration, Instant};

use legwork_tests::workload::{matrix, usual};
use legwork_tests::{Conn, Neighbour, PROJECT, Reply, Service};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::figure::Target::AtMost;
use crate::figure::{Figure, short};
use crate::lab::{Database, Lab, median, milliseconds, percentile};
use crate::runner::HttpRunner;

/// Short enough to run out several times in one measurement. All other settings are the defaults.
const LEASE: Duration = Duration::from_secs(8);
const LONG_JOBS: usize = 20;
const ORDINARY_RUNNERS: usize = 8;

struct Watch {
    /// From submit to claimed, in milliseconds.
    delays: Vec<f64>,
    leases_lost: usize,
    refusals: usize,
    peak_megabytes: f64,
}

pub async fn neighbours(lab: &Lab) -> Vec<Figure> {
    let serve = async |database: &Database| {
        Service::start(&database.url, &["--lease", &LEASE.as_secs().to_string()]).await
    };
    let calm = {
        let database = lab.database().await;
        let service = serve(&database).await;
        let _neighbour = ordinary_load(&database, &service).await;
        watch(&database, &service, lab.size(15, 2)).await
    };
    let database = lab.database().await;
    let service = serve(&database).await;
    let neighbour = Neighbour::start(&database.url, service.address(), lab.scale).await;
    let stormy = watch(&database, &service, lab.size(45, 12)).await;
    let rounds = neighbour.rounds();
    let undone = Vec::from_iter(rounds.iter().filter(|(_, n)| **n == 0).map(|(name, _)| *name));
    let pauses = service.log().matches("sweeping pauses").count();

    let beside = |what| format!("beside a hostile project: {what}");
    let slowest = [&stormy, &calm].map(|watch| percentile(watch.delays.clone(), 0.99));
    let [ours, theirs] = [&stormy, &calm].map(|watch| short(median(watch.delays.clone())));
    let mut memory = Figure::new(
        beside("the service's peak memory"),
        stormy.peak_megabytes,
        " MB",
        AtMost(512.0),
    )
    .noting(format!(
        "{} of {} abuses were carried out",
        rounds.len() - undone.len(),
        rounds.len()
    ));
    if !undone.is_empty() {
        memory = memory.noting(format!("not carried out: {}", undone.join(", ")));
    }
    vec![
        memory,
        Figure::new(beside("leases lost"), stormy.leases_lost as f64, "", AtMost(0.0)).noting(
            format!(
                "of {LONG_JOBS}; {} calls refused; {pauses} pauses in sweeping",
                stormy.refusals
            ),
        ),
        Figure::ratio(beside("submit to claimed, 99th percentile"), slowest, "ms", AtMost(5.0))
            .noting(format!("medians {ours} against {theirs} ms; {} jobs", stormy.delays.len())),
    ]
}

/// Another project submits ten of the usual runs a second, and its runners work them off.
async fn ordinary_load(database: &Database, service: &Service) -> JoinSet<()> {
    let (mut tasks, sql) = (JoinSet::new(), Conn::open(&database.url).await);
    tasks.spawn(async move {
        let mut ticks = tokio::time::interval(Duration::from_millis(100));
        loop {
            ticks.tick().await;
            sql.submit_many("acme/other", &usual(), 1).await;
        }
    });
    for number in 0..ORDINARY_RUNNERS {
        let runner = HttpRunner::new(database, service, number).await;
        tasks.spawn(async move {
            loop {
                if let Some(token) = runner.claim(60).await {
                    runner.complete(&token).await;
                }
            }
        });
    }
    tasks
}

/// A key's way to the service. It repeats a call that is turned away, and reports each time.
#[derive(Clone)]
struct Caller {
    http: reqwest::Client,
    url: String,
    key: String,
    refused: mpsc::UnboundedSender<()>,
}

impl Caller {
    async fn post(&self, path: &str, body: Value) -> Value {
        loop {
            let request = self.http.request(Method::POST, format!("{}{path}", self.url));
            let reply = Reply::try_of(request.bearer_auth(&self.key).body(body.to_string())).await;
            match reply.ok().filter(|reply| !matches!(reply.status, 429 | 503)) {
                Some(reply) => return reply.json,
                None => self.refused.send(()).unwrap(),
            }
            sleep(Duration::from_millis(50)).await;
        }
    }
}

/// Keeps some jobs running throughout, and meanwhile submits one short job after another.
async fn watch(database: &Database, service: &Service, seconds: usize) -> Watch {
    let (refused, refusals) = mpsc::unbounded_channel();
    let caller = async |call: &str| Caller {
        http: reqwest::Client::builder().no_proxy().build().unwrap(),
        url: service.url().to_owned(),
        key: database.sql.value(&format!("SELECT legwork.{call}"), &[&vec![PROJECT]]).await,
        refused: refused.clone(),
    };
    let client = caller("add_client('client', $1)").await;
    let submit = async |legs, label| {
        let body = json!({"project": PROJECT, "workflow": matrix(legs, label, "fail-fast: false")});
        client.post("/v1/runs", body).await["id"].as_i64().expect("a submission failed")
    };

    let (mut runners, long_run) = (JoinSet::new(), submit(LONG_JOBS, "long").await);
    let holder = caller("add_runner('long', '{long}', $1)").await;
    let held = holder.post("/v1/claim", json!({"max_jobs": LONG_JOBS})).await;
    for job in held["jobs"].as_array().unwrap() {
        let (holder, beat) = (holder.clone(), json!({"token": job["token"]}));
        runners.spawn(async move {
            loop {
                holder.post("/v1/heartbeat", beat.clone()).await;
                sleep(LEASE / 4).await;
            }
        });
    }
    let (claimed, mut claims) = mpsc::unbounded_channel();
    for number in 0..4 {
        let runner = caller(&format!("add_runner('short-{number}', '{{short}}', $1)")).await;
        let claimed = claimed.clone();
        runners.spawn(async move {
            loop {
                let jobs = runner.post("/v1/claim", json!({"wait": 30})).await;
                if let Some(token) = jobs["jobs"][0]["token"].as_str() {
                    claimed.send(()).unwrap();
                    runner.post("/v1/complete", json!({"token": token, "result": "success"})).await;
                }
            }
        });
    }

    let (mut delays, began) = (Vec::new(), Instant::now());
    while began.elapsed().as_secs() < seconds as u64 {
        sleep(Duration::from_millis(fastrand::u64(10..40))).await;
        let started = Instant::now();
        submit(1, "short").await;
        timeout(Duration::from_secs(60), claims.recv()).await.expect("nobody claimed the job");
        delays.push(milliseconds(started));
    }
    assert!(runners.try_join_next().is_none(), "a runner failed");
    // A lease that has run out counts too, in case sweeping is paused.
    let kept = "SELECT count(*) FROM legwork._attempts WHERE run = $1 AND lease_until > now()";
    let kept: i64 = database.sql.value(kept, &[&long_run]).await;
    Watch {
        delays,
        leases_lost: LONG_JOBS - kept as usize,
        refusals: refusals.len(),
        peak_megabytes: service.peak_megabytes(),
    }
}
