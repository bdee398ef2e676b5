//! Reads JSON one value at a time, knowing each value's path. No tree is built, since one would
//! take ten times the memory of the workspaces that it describes.

use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote, suggest};
use crate::wording::syntax;

#[derive(Clone, Copy)]
pub enum Path<'a> {
    Spec,
    Key(&'a Path<'a>, &'a str),
    /// From 1.
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spec => f.write_str("the spec"),
            Self::Key(Self::Spec, key) => f.write_str(key),
            Self::Key(parent, key) => write!(f, "{parent}.{key}"),
            Self::Item(parent, number) => write!(f, "{parent}[{number}]"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// Valid JSON, with no space around it. An absent value reads as `null`.
    pub text: &'a str,
    pub path: Path<'a>,
    pub budget: &'a Budget,
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str, path: Path<'a>, budget: &'a Budget) -> Result<Self> {
        budget::within(&format!("bytes in {path}"), text.len(), budget::CONTEXT_BYTES)?;
        let raw: &RawValue =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                Error::invalid(format!("{path} is not valid JSON: {}", syntax(&error)))
            })?;
        Ok(Self { text: raw.get(), path, budget })
    }

    pub fn error(&self, problem: impl fmt::Display) -> Error {
        Error::invalid(format!("{}: {problem}", self.path))
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.text.chars().next() {
            Some('n') => return self.error(format!("missing; expected {what}")),
            Some('{') => "an object".to_owned(),
            Some('[') => "an array".to_owned(),
            Some('"') => format!("the string {}", quote(self.text.trim_matches('"'))),
            _ => self.text.chars().take(40).collect(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    /// A null counts as absent.
    pub fn optional<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        (self.text != "null").then(|| read(self)).transpose()
    }

    pub fn boolean(&self) -> Result<bool> {
        self.text.parse().map_err(|_| self.expected("true or false"))
    }

    /// The text of an object that is kept as it is.
    pub fn object(&self) -> Result<&'a str> {
        self.text.starts_with('{').then_some(self.text).ok_or_else(|| self.expected("an object"))
    }

    pub fn number(&self, what: &str, accepts: impl Fn(f64) -> bool) -> Result<f64> {
        self.text.parse().ok().filter(|&number| accepts(number)).ok_or_else(|| self.expected(what))
    }

    /// `2.0` counts, and one outside `u32` gives the nearest that is inside.
    pub fn integer(&self, what: &str, accepts: impl Fn(f64) -> bool) -> Result<u32> {
        Ok(self.number(what, |number| number.trunc() == number && accepts(number))? as u32)
    }

    pub fn string(&self) -> Result<String> {
        self.budget.build(self.text.len() + size_of::<String>())?;
        match serde_json::from_str::<String>(self.text) {
            Err(_) if self.text.starts_with('"') => {
                Err(self.error("expected whole characters, found half a surrogate pair"))
            }
            Err(_) => Err(self.expected("a string")),
            Ok(text) if text.is_empty() => {
                Err(self.error("expected some text, found an empty string"))
            }
            Ok(text) if text.contains('\0') => {
                Err(self.error("holds the character \\u0000, which Postgres cannot store"))
            }
            Ok(text) => Ok(text),
        }
    }

    pub fn word<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let word = self.string()?;
        let choice = choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
        choice.ok_or_else(|| {
            self.error(format!(
                "unknown value {}; {}",
                quote(&word),
                suggest(&word, choices.iter().map(|(name, _)| *name))
            ))
        })
    }

    pub fn items<T>(&self, what: &str, mut read: impl FnMut(&Json) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.members('[', what, |_, text| {
            self.budget.build(size_of::<T>())?;
            items.push(read(&Json {
                text,
                path: Path::Item(&self.path, items.len() + 1),
                budget: self.budget,
            })?);
            Ok(())
        })?;
        Ok(items)
    }

    /// The values of an object that may have no other keys.
    pub fn only<const N: usize>(&self, keys: [&'static str; N]) -> Result<[Json<'_>; N]> {
        self.fields(keys, |key| {
            let shown = quote(key);
            let path = Path::Key(&self.path, shown.trim_matches('"'));
            Err(Error::invalid(format!("{path}: unknown key; {}", suggest(key, keys))))
        })
    }

    /// The values of an object whose other keys are someone else's.
    pub fn among<const N: usize>(&self, keys: [&'static str; N]) -> Result<[Json<'_>; N]> {
        self.fields(keys, |_| Ok(()))
    }

    fn fields<const N: usize>(
        &self,
        keys: [&'static str; N],
        other: impl Fn(&str) -> Result<()>,
    ) -> Result<[Json<'_>; N]> {
        let mut fields = keys.map(|key| Json {
            text: "null",
            path: Path::Key(&self.path, key),
            budget: self.budget,
        });
        self.members('{', "an object", |key, text| {
            match keys.iter().zip(&mut fields).find(|(known, _)| **known == key) {
                Some((_, field)) => field.text = text,
                None => other(key)?,
            }
            Ok(())
        })?;
        Ok(fields)
    }

    fn members(
        &self,
        opening: char,
        what: &str,
        mut visit: impl FnMut(&str, &'a str) -> Result<()>,
    ) -> Result<()> {
        if !self.text.starts_with(opening) {
            return Err(self.expected(what));
        }
        let mut outcome = Ok(());
        let members = Members(|key: &str, text| {
            outcome = self.budget.step(1).and_then(|()| visit(key, text));
            outcome.is_ok()
        });
        let walked = serde_json::Deserializer::from_str(self.text).deserialize_any(members);
        outcome?;
        walked.map_err(|error| self.error(syntax(&error)))
    }
}

/// Calls its function with each key (empty in an array) and value, until that returns false.
struct Members<F>(F);

impl<'de, F: FnMut(&str, &'de str) -> bool> Members<F> {
    fn visit<E: de::Error>(
        &mut self,
        key: &str,
        value: &'de RawValue,
    ) -> std::result::Result<(), E> {
        if self.0(key, value.get()) { Ok(()) } else { Err(E::custom("stopped")) }
    }
}

impl<'de, F: FnMut(&str, &'de str) -> bool> Visitor<'de> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> std::result::Result<(), A::Error> {
        while let Some(value) = items.next_element()? {
            self.visit("", value)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> std::result::Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, _>()? {
            self.visit(&key, value)?;
        }
        Ok(())
    }
}
