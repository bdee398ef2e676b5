//! Plans the samples and asks their front ends all that the engine would, noting each text that
//! would be stored and each answer.

use indexmap::IndexMap;
use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::front_end::{Ending, FrontEnd, Outcome, Outputs, Subject, Upstream};
use legwork_core::plan::{Legs, Scope};
use legwork_core::stored::{read, write};
use serde_json::{Value, json};

/// By a label like `definition github/test`: the role, the dialect, then where in the run.
pub type Texts = IndexMap<String, String>;

#[derive(Default)]
pub struct Record {
    pub stored: Texts,
    pub answers: Texts,
}

fn samples() -> [(Dialect, &'static str, Value); 3] {
    let github = json!({
        "github": {"ref": "refs/heads/main", "run_attempt": "1"}, "inputs": {"n": 1},
        "protected_environments": ["live"], "pack": {"test": 2},
        "files": {
            ".github/workflows/called.yml": include_str!("samples/called.yml"),
            ".github/workflows/inner.yml": include_str!("samples/inner.yml"),
        },
    });
    let gitlab = json!({"variables": {"CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": "abc"}});
    [
        (Dialect::Github, include_str!("samples/github.yml"), github),
        (Dialect::Gitlab, include_str!("samples/gitlab.yml"), gitlab),
        (Dialect::Steps, include_str!("samples/steps.json"), json!({})),
    ]
}

/// A front end is given the text in `substitutes`, where that has one, instead of what it wrote.
pub fn record(substitutes: &Texts) -> Record {
    let mut record = Record::default();
    for (dialect, workflow, context) in samples() {
        let (budget, path) = (Budget::default(), dialect.as_str());
        let mut context = dialect.context(&context.to_string(), &budget).unwrap();
        // Without what planning fills in, so that runs of every format have the same answers.
        let given = write(&context.values);
        let plan = dialect.plan(workflow, &mut context, &budget).unwrap();
        let mut notes = Notes { record: &mut record, substitutes };
        notes.store("rules", path, &write(&plan.rules));
        let front_end = dialect.open(notes.store("context", path, &given));
        let files = notes.store("files", path, &write(&context.files));
        notes.answer("rerun", path, format!("{:?}", front_end.rerun_context().unwrap()));
        Walk { notes, front_end, files, budget }.scope(path, &plan.scope);
    }
    record
}

struct Notes<'a> {
    record: &'a mut Record,
    substitutes: &'a Texts,
}

impl Notes<'_> {
    fn store(&mut self, role: &str, path: &str, text: &str) -> String {
        let label = format!("{role} {path}");
        self.record.stored.insert(label.clone(), text.to_owned());
        self.substitutes.get(&label).map_or(text, String::as_str).to_owned()
    }

    fn answer(&mut self, question: &str, path: &str, answer: String) {
        self.record.answers.insert(format!("{question} {path}"), answer);
    }
}

struct Walk<'a> {
    notes: Notes<'a>,
    front_end: Box<dyn FrontEnd>,
    files: String,
    budget: Budget,
}

impl Walk<'_> {
    fn scope(&mut self, path: &str, scope: &Scope) {
        let data = self.notes.store("scope", path, &scope.data);
        let outputs = json!({"matrix": r#"{"n": [1, 2]}"#, "count": 3});
        let outputs = Outputs::of(&outputs);
        let result = Some(Ending::Success);
        let outcome = |key: &String| Outcome { key: key.clone(), result, outputs: outputs.clone() };
        let outcomes = Vec::from_iter(scope.nodes.iter().map(|node| outcome(&node.key)));
        for node in &scope.nodes {
            let Some(definition) = node.definition else { continue };
            let path = format!("{path}/{}", node.key.rsplit('/').next().unwrap());
            let definition = self.notes.store("definition", &path, &scope.definitions[definition]);
            let reads = Vec::from_iter(node.reads.iter().map(|&index| outcomes[index].clone()));
            let subject = Subject {
                key: &node.key,
                scope: &data,
                definition: &definition,
                reads: &reads,
                ..Subject::default()
            };
            self.admit(&path, subject);
            if !node.late {
                self.legs(&path, subject, &node.legs);
                continue;
            }
            let legs = self.front_end.expand(subject, &|| read(&self.files), &self.budget).unwrap();
            let varies = self.front_end.varies_by_attempt(subject).unwrap();
            let answer = json!({
                "varies_by_attempt": varies, "max_parallel": legs.max_parallel, "fail_fast": legs.fail_fast,
                "legs": Vec::from_iter(legs.legs.iter().map(|leg| json!([leg.name, leg.labels, leg.error]))),
            });
            self.notes.answer("expand", &path, answer.to_string());
            self.legs(&format!("{path}/late"), subject, &legs);
        }
        let outputs = self.front_end.scope_outputs(&data, &outcomes, &self.budget).unwrap();
        self.notes.answer("outputs", path, outputs.text().to_owned());
    }

    fn admit(&mut self, path: &str, subject: Subject) {
        let verdicts = [Ending::Success, Ending::Skipped, Ending::Failure].map(|ending| {
            let upstream = Upstream {
                combined: Some(ending),
                any_unsuccessful: ending != Ending::Success,
                any_failed: ending == Ending::Failure,
            };
            self.front_end.admit(subject, upstream, false, &self.budget).unwrap()
        });
        self.notes.answer("admit", path, format!("{verdicts:?}"));
    }

    fn legs(&mut self, path: &str, subject: Subject, legs: &Legs) {
        for leg in legs.legs.iter().filter(|leg| leg.error.is_none()) {
            let path = format!("{path}/{}", leg.number);
            self.notes.store("policy", &path, &write(&leg.policy));
            let data = self.notes.store("leg", &path, &leg.data);
            match &leg.scope {
                Some(scope) => self.scope(&path, scope),
                None => {
                    let payload = self.front_end.payload(subject, &data, leg.matrix.as_deref());
                    self.notes.answer("payload", &path, payload.unwrap());
                }
            }
        }
    }
}

/// The form of the snapshots: each text follows a line with its label.
pub fn to_snapshot(texts: &Texts) -> String {
    texts.iter().map(|(label, text)| format!("== {label}\n{text}\n")).collect()
}
