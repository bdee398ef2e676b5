//! What gathering gains for a busy fleet, and what it costs a runner that has no company.

use std::path::PathBuf;

use legwork_tests::{Service, checkout, skip};
use serde_json::json;
use tokio::process::Command;

use crate::figure::Figure;
use crate::figure::Target::{self, AtLeast};
use crate::lab::{Database, Lab, median, output_of};
use crate::node;
use crate::runner::{Fleet, serve};
use crate::throughput::{RATE, SPARE, pgbench};

const RUNNERS: usize = 128;
/// As many as the service has.
const CONNECTIONS: usize = 16;

#[derive(Clone, Copy)]
enum Contender {
    Fleet { is_limited: bool },
    Floor,
    Graphile { batch: usize, jobs: usize },
}

async fn fleet(lab: &Lab, is_limited: bool) -> f64 {
    let (database, jobs) = (lab.database().await, lab.size(10_000, 400));
    if is_limited {
        database.sql.run("SELECT legwork.limit_label('linux', 1000)").await;
    }
    database.fill(jobs + jobs / 5 + SPARE).await;
    database.settle().await;
    let service = serve(&database).await;
    let fleet = Fleet::new(&database, Some(&service), RUNNERS).await;
    fleet.work(jobs / 5).await;
    fleet.work(jobs).await
}

pub async fn gathering(lab: &Lab) -> Vec<Figure> {
    let contenders = [
        Contender::Fleet { is_limited: false },
        Contender::Floor,
        Contender::Graphile { batch: 1, jobs: lab.size(6000, 1000) },
        Contender::Graphile { batch: 500, jobs: lab.size(30_000, 5000) },
        Contender::Fleet { is_limited: true },
    ];
    let rate = async |contender| match contender {
        Contender::Fleet { is_limited } => fleet(lab, is_limited).await,
        Contender::Floor => pgbench(lab, "floor", 8).await,
        Contender::Graphile { batch, jobs } => {
            let url = lab.database().await.url;
            let trial = json!({"queue": "graphile", "url": url, "clients": CONNECTIONS, "workers": RUNNERS,
                               "batch": batch, "jobs": jobs});
            node::measure("queues.js", trial).await
        }
    };
    let [ours, floor, graphile, batched, limited] = lab.interleaved(contenders, rate).await;
    let figure = |what, rates, target| {
        Figure::ratio(
            format!("{RUNNERS} HTTP runners with a key each, {what}"),
            rates,
            RATE,
            target,
        )
    };
    vec![
        figure("against the floor with 8 clients", [ours, floor], AtLeast(0.75)),
        figure("against Graphile Worker", [ours, graphile], AtLeast(1.0)),
        figure("against Graphile Worker, batched", [ours, batched], Target::None),
        figure(
            "under a label's limit that is never full, against none",
            [limited, ours],
            AtLeast(0.7),
        ),
    ]
}

pub async fn lone(lab: &Lab) -> Vec<Figure> {
    const TURNS: usize = 25;
    let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
    let folder =
        output_of(Command::new(checkout().join("tests/bench/previous.sh")).arg(profile)).await;
    if folder.is_empty() {
        skip("the last release cannot be built here");
        return Vec::new();
    }
    let (folder, jobs) = (PathBuf::from(folder.trim()), lab.size(200, 10));
    let old_lab = lab.beside(folder.join("extension")).await;
    let (new, old) = (lab.database().await, old_lab.database().await);
    let version: String = old.sql.value("SELECT legwork.version()", &[]).await;
    let mut old_service = Command::new(folder.join("legwork"));
    old_service.args(["serve", "--listen", "127.0.0.1:0", "--database-url", &old.url]);
    old_service.env_clear().kill_on_drop(true);
    let services = [serve(&new).await, Service::spawn(old_service).await];
    let runner = async |database: &Database, service| {
        database.fill(TURNS * jobs + SPARE).await;
        database.settle().await;
        Fleet::new(database, Some(service), 1).await
    };
    let runners = [runner(&new, &services[0]).await, runner(&old, &services[1]).await];
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        for (runner, rates) in runners.iter().zip(&mut rates) {
            rates.push(runner.work(jobs).await);
        }
    }
    let work = format!("one lone runner over HTTP, against {version}");
    vec![Figure::ratio(work, rates.map(median), RATE, AtLeast(1.0))]
}
