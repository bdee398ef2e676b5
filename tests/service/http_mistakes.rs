//! What a refusal says: the mistakes of a file, and where a body or a query is wrong.

use legwork_tests::{PROJECT, Reply};
use reqwest::Method;
use serde_json::{Value, json};

use crate::http_fixture::{ONE_JOB, Stack, assert_problem};

#[tokio::test]
async fn only_a_wrong_file_has_mistakes() {
    let stack = Stack::start(&[]).await;
    let open = stack.sql.submit_steps(&json!({"steps": []}), false).await;
    let include = json!({"project": PROJECT, "dialect": "gitlab", "workflow": "include: b.yml",
                         "context": {"files": {"b.yml": "b: {script: x, retry: 9}"}}});
    let reply = stack.as_client("/v1/runs", include).await;
    assert_problem(&reply, 422, "b.yml: line 1, column 16");
    let message = "retry must be less than or equal to 2; found the number 9";
    assert_eq!(
        reply.json["mistakes"],
        json!([{"file": "b.yml", "line": 1, "column": 16, "job": "b", "message": message}])
    );
    let schemas = stack.open("/openapi.json").await.json["components"]["schemas"].take();
    assert_eq!(schemas["Mistake"]["required"], json!(["file", "line", "column", "job", "message"]));

    let steps = format!("/v1/runs/{open}/steps");
    for (path, body, line) in [
        ("/v1/runs", json!({"project": PROJECT, "workflow": "\njobs: 1"}), Some(json!(2))),
        ("/v1/runs", json!({"project": PROJECT, "spec": {"steps": 1}}), Some(Value::Null)),
        (&steps, json!({"step": {}}), Some(Value::Null)),
        ("/v1/triggered", json!({"workflow": "on: a: b", "context": {}}), Some(json!(1))),
        ("/v1/schedules", json!({"workflow": "on: {schedule: 1}"}), Some(json!(1))),
        ("/v1/triggered", json!({"workflow": "on: push", "context": {}}), None),
        ("/v1/runs", json!({"project": PROJECT, "workflow": ONE_JOB, "dialect": "x"}), None),
        ("/v1/runs", json!({"project": PROJECT, "workflow": ONE_JOB, "context": {"a": 1}}), None),
        ("/v1/runs", json!({"project": PROJECT, "workflow": 1}), None),
    ] {
        let reply = stack.as_client(path, body).await;
        assert_problem(&reply, 422, "");
        let found = reply.json.get("mistakes").map(|mistakes| mistakes[0].get("line").unwrap());
        assert_eq!(found, line.as_ref(), "{reply:?}");
    }
}

/// Each paragraph is a request, with its body after the path, and then the status and `detail`.
#[tokio::test]
async fn a_wrong_value_is_refused_with_where_it_is_and_what_would_do() {
    let stack = Stack::start(&[]).await;
    let mut wrong = Vec::new();
    for paragraph in include_str!("wrong_values.txt").trim_end().split("\n\n") {
        let (request, wanted) = paragraph.split_once('\n').unwrap();
        let (path, body) = request.split_once(' ').unwrap_or((request, ""));
        let method = if path.contains('?') { Method::GET } else { Method::POST };
        let for_runners = ["/v1/c", "/v1/heartbeat"].iter().any(|start| path.starts_with(start));
        let key = if for_runners { &stack.runner } else { &stack.client };
        let reply =
            Reply::of(stack.service.request(method, path).bearer_auth(key).body(body)).await;
        let found = format!("{} {}", reply.status, reply.json["detail"].as_str().unwrap_or(""));
        if found != wanted {
            wrong.push(format!("{paragraph}\n{found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[tokio::test]
async fn a_large_body_is_refused_by_its_key_too() {
    let stack = Stack::start(&[]).await;
    let reply = stack.as_client("/v1/runs", json!({"hold": "y".repeat(1 << 20)})).await;
    assert_problem(&reply, 422, "hold: found the text \"yyy");
    assert_problem(&reply, 422, "y...; expected true or false");
    assert!(reply.text.len() < 1000);
}

#[tokio::test]
async fn an_unsigned_exit_code_is_taken_as_its_signed_spelling() {
    let stack = Stack::start(&[]).await;
    let file = "a: {script: x, parallel: 6, allow_failure: {exit_codes: 3221225477}}";
    let run = stack.sql.submit_with(file, "gitlab", &json!({})).await;
    let codes = [3221225477_i64, -1073741819, 4294967295, 3221225477, 2147483648, -2147483648];
    let (jobs, mut items) = (stack.claim(6).await, Vec::new());
    for (job, code) in jobs.iter().zip(codes) {
        items.push(json!({"token": job.token, "result": "failure", "exit_code": code}));
    }
    let many = json!({"completions": items.split_off(3)});
    // The second is too large to be gathered with others.
    items[1]["outputs"] = json!({"log": "x".repeat(100_000)});
    for item in items {
        assert_eq!(stack.as_runner("/v1/complete", item).await.status, 204);
    }
    let results = stack.as_runner("/v1/complete-many", many).await.json["results"].take();
    assert_eq!(results, json!([{"status": 204}, {"status": 204}, {"status": 204}]));

    let sql = "SELECT string_agg(exit_code || ' ' || allowed_failure, ', ' ORDER BY id)
               FROM legwork.jobs WHERE run = $1";
    assert_eq!(
        stack.sql.value::<String>(sql, &[&run]).await,
        "-1073741819 true, -1073741819 true, -1 false, -1073741819 true, -2147483648 false, -2147483648 false"
    );
}
