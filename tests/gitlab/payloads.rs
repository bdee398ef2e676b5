//! What a runner is given with a job.

use serde_json::json;

use crate::fixture::Ci;

#[tokio::test]
async fn a_payload_has_the_merged_job_and_its_variables() {
    let ci = Ci::new().await;
    let file = "
workflow: {name: for $WHO}
include: base.yml
image: alpine
variables: {RAW: {value: $WHO, expand: false}, DB: top}
test:
  extends: .base
  script: [one, !reference [.base, after_script]]
  environment: review
  parallel: {matrix: [{DB: [pg, lite]}], count: 2}
  rules: [{variables: {RULE: $DB}, interruptible: true}]";
    let base = ".base: {after_script: [two, [three]], cache: {unchecked: 1}}";
    let context = json!({"variables": {"WHO": "me"}, "files": {"base.yml": base}});
    let run = ci.submit_with(file, "gitlab", &context).await;
    let job = ci.take(run, "test: [lite] 1/2").await;
    let (payload, definition) = (&job.payload, &job.payload["definition"]);
    assert_eq!((&*job.key, ci.job(run, &job.name).await.leg), ("test", Some(3)));
    assert_eq!(
        json!(["script", "image", "cache", "interruptible", "extends"].map(|key| &definition[key])),
        json!([["one", "two", "three"], "alpine", {"unchecked": 1}, true, null])
    );
    assert_eq!(
        payload["variables"],
        json!({
            "CI_JOB_NAME": "test: [lite] 1/2", "CI_JOB_GROUP_NAME": "test", "CI_JOB_STAGE": "test",
            "CI_NODE_INDEX": "3", "CI_NODE_TOTAL": "4", "CI_COUNT_INDEX": "1", "CI_COUNT_TOTAL": "2",
            "CI_JOB_NAME_SLUG": "test---lite--1-2", "CI_JOB_TAGS": "[]", "CI_ENVIRONMENT_SLUG": "review",
            "CI_ENVIRONMENT_ACTION": "start", "CI_ENVIRONMENT_TIER": "development",
            "CI_ENVIRONMENT_NAME": "review", "RAW": "$WHO", "DB": "lite", "RULE": "$DB", "WHO": "me",
        })
    );
    assert_eq!(
        json!(
            ["dialect", "workflow", "matrix", "raw_variables", "context"].map(|key| &payload[key])
        ),
        json!(["gitlab", {"name": "for me"}, {"DB": "lite"}, ["RAW"], {"variables": {"WHO": "me"}}])
    );
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_payload_says_whose_artifacts_to_take_and_how_the_needs_ended() {
    let ci = Ci::new().await;
    let file = "
b: {script: x, stage: build, parallel: 2}
c: {script: x, stage: build}
absent: {script: x, stage: build, only: [tags]}
all: {script: x}
none: {script: x, dependencies: []}
listed: {script: x, dependencies: [b 2/2, b, absent, all]}
needed: {script: x, needs: [{job: b, artifacts: false}, c]}";
    ci.start(file).await;
    let ran = ci.drain_with(|job| ("success", json!({"from": job.key}))).await;
    let found: Vec<_> = ran[3..].iter().map(|job| &job.payload["dependencies"]).collect();
    assert_eq!(json!(found), json!([["b 1/2", "b 2/2", "c"], [], ["b 2/2", "b 1/2"], ["c"]]));
    assert_eq!(
        ran[6].payload["needs"],
        json!({
            "b": {"result": "success", "outputs": {"from": "b"}},
            "c": {"result": "success", "outputs": {"from": "c"}},
        })
    );
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_trigger_job_is_claimed_with_its_trigger_and_no_runner_defaults() {
    let ci = Ci::new().await;
    let file = "
default: {image: i, tags: [docker], retry: 2, interruptible: true}
variables: {TOP: t}
child:
  trigger: {project: g/p, strategy: depend}
  parallel: {matrix: [{REGION: [east]}]}
  needs: [{pipeline: 'g/$[[ matrix.REGION ]]'}]
last: {script: x, stage: deploy}";
    let run = ci.start(file).await;
    let job = ci.claim("runner", &[], 1).await.remove(0);
    assert_eq!(
        job.payload["definition"],
        json!({
            "trigger": {"project": "g/p", "strategy": "depend"},
            "parallel": {"matrix": [{"REGION": ["east"]}]},
            "needs": [{"pipeline": "g/east"}],
            "interruptible": true,
        })
    );
    assert_eq!(job.payload["variables"]["TOP"], "t");
    ci.complete(&job.token, "failure").await;
    assert_eq!(ci.state(run).await, "failure: failure skipped");
    ci.assert_sound().await;
}
