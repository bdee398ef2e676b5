//! What was accepted at submission is not judged again. Each test stores a text that a more lenient
//! release might have accepted, and shows that today's `submit` would refuse it.

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::error::{Kind, Result};
use legwork_core::front_end::{Subject, Upstream, Verdict};
use legwork_core::plan::Legs;
use legwork_core::stored::Files;
use serde_json::{Value, json};

const FILE: &str = ".github/workflows/called.yml";

fn assert_refused(dialect: Dialect, workflow: &Value, context: &Value) {
    let budget = Budget::default();
    let mut context = dialect.context(&context.to_string(), &budget).unwrap();
    assert!(
        dialect.plan(&workflow.to_string(), &mut context, &budget).is_err(),
        "{workflow} is accepted"
    );
}

/// Expands a stored GitHub job that `submit` would refuse.
fn expand(key: &str, job: Value, context: Value) -> Result<Legs> {
    assert_refused(Dialect::Github, &json!({"on": "push", "jobs": {key: job}}), &context);
    let (mut body, mut context) = (job, context);
    let strategy = body.as_object_mut().unwrap().remove("strategy");
    let definition = format!("{}\n{body}", json!({"strategy": strategy}));
    let files = context.as_object_mut().unwrap().remove("files").unwrap_or(json!({}));
    let files: Files = serde_json::from_value(files).unwrap();
    let node = Subject { key, scope: "{}", definition: &definition, ..Subject::default() };
    Dialect::Github.open(context.to_string()).expand(
        node,
        &|| Ok(files.clone()),
        &Budget::default(),
    )
}

fn names(legs: &Legs) -> Vec<&str> {
    legs.legs.iter().for_each(|leg| assert_eq!(leg.error, None));
    legs.legs.iter().map(|leg| leg.name.as_str()).collect()
}

#[test]
fn a_late_job_keeps_its_id_its_keys_and_its_context() {
    let cases = [
        ("1st", json!({"runs-on": "a"}), json!({})),
        ("j", json!({"runs-on": "a", "retired": true}), json!({})),
        ("j", json!({"runs-on": {"labels": "a", "retired": "${{ steps.x }}"}}), json!({})),
        ("j", json!({"runs-on": "${{ join('a', ',', 'extra') }}"}), json!({})),
        ("j", json!({"runs-on": format!("${{{{ 'a' || '{}' }}}}", "x".repeat(21_000))}), json!({})),
        ("j", json!({"runs-on": "a"}), json!({"vars": [], "protected_environments": [1]})),
    ];
    for (key, job, context) in cases {
        let legs = expand(key, job, context).unwrap();
        assert_eq!(names(&legs), [key]);
        assert_eq!(legs.legs[0].labels, ["a"]);
    }
}

#[test]
fn a_late_job_keeps_values_of_other_types() {
    let strategy = json!({"matrix": "${{ fromJSON('{\"n\": [1, 2]}') }}", "max-parallel": "1"});
    let job = json!({"runs-on": "a", "strategy": strategy, "timeout-minutes": "5"});
    let legs = expand("j", job, json!({})).unwrap();
    assert_eq!(names(&legs), ["j (1)", "j (2)"]);
    assert_eq!((legs.max_parallel, legs.legs[0].policy.timeout), (Some(1), Some(300)));
}

#[test]
fn a_stored_condition_is_evaluated() {
    let condition = "contains('ab', 'b', 'extra')";
    let workflow = json!({"on": "push", "jobs": {"j": {"runs-on": "a", "if": condition}}});
    assert_refused(Dialect::Github, &workflow, &json!({}));
    let definition = format!("{}\n{{}}", json!({"condition": condition}));
    let node = Subject { key: "j", scope: "{}", definition: &definition, ..Subject::default() };
    let front_end = Dialect::Github.open("{}".into());
    assert_eq!(
        front_end.admit(node, Upstream::default(), false, &Budget::default()),
        Ok(Verdict::Run)
    );
}

fn lenient_file() -> Value {
    let call = json!({
        "inputs": {"n": {"type": "number"}, "unset": {"type": "choice", "required": true}},
        "outputs": {"out": {"value": "${{ inputs.n }}", "retired": true}},
    });
    let job = json!({"runs-on": "a", "name": "got ${{ inputs.n }}", "retired": true});
    json!({"on": {"workflow_call": call}, "retired": true, "jobs": {"inner": job}})
}

#[test]
fn a_called_file_is_read_as_it_was_accepted() {
    let job = json!({"uses": format!("./{FILE}"), "with": {"n": "5", "undeclared": 1}});
    let legs = expand("j", job, json!({"files": {FILE: lenient_file().to_string()}})).unwrap();
    assert_eq!(names(&legs), ["j"]);
    let scope = legs.legs[0].scope.as_ref().unwrap();
    assert_eq!(names(&scope.nodes[0].legs), ["j / got 5"]);
    let outputs =
        Dialect::Github.open("{}".into()).scope_outputs(&scope.data, &[], &Budget::default());
    assert_eq!(outputs.unwrap().text(), r#"{"out":"5"}"#);
}

#[test]
fn called_files_may_nest_deeper_than_today() {
    let name = |level: usize| format!(".github/workflows/{level}.yml");
    let uses = |level: usize| json!({"uses": format!("./{}", name(level))});
    let file = |level| {
        let job = if level < 12 { uses(level + 1) } else { json!({"runs-on": "a"}) };
        (name(level), json!({"on": "workflow_call", "jobs": {"j": job}}).to_string())
    };
    let legs =
        expand("j", uses(1), json!({"files": Files::from_iter((1..=12).map(file))})).unwrap();
    let levels = std::iter::successors(legs.legs[0].scope.as_ref(), |scope| {
        scope.nodes[0].legs.legs[0].scope.as_ref()
    });
    assert_eq!(levels.count(), 12);
}

#[test]
fn the_new_files_of_a_rerun_are_judged() {
    let definition = format!("{{}}\n{}", json!({"uses": format!("./{FILE}")}));
    let node = Subject { key: "j", scope: "{}", definition: &definition, ..Subject::default() };
    let files = Files::from([(FILE.to_owned(), lenient_file().to_string())]);
    let refusal = Dialect::Github.open("{}".into()).uses_files(node, &files, &Budget::default());
    assert_eq!(refusal.unwrap_err().kind, Kind::Invalid);
}

#[test]
fn a_stored_text_with_no_meaning_is_damage() {
    let uses = json!({"uses": format!("./{FILE}")});
    let with_jobs = |jobs: Value| json!({"files": {FILE: json!({"on": "workflow_call", "jobs": jobs}).to_string()}});
    let cases = [
        (json!({"runs-on": "${{ ( }}"}), json!({})),
        (uses.clone(), json!({})),
        (uses.clone(), json!({"files": {FILE: "a: ["}})),
        (uses.clone(), json!({"files": {FILE: "words"}})),
        (uses.clone(), with_jobs(json!({"a": uses}))),
        (uses.clone(), with_jobs(json!({"a": {"runs-on": "a", "needs": "a"}}))),
        (uses.clone(), with_jobs(json!({"a": {"runs-on": "a", "needs": "gone"}}))),
    ];
    for (job, context) in cases {
        let error = expand("j", job, context).unwrap_err();
        assert_eq!(error.kind, Kind::Damaged, "{error}");
    }
}

#[test]
fn a_stored_step_is_cut_as_it_was_accepted() {
    let workspace = json!({"dir": "", "name": "w", "cost": 0, "retired": true});
    let step = json!({"kind": "apply", "ref": "main", "retry": 5, "retired": true, "workspaces": [workspace, workspace]});
    assert_refused(Dialect::Steps, &json!({"steps": [step]}), &json!({}));
    let definition = json!({"number": 1, "step": step}).to_string();
    let node =
        Subject { key: "1-apply", scope: "{}", definition: &definition, ..Subject::default() };
    let legs = Dialect::Steps
        .open("{}".into())
        .expand(node, &|| Ok(Files::new()), &Budget::default())
        .unwrap();
    assert_eq!(names(&legs), ["1-apply 1/2", "1-apply 2/2"]);
    assert_eq!(legs.legs[0].policy.retry.max, 5);
}
