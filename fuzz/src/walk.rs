//! Plans a workflow, then asks its front end what the engine would ask.

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::front_end::{Ending, FrontEnd, Outcome, Outputs, Subject, Upstream};
use legwork_core::plan::{Legs, Scope};
use legwork_core::submission::{Files, to_json};
use serde_json::{Value, json};

use crate::{accepted, assert_json, assert_storable};

/// A form feed in `text` separates the workflow from the one file, at `path`, that it may use.
pub fn walk(dialect: Dialect, text: &str, path: &str, mut context: Value) -> Option<()> {
    let (workflow, file) = text.split_once('\x0c').unwrap_or((text, text));
    context["files"] = json!({path: file});
    let budget = Budget::default();
    let mut context = accepted(dialect.context(&context.to_string(), &budget))?;
    let plan = accepted(dialect.plan(workflow, &mut context, &budget))?;
    let front_end = dialect.open(to_json(&context.values));
    Walk { front_end, files: context.files, budget }.scope(&plan.scope);
    Some(())
}

struct Walk {
    front_end: Box<dyn FrontEnd>,
    files: Files,
    budget: Budget,
}

impl Walk {
    /// The outcomes of the scope's nodes, each of which succeeds with the same outputs.
    fn scope(&self, scope: &Scope) -> Vec<Outcome> {
        let outputs = json!({"m": r#"{"os": ["a", "b"]}"#, "matrix": r#"["a", 1]"#});
        let outputs = Outputs::of(&outputs);
        let result = Some(Ending::Success);
        let outcome = |key: &String| Outcome { key: key.clone(), result, outputs: outputs.clone() };
        let outcomes: Vec<_> = scope.nodes.iter().map(|node| outcome(&node.key)).collect();
        for node in &scope.nodes {
            assert_storable(&node.key);
            assert!(node.waits_for.iter().all(|&index| index < scope.nodes.len()));
            let Some(definition) = node.definition else { continue };
            let reads: Vec<_> = node.reads.iter().map(|&index| outcomes[index].clone()).collect();
            let definition = &scope.definitions[definition];
            let subject = Subject {
                key: &node.key,
                scope: &scope.data,
                definition,
                reads: &reads,
                ..Subject::default()
            };
            let upstream = Upstream { combined: result, ..Upstream::default() };
            for cancelled in [false, true] {
                accepted(self.front_end.admit(subject, upstream, cancelled, &self.budget));
            }
            let files = || Ok(self.files.clone());
            if !node.late {
                self.legs(subject, &node.legs);
            } else if let Some(legs) =
                accepted(self.front_end.expand(subject, &files, &self.budget))
            {
                assert!(!legs.legs.is_empty());
                self.legs(subject, &legs);
            }
        }
        outcomes
    }

    fn legs(&self, subject: Subject, legs: &Legs) {
        for leg in &legs.legs {
            let error = leg.error.as_ref().map(ToString::to_string);
            let texts = [&leg.name, &leg.data].into_iter().chain(&leg.labels).chain(&error);
            texts.for_each(|text| assert_storable(text));
            leg.matrix.iter().for_each(|matrix| assert_json(matrix));
            if let Some(call) = &leg.scope {
                accepted(self.front_end.scope_outputs(&call.data, &self.scope(call), &self.budget));
            } else if leg.error.is_none() {
                let payload = self.front_end.payload(subject, &leg.data, leg.matrix.as_deref());
                assert_json(&payload.expect("a job that was planned has a payload"));
            }
        }
    }
}
