//! Reusable workflows.

use super::*;

const DEPLOY: &str = "
on:
  workflow_call:
    inputs:
      to: {type: string, required: true}
      dry: {type: boolean}
      width: {type: number, default: 2}
    outputs:
      url: {value: '${{ jobs.ship.outputs.url }}'}
env: {OWN: 1}
jobs:
  pack: {runs-on: 'to-${{ inputs.to }}'}
  ship: {needs: pack, runs-on: x}
";

fn deploy() -> Value {
    with_files(&[("deploy", DEPLOY)])
}

fn caller(keys: &str) -> String {
    format!(
        "env: {{OUTER: 1}}
jobs:
  a: {{runs-on: x}}
  call: {{needs: a, uses: ./.github/workflows/deploy.yml, {keys}}}
  z: {{needs: call, runs-on: x, if: always()}}"
    )
}

fn matrix_caller(pacing: &str) -> String {
    caller(&format!(
        "with: {{to: '${{{{ matrix.n }}}}'}}, strategy: {{matrix: {{n: [1, 2, 3]}}, {pacing}}}"
    ))
}

#[tokio::test]
async fn called_jobs_get_their_own_inputs_and_give_the_calls_outputs() {
    let forge = Forge::new().await;
    let mut context = deploy();
    (context["inputs"], context["vars"]) = (json!({"outer": 1}), json!({"V": "v"}));
    let workflow = caller("name: Deploy, with: {TO: 1.50}, secrets: inherit");
    let rows = forge.plan(&workflow, &context).await;
    let rows: Vec<_> =
        rows.iter().map(|row| format!("{} after {}", row.key, row.needs.join(","))).collect();
    assert_eq!(rows[1..], ["call/pack after a", "call/ship after call/pack", "z after call"]);

    let run = forge.submit_in(&workflow, &context).await;
    assert_eq!(forge.job(run, "Deploy / pack").await.labels, ["to-1.5"]);
    let jobs = forge.drain_with(|job| ("success", json!({"url": job.key}))).await;
    assert_eq!(
        Vec::from_iter(jobs.iter().map(|job| &job.name)),
        ["a", "Deploy / pack", "Deploy / ship", "z"]
    );
    let ship = &jobs[2].payload;
    assert_eq!(
        ship["context"],
        json!({"inputs": {"to": "1.5", "dry": false, "width": 2}, "vars": {"V": "v"},
               "github": {"run_id": "1", "run_number": "1", "run_attempt": "1"}})
    );
    assert_eq!(
        ship["needs"],
        json!({"pack": {"result": "success", "outputs": {"url": "call/pack"}}})
    );
    assert_eq!(ship["workflow"], json!({"env": {"OWN": 1}}));
    assert_eq!(
        ship["callers"],
        json!([{"uses": "./.github/workflows/deploy.yml", "secrets": "inherit"}])
    );
    assert_eq!(
        jobs[3].payload["needs"],
        json!({"call": {"result": "success", "outputs": {"url": "call/ship"}}})
    );
    forge.assert_sound().await;
}

#[tokio::test]
async fn max_parallel_counts_whole_calls_and_the_last_good_call_gives_the_outputs() {
    let forge = Forge::new().await;
    let run = forge.submit_in(&matrix_caller("max-parallel: 1, fail-fast: false"), &deploy()).await;
    forge.start().await;
    forge.end(run, "a", "success").await;
    for (n, result, url) in [(1, "success", "one"), (2, "success", ""), (3, "failure", "three")] {
        let (pack, ship) = (format!("call ({n}) / pack"), format!("call ({n}) / ship"));
        assert_eq!(forge.start().await, pack);
        forge.end(run, &pack, "success").await;
        assert_eq!(forge.start().await, ship);
        forge.end_with(run, &ship, result, json!({"url": url})).await;
        forge.assert_sound().await;
    }
    let needs = &forge.drain().await[0].payload["needs"];
    assert_eq!(needs["call"], json!({"result": "failure", "outputs": {"url": "one"}}));
}

#[tokio::test]
async fn a_failed_call_gives_outputs_only_if_its_caller_has_no_matrix() {
    let forge = Forge::new().await;
    for (keys, outputs) in
        [("", json!({"url": "u"})), (", strategy: {matrix: {n: [1]}}", json!({}))]
    {
        forge.submit_in(&caller(&format!("with: {{to: a}}{keys}")), &deploy()).await;
        let result = |key: &str| if key == "call/ship" { "failure" } else { "success" };
        let jobs = forge.drain_with(|job| (result(&job.key), json!({"url": "u"}))).await;
        assert_eq!(
            jobs[3].payload["needs"]["call"],
            json!({"result": "failure", "outputs": outputs})
        );
    }
}

#[tokio::test]
async fn fail_fast_cancels_whole_calls() {
    let forge = Forge::new().await;
    let run = forge.submit_in(&matrix_caller("max-parallel: 2"), &deploy()).await;
    forge.start().await;
    forge.end(run, "a", "success").await;
    assert_eq!(forge.start().await, "call (1) / pack | call (2) / pack");
    forge.end(run, "call (2) / pack", "failure").await;
    assert_eq!(forge.told(run, "call (1) / pack").await, "cancel");
    forge.end(run, "call (1) / pack", "cancelled").await;
    forge.drain().await;
    assert_eq!(
        forge.board(run).await,
        "failure: a success | call (1) / pack cancelled | call (1) / ship cancelled | call (2) / pack failure \
         | call (2) / ship skipped | call (3) / pack cancelled | call (3) / ship cancelled | z success"
    );
}

#[tokio::test]
async fn a_cancelled_calls_result_is_that_of_its_jobs() {
    let forge = Forge::new().await;
    for result in ["cancelled", "failure"] {
        let run = forge.submit_in(&caller("with: {to: a}"), &deploy()).await;
        forge.start().await;
        forge.end(run, "a", "success").await;
        forge.start().await;
        forge.cancel(run).await;
        forge.end(run, "call / pack", result).await;
        assert_eq!(forge.drain().await[0].payload["needs"]["call"]["result"], result);
        assert_eq!(
            forge.board(run).await,
            format!(
                "cancelled: a success | call / pack {result} | call / ship cancelled | z success"
            )
        );
    }
}

#[tokio::test]
async fn the_callers_condition_decides_for_the_call_and_its_ancestors_stay_outside() {
    let forge = Forge::new().await;
    for (condition, status) in [("success()", "skipped"), ("failure()", "success")] {
        let run =
            forge.submit_in(&caller(&format!("with: {{to: a}}, if: {condition}")), &deploy()).await;
        forge.drain_failing(&["a"]).await;
        let board =
            format!("failure: a failure | call / pack {status} | call / ship {status} | z success");
        assert_eq!(forge.board(run).await, board);
    }
}

#[tokio::test]
async fn a_cancel_reaches_the_jobs_of_a_call_that_it_spares() {
    let forge = Forge::new().await;
    let called = "
on: workflow_call
jobs:
  work: {runs-on: x}
  tidy: {runs-on: x, needs: work, if: cancelled()}";
    let workflow = "
jobs:
  a: {uses: ./.github/workflows/c.yml, if: always()}
  b: {uses: ./.github/workflows/c.yml, needs: a, if: always()}
  c: {uses: ./.github/workflows/c.yml, needs: a}";
    let run = forge.submit_in(workflow, &with_files(&[("c", called)])).await;
    forge.start().await;
    forge.cancel(run).await;
    assert_eq!(forge.told(run, "a / work").await, "cancel");
    forge.end(run, "a / work", "cancelled").await;
    forge.drain().await;
    assert_eq!(
        forge.board(run).await,
        "cancelled: a / tidy success | a / work cancelled | b / tidy success | b / work cancelled \
         | c / tidy cancelled | c / work cancelled"
    );
}

#[tokio::test]
async fn a_caller_that_reads_needs_has_a_placeholder_for_each_leg() {
    let forge = Forge::new().await;
    let workflow =
        caller("with: {to: '${{ needs.a.outputs.to }}'}, strategy: {matrix: {n: [1, 2]}}");
    let rows = forge.plan(&workflow, &deploy()).await;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.deferred)), [false, true, true, false]);
    let run = forge.submit_in(&workflow, &deploy()).await;
    forge.on_job("cancel_job", run, "call (1)").await;
    forge.drain_with(|_| ("success", json!({"to": "eu"}))).await;
    assert_eq!(
        forge.board(run).await,
        "cancelled: a success | call (1) / pack cancelled | call (1) / ship cancelled \
         | call (2) / pack success | call (2) / ship success | z success"
    );
    forge.rerun(run, true).await;
    let again = forge.drain().await;
    assert_eq!(
        Vec::from_iter(again.iter().map(|job| &job.name)),
        ["call (1) / pack", "call (1) / ship", "z"]
    );
    assert_eq!(again[0].payload["context"]["inputs"]["to"], "eu");
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_full_rerun_gives_a_call_the_new_attempt() {
    let forge = Forge::new().await;
    let workflow = caller("with: {to: '${{ github.run_attempt }}'}");
    let mut context = deploy();
    context["github"] = json!({"run_attempt": 1});
    let run = forge.submit_in(&workflow, &context).await;
    let first = forge.job(run, "call / pack").await;
    forge.drain().await;
    forge.rerun(run, false).await;
    forge.drain().await;
    let second = forge.job(run, "call / pack").await;
    assert_eq!((&*first.labels[0], &*second.labels[0]), ("to-1", "to-2"));
    assert_eq!((second.id, second.attempt), (first.id, 2));
    forge.assert_sound().await;
}

#[tokio::test]
async fn computed_matrices_nest_through_calls() {
    let forge = Forge::new().await;
    let middle = "
on:
  workflow_call:
    inputs: {site: {type: string, default: '${{ vars.SITE }}'}, n: {type: number}}
    outputs: {url: {value: '${{ inputs.site }}:${{ jobs.in.outputs.url }}'}}
jobs:
  a: {runs-on: x}
  in:
    needs: a
    uses: ./.github/workflows/deploy.yml
    strategy: {matrix: {m: '${{ fromJSON(needs.a.outputs.list) }}'}}
    with: {to: '${{ inputs.n }}${{ matrix.m }}'}";
    let workflow = "
jobs:
  a: {runs-on: x}
  out:
    needs: a
    uses: ./.github/workflows/middle.yml
    with: {n: '${{ fromJSON(needs.a.outputs.list)[0] }}'}
  z: {needs: out, runs-on: x, name: '${{ needs.out.outputs.url }}'}";
    let mut context = with_files(&[("middle", middle), ("deploy", DEPLOY)]);
    context["vars"] = json!({"SITE": "eu"});
    let run = forge.submit_in(workflow, &context).await;
    assert_eq!(forge.job(run, "out").await.status, "blocked");
    forge.drain_with(|_| ("success", json!({"list": "[4, 5]", "url": "u"}))).await;
    assert_eq!(
        forge.board(run).await,
        "success: a success | eu:u success | out / a success | out / in (4) / pack success \
         | out / in (4) / ship success | out / in (5) / pack success | out / in (5) / ship success"
    );
    let pack = forge.job(run, "out / in (5) / pack").await;
    assert_eq!((&*pack.key, &*pack.labels[0]), ("out/in/pack", "to-45"));
}

#[tokio::test]
async fn a_call_holds_its_callers_group_and_its_files_group() {
    let forge = Forge::new().await;
    let context =
        with_files(&[("deploy", &format!("{DEPLOY}concurrency: file-${{{{ inputs.to }}}}"))]);
    let run = forge.submit_in(&caller("with: {to: eu}, concurrency: job"), &context).await;
    let before = forge.submit(&job("concurrency: file-eu")).await;
    forge.start().await;
    forge.end(run, "a", "success").await;
    let after = forge.submit(&job("concurrency: job")).await;
    assert_eq!(forge.start().await, "");
    forge.end(before, "j", "success").await;
    for name in ["call / pack", "call / ship"] {
        assert_eq!(forge.start().await, name);
        forge.end(run, name, "success").await;
    }
    assert_eq!(forge.drain().await.len(), 2);
    assert_eq!(forge.board(after).await, "success: j success");

    let run = forge.submit_in(&caller("with: {to: eu}, concurrency: file-eu"), &context).await;
    forge.drain().await;
    assert_eq!(
        forge.board(run).await,
        "failure: a success | call / pack failure | call / ship failure | z success"
    );
    assert_says(&forge.error(run, "call / pack").await, "deadlock");
}

#[tokio::test]
async fn an_input_or_output_that_cannot_be_evaluated_fails_the_call() {
    let forge = Forge::new().await;
    let run = forge.submit_in(&caller("with: {to: a, dry: '${{ vars.A }}'}"), &deploy()).await;
    forge.drain().await;
    assert_eq!(forge.board(run).await, "failure: a success | call failure | z success");
    assert_says(
        &forge.error(run, "call").await,
        r#"the input "dry": found null; expected a boolean"#,
    );

    let called = DEPLOY.replace("jobs.ship.outputs.url", "fromJSON(jobs.ship.outputs.url)");
    let run = forge.submit_in(&caller("with: {to: a}"), &with_files(&[("deploy", &called)])).await;
    assert_eq!(forge.drain().await[3].payload["needs"]["call"]["result"], "failure");
    assert_eq!(forge.run_status(run).await, "failure");
    assert_says(&forge.run_error(run).await, r#"job "call": the output "url""#);
    forge.assert_sound().await;
}

#[tokio::test]
async fn a_call_is_checked_against_its_file() {
    let forge = Forge::new().await;
    for (keys, wanted) in [
        ("", r#"requires the input "to""#),
        ("with: {to: a, widht: 1}", r#"did you mean "width"?"#),
        ("with: {to: a, dry: 'true'}", "expected a boolean"),
        ("with: {to: [a]}", "found a list"),
    ] {
        assert_says(&forge.refused("22023", &caller(keys), &deploy()).await, wanted);
    }
    for (text, wanted) in [
        ("on: push\njobs: {a: {runs-on: x}}", "does not list workflow_call"),
        (
            "on: [workflow_call]\nx: 1\njobs: {a: {runs-on: x}}",
            r#".github/workflows/deploy.yml: line 2, column 1: unknown key "x""#,
        ),
        ("on: workflow_call\njobs: {a: {uses: ./.github/workflows/deploy.yml}}", "form a loop"),
        ("on: workflow_call\njobs: {b: {runs-on: x, needs: a}}", r#"unknown job "a""#),
        ("on: {workflow_call: {inputs: {a: {}}}}\njobs: {a: {runs-on: x}}", "has no type"),
    ] {
        assert_says(
            &forge.refused("22023", &caller(""), &with_files(&[("deploy", text)])).await,
            wanted,
        );
    }
}

#[tokio::test]
async fn missing_files_are_listed_by_name_and_refused_only_by_submit() {
    let forge = Forge::new().await;
    let workflow =
        "jobs: {a: {uses: o/r/.github/workflows/a.yml@v1, strategy: {matrix: {n: [1]}}}}";
    assert_eq!(forge.plan(workflow, &json!({})).await[0].name, "a (1)");
    let mut context = json!({"files": {}});
    for (name, jobs) in [
        ("o/r/.github/workflows/a.yml@v1", "{b: {uses: ./.github/workflows/b.yml}}"),
        ("o/r/.github/workflows/b.yml@v1", "{c: {runs-on: x}}"),
    ] {
        let sql = "SELECT legwork.needed_files($1, context => $2::text::json)";
        assert_eq!(forge.value::<String>(sql, &[&workflow, &context.to_string()]).await, name);
        let refusal = forge.refused("22023", workflow, &context).await;
        assert_says(&refusal, &format!("{name:?} was not supplied"));
        context["files"][name] = format!("on: workflow_call\njobs: {jobs}").into();
    }
    let run = forge.submit_in(workflow, &context).await;
    assert_eq!(forge.board(run).await, "queued: a (1) / b / c queued");
}

#[tokio::test]
async fn a_missing_file_is_given_in_the_parts_that_a_fetch_needs() {
    let workflow = "jobs: {a: {uses: o/r/.github/workflows/a.yml@release/1}, b: {uses: ./.github/workflows/b.yml}}";
    let sql = "SELECT * FROM legwork.missing_files($1)";
    let rows = Forge::new().await.rows::<serde_json::Value>(sql, &[&workflow]).await;
    let (theirs, ours) = (".github/workflows/a.yml", ".github/workflows/b.yml");
    let name = format!("o/r/{theirs}@release/1");
    assert_eq!(
        rows,
        [
            json!({"name": name, "kind": "project", "project": "o/r", "ref": "release/1", "path": theirs}),
            json!({"name": ours, "kind": "local", "project": null, "ref": null, "path": ours}),
        ]
    );
}

const PARSES_ITS_OUTPUT: &str = "
on: {workflow_call: {outputs: {o: {value: '${{ fromJSON(jobs.t.outputs.j).k }}'}}}}
jobs: {t: {runs-on: x}}";
const CALLS_THE_PARSER: &str = "
jobs:
  c: {uses: ./.github/workflows/parse.yml}
  other: {runs-on: x}
  z: {runs-on: x, needs: c, if: failure()}";

#[tokio::test]
async fn a_cancelled_call_does_not_fail_on_the_outputs_that_it_never_got() {
    let forge = Forge::new().await;
    let run = forge.submit_in(CALLS_THE_PARSER, &with_files(&[("parse", PARSES_ITS_OUTPUT)])).await;
    forge.cancel(run).await;
    assert_eq!(
        forge.board(run).await,
        "cancelled: c / t cancelled | other cancelled | z cancelled"
    );
}

#[tokio::test]
async fn a_call_that_failed_on_its_outputs_keeps_its_reason_until_its_jobs_go_again() {
    let forge = Forge::new().await;
    let run = forge.submit_in(CALLS_THE_PARSER, &with_files(&[("parse", PARSES_ITS_OUTPUT)])).await;
    forge.drain().await;
    forge.on_job("rerun_job", run, "other").await;
    forge.drain().await;
    assert_eq!(forge.run_status(run).await, "failure");
    assert_says(&forge.run_error(run).await, "JSON");

    forge.rerun(run, true).await;
    forge.drain_with(|_| ("success", json!({"j": r#"{"k": 1}"#}))).await;
    assert_eq!(forge.board(run).await, "success: c / t success | other success | z skipped");
    assert_eq!(forge.run_error(run).await, "");
}
