//! Fair share: how the runners' time is split, and how soon a newcomer's jobs start.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use legwork_tests::workload::matrix;
use legwork_tests::{Claimed, Conn};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::figure::Figure;
use crate::figure::Target::AtMost;
use crate::lab::Lab;

const LEGS: usize = 250;
const CONNECTIONS: usize = 16;
/// The jobs of the owner `long` take this many times as long as those of `short`.
const LONGER: u32 = 20;

/// What is compared, how it is set up, the projects of `long`, and the percentage that is due to them.
const CASES: [(&str, &str, usize, f64); 3] = [
    ("jobs 20 times longer", "SELECT", 1, 50.0),
    ("the same with weights 1:3", "SELECT legwork.configure('short/0', weight => 3)", 1, 25.0),
    (
        "the same from five projects of one owner",
        "SELECT legwork.configure_owner('long'), legwork.configure_owner('short')",
        5,
        50.0,
    ),
];

pub async fn shares(lab: &Lab) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (runners, short_job, span) in [(8, 20, 8), (500, 500, 20)] {
        let (short_job, span) = (Duration::from_millis(short_job), lab.size(span, 2));
        for (case, setup, long_projects, due) in CASES {
            let database = lab.database().await;
            database.sql.run(setup).await;
            let jobs = (runners * span) as f64 / short_job.as_secs_f64();
            let (runs, workflow) = (jobs as usize / LEGS + 1, matrix(LEGS, "linux", ""));
            database.sql.submit_many("short/0", &workflow, runs).await;
            for project in 0..long_projects {
                let runs = runs / LONGER as usize + 2;
                database.sql.submit_many(&format!("long/{project}"), &workflow, runs).await;
            }
            let span = Duration::from_secs(span as u64);
            let [share, of_work] =
                share_of_long_jobs(&database.url, runners, short_job, span).await;
            let work = format!("{runners} runners, {case}: distance from the fair share");
            let off = Figure::new(work, (share - due).abs(), " points", AtMost(5.0));
            figures.push(off.noting(format!(
                "it was due {due}% of the time and got {share:.1}%, or {of_work:.1}% counting only the work"
            )));
        }
    }
    figures.extend(newcomers(lab).await);
    figures
}

/// In percent, leaving out the first quarter of `span`: of all the runners' time, where a job's claim
/// and completion count as its own, and of the time between those two calls.
async fn share_of_long_jobs(
    url: &str,
    runners: usize,
    short_job: Duration,
    span: Duration,
) -> [f64; 2] {
    let mut connections = Vec::new();
    for _ in 0..runners.min(CONNECTIONS) {
        connections.push(Arc::new(Conn::open(url).await));
    }
    let (begins, ends) = (Instant::now() + span / 4, Instant::now() + span);
    let runner = |(number, sql): (usize, &Arc<Conn>)| {
        let (name, sql) = (format!("runner-{number}"), Arc::clone(sql));
        async move {
            let mut spent = [[0.0; 2]; 2];
            let within =
                |from: Instant, to: Instant| (to.min(ends) - from.max(begins)).as_secs_f64();
            sleep(span.mul_f64(fastrand::f64() / 10.0)).await;
            while Instant::now() < ends {
                let asked = Instant::now();
                let job = sql.claim(&name, &["linux"], 1).await.pop().expect("nothing to claim");
                let (is_long, started) = (job.project.starts_with("long/"), Instant::now());
                let usual = if is_long { short_job * LONGER } else { short_job };
                let finishes = ends.min(started + usual.mul_f64(0.5 + fastrand::f64()));
                tokio::time::sleep_until(finishes.into()).await;
                assert!(sql.complete(&job.token, "success").await);
                spent[0][usize::from(is_long)] += within(asked, Instant::now());
                spent[1][usize::from(is_long)] += within(started, finishes);
            }
            spent
        }
    };
    let fleet: JoinSet<_> = (0..runners).zip(connections.iter().cycle()).map(runner).collect();
    let spent = fleet.join_all().await;
    [0, 1].map(|measure| {
        let [short, long] =
            [0, 1].map(|kind| spent.iter().map(|it| it[measure][kind]).sum::<f64>());
        100.0 * long / (short + long)
    })
}

/// What the project with the backlog has done when the newcomer arrives.
const BACKLOGS: [(&str, &str, &str); 4] = [
    ("submitted", "", "SELECT"),
    ("re-run", "", "SELECT legwork.cancel(id), legwork.rerun(id) FROM legwork.runs"),
    ("played", ", when: manual", "SELECT legwork.play(id) FROM legwork.jobs"),
    (
        "released by their builds",
        "}\nbuild: {stage: build, script: x, tags: [big]",
        "SELECT legwork.complete(token, 'success') FROM legwork.claim('builder', '{big}', 100)",
    ),
];

async fn newcomers(lab: &Lab) -> Vec<Figure> {
    const RUNNERS: usize = 8;
    let mut figures = Vec::new();
    for (how, keys, release) in BACKLOGS {
        let (sql, runs) = (lab.database().await.sql, lab.size(100, 2));
        let submit =
            "SELECT count(legwork.submit($1, $2, 'gitlab')) FROM generate_series(1, $3::int)";
        let backlog = format!("test: {{script: x, tags: [linux], parallel: 50{keys}}}");
        sql.value::<i64>(submit, &[&"busy", &backlog, &(runs as i32)]).await;
        sql.run(release).await;
        let mut running: VecDeque<Claimed> =
            sql.claim("pool", &["linux"], RUNNERS as i32).await.into();
        assert_eq!(running.len(), RUNNERS);
        sql.value::<i64>(submit, &[&"new", &"test: {script: x, tags: [linux], parallel: 10}", &1])
            .await;

        let (mut claims, mut started) = (0, 0);
        while started < 10 {
            assert!(sql.complete(&running.pop_front().unwrap().token, "success").await);
            let job = sql.claim("pool", &["linux"], 1).await.remove(0);
            (claims, started) = (claims + 1, started + usize::from(job.project == "new"));
            running.push_back(job);
        }
        let work = format!(
            "ten jobs arrive after {} were {how}: claims until all ten have started",
            runs * 50
        );
        figures.push(Figure::new(work, claims.into(), "", AtMost(30.0)));
    }
    figures
}
