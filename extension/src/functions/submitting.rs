//! Functions that start runs and add to them.

use legwork_core::budget::{self, Budget};
use legwork_core::dialect::Dialect;
use legwork_core::engine::state::{Approval, ProjectId, Run, RunId};

use legwork_core::plan::Plan;
use legwork_core::steps;
use legwork_core::stored::{self, Branch, Rules};
use legwork_core::submission::Context;
use pgrx::prelude::*;

use crate::feed;
use crate::pg::{self, Json, Jsonb, give, query};
use crate::refusal::{self, OrRaise, not_found, raise, required};
use crate::store::{self, projects, with_engine};

struct Submission {
    project: String,
    dialect: Dialect,
    plan: Plan,
    context: Context,
    request: Option<String>,
    priority: i32,
    sealed: bool,
    hold: bool,
}

impl Submission {
    fn store(self) -> RunId {
        let Self { project: name, dialect, plan, context, request, priority, sealed, hold } = self;
        let request = request.map(|request| refusal::name("request", Some(request)));
        let project = projects::enter(&name);
        if let Some(earlier) = request
            .as_ref()
            .and_then(|request| query!("runs/by_request").value(&[&project, request]))
        {
            return earlier;
        }
        let uses_groups = plan.legs_use_groups || !plan.concurrency.is_empty();
        if uses_groups {
            store::lock_project(project);
        }
        // A run with nothing to do needs no approval.
        let hold = hold && !(sealed && plan.scope.nodes.is_empty());
        let branch = plan.rules.branch.as_ref().filter(|_| !hold && !plan.scope.nodes.is_empty());
        let older = superseded(project, branch);
        let run_name = plan.name.clone().map(|name| budget::shortened(name, budget::NAME_CHARS));
        let mut inserted = query!("runs/insert").exchange(|wanted| {
            give!(wanted; project: project, project_name: name, dialect: dialect.as_str(),
                  format: stored::FORMAT, name: run_name, request: request, priority: priority,
                  rules: stored::write(&plan.rules), uses_groups: uses_groups, sealed: sealed,
                  approval: hold.then_some(Approval::Awaited), branch: branch.and_then(Branch::yields_on),
                  feed_position: feed::position());
        });
        let run: Run = required("run", inserted.pop());
        let id = run.id;
        with_engine(|engine| {
            engine.lock(&older);

            older.iter().try_for_each(|&older| engine.supersede(older, id))?;
            engine.submit(run, plan, &context)
        });
        id
    }
}

/// The unfinished runs that a run of this branch supersedes.
fn superseded(project: ProjectId, branch: Option<&Branch>) -> Vec<RunId> {
    let find = |it: &Branch| query!("runs/superseded").column(&[&project, &it.name, &it.commit]);
    branch.map(find).unwrap_or_default()
}

#[pg_extern(security_definer)]
fn approve(run: Option<i64>) {
    pg::require_primary();
    let run = required("run", run);
    let found = query!("runs/to_approve")
        .first(&[&run], |row| (row.next::<String>(), row.next::<String>()));
    let (project, rules) = found.unwrap_or_else(|| raise(not_found("run", run)));
    // As in a submission, this keeps the project's other submissions out until the commit.
    let (project, branch) = (projects::enter(&project), Rules::read(&rules).branch);
    let mut runs = superseded(project, branch.as_ref());
    runs.retain(|&older| older < run);
    with_engine(|engine| {
        engine.lock(&[&runs[..], &[run]].concat());
        engine.approve(run, &runs)
    });
    query!("runs/set_branch").run(&[&run, &branch.as_ref().and_then(Branch::yields_on)]);
}

#[pg_extern(security_definer)]
#[allow(clippy::too_many_arguments, reason = "they are those of the SQL function")]
fn submit(
    _arity: pg::Arity<7>,
    project: Option<String>,
    workflow: Option<&str>,
    dialect: default!(Option<&str>, "'github'"),
    context: default!(Option<Json>, "'{}'"),
    request: default!(Option<String>, "NULL"),
    priority: default!(Option<i32>, 0),
    hold: default!(Option<bool>, false),
) -> i64 {
    let (project, priority) = (refusal::name("project", project), required("priority", priority));
    let budget = Budget::new(pg::interrupt);
    let dialect: Dialect = required("dialect", dialect).parse().or_raise();
    let mut context = dialect.context(&required("context", context).0, &budget).or_raise();
    let plan = dialect.plan(required("workflow", workflow), &mut context, &budget).or_raise();
    let hold = required("hold", hold);
    Submission { project, dialect, plan, context, request, priority, sealed: true, hold }.store()
}

#[pg_extern(security_definer)]
fn submit_steps(
    _arity: pg::Arity<6>,
    project: Option<String>,
    spec: Option<Jsonb>,
    sealed: default!(Option<bool>, true),
    request: default!(Option<String>, "NULL"),
    priority: default!(Option<i32>, 0),
    hold: default!(Option<bool>, false),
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
        hold: required("hold", hold),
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
