//! Time behind a full limit does not count towards the 24 hours that a GitHub job may stay queued.

use legwork_tests::Conn;

use crate::*;

async fn status_after(conn: &Conn, time: &str, run: i64) -> String {
    conn.age(time).await;
    conn.sweep().await;
    conn.run_status(run).await
}

#[tokio::test]
async fn the_hours_begin_when_a_pause_is_lifted_or_raised() {
    for (limit, afterwards) in LIMITS.into_iter().flat_map(|it| [(it, -1), (it, 5)]) {
        let (_db, conn) = fresh().await;
        let (run, unlimited) = (
            conn.submit(ONE_JOB).await,
            submit_to(&conn, "other", "jobs: {a: {runs-on: y}}").await,
        );
        limit.set(&conn, 0).await;
        assert_eq!(status_after(&conn, "3 days", run).await, "queued", "{limit:?}");
        assert_eq!(conn.run_status(unlimited).await, "failure");
        conn.age("12 hours").await;
        limit.set(&conn, afterwards).await;
        assert_eq!(status_after(&conn, "23 hours", run).await, "queued", "{limit:?}");
        assert_eq!(status_after(&conn, "2 hours", run).await, "failure", "{limit:?}");
    }
}

#[tokio::test]
async fn the_hours_begin_when_an_ending_makes_room() {
    for limit in LIMITS {
        let (_db, conn) = fresh().await;
        limit.set(&conn, 1).await;
        submit_gitlab(&conn, "acme/web", "j: {script: x, tags: [x], timeout: 1 week}").await;
        let holder = conn.claim_all().await;
        let run = conn.submit(ONE_JOB).await;
        assert_eq!(status_after(&conn, "2 days", run).await, "queued", "{limit:?}");
        conn.age("12 hours").await;
        finish(&conn, &holder).await;
        assert_eq!(status_after(&conn, "23 hours", run).await, "queued", "{limit:?}");
        assert_eq!(status_after(&conn, "2 hours", run).await, "failure", "{limit:?}");
    }
}
