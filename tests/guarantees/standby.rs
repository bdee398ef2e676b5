//! A hot standby answers every read, and refuses every write as Postgres itself does.

use legwork_tests::{Cluster, Conn, eventually};

use crate::restore::jobs;
use crate::{ONE_JOB, assert_sound, feed, page, submit_to};

/// A call of each public function. `$1` is a JSON object of arguments by name; the others get their default, or null.
const CALLS: &str = "
    SELECT proname::text AS name, format('SELECT legwork.%I(%s)', proname, (
        SELECT string_agg(quote_nullable(coalesce($1::jsonb ->> (proname || '.' || name), $1 ->> name)), ', ' ORDER BY place)
        FROM unnest(proargnames[1:pronargs - pronargdefaults]) WITH ORDINALITY AS argument (name, place))) AS sql,
        provolatile = 'v' AND proname NOT IN ('disarm_wakeups', 'keyed_runner', 'why', 'timeline', 'metrics',
                                              'attempt_folder', 'removed_runs') AS writes
    FROM pg_proc WHERE pronamespace = 'legwork'::regnamespace AND proname !~ '^_'
                   AND NOT has_function_privilege('public', oid, 'EXECUTE')";

#[derive(serde::Deserialize)]
struct Call {
    name: String,
    sql: String,
    writes: bool,
}

async fn catch_up(primary: &Conn, standby: &Conn) {
    let end: String = primary.value("SELECT pg_current_wal_flush_lsn()::text", &[]).await;
    let sql = "SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn";
    eventually("the standby catches up", async || standby.value(sql, &[&end]).await).await;
}

#[tokio::test]
async fn every_write_raises_25006_and_every_read_works() {
    let primary = Cluster::start(&["fsync=off"]).await;
    let writer = primary.connect().await;
    let runner: String = writer.value("SELECT legwork.add_runner('runner', '{x}')", &[]).await;
    let client: String = writer.value("SELECT legwork.add_client('client')", &[]).await;
    writer.submit(ONE_JOB).await;
    let job = writer.claim_all().await.remove(0);
    let mut arguments = serde_json::json!({
        "run": job.run, "job": job.job, "token": job.token, "tokens": format!("{{{}}}", job.token),
        "project": job.project, "runner": "runner", "name": "client", "role": "pg_monitor", "labels": "{x}",
        "result": "success", "results": "{success}", "max_jobs": 1, "older_than": "0", "workflow": ONE_JOB,
        "spec": {"steps": [{"kind": "indexer", "ref": "a"}]}, "step": {"kind": "indexer", "ref": "a"},
        "owner": "o", "label": "x", "max_running": 1, "priority": 1,
        "keyed_triggered.workflow": format!("on: push\n{ONE_JOB}"), "context": {"github": {"event_name": "pull_request"}},
        "secret": client, "secrets": format!("{{{runner}}}"),
    });
    for function in ["claim", "claim_job", "heartbeat", "next", "reach", "runner"] {
        arguments[format!("keyed_{function}.secret")] = runner.as_str().into();
    }

    let standby = primary.standby(&["fsync=off"]).await;
    let reader = standby.connect().await;
    let calls: Vec<Call> = reader.rows(CALLS, &[&arguments]).await;
    assert!(calls.iter().filter(|call| call.writes).count() > 30);
    let mut wrong = Vec::new();
    for Call { name, sql, writes } in calls {
        let error = reader.batch_execute(&sql).await.err().map(legwork_tests::Refusal::from);
        if error.as_ref().map(|error| error.sqlstate.as_str()) != writes.then_some("25006") {
            wrong.push(format!("{name}: {error:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(jobs(&reader).await, jobs(&writer).await);
    reader.run("TABLE legwork.runs; TABLE legwork.demand; TABLE legwork.runners").await;
    assert_sound(&reader).await;
}

#[tokio::test]
async fn its_feed_waits_for_open_writes_and_says_when_it_is_behind() {
    let primary = Cluster::start(&["fsync=off", "autovacuum=off"]).await;
    let standby = primary.standby(&["fsync=off"]).await;
    let (writer, slow) = (primary.connect().await, primary.connect().await);
    let reader = standby.connect().await;
    slow.run("BEGIN").await;
    submit_to(&slow, "slow", ONE_JOB).await;
    writer.run("SELECT legwork.new_epoch()").await;
    writer.submit(ONE_JOB).await;
    catch_up(&writer, &reader).await;
    assert_eq!(page(&reader, None, 9).await, Ok(vec![]));
    slow.run("COMMIT").await;
    catch_up(&writer, &reader).await;
    assert_eq!(page(&reader, None, 9).await, Ok(feed(&writer, None).await));

    reader.run("SELECT pg_wal_replay_pause()").await;
    let paused = "SELECT pg_get_wal_replay_pause_state() = 'paused'";
    eventually("replay pauses", async || reader.value(paused, &[]).await).await;
    writer.claim_all().await;
    let events = feed(&writer, None).await;
    assert_eq!(events.len(), 8);
    assert_eq!(page(&reader, events.get(6), 9).await.unwrap_err().sqlstate, "40001");
    reader.run("SELECT pg_wal_replay_resume()").await;
    catch_up(&writer, &reader).await;
    assert_eq!(page(&reader, events.get(6), 9).await.unwrap(), events[7..]);
}
