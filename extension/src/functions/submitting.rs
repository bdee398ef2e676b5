//! Functions that start runs, add to them, and set up their projects.

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::engine::state::{Run, RunId};
use legwork_core::error::Error;
use legwork_core::plan::Plan;
use legwork_core::steps;
use legwork_core::stored::{self, OnNewCommit};
use legwork_core::submission::Context;
use pgrx::prelude::*;

use crate::feed;
use crate::pg::{self, Json, Jsonb, give, query};
use crate::refusal::{self, OrRaise, raise, required};
use crate::store::{self, Project, caps, with_engine};

struct Submission {
    project: String,
    dialect: Dialect,
    plan: Plan,
    context: Context,
    request: Option<String>,
    priority: i32,
    sealed: bool,
}

impl Submission {
    fn store(self) -> RunId {
        let Self { project: name, dialect, plan, context, request, priority, sealed } = self;
        let request = request.map(|request| refusal::name("request", Some(request)));
        let project = Project::enter(&name);
        if let Some(earlier) = request
            .as_ref()
            .and_then(|request| query!("runs/by_request").value(&[&project.id, request]))
        {
            return earlier;
        }
        let uses_groups = plan.legs_use_groups || !plan.concurrency.is_empty();
        if uses_groups {
            store::lock_project(project.id);
        }
        let branch = plan.rules.branch.as_ref().filter(|_| !plan.scope.nodes.is_empty());
        let older: Vec<RunId> = branch
            .map(|branch| {
                query!("runs/superseded").column(&[&project.id, &branch.name, &branch.commit])
            })
            .unwrap_or_default();
        let yields_on = branch
            .filter(|branch| branch.on_new_commit != OnNewCommit::Nothing)
            .map(|branch| branch.name.as_str());
        let mut inserted = query!("runs/insert").exchange(|wanted| {
            give!(wanted; project: project.id, project_name: name, dialect: dialect.as_str(),
                  format: stored::FORMAT, name: plan.name, request: request, priority: priority,
                  rules: stored::write(&plan.rules), uses_groups: uses_groups, capped: project.capped,
                  sealed: sealed, turn_step: 1.0 / f64::from(project.weight), branch: yields_on,
                  feed_position: feed::position());
        });
        let run: Run = required("run", inserted.pop());
        let id = run.id;
        with_engine(|engine| {
            engine.lock(&older);
            if project.capped {
                caps::lock(project.id);
            }
            older.iter().try_for_each(|&older| engine.supersede(older, id))?;
            engine.submit(run, plan, &context)
        });
        id
    }
}

#[pg_extern(security_definer)]
fn submit(
    _arity: pg::Arity<6>,
    project: Option<String>,
    workflow: Option<&str>,
    dialect: default!(Option<&str>, "'github'"),
    context: default!(Option<Json>, "'{}'"),
    request: default!(Option<String>, "NULL"),
    priority: default!(Option<i32>, 0),
) -> i64 {
    let (project, priority) = (refusal::name("project", project), required("priority", priority));
    let budget = Budget::new(pg::interrupt);
    let dialect: Dialect = required("dialect", dialect).parse().or_raise();
    let context = dialect.context(&required("context", context).0, &budget).or_raise();
    let plan = dialect.plan(required("workflow", workflow), &context, &budget).or_raise();
    Submission { project, dialect, plan, context, request, priority, sealed: true }.store()
}

#[pg_extern(security_definer)]
fn submit_steps(
    _arity: pg::Arity<5>,
    project: Option<String>,
    spec: Option<Jsonb>,
    sealed: default!(Option<bool>, true),
    request: default!(Option<String>, "NULL"),
    priority: default!(Option<i32>, 0),
) -> i64 {
    let (project, sealed, priority) = (
        refusal::name("project", project),
        required("sealed", sealed),
        required("priority", priority),
    );
    let plan = steps::plan(&required("spec", spec).0, &Budget::new(pg::interrupt)).or_raise();
    Submission {
        project,
        dialect: Dialect::Steps,
        plan,
        context: Context::default(),
        request,
        priority,
        sealed,
    }
    .store()
}

#[pg_extern(security_definer)]
fn add_step(run: Option<i64>, step: Option<Jsonb>) {
    let (run, step) = (required("run", run), required("step", step));
    with_engine(|engine| engine.append(run, |tail, budget| steps::append(&step.0, tail, budget)));
}

#[pg_extern(security_definer)]
fn seal_run(run: Option<i64>) {
    with_engine(|engine| engine.seal(required("run", run)));
}

#[pg_extern(security_definer)]
fn configure(
    project: Option<String>,
    max_running: default!(Option<i32>, "NULL"),
    weight: default!(Option<i32>, "NULL"),
) {
    if let Some(found @ ..-1) = max_running {
        raise(Error::invalid(format!(
            "max_running is {found}; expected a number of jobs, 0 to pause, or -1 for no cap"
        )));
    } else if let Some(found @ ..1) = weight {
        raise(Error::invalid(format!("weight is {found}; expected 1 or more")));
    }
    let project = Project::enter(&refusal::name("project", project));
    let capped = max_running.map_or(project.capped, |cap| cap >= 0);
    query!("caps/set_project").run(&[&project.id, &weight, &capped]);
    if let Some(cap) = max_running {
        caps::set(project.id, project.capped, capped.then_some(cap));
    }
}
