//! Regular expressions and globs, compiled once and run on the budget.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::value::ENTRY_BYTES;
use crate::automaton::{self, Automaton};
use crate::budget::Budget;
use crate::error::Result;

pub struct Pattern {
    automaton: Automaton,
    /// Results are kept, since many jobs match the same pattern against the same text.
    answers: RefCell<HashMap<String, bool>>,
}

impl Pattern {
    pub fn finds(&self, text: &str, budget: &Budget) -> Result<bool> {
        budget.step(1 + text.len() / 32)?;
        if let Some(answer) = self.answers.borrow().get(text) {
            return Ok(*answer);
        }
        budget.build(ENTRY_BYTES + text.len())?;
        let answer = self.automaton.finds(text, budget)?;
        self.answers.borrow_mut().insert(text.to_owned(), answer);
        Ok(answer)
    }
}

pub struct Patterns<'a> {
    budget: &'a Budget,
    compiled: RefCell<HashMap<String, Rc<Pattern>>>,
}

impl<'a> Patterns<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, compiled: RefCell::default() }
    }

    /// The pattern of a text like `/^main$/i`; `None` for any other text.
    pub fn slashed(&self, text: &str) -> Result<Option<Rc<Pattern>>> {
        let parts = text.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
        let parts = parts.filter(|(_, flags)| flags.chars().all(|flag| "ismU".contains(flag)));
        parts.map(|(source, flags)| self.regex(source, flags)).transpose()
    }

    pub fn regex(&self, source: &str, flags: &str) -> Result<Rc<Pattern>> {
        self.compile(source, |source| {
            let flags: String = "ismU"
                .chars()
                .filter(|flag| flags.contains(*flag))
                .map(|flag| format!("(?{flag})"))
                .collect();
            flags + &from_re2(source)
        })
    }

    /// An include's wildcard: `*` stays within a folder and `**` does not.
    pub fn wildcard(&self, source: &str) -> Result<Rc<Pattern>> {
        self.compile(source, |source| {
            format!("^{}$", regex::escape(source).replace(r"\*\*", ".*").replace(r"\*", "[^/]*"))
        })
    }

    fn compile(&self, source: &str, translate: impl Fn(&str) -> String) -> Result<Rc<Pattern>> {
        automaton::admit(source, self.budget)?;
        let translated = translate(source);
        if let Some(known) = self.compiled.borrow().get(&translated) {
            return Ok(known.clone());
        }
        let automaton = Automaton::compile(&translated, source, self.budget)?;
        let pattern = Rc::new(Pattern { automaton, answers: RefCell::default() });
        self.compiled.borrow_mut().insert(translated, pattern.clone());
        Ok(pattern)
    }
}

/// Rewrites what RE2 reads otherwise than the `regex` crate: its classes are ASCII, `\Q…\E` quotes,
/// a brace that counts nothing is a character, and a class holds no classes or set operators.
fn from_re2(source: &str) -> String {
    let (mut out, mut in_class, mut chars) = (String::new(), false, source.chars());
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let mut copy_through = |end: &str| {
            let (taken, after) = rest.split_at(rest.find(end).map_or(0, |at| at + end.len()));
            out.push(c);
            out.push_str(taken);
            after.chars()
        };
        match c {
            '\\' if ["p{", "P{", "x{"].iter().any(|braced| rest.starts_with(braced)) => {
                chars = copy_through("}")
            }
            '[' if in_class && rest.starts_with(':') && rest.contains(":]") => {
                chars = copy_through(":]")
            }
            '\\' => match chars.next() {
                Some('Q') => {
                    let (quoted, after) =
                        chars.as_str().split_once(r"\E").unwrap_or((chars.as_str(), ""));
                    out.push_str(&regex::escape(quoted));
                    chars = after.chars();
                }
                Some(class @ ('d' | 'D' | 's' | 'S' | 'w' | 'W')) => {
                    let name = match class.to_ascii_lowercase() {
                        'd' => "digit",
                        's' => "space",
                        _ => "word",
                    };
                    out.push_str(&format!(
                        "[[:{}{name}:]]",
                        if class.is_uppercase() { "^" } else { "" }
                    ));
                }
                Some(edge @ ('b' | 'B')) => out.push_str(&format!(r"(?-u:\{edge})")),
                Some(plain @ ('<' | '>')) => out.push(plain),
                other => out.extend(['\\'].into_iter().chain(other)),
            },
            '[' if !in_class => {
                in_class = true;
                chars = if rest.starts_with(']') || rest.starts_with("^]") {
                    copy_through("]")
                } else {
                    copy_through("")
                };
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '{' if !is_count(rest) => out.push_str(r"\{"),
            _ => {
                in_class &= c != ']';
                out.push(c);
            }
        }
    }
    out
}

/// Whether what follows a `{` is like `2}` or `2,5}`.
fn is_count(rest: &str) -> bool {
    rest.starts_with(|c: char| c.is_ascii_digit())
        && rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with('}')
}

/// A list of paths from the context, for `changes` or `exists`.
pub struct Paths<'a> {
    sorted: Vec<&'a str>,
    answers: RefCell<HashMap<String, bool>>,
}

impl<'a> Paths<'a> {
    pub fn new(mut sorted: Vec<&'a str>) -> Self {
        sorted.sort_unstable();
        Self { sorted, answers: RefCell::default() }
    }

    pub fn any_matches(&self, glob: String, patterns: &Patterns) -> Result<bool> {
        patterns.budget.step(4)?;
        if let Some(answer) = self.answers.borrow().get(&glob) {
            return Ok(*answer);
        }
        patterns.budget.build(ENTRY_BYTES)?;
        let answer = self.search(&glob, patterns)?;
        self.answers.borrow_mut().insert(glob, answer);
        Ok(answer)
    }

    /// Only paths with the glob's literal start and end are tried, so most globs are never compiled.
    fn search(&self, glob: &str, patterns: &Patterns) -> Result<bool> {
        const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];
        let Some((start, _)) = glob.split_once(SPECIAL) else {
            return Ok(self.sorted.binary_search(&glob).is_ok());
        };
        let end = glob.rsplit(SPECIAL).next().unwrap_or_default().trim_start_matches('/');
        let (_, from_start) =
            self.sorted.split_at(self.sorted.partition_point(|path| *path < start));
        let mut compiled = None;
        for path in from_start.iter().take_while(|path| path.starts_with(start)) {
            patterns.budget.step(1 + glob.len() / 64)?;
            if !path.ends_with(end) {
                continue;
            }
            let pattern = match &compiled {
                Some(pattern) => pattern,
                None => compiled.insert(patterns.compile(glob, from_glob)?),
            };
            if pattern.automaton.finds(path, patterns.budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Ruby's `fnmatch`, where `**` means more than `*` only as a whole folder name before a slash.
fn from_glob(glob: &str) -> String {
    let balanced = glob.matches('{').count() == glob.matches('}').count();
    let (mut out, mut braces, mut previous, mut chars) =
        (String::from("(?s)^"), 0_usize, '/', glob.chars());
    while let Some(mut c) = chars.next() {
        let rest = chars.as_str();
        match (c, rest.strip_prefix("*/")) {
            ('*', Some(after)) if previous == '/' || braces > 0 && "{,".contains(previous) => {
                out.push_str("(?:.*/)?");
                (c, chars) = ('/', after.chars());
            }
            ('*', _) => out.push_str("[^/]*"),
            ('?', _) => out.push_str("[^/]"),
            ('[', _)
                if let Some((set, after)) =
                    rest.split_once(']').filter(|(set, _)| !["", "!", "^"].contains(set)) =>
            {
                let (negation, members) =
                    set.strip_prefix(['!', '^']).map_or(("", set), |members| ("^", members));
                out.push_str(&format!(
                    "[[{negation}{}]&&[^/]]",
                    regex::escape(members).replace(r"\-", "-")
                ));
                chars = after.chars();
            }
            ('{', _) if balanced => {
                braces += 1;
                out.push_str("(?:");
            }
            (',', _) if braces > 0 => out.push('|'),
            ('}', _) if braces > 0 => {
                braces -= 1;
                out.push(')');
            }
            ('\\', _) => out.push_str(&regex::escape(&chars.next().unwrap_or(c).to_string())),
            _ => out.push_str(&regex::escape(&c.to_string())),
        }
        previous = c;
    }
    out + "$"
}
