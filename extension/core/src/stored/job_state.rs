//! A job's state, as the four columns that SQL reads it from.

use serde::{Deserialize, Serialize};

use crate::engine::state::{State, Status};
use crate::front_end::Ending;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateColumns {
    pub status: Status,
    pub wait: Wait,
    pub groups_asked: i32,
    pub cancel_requested: bool,
}

/// What will move a job next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Needs,
    Delay,
    Person,
    /// A person, though nothing waits for the job.
    Optional,
    Group,
    /// The locks on its workspaces.
    Lock,
    /// A slot, a claim or its runner.
    Ticket,
    /// The nodes of its own scope.
    Scope,
    /// The run that it started.
    Child,
    Nothing,
}

impl StateColumns {
    /// `None` for the states that a job only passes through within a call.
    pub fn of(state: State) -> Option<Self> {
        let wait = match state {
            State::WithoutSlot { .. } | State::WithSlot { .. } => return None,
            State::Blocked => Wait::Needs,
            State::Delayed => Wait::Delay,
            State::Optional => Wait::Optional,
            State::Manual { .. } => Wait::Person,
            State::Pending { .. } => Wait::Group,
            State::AwaitingLocks => Wait::Lock,
            State::Ticketed { .. } | State::Stopping { .. } => Wait::Ticket,
            State::RunningScope { .. } => Wait::Scope,
            State::AwaitingChild { .. } => Wait::Child,
            State::Ended { .. } => Wait::Nothing,
        };
        Some(Self {
            status: state.status(),
            wait,
            groups_asked: state.groups(),
            cancel_requested: state.told_to_stop(),
        })
    }

    pub fn state(self) -> State {
        let Self { status, wait, groups_asked: groups, cancel_requested: told_to_stop } = self;
        let approved = status != Status::Manual;
        match (wait, status) {
            (Wait::Needs, _) => State::Blocked,
            (Wait::Delay, _) => State::Delayed,
            (Wait::Optional, _) => State::Optional,
            (Wait::Person, _) => State::Manual { groups },
            (Wait::Group, _) => State::Pending { approved, groups },
            (Wait::Lock, _) => State::AwaitingLocks,
            (Wait::Ticket, _) if told_to_stop => State::Stopping { groups },
            (Wait::Ticket, _) => State::Ticketed { approved, groups },
            (Wait::Scope, _) => State::RunningScope { groups, told_to_stop },
            (Wait::Child, _) => State::AwaitingChild { groups, told_to_stop },
            (Wait::Nothing, Status::Ended(ending)) => State::Ended { ending, told_to_stop },
            (Wait::Nothing, _) => State::Ended { ending: Ending::Failure, told_to_stop },
        }
    }
}
