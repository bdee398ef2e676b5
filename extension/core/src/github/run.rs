//! Answers the engine's questions about a run that is under way.

use std::cell::OnceCell;

use serde_json::{Map, Value as Json};

use super::condition::Condition;
use super::expression::{Status, Value};
use super::frame::Frame;
use super::job::Job;
use super::library::{Library, Missing};
use super::planner::{Planner, Purpose};
use super::reader::{Reader, about, locate};
use super::settings::{self, Settings, job_id};
use super::{document, field, interface, payload, texts};
use crate::budget::{self, Budget};
use crate::error::{Error, Kind, Position, Result, quote};
use crate::front_end::{Ending, FrontEnd, Outcome, Outputs, Subject, Upstream, Verdict};
use crate::plan::Legs;
use crate::stored;
use crate::stored::github::{Definition, ScopeData};
use crate::submission::{Files, to_json};

/// The front end of a run whose stored context is this JSON text.
pub fn open(context: String) -> Box<dyn FrontEnd> {
    Box::new(Run { context, settings: OnceCell::new() })
}

struct Run {
    context: String,
    settings: OnceCell<Result<Settings>>,
}

impl Run {
    fn settings(&self) -> Result<&Settings> {
        self.settings
            .get_or_init(|| stored::read(&self.context).map(|context| Settings::new(&context)))
            .as_ref()
            .map_err(Clone::clone)
    }

    fn restore(&self, node: Subject, budget: &Budget) -> Result<(Job, Frame)> {
        let id = job_id(node.key);
        let key_prefix = node.key.strip_suffix(id).unwrap_or_default();
        let frame = texts::restore_frame(
            ScopeData::read(node.scope)?,
            key_prefix,
            &self.settings()?.inputs,
        )?;
        budget.step(node.definition.len() / 4)?;
        let written = texts::restore_job(&Definition::read(node.definition)?)?;
        let job = Reader::accepted(budget, |reader| {
            Job::read(id, Position::default(), &written, frame.file(), reader)
        })?;
        Ok((job, frame))
    }

    fn blame_condition(&self, node: Subject, error: Error, budget: &Budget) -> Error {
        if error.kind == Kind::Damaged {
            return error;
        }
        let error = about("if", error).in_job(node.key);
        let Ok((job, frame)) = self.restore(node, budget) else { return error };
        let at = document::get(&job.node, "if").map(|condition| condition.at);
        frame.file().into_iter().fold(locate(error, at.unwrap_or_default()), Error::in_file)
    }
}

fn called_by(job: &Job, frame: &Frame, files: &Files, reader: &mut Reader) -> Result<Library> {
    Library::load(std::slice::from_ref(job), &frame.files, files, Missing::Refuse, reader)
}

impl FrontEnd for Run {
    fn admit(
        &self,
        node: Subject,
        upstream: Upstream,
        cancelled: bool,
        budget: &Budget,
    ) -> Result<Verdict> {
        let definition = Definition::read(node.definition)?;
        let needs = node.reads.get(..definition.needs).unwrap_or(node.reads);
        let text = &definition.condition;
        let condition = Reader::accepted(budget, |reader| {
            Condition::parse(text, reader.grammar(field::JOB), budget)
        })?;
        let jobs: Vec<_> = node.reads.iter().map(|read| (job_id(&read.key), read.result)).collect();
        let status = Status {
            unsuccessful: upstream.any_unsuccessful,
            failed: upstream.any_failed,
            cancelled,
            jobs: &jobs,
        };
        let contexts = || {
            let settings = self.settings()?;
            let needs =
                if condition.mentions.needs { results(needs, budget)? } else { Value::Null };
            let inputs = texts::restore_inputs(&ScopeData::read(node.scope)?, &settings.inputs)?;
            Ok(settings.contexts(&inputs, needs))
        };
        Ok(
            match condition
                .holds(status, contexts, budget)
                .map_err(|error| self.blame_condition(node, error, budget))?
            {
                true => Verdict::Run,
                false if condition.is_ruled_out(status) => {
                    Verdict::Skip(why_not_success(needs, cancelled))
                }
                false => Verdict::Skip(format!("its condition {} is false", quote(text.trim()))),
            },
        )
    }

    fn expand(
        &self,
        node: Subject,
        files: &dyn Fn() -> Result<Files>,
        budget: &Budget,
    ) -> Result<Legs> {
        let (job, frame) = self.restore(node, budget)?;
        let files = if job.uses.is_some() { files()? } else { Files::new() };
        let library = Reader::accepted(budget, |reader| called_by(&job, &frame, &files, reader))?;
        let direct = Definition::read(node.definition)?.needs;
        let needs = results(node.reads.get(..direct).unwrap_or(node.reads), budget)?;
        Planner::new(self.settings()?, &library, Purpose::Store, budget).legs(&job, &frame, needs)
    }

    fn uses_files(&self, node: Subject, files: &Files, budget: &Budget) -> Result<bool> {
        let (job, frame) = self.restore(node, budget)?;
        // These files are new, so they are judged, and so are the arguments that the job gives them.
        Reader::run(budget, |reader| called_by(&job, &frame, files, reader))
            .map_err(Error::of_file)?;
        Ok(job.uses.is_some())
    }

    fn scope_outputs(&self, scope: &str, nodes: &[Outcome], budget: &Budget) -> Result<Outputs> {
        let scope = ScopeData::read(scope)?;
        let Some(outputs) = scope.outputs else { return Ok(Outputs::default()) };
        let outputs = document::restore(outputs.get())?;
        let outputs = Reader::accepted(budget, |reader| interface::read_outputs(&outputs, reader))?;
        let settings = self.settings()?;
        let inputs = texts::restore_inputs(&scope, &settings.inputs)?;
        let contexts = settings.contexts(&inputs, results(nodes, budget)?);
        let mut bytes = 0;
        let evaluate = |(name, field): (String, field::Field)| {
            let text = field.text(&contexts, budget)?;
            bytes += name.len() + text.len();
            budget::within("bytes in a call's outputs", bytes, budget::JOB_OUTPUT_BYTES)?;
            Ok((name, Json::String(text)))
        };
        Ok(Outputs::of(&outputs.into_iter().map(evaluate).collect::<Result<Map<_, _>>>()?))
    }

    fn payload(&self, node: Subject, leg: &str, matrix: Option<&str>) -> Result<String> {
        payload::build(node, leg, matrix, &self.context)
    }

    fn varies_by_attempt(&self, node: Subject) -> Result<bool> {
        Ok(Definition::read(node.definition)?.varies_by_attempt)
    }

    fn rerun_context(&self) -> Result<Option<String>> {
        let mut context: stored::Context = stored::read(&self.context)?;
        if let Json::Object(github) = context.entry("github").or_insert_with(|| Map::new().into()) {
            let attempt = github.entry("run_attempt").or_insert(Json::Null);
            let next = (Value::from(&*attempt).number() as u32).max(1).saturating_add(1);
            *attempt = if attempt.is_number() { next.into() } else { next.to_string().into() };
        }
        Ok(Some(to_json(&context)))
    }
}

/// `settings::results`, charged to the budget, since many jobs may read the same large outputs.
fn results(outcomes: &[Outcome], budget: &Budget) -> Result<Value> {
    budget.step(outcomes.iter().map(|outcome| 8 + outcome.outputs.text().len() / 256).sum())?;
    let results = settings::results(outcomes)?;
    let outputs =
        results.children().filter_map(|result| result.get("outputs")).flat_map(Value::children);
    budget.step(4 * outputs.count())?;
    Ok(results)
}

fn why_not_success(needs: &[Outcome], cancelled: bool) -> String {
    let worst = needs
        .iter()
        .filter(|need| need.result != Some(Ending::Success))
        .rev()
        .max_by_key(|need| need.result);
    let Some(need) = worst.filter(|_| !cancelled) else {
        return if cancelled {
            "its run or call was cancelled"
        } else {
            "a job that its needs depend on did not succeed"
        }
        .to_owned();
    };
    let ended = match need.result {
        Some(Ending::Failure) => "failed",
        Some(Ending::Cancelled) => "was cancelled",
        _ => "was skipped",
    };
    format!("it needs {}, which {ended}", quote(&need.key))
}
