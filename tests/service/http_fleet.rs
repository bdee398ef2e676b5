//! A shared fleet over HTTP: who is woken, held runs, and metrics by label set.

use std::collections::HashSet;

use legwork_tests::{PROJECT, eventually};
use serde_json::json;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, jobs_of};

impl Stack {
    async fn submit_to(&self, project: &str) -> i64 {
        self.sql.try_submit(project, ONE_JOB, "github", &json!({})).await.unwrap()
    }

    /// Lasts for several of the service's looks at what is on offer.
    async fn wakeups_after_a_while(&self) -> f64 {
        tokio::time::sleep(std::time::Duration::from_millis(1200)).await;
        self.metric("wakeups_total").await
    }
}

#[tokio::test]
async fn runners_are_woken_by_the_owners_dialects_and_required_labels_of_their_keys() {
    let stack = Stack::start(&[]).await;
    let mut parked = Vec::new();
    for filter in ["owners => '{blue}'", "dialects => '{gitlab}'", "requires => '{GPU}'"] {
        let call = format!("add_runner($${filter}$$, '{{linux, gpu}}', {filter})");
        parked.push(stack.park(&stack.key(&call).await));
    }
    stack.until_parked(3).await;
    for project in ["red/web", "blue", "blueish/web"] {
        stack.submit_to(project).await;
    }
    assert_eq!(stack.wakeups_after_a_while().await, 0.0);

    let runs = [
        stack.submit_to("blue/new").await,
        stack
            .sql
            .try_submit("red/web", "a: {script: x, tags: [linux]}", "gitlab", &json!({}))
            .await
            .unwrap(),
        stack.sql.submit(&ONE_JOB.replace("linux", "[linux, gpu]")).await,
    ];
    for (claim, run) in parked.into_iter().zip(runs) {
        assert_eq!(jobs_of(claim.await.unwrap())[0].run, run);
    }
}

#[tokio::test]
async fn a_draining_runner_is_woken_only_once_it_is_resumed_or_revoked() {
    let stack = Stack::start(&[]).await;
    let early = stack.park(&stack.runner);
    stack.until_parked(1).await;
    stack.sql.run("SELECT legwork.drain('runner'), legwork.drain('late')").await;
    let late = stack.park(&stack.key("add_runner('late', '{linux}')").await);
    stack.until_parked(2).await;
    let run = stack.submit(ONE_JOB).await;
    assert_eq!(stack.wakeups_after_a_while().await, 0.0);

    stack.sql.run("SELECT legwork.revoke_key('late')").await;
    assert_problem(&late.await.unwrap(), 401, "");
    stack.sql.run("SELECT legwork.resume('runner')").await;
    assert_eq!(jobs_of(early.await.unwrap())[0].run, run);
}

#[tokio::test]
async fn a_limit_over_many_projects_wakes_as_many_runners_as_it_has_room_for() {
    let stack = Stack::start(&[]).await;
    stack.sql.run("SELECT legwork.limit_label('linux', 0)").await;
    for project in 0..12 {
        stack.submit_to(&format!("p{project}")).await;
    }
    let mut parked = Vec::from_iter((0..12).map(|_| stack.park(&stack.runner)));
    stack.until_parked(12).await;
    assert_eq!(stack.wakeups_after_a_while().await, 0.0);

    stack.sql.run("SELECT legwork.limit_label('linux', 1)").await;
    for left in [11, 10] {
        eventually("a runner has a job", async || parked.iter().any(|it| it.is_finished())).await;
        stack.until_parked(left).await;
        let done = parked.remove(parked.iter().position(|it| it.is_finished()).unwrap());
        // A look that overlaps a claim's commit may wake one more.
        assert!(stack.metric("wakeups_total").await <= f64::from(2 * (12 - left)));
        stack.complete(&jobs_of(done.await.unwrap())[0], "success").await;
    }
}

#[tokio::test]
async fn a_held_run_starts_once_a_key_of_its_project_approves_it() {
    let stack = Stack::start(&[]).await;
    let stranger = stack.key("add_client('stranger', '{other}')").await;
    let (workflow, spec) = (json!(ONE_JOB), json!({"steps": [{"kind": "indexer", "ref": "main"}]}));
    for (kind, file) in [("workflow", workflow), ("spec", spec)] {
        let body = json!({"project": PROJECT, kind: file, "hold": true});
        let run = stack.as_client("/v1/runs", body).await.json["id"].as_i64().unwrap();
        let path = format!("/v1/runs/{run}/approve");
        assert_problem(&stack.service.post(&path, &stranger, &json!({})).await, 404, "no run");
        assert_eq!(stack.sql.run_status(run).await, "manual");
        assert_eq!(stack.as_client(&path, json!({})).await.status, 204);
        assert_eq!(stack.claim(1).await[0].run, run);
    }
}

#[tokio::test]
async fn each_label_set_is_one_series_of_a_family() {
    let stack = Stack::start(&[]).await;
    for labels in ["[x64, Linux]", "[linux, x64]", r#"'a"} 1 \'"#] {
        stack.submit(&ONE_JOB.replace("linux", labels)).await;
    }
    assert_eq!(stack.metric(r#"label_set_jobs_queued{labels="linux,x64"}"#).await, 2.0);
    assert_eq!(stack.metric(r#"label_set_jobs_queued{labels="a\"} 1 \\"}"#).await, 1.0);
    let (text, mut families) = (stack.open("/metrics").await.text, HashSet::new());
    for line in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")) {
        let name = line.split_once(' ').unwrap().0;
        assert!(name.bytes().all(|c| c.is_ascii_lowercase() || c == b'_'), "{line}");
        assert!(families.insert(name), "{line}");
    }
    assert!(families.contains("legwork_label_set_oldest_wait_seconds"));
}
