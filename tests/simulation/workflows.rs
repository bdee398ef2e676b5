//! Random workflows of all three kinds, each with a note of what it asks of the scheduler.
//! The engine's tests in memory include this file too.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub project: String,
    pub dialect: &'static str,
    pub text: String,
    pub context: Value,
    pub priority: i32,
    pub unsealed: bool,
    pub needs_approval: bool,
    pub group: Option<String>,
    pub max_batches: Option<usize>,
    /// By job key. Keys differ between a file and those that it calls.
    pub rules: HashMap<String, Rule>,
}

#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub max_parallel: Option<usize>,
    pub group: Option<String>,
    pub needs: Vec<String>,
    /// It may run though a need did not succeed.
    pub conditional: bool,
    pub delayed: bool,
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    pub strategy: Option<&'static str>,
    pub is_nested: bool,
    file: Workflow,
}

impl Trigger {
    /// The pipeline that it starts, in its job's project or else in the other.
    pub fn child(&self, own_project: &str, other_project: &str) -> Workflow {
        let project = if self.is_nested { own_project } else { other_project };
        Workflow { project: project.to_owned(), ..self.file.clone() }
    }
}

/// A job's place under a cap. All jobs of one call, run or batch are one `taker`.
#[derive(Clone, Debug)]
pub struct Seat {
    pub pool: String,
    pub size: usize,
    pub taker: String,
}

pub type Generator = fn(&mut Rng, &str) -> Workflow;

pub fn random(rng: &mut Rng, project: &str) -> Workflow {
    let workflow = match rng.u8(..10) {
        0..5 => github(rng),
        5..7 => gitlab(rng, false, 0),
        7 => gitlab(rng, true, 0),
        _ => steps(rng),
    };
    let (priority, needs_approval) = (i32::from(one_in(rng, 8)), one_in(rng, 5));
    Workflow { project: project.to_owned(), priority, needs_approval, ..workflow }
}

/// Only GitLab pipelines, so that their resource groups are often contended.
pub fn pipeline(rng: &mut Rng, project: &str) -> Workflow {
    Workflow { project: project.to_owned(), needs_approval: one_in(rng, 8), ..gitlab(rng, true, 0) }
}

/// What a job reports: matrices of several sizes, and now and then one that cannot be expanded.
pub fn outputs(rng: &mut Rng) -> Value {
    let matrix = match rng.u8(..8) {
        0 => "nope",
        1..4 => r#"{"os": ["a"], "n": [1, 2, 3]}"#,
        _ => r#"{"os": ["a", "b"], "n": [1, 2]}"#,
    };
    json!({"matrix": matrix})
}

fn one_in(rng: &mut Rng, count: u8) -> bool {
    rng.u8(..count) == 0
}

fn any<const N: usize>(rng: &mut Rng, words: [&'static str; N]) -> &'static str {
    words[rng.usize(..N)]
}

fn earlier(rng: &mut Rng, prefix: &str, count: usize) -> Vec<String> {
    (0..count).filter(|_| rng.bool()).map(|index| format!("{prefix}{index}")).collect()
}

fn github(rng: &mut Rng) -> Workflow {
    let context = json!({"files": {}, "pack": {}, "retry": {}, "protected_environments": ["live"]});
    let mut workflow = Workflow { dialect: "github", context, ..Workflow::default() };
    let mut file = json!({"on": "push", "jobs": github_jobs(rng, &mut workflow, "j", 0)});
    if one_in(rng, 6) {
        workflow.group = Some(concurrency(rng, &mut file));
    }
    Workflow { text: file.to_string(), ..workflow }
}

fn concurrency(rng: &mut Rng, holder: &mut Value) -> String {
    let group = any(rng, ["g0", "g1", "g2"]);
    holder["concurrency"] = match rng.u8(..4) {
        0 => json!(group),
        1 => json!({"group": group, "cancel-in-progress": true}),
        _ => json!({"group": group, "queue": "max"}),
    };
    group.to_owned()
}

fn github_jobs(rng: &mut Rng, workflow: &mut Workflow, prefix: &str, depth: usize) -> Value {
    let mut jobs = json!({});
    for index in 0..rng.usize(1..=if depth == 0 { 4 } else { 2 }) {
        let key = format!("{prefix}{index}");
        let mut rule = Rule { needs: earlier(rng, prefix, index), ..Rule::default() };
        let mut job = json!({});
        if !rule.needs.is_empty() {
            job["needs"] = json!(rule.needs);
        }
        if one_in(rng, 4) {
            rule.conditional = true;
            job["if"] = json!(any(rng, ["always()", "failure()", "!cancelled()", "false"]));
        }
        if one_in(rng, 6) {
            rule.group = Some(concurrency(rng, &mut job));
        }
        let has_matrix = rng.bool();
        if has_matrix {
            job["strategy"] = strategy(rng, &mut rule);
        }
        if depth < 2 && one_in(rng, 6) {
            let path = format!(".github/workflows/{key}.yml");
            let called = github_jobs(rng, workflow, &format!("{key}c"), depth + 1);
            let file = json!({"on": "workflow_call", "jobs": called});
            workflow.context["files"][&path] = json!(file.to_string());
            job["uses"] = json!(format!("./{path}"));
        } else {
            let label = if has_matrix { "${{ matrix.os }}" } else { any(rng, ["a", "b"]) };
            job["runs-on"] = json!(label);
            job["steps"] = json!([{"id": "s", "run": "true"}]);
            job["outputs"] = json!({"matrix": "${{ steps.s.outputs.matrix }}"});
            job["continue-on-error"] = json!(one_in(rng, 6));
            if one_in(rng, if rule.group.is_some() { 3 } else { 12 }) {
                job["environment"] = json!("live");
            }
            if has_matrix && depth == 0 && one_in(rng, 3) {
                workflow.context["pack"][&key] = json!(rng.u8(2..4));
            }
            if depth == 0 && one_in(rng, 4) {
                workflow.context["retry"][&key] = json!(1);
            }
        }
        jobs[&key] = job;
        workflow.rules.insert(key, rule);
    }
    jobs
}

fn strategy(rng: &mut Rng, rule: &mut Rule) -> Value {
    let matrix = match rule.needs.first() {
        Some(need) if rng.bool() => {
            json!(format!("${{{{ fromJSON(needs.{need}.outputs.matrix) }}}}"))
        }
        _ if rng.bool() => json!({"os": ["a", "b"], "n": [1, 2]}),
        _ => json!({"os": [any(rng, ["a", "b"])], "n": [1, 2, 3]}),
    };
    let mut strategy = json!({"matrix": matrix, "fail-fast": rng.bool()});
    if !one_in(rng, 4) {
        rule.max_parallel = Some(rng.usize(1..=2));
        strategy["max-parallel"] = json!(rule.max_parallel);
    }
    strategy
}

/// With `deploys`, it is mostly a chain of jobs that have resource groups. `level` counts the pipelines above it.
fn gitlab(rng: &mut Rng, deploys: bool, level: usize) -> Workflow {
    const STAGES: [&str; 3] = ["build", "test", "deploy"];
    let auto_cancel = json!({
        "on_new_commit": any(rng, ["conservative", "interruptible", "none"]),
        "on_job_failure": any(rng, ["none", "none", "all"]),
    });
    let mut file = json!({"workflow": {"auto_cancel": auto_cancel}});
    let (mut rules, mut stage) = (HashMap::new(), 0);
    for index in 0..rng.usize(if deploys { 3 } else { 1 }..=5) {
        let mut rule = Rule::default();
        let mut job = json!({
            "script": "true", "stage": STAGES[stage], "tags": [any(rng, ["a", "b"])],
            "retry": rng.u8(..3), "interruptible": rng.bool(),
        });
        stage = (stage + usize::from(deploys || rng.bool())).min(2);
        if one_in(rng, if deploys { 4 } else { 2 }) {
            rule.needs = earlier(rng, "j", index);
            job["needs"] = json!(rule.needs);
        }
        if one_in(rng, if deploys { 6 } else { 3 }) {
            let when = any(rng, ["always", "on_failure", "manual", "manual", "delayed"]);
            (rule.conditional, rule.delayed) = (true, when == "delayed");
            job["when"] = json!(when);
        }
        if rule.delayed {
            job["start_in"] = json!("1 second");
        }
        if one_in(rng, 3) {
            job["allow_failure"] = json!(rng.bool());
        }
        if one_in(rng, 5) != deploys {
            rule.group = Some(any(rng, ["r0", "r1"]).to_owned());
            job["resource_group"] = json!(rule.group);
        }
        match rng.u8(..5) {
            2 if level < 2 && !rule.delayed => rule.trigger = Some(trigger(rng, &mut job, level)),
            0 => job["parallel"] = json!(3),
            1 => {
                job["parallel"] = json!({"matrix": [{"OS": ["a", "b"]}]});
                job["tags"] = json!(["$OS"]);
            }
            _ => {}
        }
        file[format!("j{index}")] = job;
        rules.insert(format!("j{index}"), rule);
    }
    let variables = json!({
        "CI_COMMIT_REF_NAME": format!("branch-{}", rng.u8(..4)),
        "CI_COMMIT_SHA": format!("{:x}", rng.u64(..)),
    });
    // Opposite orders can make a circle, and a project may change a mode while its runs go on.
    let modes = match rng.u8(..8) {
        0 => json!({}),
        1 => json!({"r0": "newest_first", "r1": "unordered"}),
        _ => json!({"r0": "oldest_first", "r1": "newest_first"}),
    };
    let context = json!({"variables": variables, "resource_groups": modes, "trigger_label": "a"});
    Workflow { dialect: "gitlab", text: file.to_string(), context, rules, ..Workflow::default() }
}

fn trigger(rng: &mut Rng, job: &mut Value, level: usize) -> Trigger {
    let (strategy, is_nested) =
        (rng.choice([None, Some("depend"), Some("mirror")]).unwrap(), !one_in(rng, 3));
    job.as_object_mut().unwrap().retain(|key, _| !["script", "tags", "retry"].contains(&&**key));
    job["trigger"] =
        if is_nested { json!({"include": "child.yml"}) } else { json!({"project": "other"}) };
    if strategy.is_some() {
        job["trigger"]["strategy"] = json!(strategy);
    }
    let deploys = rng.bool();
    Trigger { strategy, is_nested, file: gitlab(rng, deploys, level + 1) }
}

/// The name of the workspaces of every step with `lock` and of no other, so a payload shows what it locks.
const LOCKED: &str = "locked";

/// The directories of the workspaces that the job with this payload must hold.
pub fn locked(payload: &Value) -> Vec<String> {
    let workspaces = payload["definition"]["workspaces"].as_array().into_iter().flatten();
    let locked = workspaces.filter(|workspace| workspace["name"] == LOCKED);
    locked.map(|workspace| workspace["dir"].as_str().unwrap().to_owned()).collect()
}

/// Outputs which also say that the first of these workspaces has succeeded.
pub fn reporting(outputs: &Value, locked: &[String]) -> Value {
    let mut outputs = outputs.clone();
    if let Some(dir) = locked.first() {
        outputs["workspaces"] =
            json!([{"dir": dir, "name": LOCKED, "result": "success", "outputs": {}}]);
    }
    outputs
}

/// Only lists of steps, so that their locks are often contended.
pub fn infrastructure(rng: &mut Rng, project: &str) -> Workflow {
    Workflow { project: project.to_owned(), needs_approval: one_in(rng, 8), ..steps(rng) }
}

pub fn step(rng: &mut Rng) -> Value {
    let kind = any(rng, ["indexer", "plan", "plan", "apply"]);
    let mut step = json!({"kind": kind, "ref": "main", "runs_on": ["a"]});
    if kind != "indexer" {
        let (lock, first) = (rng.bool(), rng.u8(..4));
        let name = if lock { LOCKED } else { "w" };
        let workspace = |index| json!({"dir": format!("d{index}"), "name": name, "runs_on": [any(rng, ["a", "a", "b"])]});
        step["workspaces"] = (first..first + 3).map(workspace).collect();
        (step["lock"], step["results"]) = (json!(lock), json!(lock || rng.bool()));
        step["approval"] = json!(one_in(rng, 6));
    }
    if kind != "apply" {
        step["retry"] = json!(rng.u8(..2));
    }
    step
}

fn steps(rng: &mut Rng) -> Workflow {
    let steps: Vec<Value> = (0..rng.usize(1..=4)).map(|_| step(rng)).collect();
    let key =
        |(number, step): (usize, &Value)| format!("{number}-{}", step["kind"].as_str().unwrap());
    let keys: Vec<String> = (1..).zip(&steps).map(key).collect();
    let rule = |(index, key): (usize, &String)| {
        (key.clone(), Rule { needs: keys[..index].to_vec(), ..Rule::default() })
    };
    let max_batches = rng.bool().then(|| rng.usize(1..=2));
    let batch_runs = json!({
        "enabled": rng.bool(), "max_workspaces_per_batch": rng.u8(1..5),
        "merge_steps": any(rng, ["none", "setup_and_plan", "all", "all", "by_phase"]),
        "max_concurrent_batches": max_batches, "linger_seconds": rng.u8(..2),
    });
    Workflow {
        dialect: "steps",
        rules: keys.iter().enumerate().map(rule).collect(),
        text: json!({"batch_runs": batch_runs, "steps": steps}).to_string(),
        unsealed: one_in(rng, 4),
        max_batches,
        ..Workflow::default()
    }
}

impl Workflow {
    pub fn trigger(&self, job_name: &str) -> Option<&Trigger> {
        self.rules.get(job_name)?.trigger.as_ref()
    }

    /// The seats that a running piece takes by its locks.
    pub fn lock_seats(&self, job: i64, locked: &[String]) -> Vec<Seat> {
        let pool = |dir| format!("workspace {dir} of {}", self.project);
        locked.iter().map(|dir| Seat { pool: pool(dir), size: 1, taker: job.to_string() }).collect()
    }

    /// The other seats that a running job of this workflow takes.
    pub fn seats(&self, run: i64, name: &str, batch: Option<i64>) -> Vec<Seat> {
        let group = |group: &String, taker: &str| Seat {
            pool: format!("group {group} of {}", self.project),
            size: 1,
            taker: format!("{run} {taker}"),
        };
        let mut seats = Vec::from_iter(self.group.iter().map(|name| group(name, "")));
        seats.extend(self.max_batches.map(|size| Seat {
            pool: format!("batches of {run}"),
            size,
            taker: format!("{batch:?}"),
        }));
        for (leg, matrix, rule) in self.levels(name) {
            seats.extend(rule.group.iter().map(|name| group(name, leg)));
            seats.extend(rule.max_parallel.map(|size| Seat {
                pool: format!("matrix {matrix} of {run}"),
                size,
                taker: leg.to_owned(),
            }));
        }
        seats
    }

    /// For each call around the job and for the job itself: its name in full, the part of that
    /// which all legs of its matrix share, and its rule.
    pub fn levels<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str, &'a Rule)> {
        let mut start = 0;
        name.split(" / ").filter_map(move |part| {
            let key = part.split([' ', ':']).next().unwrap();
            let (leg, matrix) = (&name[..start + part.len()], &name[..start + key.len()]);
            start += part.len() + " / ".len();
            Some((leg, matrix, self.rules.get(key)?))
        })
    }
}
