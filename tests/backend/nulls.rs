//! NULL for an argument that has a default means that default.

use serde_json::Value;

use crate::fresh;

/// A call of each function that has such arguments, with only those that it needs.
const CALLS: &[&str] = &[
    "evaluate('1')",
    "expand_matrix('matrix: {n: [1]}')",
    "plan('jobs: {a: {runs-on: x}}')",
    "plan_details('jobs: {a: {runs-on: x}}')",
    "missing_files('jobs: {a: {uses: ./.github/workflows/a.yml}}')",
    "needed_files('jobs: {a: {uses: ./.github/workflows/a.yml}}')",
    "schedules('on: {schedule: [{cron: \"0 0 1 1 *\"}]}')",
    "submit('p', 'jobs: {a: {runs-on: x}}')",
    "submit_steps('p', '{\"steps\": []}')",
    "claim('r')",
    "claim_many('{r, s}')",
    "claim_job((SELECT max(id) FROM legwork.jobs), 'r')",
    "complete('1.1.1', 'success')",
    "start_child((SELECT token FROM legwork.claim('r', '{bridge}', requires => '{bridge}')), 'a: {script: x}')",
    "rerun(1)",
    "prune('0')",
    "events()",
    "arm_wakeups()",
];

/// What a call leaves behind, without the ids and times that differ from one try to the next.
const STATE: &str = "SELECT r.dialect, r.status, r.priority, r.sealed, r.attempt, j.name, j.status AS job
                     FROM legwork.runs r LEFT JOIN legwork.jobs j ON j.run = r.id ORDER BY r.id, j.id";

#[tokio::test]
async fn a_null_argument_has_the_effect_of_its_default() {
    let (_db, conn) = fresh().await;
    let pipeline = "a: {script: x, parallel: 2}";
    crate::submit_gitlab(&conn, pipeline).await;
    conn.drain_with(|job| (if job.name == "a 1/2" { "success" } else { "failure" }, Value::Null))
        .await;
    crate::submit_gitlab(&conn, pipeline).await;
    let sql =
        r#"SELECT legwork.submit('p', 'a: {trigger: p}', 'gitlab', '{"trigger_label": "bridge"}')"#;
    conn.run(sql).await;
    crate::settle(&conn).await;

    let sql = "SELECT proname::text, ARRAY(SELECT name || ' => NULL' FROM unnest(proargnames[pronargs - pronargdefaults + 1 : pronargs]) name)
               FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname !~ '^(_|keyed_)'
                 AND proargdefaults::text LIKE ANY ('{%constisnull false%, %FUNCEXPR%}')";
    let functions = conn.query(sql, &[]).await.unwrap();
    assert!(functions.len() > 10);
    for function in functions {
        let (name, nulls): (String, Vec<String>) = (function.get(0), function.get(1));
        let call = CALLS.iter().find(|call| call.starts_with(&format!("{name}("))).expect(&name);
        let with_nulls =
            format!("{}, {})", &call[..call.len() - 1], nulls.join(", ")).replace("(, ", "(");
        let mut effects = Vec::new();
        for call in [call, with_nulls.as_str()] {
            conn.run("BEGIN").await;
            let rows: i64 = conn.value(&format!("SELECT count(*) FROM legwork.{call}"), &[]).await;
            effects.push((rows, conn.rows::<Value>(STATE, &[]).await));
            conn.run("ROLLBACK").await;
        }
        assert_eq!(effects[0], effects[1], "{with_nulls}");
    }
}

#[tokio::test]
async fn null_labels_and_a_null_context_are_empty() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.add_runner('r', NULL)").await;
    assert_eq!(conn.value::<Vec<String>>("SELECT labels FROM legwork.keys", &[]).await, [""; 0]);
    let refusal = async |context| {
        conn.refusal(&format!("SELECT legwork.triggered('on: push', {context})"), &[]).await
    };
    assert_eq!(refusal("NULL").await, refusal("'{}'").await);
}
