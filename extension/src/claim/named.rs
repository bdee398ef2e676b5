//! Claims one job by its id. A leg that `max-parallel` throttles is taken if a slot is free.

use legwork_core::engine::state::{JobId, LabelSet, NodeId, ProjectId, RESERVED, RunId, Slots};
use legwork_core::error::{Error, Kind};
use legwork_core::stored::{Account, AccountKind, Labels};

use super::admission::Admission;
use super::payload::Handout;
use super::single::{self, Taken};
use super::{Claimed, Runner, Terms, patiently};
use crate::fleet::limits::Accounts;
use crate::fleet::{Refused, Tally};
use crate::pg::{columns, query};
use crate::refusal::{not_found, raise};

/// Where a job stands, as one snapshot shows it.
pub struct Located {
    pub run: RunId,
    node: NodeId,
    project: ProjectId,
    project_name: String,
    dialect: String,
    place: f64,
    label_set: LabelSet,
    labels: Vec<String>,
    status: String,
    slots: Slots,
    running: bool,
    offered_in: Option<LabelSet>,
    throttled: bool,
    can_trade: bool,
}

columns!(Located {
    run,
    node,
    project,
    project_name,
    dialect,
    place,
    label_set,
    labels,
    status,
    slots,
    running,
    offered_in,
    throttled,
    can_trade,
});

pub fn locate(job: JobId) -> Option<Located> {
    query!("jobs/locate").load(&[&job]).pop()
}

/// The job, or a sentence on why it cannot be had.
pub fn by_id(job: JobId, runner: &Runner, terms: &Terms) -> Result<Vec<Claimed>, String> {
    let visible = || {
        let located = locate(job).filter(|located| runner.serves(&located.project_name));
        located.unwrap_or_else(|| raise(not_found("job", job)))
    };
    let mut outcome = Ok(());
    let mut claimed = super::claim(runner, terms, |admission| {
        outcome = patiently(|| {
            let taken = visible().take(job, runner, admission);
            let busy = matches!(taken, Ok(Taken::Busy | Taken::Refused(Refused::Busy(_))));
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
        visible();
        let message = format!("this request holds another job; use a new one to claim job {job}");
        raise(Error::new(Kind::Conflict, message));
    }
    outcome.map(|()| claimed).map_err(|reason| format!("job {job} cannot be claimed: {reason}"))
}

fn explain(taken: Taken) -> Result<(), String> {
    Err(match taken {
        Taken::Yes => return Ok(()),
        Taken::NoSlot => "max-parallel has no free slot",
        Taken::Refused(Refused::Full(account)) => match account.kind() {
            AccountKind::Label => "one of its labels is at max_running",
            AccountKind::Owner => "its project's owner is at max_running",
            AccountKind::Project => "its project is at max_running",
        },
        _ => "another call is changing it or its slot; try again",
    }
    .to_owned())
}

impl Located {
    fn take(&self, job: JobId, runner: &Runner, admission: Admission) -> Result<Taken, String> {
        if self.running || self.status != "queued" {
            let status = if self.running { "running" } else { &self.status };
            Err(format!("its status is {status}"))
        } else if let Some(objection) = self.objection(runner) {
            Err(objection)
        } else if admission == Admission::Draining {
            Err("the runner is draining".to_owned())
        } else if admission == Admission::Undecided {
            Err("another call is draining a runner; try again".to_owned())
        } else if self.offered_in == Some(RESERVED) {
            Err("it is reserved for the runner of its batch".to_owned())
        } else if self.offered_in.is_none() && !self.throttled {
            Err("it waits for a concurrency group or a lock".to_owned())
        } else {
            Ok(self.take_ticket(job))
        }
    }

    pub(super) fn is_for(&self, runner: &Runner) -> bool {
        runner.serves(&self.project_name) && self.objection(runner).is_none()
    }

    fn objection(&self, runner: &Runner) -> Option<String> {
        runner.objection(&self.dialect, &Labels::new(&self.labels))
    }

    /// Wherever the ticket is. A piece that is reserved for a batch uses that batch's slot.
    pub(super) fn take_ticket(&self, job: JobId) -> Taken {
        let Self { run, node, place, .. } = *self;
        let owner = Account::owner_of(&self.project_name);
        let remove_offer = || single::remove_offer((run, node), job, owner);
        let remove_either = || {
            remove_offer()
                || query!("tickets/withdraw_throttled").run(&[&run, &node, &job, &place]) > 0
        };
        let trade = || query!("claims/trade").run(&[&run, &node, &job, &place, &owner]) > 0;
        let (needs_slot, take_ticket): (_, &dyn Fn() -> bool) = match (self.offered_in, self.slots)
        {
            (Some(RESERVED), _) => (None, &remove_offer),
            (_, Slots::Mixed) => (Some((run, node)), &remove_either),
            (Some(_), _) => (None, &remove_offer),
            (None, Slots::Pooled) if self.can_trade => (None, &trade),
            (None, _) => return Taken::NoSlot,
        };
        let accounts = Accounts { label_set: self.label_set, owner, project: self.project };
        let mut tally = Tally::default();
        let taken = single::take(&mut tally, accounts, needs_slot, take_ticket);
        tally.save();
        taken
    }
}
