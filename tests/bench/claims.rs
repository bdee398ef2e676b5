//! The time of one claim, in a system under strain and in one at ease.

use std::time::{Duration, Instant};

use legwork_tests::Conn;
use legwork_tests::workload::{Backlog, matrix};
use tokio::task::JoinSet;
use tokio::time::{sleep, sleep_until};

use crate::figure::Target::AtMost;
use crate::figure::{Figure, short};
use crate::lab::{Database, Lab, median, milliseconds, percentile};
use crate::runner::{Fleet, SqlRunner};

const PROBES: usize = 500;
const WARM_UP: usize = 20;

/// Times claims in two databases by turns. The commit is left out, as its flush would hide a difference.
async fn compare(work: String, pair: [&Database; 2], served: Option<&[&str]>, most: f64) -> Figure {
    let mut probes = Vec::new();
    for database in pair {
        database.fill(WARM_UP + PROBES).await;
        probes.push((SqlRunner::new(database, 0).await, Vec::new()));
    }
    for _ in 0..WARM_UP + PROBES {
        for (runner, times) in &mut probes {
            runner.sql.run("BEGIN").await;
            let started = Instant::now();
            let token = runner.claim(served).await.expect("nothing to claim");
            times.push(milliseconds(started));
            runner.sql.run("COMMIT").await;
            runner.complete(&token).await;
        }
    }
    let times = [&probes[0].1, &probes[1].1];
    let [first, usual_first] = times.map(|times| short(times[0]));
    Figure::ratio(work, times.map(|times| median(times[WARM_UP..].to_vec())), "ms", AtMost(most))
        .noting(format!("on a new connection, {first} against {usual_first}"))
}

pub async fn backlog(lab: &Lab) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (backlog, jobs, which) in [
        (Backlog::HeldBack, 1_000_000, "held-back jobs"),
        (Backlog::OtherLabels, 1_000_000, "jobs with other labels"),
        (Backlog::OtherProject, 1_000_000, "jobs of another project"),
        (Backlog::Finished, 5_000_000, "finished jobs"),
    ] {
        let (full, empty, jobs) = (lab.database().await, lab.control().await, lab.size(jobs, 500));
        full.sql.load(backlog, jobs).await;
        full.settle().await;
        full.sql.run("CHECKPOINT").await;
        let work = format!("a claim behind {jobs} {which}");
        figures
            .push(compare(format!("{work}: time"), [&full, &empty], backlog.served(), 2.0).await);

        full.fill(100).await;
        let (runner, mut buffers) = (SqlRunner::new(&full, 0).await, Vec::new());
        for _ in 0..100 {
            let (token, cost) = runner.sql.cost_of(runner.claim(backlog.served())).await;
            runner.complete(&token.expect("nothing to claim")).await;
            buffers.push(cost.buffers);
        }
        figures.push(Figure::new(format!("{work}: buffers"), median(buffers), "", AtMost(150.0)));
    }
    figures
}

pub async fn snapshot(lab: &Lab) -> Vec<Figure> {
    const STEP: usize = 1000;
    let (held, usual) = (lab.database().await, lab.control().await);
    let holder = Conn::open(&held.url).await;
    holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM legwork.runs").await;
    let (fleet, steps) = (Fleet::new(&held, None, 8).await, lab.size(50, 2));
    let mut rates = Vec::new();
    for _ in 0..steps {
        held.fill(STEP).await;
        rates.push(short(fleet.work(STEP).await));
    }
    let work = format!("a claim after {} cycles under an open snapshot", steps * STEP);
    let figure = compare(work, [&held, &usual], None, 5.0).await;
    vec![figure.noting(format!(
        "{} jobs/s at the start, {} at the end",
        rates[1],
        rates[steps - 1]
    ))]
}

/// Times a claim, with its commit, every 20 ms.
async fn paced_claims(database: &Database, span: Duration) -> Vec<f64> {
    let (runner, began) = (SqlRunner::new(database, 0).await, Instant::now());
    let mut times = Vec::new();
    while began.elapsed() < span {
        let started = Instant::now();
        let token = runner.claim(None).await.expect("nothing to claim");
        times.push(milliseconds(started));
        runner.complete(&token).await;
        sleep(Duration::from_millis(20)).await;
    }
    times
}

/// Sends a heartbeat for each token once in each period, evenly spaced. Gives how many it sent.
async fn beat(sql: Conn, tokens: Vec<String>, period: Duration, span: Duration) -> usize {
    let heartbeat = sql.prepare("SELECT legwork.heartbeat($1)").await.unwrap();
    // Each connection has its own phase, or all would beat at once.
    let pause = period / tokens.len() as u32;
    let began = Instant::now() + pause.mul_f64(fastrand::f64());
    let mut sent = 0;
    for token in tokens.iter().cycle().take_while(|_| began.elapsed() < span) {
        sleep_until((began + pause * sent).into()).await;
        sql.execute(&heartbeat, &[token]).await.unwrap();
        sent += 1;
    }
    sent as usize
}

pub async fn heartbeats(lab: &Lab) -> Vec<Figure> {
    const CONNECTIONS: usize = 20;
    let (database, runs) = (lab.database().await, lab.size(500, 2));
    let period = Duration::from_secs(lab.size(30, 2) as u64);
    // Longer than a lease, so that any job whose heartbeats fell behind is lost.
    let (lease, span) = (period * 2, period.mul_f64(2.2));
    database.fill(60 * (span + period).as_secs() as usize).await;
    database.sql.submit_many("acme/fleet", &matrix(100, "fleet", ""), runs).await;
    database.settle().await;
    let usual = median(paced_claims(&database, period / 6).await);

    let claim = "SELECT token FROM legwork.claim('fleet', '{fleet}', 100, lease => make_interval(secs => $1))";
    let mut tokens: Vec<String> = Vec::new();
    for _ in 0..runs {
        let rows = database.sql.query(claim, &[&lease.as_secs_f64()]).await.unwrap();
        tokens.extend(rows.iter().map(|row| row.get::<_, String>(0)));
    }
    assert_eq!(tokens.len(), runs * 100);
    let mut beating = JoinSet::new();
    for first in 0..CONNECTIONS {
        let share = tokens.iter().skip(first).step_by(CONNECTIONS).cloned().collect();
        beating.spawn(beat(Conn::open(&database.url).await, share, period, span));
    }
    let sweeping = async {
        let mut lost = 0;
        for _ in 0..span.as_secs() {
            sleep(Duration::from_secs(1)).await;
            lost += database.sql.sweep().await;
        }
        lost
    };
    let (times, lost, sent) =
        tokio::join!(paced_claims(&database, span), sweeping, beating.join_all());

    let work = format!("{} running jobs, a heartbeat every {period:?}", tokens.len());
    let rate = sent.iter().sum::<usize>() as f64 / span.as_secs_f64();
    vec![
        Figure::new(format!("{work}: leases lost"), lost.into(), "", AtMost(0.0))
            .noting(format!("{rate:.0} heartbeats/s for {span:.0?}")),
        Figure::ratio(
            format!("{work}: a claim"),
            [median(times.clone()), usual],
            "ms",
            AtMost(2.0),
        )
        .noting(format!("{} at the 99th percentile", short(percentile(times, 0.99)))),
    ]
}
