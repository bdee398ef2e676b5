//! A rename or a delete, and a rival call, in a scripted order.

use legwork_tests::Refusal;

use crate::*;

const MOVE: &str = "rename_project('acme/web', 'other/web')";
const CHANGES: [&str; 3] = [MOVE, "delete_run(1)", "delete_project('acme/web')"];

/// A matrix, and a claim of it, for each way in which a claim takes a ticket.
fn claims() -> Vec<(String, &'static str)> {
    let capped = |labels: &str| {
        format!(
            "jobs: {{a: {{runs-on: '${{{{ matrix.os }}}}', strategy: {{max-parallel: 2, matrix: {{os: {labels}, n: [1, 2, 3]}}}}}}}}"
        )
    };
    let last = "claim_job((SELECT max(id) FROM legwork.jobs), 'runner', '{x, y}')";
    let matrices = [legs(3), capped("[x]"), capped("[x, y]")].into_iter();
    matrices.flat_map(|it| [(it.clone(), "claim('runner', '{x, y}')"), (it, last)]).collect()
}

/// Makes the call on `waiter`, and commits `holder` once the call waits for it.
async fn behind(holder: &Conn, waiter: &Conn, call: &str) -> Result<(), Refusal> {
    let commit = async {
        someone_waits(holder).await;
        holder.run("COMMIT").await;
    };
    let sql = format!("SELECT legwork.{call}");
    Ok(tokio::join!(waiter.batch_execute(&sql), commit).0?)
}

async fn pair() -> (Conn, Conn) {
    let (db, conn) = fresh().await;
    call(&conn, "configure_owner('acme', 5), legwork.configure_owner('other', 5)").await;
    (conn, db.connect().await)
}

async fn running(conn: &Conn) -> Vec<String> {
    assert_sound(conn).await;
    table(conn, "SELECT name FROM legwork.owners, generate_series(1, running)").await
}

#[tokio::test]
async fn each_waits_for_a_claim_in_flight_and_accounts_for_its_job() {
    for (change, counted) in CHANGES.into_iter().zip([&["(other)"][..], &[], &[]]) {
        for (workflow, claim) in claims() {
            let (first, second) = pair().await;
            first.submit(&workflow).await;
            first.run("BEGIN").await;
            assert_eq!(table(&first, &format!("SELECT job FROM legwork.{claim}")).await.len(), 1);
            behind(&first, &second, change).await.unwrap();
            assert_eq!(running(&first).await, counted, "{change} behind {claim} of {workflow}");
        }
    }
}

#[tokio::test]
async fn a_claim_neither_waits_for_nor_passes_one_that_has_not_committed() {
    let (first, second) = pair().await;
    second.run("SET lock_timeout = 1").await;
    for (workflow, claim) in claims() {
        let run = first.submit(&workflow).await;
        for change in [MOVE, &format!("delete_run({run})"), CHANGES[2]] {
            first.run(&format!("BEGIN; SELECT legwork.{change}")).await;
            let got = table(&second, &format!("SELECT job FROM legwork.{claim}")).await;
            assert_eq!(got, [""; 0], "{claim} during {change}");
            first.run("ROLLBACK").await;
        }
        assert_eq!(second.drain().await.len(), first.jobs(run).await.len());
    }
    assert_sound(&first).await;
}

#[tokio::test]
async fn whichever_side_has_an_old_snapshot_fails_rather_than_miscount() {
    let (first, second) = pair().await;
    for (workflow, claim) in claims() {
        for level in ["REPEATABLE READ", "SERIALIZABLE"] {
            for change in [MOVE, "delete_run(max(id)) FROM legwork.runs", CHANGES[2]] {
                for (early, late) in [(claim, change), (change, claim)] {
                    first.submit(&workflow).await;
                    second.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")).await;
                    call(&first, early).await;
                    let outcome = second.batch_execute(&format!("SELECT legwork.{late}")).await;
                    let sqlstate = outcome.err().map(|error| Refusal::from(error).sqlstate);
                    assert_eq!(sqlstate.as_deref(), Some("40001"), "{late} after {early}");
                    second.run("ROLLBACK").await;
                    assert_sound(&first).await;
                    call(&first, "delete_project(name) FROM legwork.projects").await;
                }
            }
        }
    }
}

#[tokio::test]
async fn a_completion_before_or_after_is_counted_out_once() {
    const CHAIN: &str = "jobs: {a: {runs-on: x}, b: {runs-on: x, needs: a}}";
    for (change, next) in CHANGES.into_iter().zip([&["(other)"][..], &[], &[]]) {
        for completes_first in [true, false] {
            let (first, second) = pair().await;
            first.submit(CHAIN).await;
            let complete = format!("complete('{}', 'success')", claim(&first, "1").await[0].token);
            let (early, late) =
                if completes_first { (&*complete, change) } else { (change, &*complete) };
            first.run(&format!("BEGIN; SELECT legwork.{early}")).await;
            behind(&first, &second, late).await.unwrap();
            first.claim_all().await;
            assert_eq!(running(&first).await, next, "{late} behind {early}");
        }
    }
}

#[tokio::test]
async fn a_new_limit_counts_the_jobs_of_a_move_in_flight() {
    let (first, second) = pair().await;
    first.submit(&legs(3)).await;
    claim(&first, "2").await;
    first.run("BEGIN; SELECT legwork.rename_project('acme/web', 'third/web')").await;
    behind(&first, &second, "configure_owner('third', 2)").await.unwrap();
    assert_eq!(first.claim_all().await, []);
    assert_sound(&first).await;
}

#[tokio::test]
async fn an_approval_that_waits_for_a_rename_does_not_bring_the_old_name_back() {
    let (first, second) = pair().await;
    call(&first, &format!("submit('acme/web', '{ONE_JOB}', hold => true)")).await;
    first.run(&format!("BEGIN; SELECT legwork.{MOVE}")).await;
    behind(&first, &second, "approve(1)").await.unwrap();
    assert_eq!(table(&first, "SELECT name FROM legwork.projects").await, ["(other/web)"]);
    assert_eq!(first.claim_all().await.len(), 1);
}

#[tokio::test]
async fn a_submission_that_waits_is_stored_whatever_went_before_it() {
    let submit = |sha: &str| {
        let context = format!(
            r#"{{"variables": {{"CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": "{sha}"}}}}"#
        );
        format!(
            "submit('acme/web', 'a: {{script: x, interruptible: true}}', 'gitlab', '{context}')"
        )
    };
    for change in CHANGES {
        let (first, second) = pair().await;
        call(&first, &submit("a")).await;
        first.run(&format!("BEGIN; SELECT legwork.{change}")).await;
        behind(&first, &second, &submit("b")).await.unwrap();
        assert_eq!(claim(&first, "9, '{acme/web}'").await[0].run, 2, "{change}");
        assert_sound(&first).await;
    }
}

#[tokio::test]
async fn a_name_that_another_transaction_is_taking_is_refused_once_that_commits() {
    let (first, second) = pair().await;
    first.submit(ONE_JOB).await;
    first.run("BEGIN; SELECT legwork.configure('other/web')").await;
    assert_eq!(behind(&first, &second, MOVE).await.unwrap_err().sqlstate, "23505");
}
