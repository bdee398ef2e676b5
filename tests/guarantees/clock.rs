//! `sweep` after an outage of the database, or a step of its clock.

use legwork_tests::{Claimed, Cluster, Conn, FakeClock, eventually};
use serde_json::json;

use crate::{ONE_JOB, assert_sound, lease};

const DAY: i32 = 86_400;

/// The jobs that two sweeps move, as the first may only move stored times.
async fn sweep_twice(conn: &Conn) -> i32 {
    conn.sweep().await + conn.sweep().await
}

#[tokio::test]
async fn a_step_either_way_leaves_leases_and_timeouts_as_they_were() {
    let Some((cluster, clock)) = FakeClock::start().await else { return };
    let conn = cluster.connect().await;
    for steps in [&[1][..], &[-1], &[400, 0]] {
        let workflow = "jobs: {a: {runs-on: x, timeout-minutes: 10}}";
        let (silent, beating) = (conn.submit(workflow).await, conn.submit(workflow).await);
        let unleased = conn.submit(workflow).await;
        let jobs = [lease(&conn).await, lease(&conn).await, conn.claim_all().await.remove(0)];
        let token = |run| &jobs.iter().find(|job| job.run == run).unwrap().token;
        conn.heartbeat(token(silent)).await;
        for &days in steps {
            clock.set_ahead(days * DAY);
            assert_eq!(sweep_twice(&conn).await, 0, "{days}");
        }

        conn.age("2 minutes").await;
        assert_eq!(conn.heartbeat(token(beating)).await, "continue");
        assert_eq!(conn.sweep().await, 1, "{steps:?}");
        assert!(conn.job(silent, "a").await.error.unwrap().contains("runner was lost"));
        assert!(conn.complete(token(beating), "success").await);
        conn.age("9 minutes").await;
        assert_eq!(conn.sweep().await, 1, "{steps:?}");
        assert!(conn.job(unleased, "a").await.error.unwrap().contains("timeout"));
    }
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_step_back_makes_no_delay_longer() {
    let Some((cluster, clock)) = FakeClock::start().await else { return };
    let conn = cluster.connect().await;
    let pipeline = "a: {script: x, when: delayed, start_in: 10 minutes}";
    let run = conn.submit_with(pipeline, "gitlab", &json!({})).await;
    clock.set_ahead(-DAY);
    assert_eq!(sweep_twice(&conn).await, 0);
    conn.age("11 minutes").await;
    assert_eq!(conn.sweep().await, 1);
    assert_eq!(conn.job(run, "a").await.status, "queued");
}

#[tokio::test]
async fn runners_get_a_whole_lease_after_a_restart_or_a_failover() {
    let mut primary = Cluster::start(&["fsync=off"]).await;
    let conn = primary.connect().await;
    let run = conn.submit(ONE_JOB).await;
    let job = lease(&conn).await;
    conn.heartbeat(&job.token).await;
    // As if the outage that follows had lasted this long.
    conn.age("10 minutes").await;
    let standby = primary.standby(&["fsync=off"]).await;
    standby.connect().await.run("SELECT pg_promote(wait_seconds => 600)").await;
    primary.kill().await;
    primary.resume().await;

    for cluster in [primary, standby] {
        let conn = cluster.connect().await;
        let started =
            "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'walwriter')";
        assert_eq!(sweep_twice(&conn).await, 0);
        eventually("the server has started", async || conn.value(started, &[]).await).await;
        assert_eq!(sweep_twice(&conn).await, 0);
        assert_eq!(conn.job(run, "a").await.status, "running");
        conn.age("61 seconds").await;
        assert_eq!(conn.sweep().await, 1);
    }
}

#[tokio::test]
async fn a_sweeper_that_has_waited_a_lease_after_a_restart_waits_no_second_one() {
    let mut cluster = Cluster::start(&["fsync=off"]).await;
    let conn = cluster.connect().await;
    conn.submit(ONE_JOB).await;
    let sql = "SELECT * FROM legwork.claim('runner', '{x}', lease => '0.2 s')";
    assert_eq!(conn.rows::<Claimed>(sql, &[]).await.len(), 1);
    cluster.restart().await;
    let conn = cluster.connect().await;
    let sql = "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'walwriter'
                              AND backend_start < clock_timestamp() - interval '0.2 s')";
    eventually("a lease has passed", async || conn.value(sql, &[]).await).await;
    assert_eq!(conn.sweep().await, 1);
}
