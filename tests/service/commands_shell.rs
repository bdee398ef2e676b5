//! `legwork work --shell` on GitHub jobs: checkouts, and what it refuses.

use std::path::Path;

use legwork_tests::PROJECT;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::commands_plan::folder_of;
use crate::http_fixture::Stack;

/// Runs a script in the folder, as a git user with no settings, and gives what it printed.
pub fn with_git(folder: &Path, script: &str) -> String {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "test");
        shell.env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A server with one repository, and the context of a push of the second of its three commits.
fn forge() -> (TempDir, Value) {
    let server = folder_of(&[("acme/web/file", "")]);
    let history = "git init -qb main; ln -s .. out
        for n in 1 2 3; do echo $n > file; git add .; git commit -qm $n; git tag v$n; done
        git branch old v1; git rev-parse v2";
    let sha = with_git(&server.path().join("acme/web"), history);
    let url = format!("file://{}", server.path().display());
    let github =
        json!({"server_url": url, "repository": "acme/web", "ref": "refs/heads/main", "sha": sha});
    (server, json!({"github": github}))
}

impl Stack {
    async fn why_of(&self, run: i64) -> String {
        self.sql.value("SELECT legwork.why(id) FROM legwork.jobs WHERE run = $1", &[&run]).await
    }

    async fn submit_steps(&self, steps: &str, context: &Value) -> i64 {
        let workflow = format!("jobs: {{a: {{runs-on: linux, steps: [{steps}]}}}}");
        self.sql.try_submit(PROJECT, &workflow, "github", context).await.unwrap()
    }
}

#[tokio::test]
async fn a_checkout_gives_the_runs_commit_in_a_folder_that_goes_with_the_job() {
    let (stack, (_server, context)) = (Stack::start(&[]).await, forge());
    let show = r#"{run: 'cd ./*b 2>/dev/null || test "$PWD" = "$GITHUB_WORKSPACE"; test ! -e left; touch left;
        echo $(cat file) $(git rev-list --count HEAD) $(git branch --show-current) $(git tag)'}"#;
    let cases = [
        ("", "2 1 main"),
        ("persist-credentials: false, Fetch-Depth: 0", "2 2 main v1 v2 v3"),
        ("ref: old, path: a b", "1 1 old"),
        ("ref: '${{ ''v3'' }}', fetch-depth: 2", "3 2 v3"),
    ];
    for (with, _) in cases {
        let steps = format!("{{uses: actions/checkout@v4, with: {{{with}}}}}, {show}");
        stack.submit_steps(&steps, &context).await;
    }
    stack.submit_steps("{run: ls}", &context).await;
    let (folder, temp) = (folder_of(&[("own", "")]), folder_of(&[]));
    let mut work =
        stack.command(&stack.runner, folder.path(), &["work", "--shell", "--idle-exit", "0"]);
    let ran = work.env("TMPDIR", temp.path()).output().await.unwrap();
    let expected: String = cases.iter().map(|(_, shown)| format!("{shown}\n")).collect();
    assert_eq!(String::from_utf8_lossy(&ran.stdout), expected + "own\n", "{ran:?}");
    assert_eq!(temp.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_checkout_takes_its_inputs_as_text_and_stays_in_the_jobs_folder() {
    let (stack, (_server, context), folder) = (Stack::start(&[]).await, forge(), folder_of(&[]));
    for (with, sha, words) in [
        ("ref: '--upload-pack=true'", "", "expected a branch"),
        ("ref: 'main:refs/heads/other'", "", "expected a branch"),
        ("ref: '$(false)'", "", "remote ref $(false)"),
        ("path: ../beside", "", "inside the job's own"),
        ("path: out/beside", "", "inside the job's own"),
        ("fetch-depth: all", "", "expected a whole number"),
        ("", "--all", "expected the hash"),
    ] {
        let mut context = context.clone();
        context["github"]["sha"] = sha.into();
        let steps = format!(
            "{{uses: actions/checkout@v4}}, {{uses: actions/checkout@v4, with: {{{with}}}}}"
        );
        let run = stack.submit_steps(&steps, &context).await;
        let ran = stack.work_off(folder.path(), &["--shell"]).await;
        assert!(ran.stderr.contains(words), "{with}: {ran:?}");
        assert!(stack.why_of(run).await.contains("actions/checkout@v4"), "{with}");
        assert_eq!(stack.sql.run_status(run).await, "failure");
    }
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_by_name_before_any_step_runs() {
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[]));
    for (step, words) in [
        ("{uses: actions/setup-go@v5}", "actions/setup-go@v5"),
        ("{uses: actions/checkout@v4, with: {lfs: true}}", "\"lfs\""),
        ("{uses: actions/checkout@v4}", "github.server_url"),
        ("{run: x, background: true}", "\"background\""),
        ("{parallel: [{run: x}]}", "\"parallel\""),
        ("{run: x, if: \"hashFiles('a') == ''\"}", "hashFiles"),
        ("{run: x, env: {KEY: \"${{ hashfiles('a') }}\"}}", "hashFiles"),
    ] {
        let run = stack.submit_steps(&format!("{{run: echo began}}, {step}"), &json!({})).await;
        let ran = stack.work_off(folder.path(), &["--shell"]).await;
        assert!(ran.stdout.is_empty() && ran.stderr.contains(words), "{step}: {ran:?}");
        let why = stack.why_of(run).await;
        assert!(why.contains(words.trim_matches('"')), "{why}");
        assert_eq!(stack.sql.run_status(run).await, "failure");
    }
}

#[tokio::test]
async fn a_called_job_has_its_own_id_the_event_file_and_a_shell_with_quotes() {
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[]));
    let called = r#"
on: workflow_call
jobs:
  inner:
    runs-on: linux
    steps:
      - shell: sh -c "bash -e {0}"
        run: echo ${{ github.job }} hashFiles $(cat "$GITHUB_EVENT_PATH")"#;
    let context =
        json!({"github": {"event": {"a": 1}}, "files": {".github/workflows/b.yml": called}});
    let workflow = "jobs: {outer: {uses: ./.github/workflows/b.yml}}";
    stack.sql.try_submit(PROJECT, workflow, "github", &context).await.unwrap();
    let ran = stack.work_off(folder.path(), &["--shell"]).await;
    assert_eq!(ran.stdout, "inner hashFiles {\"a\":1}\n", "{ran:?}");
}
