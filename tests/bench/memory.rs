//! By how much each heavy call grows a backend whose address space has a limit.

use legwork_tests::Conn;

use crate::figure::Figure;
use crate::figure::Target::AtMost;
use crate::lab::{Database, Lab, megabytes};

/// The targets, in megabytes: for any call, and for one on a run near the limit of jobs.
const USUAL: f64 = 256.0;
const LARGEST_RUN: f64 = 512.0;

/// Makes the call on a new backend. Its limit is twice the target, so that a miss still gives a figure.
async fn measure(database: &Database, work: &str, target: f64, call: &str) -> Figure {
    let conn = Conn::open(&database.url).await;
    let pid: i32 = conn.value("SELECT pg_backend_pid() FROM legwork.version()", &[]).await;
    let base = megabytes(pid as u32, "VmSize");
    let limit = ((base + 2.0 * target) * 1e6).round();
    // The backend lowers its own limit, since the server may run as another user than the benchmark.
    conn.run(&format!("COPY (SELECT WHERE false) TO PROGRAM 'prlimit --pid={pid} --as={limit}'"))
        .await;
    conn.run(call).await;
    let grown = (megabytes(pid as u32, "VmPeak") - base).round();
    Figure::new(work, grown, " MB", AtMost(target))
}

async fn prepared(lab: &Lab, sql: &str) -> Database {
    let database = lab.database().await;
    database.sql.run(include_str!("../guarantees/inputs.sql")).await;
    database.sql.run(sql).await;
    database
}

pub async fn memory(lab: &Lab) -> Vec<Figure> {
    let mut figures = many_runs(lab).await;
    figures.extend(outputs(lab).await);
    figures.extend(largest_run(lab).await);
    figures
}

async fn many_runs(lab: &Lab) -> Vec<Figure> {
    let runs = lab.size(20, 2);
    let submit = format!("SELECT swelling('p' || n, 20) FROM generate_series(1, {runs}) n");
    let work = |call| format!("{call}: {runs} runs that each expand to 20 MB");
    let complete = "SELECT legwork.complete_many(array_agg(token), array_agg('success'::text))
                    FROM legwork.claim('runner', '{x}', 100)";
    let completing =
        measure(&prepared(lab, &submit).await, &work("complete_many"), USUAL, complete).await;

    let database = prepared(lab, &submit).await;
    database.sql.run("SELECT legwork.heartbeat(token) FROM legwork.claim('runner', '{x}', 100, lease => '1 minute')").await;
    database.sql.age("2 minutes").await;
    let sweep = "DO $$ BEGIN WHILE legwork.sweep() > 0 LOOP COMMIT; END LOOP; END $$";
    let sweeping = measure(&database, &work("sweep"), USUAL, sweep).await;
    let blocked = "SELECT count(*) FROM legwork.jobs WHERE status = 'blocked'";
    assert_eq!(database.sql.value::<i64>(blocked, &[]).await, 0);
    vec![completing, sweeping]
}

async fn outputs(lab: &Lab) -> Vec<Figure> {
    // Together they come within 0.3% of the limit on a run's outputs.
    let legs = lab.size(76, 2);
    let submit = format!(
        "SELECT github(' a: {{runs-on: x, ' || matrix({legs}) || E'}}\n b: {{runs-on: y, needs: a, if: needs.a.outputs}}')"
    );
    let database = prepared(lab, &submit).await;
    let complete = "SELECT legwork.complete(token, 'success', format('{\"k%s\": [%s0]}', job, repeat('0,', 344000))::jsonb)
                    FROM legwork.claim('runner', '{x}')";
    for _ in 1..legs {
        database.sql.run(complete).await;
    }
    let work = |call| format!("{call}: {legs} legs' outputs of 344,000 numbers each");
    let claim =
        "DO $$ BEGIN ASSERT (SELECT count(*) FROM legwork.claim('runner', '{y}')) = 1; END $$";
    vec![
        measure(&database, &work("complete"), USUAL, complete).await,
        measure(&database, &work("claim"), USUAL, claim).await,
    ]
}

async fn largest_run(lab: &Lab) -> Vec<Figure> {
    let keys = lab.size(500, 2);
    let database = prepared(lab, "").await;
    let submit = format!("SELECT gitlab(each({keys}, 'j#: {{script: x, parallel: 200}}'))");
    let mut figures = Vec::new();
    for (name, call) in [
        ("submit", &*submit),
        ("timeline", "SELECT count(*) FROM legwork.timeline(1)"),
        ("graph", "SELECT length(legwork.graph(1))"),
        ("keyed_run", "SELECT legwork.keyed_run(legwork.add_client('client'), 1) IS NULL"),
        ("cancel", "SELECT legwork.cancel(1)"),
        ("rerun", "SELECT legwork.rerun(1)"),
        ("check", "SELECT FROM legwork.check()"),
    ] {
        let work = format!("{name}: a run of {} jobs", 200 * keys);
        figures.push(measure(&database, &work, LARGEST_RUN, call).await);
    }
    figures
}
