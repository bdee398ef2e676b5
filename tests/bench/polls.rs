//! Thousands of runners that wait for work through the service.

use std::time::{Duration, Instant};

use legwork_tests::workload::matrix;
use legwork_tests::{Reply, Service, eventually};
use reqwest::Method;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::figure::Target::AtMost;
use crate::figure::{Figure, short};
use crate::lab::{Lab, median, milliseconds, percentile};
use crate::runner::{HttpRunner, serve};

const LONGEST_WAIT: usize = 60;

pub async fn metric(service: &Service, name: &str) -> f64 {
    let text = Reply::of(service.request(Method::GET, "/metrics")).await.text;
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("legwork_{name} ")));
    value.unwrap().parse().unwrap()
}

/// Of all the process's threads. Linux counts it in hundredths of a second.
pub fn processor_seconds(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let user_and_system = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

pub async fn polls(lab: &Lab) -> Vec<Figure> {
    let (runners, jobs) = (lab.size(5000, 50), lab.size(500, 20));
    let database = lab.database().await;
    let service = serve(&database).await;
    let (claimed, mut claims) = mpsc::unbounded_channel();
    let mut polling = JoinSet::new();
    for number in 0..runners {
        let (runner, claimed) =
            (HttpRunner::new(&database, &service, number).await, claimed.clone());
        polling.spawn(async move {
            // First waits differ, so that polls run out and are renewed at a steady rate.
            let mut wait = 1 + number % LONGEST_WAIT;
            loop {
                if let Some(token) = runner.claim(wait).await {
                    claimed.send(()).unwrap();
                    runner.complete(&token).await;
                }
                wait = LONGEST_WAIT;
            }
        });
    }
    let parked = async || metric(&service, "runners_parked").await >= 0.99 * runners as f64;
    eventually("the runners are parked", parked).await;

    let (idle, used) = (lab.size(15, 2), processor_seconds(service.pid()));
    sleep(Duration::from_secs(idle as u64)).await;
    let load = 100.0 * (processor_seconds(service.pid()) - used) / idle as f64;

    let (workflow, woken) = (matrix(1, "linux", ""), metric(&service, "wakeups_total").await);
    let mut delays = Vec::new();
    for _ in 0..jobs {
        let started = Instant::now();
        database.sql.submit(&workflow).await;
        timeout(Duration::from_secs(60), claims.recv()).await.expect("nobody claimed the job");
        delays.push(milliseconds(started));
        sleep(Duration::from_millis(fastrand::u64(5..25))).await;
    }
    let woken = metric(&service, "wakeups_total").await - woken;
    assert!(polling.try_join_next().is_none(), "a runner failed");

    let figure = |what, value, unit, most| {
        Figure::new(format!("{runners} runners polling: {what}"), value, unit, AtMost(most))
    };
    vec![
        figure("submit to claimed, 99th percentile", percentile(delays.clone(), 0.99), " ms", 50.0)
            .noting(format!("median {} ms", short(median(delays)))),
        figure("runners woken by a job", woken / jobs as f64, "", 1.5),
        figure("the service's peak memory", service.peak_megabytes(), " MB", 150.0),
        figure("the service's share of a core, idle", load, "%", 2.0),
    ]
}
