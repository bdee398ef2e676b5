//! Two connections in a scripted order, for the windows that a random race may not hit.

use legwork_tests::{Conn, Db, PROJECT, Refusal, eventually};
use serde_json::{Value, json};

const BOTH: &[&str] = &["a", "b"];

/// A leg for each of `labels`, which asks for that label.
fn matrix(labels: &[&str], max_parallel: usize) -> Value {
    let legs = Vec::from_iter((1..).zip(labels).map(|(n, os)| json!({"n": n, "os": os})));
    let strategy = json!({"max-parallel": max_parallel, "matrix": {"include": legs}});
    json!({"runs-on": "${{ matrix.os }}", "strategy": strategy, "steps": [{"run": "true"}]})
}

fn workflow(jobs: Value) -> String {
    json!({"on": "push", "jobs": jobs}).to_string()
}

async fn pair() -> (Conn, Conn) {
    let db = Db::new().await;
    (db.connect().await, db.connect().await)
}

async fn set_max_running(sql: &Conn, cap: i32) {
    sql.run(&format!("SELECT legwork.configure('{PROJECT}', {cap})")).await;
}

async fn assert_sound(sql: &Conn) {
    assert_eq!(sql.rows::<Value>("SELECT * FROM legwork.check()", &[]).await, [Value::Null; 0]);
}

/// Each way to hold a cap of one: the legs' labels, `max-parallel` and `max_running`.
const CAPS: [(&[&str], usize, i32); 3] =
    [(&["a", "a", "a"], 1, -1), (&["a", "b", "b"], 1, -1), (&["a", "b", "b"], 3, 1)];

/// A claim down each path, given a leg that is not the first.
fn claims(leg: i64) -> [String; 3] {
    [
        "SELECT * FROM legwork.claim('rival', '{a,b}')".to_owned(),
        "SELECT * FROM legwork.claim('rival', '{a,b}', 5)".to_owned(),
        format!("SELECT * FROM legwork.claim_job({leg}, 'rival', '{{a,b}}')"),
    ]
}

#[tokio::test]
async fn a_claim_neither_waits_for_nor_passes_one_that_has_not_committed() {
    let (first, second) = pair().await;
    second.run("SET lock_timeout = 1").await;
    for (labels, max_parallel, max_running) in CAPS {
        set_max_running(&first, max_running).await;
        let run = first.submit(&workflow(json!({"legs": matrix(labels, max_parallel)}))).await;
        let last = first.jobs(run).await[2].id;
        first.run("BEGIN").await;
        assert_eq!(first.claim("runner", BOTH, 1).await.len(), 1);
        for claim in claims(last) {
            assert_eq!(second.rows::<Value>(&claim, &[]).await.len(), 0, "{claim} on {labels:?}");
        }
        first.run("ROLLBACK").await;
        assert_eq!(second.drain().await.len(), 3);
    }
    assert_sound(&first).await;
}

#[tokio::test]
async fn a_claim_on_an_old_snapshot_fails_rather_than_pass_a_cap() {
    let (first, second) = pair().await;
    for (labels, max_parallel, max_running) in CAPS {
        for (isolation, path) in
            [("REPEATABLE READ", 0), ("SERIALIZABLE", 1), ("REPEATABLE READ", 2)]
        {
            set_max_running(&first, max_running).await;
            let run = first.submit(&workflow(json!({"legs": matrix(labels, max_parallel)}))).await;
            let claim = &claims(first.jobs(run).await[2].id)[path];
            second.run(&format!("BEGIN ISOLATION LEVEL {isolation}; SELECT 1")).await;
            let held = first.claim("runner", BOTH, 1).await.remove(0);
            assert_eq!(second.refusal(claim, &[]).await.sqlstate, "40001", "{claim} on {labels:?}");
            second.run("ROLLBACK").await;
            assert!(first.complete(&held.token, "success").await);
            assert_eq!(second.drain().await.len(), 2);
        }
    }
    assert_sound(&first).await;
}

#[tokio::test]
async fn a_claim_on_an_old_snapshot_cannot_miss_a_new_project_cap() {
    let (first, second) = pair().await;
    first.submit(&workflow(json!({"legs": matrix(&["a", "a"], 2)}))).await;
    second.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await;
    set_max_running(&first, 0).await;
    assert_eq!(second.refusal(&claims(0)[0], &[]).await.sqlstate, "40001");
}

/// Runs `call` on `waiter`, and commits `holder` once the call waits for it.
async fn behind(holder: &Conn, waiter: &Conn, call: &str) -> Result<(), Refusal> {
    let pid: i32 = waiter.value("SELECT pg_backend_pid()", &[]).await;
    let commit = async {
        let blocked = "SELECT pg_blocking_pids($1) <> '{}'";
        eventually("the call waits", async || holder.value(blocked, &[&pid]).await).await;
        holder.run("COMMIT").await;
    };
    Ok(tokio::join!(waiter.batch_execute(call), commit).0?)
}

#[tokio::test]
async fn a_new_project_cap_counts_the_claim_that_was_in_flight() {
    let (first, second) = pair().await;
    first.submit(&workflow(json!({"legs": matrix(&["a", "a"], 2)}))).await;
    first.run("BEGIN").await;
    assert_eq!(first.claim("runner", BOTH, 1).await.len(), 1);
    behind(&first, &second, &format!("SELECT legwork.configure('{PROJECT}', 1)")).await.unwrap();
    assert_eq!(second.claim("rival", BOTH, 1).await, []);
    assert_sound(&first).await;
}

#[tokio::test]
async fn a_cancel_that_meets_a_claim_in_flight_tells_its_runner_to_stop() {
    let (first, second) = pair().await;
    let run = first.submit(&workflow(json!({"legs": matrix(&["a", "a", "a"], 1)}))).await;
    let last = first.jobs(run).await[2].id;
    // The cancel's transaction is the older, yet its events must follow the claim's.
    second.run("BEGIN; SELECT pg_current_xact_id()").await;
    first.run("BEGIN").await;
    let held = first.claim_job(last, "runner", BOTH).await.unwrap();
    behind(&first, &second, &format!("SELECT legwork.cancel({run}); COMMIT")).await.unwrap();

    assert_eq!(first.heartbeat(&held.token).await, "cancel");
    let statuses = Vec::from_iter(first.statuses(run).await.into_values());
    assert_eq!(statuses, ["cancelled", "cancelled", "running"]);
    let sql = "SELECT ARRAY(SELECT kind FROM legwork.events() WHERE job = $1)";
    let kinds = async || first.value::<Vec<String>>(sql, &[&last]).await;
    eventually("the feed has settled", async || kinds().await.len() == 3).await;
    assert_eq!(kinds().await, ["job.queued", "job.running", "job.cancel_requested"]);
    assert_sound(&first).await;
}

#[tokio::test]
async fn the_second_of_two_last_needs_sees_the_first_or_fails() {
    let (first, second) = pair().await;
    let last = json!({"needs": ["left", "right"], "runs-on": "a", "steps": [{"run": "true"}]});
    let jobs = json!({"left": matrix(&["a"], 1), "right": matrix(&["a"], 1), "last": last});
    for (isolation, sqlstate) in [("read committed", None), ("repeatable read", Some("40001"))] {
        second.run(&format!("SET default_transaction_isolation = '{isolation}'")).await;
        let run = first.submit(&workflow(jobs.clone())).await;
        let needs = first.claim("runner", BOTH, 2).await;
        first.run("BEGIN").await;
        assert!(first.complete(&needs[0].token, "success").await);
        let call = format!("SELECT legwork.complete('{}', 'success')", needs[1].token);
        let refusal = behind(&first, &second, &call).await.err();
        assert_eq!(refusal.map(|refusal| refusal.sqlstate).as_deref(), sqlstate);
        assert!(second.complete(&needs[1].token, "success").await);
        assert_eq!(first.drain().await.len(), 1);
        assert_eq!(first.run_status(run).await, "success");
    }
}

#[tokio::test]
async fn a_plan_made_on_tiny_tables_still_finds_runs_and_offers_by_their_keys() {
    let sql = Db::new().await.connect().await;
    let early = sql.submit(&workflow(json!({"only": matrix(&["a"], 1)}))).await;
    sql.run("VACUUM ANALYZE legwork._runs, legwork._ready").await;
    sql.cancel(early).await;
    for index in ["legwork._runs_by_project", "legwork._ready_by_queue"] {
        let run = sql.submit(&workflow(json!({"legs": matrix(&["a"; 10], 10)}))).await;
        let scans = format!("SELECT pg_stat_get_xact_numscans('{index}'::regclass)");
        sql.run("BEGIN").await;
        let before: i64 = sql.value(&scans, &[]).await;
        sql.cancel(run).await;
        assert_eq!(sql.value::<i64>(&scans, &[]).await, before, "a cancel walked {index}");
        sql.run("COMMIT").await;
    }
}

#[tokio::test]
async fn a_job_that_commits_late_is_still_claimed_first() {
    let (first, second) = pair().await;
    let file = workflow(json!({"legs": matrix(&["a"; 8], 8)}));
    second.submit(&file).await;
    first.run("BEGIN").await;
    let sql = "SELECT legwork.submit('acme/urgent', $1, priority => 1)";
    let urgent: i64 = first.value(sql, &[&file]).await;
    for _ in 0..6 {
        assert_ne!(second.claim("runner", BOTH, 1).await[0].run, urgent);
    }
    first.run("COMMIT").await;
    assert_eq!(second.claim("runner", BOTH, 1).await[0].run, urgent);
}

#[tokio::test]
async fn one_claim_takes_the_offer_that_its_first_job_uncovers() {
    let sql = Db::new().await.connect().await;
    set_max_running(&sql, 5).await;
    let label = |label| workflow(json!({"only": matrix(&[label], 1)}));
    for (first, other) in [("a", "b"), ("b", "a")] {
        sql.submit(&workflow(json!({"legs": matrix(&[first, other], 1)}))).await;
        let behind = sql.submit(&label(other)).await;
        let claimed = sql.claim("runner", BOTH, 3).await;
        assert_eq!(claimed.get(1).map(|job| job.run), Some(behind));
        for job in claimed {
            assert!(sql.complete(&job.token, "success").await);
        }
        sql.drain().await;
    }
}

#[tokio::test]
async fn a_skipped_call_does_not_hide_a_job_that_was_cancelled_inside_it() {
    let sql = Db::new().await.connect().await;
    let called = json!({"on": "workflow_call", "jobs": {"inner": matrix(&["a"], 1)}});
    let context = json!({"files": {".github/workflows/called.yml": called.to_string()}});
    let call = json!({"needs": "gate", "if": "false", "uses": "./.github/workflows/called.yml"});
    let file = workflow(json!({"gate": matrix(&["a"], 1), "call": call}));
    let run = sql.submit_with(&file, "github", &context).await;
    sql.run(&format!("SELECT legwork.cancel_job({})", sql.jobs(run).await[1].id)).await;
    sql.drain().await;
    assert_eq!(sql.run_status(run).await, "cancelled");
    assert_sound(&sql).await;
}

#[tokio::test]
async fn a_circle_of_groups_through_a_called_job_that_outlives_its_cancel_is_broken() {
    let sql = Db::new().await.connect().await;
    let job =
        |group: Value| json!({"concurrency": group, "runs-on": "a", "steps": [{"run": "true"}]});
    let mut replacing = job(json!({"group": "inner", "cancel-in-progress": true}));
    replacing["needs"] = json!("gate");
    let jobs = json!({"gate": matrix(&["a"], 1), "replacing": replacing});
    let outer = json!({"on": "push", "concurrency": "outer", "jobs": jobs});
    let outer = sql.submit(&outer.to_string()).await;

    let mut stubborn = job(json!("outer"));
    stubborn["if"] = json!("always()");
    let called = json!({"on": "workflow_call", "jobs": {"stubborn": stubborn}});
    let context = json!({"files": {".github/workflows/called.yml": called.to_string()}});
    let jobs = json!({"call": {"uses": "./.github/workflows/called.yml"}});
    let inner = json!({"on": "push", "concurrency": "inner", "jobs": jobs});
    let inner = sql.submit_with(&inner.to_string(), "github", &context).await;

    sql.drain().await;
    assert_sound(&sql).await;
    assert_eq!([sql.run_status(outer).await, sql.run_status(inner).await], ["failure", "success"]);
}
