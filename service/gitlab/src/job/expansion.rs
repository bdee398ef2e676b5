//! Resolves chains of variables, since a runner expands only one level.
//!
//! The runner still expands what it is sent. So `$$` stays, and so does a reference that only the
//! runner can resolve: to one of its own variables, to a file, or to a raw value with a `$` in it.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, ensure};
use legwork_core::gitlab::mention;

use super::variables::Variables;

const DEPTH: usize = 200;
/// What references may add to all of a job's variables together.
const ADDED_BYTES: usize = 4 << 20;

pub fn resolve(variables: &mut Variables) -> Result<()> {
    let mut expansion = Expansion::new(variables);
    for index in 0..variables.len() {
        expansion.variable(index)?;
    }
    for (index, expanded) in expansion.done {
        variables[index].value.clone_from(&expanded.text);
        variables[index].masked |= expanded.has_secret;
    }
    Ok(())
}

pub fn of_text(text: &str, variables: &Variables) -> Result<String> {
    Ok(Expansion::new(variables).text(text)?.text)
}

struct Expansion<'a> {
    variables: &'a Variables,
    /// By index, as is `open`.
    done: HashMap<usize, Rc<Expanded>>,
    open: Vec<usize>,
    added_bytes: usize,
}

#[derive(Default)]
struct Expanded {
    text: String,
    has_secret: bool,
    /// Where NAME starts, if the text ends in `$NAME`.
    last_name: Option<usize>,
}

impl Expanded {
    fn push(&mut self, text: &str, last_name: Option<usize>) {
        let Some(first) = text.chars().next() else { return };
        if let Some(start) =
            self.last_name.filter(|_| first.is_ascii_alphanumeric() || first == '_')
        {
            self.text.insert(start, '{');
            self.text.push('}');
        }
        self.last_name = last_name.map(|start| self.text.len() + start);
        self.text.push_str(text);
    }
}

impl<'a> Expansion<'a> {
    fn new(variables: &'a Variables) -> Self {
        Self { variables, done: HashMap::new(), open: Vec::new(), added_bytes: 0 }
    }

    /// `None` if a reference to it must stay. As in `PATH: $PATH:bin`, one in a circle means the runner's own.
    fn variable(&mut self, index: usize) -> Result<Option<Rc<Expanded>>> {
        let variable = &self.variables[index];
        if let Some(expanded) = self.done.get(&index) {
            return Ok(Some(expanded.clone()));
        } else if variable.file || self.open.contains(&index) {
            return Ok(None);
        }
        ensure!(self.open.len() < DEPTH, "variables refer to each other more than {DEPTH} deep");
        self.open.push(index);
        let mut expanded = match variable.raw {
            true => Expanded { text: variable.value.clone(), ..Expanded::default() },
            false => self.text(&variable.value)?,
        };
        self.open.pop();
        expanded.has_secret |= variable.masked;
        Ok(Some(self.done.entry(index).or_insert(Rc::new(expanded)).clone()))
    }

    fn text(&mut self, mut rest: &str) -> Result<Expanded> {
        let mut out = Expanded::default();
        while let Some(at) = rest.find(['$', '%']) {
            let (before, from) = rest.split_at(at);
            let is_escape = from.starts_with("$$") || from.starts_with("%%");
            let (name, length) = if is_escape { ("", 2) } else { mention(from).unwrap_or(("", 1)) };
            let (written, after) = from.split_at(length);
            out.push(before, None);
            rest = after;
            let index = self.variables.get_index_of(name).filter(|_| !name.is_empty());
            let value = index.map(|index| self.variable(index)).transpose()?.flatten();
            let (Some(index), Some(value)) = (index, value) else {
                let is_bare = !name.is_empty() && length == "$".len() + name.len();
                out.push(written, is_bare.then_some("$".len()));
                continue;
            };
            self.added_bytes += value.text.len();
            ensure!(
                self.added_bytes <= ADDED_BYTES,
                "expanding the variables adds more than the limit of {} MiB",
                ADDED_BYTES >> 20
            );
            if self.variables[index].raw && value.text.contains('$') {
                out.push(&format!("${{{name}}}"), None);
            } else {
                out.push(&value.text, value.last_name);
                out.has_secret |= value.has_secret;
            }
        }
        out.push(rest, None);
        Ok(out)
    }
}
