//! The only place that knows which front ends there are.

use std::str::FromStr;

use crate::budget::Budget;
use crate::error::{Error, Result, quote};
use crate::front_end::FrontEnd;
use crate::identity::{Numbering, RunNumbers};
use crate::missing::MissingFile;
use crate::plan::{Definitions, Listed, Plan};
use crate::submission::Context;
use crate::{github, gitlab, steps, stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Github,
    Gitlab,
    Steps,
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [Self::Github, Self::Gitlab, Self::Steps]
            .into_iter()
            .find(|dialect| dialect.as_str() == name);
        known.ok_or_else(|| {
            Error::invalid(format!(
                "unknown dialect {}; expected github, gitlab or steps",
                quote(name)
            ))
        })
    }
}

impl Dialect {
    /// The dialect of a stored run, if this release can read the run.
    pub fn stored(name: &str, format: i32) -> Result<Self> {
        if !(1..=stored::FORMAT).contains(&format) {
            return Err(Error::damaged(format!(
                "its run has format {format}, and this release reads 1 to {}",
                stored::FORMAT
            )));
        }
        name.parse().map_err(Error::damaged)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Gitlab => "gitlab",
            Self::Steps => "steps",
        }
    }

    pub fn context(self, text: &str, budget: &Budget) -> Result<Context> {
        let keys = match self {
            Self::Github => github::CONTEXT_KEYS,
            Self::Gitlab => gitlab::CONTEXT_KEYS,
            Self::Steps => &[],
        };
        let mut context = Context::parse(text, keys, budget)?;
        if self == Self::Gitlab {
            gitlab::variables_to_text(&mut context, text);
        }
        Ok(context)
    }

    /// What `submit` stores. The context gains what the file adds to it, such as inputs' defaults.
    pub fn plan(self, workflow: &str, context: &mut Context, budget: &Budget) -> Result<Plan> {
        match self {
            Self::Github => github::plan(workflow, context, &mut |_| RunNumbers::default(), budget),
            Self::Gitlab => gitlab::plan(workflow, context, budget),
            Self::Steps => {
                context.check_job_keys(std::iter::empty())?;
                steps::plan(&steps::spec_from_yaml(workflow, budget)?, budget)
            }
        }
        .map_err(Error::of_file)
    }

    /// Like `plan`, for a run that will be stored, and so has numbers that its file may read.
    pub fn plan_run(
        self,
        workflow: &str,
        context: &mut Context,
        numbering: Numbering,
        budget: &Budget,
    ) -> Result<Plan> {
        match self {
            Self::Github => github::plan(workflow, context, numbering, budget),
            Self::Gitlab | Self::Steps => self.plan(workflow, context, budget),
        }
        .map_err(Error::of_file)
    }

    /// Puts a run's numbers into the context that it stores, if the dialect has a place for them.
    pub fn add_numbers(self, context: &mut Context, numbers: RunNumbers) {
        if self == Self::Github {
            github::add_numbers(&mut context.values, numbers);
        }
    }

    /// The jobs that `submit` would create.
    pub fn list(self, workflow: &str, context: &str, budget: &Budget) -> Result<Vec<Listed>> {
        self.list_jobs(workflow, context, Definitions::Omit, budget)
    }

    /// The same, with each job's definition.
    pub fn list_in_full(
        self,
        workflow: &str,
        context: &str,
        budget: &Budget,
    ) -> Result<Vec<Listed>> {
        self.list_jobs(workflow, context, Definitions::Include, budget)
    }

    fn list_jobs(
        self,
        workflow: &str,
        context: &str,
        definitions: Definitions,
        budget: &Budget,
    ) -> Result<Vec<Listed>> {
        let mut context = self.context(context, budget)?;
        match self {
            Self::Github => github::list(workflow, &mut context, definitions, budget),
            Self::Gitlab => gitlab::list(workflow, &context, definitions, budget),
            Self::Steps => {
                Err(Error::invalid("a list of steps is planned with plan_batches").of_caller())
            }
        }
        .map_err(Error::of_file)
    }

    /// The called or included files that the context still lacks.
    pub fn needed_files(
        self,
        workflow: &str,
        context: &str,
        budget: &Budget,
    ) -> Result<Vec<String>> {
        let context = self.context(context, budget)?;
        match self {
            Self::Github => github::needed_files(workflow, &context, budget),
            Self::Gitlab => gitlab::needed_files(workflow, &context, budget),
            Self::Steps => Ok(Vec::new()),
        }
        .map_err(Error::of_file)
    }

    /// The same files, each in the parts that a fetch needs.
    pub fn missing_files(
        self,
        workflow: &str,
        context: &str,
        budget: &Budget,
    ) -> Result<Vec<MissingFile>> {
        let context = self.context(context, budget)?;
        match self {
            Self::Github => github::needed_files(workflow, &context, budget)
                .map(|names| names.into_iter().map(github::missing_file).collect()),
            Self::Gitlab => gitlab::missing_files(workflow, &context, budget),
            Self::Steps => Ok(Vec::new()),
        }
        .map_err(Error::of_file)
    }

    /// The front end of a stored run, on that run's context.
    pub fn open(self, context: String) -> Box<dyn FrontEnd> {
        match self {
            Self::Github => github::open(context),
            Self::Gitlab => gitlab::open(context),
            Self::Steps => steps::open(),
        }
    }
}
