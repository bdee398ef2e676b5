//! Refuses needs that form a loop.

use super::instances::{Instances, Targets};
use super::value::bare;
use crate::budget::Budget;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

/// `needs_of` has, for each generated job, an index into `lists`.
///
/// Jobs with the same list of needs have the same edges, so the search visits lists and not jobs.
pub fn check(
    instances: &Instances,
    needs_of: &[Option<usize>],
    lists: &[Targets],
    budget: &Budget,
) -> Result<()> {
    let mut visits = vec![Visit::New; lists.len()];
    let needed = |list: usize| {
        lists
            .get(list)
            .into_iter()
            .flat_map(|list| &list.targets)
            .flat_map(|target| target.jobs.clone())
    };
    let mut roots = 0..needs_of.len();
    let mut path = Vec::new();
    loop {
        budget.step(1)?;
        let next = match path.last_mut() {
            Some((_, _, jobs)) => Iterator::next(jobs),
            None => roots.next(),
        };
        let Some(job) = next else {
            let Some((_, list, _)) = path.pop() else { return Ok(()) };
            visits.get_mut::<usize>(list).into_iter().for_each(|visit| *visit = Visit::Done);
            continue;
        };
        let Some(list) = needs_of.get(job).copied().flatten() else { continue };
        match visits.get_mut(list) {
            Some(visit @ Visit::New) => {
                *visit = Visit::Open;
                path.push((job, list, needed(list)));
            }
            Some(Visit::Open) => {
                let between = path
                    .iter()
                    .skip_while(|(_, open, _)| *open != list)
                    .skip(1)
                    .map(|(job, _, _)| *job);
                return Err(describe(
                    instances,
                    job,
                    &between.collect::<Vec<_>>(),
                    lists.get(list),
                ));
            }
            _ => {}
        }
    }
}

fn describe(
    instances: &Instances,
    job: usize,
    between: &[usize],
    needs: Option<&Targets>,
) -> Error {
    const SHOWN: usize = 10;
    let name = bare(instances.name(job));
    let error = Error::invalid(if between.is_empty() {
        format!("self-dependency: {name}; a job cannot need itself")
    } else {
        let mut names: Vec<String> =
            between.iter().take(SHOWN).map(|job| bare(instances.name(*job))).collect();
        names.extend((between.len() > SHOWN).then(|| "...".to_owned()));
        format!(
            "the pipeline has circular dependencies: {name} -> {} -> {name}",
            names.join(" -> ")
        )
    });
    let next = between.first().unwrap_or(&job);
    let entry =
        needs.and_then(|needs| needs.targets.iter().find(|target| target.jobs.contains(next)));
    entry
        .into_iter()
        .fold(error, |error, entry| entry.origin.locate(error))
        .in_job(instances.name(job))
}
