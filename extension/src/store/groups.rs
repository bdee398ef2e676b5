//! The waiters of concurrency groups, as one call sees them.
//!
//! Postgres steps over the index entries of deleted rows until their transaction has ended. A call
//! that read a group from its start after each change would cost the square of its changes. So it
//! reads each stretch of a group once and remembers it, which is safe under the project's lock.

use std::collections::{BTreeMap, HashMap};

use legwork_core::engine::state::{Job, JobId, Left, ProjectId, RunId};

use crate::pg::query;

type Waiter = (RunId, JobId);

#[derive(Default)]
pub struct Groups(HashMap<(ProjectId, String), Front>);

/// The first waiters of a group.
#[derive(Default)]
struct Front {
    /// By place. No other waiter has a place up to `read_to`.
    waiters: BTreeMap<i64, Waiter>,
    read_to: i64,
    is_whole_group: bool,
}

impl Groups {
    /// With at least `wanted` waiters, if the group has that many.
    fn front(&mut self, project: ProjectId, name: &str, wanted: usize) -> &mut Front {
        let front = self.0.entry((project, name.to_owned())).or_default();
        let missing = wanted.saturating_sub(front.waiters.len());
        if missing > 0 && !front.is_whole_group {
            let found = query!("groups/after")
                .rows(&[&project, &name, &front.read_to, &(missing as i64)], |row| {
                    (row.next(), (row.next(), row.next()))
                });
            front.is_whole_group = found.len() < missing;
            front.read_to = found.last().map_or(front.read_to, |&(place, _)| place);
            front.waiters.extend(found);
        }
        front
    }

    pub fn first(&mut self, project: ProjectId, name: &str, limit: usize) -> Vec<Waiter> {
        self.front(project, name, limit).waiters.values().take(limit).copied().collect()
    }

    pub fn join(&mut self, project: ProjectId, name: &str, job: &Job) {
        let place = query!("groups/join").value(&[&project, &name, &job.run, &job.id]);
        let front = self.front(project, name, 0);
        if let Some(place) = place.filter(|_| front.is_whole_group) {
            front.waiters.insert(place, (job.run, job.id));
            front.read_to = place;
        }
    }

    pub fn leave(&mut self, job: &Job) -> Left {
        let groups: Vec<(ProjectId, String, i64, bool)> = query!("groups/leave")
            .rows(&[&job.run, &job.id], |row| (row.next(), row.next(), row.next(), row.next()));
        let mut left = Left::default();
        for (project, name, place, has_upcoming) in groups {
            self.front(project, &name, 0).waiters.remove(&place);
            let first = self.front(project, &name, 1).waiters.first_key_value();
            left.heirs.extend(first.filter(|&(&first, _)| first > place).map(|(_, &heir)| heir));
            left.ordered.extend(has_upcoming.then_some((project, name)));
        }
        left
    }

    pub fn holders_for(&mut self, run: RunId) -> Vec<(JobId, Waiter)> {
        let joined: Vec<(JobId, ProjectId, String)> =
            query!("groups/of_run").rows(&[&run], |row| (row.next(), row.next(), row.next()));
        let with_holder = |(job, project, name): (JobId, ProjectId, String)| {
            Some((job, self.first(project, &name, 1).pop()?))
        };
        joined.into_iter().filter_map(with_holder).collect()
    }
}
