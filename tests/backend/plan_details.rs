//! `plan_details`.

use legwork_tests::Conn;
use serde_json::{Value, json};

use crate::{fresh, matrix, submit_gitlab};

const PIPELINE: &str = "
    .base: {script: [make]}
    plain: {extends: .base, stage: deploy}
    eager: {extends: .base, stage: deploy, needs: []}
    gate: {extends: .base, stage: deploy, rules: [{when: manual}]}
    build: {extends: .base, stage: build, parallel: 2}
    tidy: {extends: .base, when: on_failure, needs: [build]}";

const WORKFLOW: &str = "jobs:
    test: {runs-on: x, strategy: {max-parallel: 1, matrix: {n: [1, 2]}}, steps: [{run: make}]}
    ship: {needs: test, if: \"github.ref == 'main' || always()\", runs-on: x, environment: live}";

async fn details(conn: &Conn, file: &str, dialect: &str) -> Vec<String> {
    let sql = "SELECT ARRAY(SELECT (key, stage, stage_index, waits_for_stages, condition, max_parallel)::text
                            FROM legwork.plan_details($1, $2))";
    conn.value(sql, &[&file, &dialect]).await
}

#[tokio::test]
async fn it_tells_a_plain_job_from_an_eager_and_a_manual_one() {
    let (_db, conn) = fresh().await;
    assert_eq!(
        details(&conn, PIPELINE, "gitlab").await,
        [
            "(build,build,1,t,on_success,)",
            "(build,build,1,t,on_success,)",
            "(tidy,test,2,f,on_failure,)",
            "(plain,deploy,3,t,on_success,)",
            "(eager,deploy,3,f,on_success,)",
            "(gate,deploy,3,t,manual,)",
        ]
    );
    assert_eq!(
        details(&conn, WORKFLOW, "github").await,
        ["(test,,,f,,1)", "(test,,,f,,1)", r#"(ship,,,f,"github.ref == 'main' || always()",)"#]
    );
}

#[tokio::test]
async fn it_has_the_rows_of_plan_and_the_definitions_that_runners_get() {
    let (_db, conn) = fresh().await;
    submit_gitlab(&conn, PIPELINE).await;
    conn.submit(WORKFLOW).await;
    let claimed = conn.drain().await;
    assert_eq!(claimed.len(), 7);
    let mut compared = 0;
    for (file, dialect) in [(PIPELINE, "gitlab"), (WORKFLOW, "github")] {
        let rows = async |function| -> Vec<Value> {
            conn.rows(&format!("SELECT * FROM legwork.{function}($1, $2)"), &[&file, &dialect])
                .await
        };
        let (plan, details) = (rows("plan").await, rows("plan_details").await);
        assert_eq!(plan.len(), details.len());
        for (plain, detailed) in plan.iter().zip(&details) {
            assert!(
                plain.as_object().unwrap().iter().all(|(column, value)| detailed[column] == *value)
            );
            for job in claimed.iter().filter(|job| plain["name"] == job.name) {
                assert_eq!(detailed["definition"], job.payload["definition"], "{}", job.name);
                compared += 1;
            }
        }
    }
    assert_eq!(compared, claimed.len());
}

#[tokio::test]
async fn a_deferred_matrix_keeps_its_cap_and_can_be_expanded_later() {
    let (_db, conn) = fresh().await;
    let file = "jobs:
        setup: {runs-on: x}
        test: {needs: setup, runs-on: x, strategy: {max-parallel: 2, matrix: {n: '${{ fromJSON(needs.setup.outputs.n) }}'}}}
        whole: {needs: setup, runs-on: x, strategy: '${{ fromJSON(needs.setup.outputs.all) }}'}";
    assert_eq!(
        details(&conn, file, "github").await,
        ["(setup,,,f,,)", "(test,,,f,,2)", "(whole,,,f,,)"]
    );
    let outputs = json!({"n": "[1, 2]", "all": r#"{"matrix": {"n": [3]}}"#});
    let contexts = json!({"needs": {"setup": {"outputs": outputs}}});
    let sql = "SELECT ARRAY(SELECT concat(p.key, m.matrix ->> 'n')
        FROM legwork.plan_details($1) p, legwork.expand_matrix((p.definition -> 'strategy')::text, $2) m WHERE p.deferred)";
    let legs: Vec<String> = conn.value(sql, &[&file, &contexts]).await;
    assert_eq!(legs, ["test1", "test2", "whole3"]);
}

#[tokio::test]
async fn definitions_are_on_the_budget_and_plan_does_not_pay_for_them() {
    let (_db, conn) = fresh().await;
    let script = "x".repeat(900_000);
    let gitlab = json!({"a": {"script": script, "parallel": 200}}).to_string();
    let github = matrix(200, "", &format!("steps: [{{run: {script}}}],"));
    for (file, dialect) in [(gitlab, "gitlab"), (github, "github")] {
        let count = |function| format!("SELECT count(*) FROM legwork.{function}($1, $2)");
        assert_eq!(conn.value::<i64>(&count("plan"), &[&file, &dialect]).await, 200);
        assert_eq!(
            conn.refusal(&count("plan_details"), &[&file, &dialect]).await.sqlstate,
            "54000"
        );
    }
}
