//! A mistake in a file comes as JSON in the error's DETAIL, and a caller's own mistake has none.

use legwork_tests::{Conn, Params};
use serde_json::{Value, json};

use crate::{ONE_JOB, fresh};

const CALLED: &str = ".github/workflows/called.yml";
const CALLER: &str = "jobs:\n  outer:\n    uses: ./.github/workflows/called.yml";
const DISPATCH: &str = "on:\n  workflow_dispatch:\n    inputs:\n      size: {type: number, required: true}\njobs: {a: {runs-on: x}}";
const WITH_INPUT: &str =
    "spec:\n  inputs:\n    size: {type: number, options: [1, 2]}\n---\na: {script: x}";

const PLANNERS: [&str; 4] = [
    "SELECT legwork.plan($1, $2, $3::text::json)",
    "SELECT legwork.plan_details($1, $2, $3::text::json)",
    "SELECT legwork.submit('p', $1, $2, $3::text::json)",
    "SELECT legwork.keyed_submit(legwork.add_client('c'), 'p', $1, $2, $3::text::json, NULL)",
];

/// The DETAIL of a refusal, as it came.
async fn detail(conn: &Conn, sql: &str, params: Params<'_>) -> (String, Option<String>) {
    let error = conn.query(sql, params).await.err().unwrap_or_else(|| panic!("{sql} {params:?}"));
    let error = error.as_db_error().unwrap();
    assert!(["22023", "54000"].contains(&error.code().code()), "{error:?}");
    (error.message().to_owned(), error.detail().map(str::to_owned))
}

/// `[file, line, column, job]` of each mistake, or null if there is no DETAIL.
async fn places(conn: &Conn, sql: &str, params: Params<'_>) -> Value {
    let (message, Some(detail)) = detail(conn, sql, params).await else { return Value::Null };
    let place = |mistake: Value| {
        let keys = Vec::from_iter(mistake.as_object().unwrap().keys());
        assert_eq!(keys, ["file", "line", "column", "job", "message"]);
        assert!(message.contains(mistake["message"].as_str().unwrap()), "{message}\n{detail}");
        json!([mistake["file"], mistake["line"], mistake["column"], mistake["job"]])
    };
    serde_json::from_str::<Vec<Value>>(&detail).unwrap().into_iter().map(place).collect()
}

async fn assert_planners(conn: &Conn, dialect: &str, file: &str, context: &Value, wanted: &Value) {
    for sql in PLANNERS {
        let found = places(conn, sql, &[&file, &dialect, &context.to_string()]).await;
        assert_eq!(&found, wanted, "{sql}\n{file:.300}\n{context}");
    }
}

fn dispatched(inputs: Value) -> Value {
    json!({"github": {"event_name": "workflow_dispatch"}, "inputs": inputs})
}

#[tokio::test]
async fn a_mistake_has_its_message_without_its_place() {
    let (_db, conn) = fresh().await;
    let file = "jobs:\n  a:\n    runs-on: x\n    neds: b";
    let (message, detail) = detail(&conn, "SELECT legwork.plan($1)", &[&file]).await;
    let mistakes: Value = serde_json::from_str(&detail.unwrap()).unwrap();
    let said = message.strip_prefix(r#"line 4, column 5: job "a": "#).unwrap();
    assert_eq!(
        mistakes,
        json!([{"file": null, "line": 4, "column": 5, "job": "a", "message": said}])
    );
}

#[tokio::test]
async fn a_github_workflow_is_blamed_where_it_is_wrong() {
    let (_db, conn) = fresh().await;
    let called = |text: &str| json!({"files": {CALLED: text}});
    let bad_default = DISPATCH.replace("required: true", "default: many");
    for (file, context, wanted) in [
        ("jobs:\n  a: b: c", json!({}), json!([[null, 2, 7, null]])),
        (
            "jobs:\n  a: {runs-on: x, neds: b}\n  b: {runs-on: x, needs: c}",
            json!({}),
            json!([[null, 2, 19, "a"], [null, 3, 26, "b"]]),
        ),
        (&"#".repeat(2 << 20), json!({}), json!([[null, null, null, null]])),
        (
            CALLER,
            called("on: workflow_call\njobs:\n  inner: {runs-on: x, neds: b}"),
            json!([[CALLED, 3, 23, "inner"]]),
        ),
        (CALLER, called("jobs:\n  a: b: c"), json!([[CALLED, 2, 7, null]])),
        (CALLER, called(ONE_JOB), json!([[null, 3, 11, "outer"]])),
        (&bad_default, dispatched(json!({})), json!([[null, 4, 7, null]])),
    ] {
        assert_planners(&conn, "github", file, &context, &wanted).await;
    }
    let missing = places(&conn, "SELECT legwork.submit('p', $1)", &[&CALLER]).await;
    assert_eq!(missing, json!([[null, 3, 11, "outer"]]));
}

#[tokio::test]
async fn a_gitlab_pipeline_is_blamed_where_it_is_wrong() {
    let (_db, conn) = fresh().await;
    let included = |text: &str| json!({"files": {"b.yml": text}});
    let giving = |inputs: &str| format!("include:\n  - local: b.yml\n    inputs: {inputs}");
    for (file, context, wanted) in [
        ("a:\n  script: b: c", json!({}), json!([[null, 2, 12, null]])),
        (
            "a: {script: x, when: later}\nb: {script: x, retry: 9}",
            json!({}),
            json!([[null, 1, 16, "a"], [null, 2, 16, "b"]]),
        ),
        ("include: b.yml", included("\nb: {script: x, retry: 9}"), json!([["b.yml", 2, 16, "b"]])),
        ("include: b.yml", included("a:\n  script: b: c"), json!([["b.yml", 2, 12, null]])),
        ("include: b.yml", included("include: b.yml"), json!([["b.yml", 1, 1, null]])),
        ("include: b.yml", json!({}), json!([[null, 1, 1, null]])),
        (&giving("{size: 3}"), included(WITH_INPUT), json!([[null, 3, 14, null]])),
        (&giving("{other: 1}"), included(WITH_INPUT), json!([[null, 3, 14, null]])),
        (&giving("{}"), included(WITH_INPUT), json!([["b.yml", 3, 5, null]])),
        (
            &WITH_INPUT.replace("number", "nummer"),
            json!({"inputs": {"size": 1}}),
            json!([[null, 3, 12, null]]),
        ),
    ] {
        assert_planners(&conn, "gitlab", file, &context, &wanted).await;
    }
}

#[tokio::test]
async fn a_wrong_context_or_input_is_not_blamed_on_the_file() {
    let (_db, conn) = fresh().await;
    let pipeline = "a: {script: x}";
    for (dialect, file, context) in [
        ("jenkins", ONE_JOB, json!({})),
        ("github", ONE_JOB, json!([])),
        ("github", ONE_JOB, json!({"input": {}})),
        ("github", ONE_JOB, json!({"vars": 1})),
        ("github", ONE_JOB, json!({"files": {"a": 1}})),
        ("github", ONE_JOB, json!({"retry": {"a": 11}})),
        ("github", ONE_JOB, json!({"retry": {"b": 1}})),
        ("github", ONE_JOB, json!({"changes": [1]})),
        ("github", ONE_JOB, json!({"vars": (0..60).fold(json!(1), |inner, _| json!([inner]))})),
        ("github", DISPATCH, dispatched(json!({}))),
        ("github", DISPATCH, dispatched(json!({"size": "many"}))),
        ("gitlab", pipeline, json!({"variables": {"A": []}})),
        ("gitlab", pipeline, json!({"needs_limit": -1})),
        ("gitlab", pipeline, json!({"pack": {"b": 2}})),
        ("gitlab", pipeline, json!({"inputs": []})),
        ("gitlab", pipeline, json!({"inputs": {"size": 1}})),
        ("gitlab", WITH_INPUT, json!({})),
        ("gitlab", WITH_INPUT, json!({"inputs": {"size": "many"}})),
        ("gitlab", WITH_INPUT, json!({"inputs": {"size": 3}})),
        ("steps", "steps: []", json!({"pack": {"b": 2}})),
    ] {
        assert_planners(&conn, dialect, file, &context, &Value::Null).await;
    }
}

#[tokio::test]
async fn every_function_that_reads_a_file_tells_the_two_apart() {
    let (_db, conn) = fresh().await;
    let open = conn.submit_steps(&json!({"steps": []}), false).await;
    let add_step = format!(r#"add_step({open}, '{{"kind": "plam"}}')"#);
    let (nowhere, caller) = (json!([[null, null, null, null]]), Value::Null);
    let at = |column: u32| json!([[null, 1, column, null]]);
    let push = r#"'{"github": {"event_name": "push"}}'"#;
    for (call, wanted) in [
        ("missing_files('include: 1', 'gitlab')", &at(1)),
        (r#"missing_files('include: a', 'gitlab', '{"changes_since": 1}')"#, &caller),
        ("needed_files('jobs: 1')", &at(7)),
        ("needed_files('include: 1', 'gitlab')", &at(1)),
        (r#"needed_files('include: a', 'gitlab', '{"paths": 1}')"#, &caller),
        (&format!("triggered('on: {{push: {{branchs: a}}}}', {push})"), &at(13)),
        (&format!("keyed_triggered(legwork.add_client('c'), 'on: 1: 2', {push})"), &at(6)),
        ("triggered('on: push', '{}')", &caller),
        ("schedules('on: {schedule: [{cron: x}]}')", &at(24)),
        ("keyed_schedules(legwork.add_client('c'), 'on: {schedule: 1}', NULL)", &at(16)),
        ("schedules('on: push', '9000-01-01')", &caller),
        ("expand_matrix('matrix: 1')", &at(9)),
        ("expand_matrix('matrix: {a: [1]}', '1')", &caller),
        ("evaluate('1 +')", &nowhere),
        ("evaluate('1', '1')", &caller),
        (r#"plan_batches('{"steps": 1}')"#, &nowhere),
        (r#"submit_steps('p', '{"steps": [{}]}')"#, &nowhere),
        (r#"submit_steps('', '{"steps": []}')"#, &caller),
        (&add_step, &nowhere),
        ("submit('p', 'steps: a: b', 'steps')", &at(9)),
        ("plan('steps: []', 'steps')", &caller),
        ("submit('p', 'a: {script: x}', 'gitlab', request => repeat('r', 256))", &caller),
        ("submit('p', 'jobs: {a: {runs-on: ' || repeat('x', 40000) || '}}')", &nowhere),
        ("complete('token', 'passed')", &caller),
    ] {
        assert_eq!(&places(&conn, &format!("SELECT legwork.{call}"), &[]).await, wanted, "{call}");
    }
}

#[tokio::test]
async fn the_new_files_of_a_rerun_are_blamed() {
    let (_db, conn) = fresh().await;
    let called = |keys: &str| json!({CALLED: format!("on: workflow_call\njobs:\n  inner: {{runs-on: x{keys}}}")});
    let run = conn.submit_with(CALLER, "github", &json!({"files": called("")})).await;
    conn.drain().await;
    for (files, wanted) in [
        (called(", neds: b"), json!([[CALLED, 3, 23, "inner"]])),
        (json!({}), json!([[null, 3, 11, "outer"]])),
        (json!({CALLED: 1}), Value::Null),
    ] {
        let sql = "SELECT legwork.rerun($1, false, $2::text::json)";
        assert_eq!(places(&conn, sql, &[&run, &files.to_string()]).await, wanted, "{files}");
    }
}

#[tokio::test]
async fn many_long_mistakes_are_cut_to_a_list_that_still_parses() {
    let (_db, conn) = fresh().await;
    let job = |n| format!("  {}{n}: {{runs-on: x}}\n", "é".repeat(1000));
    let file = format!("jobs:\n{}", String::from_iter((0..50).map(job)));
    let detail = detail(&conn, "SELECT legwork.plan($1)", &[&file]).await.1.unwrap();
    assert!((56 << 10..=64 << 10).contains(&detail.len()), "{}", detail.len());
    assert_eq!(serde_json::from_str::<Value>(&detail).unwrap()[0]["line"], 2);
}

/// Each paragraph is a call and its message.
#[tokio::test]
async fn a_wrong_value_is_refused_with_where_it_is_and_what_would_do() {
    let (_db, conn) = fresh().await;
    let mut wrong = Vec::new();
    for paragraph in include_str!("wrong_values.txt").trim_end().split("\n\n") {
        let (call, wanted) = paragraph.split_once('\n').unwrap();
        let (found, _) = detail(&conn, &format!("SELECT legwork.{call}"), &[]).await;
        if found != wanted {
            wrong.push(format!("{paragraph}\n{found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
