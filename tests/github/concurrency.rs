//! Concurrency groups of runs and of jobs.

use super::*;

fn run_in(concurrency: &str) -> String {
    format!("concurrency: {concurrency}\n{}", job(""))
}

fn job_in(concurrency: &str) -> String {
    job(&format!("concurrency: {concurrency}"))
}

#[tokio::test]
async fn the_newest_pending_run_replaces_the_one_before() {
    let forge = Forge::new().await;
    let first = forge.submit(&run_in("Main")).await;
    let second = forge.submit(&format!("concurrency: MAIN\n{}", job("if: always()"))).await;
    assert_eq!(forge.board(second).await, "queued: j blocked");
    let third = forge.submit(&run_in("{group: main}")).await;
    assert_eq!(forge.board(second).await, "cancelled: j cancelled");
    let reason = format!(r#"replaced by run {third} in the concurrency group "main""#);
    assert_eq!(
        (forge.run_error(second).await, forge.error(second, "j").await),
        (reason.clone(), reason)
    );

    assert_eq!(forge.start().await, "j");
    forge.end(first, "j", "failure").await;
    assert_eq!(forge.board(third).await, "queued: j queued");
}

#[tokio::test]
async fn a_run_that_cancels_the_holder_starts_only_once_it_has_ended() {
    let forge = Forge::new().await;
    let workflow = "
concurrency: {group: '${{ github.ref }}', cancel-in-progress: '${{ inputs.hurry }}'}
jobs:
  a: {runs-on: x}
  tidy: {runs-on: x, needs: a, if: always()}";
    let context = |hurry| json!({"github": {"ref": "topic"}, "inputs": {"hurry": hurry}});
    let first = forge.submit_in(workflow, &context(true)).await;
    forge.start().await;
    let second = forge.submit_in(workflow, &context(false)).await;
    assert_eq!(forge.told(first, "a").await, "continue");
    let third = forge.submit_in(workflow, &context(true)).await;
    assert_eq!(forge.board(second).await, "cancelled: a cancelled | tidy cancelled");
    assert_eq!(forge.told(first, "a").await, "cancel");
    forge.end(first, "a", "cancelled").await;
    assert_eq!(forge.start().await, "tidy");
    forge.end(first, "tidy", "success").await;
    assert_eq!(forge.board(first).await, "cancelled: a cancelled | tidy success");
    assert_says(&forge.run_error(first).await, &format!("replaced by run {third}"));
    assert_eq!(forge.board(third).await, "queued: a queued | tidy blocked");
}

#[tokio::test]
async fn a_job_says_which_job_replaced_it() {
    let forge = Forge::new().await;
    let workflow = job_in("{group: g, cancel-in-progress: true}");
    let first = forge.submit(&workflow).await;
    let second = forge.submit(&workflow).await;
    assert_eq!(forge.board(first).await, "cancelled: j cancelled");
    let newer = forge.job(second, "j").await.id;
    assert_says(
        &forge.error(first, "j").await,
        &format!(r#"replaced by job {newer} ("j") of run {second}"#),
    );
    assert_eq!(forge.start().await, "j");

    let third = forge.submit(&workflow).await;
    assert_eq!(forge.claim_job(forge.job(third, "j").await.id, "r", &["x"]).await, None);
    forge.pass_time("5 minutes").await;
    assert_says(&forge.error(second, "j").await, &format!("of run {third}"));
    assert_eq!(forge.drain().await.len(), 1);
    assert_eq!(forge.board(third).await, "success: j success");
}

#[tokio::test]
async fn runs_and_jobs_share_names_and_projects_do_not() {
    let forge = Forge::new().await;
    let holder = forge.submit(&job_in("g")).await;
    let pending = forge.submit(&run_in("g")).await;
    let hurried = run_in("{group: g, cancel-in-progress: true}");
    let other = forge.try_submit("acme/api", &hurried, "github", &json!({})).await.unwrap();
    let mut first: Vec<i64> = forge.drain().await.iter().map(|job| job.run).collect();
    assert_eq!(first.pop(), Some(pending));
    first.sort_unstable();
    assert_eq!(first, [holder, other]);
    forge.assert_sound().await;
}

#[tokio::test]
async fn queue_max_keeps_a_hundred_pending_in_order() {
    let forge = Forge::new().await;
    let submit = "SELECT array_agg(legwork.submit('acme/web', $1)) FROM generate_series(1, 102)";
    let mut runs: Vec<i64> = forge.value(submit, &[&run_in("{group: g, queue: max}")]).await;
    let turned_away = runs.pop().unwrap();
    assert_eq!(forge.board(turned_away).await, "cancelled: j cancelled");
    assert_says(&forge.run_error(turned_away).await, "already has 100 pending");

    forge.cancel(runs.remove(5)).await;
    forge.cancel(runs.remove(0)).await;
    assert_eq!(Vec::from_iter(forge.drain().await.iter().map(|job| job.run)), runs);
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_job_asks_for_its_group_only_when_it_could_run() {
    let forge = Forge::new().await;
    let holder = forge.submit(&job_in("g")).await;
    let workflow = "
jobs:
  off: {runs-on: x, if: false, concurrency: &hurry {group: g, cancel-in-progress: true}}
  gate: {runs-on: x}
  later: {runs-on: x, needs: gate, concurrency: *hurry}";
    let run = forge.submit(workflow).await;
    assert_eq!(forge.board(holder).await, "queued: j queued");
    let gate = forge.job(run, "gate").await.id;
    forge
        .run(&format!(
            "SELECT legwork.complete(token, 'success') FROM legwork.claim_job({gate}, 'r', '{{x}}')"
        ))
        .await;
    assert_eq!(forge.board(holder).await, "cancelled: j cancelled");
    forge.drain().await;
    assert_eq!(forge.board(run).await, "success: gate success | later success | off skipped");
}

#[tokio::test]
async fn legs_that_share_a_group_displace_each_other_unless_max_parallel_spaces_them() {
    let forge = Forge::new().await;
    for (concurrency, width, statuses) in [
        ("g", 1, ["success", "success", "success"]),
        ("g", 2, ["success", "success", "success"]),
        ("g", 3, ["success", "cancelled", "success"]),
        ("{group: g, cancel-in-progress: true}", 1, ["success", "success", "success"]),
        ("{group: g, cancel-in-progress: true}", 3, ["cancelled", "cancelled", "success"]),
        ("'g${{ matrix.n }}'", 3, ["success", "success", "success"]),
    ] {
        let strategy = format!("{{max-parallel: {width}, matrix: {{n: [1, 2, 3]}}}}");
        let run =
            forge.submit(&job(&format!("concurrency: {concurrency}, strategy: {strategy}"))).await;
        forge.drain().await;
        assert_eq!(
            Vec::from_iter(forge.statuses(run).await.into_values()),
            statuses,
            "{concurrency}, {width}"
        );
        forge.assert_sound().await;
    }
}

#[tokio::test]
async fn a_group_is_handed_on_however_its_holder_ends() {
    let forge = Forge::new().await;
    let workflow = job("concurrency: {group: g, queue: max}, timeout-minutes: 10");
    let mut runs = Vec::new();
    for _ in 0..4 {
        runs.push(forge.submit(&workflow).await);
    }
    forge.start().await;
    forge.pass_time("10 minutes").await;
    forge.on_job("cancel_job", runs[1], "j").await;
    forge.pass_time("1 day").await;
    assert_eq!(forge.board(runs[2]).await, "failure: j failure");
    assert_eq!(forge.drain().await[0].run, runs[3]);
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_job_that_wants_the_group_of_its_own_run_fails() {
    let forge = Forge::new().await;
    for concurrency in ["G", "{group: g, cancel-in-progress: true}"] {
        let run = forge.submit(&format!("concurrency: g\n{}", job_in(concurrency))).await;
        assert_eq!(forge.board(run).await, "failure: j failure");
        assert_says(&forge.error(run, "j").await, "deadlock");
    }
}

#[tokio::test]
async fn two_runs_that_want_each_others_groups_do_not_hang() {
    let forge = Forge::new().await;
    let crossing = |own: &str, other: &str| {
        format!(
            "concurrency: {own}\njobs: {{a: {{runs-on: x}}, b: {{runs-on: x, needs: a, concurrency: {other}}}}}"
        )
    };
    let first = forge.submit(&crossing("p", "q")).await;
    let second = forge.submit(&crossing("q", "p")).await;
    forge.start().await;
    forge.end(first, "a", "success").await;
    forge.end(second, "a", "success").await;
    forge.drain().await;
    assert_eq!(forge.board(first).await, "success: a success | b success");
    assert_eq!(forge.board(second).await, "failure: a success | b failure");
    assert_says(&forge.error(second, "b").await, "deadlock");
}

#[tokio::test]
async fn a_computed_name_must_have_1_to_400_characters() {
    let forge = Forge::new().await;
    for (length, status) in [(0, "failure"), (400, "queued"), (401, "failure")] {
        let context = json!({"vars": {"G": "😀".repeat(length)}});
        let run = forge.submit_in(&job_in("'${{ vars.G }}'"), &context).await;
        assert_eq!(forge.board(run).await, format!("{status}: j {status}"));
    }
}

#[tokio::test]
async fn a_displaced_leg_that_reports_a_failure_spares_its_siblings() {
    let forge = Forge::new().await;
    let legs = job("strategy: {matrix: {n: [1, 2]}}, concurrency: 'g${{ matrix.n }}'");
    let run = forge.submit(&legs).await;
    forge.start().await;
    forge.submit(&job_in("{group: g1, cancel-in-progress: true}")).await;
    forge.end(run, "j (1)", "failure").await;
    assert_eq!(forge.told(run, "j (2)").await, "continue");
}

#[tokio::test]
async fn a_leg_that_its_siblings_mistake_cancels_displaces_nobody() {
    let forge = Forge::new().await;
    let holder = forge.submit(&job_in("g")).await;
    forge.start().await;
    let doomed = "
jobs:
  j:
    strategy: {matrix: {include: [{n: 1, os: x}, {n: 2}]}}
    runs-on: ${{ matrix.os }}
    concurrency: {group: g, cancel-in-progress: true}";
    let run = forge.submit(doomed).await;
    assert_eq!(forge.board(run).await, "failure: j (1, x) cancelled | j (2) failure");
    assert_eq!(forge.told(holder, "j").await, "continue");
}

#[tokio::test]
async fn the_usual_group_keeps_workflows_apart_by_their_name_or_path() {
    let forge = Forge::new().await;
    let submit = async |name: &str, path: &str, workflow: Value| {
        let group = "${{ github.workflow }}-${{ github.ref }}";
        let file = format!("{name}\nconcurrency: {{group: '{group}', cancel-in-progress: true}}\n");
        let github = json!({"ref": "refs/heads/main", "workflow": workflow});
        forge.submit_in(&(file + &job("")), &json!({"github": github, "path": path})).await
    };
    let runs = [
        (submit("name: CI", "a.yml", Value::Null).await, "CI"),
        (submit("name: Docs", "a.yml", Value::Null).await, "Docs"),
        (submit("", "a.yml", Value::Null).await, "a.yml"),
        (submit("name: ''", "b.yml", Value::Null).await, "b.yml"),
        (submit("name: CI", "a.yml", json!("given")).await, "given"),
    ];
    forge.start().await;
    for (run, name) in runs {
        assert_eq!(forge.claimed(run, "j").payload["context"]["github"]["workflow"], name);
        assert_eq!(forge.told(run, "j").await, "continue");
    }
    submit("name: CI", "c.yml", Value::Null).await;
    assert_eq!(forge.told(runs[0].0, "j").await, "cancel");
}
