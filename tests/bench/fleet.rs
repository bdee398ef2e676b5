//! What a claim costs in a large fleet, and under limits and filters.

use std::time::Instant;

use legwork_tests::workload::{Backlog, matrix};
use legwork_tests::{Conn, PROJECT};

use crate::figure::Target::AtMost;
use crate::figure::{Figure, short};
use crate::lab::{Database, Lab, median, milliseconds};

const PROBES: usize = 400;
const NEW_CONNECTIONS: usize = 5;

/// Claims one job and completes it. Gives the claim's milliseconds, without its commit.
async fn probe(sql: &Conn, arguments: &str) -> f64 {
    let claim = format!("SELECT token, payload FROM legwork.claim('runner', {arguments})");
    let claim = sql.prepare(&claim).await.unwrap();
    sql.run("BEGIN").await;
    let started = Instant::now();
    let token: String = sql.query_one(&claim, &[]).await.expect("nothing to claim").get(0);
    let time = milliseconds(started);
    sql.run("COMMIT").await;
    assert!(sql.complete(&token, "success").await);
    time
}

/// Times claims with these arguments by turns in the first database, and in the second, which is at ease.
async fn compare(work: &str, pair: [&Database; 2], arguments: &str) -> [Figure; 2] {
    let mut first = Vec::new();
    for _ in 0..NEW_CONNECTIONS {
        first.push(probe(&Conn::open(&pair[0].url).await, arguments).await);
    }
    let connections = [Conn::open(&pair[0].url).await, Conn::open(&pair[1].url).await];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..PROBES {
        for (sql, times) in connections.iter().zip(&mut times) {
            times.push(probe(sql, arguments).await);
        }
    }
    let warm = times.map(|mut times| times.split_off(PROBES / 4));
    let [mean, usual] = warm.each_ref().map(|it| short(it.iter().sum::<f64>() / it.len() as f64));
    [
        Figure::ratio(format!("a claim {work}"), warm.map(median), "ms", AtMost(3.0))
            .noting(format!("means of {mean} and {usual}")),
        Figure::new(
            format!("a new connection's first claim {work}"),
            median(first),
            " ms",
            AtMost(100.0),
        ),
    ]
}

async fn submit_to_projects(sql: &Conn, projects: usize, workflow: &str) {
    let submit = "SELECT count(legwork.submit('team' || n || '/app', $1)) FROM generate_series($2::int, $3::int) n";
    for first in (1..=projects as i32).step_by(100) {
        sql.value::<i64>(submit, &[&workflow, &first, &(first + 99).min(projects as i32)]).await;
    }
}

async fn crowd(lab: &Lab) -> [Figure; 2] {
    let (full, usual, projects) =
        (lab.database().await, lab.control().await, lab.size(10_000, 200));
    submit_to_projects(&full.sql, projects, &matrix(10, "linux", "")).await;
    for _ in 0..projects / 200 {
        let claim = "SELECT count(*) FROM legwork.claim('busy', '{linux}', 1000)";
        assert_eq!(full.sql.value::<i64>(claim, &[]).await, 1000);
    }
    usual.sql.submit_many(PROJECT, &matrix(10, "linux", ""), PROBES).await;
    full.settle().await;
    let work = format!("with {projects} projects waiting and {} jobs running", projects * 5);
    compare(&work, [&full, &usual], "'{linux}'").await
}

async fn ruled_out(lab: &Lab) -> Vec<Figure> {
    let (full, usual, jobs) = (lab.database().await, lab.control().await, lab.size(1_000_000, 500));
    full.sql.load(Backlog::OtherLabels, jobs).await;
    for database in [&full, &usual] {
        let submit = "SELECT legwork.submit('acme/web', 'test: {script: x, tags: [linux], parallel: 10}', 'gitlab')
                      FROM generate_series(1, 150)";
        database.sql.run(submit).await;
        database.settle().await;
    }
    full.sql.run("CHECKPOINT").await;
    let mut figures = Vec::new();
    for (why, limit, filter) in [
        ("under a full limit", 0, ""),
        ("of another dialect", -1, ", dialects => '{gitlab}'"),
        ("that `requires` excludes", -1, ", requires => '{linux}'"),
    ] {
        full.sql.run(&format!("SELECT legwork.limit_label('windows', {limit})")).await;
        let (work, arguments) =
            (format!("behind {jobs} jobs {why}"), format!("'{{linux, windows}}'{filter}"));
        figures.extend(compare(&work, [&full, &usual], &arguments).await);
    }
    figures
}

async fn claim_under_a_cap(lab: &Lab, jobs: usize) -> f64 {
    let sql = lab.database().await.sql;
    sql.run(&format!("SELECT legwork.configure('{PROJECT}', 10000)")).await;
    sql.submit_many(PROJECT, &matrix(250, "linux", ""), jobs.div_ceil(250) + 1).await;
    sql.claim("warm", &["linux"], 10).await;
    let (claim, started) =
        ("SELECT count(*) FROM legwork.claim('r', '{linux}', $1)", Instant::now());
    assert_eq!(sql.value::<i64>(claim, &[&(jobs as i32)]).await, jobs as i64);
    milliseconds(started)
}

/// A connection's first claim, for a runner that names all the projects. Each has a job waiting.
async fn claim_for_projects(lab: &Lab, projects: usize) -> f64 {
    let database = lab.database().await;
    submit_to_projects(&database.sql, projects, &matrix(1, "linux", "")).await;
    let named = format!(
        "'{{linux}}', 1, ARRAY(SELECT 'team' || n || '/app' FROM generate_series(1, {projects}) n)"
    );
    probe(&Conn::open(&database.url).await, &named).await
}

pub async fn fleet(lab: &Lab) -> Vec<Figure> {
    let mut figures = Vec::from(crowd(lab).await);
    figures.extend(ruled_out(lab).await);

    let (jobs, projects) = (lab.size(500, 20), lab.size(1000, 20));
    let times =
        lab.interleaved([4 * jobs, jobs], async |jobs| claim_under_a_cap(lab, jobs).await).await;
    let work = format!("a claim of {} jobs under a cap, against {jobs}", 4 * jobs);
    figures.push(Figure::ratio(work, times, "ms", AtMost(5.0)));
    let times = lab
        .interleaved([4 * projects, projects], async |it| claim_for_projects(lab, it).await)
        .await;
    let work = format!("a first claim for {} projects, against {projects}", 4 * projects);
    figures.push(Figure::ratio(work, times, "ms", AtMost(5.0)));
    figures
}
