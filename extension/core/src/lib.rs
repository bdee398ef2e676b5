//! Everything legwork decides, as plain Rust with no database and no I/O.
//!
//! Three front ends (`github`, `gitlab`, `steps`) turn a submission into one kind of `plan`.
//! The `engine` runs a plan, and asks its front end whenever a node's predecessors have ended.

mod automaton;
pub mod batching;
pub mod budget;
pub mod critical_path;
pub mod dialect;
pub mod durations;
pub mod engine;
pub mod error;
pub mod estimate;
pub mod exit_code;
pub mod front_end;
pub mod github;
pub mod gitlab;
pub mod identity;
pub mod missing;
pub mod mistakes;
pub mod outputs;
pub mod payload;
pub mod plan;
pub mod steps;
pub mod stored;
pub mod submission;
pub mod wording;
pub mod yaml;
