//! Claims, heartbeats and completions that arrive together share one SQL call, whatever their keys.
//!
//! Starting a statement costs far more than a row does, and calls that need the same run or limit
//! take turns until each commit is flushed. `gatherer` has the mechanism, and each other file one kind of call.

mod claims;
mod completions;
mod gatherer;
mod heartbeats;

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;

pub use claims::Jobs;
pub use completions::{COMPLETIONS_PER_CALL, Completion};

use super::Program;
use super::database::{Database, Failure};
use super::problem::Problem;
use gatherer::{Gatherer, Outcome};

pub struct Gathering {
    claims: Arc<Gatherer<claims::Claims>>,
    heartbeats: Arc<Gatherer<heartbeats::Heartbeats>>,
    completions: Arc<Gatherer<completions::Completions>>,
}

impl Gathering {
    pub fn start(database: &Arc<Database>, lease: Duration, program: Program) -> Self {
        let database = || database.clone();
        Self {
            claims: Gatherer::start(claims::Claims::new(database(), lease, program)),
            heartbeats: Gatherer::start(heartbeats::Heartbeats { database: database(), program }),
            completions: Gatherer::start(completions::Completions {
                database: database(),
                program,
            }),
        }
    }
}

/// Each member's row starts with `sqlstate` and `message`. `read` gets a row in which they are null.
fn outcome<A>(row: &Row, read: impl FnOnce() -> Result<A, Failure>) -> Result<Outcome<A>, Failure> {
    Ok(match row.try_get(0)? {
        None => Outcome::Done(Ok(read()?)),
        Some("55P03") => Outcome::Deferred,
        Some(sqlstate) => Outcome::Done(Err(Problem::raised(sqlstate, row.try_get(1)?))),
    })
}
