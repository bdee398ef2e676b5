//! `interruptible` and `workflow:auto_cancel`.

use serde_json::{Value, json};

use crate::fixture::{Ci, none};

const PLAIN: &str = "a: {script: x}";
const MIXED: &str = "
soft: {script: x, rules: [{interruptible: true}]}
bridge: {trigger: g/p}
hard: {script: x, retry: 1}
last: {script: x, stage: deploy}";

fn commit(branch: &str, sha: &str) -> Value {
    json!({"variables": {"CI_COMMIT_REF_NAME": branch, "CI_COMMIT_SHA": sha}})
}

async fn push(ci: &Ci, file: &str, branch: &str, sha: &str) -> i64 {
    ci.submit_with(file, "gitlab", &commit(branch, sha)).await
}

#[tokio::test]
async fn a_newer_commit_cancels_a_run_in_which_only_interruptible_jobs_started() {
    let ci = Ci::new().await;
    let older = push(&ci, MIXED, "main", "1").await;
    let token = ci.take(older, "soft").await.token;
    ci.end(older, "bridge", "success").await;
    let newer = push(&ci, PLAIN, "main", "2").await;
    assert_eq!(ci.state(older).await, "running: running success cancelled cancelled");
    assert_eq!(ci.heartbeat(&token).await, "cancel");
    ci.complete(&token, "cancelled").await;
    assert_eq!(ci.run_status(older).await, "cancelled");
    assert!(ci.job(older, "hard").await.error.unwrap().contains(&format!("run {newer}")));
    assert_eq!(ci.state(newer).await, "queued: queued");
    ci.assert_sound().await;
}

#[tokio::test]
async fn any_other_job_that_started_shields_its_run() {
    let ci = Ci::new().await;
    for (branch, results, status) in [
        ("running", &[][..], "running"),
        ("passed", &["success"], "success"),
        ("retried", &["failure"], "queued"),
        ("failed", &["failure", "failure"], "failure"),
    ] {
        let older = push(&ci, MIXED, branch, "1").await;
        if results.is_empty() {
            ci.take(older, "hard").await;
        }
        for result in results {
            ci.end(older, "hard", result).await;
        }
        push(&ci, PLAIN, branch, "2").await;
        assert_eq!(ci.state(older).await, format!("running: queued queued {status} blocked"));
    }
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_claim_that_commits_first_shields_its_run() {
    let ci = Ci::new().await;
    let (rival, newer) = (ci.db.connect().await, commit("main", "2"));
    let older = push(&ci, MIXED, "main", "1").await;
    ci.run("BEGIN").await;
    let token = ci.take(older, "hard").await.token;
    tokio::join!(rival.submit_with(PLAIN, "gitlab", &newer), async {
        ci.until_waited_for().await;
        ci.run("COMMIT").await;
    });
    assert_eq!(ci.heartbeat(&token).await, "continue");
    assert_eq!(ci.state(older).await, "running: queued queued running blocked");
    ci.assert_sound().await;
}

#[tokio::test]
async fn the_older_runs_own_setting_decides() {
    let ci = Ci::new().await;
    let never = format!("workflow: {{auto_cancel: {{on_new_commit: none}}}}\n{PLAIN}");
    for (workflow, state) in [
        (
            "auto_cancel: {on_new_commit: conservative}",
            "cancelled: cancelled cancelled cancelled cancelled",
        ),
        ("auto_cancel: {on_new_commit: interruptible}", "queued: cancelled queued queued blocked"),
        ("auto_cancel: {on_new_commit: none}", "queued: queued queued queued blocked"),
        (
            "auto_cancel: {on_new_commit: interruptible}, rules: [{auto_cancel: {on_new_commit: none}}]",
            "queued: queued queued queued blocked",
        ),
    ] {
        let older = push(&ci, &format!("workflow: {{{workflow}}}{MIXED}"), workflow, "1").await;
        push(&ci, &never, workflow, "2").await;
        assert_eq!(ci.state(older).await, state, "{workflow}");
    }
    ci.assert_sound().await;
}

#[tokio::test]
async fn cancelling_only_the_interruptible_jobs_lets_the_others_finish() {
    let ci = Ci::new().await;
    let file = "
workflow: {auto_cancel: {on_new_commit: interruptible}}
default: {interruptible: true}
hard: {script: x, stage: build, interruptible: false}
soft: {script: x, stage: build}
test: {script: x}
last: {script: x, needs: [test], interruptible: false}";
    let older = push(&ci, file, "main", "1").await;
    let (hard, soft) = (ci.take(older, "hard").await.token, ci.take(older, "soft").await.token);
    push(&ci, PLAIN, "main", "2").await;
    assert_eq!([ci.heartbeat(&hard).await, ci.heartbeat(&soft).await], ["continue", "cancel"]);
    assert_eq!(ci.state(older).await, "running: running running cancelled skipped");
    ci.complete(&soft, "cancelled").await;
    ci.complete(&hard, "success").await;
    assert_eq!(ci.state(older).await, "cancelled: success cancelled cancelled skipped");
    ci.assert_sound().await;
}

#[tokio::test]
async fn only_another_commit_of_the_same_project_and_ref_supersedes() {
    let ci = Ci::new().await;
    let (older, unnamed) = (push(&ci, PLAIN, "main", "1").await, ci.start(PLAIN).await);
    push(&ci, PLAIN, "main", "1").await;
    push(&ci, PLAIN, "other", "2").await;
    push(&ci, "a: {script: x, only: [tags]}", "main", "2").await;
    ci.try_submit("acme/other", PLAIN, "gitlab", &commit("main", "2")).await.unwrap();
    ci.submit_with(PLAIN, "gitlab", &none()).await;
    assert_eq!(ci.run_status(older).await, "queued");

    let no_commit = json!({"variables": {"CI_COMMIT_REF_NAME": "main"}});
    let newer = ci.submit_with(PLAIN, "gitlab", &no_commit).await;
    assert_eq!(ci.run_status(older).await, "cancelled");
    ci.submit_with(PLAIN, "gitlab", &no_commit).await;
    assert_eq!(ci.run_status(newer).await, "cancelled");
    assert_eq!(ci.run_status(unnamed).await, "queued");
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_superseded_run_hands_over_its_resource_group() {
    let ci = Ci::new().await;
    let file = "a: {script: x, resource_group: live, parallel: 2}";
    let older = push(&ci, file, "main", "1").await;
    let newer = push(&ci, file, "main", "2").await;
    assert_eq!(ci.state(older).await, "cancelled: cancelled cancelled");
    ci.drain().await;
    assert_eq!(ci.state(newer).await, "success: success success");
    ci.assert_sound().await;
}

#[tokio::test]
async fn on_job_failure_cancels_at_the_first_failure_that_counts() {
    let ci = Ci::new().await;
    let file = "
workflow: {auto_cancel: {on_job_failure: all}}
allowed: {script: x, allow_failure: true}
flaky: {script: x, retry: 1}
slow: {script: x}
tidy: {script: x, stage: deploy, when: always}";
    let run = ci.start(file).await;
    let token = ci.take(run, "slow").await.token;
    ci.end(run, "allowed", "failure").await;
    ci.end(run, "flaky", "failure").await;
    assert_eq!(ci.heartbeat(&token).await, "continue");
    ci.end(run, "flaky", "failure").await;
    assert_eq!(ci.heartbeat(&token).await, "cancel");
    ci.complete(&token, "cancelled").await;
    assert_eq!(ci.state(run).await, "failure: failure failure cancelled cancelled");
    ci.assert_sound().await;
}

const ALWAYS: &str = "a: {script: x, rules: [{when: on_success}]}";

/// A pipeline for a branch called `main`.
fn on_main(source: &str, sha: &str, mut variables: Value) -> Value {
    variables["CI_PIPELINE_SOURCE"] = source.into();
    json!({"predefined": variables, "variables": commit("main", sha)["variables"]})
}

#[tokio::test]
async fn a_merge_request_supersedes_only_its_own_pipelines() {
    let ci = Ci::new().await;
    let mut contexts = vec![("push", none()), ("merge_request_event", none())];
    for (name, ids) in [
        ("CI_MERGE_REQUEST_IID", ["7", "8"]),
        ("CI_MERGE_REQUEST_ID", ["107", "108"]),
        ("CI_MERGE_REQUEST_REF_PATH", ["refs/merge-requests/1/head", "refs/merge-requests/2/head"]),
        ("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH", ["ada/fork", "bob/fork"]),
    ] {
        contexts.extend(ids.map(|id| ("merge_request_event", json!({name: id}))));
    }
    let mut older = Vec::new();
    for (sha, (source, variables)) in contexts.iter().enumerate() {
        let context = on_main(source, &sha.to_string(), variables.clone());
        older.push(ci.submit_with(ALWAYS, "gitlab", &context).await);
    }
    for (older, (source, variables)) in older.into_iter().zip(contexts) {
        assert_eq!(ci.run_status(older).await, "queued", "{variables}");
        ci.submit_with(ALWAYS, "gitlab", &on_main(source, "new", variables)).await;
        assert_eq!(ci.run_status(older).await, "cancelled");
    }
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_child_supersedes_nothing_and_yields_to_a_newer_commit_of_its_parent() {
    let ci = Ci::new().await;
    let submit = async |source, sha, variables: &Value| {
        ci.submit_with(ALWAYS, "gitlab", &on_main(source, sha, variables.clone())).await
    };
    let request = json!({"CI_MERGE_REQUEST_IID": "7"});
    let newest = submit("push", "new", &none()).await;
    let child = submit("parent_pipeline", "old", &none()).await;
    let child_of_request = submit("parent_pipeline", "old", &request).await;
    assert_eq!(ci.run_status(newest).await, "queued");
    submit("push", "newer", &none()).await;
    assert_eq!(ci.run_status(child).await, "cancelled");
    assert_eq!(ci.run_status(child_of_request).await, "queued");
    submit("merge_request_event", "newer", &request).await;
    assert_eq!(ci.run_status(child_of_request).await, "cancelled");

    let sql = "SELECT legwork.submit($1, $2, 'gitlab', $3::text::json, hold => true)";
    let context = on_main("push", "held", none()).to_string();
    let held: i64 = ci.value(sql, &[&legwork_tests::PROJECT, &ALWAYS, &context]).await;
    submit("parent_pipeline", "old", &none()).await;
    ci.run(&format!("SELECT legwork.approve({held})")).await;
    assert_eq!(ci.run_status(held).await, "queued");
    ci.assert_sound().await;
}

#[tokio::test]
async fn the_child_of_a_merge_request_is_no_branch_pipeline() {
    let ci = Ci::new().await;
    let file = "
plain: {script: x}
named: {script: x, only: [main, branches, merge_requests]}
child: {script: x, only: [parent_pipelines]}
ruled: {script: x, rules: [{if: $CI_MERGE_REQUEST_ID}]}";
    let child = |variables| on_main("parent_pipeline", "1", variables);
    assert_eq!(ci.names(file, &child(json!({"CI_MERGE_REQUEST_ID": "40"}))).await, "child|ruled");
    assert_eq!(ci.names(file, &child(none())).await, "plain|named|child");
}
