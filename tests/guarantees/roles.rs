//! What PUBLIC and each kind of role may do, as the catalog has it.

use std::collections::BTreeSet;

use legwork_tests::Conn;

use crate::{ONE_JOB, fresh};

const STATELESS: &str = "evaluate expand_matrix missing_files needed_files plan plan_batches plan_details schedules triggered version";

/// Takes on a new role that `grant` was called for, and returns all that it may use.
async fn assume(conn: &Conn, role: &str, grant: Option<&str>) -> BTreeSet<String> {
    conn.run(&format!("CREATE ROLE {role}")).await;
    if let Some(grant) = grant {
        conn.run(&format!("SELECT legwork.{grant}('{role}')")).await;
    }
    conn.run(&format!("SET ROLE {role}")).await;
    usable(conn, grant.is_some()).await
}

/// Every grant includes reading the sequences, so that is left out for a role that has one.
async fn usable(conn: &Conn, has_grant: bool) -> BTreeSet<String> {
    let sql = "SELECT ARRAY(
        SELECT proname::text FROM pg_proc
        WHERE pronamespace = 'legwork'::regnamespace AND has_function_privilege(oid, 'EXECUTE')
        UNION ALL SELECT relname || CASE privilege WHEN 'SELECT' THEN '' ELSE ':' || privilege END
        FROM pg_class, unnest('{SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER}'::text[]) privilege
        WHERE relnamespace = 'legwork'::regnamespace AND has_table_privilege(oid, privilege)
          AND NOT (relkind = 'S' AND privilege = 'SELECT' AND $1)
        UNION ALL SELECT 'CREATE' WHERE has_schema_privilege('legwork', 'CREATE'))";
    conn.value::<Vec<String>>(sql, &[&has_grant]).await.into_iter().collect()
}

fn beyond<'a>(usable: &'a BTreeSet<String>, allowed: &[&str]) -> Vec<&'a str> {
    let allowed = Vec::from_iter(allowed.iter().flat_map(|names| names.split_whitespace()));
    usable.iter().map(String::as_str).filter(|name| !allowed.contains(name)).collect()
}

#[tokio::test]
async fn public_may_only_call_what_stores_nothing() {
    let (_db, conn) = fresh().await;
    assert_eq!(beyond(&assume(&conn, "anyone", None).await, &[STATELESS]), [""; 0]);
    assert_eq!(conn.value::<i64>("SELECT count(*) FROM legwork.plan($1)", &[&ONE_JOB]).await, 1);
}

#[tokio::test]
async fn default_privileges_give_nobody_a_way_in() {
    let conn = legwork_tests::Db::empty("").await.connect().await;
    conn.run(
        "CREATE ROLE application;
         ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO application;
         ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO application;
         ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO application;
         CREATE EXTENSION legwork; SET ROLE application",
    )
    .await;
    assert_eq!(beyond(&usable(&conn, false).await, &[STATELESS]), [""; 0]);
}

const READING: &str =
    "batches check demand events events_head graph jobs metrics offers past_attempts
    projects runners owners label_limits runs timeline why workspaces attempts usage durations";

#[tokio::test]
async fn an_observer_reads_everything_and_changes_nothing() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    let usable = assume(&conn, "observer", Some("grant_observer")).await;
    assert_eq!(beyond(&usable, &[STATELESS, READING]), [""; 0]);
    conn.run(
        "TABLE legwork.runs; TABLE legwork.jobs; TABLE legwork.demand; TABLE legwork.batches; TABLE legwork.workspaces;
         TABLE legwork.attempts; TABLE legwork.usage; TABLE legwork.durations;
         SELECT legwork.events(), legwork.check(), legwork.metrics(), legwork.offers()",
    )
    .await;
}

#[tokio::test]
async fn a_backend_runs_work_but_makes_no_keys() {
    const WORKING: &str = "add_step arm_wakeups cancel cancel_job claim claim_many claim_job complete
        complete_many configure disarm_wakeups heartbeat next_in_batch play prune rerun rerun_job
        seal_run submit submit_steps sweep approve configure_owner drain limit_label resume set_priority
        rename_project delete_run delete_project release submission start_child";
    let (_db, conn) = fresh().await;
    let usable = assume(&conn, "backend", Some("grant_backend")).await;
    assert_eq!(beyond(&usable, &[STATELESS, READING, WORKING]), [""; 0]);
    assert!(WORKING.split_whitespace().all(|name| usable.contains(name)));
    conn.submit(ONE_JOB).await;
    assert_eq!(conn.drain().await.len(), 1);
    conn.run("SELECT legwork.sweep(), legwork.prune('0'), legwork.configure('p', 1)").await;
}

#[tokio::test]
async fn the_service_changes_no_run_without_a_key() {
    const KEYLESS: &str = "arm_wakeups check_clock disarm_wakeups draining_runners key_kind
        key_revocations metrics offers offers_by_dialect renamed_runners revoked_keys sweep";
    let (_db, conn) = fresh().await;
    let mut usable = assume(&conn, "service", Some("grant_service")).await;
    usable.retain(|name| !name.starts_with("keyed_"));
    assert_eq!(beyond(&usable, &[STATELESS, KEYLESS]), [""; 0]);

    let sql = "SELECT array_agg(format('SELECT legwork.%s(''no key''%s)', proname,
                                       repeat(', NULL', pronargs - 1)))
        FROM pg_proc WHERE proname LIKE 'keyed%' AND proargnames[1] = 'secret'";
    for call in conn.value::<Vec<String>>(sql, &[]).await {
        assert_eq!(conn.refusal(&call, &[]).await.sqlstate, "28000", "{call}");
    }
}

#[tokio::test]
async fn the_gateway_changes_no_run_without_a_key_or_a_token() {
    const WITH_A_SECRET: &str = "gateway_complete gateway_heartbeat_many heartbeat next_in_batch
        keyed_attempt_folder keyed_claim keyed_claim_many keyed_reach release token_folder";
    const WITHOUT: &str = "arm_wakeups attempt_folder check_clock disarm_wakeups draining_runners
        installation key_kind key_revocations metrics offers_by_dialect removed_runs renamed_runners
        revoked_keys sweep";
    let (_db, conn) = fresh().await;
    let usable = assume(&conn, "gateway", Some("grant_gateway")).await;
    assert_eq!(beyond(&usable, &[STATELESS, WITH_A_SECRET, WITHOUT]), [""; 0]);
}
