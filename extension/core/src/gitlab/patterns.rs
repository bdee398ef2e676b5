//! Regular expressions and globs, compiled once and run on the budget.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::limits;
use super::regexp::{Regexp, Search};
use super::value::ENTRY_BYTES;
use crate::automaton::{self, Automaton};
use crate::budget::Budget;
use crate::error::{Error, Result, quote};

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
    pub budget: &'a Budget,
    compiled: RefCell<HashMap<String, Rc<Pattern>>>,
    regexps: RefCell<HashMap<String, Rc<Regexp>>>,
}

impl<'a> Patterns<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, compiled: RefCell::default(), regexps: RefCell::default() }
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

    /// A `regexp` of `changes` or `exists`, in Ruby's syntax.
    pub fn regexp(&self, source: &str) -> Result<Rc<Regexp>> {
        self.budget.step(8 + source.len() / 8)?;
        if let Some(known) = self.regexps.borrow().get(source) {
            return Ok(known.clone());
        }
        if source.chars().nth(limits::REGEXP_CHARS).is_some() {
            return Err(Error::invalid(format!(
                "the regexp {} is too long (maximum is {} characters, after variables are expanded)",
                quote(source),
                limits::REGEXP_CHARS
            )));
        }
        self.budget.build(ENTRY_BYTES + size_of::<Regexp>() + source.len())?;
        let regexp = Rc::new(Regexp::compile(source, self)?);
        self.regexps.borrow_mut().insert(source.to_owned(), regexp.clone());
        Ok(regexp)
    }

    /// `translate` makes a regular expression of `source`, which is what messages show.
    pub fn compile(&self, source: &str, translate: impl Fn(&str) -> String) -> Result<Rc<Pattern>> {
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
                Some(letter) if let Some(class) = ascii_class(letter) => out.push_str(&class),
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

/// What `\d`, `\s`, `\w` and their capitals stand for, given the letter.
pub fn ascii_class(letter: char) -> Option<String> {
    let name = match letter.to_ascii_lowercase() {
        'd' => "digit",
        's' => "space",
        'w' => "word",
        _ => return None,
    };
    Some(format!("[[:{}{name}:]]", if letter.is_uppercase() { "^" } else { "" }))
}

/// Whether what follows a `{` is like `2}` or `2,5}`.
fn is_count(rest: &str) -> bool {
    rest.starts_with(|c: char| c.is_ascii_digit())
        && rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',').starts_with('}')
}

/// A list of paths from the context, for `changes` or `exists`.
pub struct Paths<'a> {
    sorted: Vec<Cow<'a, str>>,
    /// By glob.
    answers: RefCell<HashMap<String, bool>>,
    regexp_answers: RefCell<HashMap<String, bool>>,
}

impl<'a> Paths<'a> {
    pub fn new(paths: Vec<impl Into<Cow<'a, str>>>) -> Self {
        let mut sorted: Vec<_> = paths.into_iter().map(Into::into).collect();
        sorted.sort_unstable();
        Self { sorted, answers: RefCell::default(), regexp_answers: RefCell::default() }
    }

    pub fn starting_with(&self, start: &str) -> &[Cow<'a, str>] {
        let (_, rest) = self.sorted.split_at(self.sorted.partition_point(|path| **path < *start));
        rest.split_at(rest.partition_point(|path| path.starts_with(start))).0
    }

    /// Whether a `regexp` is found in any of them.
    pub fn any_found(&self, source: &str, patterns: &Patterns) -> Result<bool> {
        let regexp = patterns.regexp(source)?;
        if let Some(answer) = self.regexp_answers.borrow().get(source) {
            return Ok(*answer);
        }
        patterns.budget.build(ENTRY_BYTES + source.len())?;
        let mut search = Search::new(&regexp, patterns.budget);
        let mut results = self.sorted.iter().map(|path| search.finds(path));
        let answer = results.find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))?;
        self.regexp_answers.borrow_mut().insert(source.to_owned(), answer);
        Ok(answer)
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
            return Ok(self.sorted.binary_search(&glob.into()).is_ok());
        };
        let end = glob.rsplit(SPECIAL).next().unwrap_or_default().trim_start_matches('/');
        let mut compiled = None;
        for path in self.starting_with(start) {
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
