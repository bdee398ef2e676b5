//! `changes` and `exists` beyond plain globs: another ref, another project, and `regexp`.

use legwork_tests::PROJECT;
use serde_json::{Value, json};

use crate::fixture::{Ci, none};

fn with_rule(rule: &str) -> String {
    format!("a: {{script: x, rules: [{{{rule}}}]}}")
}

async fn holds(ci: &Ci, rule: &str, context: &Value) -> bool {
    ci.plan(&with_rule(rule), context).await.len() == 1
}

fn changes_matching(regexp: &str) -> String {
    format!("changes: {{regexp: {}}}", json!(regexp))
}

#[tokio::test]
async fn compare_to_looks_at_the_changes_since_its_ref() {
    let ci = Ci::new().await;
    let context = json!({
        "variables": {"TRUNK": "main"},
        "changes": ["web/app.js"],
        "changes_since": {"main": ["api/main.c"], "1234567": []},
    });
    for (changes, expected) in [
        ("{paths: [api/*], compare_to: main}", true),
        ("{paths: [web/*], compare_to: $TRUNK}", false),
        ("{regexp: '^web', compare_to: main}", false),
        ("{paths: ['**/*'], compare_to: 1234567}", false),
        ("{paths: [none], compare_to: stable}", true),
        ("[api/*]", false),
    ] {
        assert_eq!(
            holds(&ci, &format!("changes: {changes}"), &context).await,
            expected,
            "{changes}"
        );
    }
    let rule = "changes: {paths: [api/*], compare_to: main}";
    assert!(!holds(&ci, rule, &json!({"changes": ["web/app.js"]})).await);
    let wrong = json!({"changes_since": {"main": "api/main.c"}});
    ci.assert_refused(&with_rule(rule), &wrong, "a list of paths").await;
}

#[tokio::test]
async fn exists_looks_in_the_project_that_it_names() {
    let ci = Ci::new().await;
    let context = json!({
        "variables": {"KIT": "g/kit", "CI_PROJECT_PATH": "g/own"},
        "paths": ["Makefile", "man/A::B.3", "g/kit:flag", "g/kit:src/a.go", "g/kit:old@v1"],
    });
    for (exists, expected) in [
        ("{paths: [flag], project: $KIT}", true),
        ("{paths: [src/], project: g/kit}", true),
        (r"{regexp: '\Asrc/', project: g/kit}", true),
        ("{paths: [Makefile], project: g/kit}", false),
        ("{paths: [Makefile], project: g/other}", false),
        ("{paths: [Makefile], project: g/own}", true),
        ("{paths: [old], project: g/kit, ref: v1}", true),
        ("{paths: [flag], project: g/kit, ref: v1}", false),
        ("{paths: [flag], project: g/kit, ref: v2}", true),
        ("['**/*.go']", false),
        ("{regexp: flag}", false),
        ("['man/*.3']", true),
    ] {
        assert_eq!(holds(&ci, &format!("exists: {exists}"), &context).await, expected, "{exists}");
    }
    let rule = "exists: {paths: [Makefile], project: g/kit}";
    assert!(holds(&ci, rule, &json!({"paths": ["Makefile"]})).await);
}

#[tokio::test]
async fn an_includes_exists_looks_beside_its_file_and_a_jobs_in_the_pipelines_project() {
    let theirs = "
include:
  - {local: flag.yml, rules: [{exists: [flag]}]}
  - {local: make.yml, rules: [{exists: [Makefile]}]}
job-sees-flag: {script: x, rules: [{exists: [flag]}]}
job-sees-make: {script: x, rules: [{exists: [Makefile]}]}";
    let context = json!({"paths": ["Makefile", "g/kit:flag"], "files": {
        "g/kit:a.yml": theirs,
        "g/kit:flag.yml": "include-sees-flag: {script: x}",
        "g/kit:make.yml": "include-sees-make: {script: x}",
    }});
    let names = Ci::new().await.names("include: {project: g/kit, file: a.yml}", &context).await;
    assert_eq!(names, "include-sees-flag|job-sees-make");
}

#[tokio::test]
async fn a_regexp_is_read_as_ruby_reads_it() {
    let ci = Ci::new().await;
    let long = "a/".repeat(200);
    for (regexp, found, missed) in [
        (r"\.rs\z", "src/a.rs", "src/a.rs.md"),
        (r"\A(?!docs/).*", "src/docs/a", "docs/a"),
        (r"\A(?!.*\.md\z)", "a.md.rs", "é/a.md"),
        (r"\A(?=.*test)(?=.*src/)", "src/test", "test"),
        (r"(?<!_test|é)\.go$", "a.go", "a_test.go"),
        (r"(?<=\Asrc/)\w+\.c\Z", "src/a_1.c\n", "src/é.c"),
        (r"^b$", "a\nb", "ab"),
        (r"(?m)a.b", "a\nb", "ab"),
        (r"a.b", "aéb", "a\nb"),
        (r"(?i)\Areadme\b", "README.md", "READMEs"),
        (r"\A\h{2,3}?[^\d/]\z", "fF0x", "fF00x"),
        (r"\A[a-z&&[^aeiou]]+\z", "xyz", "xaz"),
        (r"\A(?<name>\w+)/\k<name>\.c", "lib/lib.c", "lib/app.c"),
        (r"\A(?>a|ab)c|\Ax++x", "ac", "abc"),
        (r"(?x) \A $DIR / (?: a | b ) ", "src/b", "src/c"),
        (r"\A(?:[^/]*/?)*\.md\z", "a/b.md", &long),
    ] {
        for (path, expected) in [(found, true), (missed, false)] {
            let context = json!({"changes": [path], "variables": {"DIR": "src"}});
            let holds = holds(&ci, &changes_matching(regexp), &context).await;
            assert_eq!(holds, expected, "{regexp} on {path:?}");
        }
    }
    assert!(holds(&ci, &changes_matching("x"), &none()).await);
    for (rule, words) in [
        (changes_matching("(a"), "regexp is invalid"),
        (changes_matching("[z-a]"), "does not compile"),
        (changes_matching(r"(a)\2"), "regexp is invalid"),
        (changes_matching(r"(a\g<1>?)"), "recursion"),
        (changes_matching(&"a".repeat(256)), "maximum is 255"),
        ("exists: {regexp: a, paths: [a]}".to_owned(), "exactly one of"),
        ("exists: {project: g/p}".to_owned(), "`paths` or `regexp`"),
    ] {
        ci.assert_refused(&with_rule(&rule), &none(), words).await;
    }
}

#[tokio::test]
async fn a_regexp_searches_a_large_repository_and_a_hopeless_one_meets_a_limit() {
    let ci = Ci::new().await;
    let paths: Vec<_> = (0..20_000).map(|n| format!("docs/chapter-{n}/index.md")).collect();
    assert!(!holds(&ci, &changes_matching(r"\A(?!.*\.md\z)"), &json!({"changes": paths})).await);
    let context = json!({"changes": ["a".repeat(100_000)]});
    for regexp in ["((a{999}){999}){999}", "(?:a?){9999}b", r"(a*)(a*)\1\2b"] {
        let file = with_rule(&changes_matching(regexp));
        let refusal = ci.try_submit(PROJECT, &file, "gitlab", &context).await.unwrap_err();
        assert_eq!(refusal.sqlstate, "54000", "{regexp}: {}", refusal.message);
    }
}
