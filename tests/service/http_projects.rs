//! Following part of the feed, deleting a run, and runners that wait while a project is renamed.

use legwork_tests::shorthand::{settle, submit_to};
use legwork_tests::{Reply, Service};
use reqwest::Method;
use serde_json::json;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, jobs_of};

#[tokio::test]
async fn a_key_follows_some_of_its_projects_or_runs_from_the_head() {
    let stack = Stack::start(&[]).await;
    let key = stack.key("add_client('a', '{b}', '{a}')").await;
    submit_to(&stack.sql, "a/x", ONE_JOB).await;
    settle(&stack.sql).await;
    let head = stack.service.get("/v1/events/head", &key).await.json["cursor"].take();
    for project in ["a/x", "a/y", "b", "hidden"] {
        submit_to(&stack.sql, project, ONE_JOB).await;
    }
    settle(&stack.sql).await;
    let get = async |query: &str| {
        let path = format!("/v1/events?after={}&{query}", head.as_str().unwrap());
        stack.service.get(&path, &key).await
    };
    for (query, runs) in [
        ("projects=&runs=", &[2, 3, 4][..]),
        ("projects=a/y", &[3]),
        ("projects=a%2Fx,b,a/new", &[2, 4]),
        ("runs=1,2,4,5,99", &[2, 4]),
        ("projects=b&runs=2,4", &[4]),
    ] {
        let page = get(query).await.json;
        let events = page["events"].as_array().unwrap().iter().step_by(2);
        assert_eq!(Vec::from_iter(events.map(|it| it["run"].as_i64().unwrap())), runs, "{query}");
    }
    assert_problem(&get("projects=b,hidden").await, 404, "hidden");
    assert_problem(&get("runs=1,two").await, 422, "runs");
    assert_problem(&get("projects=%00").await, 422, "projects");
}

#[tokio::test]
async fn a_deleted_run_is_gone_its_runner_hears_lost_and_a_waiting_reader_is_told() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit(ONE_JOB).await;
    let job = stack.claim(1).await.remove(0);
    settle(&stack.sql).await;
    let head = stack.read("/v1/events/head").await["cursor"].take();
    let follow = format!("/v1/events?wait=60&runs={run}&after={}", head.as_str().unwrap());
    let path = format!("/v1/runs/{run}");
    let delete =
        || Reply::of(stack.service.request(Method::DELETE, &path).bearer_auth(&stack.client));

    let (page, deleted) = tokio::join!(stack.read(&follow), delete());
    assert_eq!((deleted.status, &page["events"][0]["kind"]), (204, &json!("run.deleted")));
    assert_problem(&delete().await, 404, "no run");
    assert_problem(&stack.service.get(&path, &stack.client).await, 404, "no run");
    assert_eq!(stack.heartbeat(&job).await.json["answer"], "lost");
    assert_eq!(stack.complete(&job, "success").await, 409);
}

#[tokio::test]
async fn a_parked_runner_is_woken_for_its_project_under_each_new_name() {
    let mut stack = Stack::start(&[]).await;
    let key = stack.key("add_runner('own', '{linux}', '{p0}')").await;
    stack.sql.run("SELECT legwork.configure('p0')").await;
    for round in 0..3 {
        if round == 2 {
            stack.service = Service::start(&stack.service_url, &[]).await;
        }
        let claim = stack.park(&key);
        stack.until_parked(1).await;
        let new = format!("p{}", round + 1);
        stack.sql.run(&format!("SELECT legwork.rename_project('p{round}', '{new}')")).await;
        submit_to(&stack.sql, &new, ONE_JOB).await;
        assert_eq!(jobs_of(claim.await.unwrap())[0].project, new);
    }

    // Also when the service knows the key from before, and nobody waits during the rename.
    assert_eq!(stack.service.post("/v1/claim", &key, &json!({"wait": 0.2})).await.status, 204);
    stack.sql.run("SELECT legwork.rename_project('p3', 'p4')").await;
    let claim = stack.park(&key);
    stack.until_parked(1).await;
    submit_to(&stack.sql, "p4", ONE_JOB).await;
    assert_eq!(jobs_of(claim.await.unwrap())[0].project, "p4");
}

#[tokio::test]
async fn a_parked_runner_of_an_owner_gets_the_jobs_of_a_project_that_moves_there() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit(ONE_JOB).await;
    let claim = stack.park(&stack.key("add_runner('own', '{linux}', owners => '{other}')").await);
    stack.until_parked(1).await;
    stack.sql.run("SELECT legwork.rename_project('acme/web', 'other/web')").await;
    assert_eq!(jobs_of(claim.await.unwrap())[0].run, run);
}
