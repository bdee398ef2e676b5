//! One job for each of many runners. Those that have the same filters share one search, and all
//! share the statements for their requests and attempts. No member waits for another's lock.

use std::collections::HashMap;

use legwork_core::budget::CLAIM_BYTES;
use legwork_core::engine::state::Attempt;

use super::admission::{Admission, Records};
use super::bookmarks::Bookmarks;
use super::payload::Handout;
use super::search::Search;
use super::start::{self, Allotment, Claimed};
use super::{Runner, requests, search_patiently};
use crate::fleet::gates::Gate;
use crate::pg::{self, columns, give, query};

pub struct Member {
    pub runner: Runner,
    pub request: Option<String>,
}

#[derive(Clone)]
pub enum Answer {
    Job(Box<Claimed>),
    Nothing,
    /// A lock was in its way, or the answer was full.
    Deferred,
    /// It has more than fits in this answer. A claim of its own with this request gives that.
    Kept(String),
}

/// The bytes that an answer has room for.
#[derive(Clone, Copy)]
pub struct Room {
    /// The payload that passes this is the last.
    pub in_all: usize,
    /// If set, a member with a larger payload, or with several jobs under its request, gets `Answer::Kept`.
    pub for_each: Option<usize>,
}

impl Room {
    pub const OF_A_CLAIM: Self = Self { in_all: CLAIM_BYTES, for_each: None };

    fn keeps_back(self, payload: &str) -> bool {
        self.for_each.is_some_and(|most| payload.len() > most)
    }
}

/// Members are named by their places in the call.
struct Call<'a> {
    members: &'a [Member],
    room: Room,
    /// `None` until it is decided.
    answers: Vec<Option<Answer>>,
    /// The members that jobs were taken for, those jobs, and the damaged jobs that were met.
    takers: Vec<usize>,
    taken: Vec<Allotment<'a>>,
    damaged: Vec<Allotment<'a>>,
}

/// Gives one answer for each member, in their order. `lease` is in seconds.
pub fn many(members: &[Member], lease: Option<f64>, room: Room) -> Vec<Answer> {
    let (takers, taken, damaged) = Default::default();
    let mut call =
        Call { members, room, answers: vec![None; members.len()], takers, taken, damaged };
    let repeats = call.answer_requests();
    let groups = call.groups();
    for group in &groups {
        // While one group waited for a rival, the others would wait too.
        call.take_jobs(group, groups.len() == 1);
    }

    let Call { mut answers, mut room, takers, taken, damaged, .. } = call;
    for (place, claimed) in takers.into_iter().zip(start::start_each(taken, damaged, lease, None)) {
        answers[place].get_or_insert_with(|| Answer::Job(Box::new(claimed)));
    }
    for (place, first) in repeats {
        answers[place] = match &answers[first] {
            Some(Answer::Job(_)) if room.in_all == 0 => Some(Answer::Deferred),
            Some(Answer::Job(claimed)) => {
                room.in_all = room.in_all.saturating_sub(claimed.payload.len());
                Some(Answer::Job(claimed.clone()))
            }
            other => other.clone(),
        };
    }
    answers.into_iter().map(|answer| answer.unwrap_or(Answer::Nothing)).collect()
}

impl<'a> Call<'a> {
    /// Answers those whose request is known or locked. Gives each member that repeats the request
    /// of another in this call, with that other.
    fn answer_requests(&mut self) -> Vec<(usize, usize)> {
        let (mut firsts, mut repeats) = (HashMap::new(), Vec::new());
        let (mut places, mut asked) = (Vec::new(), Vec::new());
        for (place, Member { runner, request }) in self.members.iter().enumerate() {
            let Some(request) = request.as_deref() else { continue };
            let first = *firsts.entry((&*runner.name, request)).or_insert(place);
            if first == place {
                places.push(place);
                asked.push((&*runner.name, request));
            } else {
                repeats.push((place, first));
                self.answers[place] = Some(Answer::Nothing);
            }
        }
        let mut locked = Vec::new();
        for (place, is_locked) in places.into_iter().zip(requests::try_lock(&asked)) {
            match is_locked {
                true => locked.push(place),
                false => self.answers[place] = Some(Answer::Deferred),
            }
        }
        self.resume(&locked);
        repeats
    }

    /// Gives these members the jobs that their requests already have.
    fn resume(&mut self, places: &[usize]) {
        struct Earlier {
            place: i32,
            attempt: Attempt,
        }
        columns!(Earlier { place, ..attempt: Attempt });

        let members = self.members;
        let kept = |place: usize| members[place].request.clone().map(Answer::Kept);
        let found = query!("attempts/by_request_many").exchange_many(places, |&place, wanted| {
            let Member { runner, request } = &members[place];
            give!(wanted; place: place as i32, runner: runner.name, request: *request);
        });
        let (mut jobs, mut attempts) = (Vec::new(), HashMap::new());
        for Earlier { place, attempt } in found {
            let place = place as usize;
            if self.answers[place].is_none() {
                // This stands if its payload does not fit.
                self.answers[place] = Some(Answer::Deferred);
                jobs.push(attempt.job);
                attempts.insert(attempt.job, (place, attempt));
            } else if self.room.for_each.is_some() {
                self.answers[place] = kept(place);
            }
        }
        if jobs.is_empty() {
            return;
        }
        let mut handout = Handout::with_room(self.room.in_all);
        handout.add(&jobs);
        self.room.in_all = handout.room();
        for (job, payload) in handout.jobs {
            let Some((place, attempt)) = attempts.remove(&job.id) else { continue };
            if self.room.keeps_back(&payload) {
                self.answers[place] = kept(place);
            } else if matches!(self.answers[place], Some(Answer::Deferred)) {
                self.answers[place] =
                    Some(Answer::Job(Box::new(Claimed { attempt, job, payload })));
            }
        }
    }

    /// The members that have no answer yet, by their filters.
    fn groups(&self) -> Vec<Vec<usize>> {
        let filters = |place: usize| &self.members[place].runner.filters;
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for place in (0..self.members.len()).filter(|&place| self.answers[place].is_none()) {
            match groups.iter_mut().find(|group| filters(group[0]) == filters(place)) {
                Some(group) => group.push(place),
                None => groups.push(vec![place]),
            }
        }
        groups
    }

    fn take_jobs(&mut self, group: &[usize], is_patient: bool) {
        let members = self.members;
        let name = |place: usize| members[place].runner.name.as_str();
        let passed = Vec::from_iter(group.iter().map(|&it| Gate::of_runner(name(it)).try_pass()));
        let first = &members[group[0]].runner;
        let records = Records::read(&first.filters, group.iter().map(|&place| name(place)));
        let mut admitted = Vec::new();
        for (&place, passed) in group.iter().zip(passed) {
            match records.admission(name(place), passed) {
                Admission::Admitted => admitted.push(place),
                Admission::Draining => {}
                Admission::Undecided => self.answers[place] = Some(Answer::Deferred),
            }
        }

        let (handout, busy) = match (admitted.len(), self.room.in_all) {
            (0, room) | (_, room @ 0) => (Handout::with_room(room), false),
            (wanted, room) if is_patient => search_patiently(first, wanted, room),
            (wanted, room) => Bookmarks::with(|known| Search::run(known, first, wanted, room)),
        };
        self.room.in_all = handout.room();
        let (served, left) = admitted.split_at(handout.jobs.len());
        records.note(group.iter().map(|&it| (name(it), served.binary_search(&it).is_ok())));
        if busy || handout.is_full() {
            left.iter().for_each(|&place| self.answers[place] = Some(Answer::Deferred));
        }
        for (&place, (job, text)) in served.iter().zip(handout.jobs) {
            let mut request = members[place].request.clone();
            if self.room.keeps_back(&text) {
                let request = request.get_or_insert_with(|| format!("{:032x}", pg::random()));
                self.answers[place] = Some(Answer::Kept(request.clone()));
            }
            self.takers.push(place);
            self.taken.push(Allotment { job, text, runner: name(place), request, ordinal: 0 });
        }
        if let Some(&place) = admitted.first() {
            self.damaged.extend(Allotment::all(handout.damaged, name(place), None));
        }
    }
}
