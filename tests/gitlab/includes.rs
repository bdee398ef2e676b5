//! Which files a pipeline lacks, and the names under which those of other projects are supplied.

use serde_json::{Value, json};

use crate::fixture::{Ci, assert_none, none};

/// Each row of `missing_files`, with a dash for a null.
async fn missing(ci: &Ci, file: &str, context: &Value) -> Vec<String> {
    let sql = "SELECT ARRAY(
        SELECT concat_ws(' ', name, kind, coalesce(project, '-'), coalesce(ref, '-'), path)
        FROM legwork.missing_files($1, 'gitlab', $2::text::json))";
    ci.value(sql, &[&file, &context.to_string()]).await
}

async fn needed(ci: &Ci, file: &str, context: &Value) -> Vec<String> {
    let sql = "SELECT ARRAY(SELECT legwork.needed_files($1, 'gitlab', $2::text::json))";
    ci.value(sql, &[&file, &context.to_string()]).await
}

#[tokio::test]
async fn every_kind_of_include_is_given_in_its_parts() {
    let ci = Ci::new().await;
    let file = "
include:
  - /ci/a.yml
  - ci/a.yml
  -
  - local: more/*.yml
  - {project: g/p, file: [/b.yml, c.yml], ref: $TRACK}
  - {project: g/p, file: b.yml}
  - {project: g/p, file: b.yml, ref: 7}
  - component: git.example/acme/kit/lint@~latest
  - https://example.com/d.yml
  - template: Go.gitlab-ci.yml";
    let context = json!({"variables": {"TRACK": "release/7"}});
    let rows = [
        "ci/a.yml local - - ci/a.yml",
        "more/*.yml local - - more/*.yml",
        "g/p:b.yml@release/7 project g/p release/7 b.yml",
        "g/p:c.yml@release/7 project g/p release/7 c.yml",
        "g/p:b.yml project g/p - b.yml",
        "g/p:b.yml@7 project g/p 7 b.yml",
        "git.example/acme/kit/lint@~latest component git.example/acme/kit ~latest templates/lint.yml",
        "https://example.com/d.yml remote - - https://example.com/d.yml",
        "Go.gitlab-ci.yml template - - Go.gitlab-ci.yml",
    ];
    assert_eq!(missing(&ci, file, &context).await, rows);
    assert_eq!(
        needed(&ci, file, &context).await[2..5],
        ["g/p:b.yml", "g/p:c.yml", "git.example/acme/kit/lint@~latest"]
    );
}

#[tokio::test]
async fn a_projects_files_and_their_local_includes_are_read_at_the_ref() {
    let ci = Ci::new().await;
    let file = "include: [{project: g/p, ref: v1, file: a.yml}]";
    let mut context = json!({"files": {
        "g/p:a.yml@v1": "include: [b.yml, 'more/*']",
        "g/p:more/c.yml@v1": "at-v1: {script: x}",
        "g/p:more/c.yml@v2": "at-v2: {script: x}",
        "g/p:more/d.yml": "at-head: {script: x}",
        "b.yml": "ours: {script: x}",
    }});
    let wildcard = "g/p:more/*@v1 project g/p v1 more/*";
    assert_eq!(missing(&ci, file, &context).await, ["g/p:b.yml@v1 project g/p v1 b.yml", wildcard]);
    assert_eq!(needed(&ci, file, &context).await, ["g/p:b.yml", "g/p:more/*"]);
    context["files"]["g/p:b.yml@v1"] = "theirs: {script: x}".into();
    assert_eq!(missing(&ci, file, &context).await, [wildcard]);
    assert_eq!(ci.names(file, &context).await, "theirs|at-v1");
    ci.assert_refused(file, &none(), r#""g/p:a.yml@v1" does not exist"#).await;
}

#[tokio::test]
async fn a_name_without_the_ref_serves_unless_it_may_hold_another_file() {
    let ci = Ci::new().await;
    let one = "include: [{project: g/p, ref: v1, file: a.yml}]";
    let mut context = json!({"files": {"g/p:a.yml": "head: {script: x}"}});
    assert_eq!(ci.names(one, &context).await, "head");
    assert_none(&missing(&ci, one, &context).await);
    assert_none(&needed(&ci, one, &context).await);

    let both = "include: [{project: g/p, ref: v1, file: a.yml}, {project: g/p, file: a.yml}]";
    let with_inputs = "include: [{project: g/p, ref: v1, file: a.yml, inputs: {new: 1}}]";
    for file in [both, with_inputs] {
        assert_eq!(missing(&ci, file, &context).await, ["g/p:a.yml@v1 project g/p v1 a.yml"]);
    }
    context["files"]["g/p:a.yml@v1"] = "old: {script: x}".into();
    assert_eq!(ci.names(both, &context).await, "old|head");
}

#[tokio::test]
async fn a_components_local_include_is_its_projects_at_its_version() {
    let ci = Ci::new().await;
    let file = "include: [{component: git.example/acme/kit/build@2}]";
    let mut context = json!({"files": {"git.example/acme/kit/build@2": "include: base.yml"}});
    let row = "git.example/acme/kit:base.yml@2 component git.example/acme/kit 2 base.yml";
    assert_eq!(needed(&ci, file, &context).await, ["base.yml"]);
    context["files"]["base.yml"] = "ours: {script: x}".into();
    assert_none(&needed(&ci, file, &context).await);
    assert_eq!(ci.names(file, &context).await, "ours");
    assert_eq!(missing(&ci, file, &context).await, [row]);
    context["files"]["git.example/acme/kit:base.yml@2"] = "theirs: {script: x}".into();
    assert_none(&missing(&ci, file, &context).await);
    assert_eq!(ci.names(file, &context).await, "theirs");
}

#[tokio::test]
async fn a_remote_file_must_have_the_hash_that_integrity_gives() {
    let ci = Ci::new().await;
    let text = "a: {script: x}";
    let hash: String = ci.value("SELECT encode(sha256($1::text::bytea), 'base64')", &[&text]).await;
    let file =
        format!("include: {{remote: 'https://example.com/a.yml', integrity: 'sha256-{hash}'}}");
    let with = |text: &str| json!({"files": {"https://example.com/a.yml": text}});
    assert_eq!(ci.names(&file, &with(text)).await, "a");
    ci.assert_refused(&file, &with("a: {script: y}"), "failed integrity check").await;
}
