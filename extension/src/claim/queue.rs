//! Takes the best offers that a runner can have. It merges the queues that the runner covers,
//! reading each one without locks and only when its bookmark says that it may come next.

use std::cmp::Ordering;
use std::collections::{HashMap, VecDeque};

use legwork_core::engine::state::{JobId, LabelSet, ProjectId, Time};

use super::bookmarks::Bookmarks;
use super::guards::{Guards, Taken, patiently};
use super::payload::Handout;
use crate::pg::{self, Columns, columns, give, query};
use crate::wakeups;
use legwork_core::stored::Labels;

/// A place in the order of claims.
#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    rank: i32,
    turn: f64,
    pub job: JobId,
}

impl Order {
    pub const FRONT: Self = Self { rank: i32::MIN, turn: f64::NEG_INFINITY, job: 0 };
    const END: Self = Self { rank: i32::MAX, turn: f64::INFINITY, job: 0 };

    fn compare(&self, other: &Self) -> Ordering {
        self.rank
            .cmp(&other.rank)
            .then(self.turn.total_cmp(&other.turn))
            .then(self.job.cmp(&other.job))
    }

    pub fn min(self, other: Self) -> Self {
        std::cmp::min_by(self, other, Self::compare)
    }

    fn successor(self) -> Self {
        Self { job: self.job + 1, ..self }
    }
}

pub struct Offer {
    pub order: Order,
    pub guards: Guards,
    since: Time,
}

columns!(Order { rank, turn, job });
columns!(Offer { since, ..order: Order, ..guards: Guards });

/// A stretch of an index. It is within a project if the runner is limited to some.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Queue {
    pub label_set: LabelSet,
    pub guarded: bool,
    pub project: Option<ProjectId>,
}

impl Queue {
    fn heads(self, Order { rank, turn, job }: Order, count: usize) -> Vec<Offer> {
        let (Self { label_set, guarded, .. }, count) = (self, count as i64);
        match self.project {
            None => {
                query!("claims/heads").load(&[&label_set, &guarded, &count, &rank, &turn, &job])
            }
            Some(project) => query!("claims/heads_of_project")
                .load(&[&label_set, &guarded, &count, &rank, &turn, &job, &project]),
        }
    }

    /// Takes offers that need no counter, passing over those that rivals hold.
    fn take(self, Order { rank, turn, job }: Order, count: usize) -> Vec<Offer> {
        let (label_set, count) = (self.label_set, count as i64);
        match self.project {
            None => query!("claims/take").load(&[&label_set, &count, &rank, &turn, &job]),
            Some(project) => query!("claims/take_of_project")
                .load(&[&label_set, &count, &rank, &turn, &job, &project]),
        }
    }
}

/// One search's way through one queue.
struct Cursor {
    queue: Queue,
    start: Order,
    read: VecDeque<Offer>,
    /// Where reading goes on.
    unread: Order,
    /// How many to take from it, as the merge has found so far.
    quota: usize,
}

impl Cursor {
    fn next(&self) -> Order {
        self.read.front().map_or(self.unread, |offer| offer.order)
    }

    fn skip_to(&mut self, order: Order) {
        self.read.clear();
        self.unread = order;
    }

    fn read_on(&mut self, count: usize, bookmarks: &mut Bookmarks) {
        self.read = self.queue.heads(self.unread, count).into();
        if self.unread == self.start {
            self.start = self.read.front().map_or(Order::END, |offer| offer.order);
            bookmarks.advance(self.queue, self.start);
        }
        self.unread = self.read.get(count - 1).map_or(Order::END, |last| last.order.successor());
    }
}

pub fn take(
    bookmarks: &mut Bookmarks,
    labels: &Labels,
    projects: &[Option<ProjectId>],
    wanted: usize,
) -> Handout {
    patiently(|| {
        bookmarks.look();
        let mut cursors = Vec::new();
        for &label_set in bookmarks.label_sets(labels).iter() {
            for queue in projects.iter().flat_map(|&project| {
                [false, true].map(|guarded| Queue { label_set, guarded, project })
            }) {
                let start = bookmarks.start(queue);
                cursors.extend((start != Order::END).then(|| Cursor {
                    queue,
                    start,
                    read: VecDeque::new(),
                    unread: start,
                    quota: 0,
                }));
            }
        }
        let handout = Handout::default();
        let mut search =
            Search { bookmarks, cursors, wanted, handout, orders: HashMap::new(), busy: false };
        search.run();
        let Search { mut handout, orders, busy, .. } = search;
        let order = |job: JobId| orders.get(&job).unwrap_or(&Order::END);
        handout.jobs.sort_by(|(a, _), (b, _)| order(a.id).compare(order(b.id)));
        (handout, busy && orders.is_empty())
    })
}

struct Search<'a> {
    bookmarks: &'a mut Bookmarks,
    cursors: Vec<Cursor>,
    wanted: usize,
    handout: Handout,
    orders: HashMap<JobId, Order>,
    /// A rival's lock kept it from some offer's counter.
    busy: bool,
}

impl Search<'_> {
    fn run(&mut self) {
        // One queue needs no merge. It is still read now and then, to move its bookmark on.
        if let [Cursor { queue, start, .. }] = self.cursors[..]
            && !queue.guarded
            && !self.bookmarks.looks.is_multiple_of(4)
        {
            while self.missing() > 0 && self.take(queue, start, self.missing()) {}
            return;
        }
        while self.missing() > 0 && self.merge() {
            for index in 0..self.cursors.len() {
                let Cursor { queue, start, quota, .. } = self.cursors[index];
                self.cursors[index].quota = 0;
                if quota > 0 && !self.handout.is_full() && !self.take(queue, start, quota) {
                    self.cursors[index].skip_to(Order::END);
                }
            }
        }
    }

    fn missing(&self) -> usize {
        if self.handout.is_full() { 0 } else { self.wanted - self.handout.jobs.len() }
    }

    /// Offers whose payloads do not fit the answer are put back. False if the queue ran out.
    fn take(&mut self, queue: Queue, start: Order, count: usize) -> bool {
        let mut offers = queue.take(start, count);
        offers.sort_by(|a, b| a.order.compare(&b.order));
        let jobs = Vec::from_iter(offers.iter().map(|offer| offer.order.job));
        let kept = if jobs.is_empty() { 0 } else { jobs.len() - self.handout.add(&jobs).len() };
        let (kept, left) = offers.split_at(kept);
        self.orders.extend(kept.iter().map(|offer| (offer.order.job, offer.order)));
        if !left.is_empty() {
            query!("claims/put_back").write_many(left, |offer, wanted| {
                give!(wanted; label_set: queue.label_set, writer: pg::transaction_id());
                offer.give(wanted);
            });
            wakeups::announce();
        }
        offers.len() == count
    }

    /// Goes through the best offers: takes guarded ones at once, and counts the others into their
    /// queues' quotas. False if no queue got one.
    fn merge(&mut self) -> bool {
        const GUARDED_PAGE: usize = 16;
        let mut allotted = 0;
        while let missing @ 1.. = self.missing().saturating_sub(allotted) {
            let best = self.cursors.iter_mut().min_by(|a, b| a.next().compare(&b.next()));
            let Some(cursor) = best.filter(|cursor| cursor.next() != Order::END) else { break };
            match cursor.read.pop_front() {
                None => cursor.read_on(
                    if cursor.queue.guarded { GUARDED_PAGE } else { missing },
                    self.bookmarks,
                ),
                Some(_) if !cursor.queue.guarded => {
                    (cursor.quota, allotted) = (cursor.quota + 1, allotted + 1)
                }
                Some(offer) => match offer.guards.take_offer(offer.order.job) {
                    Taken::Yes => {
                        self.handout.add(&[offer.order.job]);
                        self.orders.insert(offer.order.job, offer.order);
                        // That may have retracted offers, or put a capped project's next one on show.
                        cursor.skip_to(offer.order.successor());
                        if offer.guards.mixed && offer.guards.capped {
                            // Retracted offers made way for others, in any label set.
                            let guarded = self.cursors.iter_mut().filter(|it| it.queue.guarded);
                            guarded.for_each(|cursor| cursor.skip_to(cursor.next()));
                        }
                    }
                    Taken::Busy => self.busy = true,
                    Taken::NodeFull | Taken::ProjectFull => {}
                },
            }
        }
        allotted > 0
    }
}
