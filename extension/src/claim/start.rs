//! Starts the jobs whose tickets a claim has taken: an attempt, a token and an event for each.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;

use legwork_core::engine::state::{Attempt, Batch, BatchId, Event, JobId};
use legwork_core::engine::store::Store;
use legwork_core::stored::Account;
use pgrx::datum::{Interval, TimestampWithTimeZone};
use pgrx::{PgSqlErrorCode, PgTryBuilder};

use super::Terms;
use super::payload::{Described, Handout};
use crate::feed;
use crate::pg::{self, Columns, Json, give, one_or_many, query};
use crate::store::{self, Tables};
use crate::token::Token;

pub struct Claimed {
    pub attempt: Attempt,
    job: Described,
    payload: String,
}

/// The columns of the SQL type `claimed`.
pub type ClaimedRow = (
    i64,
    String,
    i32,
    i64,
    String,
    String,
    String,
    Option<i64>,
    Option<TimestampWithTimeZone>,
    Json,
    Interval,
);

impl Claimed {
    pub fn into_row(self) -> ClaimedRow {
        let Self { attempt, job, payload } = self;
        (
            job.id,
            attempt.token,
            attempt.number,
            job.run,
            job.project_name,
            job.key,
            job.name,
            attempt.batch,
            attempt.lease_until.and_then(|time| time.0.try_into().ok()),
            Json(payload),
            Interval::from_micros((attempt.started_at.0 - job.queued_at.0).max(0)),
        )
    }
}

/// The answer to a call that was made before.
pub fn resume(attempts: Vec<Attempt>) -> Vec<Claimed> {
    let ids: Vec<JobId> = attempts.iter().map(|attempt| attempt.job).collect();
    let mut attempts = attempts.into_iter();
    let claimed = |(job, payload): (Described, String)| {
        Some(Claimed { attempt: attempts.find(|attempt| attempt.job == job.id)?, job, payload })
    };
    Handout::of(&ids).jobs.into_iter().filter_map(claimed).collect()
}

/// A claim may not wait for a run's lock, so it cannot fail a damaged job itself. It gives the job
/// an attempt that has already run out, and the next `sweep` ends that.
pub fn start(
    handout: Handout,
    runner: &str,
    terms: &Terms,
    batch: Option<BatchId>,
) -> Vec<Claimed> {
    if handout.jobs.is_empty() && handout.damaged.is_empty() {
        return Vec::new();
    }
    let (now, position) = (pg::now(), feed::position());
    let attempt = |job: &Described| Attempt {
        job: job.id,
        number: job.attempt + 1,
        token: Token::mint(job.run, job.id),
        runner: runner.to_owned(),
        batch: batch.or(job.batch).or_else(|| open_pack(job, runner)),
        acknowledged: false,
        feed_position: job.feed_position.max(position),
        lease: terms.lease,
        started_at: now,
        lease_until: terms.lease.map(|lease| now.after(lease)),
        deadline: job.policy.timeout.map(|timeout| now.after(timeout)),
        damage: None,
    };
    let claimed = |(job, payload)| Claimed { attempt: attempt(&job), job, payload };
    let claims: Vec<Claimed> = handout.jobs.into_iter().map(claimed).collect();
    let events = events(&claims);
    insert(&claims, terms.request.as_deref());
    feed::append(now, &events);

    let run_out = |(job, damage): (Described, String)| {
        let attempt = Attempt { deadline: Some(now), damage: Some(damage), ..attempt(&job) };
        Claimed { attempt, job, payload: String::new() }
    };
    insert(&Vec::from_iter(handout.damaged.into_iter().map(run_out)), None);
    claims
}

/// Must come before the attempts are inserted, to tell which runs start with them.
fn events(claims: &[Claimed]) -> Vec<feed::Entry> {
    let (mut events, mut fresh_runs) = (Vec::new(), HashSet::new());
    for Claimed { attempt, job, .. } in claims {
        let running = |number, detail| Event::of_run(job.run, "running", number, detail);
        let mut add = |event| {
            events.push(feed::Entry {
                event,
                project: job.project,
                position: attempt.feed_position,
            });
        };
        if job.run_is_fresh
            && fresh_runs.insert(job.run)
            && !query!("attempts/any_in_run").is_true(&[&job.run])
        {
            add(running(job.run_attempt, None));
        }
        add(Event {
            job: Some(job.id),
            placeholder: Some(false),
            allowed_failure: Some(false),
            ..running(attempt.number, Some(attempt.runner.clone()))
        });
    }
    events
}

fn insert(claims: &[Claimed], request: Option<&str>) {
    let numbered = Vec::from_iter((0..).zip(claims));
    let insert = || {
        one_or_many!("attempts/insert").write(&numbered, |(ordinal, claimed): &(i32, _), wanted| {
            let job = &claimed.job;
            give!(wanted; run: job.run, ordinal: *ordinal, request: request, label_set: job.label_set,
                  project: job.project, owner: Account::owner_of(&job.project_name),
                  writer: pg::transaction_id());
            claimed.attempt.give(wanted);
        })
    };
    // Above READ COMMITTED, a snapshot can miss the first call with this request.
    PgTryBuilder::new(AssertUnwindSafe(insert))
        .catch_when(PgSqlErrorCode::ERRCODE_UNIQUE_VIOLATION, |error| {
            if request.is_some() {
                let code = PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
                pgrx::ereport!(ERROR, code, "a concurrent claim used the same request; try again");
            }
            error.rethrow()
        })
        .execute();
}

/// Claiming a leg that may be packed opens a batch for it.
fn open_pack(job: &Described, runner: &str) -> Option<BatchId> {
    job.policy.pack.as_ref()?;
    let id = Tables::default().new_batch_ids(1).pop()?;
    store::save_batch(&Batch {
        runner: Some(runner.to_owned()),
        ..Batch::new(id, (job.run, job.node), None)
    });
    Some(id)
}
