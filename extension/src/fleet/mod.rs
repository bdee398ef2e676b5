//! What an operator sets for the whole fleet: limits, weights, and which runners are draining.

pub mod draining;
pub mod gates;
pub mod limits;
mod settings;
mod tally;

pub use settings::Settings;
pub use tally::{Refused, Tally};
