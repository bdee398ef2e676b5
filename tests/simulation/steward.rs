//! The connection that looks after a crowd: it sweeps, plays, approves, sets limits, drains, audits and prunes.

use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;

use crate::crowd::{Crowd, Shared};
use crate::limit::Limit;
use crate::pick;
use crate::session::Session;

/// How long nothing may be completed before the open runs are taken to hang.
const STALL: Duration = Duration::from_secs(60);
/// A run is kept this long after its end, so that it may be run again.
const KEPT: Duration = Duration::from_secs(1);

pub async fn run(crowd: Crowd, mut session: Session, shared: Shared) {
    let mut rng = Rng::with_seed(crowd.seed);
    let (mut progress, mut next_check) = ((0, Instant::now()), Instant::now());
    let mut draining = None;
    loop {
        let round = Instant::now();
        let all_quiet = shared.board().quiet == crowd.connections;
        let open = survey(&crowd, &mut session, &shared).await;
        if all_quiet && open.is_empty() {
            break;
        }
        session.call("SELECT legwork.sweep()", &[]).await;
        if crowd.limits {
            for _ in 0..3 {
                let names = shared.names.read().await;
                let (limit, size) =
                    Limit::random(&mut rng, &shared.board().projects, 2 * crowd.projects);
                let _names = (limit.kind() == "project").then_some(names);
                set_limit(&mut session, &shared, &limit, (rng.u8(..3) > 0).then_some(size)).await;
            }
            if let Some(runner) = draining.take() {
                set_limit(&mut session, &shared, &runner, None).await;
            } else {
                let runner = pick(&mut rng, &Vec::from_iter(shared.board().turns.keys().cloned()));
                let runner = draining.insert(Limit::Runner(runner.unwrap()));
                set_limit(&mut session, &shared, runner, Some(0)).await;
            }
        }
        let pause =
            (round.elapsed() * 3).clamp(Duration::from_millis(10), Duration::from_millis(150));
        if Instant::now() > next_check {
            // Audits take a tenth of the time, however much is stored.
            let started = Instant::now();
            audit(&mut session, &shared).await;
            next_check = Instant::now() + (started.elapsed() * 9).min(Duration::from_secs(5));
        }
        let acknowledged = shared.board().acknowledged;
        if acknowledged > progress.0 {
            progress = (acknowledged, Instant::now());
        }
        assert!(progress.1.elapsed() < STALL, "the runs {open:?} hang");
        tokio::time::sleep(pause).await;
    }
    audit(&mut session, &shared).await;
    shared.board().closed = true;
}

async fn set_limit(session: &mut Session, shared: &Shared, limit: &Limit, size: Option<usize>) {
    shared.board().ledger.set_limit(limit, None);
    session.set_limit(limit, size).await;
    shared.board().ledger.set_limit(limit, size);
}

/// Posts what there is to do, plays and approves all that is manual, and returns the unfinished runs.
async fn survey(crowd: &Crowd, session: &mut Session, shared: &Shared) -> Vec<i64> {
    let sql = "SELECT ARRAY(SELECT id FROM legwork.runs WHERE finished_at IS NULL)";
    let open: Vec<i64> = session.call(sql, &[]).await[0].get(0);
    let sql = "SELECT id FROM legwork.runs WHERE id = ANY ($1) AND status = 'manual'";
    for run in session.call(sql, &[&open]).await {
        shared.board().ledger.approved.insert(run.get(0));
        session.steer("approve($1)", run.get(0)).await;
    }
    let sql = "SELECT id, status = 'manual' FROM legwork.jobs WHERE run = ANY ($1) AND status IN ('queued', 'manual')";
    let mut queued = Vec::new();
    for job in session.call(sql, &[&open]).await {
        if job.get(1) {
            session.steer("play($1)", job.get(0)).await;
        }
        queued.push(job.get(0));
    }
    let mut board = shared.board();
    board.ended = board.open.iter().copied().filter(|run| !open.contains(run)).collect();
    (board.vacancies, board.queued) = (crowd.open_runs.saturating_sub(open.len()), queued);
    // Which limits are reached is chance, so a short race may go on for longer to reach each kind.
    let is_short = crowd.limits && board.ledger.filled_limits.len() < 3;
    board.closing = board.tally.total() >= crowd.operations * if is_short { 10 } else { 1 };
    board.open.clone_from(&open);
    open
}

async fn audit(session: &mut Session, shared: &Shared) {
    let deleting = shared.deleting.lock().await;
    let mut results = std::mem::take(&mut shared.board().results);
    results.retain(|(job, ..)| !shared.board().ledger.was_deleted(*job));
    // A run that ended before this has no result that is yet to be looked up.
    let settled = shared.board().turns.values().copied().min().unwrap();
    let now: SystemTime = session.call("SELECT clock_timestamp()", &[]).await[0].get(0);
    let cutoff = now - settled.elapsed() - KEPT;
    session.assert_recorded(&results).await;
    drop(deleting);
    session.assert_sound().await;
    shared.board().audits += 1;
    session
        .call("SELECT legwork.prune(clock_timestamp() - $1::timestamptz, 100000)", &[&cutoff])
        .await;
}
