//! Runs that are held for approval.

use legwork_tests::{Conn, PROJECT};
use serde_json::{Value, json};

use crate::paths::two_pieces;
use crate::*;

const GITHUB: &str = "jobs: {a: {runs-on: x}, b: {runs-on: x, needs: a, if: always()}}";
const GITLAB: &str = "a: {script: x, stage: build}\nb: {script: x, when: always}";

async fn submit(conn: &Conn, dialect: &str, file: &str, context: Value, hold: bool) -> i64 {
    let sql = "SELECT legwork.submit($1, $2, $3, $4, hold => $5)";
    conn.value(sql, &[&PROJECT, &file, &dialect, &context, &hold]).await
}

async fn hold_steps(conn: &Conn, spec: &Value, sealed: bool) -> i64 {
    let sql = "SELECT legwork.submit_steps($1, $2, $3, hold => true)";
    conn.value(sql, &[&PROJECT, spec, &sealed]).await
}

/// A held run of each dialect, with two jobs of which the second follows the first.
async fn held_runs(conn: &Conn) -> [i64; 3] {
    [
        submit(conn, "github", GITHUB, json!({}), true).await,
        submit(conn, "gitlab", GITLAB, json!({}), true).await,
        hold_steps(conn, &two_pieces(), true).await,
    ]
}

async fn call(conn: &Conn, function: &str, id: i64) {
    conn.run(&format!("SELECT legwork.{function}({id})")).await;
    assert_sound(conn).await;
}

/// The run's status, and then those of its jobs.
async fn state(conn: &Conn, run: i64) -> String {
    let jobs = conn.jobs(run).await.into_iter().map(|job| job.status);
    format!("{}: {}", conn.run_status(run).await, Vec::from_iter(jobs).join(" "))
}

async fn statuses<const N: usize>(conn: &Conn, runs: [i64; N]) -> Vec<String> {
    table(
        conn,
        &format!("SELECT status FROM legwork.runs WHERE id = ANY (ARRAY{runs:?}) ORDER BY id"),
    )
    .await
    .iter()
    .map(|status| status.trim_matches(['(', ')']).to_owned())
    .collect()
}

#[tokio::test]
async fn a_held_run_starts_nothing_until_it_is_approved() {
    let (_db, conn) = fresh().await;
    for run in held_runs(&conn).await {
        assert_eq!(state(&conn, run).await, "manual: blocked blocked");
        let job = conn.jobs(run).await[0].id;
        assert_eq!(conn.claim_all().await, []);
        assert_eq!(conn.claim_job(job, "runner", &["x"]).await, None);
        assert_eq!(sqlstate(&conn, &format!("play({job})")).await, "55000");
        call(&conn, "approve", run).await;
        assert_eq!(sqlstate(&conn, &format!("approve({run})")).await, "55000");
        assert_eq!(conn.drain().await.len(), 2);
        settle(&conn).await;
        let events = format!("SELECT kind FROM legwork.events() WHERE run = {run} AND job IS NULL");
        assert_eq!(
            table(&conn, &events).await.concat(),
            "(run.queued)(run.manual)(run.queued)(run.running)(run.success)"
        );
    }
}

#[tokio::test]
async fn cancelling_it_cancels_every_job_and_a_rerun_is_held_again() {
    let (_db, conn) = fresh().await;
    for run in held_runs(&conn).await {
        let first = conn.jobs(run).await[0].id;
        for rerun in
            [format!("rerun({run})"), format!("rerun_job({first})"), format!("rerun({run}, false)")]
        {
            call(&conn, "cancel", run).await;
            assert_eq!(state(&conn, run).await, "cancelled: cancelled cancelled");
            assert_eq!(sqlstate(&conn, &format!("approve({run})")).await, "55000");
            conn.run(&format!("SELECT legwork.{rerun}")).await;
            assert_eq!(conn.run_status(run).await, "manual", "{rerun}");
            assert_eq!(conn.claim_all().await, []);
        }
        call(&conn, "approve", run).await;
        assert_eq!(conn.drain().await.len(), 2);
        conn.run(&format!("SELECT legwork.rerun({run}, false)")).await;
        assert_eq!(conn.drain().await.len(), 2, "one approval is enough");
    }
}

#[tokio::test]
async fn cancelling_one_job_starts_none_that_follow_it() {
    let (_db, conn) = fresh().await;
    let runs = held_runs(&conn).await;
    for run in runs {
        call(&conn, "cancel_job", conn.jobs(run).await[0].id).await;
        assert_eq!(state(&conn, run).await, "manual: cancelled blocked");
    }
    assert_eq!(conn.claim_all().await, []);
    for run in runs {
        call(&conn, "approve", run).await;
    }
    assert_eq!(
        Vec::from_iter(conn.drain().await.iter().map(|job| job.run)),
        runs[..1],
        "only always() follows a cancel"
    );
    assert_eq!(statuses(&conn, runs).await, ["cancelled"; 3]);
}

#[tokio::test]
async fn manual_and_delayed_jobs_wait_for_the_approval_too() {
    let (_db, conn) = fresh().await;
    let file = "a: {script: x, when: manual}\nb: {script: x, when: delayed, start_in: 1 hour}";
    let run = submit(&conn, "gitlab", file, json!({}), true).await;
    conn.age("2 hours").await;
    conn.sweep().await;
    for job in conn.jobs(run).await {
        assert_eq!(sqlstate(&conn, &format!("play({})", job.id)).await, "55000");
    }
    call(&conn, "approve", run).await;
    conn.sweep().await;
    assert_eq!(conn.claim_all().await, [], "the delay begins with the approval");
    for job in conn.jobs(run).await {
        call(&conn, "play", job.id).await;
    }
    assert_eq!(conn.drain().await.len(), 2);
}

#[tokio::test]
async fn steps_may_be_added_and_sealed_while_it_is_held() {
    let (_db, conn) = fresh().await;
    let run = hold_steps(&conn, &json!({"steps": []}), false).await;
    for step in two_pieces()["steps"].as_array().unwrap() {
        conn.execute("SELECT legwork.add_step($1, $2)", &[&run, step]).await.unwrap();
    }
    call(&conn, "seal_run", run).await;
    assert_eq!(state(&conn, run).await, "manual: blocked blocked");
    call(&conn, "approve", run).await;
    assert_eq!(conn.drain().await.len(), 2);
    assert_eq!(conn.run_status(run).await, "success");

    let empty = hold_steps(&conn, &json!({"steps": []}), false).await;
    call(&conn, "cancel", empty).await;
    let add = format!("add_step({empty}, '{}')", two_pieces()["steps"][0]);
    assert_eq!(sqlstate(&conn, &add).await, "55000");
}

#[tokio::test]
async fn it_waits_for_thirty_days_and_that_time_counts_towards_no_other_limit() {
    let (_db, conn) = fresh().await;
    let (forgotten, approved) = (held_runs(&conn).await, held_runs(&conn).await);
    let pass = async |time| {
        conn.age(time).await;
        conn.sweep().await;
    };
    pass("29 days 23 hours").await;
    assert_eq!(statuses(&conn, forgotten).await, ["manual"; 3]);
    for run in approved {
        call(&conn, "approve", run).await;
    }
    pass("23 hours").await;
    for run in forgotten {
        assert_eq!(state(&conn, run).await, "cancelled: cancelled cancelled");
        let error = conn.jobs(run).await.remove(0).error.unwrap();
        assert_eq!(error, "nobody approved its run within 30 days");
    }
    conn.run("SELECT legwork.limit_label('x', 0)").await;
    pass("10 days").await;
    conn.run("SELECT legwork.limit_label('x', -1)").await;
    conn.drain().await;
    assert_eq!(statuses(&conn, approved).await, ["success"; 3]);
}

/// A run of one job. Its group is the run's, or with `of_job` the job's.
async fn in_group(conn: &Conn, of_job: bool, cancels: bool, hold: bool) -> i64 {
    let mut file = json!({"jobs": {"a": {"runs-on": "x"}}});
    let holder = if of_job { &mut file["jobs"]["a"] } else { &mut file };
    holder["concurrency"] = json!({"group": "g", "cancel-in-progress": cancels});
    submit(conn, "github", &file.to_string(), json!({}), hold).await
}

#[tokio::test]
async fn it_displaces_older_runs_in_a_group_only_once_it_is_approved() {
    for of_job in [false, true] {
        let (_db, conn) = fresh().await;
        let holder = in_group(&conn, of_job, false, false).await;
        let pending = in_group(&conn, of_job, false, false).await;
        let runs = [holder, pending, in_group(&conn, of_job, true, true).await];
        assert_eq!(statuses(&conn, runs).await, ["queued", "queued", "manual"]);
        call(&conn, "approve", runs[2]).await;
        assert_eq!(statuses(&conn, runs).await, ["cancelled", "cancelled", "queued"]);
    }
}

#[tokio::test]
async fn it_displaces_no_newer_run_and_gives_way_to_one_that_would_have_replaced_it() {
    // Whether each of the newer runs cancels in progress, and how all stand after the approval.
    let cases: [(&[bool], &str); 3] = [
        (&[false], "queued queued"),
        (&[true], "cancelled queued"),
        (&[false, false], "cancelled queued queued"),
    ];
    for of_job in [false, true] {
        for (newer, expected) in cases {
            let (_db, conn) = fresh().await;
            let mut runs = vec![in_group(&conn, of_job, true, true).await];
            for &cancels in newer {
                runs.push(in_group(&conn, of_job, cancels, false).await);
            }
            call(&conn, "approve", runs[0]).await;
            let mut found = Vec::new();
            for &run in &runs {
                found.push(conn.run_status(run).await);
            }
            assert_eq!(found.join(" "), expected, "{newer:?}, of a job: {of_job}");
            assert_eq!(conn.drain().await[0].run, runs[1]);
        }
    }
}

async fn commit(conn: &Conn, branch: &str, sha: &str, hold: bool) -> i64 {
    let variables = json!({"CI_COMMIT_REF_NAME": branch, "CI_COMMIT_SHA": sha});
    let file = "a: {script: x, interruptible: true}";
    submit(conn, "gitlab", file, json!({"variables": variables}), hold).await
}

#[tokio::test]
async fn it_supersedes_older_pipelines_once_approved_and_can_then_be_superseded() {
    let (_db, conn) = fresh().await;
    let runs = [commit(&conn, "main", "1", false).await, commit(&conn, "main", "2", true).await];
    assert_eq!(statuses(&conn, runs).await, ["queued", "manual"]);
    commit(&conn, "other", "3", false).await;
    call(&conn, "approve", runs[1]).await;
    assert_eq!(statuses(&conn, runs).await, ["cancelled", "queued"]);
    commit(&conn, "main", "4", false).await;
    assert_eq!(statuses(&conn, runs).await, ["cancelled", "cancelled"]);
}

#[tokio::test]
async fn a_newer_run_replaces_it_even_after_ending_unless_that_was_never_approved() {
    for is_github in [true, false] {
        let (_db, conn) = fresh().await;
        let next = async |sha, hold| match is_github {
            true => in_group(&conn, false, true, hold).await,
            false => commit(&conn, "main", sha, hold).await,
        };
        let (old, newer) = (next("1", true).await, next("2", false).await);
        let runs =
            [old, newer, next("3", true).await, next("4", true).await, next("5", true).await];
        conn.drain().await;
        call(&conn, "cancel", runs[3]).await;
        call(&conn, "approve", old).await;
        call(&conn, "approve", runs[2]).await;
        let expected = ["cancelled", "success", "queued", "cancelled", "manual"];
        assert_eq!(statuses(&conn, runs).await, expected);
        let error = conn.jobs(old).await.remove(0).error.unwrap();
        assert!(error.starts_with(&format!("replaced by run {newer}")), "{error}");
    }
}
