//! `--exec`: hands a job to any program.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use legwork_core::wording::{describe, syntax};
use serde_json::{Map, Value};

use super::process::{Workspace, read_back};
use super::{Job, Report};

/// Done before the first claim, since a runner with a wrong program would fail every job queued.
pub fn locate(program: &Path) -> anyhow::Result<PathBuf> {
    which::which(program).ok().with_context(|| {
        format!(
            "--exec: found no executable file {0}; give a path such as ./run.sh, or a name in PATH",
            program.display()
        )
    })
}

pub async fn run(program: &Path, job: &Job, workspace: &mut Workspace) -> anyhow::Result<Report> {
    let payload = workspace.write("payload.json", &job.payload.to_string())?;
    let outputs = workspace.write("outputs.json", "")?;
    let mut command = workspace.command(program);
    command
        .args([&payload, &outputs])
        .env("LEGWORK_PAYLOAD", &payload)
        .env("LEGWORK_OUTPUTS", &outputs);
    let exit_code = workspace.run(command, None).await?;

    match read_outputs(&outputs) {
        // A program that failed may have left them half written, and its exit code matters more.
        Err(_) if exit_code != 0 => Ok(Report { exit_code, ..Report::default() }),
        outputs => Ok(Report { exit_code, outputs: outputs?, message: None }),
    }
}

fn read_outputs(path: &Path) -> anyhow::Result<Map<String, Value>> {
    let text = read_back(path).context("cannot read its outputs")?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(Map::new()),
        text => match serde_json::from_str(text) {
            Ok(Value::Object(outputs)) => Ok(outputs),
            Ok(other) => bail!("its outputs are not a JSON object: found {}", describe(&other)),
            Err(error) => bail!("its outputs are not a JSON object: {}", syntax(&error)),
        },
    }
}
