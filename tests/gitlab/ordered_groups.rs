//! The context's `resource_groups`: groups that go by the order of pipelines.

use legwork_tests::PROJECT;
use serde_json::{Value, json};

use crate::fixture::{Ci, assert_none};

const PIPELINE: &str = "
build: {script: x, stage: build}
deploy: {script: x, stage: deploy, resource_group: live}";
const DEPLOY: &str = "deploy: {script: x, resource_group: live}";

fn live(mode: &str) -> Value {
    json!({"resource_groups": {"live": mode}})
}

impl Ci {
    async fn start_as(&self, mode: &str, file: &str) -> i64 {
        self.submit_with(file, "gitlab", &live(mode)).await
    }

    async fn oldest_first(&self, file: &str) -> i64 {
        self.start_as("oldest_first", file).await
    }

    /// What the run's `deploy` waits for.
    async fn deploy_waits_for(&self, run: i64) -> String {
        self.assert_sound().await;
        let sql = "SELECT waits_for FROM legwork.jobs WHERE run = $1 AND name = 'deploy'";
        self.value(sql, &[&run]).await
    }

    async fn why_deploy(&self, run: i64) -> String {
        self.value("SELECT legwork.why($1)", &[&self.job(run, "deploy").await.id]).await
    }

    /// Works off all jobs, and gives the run of each deploy.
    async fn deploys(&self) -> Vec<i64> {
        let jobs = self.drain().await;
        self.assert_sound().await;
        jobs.iter().filter(|job| job.key == "deploy").map(|job| job.run).collect()
    }
}

#[tokio::test]
async fn each_mode_has_its_order_whichever_build_ends_first() {
    let ci = Ci::new().await;
    for (mode, order) in
        [("unordered", [1, 2, 0]), ("oldest_first", [0, 1, 2]), ("newest_first", [2, 1, 0])]
    {
        let mut runs = Vec::new();
        for _ in 0..3 {
            runs.push(ci.start_as(mode, PIPELINE).await);
        }
        for index in [1, 2, 0] {
            ci.end(runs[index], "build", "success").await;
        }
        assert_eq!(ci.deploys().await, order.map(|index| runs[index]), "{mode}");
    }
}

#[tokio::test]
async fn why_names_the_holder_and_the_job_that_is_next() {
    let ci = Ci::new().await;
    let (old, new) = (ci.oldest_first(PIPELINE).await, ci.oldest_first(DEPLOY).await);
    assert_eq!(ci.deploy_waits_for(new).await, "group");
    assert_eq!(ci.claim_job(ci.job(new, "deploy").await.id, "runner", &[]).await, None);
    let waits = r#""deploy" waits for the concurrency group "live""#;
    assert_eq!(
        ci.why_deploy(new).await,
        format!(
            r#"{waits}; the oldest run goes first, so "deploy" of run {old} is next, and that waits for "build" to end."#
        )
    );
    ci.end(old, "build", "success").await;
    assert_eq!(ci.why_deploy(new).await, format!(r#"{waits}, held by "deploy" of run {old}."#));
}

#[tokio::test]
async fn an_older_job_that_will_not_run_lets_the_next_one_on() {
    let ci = Ci::new().await;
    for way in ["skipped", "cancel_job", "cancel", "delete_run", "optional", "manual"] {
        let file = match way {
            "optional" => PIPELINE.replace("live", "live, when: manual"),
            "manual" => PIPELINE.replace("live", "live, when: manual, allow_failure: false"),
            _ => PIPELINE.to_owned(),
        };
        let (old, new) = (ci.oldest_first(&file).await, ci.oldest_first(DEPLOY).await);
        assert_eq!(ci.deploy_waits_for(new).await, "group", "{way}");
        match way {
            "skipped" => drop(ci.end(old, "build", "failure").await),
            "cancel_job" => ci.steer(way, old, "deploy").await,
            "cancel" | "delete_run" => ci.run(&format!("SELECT legwork.{way}({old})")).await,
            _ => drop(ci.end(old, "build", "success").await),
        }
        assert_eq!(ci.deploys().await, [new], "{way}");
    }
}

#[tokio::test]
async fn a_deleted_holder_passes_the_group_on() {
    let ci = Ci::new().await;
    let (old, new) = (ci.oldest_first(DEPLOY).await, ci.oldest_first(DEPLOY).await);
    ci.take(old, "deploy").await;
    ci.run(&format!("SELECT legwork.delete_run({old})")).await;
    assert_eq!(ci.deploy_waits_for(new).await, "runner");
    ci.oldest_first(PIPELINE).await;
    ci.run(&format!("SELECT legwork.delete_project('{PROJECT}')")).await;
    ci.assert_sound().await;
}

#[tokio::test]
async fn the_run_that_supersedes_the_holder_has_its_place_at_once() {
    let ci = Ci::new().await;
    for (mode, waits_for) in [("oldest_first", "runner"), ("newest_first", "group")] {
        let mut on_main = live(mode);
        on_main["variables"] = json!({"CI_COMMIT_REF_NAME": mode});
        ci.submit_with(DEPLOY, "gitlab", &on_main).await;
        let other = ci.start_as(mode, DEPLOY).await;
        ci.submit_with(PIPELINE, "gitlab", &on_main).await;
        assert_eq!(ci.deploy_waits_for(other).await, waits_for, "{mode}");
        assert_eq!(ci.deploys().await.len(), 2);
    }
}

#[tokio::test]
async fn a_delayed_job_and_one_behind_a_manual_gate_keep_their_places() {
    let ci = Ci::new().await;
    let delayed =
        ci.oldest_first(&DEPLOY.replace("live", "live, when: delayed, start_in: 1h")).await;
    let gate = PIPELINE.replace("build}", "build, when: manual, allow_failure: false}");
    let (gated, new) = (ci.oldest_first(&gate).await, ci.oldest_first(DEPLOY).await);
    assert!(ci.why_deploy(new).await.contains("is delayed until"));
    ci.sweep_after("1 hour").await;
    assert_eq!(ci.deploys().await, [delayed]);
    assert_eq!([ci.run_status(gated).await, ci.run_status(new).await], ["manual", "queued"]);
    ci.steer("play", gated, "build").await;
    assert_eq!(ci.deploys().await, [gated, new]);
}

#[tokio::test]
async fn a_held_run_takes_its_place_when_it_is_approved() {
    let ci = Ci::new().await;
    let sql = "SELECT legwork.submit($1, $2, 'gitlab', $3::jsonb::json, hold => true)";
    let held: i64 = ci.value(sql, &[&PROJECT, &PIPELINE, &live("oldest_first")]).await;
    ci.steer("cancel_job", held, "deploy").await;
    ci.steer("rerun_job", held, "deploy").await;
    let (first, last) = (ci.oldest_first(DEPLOY).await, ci.oldest_first(DEPLOY).await);
    assert_eq!(ci.deploy_waits_for(first).await, "runner");
    ci.run(&format!("SELECT legwork.approve({held})")).await;
    assert_eq!(ci.deploys().await, [first, held, last]);
}

#[tokio::test]
async fn retries_re_runs_and_played_jobs_go_by_their_runs() {
    let ci = Ci::new().await;
    let failed = ci.oldest_first(PIPELINE).await;
    ci.end(failed, "build", "failure").await;
    let optional = ci.oldest_first(&DEPLOY.replace("live", "live, when: manual")).await;
    let flaky = ci.oldest_first(&DEPLOY.replace("live", "live, retry: 1")).await;
    let last = ci.oldest_first(DEPLOY).await;
    ci.end(flaky, "deploy", "failure").await;
    ci.steer("play", optional, "deploy").await;
    ci.rerun(failed, true).await;
    assert_eq!(ci.deploys().await, [flaky, failed, optional, last]);
}

#[tokio::test]
async fn within_a_run_a_ready_job_goes_ahead_of_one_that_needs_it() {
    let ci = Ci::new().await;
    let file = "
deploy: {script: x, resource_group: live, needs: [migrate]}
migrate: {script: x, resource_group: live, parallel: {matrix: [{DB: [a, b]}], count: 2}}";
    let (old, new) = (ci.oldest_first(file).await, ci.oldest_first(file).await);
    let runs = Vec::from_iter(ci.drain().await.iter().map(|job| job.run));
    assert_eq!(runs, [[old; 5], [new; 5]].concat());
}

#[tokio::test]
async fn jobs_with_and_without_an_order_never_hold_a_group_together() {
    let ci = Ci::new().await;
    let github = ci.submit("concurrency: live\njobs: {deploy: {runs-on: a}}").await;
    let (ordered, unordered) = (ci.oldest_first(DEPLOY).await, ci.start(DEPLOY).await);
    assert_eq!(ci.deploy_waits_for(ordered).await, "group");
    assert_eq!(ci.deploys().await, [github, unordered, ordered]);
}

fn opposite_orders() -> Value {
    json!({"resource_groups": {"up": "oldest_first", "down": "newest_first"}})
}

#[tokio::test]
async fn a_circle_of_opposite_orders_fails_the_job_that_closes_it() {
    let ci = Ci::new().await;
    let file = "
first: {script: x, stage: build, resource_group: up}
deploy: {script: x, stage: test, resource_group: down}
last: {script: x, stage: deploy, resource_group: up}";
    let old = ci.submit_with(file, "gitlab", &opposite_orders()).await;
    let new = ci.submit_with(file, "gitlab", &opposite_orders()).await;
    assert_eq!(ci.deploys().await, [new]);
    assert_eq!(ci.state(old).await, "failure: success failure skipped");
    let why = ci.why_deploy(old).await;
    assert!(why.contains("deadlock") && why.contains(&format!("of run {new}")), "{why}");
}

#[tokio::test]
async fn runs_may_wait_for_each_other_where_their_jobs_do_not() {
    let ci = Ci::new().await;
    let file = "
build_a: {script: x}
build_b: {script: x}
a: {script: x, needs: [build_a], resource_group: up}
b: {script: x, needs: [build_b], resource_group: down}";
    let old = ci.submit_with(file, "gitlab", &opposite_orders()).await;
    let new = ci.submit_with(file, "gitlab", &opposite_orders()).await;
    ci.end(old, "build_b", "success").await;
    ci.end(new, "build_a", "success").await;
    ci.assert_sound().await;
    ci.drain().await;
    assert_eq!([ci.run_status(old).await, ci.run_status(new).await], ["success"; 2]);
}

#[tokio::test]
async fn a_circle_that_a_re_run_closes_is_found() {
    let ci = Ci::new().await;
    let file = "
early: {script: x, resource_group: down}
middle: {script: x, needs: [early]}
slow: {script: x}
deploy: {script: x, needs: [middle, slow], resource_group: up}";
    let old = ci.submit_with(file, "gitlab", &opposite_orders()).await;
    ci.end(old, "early", "success").await;
    ci.end(old, "middle", "success").await;
    let file =
        "a: {script: x, resource_group: up}\nb: {script: x, needs: [a], resource_group: down}";
    let new = ci.submit_with(file, "gitlab", &opposite_orders()).await;
    ci.steer("rerun_job", old, "early").await;
    assert_eq!(ci.state(new).await, "queued: queued blocked");
    ci.steer("rerun_job", old, "middle").await;
    assert_eq!(ci.state(new).await, "failure: failure skipped");
    assert_eq!(ci.deploys().await, [old]);
}

#[tokio::test]
async fn a_call_that_races_the_older_jobs_end_is_exact_at_every_isolation_level() {
    let ci = Ci::new().await;
    let rival = ci.db.connect().await;
    for level in ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"] {
        let (old, new) = (ci.oldest_first(PIPELINE).await, ci.oldest_first(PIPELINE).await);
        let end_build =
            format!("SELECT legwork.complete('{}', 'success')", ci.take(new, "build").await.token);
        ci.run(&format!("BEGIN; SELECT legwork.cancel({old})")).await;
        rival.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")).await;
        let (ended, ()) = tokio::join!(rival.batch_execute(&end_build), async {
            ci.until_waited_for().await;
            ci.run("COMMIT").await;
        });
        rival.run("COMMIT").await;
        let sqlstate = ended.err().map(|error| legwork_tests::Refusal::from(error).sqlstate);
        assert_eq!(sqlstate.as_deref(), (level != "READ COMMITTED").then_some("40001"));
        rival.run(&end_build).await;
        assert_eq!(ci.deploys().await, [new], "{level}");
    }
}

#[tokio::test]
async fn a_job_with_a_damaged_policy_gives_up_its_place() {
    let ci = Ci::new().await;
    let (old, new) = (ci.oldest_first(PIPELINE).await, ci.oldest_first(DEPLOY).await);
    let job = ci.job(old, "deploy").await.id;
    ci.run(&format!("UPDATE legwork._jobs SET policy = '[' WHERE id = {job}")).await;
    ci.end(old, "build", "success").await;
    ci.end(new, "deploy", "success").await;
    assert_none(&ci.claim_all().await);
}

#[tokio::test]
async fn a_mode_that_is_not_known_is_refused() {
    let ci = Ci::new().await;
    ci.assert_refused(DEPLOY, &live("fifo"), r#"expected "unordered", "oldest_first" or"#).await;
    ci.assert_refused(DEPLOY, &json!({"resource_groups": ["live"]}), "a JSON object").await;
}
