//! How long jobs are expected to take, in seconds: as the context says, or else as was learnt.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::stored;
use crate::submission::entries;

const MOST_SECONDS: f64 = 1e9;
/// How many of the context's names are looked at for a job that is not expanded yet.
const MOST_LEGS: usize = 256;

/// What was learnt of a job is stored under this.
pub fn name_hash(name: &str) -> i64 {
    stored::hash([name])
}

/// What was learnt of all the legs of a late node is stored under this, which is no name's hash.
pub fn key_hash(key: &str) -> i64 {
    !name_hash(key)
}

/// The median of samples that come oldest first. Of two in the middle it is the older, so that one
/// odd run cannot move it even while there is only one other.
pub fn typical(samples: &[f64]) -> Option<f64> {
    let mut sorted = Vec::from_iter(samples.iter().copied().enumerate());
    sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
    let middle = sorted.get(samples.len().checked_sub(1)? / 2..=samples.len() / 2)?;
    middle.iter().min_by_key(|(age, _)| *age).map(|(_, seconds)| *seconds)
}

/// The context's `durations`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Given {
    durations: BTreeMap<String, f64>,
}

impl Given {
    pub fn of(context: &stored::Context) -> Result<Self> {
        let seconds = |value: &Value| value.as_f64().filter(|it| (0.0..=MOST_SECONDS).contains(it));
        let expected = format!("a number of seconds from 0 to {MOST_SECONDS}");
        Ok(Self { durations: entries(context, "durations", &expected, seconds)? })
    }

    /// From a run's stored context. A damaged one gives none.
    pub fn read(context: &str) -> Self {
        stored::read(context).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.durations.is_empty()
    }

    /// A placeholder stands for all the legs that will replace it.
    pub fn for_leg(&self, name: &str, key: &str, is_placeholder: bool) -> Option<f64> {
        if is_placeholder { self.for_legs_of(name, key) } else { self.for_job(name, key) }
    }

    pub fn for_job(&self, name: &str, key: &str) -> Option<f64> {
        self.durations.get(name).or_else(|| self.durations.get(key)).copied()
    }

    /// For a job that is not expanded yet: the longest among its own time and those of the names
    /// that its legs, or the jobs that it calls, would get.
    pub fn for_legs_of(&self, name: &str, key: &str) -> Option<f64> {
        let longest = |start: String| {
            let from = self.durations.range::<str, _>((Included(start.as_str()), Unbounded));
            let legs = from.take(MOST_LEGS).take_while(|(name, _)| name.starts_with(&start));
            legs.map(|(_, seconds)| *seconds).reduce(f64::max)
        };
        let starts = [format!("{name} ("), format!("{name} / "), format!("{key}/")];
        starts.into_iter().filter_map(longest).chain(self.for_job(name, key)).reduce(f64::max)
    }
}
