//! The limits on a spec, and specs that come as text.
#![cfg(test)]

use legwork_core::budget::Budget;
use legwork_core::error::Kind;
use legwork_core::front_end::Subject;
use legwork_core::steps::{open, plan, plan_batches, spec_from_yaml};
use serde_json::{Value, json};

fn workspaces(count: usize) -> Vec<Value> {
    (0..count).map(|n| json!({"dir": format!("stacks/service-{n}"), "name": "default"})).collect()
}

#[test]
fn a_run_may_have_as_many_pieces_as_jobs_and_no_more() {
    let mut spec = json!({"batch_runs": {"enabled": true}, "steps": [{"kind": "plan", "ref": "r", "workspaces": workspaces(100_000)}]});
    assert_eq!(plan_batches(&spec.to_string(), &Budget::default()).unwrap().len(), 100_000);

    spec["steps"].as_array_mut().unwrap().push(json!({"kind": "indexer", "ref": "r"}));
    let spec = spec.to_string();
    for error in [
        plan_batches(&spec, &Budget::default()).unwrap_err(),
        plan(&spec, &Budget::default()).unwrap_err(),
    ] {
        assert_eq!(
            (error.kind, error.to_string().as_str()),
            (Kind::Limit, "found 100001 pieces in one run; the limit is 100000")
        );
    }
}

#[test]
fn a_long_ref_repeated_in_every_piece_meets_the_memory_limit() {
    let step = json!({"kind": "plan", "ref": "r".repeat(1 << 20), "workspaces": workspaces(1000)});
    let spec = json!({"batch_runs": {"enabled": true}, "steps": [step]});
    assert_eq!(plan_batches(&spec.to_string(), &Budget::default()).unwrap_err().kind, Kind::Limit);
}

#[test]
fn a_steps_file_may_be_yaml_or_json() {
    let read = |text| {
        spec_from_yaml(text, &Budget::default())
            .map(|json| serde_json::from_str::<Value>(&json).unwrap())
    };
    let yaml = "\u{feff}# caps\r\nbatch_runs: {enabled: True, linger_seconds: 0.5}\r\nsteps:\r\n\
        - &plan {kind: plan, ref: '12', environment: no, retry: 2, runs_on: ~}\r\n- *plan\r\n";
    let step =
        json!({"kind": "plan", "ref": "12", "environment": "no", "retry": 2, "runs_on": null});
    assert_eq!(
        read(yaml).unwrap(),
        json!({"batch_runs": {"enabled": true, "linger_seconds": 0.5}, "steps": [step, step]})
    );
    assert_eq!(read("\u{feff}{\"steps\": []}").unwrap(), json!({"steps": []}));
    assert_eq!(
        read("steps: []\nsteps: []").unwrap_err().to_string(),
        r#"line 2, column 1: duplicate key "steps""#
    );
    assert!(read("").unwrap_err().to_string().contains("empty"));
}

#[test]
fn text_that_jsonb_would_not_hold_is_refused() {
    for (spec, start) in [
        ("{", "the spec is not valid JSON"),
        (r#"{"steps": [{"kind": "plan", "ref": "\u0000"}]}"#, "steps[1].ref: holds the character"),
    ] {
        let error = plan(spec, &Budget::default()).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn the_largest_step_is_planned_and_cut_on_one_budget() {
    let budget = Budget::default();
    let step = json!({"kind": "plan", "ref": "r", "workspaces": workspaces(100_000)});
    let spec = json!({"batch_runs": {"enabled": true}, "steps": [step]});
    let scope = plan(&spec.to_string(), &budget).unwrap().scope;
    let subject = Subject {
        key: "",
        scope: &scope.data,
        definition: &scope.definitions[0],
        ..Subject::default()
    };
    let legs = open().expand(subject, &|| Ok(Default::default()), &budget).unwrap().legs;
    assert_eq!(legs.len(), 100_000);
}
