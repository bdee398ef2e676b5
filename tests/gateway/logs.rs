//! Uploading a log, and reading it.

use legwork_tests::{GitlabJob, Reply, eventually};
use reqwest::Method;
use serde_json::json;

use crate::fixture::{ONE_JOB, Stack, noise, success_with, with};

#[tokio::test]
async fn a_patch_must_start_at_the_end() {
    let stack = Stack::start(&[]).await;
    let job = stack.begin(ONE_JOB).await;
    let cases = [
        (3, "early", 416, "0-0"),
        (0, "", 202, "0-0"),
        (0, "one ", 202, "0-4"),
        (0, "one two ", 416, "0-4"),
        (0, "", 416, "0-4"),
        (4, "two ", 202, "0-8"),
        (6, "x", 416, "0-8"),
        (1 << 40, "x", 416, "0-8"),
        (8, "", 202, "0-8"),
    ];
    for (offset, text, status, range) in cases {
        assert_eq!(
            with(&job.trace(offset, text).await, "range"),
            (status, range),
            "{offset} {text}"
        );
    }
    for offset in 0..10 {
        let log = stack.read(job.id, &format!("log?offset={offset}")).await;
        assert_eq!(log.text, "one two ".get(offset..).unwrap_or(""));
        assert_eq!(with(&log, "legwork-log"), (200, "open"));
    }
    assert_eq!(job.update(success_with("one two ")).await.status, 200);
    assert_eq!(job.trace(8, "late").await.status, 403);
    eventually("the log is merged", async || stack.files().len() == 2).await;
    let log = stack.read(job.id, "log?offset=2").await;
    assert_eq!((&*log.text, with(&log, "legwork-log")), ("e two ", (200, "complete")));
}

#[tokio::test]
async fn a_wrong_checksum_has_the_log_sent_again_through_any_copy() {
    let stack = Stack::start(&[]).await;
    let (job, other) = (stack.begin(ONE_JOB).await, stack.second_copy().await);
    for offset in 0..20 {
        assert_eq!(job.trace(offset, "?").await.status, 202);
    }
    assert_eq!(job.update(success_with("the whole true log, longer")).await.status, 412);
    assert_eq!(stack.read(job.id, "log").await.text, "?".repeat(20));
    assert_eq!(job.at(other.url()).trace(0, "the whole ").await.status, 202);
    assert_eq!(job.trace(10, "true log, longer").await.status, 202);
    assert_eq!(job.update(success_with("the whole true log, longer")).await.status, 200);
    assert_eq!(stack.read(job.id, "log").await.text, "the whole true log, longer");
}

#[tokio::test]
async fn two_copies_on_one_folder_store_each_byte_once() {
    let stack = Stack::start(&[]).await;
    let (job, other) = (stack.begin(ONE_JOB).await, stack.second_copy().await);
    let (copies, log, mut offset) = ([job.clone(), job.at(other.url())], noise(60_000), 0);
    let mut random = fastrand::Rng::with_seed(1);
    while offset < log.len() {
        let mut send = |copy: &GitlabJob| {
            let end = log.len().min(offset + random.usize(1..2000));
            Reply::of(copy.trace_request(offset, &log[offset..end]))
        };
        let (one, two) = (send(&copies[0]), send(&copies[1]));
        let (one, two) = tokio::join!(one, two);
        assert_eq!((one.status.min(two.status), one.status.max(two.status)), (202, 416));
        assert_eq!(with(&one, "range").1, with(&two, "range").1);
        offset = with(&one, "range").1[2..].parse().unwrap();
    }
    assert_eq!(copies[1].update(success_with(&log)).await.status, 200);
    // Whether before, during or after the merge.
    for _ in 0..5 {
        assert!(stack.read(job.id, "log").await.bytes == log);
    }
}

/// If either had to read the early chunks, it would fail once they are gone.
#[tokio::test]
async fn appending_and_following_never_touch_the_start_of_a_long_log() {
    let mut stack = Stack::start(&[]).await;
    let job = stack.begin(ONE_JOB).await;
    for offset in 0..40 {
        assert_eq!(job.trace(offset, "x").await.status, 202);
    }
    let is_early = |name: &str| name.parse().is_ok_and(|offset: u32| offset < 24);
    let mut early = stack.files();
    early.retain(|file| is_early(file.file_name().unwrap().to_str().unwrap()));
    assert_eq!(early.len(), 24);
    early.iter().for_each(|file| std::fs::remove_file(file).unwrap());

    stack.gateway.restart().await;
    assert_eq!(stack.read(job.id, "log?offset=40").await.text, "");
    stack.gateway.restart().await;
    assert_eq!(job.trace(40, "new").await.status, 202);
    assert_eq!(stack.read(job.id, "log?offset=39").await.text, "xnew");
}

#[tokio::test]
async fn a_log_past_its_limit_fails_the_job_with_a_line() {
    let stack = Stack::start(&["--max-log-size", "1"]).await;
    let job = stack.begin(ONE_JOB).await;
    assert_eq!(job.trace(0, vec![b'x'; 9 << 20]).await.status, 413);
    assert_eq!(job.trace(0, vec![b'x'; 1 << 20]).await.status, 202);
    assert_eq!(with(&job.trace(1 << 20, "y").await, "job-status"), (403, "failed"));
    assert_eq!(stack.row(job.id).await["status"], "failure");
    let end = stack.read(job.id, &format!("log?offset={}", (1 << 20) - 1)).await;
    assert_eq!(end.text, "x\nERROR: the job's log passed the limit of 1 MiB\n");
}

#[tokio::test]
async fn a_token_writes_only_its_own_log_and_a_client_reads_only_its_projects() {
    let stack = Stack::start(&[]).await;
    let (job, other) = (stack.begin(ONE_JOB).await, stack.begin(ONE_JOB).await);
    for token in [&other.token, &stack.runner_key, &format!("{}0", job.token), "../1"] {
        let thief = GitlabJob { token: token.to_owned(), ..job.clone() };
        assert_eq!(thief.trace(0, "x").await.status, 403);
        assert_eq!(thief.upload("archive", "x").await.status, 403);
        assert_eq!(thief.finish("failed").await.status, 403);
    }
    assert_eq!(stack.row(other.id).await["status"], "running");
    let written =
        "section_start:1:a\r\x1b[0K\x1b[32;1mgreen\x1b[0;m\r\n10%\r99%\n\x1b]0;title\x07<b>";
    job.trace(0, written).await;

    let path = format!("/v1/jobs/{}/log", job.id);
    let stranger: String =
        stack.sql.value("SELECT legwork.add_client('s', '{other/web}')", &[]).await;
    for (key, status) in [(&stranger, 404), (&stack.runner_key, 403), (&job.token, 401)] {
        assert_eq!(stack.gateway.get(&path, key).await.status, status);
    }
    let browser = || stack.gateway.request(Method::GET, &path).header("accept", "text/html,*/*");
    assert!(with(&Reply::of(browser()).await, "www-authenticate").1.starts_with("Basic"));
    let page = Reply::of(browser().basic_auth("", Some(&stack.client))).await;
    assert_eq!(with(&page, "content-type"), (200, "text/plain; charset=utf-8"));
    assert_eq!(page.text, "green\n99%\n]0;title\\u{7}<b>");
    assert_eq!(stack.read(job.id, "log").await.text, written);

    let run = stack.sql.submit_with(ONE_JOB, "gitlab", &json!({})).await;
    let id = stack.sql.job(run, "build").await.id;
    assert_eq!(stack.read(id, "log").await.status, 409);
    stack.sql.drain().await;
    assert!(stack.read(id, "log").await.text.contains("did not run through this gateway"));
    stack.sql.run("SELECT legwork.revoke_key('client')").await;
    assert_eq!(stack.read(job.id, "log").await.status, 401);
}
