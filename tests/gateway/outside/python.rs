//! `gitlab-python-runner` builds a commit of a real repository.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use legwork_tests::{Conn, Db, Gateway, PythonRunner, WorkTree, eventually, legwork};
use serde_json::json;

#[tokio::test]
async fn a_matrix_times_a_count_passes_its_artifacts_on() {
    let Some(program) = PythonRunner::program() else { return };
    let (db, store) = (Db::new().await, tempfile::tempdir().unwrap());
    let conn = db.connect().await;
    let (url, store) = (Gateway::role(&conn, db.url()).await, store.path().to_str().unwrap());
    let gateway = Gateway::start(&url, store, &PythonRunner::POLL_TIMEOUT).await;
    run_the_pipeline(&program, &conn, [&gateway, &gateway]).await;
}

/// Each gateway has a runner of its own, so the jobs take turns between them.
pub async fn run_the_pipeline(program: &Path, conn: &Conn, gateways: [&Gateway; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let repository = folder.path().join("web");
    let tree = WorkTree::new(&repository);
    tree.commit("Begin", &[("build.sh", "#!/bin/sh\necho built $DB $CI_COUNT_INDEX")]);
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(repository.join("build.sh"), executable).unwrap();
    let sha = tree.commit("Make it run", &[]);
    tree.commit("Break what comes after the commit to build", &[("build.sh", "exit 1")]);

    let mut runners = Vec::new();
    for (label, gateway) in ["one", "two"].into_iter().zip(gateways) {
        let key: String = conn.value("SELECT legwork.add_runner($1, ARRAY[$1])", &[&label]).await;
        runners.push(PythonRunner::start(program, gateway.url(), &key).await);
    }
    let context = json!({
        "predefined": {"CI_REPOSITORY_URL": format!("file://{}", repository.display()),
                       "CI_COMMIT_SHA": sha, "CI_COMMIT_REF_NAME": "main", "CI_COMMIT_BRANCH": "main"},
        "variables": {"NOTES": folder.path()},
    });
    let run = conn.submit_with(include_str!("pipeline.yml"), "gitlab", &context).await;
    let ended = async || !["queued", "running"].contains(&&*conn.run_status(run).await);
    eventually("the run ends", ended).await;

    let client: String = conn.value("SELECT legwork.add_client('reader')", &[]).await;
    let read = async |command: &str, name: &str, arguments: &[&str]| {
        let mut legwork = legwork();
        legwork.arg(command).arg(conn.job(run, name).await.id.to_string()).args(arguments);
        legwork.args(["--url", gateways[1].url()]).env("no_proxy", "*");
        let output = legwork.env("LEGWORK_KEY", &client).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    let jobs = conn.jobs(run).await;
    assert_eq!(jobs.len(), 10);
    for job in jobs {
        assert_eq!(job.status, "success", "{}", read("logs", &job.name, &[]).await);
    }

    let lines = |verb| ["maria 1", "maria 2", "pg 1", "pg 2"].map(|it| format!("{verb} {it}\n"));
    let report = [lines("built"), lines("tested")].concat().concat();
    let log = read("logs", "report", &["--follow"]).await;
    assert!(log.contains(&format!("{report}hello from main\n")), "{log}");
    // This runner does not compress its archives.
    assert!(read("artifacts", "report", &[]).await.contains(&report));
    assert!(read("logs", "build: [pg] 2/2", &[]).await.contains("tidied up"));
    let [first, second] =
        [read("logs", "flaky", &["--attempt", "1"]).await, read("logs", "flaky", &[]).await];
    assert!(first.contains("the first try") && !first.contains("the second try"), "{first}");
    assert!(second.contains("the second try") && !second.contains("the first try"), "{second}");
}
