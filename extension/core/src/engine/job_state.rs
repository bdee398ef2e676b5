//! The state of a job, and every change that it can make. No other file assigns one.

use super::Engine;
use super::state::{JobId, Status};
use crate::error::{Error, Result};
use crate::front_end::Ending;

/// `groups` counts the concurrency groups that the job has joined. A job that needs approval may
/// get its slot and its groups first; `approved` is false while it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Its node waits for its needs.
    Blocked,
    Delayed,
    /// It may be played, but nothing waits for that.
    Optional,
    /// It waits only for a person. If it has groups, it holds them all, and a slot.
    Manual {
        groups: i32,
    },
    /// It is a piece, and not yet first in line for all of its workspaces. It has no slot.
    AwaitingLocks,
    /// It is about to ask for a slot. A call never ends with a job in this state.
    WithoutSlot {
        approved: bool,
    },
    /// It has a slot and no ticket, and is about to move on. A call never ends like this either.
    WithSlot {
        approved: bool,
        groups: i32,
    },
    /// It has a slot, and waits for the last group that it joined.
    Pending {
        approved: bool,
        groups: i32,
    },
    /// It is throttled, on offer or running. Only its ticket says which, as claims do not write jobs.
    Ticketed {
        approved: bool,
        groups: i32,
    },
    /// It is running, and its runner was told to stop.
    Stopping {
        groups: i32,
    },
    /// It is a caller, and the nodes of its scope are under way.
    RunningScope {
        groups: i32,
        told_to_stop: bool,
    },
    /// It has started a run, and ends when that does. It has no ticket and no runner.
    AwaitingChild {
        groups: i32,
        told_to_stop: bool,
    },
    Ended {
        ending: Ending,
        told_to_stop: bool,
    },
}

/// What can happen to a job.
#[derive(Clone, Copy, Debug)]
pub(super) enum Transition {
    Delay,
    MakeOptional,
    WaitForPerson,
    /// Nothing but locks, slots, groups and runners keeps it waiting now.
    Queue,
    WaitForLocks,
    /// It got a slot or the group that it waited for, or it gave up its ticket and kept the slot.
    KeepSlot,
    LoseSlot,
    JoinGroup {
        is_first: bool,
    },
    GetTicket,
    StartScope,
    AwaitChild,
    TellToStop,
    End(Ending),
    /// It goes back to before it began.
    Reset,
}

impl State {
    pub fn status(self) -> Status {
        match self {
            Self::Blocked | Self::Delayed => Status::Blocked,
            Self::Optional
            | Self::Manual { .. }
            | Self::WithoutSlot { approved: false }
            | Self::WithSlot { approved: false, .. }
            | Self::Pending { approved: false, .. }
            | Self::Ticketed { approved: false, .. } => Status::Manual,
            Self::AwaitingChild { .. } => Status::Running,
            Self::Ended { ending, .. } => Status::Ended(ending),
            _ => Status::Queued,
        }
    }

    /// Whether it counts against its node's `max-parallel`. For a job that has a ticket, the ticket
    /// holds the slot, so take that back first.
    pub fn holds_slot(self) -> bool {
        match self {
            Self::Manual { groups } => groups > 0,
            Self::WithSlot { .. }
            | Self::Pending { .. }
            | Self::Stopping { .. }
            | Self::AwaitingChild { .. }
            | Self::RunningScope { .. } => true,
            _ => false,
        }
    }

    pub fn groups(self) -> i32 {
        match self {
            Self::Manual { groups }
            | Self::WithSlot { groups, .. }
            | Self::Pending { groups, .. }
            | Self::Ticketed { groups, .. }
            | Self::Stopping { groups }
            | Self::AwaitingChild { groups, .. }
            | Self::RunningScope { groups, .. } => groups,
            _ => 0,
        }
    }

    pub fn told_to_stop(self) -> bool {
        match self {
            Self::RunningScope { told_to_stop, .. }
            | Self::AwaitingChild { told_to_stop, .. }
            | Self::Ended { told_to_stop, .. } => told_to_stop,
            _ => matches!(self, Self::Stopping { .. }),
        }
    }

    pub fn runs_scope(self) -> bool {
        matches!(self, Self::RunningScope { .. })
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Ended { .. })
    }

    /// `None` if that cannot happen in this state.
    fn after(self, transition: Transition) -> Option<Self> {
        use State::*;
        use Transition::*;
        let (approved, groups) = (self.status() != Status::Manual, self.groups());
        Some(match (self, transition) {
            (Blocked, Delay) => Delayed,
            (Blocked, MakeOptional) => Optional,
            (Blocked | WithSlot { approved: false, .. }, WaitForPerson) => Manual { groups },

            (WithoutSlot { approved: true }, WaitForLocks) => AwaitingLocks,

            (
                Blocked | Delayed | Manual { groups: 0 } | AwaitingLocks | WithoutSlot { .. },
                Queue,
            ) => WithoutSlot { approved: true },
            (Manual { .. }, Queue) => WithSlot { approved: true, groups },
            (Pending { .. }, Queue) => Pending { approved: true, groups },
            (Ticketed { .. }, Queue) => Ticketed { approved: true, groups },

            (Manual { .. } | WithoutSlot { .. } | Pending { .. } | Ticketed { .. }, KeepSlot) => {
                WithSlot { approved, groups }
            }
            (WithSlot { .. } | Ticketed { .. }, LoseSlot) => WithoutSlot { approved },
            (WithSlot { .. }, JoinGroup { is_first: true }) => {
                WithSlot { approved, groups: groups + 1 }
            }
            (WithSlot { .. }, JoinGroup { .. }) => Pending { approved, groups: groups + 1 },
            (Manual { groups: 0 } | WithoutSlot { .. } | WithSlot { .. }, GetTicket) => {
                Ticketed { approved, groups }
            }
            (WithSlot { .. } | RunningScope { .. }, StartScope) => {
                RunningScope { groups, told_to_stop: self.told_to_stop() }
            }
            (WithSlot { .. }, AwaitChild) => AwaitingChild { groups, told_to_stop: false },

            (AwaitingChild { .. }, TellToStop) => AwaitingChild { groups, told_to_stop: true },
            (Ticketed { .. } | Stopping { .. }, TellToStop) => Stopping { groups },
            (RunningScope { .. }, TellToStop) => RunningScope { groups, told_to_stop: true },
            (Ticketed { .. } | Ended { .. }, End(_)) => return None,
            (_, End(ending)) => Ended { ending, told_to_stop: self.told_to_stop() },
            (_, Reset) => Blocked,
            _ => return None,
        })
    }
}

impl Engine<'_> {
    /// Returns the new state.
    pub(super) fn transition(&mut self, id: JobId, transition: Transition) -> Result<State> {
        let job = self.rows.job(id)?;
        let former = job.state;
        let state = former.after(transition).ok_or_else(|| {
            Error::damaged(format!("job {id} is {former:?}, where {transition:?} cannot happen"))
        })?;
        job.state = state;
        if job.policy.may_be_upcoming() {
            self.update_upcoming(id, former)?;
        }
        Ok(state)
    }
}
