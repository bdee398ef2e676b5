//! Starts the jobs whose tickets a claim has taken: an attempt, a token and an event for each.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;

use legwork_core::engine::state::{Batch, BatchId, Event, JobId, Time};
use legwork_core::engine::store::Store;
use pgrx::{PgSqlErrorCode, PgTryBuilder};

use super::Terms;
use super::payload::{Claimed, Described};
use crate::feed;
use crate::pg::{self, Row, one_or_many, query, record};
use crate::store::{self, Tables};
use crate::token::Token;

/// A runner's hold on a job.
pub struct Started {
    pub job: JobId,
    pub token: String,
    pub attempt: i32,
    pub batch: Option<BatchId>,
    pub started_at: Time,
    pub lease_until: Option<Time>,
}

impl Started {
    pub fn read(row: &mut Row) -> Self {
        Self {
            job: row.next(),
            token: row.next(),
            attempt: row.next(),
            batch: row.next(),
            started_at: row.next(),
            lease_until: row.next(),
        }
    }
}

/// In the order given.
fn describe(jobs: &[JobId]) -> Vec<Described> {
    const INLINE_BYTES: usize = 8 << 20;
    let each = (INLINE_BYTES / jobs.len().max(1)) as i32;
    let mut described: HashMap<JobId, Described> = query!("claims/describe")
        .rows(&[&jobs, &each], Described::read)
        .into_iter()
        .map(|job| (job.id, job))
        .collect();
    jobs.iter().filter_map(|job| described.remove(job)).collect()
}

/// The answer to a call that was made before.
pub fn resume(attempts: Vec<Started>) -> Vec<Claimed> {
    let jobs: Vec<JobId> = attempts.iter().map(|started| started.job).collect();
    attempts
        .into_iter()
        .zip(describe(&jobs))
        .map(|(started, job)| Claimed { started, job })
        .collect()
}

pub fn start(jobs: &[JobId], runner: &str, terms: &Terms, batch: Option<BatchId>) -> Vec<Claimed> {
    if jobs.is_empty() {
        return Vec::new();
    }
    let (now, feed_position) = (pg::now(), feed::position());
    let lease_until = terms.lease.map(|lease| now.after(lease));
    let mut events = Vec::new();
    let mut fresh_runs = HashSet::new();
    let mut claims = Vec::new();
    for mut job in describe(jobs) {
        job.feed_position = job.feed_position.max(feed_position);
        if job.run_is_fresh
            && fresh_runs.insert(job.run)
            && !query!("attempts/any_in_run").is_true(&[&job.run])
        {
            let event = Event {
                run: job.run,
                job: None,
                change: "running",
                attempt: job.run_attempt,
                detail: None,
            };
            events.push((event, job.project_id, job.feed_position));
        }
        let attempt = job.attempts + 1;
        let event = Event {
            run: job.run,
            job: Some(job.id),
            change: "running",
            attempt,
            detail: Some(runner.to_owned()),
        };
        events.push((event, job.project_id, job.feed_position));
        let batch = batch.or(job.batch).or_else(|| open_pack(&job, runner));
        let started = Started {
            job: job.id,
            token: Token::mint(job.run, job.id),
            attempt,
            batch,
            started_at: now,
            lease_until,
        };
        claims.push((claims.len() as i32, Claimed { started, job }));
    }
    let insert = || {
        pg::write(
            one_or_many!("attempts/insert"),
            &claims,
            |(ordinal, Claimed { started, job })| {
                let deadline = job.policy.timeout.map(|timeout| now.after(timeout));
                let attempt = record![
                    job.run,
                    job.id,
                    job.feed_position,
                    started.attempt,
                    ordinal,
                    started.batch,
                    deadline,
                    started.token
                ];
                [attempt, record![now, terms.lease, lease_until, runner, terms.request]].concat()
            },
        )
    };
    // Above READ COMMITTED, a snapshot can miss the first call with this request.
    PgTryBuilder::new(AssertUnwindSafe(insert))
        .catch_when(PgSqlErrorCode::ERRCODE_UNIQUE_VIOLATION, |error| {
            if terms.request.is_some() {
                let code = PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
                pgrx::ereport!(ERROR, code, "a concurrent claim used the same request; try again");
            }
            error.rethrow()
        })
        .execute();
    feed::append(
        now,
        &events
            .iter()
            .map(|(event, project, feed_position)| (event, *project, *feed_position))
            .collect::<Vec<_>>(),
    );
    claims.into_iter().map(|(_, claimed)| claimed).collect()
}

/// Claiming a leg that may be packed opens a batch for it.
fn open_pack(job: &Described, runner: &str) -> Option<BatchId> {
    job.policy.pack.as_ref()?;
    let id = Tables.new_batch_ids(1).pop()?;
    store::save_batch(&Batch {
        runner: Some(runner.to_owned()),
        ..Batch::new(id, (job.run, job.node), None)
    });
    Some(id)
}
