//! Locks on workspaces.

use legwork_tests::shorthand::{fresh, someone_waits};
use legwork_tests::{PROJECT, Refusal};

use crate::*;

fn locking(dirs: &[&str]) -> Value {
    spec(Value::Null, [guarded("apply", &["lock"], dirs)])
}

async fn submit(sql: &Conn, dirs: &[&str]) -> i64 {
    sql.submit_steps(&locking(dirs), true).await
}

#[tokio::test]
async fn a_piece_takes_all_of_its_locks_or_none_and_the_oldest_waiter_goes_first() {
    let sql = connect().await;
    let holder = submit(&sql, &["a"]).await;
    let (wide, narrow) = (submit(&sql, &["a", "b"]).await, submit(&sql, &["b"]).await);
    let [first] = sql.claim_exactly().await;
    let (wide_job, narrow_job) = (sql.jobs(wide).await[0].id, sql.jobs(narrow).await[0].id);
    assert_eq!(sql.waits(narrow).await, ["lock"]);
    assert_eq!(sql.claim_job(narrow_job, "runner", &[]).await, None);
    assert_eq!(sql.value::<i64>("SELECT count(*) FROM legwork.claim_many('{x, y}')", &[]).await, 0);
    let piece = r#""1-apply 1/1""#;
    let waits = format!("{piece} waits for the lock on the workspace");
    assert_eq!(
        sql.why(wide_job).await,
        format!(r#"{waits} "a/w", held by {piece} of run {holder}."#)
    );
    assert_eq!(
        sql.why(narrow_job).await,
        format!(r#"{waits} "b/w", which goes first to {piece} of run {wide}."#)
    );

    // Another workspace, another project, and a step that does not lock.
    submit(&sql, &["c"]).await;
    sql.execute("SELECT legwork.submit_steps('other', $1)", &[&locking(&["a"])]).await.unwrap();
    sql.submit_steps(&spec(Value::Null, [layer("plan", ["a"])]), true).await;
    assert_eq!(sql.drain().await.len(), 3);

    sql.run(&format!("SELECT legwork.rename_project('{PROJECT}', 'new/name')")).await;
    sql.complete(&first.token, "success").await;
    let [second] = sql.claim_exactly().await;
    assert_eq!(second.run, wide);
    sql.complete(&second.token, "success").await;
    let [third] = sql.claim_exactly().await;
    assert_eq!(third.run, narrow);
}

#[tokio::test]
async fn every_ending_frees_the_locks() {
    let sql = connect().await;
    for ending in
        ["failure", "cancel", "stop unheard", "timeout", "lost", "silent", "delete", "damage"]
    {
        let (holder, waiter) = (submit(&sql, &["a", "b"]).await, submit(&sql, &["b"]).await);
        let lease = matches!(ending, "lost" | "silent").then_some("10 s");
        let claim = "SELECT * FROM legwork.claim('runner', lease => $1::text::interval)";
        let held: Claimed = sql.rows(claim, &[&lease]).await.pop().unwrap();
        if matches!(ending, "cancel" | "stop unheard") {
            sql.cancel(holder).await;
        } else if ending == "lost" {
            sql.heartbeat(&held.token).await;
        }
        let [] = sql.claim_exactly().await;
        match ending {
            "failure" => assert!(sql.complete(&held.token, "failure").await),
            "cancel" => assert!(sql.complete(&held.token, "cancelled").await),
            "delete" => sql.steer("delete_run($1)", holder).await,
            "damage" => {
                sql.run(&format!("UPDATE legwork._jobs SET policy = '?' WHERE id = {}", held.job))
                    .await;
                sql.complete(&held.token, "success").await;
                sql.run("SELECT legwork.prune('0')").await;
            }
            "timeout" => assert_eq!(sql.pass("7 hours").await, 1),
            _ => assert_eq!(sql.pass("6 minutes").await, 1),
        }
        let [next] = sql.claim_exactly().await;
        assert_eq!(next.run, waiter, "{ending}");
        sql.complete(&next.token, "success").await;
        assert_eq!(sql.drain().await.len(), usize::from(ending == "silent"), "{ending}");
    }
}

#[tokio::test]
async fn a_waiter_that_leaves_lets_those_behind_it_go() {
    let sql = connect().await;
    submit(&sql, &["a"]).await;
    let [_] = sql.claim_exactly().await;
    for call in ["cancel($1)", "delete_run($1)"] {
        let (wide, narrow) = (submit(&sql, &["a", "b"]).await, submit(&sql, &["b"]).await);
        sql.steer(call, wide).await;
        assert_eq!(sql.drain().await.len(), 1);
        sql.assert_ended(narrow, "success").await;
    }
    submit(&sql, &["a"]).await;
    sql.run(&format!("SELECT legwork.delete_project('{PROJECT}')")).await;
    sql.assert_sound().await;
}

#[tokio::test]
async fn a_released_piece_keeps_its_locks_and_a_retry_or_a_rerun_goes_last() {
    let sql = connect().await;
    let plan = with(guarded("plan", &["lock"], &["a"]), "retry", 1);
    let retried = sql.submit_steps(&spec(Value::Null, [plan]), true).await;
    let other = submit(&sql, &["a"]).await;
    let [first] = sql.claim_exactly().await;
    assert!(sql.value::<bool>("SELECT legwork.release($1)", &[&first.token]).await);
    for run in [retried, other, retried] {
        let [piece] = sql.claim_exactly().await;
        assert_eq!(piece.run, run);
        sql.complete(&piece.token, "failure").await;
    }
    sql.steer("rerun($1)", other).await;
    sql.steer("rerun($1)", retried).await;
    assert_eq!(sql.waits(retried).await, ["lock"]);
}

#[tokio::test]
async fn a_waiting_piece_keeps_no_slot_and_no_batch_waits_for_it() {
    let sql = connect().await;
    submit(&sql, &["a"]).await;
    let [holder] = sql.claim_exactly().await;
    let steps = [guarded("apply", &["lock"], &["a", "b"]), setup("indexer"), setup("indexer")];
    let run = sql
        .submit_steps(&spec(with(capped("all", 1), "max_concurrent_batches", 1), steps), false)
        .await;
    let [free] = sql.claim_exactly().await;
    assert_eq!(dirs(&free), ["b"]);
    assert_eq!(sql.finish(&free).await, Next::Done);
    sql.complete(&holder.token, "success").await;
    sql.seal(run).await;
    assert_eq!(sql.drain().await.len(), 3);
    sql.assert_ended(run, "success").await;
}

#[tokio::test]
async fn a_run_that_waits_for_a_person_locks_nothing() {
    let sql = connect().await;
    let held: i64 = sql
        .value("SELECT legwork.submit_steps($1, $2, hold => true)", &[&PROJECT, &locking(&["a"])])
        .await;
    let manual = spec(Value::Null, [guarded("apply", &["lock", "approval"], &["a"])]);
    let manual = sql.submit_steps(&manual, true).await;
    submit(&sql, &["a"]).await;
    let [_] = sql.claim_exactly().await;
    sql.steer("approve($1)", held).await;
    sql.steer("play($1)", sql.jobs(manual).await[0].id).await;
    for run in [held, manual] {
        assert_eq!(sql.waits(run).await, ["lock"]);
        sql.assert_ended(run, "queued").await;
    }
}

#[tokio::test]
async fn an_old_snapshot_cannot_take_a_lock_or_miss_a_waiter() {
    let (db, sql) = fresh().await;
    let old = db.connect().await;
    for level in ["REPEATABLE READ", "SERIALIZABLE"] {
        let open = sql.submit_steps(&spec(Value::Null, []), false).await;
        submit(&sql, &["a"]).await;
        let [holder] = sql.claim_exactly().await;
        let step = guarded("apply", &["lock"], &["b"]);
        for call in [
            format!("add_step({open}, '{step}')"),
            format!("complete('{}', 'success')", holder.token),
        ] {
            old.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")).await;
            submit(&sql, &["a", "b"]).await;
            let Refusal { sqlstate, .. } =
                old.refusal(&format!("SELECT legwork.{call}"), &[]).await;
            assert_eq!(sqlstate, "40001", "{call}");
            old.run("ROLLBACK").await;
        }
        sql.complete(&holder.token, "success").await;
        assert_eq!(sql.drain().await.len(), 2);
    }
}

#[tokio::test]
async fn a_step_with_locks_may_be_added_while_the_step_before_it_completes() {
    let (db, sql) = fresh().await;
    let (adder, rival) = (db.connect().await, db.connect().await);
    let run = sql.submit_steps(&spec(capped("none", 1), [layer("plan", ["a", "b"])]), false).await;
    let tokens = sql.claim_exactly::<2>().await.map(|piece| piece.token).to_vec();
    adder.run("BEGIN").await;
    adder.add_step(run, &guarded("apply", &["lock"], &["a"])).await;
    sql.run("BEGIN").await;
    let complete = async {
        sql.execute("SELECT legwork.complete_many($1, '{success, success}')", &[&tokens])
            .await
            .unwrap()
    };
    tokio::join!(complete, async {
        someone_waits(&adder).await;
        adder.run("COMMIT").await;
    });
    // The completion has taken a lock that the rival cannot see yet, so the rival must wait for it.
    let (late, ()) = tokio::join!(submit(&rival, &["a"]), async {
        someone_waits(&sql).await;
        sql.run("COMMIT").await;
    });
    assert_eq!(sql.waits(late).await, ["lock"]);
    sql.assert_sound().await;
}
