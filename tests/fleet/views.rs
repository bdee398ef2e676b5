//! What `demand`, `offers`, `metrics`, the views of settings and `check` show of a fleet.

use legwork_tests::Conn;

use crate::*;

async fn metric(conn: &Conn, name: &str) -> f64 {
    conn.value("SELECT value FROM legwork.metrics() WHERE name = $1", &[&name]).await
}

#[tokio::test]
async fn demand_adds_up_to_what_can_start_under_limits_that_projects_share() {
    let (_db, conn) = fresh().await;
    for (project, labels) in [("a/1", "x"), ("a/2", "x"), ("b", "x, y"), ("c", "y")] {
        queue(&conn, project, labels, 5).await;
    }
    conn.run("SELECT legwork.limit_label('x', 7), legwork.configure_owner('a', 4), legwork.configure('a/1', 3)")
        .await;
    conn.run("SELECT legwork.submit('held', 'j: {script: x}', 'gitlab', hold => true)").await;
    let demand = "SELECT project, startable, held_back, running, claimable FROM legwork.demand";
    let all = format!("{demand} ORDER BY 1");
    let expected = ["(a/1,3,2,0,3)", "(a/2,1,4,0,4)", "(b,3,2,0,5)", "(c,5,0,0,5)"];
    assert_eq!(table(&conn, &all).await, expected);
    assert_eq!(table(&conn, &format!("{demand} WHERE project = 'b'")).await, expected[2..3]);
    assert_eq!(metric(&conn, "jobs_startable").await, 12.0);
    assert_eq!(conn.claim_all().await.len(), 12);
    assert_eq!(metric(&conn, "jobs_startable").await, 0.0);
    assert_eq!(metric(&conn, "jobs_held_back").await, 8.0);
}

#[tokio::test]
async fn offers_leave_out_what_is_under_a_full_limit() {
    let (_db, conn) = fresh().await;
    queue(&conn, "acme/web", "x", 5).await;
    queue(&conn, "other", "y", 2).await;
    let offers = "SELECT project, labels, jobs FROM legwork.offers() ORDER BY 1";
    for limit in LIMITS {
        limit.set(&conn, 3).await;
        assert_eq!(table(&conn, offers).await, ["(acme/web,{x},3)", "(other,{y},2)"]);
        limit.set(&conn, 0).await;
        assert_eq!(table(&conn, offers).await, ["(other,{y},2)"], "{limit:?}");
        limit.set(&conn, -1).await;
    }
}

#[tokio::test]
async fn metrics_name_a_bounded_number_of_label_sets_and_keep_them_text() {
    let (_db, conn) = fresh().await;
    let jobs = (0..60).map(|n| format!("j{n}: {{script: x, tags: [t{n}]}}\n"));
    submit_gitlab(&conn, "p", &String::from_iter(jobs)).await;
    queue(&conn, "p", r#""a\"} 1\n\\b""#, 3).await;
    queue(&conn, "q", "linux, Arm", 2).await;
    queue(&conn, "r", "arm, linux", 2).await;
    conn.age("1 hour").await;

    let names: Vec<String> =
        conn.value("SELECT array_agg(name) FROM legwork.metrics() WHERE name ~ '{'", &[]).await;
    assert_eq!(names.len(), 2 * 51);
    let well_formed = r#"SELECT bool_and(name ~ '^\w+(\{labels="([^"\\\n]|\\["\\n])*"\})?$') FROM legwork.metrics()"#;
    assert!(conn.value::<bool>(well_formed, &[]).await, "{names:#?}");
    assert_eq!(metric(&conn, r#"label_set_jobs_queued{labels="arm,linux"}"#).await, 4.0);
    assert_eq!(metric(&conn, r#"label_set_jobs_queued{labels="(other)"}"#).await, 12.0);
    assert!(metric(&conn, r#"label_set_oldest_wait_seconds{labels="arm,linux"}"#).await >= 3600.0);
}

#[tokio::test]
async fn null_leaves_a_setting_and_a_lifted_limit_leaves_the_owner_configured() {
    let (_db, conn) = fresh().await;
    queue(&conn, "acme/web", "x", 2).await;
    conn.claim_all().await;
    for (arguments, row) in [
        ("", "(acme,,1,2)"),
        (", 5", "(acme,5,1,2)"),
        (", weight => 3", "(acme,5,3,2)"),
        (", -1", "(acme,,3,2)"),
    ] {
        conn.run(&format!("SELECT legwork.configure_owner('acme'{arguments})")).await;
        assert_eq!(table(&conn, "TABLE legwork.owners").await, [row]);
    }
    conn.run("SELECT legwork.limit_label('x', 1), legwork.limit_label('y', 1), legwork.limit_label('Y', -1)")
        .await;
    assert_eq!(table(&conn, "TABLE legwork.label_limits").await, ["(x,1,2)"]);
}

#[tokio::test]
async fn check_recounts_each_kind_of_limit() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(2)).await;
    conn.claim_all().await;
    for limit in LIMITS {
        limit.set(&conn, 1).await;
    }
    assert_sound(&conn).await;
    conn.run("UPDATE legwork._accounts SET running = 1").await;
    let expected = ["label x", "owner acme", "project acme/web"]
        .map(|account| format!(r#"("{account} counts 1 running jobs, and has 2")"#));
    assert_eq!(table(&conn, "SELECT detail FROM legwork.check() ORDER BY 1").await, expected);
}
