//! The longest path starts first.

use legwork_tests::{Cluster, METER_SETTINGS, Next, PROJECT};

use crate::*;

const CHAIN: &str = "jobs: {lint: {runs-on: x}, docs: {runs-on: y}, build: {runs-on: x}, test: {runs-on: x, needs: build}}";
const LATE: &str = "
jobs:
  lint: {runs-on: x}
  list: {runs-on: x}
  test: {needs: list, runs-on: x, strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.list) }}'}}}
  ship: {needs: test, runs-on: x}";

async fn order(conn: &Conn, file: &str, dialect: &str, context: Value) -> String {
    conn.submit_with(file, dialect, &context).await;
    work(conn, &[]).await.join(", ")
}

#[tokio::test]
async fn what_was_learnt_orders_later_runs_of_that_workflow_and_project() {
    let (_db, conn) = fresh().await;
    let (written, minutes) =
        ("lint, docs, build, test", [("lint", 1), ("docs", 5), ("build", 2), ("test", 4)]);
    conn.submit(CHAIN).await;
    assert_eq!(work(&conn, &minutes).await.join(", "), written);
    call(&conn, "prune('0')").await;

    assert_eq!(order(&conn, CHAIN, "github", json!({})).await, "build, docs, test, lint");
    let given = json!({"durations": {"lint": 1000, "docs": 0}});
    assert_eq!(order(&conn, CHAIN, "github", given.clone()).await, "lint, build, test, docs");
    assert_eq!(order(&conn, &format!("name: other\n{CHAIN}"), "github", json!({})).await, written);
    submit_to(&conn, "other", CHAIN).await;
    assert_eq!(work(&conn, &[]).await.join(", "), written);

    call(&conn, "configure('acme/web', reorder => false), legwork.configure('acme/web', 5)").await;
    assert_eq!(order(&conn, CHAIN, "github", given).await, written);
    call(&conn, "configure('acme/web', reorder => true)").await;
    let (first, second) = (conn.submit(ONE_JOB).await, conn.submit(CHAIN).await);
    assert_eq!(work(&conn, &[]).await[..2], ["a", "build"], "run {first} is older than {second}");
    assert_sound(&conn).await;
}

#[tokio::test]
async fn the_context_orders_each_kind_of_file() {
    let (_db, conn) = fresh().await;
    let matrix = |keys: &str, strategy: &str| {
        format!(
            "jobs: {{a: {{runs-on: x}}, m: {{{keys}, strategy: {{matrix: {{n: [1, 2, 3]}}, {strategy}}}}}}}"
        )
    };
    let legs = json!({"a": 25, "m": 10, "m (3)": 20});
    let calls = json!({"a": 25, "m (1) / p": 1, "m (2) / p": 30, "m (3) / p": 40});
    let (runs, uses) = ("runs-on: x", "uses: ./.github/workflows/c.yml");
    let github = [
        (matrix(runs, ""), legs.clone(), "a, m (3), m (1), m (2)"),
        (matrix(runs, ""), json!({"m (2)": 0.4, "m (3)": 0.2}), "a, m (1), m (2), m (3)"),
        (matrix(runs, "max-parallel: 1"), legs.clone(), "m (1), m (2), m (3), a"),
        (matrix(runs, "max-parallel: 9"), legs.clone(), "a, m (1), m (2), m (3)"),
        (matrix("runs-on: x, concurrency: 'g${{ matrix.n }}'", ""), legs, "a, m (1), m (2), m (3)"),
        (matrix(uses, ""), calls.clone(), "m (3) / p, m (2) / p, a, m (1) / p"),
        (
            matrix("uses: ./.github/workflows/g.yml", ""),
            calls.clone(),
            "m (1) / p, m (2) / p, m (3) / p, a",
        ),
        (matrix(uses, "max-parallel: 2"), calls, "m (1) / p, m (2) / p, m (3) / p, a"),
        (
            format!("jobs: {{a: {{runs-on: x}}, c: {{{uses}}}, d: {{runs-on: x, needs: c}}}}"),
            json!({"a": 25, "c/p": 10, "d": 20}),
            "c / p, a, d",
        ),
        (
            LATE.to_owned(),
            json!({"lint": 25, "test (2)": 20, "test (3)": 10, "ship": 10}),
            "list, test (2), lint, test (3), test (1), ship",
        ),
        (
            LATE.to_owned(),
            json!({"lint": 25, "test": 1, "test (2)": 30}),
            "list, test (2), lint, test (1), test (3), ship",
        ),
    ];
    let grouped = "jobs: {p: {runs-on: x, concurrency: {group: live, queue: max}}}";
    let files = json!({
        ".github/workflows/c.yml": "on: workflow_call\njobs: {p: {runs-on: x}}",
        ".github/workflows/g.yml": format!("on: workflow_call\n{grouped}"),
    });
    for (file, durations, expected) in github {
        let context = json!({"durations": durations, "files": files});
        assert_eq!(order(&conn, &file, "github", context).await, expected, "{file}");
    }
    let gitlab = [
        ("a: {script: x}\nm: {script: x, parallel: 2}", "m 2/2, a, m 1/2"),
        (
            "a: {script: x}\nm: {script: x, parallel: 2, resource_group: $CI_NODE_INDEX}",
            "m 1/2, m 2/2, a",
        ),
        ("a: {script: x, needs: []}\nb: {script: x, stage: build}\nz: {script: x}", "b, z, a"),
        (
            "a: {script: x, needs: []}\nb: {script: x, stage: build}\nz: {script: x, when: manual}",
            "a, b",
        ),
    ];
    for (file, expected) in gitlab {
        let context = json!({"durations": {"a": 5, "m 2/2": 9, "z": 6}});
        assert_eq!(order(&conn, file, "gitlab", context).await, expected, "{file}");
    }
    assert_sound(&conn).await;

    for wrong in [json!([1]), json!({"a": -1}), json!({"a": "1"}), json!({"a": 1e30})] {
        let context = json!({"durations": wrong});
        let refusal = conn.try_submit(PROJECT, ONE_JOB, "github", &context).await.unwrap_err();
        assert!(
            refusal.sqlstate == "22023" && refusal.message.contains("durations"),
            "{refusal:?}"
        );
    }
}

#[tokio::test]
async fn a_late_matrix_is_learnt_and_costs_its_completion_no_statement() {
    let cluster = Cluster::start(&[&METER_SETTINGS[..], &["fsync=off"]].concat()).await;
    let conn = cluster.connect().await;
    conn.submit(LATE).await;
    work(&conn, &[("lint", 5), ("test (2)", 9), ("test (3)", 2)]).await;
    let mut statements = Vec::new();
    for expected in
        ["lint, test (1), test (2), test (3), ship", "test (2), lint, test (3), test (1), ship"]
    {
        let list = conn.job(conn.submit(LATE).await, "list").await.id;
        let token = conn.claim_job(list, "runner", &["x"]).await.unwrap().token;
        let outputs = json!({"list": "[1, 2, 3]"});
        statements
            .push(conn.cost_of(conn.complete_with(&token, "success", &outputs)).await.1.statements);
        let minutes = [("lint", 5), ("test (2)", 9), ("test (3)", 2)];
        assert_eq!(work(&conn, &minutes).await.join(", "), expected);
        conn.sweep().await;
    }
    assert!(statements[1] <= statements[0], "{statements:?}");
    assert!(order(&conn, LATE, "github", json!({})).await.starts_with("list, "));
}

#[tokio::test]
async fn packed_batches_come_out_even() {
    let (_db, conn) = fresh().await;
    let seconds = [10, 20, 30, 40, 50, 60];
    let files = [
        ("github", "jobs: {t: {runs-on: x, strategy: {matrix: {n: [1, 2, 3, 4, 5, 6]}}}}", "t (N)"),
        ("gitlab", "t: {script: x, parallel: 6}", "t N/6"),
    ];
    for (dialect, file, name) in files {
        let named = (1..)
            .zip(seconds)
            .map(|(n, seconds)| (name.replace('N', &n.to_string()), json!(seconds)));
        let durations = Value::Object(named.collect());
        conn.submit_with(file, dialect, &json!({"pack": {"t": 2}, "durations": durations})).await;
        let mut totals = Vec::new();
        while let Some(mut job) = conn.claim("runner", &["x"], 1).await.pop() {
            let mut total = 0;
            loop {
                total += durations[&job.name].as_i64().unwrap();
                conn.complete(&job.token, "success").await;
                let Next::Work(next) = conn.next_in_batch(&job.token).await else { break };
                job = *next;
            }
            totals.push(total);
        }
        assert_eq!(totals, [70; 3], "{dialect}");
    }
    assert_sound(&conn).await;
}
