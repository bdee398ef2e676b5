//! Trouble on the service's side costs no runner its job, and is never the caller's fault.

use std::time::Duration;

use legwork_tests::{Claimed, Cluster, FakeClock, PROJECT, Proxy, Reply, Service, eventually};
use reqwest::Method;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::http_fixture::{ONE_JOB, Stack, assert_problem, service_role};

const LEASE: [&str; 2] = ["--lease", "3"];
/// Time for a lease to run out, and for a sweep to notice.
const PAST_THE_LEASE: Duration = Duration::from_secs(5);

impl Stack {
    /// A job under a lease, while the service sweeps.
    async fn start_job(&self) -> Claimed {
        self.submit(ONE_JOB).await;
        eventually("it sweeps", async || self.metric("sweeping_paused").await == 0.0).await;
        let job = self.claim(1).await.remove(0);
        assert_eq!(self.heartbeat(&job).await.json["answer"], "continue");
        job
    }

    async fn keep_trying_in_vain(&self, job: &Claimed) {
        let trying = async {
            loop {
                assert_problem(&self.heartbeat(job).await, 503, "database");
                sleep(Duration::from_millis(200)).await;
            }
        };
        let _ = tokio::time::timeout(PAST_THE_LEASE, trying).await;
    }

    async fn until_the_lease_is_moved(&self) {
        let sql = "SELECT lease_until > clock_timestamp() AND started_at > queued_at + '1 minute' FROM legwork.jobs";
        eventually("the lease is moved", async || self.sql.value(sql, &[]).await).await;
    }

    async fn until_lost(&self, job: &Claimed) {
        eventually("the silent runner's job fails", async || {
            self.sql.run_status(job.run).await == "failure"
        })
        .await;
    }
}

#[tokio::test]
async fn a_copy_that_cannot_deliver_heartbeats_pauses_every_copys_sweeping() {
    let stack = Stack::start(&LEASE).await;
    let healthy = Service::start(&service_role(&stack.admin_url).await, &LEASE).await;
    let job = stack.start_job().await;
    let role = stack.service_url.trim_start_matches("postgresql://").split(':').next().unwrap();
    let refusal = format!("IF session_user = '{role}' THEN RAISE disk_full; END IF");
    stack.replace_function("keyed_heartbeat", &refusal).await;
    stack.keep_trying_in_vain(&job).await;
    assert_eq!(stack.sql.run_status(job.run).await, "running");
    assert!(healthy.log().contains("another copy cannot deliver heartbeats"));
    stack.until_lost(&job).await;
}

#[tokio::test]
async fn with_no_connection_to_spare_calls_share_the_open_ones_and_no_job_is_lost() {
    let cluster = Cluster::start(&["fsync=off", "max_connections=12"]).await;
    let stack = Stack::on(cluster.url(), &LEASE).await;
    let job = stack.start_job().await;
    let (other_url, mut others) = (service_role(cluster.url()).await, Vec::new());
    while let Ok(other) = tokio_postgres::connect(&other_url, tokio_postgres::NoTls).await {
        others.push(other);
    }
    let body = json!({"token": job.token}).to_string();
    let beat = |_| stack.service.request(Method::POST, "/v1/heartbeat").body(body.clone());
    let beats: JoinSet<_> =
        (0..12).map(beat).map(|beat| Reply::of(beat.bearer_auth(&stack.runner))).collect();
    assert!(beats.join_all().await.iter().all(|reply| reply.json["answer"] == "continue"));
    stack.until_logged("no connection to spare").await;

    let role = stack.service_url.trim_start_matches("postgresql://").split(':').next().unwrap();
    let close_the_pool = format!(
        "ALTER ROLE {role} CONNECTION LIMIT 0; COMMIT; SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
         WHERE usename = '{role}' AND query !~ 'pg_advisory|pg_try_advisory|LISTEN|wakeups'"
    );
    stack.sql.run(&close_the_pool).await;
    drop(others);
    stack.keep_trying_in_vain(&job).await;
    stack.sql.run(&format!("ALTER ROLE {role} CONNECTION LIMIT -1")).await;
    assert_eq!(stack.heartbeat(&job).await.json["answer"], "continue");
    stack.until_lost(&job).await;
}

#[tokio::test]
async fn after_a_failover_through_a_standby_the_pool_finds_the_primary() {
    let primary = Cluster::start(&["fsync=off"]).await;
    let url = service_role(primary.url()).await;
    let (standby, proxy) = (primary.standby(&["fsync=off"]).await, Proxy::start().await);
    proxy.routes().targets = vec![primary.address().to_owned()];
    let url = url.replace(primary.address(), &proxy.address);
    let stack = Stack::through(primary.url(), &url, &LEASE).await;
    let job = stack.start_job().await;

    proxy.routes().targets = vec![standby.address().to_owned()];
    proxy.break_connections();
    eventually("it is not ready", async || stack.open("/readyz").await.status == 503).await;
    stack.keep_trying_in_vain(&job).await;
    assert_problem(&stack.open("/readyz").await, 503, "database");
    assert!(stack.service.log().contains("standby"));

    proxy.routes().targets = vec![primary.address().to_owned()];
    eventually("it is ready", async || stack.open("/readyz").await.status == 200).await;
    assert_eq!(stack.heartbeat(&job).await.json["answer"], "continue");
    stack.until_lost(&job).await;
}

#[tokio::test]
async fn a_server_that_turns_read_only_is_left_though_its_connections_stay_open() {
    let cluster = Cluster::start(&["fsync=off"]).await;
    let stack = Stack::on(cluster.url(), &[]).await;
    stack.submit(ONE_JOB).await;
    for (read_only, ready, submitted) in [("on", 503, 503), ("off", 200, 201)] {
        stack
            .sql
            .run(&format!("ALTER SYSTEM SET default_transaction_read_only = {read_only}"))
            .await;
        stack.sql.run("SELECT pg_reload_conf()").await;
        eventually("/readyz follows", async || stack.open("/readyz").await.status == ready).await;
        let body = json!({"project": PROJECT, "workflow": ONE_JOB});
        assert_eq!(stack.as_client("/v1/runs", body).await.status, submitted);
    }
}

#[tokio::test]
async fn a_step_of_the_databases_clock_fails_no_job() {
    let Some((cluster, clock)) = FakeClock::start().await else { return };
    let stack = Stack::on(cluster.url(), &LEASE).await;
    let job = stack.start_job().await;
    clock.set_ahead(120);
    stack.until_the_lease_is_moved().await;
    assert_eq!(stack.heartbeat(&job).await.json["answer"], "continue");
    stack.until_lost(&job).await;
}

#[tokio::test]
async fn the_lease_that_the_database_gives_runs_during_a_pause() {
    let Some((cluster, clock)) = FakeClock::start().await else { return };
    let stack = Stack::on(cluster.url(), &["--lease", "600"]).await;
    stack.submit(ONE_JOB).await;
    stack.claim(1).await;
    clock.set_ahead(1200);
    stack.until_the_lease_is_moved().await;
    assert_eq!(stack.metric("sweeping_paused").await, 1.0);
}

#[tokio::test]
async fn a_sweep_that_takes_too_long_is_cancelled() {
    let stack = Stack::start(&["--lease", "0.1", "--call-timeout", "1"]).await;
    stack.replace_function("sweep", "PERFORM pg_sleep(600)").await;
    stack.until_logged("the call timed out").await;
    stack.replace_function("sweep", "RETURN 0").await;
    eventually("no sweep is left running", async || stack.sleeping_calls().await == 0).await;
}

#[tokio::test]
async fn an_error_of_postgres_own_is_never_the_callers_fault() {
    let stack = Stack::start(&[]).await;
    let submission = json!({"project": PROJECT, "workflow": ONE_JOB});
    let old_schema = "RAISE 'run ALTER EXTENSION legwork UPDATE' USING ERRCODE = '55000'";
    for (statement, status) in [
        ("PERFORM 1 / 0", 500),
        ("PERFORM repeat('xx', 2000000000)", 500),
        ("PERFORM lastval()", 500),
        ("RAISE data_corrupted", 500),
        ("RAISE SQLSTATE '25P04'", 503),
        ("RAISE read_only_sql_transaction", 503),
        (old_schema, 503),
    ] {
        stack.replace_function("keyed_submit", statement).await;
        let reply = stack.as_client("/v1/runs", submission.clone()).await;
        assert_eq!(reply.status, status, "{statement}: {reply:?}");
    }
}
