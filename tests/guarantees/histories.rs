//! Readers of the feed across failovers, recoveries and moves: each gets every event, or an error.

use legwork_tests::{Cluster, Conn, Guide, Shell, eventually};

use crate::{Event, ONE_JOB, assert_sound, feed, kinds, page, submit_to};

/// Without autovacuum, two copies of a cluster give the same calls the same transaction ids.
const QUIET: &[&str] = &["fsync=off", "autovacuum=off", "max_prepared_transactions=1"];
const SUBMITTED: [&str; 2] = ["run.queued", "job.queued"];
const USE_IDS: &str =
    "DO $$ BEGIN FOR n IN 1..2000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$";

async fn promote(standby: &Cluster) -> Conn {
    let conn = standby.connect().await;
    conn.run("SELECT pg_promote(wait_seconds => 600)").await;
    conn
}

/// Submits a run, and returns the last event of the feed.
async fn write(conn: &Conn) -> Event {
    conn.submit(ONE_JOB).await;
    feed(conn, None).await.pop().unwrap()
}

async fn assert_refused(conn: &Conn, lost: &Event) {
    let refusal = page(conn, Some(lost), 9).await.unwrap_err();
    assert!(refusal.sqlstate == "55000" && refusal.message.contains("has lost"), "{refusal:?}");
}

fn epoch(event: &Event) -> &str {
    &event.cursor[..4]
}

#[tokio::test]
async fn a_failover_keeps_the_cursors_that_survived_and_refuses_the_others() {
    let primary = Cluster::start(QUIET).await;
    let old = primary.connect().await;
    let kept = write(&old).await;
    let standby = primary.standby(QUIET).await;
    let new = promote(&standby).await;
    let lost = write(&old).await;
    old.run(USE_IDS).await;
    let far_ahead = write(&old).await;

    for written in 0..3 {
        assert_refused(&new, &lost).await;
        assert_refused(&new, &far_ahead).await;
        assert_eq!(kinds(&feed(&new, Some(&kept)).await), SUBMITTED.repeat(written));
        assert!(epoch(&write(&new).await) > epoch(&far_ahead));
    }
}

#[tokio::test]
async fn two_recoveries_from_one_archive_have_different_epochs() {
    let archive = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&archive, std::os::unix::fs::PermissionsExt::from_mode(0o777))
        .unwrap();
    let path = archive.path().display();
    let (store, fetch) =
        (format!("archive_command=cp %p {path}"), format!("restore_command=cp {path}/%f %p"));
    let recovery =
        [QUIET, &["archive_mode=on", "recovery_target_timeline=current", &store, &fetch]].concat();
    let primary = Cluster::start(QUIET).await;
    let kept = write(&primary.connect().await).await;
    let (first, second) = (primary.standby(&recovery).await, primary.standby(&recovery).await);

    let lost = write(&promote(&first).await).await;
    let history = archive.path().join("00000002.history");
    eventually("the timeline is archived", async || history.exists()).await;
    let new = promote(&second).await;
    assert!(epoch(&write(&new).await) > epoch(&lost));
    assert_refused(&new, &lost).await;
    assert_eq!(kinds(&feed(&new, Some(&kept)).await), SUBMITTED);
}

#[tokio::test]
async fn a_lost_cursor_is_refused_even_where_its_position_comes_round_again() {
    let original = Cluster::start(QUIET).await;
    let kept = write(&original.connect().await).await;
    let (first, second) = (original.copy(QUIET).await, original.copy(QUIET).await);
    let lost = write(&first.connect().await).await;
    let new = second.connect().await;
    let twin = write(&new).await;
    assert_eq!(twin.cursor[..16], lost.cursor[..16]);
    assert_refused(&new, &lost).await;
    assert_eq!(kinds(&feed(&new, Some(&kept)).await), SUBMITTED);
}

#[tokio::test]
async fn a_dump_restored_into_a_copy_of_its_cluster_shows_its_events_and_goes_on() {
    let original = Cluster::start(QUIET).await;
    let copy = original.copy(QUIET).await;
    let (old, new) = (original.connect().await, copy.connect().await);
    old.run(USE_IDS).await;
    let last = write(&old).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    crate::restore::run("pg_dump", &["--data-only", "--file", path, original.url()]).await;
    crate::restore::run("psql", &["-Xq", "--file", path, copy.url()]).await;

    assert_eq!(feed(&new, None).await, feed(&old, None).await);
    new.drain().await;
    let rest = ["run.running", "job.running", "job.success", "run.success"];
    assert_eq!(kinds(&feed(&new, Some(&last)).await), rest);
}

#[tokio::test]
async fn a_transaction_prepared_before_a_failover_is_not_stepped_over() {
    let primary = Cluster::start(QUIET).await;
    let old = primary.connect().await;
    let kept = write(&old).await;
    old.run("BEGIN").await;
    let late = submit_to(&old, "slow", ONE_JOB).await;
    old.run("PREPARE TRANSACTION 'push'").await;
    let standby = primary.standby(QUIET).await;
    let new = promote(&standby).await;
    let early = new.submit(ONE_JOB).await;
    assert_eq!(page(&new, None, 9).await.unwrap().last(), Some(&kept));
    new.run("COMMIT PREPARED 'push'").await;
    let runs = Vec::from_iter(feed(&new, Some(&kept)).await.iter().map(|event| event.run));
    assert_eq!(runs, [late, late, early, early]);
}

#[tokio::test]
async fn new_epochs_do_not_step_over_an_open_write() {
    let (db, conn) = crate::fresh().await;
    let (older, slow, reader) = (db.connect().await, db.connect().await, db.connect().await);
    let kept = write(&conn).await;
    older.run("BEGIN; SELECT pg_current_xact_id()").await;
    slow.run("BEGIN").await;
    let late = submit_to(&slow, "slow", ONE_JOB).await;
    conn.run("SELECT legwork.new_epoch()").await;
    let second = older.submit(ONE_JOB).await;
    older.run("COMMIT").await;
    conn.run("SELECT legwork.new_epoch()").await;
    let third = conn.submit(ONE_JOB).await;
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ").await;
    assert_eq!(page(&reader, None, 9).await.unwrap().last(), Some(&kept));

    slow.run("COMMIT").await;
    let runs = Vec::from_iter(feed(&conn, Some(&kept)).await.iter().map(|event| event.run));
    assert_eq!(runs, [late, late, second, second, third, third]);
    conn.run("SELECT legwork.new_epoch()").await;
    assert_eq!(page(&reader, Some(&kept), 9).await, Ok(vec![]));
    assert_eq!(page(&reader, Some(&write(&conn).await), 9).await.unwrap_err().sqlstate, "40001");
}

#[tokio::test]
async fn a_move_by_logical_replication_goes_as_the_manual_says() {
    let publisher = Cluster::start(&[QUIET, &["wal_level=logical"]].concat()).await;
    let subscriber = Cluster::start(QUIET).await;
    let (old, new) = (publisher.connect().await, subscriber.connect().await);
    old.run(USE_IDS).await;
    old.run("SELECT legwork.new_epoch(), legwork.new_epoch()").await;
    let last = write(&old).await;

    let manual = Guide::read("docs/recovery.md").section("Moving by logical replication");
    let script = manual.blocks("sh");
    let (replicate, switch) = script.split_once("\n\n").unwrap();
    let mut shell = Shell::start(publisher.url()).await;
    shell.run(&format!("OLD={} NEW={}", publisher.url(), subscriber.url())).await;
    shell.run(r#"psql() { command psql -v ON_ERROR_STOP=1 "$@"; }"#).await;
    shell.run(replicate).await;
    let copied = "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel";
    eventually("the tables are copied", async || new.value(copied, &[]).await).await;
    assert_eq!(page(&new, None, 9).await.unwrap_err().sqlstate, "0A000");

    shell.run(switch).await;
    assert_eq!(feed(&new, None).await, feed(&old, None).await);
    new.submit(ONE_JOB).await;
    assert_eq!(kinds(&feed(&new, Some(&last)).await), SUBMITTED);
    assert_eq!(new.drain().await.len(), 2);
    assert_sound(&new).await;
}
