//! The engine on a store in memory. It stands beside the tests on Postgres, and shares their cases.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod calls;
mod invariants;
#[path = "../../../../tests/simulation/order.rs"]
mod order;
#[path = "../../../../tests/src/scenario/case.rs"]
mod scenario;
mod scenarios;
mod simulation;
mod store;
#[allow(dead_code, reason = "the simulation on Postgres uses the rest")]
#[path = "../../../../tests/simulation/workflows.rs"]
mod workflows;
