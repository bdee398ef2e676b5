//! What runners say of an ending, and what events say of a job.

use legwork_tests::Conn;
use serde_json::{Value, json};

use crate::{ONE_JOB, THREE_LEGS, assert_sound, fresh, settle};

async fn data(conn: &Conn, kinds: &[&str], keys: &[&str]) -> Value {
    settle(conn).await;
    let sql = "SELECT jsonb_agg(ARRAY(SELECT data -> key FROM unnest($2::text[]) key))
               FROM legwork.events() WHERE kind = ANY ($1)";
    conn.value(sql, &[&kinds, &keys]).await
}

#[tokio::test]
async fn an_event_says_whether_its_job_was_a_placeholder_then() {
    let (_db, conn) = fresh().await;
    let file = "jobs:
      setup: {runs-on: x}
      test: {needs: setup, runs-on: x, strategy: {matrix: {n: '${{ fromJSON(needs.setup.outputs.n) }}'}}}";
    let run = conn.submit(file).await;
    let placeholders = "SELECT ARRAY(SELECT name FROM legwork.jobs WHERE placeholder)";
    assert_eq!(conn.value::<Vec<String>>(placeholders, &[]).await, ["test"]);
    conn.cancel(run).await;
    for (values, left) in [("not JSON", 1), ("[1, 2]", 0)] {
        conn.run(&format!("SELECT legwork.rerun({run}, false)")).await;
        conn.drain_with(|_| ("success", json!({"n": values}))).await;
        assert_eq!(conn.value::<Vec<String>>(placeholders, &[]).await.len(), left);
    }
    assert_eq!(
        data(&conn, &["job.cancelled", "job.failure", "job.success"], &["name", "placeholder"])
            .await,
        json!([
            ["test", true],
            ["setup", false],
            ["setup", false],
            ["test", true],
            ["setup", false],
            ["test (1)", false],
            ["test (2)", false]
        ])
    );
    assert_sound(&conn).await;
}

#[tokio::test]
async fn an_event_names_its_commit_and_says_whether_the_failure_was_allowed_then() {
    let (_db, conn) = fresh().await;
    let file =
        "{name: CI, jobs: {a: {runs-on: x, continue-on-error: '${{ github.run_attempt == 1 }}'}}}";
    let run = conn.submit_with(file, "github", &json!({"github": {"sha": "4f2a"}})).await;
    conn.drain_with(|_| ("failure", json!({}))).await;
    conn.run(&format!("SELECT legwork.rerun({run})")).await;
    conn.drain_with(|_| ("failure", json!({}))).await;
    assert_eq!(
        data(&conn, &["job.failure", "run.failure"], &["workflow", "sha", "allowed_failure"]).await,
        json!([["CI", "4f2a", true], ["CI", "4f2a", false], ["CI", "4f2a", null]])
    );
}

#[tokio::test]
async fn retry_when_judges_the_runners_reason() {
    let (_db, conn) = fresh().await;
    for (when, reason, is_retried) in [
        ("script_failure", None, true),
        ("script_failure", Some("script_failure"), true),
        ("script_failure", Some("runner_system_failure"), false),
        ("script_failure", Some("disk full"), false),
        ("runner_system_failure", None, false),
        ("[api_failure, runner_system_failure]", Some("runner_system_failure"), true),
        ("unknown_failure", Some("disk full"), true),
        ("unknown_failure", Some("api_failure"), false),
        ("server_timeout_running", Some("job_execution_timeout"), true),
        ("always", Some("api_failure"), true),
        ("null", Some("disk full"), true),
    ] {
        let file = format!("a: {{script: x, retry: {{max: 1, when: {when}}}}}");
        let run = conn.submit_with(&file, "gitlab", &json!({})).await;
        let sql = "SELECT legwork.complete(token, 'failure', reason => $1) FROM legwork.claim('r')";
        assert!(conn.value::<bool>(sql, &[&reason]).await);
        assert_eq!(conn.job(run, "a").await.status == "queued", is_retried, "{when}: {reason:?}");
        conn.cancel(run).await;
    }
}

#[tokio::test]
async fn a_message_stays_with_its_attempt_and_why_quotes_it() {
    let (_db, conn) = fresh().await;
    let run = conn.submit_with(ONE_JOB, "github", &json!({"retry": {"a": 1}})).await;
    let fail = "SELECT legwork.complete(token, 'failure', reason => 'api_failure', message => $1)
                FROM legwork.claim('r', '{x}')";
    let shown = "SELECT jsonb_build_array(message, reason, legwork.why(id)) FROM legwork.jobs";
    assert!(conn.value::<bool>(fail, &[&"é".repeat(100_000)]).await);
    assert_eq!(conn.value::<Value>(shown, &[]).await[0], Value::Null);
    let message = "no %s\n\u{1b}[2Jimage";
    assert!(conn.value::<bool>(fail, &[&message]).await);
    let why = r#""a" failed on "r"; its runner said "no %s [2Jimage"."#;
    assert_eq!(conn.value::<Value>(shown, &[]).await, json!([message, null, why]));
    conn.run(&format!("SELECT legwork.rerun({run})")).await;
    assert_eq!(conn.value::<Value>(shown, &[]).await[0], Value::Null);
    let past = "SELECT array_agg(message ORDER BY attempt) FROM legwork.past_attempts";
    let past: Vec<String> = conn.value(past, &[]).await;
    assert_eq!(past, [&("é".repeat(2045) + "..."), message]);
}

#[tokio::test]
async fn calls_that_complete_many_take_a_reason_and_a_message_for_each() {
    let (_db, conn) = fresh().await;
    let file = "a: {script: x, parallel: 3, retry: {max: 1, when: api_failure}}";
    let secret: String = conn.value("SELECT legwork.add_runner('runner', '{}')", &[]).await;
    let reports = "'{failure, failure, success}', NULL, NULL, '{api_failure, NULL, NULL}', '{one, two, NULL}'";
    for call in [
        "complete_many(".to_owned(),
        format!("keyed_complete('{{{secret}, {secret}, {secret}}}', "),
    ] {
        let run = conn.submit_with(file, "gitlab", &json!({})).await;
        let tokens = Vec::from_iter(conn.claim_all().await.into_iter().map(|job| job.token));
        conn.query(&format!("SELECT legwork.{call}$1, {reports})"), &[&tokens]).await.unwrap();
        let sql = "SELECT array_agg(concat_ws(' ', status, message) ORDER BY id) FROM legwork.jobs WHERE run = $1";
        assert_eq!(
            conn.value::<Vec<String>>(sql, &[&run]).await,
            ["queued", "failure two", "success"]
        );
        conn.cancel(run).await;
    }
    conn.submit(THREE_LEGS).await;
    let sql = "SELECT legwork.complete_many(array_agg(token), array_agg('success'::text), messages => '{one}')
               FROM legwork.claim('r', '{x}', 3)";
    assert_eq!(conn.refusal(sql, &[]).await.sqlstate, "22023");
}

#[tokio::test]
async fn a_payload_has_its_labels_its_timeout_and_the_jobs_that_it_depends_on() {
    let (_db, conn) = fresh().await;
    let file = r#"
        'é ", one': {stage: build, script: x, retry: 1}
        two: {stage: build, script: x, parallel: 2}
        unplayed: {stage: build, script: x, when: manual}
        all: {script: x, tags: [Big], timeout: 2m}
        some: {script: x, dependencies: [two 2/2, 'é ", one']}
        none: {script: x, dependencies: []}"#;
    for _ in 0..2 {
        conn.submit_with(file, "gitlab", &json!({})).await;
    }
    conn.submit("jobs: {a: {runs-on: [X, y], timeout-minutes: 3}}").await;
    conn.submit_steps(&json!({"steps": [{"kind": "indexer", "ref": "a1"}]}), true).await;
    let fails = |job: &legwork_tests::Claimed| job.name.ends_with("one") && job.attempt == 1;
    let claimed =
        conn.drain_with(|job| (if fails(job) { "failure" } else { "success" }, json!({})));
    let mut dependencies = 0;
    for job in claimed.await {
        let mut expected = Vec::new();
        for name in job.payload["dependencies"].as_array().unwrap() {
            let earlier = conn.job(job.run, name.as_str().unwrap()).await;
            expected.push(json!({"job": earlier.id, "name": name, "attempt": earlier.attempt}));
        }
        dependencies += expected.len();
        assert_eq!(job.payload["dependency_jobs"], json!(expected));
        assert_eq!(job.payload["labels"], json!(conn.job(job.run, &job.name).await.labels));
        let timeout = match (job.payload["dialect"].as_str().unwrap(), &*job.name) {
            ("github", _) => json!(180),
            ("gitlab", "all") => json!(120),
            ("gitlab", _) => json!(3600),
            _ => json!(21_600),
        };
        assert_eq!(job.payload.get("timeout_seconds"), Some(&timeout), "{}", job.name);
    }
    assert_eq!(dependencies, 12);
}
