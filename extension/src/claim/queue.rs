//! Takes the best offers that a runner can have. It merges the queues that the runner covers,
//! reading each one without locks and only when its bookmark says that it may come next.

use std::cmp::Ordering;
use std::collections::VecDeque;

use legwork_core::engine::state::{JobId, LabelSet, ProjectId};

use super::bookmarks::Bookmarks;
use super::guards::{Guards, Taken, patiently};
use crate::pg::{Row, query};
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

    pub fn read(row: &mut Row) -> Self {
        Self { rank: row.next(), turn: row.next(), job: row.next() }
    }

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
}

impl Offer {
    pub fn read(row: &mut Row) -> Self {
        let order = Order::read(row);
        Self {
            order,
            guards: Guards {
                run: row.next(),
                node: row.next(),
                project: row.next(),
                mixed: row.next(),
                capped: row.next(),
            },
        }
    }
}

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
            None => query!("claims/heads")
                .rows(&[&label_set, &guarded, &count, &rank, &turn, &job], Offer::read),
            Some(project) => query!("claims/heads_of_project")
                .rows(&[&label_set, &guarded, &count, &rank, &turn, &job, &project], Offer::read),
        }
    }

    /// Takes offers that need no counter, passing over those that rivals hold.
    fn take(self, Order { rank, turn, job }: Order, count: usize) -> Vec<Order> {
        let (label_set, count) = (self.label_set, count as i64);
        match self.project {
            None => {
                query!("claims/take").rows(&[&label_set, &count, &rank, &turn, &job], Order::read)
            }
            Some(project) => query!("claims/take_of_project")
                .rows(&[&label_set, &count, &rank, &turn, &job, &project], Order::read),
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
    share: usize,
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
) -> Vec<JobId> {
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
                    share: 0,
                }));
            }
        }
        let mut search = Search { bookmarks, cursors, wanted, taken: Vec::new(), busy: false };
        search.run();
        search.taken.sort_by(Order::compare);
        (
            search.taken.iter().map(|order| order.job).collect(),
            search.busy && search.taken.is_empty(),
        )
    })
}

struct Search<'a> {
    bookmarks: &'a mut Bookmarks,
    cursors: Vec<Cursor>,
    wanted: usize,
    taken: Vec<Order>,
    /// A rival's lock kept it from some offer's counter.
    busy: bool,
}

impl Search<'_> {
    fn run(&mut self) {
        // One queue needs no merge. It is still read now and then, to move its bookmark on.
        if let [only] = &mut self.cursors[..]
            && !only.queue.guarded
            && !self.bookmarks.looks.is_multiple_of(4)
        {
            self.taken = only.queue.take(only.start, self.wanted);
            return;
        }
        while self.taken.len() < self.wanted && self.merge() {
            for cursor in self.cursors.iter_mut().filter(|cursor| cursor.share > 0) {
                let share = std::mem::take(&mut cursor.share);
                let taken = cursor.queue.take(cursor.start, share);
                if taken.len() < share {
                    cursor.skip_to(Order::END);
                }
                self.taken.extend(taken);
            }
        }
    }

    /// Goes through the best offers: takes guarded ones at once, and counts the others into their
    /// queues' shares. False if no queue got one.
    fn merge(&mut self) -> bool {
        const GUARDED_PAGE: usize = 16;
        let mut shared = 0;
        while let missing @ 1.. = self.wanted - self.taken.len() - shared {
            let best = self.cursors.iter_mut().min_by(|a, b| a.next().compare(&b.next()));
            let Some(cursor) = best.filter(|cursor| cursor.next() != Order::END) else { break };
            match cursor.read.pop_front() {
                None => cursor.read_on(
                    if cursor.queue.guarded { GUARDED_PAGE } else { missing },
                    self.bookmarks,
                ),
                Some(_) if !cursor.queue.guarded => {
                    (cursor.share, shared) = (cursor.share + 1, shared + 1)
                }
                Some(offer) => match offer.guards.take_offer(offer.order.job) {
                    Taken::Yes => {
                        self.taken.push(offer.order);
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
        shared > 0
    }
}
