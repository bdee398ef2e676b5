//! Expands an evaluated matrix into its combinations.

use std::rc::Rc;

use super::document;
use super::expression::caseless::Key;
use super::expression::{Object, Value};
use super::limits::{MATRIX_LEGS, MATRIX_PRODUCT};
use super::reader::{Reader, locate};
use crate::budget::Budget;
use crate::error::{Error, Result, quote, suggest};
use crate::yaml::Node;

type Axes<'a> = indexmap::IndexMap<&'a Key, &'a [Value]>;

#[derive(Default)]
pub struct Combination {
    /// The `matrix` context: a mapping, or null for a job with no matrix.
    pub values: Value,
    /// How many of the values, from the first, the leg's name lists.
    pub named: usize,
}

/// The part of the file that a value came from: the value itself, or the expression that gave it.
#[derive(Clone, Copy)]
pub struct Source<'a>(pub Option<&'a Node>);

impl Source<'_> {
    fn key(self, name: &str) -> Self {
        Self(self.0.map(|node| document::get(node, name).unwrap_or(node)))
    }

    /// An expression in a list may give several items. Then errors point at the whole list.
    fn item(self, index: usize, count: usize) -> Self {
        let items = self.0.map(document::one_or_many).filter(|items| items.len() == count);
        Self(items.and_then(|items| items.get(index)).or(self.0))
    }

    fn blame(self, error: Error) -> Error {
        locate(error, self.0.map(|node| node.at).unwrap_or_default())
    }
}

pub fn expand(matrix: &Value, source: Source, budget: &Budget) -> Result<Vec<Combination>> {
    combinations(matrix, source, budget).map_err(|error| source.blame(error))
}

fn combinations(matrix: &Value, source: Source, budget: &Budget) -> Result<Vec<Combination>> {
    let keys = matrix.entries().ok_or_else(|| wrong("the matrix", matrix, "a mapping"))?;
    if keys.is_empty() {
        return Ok(vec![Combination::default()]);
    }
    let (mut axes, mut include, mut exclude) = (Axes::new(), Vec::new(), Vec::new());
    Reader::run(budget, |reader| {
        for (key, value) in keys.iter() {
            let read = match &*key.0 {
                "include" => entries("include", value, source).map(|found| include = found),
                "exclude" => entries("exclude", value, source).map(|found| exclude = found),
                name => axis(name, value).map(|values| _ = axes.insert(key, values)),
            };
            reader.keep(read.map_err(|error| source.key(&key.0).blame(error)))?;
        }
        for (index, entry) in exclude.iter().enumerate() {
            let is_axis = |key: &Key| keys.get_key_value(key).is_some_and(|(key, _)| !is_list(key));
            for key in entry.keys().filter(|key| !is_axis(key)) {
                // The suggestion is charged, since many jobs of one file can each fail with this error.
                budget.step(64 * keys.len().min(200) * key.0.len().min(64))?;
                let names = keys.keys().filter(|key| !is_list(key)).map(|axis| &*axis.0);
                let (name, choices) = (quote(&key.0), suggest(&key.0, names));
                let message =
                    format!("the matrix's exclude names {name}, which is not an axis; {choices}");
                let written = source.key("exclude").item(index, exclude.len());
                reader.keep::<()>(Err(written.blame(Error::invalid(message))))?;
            }
        }
        Ok(())
    })?;
    let product = survivors(&axes, &exclude, budget)?;
    let legs = apply_include(product, &axes, &include, budget)?;
    if legs.is_empty() {
        return Err(Error::invalid(
            "the matrix is empty: no combinations are left after exclude and include",
        ));
    }
    Ok(legs
        .into_iter()
        .map(|(values, named)| Combination { values: Value::Object(Rc::new(values)), named })
        .collect())
}

fn is_list(key: &Key) -> bool {
    matches!(&*key.0, "include" | "exclude")
}

fn axis<'a>(name: &str, values: &'a Value) -> Result<&'a [Value]> {
    let what = || format!("the matrix axis {}", quote(name));
    match values.items() {
        Some([]) => {
            Err(Error::invalid(format!("{} is empty; expected at least one value", what())))
        }
        items => items.ok_or_else(|| wrong(&what(), values, "a list")),
    }
}

fn wrong(what: &str, found: &Value, expected: &str) -> Error {
    let advice = if matches!(found, Value::Text(text) if text.starts_with(['[', '{'])) {
        " (JSON text needs fromJSON)"
    } else {
        ""
    };
    Error::invalid(format!("{what} is {}; expected {expected}{advice}", found.describe()))
}

fn too_many(found: impl std::fmt::Display) -> Error {
    Error::limit(format!(
        "the matrix has too many combinations ({found}); the limit is {MATRIX_LEGS} legs"
    ))
}

fn entries<'a>(key: &str, list: &'a Value, matrix: Source) -> Result<Vec<&'a Object>> {
    let items =
        list.items().ok_or_else(|| wrong(&format!("the matrix's {key}"), list, "a list"))?;
    let entry = |(index, item): (usize, &'a Value)| {
        let what = || format!("entry {} of the matrix's {key}", index + 1);
        let entry = match item.entries() {
            Some(entry) if entry.is_empty() => {
                Err(Error::invalid(format!("{} is empty; expected at least one key", what())))
            }
            entry => entry.ok_or_else(|| wrong(&what(), item, "a mapping")),
        };
        entry.map_err(|error| matrix.key(key).item(index, items.len()).blame(error))
    };
    items.iter().enumerate().map(entry).collect()
}

/// The product of the axes, less what `exclude` matches. Only what survives is built.
fn survivors(axes: &Axes, exclude: &[&Object], budget: &Budget) -> Result<Vec<Object>> {
    let size = axes
        .values()
        .fold(usize::from(!axes.is_empty()), |size, values| size.saturating_mul(values.len()));
    if size > MATRIX_PRODUCT {
        return Err(too_many(format_args!("over {MATRIX_PRODUCT} before exclude")));
    }
    budget.step(size)?;
    let mut excluded = vec![false; size];
    for entry in exclude {
        for index in indexes_matching(entry, axes, budget)? {
            if let Some(flag) = excluded.get_mut(index) {
                *flag = true;
            }
        }
    }
    let kept: Vec<usize> = excluded
        .iter()
        .enumerate()
        .filter(|(_, excluded)| !**excluded)
        .map(|(index, _)| index)
        .collect();
    if kept.len() > MATRIX_LEGS {
        return Err(too_many(kept.len()));
    }
    budget.build(kept.len() * axes.len() * size_of::<(Key, Value)>())?;
    let combination = |index: usize| {
        let mut stride = size;
        let pick = |(key, values): (&&Key, &&[Value])| {
            stride /= values.len();
            ((*key).clone(), values.get(index / stride % values.len()).cloned().unwrap_or_default())
        };
        axes.iter().map(pick).collect()
    };
    Ok(kept.into_iter().map(combination).collect())
}

/// The indexes in the product that an `exclude` entry matches, found without visiting the others.
fn indexes_matching(entry: &Object, axes: &Axes, budget: &Budget) -> Result<Vec<usize>> {
    let mut indexes = vec![0];
    for (key, values) in axes {
        budget.step(4 + key.0.len() / 4 + values.len())?;
        let (wanted, mut digits) = (entry.get(*key), Vec::new());
        for (digit, value) in values.iter().enumerate() {
            if wanted.map_or(Ok(true), |wanted| matches(wanted, Some(value), budget))? {
                digits.push(digit);
            }
        }
        budget.step(indexes.len() * digits.len())?;
        indexes = indexes
            .iter()
            .flat_map(|index| digits.iter().map(move |digit| index * values.len() + digit))
            .collect();
    }
    Ok(indexes)
}

/// Each leg's values, and how many of them its name lists.
fn apply_include(
    mut product: Vec<Object>,
    axes: &Axes,
    include: &[&Object],
    budget: &Budget,
) -> Result<Vec<(Object, usize)>> {
    let mut added = Vec::new();
    for entry in include {
        let (filter, extras): (Vec<_>, Vec<_>) =
            entry.iter().partition(|(key, _)| axes.contains_key(key));
        let owned = |(key, value): &(&Key, &Value)| ((*key).clone(), (*value).clone());
        let hashing: usize = entry.keys().map(|key| 2 + key.0.len() / 4).sum();
        budget.step(hashing * product.len())?;
        let mut matched = false;
        for combination in &mut product {
            if all(filter
                .iter()
                .map(|(key, wanted)| matches(wanted, combination.get(*key), budget)))?
            {
                matched = true;
                let before = combination.len();
                combination.extend(extras.iter().map(owned));
                budget.build((combination.len() - before) * 2 * size_of::<(Key, Value)>())?;
            }
        }
        if !matched {
            added.push((filter.iter().chain(&extras).map(owned).collect(), entry.len()));
        }
    }
    if product.len() + added.len() > MATRIX_LEGS {
        return Err(too_many(product.len() + added.len()));
    }
    Ok(product.into_iter().map(|values| (values, axes.len())).chain(added).collect())
}

/// Whether each scalar in `wanted` equals what the same path reads in `found`.
fn matches(wanted: &Value, found: Option<&Value>, budget: &Budget) -> Result<bool> {
    let found = found.unwrap_or(&Value::Null);
    budget.step(wanted.cost() + found.cost())?;
    let at = |index: Value, wanted: &Value| {
        budget.step(index.cost()).and_then(|()| matches(wanted, found.index(&index), budget))
    };
    match (wanted.items(), wanted.entries()) {
        (Some(items), _) => {
            all(items.iter().enumerate().map(|(index, item)| at(Value::Number(index as f64), item)))
        }
        (_, Some(entries)) => {
            all(entries.iter().map(|(key, value)| at(Value::Text(key.0.clone()), value)))
        }
        _ => Ok(wanted.equals(found)),
    }
}

fn all(mut tests: impl Iterator<Item = Result<bool>>) -> Result<bool> {
    tests.find(|test| !matches!(test, Ok(true))).unwrap_or(Ok(true))
}
