//! What a backend asks over HTTP, from an event to a run's status.

use serde_json::json;

use crate::http_fixture::{Stack, assert_problem};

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
