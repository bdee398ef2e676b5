//! What the SQL of `sql/schema/history.sql` and `timeline` need from the core.

use legwork_core::durations::{self, Given};
use legwork_core::engine::state::{CONTEXT, JobId, NodeId};
use legwork_core::estimate::{self, OpenJob, OpenNode};
use legwork_core::stored::{Policy, Start, Wait};
use pgrx::prelude::*;

use crate::pg::{columns, query};

#[pg_extern(immutable, parallel_safe)]
fn _name_hash(name: &str) -> i64 {
    durations::name_hash(name)
}

#[pg_extern(immutable, parallel_safe)]
fn _key_hash(key: &str) -> i64 {
    durations::key_hash(key)
}

#[pg_extern(immutable, parallel_safe)]
fn _typical(samples: Vec<f64>) -> Option<f64> {
    durations::typical(&samples)
}

struct Timed {
    id: JobId,
    node: NodeId,
    name: String,
    key: String,
    wait: Wait,
    /// Its policy, while it waits for its needs and has not been played.
    blocked_policy: Option<String>,
    placeholder: bool,
    /// It is the first provisional leg of its node.
    stands_for_legs: bool,
    learnt: Option<f64>,
    learnt_of_legs: Option<f64>,
    /// These two are in seconds.
    elapsed: f64,
    delay: f64,
    is_running: bool,
    is_on_offer: bool,
}

columns!(Timed {
    id,
    node,
    name,
    key,
    wait,
    blocked_policy,
    placeholder,
    stands_for_legs,
    learnt,
    learnt_of_legs,
    elapsed,
    delay,
    is_running,
    is_on_offer,
});
columns!(OpenNode { id, outer, waits_for, cap });

impl Timed {
    fn usual(&self, given: &Given) -> Option<f64> {
        let of_legs = || given.for_legs_of(&self.name, &self.key).or(self.learnt_of_legs);
        let own = given.for_leg(&self.name, &self.key, self.placeholder).or(self.learnt);
        own.or_else(|| self.stands_for_legs.then(of_legs)?)
    }

    /// Whether its run's end waits for it.
    fn is_awaited(&self) -> bool {
        let is_optional = |policy| Policy::read(policy).start == Start::Optional;
        !matches!(self.wait, Wait::Nothing | Wait::Optional)
            && !self.blocked_policy.as_deref().is_some_and(is_optional)
    }
}

/// One row: the run's jobs that have a usual time, those times, and the seconds until the run is
/// expected to end. That is null if it waits for a person, or if no job that is left has a usual time.
#[pg_extern(stable)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn _estimate(
    run: i64,
) -> TableIterator<
    'static,
    (name!(jobs, Vec<i64>), name!(seconds, Vec<f64>), name!(seconds_left, Option<f64>)),
> {
    let context: Option<String> = query!("runs/text").value(&[&run, &CONTEXT]);
    let given = Given::read(&context.unwrap_or_default());
    let (mut ids, mut seconds, mut open) = (Vec::new(), Vec::new(), Vec::new());
    let (mut is_known, mut waits_for_person) = (false, false);
    for job in query!("history/timed_jobs").load::<Timed>(&[&run, &given.is_empty()]) {
        let usual = job.usual(&given);
        ids.extend(usual.map(|_| job.id));
        seconds.extend(usual);
        if job.is_awaited() {
            is_known |= usual.is_some();
            waits_for_person |= job.wait == Wait::Person;
            let Timed { node, delay, is_running, is_on_offer, .. } = job;
            let work = (usual.unwrap_or_default() - job.elapsed).max(0.0);
            open.push(OpenJob { node, delay, work, is_running, is_on_offer });
        }
    }
    let nodes = (is_known && !waits_for_person).then(|| query!("history/open_nodes").load(&[&run]));
    let nodes: Option<Vec<OpenNode>> = nodes.filter(|nodes| !nodes.is_empty());
    TableIterator::once((ids, seconds, nodes.map(|nodes| estimate::seconds_left(&nodes, &open))))
}
