//! Starts the jobs whose tickets a claim has taken: an attempt, a token and an event for each.

use std::collections::BTreeSet;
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

#[derive(Clone)]
pub struct Claimed {
    pub attempt: Attempt,
    pub(super) job: Described,
    pub(super) payload: String,
}

/// A job whose ticket was taken, and for whom.
pub struct Allotment<'a> {
    pub job: Described,
    /// Its payload, or how it is damaged.
    pub text: String,
    pub runner: &'a str,
    pub request: Option<String>,
    /// Its place among the jobs of its request.
    pub ordinal: i32,
}

impl<'a> Allotment<'a> {
    /// All these jobs for one runner.
    pub fn all(
        jobs: Vec<(Described, String)>,
        runner: &'a str,
        request: Option<&str>,
    ) -> Vec<Self> {
        let allot = |(ordinal, (job, text))| Self {
            job,
            text,
            runner,
            request: request.map(str::to_owned),
            ordinal,
        };
        (0..).zip(jobs).map(allot).collect()
    }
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

pub fn start(
    handout: Handout,
    runner: &str,
    terms: &Terms,
    batch: Option<BatchId>,
) -> Vec<Claimed> {
    let jobs = Allotment::all(handout.jobs, runner, terms.request.as_deref());
    start_each(jobs, Allotment::all(handout.damaged, runner, None), terms.lease, batch)
}

/// A claim may not wait for a run's lock, so it cannot fail a damaged job itself. It gives the job
/// an attempt that has already run out, and the next `sweep` ends that.
pub fn start_each<'a>(
    jobs: Vec<Allotment<'a>>,
    damaged: Vec<Allotment<'a>>,
    lease: Option<f64>,
    batch: Option<BatchId>,
) -> Vec<Claimed> {
    if jobs.is_empty() && damaged.is_empty() {
        return Vec::new();
    }
    let (now, position) = (pg::now(), feed::position());
    let attempt = |Allotment { job, runner, .. }: &Allotment| Attempt {
        job: job.id,
        number: job.attempt + 1,
        token: Token::mint(job.run, job.id),
        runner: (*runner).to_owned(),
        batch: batch.or(job.batch).or_else(|| open_pack(job, runner)),
        acknowledged: false,
        feed_position: job.feed_position.max(position),
        lease,
        started_at: now,
        lease_until: lease.map(|lease| now.after(lease)),
        deadline: job.policy.timeout.map(|timeout| now.after(timeout)),
        damage: None,
    };
    let started = Vec::from_iter(jobs.into_iter().map(|it| (attempt(&it), it)));
    let events = events(&started);
    insert(&started);
    feed::append(now, &events);

    let run_out = |it: Allotment<'a>| {
        (Attempt { deadline: Some(now), damage: Some(it.text.clone()), ..attempt(&it) }, it)
    };
    insert(&Vec::from_iter(damaged.into_iter().map(run_out)));
    let claimed = |(attempt, Allotment { job, text, .. })| Claimed { attempt, job, payload: text };
    started.into_iter().map(claimed).collect()
}

/// Must come before the attempts are inserted, to tell which runs start with them.
fn events(started: &[(Attempt, Allotment)]) -> Vec<feed::Entry> {
    let fresh = started.iter().filter(|(_, it)| it.job.run_is_fresh).map(|(_, it)| it.job.run);
    let (mut events, mut starting) = (Vec::new(), BTreeSet::from_iter(fresh));
    if !starting.is_empty() {
        let found = query!("attempts/runs_without").column(&[&Vec::from_iter(starting)]);
        starting = BTreeSet::from_iter(found);
    }
    for (attempt, Allotment { job, .. }) in started {
        let running = |number, detail| Event::of_run(job.run, "running", number, detail);
        let mut add = |event| {
            events.push(feed::Entry {
                event,
                project: job.project,
                position: attempt.feed_position,
            });
        };
        if starting.remove(&job.run) {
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

fn insert(started: &[(Attempt, Allotment)]) {
    let insert = || {
        one_or_many!("attempts/insert").write(started, |(attempt, allotment), wanted| {
            let Allotment { job, request, ordinal, .. } = allotment;
            give!(wanted; run: job.run, ordinal: *ordinal, request: *request, label_set: job.label_set,
                  project: job.project, owner: Account::owner_of(&job.project_name),
                  writer: pg::transaction_id());
            attempt.give(wanted);
        })
    };
    // Above READ COMMITTED, a snapshot can miss the first call with this request.
    PgTryBuilder::new(AssertUnwindSafe(insert))
        .catch_when(PgSqlErrorCode::ERRCODE_UNIQUE_VIOLATION, |error| {
            if started.iter().any(|(_, allotment)| allotment.request.is_some()) {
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
