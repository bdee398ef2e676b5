//! The OpenAPI document against the service that it describes.

use std::collections::BTreeSet;
use std::path::Path;

use legwork_tests::checkout;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::commands_plan::{Ran, folder_of};
use crate::http_fixture::{Stack, matrix_of};

#[tokio::test]
async fn the_openapi_document_describes_what_postgres_answers() {
    let stack = Stack::start(&[]).await;
    let schemas = stack.open("/openapi.json").await.json["components"]["schemas"].take();
    let run = stack.submit(&matrix_of(2, "")).await;
    let claimed = stack.as_runner("/v1/claim", json!({})).await.json;
    let read = stack.read(&format!("/v1/runs/{run}")).await;
    let (events, demand) = (stack.read("/v1/events?wait=60").await, stack.read("/v1/demand").await);
    let keys = |object: &Value| BTreeSet::from_iter(object.as_object().unwrap().keys().cloned());
    for (name, answer) in [
        ("Claims", &claimed),
        ("Claimed", &claimed["jobs"][0]),
        ("Run", &read),
        ("ListedRun", &stack.read("/v1/runs").await["runs"][0]),
        ("Job", &read["jobs"][0]),
        ("Estimate", &stack.read(&format!("/v1/runs/{run}/estimate")).await),
        ("Event", &events["events"][0]),
        ("Head", &stack.read("/v1/events/head").await),
        ("Demand", &demand["demand"][0]),
    ] {
        assert_eq!(keys(&schemas[name]["properties"]), keys(answer), "{name}");
    }
}

/// So that no generated request sits out a long poll.
fn drop_waits(document: &mut Value) {
    match document {
        Value::Object(entries) => {
            entries.shift_remove("wait");
            entries.values_mut().for_each(drop_waits);
        }
        Value::Array(items) => {
            items.retain(|item| item["name"] != "wait");
            items.iter_mut().for_each(drop_waits);
        }
        _ => {}
    }
}

#[tokio::test]
async fn schemathesis_finds_no_fault() {
    let venv = Ran::from(Command::new(checkout().join("scripts/venv.sh")).output().await.unwrap());
    assert_eq!(venv.code, Some(0), "{venv:?}");
    let stack = Stack::start(&[]).await;
    stack.sql.submit_steps(&json!({"steps": []}), false).await;
    stack.submit(&matrix_of(20, "max-parallel: 10")).await;
    let mut document = stack.open("/openapi.json").await.json;
    drop_waits(&mut document);
    let folder = folder_of(&[("openapi.json", &document.to_string())]);

    let mut schemathesis = Command::new(Path::new(venv.stdout.trim()).join("bin/python"));
    schemathesis
        .args(["-m", "schemathesis.cli", "--config-file"])
        .arg(checkout().join("tests/service/schemathesis.toml"))
        .args(["run", "openapi.json", "--checks", "all", "--url", stack.service.url()])
        .args(std::env::var("SCHEMATHESIS").unwrap_or_default().split_whitespace())
        .envs([("RUNNER_KEY", &*stack.runner), ("CLIENT_KEY", &stack.client), ("no_proxy", "*")])
        .current_dir(folder.path());
    let ran = Ran::from(schemathesis.kill_on_drop(true).output().await.unwrap());
    println!("{}{}", ran.stdout, ran.stderr);
    assert!(ran.code == Some(0) && ran.stdout.contains("Tested: 34"));
}
