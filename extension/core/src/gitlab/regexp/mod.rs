//! Ruby's regular expressions, for `regexp` under `changes` and `exists`.
//!
//! `fancy-regex` parses them. Its own search limits only how often it backtracks, and can be neither
//! metered nor interrupted, so the tree is compiled here to a program that `search` runs on the budget.

mod search;

use std::cell::Cell;
use std::rc::Rc;

use fancy_regex::internal::{
    FLAG_IGNORE_NUMBERED_GROUPS_WHEN_NAMED_GROUPS_EXIST, FLAG_MULTI, FLAG_ONIGURUMA_MODE,
    FLAG_UNICODE,
};
use fancy_regex::{Assertion, Expr, LookAround};
use indexmap::IndexMap;

use super::patterns::{Pattern, Patterns};
use crate::budget::COMPILED_PATTERN_BYTES;
use crate::error::{Error, Result, quote};
pub use search::Search;

#[derive(Default)]
pub struct Regexp {
    program: Vec<Op>,
    /// By their source.
    classes: IndexMap<String, Class>,
    forks: usize,
    /// Two for each group that a back-reference names.
    slots: usize,
}

/// One instruction. A number that is not named otherwise is a place in the program.
#[derive(Clone, Copy)]
enum Op {
    /// Takes the next character, or in a look-behind the one before.
    Take {
        test: Test,
        backward: bool,
    },
    Assert(Assertion),
    /// Goes on at `first` and, if that fails, at `second`. Forks are numbered from 0.
    Fork {
        number: usize,
        first: usize,
        second: usize,
    },
    Jump(usize),
    /// Notes the position in a slot.
    Save(usize),
    /// Takes the text between the positions in `slot` and in the slot after it.
    Repeat {
        slot: usize,
        any_case: bool,
    },
    /// Runs the instructions up to `end` by themselves, and never backtracks into them.
    Nested {
        effect: Effect,
        end: usize,
    },
    Match,
}

#[derive(Clone, Copy)]
enum Test {
    Is(char),
    IsNot(char),
    Any,
    /// An index into `Regexp::classes`.
    In(usize),
}

#[derive(Clone, Copy)]
enum Effect {
    Require,
    Forbid,
    /// An atomic group, which keeps what it has matched.
    Consume,
}

struct Class {
    pattern: Rc<Pattern>,
    /// The answers so far.
    ascii: Vec<Cell<Option<bool>>>,
}

impl Regexp {
    pub fn compile(source: &str, patterns: &Patterns) -> Result<Self> {
        const FLAGS: u32 = FLAG_ONIGURUMA_MODE
            | FLAG_MULTI
            | FLAG_UNICODE
            | FLAG_IGNORE_NUMBERED_GROUPS_WHEN_NAMED_GROUPS_EXIST;
        patterns.budget.build(source.len() * 2 * size_of::<Expr>())?;
        let tree = Expr::parse_tree_with_flags(&with_rust_flags(source), FLAGS)
            .map_err(|error| invalid(source, &error.to_string()))?;
        let mut groups = Vec::new();
        collect_groups(&tree.expr, &mut groups);
        let named = (1..).zip(groups).filter(|(number, _)| tree.backrefs.contains(*number));
        let mut compiler =
            Compiler { source, patterns, groups: named.collect(), regexp: Self::default() };
        compiler.regexp.slots = 2 * compiler.groups.len();
        compiler.emit(&tree.expr, false)?;
        compiler.push(Op::Match)?;
        Ok(compiler.regexp)
    }
}

struct Compiler<'a> {
    source: &'a str,
    patterns: &'a Patterns<'a>,
    /// The groups that a back-reference names, with their numbers.
    groups: Vec<(usize, &'a Expr)>,
    regexp: Regexp,
}

impl Compiler<'_> {
    /// A look-behind is compiled `backward`: it reads from its end to its start.
    fn emit(&mut self, expr: &Expr, backward: bool) -> Result<()> {
        self.patterns.budget.step(4 + self.groups.len())?;
        let take = |test| Op::Take { test, backward };
        match expr {
            // `\K` only moves the start of what was matched.
            Expr::Empty | Expr::KeepOut => Ok(()),
            Expr::Any { newline: true, .. } => self.push(take(Test::Any)),
            Expr::Any { .. } => self.push(take(Test::IsNot('\n'))),
            Expr::Literal { val, casei } => in_order(val.chars(), backward).try_for_each(|c| {
                let escaped = || regex::escape(&c.to_string());
                let test = if *casei { self.class(&escaped(), true)? } else { Test::Is(c) };
                self.push(take(test))
            }),
            Expr::Delegate { inner, casei } => {
                let test = self.class(inner, *casei)?;
                self.push(take(test))
            }
            Expr::Assertion(assertion) if search::knows(*assertion) => {
                self.push(Op::Assert(*assertion))
            }
            Expr::ContinueFromPreviousMatchEnd => self.push(Op::Assert(Assertion::StartText)),
            Expr::Concat(parts) => {
                in_order(parts.iter(), backward).try_for_each(|part| self.emit(part, backward))
            }
            Expr::Alt(choices) => self.choose(choices, backward),
            Expr::Repeat { child, lo, hi, greedy } => {
                (0..*lo).try_for_each(|_| self.emit(child, backward))?;
                let more = (*hi != usize::MAX).then(|| hi.saturating_sub(*lo));
                self.repeat(child, more, *greedy, backward)
            }
            Expr::Group(inner) => {
                let index = self.groups.iter().position(|(_, group)| std::ptr::eq(*group, expr));
                let Some(index) = index else { return self.emit(inner, backward) };
                self.push(Op::Save(2 * index + usize::from(backward)))?;
                self.emit(inner, backward)?;
                self.push(Op::Save(2 * index + usize::from(!backward)))
            }
            Expr::Backref { group, casei } if !backward => {
                let index = self.groups.iter().position(|(number, _)| number == group);
                let index = index.ok_or_else(|| self.invalid("a back-reference names no group"))?;
                self.push(Op::Repeat { slot: 2 * index, any_case: *casei })
            }
            Expr::AtomicGroup(inner) => self.nested(inner, Effect::Consume, backward),
            Expr::LookAround(inner, kind) => match kind {
                LookAround::LookAhead => self.nested(inner, Effect::Require, false),
                LookAround::LookAheadNeg => self.nested(inner, Effect::Forbid, false),
                LookAround::LookBehind => self.nested(inner, Effect::Require, true),
                LookAround::LookBehindNeg => self.nested(inner, Effect::Forbid, true),
            },
            other => Err(self.invalid(&format!("{} is not supported", describe(other)))),
        }
    }

    fn choose(&mut self, choices: &[Expr], backward: bool) -> Result<()> {
        let Some((last, others)) = choices.split_last() else { return Ok(()) };
        let mut exits = Vec::new();
        for choice in others {
            let fork = self.reserve()?;
            self.emit(choice, backward)?;
            exits.push(self.reserve()?);
            self.fork_to_end(fork, true);
        }
        self.emit(last, backward)?;
        let end = self.end();
        exits.into_iter().for_each(|exit| self.set(exit, Op::Jump(end)));
        Ok(())
    }

    /// Up to `most` times, or any number of times.
    fn repeat(
        &mut self,
        child: &Expr,
        most: Option<usize>,
        greedy: bool,
        backward: bool,
    ) -> Result<()> {
        let (start, mut forks) = (self.end(), Vec::new());
        for _ in 0..most.unwrap_or(1) {
            forks.push(self.reserve()?);
            self.emit(child, backward)?;
        }
        if most.is_none() {
            self.push(Op::Jump(start))?;
        }
        forks.into_iter().for_each(|fork| self.fork_to_end(fork, greedy));
        Ok(())
    }

    fn nested(&mut self, inner: &Expr, effect: Effect, backward: bool) -> Result<()> {
        let start = self.reserve()?;
        self.emit(inner, backward)?;
        self.push(Op::Match)?;
        self.set(start, Op::Nested { effect, end: self.end() });
        Ok(())
    }

    fn class(&mut self, written: &str, any_case: bool) -> Result<Test> {
        self.patterns.budget.step(written.len())?;
        let source = format!("^(?{}:{})$", if any_case { "i" } else { "" }, ascii_classes(written));
        if let Some(index) = self.regexp.classes.get_index_of(&source) {
            return Ok(Test::In(index));
        }
        let pattern = self.patterns.compile(self.source, |_| source.clone())?;
        let ascii = vec![Cell::new(None); 128];
        self.patterns.budget.build(size_of::<Class>() + ascii.len() + source.len())?;
        Ok(Test::In(self.regexp.classes.insert_full(source, Class { pattern, ascii }).0))
    }

    /// Makes the instruction at `place` a choice between the next one and the present end.
    fn fork_to_end(&mut self, place: usize, next_first: bool) {
        let (number, next, end) = (self.regexp.forks, place + 1, self.end());
        let (first, second) = if next_first { (next, end) } else { (end, next) };
        self.regexp.forks += 1;
        self.set(place, Op::Fork { number, first, second });
    }

    fn end(&self) -> usize {
        self.regexp.program.len()
    }

    /// The place of an instruction that is set once its target is known.
    fn reserve(&mut self) -> Result<usize> {
        self.push(Op::Match).map(|()| self.end() - 1)
    }

    fn set(&mut self, place: usize, op: Op) {
        if let Some(reserved) = self.regexp.program.get_mut(place) {
            *reserved = op;
        }
    }

    fn push(&mut self, op: Op) -> Result<()> {
        if self.end() * size_of::<Op>() > COMPILED_PATTERN_BYTES {
            return Err(Error::limit(format!(
                "the pattern {} compiles to more than the limit of {COMPILED_PATTERN_BYTES} bytes",
                quote(self.source)
            )));
        }
        self.patterns.budget.build(2 * size_of::<Op>())?;
        self.regexp.program.push(op);
        Ok(())
    }

    fn invalid(&self, cause: &str) -> Error {
        invalid(self.source, cause)
    }
}

fn invalid(source: &str, cause: &str) -> Error {
    Error::invalid(format!(
        "regexp is invalid: the pattern {} does not compile: {}",
        quote(source),
        crate::error::printable(cause)
    ))
}

fn describe(expr: &Expr) -> &'static str {
    match expr {
        Expr::Backref { .. } => "a back-reference inside a look-behind",
        Expr::SubroutineCall(_) | Expr::BackrefWithRelativeRecursionLevel { .. } => {
            r"recursion, as with \g<name>,"
        }
        Expr::Conditional { .. } | Expr::BackrefExistsCondition { .. } => {
            "a condition, as in (?(1)a|b),"
        }
        Expr::Absent(_) => "the absence operator, (?~a),",
        Expr::GeneralNewline { .. } => r"\R",
        Expr::LiteralBytes { .. } => r"a byte above \x7F",
        Expr::AstNode(..) => "a reference to an unknown group",
        _ => "syntax that Ruby does not have",
    }
}

fn in_order<T>(
    mut items: impl DoubleEndedIterator<Item = T>,
    backward: bool,
) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || if backward { items.next_back() } else { items.next() })
}

/// The capturing groups, in the order of their numbers.
fn collect_groups<'a>(expr: &'a Expr, groups: &mut Vec<&'a Expr>) {
    if let Expr::Group(_) = expr {
        groups.push(expr);
    }
    expr.children_iter().for_each(|child| collect_groups(child, groups));
}

/// Ruby's flag `m` lets a dot match a line break, which the parser calls `s`.
fn with_rust_flags(source: &str) -> String {
    let (mut out, mut in_flags, mut is_escaped) = (String::new(), false, false);
    let mut opens_group = false;
    for c in source.chars() {
        in_flags = opens_group && c == '?' || in_flags && "imx-".contains(c);
        out.push(if in_flags && c == 'm' { 's' } else { c });
        opens_group = c == '(' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    out
}

/// Ruby's `\d`, `\s` and `\w` match only ASCII.
fn ascii_classes(class: &str) -> String {
    let (mut out, mut chars) = (String::new(), class.chars());
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        match escaped.and_then(super::patterns::ascii_class) {
            Some(class) => out.push_str(&class),
            None => out.extend([c].into_iter().chain(escaped)),
        }
    }
    out
}
