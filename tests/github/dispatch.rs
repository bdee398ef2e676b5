//! The inputs of a manual start.

use super::*;

const DEPLOY: &str = "
on:
  workflow_dispatch:
    inputs:
      dry_run: {type: boolean, default: true}
      region: {type: choice, options: [eu, 2], required: true}
      count: {type: number}
      note: {default: none}
jobs:
  plan: {runs-on: x}
  apply: {runs-on: x, needs: plan, if: '!inputs.dry_run'}
";

fn dispatch(inputs: Value) -> Value {
    json!({"github": {"event_name": "workflow_dispatch"}, "inputs": inputs})
}

#[tokio::test]
async fn a_default_holds_for_the_whole_run_and_its_reruns() {
    let forge = Forge::new().await;
    let run = forge.submit_in(DEPLOY, &dispatch(json!({"region": "eu"}))).await;
    forge.drain().await;
    forge.rerun(run, false).await;
    forge.drain().await;
    assert_eq!(forge.board(run).await, "success: apply skipped | plan success");

    let run = forge.submit_in(DEPLOY, &dispatch(json!({"region": "eu", "dry_run": "false"}))).await;
    forge.drain().await;
    assert_eq!(forge.board(run).await, "success: apply success | plan success");
}

#[tokio::test]
async fn inputs_are_typed_and_the_event_has_them_as_text() {
    let forge = Forge::new().await;
    let mut context = dispatch(json!({"REGION": 2, "count": null, "note": "", "extra": [1]}));
    context["github"]["event"] =
        json!({"inputs": {"region": "eu", "count": "1.5", "Dry_Run": "FALSE", "more": "7"}});
    let run = forge.submit_in(DEPLOY, &context).await;
    forge.start().await;
    let context = &forge.claimed(run, "plan").payload["context"];
    assert_eq!(
        context["inputs"],
        json!({"dry_run": false, "region": "2", "count": 1.5, "note": "", "extra": [1], "more": "7"})
    );
    assert_eq!(
        context["github"]["event"]["inputs"],
        json!({"dry_run": "false", "region": "2", "count": "1.5", "note": "", "extra": [1], "more": "7"})
    );
}

#[tokio::test]
async fn plan_fills_in_inputs_only_for_a_manual_start() {
    let forge = Forge::new().await;
    let workflow = "
on:
  workflow_dispatch:
    inputs: {a: {type: boolean}, b: {type: number, default: '3'}, c: {type: choice, options: [x]}, d: ,
             e: {required: true, default: 1.0}}
jobs: {j: {runs-on: x, name: '${{ toJSON(inputs) }}'}}";
    let inputs = async |context: Value| {
        serde_json::from_str::<Value>(&forge.plan(workflow, &context).await[0].name).unwrap()
    };
    let wanted = json!({"a": false, "b": 3, "c": "", "d": "", "e": "1"});
    assert_eq!(inputs(dispatch(json!({"b": "", "e": ""}))).await, wanted);
    let push = json!({"github": {"event_name": "push"}, "inputs": {"a": "x"}});
    assert_eq!(inputs(push).await, json!({"a": "x"}));
}

#[tokio::test]
async fn a_missing_or_unfit_input_refuses_the_submission() {
    let forge = Forge::new().await;
    for (inputs, wanted) in [
        (json!({"region": ""}), r#"line 6, column 7: the input "region" is required"#),
        (json!({"region": "EU"}), r#""region" is the text "EU"; expected one of "eu", "2""#),
        (json!({"dry_run": "yes"}), r#""dry_run" is the text "yes"; expected true or false"#),
        (json!({"count": "0x10"}), r#""count" is the text "0x10"; expected a number"#),
        (json!({"note": ["a"]}), r#""note" is a list; expected text"#),
    ] {
        let context = dispatch(inputs);
        assert_says(&forge.refused("22023", DEPLOY, &context).await, wanted);
        assert_says(&forge.try_plan(DEPLOY, &context).await.unwrap_err().message, wanted);
    }
    let unfit = DEPLOY.replace("default: true", "default: maybe");
    let message = forge.refused("22023", &unfit, &dispatch(json!({"region": "eu"}))).await;
    assert_says(&message, r#"has as its default the text "maybe""#);
}
