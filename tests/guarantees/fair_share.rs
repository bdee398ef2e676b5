//! The order in which projects are served: by priority, then in turn by weight.

use legwork_tests::Conn;

use crate::{ONE_JOB, fresh, legs, submit_to};

/// The projects of the next jobs, claimed one at a time. Each is named by one letter.
async fn served(conn: &Conn, claims: usize) -> String {
    let mut projects = String::new();
    for _ in 0..claims {
        projects.extend(conn.claim("runner", &["x"], 1).await.into_iter().map(|job| job.project));
    }
    projects
}

#[tokio::test]
async fn ten_jobs_behind_five_thousand_start_within_thirty_claims() {
    let (_db, conn) = fresh().await;
    for _ in 0..20 {
        submit_to(&conn, "A", &legs(250)).await;
    }
    served(&conn, 7).await;
    submit_to(&conn, "b", &legs(10)).await;
    assert_eq!(served(&conn, 30).await.matches('b').count(), 10, "as one run");

    for _ in 0..10 {
        submit_to(&conn, "c", ONE_JOB).await;
    }
    assert_eq!(served(&conn, 30).await.matches('c').count(), 10, "as ten runs");

    conn.run("SELECT legwork.configure('A', 1000), legwork.configure('d', 10)").await;
    submit_to(&conn, "d", &legs(10)).await;
    assert_eq!(served(&conn, 30).await.matches('d').count(), 10, "with caps");
}

#[tokio::test]
async fn projects_are_served_in_the_ratio_of_their_weights() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('b', weight => 3), legwork.configure('b', -1)").await;
    for project in ["a", "a", "b", "b"] {
        submit_to(&conn, project, &legs(25)).await;
    }
    let order = served(&conn, 60).await;
    assert!((43..=47).contains(&order.matches('b').count()), "{order}");
}

#[tokio::test]
async fn a_project_neither_saves_up_credit_nor_pays_for_past_work() {
    let (_db, conn) = fresh().await;
    submit_to(&conn, "b", ONE_JOB).await;
    submit_to(&conn, "a", &legs(50)).await;
    conn.drain().await;
    for project in ["a", "b"] {
        submit_to(&conn, project, &legs(20)).await;
    }
    let order = served(&conn, 20).await;
    assert!((9..=11).contains(&order.matches('b').count()), "{order}");
}

#[tokio::test]
async fn a_backlog_that_cannot_start_gives_a_newcomer_no_head_start() {
    let (_db, conn) = fresh().await;
    submit_to(&conn, "z", "jobs: {a: {runs-on: gpu}}").await;
    conn.run("SELECT legwork.configure('y', 0)").await;
    submit_to(&conn, "y", ONE_JOB).await;
    submit_to(&conn, "a", &legs(70)).await;
    for job in conn.claim("runner", &["x"], 50).await {
        conn.complete(&job.token, "success").await;
    }
    submit_to(&conn, "b", &legs(20)).await;
    let order = served(&conn, 20).await;
    assert!((9..=11).contains(&order.matches('b').count()), "{order}");
}

#[tokio::test]
async fn priority_goes_ahead_of_fair_share() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.configure('b', weight => 1000), legwork.configure('c', 9)").await;
    for (project, priority) in [("a", i32::MIN), ("b", 0), ("c", 1), ("d", -1), ("e", i32::MAX)] {
        let sql = "SELECT legwork.submit($1, $2, priority => $3)";
        conn.execute(sql, &[&project, &legs(3), &priority]).await.unwrap();
    }
    assert_eq!(served(&conn, 15).await, "eeecccbbbdddaaa");
}
