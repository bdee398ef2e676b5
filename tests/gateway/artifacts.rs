//! Archives between jobs, and dotenv reports.

use legwork_tests::{GitlabJob, Reply, eventually};
use serde_json::json;

use crate::fixture::{ONE_JOB, Stack, TWO_STAGES, gzip, noise};

#[tokio::test]
async fn a_job_gets_the_archives_of_its_dependencies_and_of_no_other_job() {
    let stack = Stack::start(&[]).await;
    let stranger = stack.begin(ONE_JOB).await;
    stranger.upload("archive", "another run's").await;
    stack
        .submit(
            "a: {stage: build, script: x, retry: 1}
b: {stage: build, script: x}
empty: {stage: build, script: x}
all: {script: x}
listed: {script: x, dependencies: [b]}
needing: {script: x, needs: [a, {job: b, artifacts: false}]}",
        )
        .await;
    let mut jobs = std::collections::HashMap::new();
    for _ in 0..7 {
        let job = stack.runner.take().await;
        let name = job.json["job_info"]["name"].as_str().unwrap().to_owned();
        let (archive, state) = match &*name {
            "a" if !jobs.contains_key("a") => (Some("a, first try"), "failed"),
            "a" | "b" => (Some(&*name), "success"),
            _ => (None, "success"),
        };
        if let Some(archive) = archive {
            assert_eq!(job.upload("archive", "replaced").await.status, 201);
            assert_eq!(job.upload("archive", archive).await.status, 201);
        }
        if job.json["job_info"]["stage"] == "build" {
            job.finish(state).await;
        }
        jobs.insert(name, job);
    }
    let [a, b, empty] = ["a", "b", "empty"].map(|name| jobs[name].id);
    let (all, file) = (&jobs["all"], json!({"filename": "artifacts.zip", "size": 1}));
    let expected = json!([
        {"id": a, "name": "a", "token": all.token, "artifacts_file": file},
        {"id": b, "name": "b", "token": all.token, "artifacts_file": file},
        {"id": empty, "name": "empty", "token": all.token},
    ]);
    assert_eq!(all.json["dependencies"], expected);
    for (name, statuses) in
        [("all", [200, 200, 404]), ("listed", [403, 200, 403]), ("needing", [200, 403, 403])]
    {
        let job = &jobs[name];
        for (id, status) in
            [a, b, empty, stranger.id, job.id].into_iter().zip(statuses.into_iter().chain([403; 2]))
        {
            assert_eq!(job.download(id).await.status, status, "{name} {id}");
        }
    }
    assert_eq!(all.download(a).await.text, "a");
    assert_eq!(stack.read(a, "artifacts?attempt=1").await.text, "a, first try");
    assert!(!stack.stores("replaced"));
    all.finish("success").await;
    assert_eq!(all.download(a).await.status, 403);
    assert_eq!(all.upload("archive", "late").await.status, 403);
}

#[tokio::test]
async fn a_large_archive_is_streamed_and_one_past_the_limit_leaves_nothing() {
    let stack = Stack::start(&["--max-artifact-size", "17"]).await;
    let (job, archive) = (stack.begin(TWO_STAGES).await, noise(17 << 20));
    let files = stack.files();
    assert_eq!(job.upload("archive", noise((17 << 20) + 1)).await.status, 413);
    eventually("the upload's parts are gone", async || stack.files() == files).await;
    assert_eq!(job.upload("archive", &archive).await.status, 201);
    job.finish("success").await;
    assert!(stack.runner.take().await.download(job.id).await.bytes == archive);
}

#[tokio::test]
async fn the_type_may_follow_the_file_in_the_form_and_is_never_a_path() {
    let stack = Stack::start(&[]).await;
    let job = stack.begin(ONE_JOB).await;
    let post = async |parts: &[(&str, &str)], end: &str| {
        let part = |(name, text): &(&str, &str)| {
            let head = format!("content-disposition: form-data; name=\"{name}\"");
            format!("--{}\r\n{head}\r\n\r\n{text}\r\n", GitlabJob::BOUNDARY)
        };
        let body = parts.iter().map(part).collect::<String>() + end;
        Reply::of(job.form_request(&format!("jobs/{}/artifacts", job.id)).body(body)).await.status
    };
    let (end, files) = (format!("--{}--\r\n", GitlabJob::BOUNDARY), stack.files());
    assert_eq!(post(&[("file", "x"), ("artifact_type", "../../x")], &end).await, 400);
    assert_eq!(job.upload("..%2Fjob", "x").await.status, 400);
    assert_eq!(post(&[("artifact_type", "junit")], &end).await, 400);
    assert_eq!(post(&[("file", "cut short")], "").await, 400);
    assert_eq!(post(&[("other", &"x".repeat(1 << 20)), ("file", "x")], &end).await, 400);
    assert_eq!(stack.files(), files);

    assert_eq!(post(&[("file", "report"), ("artifact_type", "junit")], &end).await, 201);
    assert_eq!(stack.read(job.id, "artifacts?type=junit").await.text, "report");
    assert_eq!(stack.read(job.id, "artifacts").await.status, 404);
}

#[tokio::test]
async fn a_dotenv_report_becomes_variables_of_later_jobs() {
    let stack = Stack::start(&[]).await;
    let job = stack
        .begin(
            "a: {stage: build, script: x, artifacts: {reports: {dotenv: '*.env'}}}\nb: {script: x}",
        )
        .await;
    let wrong = [
        (gzip("A=1\nno sign"), "line 2"),
        (gzip(vec![b'A'; 1 << 20]), "limit of 5120 bytes"),
        (gzip("A=1")[..12].to_vec(), "dotenv: "),
        (noise(1 << 17), "64 KiB"),
    ];
    for (upload, words) in wrong {
        let reply = job.upload("dotenv", upload).await;
        assert!(matches!(reply.status, 400 | 413) && reply.text.contains(words), "{}", reply.text);
    }
    let files = [gzip("\u{feff}IMAGE = old\r\nURL=a=b"), gzip("IMAGE=api:1\n")].concat();
    assert_eq!(job.upload("dotenv", files).await.status, 201);
    let other = stack.second_copy().await;
    job.at(other.url()).finish("success").await;
    assert_eq!(stack.row(job.id).await["outputs"], json!({"IMAGE": "api:1", "URL": "a=b"}));
    assert_eq!(stack.runner.take().await.variable("IMAGE"), Some("api:1"));
}
