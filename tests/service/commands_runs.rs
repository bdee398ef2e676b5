//! `submit`, `watch` and `work` together, on the examples and on scripts of each dialect.

use std::path::Path;
use std::process::Stdio;

use legwork_tests::{PROJECT, checkout, legwork};
use serde_json::json;
use tokio::process::Command;

use crate::commands_plan::{Ran, folder_of};
use crate::http_fixture::{ONE_JOB, Stack};

impl Stack {
    pub fn command(&self, key: &str, folder: &Path, arguments: &[&str]) -> Command {
        let mut command = legwork();
        command
            .current_dir(folder)
            .env("LEGWORK_URL", self.service.url())
            .env("LEGWORK_KEY", key)
            .args(arguments);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub async fn client_command(&self, folder: &Path, arguments: &[&str]) -> Ran {
        self.command(&self.client, folder, arguments).output().await.unwrap().into()
    }

    /// Runs one runner until nothing is left for it.
    pub async fn work_off(&self, folder: &Path, executor: &[&str]) -> Ran {
        let mut command = self.command(&self.runner, folder, &["work", "--idle-exit", "0"]);
        let ran = Ran::from(command.args(executor).output().await.unwrap());
        assert_eq!(ran.code, Some(0), "{ran:?}");
        ran
    }

    pub async fn submit_file(&self, folder: &Path, file: &str) -> i64 {
        let ran = self.client_command(folder, &["submit", file, "--project", PROJECT]).await;
        ran.stdout.trim().parse().unwrap_or_else(|_| panic!("{ran:?}"))
    }
}

#[tokio::test]
async fn the_demo_ends_with_the_timeline_of_a_successful_run() {
    let demo = Command::new(checkout().join("examples/demo.sh")).env("BUILD_SECONDS", "0").output();
    let ran = Ran::from(demo.await.unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let (progress, timeline) = ran.stdout.split_once("run 1: success\n").unwrap();
    assert_eq!(progress.matches("success    build (").count(), 6);
    assert_eq!(progress.matches("built 1.4.2 for ").count(), 6);
    assert!(
        timeline.contains("build (riscv64, release)") && timeline.contains("deploy"),
        "{timeline}"
    );
}

#[tokio::test]
async fn the_gitlab_example_runs_each_test_once_on_each_database() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit_file(checkout(), "examples/gitlab/.gitlab-ci.yml").await;
    let printed = stack.work_off(checkout(), &["--shell"]).await.stdout;
    for database in ["postgres", "sqlite"] {
        for (test, shard) in "accounts billing cart checkout login search shipping"
            .split(' ')
            .zip([1, 2, 3].iter().cycle())
        {
            assert!(
                printed.contains(&format!("tested {test} on {database} in shard {shard}\n")),
                "{printed}"
            );
        }
    }
    assert_eq!((printed.lines().count(), printed.lines().last()), (15, Some("all shards passed")));
    assert_eq!(stack.sql.run_status(run).await, "success");
}

#[tokio::test]
async fn the_steps_example_keeps_its_setup_and_first_plan_in_one_batch() {
    let stack = Stack::start(&[]).await;
    let run = stack.submit_file(checkout(), "examples/steps/infrastructure.yml").await;
    let printed =
        stack.work_off(checkout(), &["--exec", "examples/steps/executor.sh"]).await.stdout;
    let (batches, pieces): (Vec<_>, Vec<_>) =
        printed.lines().map(|line| line.split_once(": ").unwrap()).unzip();
    let plans = ["plan database/production dns/production", "plan network/production"];
    assert_eq!(pieces, ["tree_builder", "indexer", plans[0], plans[1], "apply network/production"]);
    assert_eq!(batches.chunk_by(|a, b| a == b).map(<[_]>::len).collect::<Vec<_>>(), [3, 1, 1]);
    assert_eq!(stack.sql.run_status(run).await, "success");
}

#[tokio::test]
async fn github_steps_share_env_and_outputs_and_obey_their_conditions() {
    let workflow = r#"
on: push
env: {LEVEL: workflow, TOP: top}
defaults: {run: {working-directory: inner}}
jobs:
  a:
    runs-on: linux
    env: {LEVEL: job}
    outputs: {text: '${{ steps.one.outputs.text }}', soft: '${{ steps.soft.outcome }}'}
    steps:
      - id: one
        run: |
          printf 'text<<END\na=b\nc\nEND\n' >> "$GITHUB_OUTPUT"
          echo "LATER=$TOP $LEVEL ${PWD##*/} ${LEGWORK_KEY:-no key}" >> "$GITHUB_ENV"
      - {id: soft, run: exit 9, continue-on-error: true}
      - {run: 'echo "$LATER $LEVEL"; false; echo not after a failure', env: {LEVEL: '${{ env.TOP }}-step'}}
      - run: echo skipped
      - {if: failure(), run: echo cleaned up}
  b:
    runs-on: linux
    steps: [{run: echo half done}, {uses: actions/cache@v4}]
"#;
    let (stack, folder) =
        (Stack::start(&[]).await, folder_of(&[("ci.yml", workflow), ("inner/file", "")]));
    let run = stack.submit_file(folder.path(), "ci.yml").await;
    let ran = stack.work_off(folder.path(), &["--shell"]).await;
    assert_eq!(ran.stdout, "top job inner no key top-step\ncleaned up\n");
    assert!(ran.stderr.contains("actions/cache@v4"), "{ran:?}");
    let jobs = stack.sql.jobs(run).await;
    assert_eq!([&jobs[0].status, &jobs[1].status], ["failure", "failure"]);
    assert_eq!(jobs[0].outputs, json!({"text": "a=b\nc", "soft": "failure"}));
}

#[tokio::test]
async fn gitlab_scripts_get_their_variables_and_report_their_exit_code() {
    let pipeline = r#"
a:
  variables: {URL: 'https://${HOST}/$$$LEGWORK_KEY', HOST: $CI_JOB_NAME.test, RAW: {value: $HOST, expand: false}}
  allow_failure: {exit_codes: 7}
  before_script: [export SHARED='it''s shared']
  script: [['echo "$URL $RAW $SHARED"'], false && true, if true; then, (exit 7), fi, echo not after a failure]
  after_script: ['echo "$CI_JOB_STATUS ${SHARED:-apart}"', 'false']
"#;
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[(".gitlab-ci.yml", pipeline)]));
    let run = stack.submit_file(folder.path(), ".gitlab-ci.yml").await;
    assert_eq!(
        stack.work_off(folder.path(), &["--shell"]).await.stdout,
        "https://a.test/$ $HOST its shared\nfailed apart\n"
    );
    assert!(stack.sql.job(run, "a").await.allowed_failure);
    assert_eq!(stack.sql.run_status(run).await, "success");
}

#[tokio::test]
async fn watch_prints_plain_lines_and_exits_as_the_run_does() {
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[("ci.yml", ONE_JOB)]));
    for (result, code) in [("success", 0), ("failure", 1)] {
        let watching = ["submit", "ci.yml", "--project", PROJECT, "--request", result, "--watch"];
        let (ran, run) = tokio::join!(stack.client_command(folder.path(), &watching), async {
            let job =
                crate::http_fixture::jobs_of(stack.park(&stack.runner).await.unwrap()).remove(0);
            stack.complete(&job, result).await;
            job.run
        });
        assert_eq!(ran.code, Some(code), "{ran:?}");
        assert!(
            ran.stdout.starts_with(&format!("{run}\n")) && !ran.stdout.contains('\x1b'),
            "{ran:?}"
        );
        assert!(
            ran.stdout
                .split_once(&format!("{result}    build  on runner\nrun {run}: {result}\n"))
                .is_some_and(|(_, timeline)| timeline.contains("build")),
            "{ran:?}"
        );
        assert!(
            stack
                .client_command(folder.path(), &watching)
                .await
                .stdout
                .starts_with(&format!("{run}\n"))
        );
    }
    let unknown = stack.client_command(folder.path(), &["watch", "987"]).await;
    assert!(unknown.code == Some(1) && unknown.stderr.contains("404"), "{unknown:?}");
}

#[tokio::test]
async fn watch_names_the_workspaces_that_failed_beside_the_runners_message() {
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[]));
    let workspaces = json!([{"dir": "dns", "name": "prod"}, {"dir": "net", "name": "prod"}]);
    let step = json!({"kind": "apply", "ref": "main", "results": true, "workspaces": workspaces});
    let run = stack.sql.submit_steps(&json!({"steps": [step]}), true).await;
    let token = stack.claim(1).await.remove(0).token;
    for (dir, status) in [("other", 422), ("dns", 204)] {
        let outputs = json!({"workspaces": [{"dir": dir, "name": "prod", "result": "success"}]});
        let body =
            json!({"token": token, "result": "failure", "outputs": outputs, "message": "no disk"});
        assert_eq!(stack.as_runner("/v1/complete", body).await.status, status);
    }
    let ran = stack.client_command(folder.path(), &["watch", &run.to_string()]).await;
    assert!(ran.stdout.contains(r#"the workspace "net/prod" failed, no disk"#), "{ran:?}");
}

#[tokio::test]
async fn submit_shows_a_wrong_file_with_its_line() {
    let (stack, folder) = (
        Stack::start(&[]).await,
        folder_of(&[("ci.yml", &ONE_JOB.replace("runs-on", "needs: c, runs-on"))]),
    );
    let ran =
        stack.client_command(folder.path(), &["submit", "ci.yml", "--project", PROJECT]).await;
    assert!(
        ran.code == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("  2 | jobs:"),
        "{ran:?}"
    );
}

#[tokio::test]
async fn steps_that_cannot_be_run_fail_with_the_cause() {
    let workflow = "
jobs:
  no-list: {runs-on: linux, steps: {run: 'true'}}
  forgiven:
    runs-on: linux
    steps: [{run: 'true', working-directory: nope, continue-on-error: true}, {run: echo went on}]";
    let (stack, folder) = (Stack::start(&[]).await, folder_of(&[("ci.yml", workflow)]));
    let run = stack.submit_file(folder.path(), "ci.yml").await;
    let ran = stack.work_off(folder.path(), &["--shell"]).await;
    assert!(ran.stderr.contains("expected a list") && ran.stderr.contains("in ./nope"), "{ran:?}");
    assert_eq!(ran.stdout, "went on\n");
    let jobs = stack.sql.jobs(run).await;
    assert_eq!([&jobs[0].status, &jobs[1].status], ["failure", "success"]);
}
