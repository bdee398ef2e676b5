//! Gathers completions that arrive together into one transaction.
//!
//! Completions of one run queue on its lock until each commit is flushed, so sending them one by
//! one caps a large run at the rate of the disk. Here a completion goes at once if a lane is free
//! and its run has no call in flight; otherwise it goes with the next call. No timer delays it.
//!
//! A shared call that meets a lock or is slow is split by run, so that one run holds up no other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use utoipa::ToSchema;

use super::database::{Database, Failure, text, texts};
use super::guard::Key;
use super::input::{ExitCode, Raw, Text};
use super::limits::{Caller, Holder, Rank, Secret, Who};
use super::problem::Problem;

pub const PER_CALL: usize = 1000;
/// So that a key with thousands waiting leaves room for the others.
const PER_KEY: usize = PER_CALL / 4;
const BYTES_PER_CALL: usize = 256 << 10;
/// A larger completion is slow to record, and goes by itself.
const GATHERED_BYTES: usize = 64 << 10;
const LANES: usize = 2;
/// How long a gathered call waits for one run's lock before its runs go separate ways.
const SHARED_LOCK_TIMEOUT: &str = "200ms";
const OWN_LOCK_TIMEOUT: &str = "10s";
/// A run that went its own way waits as long, but in turns, so that its key's other runs get the connection.
const LOCK_TURNS: usize = 10;
const TURN_LOCK_TIMEOUT: &str = "1s";
/// After this long a call no longer keeps its lane, and after the second it is split.
const SLOW: Duration = Duration::from_millis(50);
const TOO_SLOW: Duration = Duration::from_secs(1);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    /// The token that the claim returned.
    token: Text,
    #[schema(value_type = String, pattern = "^(success|failure|cancelled)$")]
    result: Text,
    /// A JSON object, which later jobs can read.
    outputs: Option<Raw>,
    /// A code above 2147483647, as Windows gives, is stored as the negative number with the same 32 bits.
    #[schema(value_type = Option<i64>, minimum = -2147483648, maximum = 4294967295_i64)]
    exit_code: Option<ExitCode>,
    /// The kind of failure, for GitLab's `retry:when`. An unknown kind counts as `unknown_failure`.
    reason: Option<Text>,
    /// The runner's own sentence about how the job ended, which `why` quotes.
    message: Option<Text>,
}

impl Completion {
    fn run(&self) -> Option<i64> {
        self.token.as_str().split_once('.')?.0.parse().ok()
    }

    fn bytes(&self) -> usize {
        let texts =
            [&self.token, &self.result].into_iter().chain(&self.reason).chain(&self.message);
        texts.map(|text| text.as_str().len()).sum::<usize>() + self.outputs().len()
    }

    fn outputs(&self) -> &str {
        self.outputs.as_ref().map_or("{}", Raw::as_str)
    }
}

pub type Outcome = Result<(), Problem>;

struct Pending {
    key: Key,
    completion: Completion,
    reply: oneshot::Sender<Outcome>,
}

enum Message {
    Arrived(Pending),
    RunIsFree(Option<i64>),
}

pub struct Completions {
    database: Arc<Database>,
    inbox: mpsc::UnboundedSender<Message>,
}

impl Completions {
    pub fn start(database: Arc<Database>) -> Self {
        let (inbox, messages) = mpsc::unbounded_channel();
        tokio::spawn(gather(
            Arc::new(Self { database: database.clone(), inbox: inbox.clone() }),
            messages,
        ));
        Self { database, inbox }
    }

    pub async fn record(&self, key: Key, completion: Completion) -> Outcome {
        let unanswered = || Err(Problem::internal("a completion got no answer"));
        if completion.bytes() > GATHERED_BYTES {
            return self.record_all(&key, &[completion]).await?.pop().unwrap_or_else(unanswered);
        }
        let (reply, outcome) = oneshot::channel();
        self.post(Message::Arrived(Pending { key, completion, reply }));
        outcome.await.unwrap_or_else(|_| unanswered())
    }

    /// One transaction for exactly these.
    pub async fn record_all(
        &self,
        key: &Key,
        completions: &[Completion],
    ) -> Result<Vec<Outcome>, Failure> {
        let items = completions.iter().map(|completion| (&key.secret, completion));
        self.call(key, items, OWN_LOCK_TIMEOUT).await
    }

    fn post(&self, message: Message) {
        // `gather` never ends, so the inbox is never closed.
        let _ = self.inbox.send(message);
    }

    async fn send_together(self: Arc<Self>, batch: Vec<Pending>, lane: OwnedSemaphorePermit) {
        let caller = Caller::task(Rank::Runner, "completions");
        let outcomes = {
            let mut call = std::pin::pin!(self.call(&caller, items(&batch), SHARED_LOCK_TIMEOUT));
            let early = timeout(SLOW, &mut call).await;
            drop(lane);
            let is_shared =
                batch.iter().any(|other| other.completion.run() != batch[0].completion.run());
            match early {
                Ok(outcomes) => Some(outcomes),
                Err(_) => tokio::select! {
                    outcomes = call => Some(outcomes),
                    () = sleep(TOO_SLOW), if is_shared => None,
                },
            }
        };
        match outcomes {
            // Someone's open transaction holds one of the runs, or one item broke the call.
            Some(Err(failure)) if failure.met_a_lock() || !failure.is_passing() => {
                self.split(batch)
            }
            Some(outcomes) => self.answer(batch, outcomes),
            None => self.split(batch),
        }
    }

    fn split(self: Arc<Self>, batch: Vec<Pending>) {
        let mut by_run: HashMap<_, Vec<_>> = HashMap::new();
        for pending in batch {
            by_run.entry(pending.completion.run()).or_default().push(pending);
        }
        for batch in by_run.into_values() {
            tokio::spawn(self.clone().send_alone(batch));
        }
    }

    /// It may wait long, so it counts against a key and not against all completions.
    async fn send_alone(self: Arc<Self>, batch: Vec<Pending>) {
        let Some(first) = batch.first() else { return };
        let holder = Holder { rank: Rank::Runner, who: Who::Key(first.key.secret.clone()) };
        let caller = Caller::on_behalf_of(holder);
        for turn in 1..=LOCK_TURNS {
            match self.call(&caller, items(&batch), TURN_LOCK_TIMEOUT).await {
                Err(failure) if failure.met_a_lock() && turn < LOCK_TURNS => {}
                outcomes => return self.answer(batch, outcomes),
            }
        }
    }

    fn answer(&self, batch: Vec<Pending>, outcomes: Result<Vec<Outcome>, Failure>) {
        for run in batch.iter().map(|pending| pending.completion.run()).collect::<HashSet<_>>() {
            self.post(Message::RunIsFree(run));
        }
        let outcomes = outcomes.unwrap_or_else(|failure| vec![Err(failure.into()); batch.len()]);
        for (pending, outcome) in batch.into_iter().zip(outcomes) {
            // A client that has left will ask again.
            let _ = pending.reply.send(outcome);
        }
    }

    async fn call(
        &self,
        caller: &Caller,
        items: impl Iterator<Item = (&Secret, &Completion)>,
        lock_timeout: &str,
    ) -> Result<Vec<Outcome>, Failure> {
        // As part of an argument, the timeout is set before the call, and for this transaction only.
        const SQL: &str = "SELECT sqlstate, message FROM legwork.keyed_complete(\
            CASE WHEN set_config('lock_timeout', $8, true) IS NOT NULL THEN $1 END, $2, $3, $4, $5, $6, $7)";
        let (secrets, items): (Vec<_>, Vec<_>) =
            items.map(|(secret, item)| (secret.expose(), item)).unzip();
        let column =
            |of: fn(&Completion) -> Option<&str>| Vec::from_iter(items.iter().map(|it| of(it)));
        let [tokens, results, outputs, reasons, messages] = [
            column(|item| Some(item.token.as_str())),
            column(|item| Some(item.result.as_str())),
            column(|item| Some(item.outputs())),
            column(|item| item.reason.as_ref().map(Text::as_str)),
            column(|item| item.message.as_ref().map(Text::as_str)),
        ];
        let exit_codes = Vec::from_iter(items.iter().map(|item| item.exit_code.map(i32::from)));
        let parameters = [
            texts(&secrets),
            (&tokens, Type::TEXT_ARRAY),
            (&results, Type::TEXT_ARRAY),
            (&outputs, Type::TEXT_ARRAY),
            (&exit_codes, Type::INT4_ARRAY),
            (&reasons, Type::TEXT_ARRAY),
            (&messages, Type::TEXT_ARRAY),
            text(&lock_timeout),
        ];
        Ok(self.database.rows(caller, SQL, &parameters).await?.iter().map(outcome).collect())
    }
}

fn items(batch: &[Pending]) -> impl Iterator<Item = (&Secret, &Completion)> {
    batch.iter().map(|pending| (&pending.key.secret, &pending.completion))
}

fn outcome(row: &Row) -> Outcome {
    match row.try_get(0)? {
        None => Ok(()),
        Some(sqlstate) => Err(Problem::raised(sqlstate, row.try_get(1)?)),
    }
}

async fn gather(completions: Arc<Completions>, mut messages: mpsc::UnboundedReceiver<Message>) {
    let lanes = Arc::new(Semaphore::new(LANES));
    let (mut queue, mut busy_runs, mut received) =
        (Vec::<Pending>::new(), HashSet::new(), Vec::new());
    loop {
        let any_can_go = queue.iter().any(|pending| !busy_runs.contains(&pending.completion.run()));
        tokio::select! {
            biased;
            _ = messages.recv_many(&mut received, usize::MAX) => for message in received.drain(..) {
                match message {
                    Message::Arrived(pending) => queue.push(pending),
                    Message::RunIsFree(run) => drop(busy_runs.remove(&run)),
                }
            },
            Ok(lane) = lanes.clone().acquire_owned(), if any_can_go => {
                let batch = take_batch(&mut queue, &busy_runs);
                busy_runs.extend(batch.iter().map(|pending| pending.completion.run()));
                tokio::spawn(completions.clone().send_together(batch, lane));
            }
        }
    }
}

fn take_batch(queue: &mut Vec<Pending>, busy_runs: &HashSet<Option<i64>>) -> Vec<Pending> {
    let (mut bytes, mut by_key) = (0, HashMap::<Secret, usize>::new());
    let goes = |pending: &mut Pending| {
        if bytes >= BYTES_PER_CALL || busy_runs.contains(&pending.completion.run()) {
            return false;
        }
        let of_key = by_key.entry(pending.key.secret.clone()).or_default();
        *of_key += 1;
        bytes += if *of_key <= PER_KEY { pending.completion.bytes() } else { 0 };
        *of_key <= PER_KEY
    };
    queue.extract_if(.., goes).take(PER_CALL).collect()
}
