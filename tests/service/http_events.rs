//! What a backend asks over HTTP, from an event to a run's status.

use serde_json::json;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem};

#[tokio::test]
async fn any_client_key_may_ask_what_starts_a_workflow_and_when() {
    let stack = Stack::start(&[]).await;
    let key = stack.key("add_client('narrow', '{other}')").await;
    let workflow =
        "on: {push: {branches: [main]}, schedule: [{cron: '0 3 * * *', timezone: Asia/Tokyo}]}";
    let push = |name: &str| json!({"workflow": workflow, "context": {"github": {"event_name": "push", "ref": name}}});
    for (name, matches) in [("refs/heads/main", true), ("refs/heads/topic", false)] {
        let verdict = stack.service.post("/v1/triggered", &key, &push(name)).await.json;
        assert!(verdict["matches"] == matches && verdict["reason"].is_string(), "{verdict}");
    }
    let after = |time: &str| json!({"workflow": workflow, "after": time});
    let due = stack.service.post("/v1/schedules", &key, &after("2030-01-01T12:00:00+09:00")).await;
    let next_at = due.json["schedules"][0]["next_at"].as_str();
    let sql = "SELECT $1::text::timestamptz = '2030-01-02 03:00+09'";
    assert!(stack.sql.value::<bool>(sql, &[&next_at]).await, "{due:?}");
    let none = stack.as_client("/v1/schedules", json!({"workflow": "on: push"})).await;
    assert_eq!(none.json, json!({"schedules": []}));

    assert_problem(&stack.as_runner("/v1/triggered", push("")).await, 403, "needs a client key");
    assert_problem(&stack.as_client("/v1/triggered", push("\0")).await, 422, "");
    assert_problem(
        &stack.as_client("/v1/schedules", json!({"workflow": "on: psuh"})).await,
        422,
        "psuh",
    );
    for time in ["tomorrow", "-009000-01-01T00:00:00Z"] {
        assert_problem(&stack.as_client("/v1/schedules", after(time)).await, 422, "after");
    }
}

#[tokio::test]
async fn any_client_key_may_ask_which_files_are_missing() {
    let stack = Stack::start(&[]).await;
    let key = stack.key("add_client('narrow', '{other}')").await;
    let workflow = "include: {project: g/p, ref: v1, file: a.yml}";
    let mut body = json!({"workflow": workflow, "dialect": "gitlab"});
    let name = "g/p:a.yml@v1";
    let file =
        json!({"name": name, "kind": "project", "project": "g/p", "ref": "v1", "path": "a.yml"});
    let ask = async |body: &_| stack.service.post("/v1/missing-files", &key, body).await;
    assert_eq!(ask(&body).await.json, json!({"files": [file]}));
    body["context"] = json!({"files": {name: "a: {script: x}"}});
    assert_eq!(ask(&body).await.json, json!({"files": []}));

    assert_problem(&ask(&json!({"workflow": workflow})).await, 422, "jobs");
    assert_problem(&stack.as_runner("/v1/missing-files", body).await, 403, "needs a client key");
}

#[tokio::test]
async fn runs_are_listed_newest_first_in_pages_within_a_keys_projects() {
    let stack = Stack::start(&[]).await;
    let mut runs = Vec::new();
    for (project, name) in [("a/x", "main"), ("b/x", "main"), ("a/y", "b&c"), ("a/x", "main")] {
        let context = json!({"github": {"ref": name}});
        runs.push(stack.sql.try_submit(project, ONE_JOB, "github", &context).await.unwrap());
    }
    stack.sql.cancel(runs[0]).await;
    let key = stack.key("add_client('a', owners => '{a}')").await;
    for (query, places) in [
        ("project=&status=&ref=&before=", &[3, 2, 0][..]),
        ("max_runs=2", &[3, 2]),
        (&format!("max_runs=2&before={}", runs[2]), &[0]),
        (&format!("before={}", runs[0]), &[]),
        ("project=a/x&status=queued", &[3]),
        ("ref=b%26c", &[2]),
    ] {
        let page = stack.service.get(&format!("/v1/runs?{query}"), &key).await.json;
        let ids = page["runs"].as_array().unwrap().iter().map(|run| run["id"].as_i64().unwrap());
        assert!(ids.eq(places.iter().map(|&place| runs[place])), "{query}: {page}");
    }
    for (query, status) in
        [("project=b/x", 404), ("status=green", 422), ("ref=%00", 422), ("max_runs=0", 422)]
    {
        assert_problem(&stack.service.get(&format!("/v1/runs?{query}"), &key).await, status, "");
    }
}

#[tokio::test]
async fn a_runners_reason_decides_on_a_retry_and_its_message_reaches_why() {
    let stack = Stack::start(&[]).await;
    let pipeline = "a: {script: x, retry: {max: 2, when: runner_system_failure}}";
    let run = stack.sql.try_submit("p", pipeline, "gitlab", &json!({})).await.unwrap();
    let job = stack.claim(1).await.remove(0);
    let lost = json!({"token": job.token, "result": "failure", "reason": "runner_system_failure"});
    assert_eq!(stack.as_runner("/v1/complete", lost).await.status, 204);
    let token = stack.claim(1).await.remove(0).token;
    let item = json!({"token": token, "result": "failure", "reason": "odd", "message": "no disk"});
    stack.as_runner("/v1/complete-many", json!({"completions": [item]})).await;
    assert_eq!(stack.sql.run_status(run).await, "failure");
    let why = stack.read(&format!("/v1/jobs/{}/why", job.job)).await;
    assert!(why["why"].as_str().unwrap().contains("no disk"), "{why}");
}
