//! Expressions and matrices on their own, outside a workflow.

use serde_json::{Map, Value as Json};

use super::condition::Condition;
use super::document;
use super::expression::{self, Evaluator, Grammar, Mentions, OPEN, Status, Value};
use super::field::{self, Field};
use super::reader::Reader;
use super::shape;
use super::strategy::Strategy;
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::submission::{self, to_json};

const CONTEXTS: &str = "the contexts argument";
const STEP_CONTEXTS: &[&str] = &[
    "github", "inputs", "vars", "needs", "strategy", "matrix", "env", "secrets", "steps", "job",
    "runner",
];

/// The value of an expression, with or without `${{ }}`, as JSON. Only the given contexts exist.
pub fn evaluate(expression: &str, contexts: &str, budget: &Budget) -> Result<String> {
    let given = submission::object(CONTEXTS, contexts, budget)?;
    value_of(expression, &given, budget).map_err(Error::of_file)
}

fn value_of(expression: &str, given: &Map<String, Json>, budget: &Budget) -> Result<String> {
    let (names, values) = split(given, &[]);
    let (source, grammar, mentions) =
        (expression.trim(), Grammar::of(&names), &mut Mentions::default());
    if source.is_empty() {
        return Ok(to_json(&Value::Null));
    }
    // A bare expression can have `${{` only inside its quotes.
    let is_bare = !source.split('\'').step_by(2).any(|unquoted| unquoted.contains(OPEN));
    let parse = if is_bare { expression::parse } else { expression::parse_text };
    let expr = parse(source, grammar, mentions, budget)?;
    Ok(to_json(&Evaluator::new(&values, budget).result(&expr)?))
}

/// The `matrix` of each leg of a `strategy` mapping, as JSON; one `None` if it has no matrix.
pub fn expand_matrix(
    strategy: &str,
    contexts: &str,
    budget: &Budget,
) -> Result<Vec<Option<String>>> {
    let given = submission::object(CONTEXTS, contexts, budget)?;
    legs_of(strategy, &given, budget).map_err(Error::of_file)
}

fn legs_of(
    strategy: &str,
    given: &Map<String, Json>,
    budget: &Budget,
) -> Result<Vec<Option<String>>> {
    let (names, values) = split(given, field::JOB.contexts);
    let field = Reader::run(budget, |reader| {
        let root = document::read(strategy, reader)?;
        Field::read("strategy", &root, &shape::STRATEGY, Grammar::of(&names), reader)
    })?;
    Strategy::evaluate(Some(&field), &values, budget)?
        .combinations
        .iter()
        .map(|combination| combination.json(budget))
        .collect()
}

/// For a runner: a step's text with each `${{ }}` filled in. A context that is left out is empty.
pub fn interpolate(text: &str, contexts: &Map<String, Json>) -> Result<String> {
    if !text.contains(OPEN) {
        return Ok(text.to_owned());
    }
    let ((names, values), budget) = (split(contexts, STEP_CONTEXTS), Budget::default());
    let expr =
        expression::parse_text(text, Grammar::of(&names), &mut Mentions::default(), &budget)?;
    Ok(Evaluator::new(&values, &budget).evaluate(&expr)?.text().into_owned())
}

/// For a runner: whether a step with this `if` runs, given that an earlier step `failed` or not.
pub fn step_condition(
    condition: &str,
    contexts: &Map<String, Json>,
    failed: bool,
    cancelled: bool,
) -> Result<bool> {
    let ((names, values), budget) = (split(contexts, STEP_CONTEXTS), Budget::default());
    let status = Status { unsuccessful: failed, failed, cancelled, jobs: &[] };
    Condition::parse(condition, Grammar::of(&names), &budget)?.holds(status, || Ok(values), &budget)
}

/// The names and values of the given contexts, then of the `implied` ones that are not among them.
fn split<'a>(given: &'a Map<String, Json>, implied: &[&'a str]) -> (Vec<&'a str>, Vec<Value>) {
    let absent = implied
        .iter()
        .filter(|name| !given.contains_key(**name))
        .map(|name| (*name, Value::object([])));
    given.iter().map(|(name, value)| (name.as_str(), Value::from(value))).chain(absent).unzip()
}
