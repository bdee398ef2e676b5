//! `examples/drivers`, under a role that has only `grant_backend`.

use legwork_tests::{Db, checkout};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{PYTHON, folder_from, login};

async fn assert_draws_the_page(role: &str, program: &mut Command) {
    let db = Db::new().await;
    let admin = db.connect().await;
    let url = login(&db, &admin, role).await;
    admin.run(&format!("SELECT legwork.grant_backend('{role}')")).await;
    admin.try_submit("other/web", "a: {script: x}", "gitlab", &json!({})).await.unwrap();

    let file = checkout().join("examples/drivers/pipeline.yml");
    let output = program.arg(&file).env("DATABASE_URL", url).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let page: Value = serde_json::from_slice(&output.stdout).unwrap();
    let rows = |part: &str| -> Value {
        let values = |row: &Value| Value::from_iter(row.as_object().unwrap().values().cloned());
        page[part].as_array().unwrap().iter().map(values).collect()
    };
    assert_eq!(rows("run"), json!([[1, "running"]]));
    assert_eq!(
        rows("jobs"),
        json!([
            ["build", "success", 1, "build", 1, null, null, null, null, null, {"log": "ok"}],
            ["test: [pg]", "success", 1, "test", 2, null, null, null, null, {"DB": "pg"}, {"log": "ok"}],
            ["test: [my]", "success", 1, "test", 2, null, null, null, null, {"DB": "my"}, {"log": "ok"}],
            ["lint", "queued", 0, "test", 2, ["build"], null, "runner", null, null, {}],
            ["deploy", "blocked", 0, "deploy", 3, null, "live/eu", "needs", null, null, {}],
        ])
    );
    let context = json!({"variables": {"REGION": "eu", "CI_PIPELINE_ID": 5}});
    assert_eq!(
        rows("submission"),
        json!([["gitlab", std::fs::read_to_string(file).unwrap(), context]])
    );
    let count =
        |kind| page["events"].as_array().unwrap().iter().filter(|it| it["kind"] == kind).count();
    assert_eq!(["run.queued", "job.running", "job.success"].map(count), [1, 4, 3]);
    let left = "SELECT string_agg(project || ' ' || status, ', ') FROM legwork.jobs";
    assert_eq!(admin.value::<String>(left, &[]).await, "other/web queued");
}

#[tokio::test]
async fn psycopg_runs_a_pipeline_and_reads_its_page() {
    let program = checkout().join("examples/drivers/page.py");
    assert_draws_the_page("psycopg", Command::new(&*PYTHON).arg("-B").arg(program)).await;
}

#[tokio::test]
async fn node_postgres_runs_a_pipeline_and_reads_its_page() {
    let program = folder_from("scripts/node.sh").join("page.js");
    assert_draws_the_page("node_postgres", Command::new("node").arg(program)).await;
}
