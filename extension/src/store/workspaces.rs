//! The locks on workspaces, and their results.

use std::rc::Rc;

use legwork_core::budget::Budget;
use legwork_core::engine::state::{JobId, RunId};
use legwork_core::error::Result;
use legwork_core::steps::results;
use legwork_core::stored::{Policy, WorkspaceId};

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
