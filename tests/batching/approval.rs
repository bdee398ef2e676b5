//! Steps that wait for a person, and the breaks that they and locks make between batches.

use crate::*;

fn plan_then_apply() -> Value {
    spec(capped("all", 1), [layer("plan", ["a"]), guarded("apply", &["approval"], &["a", "b"])])
}

#[tokio::test]
async fn playing_one_piece_approves_its_step_until_an_earlier_step_runs_again() {
    let sql = connect().await;
    let run = sql.submit_steps(&plan_then_apply(), true).await;
    let [plan] = sql.claim_exactly().await;
    assert_eq!(sql.finish(&plan).await, Next::Done);
    assert_eq!(sql.waits(run).await, ["person", "person"]);
    sql.assert_ended(run, "manual").await;
    let piece = sql.job(run, "2-apply 2/2").await.id;
    sql.steer("play($1)", piece).await;
    let [first] = sql.claim("runner", &[], 1).await.try_into().unwrap();
    sql.steer("cancel_job($1)", piece).await;
    sql.complete(&first.token, "failure").await;

    // Neither the piece that failed nor the one that never started asks again.
    sql.steer("rerun($1)", run).await;
    assert_eq!(names(&sql.drain().await), ["2-apply 1/2", "2-apply 2/2"]);
    sql.steer("rerun_job($1)", piece).await;
    assert_eq!(names(&sql.drain().await), ["2-apply 2/2"]);
    for (call, id) in [("rerun_job($1)", plan.job), ("rerun($1, false)", run)] {
        sql.steer(call, id).await;
        assert_eq!(names(&sql.drain().await), ["1-plan 1/1"]);
        assert_eq!(sql.waits(run).await, ["person", "person"]);
        sql.steer("play($1)", piece).await;
        assert_eq!(sql.drain().await.len(), 2);
        sql.assert_ended(run, "success").await;
    }
}

#[tokio::test]
async fn a_step_that_was_cancelled_before_its_approval_asks_after_a_rerun() {
    let sql = connect().await;
    let run = sql.submit_steps(&plan_then_apply(), true).await;
    sql.drain().await;
    sql.cancel(run).await;
    sql.assert_ended(run, "cancelled").await;
    sql.steer("rerun($1)", run).await;
    let [] = sql.claim_exactly().await;
    assert_eq!(sql.waits(run).await, ["person", "person"]);
}

#[tokio::test]
async fn a_run_is_manual_only_while_a_step_waits_for_a_person() {
    let sql = connect().await;
    let steps = [layer("plan", ["a", "b"]), guarded("apply", &["approval"], &["a", "b"])];
    let one_at_a_time = with(capped("none", 1), "max_concurrent_batches", 1);
    let run = sql.submit_steps(&spec(one_at_a_time, steps), false).await;
    // Between two pieces nothing is on offer, as the idle batch has the only slot.
    let work_through_step = async || {
        let [first] = sql.claim_exactly().await;
        sql.complete(&first.token, "success").await;
        sql.assert_ended(run, "running").await;
        assert_eq!(sql.next_in_batch(&first.token).await, Next::Done);
        assert_eq!(sql.drain().await.len(), 1);
    };
    work_through_step().await;
    sql.assert_ended(run, "manual").await;
    sql.cancel(run).await;
    sql.steer("rerun($1, false)", run).await;
    work_through_step().await;
    sql.steer("play($1)", sql.job(run, "2-apply 1/2").await.id).await;
    work_through_step().await;

    // It waits for its next step, which is no reason to prune it.
    sql.run("SELECT legwork.prune('0', waiting => true)").await;
    sql.assert_ended(run, "running").await;
    sql.add_step(run, &guarded("apply", &["approval"], &["c"])).await;
    sql.assert_ended(run, "manual").await;
    assert_eq!(sql.value::<i32>("SELECT legwork.prune('0', waiting => true)", &[]).await, 1);
    sql.assert_sound().await;
}

#[tokio::test]
async fn a_rerun_asks_for_the_whole_step_if_one_of_its_pieces_was_never_approved() {
    let sql = connect().await;
    let run = sql.submit_steps(&plan_then_apply(), true).await;
    sql.drain().await;
    let (approved, left_out) =
        (sql.job(run, "2-apply 1/2").await.id, sql.job(run, "2-apply 2/2").await.id);
    sql.steer("cancel_job($1)", left_out).await;
    sql.steer("play($1)", approved).await;
    let [piece] = sql.claim_exactly().await;
    sql.complete(&piece.token, "failure").await;
    sql.steer("rerun($1)", run).await;
    assert_eq!(sql.waits(run).await, ["person", "person"]);
    sql.steer("play($1)", approved).await;
    assert_eq!(sql.drain().await.len(), 2);
    sql.assert_ended(run, "success").await;
}

#[tokio::test]
async fn no_batch_lasts_across_a_break_and_the_plan_says_so() {
    let sql = connect().await;
    for key in ["approval", "lock"] {
        // The last step is on the first one's ref, so only the break keeps it out of that batch.
        let apply = with(guarded("apply", &[key], &["a"]), "ref", "other");
        let after = with(layer("plan", ["b"]), "ref", "other");
        let steps = [layer("plan", ["a"]), apply, after, layer("plan", ["c"])];
        let spec = spec(with(merging("all"), "max_concurrent_batches", 1), steps);
        let planned = sql.plan_batches(&spec).await;
        assert_eq!(Vec::from_iter(planned.iter().map(|piece| piece.batch)), [1, 2, 2, 3]);
        assert!(planned[1].reason.starts_with(&format!("{key}: ")), "{planned:?}");

        let run = sql.submit_steps(&spec, true).await;
        let [plan] = sql.claim_exactly().await;
        assert_eq!(sql.finish(&plan).await, Next::Done);
        if key == "approval" {
            sql.assert_sound().await;
            sql.steer("play($1)", sql.job(run, "2-apply 1/1").await.id).await;
        }
        let live = [vec![plan], sql.drain().await].concat();
        assert_eq!(live_layout(&live), planned_layout(&planned));
        sql.assert_ended(run, "success").await;
    }
}

#[tokio::test]
async fn an_idle_batch_does_not_wait_for_a_step_beyond_a_break() {
    let sql = connect().await;
    let mut spec = two_tracks();
    spec["steps"].as_array_mut().unwrap().insert(1, guarded("apply", &["approval"], &["z"]));
    sql.submit_steps(&spec, true).await;
    let [first, _] = sql.claim_exactly().await;
    assert_eq!(sql.finish(&first).await, Next::Done);
}

#[tokio::test]
async fn a_wrong_value_is_refused_by_its_path() {
    let sql = connect().await;
    let step = |key| spec(Value::Null, [with(setup("plan"), key, "yes")]);
    let mut wrong = Vec::from_iter(
        ["approval", "lock", "results"]
            .map(|key| (step(key), format!("steps[1].{key}: expected true or false"))),
    );
    wrong.push((json!({"steps": [], "context": [1]}), "context: expected an object".to_owned()));
    for (spec, start) in wrong {
        let refusal = sql.refusal("SELECT legwork.submit_steps('p', $1)", &[&spec]).await;
        assert!(refusal.sqlstate == "22023" && refusal.message.starts_with(&start), "{refusal:?}");
    }
}
