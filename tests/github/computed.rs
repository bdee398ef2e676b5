//! Matrices and keys that read the outputs of earlier jobs.

use super::*;

const COMPUTED: &str = "
name: CI
env: {A: 1}
jobs:
  setup: {runs-on: x}
  build:
    needs: SETUP
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      max-parallel: ${{ fromJSON(needs.setup.outputs.width || '0') }}
      matrix: ${{ fromJSON(needs.setup.outputs.matrix) }}
    steps:
      - run: echo ${{ secrets.A }}
  deploy: {runs-on: x, needs: build}
";

#[tokio::test]
async fn legs_replace_the_placeholder_and_later_jobs_wait_for_all() {
    let forge = Forge::new().await;
    let context = json!({"github": {"ref": "main"}});
    assert!(forge.plan(COMPUTED, &context).await[1].deferred);
    let run = forge.submit_in(COMPUTED, &context).await;
    assert_eq!(forge.board(run).await, "queued: build blocked | deploy blocked | setup queued");
    let placeholder = forge.job(run, "build").await;

    forge.start().await;
    let outputs = json!({"matrix": r#"{"os":["a","b"]}"#, "width": 1});
    forge.end_with(run, "setup", "success", outputs).await;
    assert_eq!(
        forge.board(run).await,
        "running: build (a) queued | build (b) queued | deploy blocked | setup success"
    );
    assert_eq!(forge.job(run, "build (a)").await.id, placeholder.id);
    assert_eq!(forge.start().await, "build (a)");
    forge.end(run, "build (a)", "success").await;
    assert_eq!(forge.start().await, "build (b)");
    let expected = json!({
        "dialect": "github",
        "definition": {
            "strategy": {"matrix": {"os": ["b"]}, "fail-fast": false, "max-parallel": 1},
            "needs": "SETUP", "runs-on": "${{ matrix.os }}", "steps": [{"run": "echo ${{ secrets.A }}"}],
        },
        "workflow": {"name": "CI", "env": {"A": 1}},
        "matrix": {"os": "b"},
        "strategy": {"fail-fast": false, "job-index": 1, "job-total": 2, "max-parallel": 1},
        "needs": {"setup": {"result": "success", "outputs": {"matrix": r#"{"os":["a","b"]}"#, "width": "1"}}},
        "variables": {}, "raw_variables": [], "dependencies": [], "callers": [],
        "context": {"github": {"ref": "main", "workflow": "CI",
                               "run_id": "1", "run_number": "1", "run_attempt": "1"}},
        "labels": ["b"], "timeout_seconds": 21_600, "dependency_jobs": [],
    });
    assert_eq!(forge.claimed(run, "build (b)").payload, expected);
    forge.end(run, "build (b)", "success").await;
    assert_eq!(forge.start().await, "deploy");
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_bad_output_fails_the_job_that_reads_it() {
    let forge = Forge::new().await;
    for (matrix, wanted) in [
        (json!("nope"), r#"job "build": strategy: the argument of fromJSON is not valid JSON"#),
        (json!(null), "not valid JSON"),
        (json!("[1]"), "expected a mapping"),
        (json!(r#"{"os": "a"}"#), "expected a list"),
        (json!(r#"{"os": []}"#), "is empty"),
        (json!(r#"{"include": []}"#), "the matrix is empty"),
        (json!(r#"{"os": ["a"], "exclude": [{"os": "a"}]}"#), "the matrix is empty"),
        (json!(r#"{"os": ["\u0000"]}"#), "cannot store"),
        (json!("[".repeat(100_000)), "nesting"),
    ] {
        let run = forge.submit(COMPUTED).await;
        forge.drain_with(|_| ("success", json!({"matrix": matrix}))).await;
        assert_eq!(
            forge.board(run).await,
            "failure: build failure | deploy skipped | setup success"
        );
        assert_says(&forge.error(run, "build").await, wanted);
    }
}

#[tokio::test]
async fn a_placeholder_that_is_skipped_or_cancelled_is_never_expanded() {
    let forge = Forge::new().await;
    let run = forge.submit(COMPUTED).await;
    forge.drain_failing(&["setup"]).await;
    assert_eq!(forge.board(run).await, "failure: build skipped | deploy skipped | setup failure");

    let run = forge.submit(COMPUTED).await;
    forge.on_job("cancel_job", run, "build").await;
    forge.drain_with(|_| ("success", json!({"matrix": r#"{"os":["a","b"]}"#}))).await;
    assert_eq!(
        forge.board(run).await,
        "cancelled: build cancelled | deploy skipped | setup success"
    );
}

#[tokio::test]
async fn a_wrong_matrix_counts_only_once_its_condition_has_passed() {
    let forge = Forge::new().await;
    let workflow = "
jobs:
  a: {runs-on: x, if: false, strategy: {matrix: {n: []}}}
  b: {runs-on: x, if: false, strategy: {matrix: {n: [1, 2]}}}";
    let run = forge.submit(workflow).await;
    assert_eq!(forge.board(run).await, "skipped: a skipped | b (1) skipped | b (2) skipped");
    assert_eq!(forge.error(run, "a").await, "");
}

#[tokio::test]
async fn other_keys_that_read_needs_are_settled_leg_for_leg() {
    let forge = Forge::new().await;
    let workflow = "
jobs:
  a: {runs-on: x}
  b:
    needs: a
    name: b${{ matrix.n }}${{ needs.a.outputs.v }}
    runs-on: ${{ needs.a.outputs.on }}
    strategy: {matrix: {n: [1, 2, 3]}}";
    let run = forge.submit(workflow).await;
    let before = forge.job(run, "b3").await;
    forge.on_job("cancel_job", run, "b2").await;
    forge.start().await;
    forge.end_with(run, "a", "success", json!({"v": "!", "on": "${{ 1 }}"})).await;
    assert_eq!(
        forge.board(run).await,
        "running: a success | b1! queued | b2! cancelled | b3! queued"
    );
    let after = forge.job(run, "b3!").await;
    assert_eq!((after.id, after.labels), (before.id, vec!["${{ 1 }}".to_owned()]));
}

#[tokio::test]
async fn every_insert_of_a_computed_matrix_counts() {
    let forge = Forge::new().await;
    let workflow = "
jobs:
  a: {runs-on: x}
  b:
    needs: a
    runs-on: x
    strategy:
      matrix:
        ${{ insert }}: ${{ fromJSON(needs.a.outputs.first) }}
        ${{ insert }}: ${{ fromJSON(needs.a.outputs.second) }}";
    let run = forge.submit(workflow).await;
    forge.drain_with(|_| ("success", json!({"first": {"z": [1]}, "second": {"y": [2]}}))).await;
    assert_eq!(forge.board(run).await, "success: a success | b (1, 2) success");
}

#[tokio::test]
async fn a_pinned_strategy_expands_to_its_own_combination() {
    let forge = Forge::new().await;
    forge
        .submit(&job("strategy: {matrix: {include: [{a: [1, 2], b: {c: null}}, {include: x}]}}"))
        .await;
    let legs = forge.drain().await;
    assert_eq!(legs.len(), 2);
    for leg in legs {
        let pinned = leg.payload["definition"]["strategy"].to_string();
        let found: Vec<Value> =
            forge.rows("SELECT matrix FROM legwork.expand_matrix($1)", &[&pinned]).await;
        assert_eq!(found, [json!({"matrix": leg.payload["matrix"]})]);
    }
}
