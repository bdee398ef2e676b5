//! The patterns of `branches`, `tags`, `paths` and `workflows`. They are no ordinary globs: `?` and
//! `+` repeat the character before them, as in a regular expression.

use std::cell::OnceCell;

use crate::automaton::{self, Automaton};
use crate::budget::Budget;
use crate::error::{Error, Result, quote};

/// What compiling any pattern costs, on top of the charge for its size.
const COMPILE_STEPS: usize = 10_000;

pub struct Filter {
    /// As the file has it, such as `paths-ignore`.
    pub key: &'static str,
    pub patterns: Vec<Pattern>,
}

impl Filter {
    pub fn ignores(&self) -> bool {
        self.key.ends_with("-ignore")
    }

    /// Whether the name passes, and the last pattern that matches it, which is the one that decides.
    pub fn admits(&self, name: &str, budget: &Budget) -> Result<(bool, Option<&str>)> {
        for pattern in self.patterns.iter().rev() {
            if pattern.matches(name, budget)? {
                let selects = !pattern.written.starts_with('!');
                return Ok((selects != self.ignores(), Some(&pattern.written)));
            }
        }
        Ok((self.ignores(), None))
    }
}

/// Most names differ from a pattern in its plain start or end, so it is compiled only when needed.
#[derive(Default)]
pub struct Pattern {
    written: String,
    regex: String,
    has_wildcard: bool,
    start: String,
    end: String,
    compiled: OnceCell<Box<Automaton>>,
}

impl Pattern {
    pub fn parse(written: &str, budget: &Budget) -> Result<Self> {
        automaton::admit(written, budget)?;
        budget.build(size_of::<Self>() + 12 * written.len())?;
        let mut pattern = Self { written: written.to_owned(), ..Self::default() };
        match pattern.translate(written.strip_prefix('!').unwrap_or(written)) {
            Ok(()) => Ok(pattern),
            Err(fault) => Err(Error::invalid(format!("the pattern {} {fault}", quote(written)))),
        }
    }

    fn translate(&mut self, source: &str) -> std::result::Result<(), &'static str> {
        if source.is_empty() {
            return Err("has nothing after its !");
        }
        let (mut chars, mut at_folder, mut repeatable) = (source.chars(), true, false);
        while let Some(c) = chars.next() {
            let rest = chars.as_str();
            let folders = rest.strip_prefix("*/").filter(|after| !after.starts_with(['?', '+']));
            match (c, folders) {
                ('*', Some(after)) if at_folder => {
                    self.wildcard("(?:.*/)?");
                    chars = after.chars();
                    continue;
                }
                ('*', _) if rest.starts_with('*') => {
                    self.wildcard(".*");
                    chars.next();
                }
                ('*', _) => self.wildcard("[^/]*"),
                ('?', _) if self.regex.is_empty() => self.wildcard("[^/]"),
                ('+', _) if self.regex.is_empty() => self.plain(c),
                ('?' | '+', _) if repeatable => {
                    if !self.has_wildcard {
                        self.start.pop();
                    }
                    self.wildcard(c.encode_utf8(&mut [0; 4]));
                }
                ('?' | '+', _) => {
                    return Err("has a ? or + after *, ? or +; these repeat the character before \
                                them, so write \\? or \\+ for the sign itself");
                }
                ('[', _) => {
                    let (set, after) = rest.split_once(']').ok_or("has a [ that is not closed")?;
                    if !is_set(set.as_bytes()) {
                        return Err("has brackets that are not a list of letters, digits and \
                                    ranges such as a-z; write \\[ for the bracket itself");
                    }
                    self.wildcard(&format!("[{set}]"));
                    chars = after.chars();
                }
                ('\\', _) => self.plain(chars.next().ok_or("ends in a \\ that escapes nothing")?),
                _ => self.plain(c),
            }
            (at_folder, repeatable) = (c == '/', !matches!(c, '*' | '?' | '+'));
        }
        Ok(())
    }

    fn plain(&mut self, c: char) {
        self.regex.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
        if self.has_wildcard { &mut self.end } else { &mut self.start }.push(c);
    }

    fn wildcard(&mut self, regex: &str) {
        self.regex.push_str(regex);
        self.has_wildcard = true;
        self.end.clear();
    }

    fn matches(&self, name: &str, budget: &Budget) -> Result<bool> {
        budget.step(1 + self.written.len() / 64)?;
        if !self.has_wildcard {
            return Ok(name == self.start);
        }
        if !name.starts_with(&self.start) || !name.ends_with(&self.end) {
            return Ok(false);
        }
        let compiled = match self.compiled.get() {
            Some(compiled) => compiled,
            None => {
                budget.step(COMPILE_STEPS)?;
                let regex = format!("(?s)^{}$", self.regex);
                let compiled = Automaton::compile(&regex, &self.written, budget)?;
                self.compiled.get_or_init(|| Box::new(compiled))
            }
        };
        compiled.finds(name, budget)
    }
}

/// Whether this may stand between brackets.
fn is_set(mut set: &[u8]) -> bool {
    let is_range = |from: u8, to: u8| {
        let both = |is: fn(&u8) -> bool| is(&from) && is(&to);
        from <= to && (both(u8::is_ascii_digit) || both(u8::is_ascii_alphabetic))
    };
    loop {
        set = match set {
            [from, b'-', to, rest @ ..] if is_range(*from, *to) => rest,
            [one, rest @ ..] if one.is_ascii_alphanumeric() || *one == b'_' => rest,
            _ => return false,
        };
        if set.is_empty() {
            return true;
        }
    }
}
