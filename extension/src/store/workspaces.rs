//! The locks on workspaces, and their results.

use std::collections::BTreeSet;
use std::rc::Rc;

use legwork_core::budget::Budget;
use legwork_core::engine::state::{JobId, RunId};
use legwork_core::error::Result;
use legwork_core::steps::results;
use legwork_core::stored::steps::{LegData, WorkspaceName};
use legwork_core::stored::{self, Policy, WorkspaceId, workspace_id};

use crate::pg::{self, query};
use crate::token::Token;

pub fn leave_locks(run: RunId, job: Option<JobId>) -> Vec<(RunId, JobId)> {
    let (first, last) = job.map_or((JobId::MIN, JobId::MAX), |job| (job, job));
    let mut heirs: Vec<(RunId, JobId)> =
        query!("locks/leave").rows(&[&run, &first, &last], |row| (row.next(), row.next()));
    heirs.sort_unstable();
    heirs.dedup();
    heirs.retain(|(run, job)| query!("locks/holds_all").is_true(&[run, job]));
    heirs
}

pub fn done(job: JobId) -> Vec<WorkspaceId> {
    query!("results/done").column(&[&job])
}

/// The titles of the workspaces with no good result. Empty if the piece's data is damaged.
pub fn failed(job: JobId) -> Vec<String> {
    let data: String = query!("jobs/data").value(&[&job]).unwrap_or_default();
    let all = stored::read::<LegData>(&data).map(|data| data.workspaces).unwrap_or_default();
    let sound: Vec<WorkspaceId> = query!("results/sound").column(&[&job]);
    let sound = BTreeSet::from_iter(sound);
    let failed = all.iter().filter(|it| !sound.contains(&workspace_id(&it.dir, &it.name)));
    failed.map(WorkspaceName::title).collect()
}

/// Refuses outputs that report on workspaces wrongly, before their attempt is ended. It needs no
/// lock, since the workspaces of an attempt do not change while its token holds it.
pub fn check_report(token: &str, runner: Option<&str>, outputs: &str) -> Result<()> {
    let Some(Token { run, job, text }) = Token::parse(token) else { return Ok(()) };
    let policy: Option<Rc<Policy>> = query!("attempts/policy").value(&[&run, &job, &text, &runner]);
    match policy.as_ref().and_then(|policy| policy.piece.as_ref()) {
        Some(piece) if piece.safeguards.results => {
            results::read(outputs, piece, &done(job), &Budget::new(pg::interrupt)).map(drop)
        }
        _ => Ok(()),
    }
}
