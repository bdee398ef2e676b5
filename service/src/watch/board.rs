//! The lines that show a run on a terminal.

use legwork_core::error::printable;

use super::estimate::Estimate;
use super::reasons::Reasons;
use crate::run::{Job, Run, has_ended, time_between};
use crate::terminal::{self, Size};

/// The summary and the heading.
const LINES_ABOVE: usize = 2;
/// The order in which jobs get a row when not all fit.
const STATUSES: [&str; 8] =
    ["failure", "manual", "running", "queued", "blocked", "cancelled", "success", "skipped"];

/// The jobs that get a row, in the run's order.
pub fn shown(run: &Run, size: Size) -> Vec<&Job> {
    let room = size.rows.saturating_sub(LINES_ABOVE);
    let mut jobs: Vec<_> = run.jobs.iter().enumerate().collect();
    if jobs.len() > room {
        jobs.sort_by_key(|(_, job)| STATUSES.iter().position(|status| *status == job.status));
        // The last line tells of the rest.
        jobs.truncate(room.saturating_sub(1));
        jobs.sort_by_key(|(place, _)| *place);
    }
    jobs.into_iter().map(|(_, job)| job).collect()
}

pub fn live(
    run: &Run,
    reasons: &Reasons,
    estimate: &Estimate,
    trouble: Option<&str>,
    size: Size,
) -> Vec<String> {
    let jobs = shown(run, size);
    let ended = run.jobs.iter().filter(|job| has_ended(&job.status)).count();
    let age = time_between(run.created_at, run.finished_at);
    let summary = match trouble {
        Some(trouble) => format!("run {}: {trouble}", run.id),
        None if run.is_held() => format!("run {} is {}", run.id, held(run)),
        None => {
            let end = estimate.end().map(|end| format!(", {end}")).unwrap_or_default();
            format!(
                "run {}: {}, {ended} of {} jobs ended, {age}{end}",
                run.id,
                run.status,
                run.jobs.len()
            )
        }
    };
    let mut lines = vec![terminal::fit(&printable(&summary), size.columns)];
    lines.extend(rows(&jobs, reasons, estimate, Some(size.columns)));
    if jobs.len() < run.jobs.len() {
        let count = |status: &str| {
            let has_it = |job: &&Job| job.status == status;
            let hidden = run.jobs.iter().filter(has_it).count()
                - jobs.iter().copied().filter(has_it).count();
            (hidden > 0).then(|| format!("{hidden} {status}"))
        };
        let counts = Vec::from_iter(STATUSES.into_iter().filter_map(count)).join(", ");
        let rest = format!("{} more do not fit: {counts}", run.jobs.len() - jobs.len());
        lines.push(terminal::fit(&rest, size.columns));
    }
    lines.truncate(size.rows);
    lines
}

/// What stays on the terminal once the run has ended: every job, with nothing cut off.
pub fn last(run: &Run, estimate: &Estimate) -> Vec<String> {
    rows(&Vec::from_iter(&run.jobs), &Reasons::default(), estimate, None)
}

pub fn held(run: &Run) -> String {
    format!("held for approval: legwork approve {} starts it", run.id)
}

fn rows(
    jobs: &[&Job],
    reasons: &Reasons,
    estimate: &Estimate,
    columns: Option<usize>,
) -> Vec<String> {
    let cells = |job: &&Job| {
        let waited = job.queued_at.map(|at| time_between(at, job.started_at.or(job.finished_at)));
        let ran = job.started_at.map(|at| time_between(at, job.finished_at));
        let [waited, ran, usual] =
            [waited, ran, estimate.usual(job)].map(Option::unwrap_or_default);
        [
            job.status.clone(),
            job.id.to_string(),
            job.name.clone(),
            waited,
            ran,
            usual,
            notes(job, reasons),
        ]
    };
    let usual = if estimate.has_usual_times() { "USUAL" } else { "" };
    let heading = ["STATUS", "ID", "JOB", "WAITED", "RAN", usual, "NOTE"];
    let mut lines = terminal::table(heading, jobs.iter().map(cells), columns);
    for (line, job) in lines.iter_mut().skip(1).zip(jobs) {
        if let Some(colour) = colour(&job.status) {
            *line = format!("\x1b[{colour}m{line}\x1b[0m");
        }
    }
    lines
}

pub fn notes(job: &Job, reasons: &Reasons) -> String {
    let has_failed = job.status == "failure";
    let cause = job.error.as_ref().or(job.message.as_ref()).or(job.reason.as_ref());
    let notes = [
        (job.status == "manual").then(|| format!("legwork play {} starts it", job.id)),
        job.runner.as_ref().map(|runner| format!("on {runner}")),
        (job.attempt > 1).then(|| format!("attempt {}", job.attempt)),
        job.exit_code
            .filter(|code| has_failed && *code != 0)
            .map(|code| format!("exit code {code}")),
        (has_failed && job.allowed_failure).then(|| "allowed to fail".to_owned()),
        cause.filter(|_| has_ended(&job.status) && job.status != "success").cloned(),
        job.message.clone().filter(|_| has_failed && job.error.is_some()),
        reasons.of(job).map(str::to_owned),
    ];
    Vec::from_iter(notes.into_iter().flatten()).join(", ")
}

fn colour(status: &str) -> Option<u8> {
    let colour = match status {
        "failure" => 31,
        "success" => 32,
        "running" => 33,
        "manual" => 36,
        _ => return None,
    };
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()).then_some(colour)
}
