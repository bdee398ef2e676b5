//! Results of single workspaces, `earlier`, the spec's context, and the view `workspaces`.

use crate::*;

const ALL: [&str; 3] = ["a", "b", "c"];

fn reporting(kind: &str) -> Value {
    guarded(kind, &["results", "lock"], &ALL)
}

async fn statuses(sql: &Conn, run: i64) -> String {
    let query = "SELECT string_agg(concat(step, dir, ' ', status), ', ' ORDER BY step, dir) FROM legwork.workspaces WHERE run = $1";
    sql.value(query, &[&run]).await
}

#[tokio::test]
async fn a_retry_or_a_rerun_leaves_out_what_succeeded_and_later_steps_get_all_outputs() {
    let sql = connect().await;
    let steps = [with(reporting("plan"), "retry", 1), layer("apply", ["a", "b", "z"])];
    let run = sql.submit_steps(&spec(Value::Null, steps), true).await;
    let [first] = sql.claim_exactly().await;
    sql.complete_with(&first.token, "failure", &report(&[("a", "success"), ("b", "failure")]))
        .await;
    assert_eq!(
        statuses(&sql, run).await,
        "1a success, 1b queued, 1c queued, 2a blocked, 2b blocked, 2z blocked"
    );

    // What is done is not locked either.
    sql.submit_steps(&spec(Value::Null, [guarded("apply", &["lock"], &["a"])]), true).await;
    let [second, _] = sql.claim_exactly().await;
    assert_eq!(dirs(&second), ["b", "c"]);
    sql.complete_with(&second.token, "failure", &report(&[("c", "success")])).await;
    assert_eq!(
        statuses(&sql, run).await,
        "1a success, 1b failure, 1c success, 2a skipped, 2b skipped, 2z skipped"
    );

    sql.steer("rerun($1)", run).await;
    let [third] = sql.claim_exactly().await;
    assert_eq!(dirs(&third), ["b"]);
    sql.complete_with(&third.token, "success", &report(&[("b", "success")])).await;
    let [apply] = sql.claim_exactly().await;
    let workspace = |dir, earlier| json!({"dir": dir, "name": "w", "earlier": earlier});
    let expected = json!([
        workspace("a", json!({"1": {"of": "a"}})),
        workspace("b", json!({"1": {"of": "b"}})),
        workspace("z", json!({}))
    ]);
    assert_eq!(apply.payload["definition"]["workspaces"], expected);
    let row: Vec<Value> =
        sql.rows("SELECT * FROM legwork.workspaces WHERE run = $1 AND dir = 'c'", &[&run]).await;
    let expected = json!({"run": run, "job": first.job, "step": 1, "kind": "plan", "dir": "c", "name": "w", "status": "success", "outputs": {"of": "c"}});
    assert_eq!(row, [expected]);
}

#[tokio::test]
async fn every_other_way_to_run_again_repeats_all_workspaces() {
    let sql = connect().await;
    let run =
        sql.submit_steps(&spec(Value::Null, [reporting("plan"), reporting("apply")]), true).await;
    let partly = |piece: &Claimed| match piece.key.as_str() {
        "1-plan" => ("success", report(&[(ALL[piece.attempt as usize - 1], "success")])),
        _ => ("failure", report(&[("a", "success")])),
    };
    let [plan, apply] = sql.drain_with(partly).await.try_into().unwrap();
    for (call, id, planned) in [
        ("rerun_job($1)", apply.job, 0),
        ("rerun_job($1)", plan.job, 1),
        ("rerun($1, false)", run, 2),
    ] {
        sql.steer(call, id).await;
        let pieces = sql.drain_with(partly).await;
        pieces.iter().for_each(|piece| assert_eq!(dirs(piece), ALL, "{call}"));
        let workspaces =
            pieces.last().unwrap().payload["definition"]["workspaces"].as_array().unwrap();
        let has_earlier = Vec::from_iter(workspaces.iter().map(|it| it["earlier"] != json!({})));
        assert_eq!(has_earlier, [0, 1, 2].map(|place| place == planned), "{call}");
        sql.assert_ended(run, "failure").await;
    }
    sql.run("SELECT legwork.prune('0')").await;
    sql.assert_sound().await;
}

#[tokio::test]
async fn a_wrong_report_is_refused_and_the_attempt_goes_on() {
    let sql = connect().await;
    let run = sql
        .submit_steps(&spec(capped("none", 2), [with(reporting("plan"), "retry", 1)]), true)
        .await;
    let secret: String = sql.value("SELECT legwork.add_runner('runner', '{}')", &[]).await;
    let [first, other] = sql.claim_exactly().await;
    sql.complete_with(&first.token, "failure", &report(&[("a", "success")])).await;
    let [piece] = sql.claim_exactly().await;
    let item = json!({"dir": "b", "name": "w"});
    for (outputs, words) in [
        (
            report(&[("b", "success"), ("c", "success")]),
            r#"outputs.workspaces[2]: the workspace with dir "c" and name "w" is not in this piece"#,
        ),
        (report(&[("a", "failure")]), "succeeded in an earlier attempt"),
        (report(&[("b", "success"), ("b", "failure")]), "duplicate"),
        (report(&[("b", "sucess")]), r#"did you mean "success""#),
        (json!({"workspaces": {}}), "expected an array"),
        (json!({"workspaces": [item]}), "result: missing"),
        (
            json!({"workspaces": [with(with(item, "result", "success"), "outputs", 1)]}),
            "expected an object",
        ),
    ] {
        let refusal = sql
            .refusal("SELECT legwork.complete($1, 'success', $2)", &[&piece.token, &outputs])
            .await;
        assert!(refusal.sqlstate == "22023" && refusal.message.contains(words), "{refusal:?}");
    }

    let many =
        "SELECT legwork.complete_many(ARRAY[$1, $2], '{success, success}', ARRAY[$3::jsonb, $3])";
    let refusal =
        sql.refusal(many, &[&other.token, &piece.token, &report(&[("c", "success")])]).await;
    assert!(refusal.sqlstate == "22023" && refusal.message.contains("item 2"), "{refusal:?}");

    // Among the completions that the service gathers, only the wrong one is refused.
    let gathered = "SELECT array_agg(sqlstate) FROM legwork.keyed_complete(
        ARRAY[$1, $1], ARRAY[$2, $3], '{success, success}', ARRAY[$4, $4], NULL)";
    let outputs = report(&[("c", "success")]).to_string();
    let answers: Vec<Option<String>> =
        sql.value(gathered, &[&secret, &piece.token, &other.token, &outputs]).await;
    assert_eq!(answers, [Some("22023".to_owned()), None]);
    assert_eq!(sql.heartbeat(&piece.token).await, "continue");
    for _ in 0..2 {
        assert!(sql.complete_with(&piece.token, "success", &report(&[("b", "success")])).await);
    }
    sql.assert_ended(run, "success").await;
}

#[tokio::test]
async fn a_failed_workspace_fails_its_piece_and_is_named() {
    let sql = connect().await;
    let run =
        sql.submit_steps(&spec(Value::Null, [reporting("plan"), reporting("apply")]), true).await;
    let [plan] = sql.claim_exactly().await;
    sql.complete_with(&plan.token, "success", &report(&[("a", "success"), ("b", "failure")])).await;
    sql.assert_ended(run, "failure").await;
    assert!(sql.why(plan.job).await.ends_with(r#"2 workspaces failed: "b/w", "c/w"."#));
    let timeline: String =
        sql.value("SELECT string_agg(t, '\n') FROM legwork.timeline($1) t", &[&run]).await;
    assert!(timeline.contains(r#"1-plan 1/1: "b/w", "c/w" failed"#), "{timeline}");
}

#[tokio::test]
async fn the_error_of_a_failed_piece_names_the_workspaces_that_it_did_not_report() {
    let sql = connect().await;
    let run = sql.submit_steps(&spec(Value::Null, [reporting("apply")]), true).await;
    let error = async || -> String {
        sql.value("SELECT error FROM legwork.jobs WHERE run = $1", &[&run]).await
    };
    let [first] = sql.claim_exactly().await;
    sql.complete_with(&first.token, "failure", &report(&[("a", "success"), ("b", "skipped")]))
        .await;
    assert_eq!(error().await, r#"the workspace "c/w" failed"#);

    sql.steer("rerun($1)", run).await;
    let lost = sql.lease("runner").await;
    sql.heartbeat(&lost.token).await;
    sql.pass("1 minute").await;
    let error = error().await;
    assert!(error.starts_with("its runner was lost"), "{error}");
    assert!(error.ends_with(r#"; 2 workspaces failed: "b/w", "c/w""#), "{error}");
}

#[tokio::test]
async fn every_piece_gets_the_context() {
    let sql = connect().await;
    let context = json!({"pull_request": 12, "title": "two\nlines", "files": [1], "steps": null});
    let run = sql
        .submit_steps(
            &with(spec(merging("all"), [setup("indexer")]), "context", context.clone()),
            false,
        )
        .await;
    sql.add_step(run, &layer("plan", ["a"])).await;
    sql.seal(run).await;
    let pieces = sql.drain().await;
    assert_eq!(Vec::from_iter(pieces.iter().map(|piece| &piece.payload["context"])), [&context; 2]);
    sql.assert_ended(run, "success").await;
}

#[tokio::test]
async fn without_the_new_keys_the_payload_is_bare_and_outputs_mean_nothing() {
    let sql = connect().await;
    let spec = spec(Value::Null, [layer("plan", ["a"]), layer("apply", ["a"])]);
    let run = sql.submit_with(&spec.to_string(), "steps", &json!({"pack": {}})).await;
    for piece in sql.drain_with(|_| ("success", report(&[("a", "failure"), ("z", "?")]))).await {
        assert_eq!(piece.payload["definition"]["workspaces"], json!([{"dir": "a", "name": "w"}]));
        assert_eq!(piece.payload["context"], json!({}));
    }
    assert_eq!(statuses(&sql, run).await, "1a success, 2a success");
}
