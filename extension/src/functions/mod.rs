//! The SQL functions that are written in Rust.

mod claiming;
mod completing;
mod control;
mod fleet;
mod planning;
mod stored;
mod submitting;
mod sweeping;
