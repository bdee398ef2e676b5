//! Wake-ups reach an armed listener, and never stand in the way of a commit.

use legwork_tests::{Cluster, Conn, Db, skip};
use tokio::sync::mpsc;
use tokio_postgres::{AsyncMessage, Client, NoTls};

use crate::ONE_JOB;

const SUBMIT: &str = "SELECT legwork.submit('p', 'jobs: {a: {runs-on: x}}')";

struct Listener {
    client: Client,
    payloads: mpsc::UnboundedReceiver<String>,
}

impl Listener {
    async fn armed(url: &str) -> Self {
        let (client, mut connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        let (sender, payloads) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|cx| connection.poll_message(cx)).await
            {
                if let AsyncMessage::Notification(notification) = message {
                    let other = Some(notification.channel()).filter(|&name| name != "legwork");
                    sender.send(other.unwrap_or(notification.payload()).to_owned()).ok();
                }
            }
        });
        client.batch_execute("LISTEN legwork").await.unwrap();
        assert!(
            client.query_one("SELECT legwork.arm_wakeups()", &[]).await.unwrap().get::<_, bool>(0)
        );
        Self { client, payloads }
    }

    /// The payloads since the last call, or for other channels their names. They come in order, so one more marks their end.
    async fn heard(&mut self) -> Vec<String> {
        self.client.batch_execute("NOTIFY legwork, 'end'").await.unwrap();
        let mut heard = Vec::new();
        while let Some(payload) = self.payloads.recv().await.filter(|payload| payload != "end") {
            heard.push(payload);
        }
        heard
    }
}

#[tokio::test]
async fn one_is_sent_for_each_commit_that_offers_work_while_a_listener_is_armed() {
    let db = Db::new().await;
    let conn = db.connect().await;
    conn.run(&format!("BEGIN; {SUBMIT}")).await;
    let mut listener = Listener::armed(db.url()).await;
    conn.run("COMMIT").await;
    assert_eq!(listener.heard().await, [""]);

    for (transaction, sent) in [
        (format!("{SUBMIT}; {SUBMIT}"), 1),
        (format!("BEGIN; {SUBMIT}; ROLLBACK; SELECT 1"), 0),
        (format!("BEGIN; SAVEPOINT s; {SUBMIT}; ROLLBACK TO s; COMMIT"), 0),
        (
            format!(
                "BEGIN; SAVEPOINT s; {SUBMIT}; RELEASE s; SAVEPOINT t; {SUBMIT}; ROLLBACK TO t; COMMIT"
            ),
            1,
        ),
    ] {
        conn.run(&transaction).await;
        assert_eq!(listener.heard().await.len(), sent, "{transaction}");
    }
    listener.client.batch_execute(SUBMIT).await.unwrap();
    assert_eq!(listener.heard().await, [""]);

    listener.client.batch_execute("SELECT legwork.disarm_wakeups()").await.unwrap();
    conn.run(&format!("{SUBMIT}; SELECT legwork.add_client('c'); SELECT legwork.revoke_key('c')"))
        .await;
    assert_eq!(listener.heard().await, ["keys"]);
}

#[tokio::test]
async fn one_is_sent_when_a_limit_gets_room_a_runner_resumes_or_a_run_is_approved() {
    let db = Db::new().await;
    let conn = db.connect().await;
    conn.run(&format!("{SUBMIT}; {SUBMIT}; {SUBMIT}; SELECT legwork.limit_label('x', 2)")).await;
    let jobs = conn.claim_all().await;
    let mut listener = Listener::armed(db.url()).await;
    for (call, sent) in [
        (&*format!("complete('{}', 'success')", jobs[0].token), Some("")),
        (&format!("complete('{}', 'success')", jobs[1].token), None),
        ("limit_label('x', 3)", Some("")),
        ("limit_label('x', -1)", Some("")),
        ("drain('runner')", Some("keys")),
        ("resume('runner')", Some("keys")),
        (&format!("submit('p', '{ONE_JOB}', hold => true)"), None),
        ("approve(4)", Some("")),
    ] {
        conn.run(&format!("SELECT legwork.{call}")).await;
        assert_eq!(listener.heard().await, sent.as_slice(), "{call}");
    }
}

#[tokio::test]
async fn a_listener_stays_armed_when_one_that_armed_before_it_disarms() {
    let db = Db::new().await;
    let (first, conn) = (Listener::armed(db.url()).await, db.connect().await);
    let mut second = Listener::armed(db.url()).await;
    first.client.batch_execute("SELECT legwork.disarm_wakeups()").await.unwrap();
    conn.run(SUBMIT).await;
    second.client.batch_execute(SUBMIT).await.unwrap();
    assert_eq!(second.heard().await, ["", ""]);
}

#[tokio::test]
async fn events_are_announced_only_while_a_listener_has_asked_for_them() {
    const EVENTS: &str = "legwork_events";
    let db = Db::new().await;
    let (mut listener, conn) = (Listener::armed(db.url()).await, db.connect().await);
    listener.client.batch_execute("LISTEN legwork_events").await.unwrap();
    for (on_listener, call, sent) in [
        (false, &SUBMIT["SELECT legwork.".len()..], &[""][..]),
        (true, "arm_wakeups(events => true)", &[]),
        (false, &SUBMIT["SELECT legwork.".len()..], &["", EVENTS]),
        (true, &SUBMIT["SELECT legwork.".len()..], &["", EVENTS]),
        (false, "claim('r', '{x}')", &[EVENTS]),
        (false, "claim('r', '{y}')", &[]),
        (true, "cancel(2)", &[EVENTS]),
        (false, "rename_project('p', 'q')", &[""]),
        (false, "delete_run(2)", &[EVENTS]),
        (true, "arm_wakeups()", &[]),
        (false, "cancel(3)", &[]),
        (true, "arm_wakeups(true), legwork.disarm_wakeups()", &[]),
        (false, "delete_project('q')", &[]),
    ] {
        let client: &Client = if on_listener { &listener.client } else { &conn };
        client.batch_execute(&format!("SELECT legwork.{call}")).await.unwrap();
        let mut heard = listener.heard().await;
        heard.sort();
        assert_eq!(heard, sent, "{call}");
    }
}

#[tokio::test]
async fn a_transaction_can_be_prepared_whoever_is_armed() {
    let cluster = Cluster::start(&["fsync=off", "max_prepared_transactions=1"]).await;
    let conn = cluster.connect().await;
    conn.run("SELECT legwork.add_client('c')").await;
    let prepare = async |calls: &str| {
        conn.run(&format!("BEGIN; {calls}; PREPARE TRANSACTION 'push'")).await;
        conn.run("COMMIT PREPARED 'push'").await;
    };
    prepare(&format!("{SUBMIT}; SELECT legwork.arm_wakeups(); {SUBMIT}")).await;
    conn.run("SELECT legwork.disarm_wakeups()").await;

    let mut listener = Listener::armed(cluster.url()).await;
    prepare(SUBMIT).await;
    prepare("SELECT legwork.configure('p', 9), legwork.revoke_key('c'), legwork.sweep()").await;
    prepare(
        "SELECT legwork.complete(token, 'success') FROM legwork.claim('r', '{x}', request => 'a')",
    )
    .await;
    assert_eq!(listener.heard().await, [""; 0]);
    assert_eq!(conn.claim_all().await.len(), 2);
}

#[tokio::test]
async fn a_commit_waits_for_its_turn_to_notify_whatever_its_lock_timeout() {
    // With no standby of that name, a commit keeps the lock that notifiers take in turn.
    let settings = ["fsync=off", "synchronous_standby_names=absent", "synchronous_commit=local"];
    let cluster = Cluster::start(&settings).await;
    let (stuck, conn, admin) =
        (cluster.connect().await, cluster.connect().await, cluster.connect().await);
    let mut listener = Listener::armed(cluster.url()).await;
    conn.run(&format!("BEGIN; {SUBMIT}; SET lock_timeout = 1")).await;
    let waiting = async |event: &str| {
        let sql = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = $1
                                  AND query_start < clock_timestamp() - interval '50 ms')";
        legwork_tests::eventually(event, async || admin.value(sql, &[&event]).await).await;
    };
    tokio::join!(
        stuck.run("SET synchronous_commit = on; CREATE TABLE t (); NOTIFY other"),
        async {
            waiting("SyncRep").await;
            conn.run("COMMIT").await;
        },
        async {
            waiting("object").await;
            admin.run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'").await;
        }
    );
    assert_eq!(listener.heard().await, [""]);
    assert_eq!(conn.value::<String>("SHOW lock_timeout", &[]).await, "1ms");
}

#[tokio::test]
async fn a_full_queue_of_notifications_fails_no_commit() {
    let version = "SELECT current_setting('server_version_num')::int";
    if Db::new().await.connect().await.value::<i32>(version, &[]).await < 170_000 {
        return skip("before Postgres 17, the queue holds 8 GB");
    }
    let cluster = Cluster::start(&["fsync=off", "max_notify_queue_pages=64"]).await;
    let (stuck, conn) = (Conn::open(&cluster.url_of("postgres")).await, cluster.connect().await);
    let _listener = Listener::armed(cluster.url()).await;
    stuck.run("LISTEN other").await;
    stuck.run("BEGIN; SELECT 1").await;
    let filler = Conn::open(&cluster.url_of("postgres")).await;
    while filler.batch_execute("SELECT pg_notify('other', repeat('x', 7990))").await.is_ok() {}
    assert_eq!(conn.refusal("NOTIFY other", &[]).await.sqlstate, "54000");

    conn.submit(ONE_JOB).await;
    conn.run("SELECT legwork.add_client('c'); SELECT legwork.revoke_key('c')").await;
    assert_eq!(conn.drain().await.len(), 1);
}
