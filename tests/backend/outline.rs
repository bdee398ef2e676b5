//! The columns of `jobs` that a run's page is laid out by.

use legwork_tests::{Cluster, METER_SETTINGS, PROJECT, workload};
use serde_json::json;

use crate::{columns, fresh, submit_gitlab};

#[tokio::test]
async fn a_pipeline_shows_its_stages_needs_and_environments() {
    let (_db, conn) = fresh().await;
    let file = "
        stages: [build, unused, check, ship]
        variables: {REGION: eu}
        ship: {stage: ship, script: x, environment: {name: live/$REGION, url: x}}
        lint: {stage: check, script: x, needs: []}
        first: {stage: .pre, script: x}
        build: {stage: build, script: x, parallel: {matrix: [{OS: [a, b, c]}]}, environment: on-$OS}
        test:
          stage: check
          script: x
          needs: [lint, {job: gone, optional: true}, {job: build, parallel: {matrix: [{OS: [a, c]}]}}]
        ruled: {stage: ship, script: x, rules: [{needs: [test]}]}";
    let run = submit_gitlab(&conn, file).await;
    assert_eq!(
        columns(&conn, run, "key, stage, stage_index, needs, environment").await,
        [
            "(first,.pre,0,,)",
            "(build,build,1,,on-a)",
            "(build,build,1,,on-b)",
            "(build,build,1,,on-c)",
            "(lint,check,3,{},)",
            r#"(test,check,3,"{lint,build}",)"#,
            "(ship,ship,4,,live/eu)",
            "(ruled,ship,4,{test},)",
        ]
    );
}

#[tokio::test]
async fn the_first_jobs_of_a_called_workflow_show_the_needs_of_their_caller() {
    let (_db, conn) = fresh().await;
    let called = |jobs| {
        format!("{{on: {{workflow_call: {{inputs: {{v: {{type: string}}}}}}}}, jobs: {jobs}}}")
    };
    let files = json!({
        ".github/workflows/outer.yml": called("{deep: {uses: ./.github/workflows/inner.yml}, after: {needs: deep, runs-on: x}}"),
        ".github/workflows/inner.yml": called("{leaf: {runs-on: x, environment: '${{ inputs.v || ''plain'' }}'}}"),
    });
    let file = "jobs:
        setup: {runs-on: x}
        lint: {runs-on: x}
        early: {needs: [lint, setup], uses: ./.github/workflows/outer.yml}
        late: {needs: setup, uses: ./.github/workflows/outer.yml, with: {v: '${{ needs.setup.outputs.v }}'}}
        ship: {needs: setup, runs-on: x, environment: {name: 'to-${{ needs.setup.outputs.v }}'}}";
    let run = conn.submit_with(file, "github", &json!({"files": files})).await;
    let shown = async || {
        let mut rows = columns(&conn, run, "key, stage, needs, environment").await;
        rows.sort();
        rows
    };
    assert!(shown().await.contains(&"(ship,,{setup},)".to_owned()));
    conn.drain_with(|_| ("success", json!({"v": "eu"}))).await;
    assert_eq!(
        shown().await,
        [
            "(early/after,,{early/deep},)",
            r#"(early/deep/leaf,,"{lint,setup}",plain)"#,
            "(late/after,,{late/deep},)",
            "(late/deep/leaf,,{setup},plain)",
            "(lint,,{},)",
            "(setup,,{},)",
            "(ship,,{setup},to-eu)",
        ]
    );
}

#[tokio::test]
async fn a_step_needs_the_step_before_it() {
    let (_db, conn) = fresh().await;
    let plan = json!({"kind": "plan", "ref": "a", "environment": "live", "workspaces": [{"dir": "d", "name": "n"}]});
    let run = conn.submit_steps(&json!({"steps": [{"kind": "indexer", "ref": "a"}]}), false).await;
    conn.execute("SELECT legwork.add_step($1, $2)", &[&run, &plan]).await.unwrap();
    conn.drain().await;
    assert_eq!(
        columns(&conn, run, "key, needs, environment").await,
        ["(1-indexer,{},)", "(2-plan,{1-indexer},live)"]
    );
}

#[tokio::test]
async fn a_placeholder_shows_an_environment_that_is_known_already() {
    let (_db, conn) = fresh().await;
    let late =
        "needs: setup, runs-on: x, strategy: {matrix: '${{ fromJSON(needs.setup.outputs.m) }}'}";
    let file = format!(
        "jobs:
        setup: {{runs-on: x}}
        fixed: {{{late}, environment: {{name: live, url: '${{{{ steps.s.outputs.url }}}}'}}}}
        each: {{{late}, environment: '${{{{ matrix.site }}}}'}}"
    );
    let run = conn.submit(&file).await;
    assert_eq!(
        columns(&conn, run, "key, placeholder, environment").await,
        ["(setup,f,)", "(fixed,t,live)", "(each,t,)"]
    );
    let apply = json!({"kind": "apply", "ref": "a", "environment": "live"});
    let spec = json!({"steps": [{"kind": "indexer", "ref": "a"}, apply]});
    let run = conn.submit_steps(&spec, true).await;
    assert_eq!(columns(&conn, run, "placeholder, environment").await, ["(f,)", "(t,live)"]);
}

#[tokio::test]
async fn long_names_of_stages_and_environments_are_cut() {
    let (_db, conn) = fresh().await;
    let name = "é".repeat(5000);
    let file =
        format!("{{stages: [{name}], a: {{stage: {name}, environment: {name}, script: x}}}}");
    let run = submit_gitlab(&conn, &file).await;
    assert_eq!(columns(&conn, run, "length(stage), length(environment)").await, ["(1024,1024)"]);
}

#[tokio::test]
async fn a_page_reads_only_its_own_run_and_only_for_the_columns_that_it_names() {
    let cluster = Cluster::start(&[&METER_SETTINGS[..], &["fsync=off"]].concat()).await;
    let conn = cluster.connect().await;
    let run = conn.submit(&workload::graph([0..0, 0..0, 0..2, 1..3])).await;
    conn.load(workload::Backlog::OtherLabels, 10_000).await;
    let buffers = async || {
        conn.run("VACUUM ANALYZE").await;
        // The function gives the meter a statement to count.
        let page = format!("SELECT *, legwork.submission(run) FROM legwork.jobs WHERE run = {run}");
        conn.run(&page).await;
        conn.cost_of(conn.run(&page)).await.1.buffers
    };
    let before = buffers().await;
    conn.load(workload::Backlog::OtherLabels, 90_000).await;
    let after = buffers().await;
    assert!(after <= 1.5 * before, "{before} buffers, and then {after}");

    let plan = async |columns| {
        let sql = format!(
            "EXPLAIN (FORMAT JSON) SELECT {columns} FROM legwork.jobs WHERE project = '{PROJECT}'"
        );
        conn.value::<serde_json::Value>(&sql, &[]).await[0]["Plan"].clone()
    };
    let (plain, full) = (plan("id, name, status, stage").await, plan("*").await);
    assert!(full.to_string().contains("_ready") && !plain.to_string().contains("_ready"));
    // One lookup counts as about 8, and at 100,000 Postgres compiles the query.
    let (mut nodes, mut estimates) = (vec![&full], Vec::new());
    while let Some(node) = nodes.pop() {
        match node["Parent Relationship"] == "SubPlan" {
            true => estimates.extend(node["Total Cost"].as_f64()),
            false => nodes.extend(node["Plans"].as_array().into_iter().flatten()),
        }
    }
    assert!(!estimates.is_empty() && estimates.iter().sum::<f64>() < 1.0, "{estimates:?}");
}
