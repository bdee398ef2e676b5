//! Divides a total, such as the pool's connections, so that no holder can use it up.
//!
//! Each rank has a ceiling. Within what its rank may use, a holder never has more than it leaves
//! free. Holders that wait are served in turn.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::{Holder, Rank};

#[derive(Clone)]
pub struct Shares(Arc<Mutex<State>>);

/// Given back when dropped.
pub struct Share {
    shares: Shares,
    holder: Holder,
    amount: usize,
}

struct State {
    /// By rank: what it and the ranks before it may use together.
    ceilings: [usize; 3],
    little: usize,
    used: [usize; 3],
    held: HashMap<Holder, usize>,
    queues: HashMap<Holder, VecDeque<Waiter>>,
    /// The holders that have a queue, in the order of their turns.
    turns: VecDeque<Holder>,
}

struct Waiter {
    amount: usize,
    grant: oneshot::Sender<Share>,
}

impl Shares {
    /// `eighths` are the ceilings of clients, and of clients and runners together.
    ///
    /// A holder that has at most `little` may take any amount that leaves `little` free, so that
    /// one item of more than half the total is not shut out.
    pub fn new(total: usize, eighths: [usize; 2], little: usize) -> Self {
        let [clients, runners] = eighths.map(|eighths| (total * eighths / 8).max(1));
        let runners = runners.max(clients + 1).min(total);
        Self(Arc::new(Mutex::new(State {
            ceilings: [clients, runners, total],
            little,
            used: [0; 3],
            held: HashMap::new(),
            queues: HashMap::new(),
            turns: VecDeque::new(),
        })))
    }

    pub fn most_at_once(&self, rank: Rank) -> usize {
        let state = self.0.lock();
        state.ceilings[rank as usize] - 2 * state.little
    }

    pub fn in_use(&self) -> usize {
        self.0.lock().used.iter().sum()
    }

    pub fn waiting(&self) -> usize {
        self.0.lock().queues.values().flatten().filter(|waiter| !waiter.grant.is_closed()).count()
    }

    /// `None` if the deadline comes first.
    pub async fn take(&self, holder: &Holder, amount: usize, deadline: Instant) -> Option<Share> {
        let granted = {
            let state = &mut *self.0.lock();
            if state.fits(holder, amount) {
                return Some(self.book(state, holder, amount));
            }
            let (grant, granted) = oneshot::channel();
            let queue = state.queues.entry(holder.clone()).or_insert_with(|| {
                state.turns.push_back(holder.clone());
                VecDeque::new()
            });
            drop_departed(queue);
            queue.push_back(Waiter { amount, grant });
            granted
        };
        timeout_at(deadline, granted).await.ok()?.ok()
    }

    /// `None` unless it fits now.
    pub fn try_take(&self, holder: &Holder, amount: usize) -> Option<Share> {
        let state = &mut *self.0.lock();
        state.fits(holder, amount).then(|| self.book(state, holder, amount))
    }

    pub fn force(&self, holder: &Holder, amount: usize) -> Share {
        self.book(&mut self.0.lock(), holder, amount)
    }

    fn book(&self, state: &mut State, holder: &Holder, amount: usize) -> Share {
        state.used[holder.rank as usize] += amount;
        *state.held.entry(holder.clone()).or_default() += amount;
        Share { shares: self.clone(), holder: holder.clone(), amount }
    }

    /// The next waiter that can be served, whose holder then goes to the end of the turns.
    fn next_grant(&self) -> Option<(Waiter, Share)> {
        let state = &mut *self.0.lock();
        let mut place = 0;
        while let Some(holder) = state.turns.get(place) {
            if state.free(holder.rank) == 0 {
                place += 1;
                continue;
            }
            let holder = holder.clone();
            let queue = state.queues.get_mut(&holder)?;
            drop_departed(queue);
            match queue.front().map(|waiter| waiter.amount) {
                Some(amount) if state.fits(&holder, amount) => {
                    state.turns.remove(place);
                    state.turns.push_back(holder.clone());
                    let waiter = state.queues.get_mut(&holder)?.pop_front()?;
                    return Some((waiter, self.book(state, &holder, amount)));
                }
                Some(_) => place += 1,
                None => {
                    state.turns.remove(place);
                    state.queues.remove(&holder);
                }
            }
        }
        None
    }
}

fn drop_departed(queue: &mut VecDeque<Waiter>) {
    while queue.pop_front_if(|waiter| waiter.grant.is_closed()).is_some() {}
}

impl State {
    fn free(&self, rank: Rank) -> usize {
        let free_up_to =
            |rank: usize| self.ceilings[rank].saturating_sub(self.used[..=rank].iter().sum());
        (rank as usize..self.ceilings.len()).map(free_up_to).min().unwrap_or_default()
    }

    fn fits(&self, holder: &Holder, amount: usize) -> bool {
        let held = self.held.get(holder).copied().unwrap_or_default();
        self.free(holder.rank).checked_sub(amount).is_some_and(|left| {
            held + amount <= left || (held <= self.little && self.little <= left)
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        {
            let mut state = self.shares.0.lock();
            state.used[self.holder.rank as usize] -= self.amount;
            match state.held.get_mut(&self.holder) {
                Some(held) if *held > self.amount => *held -= self.amount,
                _ => drop(state.held.remove(&self.holder)),
            }
        }
        while let Some((waiter, share)) = self.shares.next_grant() {
            // A share that its waiter no longer wants is dropped, and so passed on.
            let _ = waiter.grant.send(share);
        }
    }
}
