//! The results of single workspaces. A success outlives its attempt, so that the next one leaves the
//! workspace out. Every other result is forgotten when its piece goes again.

use std::collections::BTreeSet;

use crate::budget::Budget;
use crate::engine::Engine;
use crate::engine::jobs::Finish;
use crate::engine::state::JobId;
use crate::error::{Result, quote};
use crate::front_end::Ending;
use crate::steps::results;
use crate::stored::WorkspaceId;

impl Engine<'_> {
    /// For a job whose outputs were just kept. A workspace that failed fails its piece, whatever the
    /// runner said of the whole, so that no later step builds on it.
    pub(in crate::engine) fn keep_results(&mut self, id: JobId, finish: Finish) -> Result<Finish> {
        let job = self.rows.job(id)?;
        let piece = job.policy.piece.as_ref().filter(|piece| piece.safeguards.results);
        let Some((piece, outputs)) = piece.zip(job.outputs.as_deref()) else { return Ok(finish) };
        // `complete` has checked the report, and so knows that it names no workspace that is done.
        let failure = match results::read(outputs, piece, &[], &Budget::new(self.interrupt)) {
            Ok(reported) => {
                self.store.save_results(job, &reported);
                let went_wrong = reported.iter().any(|it| it.result > Ending::Success);
                went_wrong.then(|| Finish::plain(Ending::Failure))
            }
            Err(error) => Some(Finish::failed(error.to_string())),
        };
        Ok(failure.filter(|_| finish.ending != Ending::Cancelled).unwrap_or(finish))
    }

    /// Adds them to the error of an attempt that has failed, whether or not they were reported.
    pub(in crate::engine) fn name_failed_workspaces(
        &mut self,
        id: JobId,
        finish: Finish,
    ) -> Result<Finish> {
        if finish.ending != Ending::Failure || !self.rows.job(id)?.policy.safeguards().results {
            return Ok(finish);
        }
        let titles = Vec::from_iter(self.store.failed_workspaces(id).iter().map(|it| quote(it)));
        let named = match titles.as_slice() {
            [] => return Ok(finish),
            [only] => format!("the workspace {only} failed"),
            all => format!("{} workspaces failed: {}", all.len(), all.join(", ")),
        };
        let cause = finish.error.as_ref().map(|error| format!("{error}; ")).unwrap_or_default();
        Ok(Finish { error: Finish::failed(format!("{cause}{named}")).error, ..finish })
    }

    /// Those that the piece's next attempt works on.
    pub(super) fn unfinished_workspaces(&mut self, id: JobId) -> Result<Vec<WorkspaceId>> {
        let job = self.rows.job(id)?;
        let all = job.policy.piece.iter().flat_map(|piece| &piece.workspace_ids);
        let mut left: BTreeSet<WorkspaceId> = all.copied().collect();
        if job.policy.safeguards().results && job.attempt > 0 {
            for done in self.store.done_workspaces(id) {
                left.remove(&done);
            }
        }
        Ok(Vec::from_iter(left))
    }

    pub(in crate::engine) fn forget_unfinished_workspaces(&mut self, id: JobId) -> Result<()> {
        self.forget_results(id, true)
    }

    pub(in crate::engine) fn forget_all_workspaces(&mut self, id: JobId) -> Result<()> {
        self.forget_results(id, false)
    }

    fn forget_results(&mut self, id: JobId, keep_done: bool) -> Result<()> {
        let job = self.rows.job(id)?;
        // A damaged policy may have asked for results.
        if job.attempt > 0 && (job.policy.safeguards().results || job.policy.damage.is_some()) {
            self.store.forget_results(id, keep_done);
        }
        Ok(())
    }
}
