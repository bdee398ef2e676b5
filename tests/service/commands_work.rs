//! `legwork work --exec`: what the program gets, and what becomes of it when things go wrong.

use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use legwork_tests::{Service, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Child;

use crate::commands_plan::{Ran, folder_of};
use crate::http_fixture::{ONE_JOB, Stack, matrix_of};

fn executor(script: &str) -> TempDir {
    let folder = folder_of(&[("executor", &format!("#!/bin/sh\n{script}"))]);
    std::fs::set_permissions(folder.path().join("executor"), PermissionsExt::from_mode(0o755))
        .unwrap();
    folder
}

/// A runner whose job has a process in the background, and goes on until the file `finish` appears.
struct Busy {
    stack: Stack,
    run: i64,
    runner: Child,
    folder: TempDir,
    background: String,
}

impl Busy {
    async fn start(lease: &str) -> Self {
        Self::with(lease, &[]).await
    }

    async fn with(lease: &str, flags: &[&str]) -> Self {
        let stack = Stack::start(&["--lease", lease]).await;
        let folder =
            executor("sleep 300 & echo $! >> started; until [ -e finish ]; do sleep 0.05; done");
        let run = stack.submit(ONE_JOB).await;
        let runner = stack
            .command(&stack.runner, folder.path(), &["work", "--exec", "./executor"])
            .args(flags)
            .spawn()
            .unwrap();
        let started = || std::fs::read_to_string(folder.path().join("started")).unwrap_or_default();
        eventually("the job has started", async || started().ends_with('\n')).await;
        Self { background: started(), stack, run, runner, folder }
    }

    async fn until_its_processes_are_gone(&self) {
        let status = || std::fs::read_to_string(format!("/proc/{}/stat", self.background.trim()));
        eventually("the job's processes are gone", async || {
            status().map_or(true, |status| status.contains(") Z "))
        })
        .await;
    }

    async fn until_the_run_is(&self, status: &str) {
        eventually(&format!("the run is {status}"), async || {
            self.stack.sql.run_status(self.run).await == status
        })
        .await;
    }

    fn signal(&self, signal: Signal) {
        let id = self.runner.id().unwrap().try_into().unwrap();
        kill_process(Pid::from_raw(id).unwrap(), signal).unwrap();
    }

    async fn restart_service(&mut self, lease: &str) {
        let arguments = ["--listen", self.stack.service.address(), "--lease", lease];
        self.stack.service = Service::start(&self.stack.service_url, &arguments).await;
    }
}

#[tokio::test]
async fn the_program_gets_the_payload_but_no_key_and_gives_outputs_and_a_result() {
    let stack = Stack::start(&[]).await;
    let folder = executor(
        r#"env; cat "$1"
        case $(jq .matrix.n "$LEGWORK_PAYLOAD") in
          1) echo "{\"name\": \"$LEGWORK_JOB_NAME\"}" > "$LEGWORK_OUTPUTS" ;;
          2) exit 3 ;;
          3) echo nonsense > "$2" ;;
          4) printf '{"big": "%01100000d"}' 0 > "$2" ;;
        esac"#,
    );
    let run = stack.submit(&matrix_of(5, "fail-fast: false")).await;
    let ran = stack.work_off(folder.path(), &["--exec", "./executor"]).await;
    assert_eq!(
        stack.sql.statuses(run).await.values().collect::<Vec<_>>(),
        ["success", "failure", "failure", "failure", "success"]
    );
    assert_eq!(stack.sql.jobs(run).await[0].outputs, json!({"name": "build (1)"}));
    assert!(ran.stderr.contains("not a JSON object"), "{}", ran.stderr);
    assert!(!ran.stdout.contains(&stack.runner) && !ran.stderr.contains(&stack.runner));
}

#[tokio::test]
async fn a_wrong_program_or_key_stops_the_runner_before_any_job_suffers() {
    let (stack, folder) = (Stack::start(&[]).await, executor(""));
    let run = stack.submit(ONE_JOB).await;
    for (key, program, words) in
        [(&stack.runner, "./missing", "./missing"), (&stack.client, "./executor", "403")]
    {
        let ran = Ran::from(
            stack.command(key, folder.path(), &["work", "--exec", program]).output().await.unwrap(),
        );
        assert!(ran.code == Some(1) && ran.stderr.contains(words), "{ran:?}");
    }
    assert_eq!(stack.sql.run_status(run).await, "queued");
}

#[tokio::test]
async fn a_cancel_stops_every_process_of_the_job() {
    let busy = Busy::start("4").await;
    busy.stack.sql.cancel(busy.run).await;
    busy.until_the_run_is("cancelled").await;
    busy.until_its_processes_are_gone().await;
}

#[tokio::test]
async fn a_fenced_job_is_killed_when_its_lease_cannot_be_renewed() {
    let mut busy = Busy::with("3", &["--fence"]).await;
    busy.stack.service.kill().await;
    busy.until_its_processes_are_gone().await;
    busy.restart_service("600").await;
    busy.until_the_run_is("failure").await;
}

#[tokio::test]
async fn a_job_sits_out_an_outage_that_is_longer_than_its_lease() {
    let mut busy = Busy::start("3").await;
    busy.stack.service.kill().await;
    let sql = "SELECT lease_until + '0.5 s' < clock_timestamp() FROM legwork.jobs";
    eventually("the lease has run out", async || busy.stack.sql.value(sql, &[]).await).await;
    busy.restart_service("600").await;
    std::fs::write(busy.folder.path().join("finish"), "").unwrap();
    busy.until_the_run_is("success").await;
}

#[tokio::test]
async fn a_result_is_reported_once_the_service_is_back() {
    let mut busy = Busy::start("60").await;
    busy.stack.service.kill().await;
    std::fs::write(busy.folder.path().join("finish"), "").unwrap();
    busy.until_its_processes_are_gone().await;
    busy.restart_service("60").await;
    busy.until_the_run_is("success").await;
    assert_eq!(
        std::fs::read_to_string(busy.folder.path().join("started")).unwrap(),
        busy.background
    );
}

#[tokio::test]
async fn a_runner_that_is_told_to_stop_fails_its_job_and_exits() {
    let mut busy = Busy::start("60").await;
    busy.signal(Signal::TERM);
    busy.until_the_run_is("failure").await;
    assert!(busy.runner.wait().await.unwrap().success());
    busy.until_its_processes_are_gone().await;
}

#[tokio::test]
async fn a_runner_that_is_killed_takes_its_job_along() {
    let mut busy = Busy::start("2").await;
    busy.runner.kill().await.unwrap();
    busy.until_its_processes_are_gone().await;
    busy.until_the_run_is("failure").await;
    assert_eq!(busy.stack.metric("leases_lost_total").await, 1.0);
}

#[tokio::test]
async fn a_success_is_kept_and_its_lease_renewed_for_as_long_as_it_cannot_be_recorded() {
    let busy = Busy::start("2").await;
    let sql = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE program_limit_exceeded; END';
        CREATE TRIGGER refuse BEFORE DELETE ON legwork._attempts FOR EACH ROW EXECUTE FUNCTION refuse()";
    busy.stack.sql.run(sql).await;
    std::fs::write(busy.folder.path().join("finish"), "").unwrap();
    busy.stack.until_logged(r#""route":"/v1/complete","status":422"#).await;
    let later: SystemTime = busy.stack.sql.value("SELECT now() + '4 seconds'", &[]).await;
    eventually("the lease is renewed", async || {
        busy.stack.sql.value("SELECT lease_until > $1 FROM legwork._attempts", &[&later]).await
    })
    .await;
    busy.stack.sql.run("DROP FUNCTION refuse CASCADE").await;
    busy.until_the_run_is("success").await;
}

#[tokio::test]
async fn after_sigquit_or_with_once_a_runner_finishes_its_job_and_takes_no_other() {
    for flags in [&[][..], &["--once"]] {
        let mut busy = Busy::with("60", flags).await;
        let later = busy.stack.submit(ONE_JOB).await;
        if flags.is_empty() {
            busy.signal(Signal::QUIT);
        }
        std::fs::write(busy.folder.path().join("finish"), "").unwrap();
        assert!(busy.runner.wait().await.unwrap().success());
        assert_eq!(busy.stack.sql.run_status(busy.run).await, "success");
        assert_eq!(busy.stack.sql.run_status(later).await, "queued");
    }
}

#[tokio::test]
async fn once_follows_a_batch_to_its_end() {
    let (stack, folder) = (Stack::start(&[]).await, executor(""));
    let spec = json!({"steps": [{"kind": "tree_builder", "ref": "main"}, {"kind": "indexer", "ref": "main"}]});
    let (run, later) = (stack.sql.submit_steps(&spec, true).await, stack.submit(ONE_JOB).await);
    stack.work_off(folder.path(), &["--exec", "./executor", "--once"]).await;
    assert_eq!(stack.sql.run_status(run).await, "success");
    assert_eq!(stack.sql.run_status(later).await, "queued");
}
