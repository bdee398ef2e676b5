//! Counts who runs how many jobs of a label set. Fair share needs no more, so it stores nothing.

use legwork_core::engine::state::{LabelSet, ProjectId};
use legwork_core::stored::Account;

use super::bookmarks::Bookmarks;
use super::ration::{EARNED_BY_A_CLAIM, Ration};
use super::shares::ShareId;
use crate::pg::{self, columns, give, query};

/// What finding the start of a label set costs, in rows.
const PROBE: f64 = 4.0;
const MICROSECONDS_OF_A_ROW: f64 = 2.0;

#[derive(Default)]
pub struct Census {
    /// As last read, and then with this backend's own claims. A project may stand here twice.
    pub counts: Vec<Count>,
    ration: Ration,
    /// No live attempt was written by an earlier transaction, so the dead ones before it are skipped.
    first_writer: i64,
    microseconds: f64,
}

pub struct Count {
    pub project: ShareId,
    pub owner: ShareId,
    pub running: i32,
}

struct Counted {
    label_set: LabelSet,
    project: ProjectId,
    owner: Account,
    running: i32,
    first_writer: i64,
}

columns!(Counted { label_set, project, owner, running, first_writer });

impl Census {
    /// Claims that no reading follows must not make the list grow for ever.
    pub fn add(&mut self, count: Count) {
        match self.counts.iter_mut().rev().take(64).find(|known| known.project == count.project) {
            Some(known) => known.running += count.running,
            None => self.counts.push(count),
        }
    }
}

/// Counts again in those of the `covered` label sets whose turn it is.
pub fn take_if_due(known: &mut Bookmarks, covered: &[usize]) {
    let (began, oldest_open) = (pg::now(), known.oldest_open_transaction());
    let earned = EARNED_BY_A_CLAIM * (2.0 / covered.len() as f64).min(1.0);
    let mut due = Vec::new();
    for &place in covered {
        if let Some((&label_set, queues)) = known.label_sets.get_index_mut(place)
            && queues.census.ration.is_due_after_earning(earned, began)
        {
            due.push((label_set, queues.census.first_writer));
        }
    }
    let counted: Vec<Counted> =
        query!("claims/census").exchange_many(&due, |&(id, first), wanted| {
            give!(wanted; label_set: id, first_writer: first);
        });
    let microseconds = (pg::now().0 - began.0) as f64 / due.len().max(1) as f64;

    for (label_set, _) in &due {
        let census = &mut known.label_sets[label_set].census;
        (census.counts, census.first_writer) = (Vec::new(), oldest_open);
    }
    for Counted { label_set, project, owner, running, first_writer } in counted {
        let (project, owner) = (known.shares.id(Account::project(project)), known.shares.id(owner));
        let census = &mut known.label_sets[&label_set].census;
        census.counts.push(Count { project, owner, running });
        census.first_writer = census.first_writer.min(first_writer);
    }
    for (label_set, _) in &due {
        let census = &mut known.label_sets[label_set].census;
        let rows: i32 = census.counts.iter().map(|count| count.running).sum();
        // Dead rows show only in the time. One slow reading may be the machine's, so it takes two.
        let slowness = microseconds.min(std::mem::replace(&mut census.microseconds, microseconds));
        census.ration.spend((f64::from(rows) + PROBE).max(slowness / MICROSECONDS_OF_A_ROW), began);
    }
}
