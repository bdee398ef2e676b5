//! Jobs claimed and completed each second, beside other queues and other ways in.

use legwork_tests::workload::matrix;
use legwork_tests::{Cluster, checkout};
use serde_json::json;

use crate::figure::Figure;
use crate::figure::Target::AtLeast;
use crate::lab::{Lab, median, output_of};
use crate::node;
use crate::runner::{Fleet, serve};

const CLIENTS: [usize; 2] = [8, 32];
pub const RATE: &str = "jobs/s";
/// Jobs left over, so that `max-parallel` never leaves a client without one.
pub const SPARE: usize = 1000;

pub async fn cycles(lab: &Lab) -> Vec<Figure> {
    let mut figures = Vec::new();
    for clients in CLIENTS {
        let rates = lab
            .interleaved(["legwork", "floor"], async |queue| pgbench(lab, queue, clients).await)
            .await;
        let work = format!("one at a time, {clients} clients, against the floor");
        figures.push(Figure::ratio(work, rates, RATE, AtLeast(0.5)));
    }
    figures
}

pub async fn pgbench(lab: &Lab, queue: &str, clients: usize) -> f64 {
    let (database, jobs) = (lab.database().await, lab.size(12_000, 640));
    let table = if queue == "floor" {
        database.sql.run(include_str!("sql/floor_schema.sql")).await;
        let fill = format!("INSERT INTO queue SELECT FROM generate_series(1, {})", jobs + SPARE);
        database.sql.run(&fill).await;
        "queue"
    } else {
        database.fill(jobs + SPARE).await;
        "legwork.jobs"
    };
    database.settle().await;
    output_of(
        Cluster::program("pgbench")
            .args(["--no-vacuum", "--protocol=prepared", "--jobs=2"])
            .args([format!("--client={clients}"), format!("--transactions={}", jobs / clients)])
            .arg("--file")
            .arg(checkout().join(format!("tests/bench/sql/{queue}_cycle.sql")))
            .arg(&database.url),
    )
    .await;
    // From the jobs themselves, so that empty claims, warming up and the last stragglers do not count.
    let rate = format!(
        "SELECT (0.7 * finished / extract(epoch FROM times[2] - times[1]))::float8 FROM (
             SELECT count(finished_at), percentile_disc('{{0.2, 0.9}}'::float8[]) WITHIN GROUP (ORDER BY finished_at)
             FROM {table}) AS t (finished, times)"
    );
    database.sql.value(&rate, &[]).await
}

/// The rates of legwork, Graphile Worker and pg-boss, each driven from Node.
async fn from_node(lab: &Lab, clients: usize, batch: usize, jobs: [usize; 3]) -> [f64; 3] {
    let queues = [("legwork", jobs[0]), ("graphile", jobs[1]), ("boss", jobs[2])];
    lab.interleaved(queues, async |(queue, jobs)| {
        let (database, jobs) = (lab.database().await, lab.size(jobs, 500.max(40 * batch)));
        if queue == "legwork" {
            database.fill(jobs).await;
        }
        let url = &database.url;
        let trial =
            json!({"queue": queue, "url": url, "clients": clients, "batch": batch, "jobs": jobs});
        node::measure("queues.js", trial).await
    })
    .await
}

pub async fn peers(lab: &Lab) -> Vec<Figure> {
    let mut figures = Vec::new();
    for clients in CLIENTS {
        // pg-boss sorts its whole backlog for each fetch, so it is given a short one.
        let [ours, graphile, boss] = from_node(lab, clients, 1, [6000, 6000, 1500]).await;
        for (peer, theirs) in [("Graphile Worker", graphile), ("pg-boss", boss)] {
            let work = format!("one at a time, {clients} clients, against {peer}");
            figures.push(Figure::ratio(work, [ours, theirs], RATE, AtLeast(1.0)));
        }
    }
    figures
}

pub async fn hundred(lab: &Lab) -> Vec<Figure> {
    let [ours, graphile, boss] = from_node(lab, 8, 100, [30_000, 30_000, 10_000]).await;
    let against = |peer, theirs, least| {
        let work = format!("100 at a time, 8 clients, against {peer}");
        Figure::ratio(work, [ours, theirs], RATE, AtLeast(least))
    };
    vec![against("Graphile Worker, batched", graphile, 0.7), against("pg-boss", boss, 1.0)]
}

pub async fn http(lab: &Lab) -> Vec<Figure> {
    let (mut figures, jobs) = (Vec::new(), lab.size(4000, 200));
    for clients in CLIENTS {
        let rate = async |through_service| {
            let database = lab.database().await;
            database.fill(jobs + jobs / 4 + SPARE).await;
            database.settle().await;
            let service = if through_service { Some(serve(&database).await) } else { None };
            let fleet = Fleet::new(&database, service.as_ref(), clients).await;
            fleet.work(jobs / 4).await;
            fleet.work(jobs).await
        };
        let rates = lab.interleaved([true, false], rate).await;
        let work = format!("the service against direct SQL, {clients} clients");
        figures.push(Figure::ratio(work, rates, RATE, AtLeast(0.6)));
    }
    figures
}

pub async fn wide(lab: &Lab) -> Vec<Figure> {
    const LEGS: usize = 256;
    let rate = async |one_run: bool| {
        let database = lab.database().await;
        let slow_flushes = "ALTER DATABASE measured SET commit_delay = 2000;
                            ALTER DATABASE measured SET commit_siblings = 0";
        database.sql.run(slow_flushes).await;
        let service = serve(&database).await;
        let fleet = Fleet::new(&database, Some(&service), 32).await;
        if !one_run {
            database.fill(SPARE).await;
        }
        let mut rates = Vec::new();
        for _ in 0..lab.size(8, 3) {
            if one_run {
                database.sql.submit(&matrix(LEGS, "linux", "")).await;
            } else {
                database.fill(LEGS).await;
            }
            rates.push(fleet.work(LEGS).await);
        }
        median(rates.split_off(1))
    };
    let rates = lab.interleaved([true, false], rate).await;
    let work = "one 256-leg run against many small ones, 2 ms flushes";
    vec![Figure::ratio(work, rates, RATE, AtLeast(0.5))]
}
