//! Functions that hand a runner the next job of its batch.

use legwork_core::engine::Next;
use legwork_core::engine::state::BatchId;
use legwork_core::error::{Error, Kind};
use pgrx::prelude::*;

use super::claiming::keyed;
use crate::claim::{self, ClaimedRow, Runner};
use crate::pg::{self, Json, query};
use crate::refusal::{raise, required};
use crate::store::with_engine;
use crate::token::Token;

/// A token that did not complete a job of a batch has nothing to follow, so it is told `done`.
fn follow(token: &str, keyed: Option<&Runner>) -> (&'static str, Option<ClaimedRow>) {
    let runner = keyed.map(|runner| runner.name.as_str());
    let Some(Token { run, job, text }) = Token::parse(token) else { return ("done", None) };
    if query!("attempts/is_live").is_true(&[&run, &job, &text, &runner]) {
        raise(Error::new(
            Kind::Conflict,
            format!("job {job} is still running; complete it before asking for the next"),
        ));
    }
    let batch = query!("attempts/reported").first(&[&run, &job, &text, &runner], |row| {
        (row.next::<String>(), row.next::<Option<BatchId>>()).1
    });
    let Some(batch) = batch.flatten() else { return ("done", None) };
    let mut started = None;
    let next = with_engine(|engine| match engine.next_in_batch(run, batch, job)? {
        Next::Start(batch) => {
            let (tried, claimed) = claim::in_batch(&batch, job, keyed);
            started = Some(claimed);
            engine.tried_next(&batch, tried)
        }
        next => Ok(next),
    });
    match next {
        Next::Wait => ("wait", None),
        Next::Done => ("done", None),
        Next::Work | Next::Start(_) => {
            let claimed = started.unwrap_or_else(|| claim::running_in(run, batch)).pop();
            claimed.map_or(("done", None), |claimed| ("work", Some(claimed.into_row())))
        }
    }
}

macro_rules! returns_answer {
    (fn $name:ident($($argument:ident),*) $answer:block) => {
        #[pg_extern(security_definer)]
        #[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
        fn $name($($argument: Option<String>),*) -> TableIterator<'static, (
            name!(answer, &'static str), name!(job, Option<i64>), name!(token, Option<String>), name!(attempt, Option<i32>),
            name!(run, Option<i64>), name!(project, Option<String>), name!(key, Option<String>), name!(name, Option<String>),
            name!(batch, Option<i64>), name!(lease_until, Option<TimestampWithTimeZone>), name!(payload, Option<Json>),
            name!(waited, Option<Interval>),
        )> {
            pg::require_primary();
            TableIterator::once(match $answer {
                (answer, None) => (answer, None, None, None, None, None, None, None, None, None, None, None),
                (answer, Some((job, token, attempt, run, project, key, name, batch, lease_until, payload, waited))) => (
                    answer, Some(job), Some(token), Some(attempt), Some(run), Some(project), Some(key), Some(name), batch,
                    lease_until, Some(payload), Some(waited),
                ),
            })
        }
    };
}

returns_answer! {
    fn next_in_batch(token) { follow(&required("token", token), None) }
}

returns_answer! {
    fn keyed_next(secret, token) {
        let runner = keyed(secret.as_deref());
        follow(&required("token", token), Some(&runner))
    }
}
