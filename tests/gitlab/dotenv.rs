//! The outputs of a job with a dotenv report, as variables of the jobs that depend on it.

use serde_json::{Value, json};

use crate::fixture::{Ci, assert_none};

const REPORT: &str = ".report: {script: x, stage: build, artifacts: {reports: {dotenv: a.env}}}";

/// The names in a payload's variables that are not predefined.
fn own_names(payload: &Value) -> String {
    let names = payload["variables"].as_object().unwrap().keys();
    let mut names = Vec::from_iter(names.filter(|name| !name.starts_with("CI_")).cloned());
    names.sort();
    names.join(" ")
}

#[tokio::test]
async fn a_job_takes_the_reports_of_the_jobs_whose_artifacts_it_takes() {
    let ci = Ci::new().await;
    let file = format!(
        "{REPORT}
a: {{extends: .report}}
silent: {{script: x, stage: build, artifacts: {{paths: [a.env]}}}}
b: {{extends: .report, allow_failure: true}}
unplayed: {{extends: .report, when: manual}}
c: {{extends: .report, stage: test, dependencies: []}}
all: {{script: x, stage: deploy, inherit: {{variables: false}}}}
listed: {{script: x, stage: deploy, dependencies: [b, silent]}}
needed: {{script: x, stage: deploy, needs: [a, {{job: b, artifacts: false}}]}}
direct: {{script: x, stage: deploy, needs: [needed, c]}}
child: {{trigger: g/p, stage: test}}"
    );
    ci.start(&file).await;
    let result = |key: &str| if key == "b" { "failure" } else { "success" };
    let ran = ci.drain_with(|job| (result(&job.key), json!({&job.key: "set"}))).await;
    let found = Value::from_iter(ran.iter().map(|job| (&*job.key, own_names(&job.payload))));
    assert_eq!(
        found,
        json!({
            "a": "", "silent": "", "b": "", "c": "", "child": "a b",
            "all": "a b c", "listed": "b", "needed": "a", "direct": "c",
        })
    );
    ci.assert_sound().await;
}

#[tokio::test]
async fn the_legs_of_a_matrix_times_a_count_report_to_those_that_need_them() {
    let ci = Ci::new().await;
    let file = format!(
        "{REPORT}
build: {{extends: .report, parallel: {{matrix: [{{DB: [pg, lite]}}], count: 2}}}}
paired:
  script: x
  parallel: {{matrix: [{{DB: [pg, lite]}}], count: 2}}
  needs:
    - job: build
      parallel: {{matrix: [{{DB: '$[[ matrix.DB ]]'}}], count: '$[[ count.INDEX ]]'}}
first: {{script: x, needs: ['build: [lite] 1/2', 'build: [pg] 1/2']}}
all: {{script: x}}"
    );
    let run = ci.start(&file).await;
    // They end in reverse, since it is the order in the pipeline that decides.
    for job in ci.claim("runner", &[], 10).await.iter().rev() {
        let own = format!("N{}", job.payload["variables"]["CI_NODE_INDEX"].as_str().unwrap());
        ci.complete_with(&job.token, "success", &json!({own: 1, "FROM": job.name})).await;
    }
    let jobs = ci.claim("runner", &[], 10).await;
    let found = jobs.iter().map(|job| {
        (&*job.name, json!([own_names(&job.payload), job.payload["variables"]["FROM"]]))
    });
    assert_eq!(
        Value::from_iter(found),
        json!({
            "paired: [pg] 1/2": ["DB FROM N1", "build: [pg] 1/2"],
            "paired: [pg] 2/2": ["DB FROM N2", "build: [pg] 2/2"],
            "paired: [lite] 1/2": ["DB FROM N3", "build: [lite] 1/2"],
            "paired: [lite] 2/2": ["DB FROM N4", "build: [lite] 2/2"],
            "first": ["FROM N1 N3", "build: [lite] 1/2"],
            "all": ["FROM N1 N2 N3 N4", "build: [lite] 2/2"],
        })
    );
    assert_eq!(ci.run_status(run).await, "running");
    ci.assert_sound().await;
}

#[tokio::test]
async fn values_become_text_and_come_from_the_latest_attempt() {
    let ci = Ci::new().await;
    let file = format!(
        "{REPORT}
variables: {{EMPTY: file, NULL_: file, RAW: {{value: file, expand: false}}}}
a: {{extends: .report}}
b: {{script: x, environment: review/$EMPTY}}"
    );
    let run = ci.start(&file).await;
    let outputs = json!({
        "EMPTY": "", "NULL_": null, "RAW": "$N", "N": 7, "LIST": [true], "no=name": "x", "": "x",
    });
    ci.complete_with(&ci.take(run, "a").await.token, "success", &outputs).await;
    let payload = ci.end(run, "b", "success").await.payload;
    assert_eq!(own_names(&payload), "EMPTY LIST N NULL_ RAW");
    let names = ["EMPTY", "NULL_", "RAW", "N", "LIST", "CI_ENVIRONMENT_NAME"];
    assert_eq!(
        json!([names.map(|name| &payload["variables"][name]), payload["raw_variables"]]),
        json!([["", "file", "$N", "7", "[true]", "review/file"], []])
    );

    ci.steer("rerun_job", run, "a").await;
    ci.complete_with(&ci.take(run, "a").await.token, "success", &json!({"NEW": "x"})).await;
    ci.steer("rerun_job", run, "b").await;
    assert_eq!(own_names(&ci.take(run, "b").await.payload), "EMPTY NEW NULL_ RAW");
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_job_that_would_take_too_much_fails_alone() {
    let ci = Ci::new().await;
    let many = Value::from_iter((0..50_001).map(|n| (format!("V{n}"), 1)));
    for (legs, outputs, limit) in
        [(5, json!({"V": "x".repeat(900_000)}), "4194304"), (1, many, "50000")]
    {
        let file = format!(
            "{REPORT}
a: {{extends: .report, parallel: {legs}}}
all: {{script: x}}
none: {{script: x, dependencies: []}}"
        );
        let run = ci.start(&file).await;
        let ran = ci.drain_with(|_| ("success", outputs.clone())).await;
        assert_none(&Vec::from_iter(ran.iter().filter(|job| job.key == "all").map(|job| job.job)));
        ci.sweep().await;
        let error = ci.job(run, "all").await.error.unwrap();
        assert!(error.contains(&format!("the limit is {limit}")), "{error}");
        assert_eq!(ci.job(run, "none").await.status, "success");
    }
    ci.assert_sound().await;
}

#[tokio::test]
async fn reports_count_against_the_size_of_a_claim_even_if_they_give_no_variable() {
    let ci = Ci::new().await;
    let file = format!("{REPORT}\na: {{extends: .report}}\nb: {{script: x, parallel: 20}}");
    let token = ci.take(ci.start(&file).await, "a").await.token;
    ci.complete_with(&token, "success", &json!({"no name": "x".repeat(1_000_000)})).await;
    for expected in [17, 3] {
        assert_eq!(ci.claim("runner", &[], 100).await.len(), expected);
    }
    ci.assert_sound().await;
}
