//! The counters that some claims must also take a slot from: a node's, when its legs differ in
//! labels, and a project's, when it has a cap.

use legwork_core::engine::claim_mixed_slot;
use legwork_core::engine::state::{JobId, NodeId, ProjectId, RunId};

use crate::pg::{self, columns, query};
use crate::store::{Tables, caps};

#[derive(Clone, Copy)]
pub struct Guards {
    pub run: RunId,
    pub node: NodeId,
    pub project: ProjectId,
    pub mixed: bool,
    pub capped: bool,
}

columns!(Guards { run, node, project, mixed, capped });

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taken {
    Yes,
    /// Another transaction holds the ticket or a counter, or has just moved it.
    Busy,
    NodeFull,
    ProjectFull,
}

impl Guards {
    pub fn take_offer(self, job: JobId) -> Taken {
        self.around(|| self.remove_offer(job))
    }

    pub fn remove_offer(self, job: JobId) -> bool {
        query!("claims/take_offer").run(&[&self.run, &self.node, &job, &self.capped]) > 0
    }

    /// Locks the counters and, if they have room and `take_ticket` succeeds, counts the job in.
    /// Every rival writes the rows locked here, so a stale snapshot fails rather than miscounts.
    pub fn around(self, take_ticket: impl FnOnce() -> bool) -> Taken {
        let Self { run, node, project, mixed, capped } = self;
        if mixed && query!("claims/try_lock_run").value(&[&run]) != Some(capped) {
            return Taken::Busy;
        }
        if capped {
            match query!("caps/try_lock").value(&[&project]) {
                None => return Taken::Busy,
                Some(false) => return Taken::ProjectFull,
                Some(true) => {}
            }
        }
        let taken = match mixed {
            true => claim_mixed_slot(&Tables, (run, node), take_ticket),
            false => Some(take_ticket()),
        };
        match taken {
            None => return Taken::NodeFull,
            Some(false) => return Taken::Busy,
            Some(true) => {}
        }
        if capped {
            caps::count(project, 1);
        }
        Taken::Yes
    }
}

/// Tries again for a tenth of a second while `attempt` says that rivals were in its way, since
/// they usually commit within a millisecond. It never sleeps while holding a row.
pub fn patiently<T>(mut attempt: impl FnMut() -> (T, bool)) -> T {
    let give_up_at = pg::now().after(0.1);
    let mut tries_while_holding = 3;
    loop {
        let (value, busy) = attempt();
        if !busy || tries_while_holding == 0 || pg::now() > give_up_at {
            return value;
        }
        if pg::has_written() {
            tries_while_holding -= 1;
        } else {
            pg::sleep(500);
        }
    }
}
