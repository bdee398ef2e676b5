//! The parked claims, grouped by what their runners can take.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{Notify, oneshot};

use super::reach::{Offer, Reach, Runner};
use crate::serve::limits::Secret;

/// What a look found that some waiting runner can take.
#[derive(Default)]
pub(super) struct Found {
    /// Each with its number of jobs.
    pub offers: Vec<(Offer, usize)>,
    /// How many more jobs each of their limits lets start.
    pub rooms: HashMap<i64, usize>,
}

/// How far the dispatcher had got when a claim began. If it has moved by the time that the claim
/// parks, it may have missed that claim.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    looks: u64,
    key_changes: u64,
}

#[derive(Default)]
pub struct Waiters {
    state: Mutex<State>,
    /// How often a waiter was woken.
    pub wakeups: Counter,
    /// Asks the dispatcher for a round.
    pub(super) nudge: Arc<Notify>,
}

#[derive(Default)]
struct State {
    groups: HashMap<Arc<Reach>, Group>,
    /// The groups that have each label.
    by_label: HashMap<String, HashSet<Arc<Reach>>>,
    /// The names of the runners that get no new job.
    draining: HashSet<String>,
    /// Their claims, by arrival. These are in no group.
    set_aside: HashMap<u64, Waiter>,
    arrivals: u64,
    progress: Progress,
    /// A key's reach changes only when a project is renamed, and every claim checks the key anew.
    runners: HashMap<Secret, Arc<Runner>>,
    /// Each turn holds a copy of its offer, so the count of copies is the count of claims under way.
    turns: HashSet<Arc<Offer>>,
}

#[derive(Default)]
struct Group {
    /// In order of arrival, and never empty.
    waiters: BTreeMap<u64, Waiter>,
    /// One of the group has begun a claim since this look.
    claimed_after: u64,
    /// How many more are to try, since earlier trials found jobs.
    trials_owed: Arc<AtomicUsize>,
}

struct Waiter {
    secret: Secret,
    runner: Arc<Runner>,
    wake: oneshot::Sender<Turn>,
}

/// A woken runner's chance at a job. Unless it comes to nothing, its end prompts another round:
/// its client may have left, or it may have taken a job that another was woken for.
pub struct Turn {
    purpose: Purpose,
    nudge: Option<Arc<Notify>>,
}

enum Purpose {
    Offer { _counted: Arc<Offer> },
    Trial { owed: Arc<AtomicUsize> },
}

impl Turn {
    pub fn found_nothing(mut self) {
        self.nudge = None;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Some(nudge) = &self.nudge else { return };
        if let Purpose::Trial { owed } = &self.purpose {
            // Two, so that a burst of jobs soon has as many runners after it.
            owed.fetch_add(2, Ordering::Relaxed);
        }
        nudge.notify_one();
    }
}

/// Takes a waiter off the list when its request ends.
struct Registration<'a>(&'a Waiters, &'a Reach, u64);

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.0.state.lock().remove(self.1, self.2);
    }
}

impl State {
    fn group(&mut self, reach: &Arc<Reach>) -> &mut Group {
        self.groups.entry(reach.clone()).or_insert_with(|| {
            for label in &reach.labels {
                self.by_label.entry(label.clone()).or_default().insert(reach.clone());
            }
            Group::default()
        })
    }

    fn add(&mut self, arrival: u64, waiter: Waiter, claimed_after: u64) {
        if self.draining.contains(&waiter.runner.name) {
            self.set_aside.insert(arrival, waiter);
            return;
        }
        let group = self.group(&waiter.runner.reach);
        group.claimed_after = group.claimed_after.max(claimed_after);
        group.waiters.insert(arrival, waiter);
    }

    fn all(&self) -> impl Iterator<Item = (&u64, &Waiter)> {
        self.groups.values().flat_map(|group| &group.waiters).chain(&self.set_aside)
    }

    fn remove_all(&mut self, picks: impl Fn(&Waiter) -> bool) -> Vec<(u64, Waiter)> {
        let picked = self.all().filter(|(_, waiter)| picks(waiter));
        let places = Vec::from_iter(picked.map(|(arrival, it)| (it.runner.clone(), *arrival)));
        let remove = |(runner, arrival): (Arc<Runner>, u64)| {
            Some((arrival, self.remove(&runner.reach, arrival)?))
        };
        places.into_iter().filter_map(remove).collect()
    }

    fn remove(&mut self, reach: &Reach, arrival: u64) -> Option<Waiter> {
        if let Some(waiter) = self.set_aside.remove(&arrival) {
            return Some(waiter);
        }
        let group = self.groups.get_mut(reach)?;
        let waiter = group.waiters.remove(&arrival);
        if group.waiters.is_empty() {
            self.groups.remove(reach);
            for label in &reach.labels {
                let having = self.by_label.get_mut(label);
                if having.is_some_and(|having| having.remove(reach) && having.is_empty()) {
                    self.by_label.remove(label);
                }
            }
        }
        waiter
    }

    /// The groups that can take an offer. Only those that have its rarest label are looked at.
    fn able<'a>(&'a self, offer: &'a Offer) -> impl Iterator<Item = &'a Arc<Reach>> {
        let having = offer.labels.iter().map(|label| self.by_label.get(label));
        let fewest = having.min_by_key(|groups| groups.map_or(0, HashSet::len));
        let all = fewest.is_none().then(|| self.groups.keys());
        let candidates = fewest.flatten().into_iter().flatten().chain(all.into_iter().flatten());
        candidates.filter(|reach| reach.covers(offer))
    }

    fn take_longest_waiting(&mut self, offer: &Offer) -> Option<Waiter> {
        let head = |reach: &Arc<Reach>| Some(*self.groups.get(reach)?.waiters.first_key_value()?.0);
        let heads = self.able(offer).filter_map(|reach| Some((reach, head(reach)?)));
        let (reach, arrival) = heads.min_by_key(|(_, arrival)| *arrival)?;
        self.remove(&reach.clone(), arrival)
    }
}

impl Waiters {
    pub fn count(&self) -> usize {
        self.state.lock().all().count()
    }

    pub fn progress(&self) -> Progress {
        self.state.lock().progress
    }

    pub fn known_runner(&self, secret: &Secret) -> Option<Arc<Runner>> {
        self.state.lock().runners.get(secret).cloned()
    }

    /// What was read before a change of keys may be out of date, and is not kept.
    pub fn remember_runner(
        &self,
        secret: &Secret,
        runner: Runner,
        before_reading: Progress,
    ) -> Arc<Runner> {
        const REMEMBERED: usize = 50_000;
        let State { runners, progress, .. } = &mut *self.state.lock();
        if progress.key_changes != before_reading.key_changes {
            return Arc::new(runner);
        }
        if runners.len() >= REMEMBERED {
            runners.clear();
        }
        runners.entry(secret.clone()).or_insert(Arc::new(runner)).clone()
    }

    /// Ends when it is worth claiming again: with a turn, or without one if the key may have changed.
    pub async fn park(
        &self,
        secret: &Secret,
        runner: &Arc<Runner>,
        before_claim: Progress,
    ) -> Option<Turn> {
        let (wake, woken) = oneshot::channel();
        let arrival = {
            let mut state = self.state.lock();
            if state.progress.key_changes != before_claim.key_changes {
                return None;
            }
            if state.groups.is_empty() || state.progress.looks != before_claim.looks {
                self.nudge.notify_one();
            }
            state.arrivals += 1;
            let arrival = state.arrivals;
            let waiter = Waiter { secret: secret.clone(), runner: runner.clone(), wake };
            state.add(arrival, waiter, before_claim.looks);
            arrival
        };
        let _registration = Registration(self, &runner.reach, arrival);
        woken.await.ok()
    }

    pub(super) fn groups(&self) -> usize {
        self.state.lock().groups.len()
    }

    pub(super) fn has_set_aside(&self) -> bool {
        !self.state.lock().set_aside.is_empty()
    }

    /// A claim that is no longer set aside gets its old place in line back.
    pub(super) fn set_draining(&self, draining: HashSet<String>) {
        let mut state = self.state.lock();
        let before = std::mem::take(&mut state.draining);
        let moved = state.remove_all(|it| {
            before.contains(&it.runner.name) != draining.contains(&it.runner.name)
        });
        state.draining = draining;
        for (arrival, waiter) in moved {
            state.add(arrival, waiter, 0);
            self.nudge.notify_one();
        }
    }

    pub(super) fn begin_look(&self) {
        self.state.lock().progress.looks += 1;
    }

    pub(super) fn anyone_can_take(&self, offer: &Offer) -> bool {
        self.state.lock().able(offer).next().is_some()
    }

    /// Wakes one waiter for each of these jobs that no woken runner is already after, as far as
    /// the limits have room, and says whether there was any.
    pub(super) fn wake(&self, Found { offers, mut rooms }: Found) -> bool {
        let use_room = |rooms: &mut HashMap<i64, usize>, offer: &Offer, jobs: usize| {
            for limit in &offer.limits {
                rooms.entry(*limit).and_modify(|room| *room = room.saturating_sub(jobs));
            }
        };
        let mut state = self.state.lock();
        state.turns.retain(|offer| Arc::strong_count(offer) > 1);
        for offer in &state.turns {
            use_room(&mut rooms, offer, Arc::strong_count(offer) - 1);
        }
        let mut woke = false;
        for (offer, jobs) in offers {
            let offer = state.turns.take(&offer).unwrap_or_else(|| Arc::new(offer));
            for _ in Arc::strong_count(&offer) - 1..jobs {
                if offer.limits.iter().any(|limit| rooms.get(limit) == Some(&0)) {
                    break;
                }
                let Some(waiter) = state.take_longest_waiting(&offer) else { break };
                self.give_turn(waiter, Purpose::Offer { _counted: offer.clone() });
                use_room(&mut rooms, &offer, 1);
                woke = true;
            }
            state.turns.insert(offer);
        }
        woke
    }

    /// Wakes one waiter of each group that has not claimed since the last look, to try its luck,
    /// and more where that found jobs.
    pub(super) fn wake_for_trials(&self) {
        let mut state = self.state.lock();
        let (looks, mut chosen) = (state.progress.looks, Vec::new());
        for (reach, group) in &mut state.groups {
            let is_behind = std::mem::replace(&mut group.claimed_after, looks) < looks;
            let trials = group.trials_owed.swap(0, Ordering::Relaxed).max(is_behind.into());
            let trial = |arrival: &u64| (reach.clone(), *arrival, group.trials_owed.clone());
            chosen.extend(group.waiters.keys().take(trials).map(trial));
        }
        for (reach, arrival, owed) in &chosen {
            if let Some(waiter) = state.remove(reach, *arrival) {
                self.give_turn(waiter, Purpose::Trial { owed: owed.clone() });
            }
        }
    }

    fn give_turn(&self, waiter: Waiter, purpose: Purpose) {
        self.wakeups.inc();
        // A turn that cannot be handed over is dropped, and so passed on.
        let _ = waiter.wake.send(Turn { purpose, nudge: Some(self.nudge.clone()) });
    }

    /// The keys to check, now that one has been revoked.
    pub(super) fn begin_revocation(&self) -> Vec<Secret> {
        let mut state = self.state.lock();
        state.progress.key_changes += 1;
        let secrets: HashSet<&Secret> = state.all().map(|(_, waiter)| &waiter.secret).collect();
        secrets.into_iter().cloned().collect()
    }

    /// Makes the runners of these names claim again, and read their keys again before they park.
    pub(super) fn forget_runners(&self, names: &HashSet<&str>) {
        let mut state = self.state.lock();
        state.progress.key_changes += 1;
        state.runners.retain(|_, runner| !names.contains(runner.name.as_str()));
        state.remove_all(|waiter| names.contains(waiter.runner.name.as_str()));
    }

    pub(super) fn dismiss(&self, revoked: &HashSet<&Secret>) {
        self.state.lock().remove_all(|waiter| revoked.contains(&waiter.secret));
    }
}
