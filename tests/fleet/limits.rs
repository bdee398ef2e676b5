//! The limits of labels, owners and projects are exact, whatever a transaction can see.

use legwork_tests::{Conn, Refusal};

use crate::paths::{on_every_path, try_start};
use crate::*;

async fn running(conn: &Conn) -> Vec<String> {
    let sql =
        "SELECT project, count(*) FROM legwork.jobs WHERE status = 'running' GROUP BY 1 ORDER BY 1";
    table(conn, sql).await
}

#[tokio::test]
async fn the_last_place_goes_to_one_job_on_every_path_and_at_every_level() {
    on_every_path(async |path| {
        let (first, rival) = (&path.conn, path.db.connect().await);
        for limit in LIMITS {
            limit.set(first, 1).await;
            let open = [(LEVELS[0], false)];
            for (level, has_committed) in LEVELS.map(|it| (it, true)).into_iter().chain(open) {
                let call = path.prepare().await;
                let other = first.jobs(first.submit(ONE_JOB).await).await[0].id;
                rival.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")).await;
                first.run("BEGIN").await;
                let holder = first.claim_job(other, "other", &["x"]).await.unwrap();
                first.run(if has_committed { "COMMIT" } else { "" }).await;
                assert_eq!(try_start(&rival, &call).await, None, "{path}, {limit:?}, {level}");
                rival.run("COMMIT").await;
                first.run(if has_committed { "" } else { "COMMIT" }).await;
                finish(first, &[holder]).await;
                path.cancel_all().await;
            }
            path.assert_starts(&path.prepare().await).await;
            assert_sound(first).await;
            limit.set(first, -1).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_pause_binds_a_transaction_that_began_before_it() {
    on_every_path(async |path| {
        let rival = path.db.connect().await;
        for (limit, level) in LIMITS.into_iter().zip([LEVELS[1], LEVELS[2], LEVELS[1]]) {
            let call = path.prepare().await;
            rival.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")).await;
            limit.set(&path.conn, 0).await;
            assert_eq!(try_start(&rival, &call).await, None, "{path}, {limit:?}");
            rival.run("ROLLBACK").await;
            limit.set(&path.conn, -1).await;
            path.assert_starts(&call).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_limit_may_be_set_lowered_raised_and_lifted_while_jobs_run() {
    for limit in LIMITS {
        let (db, conn) = fresh().await;
        let admin = db.connect().await;
        conn.submit(&legs(12)).await;
        let mut jobs = claim(&conn, "'{x}', 2").await;
        limit.set(&admin, 3).await;
        jobs.extend(conn.claim_all().await);
        assert_eq!(jobs.len(), 3, "{limit:?}");

        limit.set(&admin, 2).await;
        finish(&conn, &jobs[..1]).await;
        assert_eq!(conn.claim_all().await, []);
        finish(&conn, &jobs[1..2]).await;
        assert_eq!(conn.claim_all().await.len(), 1);
        limit.set(&admin, 5).await;
        assert_eq!(conn.claim_all().await.len(), 3);
        limit.set(&admin, -1).await;
        assert_eq!(claim(&conn, "'{x}', 2").await.len(), 2);
        limit.set(&admin, 8).await;
        assert_eq!(conn.claim_all().await.len(), 1, "{limit:?} counts afresh");
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn a_label_limits_all_that_ask_for_it_in_any_letter_case() {
    let (_db, conn) = fresh().await;
    conn.run("SELECT legwork.limit_label('MacÖS', 3)").await;
    queue(&conn, "a", "MACÖS", 5).await;
    queue(&conn, "b", "macös, arm", 5).await;
    submit_to(&conn, "c", "jobs: {a: {runs-on: [big, Macös]}}").await;
    queue(&conn, "d", "arm", 4).await;
    claim(&conn, "'{macÖs, arm, big}', 100").await;
    assert_eq!(running(&conn).await, ["(a,1)", "(b,1)", "(c,1)", "(d,4)"]);
    assert_eq!(table(&conn, "TABLE legwork.label_limits").await, ["(macös,3,3)"]);
}

#[tokio::test]
async fn an_owner_limits_its_present_and_future_projects_and_no_others() {
    let (_db, conn) = fresh().await;
    queue(&conn, "acme/old", "x", 2).await;
    conn.run("SELECT legwork.configure_owner('acme', 2)").await;
    for project in ["acme/group/new", "acme", "acme2/web", "Acme/web", "x/acme/web"] {
        queue(&conn, project, "x", 2).await;
    }
    assert_eq!(conn.claim_all().await.len(), 10);
    let counts = running(&conn).await;
    assert!(
        counts.contains(&"(acme/old,1)".into()) && counts.contains(&"(acme/group/new,1)".into())
    );
    assert_eq!(table(&conn, "TABLE legwork.owners").await, ["(acme,2,1,2)"]);
}

#[tokio::test]
async fn nested_limits_each_hold_and_leave_no_place_unused() {
    for max_jobs in [1, 100] {
        let (_db, conn) = fresh().await;
        conn.run(
            "SELECT legwork.limit_label('x', 9), legwork.configure_owner('a', 4), legwork.configure('a/1', 1)",
        )
        .await;
        for project in ["a/1", "a/2", "b/1"] {
            queue(&conn, project, "x", 20).await;
        }
        while !claim(&conn, &format!("'{{x}}', {max_jobs}")).await.is_empty() {}
        assert_eq!(running(&conn).await, ["(a/1,1)", "(a/2,3)", "(b/1,5)"]);
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn every_ending_of_an_attempt_frees_its_place() {
    let (_db, conn) = fresh().await;
    for limit in LIMITS {
        limit.set(&conn, 1).await;
    }
    conn.submit(&legs(9).replace("matrix", "fail-fast: false, matrix")).await;
    let next = async || {
        let mut jobs = claim(&conn, "'{x}', 9, lease => '1 minute'").await;
        assert_eq!(jobs.len(), 1);
        jobs.remove(0)
    };
    let lapse = async || {
        conn.age("10 minutes").await;
        assert_eq!(conn.sweep().await, 1);
    };
    conn.complete(&next().await.token, "failure").await;
    let many = "SELECT legwork.complete_many(ARRAY[$1], '{success}')";
    conn.execute(many, &[&next().await.token]).await.unwrap();
    next().await;
    lapse().await;
    conn.heartbeat(&next().await.token).await;
    lapse().await;
    conn.execute("SELECT legwork.cancel_job($1)", &[&next().await.job]).await.unwrap();
    assert_eq!(conn.claim_all().await, [], "a job that was told to stop keeps its place");
    lapse().await;
    next().await;
    assert_sound(&conn).await;
}

#[tokio::test]
async fn a_new_limit_waits_for_open_claims_and_completions_and_counts_them() {
    for (limit, level) in LIMITS.into_iter().flat_map(|it| LEVELS.map(|level| (it, level))) {
        let (db, runner) = fresh().await;
        let admin = db.connect().await;
        admin.run(&format!("SET default_transaction_isolation = '{level}'")).await;
        let commit = async || {
            someone_waits(&runner).await;
            runner.run("COMMIT").await;
        };
        runner.submit(&legs(9)).await;
        runner.run("BEGIN").await;
        let jobs = claim(&runner, "'{x}', 2").await;
        tokio::join!(limit.set(&admin, 3), commit());
        assert_eq!(runner.claim_all().await.len(), 1, "{limit:?}, {level}");

        limit.set(&admin, -1).await;
        runner.run("BEGIN").await;
        finish(&runner, &jobs).await;
        tokio::join!(limit.set(&admin, 3), commit());
        assert_eq!(runner.claim_all().await.len(), 2, "{limit:?}, {level}");
        assert_sound(&runner).await;
    }
}

#[tokio::test]
async fn a_limit_that_is_being_set_stops_claims_and_makes_completions_wait() {
    for limit in LIMITS {
        let (db, admin) = fresh().await;
        let runner = db.connect().await;
        runner.submit(&legs(9)).await;
        let jobs = claim(&runner, "'{x}', 2").await;
        admin.run(&format!("BEGIN; {}", limit.sql(2))).await;
        assert_eq!(runner.claim_all().await, []);
        tokio::join!(finish(&runner, &jobs[..1]), async {
            someone_waits(&admin).await;
            admin.run("COMMIT").await;
        });
        assert_eq!(runner.claim_all().await.len(), 1, "{limit:?}");
        assert_sound(&runner).await;
    }
}

#[tokio::test]
async fn a_completion_that_cannot_see_a_new_limit_must_be_repeated() {
    for limit in LIMITS {
        let (db, admin) = fresh().await;
        let runner = db.connect().await;
        runner.submit(&legs(3)).await;
        let jobs = claim(&runner, "'{x}'").await;
        runner.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await;
        limit.set(&admin, 1).await;
        let call = format!("complete('{}', 'success')", jobs[0].token);
        assert_eq!(sqlstate(&runner, &call).await, "40001");
        runner.run("ROLLBACK").await;
        finish(&runner, &jobs).await;
        assert_eq!(runner.claim_all().await.len(), 1);
    }
}

#[tokio::test]
async fn a_limit_counts_its_own_transaction_and_goes_with_a_rollback() {
    for limit in LIMITS {
        let (_db, conn) = fresh().await;
        conn.submit(&legs(9)).await;
        conn.run("BEGIN").await;
        claim(&conn, "'{x}', 2").await;
        conn.run(&format!("SAVEPOINT s; {}", limit.sql(3))).await;
        assert_eq!(conn.claim_all().await.len(), 1);
        conn.run("ROLLBACK TO s").await;
        assert_eq!(claim(&conn, "'{x}', 4").await.len(), 4);
        conn.run(&format!("COMMIT; {}", limit.sql(7))).await;
        conn.run(&format!("BEGIN; {}", limit.sql(-1))).await;
        assert_eq!(conn.claim_all().await.len(), 3);
        conn.run("ROLLBACK").await;
        assert_eq!(conn.claim_all().await.len(), 1, "{limit:?}");
        assert_sound(&conn).await;
    }
}

#[tokio::test]
async fn a_setting_from_a_stale_snapshot_is_refused_and_never_lost() {
    let (db, admin) = fresh().await;
    let stale = db.connect().await;
    let weight = |weight| format!("SELECT legwork.configure_owner('acme', weight => {weight})");
    let mut cases = vec![[weight(2), weight(3), weight(2)]];
    for limit in LIMITS {
        let changes = [[-1, 5, -1], [-1, 5, 3], [5, -1, 5], [5, 3, 5]];
        cases.extend(changes.map(|values| values.map(|value| limit.sql(value))));
    }
    cases.push(["resume", "drain", "resume"].map(|it| format!("SELECT legwork.{it}('r')")));
    for [before, meanwhile, late] in cases {
        admin.run(&before).await;
        stale.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await;
        admin.run(&meanwhile).await;
        let refusal = stale.batch_execute(&late).await.err().map(|it| Refusal::from(it).sqlstate);
        assert_eq!(refusal.as_deref(), Some("40001"), "{meanwhile}, then {late}");
        stale.run("ROLLBACK").await;
    }
}

#[tokio::test]
async fn a_sweep_leaves_an_attempt_whose_limit_is_locked_for_later() {
    let (db, conn) = fresh().await;
    let rival = db.connect().await;
    LIMITS[0].set(&conn, 5).await;
    queue(&conn, "a", "x", 1).await;
    queue(&conn, "b", "y", 1).await;
    claim(&conn, "'{x, y}', 2, lease => '1 minute'").await;
    conn.age("2 minutes").await;
    queue(&conn, "c", "x", 1).await;
    rival.run("BEGIN").await;
    assert_eq!(claim(&rival, "'{x}'").await.len(), 1);
    assert_eq!(conn.sweep().await, 1);
    rival.run("COMMIT").await;
    assert_eq!(conn.sweep().await, 1);
    assert_sound(&conn).await;
}
