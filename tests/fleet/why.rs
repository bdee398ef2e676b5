//! What `why` says of limits, holds and runners.

use legwork_tests::Conn;

use crate::*;

/// Of the run's last job.
async fn why(conn: &Conn, run: i64) -> String {
    conn.value("SELECT legwork.why(max(id)) FROM legwork.jobs WHERE run = $1", &[&run]).await
}

#[tokio::test]
async fn it_names_the_full_limit_and_who_holds_it() {
    let (_db, conn) = fresh().await;
    for (project, jobs) in [("acme/web", 1), ("acme/api", 2), ("other", 3)] {
        queue(&conn, project, "x", jobs).await;
    }
    conn.claim_all().await;
    let run = conn.submit(ONE_JOB).await;
    let expected = [
        (6, r#"the limit on the label "x""#, r#" in "other", "acme/api" and "acme/web""#),
        (3, r#"the cap of owner "acme""#, r#" in "acme/api" and "acme/web""#),
        (1, r#"the cap of project "acme/web""#, r#": "j""#),
    ];
    for (limit, (full, name, holders)) in LIMITS.into_iter().zip(expected) {
        limit.set(&conn, full).await;
        let start = format!(r#""a" waits for {name}: max_running is"#);
        assert_eq!(why(&conn, run).await, format!("{start} {full}, with {full} running{holders}."));
        limit.set(&conn, 0).await;
        assert_eq!(why(&conn, run).await, format!("{start} 0, which pauses it."));
        limit.set(&conn, full + 1).await;
        assert!(why(&conn, run).await.contains("waits its turn"));
    }
}

#[tokio::test]
async fn a_confined_client_is_not_told_the_names_of_other_projects() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.limit_label('x', 2)").await;
    queue(&conn, "secret/plans", "x", 1).await;
    queue(&conn, "acme/api", "x", 1).await;
    conn.claim_all().await;
    let job = conn.jobs(conn.submit(ONE_JOB).await).await[0].id;
    for (reach, holders) in [
        ("projects => '{acme/web}'", "other projects"),
        ("owners => '{acme}'", r#""acme/api" and in other projects"#),
        ("projects => NULL", r#""acme/api" and "secret/plans""#),
    ] {
        let sql = format!("SELECT legwork.keyed_why(legwork.add_client($1, {reach}), $2)");
        let why: String = conn.value(&sql, &[&reach, &job]).await;
        assert!(why.ends_with(&format!("with 2 running in {holders}.")), "{why}");
    }
}

#[tokio::test]
async fn it_counts_no_runner_that_is_draining_revoked_or_filtered() {
    let (_db, conn) = fresh().await;
    let key: String =
        conn.value("SELECT legwork.add_runner('box', '{x}', owners => '{acme}')", &[]).await;
    conn.run(&format!("SELECT legwork.keyed_claim('{key}', 1, NULL, NULL)")).await;
    for filter in ["dialects => '{gitlab}'", "requires => '{gpu}'", "owners => '{other}'"] {
        let sql = format!("SELECT legwork.claim($1, '{{x, gpu}}', {filter})");
        conn.execute(&sql, &[&filter]).await.unwrap();
    }
    let run = conn.submit(ONE_JOB).await;
    for (call, is_able) in [
        ("drain('box')", false),
        ("resume('box')", true),
        ("revoke_key('box')", false),
        ("add_runner('box', '{x}')", true),
    ] {
        conn.run(&format!("SELECT legwork.{call}")).await;
        let (why, words) =
            (why(&conn, run).await, if is_able { r#"such as "box""# } else { "none seen" });
        assert!(why.contains(words), "after {call}: {why}");
    }
}

#[tokio::test]
async fn it_says_how_to_start_a_held_run() {
    let (_db, conn) = fresh().await;
    let run = conn.value("SELECT legwork.submit('p', $1, hold => true)", &[&ONE_JOB]).await;
    let expected =
        r#""a" is part of run 1, which is held for approval: legwork.approve(1) starts it."#;
    assert_eq!(why(&conn, run).await, expected);
}
