//! What a backend remembers between claims: the label sets that runners cover, and where in each queue
//! the live offers begin. Claimed offers stay in the index until a vacuum, and for as long as any
//! old snapshot is open, so a scan from the front would grow with every job.
//!
//! This never changes the order of claims. An offer that lies before its queue's bookmark was
//! written by a transaction that had not ended at the last look, and each claim first reads those.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use legwork_core::engine::state::{LabelSet, Time};
use pgrx::pg_sys::Oid;

use super::Runner;
use super::queue::{Order, Queue};
use crate::pg::{self, Columns, Snapshot, query};
use legwork_core::stored::Labels;

/// Starting afresh now and then bounds the memory, and picks up rows that a restore copied in.
const LIFETIME_SECONDS: f64 = 10.0;
/// Past this many new offers, starting afresh is cheaper than reading them.
const MOST_NEWS: i64 = 1000;
/// A transaction this far behind is looked up alone, rather than with all that followed it.
const STRAGGLER: i64 = 256;

pub struct Bookmarks {
    /// Changes when the extension is created again.
    table: Oid,
    expires_at: Time,
    last_look: Snapshot,
    starts: HashMap<Queue, Order>,
    covered: HashMap<Vec<String>, Rc<[LabelSet]>>,
    /// Label sets that existed when every entry of `covered` was read.
    known_label_sets: HashSet<LabelSet>,
    pub looks: u32,
    /// Runners that this backend has seen to be noted.
    pub noted: HashMap<String, Runner>,
}

thread_local! {
    static KEPT: Cell<Option<Box<Bookmarks>>> = const { Cell::new(None) };
}

impl Bookmarks {
    /// Lends the backend's bookmarks, brought up to date. An error on the way discards them.
    pub fn with<T>(claim: impl FnOnce(&mut Self) -> T) -> T {
        let (table, now, rolled_back) =
            (pg::relation(c"_ready"), pg::now(), pg::rolled_back_since_asked());
        let kept =
            KEPT.take().filter(|kept| kept.table == table && now < kept.expires_at && !rolled_back);
        let mut bookmarks = kept.unwrap_or_else(|| {
            Box::new(Self {
                table,
                expires_at: now.after(LIFETIME_SECONDS),
                last_look: Snapshot::take(),
                starts: HashMap::new(),
                covered: HashMap::new(),
                known_label_sets: HashSet::new(),
                looks: 0,
                noted: HashMap::new(),
            })
        });
        let value = claim(&mut bookmarks);
        KEPT.set(Some(bookmarks));
        value
    }

    /// Moves bookmarks back for the offers that have appeared since the last look.
    pub fn look(&mut self) {
        let mut now = Snapshot::take();
        let own = pg::has_written().then(pg::transaction_id);
        let ended = self
            .last_look
            .open
            .iter()
            .copied()
            .filter(|id| !now.open.contains(id) && Some(*id) != own);
        let (stragglers, recent): (Vec<i64>, Vec<i64>) =
            ended.partition(|id| id + STRAGGLER < self.last_look.end);
        let recent = (recent.into_iter().fold(self.last_look.end, i64::min), now.end - 1);
        for (first, last) in stragglers.into_iter().chain(own).map(|id| (id, id)).chain([recent]) {
            if first <= last && !(self.starts.is_empty() && self.covered.is_empty()) {
                self.read_offers_of(first, last);
            }
        }
        // An open transaction of this backend may yet write more.
        now.open.extend(own.filter(|&own| own < now.end));
        self.last_look = now;
        self.looks += 1;
    }

    fn read_offers_of(&mut self, first: i64, last: i64) {
        let offers = query!("claims/written_by").rows(&[&first, &last, &MOST_NEWS], |row| {
            (Order::read(row), row.next(), row.next(), row.next())
        });
        if offers.len() as i64 == MOST_NEWS {
            self.starts.clear();
            self.covered.clear();
        }
        for (order, label_set, guarded, project) in offers {
            if self.known_label_sets.insert(label_set) {
                self.covered.clear();
            }
            for project in [None, Some(project)] {
                self.starts
                    .entry(Queue { label_set, guarded, project })
                    .and_modify(|start| *start = order.min(*start));
            }
        }
    }

    pub fn label_sets(&mut self, labels: &Labels) -> Rc<[LabelSet]> {
        if let Some(label_sets) = self.covered.get(&labels.0) {
            return Rc::clone(label_sets);
        }
        let mut label_sets: Vec<LabelSet> =
            query!("claims/label_sets").column(&[&labels.0, &labels.anchors()]);
        label_sets.sort_unstable();
        label_sets.dedup();
        Rc::clone(self.covered.entry(labels.0.clone()).or_insert(label_sets.into()))
    }

    /// No live offer of the queue comes before this.
    pub fn start(&self, queue: Queue) -> Order {
        self.starts.get(&queue).copied().unwrap_or(Order::FRONT)
    }

    /// `head` must be the first offer visible from `start`, whether or not a rival has locked it.
    pub fn advance(&mut self, queue: Queue, head: Order) {
        self.starts.insert(queue, head);
    }
}
