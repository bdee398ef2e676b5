//! What readers of `events` see of renames and deletes.

use serde_json::{Value, json};

use crate::*;

/// Each event as its project, run and kind, or the SQLSTATE.
async fn read(conn: &Conn, source: &str) -> Result<Vec<String>, String> {
    settle(conn).await;
    let sql = format!("SELECT concat_ws(' ', project, run, kind) AS line FROM legwork.{source}");
    let rows: Vec<Value> = conn.try_rows(&sql, &[]).await.map_err(|refusal| refusal.sqlstate)?;
    Ok(rows.iter().map(|row| row["line"].as_str().unwrap().to_owned()).collect())
}

async fn head(conn: &Conn) -> String {
    settle(conn).await;
    conn.value("SELECT legwork.events_head()", &[]).await
}

/// Each way to follow run 1 of `acme/web` from a cursor.
async fn readers(conn: &Conn, after: &str) -> Vec<String> {
    let mut readers = Vec::from(
        ["9", "projects => '{acme/web}'", "runs => '{1}'"]
            .map(|filter| format!("events('{after}', {filter})")),
    );
    for key in ["'named', '{acme/web}'", "'owner', owners => '{acme}'"] {
        let secret: String = conn.value(&format!("SELECT legwork.add_client({key})"), &[]).await;
        readers.push(format!("keyed_events('{secret}', '{after}', 9)"));
    }
    readers
}

#[tokio::test]
async fn a_reader_whose_event_was_erased_goes_on_and_sees_the_deletion_or_is_told_of_its_pruning() {
    for delete in [
        "delete_run(1)",
        "delete_project('acme/web')",
        "delete_run(1), legwork.delete_project('acme/web')",
    ] {
        let (_db, conn) = fresh().await;
        submit_to(&conn, "acme/web", &legs(2)).await;
        claim(&conn, "1").await;
        let readers = readers(&conn, &head(&conn).await).await;
        claim(&conn, "1").await;
        call(&conn, delete).await;
        for reader in &readers {
            assert_eq!(
                read(&conn, reader).await.unwrap(),
                ["acme/web 1 run.deleted"],
                "{delete}: {reader}"
            );
        }
        let all: Vec<Value> = conn.rows("SELECT job, data FROM legwork.events()", &[]).await;
        assert_eq!(all, [json!({"job": null, "data": {"attempt": 1}})]);

        let up_to_date = format!("events('{}')", head(&conn).await);
        call(&conn, "prune('0')").await;
        assert_eq!(read(&conn, &up_to_date).await, Ok(vec![]));
        for reader in &readers {
            assert_eq!(read(&conn, reader).await.unwrap_err(), "55000", "{delete}: {reader}");
        }
    }
}

#[tokio::test]
async fn a_reader_of_a_deleted_and_a_live_run_sees_the_deletion_once() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    conn.submit(ONE_JOB).await;
    let source = format!("events('{}', runs => '{{1, 2}}')", head(&conn).await);
    call(&conn, "delete_run(1)").await;
    claim(&conn, "1").await;
    assert_eq!(
        read(&conn, &source).await.unwrap(),
        ["acme/web 1 run.deleted", "acme/web 2 run.running", "acme/web 2 job.running"]
    );
}

#[tokio::test]
async fn a_reader_of_another_project_keeps_its_cursor_throughout() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    submit_to(&conn, "other", ONE_JOB).await;
    submit_to(&conn, "other", ONE_JOB).await;
    let readers = readers(&conn, &head(&conn).await).await;
    claim(&conn, "1, '{acme/web}'").await;
    for change in ["delete_run(3)", "delete_project('other')", "prune('0')"] {
        call(&conn, change).await;
        for reader in &readers[1..] {
            let expected = ["acme/web 1 run.running", "acme/web 1 job.running"];
            assert_eq!(read(&conn, reader).await.unwrap(), expected, "{change}: {reader}");
        }
    }
}

#[tokio::test]
async fn a_cursor_that_names_no_event_is_still_refused_among_erased_ones() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    let head = head(&conn).await;
    call(&conn, "delete_run(1)").await;
    let made_up = format!("events('{}-{:016x}')", &head[..16], 0);
    assert_eq!(read(&conn, &made_up).await.unwrap_err(), "55000");
}

#[tokio::test]
async fn an_older_transaction_puts_the_deletion_after_a_newer_claim() {
    let (db, old) = fresh().await;
    let conn = db.connect().await;
    conn.submit(ONE_JOB).await;
    old.run("BEGIN; SELECT pg_current_xact_id()").await;
    claim(&conn, "1").await;
    let sql = "SELECT max(cursor) FROM legwork.events(unsettled => true)";
    let claimed: String = conn.value(sql, &[]).await;
    old.run("SELECT legwork.delete_run(1); COMMIT").await;
    for source in ["events()".to_owned(), format!("events('{claimed}')")] {
        assert_eq!(read(&conn, &source).await.unwrap(), ["acme/web 1 run.deleted"]);
    }
}

#[tokio::test]
async fn a_reader_of_a_name_sees_the_end_of_one_project_and_the_start_of_the_next() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    call(&conn, "delete_project('acme/web')").await;
    conn.submit(ONE_JOB).await;
    assert_eq!(
        read(&conn, "events(projects => '{acme/web}')").await.unwrap(),
        ["acme/web 1 run.deleted", "acme/web 2 run.queued", "acme/web 2 job.queued"]
    );
}

#[tokio::test]
async fn a_cursor_goes_on_under_the_new_name() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    let readers = readers(&conn, &head(&conn).await).await;
    claim(&conn, "1").await;
    call(&conn, "rename_project('acme/web', 'acme/site')").await;
    for reader in readers {
        let events = read(&conn, &reader.replace("acme/web", "acme/site")).await.unwrap();
        assert_eq!(events, ["acme/site 1 run.running", "acme/site 1 job.running"], "{reader}");
    }
}
