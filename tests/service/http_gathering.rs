//! Requests that arrive together share a call, and each keeps its own key and its own answer.

use legwork_tests::PROJECT;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::http_fixture::{ONE_JOB, Stack, jobs_of, matrix_of};

impl Stack {
    /// Keys that the service has seen before.
    async fn fleet(&self, runners: usize) -> Vec<String> {
        let mut keys = Vec::new();
        for number in 0..runners {
            let key =
                self.key(&format!("add_runner('r{number}', '{{linux}}', '{{{PROJECT}}}')")).await;
            assert_eq!(self.service.post("/v1/claim", &key, &json!({})).await.status, 204);
            keys.push(key);
        }
        keys
    }

    /// The service is frozen while they are sent, so it finds them all at once.
    async fn together(&self, path: &str, requests: &[(&String, Value)]) -> Vec<TcpStream> {
        let mut streams = Vec::new();
        for _ in requests {
            streams.push(TcpStream::connect(self.service.address()).await.unwrap());
        }
        // Connections are accepted in order.
        self.open("/healthz").await;
        self.service.signal(Signal::STOP);
        for (stream, (key, body)) in streams.iter_mut().zip(requests) {
            let body = body.to_string();
            let request = format!(
                "POST {path} HTTP/1.1\r\nAuthorization: Bearer {key}\r\nConnection: close\r\n\
                 Content-Length: {}\r\n\r\n{body}",
                body.len()
            );
            stream.write_all(request.as_bytes()).await.unwrap();
        }
        self.service.signal(Signal::CONT);
        streams
    }

    /// How many transactions wrote the attempts as they are now.
    async fn transactions(&self) -> i64 {
        self.sql.value("SELECT count(DISTINCT xmin::text) FROM legwork._attempts", &[]).await
    }
}

async fn replies(streams: impl IntoIterator<Item = TcpStream>) -> (Vec<u16>, Vec<Value>) {
    let mut replies = Vec::new();
    for mut stream in streams {
        let mut text = String::new();
        stream.read_to_string(&mut text).await.unwrap();
        let body = serde_json::from_str(text.split_once("\r\n\r\n").unwrap().1).unwrap_or_default();
        replies.push((text[9..12].parse::<u16>().unwrap(), body));
    }
    replies.into_iter().unzip()
}

#[tokio::test]
async fn each_claim_keeps_its_key_its_request_and_its_error() {
    let stack = Stack::start(&[]).await;
    let (keys, heavy) =
        (stack.fleet(12).await, stack.key("add_runner('heavy', '{linux}', '{large}')").await);
    assert_eq!(stack.service.post("/v1/claim", &heavy, &json!({})).await.status, 204);
    stack.submit(&matrix_of(20, "")).await;
    let large = json!({"github": {"event": {"body": "x".repeat(3 << 20)}}});
    stack.sql.try_submit("large", ONE_JOB, "github", &large).await.unwrap();
    let two =
        stack.service.post("/v1/claim", &keys[0], &json!({"request": "r", "max_jobs": 2})).await;
    stack.sql.run("SELECT legwork.revoke_key('r1'), legwork.drain('r2')").await;

    let mut requests = Vec::from_iter(keys.iter().map(|key| (key, json!({"request": "r"}))));
    requests[3].1 = json!({"request": ""});
    requests.insert(4, (&heavy, json!({})));
    let (statuses, bodies) = replies(stack.together("/v1/claim", &requests).await).await;
    assert_eq!(statuses, [&[200, 401, 204, 422][..], &[200; 9]].concat());
    assert_eq!(bodies[0], two.json);
    assert_eq!(bodies[4]["jobs"][0]["project"], "large");
    assert!(stack.transactions().await <= 5);
    for ((key, request), body) in requests.iter().zip(&bodies).skip(5) {
        assert_eq!(stack.service.post("/v1/claim", key, request).await.json, *body);
    }
    let running = "SELECT count(*) FROM legwork.jobs WHERE status = 'running'";
    assert_eq!(stack.sql.value::<i64>(running, &[]).await, 11);
}

#[tokio::test]
async fn woken_polls_claim_together() {
    let stack = Stack::start(&[]).await;
    let polls = Vec::from_iter(stack.fleet(16).await.iter().map(|key| stack.park(key)));
    stack.until_parked(16).await;
    stack.submit(&matrix_of(16, "")).await;
    for poll in polls {
        assert_eq!(jobs_of(poll.await.unwrap()).len(), 1);
    }
    assert!(stack.transactions().await <= 4);
}

#[tokio::test]
async fn a_locked_a_broken_and_a_revoked_member_hold_up_no_other() {
    let stack = Stack::start(&[]).await;
    let (keys, mut jobs) = (stack.fleet(12).await, Vec::new());
    for key in &keys {
        stack.submit(ONE_JOB).await;
        jobs.extend(jobs_of(stack.service.post("/v1/claim", key, &json!({})).await));
    }
    let broken = format!(
        "CREATE FUNCTION broken() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE data_corrupted; END';
         CREATE TRIGGER broken BEFORE DELETE ON legwork._attempts FOR EACH ROW WHEN (OLD.run = {})
         EXECUTE FUNCTION broken(); SELECT legwork.revoke_key('r1')",
        jobs[2].run
    );
    stack.sql.run(&broken).await;
    let holder = stack.hold_run(&jobs[0]).await;
    let requests = |body: fn(&str) -> Value| {
        let mut requests = Vec::from_iter(keys.iter().zip(jobs.iter().map(|job| body(&job.token))));
        requests[3].0 = &keys[4];
        requests
    };

    let mut beats =
        stack.together("/v1/heartbeat", &requests(|token| json!({"token": token}))).await;
    let (statuses, bodies) = replies(beats.split_off(1)).await;
    assert_eq!(statuses, [&[401][..], &[200; 10]].concat());
    let answers = Vec::from_iter(bodies[1..].iter().map(|body| body["answer"].as_str().unwrap()));
    assert_eq!(answers, [&["continue", "lost"][..], &["continue"; 8]].concat());
    assert!(stack.transactions().await <= 7);

    let completions = requests(|token| json!({"token": token, "result": "success"}));
    let mut completions = stack.together("/v1/complete", &completions).await;
    assert_eq!(
        replies(completions.split_off(1)).await.0,
        [&[401, 500, 409][..], &[204; 8]].concat()
    );
    holder.run("COMMIT").await;
    assert_eq!(replies(completions).await.0, [204]);
    assert_eq!(replies(beats).await.1, [json!({"answer": "lost"})]);
}

#[tokio::test]
async fn a_completion_that_breaks_or_times_out_fails_no_other_of_its_run() {
    let stack = Stack::start(&[]).await;
    let keys = stack.fleet(8).await;
    for (error, status) in [("data_corrupted", 500), ("query_canceled", 503)] {
        stack.submit(&matrix_of(8, "")).await;
        let mut jobs = Vec::new();
        for key in &keys {
            jobs.extend(jobs_of(stack.service.post("/v1/claim", key, &json!({})).await));
        }
        let broken = format!(
            "CREATE FUNCTION {error}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE {error}; END';
             CREATE TRIGGER {error} BEFORE DELETE ON legwork._attempts FOR EACH ROW WHEN (OLD.job = {})
             EXECUTE FUNCTION {error}()",
            jobs[4].job
        );
        stack.sql.run(&broken).await;
        let bodies = jobs.iter().map(|job| json!({"token": job.token, "result": "success"}));
        let requests = Vec::from_iter(keys.iter().zip(bodies));
        let (statuses, _) = replies(stack.together("/v1/complete", &requests).await).await;
        assert_eq!(statuses, [204, 204, 204, 204, status, 204, 204, 204]);
    }
}

#[tokio::test]
async fn claims_that_find_no_room_in_a_shared_answer_are_served_all_the_same() {
    let stack = Stack::start(&["--buffer-size", "1"]).await;
    let keys = stack.fleet(12).await;
    stack.submit(&matrix_of(12, "")).await;
    let requests = Vec::from_iter(keys.iter().map(|key| (key, json!({}))));
    assert_eq!(replies(stack.together("/v1/claim", &requests).await).await.0, [200; 12]);
}
