//! `dialects`, `requires` and `owners`, on claims and on keys.

use legwork_tests::{Claimed, Conn};

use crate::paths::{on_every_path, try_start, two_pieces};
use crate::*;

/// Each filter, and the projects whose jobs it lets through.
const FILTERS: &[(&str, &str)] = &[
    ("dialects => '{gitlab}'", "acme/lab acme2/gpu bare"),
    ("dialects => '{github, steps}'", "acme acme/web"),
    ("dialects => '{}'", ""),
    ("requires => '{GPU, tpu}'", "acme2/gpu"),
    ("requires => '{x}'", "acme acme/lab acme/web acme2/gpu"),
    ("requires => '{}'", ""),
    ("owners => '{acme}'", "acme/lab acme/web"),
    ("owners => '{acme2, nobody}', projects => '{acme}'", "acme acme2/gpu"),
    ("owners => '{}'", ""),
    ("owners => '{acme}', dialects => '{gitlab}', requires => '{x}'", "acme/lab"),
];

/// One job in each of five projects.
async fn submit_all(conn: &Conn) {
    submit_to(conn, "acme", ONE_JOB).await;
    queue(conn, "acme/lab", "x", 1).await;
    queue(conn, "acme2/gpu", "x, gpu", 1).await;
    queue(conn, "bare", "", 1).await;
    conn.submit_steps(&two_pieces(), true).await;
}

/// The projects of the jobs that these calls start, which are then rolled back.
async fn started_by(conn: &Conn, calls: &[String]) -> String {
    let mut projects = Vec::new();
    for call in calls {
        conn.run("BEGIN").await;
        match conn.try_rows::<Claimed>(&format!("SELECT * FROM legwork.{call}"), &[]).await {
            Ok(jobs) => projects.extend(jobs.into_iter().map(|job| job.project)),
            Err(refusal) => {
                assert!(["55000", "P0002"].contains(&&*refusal.sqlstate), "{refusal:?}")
            }
        }
        conn.run("ROLLBACK").await;
    }
    projects.sort();
    projects.join(" ")
}

#[tokio::test]
async fn a_claim_and_a_key_made_before_the_projects_take_what_their_filters_allow() {
    let (_db, conn) = fresh().await;
    let mut keys = Vec::<String>::new();
    for (filter, _) in FILTERS {
        let add = format!("SELECT legwork.add_runner($1, '{{x, gpu}}', {filter})");
        keys.push(conn.value(&add, &[filter]).await);
    }
    submit_all(&conn).await;
    let jobs: Vec<i64> = conn.value("SELECT array_agg(id) FROM legwork.jobs", &[]).await;
    for ((filter, expected), key) in FILTERS.iter().zip(keys) {
        let by_id = |job| format!("keyed_claim_job('{key}', {job}, NULL, NULL)");
        for calls in [
            vec![format!("claim('runner', '{{x, gpu}}', 9, {filter})")],
            vec![format!("keyed_claim('{key}', 9, NULL, NULL)")],
            jobs.iter().map(by_id).collect(),
        ] {
            assert_eq!(started_by(&conn, &calls).await, *expected, "{filter}: {}", calls[0]);
        }
    }
}

#[tokio::test]
async fn a_key_that_is_replaced_by_a_narrower_one_binds_every_path() {
    on_every_path(async |mut path| {
        let Some(mut key) = path.key.clone() else { return };
        for filter in ["dialects => '{gitlab}'", "requires => '{a}'", "owners => '{other}'"] {
            let call = path.prepare().await;
            let replace = format!(
                "SELECT legwork.add_runner('runner', '{{x, a}}', {filter}) FROM legwork.revoke_key('runner')"
            );
            let narrow: String = path.conn.value(&replace, &[]).await;
            let call = call.replace(&key, &narrow);
            if filter.starts_with("owners") && call.starts_with("keyed_claim_job") {
                assert_eq!(sqlstate(&path.conn, &call).await, "P0002");
            } else {
                assert_eq!(try_start(&path.conn, &call).await, None, "{path}, {filter}");
            }
            path.assert_starts("claim('other', '{x}')").await;
            key = path.conn.value(&replace.replace(filter, "owners => '{acme}'"), &[]).await;
            path.key = Some(key.clone());
        }
        path.assert_starts(&path.prepare().await).await;
    })
    .await;
}

#[tokio::test]
async fn a_connection_that_has_claimed_before_finds_an_owners_new_project() {
    let (db, runner) = fresh().await;
    let backend = db.connect().await;
    for project in ["acme/first", "acme/second"] {
        assert_eq!(claim(&runner, "'{x}', owners => '{acme}'").await, []);
        queue(&backend, "other/web", "x", 1).await;
        queue(&backend, project, "x", 1).await;
        assert_eq!(claim(&runner, "'{x}', owners => '{acme}'").await[0].project, project);
    }
}

#[tokio::test]
async fn a_client_key_reaches_the_projects_of_its_owners_and_no_others() {
    let (_db, conn) = fresh().await;
    let key: String = conn.value("SELECT legwork.add_client('c', owners => '{acme}')", &[]).await;
    let submit = |project| {
        format!("keyed_submit('{key}', '{project}', '{ONE_JOB}', NULL, NULL, NULL, hold => true)")
    };
    let own: i64 = conn.value(&format!("SELECT legwork.{}", submit("acme/new")), &[]).await;
    for project in ["acme", "acme2/web", "x/acme/web"] {
        assert_eq!(sqlstate(&conn, &submit(project)).await, "P0002");
        let run = submit_to(&conn, project, ONE_JOB).await;
        for call in ["keyed_run", "keyed_approve", "keyed_cancel"] {
            assert_eq!(sqlstate(&conn, &format!("{call}('{key}', {run})")).await, "P0002");
        }
    }
    assert_eq!(conn.run_status(own).await, "manual");
    conn.run(&format!("SELECT legwork.keyed_approve('{key}', {own})")).await;
    settle(&conn).await;
    for call in [format!("keyed_demand('{key}')"), format!("keyed_events('{key}', NULL, NULL)")] {
        let projects = table(&conn, &format!("SELECT DISTINCT project FROM legwork.{call}")).await;
        assert_eq!(projects, ["(acme/new)"], "{call}");
    }
}
