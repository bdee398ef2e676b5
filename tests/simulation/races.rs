//! Races between real connections, with the caps counted by the test.

use fastrand::Rng;
use legwork_tests::Db;
use serde_json::json;

use crate::crowd::Crowd;
use crate::setting;
use crate::workflows::{self, Rule, Workflow};

/// Two capped matrices, one with legs of different labels, and a job of two labels that needs both.
fn two_matrices(rng: &mut Rng, project: &str) -> Workflow {
    let cap = rng.usize(1..=3);
    let job = |labels: &[&str]| {
        let matrix = json!({"os": labels, "n": Vec::from_iter(0..8 / labels.len())});
        let strategy = json!({"matrix": matrix, "max-parallel": cap, "fail-fast": cap == 3});
        json!({"runs-on": "${{ matrix.os }}", "strategy": strategy, "steps": [{"run": "true"}]})
    };
    let last = json!({"needs": ["alike", "mixed"], "if": "always()", "runs-on": ["A", "b"], "steps": [{"run": "true"}]});
    let jobs = json!({"alike": job(&["a"]), "mixed": job(&["a", "b"]), "last": last});
    let rule = Rule { max_parallel: Some(cap), ..Rule::default() };
    Workflow {
        project: project.to_owned(),
        dialect: "github",
        text: json!({"on": "push", "jobs": jobs}).to_string(),
        context: json!({}),
        rules: ["alike", "mixed"].map(|key| (key.to_owned(), rule.clone())).into(),
        ..Workflow::default()
    }
}

fn race() -> Crowd {
    Crowd {
        seed: setting("LEGWORK_SEED", 1),
        connections: 32,
        projects: 2,
        open_runs: 8,
        operations: setting("LEGWORK_OPERATIONS", 4000),
        workflow: two_matrices,
        limits: false,
        renames: false,
        crashes: 0,
    }
}

#[tokio::test]
async fn max_parallel_holds_while_32_connections_race() {
    let board = race().run(Db::new().await.url()).await;
    assert!(board.ledger.filled > 0, "the race never reached a cap");
}

#[tokio::test]
async fn nested_limits_hold_while_they_are_set_and_lifted_during_a_race() {
    let board = Crowd { limits: true, projects: 4, open_runs: 16, ..race() }
        .run(Db::new().await.url())
        .await;
    let reached = Vec::from_iter(board.ledger.filled_limits.into_keys());
    assert_eq!(reached, ["label", "owner", "project"], "the race never reached some kind of limit");
}

#[tokio::test]
async fn random_workflows_keep_their_caps_and_end_while_32_connections_race() {
    let crowd = Crowd { workflow: workflows::random, open_runs: 24, limits: true, ..race() };
    assert!(
        crowd.run(Db::new().await.url()).await.ledger.filled > 0,
        "the race never reached a cap"
    );
}

#[tokio::test]
async fn caps_and_limits_hold_while_projects_are_renamed_and_deleted_during_a_race() {
    for workflow in [two_matrices, workflows::random] {
        let crowd =
            Crowd { workflow, projects: 4, open_runs: 24, limits: true, renames: true, ..race() };
        let board = crowd.run(Db::new().await.url()).await;
        for function in ["rename_project", "delete_run", "delete_project"] {
            assert!(board.tally.calls.contains_key(function), "the race never called {function}");
        }
    }
}

#[tokio::test]
async fn pipelines_that_contend_for_ordered_groups_all_end() {
    let operations = setting("LEGWORK_OPERATIONS", 1500);
    let crowd = Crowd { workflow: workflows::pipeline, connections: 12, operations, ..race() };
    let board = crowd.run(Db::new().await.url()).await;
    assert!(board.ledger.filled > 0, "no job ever held a group");
}

#[tokio::test]
async fn no_workspace_has_two_holders_while_overlapping_runs_race() {
    let (workflow, operations) = (workflows::infrastructure, setting("LEGWORK_OPERATIONS", 2000));
    let crowd =
        Crowd { workflow, connections: 12, open_runs: 16, renames: true, operations, ..race() };
    assert!(crowd.run(Db::new().await.url()).await.ledger.locked > 0, "no piece held a lock");
}

#[tokio::test]
async fn a_race_loses_nothing_when_postgres_is_killed() {
    let crowd = Crowd {
        workflow: workflows::random,
        connections: 8,
        open_runs: 24,
        limits: true,
        crashes: 1,
        ..race()
    };
    assert!(crowd.run_on_own_cluster().await.tally.broken_calls > 0, "the kill cut off no call");
}
