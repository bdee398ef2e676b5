//! What a downstream pipeline takes from the job that starts it.

use legwork_tests::{Claimed, Service};
use serde_json::{Value, json};

use crate::children::WORK;
use crate::fixture::{Ci, none};

/// These of the job's variables, as `NAME=value` with spaces between. Those that it lacks are left out.
fn variables(job: &Claimed, names: &str) -> String {
    let value = |name| Some(format!("{name}={}", job.payload["variables"][name].as_str()?));
    Vec::from_iter(names.split(' ').filter_map(value)).join(" ")
}

#[tokio::test]
async fn forward_and_inherit_choose_the_variables_and_they_outrank_the_childs_own() {
    let ci = Ci::new().await;
    let context = json!({
        "predefined": {"CI_COMMIT_SHA": "abc"},
        "variables": {"ASKED": "api", "CI_PIPELINE_SOURCE": "web", "CI_COMMIT_REF_NAME": "main"},
    });
    for (job, forward, expected) in [
        ("", "{}", "TOP=top OWN=top-abc-env OS=a RAW=$TOP CHILD=child"),
        ("inherit: {variables: false},", "{}", "TOP=child OWN=-abc-env OS=a RAW=$TOP CHILD=child"),
        ("", "{yaml_variables: false}", "TOP=child CHILD=child"),
        (
            "",
            "{yaml_variables: false, pipeline_variables: true}",
            "TOP=child ASKED=api BUILT=env CHILD=child",
        ),
    ] {
        let file = format!(
            "variables: {{TOP: top}}
build: {{stage: build, script: x, artifacts: {{reports: {{dotenv: b.env}}}}}}
start:
  {{{job} trigger: {{include: c.yml, forward: {forward}}}, parallel: {{matrix: [{{OS: a}}]}},
   variables: {{OWN: $TOP-$CI_COMMIT_SHA-$BUILT, RAW: {{value: $TOP, expand: false}}}}}}"
        );
        let run = ci.submit_with(&file, "gitlab", &context).await;
        ci.complete_with(&ci.take(run, "build").await.token, "success", &json!({"BUILT": "env"}))
            .await;
        let token = ci.take(run, "start: [a]").await.token;
        let file = "work: {script: x, variables: {TOP: child, CHILD: child}}";
        let work = ci.take(ci.try_child(&token, file, &none(), None).await.unwrap(), "work").await;
        assert_eq!(
            variables(&work, "TOP OWN OS RAW ASKED BUILT CHILD"),
            expected,
            "{job} {forward}"
        );
        assert_eq!(
            variables(&work, "CI_PIPELINE_SOURCE CI_COMMIT_REF_NAME CI_COMMIT_SHA CI_JOB_NAME"),
            "CI_PIPELINE_SOURCE=parent_pipeline CI_COMMIT_REF_NAME=main CI_COMMIT_SHA=abc CI_JOB_NAME=work"
        );
        assert_eq!(work.payload["raw_variables"] == json!(["RAW"]), expected.contains("RAW"));
    }
}

#[tokio::test]
async fn a_trigger_job_can_forward_the_id_of_its_pipeline() {
    let ci = Ci::new().await;
    let file = "start: {trigger: {include: c.yml}, variables: {PARENT_ID: $CI_PIPELINE_ID}}";
    for given in [None, Some(900)] {
        let run =
            ci.submit_with(file, "gitlab", &json!({"predefined": {"CI_PIPELINE_ID": given}})).await;
        let work = ci.take(ci.child(run, WORK, Some("kit/lib")).await, "work").await;
        let expected = format!("PARENT_ID={}", given.unwrap_or(run));
        assert_eq!(variables(&work, "PARENT_ID CI_PIPELINE_ID"), expected);
    }
}

#[tokio::test]
async fn a_child_inherits_the_context_and_another_project_only_the_forwarded_variables() {
    let ci = Ci::new().await;
    let context = json!({
        "predefined": {"CI_COMMIT_REF_NAME": "topic"}, "trigger_label": "bridge",
        "changes": ["docs/a"], "paths": ["Makefile"],
    });
    let file = "
        changed: {script: x, rules: [{changes: [src/*]}]}
        exists: {script: x, rules: [{exists: [Makefile]}]}
        told: {script: x, rules: [{if: $CI_COMMIT_REF_NAME == 'main'}]}
        next: {trigger: p, rules: [{when: always}]}";
    for (project, expected) in [
        (None, r#"(7,topic,parent_pipeline,"exists{} told{} next{bridge}")"#),
        (Some("kit/lib"), r#"(0,,pipeline,"changed{} told{} next{bridge}")"#),
    ] {
        let sql = "SELECT legwork.submit('acme/web', $1, 'gitlab', $2, priority => 7)";
        let parent = "start: {trigger: {include: c.yml}, variables: {CI_COMMIT_REF_NAME: main}}";
        let child = ci.child(ci.value(sql, &[&parent, &context]).await, file, project).await;
        let sql = "SELECT (priority, ref, event, (SELECT string_agg(name || labels::text, ' ' ORDER BY id)
                                                  FROM legwork.jobs WHERE run = $1))::text FROM legwork.runs WHERE id = $1";
        assert_eq!(ci.value::<String>(sql, &[&child]).await, expected);
    }
}

#[tokio::test]
async fn the_inputs_of_a_trigger_reach_the_file_that_declares_them() {
    let ci = Ci::new().await;
    let declaring =
        "spec: {inputs: {name: {default: plain}}}\n---\n$[[ inputs.name ]]: {script: x}";
    let files = json!({"files": {"c.yml": declaring}});
    for (trigger, file, context, project, name) in [
        ("{include: [{local: c.yml, inputs: {name: on-$OS}}]}", declaring, none(), None, "on-a"),
        ("{include: {local: c.yml, inputs: {name: a}}}", "include: c.yml", files, None, "plain"),
        ("{project: kit/lib, inputs: {name: far}}", declaring, none(), Some("kit/lib"), "far"),
        (
            "{project: kit/lib, inputs: {name: far}}",
            declaring,
            json!({"inputs": {"name": "own"}}),
            Some("kit/lib"),
            "own",
        ),
    ] {
        let run = ci.start(&format!("start: {{trigger: {trigger}, variables: {{OS: a}}}}")).await;
        let token = ci.take(run, "start").await.token;
        let child = ci.try_child(&token, file, &context, project).await.unwrap();
        assert_eq!(ci.jobs(child).await[0].name, name);
    }
}

#[tokio::test]
async fn a_runners_key_starts_children_only_within_its_projects_and_from_the_parents_commit() {
    let ci = Ci::new().await;
    let service = Service::start(ci.db.url(), &[]).await;
    let key = async |name| -> String {
        ci.value("SELECT legwork.add_runner($1, '{}', '{acme/web, kit/lib}')", &[&name]).await
    };
    let (own, other) = (key("runner").await, key("other").await);
    let post = async |key: &str, token: &str, mut body: Value| {
        (body["token"], body["workflow"]) =
            (token.into(), "start: {trigger: {include: c.yml}}".into());
        service.post("/v1/start-child", key, &body).await
    };
    let context = json!({"variables": {"CI_COMMIT_SHA": "abc", "CI_REPOSITORY_URL": "there"}});
    let run = ci.submit_with("start: {trigger: kit/lib}", "gitlab", &context).await;
    let token = ci.take(run, "start").await.token;
    assert_eq!(post(&other, &token, none()).await.status, 409);
    assert_eq!(post(&own, &token, json!({"project": "bank/core"})).await.status, 404);
    for key in ["predefined", "variables"] {
        for name in ["CI_COMMIT_SHA", "CI_COMMIT_TAG", "CI_REPOSITORY_URL", "CI_MERGE_REQUEST_IID"]
        {
            let reply = post(&own, &token, json!({"context": {key: {name: "forged"}}})).await;
            assert!(reply.status == 422 && reply.text.contains(name), "{reply:?}");
        }
    }

    let mut next = token;
    let same = json!({"context": {"predefined": {"CI_COMMIT_SHA": "abc"}}});
    let far = json!({"project": "kit/lib", "context": {"unverified_ref": false}});
    for (body, is_unverified) in
        [(same, false), (far, true), (json!({"context": {"unverified_ref": false}}), true)]
    {
        let reply = post(&own, &next, body.clone()).await;
        assert_eq!(reply.status, 201, "{reply:?}");
        assert_eq!(post(&own, &next, body.clone()).await.json, reply.json);
        assert_eq!(post(&other, &next, body).await.status, 409);
        let job = ci.take(reply.json["id"].as_i64().unwrap(), "start").await;
        assert_eq!(job.payload["context"]["unverified_ref"] == true, is_unverified);
        next = job.token;
    }
    assert!(ci.try_child(&next, WORK, &none(), None).await.is_ok());
}
