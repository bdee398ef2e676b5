//! `delete_run` and `delete_project`, one call at a time.

use legwork_tests::{Cluster, METER_SETTINGS, Next};
use serde_json::json;

use crate::*;

/// Has the word in its name, group, texts, matrix, outputs, messages, events and former names.
async fn leaky_run(conn: &Conn) -> i64 {
    let workflow = "
        name: hunter2
        concurrency: hunter2
        jobs:
          hunter2: {runs-on: x, env: {PASSWORD: hunter2}}
          late:
            name: hunter2
            needs: hunter2
            runs-on: x
            strategy: {max-parallel: 2, matrix: {n: '${{ fromJSON(needs.hunter2.outputs.list) }}'}}";
    let sql = r#"SELECT legwork.submit('acme/web', $1, context => '{"github": {"ref": "hunter2"}}', request => 'hunter2')"#;
    let run = conn.value(sql, &[&workflow]).await;
    let outputs = |legs: usize| json!({"list": json!(Vec::from_iter((0..legs).map(|n| format!("hunter2-{n}")))).to_string()});
    conn.drain_with(|_| ("success", outputs(5))).await;
    call(conn, &format!("rerun({run}, false)")).await;
    let first = claim(conn, "1").await.remove(0);
    let sql = "SELECT legwork.complete($1, 'success', $2, message => 'hunter2')";
    assert!(conn.value::<bool>(sql, &[&first.token, &outputs(3)]).await);
    assert_eq!(claim(conn, "1, request => 'hunter2'").await.len(), 1);
    run
}

#[tokio::test]
async fn nothing_of_a_run_stays_but_its_event_and_prune_removes_that() {
    for delete in ["delete_run(1)", "delete_project('acme/web')"] {
        let (_db, conn) = fresh().await;
        let run = leaky_run(&conn).await;
        let leaks = async || tables_where(&conn, "r::text ~ 'hunter2'").await;
        let holders = [
            "_attempts",
            "_former_names",
            "_group_waiters",
            "_jobs",
            "_nodes",
            "_past_attempts",
            "_runs",
            "_submissions",
            "_texts",
        ];
        assert_eq!(leaks().await, holders);
        call(&conn, delete).await;
        assert_eq!(leaks().await, [""; 0], "{delete}");
        let of_run = format!("to_json(r) ->> 'run' = '{run}'");
        assert_eq!(
            tables_where(&conn, &of_run).await,
            ["_deleted_runs", "_erased_events", "_events"]
        );
        assert_sound(&conn).await;

        for (older_than, removed) in [("1 hour", 0), ("0", 1), ("0", 0)] {
            let sql = format!("SELECT legwork.prune('{older_than}')");
            assert_eq!(conn.value::<i32>(&sql, &[]).await, removed, "{delete}");
        }
        assert_eq!(tables_where(&conn, &of_run).await, [""; 0]);
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn its_runners_hear_lost() {
    let (_db, conn) = fresh().await;
    conn.submit(ONE_JOB).await;
    let steps =
        json!({"steps": [{"kind": "tree_builder", "ref": "a"}, {"kind": "indexer", "ref": "a"}]});
    conn.submit_steps(&steps, true).await;
    let [job, piece] = &claim(&conn, "2").await[..] else { panic!() };
    conn.complete(&piece.token, "success").await;
    call(&conn, "delete_run(id) FROM legwork.runs").await;
    assert_eq!(conn.heartbeat(&job.token).await, "lost");
    assert!(!conn.complete(&job.token, "success").await);
    assert_eq!(conn.next_in_batch(&piece.token).await, Next::Done);
    assert_eq!(conn.claim_all().await, []);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn it_frees_every_limit() {
    for (limit, rival, delete) in [
        ("limit_label('x', 2)", "acme/web", "delete_run(1)"),
        ("configure_owner('acme', 2)", "acme/web", "delete_run(1)"),
        ("configure('acme/web', 2)", "acme/web", "delete_run(1)"),
        ("limit_label('x', 2)", "other", "delete_project('acme/web')"),
        ("configure_owner('acme', 2)", "acme/api", "delete_project('acme/web')"),
    ] {
        let (_db, conn) = fresh().await;
        call(&conn, limit).await;
        conn.submit(&legs(3)).await;
        conn.claim_all().await;
        let waiting = submit_to(&conn, rival, &legs(3)).await;
        assert_eq!(conn.claim_all().await, []);
        call(&conn, delete).await;
        let started = Vec::from_iter(conn.claim_all().await.iter().map(|job| job.run));
        assert_eq!(started, [waiting; 2], "{limit}, {delete}");
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn a_group_passes_on_only_from_the_run_that_held_it() {
    const LEGS: &str = "jobs: {a: {runs-on: x, concurrency: {group: live, queue: max}, strategy: {matrix: {n: [1, 2]}}}}";
    let (_db, conn) = fresh().await;
    let mut runs = Vec::new();
    for workflow in [LEGS, DEPLOY, DEPLOY, DEPLOY] {
        runs.push(conn.submit(workflow).await);
    }
    assert_eq!(conn.claim_all().await.len(), 1);
    for (deleted, started) in [(1, &[][..]), (0, &runs[2..3]), (2, &runs[3..])] {
        call(&conn, &format!("delete_run({})", runs[deleted])).await;
        assert_eq!(Vec::from_iter(conn.claim_all().await.iter().map(|job| job.run)), started);
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn a_deleted_runs_number_is_not_given_again_but_its_request_is_free() {
    let (_db, conn) = fresh().await;
    let submit = format!("submit('p', 'name: CI\n{ONE_JOB}', request => 'push')");
    call(&conn, &submit).await;
    call(&conn, "delete_run(1)").await;
    call(&conn, &submit).await;
    assert_eq!(table(&conn, "SELECT id, number FROM legwork.runs").await, ["(2,2)"]);
}

#[tokio::test]
async fn a_damaged_run_can_be_deleted() {
    let (_db, conn) = fresh().await;
    conn.submit(&legs(3)).await;
    claim(&conn, "1").await;
    conn.run("DELETE FROM legwork._nodes; UPDATE legwork._texts SET body = '?'; UPDATE legwork._runs SET rules = '?'").await;
    call(&conn, "delete_run(1)").await;
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_project_of_many_runs_goes_whole_and_its_name_starts_afresh() {
    let (db, conn) = fresh().await;
    call(&conn, "configure('gone/web', 1, 5)").await;
    conn.submit_many("gone/web", ONE_JOB, 1050).await;
    let kept = conn.submit(ONE_JOB).await;
    assert_eq!(claim(&conn, "9, '{gone/web}'").await.len(), 1);
    call(&db.connect().await, "delete_project('gone/web')").await;
    assert_eq!(table(&conn, "SELECT id FROM legwork.runs").await, [format!("({kept})")]);
    assert_eq!(table(&conn, "SELECT name FROM legwork.projects").await, ["(acme/web)"]);
    for removed in [1000, 50] {
        assert_eq!(conn.value::<i32>("SELECT legwork.prune('0')", &[]).await, removed);
    }
    // The runner itself asked for that name.
    assert_eq!(tables_where(&conn, "r::text ~ 'gone'").await, ["_sightings"]);

    submit_to(&conn, "gone/web", &legs(3)).await;
    assert_eq!(claim(&conn, "9, '{gone/web}'").await.len(), 3);
    assert_eq!(table(&conn, "SELECT DISTINCT number FROM legwork.runs").await, ["(1)"]);
    assert_sound(&conn).await;
}

#[tokio::test]
async fn renames_and_deletes_read_nothing_of_other_projects() {
    let cluster =
        Cluster::start(&[&METER_SETTINGS[..], &["fsync=off", "autovacuum=off"]].concat()).await;
    let conn = cluster.connect().await;
    let buffers = async |others: usize| {
        let run = submit_to(&conn, "a/own", DEPLOY).await;
        submit_to(&conn, "a/own", DEPLOY).await;
        conn.submit_many("a/busy", &legs(50), others).await;
        claim(&conn, "1000, '{a/busy}'").await;
        claim(&conn, "1, '{a/own}'").await;
        let mut buffers = Vec::new();
        for sql in [
            "rename_project('a/own', 'b/own')",
            &format!("delete_run({run})"),
            "delete_project('b/own')",
        ] {
            buffers.push(conn.cost_of(call(&conn, sql)).await.1.buffers);
        }
        buffers
    };
    buffers(0).await;
    let (alone, among) = (buffers(0).await, buffers(400).await);
    for (alone, among) in alone.iter().zip(&among) {
        assert!(*among <= 2.0 * alone, "{among} buffers against {alone}");
    }
}
