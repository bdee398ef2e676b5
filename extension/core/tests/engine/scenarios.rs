//! Plays the scenario cases of every dialect, in the order that the tests on Postgres use.

use std::collections::VecDeque;

use legwork_core::engine::Report;
use legwork_core::front_end::Ending;

use crate::calls::Claimed;
use crate::scenario::{self, JobOutcome, Peaks, Scenario};
use crate::store::Memory;

#[test]
fn every_scenario_ends_as_expected() {
    let scenarios = scenario::all();
    assert!(!scenarios.is_empty());
    let faults = Vec::from_iter(scenarios.iter().flat_map(|scenario| {
        play(scenario).into_iter().map(|fault| format!("{}: {fault}", scenario.id))
    }));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn play(scenario: &Scenario) -> Vec<String> {
    let memory = Memory::default();
    let run = memory
        .submit(&scenario.dialect, &scenario.workflow, &scenario.context, true, None)
        .unwrap();
    let (mut running, mut peaks) = (VecDeque::<Claimed>::new(), Peaks::default());
    loop {
        let mut claimed = Vec::from_iter(std::iter::from_fn(|| memory.claim(None, None)));
        claimed.sort_by_key(|job| job.attempt.job);
        running.extend(claimed);
        peaks.note(running.iter().map(|job| job.key.as_str()));
        memory.0.borrow().assert_sound();
        let Some(job) = running.pop_front() else { break };
        let (result, outputs) = scenario.finish(&job.name, memory.heartbeat(&job));
        let ending: Ending = serde_json::from_value(result.into()).unwrap();
        let outputs = Some(outputs.to_string()).filter(|outputs| outputs != "{}");
        memory.complete(vec![(&job, Report { ending, outputs, ..Report::default() })]);
    }
    let tables = memory.0.borrow();
    let jobs = tables.jobs_of(run).filter(|job| !job.is_caller()).map(|job| JobOutcome {
        name: &tables.listings[&job.id].name,
        status: job.state.status().as_str(),
        error: job.error.as_deref(),
    });
    scenario.differences(tables.runs[&run].status.as_str(), &Vec::from_iter(jobs), &peaks)
}
