//! `rename_project`, one call at a time.

use crate::*;

const RENAME: &str = "rename_project('acme/web', 'other/site')";

#[tokio::test]
async fn runs_requests_numbers_settings_and_history_follow_the_name() {
    let (_db, conn) = fresh().await;
    let submit = async |project: &str, request: &str| {
        let sql = "SELECT legwork.submit($1, $2, request => $3)";
        conn.value::<i64>(sql, &[&project, &ONE_JOB, &request]).await
    };
    let old = submit("acme/web", "first").await;
    conn.drain_with(|_| ("failure", serde_json::json!({}))).await;
    call(&conn, &format!("rerun({old})")).await;
    let running = claim(&conn, "1, '{acme/web}'").await.remove(0);
    submit("acme/web", "second").await;
    call(&conn, "configure('acme/web', 1, 3)").await;

    call(&conn, RENAME).await;
    assert_eq!(tables_where(&conn, "r::text ~ 'acme'").await, [""; 0]);
    assert_eq!(table(&conn, "TABLE legwork.projects").await, ["(other/site,3,1,t)"]);
    assert_eq!(submit("other/site", "first").await, old);
    let third = submit("other/site", "third").await;
    let afresh = submit("acme/web", "first").await;
    let numbers =
        format!("SELECT project, number FROM legwork.runs WHERE id IN ({third}, {afresh})");
    assert_eq!(table(&conn, &numbers).await, ["(acme/web,1)", "(other/site,3)"]);
    let why: String =
        conn.value("SELECT legwork.why(id) FROM legwork.jobs WHERE run = $1", &[&third]).await;
    assert!(why.contains("other/site"), "{why}");

    assert_eq!(claim(&conn, "9, '{other/site}'").await, []);
    assert_eq!(conn.heartbeat(&running.token).await, "continue");
    assert!(conn.complete(&running.token, "success").await);
    assert_eq!(claim(&conn, "9, '{other/site}'").await[0].project, "other/site");
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_concurrency_group_still_lets_one_deploy_run() {
    let (_db, conn) = fresh().await;
    conn.submit(DEPLOY).await;
    let first = conn.claim_all().await.remove(0);
    call(&conn, RENAME).await;
    let second = submit_to(&conn, "other/site", DEPLOY).await;
    assert_eq!(conn.claim_all().await, []);
    conn.complete(&first.token, "success").await;
    assert_eq!(conn.claim_all().await[0].run, second);
}

#[tokio::test]
async fn a_name_in_use_is_refused() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    call(&conn, "configure('other/site')").await;
    let refusal = conn.refusal(&format!("SELECT legwork.{RENAME}"), &[]).await;
    assert!(refusal.sqlstate == "23505" && refusal.message.contains("other/site"), "{refusal:?}");
    call(&conn, "delete_project('other/site')").await;
    call(&conn, RENAME).await;
}

#[tokio::test]
async fn keys_and_sightings_get_the_new_name() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(&legs(2)).await;
    let add = async |call: &str| conn.value::<String>(&format!("SELECT legwork.{call}"), &[]).await;
    let runner = add("add_runner('runner', '{x}', '{a, acme/web}')").await;
    let client = add("add_client('both', '{acme/web, other/site}')").await;
    let former_owner = add("add_client('owner', owners => '{acme}')").await;
    add("add_client('all')").await;
    let keyed_claim = "SELECT project FROM legwork.keyed_claim($1, 1, NULL, NULL)";
    assert_eq!(conn.value::<String>(keyed_claim, &[&runner]).await, "acme/web");

    call(&conn, RENAME).await;
    assert_eq!(
        table(&conn, "SELECT name, projects FROM legwork.keys").await,
        ["(all,)", "(both,{other/site})", "(owner,{})", "(runner,\"{a,other/site}\")"]
    );
    assert_eq!(table(&conn, "SELECT projects[2] FROM legwork.runners").await, ["(other/site)"]);
    assert_eq!(conn.value::<String>(keyed_claim, &[&runner]).await, "other/site");
    let read = "SELECT legwork.keyed_run($1, $2)::text";
    assert!(conn.value::<String>(read, &[&client, &run]).await.contains("other/site"));
    assert_eq!(conn.refusal(read, &[&former_owner, &run]).await.sqlstate, "P0002");
}

#[tokio::test]
async fn both_owners_limits_stay_exact_for_a_connection_that_knew_the_old_queues() {
    let (db, conn) = fresh().await;
    call(&conn, "configure_owner('acme', 3), legwork.configure_owner('other', 2)").await;
    conn.submit(&legs(20)).await;
    let moved = claim(&conn, "9").await;
    submit_to(&conn, "acme/api", &legs(20)).await;
    assert_eq!((moved.len(), claim(&conn, "9").await.len()), (3, 0));

    call(&db.connect().await, RENAME).await;
    let owners = "SELECT name, running FROM legwork.owners";
    assert_eq!(table(&conn, owners).await, ["(acme,0)", "(other,3)"]);
    let projects = |jobs: Vec<Claimed>| Vec::from_iter(jobs.into_iter().map(|job| job.project));
    assert_eq!(projects(claim(&conn, "9").await), ["acme/api"; 3]);
    for (job, started) in moved.iter().zip([0, 1, 1]) {
        conn.complete(&job.token, "success").await;
        assert_eq!(projects(claim(&conn, "9").await), vec!["other/site"; started]);
    }
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_runner_of_one_owner_follows_each_move_however_many_offers_there_are() {
    let (db, conn) = fresh().await;
    let admin = db.connect().await;
    for _ in 0..5 {
        conn.submit(&legs(250)).await;
    }
    let mut last = 0;
    let names = ["acme/web", "other/web", "web", "acme/site", "acme/web", "other/web"];
    for (old, new) in names.iter().zip(&names[1..]) {
        for owner in ["acme", "other"] {
            let jobs = claim(&conn, &format!("2, owners => '{{{owner}}}'")).await;
            assert_eq!(jobs.len(), if old.starts_with(owner) { 2 } else { 0 }, "{owner} on {old}");
            for job in jobs {
                assert!(last == 0 || job.job == last + 1, "job {} came after {last}", job.job);
                last = job.job;
            }
        }
        call(&admin, &format!("rename_project('{old}', '{new}')")).await;
    }
    assert_sound(&conn).await;
}

#[tokio::test]
async fn time_under_a_paused_owner_does_not_count_as_queueing_after_a_move() {
    let (_db, conn) = fresh().await;
    let run = conn.submit(ONE_JOB).await;
    call(&conn, "configure_owner('acme', 0)").await;
    conn.age("3 days").await;
    call(&conn, RENAME).await;
    for (time, status) in [("23 hours", "queued"), ("2 hours", "failure")] {
        conn.age(time).await;
        conn.sweep().await;
        assert_eq!(conn.run_status(run).await, status);
    }
}
