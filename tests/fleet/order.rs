//! The order within a project, and `set_priority`.

use legwork_tests::Conn;
use serde_json::json;

use crate::paths::two_pieces;
use crate::*;

async fn set_priority(conn: &Conn, run: i64, priority: i32) {
    conn.execute("SELECT legwork.set_priority($1, $2)", &[&run, &priority]).await.unwrap();
}

/// The runs of the next jobs, each of which ends before the next is claimed.
async fn next_runs(conn: &Conn, claims: usize) -> Vec<i64> {
    let mut runs = Vec::new();
    for _ in 0..claims {
        let jobs = claim(conn, "'{x, y}'").await;
        finish(conn, &jobs).await;
        runs.push(jobs[0].run);
    }
    runs
}

#[tokio::test]
async fn a_project_is_served_in_the_order_of_submission_over_label_sets_and_dialects() {
    for max_jobs in [1, 3, 100] {
        let (_db, conn) = fresh().await;
        let mixed = "jobs: {a: {runs-on: '${{ matrix.os }}', strategy: {max-parallel: 4, matrix: {n: [1, 2], os: [y, x]}}}}";
        for _ in 0..2 {
            queue(&conn, "acme/web", "y", 2).await;
            conn.submit(mixed).await;
            conn.submit_steps(&two_pieces(), true).await;
            queue(&conn, "other", "x", 4).await;
            conn.submit(&mixed.replace("max-parallel: 4,", "")).await;
            queue(&conn, "acme/web", "x, y", 2).await;
        }
        let sql = "SELECT array_agg(id ORDER BY id) FROM legwork.jobs WHERE project = 'acme/web' AND status = 'queued'";
        let (expected, mut found): (Vec<i64>, _) = (conn.value(sql, &[]).await, Vec::new());
        while let jobs @ [_, ..] = &conn.claim("runner", &["x", "y"], max_jobs).await[..] {
            found.extend(jobs.iter().filter(|job| job.project != "other").map(|job| job.job));
        }
        assert_eq!(found, expected, "{max_jobs} at a time");
    }
}

#[tokio::test]
async fn a_new_priority_reaches_a_connection_that_has_claimed_before() {
    let (db, runner) = fresh().await;
    let admin = db.connect().await;
    let (first, second) = (queue(&admin, "a", "x", 9).await, queue(&admin, "a", "x", 9).await);
    let other = queue(&admin, "b", "y", 9).await;
    set_priority(&admin, other, -1).await;
    assert_eq!(next_runs(&runner, 2).await, [first; 2]);
    set_priority(&admin, second, 1).await;
    assert_eq!(next_runs(&runner, 2).await, [second; 2]);
    set_priority(&admin, other, i32::MAX).await;
    assert_eq!(next_runs(&runner, 2).await, [other; 2]);
    set_priority(&admin, other, i32::MIN).await;
    set_priority(&admin, second, 0).await;
    assert_eq!(next_runs(&runner, 21).await, [[first; 7], [second; 7], [other; 7]].concat());
    assert_sound(&admin).await;
}

#[tokio::test]
async fn a_new_priority_holds_for_throttled_blocked_and_repeated_jobs() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(3)).await;
    let matrix = "strategy: {max-parallel: 1, matrix: {os: [x, y]}}";
    let file = format!(
        "jobs: {{a: {{runs-on: x, {matrix}}}, b: {{needs: a, runs-on: '${{{{ matrix.os }}}}', {matrix}}}}}"
    );
    let run = conn.submit(&file).await;
    set_priority(&conn, run, 5).await;
    assert_eq!(next_runs(&conn, 4).await, [run; 4]);
    conn.run(&format!("SELECT legwork.rerun({run}, false)")).await;
    assert_eq!(next_runs(&conn, 4).await, [run; 4]);
    assert_eq!(table(&conn, "SELECT priority FROM legwork.runs ORDER BY id").await, ["(0)", "(5)"]);
}

#[tokio::test]
async fn a_new_priority_reaches_offers_that_an_open_claim_has_put_back() {
    let (db, runner) = fresh().await;
    let admin = db.connect().await;
    // Only four of these payloads fit one answer.
    let context = json!({"vars": {"large": "x".repeat(5 << 20)}});
    let run = runner.submit_with(&legs(6), "github", &context).await;
    runner.run("BEGIN").await;
    let sql = "SELECT count(*) FROM legwork.claim('runner', '{x}', 6)";
    assert_eq!(runner.value::<i64>(sql, &[]).await, 4);
    tokio::join!(set_priority(&admin, run, 1), async {
        someone_waits(&runner).await;
        runner.run("COMMIT").await;
    });
    assert_sound(&admin).await;
}

#[tokio::test]
async fn an_urgent_job_behind_a_full_limit_blocks_nothing_and_goes_first_once_there_is_room() {
    let (db, runner) = fresh().await;
    let admin = db.connect().await;
    let (usual, urgent) =
        (queue(&admin, "a", "y", 9).await, queue(&admin, "acme/web", "x", 9).await);
    set_priority(&admin, urgent, 1).await;
    for limit in LIMITS {
        limit.set(&admin, 0).await;
        assert_eq!(next_runs(&runner, 2).await, [usual; 2]);
        limit.set(&admin, 1).await;
        assert_eq!(next_runs(&runner, 2).await, [urgent; 2], "{limit:?}");
    }
}
