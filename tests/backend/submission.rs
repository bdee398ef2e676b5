//! Reading back what was submitted.

use legwork_tests::{Conn, PROJECT};
use serde_json::{Value, json};

use crate::fresh;

async fn submitted(conn: &Conn, run: i64) -> [String; 3] {
    let sql = "SELECT dialect, workflow, context::text FROM legwork.submission($1)";
    let row = conn.query_one(sql, &[&run]).await.unwrap();
    [0, 1, 2].map(|column| row.get(column))
}

#[tokio::test]
async fn the_texts_come_back_as_they_were_given_even_after_a_rerun() {
    let (_db, conn) = fresh().await;
    let file = "\u{feff}# größe\r\njobs:\r\n  a: {runs-on: x}\r\n";
    let context =
        r#"{ "vars": {"b": 1.50, "a": null}, "changes": ["x"], "files": {"unused.yml": ""} }"#;
    let sql = "SELECT legwork.submit($1, $2, context => $3::text::json, request => 'once')";
    let run: i64 = conn.value(sql, &[&PROJECT, &file, &context]).await;
    assert_eq!(conn.value::<i64>(sql, &[&PROJECT, &file, &"{}"]).await, run);
    conn.drain().await;
    conn.execute("SELECT legwork.rerun($1, false)", &[&run]).await.unwrap();
    assert_eq!(submitted(&conn, run).await, ["github", file, context]);
}

#[tokio::test]
async fn a_spec_comes_back_as_text_that_submit_takes() {
    let (_db, conn) = fresh().await;
    let spec = json!({"steps": [{"kind": "indexer", "ref": "a"}]});
    let run = conn.submit_steps(&spec, true).await;
    let [dialect, workflow, context] = submitted(&conn, run).await;
    assert_eq!([dialect, context], ["steps", "{}"]);
    assert_eq!(serde_json::from_str::<Value>(&workflow).unwrap(), spec);
    let sql = "SELECT legwork.submit('p', workflow, dialect, context) FROM legwork.submission($1)";
    let copy = conn.value(sql, &[&run]).await;
    assert_eq!(conn.statuses(copy).await, conn.statuses(run).await);
}

#[tokio::test]
async fn a_backend_may_read_it_and_an_observer_may_not() {
    let (_db, conn) = fresh().await;
    let run = conn.submit("jobs: {a: {runs-on: x}}").await;
    conn.run(
        "CREATE ROLE page_backend; SELECT legwork.grant_backend('page_backend');
         CREATE ROLE page_observer; SELECT legwork.grant_observer('page_observer'); SET ROLE page_backend",
    )
    .await;
    assert_eq!(submitted(&conn, run).await[0], "github");
    conn.run("SET ROLE page_observer").await;
    assert_eq!(conn.refusal("SELECT legwork.submission($1)", &[&run]).await.sqlstate, "42501");
    assert_eq!(crate::columns(&conn, run, "needs, waits_for").await, ["({},runner)"]);
}
