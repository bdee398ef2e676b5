//! Re-runs of a run, of its failed jobs, and of one job.

use legwork_tests::Claimed;

use super::*;

const PIPELINE: &str = "
jobs:
  setup: {runs-on: x}
  build:
    runs-on: x
    needs: setup
    strategy: {max-parallel: 1, matrix: {os: '${{ fromJSON(needs.setup.outputs.list) }}'}}
  deploy: {runs-on: x, needs: build}
  lint: {runs-on: x}
";

/// Runs the pipeline. `setup` gives `list`, and each job gives an output under its own name.
async fn drain(forge: &Forge, list: &str, failing: &str) -> Vec<Claimed> {
    let finish = |job: &Claimed| {
        let result = if job.name == failing { "failure" } else { "success" };
        (result, json!({"list": list, &job.name: job.attempt}))
    };
    forge.drain_with(finish).await
}

fn names(jobs: &[Claimed]) -> String {
    Vec::from_iter(jobs.iter().map(|job| &*job.name)).join(" | ")
}

async fn past(forge: &Forge, run: i64) -> String {
    let sql = "SELECT string_agg(concat_ws(' ', run_attempt, name, status), ' | ' ORDER BY run_attempt, name COLLATE \"C\")
               FROM legwork.past_attempts WHERE run = $1";
    forge.value(sql, &[&run]).await
}

#[tokio::test]
async fn failed_and_cancelled_legs_go_again_and_good_ones_keep_their_outputs() {
    let forge = Forge::new().await;
    let context = json!({"github": {"run_attempt": "1"}, "inputs": {"kept": true}});
    let run = forge.submit_in(PIPELINE, &context).await;
    let failed = drain(&forge, "[1, 2, 3]", "build (2)").await.pop().unwrap();
    forge.rerun(run, true).await;
    assert_eq!(
        forge.board(run).await,
        "queued: build (1) success | build (2) queued | build (3) queued | deploy blocked | lint success | setup success"
    );
    assert!(!forge.complete(&failed.token, "success").await);

    let again = drain(&forge, "[9]", "").await;
    assert_eq!(names(&again), "build (2) | build (3) | deploy");
    assert_eq!((again[0].job, again[0].attempt), (failed.job, 2));
    let deploy = &again[2].payload;
    assert_eq!(
        deploy["context"],
        json!({"github": {"run_id": "1", "run_number": "1", "run_attempt": "2"},
               "inputs": {"kept": true}})
    );
    let outputs = json!({"list": "[9]", "build (1)": "1", "build (2)": "2", "build (3)": "1"});
    assert_eq!(deploy["needs"]["build"], json!({"result": "success", "outputs": outputs}));
    assert_eq!(forge.run_status(run).await, "success");
    assert_eq!(
        past(&forge, run).await,
        "1 build (2) failure | 1 build (3) cancelled | 1 deploy skipped"
    );
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_computed_matrix_is_expanded_again_when_its_producer_runs_again() {
    let forge = Forge::new().await;
    let run = forge.submit(PIPELINE).await;
    drain(&forge, "nope", "").await;
    forge.rerun(run, true).await;
    assert_eq!(
        forge.board(run).await,
        "failure: build failure | deploy skipped | lint success | setup success"
    );

    forge.on_job("rerun_job", run, "setup").await;
    assert_eq!(
        names(&drain(&forge, "[1, 2, 3]", "").await),
        "setup | build (1) | build (2) | build (3) | deploy"
    );
    forge.rerun(run, false).await;
    assert_eq!(drain(&forge, "[7]", "").await.len(), 4);
    assert_eq!(
        forge.board(run).await,
        "success: build (7) success | deploy success | lint success | setup success"
    );
    assert_says(
        &past(&forge, run).await,
        "3 build (1) success | 3 build (2) success | 3 build (3) success",
    );
}

#[tokio::test]
async fn one_leg_goes_again_with_its_dependents() {
    let forge = Forge::new().await;
    let run = forge.submit(PIPELINE).await;
    drain(&forge, "[1, 2]", "lint").await;
    forge.on_job("rerun_job", run, "build (2)").await;
    assert_eq!(names(&drain(&forge, "[]", "").await), "build (2) | deploy");
    assert_eq!(
        forge.board(run).await,
        "failure: build (1) success | build (2) success | deploy success | lint failure | setup success"
    );
}

#[tokio::test]
async fn a_cancelled_run_goes_again_uncancelled_and_asks_for_approval_again() {
    let forge = Forge::new().await;
    let workflow =
        "jobs: {a: {runs-on: x, environment: prod}, b: {runs-on: x, needs: a, if: cancelled()}}";
    let run = forge.submit_in(workflow, &json!({"protected_environments": ["prod"]})).await;
    forge.on_job("play", run, "a").await;
    forge.start().await;
    forge.cancel(run).await;
    forge.end(run, "a", "cancelled").await;
    forge.drain().await;
    forge.rerun(run, true).await;
    assert_eq!(forge.board(run).await, "manual: a manual | b blocked");
    forge.on_job("play", run, "a").await;
    forge.drain().await;
    assert_eq!(forge.board(run).await, "success: a success | b skipped");
}

#[tokio::test]
async fn keys_that_read_the_attempt_are_evaluated_again_for_the_legs_that_go_again() {
    let forge = Forge::new().await;
    let workflow = "
jobs:
  a:
    runs-on: ${{ github.run_attempt > 1 && 'big' || 'small' }}
    strategy: {fail-fast: false, max-parallel: 1, matrix: {n: [1, 2, 3]}}
  b: {runs-on: x, needs: a, if: github.run_attempt == 2}";
    let run = forge.submit_in(workflow, &json!({"github": {"run_attempt": 1}})).await;
    forge.drain_failing(&["a (2)"]).await;
    forge.rerun(run, true).await;
    let again = forge.drain().await;
    assert_eq!(names(&again), "a (2) | b");
    assert_eq!(
        (again[0].attempt, &again[0].payload["context"]["github"]["run_attempt"]),
        (2, &json!(2))
    );
    let labels = Vec::from_iter(forge.jobs(run).await.into_iter().flat_map(|job| job.labels));
    assert_eq!(labels, ["small", "big", "small", "x"]);
    assert_eq!(
        forge.board(run).await,
        "success: a (1) success | a (2) success | a (3) success | b success"
    );
}

#[tokio::test]
async fn a_rerun_joins_its_concurrency_group_again() {
    let forge = Forge::new().await;
    let workflow = format!("concurrency: {{group: g, cancel-in-progress: true}}\n{}", job(""));
    let first = forge.submit(&workflow).await;
    let second = forge.submit(&workflow).await;
    forge.start().await;
    forge.rerun(first, true).await;
    assert_eq!(
        (&*forge.board(first).await, &*forge.run_error(first).await),
        ("queued: j blocked", "")
    );
    forge.end(second, "j", "cancelled").await;
    assert_says(&forge.run_error(second).await, &format!("replaced by run {first}"));
    forge.drain().await;
    assert_eq!(forge.board(first).await, "success: j success");
}

const CALLER: &str = "
jobs:
  c: {uses: ./.github/workflows/c.yml, strategy: {max-parallel: 1, matrix: {n: [1, 2, 3]}}}
  z: {runs-on: x, needs: c}";
const CALLED: &str = "
on: {workflow_call: {outputs: {both: {value: '${{ jobs.a.outputs.n }}${{ jobs.b.outputs.n }}'}}}}
jobs: {a: {runs-on: x}, b: {runs-on: x, needs: a}}";

#[tokio::test]
async fn a_rerun_reaches_into_calls() {
    let forge = Forge::new().await;
    let run = forge.submit_in(CALLER, &with_files(&[("c", CALLED)])).await;
    forge.drain_failing(&["c (2) / b"]).await;
    forge.rerun(run, true).await;
    forge.assert_sound().await;
    let numbered = |job: &Claimed| ("success", json!({"n": job.attempt}));
    assert_eq!(names(&forge.drain_with(numbered).await), "c (2) / b | c (3) / a | c (3) / b | z");

    forge.on_job("rerun_job", run, "c (3) / b").await;
    let again = forge.drain_with(numbered).await;
    assert_eq!(names(&again), "c (3) / b | z");
    assert_eq!(again[1].payload["needs"]["c"]["outputs"], json!({"both": "12"}));

    forge.rerun(run, false).await;
    assert_eq!(forge.drain().await.len(), 7);
    assert_eq!(forge.run_status(run).await, "success");
    forge.assert_sound().await;
}

#[tokio::test]
async fn only_a_full_rerun_takes_new_files_and_it_checks_them() {
    let forge = Forge::new().await;
    let run = forge.submit_in(&CALLER.replace("1, 2, 3", "1"), &with_files(&[("c", CALLED)])).await;
    forge.drain_failing(&["c (1) / b"]).await;
    let rerun = "SELECT legwork.rerun($1, $2, $3::text::json)";
    let files = |text: &str| with_files(&[("c", text)])["files"].to_string();
    let newer =
        files("on: workflow_call\njobs: {a: {runs-on: x}, d: {runs-on: x, concurrency: g}}");
    for (only_failed, files, wanted) in [
        (true, newer.clone(), "only a full re-run"),
        (false, "{}".to_owned(), "was not supplied"),
        (false, files("on: workflow_call\njob: {}"), "c.yml: line 2, column 1"),
    ] {
        assert_says(&forge.refusal(rerun, &[&run, &only_failed, &files]).await.message, wanted);
    }
    forge.execute(rerun, &[&run, &false, &newer]).await.unwrap();
    assert_eq!(forge.board(run).await, "queued: c (1) / a queued | c (1) / d queued | z blocked");
    assert_eq!(past(&forge, run).await, "1 c (1) / a success | 1 c (1) / b failure | 1 z skipped");

    // The new file brought a group, so the run's completions now take turns with submissions.
    forge.start().await;
    let rival = forge.db.connect().await;
    rival.run("BEGIN").await;
    let pending = rival.submit(&job("concurrency: g")).await;
    forge.run("SET lock_timeout = 1").await;
    let token = forge.claimed(run, "c (1) / d").token;
    assert_eq!(
        forge.refusal("SELECT legwork.complete($1, 'success')", &[&token]).await.sqlstate,
        "55P03"
    );
    forge.run("RESET lock_timeout").await;
    rival.run("COMMIT").await;
    forge.end(run, "c (1) / d", "success").await;
    assert_eq!(forge.drain().await[0].run, pending);
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_rerun_needs_a_finished_run_and_has_limits() {
    let forge = Forge::new().await;
    let refusal = async |run: i64, only_failed: bool| {
        let refusal = forge.refusal("SELECT legwork.rerun($1, $2)", &[&run, &only_failed]).await;
        format!("{} {}", refusal.sqlstate, refusal.message)
    };
    let run = forge.submit(&job("")).await;
    assert_says(&refusal(run, false).await, &format!("55000 run {run} has not finished"));
    forge.drain().await;
    assert_says(&refusal(run, true).await, "has no failed or cancelled job");
    assert_says(&refusal(run + 1, true).await, "P0002");
    forge.age("30 days").await;
    assert_says(&refusal(run, false).await, "54000 the limit is 50 re-runs within 30 days");

    let run = forge.submit(&job("if: false")).await;
    forge.run(&format!("SELECT legwork.rerun({run}, false) FROM generate_series(1, 50)")).await;
    assert_says(&refusal(run, false).await, "54000");
    forge.assert_sound().await;
}
