//! A stored row that cannot be read back fails its own job, and nobody else's.

use legwork_tests::{Conn, Db};
use serde_json::json;

const WORKFLOW: &str = "
    on: push
    jobs:
      first: {runs-on: linux, concurrency: live, steps: [run: 'true']}
      second: {needs: first, runs-on: linux, steps: [run: 'true']}";

/// Each statement damages the run `$1`.
const DAMAGE: &[&str] = &[
    "UPDATE legwork._jobs SET policy = '{' WHERE run = $1 AND name = 'first'",
    r#"UPDATE legwork._jobs SET policy = '{"timeout": "soon"}' WHERE run = $1 AND name = 'second'"#,
    "UPDATE legwork._jobs SET data = 'x' WHERE run = $1 AND name = 'first'",
    "UPDATE legwork._texts SET body = 'x' WHERE run = $1 AND id > 2",
    "UPDATE legwork._texts SET body = 'x' WHERE run = $1 AND id = 2",
    "UPDATE legwork._texts SET body = 'x' WHERE run = $1 AND id = 0",
    "DELETE FROM legwork._texts WHERE run = $1",
    "UPDATE legwork._runs SET rules = '' WHERE id = $1",
    "UPDATE legwork._runs SET format = 99 WHERE id = $1",
    "UPDATE legwork._runs SET dialect = 'other' WHERE id = $1",
];

async fn submit(sql: &Conn, project: &str) -> i64 {
    sql.try_submit(project, WORKFLOW, "github", &json!({})).await.unwrap()
}

async fn damaged_runs(sql: &Conn) -> Vec<i64> {
    let damaged =
        "SELECT ARRAY(SELECT DISTINCT run FROM legwork.check() WHERE invariant = 'damage')";
    sql.value(damaged, &[]).await
}

#[tokio::test]
async fn damage_fails_its_own_job_and_is_reported() {
    for damage in DAMAGE {
        let sql = Db::new().await.connect().await;
        let (damaged, healthy) = (submit(&sql, "one").await, submit(&sql, "other").await);
        sql.execute(*damage, &[&damaged]).await.unwrap();
        assert_eq!(damaged_runs(&sql).await, [damaged], "{damage}");

        // One job at a time: a damaged one at the head of the queue must not use up the claim.
        while let Some(job) = sql.claim("runner", &["linux"], 1).await.pop() {
            assert!(sql.complete(&job.token, "success").await);
        }
        assert_eq!(sql.run_status(healthy).await, "success", "{damage}");
        sql.sweep().await;
        assert_eq!(sql.run_status(damaged).await, "failure", "{damage}");
        let jobs = sql.jobs(damaged).await;
        let error = jobs.iter().find_map(|job| job.error.as_deref()).unwrap();
        assert!(error.starts_with("stored state is damaged"), "{damage}: {error}");
    }
}

#[tokio::test]
async fn a_damaged_run_can_be_cancelled_and_frees_its_group() {
    let scope = "UPDATE legwork._jobs SET scope = 'x' WHERE run = $1 AND scope IS NOT NULL";
    for damage in DAMAGE.iter().chain([&scope]) {
        let sql = Db::new().await.connect().await;
        let (damaged, pending) = (submit(&sql, "one").await, submit(&sql, "one").await);
        sql.execute(*damage, &[&damaged]).await.unwrap();
        sql.cancel(damaged).await;
        assert_eq!(sql.run_status(damaged).await, "cancelled", "{damage}");
        sql.drain().await;
        assert_eq!(sql.run_status(pending).await, "success", "{damage}");
    }
}

#[tokio::test]
async fn a_damaged_scope_is_counted_again() {
    let sql = Db::new().await.connect().await;
    let run = submit(&sql, "one").await;
    let first = sql.claim_all().await.remove(0);
    sql.complete(&first.token, "success").await;
    sql.run("UPDATE legwork._jobs SET scope = 'x' WHERE scope IS NOT NULL").await;
    assert_eq!(damaged_runs(&sql).await, [run]);
    sql.drain().await;
    assert_eq!(sql.run_status(run).await, "success");
    assert_eq!(damaged_runs(&sql).await, [0; 0]);
}

#[tokio::test]
async fn damaged_outputs_fail_the_job_that_reads_them() {
    let sql = Db::new().await.connect().await;
    let run = submit(&sql, "one").await;
    let first = sql.claim_all().await.remove(0);
    sql.complete_with(&first.token, "success", &json!({"version": "1"})).await;
    sql.run("UPDATE legwork._nodes SET outputs = 'x' WHERE has_outputs").await;
    assert_eq!(damaged_runs(&sql).await, [run]);
    assert_eq!(sql.claim_all().await, []);
    sql.sweep().await;
    let error = sql.job(run, "second").await.error.unwrap();
    assert!(error.starts_with("stored state is damaged"), "{error}");
}

#[tokio::test]
async fn a_state_that_cannot_be_is_not_stored() {
    let sql = Db::new().await.connect().await;
    submit(&sql, "one").await;
    let refusal = sql.refusal("UPDATE legwork._jobs SET status = 'success'", &[]).await;
    assert!(refusal.message.contains("state_is_possible"), "{refusal:?}");
}
