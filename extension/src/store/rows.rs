//! The engine's rows as the named queries give and take them, column for column.

use std::rc::Rc;

use legwork_core::engine::state::*;
use legwork_core::front_end::{Outcome, Upstream};
use pgrx::pg_sys::{Datum, Oid};
use serde::de::DeserializeOwned;

use crate::pg::{AsJson, Row, Word, record};
use crate::refusal::OrRaise;

type Columns = Vec<(Oid, Option<Datum>)>;

pub fn word<T: DeserializeOwned>(row: &mut Row) -> T {
    row.next::<Word<T>>().0
}

pub fn optional_word<T: DeserializeOwned>(row: &mut Row) -> Option<T> {
    row.next::<Option<Word<T>>>().map(|word| word.0)
}

fn optional_json<T: DeserializeOwned>(row: &mut Row) -> Option<T> {
    row.next::<Option<AsJson<T>>>().map(|json| json.0)
}

pub fn run(row: &mut Row) -> Run {
    Run {
        id: row.next(),
        project: row.next(),
        dialect: row.next::<String>().parse().or_raise(),
        priority: row.next(),
        rules: row.next::<AsJson<_>>().0,
        capped: row.next(),
        root: row.next(),
        created_at: row.next(),
        feed_position: row.next(),
        status: word(row),
        error: row.next(),
        attempt: row.next(),
        sealed: row.next(),
        next_node: row.next(),
        next_text: row.next(),
        last_turn: row.next(),
        turn_step: row.next(),
        jobs: row.next(),
        output_bytes: row.next(),
        has_manual: row.next(),
        has_batches: row.next(),
        forecast_fresh: row.next(),
        started_at: row.next(),
        finished_at: row.next(),
        review_at: row.next(),
        oldest_offer: row.next(),
    }
}

#[rustfmt::skip]
pub fn run_state(run: &Run) -> Columns {
    record![
        run.id, run.feed_position, run.status.as_str(), run.error, run.attempt, run.sealed, run.next_node, run.next_text,
        run.last_turn, run.jobs, run.output_bytes, run.has_manual, run.has_batches, run.forecast_fresh,
        run.started_at, run.finished_at, run.review_at, run.oldest_offer,
    ]
}

pub fn node(row: &mut Row) -> Node {
    Node {
        run: row.next(),
        id: row.next(),
        key: row.next(),
        caller: row.next(),
        scope_text: row.next(),
        definition: row.next(),
        skips_early: row.next(),
        outlives_cancel: row.next(),
        late: row.next(),
        phase: word(row),
        unexpanded: row.next(),
        waits_left: row.next(),
        upstream: Upstream {
            combined: optional_word(row),
            any_unsuccessful: row.next(),
            any_failed: row.next(),
        },
        open_legs: row.next(),
        result: word(row),
        has_outputs: row.next(),
        fail_fast: row.next(),
        slots: word(row),
        cap: row.next(),
        active: row.next(),
        throttled: row.next(),
    }
}

#[rustfmt::skip]
pub fn node_state(node: &Node) -> Columns {
    record![
        node.run, node.id, Word(node.phase), node.unexpanded, node.waits_left, node.upstream.combined.map(Word),
        node.upstream.any_unsuccessful, node.upstream.any_failed, node.open_legs, Word(node.result), node.has_outputs,
        node.fail_fast, Word(node.slots), node.cap, node.active, node.throttled,
    ]
}

#[rustfmt::skip]
pub fn new_node((node, links): &(&Node, &Links)) -> Columns {
    [node_state(node), record![
        node.key, node.caller, node.scope_text, node.definition, node.skips_early, node.outlives_cancel, node.late,
        links.waits_for, links.dependents, links.reads,
    ]].concat()
}

pub fn outcome(row: &mut Row) -> (NodeId, Outcome) {
    (
        row.next(),
        Outcome {
            key: row.next(),
            result: optional_word(row),
            outputs: Rc::new(optional_json(row).unwrap_or_default()),
        },
    )
}

pub fn job(row: &mut Row) -> Job {
    Job {
        id: row.next(),
        run: row.next(),
        node: row.next(),
        leg: row.next(),
        label_set: row.next(),
        turn: row.next(),
        policy: row.next::<AsJson<_>>().0,
        plan_error: row.next(),
        scope: optional_json(row),
        status: word(row),
        wait: word(row),
        groups_asked: row.next(),
        played: row.next(),
        cancel_requested: row.next(),
        allowed_failure: row.next(),
        attempt: row.next(),
        retries: row.next(),
        bounces: row.next(),
        batch: row.next(),
        placement: row.next(),
        runner: row.next(),
        token: row.next(),
        reported: optional_word(row),
        exit_code: row.next(),
        outputs: row.next(),
        error: row.next(),
        reason: row.next(),
        queued_at: row.next(),
        started_at: row.next(),
        finished_at: row.next(),
    }
}

#[rustfmt::skip]
pub fn job_state(job: &Job) -> Columns {
    record![
        job.id, job.scope.map(AsJson), job.status.as_str(), Word(job.wait), job.groups_asked, job.played,
        job.cancel_requested, job.allowed_failure, job.attempt, job.retries, job.bounces, job.batch, job.placement,
        job.runner, job.token, job.reported.map(Word), job.exit_code, job.outputs, job.error, job.reason,
        job.queued_at, job.started_at, job.finished_at,
    ]
}

#[rustfmt::skip]
pub fn new_job((job, listing): &(&Job, &Listing)) -> Columns {
    [job_state(job), record![
        job.run, job.node, job.leg, job.label_set, job.turn, AsJson(&job.policy), job.plan_error, listing.name, listing.matrix,
        listing.labels, listing.data,
    ]].concat()
}

#[rustfmt::skip]
pub fn past_attempt((job, run_attempt): &(Job, i32)) -> Columns {
    record![
        job.id, run_attempt, job.attempt, job.status.as_str(), job.batch, job.runner, job.token, job.reported.map(Word),
        job.exit_code, job.outputs, job.error, job.started_at, job.finished_at,
    ]
}

pub fn attempt(row: &mut Row) -> Attempt {
    Attempt {
        job: row.next(),
        number: row.next(),
        token: row.next(),
        runner: row.next(),
        batch: row.next(),
        acknowledged: row.next(),
        feed_position: row.next(),
        lease: row.next(),
        started_at: row.next(),
        lease_until: row.next(),
        deadline: row.next(),
    }
}

pub fn batch(row: &mut Row) -> Batch {
    Batch {
        id: row.next(),
        run: row.next(),
        node: row.next(),
        load: optional_json(row),
        jobs: row.next(),
        closed: row.next(),
        runner: row.next(),
        lease: row.next(),
        last_job: row.next(),
        reserved: row.next(),
        expected: row.next(),
        idle_since: row.next(),
        expires_at: row.next(),
    }
}

#[rustfmt::skip]
pub fn batch_state(batch: &Batch) -> Columns {
    record![
        batch.id, batch.run, batch.node, batch.load.as_ref().map(AsJson), batch.jobs, batch.closed, batch.runner,
        batch.lease, batch.last_job, batch.reserved, batch.expected, batch.idle_since, batch.expires_at,
    ]
}
