//! What a piece with `results` reports on its workspaces, and how that reaches later payloads.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::reader::{Json, Path};
use crate::budget::Budget;
use crate::error::{Result, quote};
use crate::front_end::{Ending, WorkspaceResult};
use crate::stored::steps::LegData;
use crate::stored::{self, Piece, WorkspaceId, workspace_id};

/// The output that lists them.
pub const OUTPUT: &str = "workspaces";

const RESULTS: [Ending; 4] = [Ending::Success, Ending::Failure, Ending::Cancelled, Ending::Skipped];

/// Reads the outputs of one attempt, whose payload left out the workspaces that are `done`.
pub fn read(
    outputs: &str,
    piece: &Piece,
    done: &[WorkspaceId],
    budget: &Budget,
) -> Result<Vec<WorkspaceResult>> {
    let outputs = Json::parse(outputs, Path::Key(&Path::Spec, "outputs"), budget)?;
    let [list] = outputs.among([OUTPUT])?;
    let ordinals: HashMap<WorkspaceId, i32> =
        piece.workspace_ids.iter().copied().zip(1..).collect();
    let done: HashSet<&WorkspaceId> = done.iter().collect();
    let mut seen = HashSet::new();
    let mut read_one = |item: &Json| {
        let [dir, name, result, outputs] = item.among(["dir", "name", "result", "outputs"])?;
        let (dir, name) = (dir.string()?, name.string()?);
        let workspace = workspace_id(&dir, &name);
        let refuse = |problem: &str| {
            let (dir, name) = (quote(&dir), quote(&name));
            Err(item.error(format!("the workspace with dir {dir} and name {name} {problem}")))
        };
        let Some(&ordinal) = ordinals.get(&workspace) else {
            return refuse("is not in this piece; report only those of the payload");
        };
        if done.contains(&workspace) {
            return refuse("succeeded in an earlier attempt; report only those of the payload");
        } else if !seen.insert(workspace) {
            return refuse("is a duplicate; report each once");
        }
        let result = result.word(&RESULTS.map(|result| (result.as_str(), result)))?;
        let outputs = outputs.optional(|outputs| outputs.object().map(str::to_owned))?;
        Ok(WorkspaceResult { workspace, step: piece.step as i32, ordinal, result, outputs })
    };
    let results = list.optional(|list| list.items("an array of workspaces", &mut read_one))?;
    Ok(results.unwrap_or_default())
}

/// A piece's data without the workspaces that it has finished, and with `earlier` on the others.
pub(super) fn add_to(leg: &str, known: &[WorkspaceResult]) -> Result<String> {
    let mut data: LegData = stored::read(leg)?;
    let (own_step, mut done) = (data.step as i32, HashSet::new());
    let mut earlier = HashMap::<WorkspaceId, BTreeMap<_, _>>::new();
    for WorkspaceResult { workspace, step, result, outputs, .. } in known {
        if *step == own_step && *result == Ending::Success {
            done.insert(*workspace);
        } else if let Some(outputs) = outputs.as_ref().filter(|_| *step < own_step) {
            earlier.entry(*workspace).or_default().insert(*step, stored::read_object(outputs)?);
        }
    }
    data.workspaces.retain_mut(|named| {
        let workspace = workspace_id(&named.dir, &named.name);
        named.earlier = Some(earlier.remove(&workspace).unwrap_or_default());
        !done.contains(&workspace)
    });
    Ok(stored::write(&data))
}
