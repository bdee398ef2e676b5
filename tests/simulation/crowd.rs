//! Many connections at three isolation levels, all calling at random against one ledger.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use fastrand::Rng;
use legwork_tests::Cluster;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::ledger::Ledger;
use crate::member::Member;
use crate::session::{Session, Tally};
use crate::workflows::Generator;
use crate::{assert_log_is_clean, janitor, steward};

/// A process that is killed loses nothing that it gave to the kernel, so fsync would only cost time.
const SETTINGS: &[&str] = &["fsync=off", "jit=off", "autovacuum_naptime=10", "max_wal_size=128MB"];
const ISOLATION: [&str; 4] =
    ["read committed", "repeatable read", "read committed", "serializable"];

#[derive(Clone, Copy)]
pub struct Crowd {
    pub seed: u64,
    pub connections: usize,
    pub projects: usize,
    /// How many runs are kept unfinished.
    pub open_runs: usize,
    /// After so many calls, the runs that are open are worked off.
    pub operations: u64,
    pub workflow: Generator,
    /// Whether limits are set, changed and lifted all along, and runners drained and resumed.
    pub limits: bool,
    /// Whether projects are renamed, and runs and projects deleted, all along.
    pub renames: bool,
    /// How often `run_on_own_cluster` kills Postgres.
    pub crashes: u64,
}

/// What the connections share.
#[derive(Default)]
pub struct Board {
    pub ledger: Ledger,
    pub projects: Vec<String>,
    /// These four are as the steward last saw them.
    pub open: Vec<i64>,
    pub ended: Vec<i64>,
    pub queued: Vec<i64>,
    pub vacancies: usize,
    /// Acknowledged, and not yet looked up.
    pub results: Vec<(i64, i32, &'static str)>,
    /// When each connection last had no call in flight.
    pub turns: HashMap<String, Instant>,
    pub closing: bool,
    /// Connections that will submit and re-run no more.
    pub quiet: usize,
    pub closed: bool,
    pub tally: Tally,
    pub empty_claims: u64,
    pub audits: u64,
    pub runs: u64,
    pub acknowledged: u64,
}

#[derive(Clone, Default)]
pub struct Shared {
    board: Arc<Mutex<Board>>,
    /// Read by a call that would create a project under a name that it has just lost.
    pub names: Arc<tokio::sync::RwLock<()>>,
    /// Keeps deletions out while results are looked up.
    pub deleting: Arc<tokio::sync::Mutex<()>>,
}

impl Shared {
    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap()
    }
}

impl Crowd {
    /// Returns once every run has ended, and prints its figures.
    pub async fn run(self, url: &str) -> Board {
        let (shared, started) = (Shared::default(), Instant::now());
        self.gather(url, &shared).await.join_all().await;
        self.report(&shared, started)
    }

    /// The same, with Postgres killed at even steps of the way.
    pub async fn run_on_own_cluster(self) -> Board {
        let mut cluster = Cluster::start(SETTINGS).await;
        let (shared, started) = (Shared::default(), Instant::now());
        let tasks = self.gather(cluster.url(), &shared).await;
        let crash = async {
            for crash in 1..=self.crashes {
                while shared.board().tally.total() < self.operations * crash / (self.crashes + 1) {
                    sleep(Duration::from_millis(20)).await;
                }
                println!(
                    "killing Postgres after {:.0?}, {crash} of {}",
                    started.elapsed(),
                    self.crashes
                );
                cluster.kill().await;
                cluster.resume().await;
            }
        };
        tokio::join!(tasks.join_all(), crash);
        assert_log_is_clean(&cluster);
        self.report(&shared, started)
    }

    async fn gather(self, url: &str, shared: &Shared) -> JoinSet<()> {
        let open = async |isolation: &str| {
            let mut session = Session::open(url, isolation).await;
            session.expects_crashes = self.crashes > 0;
            session
        };
        shared.board().projects =
            (0..self.projects).map(|index| format!("team-{}/{index}", index % 2)).collect();
        let (mut rng, mut tasks) = (Rng::with_seed(self.seed), JoinSet::new());
        for (index, isolation) in (0..self.connections).zip(ISOLATION.into_iter().cycle()) {
            let (name, mut session) = (format!("runner-{index}"), open(isolation).await);
            session.gathers = index % 3 == 0;
            tasks.spawn(
                Member::new(name, rng.fork(), session, shared.clone(), self.workflow).work(),
            );
        }
        if self.renames {
            let mut sessions = Vec::new();
            for isolation in &ISOLATION[1..] {
                sessions.push(open(isolation).await);
            }
            tasks.spawn(janitor::run(rng.fork(), sessions, shared.clone()));
        }
        tasks.spawn(steward::run(self, open("read committed").await, shared.clone()));
        tasks
    }

    fn report(self, shared: &Shared, started: Instant) -> Board {
        let board = std::mem::take(&mut *shared.board());
        let Board { tally, ledger, runs, acknowledged, empty_claims, audits, .. } = &board;
        println!(
            "{} operations on {} connections in {:.0?}, with {} kills of Postgres
  calls: {:?}
  {empty_claims} claims found nothing; {} calls were repeated after 40001 and {} after a kill
  {runs} runs, all ended; {} attempts; {acknowledged} results acknowledged, all found again
  a claim filled a workflow's cap {} times and limits {:?} times; check() was clean {audits} times
  pieces held {} locks on workspaces",
            tally.total(),
            self.connections,
            started.elapsed(),
            self.crashes,
            tally.calls,
            tally.conflicts,
            tally.broken_calls,
            ledger.attempts(),
            ledger.filled,
            ledger.filled_limits,
            ledger.locked,
        );
        board
    }
}
