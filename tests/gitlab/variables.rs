//! The values of variables, and where they are expanded.

use serde_json::{Value, json};

use crate::fixture::{Ci, assert_none, none};

#[tokio::test]
async fn scalars_are_read_as_ruby_reads_them() {
    let ci = Ci::new().await;
    let written = "yes Off y ~ 012 0x1F 0b11 1_000 1:30 3.10 1.0 09 0o17 1e3 1.2.3 2024-01-02";
    let read = "true false y  10 31 3 1000 5400 3.1 1.0 09 0o17 1e3 1.2.3 2024-01-02";
    for (written, read) in written.split(' ').zip(read.split(' ')) {
        let file = format!("\u{feff}a:\r\n  script: x\r\n  variables:\r\n    V: {written}\r\n");
        assert_eq!(ci.plan(&file, &none()).await[0].variables["V"], read, "{written}");
    }
}

#[tokio::test]
async fn tags_are_expanded_once_and_cut_at_commas() {
    let ci = Ci::new().await;
    let file = |tags: &str| {
        format!(
            "variables: {{EMPTY: '', TWO: 'a, b', OUTER: $OS, MANY: '{}'}}\n\
             a: {{script: x, parallel: {{matrix: [{{OS: Linux}}]}}, tags: [{tags}]}}",
            (0..50).map(|n| format!("t{n},")).collect::<String>()
        )
    };
    for (tags, labels) in [
        ("$OS-1, '${OS}2', '%OS%3'", "Linux-1|Linux2|Linux3"),
        ("$UNSET, $OUTER", "$UNSET|$OS"),
        ("$EMPTY, ' a ', $TWO", "a|b"),
    ] {
        assert_eq!(ci.plan(&file(tags), &none()).await[0].labels.join("|"), labels);
    }
    ci.assert_refused(&file("$MANY"), &none(), "less than the limit of 50 tags").await;

    ci.start(&file("$OS, gpu, $EMPTY")).await;
    assert_none(&ci.claim("runner", &["linux"], 1).await);
    assert_eq!(ci.claim("runner", &["LINUX", "gpu", "other"], 1).await.len(), 1);
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_job_has_its_generated_variables_and_those_that_it_inherits() {
    let ci = Ci::new().await;
    let file = "
variables: {A: top, B: {value: $A, description: d, options: [$A]}}
workflow: {rules: [{variables: {C: workflow}}]}
plain: {script: x, stage: build}
picky: {script: x, inherit: {variables: [A]}, environment: {name: review/$A}, parallel: 1}";
    let jobs = ci.plan(file, &none()).await;
    assert_eq!(
        json!([jobs[0].variables, jobs[1].variables]),
        json!([
            {"A": "top", "B": "$A", "C": "workflow", "CI_JOB_NAME": "plain",
             "CI_JOB_NAME_SLUG": "plain", "CI_JOB_TAGS": "[]",
             "CI_JOB_GROUP_NAME": "plain", "CI_JOB_STAGE": "build", "CI_NODE_TOTAL": "1"},
            {"A": "top", "CI_ENVIRONMENT_NAME": "review/top", "CI_JOB_NAME": "picky 1/1",
             "CI_JOB_NAME_SLUG": "picky-1-1", "CI_JOB_TAGS": "[]", "CI_ENVIRONMENT_ACTION": "start",
             "CI_ENVIRONMENT_TIER": "development", "CI_ENVIRONMENT_SLUG": "review-top-iv47p2",
             "CI_JOB_GROUP_NAME": "picky", "CI_JOB_STAGE": "test",
             "CI_NODE_INDEX": "1", "CI_NODE_TOTAL": "1"},
        ])
    );
}

#[tokio::test]
async fn a_name_gives_a_group_and_a_slug() {
    let ci = Ci::new().await;
    let long = format!("{} b", "a".repeat(62));
    for (name, group, slug) in [
        ("shard 2 8", "shard", "shard-2-8"),
        ("shard 2:8", "shard", "shard-2-8"),
        (r"shard:2 \ 8 ", "shard", "shard-2---8"),
        ("node 18", "node 18", "node-18"),
        ("node18 20", "node18 20", "node18-20"),
        ("a 1 2/3", "a 1", "a-1-2-3"),
        ("a 1/2 1/2 1/2 1/2", "a 1/2", "a-1-2-1-2-1-2-1-2"),
        ("Build [x] 1/2: [y, [z]]", "Build", "build--x--1-2---y---z"),
        ("list[0]", "list[0]", "list-0"),
        ("_Größe_", "_Größe_", "gr--e"),
        (&long, &long, &long[..62]),
    ] {
        let job = ci.plan(&format!("'{name}': {{script: x}}"), &none()).await.remove(0);
        let found = ["CI_JOB_GROUP_NAME", "CI_JOB_NAME_SLUG"].map(|name| &*job.variables[name]);
        assert_eq!(found, [group, slug], "{name}");
    }
}

#[tokio::test]
async fn rules_see_whether_the_job_itself_is_manual_and_its_runner_sees_the_outcome() {
    let ci = Ci::new().await;
    let file = "
own: {script: x, when: manual, rules: [{if: $CI_JOB_MANUAL && $CI_JOB_NAME_SLUG == 'own'}]}
ruled: {script: x, rules: [{if: $CI_JOB_MANUAL, when: never}, {when: manual}]}
delayed: {script: x, when: delayed, start_in: 1 hour, tags: [$CI_JOB_NAME_SLUG, b]}
overruled: {script: x, when: manual, rules: [{when: always}]}";
    let run = ci.start(file).await;
    for name in ["own", "ruled", "delayed"] {
        ci.steer("play", run, name).await;
    }
    let mut manual = Vec::new();
    for planned in ci.plan(file, &none()).await {
        let variables = ci.take(run, &planned.name).await.payload["variables"].take();
        assert_eq!(variables, json!(planned.variables));
        manual.push(json!([variables["CI_JOB_MANUAL"], variables["CI_JOB_TAGS"]]));
    }
    assert_eq!(
        json!(manual),
        json!([["true", "[]"], ["true", "[]"], ["true", r#"["delayed", "b"]"#], [null, "[]"]])
    );
}

#[tokio::test]
async fn each_source_outranks_the_one_before() {
    let ci = Ci::new().await;
    let file = "
variables: {B: file, C: file, D: file, E: file}
build: {script: x, stage: build, artifacts: {reports: {dotenv: a.env}}}
ship:
  script: x
  rules: [{if: $A == 'predefined' && $B == 'file' && $D == 'context', when: manual, variables: {C: rule}}]";
    let all = |names: &str, value| Value::from_iter(names.split(' ').map(|name| (name, value)));
    let context = json!({
        "predefined": all("A B C D E CI_JOB_NAME", "predefined"), "variables": all("D E", "context"),
    });
    let run = ci.submit_with(file, "gitlab", &context).await;
    ci.drain_with(|_| ("success", all("C D E", "dotenv"))).await;
    ci.play_with(run, "ship", r#"{"E": "play"}"#).await.unwrap();
    let payload = ci.take(run, "ship").await.payload;
    assert_eq!(
        json!(["A", "B", "C", "D", "E", "CI_JOB_NAME"].map(|name| &payload["variables"][name])),
        json!(["predefined", "file", "dotenv", "context", "play", "ship"])
    );
    assert_eq!(payload["context"], context);
    ci.assert_sound().await;
}

#[tokio::test]
async fn whatever_reads_a_predefined_name_looks_in_variables_first() {
    let ci = Ci::new().await;
    let file = "
include: [{local: $FOLDER/a.yml, rules: [{if: $CI_COMMIT_TAG}]}]
workflow: {name: $CI_COMMIT_REF_NAME}
tagged: {script: x, only: [tags@g/p], inherit: {variables: false}, tags: [$FOLDER]}
branch: {script: x, only: [branches]}";
    let mut context = json!({
        "predefined": {
            "FOLDER": "ci", "CI_COMMIT_TAG": "v1", "CI_COMMIT_REF_NAME": "v1", "CI_COMMIT_SHA": "1",
            "CI_PROJECT_PATH": "g/p", "CI_PIPELINE_SOURCE": "web", "GITLAB_USER_LOGIN": "ada",
        },
        "files": {"ci/a.yml": "included: {script: x}"},
    });
    assert_eq!(ci.names(file, &context).await, "included|tagged");
    let older = ci.submit_with(file, "gitlab", &context).await;
    assert_eq!(ci.job(older, "tagged").await.labels, ["ci"]);

    context["variables"] = json!({"CI_COMMIT_TAG": "", "CI_COMMIT_SHA": "2"});
    assert_eq!(ci.names(file, &context).await, "branch");
    ci.submit_with(file, "gitlab", &context).await;
    let sql =
        "SELECT array_agg(concat_ws(' ', status, workflow, ref, sha, event, actor) ORDER BY id)
               FROM legwork.runs";
    let runs: Vec<String> = ci.value(sql, &[]).await;
    assert_eq!(runs, ["cancelled v1 v1 1 web ada", "queued v1 v1 2 web ada"]);
    ci.assert_refused(file, &json!({"predefined": {"A": []}}), "predefined").await;
}

#[tokio::test]
async fn the_context_may_give_a_variable_as_a_number_a_boolean_or_null() {
    let ci = Ci::new().await;
    let file = "
variables: {KEPT: file}
a: {script: x, rules: [{if: '$CI_PIPELINE_ID == \"5\" && $ON == \"true\" && $GONE == null'}]}";
    let context = r#"{"predefined": {"CI_PIPELINE_ID": 5, "PYTHON": 3.10}, "variables": {"ON": true, "GONE": null,
        "KEPT": null, "LONG": 123456789012345678901234, "CI_COMMIT_REF_NAME": 42}}"#;
    let sql = "SELECT legwork.submit('p', $1, 'gitlab', $2::text::json)";
    let run: i64 = ci.value(sql, &[&file, &context]).await;
    let payload = ci.take(run, "a").await.payload;
    let names = ["CI_PIPELINE_ID", "ON", "GONE", "KEPT", "PYTHON", "LONG"];
    assert_eq!(
        json!(names.map(|name| payload["variables"].get(name))),
        json!(["5", "true", null, "file", "3.10", "123456789012345678901234"])
    );
    assert_eq!(ci.value::<String>("SELECT ref FROM legwork.runs", &[]).await, "42");
    ci.assert_sound().await;
}

#[tokio::test]
async fn predefined_takes_numbers_and_booleans_and_a_null_hides_nothing() {
    let ci = Ci::new().await;
    let context = r#"{"predefined": {"A": 3.10, "B": true, "C": null}, "variables": {"B": null}}"#;
    ci.run(&format!("SELECT legwork.submit('p', 'a: {{script: x}}', 'gitlab', '{context}')")).await;
    let variables = ci.claim("runner", &[], 1).await[0].payload["variables"].take();
    assert_eq!(json!(["A", "B", "C"].map(|name| &variables[name])), json!(["3.10", "true", null]));
    ci.assert_sound().await;
}
