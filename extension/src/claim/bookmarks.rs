//! What a backend remembers between claims: which queues have offers, and where in each they begin.
//! Claimed offers stay in the index until a vacuum, and for as long as any old snapshot is open, so a
//! scan from the front would grow with every job.
//!
//! A bookmark never changes the order of claims. An offer that lies before it was written by a
//! transaction that had not ended at the last look, and each claim first reads the offers of those.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

use indexmap::IndexMap;
use legwork_core::engine::state::{LabelSet, ProjectId, RunId, Time};
use legwork_core::stored::{Account, Labels};
use pgrx::pg_sys::Oid;

use super::census::Census;
use super::offer::{Offer, Order, Queue};
use super::runner::{Filters, Runner};
use super::shares::{ShareId, Shares};
use crate::pg::{self, Snapshot, give, query};
use crate::store::label_sets;

/// Looking everything up again now and then finds the rows that a restore has copied in.
const REFRESH_SECONDS: f64 = 10.0;
/// Starting afresh now and then bounds the memory.
const LIFETIME_SECONDS: f64 = 600.0;
/// Past this many new offers, listing the queues again is cheaper than reading the offers.
const MOST_NEWS: i64 = 1000;
/// A transaction this far behind is looked up alone, rather than with all that followed it.
const STRAGGLER: i64 = 256;

pub struct Bookmark {
    pub queue: Queue,
    /// No live offer of the queue comes before this.
    pub start: Order,
    /// When the offer that was last seen there was made.
    pub since: Time,
    /// How many run ids past `start` the next offer is looked for first. It doubles when that misses.
    pub reach: RunId,
    pub project: ShareId,
    pub owner: ShareId,
}

/// What is known of one label set.
pub struct Queues {
    pub bookmarks: IndexMap<Queue, Bookmark>,
    pub census: Census,
    /// The projects whose queues are still to be listed.
    unlisted: Vec<RangeInclusive<ProjectId>>,
    list_again_at: Time,
}

pub struct Bookmarks {
    /// Changes when the extension is created again.
    table: Oid,
    expires_at: Time,
    last_look: Snapshot,
    pub looks: u32,
    pub label_sets: IndexMap<LabelSet, Queues>,
    pub shares: Shares,
    /// The label sets that runners may take, by their labels and those that they require.
    covered: HashMap<(Labels, Option<Labels>), Rc<[LabelSet]>>,
    covered_until: Time,
    /// Label sets that existed when every entry of `covered` was read.
    seen: HashSet<LabelSet>,
}

impl Bookmarks {
    pub fn with<T>(claim: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static KEPT: RefCell<Option<Bookmarks>> = const { RefCell::new(None) });
        let (table, now) = (pg::relation(c"_ready"), pg::now());
        KEPT.with_borrow_mut(|kept| {
            kept.take_if(|kept| kept.table != table || now > kept.expires_at);
            let bookmarks = kept.get_or_insert_with(|| Self {
                table,
                expires_at: now.after(LIFETIME_SECONDS),
                last_look: Snapshot::take(),
                looks: 0,
                label_sets: IndexMap::new(),
                shares: Shares::default(),
                covered: HashMap::new(),
                covered_until: now,
                seen: HashSet::new(),
            });
            // Offers that this backend took are back, and may lie before their bookmarks.
            if pg::rolled_back_since_asked() {
                bookmarks.doubt_everything();
            }
            claim(bookmarks)
        })
    }

    /// Reads the offers that have appeared since the last look.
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
            if first <= last && self.looks > 0 {
                self.read_offers_of(first, last);
            }
        }
        // An open transaction of this backend may yet write more.
        now.open.extend(own.filter(|&own| own < now.end));
        self.last_look = now;
        self.looks = self.looks.wrapping_add(1).max(1);
    }

    /// Every transaction before this one had ended at the last look.
    pub fn oldest_open_transaction(&self) -> i64 {
        self.last_look.open.iter().copied().fold(self.last_look.end, i64::min)
    }

    fn read_offers_of(&mut self, first: i64, last: i64) {
        let offers: Vec<Offer> = query!("claims/written_by").load(&[&first, &last, &MOST_NEWS]);
        if offers.len() as i64 == MOST_NEWS {
            self.doubt_everything();
        }
        for offer in offers {
            let label_set = offer.queue.accounts.label_set;
            if self.seen.insert(label_set) {
                self.covered.clear();
            }
            let Some(queues) = self.label_sets.get_mut(&label_set) else { continue };
            // Until the listing has come to this queue, it may have earlier offers.
            let start =
                if queues.unlisted.is_empty() { offer.order } else { offer.order.front_of_rank() };
            let bookmark = queues.bookmark(&offer, &mut self.shares);
            if start.compare(&bookmark.start).is_lt() {
                bookmark.start = start;
            }
        }
    }

    fn doubt_everything(&mut self) {
        self.covered.clear();
        self.label_sets.values_mut().for_each(|queues| queues.list_again_at = Time(i64::MIN));
    }

    /// The label sets whose jobs the runner may take, by their places in `label_sets`.
    pub fn covered_by(&mut self, runner: &Runner) -> Vec<usize> {
        let now = pg::now();
        if now > self.covered_until {
            self.covered_until = now.after(REFRESH_SECONDS);
            self.covered.clear();
        }
        let covered = self.covered.entry((runner.labels.clone(), runner.requires.clone()));
        let covered = Rc::clone(covered.or_insert_with(|| read_covered(runner)));
        let mut place = |label_set| {
            let entry = self.label_sets.entry(label_set);
            let place = entry.index();
            entry.or_insert_with(Queues::unknown).list_again_if_due(now);
            place
        };
        covered.iter().copied().map(&mut place).collect()
    }

    pub fn is_listed(&self, covered: &[usize]) -> bool {
        covered.iter().all(|&place| self.label_sets[place].unlisted.is_empty())
    }

    /// Lists up to `most` more queues of these label sets, each from its front.
    pub fn list(&mut self, covered: &[usize], most: usize) {
        let mut ranges = Vec::new();
        // The listing starts at a random label set, so that short-lived connections starve none.
        let (before, after) = covered.split_at(pg::random() as usize % covered.len().max(1));
        for &place in after.iter().chain(before) {
            let Some((&label_set, queues)) = self.label_sets.get_index_mut(place) else { continue };
            ranges.extend(queues.unlisted.drain(..).map(|projects| (label_set, projects)));
        }
        let (mut room, mut pages) = (most, ranges.chunks(pg::MOST_ROWS));
        let mut left = Vec::new();
        while let Some(page) = pages.next().filter(|_| left.is_empty()) {
            let heads: Vec<Offer> = query!("claims/list_queues").exchange_many(page, |range, wanted| {
                let (label_set, projects) = range;
                give!(wanted; label_set: *label_set, first: *projects.start(), last: *projects.end(),
                      most: room as i64);
            });
            room -= heads.len().min(room);
            if let Some(last) = heads.last().filter(|_| room == 0) {
                left = rest_after(last, &ranges);
            }
            for head in heads {
                let Some(queues) = self.label_sets.get_mut(&head.queue.accounts.label_set) else {
                    continue;
                };
                let bookmark = queues.bookmark(&head, &mut self.shares);
                (bookmark.start, bookmark.since) = (head.order, head.since);
            }
        }
        for (label_set, projects) in left {
            self.label_sets.entry(label_set).and_modify(|queues| queues.unlisted.push(projects));
        }
    }
}

type Range = (LabelSet, RangeInclusive<ProjectId>);

/// What a listing that stopped at `last` has not come to. That project may have further queues.
fn rest_after(last: &Offer, ranges: &[Range]) -> Vec<Range> {
    let accounts = last.queue.accounts;
    let is_done = |(label_set, projects): &&Range| {
        *label_set != accounts.label_set || !projects.contains(&accounts.project)
    };
    let mut rest = Vec::from_iter(ranges.iter().skip_while(is_done).cloned());
    if let Some((_, projects)) = rest.first_mut() {
        *projects = accounts.project..=*projects.end();
    }
    rest
}

fn read_covered(Filters { labels, requires, .. }: &Filters) -> Rc<[LabelSet]> {
    let requires = requires.as_ref().map(|labels| &labels.0[..]);
    let mut found =
        query!("claims/label_sets").rows(&[&labels.0, &labels.anchors(), &requires], |row| {
            let label_set = row.next();
            label_sets::remember(label_set, row.next());
            label_set
        });
    found.sort_unstable();
    found.dedup();
    found.into()
}

impl Queues {
    fn unknown() -> Self {
        Self {
            bookmarks: IndexMap::new(),
            census: Census::default(),
            unlisted: Vec::new(),
            list_again_at: Time(i64::MIN),
        }
    }

    /// The listing starts at a project drawn by lot, so that short-lived connections starve none.
    fn list_again_if_due(&mut self, now: Time) {
        if now > self.list_again_at {
            let projects = pg::sequence_value(c"_projects_id_seq").unwrap_or(1).max(1);
            let first = 1 + (pg::random() % projects as u128) as ProjectId;
            self.unlisted = vec![first..=ProjectId::MAX, 0..=first - 1];
            // Many queues are listed less often, so that listing takes about a thousandth of the time.
            self.list_again_at =
                now.after(REFRESH_SECONDS.max(self.bookmarks.len() as f64 / 100.0));
        }
    }

    /// The bookmark of the offer's queue. A new bookmark starts at the end of the queue.
    fn bookmark(&mut self, offer: &Offer, shares: &mut Shares) -> &mut Bookmark {
        let accounts = offer.queue.accounts;
        self.bookmarks.entry(offer.queue.clone()).or_insert_with(|| Bookmark {
            queue: offer.queue.clone(),
            start: Order::END,
            since: offer.since,
            reach: 4,
            project: shares.id(Account::project(accounts.project)),
            owner: shares.id(accounts.owner),
        })
    }
}
