//! `extends`, and the deep merge that it shares with `include`.

use std::collections::HashMap;

use super::config::is_keyword;
use super::limits;
use super::value::{Data, ENTRY_BYTES, Map, Value, bare};
use crate::budget::Budget;
use crate::error::{Result, suggest};

/// Merges a file's top-level keys into `merged`.
pub fn merge_documents(merged: &mut Map, document: &Value, budget: &Budget) -> Result<()> {
    for (key, over) in document.as_map().into_iter().flatten() {
        budget.step(8 + key.len() / 8)?;
        let value = match merged.get(key) {
            Some(base) => merge(base, over, !is_keyword(key, base), budget)?,
            None => over.clone(),
        };
        merged.insert(key.clone(), value);
    }
    Ok(())
}

/// Two maps merge key by key; anything else is replaced.
fn merge(base: &Value, over: &Value, is_job: bool, budget: &Budget) -> Result<Value> {
    let (Some(base), Some(entries)) = (base.as_map(), over.as_map()) else {
        return Ok(over.clone());
    };
    budget.build((base.len() + entries.len()) * ENTRY_BYTES)?;
    let mut merged = base.clone();
    for (key, value) in entries {
        budget.step(key.len() / 8)?;
        let value = match base.get(key) {
            Some(below)
                if is_job
                    && &**key == "parallel"
                    && below.as_map().or(value.as_map()).is_some() =>
            {
                merge(&long_form(below), &long_form(value), false, budget)?
            }
            Some(below) => merge(below, value, false, budget)?,
            None => value.clone(),
        };
        merged.insert(key.clone(), value);
    }
    Ok(over.with_map(merged))
}

/// `parallel: 3` is `parallel: {count: 3}`, so it combines with a matrix.
fn long_form(parallel: &Value) -> Value {
    match parallel.data {
        Data::Int(_) => parallel.with_map(Map::from([("count".into(), parallel.clone())])),
        _ => parallel.clone(),
    }
}

pub fn resolve(document: &Value, budget: &Budget) -> Result<Value> {
    let jobs = document.map("the file")?;
    let mut extender = Extender { jobs, budget, done: HashMap::new(), chain: Vec::new() };
    let mut resolved = jobs.clone();
    for ((key, written), value) in
        jobs.iter().zip(resolved.values_mut()).filter(|((key, job), _)| !is_keyword(key, job))
    {
        *value =
            extender.job(key, written).map_err(|error| written.origin.locate(error).in_job(key))?.0;
    }
    Ok(document.with_map(resolved))
}

struct Extender<'a> {
    jobs: &'a Map,
    budget: &'a Budget,
    done: HashMap<&'a str, (Value, usize)>,
    /// The jobs whose bases are being resolved.
    chain: Vec<&'a str>,
}

impl<'a> Extender<'a> {
    /// The job merged over its bases, and the steps in its longest chain.
    fn job(&mut self, key: &'a str, job: &'a Value) -> Result<(Value, usize)> {
        let Some(extends) = job.get("extends") else { return Ok((job.clone(), 0)) };
        if let Some(done) = self.done.get(key) {
            return Ok(done.clone());
        }
        let too_deep = || {
            extends.error(format!(
                "nesting too deep in `extends`; a chain may have {} steps",
                limits::EXTENDS_STEPS
            ))
        };
        if self.chain.contains(&key) {
            let chain: Vec<String> = self.chain.iter().chain([&key]).map(|key| bare(key)).collect();
            return Err(extends.error(format!(
                "circular dependency detected in `extends`: {}",
                chain.join(" -> ")
            )));
        }
        if self.chain.len() >= limits::EXTENDS_STEPS {
            return Err(too_deep());
        }
        self.chain.push(key);
        let (mut merged, mut steps) = (job.with_map(Map::new()), 0);
        for name in extends.one_or_many() {
            let (base, below) = self.base(name)?;
            merged = merge(&merged, &base, true, self.budget)?;
            steps = steps.max(below + 1);
        }
        self.chain.pop();
        if steps > limits::EXTENDS_STEPS {
            return Err(too_deep());
        }
        let done = (merge(&merged, job, true, self.budget)?, steps);
        self.done.insert(key, done.clone());
        Ok(done)
    }

    fn base(&mut self, name: &'a Value) -> Result<(Value, usize)> {
        let key = name
            .as_text()
            .ok_or_else(|| name.expected("extends", "an array of strings or a string"))?;
        self.budget.step(8 + key.len() / 8)?;
        let Some(base) = self.jobs.get(key) else {
            let advice = suggest(
                key,
                self.jobs.iter().filter(|it| !is_keyword(it.0, it.1)).map(|it| &**it.0),
            );
            return Err(name.error(format!("unknown keys in `extends` ({}); {advice}", bare(key))));
        };
        if base.as_map().is_none() {
            return Err(name.error(format!(
                "invalid base hashes in `extends` ({}); expected a hash, found {}",
                bare(key),
                base.describe()
            )));
        }
        self.job(key, base)
    }
}
