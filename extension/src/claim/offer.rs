//! A row of `_ready`, and the queue that it stands in.

use std::cmp::Ordering;
use std::rc::Rc;

use legwork_core::engine::state::{JobId, NodeId, RunId, Time};

use crate::fleet::limits::Accounts;
use crate::pg::columns;

/// The offers of one project that have the same labels and dialect. They are one stretch of an index.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Queue {
    pub dialect: Rc<str>,
    /// Its jobs must also take a slot of `max-parallel` when they are claimed.
    pub mixed: bool,
    pub accounts: Accounts,
}

/// Where an offer stands among those of its project.
#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    /// The complement of its run's priority, so that lower comes first.
    pub rank: i32,
    pub run: RunId,
    place: f64,
    pub job: JobId,
}

#[derive(Clone)]
pub struct Offer {
    pub node: NodeId,
    pub since: Time,
    pub order: Order,
    pub queue: Queue,
}

/// An offer of a queue that the reader already knows.
pub struct Near {
    pub node: NodeId,
    pub since: Time,
    pub order: Order,
}

columns!(Near { node, since, ..order: Order });
columns!(Queue { dialect, mixed, ..accounts: Accounts });
columns!(Order { rank, run, place, job });
columns!(Offer { node, since, ..order: Order, ..queue: Queue });

impl Order {
    pub const END: Self = Self { rank: i32::MAX, run: RunId::MAX, place: 0.0, job: 0 };

    pub fn compare(&self, other: &Self) -> Ordering {
        (self.rank, self.run)
            .cmp(&(other.rank, other.run))
            .then(self.place.total_cmp(&other.place))
            .then(self.job.cmp(&other.job))
    }

    pub fn successor(self) -> Self {
        Self { job: self.job + 1, ..self }
    }

    pub fn front_of_rank(self) -> Self {
        Self { run: 0, ..self }
    }
}
