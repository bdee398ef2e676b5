//! The connections that rename a crowd's projects, and delete its runs and projects.

use std::time::Duration;

use fastrand::Rng;

use crate::crowd::Shared;
use crate::pick;
use crate::session::Session;

/// `sessions` are at different isolation levels, and take turns.
pub async fn run(mut rng: Rng, mut sessions: Vec<Session>, shared: Shared) {
    let (mut last_total, mut round) = (0, 0);
    while !shared.board().closing {
        tokio::time::sleep(Duration::from_millis(10)).await;
        // Paced by the crowd's calls, so that a slow machine does not delete all the work.
        let total = shared.board().tally.total();
        if total < last_total + 100 {
            continue;
        }
        (last_total, round) = (total, round + 1);
        let place = round % sessions.len();
        let session = &mut sessions[place];
        match round % 10 {
            5 => delete_project(&mut rng, session, &shared).await,
            1 | 3 | 7 | 9 => delete_run(&mut rng, session, &shared).await,
            _ => rename(&mut rng, session, &shared, round).await,
        }
        shared.board().tally.add(std::mem::take(&mut session.tally));
    }
}

async fn rename(rng: &mut Rng, session: &mut Session, shared: &Shared, round: usize) {
    let _names = shared.names.write().await;
    let place = rng.usize(..shared.board().projects.len());
    let old = shared.board().projects[place].clone();
    let new = format!("team-{}/renamed-{round}", rng.u8(..2));
    shared.board().ledger.begin_rename(&old);
    let is_renamed = session.change_project("rename_project($1, $2)", &[&old, &new]).await;
    let (mut board, name) = (shared.board(), if is_renamed { new } else { old });
    board.ledger.end_rename(&name);
    board.projects[place] = name;
}

async fn delete_run(rng: &mut Rng, session: &mut Session, shared: &Shared) {
    let _deleting = shared.deleting.lock().await;
    let Some(run) = pick(rng, &shared.board().open) else { return };
    shared.board().ledger.delete_run(run);
    session.steer("delete_run($1)", run).await;
}

async fn delete_project(rng: &mut Rng, session: &mut Session, shared: &Shared) {
    let (_names, _deleting) = (shared.names.write().await, shared.deleting.lock().await);
    let project = pick(rng, &shared.board().projects).unwrap();
    shared.board().ledger.delete_project(&project);
    session.change_project("delete_project($1)", &[&project]).await;
}
