//! The `retry` of a GitHub context.

use legwork_tests::PROJECT;
use serde_json::json;

use crate::*;

#[tokio::test]
async fn each_leg_is_tried_again_as_often_as_the_context_says() {
    let (_db, conn) = fresh().await;
    let called = "{on: workflow_call, jobs: {inner: {runs-on: x}}}";
    let file = "jobs:
      test: {runs-on: x, strategy: {fail-fast: false, matrix: {n: [1, 2]}}}
      lint: {runs-on: x}
      call: {uses: ./.github/workflows/c.yml}";
    let context = json!({"retry": {"test": 2, "lint": 0, "call/inner": 10}, "files": {".github/workflows/c.yml": called}});
    let run = conn.submit_with(file, "github", &context).await;
    conn.drain_with(|_| ("failure", json!({}))).await;
    assert_eq!(Vec::from_iter(conn.jobs(run).await.iter().map(|job| job.attempt)), [3, 3, 1, 11]);
    assert_eq!(conn.run_status(run).await, "failure");
}

#[tokio::test]
async fn a_failure_that_is_tried_again_trips_neither_fail_fast_nor_needs() {
    let (_db, conn) = fresh().await;
    let file =
        "jobs: {a: {runs-on: x, strategy: {matrix: {n: [1, 2]}}}, b: {runs-on: x, needs: a}}";
    let run = conn.submit_with(file, "github", &json!({"retry": {"a": 1}})).await;
    let flaky = |job: &legwork_tests::Claimed| job.key == "a" && job.attempt == 1;
    let attempts =
        conn.drain_with(|job| (if flaky(job) { "failure" } else { "success" }, json!({})));
    assert_eq!(attempts.await.len(), 5);
    assert_eq!(conn.run_status(run).await, "success");
}

#[tokio::test]
async fn a_lost_runner_is_tried_again_and_a_timeout_or_a_cancel_is_not() {
    let (_db, conn) = fresh().await;
    let submit = async || conn.submit_with(ONE_JOB, "github", &json!({"retry": {"a": 3}})).await;
    let run = submit().await;
    conn.heartbeat(&claim(&conn, "'{x}', lease => '1 minute'").await[0].token).await;
    conn.age("2 minutes").await;
    conn.sweep().await;
    assert_eq!(claim(&conn, "'{x}'").await[0].attempt, 2);
    conn.age("7 hours").await;
    conn.sweep().await;
    assert_eq!(conn.run_status(run).await, "cancelled");

    let run = submit().await;
    let job = claim(&conn, "'{x}'").await.remove(0);
    conn.cancel(run).await;
    conn.complete(&job.token, "failure").await;
    assert_eq!(conn.claim_all().await, []);
}

#[tokio::test]
async fn a_bad_setting_is_refused_with_what_would_do() {
    let (_db, conn) = fresh().await;
    let number = "expected a whole number from 0 to 10";
    for (retry, words) in [
        (json!({"a": 11}), number),
        (json!({"a": -1}), number),
        (json!({"a": 1.5}), number),
        (json!({"a": "2"}), number),
        (json!(2), "maps job keys to numbers"),
        (json!({"b": 1}), "retry names the unknown job \"b\""),
    ] {
        let context = json!({"retry": retry});
        let refusal = conn.try_submit(PROJECT, ONE_JOB, "github", &context).await.unwrap_err();
        assert!(refusal.sqlstate == "22023" && refusal.message.contains(words), "{refusal:?}");
    }
}
