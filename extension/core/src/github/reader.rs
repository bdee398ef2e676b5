//! Gathers a file's mistakes while it is read, so that one pass reports them all.
//!
//! A run reads parts of its files again as it goes on. They were accepted at submission, perhaps by a
//! release with other rules, so they are not judged again: `report` and `keep` then note nothing.
//! Only what leaves a text with no meaning goes through `require` or `report_unusable`.

use std::rc::Rc;

use super::document;
use super::expression::{Expr, Grammar, Mentions, OPEN, Value, parse_text};
use super::limits;
use crate::budget::Budget;
use crate::error::{Error, Kind, Position, Problem, Result, quote, suggest};
use crate::yaml::{Content, Node};

/// Its methods note a mistake and go on. They fail only when reading has to stop.
pub struct Reader<'a> {
    pub budget: &'a Budget,
    /// The job that is being read.
    pub job: Option<Rc<str>>,
    /// The text was accepted when it was submitted.
    pub accepted: bool,
    problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    /// Reads and judges new text. Gives what `read` gives, unless that noted a mistake.
    pub fn run<T>(budget: &'a Budget, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::gather(budget, false, read)
    }

    /// Reads text that a run stored. If that cannot be done, it is not the user's mistake.
    pub fn accepted<T>(budget: &'a Budget, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::gather(budget, true, read).map_err(|error| match error.kind {
            Kind::Invalid => Error::damaged(error),
            _ => error,
        })
    }

    /// Reads another file in the same way, and keeps its mistakes apart.
    pub fn other_file<T>(&self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::gather(self.budget, self.accepted, read)
    }

    fn gather<T>(
        budget: &'a Budget,
        accepted: bool,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut reader = Self { budget, job: None, accepted, problems: Vec::new() };
        let kind = match read(&mut reader) {
            Ok(value) if reader.problems.is_empty() => return Ok(value),
            Ok(_) => Kind::Invalid,
            Err(error) => {
                reader.problems.extend(error.problems);
                error.kind
            }
        };
        reader.problems.sort_by(|a, b| (&a.file, a.at).cmp(&(&b.file, b.at)));
        reader.problems.dedup();
        reader.problems.truncate(limits::PROBLEMS);
        Err(Error { kind, problems: reader.problems })
    }

    /// Notes a broken rule as a mistake of the job that is being read.
    pub fn keep<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.accepted && error.kind != Kind::Limit => Ok(None),
            result => self.require(result),
        }
    }

    /// Like `keep`, for a value that the job cannot do without.
    pub fn require<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match &self.job {
            Some(job) => self.adopt(result.map_err(|error| error.in_job(job))),
            None => self.adopt(result),
        }
    }

    /// Notes an error just as it is.
    pub fn adopt<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error)
                if error.kind != Kind::Limit
                    && self.problems.len() + error.problems.len() < limits::PROBLEMS =>
            {
                self.problems.extend(error.problems);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub fn report(&mut self, at: Position, message: impl Into<String>) -> Result<()> {
        self.keep::<()>(Err(locate(Error::invalid(message), at))).map(drop)
    }

    /// Like `report`, for a mistake that leaves the job with no meaning.
    pub fn report_unusable(&mut self, at: Position, message: impl Into<String>) -> Result<()> {
        self.require::<()>(Err(locate(Error::invalid(message), at))).map(drop)
    }

    /// `grammar` as it applies to this text.
    pub fn grammar<'g>(&self, grammar: Grammar<'g>) -> Grammar<'g> {
        Grammar { accepted: self.accepted, ..grammar }
    }

    /// The entries of what has to be a mapping.
    pub fn mapping<'n>(&mut self, node: &'n Node, what: &str) -> Result<&'n [(Node, Node)]> {
        if !matches!(node.content, Content::Mapping(_)) {
            self.report(
                node.at,
                format!("{what} is {}; expected a mapping", document::describe(node)),
            )?;
        }
        Ok(document::entries(node))
    }

    /// Checks that `node` is a mapping with none but these keys.
    pub fn keywords(&mut self, node: &Node, what: &str, known: &[&str]) -> Result<()> {
        for (key, _) in self.mapping(node, what)? {
            let name = document::key(key);
            if !known.contains(&&*name) {
                self.report(key.at, unknown_key(&name, what, known.iter().copied()))?;
            }
        }
        Ok(())
    }

    /// The text of a scalar that may hold no expression but a lone `${{ 'text' }}`.
    pub fn literal(&mut self, node: &Node, what: &str) -> Result<Option<Rc<str>>> {
        let problem = match document::scalar(node) {
            Some(Value::Text(text)) if text.contains(OPEN) => {
                let (grammar, mentions) =
                    (self.grammar(Grammar::of(&[])), &mut Mentions::default());
                match parse_text(&text, grammar, mentions, self.budget) {
                    Ok(Expr::Literal(quoted)) => return Ok(Some(quoted.text().into())),
                    _ if self.accepted => return Ok(Some(text)),
                    _ => format!("{what} cannot hold an expression; found {}", quote(&text)),
                }
            }
            Some(value) => return Ok(Some(value.text().into())),
            None => format!("{what} is {}; expected text", document::describe(node)),
        };
        self.report_unusable(node.at, problem).map(|()| None)
    }
}

pub fn unknown_key<'a>(name: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let advice = if name == "<<" {
        "GitHub's YAML has no merge keys".to_owned()
    } else {
        suggest(name, known)
    };
    format!("unknown key {} in {what}; {advice}", quote(name))
}

/// Gives an error its position. A node that was restored from storage may have none.
pub fn locate(error: Error, at: Position) -> Error {
    if at == Position::default() { error } else { error.at(at) }
}

/// Says which key an error is about.
pub fn about(key: &str, mut error: Error) -> Error {
    for problem in &mut error.problems {
        problem.message = format!("{key}: {}", problem.message);
    }
    error
}
