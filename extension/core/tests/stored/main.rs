//! What runs store: how it is written today, and that what earlier releases wrote is still read.
#![allow(clippy::unwrap_used, clippy::panic)]

mod accepted;
mod damage;
mod record;
mod snapshots;
