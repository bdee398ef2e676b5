//! Two copies of the gateway on one bucket, as behind a load balancer.

use legwork_tests::{Conn, Db, Gateway, GitlabRunner, PythonRunner, eventually};
use serde_json::json;

use super::python::run_the_pipeline;
use super::seaweed::Seaweed;

#[tokio::test]
async fn two_copies_share_a_real_s3_server() {
    let Some(seaweed) = Seaweed::start().await else { return };
    let db = Db::new().await;
    let conn = db.connect().await;
    let url = Gateway::role(&conn, db.url()).await;
    let arguments = [PythonRunner::POLL_TIMEOUT, ["--clean-interval", "1"]].concat();
    let mut one = seaweed.gateway(&url, &arguments).await;
    let two = seaweed.gateway(&url, &arguments).await;

    one_job_moves_between_copies(&conn, &mut one, &two).await;
    if let Some(program) = PythonRunner::program() {
        run_the_pipeline(&program, &conn, [&one, &two]).await;
    }

    let objects = seaweed.objects().await;
    assert!(!objects.is_empty() && objects.iter().all(|it| it.starts_with("ci/")), "{objects:?}");
    eventually("the bucket is empty after a prune", async || {
        conn.run("SELECT legwork.prune('0 s')").await;
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        seaweed.objects().await.is_empty()
    })
    .await;
}

async fn one_job_moves_between_copies(conn: &Conn, one: &mut Gateway, two: &Gateway) {
    let file = "{build: {stage: build, script: x, artifacts: {paths: [out]}}, test: {script: x}}";
    let run = conn.submit_with(file, "gitlab", &json!({})).await;
    let key: String = conn.value("SELECT legwork.add_runner('scripted', '{}')", &[]).await;
    let client: String = conn.value("SELECT legwork.add_client('watcher')", &[]).await;
    let runner = GitlabRunner::new(one.url(), &key);
    let build = runner.take().await;
    let at = [build.clone(), build.at(two.url())];
    let path = format!("/v1/jobs/{}/log", build.id);

    let mut log = String::new();
    for turn in 0..6 {
        let line = format!("line {turn}\n");
        assert_eq!(at[turn % 2].trace(log.len(), &line).await.status, 202);
        log += &line;
    }
    // A runner gave up on a slow call and sent more to the other copy. Only one may be kept.
    for _ in 0..5 {
        let parts = ["short\n", "short\nand longer\n"];
        let send = |copy: usize| at[copy].trace(log.len(), parts[copy]);
        let (first, second) = tokio::join!(send(0), send(1));
        log += match [first.status, second.status] {
            [202, 416] => parts[0],
            [416, 202] => parts[1],
            other => panic!("expected one 202 and one 416, found {other:?}"),
        };
    }
    assert_eq!(two.get(&path, &client).await.text, log);

    // It is large enough for an upload in parts. The copy that has half of it is killed.
    let mut archive = vec![0; 24 << 20];
    fastrand::Rng::with_seed(1).fill(&mut archive);
    let mut upload = at[0].begin_upload("archive").await;
    upload.send(&archive[..16 << 20]).await;
    one.restart().await;
    drop(upload);
    assert_eq!(at[1].upload("archive", &archive).await.status, 201);
    let stale = at[0].trace(0, b"line 0\n").await;
    assert_eq!(stale.status, 416);
    assert_eq!(stale.headers["range"], format!("0-{}", log.len()));
    assert_eq!(at[0].finish("success").await.status, 200);

    let test = runner.at(two.url()).take().await.at(one.url());
    assert_eq!(test.json["dependencies"][0]["artifacts_file"]["size"], archive.len());
    assert!(test.download(build.id).await.bytes == archive, "the archive has changed");
    assert_eq!(test.finish("success").await.status, 200);
    assert_eq!(conn.run_status(run).await, "success");
    assert_eq!(one.get(&path, &client).await.text, log);
}
