//! `--shell` for a GitLab job: `before_script` and `script` in one shell, then `after_script`.
//! The job's dotenv report becomes its outputs.

use std::collections::HashMap;

use anyhow::{anyhow, bail, ensure};
use legwork_core::error::quote;
use serde_json::Value;

use super::process::Workspace;
use super::{Job, Report, Unsupported, dotenv};

/// What Linux allows for one variable.
const VALUE_BYTES: usize = 128 << 10;
const REFERENCE_DEPTH: usize = 50;

type Variables = HashMap<String, String>;

pub async fn run(job: &Job, workspace: &mut Workspace) -> anyhow::Result<Report> {
    let definition = &job.payload["definition"];
    if let Some(key) = ["trigger", "run"].into_iter().find(|key| !definition[key].is_null()) {
        bail!(Unsupported(anyhow!("--shell cannot carry out \"{key}\"; use --exec")));
    }
    let mut variables = variables(job)?;
    let reports = dotenv_paths(&definition["artifacts"]["reports"]["dotenv"], &variables)?;
    let script = [commands(&definition["before_script"]), commands(&definition["script"])].concat();
    let exit_code = run_script(workspace, &script, &variables).await?;

    let after_script = commands(&definition["after_script"]);
    if !after_script.is_empty() {
        let status = match exit_code {
            _ if workspace.was_interrupted() => "canceled",
            0 => "success",
            _ => "failed",
        };
        variables.insert("CI_JOB_STATUS".to_owned(), status.to_owned());
        // Its own result is not the job's.
        run_script(workspace, &after_script, &variables).await?;
    }
    match dotenv::read(job, &std::env::current_dir()?, &reports) {
        // A script that failed may have left a file half written, and its exit code matters more.
        Err(error) if exit_code != 0 => {
            job.note(format_args!("{error:#}"));
            Ok(Report { exit_code, ..Report::default() })
        }
        outputs => Ok(Report { exit_code, outputs: outputs?, message: None }),
    }
}

fn dotenv_paths(written: &Value, variables: &Variables) -> anyhow::Result<Vec<String>> {
    let paths = match written {
        Value::Null => return Ok(Vec::new()),
        Value::Array(paths) => paths.as_slice(),
        path => std::slice::from_ref(path),
    };
    let mut expansion = Expansion { written: variables, settled: variables.clone() };
    let mut expanded = Vec::new();
    for path in paths {
        let Value::String(path) = path else {
            let found = quote(&path.to_string());
            bail!("artifacts:reports:dotenv has {found}; expected a path or a list of paths");
        };
        expanded.push(expansion.expand("a dotenv path", path, &mut Vec::new())?);
    }
    Ok(expanded)
}

fn commands(script: &Value) -> Vec<String> {
    match script {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(commands).collect(),
        Value::String(command) => vec![command.clone()],
        other => vec![other.to_string()],
    }
}

async fn run_script(
    workspace: &mut Workspace,
    commands: &[String],
    variables: &Variables,
) -> anyhow::Result<i32> {
    // One script, as on GitLab: an `if` may span items, and a failed `a && b` does not stop it.
    let lines = commands.join("\n") + "\n";
    let mut command = workspace.command("bash");
    command.args(["-eo", "pipefail"]).arg(workspace.write("script", &lines)?).envs(variables);
    workspace.run(command, None).await
}

fn variables(job: &Job) -> anyhow::Result<Variables> {
    let mut written = Variables::from([
        ("CI".to_owned(), "true".to_owned()),
        ("CI_JOB_ID".to_owned(), job.job.to_string()),
        ("CI_JOB_STATUS".to_owned(), "running".to_owned()),
        ("CI_PIPELINE_ID".to_owned(), job.run.to_string()),
        ("CI_PROJECT_DIR".to_owned(), std::env::current_dir()?.to_string_lossy().into_owned()),
    ]);
    written.extend(
        serde_json::from_value::<Option<Variables>>(job.payload["variables"].clone())?
            .unwrap_or_default(),
    );
    let raw =
        job.payload["raw_variables"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let settled =
        raw.filter_map(|name| Some((name.to_owned(), written.get(name)?.clone()))).collect();
    let mut expansion = Expansion { written: &written, settled };
    for name in written.keys() {
        expansion.value(name, &mut Vec::new())?;
    }
    Ok(expansion.settled)
}

/// Replaces `$NAME`, `${NAME}` and `$$` in the values of variables.
struct Expansion<'a> {
    written: &'a Variables,
    settled: Variables,
}

impl<'a> Expansion<'a> {
    /// `open` are the variables being expanded. As in `PATH: $PATH:bin`, they mean the runner's own.
    fn value(&mut self, name: &'a str, open: &mut Vec<&'a str>) -> anyhow::Result<String> {
        if let Some(value) = self.settled.get(name) {
            return Ok(value.clone());
        }
        let Some(written) = self.written.get(name).filter(|_| !open.contains(&name)) else {
            return Ok(std::env::var(name)
                .ok()
                .filter(|_| name != "LEGWORK_KEY")
                .unwrap_or_default());
        };
        ensure!(
            open.len() < REFERENCE_DEPTH,
            "variables refer to each other more than {REFERENCE_DEPTH} deep"
        );
        open.push(name);
        let value = self.expand(&format!("the variable {name}"), written, open)?;
        open.pop();
        self.settled.insert(name.to_owned(), value.clone());
        Ok(value)
    }

    /// `what` names the text in a message.
    fn expand(
        &mut self,
        what: &str,
        text: &'a str,
        open: &mut Vec<&'a str>,
    ) -> anyhow::Result<String> {
        let (mut value, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            value += before;
            let end =
                after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
            let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            (value, rest) = match braced.unwrap_or(after.split_at(end)) {
                ("", _) => (value + "$", after.strip_prefix('$').unwrap_or(after)),
                (reference, after) => (value + &self.value(reference, open)?, after),
            };
            ensure!(value.len() <= VALUE_BYTES, "{what} expands past {VALUE_BYTES} bytes");
        }
        Ok(value + rest)
    }
}
