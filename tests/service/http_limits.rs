//! What one key can hold of the service, and what is left for the others.

use legwork_tests::{PROJECT, Reply, eventually};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, jobs_of, matrix_of};

const MIB: usize = 1 << 20;

impl Stack {
    /// Sends the same request many times at once.
    fn flood(&self, key: &str, path: &str, body: Option<Value>) -> JoinSet<Reply> {
        let request = |_| match &body {
            Some(body) => self.service.request(Method::POST, path).body(body.to_string()),
            None => self.service.request(Method::GET, path),
        };
        (0..20).map(request).map(|request| Reply::of(request.bearer_auth(key))).collect()
    }

    /// Opens a connection that takes in little, and sends the start of a request.
    async fn begin(&self, key: &str, line: &str, more: &str) -> TcpStream {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4096).unwrap();
        let mut stream = socket.connect(self.service.address().parse().unwrap()).await.unwrap();
        let text = format!("{line} HTTP/1.1\r\nAuthorization: Bearer {key}\r\n{more}");
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    async fn until_metric(&self, name: &str, value: usize) {
        eventually(&format!("{name} is {value}"), async || self.metric(name).await == value as f64)
            .await;
    }

    /// They would outlive the service, and hold back the events of other tests.
    async fn end_sleeping_calls(mut self) {
        self.service.kill().await;
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND wait_event = 'PgSleep'";
        self.sql.run(sql).await;
    }

    /// A run whose page has this many megabytes.
    async fn large_run(&self, megabytes: usize) -> i64 {
        let run = self.sql.submit(&matrix_of(megabytes, "")).await;
        self.sql.drain_with(|_| ("success", json!({"text": "é".repeat(500_000)}))).await;
        run
    }
}

async fn status_line(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

#[tokio::test]
async fn slow_reads_leave_connections_for_other_clients_and_all_clients_leave_some_for_runners() {
    let stack = Stack::start(&["--pool-size", "8"]).await;
    stack.replace_function("keyed_why", "PERFORM pg_sleep(600)").await;
    let mut floods = vec![stack.flood(&stack.key("add_client('0')").await, "/v1/jobs/1/why", None)];
    stack.until_metric("pool_waiting", 18).await;
    let run = stack.submit(ONE_JOB).await;

    for name in 1..6 {
        let key = stack.key(&format!("add_client('{name}')")).await;
        floods.push(stack.flood(&key, "/v1/jobs/1/why", None));
    }
    eventually("clients have all that they may", async || stack.sleeping_calls().await == 4).await;
    let job = stack.claim(1).await.remove(0);
    assert_eq!(stack.heartbeat(&job).await.json["answer"], "continue");
    assert_eq!(stack.complete(&job, "success").await, 204);
    assert_eq!(stack.sql.run_status(run).await, "success");
    assert_eq!(stack.sleeping_calls().await, 4);

    drop(floods);
    eventually("calls that nobody waits for are cancelled", async || {
        stack.sleeping_calls().await == 0
    })
    .await;
}

#[tokio::test]
async fn a_runner_key_leaves_connections_for_other_runners_and_all_leave_some_for_heartbeats() {
    let stack = Stack::start(&["--pool-size", "8"]).await;
    stack.replace_function("keyed_claim_job", "PERFORM pg_sleep(600)").await;
    let flood = async |name: i32| {
        let key = stack.key(&format!("add_runner('{name}', '{{}}')")).await;
        stack.flood(&key, "/v1/jobs/1/claim", Some(json!({})))
    };
    let mut floods = vec![flood(0).await];
    stack.until_metric("pool_waiting", 17).await;
    stack.submit(ONE_JOB).await;
    let job = stack.claim(1).await.remove(0);

    for name in 1..8 {
        floods.push(flood(name).await);
    }
    eventually("runners have all that they may", async || stack.sleeping_calls().await == 6).await;
    assert_eq!(stack.heartbeat(&job).await.json["answer"], "continue");
    stack.end_sleeping_calls().await;
}

#[tokio::test]
async fn unfinished_bodies_count_against_their_key() {
    let stack = Stack::start(&["--buffer-size", "32", "--pool-timeout", "1"]).await;
    let greedy = stack.key("add_client('greedy')").await;
    let length = format!("Content-Length: {}\r\n\r\n{{", 2 * MIB);
    let _held = stack.begin(&greedy, "POST /v1/runs", &length).await;
    stack.until_metric("buffered_bytes", 6 * MIB).await;
    let mut second = stack.begin(&greedy, "POST /v1/runs", &length).await;
    assert_eq!(status_line(&mut second).await, "HTTP/1.1 503");

    let chunks = format!("10000\r\n{}\r\n", " ".repeat(0x10000)).repeat(32);
    let chunked = format!("Transfer-Encoding: chunked\r\n\r\n{chunks}");
    let mut third = stack.begin(&greedy, "POST /v1/runs", &chunked).await;
    assert_eq!(status_line(&mut third).await, "HTTP/1.1 503");

    let with_file = |bytes| json!({"project": PROJECT, "workflow": ONE_JOB, "context": {"files": {"a": "x".repeat(bytes)}}});
    assert_eq!(stack.as_client("/v1/runs", with_file(2 * MIB)).await.status, 201);
    assert_problem(&stack.as_client("/v1/runs", with_file(7 * MIB)).await, 413, "--buffer-size");
}

#[tokio::test]
async fn a_revoked_key_gets_no_room() {
    let stack = Stack::start(&[]).await;
    stack.submit(ONE_JOB).await;
    stack.sql.run("SELECT legwork.revoke_key('client')").await;
    let length = format!("Content-Length: {MIB}\r\n\r\n");
    let mut stream = stack.begin(&stack.client, "POST /v1/runs", &length).await;
    assert_eq!(status_line(&mut stream).await, "HTTP/1.1 401");
}

#[tokio::test]
async fn the_more_polls_a_key_has_the_less_often_each_asks() {
    let stack = Stack::start(&[]).await;
    stack.sql.run("CREATE SEQUENCE public.calls; GRANT USAGE ON public.calls TO PUBLIC").await;
    stack.replace_function("keyed_events", "PERFORM nextval('public.calls')").await;
    let poll =
        |_| stack.service.request(Method::GET, "/v1/events?wait=3").bearer_auth(&stack.client);
    let polls: JoinSet<_> = (0..300).map(poll).map(Reply::of).collect();
    assert!(polls.join_all().await.iter().all(|reply| reply.status == 200));
    // By itself, each would ask 16 times.
    let calls: i64 = stack.sql.value("SELECT last_value FROM public.calls", &[]).await;
    assert!((300..300 * 10).contains(&calls), "{calls}");
}

#[tokio::test]
async fn unread_answers_count_against_their_key_and_large_ones_arrive_whole() {
    let stack = Stack::start(&["--buffer-size", "40", "--pool-timeout", "1"]).await;
    let path = format!("/v1/runs/{}", stack.large_run(10).await);
    let greedy = stack.key("add_client('greedy')").await;
    let mut unread = stack.begin(&greedy, &format!("GET {path}"), "\r\n").await;
    assert_eq!(status_line(&mut unread).await, "HTTP/1.1 200");
    assert_problem(&stack.service.get(&path, &greedy).await, 503, "large");

    let run = stack.read(&path).await;
    let jobs = run["jobs"].as_array().unwrap();
    assert_eq!(jobs.len(), 10);
    assert!(jobs.iter().all(|job| job["outputs"]["text"] == "é".repeat(500_000)));
    drop(unread);
    stack.until_metric("buffered_bytes", 0).await;
}

#[tokio::test]
async fn a_client_that_stops_reading_is_cut_off() {
    let stack = Stack::start(&["--write-timeout", "0.3"]).await;
    let line = format!("GET /v1/runs/{}", stack.large_run(8).await);
    let mut stream = stack.begin(&stack.client, &line, "\r\n").await;
    assert_eq!(status_line(&mut stream).await, "HTTP/1.1 200");
    stack.until_metric("buffered_bytes", 0).await;
    assert!(stream.read_to_end(&mut Vec::new()).await.is_err());
}

#[tokio::test]
async fn an_answer_that_can_never_fit_names_the_setting() {
    let stack = Stack::start(&["--buffer-size", "1"]).await;
    let path = format!("/v1/runs/{}", stack.large_run(1).await);
    assert_problem(&stack.service.get(&path, &stack.client).await, 422, "--buffer-size");
}

#[tokio::test]
async fn a_refusal_quotes_little_of_a_large_body() {
    let stack = Stack::start(&[]).await;
    let reply = stack.as_runner("/v1/claim", json!({"x".repeat(MIB): 1})).await;
    assert_problem(&reply, 422, "unknown key");
    assert!(reply.text.len() < 100_000);
}

#[tokio::test]
async fn neither_silent_connections_nor_one_keys_polls_shut_others_out() {
    let stack = Stack::start(&["--max-connections", "32"]).await;
    stack.submit(ONE_JOB).await;
    let job = stack.claim(1).await.remove(0);
    let (greedy, mut polls) = (stack.key("add_runner('greedy', '{}')").await, Vec::new());
    for parked in 1..=29 {
        polls.push(stack.park(&greedy));
        stack.until_parked(parked).await;
    }
    assert_problem(&stack.park(&greedy).await.unwrap(), 429, "limit");

    let mut silent = Vec::new();
    for _ in 0..50 {
        silent.push(stack.begin("unfinished", "POST /v1/claim", "").await);
    }
    assert!(matches!(silent[0].read(&mut [0]).await, Ok(0) | Err(_)));
    let body = json!({"token": job.token}).to_string();
    let rest = format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let mut beat = stack.begin(&stack.runner, "POST /v1/heartbeat", &rest).await;
    assert_eq!(status_line(&mut beat).await, "HTTP/1.1 200");
    assert!(!polls.iter().any(|poll| poll.is_finished()));
}

#[tokio::test]
async fn only_a_few_connections_may_have_long_headers() {
    let stack = Stack::start(&[]).await;
    let (long, mut kept) = (format!("Cookie: {}\r\n\r\n", "x".repeat(20_000)), Vec::new());
    for _ in 0..64 {
        let mut stream = stack.begin("", "GET /healthz", &long).await;
        assert_eq!(status_line(&mut stream).await, "HTTP/1.1 200");
        kept.push(stream);
    }
    let mut one_more = stack.begin("", "GET /healthz", &long).await;
    assert!(matches!(one_more.read(&mut [0]).await, Ok(0) | Err(_)));
    assert_eq!(stack.open("/healthz").await.status, 200);
}

#[tokio::test]
async fn many_offers_that_nobody_can_take_are_not_listed_for_each_job() {
    let stack = Stack::start(&[]).await;
    let odd: String = (0..400).map(|n| format!("j{n}: {{script: x, tags: [t{n}]}}\n")).collect();
    stack.sql.try_submit("odd", &odd, "gitlab", &json!({})).await.unwrap();
    let claims: Vec<_> = (0..8).map(|_| stack.park(&stack.runner)).collect();
    eventually("a runner makes a trial claim", async || stack.metric("wakeups_total").await > 0.0)
        .await;

    stack.replace_function("offers_by_dialect", "RAISE 'listed again'").await;
    stack.submit(&matrix_of(8, "")).await;
    for claim in claims {
        assert_eq!(jobs_of(claim.await.unwrap()).len(), 1);
    }
}

#[tokio::test]
async fn slow_completions_hold_up_no_other_run() {
    let stack = Stack::start(&[]).await;
    let mut jobs = Vec::new();
    for _ in 0..4 {
        stack.submit(ONE_JOB).await;
        jobs.extend(stack.claim(1).await);
    }
    let quick = jobs.pop().unwrap();
    let slow = format!(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
         CREATE TRIGGER slow BEFORE DELETE ON legwork._attempts FOR EACH ROW WHEN (OLD.run <> {})
         EXECUTE FUNCTION slow()",
        quick.run
    );
    stack.sql.run(&slow).await;
    let mut stuck = JoinSet::new();
    for (job, sleeping) in jobs.iter().zip(1..) {
        let body = json!({"token": job.token, "result": "success"}).to_string();
        let request =
            stack.service.request(Method::POST, "/v1/complete").bearer_auth(&stack.runner);
        stuck.spawn(Reply::of(request.body(body)));
        eventually("it is under way", async || stack.sleeping_calls().await == sleeping).await;
    }
    assert_eq!(stack.complete(&quick, "success").await, 204);
    assert!(stuck.try_join_next().is_none());
    stack.end_sleeping_calls().await;
}
