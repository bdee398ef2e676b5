//! What claims cost in a large fleet, counted in rows and locks so that the machine's load does not matter.

use legwork_tests::Conn;

use crate::*;

/// The rows and index entries that a query reads in legwork's tables. The query must give one true row.
async fn rows_read(conn: &Conn, query: &str) -> i64 {
    let so_far = "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
                  WHERE relnamespace = 'legwork'::regnamespace";
    conn.run("BEGIN").await;
    let before: i64 = conn.value(so_far, &[]).await;
    assert!(conn.value::<bool>(query, &[]).await, "{query}");
    let after: i64 = conn.value(so_far, &[]).await;
    conn.run("COMMIT").await;
    after - before
}

/// The least that a claim and its completion read, in five tries.
async fn cycle(conn: &Conn, arguments: &str) -> i64 {
    let sql = format!(
        "SELECT legwork.complete(token, 'success') FROM legwork.claim('runner', {arguments})"
    );
    let mut least = i64::MAX;
    for _ in 0..5 {
        least = least.min(rows_read(conn, &sql).await);
    }
    least
}

#[tokio::test]
async fn a_large_claim_under_limits_reads_in_proportion_to_its_jobs() {
    let (_db, conn) = fresh().await;
    for limit in LIMITS {
        limit.set(&conn, 1000).await;
    }
    for _ in 0..2 {
        queue(&conn, "acme/web", "x", 200).await;
    }
    let read =
        rows_read(&conn, "SELECT count(*) = 400 FROM legwork.claim('runner', '{x}', 400)").await;
    assert!(read < 400 * 15, "{read} rows");
}

#[tokio::test]
async fn jobs_that_a_runner_may_not_take_add_little_to_its_claim() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('acme/web', 1), legwork.limit_label('full', 0), legwork.configure_owner('paused', 0)")
        .await;
    conn.submit(&legs(10)).await;
    let arguments = "'{x, y, full}', dialects => '{github}', requires => '{x, full}'";
    let alone = cycle(&conn, arguments).await;

    let jobs = (0..200).map(|n| format!("j{n}: {{script: x, tags: [t{n}]}}\n"));
    submit_gitlab(&conn, "acme/web", &String::from_iter(jobs)).await;
    queue(&conn, "gitlab", "x", 200).await;
    for (project, label) in [("unrequired", "y"), ("limited", "full"), ("paused/web", "x")] {
        submit_to(&conn, project, &legs(200).replace("runs-on: x", &format!("runs-on: {label}")))
            .await;
    }
    let behind = cycle(&conn, arguments).await;
    assert!(behind < alone + 50, "{alone} rows alone, and {behind} behind 1,000 jobs");
}

#[tokio::test]
async fn a_first_claim_reads_in_proportion_to_the_runners_projects() {
    let (db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('p' || n) FROM generate_series(1, 1000) n").await;
    for labels in ["", "a", "b", "a, b"] {
        queue(&conn, "p1", labels, 1).await;
    }
    let sql = "SELECT count(*) = 1 FROM legwork.claim('runner', '{a, b}', 1, ARRAY(SELECT 'p' || generate_series(1, 1000)))";
    let read = rows_read(&db.connect().await, sql).await;
    assert!(read < 2000, "{read} rows");
}

#[tokio::test]
async fn metrics_read_in_proportion_to_the_open_jobs_after_statistics_of_a_quiet_queue() {
    let (_db, conn) = fresh().await;
    let submit = |projects, legs| {
        format!(
            "SELECT legwork.submit('p' || n, 'j: {{script: x, parallel: {legs}}}', 'gitlab') FROM generate_series(1, {projects}) n"
        )
    };
    conn.run(&submit(100, 2)).await;
    conn.run("SELECT legwork.complete(token, 'success') FROM legwork.claim('runner', '{}', 198)")
        .await;
    conn.run("VACUUM ANALYZE").await;
    conn.run(&submit(50, 20)).await;
    conn.run("SELECT count(*) FROM legwork.claim('runner', '{}', 400)").await;
    let read =
        rows_read(&conn, "SELECT value = 400 FROM legwork.metrics() WHERE name = 'jobs_running'")
            .await;
    assert!(read < 1000 * 30, "{read} rows");
}

#[tokio::test]
async fn a_transaction_of_many_claims_takes_a_bounded_number_of_locks() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(100)).await;
    conn.run("BEGIN").await;
    let claims = |runner| {
        format!(
            "SELECT count(*) FROM generate_series(1, 1000) n, legwork.claim({runner}, '{{x}}', request => n::text)"
        )
    };
    let locks =
        "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    for (runner, jobs, most_locks) in [("'runner'", 100, 40), ("'runner-' || n", 0, 450)] {
        assert_eq!(conn.value::<i64>(&claims(runner), &[]).await, jobs);
        let found: i64 = conn.value(locks, &[]).await;
        assert!(found <= most_locks, "{found} locks");
    }
}
