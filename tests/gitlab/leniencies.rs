//! Files that look wrong, and are accepted.

use serde_json::json;

use crate::fixture::{Ci, assert_none, none};

#[tokio::test]
async fn a_blank_need_is_ignored() {
    let file = ".none: &none\n  -\na: {script: x}\nb: {script: x, needs: [*none, a]}";
    assert_eq!(Ci::new().await.plan(file, &none()).await[1].needs, ["a"]);
}

#[tokio::test]
async fn a_rule_may_delay_a_trigger_job() {
    let ci = Ci::new().await;
    let run = ci.start("a: {trigger: g/p, rules: [{when: delayed, start_in: 10 minutes}]}").await;
    assert_eq!(ci.job(run, "a").await.status, "blocked");
    ci.sweep_after("11 minutes").await;
    assert_eq!(ci.job(run, "a").await.status, "queued");
}

#[tokio::test]
async fn a_workflow_rule_may_have_three_keys_that_do_nothing() {
    let ci = Ci::new().await;
    let file =
        "workflow: {rules: [{start_in: 1 day, allow_failure: true, needs: [b]}]}\na: {script: x}";
    assert_eq!(ci.state(ci.start(file).await).await, "queued: queued");
}

#[tokio::test]
async fn a_job_may_have_the_name_of_a_keyword() {
    let file = ".base: {script: x}\ndefault: {script: x, tags: [t]}\nworkflow: {extends: .base}\nimage: {script: x}";
    let jobs = Ci::new().await.plan(file, &none()).await;
    assert_eq!([0, 1, 2].map(|at| &*jobs[at].name), ["default", "workflow", "image"]);
    assert_none(&jobs[1].labels);
}

#[tokio::test]
async fn a_matrix_may_make_a_long_name_that_no_job_needs() {
    let ci = Ci::new().await;
    let value = "x".repeat(300);
    let file = format!(
        "a: {{stage: build, script: x, parallel: {{matrix: [{{A: {value}}}]}}}}\nb: {{script: x"
    );
    let (run, name) = (ci.start(&format!("{file}}}")).await, format!("a: [{value}]"));
    ci.end(run, &name, "success").await;
    assert_eq!(ci.take(run, "b").await.payload["dependencies"], json!([name]));
    ci.assert_refused(&format!("{file}, needs: [a]}}"), &none(), "too long (maximum is 255").await;
    ci.assert_refused(&format!("{value}: {{script: x}}"), &none(), "too long (maximum is 255")
        .await;
}

#[tokio::test]
async fn a_job_that_mirrors_a_pipeline_is_a_trigger_job_of_its_stage() {
    let ci = Ci::new().await;
    let file =
        "default: {tags: [big]}\na: {stage: build, script: x}\nmirror: {needs: {pipeline: g/lib}}";
    let run = ci.start(file).await;
    assert_eq!(ci.state(run).await, "queued: queued blocked");
    assert_none(&ci.job(run, "mirror").await.labels);
    ci.end(run, "a", "success").await;
    let mirror = ci.end(run, "mirror", "failure").await;
    assert_eq!(mirror.payload["definition"], json!({"needs": {"pipeline": "g/lib"}}));
    assert_eq!(ci.state(run).await, "failure: success failure");
    for (keys, words) in [
        ("needs: {pipeline: g/lib, job: a}", "should implement the script"),
        ("needs: [{pipeline: g/lib}, {pipeline: g/app}]", "at most one bridge need"),
        ("needs: {pipeline: g/lib}, tags: [t]", "unknown keys: tags"),
    ] {
        ci.assert_refused(&format!("mirror: {{{keys}}}"), &none(), words).await;
    }
}
