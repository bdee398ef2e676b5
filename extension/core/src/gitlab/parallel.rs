//! `parallel`: a matrix, a count, or the one multiplied by the other.

use std::rc::Rc;

use indexmap::IndexMap;

use super::value::{Data, ENTRY_BYTES, Value, bare};
use super::{limits, settings};
use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote};
use crate::stored::gitlab::{Identity, Variable, Variables};

/// The default is a job without `parallel`.
#[derive(Default)]
pub struct Parallel {
    /// Keyed by their values as a job's name shows them. Of two equal permutations, the later is kept.
    pub permutations: IndexMap<String, Permutation>,
    /// The number of permutations, counting repeats; 0 without a matrix.
    written: usize,
    pub count: Option<usize>,
}

pub struct Permutation {
    /// Its index in the matrix as written, from 0.
    index: usize,
    pub variables: Variables,
}

impl Parallel {
    pub fn parse(value: &Value, is_trigger: bool, budget: &Budget) -> Result<Self> {
        let (matrix, count) = match value.data {
            Data::Int(_) => (None, Some(value)),
            Data::Map(_) => parts(value)?,
            _ => return Err(value.expected("parallel", "an integer or a hash")),
        };
        if let Some(count) = count.filter(|_| is_trigger) {
            return Err(count.error("count is not allowed on a trigger job: it cannot use \"parallel: <number>\" or \"parallel:count\", only \"parallel:matrix\""));
        }
        let count = count.map(|count| parse_count(count, matrix.is_some())).transpose()?;
        let all = matrix
            .map(|matrix| permutations(matrix, count.unwrap_or(1), budget))
            .transpose()?
            .unwrap_or_default();
        let written = all.len();
        let permutations = all
            .into_iter()
            .enumerate()
            .map(|(index, variables)| (label(&variables), Permutation { index, variables }))
            .collect();
        Ok(Self { permutations, written, count })
    }

    /// The jobs that each permutation has.
    pub fn instances(&self) -> usize {
        self.count.unwrap_or(1)
    }

    pub fn jobs(&self) -> usize {
        self.permutations.len().max(1) * self.instances()
    }

    /// The permutation of the generated job at `offset`, counted from 0.
    pub fn permutation(&self, offset: usize) -> Option<(&String, &Permutation)> {
        self.permutations.get_index(offset / self.instances())
    }

    pub fn identity(&self, key: &str, offset: usize) -> Result<Identity> {
        let (permutation, instance) = (self.permutation(offset), offset % self.instances() + 1);
        let mut name =
            permutation.map_or_else(|| key.to_owned(), |(label, _)| permutation_name(key, label));
        if let Some(count) = self.count {
            name.push_str(&format!(" {instance}/{count}"));
        }
        // GitLab limits only the key. What `parallel` adds has to fit the name that a run keeps.
        check_length("the job name", key, limits::NAME_CHARS)?;
        check_length("the job name", &name, budget::NAME_CHARS)?;
        let index = permutation.map_or(0, |(_, permutation)| permutation.index) * self.instances()
            + instance;
        let is_parallel = permutation.is_some() || self.count.is_some();
        Ok(Identity {
            name: name.into(),
            node: is_parallel.then_some((index, self.written.max(1) * self.instances())),
            count: permutation.and(self.count).map(|count| (instance, count)),
        })
    }
}

pub fn check_length(what: &str, name: &str, most: usize) -> Result<()> {
    if name.len() <= most || name.chars().nth(most).is_none() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{what} {} is too long (maximum is {most} characters); it has {}",
        quote(name),
        name.chars().count()
    )))
}

fn parse_count(count: &Value, has_matrix: bool) -> Result<usize> {
    let limit = limits::PARALLEL_JOBS;
    match count.data {
        Data::Int(found) if has_matrix && found > limit as i64 => Err(count.error(format!(
            "parallel config generates too many jobs (maximum is {limit}); \
             count must be less than or equal to {limit}, found {found}"
        ))),
        _ => settings::bounded(count, "parallel:count", 1, limit),
    }
}

pub fn permutation_name(key: &str, label: &str) -> String {
    format!("{key}: [{label}]")
}

pub fn label(permutation: &Variables) -> String {
    permutation.values().map(|variable| &*variable.value).collect::<Vec<_>>().join(", ")
}

/// The `matrix` and `count` of a `parallel` map, on a job or in a need.
pub fn parts(parallel: &Value) -> Result<(Option<&Value>, Option<&Value>)> {
    let map = parallel.map("parallel")?;
    let keys = parallel.check_keys("parallel", &["matrix", "count"]);
    if !map.contains_key("matrix") && !map.contains_key("count") {
        let mut error = parallel
            .error("parallel config missing required keys: matrix; give `matrix`, `count` or both");
        error.problems.extend(keys.err().into_iter().flat_map(|error| error.problems));
        return Err(error);
    }
    keys.map(|()| (parallel.get("matrix"), parallel.get("count")))
}

/// A key of a matrix entry, and its values.
type Axis<'a> = (&'a Rc<str>, Vec<Rc<str>>);

/// The cross products of a matrix, if `count` jobs for each stay within the limit.
pub fn permutations(matrix: &Value, count: usize, budget: &Budget) -> Result<Vec<Variables>> {
    let entries =
        matrix.as_list().ok_or_else(|| matrix.expected("parallel:matrix", "an array of hashes"))?;
    let entries = entries.iter().map(axes).collect::<Result<Vec<_>>>()?;
    let size = |axes: &[Axis]| {
        axes.iter().fold(1_usize, |size, (_, values)| size.saturating_mul(values.len()))
    };
    let total = entries.iter().fold(0_usize, |total, axes| total.saturating_add(size(axes)));
    if total == 0 {
        return Err(
            matrix.error("parallel:matrix generates no jobs; give every key at least one value")
        );
    }
    if total.saturating_mul(count) > limits::PARALLEL_JOBS {
        let times = if count > 1 { format!(" times a count of {count}") } else { String::new() };
        return Err(matrix.error(format!("parallel:matrix config generates too many jobs (maximum is {}); found {total} permutations{times}", limits::PARALLEL_JOBS)));
    }
    let mut all = Vec::with_capacity(total);
    for axes in &entries {
        let size = size(axes);
        for index in 0..size {
            let (mut permutation, mut stride) = (Variables::with_capacity(axes.len()), size);
            for (name, values) in axes {
                stride /= values.len();
                let value = values.get(index / stride % values.len()).cloned().unwrap_or_default();
                budget.build(ENTRY_BYTES + name.len() + value.len())?;
                permutation.insert(Rc::clone(name), Variable::new(value));
            }
            all.push(permutation);
        }
    }
    Ok(all)
}

fn axes(entry: &Value) -> Result<Vec<Axis<'_>>> {
    let map =
        entry.as_map().ok_or_else(|| entry.expected("parallel:matrix", "an array of hashes"))?;
    if map.is_empty() {
        return Err(entry
            .error("an entry of parallel:matrix requires at least 1 item; found an empty hash"));
    }
    let text = |name: &str, value: &Value| {
        match &value.data {
        Data::Text(text) => Ok(text.clone()),
        Data::Int(number) => Ok(number.to_string().into()),
        _ => Err(value.error(format!(
            "parallel:matrix variables should be a hash of key value pairs, each value a string or an integer; {} has {}. \
             A value such as 3.10 or true must be quoted: put it in quotes",
            bare(name),
            value.describe()
        ))),
    }
    };
    map.iter()
        .map(|(name, values)| {
            Ok((
                name,
                values
                    .one_or_many()
                    .iter()
                    .map(|value| text(name, value))
                    .collect::<Result<_>>()?,
            ))
        })
        .collect()
}
