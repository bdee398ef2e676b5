//! Takes the best offers that a runner can have: by priority, then by fair share, and within a
//! project in the order of submission.
//!
//! It first allots the jobs in memory, reading a queue without locks when its bookmark says that it
//! may come next. Then it takes each queue's quota, passing over offers that rivals have locked.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet, VecDeque};

use legwork_core::engine::state::{JobId, RunId, Time};
use legwork_core::stored::Account;

use super::bookmarks::{Bookmark, Bookmarks};
use super::census::{self, Count};
use super::offer::{Near, Offer, Order, Queue};
use super::payload::Handout;
use super::runner::Runner;
use super::shares::{ShareId, Standings};
use super::single::{self, Taken};
use crate::fleet::{Refused, Settings, Tally};
use crate::pg::{self, Columns, Query, give, one_or_many, query};
use crate::store::label_sets;
use crate::wakeups;

/// How many queues a claim lists: as a backend's first, as any other, and before it gives up.
const FIRST_LISTING: usize = 1024;
const LISTING: usize = 256;
const LAST_LISTING: usize = 4096;
/// Offers are taken this many at a time, which bounds those put back when the answer is full.
const ROUND: usize = 1000;
/// Rivals may have emptied many queues, so after the first reading at least this many are read at once.
const READ_TOGETHER: usize = 32;

/// One search's way through one queue.
struct Cursor {
    /// Its places in `Bookmarks::label_sets` and in that set's bookmarks.
    label_set: u32,
    bookmark: u32,
    project: ShareId,
    contender: ShareId,
    /// No offer that is still to be allotted comes before this.
    next: Order,
    /// When the offer at its bookmark was made.
    since: Time,
    /// Its `Reading` has offers that are still to be allotted.
    is_read: bool,
}

/// What a search has read of a queue.
struct Reading {
    offers: VecDeque<Offer>,
    unread: Order,
    /// For each job allotted to the queue, its place in the answer.
    allotted: Vec<usize>,
}

type Address = (u32, u32);

impl Cursor {
    fn address(&self) -> Address {
        (self.label_set, self.bookmark)
    }

    /// False at the end of its queue.
    fn follow(&mut self, reading: &Reading) -> bool {
        self.is_read = !reading.offers.is_empty();
        self.next = reading.offers.front().map_or(reading.unread, |offer| offer.order);
        self.next != Order::END
    }
}

pub struct Search<'a> {
    known: &'a mut Bookmarks,
    runner: &'a Runner,
    wanted: usize,
    tally: Tally,
    cursors: Vec<Cursor>,
    readings: HashMap<Address, Reading>,
    handout: Handout,
    /// The place in the answer of each job taken.
    places: HashMap<JobId, usize>,
    allotted: usize,
    /// Bookmarks to remove at the end, as their queues are empty.
    emptied: Vec<Address>,
    /// A limit that this backend took to be full, or found to be, kept it from some queue.
    met_full_limit: bool,
    /// Which limits are full was read during this search.
    knows_full_limits: bool,
    /// A rival's lock kept it from some queue.
    busy: bool,
}

impl<'a> Search<'a> {
    /// Takes jobs for about `room` bytes. Also says whether rivals were in its way.
    pub fn run(
        known: &'a mut Bookmarks,
        runner: &'a Runner,
        wanted: usize,
        room: usize,
    ) -> (Handout, bool) {
        let mut search = Self {
            known,
            runner,
            wanted,
            tally: Tally::default(),
            cursors: Vec::new(),
            readings: HashMap::new(),
            handout: Handout::with_room(room),
            places: HashMap::new(),
            allotted: 0,
            emptied: Vec::new(),
            met_full_limit: false,
            knows_full_limits: false,
            busy: false,
        };
        search.search();
        let Self { tally, mut handout, places, busy, .. } = search;
        tally.save();
        handout.jobs.sort_by_key(|(job, _)| places.get(&job.id).copied());
        (handout, busy)
    }

    fn search(&mut self) {
        self.known.look();
        let is_first = self.known.looks == 1;
        let covered = self.known.covered_by(self.runner);
        if !self.known.is_listed(&covered) {
            self.known.list(&covered, if is_first { FIRST_LISTING } else { LISTING });
        }
        self.known.shares.follow(Settings::current());
        self.knows_full_limits = self.known.shares.read_full_limits_if_due();
        let mut served = None;
        loop {
            self.open_cursors(&covered, &mut served);
            if !self.take_from_only_queue() {
                let mut standings = self.standings(&covered, is_first);
                while self.missing() > 0 && self.allot(&mut standings) {
                    self.take_quotas();
                }
            }
            self.forget_emptied();
            if self.missing() == 0 {
                return;
            } else if self.met_full_limit && !self.knows_full_limits {
                self.known.shares.read_full_limits();
                self.knows_full_limits = true;
            } else if !self.known.is_listed(&covered) {
                self.known.list(&covered, LAST_LISTING);
            } else {
                return;
            }
        }
    }

    fn missing(&self) -> usize {
        if self.handout.is_full() { 0 } else { self.wanted - self.handout.jobs.len() }
    }

    /// `served` keeps the accounts of the runner's projects and owners, once they have been needed.
    fn open_cursors(&mut self, covered: &[usize], served: &mut Option<HashSet<Account>>) {
        let (runner, Bookmarks { label_sets, shares, .. }) = (self.runner, &*self.known);
        let mut serves = |queue: &Queue| {
            let Some(names) = &runner.projects else { return true };
            let served = served.get_or_insert_with(|| {
                let projects = query!("claims/project_ids").column::<Account>(&[names]);
                projects.into_iter().chain(runner.owner_accounts()).collect()
            });
            served.contains(&Account::project(queue.accounts.project))
                || served.contains(&queue.accounts.owner)
        };
        self.cursors.clear();
        self.readings.clear();
        for &place in covered {
            let Some((&label_set, queues)) = label_sets.get_index(place) else { continue };
            let is_full = !queues.bookmarks.is_empty()
                && shares.has_full_limit(&label_sets::accounts(label_set));
            self.met_full_limit |= is_full;
            self.cursors.reserve(queues.bookmarks.len());
            let bookmarks = (0..).zip(&queues.bookmarks).take_while(|_| !is_full);
            for (bookmark, (queue, &Bookmark { start, since, project, owner, .. })) in bookmarks {
                if !runner.speaks(&queue.dialect) || !serves(queue) {
                    continue;
                } else if shares.is_full(project) || shares.is_full(owner) {
                    self.met_full_limit = true;
                    continue;
                }
                let (label_set, contender) = (place as u32, shares.contender(project, owner));
                let (next, is_read) = (start, false);
                self.cursors.push(Cursor {
                    label_set,
                    bookmark,
                    project,
                    contender,
                    next,
                    since,
                    is_read,
                });
            }
        }
    }

    /// One queue needs no choice. It is still read at every fourth look, to move its bookmark on.
    fn take_from_only_queue(&mut self) -> bool {
        let [only] = &self.cursors[..] else { return self.cursors.is_empty() };
        let address = only.address();
        let (queue, start) = self.queue(address);
        let (accounts, is_mixed) = (queue.accounts, queue.mixed);
        if is_mixed || start == Order::END || self.known.looks.is_multiple_of(4) {
            return false;
        }
        // An empty queue should not cost a lock on a limit.
        let limited = &Settings::current().limited;
        if !limited.is_empty() && accounts.list().iter().any(|it| limited.contains(it)) {
            return false;
        }
        while let wanted @ 1.. = self.missing().min(ROUND) {
            let granted = self.tally.reserve(accounts, wanted);
            let Ok(granted) = granted.inspect_err(|&refused| self.pass_over(refused)) else {
                break;
            };
            let allotted = Vec::from_iter(self.allotted..self.allotted + granted);
            self.allotted += granted;
            self.readings
                .insert(address, Reading { offers: VecDeque::new(), unread: start, allotted });
            if !self.take_quotas() {
                break;
            }
        }
        true
    }

    fn standings(&mut self, covered: &[usize], is_first: bool) -> Standings {
        let compete = self.cursors.windows(2).any(|pair| pair[0].project != pair[1].project);
        if compete {
            census::take_if_due(self.known, covered);
        }
        let Bookmarks { label_sets, shares, .. } = &*self.known;
        let mut standings = Standings::new(shares);
        if !compete {
            return standings;
        }
        for count in covered.iter().flat_map(|&place| &label_sets[place].census.counts) {
            standings.add_running(count.project, count.running);
            standings.add_running(count.owner, count.running);
        }
        for cursor in &self.cursors {
            standings.add_offer(cursor.project, cursor.since);
            standings.add_offer(cursor.contender, cursor.since);
        }
        if is_first {
            standings.draw_lots();
        }
        standings
    }

    /// Goes through the best offers, and counts each into its queue's quota. One that needs a slot
    /// of `max-parallel` is taken at once. False if no queue got a quota.
    fn allot(&mut self, standings: &mut Standings) -> bool {
        let mut quotas = 0;
        while let wanted @ 1.. = self.missing().min(ROUND).saturating_sub(quotas) {
            let Some(index) = self.best(standings) else { break };
            let cursor = &self.cursors[index];
            let (address, project, contender) =
                (cursor.address(), cursor.project, cursor.contender);
            let Some(offer) = self.next_offer(index) else {
                self.read_best(standings, index, wanted);
                continue;
            };
            let taken = match offer.queue.mixed {
                true => single::take_offer(&mut self.tally, &offer),
                false => self.tally.reserve(offer.queue.accounts, 1).err().into(),
            };
            match taken {
                Taken::Yes => {
                    standings.serve(&mut self.known.shares, project, contender);
                    if offer.queue.mixed {
                        self.handout.add(&[offer.order.job]);
                        self.note_taken(address, offer.order.job, self.allotted);
                    } else if let Some(reading) = self.readings.get_mut(&address) {
                        reading.allotted.push(self.allotted);
                        quotas += 1;
                    }
                    self.allotted += 1;
                }
                Taken::Refused(refused) => self.pass_over(refused),
                Taken::Busy => self.busy = true,
                Taken::NoSlot => {}
            }
        }
        quotas > 0
    }

    /// The place in `cursors` of the queue whose job starts next.
    fn best(&self, standings: &Standings) -> Option<usize> {
        let best = self.cursors.iter().enumerate().min_by(|a, b| compare(standings, a.1, b.1));
        best.map(|(index, _)| index)
    }

    /// `None` if the queue must be read first. A cursor that comes to its queue's end is removed.
    fn next_offer(&mut self, index: usize) -> Option<Offer> {
        let reading = self.readings.get_mut(&self.cursors[index].address())?;
        let offer = reading.offers.pop_front()?;
        if !self.cursors[index].follow(reading) {
            self.cursors.swap_remove(index);
        }
        Some(offer)
    }

    /// Reads on in the queue at `first`, and in the next best that have nothing read. It moves their bookmarks.
    fn read_best(&mut self, standings: &Standings, first: usize, wanted: usize) {
        let cursors = &self.cursors;
        let queues = if self.readings.is_empty() { wanted } else { wanted.max(READ_TOGETHER) };
        let mut best = match queues {
            1 => vec![first],
            _ => (0..cursors.len()).filter(|&index| !cursors[index].is_read).collect(),
        };
        if queues < best.len() {
            best.select_nth_unstable_by(queues - 1, |&a, &b| {
                compare(standings, &cursors[a], &cursors[b])
            });
            best.truncate(queues);
        }
        // From the last place down, since removing a cursor moves the last into its place.
        best.sort_unstable_by(|a, b| b.cmp(a));
        let count = wanted.min((2 * wanted).div_ceil(best.len().max(1)));
        let asked = Vec::from_iter(
            best.iter().map(|&index| (cursors[index].address(), cursors[index].next)),
        );
        let near = match asked[..] {
            [(address, from)] if count == 1 => self.near(query!("claims/head_near"), address, from),
            _ => None,
        };
        let offers = near.unwrap_or_else(|| {
            one_or_many!("claims/heads").exchange(&asked, |&(address, from), wanted| {
                give!(wanted; count: count as i64);
                from.give(wanted);
                self.queue(address).0.give(wanted);
            })
        });

        let mut found = self.by_queue(offers);
        for (index, (address, from)) in best.into_iter().zip(asked) {
            let offers: VecDeque<Offer> = found.remove(&address).unwrap_or_default().into();
            let bookmark = self.bookmark(address);
            if from == bookmark.start {
                bookmark.start = offers.front().map_or(Order::END, |head| head.order);
                bookmark.since = offers.front().map_or(bookmark.since, |head| head.since);
                self.emptied.extend(offers.is_empty().then_some(address));
            }
            let unread = offers.get(count - 1).map_or(Order::END, |last| last.order.successor());
            let allotted = self.readings.remove(&address).map(|it| it.allotted).unwrap_or_default();
            let reading = Reading { offers, unread, allotted };
            if !self.cursors[index].follow(&reading) {
                self.cursors.swap_remove(index);
            }
            self.readings.insert(address, reading);
        }
    }

    /// Leaves out every queue that is under this account.
    fn pass_over(&mut self, refused: Refused) {
        let account = match refused {
            Refused::Full(account) => {
                self.known.shares.note_full(account);
                // Many more may be full, and one reading finds them all.
                if std::mem::replace(&mut self.met_full_limit, true) && !self.knows_full_limits {
                    self.cursors.clear();
                }
                account
            }
            Refused::Busy(account) => {
                self.busy = true;
                account
            }
        };
        let mut cursors = std::mem::take(&mut self.cursors);
        cursors.retain(|cursor| !self.queue(cursor.address()).0.accounts.include(account));
        self.cursors = cursors;
    }

    /// Offers whose payloads do not fit the answer are put back. False if some queue had too few.
    fn take_quotas(&mut self) -> bool {
        let mut quotas = Vec::new();
        for (&address, reading) in self.readings.iter_mut().filter(|it| !it.1.allotted.is_empty()) {
            quotas.push((address, std::mem::take(&mut reading.allotted)));
        }
        let near = match &quotas[..] {
            [(address, places)] if places.len() == 1 => {
                self.near(query!("claims/take_near"), *address, self.queue(*address).1)
            }
            _ => None,
        };
        let offers = near.unwrap_or_else(|| {
            one_or_many!("claims/take").exchange(&quotas, |(address, places), wanted| {
                let (queue, start) = self.queue(*address);
                give!(wanted; count: places.len() as i64);
                start.give(wanted);
                queue.give(wanted);
            })
        });

        let (mut found, mut taken, mut ran_out) =
            (self.by_queue(offers), Vec::new(), HashSet::new());
        for (address, places) in quotas {
            let offers = found.remove(&address).unwrap_or_default();
            if offers.len() < places.len() {
                self.tally.give_back(self.queue(address).0.accounts, places.len() - offers.len());
                ran_out.insert(address);
            }
            taken.extend(places.into_iter().zip(offers).map(|(place, it)| (place, address, it)));
        }
        if !ran_out.is_empty() {
            self.cursors.retain(|cursor| !ran_out.contains(&cursor.address()));
        }
        taken.sort_by_key(|(place, ..)| *place);
        let jobs = Vec::from_iter(taken.iter().map(|(.., offer)| offer.order.job));
        let has_room = !jobs.is_empty() && !self.handout.is_full();
        let left =
            taken.split_off(if has_room { jobs.len() - self.handout.add(&jobs).len() } else { 0 });
        for (place, address, offer) in taken {
            self.note_taken(address, offer.order.job, place);
        }
        self.put_back(left.into_iter().map(|(.., offer)| offer).collect());
        ran_out.is_empty()
    }

    /// Reads or takes the queue's next offer, if it lies close to `from`.
    fn near(&mut self, query: &Query, address: Address, from: Order) -> Option<Vec<Offer>> {
        const FARTHEST: RunId = 1024;
        let Bookmark { queue, reach, .. } = self.bookmark(address);
        if *reach > FARTHEST {
            return None;
        }
        let mut found = query.exchange(|wanted| {
            give!(wanted; last_run: from.run.saturating_add(*reach));
            from.give(wanted);
            queue.give(wanted);
        });
        *reach *= if found.is_empty() { 2 } else { 1 };
        let Near { node, since, order } = found.pop()?;
        Some(vec![Offer { node, since, order, queue: queue.clone() }])
    }

    fn put_back(&mut self, offers: Vec<Offer>) {
        if offers.is_empty() {
            return;
        }
        offers.iter().for_each(|offer| self.tally.give_back(offer.queue.accounts, 1));
        query!("tickets/offer_many").write_many(&offers, |offer, wanted| {
            give!(wanted; writer: pg::transaction_id());
            offer.give(wanted);
        });
        wakeups::announce();
    }

    fn note_taken(&mut self, address: Address, job: JobId, place: usize) {
        self.places.insert(job, place);
        let Bookmark { project, owner, .. } = *self.bookmark(address);
        self.known.label_sets[address.0 as usize].census.add(Count { project, owner, running: 1 });
    }

    fn forget_emptied(&mut self) {
        // From the last place down, since removing one moves the last into its place.
        self.emptied.sort_unstable();
        while let Some((label_set, bookmark)) = self.emptied.pop() {
            self.known.label_sets[label_set as usize]
                .bookmarks
                .swap_remove_index(bookmark as usize);
        }
    }

    /// Each queue's offers, in order.
    fn by_queue(&self, mut offers: Vec<Offer>) -> HashMap<Address, Vec<Offer>> {
        offers.sort_by(|a, b| a.order.compare(&b.order));
        let mut found = HashMap::<Address, Vec<Offer>>::new();
        for offer in offers {
            if let Some((place, _, queues)) =
                self.known.label_sets.get_full(&offer.queue.accounts.label_set)
                && let Some(bookmark) = queues.bookmarks.get_index_of(&offer.queue)
            {
                found.entry((place as u32, bookmark as u32)).or_default().push(offer);
            }
        }
        found
    }

    /// The queue, and where its bookmark is.
    fn queue(&self, (label_set, bookmark): Address) -> (&Queue, Order) {
        let bookmark = &self.known.label_sets[label_set as usize].bookmarks[bookmark as usize];
        (&bookmark.queue, bookmark.start)
    }

    fn bookmark(&mut self, (label_set, bookmark): Address) -> &mut Bookmark {
        &mut self.known.label_sets[label_set as usize].bookmarks[bookmark as usize]
    }
}

/// `Less` if the next job of `one` starts before that of `other`.
fn compare(standings: &Standings, one: &Cursor, other: &Cursor) -> Ordering {
    (one.next.rank.cmp(&other.next.rank))
        .then_with(|| standings.compare(one.contender, other.contender))
        .then_with(|| standings.compare(one.project, other.project))
        .then_with(|| one.next.compare(&other.next))
}
