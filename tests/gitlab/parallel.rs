//! `parallel`: a matrix, a count, or both, written or inherited.

use serde_json::json;

use crate::fixture::{Ci, none};

#[tokio::test]
async fn extends_and_include_merge_a_matrix_and_a_count() {
    let ci = Ci::new().await;
    let matrix = "{matrix: [{V: p}]}";
    for (base, own, names) in [
        (matrix, "2", "t: [p] 1/2|t: [p] 2/2"),
        (matrix, "{count: 1}", "t: [p] 1/1"),
        ("2", matrix, "t: [p] 1/2|t: [p] 2/2"),
        ("3", "{count: 1}", "t 1/1"),
        ("{matrix: [{V: q}], count: 1}", matrix, "t: [p] 1/1"),
        (matrix, "{matrix: null, count: 1}", "t 1/1"),
        ("2", "{count: null}", "t"),
        (matrix, "null", "t"),
        (matrix, "!reference [.one]", "t 1/1"),
    ] {
        let base = format!("{{script: x, parallel: {base}}}");
        let extending = format!(".one: 1\n.b: {base}\nt: {{extends: .b, parallel: {own}}}");
        assert_eq!(ci.names(&extending, &none()).await, names, "{extending}");
        let including = format!(".one: 1\ninclude: b.yml\nt: {{parallel: {own}}}");
        let context = json!({"files": {"b.yml": format!("t: {base}")}});
        assert_eq!(ci.names(&including, &context).await, names, "{including}");
    }
    let merged = format!(".b: &b {{script: x, parallel: {matrix}}}\nt: {{<<: *b, parallel: 1}}");
    assert_eq!(ci.names(&merged, &none()).await, "t 1/1");
}

#[tokio::test]
async fn equal_permutations_collapse_and_survivors_keep_their_numbers() {
    let ci = Ci::new().await;
    let file = "
t:
  script: x
  parallel: {matrix: [{A: [p, 012]}, {B: p}], count: 2}
  rules: [{if: $CI_COUNT_INDEX == '2'}]";
    let jobs = ci.plan(file, &none()).await;
    let found = jobs.iter().map(|job| {
        let variable = |name| job.variables.get(name);
        json!([job.name, variable("B"), variable("CI_NODE_INDEX"), variable("CI_NODE_TOTAL")])
    });
    assert_eq!(
        found.collect::<Vec<_>>(),
        [json!(["t: [p] 2/2", "p", "6", "6"]), json!(["t: [10] 2/2", null, "4", "6"])]
    );
}

#[tokio::test]
async fn a_parallel_that_cannot_hold_is_refused() {
    let ci = Ci::new().await;
    let long = format!("{{matrix: [{{A: {}}}], count: 1}}", "x".repeat(4088));
    for (parallel, words) in [
        ("0", "must be greater than or equal to 1"),
        ("{matrix: [{A: a}], count: -1}", "must be greater than or equal to 1"),
        ("201", "must be less than or equal to 200"),
        ("{count: 201}", "must be less than or equal to 200"),
        ("{count: '3'}", "must be an integer"),
        ("{count: 2.0}", "must be an integer"),
        ("'3'", "should be an integer or a hash"),
        ("{}", "missing required keys: matrix"),
        ("{count: 2, exclude: []}", "unknown keys"),
        ("{matrix: {A: a}}", "should be an array of hashes"),
        ("{matrix: []}", "generates no jobs"),
        ("{matrix: [{A: []}]}", "generates no jobs"),
        ("{matrix: [{A: [yes]}]}", "must be quoted"),
        ("{matrix: [{A: null}]}", "should be a hash of key value pairs"),
        ("{matrix: [{A: a}], count: 201}", "generates too many jobs (maximum is 200)"),
        (&long, "too long"),
    ] {
        ci.assert_refused(&format!("a: {{script: x, parallel: {parallel}}}"), &none(), words).await;
    }
    let context = json!({"files": {"b.yml": "a: {parallel: 2}"}});
    for file in [
        "a: {trigger: p, parallel: 1}",
        "a: {trigger: p, parallel: {count: 2}}",
        ".b: {parallel: 2}\na: {extends: .b, trigger: p, parallel: {matrix: [{A: a}]}}",
        "include: b.yml\na: {trigger: p}",
    ] {
        let words = "count is not allowed on a trigger job: it cannot use \"parallel: <number>\"";
        ci.assert_refused(file, &context, words).await;
    }
}
