//! The SQL functions that are written in Rust.

mod arguments;
mod claiming;
mod completing;
mod control;
mod fleet;
mod planning;
mod releasing;
mod stored;
mod submitting;
mod sweeping;
