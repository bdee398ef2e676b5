//! What a run's page reads over HTTP, and handing a job back.

use serde_json::{Value, json};

use crate::http_fixture::{Stack, assert_problem, jobs_of};

const PIPELINE: &str = "a: {script: x, retry: 1, environment: live}\nb: {script: x, stage: deploy}";

async fn submit(stack: &Stack) -> i64 {
    let body = json!({"project": "acme/web", "workflow": PIPELINE, "dialect": "gitlab", "context": {"path": "ci.yml"}});
    stack.service.post("/v1/runs", &stack.client, &body).await.json["id"].as_i64().unwrap()
}

#[tokio::test]
async fn a_client_reads_a_job_with_its_attempts_and_what_was_submitted() {
    let stack = Stack::start(&[]).await;
    let run = submit(&stack).await;
    let get = async |path: &str| stack.service.get(path, &stack.client).await.json;
    let fields = |rows: &Value, names: &[&str]| -> Value {
        let row = |row: &Value| Value::from_iter(names.iter().map(|name| row[name].clone()));
        rows.as_array().unwrap().iter().map(row).collect()
    };
    let jobs = get(&format!("/v1/runs/{run}")).await["jobs"].clone();
    assert_eq!(
        fields(&jobs, &["stage", "environment", "needs", "waits_for"]),
        json!([["test", "live", null, "runner"], ["deploy", null, null, "needs"]])
    );
    let job = format!("/v1/jobs/{}", jobs[0]["id"]);
    assert_eq!(get(&job).await["attempts"], json!([]));

    stack.sql.complete(&stack.sql.claim("first", &[], 1).await[0].token, "failure").await;
    stack.sql.claim("second", &[], 1).await;
    let shown = get(&job).await;
    assert_eq!((&shown["name"], &shown["status"]), (&json!("a"), &json!("running")));
    assert_eq!(
        fields(&shown["attempts"], &["attempt", "runner", "status"]),
        json!([[1, "first", "failure"], [2, "second", "running"]])
    );

    let submission = format!("/v1/runs/{run}/submission");
    assert_eq!(
        get(&submission).await,
        json!({"dialect": "gitlab", "workflow": PIPELINE, "context": {"path": "ci.yml"}})
    );
    let stranger = stack.key("add_client('stranger', '{other/web}')").await;
    for path in [job, submission] {
        assert_eq!(stack.service.get(&path, &stranger).await.status, 404);
        assert_eq!(stack.service.get(&path, &stack.runner).await.status, 403);
    }
}

#[tokio::test]
async fn a_runner_hands_back_only_its_own_job_and_a_waiting_runner_gets_it() {
    let stack = Stack::start(&[]).await;
    submit(&stack).await;
    let job = jobs_of(stack.as_runner("/v1/claim", json!({})).await).remove(0);
    let (other, body) = (stack.key("add_runner('other', '{}')").await, json!({"token": job.token}));
    assert_problem(&stack.service.post("/v1/release", &other, &body).await, 409, "holds no job");
    let parked = stack.park(&other);
    stack.until_parked(1).await;
    assert_eq!(stack.as_runner("/v1/release", body).await.status, 204);
    let again = jobs_of(parked.await.unwrap()).remove(0);
    assert_eq!((again.job, again.attempt), (job.job, 1));
}
