//! The gateway, Postgres or the store fails in the middle of a job.

use legwork_tests::{Cluster, Reply, eventually};
use serde_json::json;
use tempfile::TempDir;

use crate::fixture::{ONE_JOB, Stack, TWO_STAGES, noise, success_with, with};

#[tokio::test]
async fn a_killed_gateway_loses_no_acknowledged_byte_and_shows_no_half_upload() {
    let mut stack = Stack::start(&[]).await;
    let (job, log, archive) = (stack.begin(TWO_STAGES).await, noise(400_000), noise(9 << 20));
    let mut upload = job.begin_upload("archive").await;
    upload.send(&archive).await;
    let is_part = |file: &std::path::PathBuf| file.metadata().is_ok_and(|it| it.len() >= 8 << 20);
    eventually("a part is stored", async || stack.files().iter().any(is_part)).await;

    let mut offset = 0;
    for round in 1..=3 {
        // As a runner does: send from the last acknowledged byte, and believe a 416.
        let send = async {
            while offset < log.len() {
                let piece = &log[offset..log.len().min(offset + 3000 + round)];
                let Ok(reply) = Reply::try_of(job.trace_request(offset, piece)).await else {
                    return;
                };
                let length = with(&reply, "range").1[2..].parse().unwrap();
                assert!(length > offset && matches!(reply.status, 202 | 416));
                offset = length;
            }
        };
        if round == 3 {
            send.await;
        } else {
            let pause = tokio::time::sleep(std::time::Duration::from_millis(40));
            let kill = async {
                pause.await;
                stack.gateway.kill().await;
            };
            tokio::join!(send, kill);
            stack.gateway.restart().await;
        }
    }
    assert_eq!(stack.read(job.id, "artifacts").await.status, 404);
    assert_eq!(job.upload("archive", &archive).await.status, 201);
    assert_eq!(job.update(success_with(&log)).await.status, 200);
    stack.gateway.restart().await;
    assert!(stack.read(job.id, "log").await.bytes == log);
    assert!(stack.runner.take().await.download(job.id).await.bytes == archive);

    stack.sql.run("SELECT legwork.delete_run(1)").await;
    eventually("the half upload goes too", async || stack.files().is_empty()).await;
}

#[tokio::test]
async fn a_killed_postgres_is_never_a_403_and_costs_no_job() {
    let mut cluster = Cluster::start(&[]).await;
    let mut stack =
        Stack::on(cluster.url(), TempDir::new().unwrap(), &["--pool-timeout", "1"]).await;
    let job = stack.begin(TWO_STAGES).await;
    assert_eq!(job.trace(0, "before ").await.status, 202);
    let archive = noise(9 << 20);
    let mut upload = job.begin_upload("archive").await;
    upload.send(&archive).await;
    eventually("the upload is under way", async || stack.files().len() > 2).await;

    cluster.kill().await;
    upload.send(b"end").await;
    assert_eq!(upload.end().await, 201);
    let unknown = legwork_tests::GitlabRunner::new(stack.gateway.url(), "lwr_not_seen_before");
    let replies = tokio::join!(
        stack.runner.ask(),
        unknown.ask(),
        job.trace(7, "after"),
        job.update(json!({"state": "running"})),
        job.finish("success"),
        job.upload("junit", "x"),
        job.download(1),
    );
    for reply in <[Reply; 7]>::from(replies) {
        assert_eq!((with(&reply, "retry-after"), with(&reply, "job-status").1), ((503, "1"), ""));
    }

    cluster.resume().await;
    stack.sql = cluster.connect().await;
    eventually("the log goes on", async || job.trace(7, "after").await.status == 202).await;
    assert_eq!(job.update(success_with("before after")).await.status, 200);
    assert_eq!(stack.row(job.id).await["status"], "success");
    let download = stack.runner.take().await.download(job.id).await;
    assert!(download.bytes == [&archive[..], b"end"].concat());
}

#[tokio::test]
async fn a_job_that_the_store_cannot_take_is_offered_again() {
    let stack = Stack::start(&[]).await;
    let store = stack.folder.path().join("store");
    std::fs::remove_dir_all(&store).unwrap();
    std::fs::write(&store, "no folder").unwrap();
    let run = stack.submit(ONE_JOB).await;
    assert_eq!(stack.runner.ask().await.status, 503);
    eventually("it is queued", async || stack.sql.job(run, "build").await.status == "queued").await;
    std::fs::remove_file(&store).unwrap();
    let job = stack.runner.take().await;
    assert_eq!(stack.row(job.id).await["attempt"], 1);
}

#[tokio::test]
async fn a_silent_upload_keeps_its_lease_and_the_gateway_sweeps_a_silent_job() {
    let stack = Stack::start(&["--lease", "2"]).await;
    let uploading = stack.begin(ONE_JOB).await;
    let upload = uploading.begin_upload("archive").await;
    let silent = stack.begin(ONE_JOB).await;
    eventually("one is lost", async || stack.row(silent.id).await["status"] == "failure").await;
    assert_eq!(upload.end().await, 201);
    assert_eq!(uploading.finish("success").await.status, 200);
}
