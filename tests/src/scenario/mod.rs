//! Plays a workflow to its end in a fixed order, and compares the outcome with what a case expects.

mod case;

use std::collections::VecDeque;

use serde_json::Value;

use crate::{Claimed, Conn, Db, PROJECT};
pub use case::Scenario;
use case::{JobOutcome, Peaks};

/// Plays each scenario of `cases/scenarios.json` in this dialect, and reports all that go wrong.
pub async fn play_scenarios(dialect: &str) {
    let mut scenarios = case::all();
    scenarios.retain(|scenario| scenario.dialect == dialect);
    assert!(!scenarios.is_empty(), "no scenario is in the dialect {dialect}");

    let conn = Db::new().await.connect().await;
    let mut faults = Vec::new();
    for scenario in &scenarios {
        let found = scenario.play(&conn).await;
        faults.extend(found.iter().map(|fault| format!("{}: {fault}", scenario.id)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

impl Scenario {
    /// Returns each difference from what is expected. Nothing else may be claimable meanwhile.
    pub async fn play(&self, conn: &Conn) -> Vec<String> {
        let run = match conn.try_submit(PROJECT, &self.workflow, &self.dialect, &self.context).await
        {
            Ok(run) => run,
            Err(refusal) => return vec![format!("refused: {}", refusal.message)],
        };
        let peaks = self.run_to_the_end(conn).await;
        let jobs = conn.jobs(run).await;
        let jobs = jobs.iter().map(|job| JobOutcome {
            name: &job.name,
            status: &job.status,
            error: job.error.as_deref(),
        });
        let mut faults =
            self.differences(&conn.run_status(run).await, &Vec::from_iter(jobs), &peaks);
        let broken: Vec<Value> = conn.rows("SELECT * FROM legwork.check()", &[]).await;
        faults.extend(broken.iter().map(|row| format!("broken invariant: {row}")));
        faults
    }

    /// Claims all it can, ends the job claimed earliest, and repeats. Returns each key's peak.
    async fn run_to_the_end(&self, conn: &Conn) -> Peaks {
        let mut running = VecDeque::<Claimed>::new();
        let mut peaks = Peaks::default();
        loop {
            let mut claimed = conn.claim_all().await;
            claimed.sort_by_key(|job| job.job);
            running.extend(claimed);
            peaks.note(running.iter().map(|job| job.key.as_str()));
            let Some(job) = running.pop_front() else { return peaks };
            let told_to_stop = conn.heartbeat(&job.token).await == "cancel";
            let (result, outputs) = self.finish(&job.name, told_to_stop);
            let recorded = conn.complete_with(&job.token, result, &outputs).await;
            assert!(recorded, "{}: {} lost its token", self.id, job.name);
        }
    }
}
