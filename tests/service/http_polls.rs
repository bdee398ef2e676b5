//! Long polls, and completions that arrive together.

use legwork_tests::{Reply, Service, eventually};
use reqwest::Method;
use serde_json::json;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, jobs_of, matrix_of};

#[tokio::test]
async fn parked_runners_hold_no_connection_and_one_job_wakes_one() {
    let stack = Stack::start(&["--pool-size", "1"]).await;
    let windows = stack.key("add_runner('windows', '{windows}')").await;
    let elsewhere = stack.key("add_runner('elsewhere', '{linux}', '{acme/other}')").await;
    let unable = [stack.park(&windows), stack.park(&elsewhere)];
    stack.until_parked(2).await;
    let able: Vec<_> = (0..20).map(|_| stack.park(&stack.runner)).collect();
    stack.until_parked(22).await;

    stack.sql.submit(ONE_JOB).await;
    eventually("a runner has the job", async || able.iter().any(|claim| claim.is_finished())).await;
    stack.until_parked(21).await;
    // A look that overlaps the claim's commit may wake one more.
    assert!((1.0..=2.0).contains(&stack.metric("wakeups_total").await));

    stack.submit(&matrix_of(19, "")).await;
    for claim in able {
        assert_eq!(jobs_of(claim.await.unwrap()).len(), 1);
    }
    assert!(!unable.iter().any(|claim| claim.is_finished()));
}

#[tokio::test]
async fn a_wait_that_runs_out_is_answered_empty() {
    let stack = Stack::start(&[]).await;
    assert_eq!(stack.as_runner("/v1/claim", json!({"wait": 0.1})).await.status, 204);
    assert_eq!(stack.read("/v1/events?wait=0.1").await, json!({"events": []}));
    assert_eq!(stack.metric("runners_parked").await, 0.0);
}

#[tokio::test]
async fn no_job_goes_to_a_runner_that_has_left() {
    let stack = Stack::start(&[]).await;
    let leaver = stack.park(&stack.key("add_runner('leaver', '{linux}')").await);
    stack.until_parked(1).await;
    let stayer = stack.park(&stack.runner);
    stack.until_parked(2).await;
    leaver.abort();
    stack.until_parked(1).await;
    let run = stack.submit(ONE_JOB).await;
    assert_eq!(jobs_of(stayer.await.unwrap())[0].run, run);
}

#[tokio::test]
async fn wakeups_are_armed_only_while_a_runner_is_parked() {
    let stack = Stack::start(&[]).await;
    let armed = async || stack.armed_listener().await.is_some();
    let claim = stack.park(&stack.runner);
    eventually("wake-ups are armed", armed).await;
    claim.abort();
    eventually("wake-ups are disarmed", async || !armed().await).await;
}

#[tokio::test]
async fn a_copy_stays_armed_when_another_copy_disarms() {
    let mut stack = Stack::start(&[]).await;
    let claim = stack.park(&stack.runner);
    eventually("wake-ups are armed", async || stack.armed_listener().await.is_some()).await;
    let url = format!("{}?application_name=second", stack.service_url);
    let _first = std::mem::replace(&mut stack.service, Service::start(&url, &[]).await);
    stack.until_logged("listening for wake-ups").await;
    let _parked = stack.park(&stack.runner);
    stack.until_parked(1).await;
    claim.abort();
    eventually("the second copy is armed", async || {
        stack.armed_listener().await.is_some_and(|name| name == "second")
    })
    .await;
}

#[tokio::test]
async fn revoking_a_key_ends_its_long_polls_and_no_others() {
    let stack = Stack::start(&[]).await;
    let kept = stack.park(&stack.key("add_runner('kept', '{linux}')").await);
    let events =
        stack.service.request(Method::GET, "/v1/events?wait=60").bearer_auth(&stack.client);
    let (events, claim) = (tokio::spawn(Reply::of(events)), stack.park(&stack.runner));
    stack.until_parked(2).await;
    stack.sql.run("SELECT legwork.revoke_key('runner'), legwork.revoke_key('client')").await;
    assert_problem(&claim.await.unwrap(), 401, "");
    assert_problem(&events.await.unwrap(), 401, "");
    stack.sql.submit(ONE_JOB).await;
    assert_eq!(jobs_of(kept.await.unwrap()).len(), 1);
}

fn begin_success(stack: &Stack, job: &legwork_tests::Claimed) -> tokio::task::JoinHandle<Reply> {
    let request = stack.service.request(Method::POST, "/v1/complete").bearer_auth(&stack.runner);
    tokio::spawn(Reply::of(
        request.body(json!({"token": job.token, "result": "success"}).to_string()),
    ))
}

#[tokio::test]
async fn a_held_run_does_not_keep_its_keys_only_connection() {
    let stack = Stack::start(&["--pool-size", "4"]).await;
    let send = |job| begin_success(&stack, job);
    let mut runs = Vec::new();
    for _ in 0..2 {
        stack.submit(&matrix_of(2, "")).await;
        let jobs = stack.claim(2).await;
        runs.push((stack.hold_run(&jobs[0]).await, jobs[1].clone()));
    }
    // Long enough for each to leave the shared call, and to ask for the key's connection.
    let mut replies = Vec::new();
    for (_, job) in &runs {
        replies.push(send(job));
        tokio::time::sleep(std::time::Duration::from_millis(600)).await;
    }
    for (holder, _) in runs.iter().rev() {
        holder.run("COMMIT").await;
        assert_eq!(replies.pop().unwrap().await.unwrap().status, 204);
    }
}

#[tokio::test]
async fn completions_of_a_held_run_wait_together_and_stall_no_other_run() {
    let stack = Stack::start(&["--pool-size", "4"]).await;
    let held_run = stack.submit(&matrix_of(41, "")).await;
    let mut held = stack.claim(41).await;
    stack.submit(&matrix_of(10, "")).await;
    let free = stack.claim(10).await;
    let holder = stack.hold_run(&held.pop().unwrap()).await;

    let send = |job| begin_success(&stack, job);
    let (waiting, passing): (Vec<_>, Vec<_>) =
        (held.iter().map(send).collect(), free.iter().map(send).collect());
    for reply in passing {
        assert_eq!(reply.await.unwrap().status, 204);
    }
    assert!(!waiting.iter().any(|reply| reply.is_finished()));

    holder.run("COMMIT").await;
    for reply in waiting {
        assert_eq!(reply.await.unwrap().status, 204);
    }
    assert_eq!(stack.sql.run_status(held_run).await, "success");
}
