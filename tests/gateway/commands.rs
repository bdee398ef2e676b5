//! `legwork logs` and `legwork artifacts`.

use std::process::Stdio;

use legwork_tests::{Service, legwork};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::fixture::{ONE_JOB, Stack, noise};

fn command(stack: &Stack, name: &str, job: i64) -> Command {
    let mut command = legwork();
    command.env("LEGWORK_URL", stack.gateway.url()).env("LEGWORK_KEY", &stack.client);
    command.current_dir(&stack.folder).arg(name).arg(job.to_string());
    command
}

async fn printed(command: &mut Command) -> Vec<u8> {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

async fn refusal(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn follow_waits_for_the_job_and_goes_through_a_restart_and_a_retry() {
    let mut stack = Stack::start(&[]).await;
    let run = stack.submit("a: {script: x, retry: 1}").await;
    let id = stack.sql.job(run, "a").await.id;
    assert!(refusal(&mut command(&stack, "logs", id)).await.contains("has not started yet"));
    let mut follower = command(&stack, "logs", id);
    let follower = follower.arg("--follow").stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut follower = follower.spawn().unwrap();

    let first = stack.runner.take().await;
    first.trace(0, "one\n").await;
    let mut line = [0; 4];
    follower.stdout.as_mut().unwrap().read_exact(&mut line).await.unwrap();
    assert_eq!(&line, b"one\n");
    stack.gateway.restart().await;
    first.trace(4, "two\n").await;
    first.finish("failed").await;
    let second = stack.runner.take().await;
    second.trace(0, "three\n").await;
    second.finish("success").await;
    let output = follower.wait_with_output().await.unwrap();
    assert!(
        output.status.success() && String::from_utf8(output.stderr).unwrap().contains("attempt 2")
    );
    assert_eq!(output.stdout, b"two\nthree\n");
    assert_eq!(printed(&mut command(&stack, "logs", id)).await, b"three\n");
    assert_eq!(
        printed(command(&stack, "logs", id).args(["--attempt", "1", "-f"])).await,
        b"one\ntwo\n"
    );
}

#[tokio::test]
async fn artifacts_come_on_stdout_or_in_a_file_from_the_gateways_address() {
    let db = legwork_tests::Db::new().await;
    let stack = Stack::on(db.url(), tempfile::TempDir::new().unwrap(), &[]).await;
    let (job, archive) = (stack.begin(ONE_JOB).await, noise(300_000));
    let artifacts = || command(&stack, "artifacts", job.id);
    assert!(refusal(artifacts().args(["-o", "out.zip"])).await.contains("has no artifact"));
    assert!(!stack.folder.path().join("out.zip").exists());
    job.upload("archive", &archive).await;
    job.upload("junit", "report").await;
    assert!(printed(&mut artifacts()).await == archive);
    assert_eq!(printed(artifacts().args(["--type", "junit"])).await, b"report");

    let service = Service::start(db.url(), &[]).await;
    assert!(refusal(artifacts().args(["--url", service.url()])).await.contains("--gateway-url"));
    let both =
        ["--url", service.url(), "--gateway-url", stack.gateway.url(), "--output", "out.zip"];
    assert_eq!(printed(artifacts().args(both)).await, b"");
    assert!(std::fs::read(stack.folder.path().join("out.zip")).unwrap() == archive);
}
