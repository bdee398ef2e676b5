//! Finds and replaces `$[[ … ]]` in keys and values, for inputs and for a need's matrix values.

use std::rc::Rc;

use super::value::{Data, ENTRY_BYTES, Map, Value, check_depth};
use crate::budget::Budget;
use crate::error::Result;
use crate::submission::to_json;

/// A text cut around its first placeholder.
pub struct Split<'a> {
    pub before: &'a str,
    /// With its brackets.
    pub written: &'a str,
    /// Without its brackets and the spaces inside them.
    pub expression: &'a str,
    pub after: &'a str,
}

pub fn split(text: &str) -> Option<Split<'_>> {
    let (before, rest) = text.split_at(text.find("$[[")?);
    let inside = rest.strip_prefix("$[[")?;
    let mut end = inside.find("]]")?;
    // In `$[[inputs.list[0]]]`, the first of the three brackets closes the index.
    let (head, tail) = inside.split_at(end);
    if head.rfind('[') > head.rfind(']') && tail.starts_with("]]]") {
        end += 1;
    }
    let (written, after) = rest.split_at("$[[".len() + end + "]]".len());
    Some(Split { before, written, expression: inside.split_at(end).0.trim(), after })
}

/// Replaces each placeholder with what `lookup` gives for its expression; `None` leaves it alone.
pub fn replace(
    value: &Value,
    lookup: &dyn Fn(&str) -> Result<Option<Value>>,
    budget: &Budget,
) -> Result<Value> {
    Replacer { lookup, budget }.value(value, 0)
}

struct Replacer<'a> {
    lookup: &'a dyn Fn(&str) -> Result<Option<Value>>,
    budget: &'a Budget,
}

impl Replacer<'_> {
    fn value(&self, value: &Value, depth: usize) -> Result<Value> {
        let data = self.data(&value.data, depth).map_err(|error| value.origin.locate(error))?;
        Ok(value.with(data))
    }

    fn data(&self, data: &Data, depth: usize) -> Result<Data> {
        check_depth(depth)?;
        self.budget.build(ENTRY_BYTES)?;
        let items = |items: &[Value]| -> Result<Rc<[Value]>> {
            items.iter().map(|item| self.value(item, depth + 1)).collect()
        };
        Ok(match data {
            Data::Text(text) => match self.whole(text)? {
                Some(found) => {
                    found.charge(depth, self.budget)?;
                    found.data
                }
                None => Data::Text(self.splice(text)?),
            },
            Data::List(list) => Data::List(items(list)?),
            Data::Reference(path) => Data::Reference(items(path)?),
            Data::Map(map) => {
                let entry = |(key, value): (&Rc<str>, &Value)| {
                    let key = self.splice(key).map_err(|error| value.origin.locate(error))?;
                    Ok((key, self.value(value, depth + 1)?))
                };
                Data::Map(Rc::new(map.iter().map(entry).collect::<Result<Map>>()?))
            }
            scalar => scalar.clone(),
        })
    }

    /// The value, with its type, of a text that is one placeholder and nothing else.
    fn whole(&self, text: &str) -> Result<Option<Value>> {
        match split(text) {
            Some(Split { before: "", after: "", expression, .. }) => (self.lookup)(expression),
            _ => Ok(None),
        }
    }

    fn splice(&self, text: &Rc<str>) -> Result<Rc<str>> {
        self.budget.step(text.len() / 8)?;
        if split(text).is_none() {
            return Ok(text.clone());
        }
        self.budget.build(text.len())?;
        let (mut spliced, mut rest) = (String::new(), &**text);
        while let Some(Split { before, written, expression, after }) = split(rest) {
            spliced.push_str(before);
            match (self.lookup)(expression)? {
                Some(found) => {
                    found.charge(0, self.budget)?;
                    spliced.push_str(&self::text(&found));
                }
                None => spliced.push_str(written),
            }
            rest = after;
        }
        Ok((spliced + rest).into())
    }
}

/// A value as it stands inside a text.
pub fn text(value: &Value) -> Rc<str> {
    value.scalar().unwrap_or_else(|| inspect(value).into())
}

/// JSON, with an array spaced as Ruby writes it.
fn inspect(value: &Value) -> String {
    match value.as_list() {
        Some(items) => format!("[{}]", items.iter().map(inspect).collect::<Vec<_>>().join(", ")),
        None => to_json(value),
    }
}
