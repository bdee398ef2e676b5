//! Replaces each `!reference [key, key, …]` with the value at that path.

use std::rc::Rc;

use super::config::is_keyword;
use super::value::{Data, ENTRY_BYTES, Value, bare, check_depth};
use crate::budget::Budget;
use crate::error::{Error, Result, suggest};
use crate::submission::to_json;

pub fn resolve(document: &Value, budget: &Budget) -> Result<Value> {
    let mut resolver = Resolver { document, budget, following: Vec::new() };
    let mut resolved = document.map("the file")?.clone();
    for (key, value) in &mut resolved {
        let is_job = !is_keyword(key, value);
        let name = |error: Error| if is_job { error.in_job(key) } else { error };
        if let Some(changed) =
            resolver.value(value, 1).map_err(|error| name(value.origin.locate(error)))?
        {
            *value = changed;
        }
    }
    Ok(document.with_map(resolved))
}

struct Resolver<'a> {
    document: &'a Value,
    budget: &'a Budget,
    /// The paths of the references being resolved.
    following: Vec<Rc<[Value]>>,
}

impl Resolver<'_> {
    /// `None` if the value holds no reference, so that values which jobs inherit are not copied.
    fn value(&mut self, value: &Value, depth: usize) -> Result<Option<Value>> {
        check_depth(depth)?;
        self.budget.step(4)?;
        Ok(match &value.data {
            Data::Reference(path) => Some(self.follow(value, path, depth)?),
            Data::List(items) => {
                self.all(items.iter(), depth)?.map(|items| value.with(Data::List(items.into())))
            }
            Data::Map(map) => match self.all(map.values(), depth)? {
                Some(values) => {
                    self.budget.step(map.keys().map(|key| key.len() / 8).sum())?;
                    Some(value.with_map(map.keys().cloned().zip(values).collect()))
                }
                None => None,
            },
            _ => None,
        })
    }

    fn all<'v>(
        &mut self,
        values: impl ExactSizeIterator<Item = &'v Value> + Clone,
        depth: usize,
    ) -> Result<Option<Vec<Value>>> {
        let mut copy: Option<Vec<Value>> = None;
        for (index, value) in values.clone().enumerate() {
            let Some(changed) = self.value(value, depth + 1)? else { continue };
            if copy.is_none() {
                self.budget.build(values.len() * ENTRY_BYTES)?;
            }
            if let Some(slot) =
                copy.get_or_insert_with(|| values.clone().cloned().collect()).get_mut(index)
            {
                *slot = changed;
            }
        }
        Ok(copy)
    }

    fn follow(&mut self, reference: &Value, path: &Rc<[Value]>, depth: usize) -> Result<Value> {
        let keys: Option<Vec<Rc<str>>> = path.iter().map(Value::scalar).collect();
        let keys = keys.filter(|keys| !keys.is_empty()).ok_or_else(|| {
            reference.error("!reference is not valid; it takes a list of one or more keys")
        })?;
        let written = || {
            bare(
                &to_json(&keys.iter().take(10).map(|key| bare(key)).collect::<Vec<_>>())
                    .replace(',', ", "),
            )
        };
        if self.following.iter().any(|open| Rc::ptr_eq(open, path)) {
            return Err(
                reference.error(format!("!reference {} is part of a circular chain", written()))
            );
        }
        self.following.push(path.clone());
        let mut found = self.document.clone();
        for key in &keys {
            self.budget.step(64 + key.len() / 8)?;
            if let Data::Reference(_) = found.data {
                found = self.value(&found, depth + 1)?.unwrap_or(found);
            }
            found = found.as_map().and_then(|map| map.get(key)).cloned().ok_or_else(|| {
                let advice =
                    suggest(key, found.as_map().into_iter().flatten().map(|(key, _)| &**key));
                reference.error(format!(
                    "!reference {} could not be found: there is no key {}; {advice}",
                    written(),
                    bare(key)
                ))
            })?;
        }
        let found = self.value(&found, depth + 1)?.unwrap_or(found);
        self.following.pop();
        Ok(found)
    }
}
