//! `jobs.waits_for` and `jobs.due_at`.

use legwork_tests::{PROJECT, shorthand::settle};
use serde_json::{Value, json};

use crate::{columns, fresh, matrix, submit_gitlab, waits};

#[tokio::test]
async fn the_legs_that_can_start_wait_for_a_runner_and_the_others_for_a_slot() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(&matrix(5, "max-parallel: 2,", "")).await;
    assert_eq!(waits(&conn, run).await, "runner runner slot slot slot");
    let first = conn.claim("r", &["x"], 1).await.remove(0);
    assert_eq!(waits(&conn, run).await, "- runner slot slot slot");
    conn.complete(&first.token, "success").await;
    assert_eq!(waits(&conn, run).await, "- runner runner slot slot");
}

#[tokio::test]
async fn legs_of_different_labels_are_on_offer_until_the_last_slot_is_taken() {
    let (_db, conn) = fresh().await;
    let file = "jobs: {a: {runs-on: '${{ matrix.os }}', strategy: {max-parallel: 1, matrix: {os: [x, y], n: [1, 2]}}}}";
    let run = conn.submit(file).await;
    assert_eq!(waits(&conn, run).await, "runner slot runner slot");
    conn.claim("r", &["y"], 1).await;
    assert_eq!(waits(&conn, run).await, "slot slot - slot");
}

#[tokio::test]
async fn an_offer_under_a_full_limit_waits_for_the_limit() {
    for limit in ["limit_label('X'", "configure_owner('acme'", "configure('acme/web'"] {
        let (_db, conn) = fresh().await;
        conn.run(&format!("SELECT legwork.{limit}, 1)")).await;
        let run = conn.submit(&matrix(2, "", "")).await;
        assert_eq!(waits(&conn, run).await, "runner runner", "{limit}");
        let first = conn.claim("r", &["x"], 1).await.remove(0);
        assert_eq!(waits(&conn, run).await, "- limit", "{limit}");
        conn.complete(&first.token, "success").await;
        assert_eq!(waits(&conn, run).await, "- runner", "{limit}");
    }
}

#[tokio::test]
async fn a_pipeline_shows_each_of_its_waits_and_the_end_of_a_delay() {
    let (_db, conn) = fresh().await;
    let file = "
        holder: {script: x, resource_group: g}
        pending: {script: x, resource_group: g}
        delayed: {script: x, when: delayed, start_in: 1 hour}
        gate: {script: x, when: manual, allow_failure: false}
        optional: {script: x, when: manual}
        later: {script: x, stage: deploy, when: delayed, start_in: 1 hour}";
    let run = submit_gitlab(&conn, file).await;
    assert_eq!(waits(&conn, run).await, "runner group delay person person needs");
    let delays = async || columns(&conn, run, "due_at - queued_at").await.concat();
    assert_eq!(delays().await, "()()(01:00:00)()()()");
    conn.age("2 hours").await;
    conn.sweep().await;
    assert_eq!(waits(&conn, run).await, "runner group runner person person needs");
    assert_eq!(delays().await, "()".repeat(6));
    conn.cancel(run).await;
    assert_eq!(waits(&conn, run).await, "- - - - person -");
}

#[tokio::test]
async fn a_job_waits_for_what_its_run_or_its_outermost_waiting_caller_waits_for() {
    let (_db, conn) = fresh().await;
    let files = json!({
        ".github/workflows/outer.yml": "{on: workflow_call, jobs: {deep: {uses: ./.github/workflows/inner.yml}}}",
        ".github/workflows/inner.yml": "{on: workflow_call, jobs: {leaf: {runs-on: x}}}",
    });
    let file = "
        concurrency: live
        jobs:
          call: {uses: ./.github/workflows/outer.yml, strategy: {max-parallel: 1, matrix: {n: [1, 2]}}}
          last: {needs: call, uses: ./.github/workflows/outer.yml}";
    let mut found = Vec::new();
    for hold in [false, false, true] {
        let sql = "SELECT legwork.submit($1, $2, context => $3, hold => $4)";
        let run: i64 = conn.value(sql, &[&PROJECT, &file, &json!({"files": files}), &hold]).await;
        let sql =
            "SELECT string_agg(waits_for, ' ' ORDER BY name) FROM legwork.jobs WHERE run = $1";
        found.push(conn.value::<String>(sql, &[&run]).await);
    }
    assert_eq!(found, ["runner slot needs", "group group group", "person person person"]);
}

#[tokio::test]
async fn a_piece_that_is_kept_for_its_batch_is_not_on_offer() {
    let (_db, conn) = fresh().await;
    let steps = json!([{"kind": "tree_builder", "ref": "a"}, {"kind": "indexer", "ref": "a"}]);
    let run =
        conn.submit_steps(&json!({"batch_runs": {"enabled": true}, "steps": steps}), true).await;
    assert_eq!(waits(&conn, run).await, "runner needs");
    conn.complete(&conn.claim_all().await[0].token, "success").await;
    assert_eq!(waits(&conn, run).await, "- slot");
}

#[tokio::test]
async fn the_request_to_stop_names_the_live_attempt_and_its_runner() {
    let (_db, conn) = fresh().await;
    let run = submit_gitlab(&conn, "a: {script: x, retry: 1}").await;
    conn.complete(&conn.claim("first", &[], 1).await[0].token, "failure").await;
    let second = conn.claim("second", &[], 1).await.remove(0);
    conn.cancel(run).await;
    conn.complete(&second.token, "cancelled").await;
    settle(&conn).await;
    let sql = "SELECT data FROM legwork.events() WHERE kind = 'job.cancel_requested'";
    let data: Value = conn.value(sql, &[]).await;
    assert_eq!(
        [&data["attempt"], &data["runner"], &data["reason"]],
        [&json!(2), &json!("second"), &json!("its run was cancelled")]
    );
}
