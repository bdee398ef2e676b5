//! The SQL functions that are written in Rust.

mod arguments;
mod children;
mod claiming;
mod claiming_many;
mod completing;
mod control;
mod deleting;
mod ending;
mod fleet;
mod following;
mod heartbeats;
mod history;
mod planning;
mod releasing;
mod renaming;
mod stored;
mod submitting;
mod sweeping;
