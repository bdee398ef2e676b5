//! The built-in functions.

use std::ops::RangeInclusive;

use super::{Comparison, Evaluator, Expr, Grammar, Value, caseless, lenient};
use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote, suggest};
use crate::front_end::Ending;
use crate::github::limits::ARGUMENTS;
use crate::submission;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Case,
    Contains,
    StartsWith,
    EndsWith,
    Format,
    Join,
    ToJson,
    FromJson,
    Always,
    Cancelled,
    Success,
    Failure,
}

static SIGNATURES: [(&str, Function, RangeInclusive<usize>); 12] = [
    ("case", Function::Case, 3..=ARGUMENTS),
    ("contains", Function::Contains, 2..=2),
    ("startsWith", Function::StartsWith, 2..=2),
    ("endsWith", Function::EndsWith, 2..=2),
    ("format", Function::Format, 1..=ARGUMENTS),
    ("join", Function::Join, 1..=2),
    ("toJSON", Function::ToJson, 1..=1),
    ("fromJSON", Function::FromJson, 1..=1),
    ("always", Function::Always, 0..=0),
    ("cancelled", Function::Cancelled, 0..=0),
    ("success", Function::Success, 0..=ARGUMENTS),
    ("failure", Function::Failure, 0..=ARGUMENTS),
];

impl Function {
    pub fn named(name: &str, arguments: usize, grammar: Grammar) -> Result<Self> {
        let available = || {
            SIGNATURES
                .iter()
                .filter(|(_, function, _)| grammar.status_functions || !function.is_status())
        };
        let Some((name, function, takes)) =
            available().find(|(known, ..)| known.eq_ignore_ascii_case(name))
        else {
            let choices = suggest(name, available().map(|(known, ..)| *known));
            return Err(Error::invalid(format!(
                "the function {} is not available here; {choices}",
                quote(name)
            )));
        };
        if grammar.accepted {
            return Ok(*function);
        }
        budget::within("arguments", arguments, ARGUMENTS)?;
        let expected = match (takes.start(), takes.end()) {
            _ if *function == Self::Case && arguments.is_multiple_of(2) => {
                "an odd number, 3 or more".to_owned()
            }
            _ if takes.contains(&arguments) => return Ok(*function),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        Err(Error::invalid(format!(
            "the number of arguments to {name} is {arguments}; expected {expected}"
        )))
    }

    pub fn is_status(self) -> bool {
        matches!(self, Self::Always | Self::Cancelled | Self::Success | Self::Failure)
    }
}

impl Evaluator<'_> {
    pub(super) fn call(&self, function: Function, arguments: &[Expr]) -> Result<Value> {
        let argument = |index: usize| {
            arguments.get(index).map_or(Ok(Value::Null), |argument| self.evaluate(argument))
        };
        let status = self.status;
        Ok(match function {
            Function::Case => self.case(arguments)?,
            Function::Contains => self.contains(&argument(0)?, &argument(1)?)?,
            Function::StartsWith => {
                self.search(&argument(0)?, &argument(1)?, |text, part| text.starts_with(part))?
            }
            Function::EndsWith => {
                self.search(&argument(0)?, &argument(1)?, |text, part| text.ends_with(part))?
            }
            Function::Format => {
                self.format(&argument(0)?.text(), arguments.get(1..).unwrap_or_default())?
            }
            Function::Join => self.join(&argument(0)?, arguments.get(1))?,
            Function::ToJson => self.print_json(&argument(0)?)?,
            Function::FromJson => self.read_json(&argument(0)?.text())?,
            Function::Always => Value::Bool(true),
            Function::Cancelled => Value::Bool(status.cancelled),
            Function::Success if arguments.is_empty() => Value::Bool(status.is_success()),
            Function::Failure if arguments.is_empty() => Value::Bool(status.failed),
            Function::Success => Value::Bool(
                !status.cancelled
                    && self.count_ended(arguments, Ending::Success)? == arguments.len(),
            ),
            Function::Failure => Value::Bool(self.count_ended(arguments, Ending::Failure)? > 0),
        })
    }

    fn count_ended(&self, ids: &[Expr], ending: Ending) -> Result<usize> {
        ids.iter().try_fold(0, |count, id| {
            self.budget.step(self.status.jobs.len())?;
            let id = self.evaluate(id)?;
            let id = id.text();
            let found = self.status.jobs.iter().find(|(known, _)| known.eq_ignore_ascii_case(&id));
            let (_, result) = found.ok_or_else(|| {
                Error::invalid(format!("{} is not a job that this one needs", quote(&id)))
            })?;
            Ok(count + usize::from(*result == Some(ending)))
        })
    }

    fn case(&self, mut arguments: &[Expr]) -> Result<Value> {
        while let [predicate, value, rest @ ..] = arguments {
            match self.evaluate(predicate)? {
                Value::Bool(true) => return self.evaluate(value),
                Value::Bool(false) => arguments = rest,
                other => {
                    return Err(Error::invalid(format!(
                        "a predicate of case is {}; expected a boolean",
                        other.describe()
                    )));
                }
            }
        }
        arguments.first().map_or(Ok(Value::Null), |default| self.evaluate(default))
    }

    fn contains(&self, within: &Value, sought: &Value) -> Result<Value> {
        let Some(items) = within.items() else {
            return self.search(within, sought, |text, part| text.contains(part));
        };
        for item in items {
            if self.compare(Comparison::Equal, item, sought)? {
                return Ok(Value::Bool(true));
            }
        }
        Ok(Value::Bool(false))
    }

    fn search(&self, text: &Value, part: &Value, test: fn(&str, &str) -> bool) -> Result<Value> {
        self.budget.step(text.cost() + part.cost())?;
        Ok(Value::Bool(
            text.is_scalar()
                && part.is_scalar()
                && test(&caseless::fold(&text.text()), &caseless::fold(&part.text())),
        ))
    }

    fn format(&self, pattern: &str, arguments: &[Expr]) -> Result<Value> {
        let wrong = |what: &str| Error::invalid(format!("the format {} {what}", quote(pattern)));
        self.budget.step(pattern.len() / 4)?;
        let mut values = vec![None; arguments.len()];
        let (mut text, mut rest) = (String::new(), pattern);
        while let Some((before, brace)) =
            rest.find(['{', '}']).and_then(|index| rest.split_at_checked(index))
        {
            self.append(&mut text, before)?;
            if let Some((doubled @ ("{{" | "}}"), after)) = brace.split_at_checked(2) {
                self.append(&mut text, doubled.get(1..).unwrap_or_default())?;
                rest = after;
                continue;
            }
            let hole = brace.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let hole = hole
                .filter(|(digits, _)| !digits.starts_with('+'))
                .and_then(|(digits, after)| Some((digits.parse::<usize>().ok()?, after)));
            let (index, after) = hole.ok_or_else(|| {
                wrong("has a stray brace; write {{ or }} for a brace, and {0} for an argument")
            })?;
            let (argument, value) = arguments
                .get(index)
                .zip(values.get_mut(index))
                .ok_or_else(|| wrong(&format!("has no argument for {{{index}}}")))?;
            let value = match value {
                Some(value) => value,
                None => value.insert(self.evaluate(argument)?),
            };
            self.append(&mut text, &value.text())?;
            rest = after;
        }
        self.append(&mut text, rest)?;
        Ok(text.as_str().into())
    }

    fn join(&self, list: &Value, separator: Option<&Expr>) -> Result<Value> {
        let mut text = String::new();
        match list.items() {
            Some(items) => {
                let separator = separator
                    .filter(|_| items.len() > 1)
                    .map(|separator| self.evaluate(separator))
                    .transpose()?;
                let separator = separator
                    .as_ref()
                    .filter(|separator| separator.is_scalar())
                    .map_or(",".into(), Value::text);
                for (index, item) in items.iter().enumerate() {
                    self.append(&mut text, if index == 0 { "" } else { &separator })?;
                    self.append(&mut text, &item.text())?;
                }
            }
            None if list.is_scalar() => self.append(&mut text, &list.text())?,
            None => {}
        }
        Ok(text.as_str().into())
    }

    fn print_json(&self, value: &Value) -> Result<Value> {
        self.weigh(value)?;
        let text = serde_json::to_string_pretty(value).unwrap_or_default();
        self.spend(text.len())?;
        Ok(text.as_str().into())
    }

    fn read_json(&self, text: &str) -> Result<Value> {
        self.spend(text.len())?;
        let json = submission::json(
            "the argument of fromJSON",
            &lenient::to_json(text),
            &Budget::default(),
        )
        .map_err(|mut error| {
            for problem in &mut error.problems {
                problem.message = format!("{}; found {}", problem.message, quote(text));
            }
            error
        })?;
        let value = Value::from(&json);
        self.weigh(&value)?;
        Ok(value)
    }
}
