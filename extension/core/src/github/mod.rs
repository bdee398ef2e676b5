//! The GitHub Actions front end.
//!
//! A file is read into a `workflow` of `job`s, whose keys are `field`s that may hold `expression`s,
//! and the `library` loads what they call. The `planner` evaluates those into a plan, and `run`
//! answers the engine from the `texts` that the plan stored. Whether an event starts the file at
//! all is a separate question, for `triggers`.

mod condition;
mod document;
mod expression;
mod field;
mod frame;
mod identity;
mod interface;
mod job;
mod library;
mod limits;
mod matrix;
mod needs;
mod payload;
mod placement;
mod planner;
mod reader;
mod run;
mod settings;
mod shape;
mod standalone;
mod strategy;
mod submit;
mod texts;
mod triggers;
mod workflow;

pub use identity::add_numbers;
pub use library::missing_file;
pub use run::open;
pub use standalone::{evaluate, expand_matrix, interpolate, step_condition};
pub use submit::{list, needed_files, plan};
pub use triggers::{Due, Verdict, schedules, triggered};

/// The keys of a context, besides `files` and `pack`.
pub const CONTEXT_KEYS: &[&str] = &[
    "github",
    "inputs",
    "vars",
    "protected_environments",
    "retry",
    "changes",
    "path",
    "durations",
];
