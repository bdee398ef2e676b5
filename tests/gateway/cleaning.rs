//! What leaves the store, and what must not.

use legwork_tests::{Conn, Db, GitlabJob, eventually};

use crate::fixture::{ONE_JOB, Stack};

async fn run_with(stack: &Stack, pipeline: &str, text: &str) -> GitlabJob {
    let job = stack.begin(pipeline).await;
    assert_eq!(job.trace(0, format!("log of {text}")).await.status, 202);
    assert_eq!(job.upload("archive", format!("archive of {text}")).await.status, 201);
    assert_eq!(job.finish("success").await.status, 200);
    job
}

async fn until_gone(stack: &Stack, text: &str) {
    eventually(&format!("{text} is removed"), async || !stack.stores(text)).await;
}

#[tokio::test]
async fn an_expired_archive_goes_and_fails_the_job_that_needs_it() {
    let stack = Stack::start(&[]).await;
    let pipeline = |expire_in| {
        format!(
            "a: {{stage: build, script: x, variables: {{KEEP: {expire_in}}}, artifacts: {{paths: [a], expire_in: $KEEP}}}}
b: {{script: x, when: manual}}"
        )
    };
    let kept = run_with(&stack, &pipeline("never"), "one").await;
    let expired = run_with(&stack, &pipeline("1 sec"), "two").await;
    until_gone(&stack, "archive of two").await;
    assert!(stack.read(expired.id, "artifacts").await.text.contains("expired"));
    assert_eq!(stack.read(expired.id, "log").await.text, "log of two");
    assert_eq!(stack.read(kept.id, "artifacts").await.text, "archive of one");

    let needing = stack.sql.job(2, "b").await.id;
    stack.sql.run(&format!("SELECT legwork.play({needing})")).await;
    assert_eq!(stack.runner.ask().await.status, 204);
    assert!(stack.read(needing, "log").await.text.contains("the artifacts of \"a\" have expired"));
}

#[tokio::test]
async fn files_outlive_a_rename_and_go_with_their_run() {
    let stack = Stack::start(&[]).await;
    let pipeline = "a: {script: x, artifacts: {paths: [a], expire_in: 1 year}}";
    run_with(&stack, pipeline, "pruned").await;
    let running = stack.begin(ONE_JOB).await;
    running.trace(0, "still running").await;
    stack.sql.run("SELECT legwork.prune('0')").await;
    until_gone(&stack, "pruned").await;

    run_with(&stack, pipeline, "deleted").await;
    stack
        .sql
        .run("SELECT legwork.rename_project('acme/web', 'acme/site'), legwork.delete_run(3)")
        .await;
    until_gone(&stack, "deleted").await;
    assert_eq!(stack.read(running.id, "log").await.text, "still running");

    let mut upload = running.begin_upload("archive").await;
    upload.send(b"never kept").await;
    stack.sql.run("SELECT legwork.delete_project('acme/site')").await;
    assert_eq!(upload.end().await, 403);
    eventually("the store is empty", async || stack.files().is_empty()).await;
}

#[tokio::test]
async fn another_database_neither_sees_nor_removes_the_files() {
    let first = Stack::start(&[]).await;
    let old = run_with(&first, ONE_JOB, "the first").await;
    let second = Stack::on(Db::new().await.url(), first.folder, &[]).await;
    assert_eq!(run_with(&second, ONE_JOB, "the second").await.id, old.id);
    assert_eq!(second.read(old.id, "log").await.text, "log of the second");
    second.sql.run("SELECT legwork.prune('0')").await;
    until_gone(&second, "the second").await;
    assert!(second.stores("log of the first"));
}

#[tokio::test]
async fn an_older_backup_keeps_later_files_and_never_mixes_them_up() {
    let (live, restored) = (Db::new().await, Db::empty("").await);
    let mut stack = Stack::on(live.url(), tempfile::TempDir::new().unwrap(), &[]).await;
    let early = run_with(&stack, ONE_JOB, "early").await;
    let dump = stack.folder.path().join("dump");
    let run = async |program, arguments: &[&str]| {
        let output =
            legwork_tests::Cluster::program(program).args(arguments).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    run("pg_dump", &["-Fc", "-f", dump.to_str().unwrap(), live.url()]).await;
    let lost = run_with(&stack, ONE_JOB, "lost").await;
    stack.gateway.kill().await;
    run("pg_restore", &["-d", restored.url(), dump.to_str().unwrap()]).await;
    Conn::open(restored.url()).await.run("SELECT legwork.revoke_key(name) FROM legwork.keys").await;

    let stack = Stack::on(restored.url(), stack.folder, &[]).await;
    assert_eq!(stack.read(early.id, "log").await.text, "log of early");
    stack.sql.run("SELECT legwork.prune('0')").await;
    until_gone(&stack, "early").await;
    assert!(stack.stores("log of lost"));
    let again = stack.begin(ONE_JOB).await;
    assert_eq!(again.id, lost.id);
    assert_eq!(stack.read(again.id, "log").await.text, "");
    assert_eq!(stack.read(again.id, "artifacts").await.status, 404);
}
