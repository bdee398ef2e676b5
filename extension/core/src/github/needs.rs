//! Resolves `needs` into a graph with no cycle.

use indexmap::{IndexMap, IndexSet};

use super::document;
use super::expression::caseless::{Key, Lookup};
use super::job::Job;
use super::reader::Reader;
use crate::error::{Result, quote, suggest};

/// A job's predecessors, as indexes in the file.
#[derive(Default)]
pub struct Links {
    pub needs: Vec<usize>,
    /// Further ancestors that its `if` names in `success` or `failure`.
    pub watched: Vec<usize>,
}

pub fn link(jobs: &[Job], reader: &mut Reader) -> Result<Vec<Links>> {
    let indexes: IndexMap<Key, usize> =
        jobs.iter().enumerate().map(|(index, job)| (Key(job.id.clone()), index)).collect();
    let mut links = Vec::with_capacity(jobs.len());
    for job in jobs {
        reader.job = Some(job.id.clone());
        let mut needs = IndexSet::new();
        for (id, at) in &job.needs {
            match indexes.get(&Lookup(id)) {
                Some(index) => drop(needs.insert(*index)),
                None => {
                    let others =
                        jobs.iter().map(|other| &*other.id).filter(|other| *other != &*job.id);
                    reader.report_unusable(
                        *at,
                        format!("needs the unknown job {}; {}", quote(id), suggest(id, others)),
                    )?;
                }
            }
        }
        links.push(Links { needs: needs.into_iter().collect(), watched: Vec::new() });
    }
    report_cycles(jobs, &links, reader)?;
    for (index, job) in
        jobs.iter().enumerate().filter(|(_, job)| !job.condition.mentions.jobs.is_empty())
    {
        reader.job = Some(job.id.clone());
        let watched = watched(job, needs_of(&links, index), &links, &indexes, reader)?;
        if let Some(links) = links.get_mut(index) {
            links.watched = watched;
        }
    }
    reader.job = None;
    Ok(links)
}

fn needs_of(links: &[Links], index: usize) -> &[usize] {
    links.get(index).map_or(&[], |links| &links.needs)
}

/// A depth-first walk on the heap, since a chain of needs may be thousands long.
fn report_cycles(jobs: &[Job], links: &[Links], reader: &mut Reader) -> Result<()> {
    let mut seen = vec![false; jobs.len()];
    let mut first_visit =
        |index: usize| seen.get_mut(index).is_some_and(|seen| !std::mem::replace(seen, true));
    let mut path = IndexMap::new();
    for start in 0..jobs.len() {
        if first_visit(start) {
            path.insert(start, needs_of(links, start).iter());
        }
        while let Some((&index, unvisited)) = path.last_mut() {
            match unvisited.next() {
                None => drop(path.pop()),
                Some(&need) if first_visit(need) => {
                    path.insert(need, needs_of(links, need).iter());
                }
                Some(need) => {
                    if let Some(from) = path.get_index_of(need) {
                        let cycle = [&index]
                            .into_iter()
                            .chain(path.keys().skip(from))
                            .filter_map(|index| jobs.get(*index));
                        report_cycle(&cycle.collect::<Vec<_>>(), reader)?;
                    }
                }
            }
        }
    }
    Ok(())
}

fn report_cycle(cycle: &[&Job], reader: &mut Reader) -> Result<()> {
    const SHOWN: usize = 20;
    let [job, need, ..] = cycle else { return Ok(()) };
    let at = job
        .needs
        .iter()
        .find(|(id, _)| id.eq_ignore_ascii_case(&need.id))
        .map_or(job.node.at, |(_, at)| *at);
    let ids: Vec<String> = cycle.iter().take(SHOWN).map(|job| quote(&job.id)).collect();
    reader.job = Some(job.id.clone());
    reader.report_unusable(
        at,
        format!(
            "needs form a cycle: {}{}",
            ids.join(" needs "),
            if cycle.len() > SHOWN { " ..." } else { "" }
        ),
    )
}

fn watched(
    job: &Job,
    direct: &[usize],
    links: &[Links],
    indexes: &IndexMap<Key, usize>,
    reader: &mut Reader,
) -> Result<Vec<usize>> {
    let mut ancestors: IndexSet<usize> = direct.iter().copied().collect();
    let (mut watched, mut visited) = (IndexSet::new(), 0);
    for id in &job.condition.mentions.jobs {
        let sought = indexes.get(&Lookup(id));
        // The search goes on from where it stopped, and no further than it has to.
        while let Some(ancestor) = ancestors
            .get_index(visited)
            .filter(|_| sought.is_some_and(|sought| !ancestors.contains(sought)))
        {
            let needs = needs_of(links, *ancestor);
            reader.budget.step(1 + 4 * needs.len())?;
            ancestors.extend(needs);
            visited += 1;
        }
        match sought.and_then(|sought| ancestors.get_full(sought)) {
            Some((rank, index)) if rank >= direct.len() => drop(watched.insert(*index)),
            Some(_) => {}
            None => {
                let at = document::get(&job.node, "if").unwrap_or(&job.node).at;
                reader.report(
                    at,
                    format!(
                        "if: {} is not a job that this one needs, directly or through others",
                        quote(id)
                    ),
                )?;
            }
        }
    }
    Ok(watched.into_iter().collect())
}
