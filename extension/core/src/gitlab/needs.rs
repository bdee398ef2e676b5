//! `needs` as written, with its `$[[ matrix.X ]]` and `$[[ count.INDEX ]]`.

use std::cell::Cell;
use std::rc::Rc;

use super::parallel;
use super::placeholders::{self, Split};
use super::value::{Data, Origin, Value, bare};
use crate::budget::Budget;
use crate::error::{Error, Result, quote, suggest};
use crate::stored::gitlab::Variables;

const INDEX: &str = "count.INDEX";

pub struct Needs {
    pub written: Value,
    /// Those on jobs of this pipeline. The others are only for the runner.
    pub entries: Vec<Need>,
    pub has_external: bool,
    /// They name no job, only a project whose status is mirrored. A trigger job then waits for its stage.
    pub only_mirror: bool,
    /// They differ between the permutations of the job that has them.
    pub uses_matrix: bool,
}

pub struct Need {
    pub origin: Origin,
    pub job: Rc<str>,
    pub artifacts: bool,
    pub optional: bool,
    /// The permutations to pick, by their values as a name shows them.
    pub matrix: Option<Vec<String>>,
    pub count: Option<Count>,
}

/// The instance to pick in each permutation.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Fixed(i64),
    /// The one with the same number as the job that needs it.
    Paired,
}

impl Needs {
    pub fn parse(written: &Value, budget: &Budget) -> Result<Self> {
        let items = match written.data {
            Data::Map(_) => vec![written],
            Data::List(_) => written.flattened("needs")?,
            _ => {
                return Err(written.error(format!(
                    "needs can only be a hash or an array; found {}",
                    written.describe()
                )));
            }
        };
        let (mut entries, mut has_external, uses_matrix) = (Vec::new(), false, Cell::new(false));
        for item in items.into_iter().filter(|item| !item.is_null()) {
            if item.get("project").or(item.get("pipeline")).is_some() {
                item.check_keys(
                    "need",
                    &["project", "pipeline", "job", "ref", "artifacts", "optional"],
                )?;
                has_external = true;
                scan(item, &uses_matrix, budget)?;
                continue;
            }
            scan(&without_count(item), &uses_matrix, budget)?;
            entries.push(Need::parse(item, budget)?);
        }
        let only_mirror = has_external && entries.is_empty() && mirrors(written) > 0;
        Ok(Self {
            written: written.clone(),
            entries,
            has_external,
            only_mirror,
            uses_matrix: uses_matrix.get(),
        })
    }

    pub fn is_paired(&self) -> bool {
        self.entries.iter().any(|need| need.count == Some(Count::Paired))
    }

    /// The same needs, with this permutation's values for `$[[ matrix.X ]]`.
    pub fn for_permutation(&self, matrix: Option<&Variables>, budget: &Budget) -> Result<Self> {
        let lookup = |expression: &str| {
            let Some(name) = matrix_key(expression) else { return Ok(None) };
            let Some(variable) = matrix.and_then(|matrix| matrix.get(name)) else {
                let advice = suggest(name, matrix.into_iter().flatten().map(|(name, _)| &**name));
                return Err(Error::invalid(format!(
                    "'{}' does not exist in matrix configuration; {advice}",
                    bare(name)
                )));
            };
            Ok(Some(self.written.with(Data::Text(variable.value.clone()))))
        };
        Self::parse(&placeholders::replace(&self.written, &lookup, budget)?, budget)
    }
}

/// How many of these needs are a `pipeline` with no `job`.
pub fn mirrors(written: &Value) -> usize {
    let items = written.as_list().and_then(|_| written.flattened("needs").ok());
    let is_mirror = |need: &&Value| need.get("pipeline").is_some() && need.get("job").is_none();
    items.unwrap_or_else(|| vec![written]).into_iter().filter(is_mirror).count()
}

fn matrix_key(expression: &str) -> Option<&str> {
    let is_key = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    expression.strip_prefix("matrix.").filter(is_key)
}

fn without_count(need: &Value) -> Value {
    let filter = need.get("parallel").and_then(Value::as_map);
    let Some((mut keys, mut filter)) = need.as_map().cloned().zip(filter.cloned()) else {
        return need.clone();
    };
    filter.shift_remove("count");
    keys.entry("parallel".into()).and_modify(|parallel| *parallel = parallel.with_map(filter));
    need.with_map(keys)
}

/// Notes a use of `$[[ matrix.X ]]`. Refuses `$[[ count.INDEX ]]`, which only a need's `count` may be.
fn scan(value: &Value, uses_matrix: &Cell<bool>, budget: &Budget) -> Result<()> {
    let note = |expression: &str| {
        if expression.starts_with("count.") {
            return Err(Error::invalid(format!(
                "found {} in a need; the only such expression is $[[ {INDEX} ]], as the whole of `parallel:count`",
                quote(expression)
            )));
        }
        uses_matrix.set(uses_matrix.get() || matrix_key(expression).is_some());
        Ok(None)
    };
    placeholders::replace(value, &note, budget).map(drop)
}

impl Need {
    fn parse(item: &Value, budget: &Budget) -> Result<Self> {
        let job = match &item.data {
            Data::Text(job) => job,
            Data::Map(_) => {
                item.check_keys("need", &["job", "artifacts", "optional", "parallel"])?;
                item.get("job")
                    .ok_or_else(|| item.error("a need's job can't be blank; name it under `job`"))?
                    .text("a need's job")?
            }
            _ => {
                return Err(item.error(format!(
                    "a need has an unsupported type; expected a job's name or a hash, found {}",
                    item.describe()
                )));
            }
        };
        let filter = item.read("parallel", |filter| match filter.data {
            Data::Int(_) => Err(filter.error("a need cannot use \"parallel: <number>\"; leave it out to need every instance, or write \"parallel: {count: N}\" for the Nth")),
            _ => parallel::parts(filter),
        })?;
        let (matrix, count) = filter.unwrap_or_default();
        let matrix = matrix.map(|matrix| parallel::permutations(matrix, 1, budget)).transpose()?;
        Ok(Self {
            origin: item.origin.clone(),
            job: job.clone(),
            artifacts: item.flag("artifacts")?.unwrap_or(true),
            optional: item.flag("optional")?.unwrap_or(false),
            matrix: matrix.map(|permutations| permutations.iter().map(parallel::label).collect()),
            count: count.map(Count::parse).transpose()?,
        })
    }
}

impl Count {
    fn parse(count: &Value) -> Result<Self> {
        match (&count.data, count.as_text().and_then(|text| placeholders::split(text))) {
            (Data::Int(index), _) => Ok(Self::Fixed(*index)),
            (_, Some(Split { before: "", expression: INDEX, after: "", .. })) => Ok(Self::Paired),
            _ => Err(count.error(format!(
                "a need's count must be an integer or '$[[ {INDEX} ]]'; found {}",
                count.describe()
            ))),
        }
    }
}
