//! `prune` of some projects, and of runs that wait for a person.

use crate::*;

const GATED: &str =
    "a: {script: x, stage: build}\ngate: {script: x, when: manual, allow_failure: false}";

async fn prune(conn: &Conn, arguments: &str) -> i32 {
    conn.value(&format!("SELECT legwork.prune({arguments})"), &[]).await
}

async fn head(conn: &Conn) -> String {
    settle(conn).await;
    conn.value("SELECT legwork.events_head()", &[]).await
}

#[tokio::test]
async fn it_keeps_to_the_projects_that_it_is_given() {
    let (_db, conn) = fresh().await;
    submit_to(&conn, "kept", ONE_JOB).await;
    let cursor = head(&conn).await;
    for project in ["kept", "pruned"] {
        submit_to(&conn, project, ONE_JOB).await;
        call(&conn, &format!("delete_run({})", submit_to(&conn, project, ONE_JOB).await)).await;
    }
    work(&conn, &[]).await;
    conn.try_submit("kept", GATED, "gitlab", &json!({})).await.unwrap();
    work(&conn, &[]).await;
    for none in ["{}", "{unknown, NULL}"] {
        assert_eq!(prune(&conn, &format!("'0', projects => '{none}', waiting => true")).await, 0);
    }
    assert_eq!(prune(&conn, "'0', projects => '{pruned, unknown}', waiting => true").await, 2);
    assert_eq!(
        table(&conn, "SELECT project, count(*) FROM legwork.runs GROUP BY 1").await,
        ["(kept,3)"]
    );
    call(&conn, &format!("events('{cursor}', projects => '{{kept}}')")).await;
    assert_eq!(prune(&conn, "'0'").await, 3);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn only_when_asked_does_it_remove_old_runs_that_wait_for_a_person() {
    let (_db, conn) = fresh().await;
    let protected = "
        concurrency: {group: live, queue: max}
        jobs:
          deploy: {runs-on: x, environment: live}
          report: {runs-on: x, needs: deploy, if: always()}";
    conn.submit_with(protected, "github", &json!({"protected_environments": ["live"]})).await;
    conn.submit_with(GATED, "gitlab", &json!({})).await;
    call(&conn, &format!("submit('acme/web', '{ONE_JOB}', hold => true)")).await;
    let behind =
        conn.submit("concurrency: {group: live, queue: max}\njobs: {a: {runs-on: z}}").await;
    work(&conn, &[("a", 3)]).await;
    let lately = conn.submit_with(GATED, "gitlab", &json!({})).await;
    conn.age("10 days").await;
    work(&conn, &[]).await;

    let cursor = head(&conn).await;
    assert_eq!(prune(&conn, "'7 days'").await, 0);
    for (most, removed) in [(1, 1), (9, 2), (9, 0)] {
        assert_eq!(prune(&conn, &format!("'7 days', {most}, waiting => true")).await, removed);
        assert_sound(&conn).await;
    }
    let left = [format!("({behind},queued)"), format!("({lately},manual)")];
    assert_eq!(table(&conn, "SELECT id, status FROM legwork.runs").await, left);
    assert_eq!(durations(&conn).await, ["(a,3,1)"]);
    settle(&conn).await;
    let news = table(&conn, &format!("SELECT run, kind FROM legwork.events('{cursor}')")).await;
    assert_eq!(news, [format!("({behind},job.queued)")]);
}
