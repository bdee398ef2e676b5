//! Runs a regular expression a byte at a time, on the budget. A search by the `regex` crate cannot
//! be interrupted, and may cost the text's length times the pattern's size.

use std::cell::RefCell;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::{start, syntax};

use crate::budget::{self, Budget, COMPILED_PATTERN_BYTES};
use crate::error::{Error, Result, quote};

/// About the bytes that parsing builds for each byte of a regular expression.
const SYNTAX_BYTES: usize = 96;

thread_local! {
    /// Kept, because a new one fills tables for UTF-8 that cost far more than a short pattern.
    static COMPILER: thompson::Compiler = {
        let config = thompson::Config::new()
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(COMPILED_PATTERN_BYTES));
        let mut compiler = thompson::Compiler::new();
        compiler.configure(config);
        compiler
    };
}

/// Bounds a pattern as it was written, and charges for translating it to a regular expression.
pub fn admit(written: &str, budget: &Budget) -> Result<()> {
    budget::within("bytes in a regular expression or glob", written.len(), budget::PATTERN_BYTES)?;
    budget.step(8 + written.len())
}

/// Its states are worked out when a search first meets them.
pub struct Automaton {
    dfa: DFA,
    cache: RefCell<Cache>,
}

impl Automaton {
    /// `written` is the pattern as messages show it.
    pub fn compile(regex: &str, written: &str, budget: &Budget) -> Result<Self> {
        // Ignoring case in a class visits each of its characters, up to a million.
        const WIDE_CLASS_STEPS: usize = 100_000;
        budget.step(wide_classes(regex) * WIDE_CLASS_STEPS)?;
        budget.build(regex.len() * SYNTAX_BYTES)?;
        let tree = syntax::parse(regex).map_err(|error| malformed(written, error))?;
        let nfa = COMPILER.with(|compiler| compiler.build_from_hir(&tree).ok()).ok_or_else(|| {
            Error::limit(format!(
                "the pattern {} compiles to more than the limit of {COMPILED_PATTERN_BYTES} bytes",
                quote(written)
            ))
        })?;
        budget.step(nfa.memory_usage() / 4)?;
        let config = DFA::config().skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa);
        let dfa = dfa.map_err(|error| malformed(written, error))?;
        let cache = dfa.create_cache();
        budget.build(size_of::<Self>() + dfa.get_nfa().memory_usage() + cache.memory_usage())?;
        Ok(Self { dfa, cache: RefCell::new(cache) })
    }

    pub fn finds(&self, text: &str, budget: &Budget) -> Result<bool> {
        budget.step(1 + text.len())?;
        let (dfa, cache) = (&self.dfa, &mut *self.cache.borrow_mut());
        let mut state = dfa.start_state(cache, &start::Config::new()).map_err(gave_up)?;
        for byte in text.bytes() {
            // A tagged state is a match or a dead end, and both end the search.
            if state.is_tagged() {
                break;
            }
            let known = dfa.next_state_untagged(cache, state, byte);
            state = if known.is_unknown() {
                let before = cache.memory_usage();
                let next = dfa.next_state(cache, state, byte).map_err(gave_up)?;
                budget.step(8 + dfa.get_nfa().states().len() / 2)?;
                budget.build(2 * cache.memory_usage().saturating_sub(before))?;
                next
            } else {
                known
            };
        }
        Ok(state.is_match() || dfa.next_eoi_state(cache, state).map_err(gave_up)?.is_match())
    }
}

/// At least the number of Unicode classes, and of ranges that end beyond ASCII.
fn wide_classes(regex: &str) -> usize {
    let ranges = regex.split('-').skip(1).filter(|end| {
        end.starts_with(|c: char| !c.is_ascii())
            || [r"\x", r"\u", r"\U"].iter().any(|escape| end.starts_with(escape))
    });
    ranges.count() + regex.matches(r"\p").count() + regex.matches(r"\P").count()
}

fn malformed(written: &str, error: impl ToString) -> Error {
    let error = error.to_string();
    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Error::invalid(format!(
        "invalid expression syntax: the pattern {} does not compile: {cause}",
        quote(written)
    ))
}

fn gave_up(error: impl std::fmt::Display) -> Error {
    Error::limit(format!("a pattern could not be matched: {error}"))
}
