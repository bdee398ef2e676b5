//! A job's evaluated `strategy`, and each leg's part in it.

use super::document;
use super::expression::Value;
use super::field::Field;
use super::limits::NAME_UNITS;
use super::matrix::{self, Combination, Source};
use crate::budget::Budget;
use crate::error::Result;
use crate::payload;
use crate::stored::github::LegData;
use crate::submission::to_json;

pub struct Strategy {
    pub combinations: Vec<Combination>,
    /// `None` if the job does not give it, as is `max_parallel`.
    fail_fast: Option<bool>,
    max_parallel: Option<u32>,
}

impl Strategy {
    pub fn evaluate(field: Option<&Field>, contexts: &[Value], budget: &Budget) -> Result<Self> {
        let written = field.and_then(|field| document::get(&field.node, "matrix"));
        let convert = |strategy: &Value| {
            let combinations = match strategy.get("matrix") {
                Some(matrix) => matrix::expand(matrix, Source(written), budget)?,
                None => vec![Combination::default()],
            };
            Ok(Self {
                combinations,
                fail_fast: strategy.get("fail-fast").map(Value::is_truthy),
                max_parallel: strategy.get("max-parallel").map(|limit| limit.number() as u32),
            })
        };
        field.map_or_else(
            || convert(&Value::Null),
            |field| field.evaluate(contexts, budget, convert),
        )
    }

    /// The data of the leg with this index.
    pub fn leg(&self, index: u32) -> LegData {
        let Self { fail_fast, max_parallel, .. } = *self;
        LegData { index, total: self.combinations.len() as u32, fail_fast, max_parallel }
    }
}

impl LegData {
    pub(super) fn fails_fast(self) -> bool {
        self.fail_fast.unwrap_or(true)
    }

    /// The most legs that may run at once.
    pub(super) fn cap(self) -> Option<u32> {
        self.max_parallel.filter(|limit| *limit > 0)
    }

    pub(super) fn strategy(self, has_matrix: bool) -> payload::Strategy {
        payload::Strategy {
            fail_fast: self.fails_fast(),
            job_index: self.index,
            job_total: self.total,
            max_parallel: self.cap().filter(|_| has_matrix).unwrap_or(self.total),
        }
    }

    /// The `strategy` context of expressions.
    pub(super) fn context(self, has_matrix: bool) -> Value {
        let (strategy, number) = (self.strategy(has_matrix), |n: u32| Value::Number(n.into()));
        Value::object([
            ("fail-fast", Value::Bool(strategy.fail_fast)),
            ("job-index", number(strategy.job_index)),
            ("job-total", number(strategy.job_total)),
            ("max-parallel", number(strategy.max_parallel)),
        ])
    }
}

impl Combination {
    pub fn json(&self, budget: &Budget) -> Result<Option<String>> {
        let json = self.values.entries().map(|_| to_json(&self.values));
        budget.build(json.as_ref().map_or(0, String::len))?;
        Ok(json)
    }

    /// `base (v1, v2)`, cut to the length that GitHub shows.
    pub fn default_name(&self, base: &str) -> String {
        let mut listed = String::new();
        self.values.children().take(self.named).for_each(|value| list_scalars(value, &mut listed));
        let name = if listed.is_empty() { base.to_owned() } else { format!("{base} ({listed})") };
        if name.encode_utf16().nth(NAME_UNITS).is_none() {
            return name;
        }
        let mut units = 0;
        let fits = |c: &char| {
            units += c.len_utf16();
            units <= NAME_UNITS - "...".len()
        };
        name.chars().take_while(fits).chain("...".chars()).collect()
    }
}

fn list_scalars(value: &Value, listed: &mut String) {
    if !value.is_scalar() {
        return value.children().for_each(|child| list_scalars(child, listed));
    }
    let text = value.text();
    if !listed.is_empty() && !text.is_empty() {
        listed.push_str(", ");
    }
    listed.push_str(&text);
}
