//! Claims one job by its id. A leg that `max-parallel` holds back is taken if a slot is free.

use legwork_core::engine::state::{JobId, LabelSet, RESERVED, Slots};
use legwork_core::error::{Error, Kind, quote};

use super::guards::{Guards, Taken, patiently};
use super::payload::Handout;
use super::{Claimed, Runner, Terms};
use crate::pg::{columns, query};
use crate::refusal::{not_found, raise};

use legwork_core::stored::Labels;

/// Where a job stands, as one snapshot shows it.
pub struct Located {
    pub guards: Guards,
    project_name: String,
    turn: f64,
    labels: Vec<String>,
    status: String,
    slots: Slots,
    running: bool,
    offered_in: Option<LabelSet>,
    throttled: bool,
    node_has_offer: bool,
}

columns!(Located {
    project_name, turn, labels, status, slots, running, offered_in, throttled, node_has_offer,
    ..guards: Guards,
});

pub fn locate(job: JobId) -> Option<Located> {
    query!("jobs/locate").load(&[&job]).pop()
}

/// The job, or a sentence on why it cannot be had.
pub fn by_id(job: JobId, runner: &Runner, terms: &Terms) -> Result<Vec<Claimed>, String> {
    let visible = |located: &Located| {
        runner.projects.as_ref().is_none_or(|projects| projects.contains(&located.project_name))
    };
    let located = || locate(job).filter(visible).unwrap_or_else(|| raise(not_found("job", job)));
    let mut outcome = Ok(());
    let mut claimed = super::claim(runner, terms, |_| {
        outcome = patiently(|| {
            let taken = located().take(job, runner);
            let busy = taken == Ok(Taken::Busy);
            (taken.and_then(explain), busy)
        });
        let handout = Handout::of(outcome.as_ref().ok().map(|()| job).as_slice());
        if let Some((_, damage)) = handout.damaged.first() {
            outcome = Err(damage.clone());
        }
        handout
    });
    claimed.retain(|claimed| claimed.attempt.job == job);
    if outcome.is_ok() && claimed.is_empty() {
        located();
        let message = format!("this request holds another job; use a new one to claim job {job}");
        raise(Error::new(Kind::Conflict, message));
    }
    outcome.map(|()| claimed).map_err(|reason| format!("job {job} cannot be claimed: {reason}"))
}

fn explain(taken: Taken) -> Result<(), String> {
    match taken {
        Taken::Yes => Ok(()),
        Taken::Busy => Err("another call is changing it or its slot; try again".to_owned()),
        Taken::NodeFull => Err("max-parallel has no free slot".to_owned()),
        Taken::ProjectFull => Err("its project is at max_running".to_owned()),
    }
}

impl Located {
    fn take(&self, job: JobId, runner: &Runner) -> Result<Taken, String> {
        if self.running || self.status != "queued" {
            return Err(format!(
                "its status is {}",
                if self.running { "running" } else { &self.status }
            ));
        }
        let labels = Labels::new(&self.labels);
        if !runner.labels.covers(&labels) {
            return Err(format!("it needs the labels {}", quote(&labels.0.join(", "))));
        }
        self.take_ticket(job)
    }

    pub(super) fn take_ticket(&self, job: JobId) -> Result<Taken, String> {
        let Guards { run, node, capped, .. } = self.guards;
        let remove_throttled =
            || query!("tickets/withdraw_throttled").run(&[&run, &node, &job, &self.turn]) > 0;
        let trade = || query!("claims/trade").run(&[&run, &node, &job, &capped, &self.turn]) > 0;
        match (self.offered_in, self.throttled, self.slots) {
            (Some(RESERVED), ..) => Err("it is reserved for the runner of its batch".to_owned()),
            (None, false, _) => Err("it waits for a concurrency group".to_owned()),
            (.., Slots::Mixed) => {
                Ok(self.guards.around(|| self.guards.remove_offer(job) || remove_throttled()))
            }
            (Some(_), ..) => Ok(self.guards.take_offer(job)),
            (None, true, Slots::Pooled) if self.node_has_offer => Ok(self.guards.around(trade)),
            (None, true, _) => Ok(Taken::NodeFull),
        }
    }
}
