//! Runs a compiled `Regexp` by backtracking, and charges for every instruction.
//!
//! No fork is tried twice at one position with the same captures. So nested repeats cost no more than
//! single ones, and a repeat that matches nothing comes to an end.

use fancy_regex::Assertion;

use super::{Effect, Op, Regexp, Test};
use crate::budget::Budget;
use crate::error::Result;

const OPS_PER_STEP: usize = 2;
/// Instructions between two charges.
const BATCH: usize = 256;

/// Keeps its memory from one text to the next.
pub struct Search<'a> {
    regexp: &'a Regexp,
    budget: &'a Budget,
    /// Instructions that have not been charged for.
    unpaid: usize,
    stack: Vec<Undo>,
    slots: Vec<Option<usize>>,
    /// For each position and fork, the era in which it was last tried.
    tried: Vec<u32>,
    /// A new era starts with each text, each nested run and each change to a capture.
    last_era: u32,
}

#[derive(Clone, Copy)]
struct Thread {
    place: usize,
    at: usize,
    era: u32,
}

enum Undo {
    Resume(Thread),
    Restore { slot: usize, position: Option<usize> },
}

impl<'a> Search<'a> {
    pub fn new(regexp: &'a Regexp, budget: &'a Budget) -> Self {
        let (stack, slots, tried) = (Vec::new(), vec![None; regexp.slots], Vec::new());
        Self { regexp, budget, unpaid: 0, stack, slots, tried, last_era: 0 }
    }

    pub fn finds(&mut self, text: &str) -> Result<bool> {
        self.budget.step(2 + self.slots.len())?;
        let cells = (text.len() + 1).saturating_mul(self.regexp.forks);
        if cells > self.tried.len() {
            self.budget.build((cells - self.tried.len()).saturating_mul(2 * size_of::<u32>()))?;
            self.tried.resize(cells, 0);
        }
        self.stack.clear();
        self.slots.fill(None);
        let is_anchored =
            matches!(self.regexp.program.first(), Some(Op::Assert(Assertion::StartText)));
        let starts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
        let era = self.new_era();
        for at in starts.take(if is_anchored { 1 } else { usize::MAX }) {
            if self.run(text, Thread { place: 0, at, era })?.is_some() {
                return self.budget.step(std::mem::take(&mut self.unpaid)).map(|()| true);
            }
        }
        self.budget.step(std::mem::take(&mut self.unpaid) / OPS_PER_STEP).map(|()| false)
    }

    /// Where the first match from this thread ends. It leaves its captures, and no forks to resume.
    fn run(&mut self, text: &str, mut thread: Thread) -> Result<Option<usize>> {
        let base = self.stack.len();
        loop {
            self.charge(1)?;
            let op = self.regexp.program.get(thread.place).copied().unwrap_or(Op::Match);
            if let Op::Match = op {
                self.charge(self.stack.len() - base)?;
                self.stack
                    .extract_if(base.., |undo| matches!(undo, Undo::Resume(_)))
                    .for_each(drop);
                return Ok(Some(thread.at));
            }
            match self.execute(op, text, thread)?.or_else(|| self.backtrack(base)) {
                Some(next) => thread = next,
                None => return Ok(None),
            }
        }
    }

    /// The thread after one instruction; `None` if it fails there.
    fn execute(&mut self, op: Op, text: &str, thread: Thread) -> Result<Option<Thread>> {
        let next = Thread { place: thread.place + 1, ..thread };
        let (before, after) = text.split_at_checked(thread.at).unwrap_or_default();
        Ok(match op {
            Op::Take { test, backward } => {
                let found =
                    if backward { before.chars().next_back() } else { after.chars().next() };
                match found {
                    Some(c) if self.passes(c, test)? => {
                        let width = c.len_utf8();
                        let at = if backward { thread.at - width } else { thread.at + width };
                        Some(Thread { at, ..next })
                    }
                    _ => None,
                }
            }
            Op::Assert(assertion) => {
                holds(assertion, before, after).unwrap_or(false).then_some(next)
            }
            Op::Fork { number, first, second } => {
                let cell = self.tried.get_mut(thread.at * self.regexp.forks + number);
                if cell.is_none_or(|era| std::mem::replace(era, thread.era) == thread.era) {
                    return Ok(None);
                }
                self.push(Undo::Resume(Thread { place: second, ..thread }))?;
                Some(Thread { place: first, ..thread })
            }
            Op::Jump(place) => Some(Thread { place, ..thread }),
            Op::Save(slot) => match self.slots.get_mut(slot).and_then(|it| it.replace(thread.at)) {
                Some(same) if same == thread.at => Some(next),
                position => {
                    self.push(Undo::Restore { slot, position })?;
                    Some(Thread { era: self.new_era(), ..next })
                }
            },
            Op::Repeat { slot, any_case } => {
                let Some(captured) = self.captured(slot, text) else { return Ok(None) };
                self.charge(captured.len() / 8)?;
                let is_same =
                    |it: &str| it == captured || any_case && it.eq_ignore_ascii_case(captured);
                let at = thread.at + captured.len();
                after.get(..captured.len()).is_some_and(is_same).then_some(Thread { at, ..next })
            }
            Op::Nested { effect, end } => {
                let (depth, era) = (self.stack.len(), self.new_era());
                let matched = self.run(text, Thread { era, ..next })?;
                let era = if self.stack.len() > depth { self.new_era() } else { thread.era };
                let at = match effect {
                    Effect::Require => matched.and(Some(thread.at)),
                    Effect::Forbid => matched.is_none().then_some(thread.at),
                    Effect::Consume => matched,
                };
                at.map(|at| Thread { place: end, at, era })
            }
            Op::Match => None,
        })
    }

    fn captured<'t>(&self, slot: usize, text: &'t str) -> Option<&'t str> {
        text.get((*self.slots.get(slot)?)?..(*self.slots.get(slot + 1)?)?)
    }

    fn passes(&self, c: char, test: Test) -> Result<bool> {
        let class = match test {
            Test::Is(wanted) => return Ok(c == wanted),
            Test::IsNot(barred) => return Ok(c != barred),
            Test::Any => return Ok(true),
            Test::In(index) => self.regexp.classes.get_index(index),
        };
        let Some((_, class)) = class else { return Ok(false) };
        let known = class.ascii.get(c as usize);
        if let Some(answer) = known.and_then(|known| known.get()) {
            return Ok(answer);
        }
        let answer = class.pattern.finds(c.encode_utf8(&mut [0; 4]), self.budget)?;
        known.inspect(|known| known.set(Some(answer)));
        Ok(answer)
    }

    /// The latest fork above `base`, with the captures as they were there.
    fn backtrack(&mut self, base: usize) -> Option<Thread> {
        while self.stack.len() > base {
            match self.stack.pop()? {
                Undo::Resume(thread) => return Some(thread),
                Undo::Restore { slot, position } => *self.slots.get_mut(slot)? = position,
            }
        }
        None
    }

    fn push(&mut self, undo: Undo) -> Result<()> {
        if self.stack.len() == self.stack.capacity() {
            self.budget.build(self.stack.capacity().max(4) * size_of::<Undo>())?;
        }
        self.stack.push(undo);
        Ok(())
    }

    /// The budget runs out long before the eras do.
    fn new_era(&mut self) -> u32 {
        self.last_era = self.last_era.wrapping_add(1);
        self.last_era
    }

    fn charge(&mut self, ops: usize) -> Result<()> {
        self.unpaid += ops;
        if self.unpaid < BATCH {
            return Ok(());
        }
        self.budget.step(std::mem::take(&mut self.unpaid) / OPS_PER_STEP)
    }
}

pub fn knows(assertion: Assertion) -> bool {
    holds(assertion, "", "").is_some()
}

/// `None` for an assertion that Ruby does not have.
fn holds(assertion: Assertion, before: &str, after: &str) -> Option<bool> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_boundary = || before.ends_with(is_word) != after.starts_with(is_word);
    Some(match assertion {
        Assertion::StartText => before.is_empty(),
        Assertion::EndText => after.is_empty(),
        Assertion::EndTextIgnoreTrailingNewlines { .. } => matches!(after, "" | "\n"),
        Assertion::StartLine { .. } | Assertion::StartLineOniguruma { .. } => {
            before.is_empty() || before.ends_with('\n') && !after.is_empty()
        }
        Assertion::EndLine { .. } => after.is_empty() || after.starts_with('\n'),
        Assertion::WordBoundary => is_boundary(),
        Assertion::NotWordBoundary => !is_boundary(),
        _ => return None,
    })
}
