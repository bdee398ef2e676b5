//! `--shell` for a GitHub job: its `run` steps and checkouts, with expressions, `env` and outputs.

mod checkout;
mod support;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use legwork_core::error::{printable, quote};
use legwork_core::github::{interpolate, step_condition};
use serde_json::{Map, Value, json};

use super::process::{Workspace, read_back};
use super::{Job, Report, Unsupported};
use checkout::Checkout;

type Object = Map<String, Value>;

struct Steps<'a> {
    job: &'a Job,
    /// Where its steps run.
    folder: PathBuf,
    /// What expressions can read, but for `env`.
    contexts: Object,
    env: Object,
    /// Folders that steps put before PATH, the latest first.
    path: Vec<String>,
}

pub async fn run(job: &Job, workspace: &mut Workspace) -> anyhow::Result<Report> {
    let definition = &job.payload["definition"];
    let list = support::steps(&job.payload).map_err(Unsupported)?;
    let mut folder = PathBuf::from(".");
    if list.iter().any(checkout::is_named_by) {
        folder = workspace.folder().join("work");
        std::fs::create_dir(&folder)?;
    }
    let mut steps = Steps::new(job, folder, workspace)?;
    let (mut exit_code, mut message) = (0, None);
    for (index, step) in list.iter().enumerate() {
        let (code, said) = match steps.take(step, exit_code != 0, workspace).await {
            Ok(0) => continue,
            Ok(code) => (code, format!("{} failed", title(index, step))),
            Err(error) => (1, printable(&format!("{}: {error:#}", title(index, step)))),
        };
        job.note(&said);
        if exit_code == 0 {
            (exit_code, message) = (code, Some(said));
        }
    }
    let outputs =
        evaluate_all(&definition["outputs"], &steps.scope(&steps.env)).context("outputs")?;
    Ok(Report { exit_code, outputs, message })
}

/// A step's number, and its name or else the first line of what it does.
fn title(index: usize, step: &Value) -> String {
    let name = ["name", "uses", "run"].into_iter().find_map(|key| step.get(key));
    let name = name.map(text).unwrap_or_default();
    format!("step {} ({})", index + 1, quote(name.lines().next().unwrap_or_default()))
}

impl<'a> Steps<'a> {
    fn new(job: &'a Job, folder: PathBuf, workspace: &Workspace) -> anyhow::Result<Self> {
        let (payload, temp) = (&job.payload, workspace.folder());
        let or_empty =
            |value: &Value| Value::Object(value.as_object().cloned().unwrap_or_default());
        // In a called workflow, the key starts with those of its callers.
        let id = job.key.rsplit('/').next();
        let mut github = json!({"job": id, "run_id": job.run.to_string()});
        for (name, value) in payload["context"]["github"].as_object().into_iter().flatten() {
            github[name] = value.clone();
        }
        let event = workspace.write("event.json", &or_empty(&github["event"]).to_string())?;
        github["event_path"] = event.to_string_lossy().into();
        if folder.is_absolute() {
            github["workspace"] = folder.to_string_lossy().into();
        } else if github.get("workspace").is_none() {
            github["workspace"] = std::env::current_dir()?.to_string_lossy().into();
        }
        let contexts = [
            ("github", github),
            ("inputs", or_empty(&payload["context"]["inputs"])),
            ("vars", or_empty(&payload["context"]["vars"])),
            ("matrix", payload["matrix"].clone()),
            ("strategy", or_empty(&payload["strategy"])),
            ("needs", or_empty(&payload["needs"])),
            ("runner", json!({"os": "Linux", "temp": temp.to_string_lossy()})),
            ("job", json!({"status": "success"})),
            ("secrets", json!({})),
            ("steps", json!({})),
        ];
        let contexts = contexts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let mut steps = Self { job, folder, contexts, env: Object::new(), path: Vec::new() };
        for level in ["workflow", "definition"] {
            steps.env.extend(
                evaluate_all(&payload[level]["env"], &steps.scope(&steps.env)).context("env")?,
            );
        }
        Ok(steps)
    }

    fn scope(&self, env: &Object) -> Object {
        let mut scope = self.contexts.clone();
        scope.insert("env".to_owned(), env.clone().into());
        scope
    }

    /// Runs or skips one step, and gives the exit code that counts for the job.
    async fn take(
        &mut self,
        step: &Value,
        failed: bool,
        workspace: &mut Workspace,
    ) -> anyhow::Result<i32> {
        let cancelled = workspace.was_interrupted();
        let status = if cancelled {
            "cancelled"
        } else if failed {
            "failure"
        } else {
            "success"
        };
        self.contexts.insert("job".to_owned(), json!({"status": status}));
        let mut env = self.env.clone();
        env.extend(evaluate_all(&step["env"], &self.scope(&env))?);
        let scope = self.scope(&env);
        if !step_condition(&text(&step["if"]), &scope, failed, cancelled)? {
            self.record(step, Object::new(), "skipped", "skipped");
            return Ok(0);
        }

        let setting = |key: &str| interpolate(&text(&step[key]), &scope);
        let limit = setting("timeout-minutes")?
            .parse()
            .ok()
            .and_then(|minutes: f64| Duration::try_from_secs_f64(minutes * 60.0).ok());
        let (code, outputs) = if checkout::is_named_by(step) {
            let with = evaluate_all(&step["with"], &scope)?;
            let github = &self.job.payload["context"]["github"];
            let checkout = Checkout::prepare(&with, github, &self.folder)?;
            (self.exit_code(checkout.run(workspace, limit).await), Object::new())
        } else {
            self.run_script(step, &scope, limit, workspace).await?
        };
        let counted =
            if setting("continue-on-error")?.eq_ignore_ascii_case("true") { 0 } else { code };
        let word = |code| if code == 0 { "success" } else { "failure" };
        self.record(step, outputs, word(code), word(counted));
        Ok(counted)
    }

    /// A program that cannot be started fails its step as any other would.
    fn exit_code(&self, ran: anyhow::Result<i32>) -> i32 {
        ran.inspect_err(|error| self.job.note(format_args!("{error:#}"))).unwrap_or(1)
    }

    /// Its exit code and outputs.
    async fn run_script(
        &mut self,
        step: &Value,
        scope: &Object,
        limit: Option<Duration>,
        workspace: &mut Workspace,
    ) -> anyhow::Result<(i32, Object)> {
        let mut command = self.command(step, scope, workspace)?;
        let files = ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"];
        for name in files {
            command.env(name, workspace.write(name, "")?);
        }
        let code = self.exit_code(workspace.run(command, limit).await);

        let written = |name: &'static str| read_back(&workspace.folder().join(name)).context(name);
        let outputs = assignments(&written("GITHUB_OUTPUT")?).context("GITHUB_OUTPUT")?;
        self.env.extend(assignments(&written("GITHUB_ENV")?).context("GITHUB_ENV")?);
        let folders = written("GITHUB_PATH")?;
        let latest_first = folders.lines().rev().filter(|line| !line.is_empty());
        self.path.splice(..0, latest_first.map(str::to_owned));
        Ok((code, outputs))
    }

    fn command(
        &self,
        step: &Value,
        scope: &Object,
        workspace: &Workspace,
    ) -> anyhow::Result<tokio::process::Command> {
        let setting = |key: &str| {
            let defaults =
                ["definition", "workflow"].map(|level| &self.job.payload[level]["defaults"]["run"]);
            let written = [step].into_iter().chain(defaults).find_map(|holder| holder.get(key));
            interpolate(&written.map(text).unwrap_or_default(), scope)
        };
        let script = step.get("run").context("it has no \"run\"")?;
        let script = workspace.write("step", &interpolate(&text(script), scope)?)?;
        let shell = setting("shell")?;
        let template = match shell.as_str() {
            "" => "bash -e {0}",
            "bash" => "bash --noprofile --norc -eo pipefail {0}",
            "sh" => "sh -e {0}",
            "python" => "python3 {0}",
            template if template.contains("{0}") => template,
            other => bail!(
                "the shell {} is unknown; expected bash, sh, python or a command with {{0}}",
                quote(other)
            ),
        };
        let words = shlex::split(template).with_context(|| {
            format!("the shell {} has a quote that is not closed", quote(&shell))
        })?;
        let mut words = words.iter().map(|word| word.replace("{0}", &script.to_string_lossy()));
        let mut command = workspace.command(words.next().unwrap_or_default());
        command
            .args(words)
            .current_dir(self.folder.join(setting("working-directory")?))
            .env("CI", "true");

        let entries =
            |context: &str| scope.get(context).and_then(Value::as_object).into_iter().flatten();
        for context in ["github", "runner"] {
            for (name, value) in
                entries(context).filter(|(name, value)| !value.is_object() && *name != "token")
            {
                command.env(format!("{context}_{name}").to_uppercase(), text(value));
            }
        }
        command.envs(entries("env").map(|(name, value)| (name, text(value))));
        if !self.path.is_empty() {
            let inherited =
                entries("env").find(|(name, _)| *name == "PATH").map(|(_, value)| text(value));
            let inherited = inherited.or_else(|| std::env::var("PATH").ok()).unwrap_or_default();
            command.env("PATH", format!("{}:{inherited}", self.path.join(":")));
        }
        Ok(command)
    }

    fn record(&mut self, step: &Value, outputs: Object, outcome: &str, conclusion: &str) {
        if let (Some(id), Some(steps)) = (step["id"].as_str(), self.contexts.get_mut("steps")) {
            steps[id] = json!({"outputs": outputs, "outcome": outcome, "conclusion": conclusion});
        }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn evaluate_all(mapping: &Value, scope: &Object) -> anyhow::Result<Object> {
    let evaluate = |(name, value): (&String, &Value)| {
        Ok((name.clone(), interpolate(&text(value), scope)?.into()))
    };
    match mapping {
        Value::Null => Ok(Object::new()),
        Value::Object(entries) => entries.iter().map(evaluate).collect(),
        other => bail!("found {}; --shell expects a mapping", quote(&text(other))),
    }
}

/// Lines of `name=value`, or of `name<<END` with the value on the lines before `END`.
fn assignments(file: &str) -> anyhow::Result<Object> {
    let (mut lines, mut found) = (file.lines(), Object::new());
    while let Some(line) = lines.find(|line| !line.is_empty()) {
        let (name, value) = match (line.split_once("<<"), line.split_once('=')) {
            (Some((name, end)), _) if !name.contains('=') => {
                let length = lines.clone().position(|line| line == end);
                let length = length.with_context(|| format!("{} is never closed", quote(line)))?;
                let value = lines.by_ref().take(length).collect::<Vec<_>>().join("\n");
                lines.next();
                (name, value)
            }
            (_, Some((name, value))) => (name, value.to_owned()),
            _ => bail!("found {}; expected name=value or name<<END", quote(line)),
        };
        found.insert(name.to_owned(), value.into());
    }
    Ok(found)
}
