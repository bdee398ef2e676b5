//! Gathers the requests of one kind.
//!
//! A kind has one lane. Whoever finds it free goes at once, and those who arrive meanwhile go together
//! in the next call, so no timer delays anyone. A call that takes longer than it should loses the lane.
//!
//! A shared call waits for no run or attempt. It defers those members instead, and they get a second
//! call together. Whoever is still not served then, or was in a call that broke, goes apart from the
//! others, on its own key's connections.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use legwork_core::engine::state::RunId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use crate::serve::database::Failure;
use crate::serve::limits::{Caller, Holder, Rank};
use crate::serve::problem::Problem;

const BYTES_PER_CALL: usize = 256 << 10;
/// A larger request is slow to serve, and goes by itself.
const GATHERED_BYTES: usize = 64 << 10;
/// When more wait than a call can take, it is divided into this many parts, and a key gets one at most.
const PARTS_OF_A_CALL: usize = 4;
/// How long a call keeps the lane.
const TIME_FOR_A_CALL: Duration = Duration::from_millis(4);
const TIME_FOR_A_MEMBER: Duration = Duration::from_micros(250);
/// The most calls at once. Past that, requests gather for the next call instead of queueing for connections.
const MOST_CALLS: usize = 6;
/// A call that takes this long no longer counts among those, and one that changes several runs is split.
const TOO_SLOW: Duration = Duration::from_secs(1);
/// A run that went apart waits for its lock in turns, so that its key's other runs get the connection.
const TURNS: usize = 10;

pub trait Kind: Send + Sync + Sized + 'static {
    type Question: Send + Sync;
    type Answer: Send;

    /// Shared calls count against this name, and not against a key.
    const NAME: &'static str;
    const RANK: Rank;
    const PER_CALL: usize;

    fn bytes(question: &Self::Question) -> usize;

    /// The run that it locks. A run is in one call at a time, and its members stay together when
    /// they go apart. Such a question must be safe to repeat.
    fn run(_: &Self::Question) -> Option<RunId> {
        None
    }

    /// Gives one outcome for each member, in their order.
    fn call(
        &self,
        caller: &Caller,
        members: &[Member<Self>],
        patience: Patience,
    ) -> impl Future<Output = Result<Vec<Outcome<Self::Answer>>, Failure>> + Send;
}

/// How long a call may wait for a run that another transaction holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    None,
    Brief,
    OneTurn,
}

pub enum Outcome<A> {
    Done(Result<A, Problem>),
    Deferred,
}

pub struct Member<K: Kind> {
    pub caller: Caller,
    pub question: K::Question,
    run: Option<RunId>,
    reply: oneshot::Sender<Reply<K>>,
}

pub enum Reply<K: Kind> {
    Done(Result<K::Answer, Problem>),
    /// The request is to make a call of its own.
    Alone(K::Question, Lane),
}

/// A request that had no company holds the lane until it drops this.
pub struct Lane {
    _held: Option<oneshot::Sender<()>>,
}

enum Message<K: Kind> {
    Arrived(Member<K>),
    RunsAreFree(Vec<RunId>),
}

pub struct Gatherer<K: Kind> {
    pub kind: K,
    caller: Caller,
    inbox: mpsc::UnboundedSender<Message<K>>,
}

impl<K: Kind> Member<K> {
    /// A client that has left will ask again.
    fn answer(self, answer: Result<K::Answer, Problem>) {
        let _ = self.reply.send(Reply::Done(answer));
    }

    fn send_alone(self, lane: Option<oneshot::Sender<()>>) {
        let _ = self.reply.send(Reply::Alone(self.question, Lane { _held: lane }));
    }
}

impl<K: Kind> Gatherer<K> {
    pub fn start(kind: K) -> Arc<Self> {
        let (inbox, messages) = mpsc::unbounded_channel();
        let gatherer = Arc::new(Self { kind, caller: Caller::task(K::RANK, K::NAME), inbox });
        tokio::spawn(gatherer.clone().gather(messages));
        gatherer
    }

    pub async fn ask(&self, caller: &Caller, question: K::Question) -> Reply<K> {
        if K::bytes(&question) > GATHERED_BYTES {
            return Reply::Alone(question, Lane { _held: None });
        }
        let ((reply, replied), run) = (oneshot::channel(), K::run(&question));
        self.post(Message::Arrived(Member { caller: caller.clone(), question, run, reply }));
        let unanswered =
            |_| Reply::Done(Err(Problem::internal("a gathered request got no answer")));
        replied.await.unwrap_or_else(unanswered)
    }

    fn post(&self, message: Message<K>) {
        // `gather` never ends, so the inbox is never closed.
        let _ = self.inbox.send(message);
    }

    async fn gather(self: Arc<Self>, mut messages: mpsc::UnboundedReceiver<Message<K>>) {
        let (lane, calls) = (Arc::new(Semaphore::new(1)), Arc::new(Semaphore::new(MOST_CALLS)));
        let (mut queue, mut busy_runs, mut received) = (Vec::new(), HashSet::new(), Vec::new());
        loop {
            let any_can_go = queue.iter().any(|member| can_go(member, &busy_runs));
            let permits = async {
                Some((
                    calls.clone().acquire_owned().await.ok()?,
                    lane.clone().acquire_owned().await.ok()?,
                ))
            };
            tokio::select! {
                biased;
                _ = messages.recv_many(&mut received, usize::MAX) => for message in received.drain(..) {
                    match message {
                        Message::Arrived(member) => queue.push(member),
                        Message::RunsAreFree(runs) => runs.iter().for_each(|run| _ = busy_runs.remove(run)),
                    }
                },
                Some((call, lane)) = permits, if any_can_go => {
                    let members = take_members(&mut queue, &busy_runs);
                    busy_runs.extend(members.iter().filter_map(|member| member.run));
                    tokio::spawn(self.clone().send(members, call, lane));
                }
            }
        }
    }

    async fn send(
        self: Arc<Self>,
        members: Vec<Member<K>>,
        call: OwnedSemaphorePermit,
        lane: OwnedSemaphorePermit,
    ) {
        let time = TIME_FOR_A_CALL + TIME_FOR_A_MEMBER * members.len() as u32;
        // A lone request makes its own call, whose SQL is cheaper. A completion does not, because
        // its run must count as busy until the call has ended.
        if members.len() <= 1 && members.iter().all(|member| member.run.is_none()) {
            for member in members {
                let (held, given_back) = oneshot::channel();
                member.send_alone(Some(held));
                let _ = timeout(time, given_back).await;
            }
            return;
        }
        let mut serving = pin!(self.send_together(members));
        for (permit, time) in [(lane, time), (call, TOO_SLOW)] {
            if timeout(time, &mut serving).await.is_ok() {
                return;
            }
            drop(permit);
        }
        serving.await;
    }

    async fn send_together(self: Arc<Self>, mut members: Vec<Member<K>>) {
        for patience in [Patience::None, Patience::Brief] {
            let Some(first) = members.first() else { return };
            let outcomes = if members.iter().all(|member| member.run == first.run) {
                Ok(self.kind.call(&self.caller, &members, Patience::Brief).await)
            } else {
                timeout(TOO_SLOW, self.kind.call(&self.caller, &members, patience)).await
            };
            match outcomes {
                Ok(Ok(outcomes)) => members = self.answer(members, outcomes),
                Ok(Err(failure)) if concerns_all(&failure) => return self.fail(members, failure),
                _ => break,
            }
        }
        let mut by_run = HashMap::<RunId, Vec<_>>::new();
        for member in members {
            match member.run {
                Some(run) => by_run.entry(run).or_default().push(member),
                None => member.send_alone(None),
            }
        }
        for members in by_run.into_values() {
            tokio::spawn(self.clone().send_apart(members));
        }
    }

    /// The members of one run. They may wait long, so they count against a key.
    async fn send_apart(self: Arc<Self>, members: Vec<Member<K>>) {
        let Some(first) = members.first() else { return };
        let caller = Caller::on_behalf_of(first.caller.holder().clone());
        let mut turns = 1..TURNS;
        let unserved = loop {
            match self.kind.call(&caller, &members, Patience::OneTurn).await {
                Ok(outcomes) => break self.answer(members, outcomes),
                Err(failure) if failure.met_a_lock() => {
                    if turns.next().is_none() {
                        return self.fail(members, failure);
                    }
                }
                // One member may be to blame, and its error is not for the others.
                Err(failure) if members.len() > 1 && !concerns_all(&failure) => break members,
                Err(failure) => return self.fail(members, failure),
            }
        };
        self.free(runs_of(&unserved));
        unserved.into_iter().for_each(|member| member.send_alone(None));
    }

    /// Gives back those that were deferred, whose runs stay busy.
    fn answer(&self, members: Vec<Member<K>>, outcomes: Vec<Outcome<K::Answer>>) -> Vec<Member<K>> {
        let (mut runs, mut deferred) = (runs_of(&members), Vec::new());
        for (member, outcome) in members.into_iter().zip(outcomes) {
            match outcome {
                Outcome::Done(answer) => member.answer(answer),
                Outcome::Deferred => deferred.push(member),
            }
        }
        let still_busy: HashSet<RunId> = runs_of(&deferred).into_iter().collect();
        runs.retain(|run| !still_busy.contains(run));
        self.free(runs);
        deferred
    }

    fn fail(&self, members: Vec<Member<K>>, failure: Failure) {
        self.free(runs_of(&members));
        let problem = Problem::from(failure);
        members.into_iter().for_each(|member| member.answer(Err(problem.clone())));
    }

    fn free(&self, runs: Vec<RunId>) {
        if !runs.is_empty() {
            self.post(Message::RunsAreFree(runs));
        }
    }
}

/// Whether the members would fare no better apart.
fn concerns_all(failure: &Failure) -> bool {
    failure.is_passing()
        && !(failure.met_a_lock() || failure.lost_a_race() || failure.was_cancelled())
}

fn runs_of<K: Kind>(members: &[Member<K>]) -> Vec<RunId> {
    members.iter().filter_map(|member| member.run).collect()
}

fn can_go<K: Kind>(member: &Member<K>, busy_runs: &HashSet<RunId>) -> bool {
    member.run.is_none_or(|run| !busy_runs.contains(&run))
}

/// The members of the next call, oldest first. Nothing is done for a client that has left.
fn take_members<K: Kind>(queue: &mut Vec<Member<K>>, busy_runs: &HashSet<RunId>) -> Vec<Member<K>> {
    queue.retain(|member| !member.reply.is_closed());
    // A member fills a call by its number or by its bytes, whichever is more.
    let size = |member: &Member<K>| K::bytes(&member.question).max(BYTES_PER_CALL / K::PER_CALL);
    let is_crowded = queue.iter().map(size).sum::<usize>() > BYTES_PER_CALL;
    let (mut total, mut by_key) = (0, HashMap::<Holder, usize>::new());
    let goes = |member: &mut Member<K>| {
        if total >= BYTES_PER_CALL || !can_go(member, busy_runs) {
            return false;
        }
        if is_crowded {
            let of_key = by_key.entry(member.caller.holder().clone()).or_default();
            if *of_key >= BYTES_PER_CALL / PARTS_OF_A_CALL {
                return false;
            }
            *of_key += size(member);
        }
        total += size(member);
        true
    };
    queue.extract_if(.., goes).take(K::PER_CALL).collect()
}
