//! `legwork plan`, help and completions: the commands that need no service.

use std::path::Path;

use legwork_tests::{checkout, legwork};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http_fixture::ONE_JOB;

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

pub async fn run_in(folder: &Path, arguments: &str) -> Ran {
    legwork().current_dir(folder).args(arguments.split(' ')).output().await.unwrap().into()
}

pub fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

async fn planned(folder: &Path, arguments: &str, column: &str) -> Value {
    let ran = run_in(folder, &format!("plan --json {arguments}")).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    serde_json::from_str::<Vec<Value>>(&ran.stdout)
        .unwrap()
        .iter()
        .map(|row| row[column].clone())
        .collect()
}

#[tokio::test]
async fn each_example_is_planned_in_the_dialect_that_it_is_written_in() {
    let ran = run_in(checkout(), "plan examples/github/computed-matrix.yml").await;
    let table = "\
JOB     LABELS  NEEDS  NOTE
setup   linux
build           setup  expands when its needs end
deploy  linux   build
";
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(0), table));
    assert_eq!(
        planned(checkout(), "examples/gitlab/.gitlab-ci.yml", "name").await[4],
        "test: [sqlite] 2/3"
    );
    assert_eq!(
        planned(checkout(), "examples/steps/infrastructure.yml", "batch").await,
        json!([1, 1, 1, 2, 3])
    );
    let forced =
        run_in(checkout(), "plan examples/steps/infrastructure.yml --dialect github").await;
    assert!(forced.code == Some(1) && forced.stderr.contains("batch_runs"), "{forced:?}");
}

#[tokio::test]
async fn a_context_feeds_expressions_even_with_a_bom_and_crlf() {
    let workflow = "\u{feff}on: push\r\njobs:\r\n  t:\r\n    runs-on: ${{ vars.os }}\r\n    steps: [{run: x}]\r\n";
    let folder = folder_of(&[
        ("ci.yml", workflow),
        ("context.json", "\u{feff}{\"vars\":\r\n{\"os\": \"bsd\"}}"),
    ]);
    assert_eq!(
        planned(folder.path(), "ci.yml --context context.json", "labels").await,
        json!([["bsd"]])
    );
}

#[tokio::test]
async fn every_mistake_is_shown_with_its_line_and_a_caret() {
    let workflow = "on: push\njobs:\n  a:\n    runs-on: x\n    stepz: []\n  b: {name: 日本, runs-on: x, needs: c, steps: [{run: x}]}\n";
    let ran = run_in(folder_of(&[("ci.yml", workflow)]).path(), "plan ci.yml").await;
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""));
    assert!(ran.stderr.contains("error: ci.yml:5:5: job \"a\": "), "{}", ran.stderr);
    assert!(ran.stderr.contains("  5 |     stepz: []\n    |     ^\n"), "{}", ran.stderr);
    let under_c = " ".repeat("  b: {name: WIDE, runs-on: x, needs: ".len());
    assert!(ran.stderr.contains(&format!("\n    | {under_c}^\n")), "{}", ran.stderr);
}

#[tokio::test]
async fn a_file_that_was_pasted_or_saved_oddly_is_refused_with_the_cause() {
    for (text, words) in [
        (format!("name:\u{a0}pasted\n{ONE_JOB}").as_str(), "line 1 has a no-break space"),
        ("a:\n  script: x\n  variables:\n    A:\u{a0}b", "line 4 has a no-break space"),
        ("a:\r  script: x\r  stage: none\r", "  3 |   stage: none\n"),
        ("\u{feff}\n", "ci.yml is empty"),
    ] {
        let ran = run_in(folder_of(&[("ci.yml", text)]).path(), "plan ci.yml").await;
        assert!(ran.code == Some(1) && ran.stderr.contains(words), "{ran:?}");
    }
}

#[tokio::test]
async fn a_name_cannot_steer_the_terminal() {
    let workflow = ONE_JOB.replace("runs-on", r#"name: "a\e[2J\nb\u200e\u200f\u061cé", runs-on"#);
    let folder = folder_of(&[("ci.yml", &workflow)]);
    let ran = run_in(folder.path(), "plan ci.yml").await;
    assert!(ran.stdout.contains(r"a\u{1b}[2J\nb\u{200e}\u{200f}\u{61c}é"), "{ran:?}");
    let ran = run_in(folder.path(), "plan ci.yml --json").await;
    assert!(ran.stdout.contains(r"a\u001b[2J\nb\u200e\u200f\u061cé"), "{ran:?}");
}

#[tokio::test]
async fn called_and_included_files_come_from_the_repository() {
    let calling = |name: &str| {
        format!(
            "on: [push, workflow_call]\njobs: {{{name}: {{uses: ./.github/workflows/{name}.yml}}}}"
        )
    };
    let folder = folder_of(&[
        (".github/workflows/ci.yml", &calling("outer")),
        (".github/workflows/outer.yml", &calling("inner")),
        (".github/workflows/inner.yml", &ONE_JOB.replace("push", "workflow_call")),
        (".gitlab-ci.yml", "include: [ci/a.yml, '/more/**.yml']"),
        ("ci/b.yml", "b: {script: x}"),
        ("ci/a.yml", "a: {script: x}"),
        ("ci/deep/left-out.yml", "left-out: {script: x}"),
        ("more/deep/c.yml", "include: ci/*.yml\nc: {script: x}"),
    ]);
    assert_eq!(
        planned(&folder.path().join(".github/workflows"), "ci.yml", "name").await,
        json!(["outer / inner / build"])
    );
    assert_eq!(planned(folder.path(), ".gitlab-ci.yml", "name").await, json!(["a", "b", "c"]));
}

#[tokio::test]
async fn no_file_outside_the_repository_is_read() {
    for include in ["../outside.yml", "link.yml", "l*.yml"] {
        let folder = folder_of(&[
            ("outside.yml", "private: {script: x}"),
            ("repo/.gitlab-ci.yml", &format!("include: {include}")),
        ]);
        std::os::unix::fs::symlink("../outside.yml", folder.path().join("repo/link.yml")).unwrap();
        let ran = run_in(folder.path(), "plan repo/.gitlab-ci.yml").await;
        assert!(
            ran.code == Some(1)
                && ran.stdout.is_empty()
                && ran.stderr.contains("outside the repository"),
            "{ran:?}"
        );
    }
}

#[tokio::test]
async fn each_command_has_examples_and_completions() {
    let completions = run_in(checkout(), "completions bash").await.stdout;
    for command in ["serve", "plan", "submit", "watch", "work", "completions"] {
        assert!(
            run_in(checkout(), &format!("{command} --help"))
                .await
                .stdout
                .contains(&format!("\n  legwork {command} "))
        );
        assert!(completions.contains(command));
    }
}

#[tokio::test]
async fn exists_looks_at_the_files_that_git_does_not_ignore() {
    let pipeline = "image: {name: x}
a: {script: x, rules: [{exists: [Dockerfile]}]}
b: {script: x, rules: [{exists: [build/*]}]}
include: {local: c.yml, rules: [{exists: [c.yml]}]}";
    let folder = folder_of(&[
        (".gitlab-ci.yml", pipeline),
        (".git/HEAD", ""),
        (".gitignore", "build"),
        ("build/out", ""),
        ("Dockerfile", ""),
        ("c.yml", "c: {script: x}"),
    ]);
    assert_eq!(planned(folder.path(), ".gitlab-ci.yml", "name").await, json!(["c", "a"]));
}

#[tokio::test]
async fn a_wrong_matrix_gets_a_caret_and_a_missing_call_a_note() {
    let workflow = "\
jobs:
  a:
    runs-on: x
    strategy: {matrix: {os: []}}
  b: {uses: ./.github/workflows/none.yml}";
    let ran = run_in(folder_of(&[("ci.yml", workflow)]).path(), "plan ci.yml").await;
    let caret = format!("  4 |     strategy: {{matrix: {{os: []}}}}\n    | {}^", " ".repeat(28));
    assert!(ran.stderr.contains(&caret) && ran.stderr.contains("none.yml"), "{ran:?}");
    assert_eq!(ran.code, Some(1));
}
