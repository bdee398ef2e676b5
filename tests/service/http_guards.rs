//! Keys, wrong input, and the bounds on what one client may ask.

use legwork_tests::{PROJECT, Reply};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, jobs_of};

/// Every `/v1` route: its method, its path, and whether it is for runners.
async fn routes(stack: &Stack) -> Vec<(Method, String, bool)> {
    let document = stack.open("/openapi.json").await.json;
    let paths =
        document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1/"));
    let mut routes = Vec::new();
    for (path, item) in paths {
        for (method, operation) in item.as_object().unwrap() {
            let for_runners = operation["tags"][0] == "runner";
            routes.push((method.to_uppercase().parse().unwrap(), path.clone(), for_runners));
        }
    }
    assert_eq!(routes.len(), 31);
    routes
}

fn valid_body(path: &str) -> Value {
    match path {
        "/v1/heartbeat" | "/v1/next" => json!({"token": "1.1"}),
        "/v1/complete" => json!({"token": "1.1", "result": "success"}),
        "/v1/complete-many" => json!({"completions": [valid_body("/v1/complete")]}),
        "/v1/runs" => json!({"project": PROJECT, "workflow": ONE_JOB}),
        "/v1/runs/{id}/steps" => json!({"step": {"kind": "plan", "ref": "main"}}),
        _ => json!({}),
    }
}

#[tokio::test]
async fn every_route_checks_the_key_before_the_body_or_the_id() {
    let stack = Stack::start(&[]).await;
    let revoked = [
        stack.key("add_client('old client')").await,
        stack.key("add_runner('old runner', '{}')").await,
    ];
    stack
        .sql
        .run("SELECT legwork.revoke_key('old client'), legwork.revoke_key('old runner')")
        .await;
    for (method, path, for_runners) in routes(&stack).await {
        let wrong_kind = if for_runners { &stack.client } else { &stack.runner };
        for (id, body) in [
            ("1", valid_body(&path).to_string()),
            ("1", "{nope".to_owned()),
            ("nope", "{}".to_owned()),
        ] {
            let request = || {
                stack.service.request(method.clone(), &path.replace("{id}", id)).body(body.clone())
            };
            assert_problem(&Reply::of(request()).await, 401, "Bearer");
            for (key, status) in
                [("unknown", 401), (&revoked[usize::from(for_runners)], 401), (wrong_kind, 403)]
            {
                let reply = Reply::of(request().bearer_auth(key)).await;
                assert_eq!(reply.status, status, "{path} {id} {body}: {reply:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_key_sees_nothing_outside_its_projects() {
    let stack = Stack::start(&[]).await;
    let client = stack.key("add_client('other client', '{acme/other}')").await;
    let runner = stack.key("add_runner('other runner', '{linux}', '{acme/other}')").await;
    let run = stack.submit(ONE_JOB).await;
    let job = stack.sql.jobs(run).await[0].id;
    for (method, path, for_runners) in
        routes(&stack).await.into_iter().filter(|route| route.1.contains("{id}"))
    {
        let known = if path.starts_with("/v1/runs") { run } else { job };
        for id in [known.to_string(), "987654".to_owned(), "99999999999999999999".to_owned()] {
            let request = stack.service.request(method.clone(), &path.replace("{id}", &id));
            let request = request.bearer_auth(if for_runners { &runner } else { &client });
            assert_problem(&Reply::of(request.body(valid_body(&path).to_string())).await, 404, "");
        }
    }
    assert_problem(
        &stack.service.post("/v1/runs", &client, &valid_body("/v1/runs")).await,
        404,
        "",
    );
    assert_ne!(stack.read("/v1/events?wait=60").await, json!({"events": []}));
    assert_eq!(stack.service.get("/v1/events", &client).await.json, json!({"events": []}));
    assert_eq!(stack.service.get("/v1/demand", &client).await.json, json!({"demand": []}));
    assert_eq!(stack.service.post("/v1/claim", &runner, &json!({})).await.status, 204);
    assert_eq!(stack.sql.run_status(run).await, "queued");
}

#[tokio::test]
async fn a_runner_has_only_its_own_labels_and_tokens() {
    let stack = Stack::start(&[]).await;
    let other = stack.key("add_runner('other', '{windows}')").await;
    let run = stack.submit(ONE_JOB).await;
    assert_eq!(stack.service.post("/v1/claim", &other, &json!({})).await.status, 204);
    assert_problem(
        &stack.service.post("/v1/claim", &other, &json!({"labels": ["linux"]})).await,
        422,
        "labels",
    );

    let token = stack.claim(1).await.remove(0).token;
    assert_eq!(
        stack.service.post("/v1/heartbeat", &other, &json!({"token": token})).await.json["answer"],
        "lost"
    );
    assert_problem(
        &stack
            .service
            .post("/v1/complete", &other, &json!({"token": token, "result": "success"}))
            .await,
        409,
        "",
    );
    assert_eq!(stack.sql.run_status(run).await, "running");
}

#[tokio::test]
async fn wrong_input_is_refused_with_the_reason_and_stores_nothing() {
    let stack = Stack::start(&[]).await;
    let deep = format!(
        r#"{{"project": "p", "workflow": "x", "context": {}{}}}"#,
        "[".repeat(200_000),
        "]".repeat(200_000)
    );
    let unknown_need = json!({"project": "p", "workflow": "on: push\njobs:\n  a: {runs-on: x, needs: b, steps: [{run: x}]}"});
    for (path, body, status, words) in [
        ("/v1/claim", "{", 400, "not valid JSON"),
        ("/v1/claim", "[]", 400, "object"),
        ("/v1/claim", r#"{"wait": 61}"#, 422, "0 to 60"),
        ("/v1/claim", r#"{"wait": -1}"#, 422, "0 to 60"),
        ("/v1/claim", r#"{"max_jobs": -1}"#, 422, "max_jobs"),
        ("/v1/claim", r#"{"max_jobs": 1.5}"#, 422, "max_jobs: found 1.5"),
        ("/v1/claim", r#"{"request": 7}"#, 422, "request: found 7"),
        ("/v1/claim", r#"{"request": "a\u0000"}"#, 422, "u0000"),
        ("/v1/heartbeat", "", 422, "token"),
        ("/v1/complete", r#"{"token": "\u0000", "result": "success"}"#, 422, "u0000"),
        ("/v1/runs", r#"{"project": "p"}"#, 422, "workflow"),
        ("/v1/runs", r#"{"project": "p", "workflow": "x", "spec": {}}"#, 422, "either"),
        ("/v1/runs", r#"{"project": "p", "workflow": "x", "priority": 9}"#, 422, "priority"),
        ("/v1/runs", r#"{"project": "p", "workflow": "x", "dialect": "jenkins"}"#, 422, "jenkins"),
        (
            "/v1/runs",
            r#"{"project": "p", "workflow": "x", "context": {"vars": {"a": "\u0000"}}}"#,
            422,
            "u0000",
        ),
        ("/v1/runs", r#"{"project": "p", "spec": {"steps": "\u0000"}}"#, 422, "u0000"),
        ("/v1/runs", &deep, 422, "nesting"),
        ("/v1/runs", &unknown_need.to_string(), 422, "line 3"),
        ("/v1/runs/1/cancel", r#"{"force": true}"#, 422, "force"),
        ("/v1/nothing", "", 404, "route"),
        ("/v1/demand", "", 405, "Allow"),
    ] {
        let key = if path.starts_with("/v1/runs") || path == "/v1/demand" {
            &stack.client
        } else {
            &stack.runner
        };
        let request =
            stack.service.request(Method::POST, path).bearer_auth(key).body(body.to_owned());
        assert_problem(&Reply::of(request).await, status, words);
    }
    for query in ["after=%00", "after=nonsense", "wait=soon", "wait=NaN", "project=p"] {
        assert_problem(
            &stack.service.get(&format!("/v1/events?{query}"), &stack.client).await,
            422,
            "",
        );
    }
    assert_eq!(stack.sql.value::<i64>("SELECT count(*) FROM legwork.runs", &[]).await, 0);
}

#[tokio::test]
async fn a_large_body_is_taken_up_to_the_limit() {
    let stack = Stack::start(&[]).await;
    let with_file = |bytes| json!({"project": PROJECT, "workflow": ONE_JOB, "context": {"files": {"a": "x".repeat(bytes)}}});
    assert_eq!(stack.as_client("/v1/runs", with_file(3 << 20)).await.status, 201);
    for (key, status) in [(stack.client.as_str(), 413), ("unknown", 401)] {
        let request = stack.service.request(Method::POST, "/v1/runs").bearer_auth(key);
        assert_problem(&Reply::of(request.body(vec![b' '; 25 << 20])).await, status, "");
    }
}

#[tokio::test]
async fn a_client_that_stops_sending_is_cut_off() {
    let stack = Stack::start(&["--read-timeout", "0.2"]).await;
    let half_a_body = format!(
        "POST /v1/claim HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: 9\r\n\r\n{{",
        stack.runner
    );
    for (sent, answer) in [("POST /v1/claim HTTP/1.1\r\nAuth", ""), (&half_a_body, "HTTP/1.1 408")]
    {
        let mut stream = TcpStream::connect(stack.service.address()).await.unwrap();
        stream.write_all(sent.as_bytes()).await.unwrap();
        let mut received = String::new();
        let closed = tokio::time::timeout(
            std::time::Duration::from_secs(20),
            stream.read_to_string(&mut received),
        );
        closed.await.expect("the connection stayed open").unwrap();
        assert!(received.starts_with(answer), "{received}");
    }
}

#[tokio::test]
async fn one_key_cannot_hold_more_requests_open_than_the_limit() {
    let stack = Stack::start(&["--max-requests-per-key", "2"]).await;
    let (first, second) = (stack.park(&stack.runner), stack.park(&stack.runner));
    stack.until_parked(2).await;
    let refused = stack.as_runner("/v1/claim", json!({})).await;
    assert_problem(&refused, 429, "limit");
    assert!(refused.headers.contains_key("retry-after"));

    second.abort();
    stack.until_parked(1).await;
    assert_eq!(stack.as_runner("/v1/claim", json!({})).await.status, 204);
    stack.submit(ONE_JOB).await;
    assert_eq!(jobs_of(first.await.unwrap()).len(), 1);
}

#[tokio::test]
async fn logs_are_json_with_request_ids_and_no_secrets() {
    let stack = Stack::start(&["--log", "debug"]).await;
    stack.submit(ONE_JOB).await;
    let job = stack.claim(1).await.remove(0);
    stack
        .as_runner(
            "/v1/complete",
            json!({"token": job.token, "result": "success", "exit_code": job.token}),
        )
        .await;
    stack.complete(&job, "success").await;
    let reply = stack
        .service
        .get(&format!("/v1/runs/{}?key={}", job.token, stack.client), &stack.client)
        .await;
    for (sent, kept) in [("trace-7", true), ("two words", false)] {
        let request = stack.service.request(Method::GET, "/healthz").header("x-request-id", sent);
        assert_eq!(Reply::of(request).await.headers["x-request-id"] == sent, kept);
    }

    let log = stack.service.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let id = reply.headers["x-request-id"].to_str().unwrap();
    let line = lines.iter().find(|line| line["request_id"] == id).unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("/v1/runs/{id}"), &json!(404)));
    for secret in [&stack.runner, &stack.client, &job.token, "open-sesame"] {
        assert!(!log.contains(secret), "{log}");
    }
}

#[tokio::test]
async fn a_missing_grant_is_the_services_fault_and_not_the_keys() {
    let stack = Stack::start(&[]).await;
    let role = stack.service_url.trim_start_matches("postgresql://").split(':').next().unwrap();
    stack.sql.run(&format!("REVOKE EXECUTE ON FUNCTION legwork.keyed_demand FROM {role}")).await;
    let reply = stack.service.get("/v1/demand", &stack.client).await;
    assert_problem(&reply, 500, "log");
    assert!(!reply.text.contains("keyed_demand") && stack.service.log().contains("keyed_demand"));
}
