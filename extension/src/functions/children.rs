//! `start_child`: the holder of a job submits a run in that job's place.

use legwork_core::budget::{self, Budget};
use legwork_core::dialect::Dialect;
use legwork_core::engine::Child;
use legwork_core::engine::state::{ProjectId, RunId, Time};
use legwork_core::error::{Error, Kind, quote};
use legwork_core::front_end::{ChildRequest, Downstream};
use pgrx::prelude::*;

use super::arguments::json_or_empty;
use super::ending::attempts;
use super::submitting::{Entered, Submission};
use crate::claim::{self, Runner};
use crate::fleet::limits;
use crate::keys::Key;
use crate::pg::{self, Columns, Json, columns, give, query};
use crate::refusal::{self, OrRaise, Refusal, raise, required};
use crate::store::{self, with_engine};
use crate::token::Token;

/// The run of the job that a token holds, or held when it started `child`.
struct Parent {
    project: ProjectId,
    project_name: String,
    dialect: String,
    priority: i32,
    child: Option<RunId>,
}

struct Ancestor {
    project: ProjectId,
    git_ref: Option<String>,
    is_nested: bool,
    family: RunId,
}

columns!(Parent { project, project_name, dialect, priority, child });
columns!(Ancestor { project, git_ref, is_nested, family });

fn stale() -> Error {
    Error::new(Kind::Conflict, "the token is unknown or no longer holds its job")
}

fn parent(token: &Token, runner: Option<&str>) -> Parent {
    let found = query!("children/holder").load(&[&token.run, &token.job, &token.text, &runner]);
    found.into_iter().next().ok_or_else(stale).or_raise()
}

/// Refuses a child that would make its tree too deep, too large or a loop. Returns the tree's top.
fn check_family(parent: RunId, project: ProjectId, git_ref: Option<&str>) -> Result<RunId, Error> {
    let ancestors: Vec<Ancestor> = query!("children/ancestors").load(&[&parent]);
    let first = ancestors.first().ok_or_else(stale)?;
    let size: Option<i64> = query!("children/count_family").value(&[&first.family]);
    budget::within(
        "runs started from one run",
        size.unwrap_or(0) as usize + 1,
        budget::FAMILY_RUNS,
    )?;
    if first.project == project {
        let levels = 1 + ancestors.iter().take_while(|run| run.is_nested).count();
        budget::within("levels of child pipelines", levels, budget::CHILD_LEVELS)?;
    } else {
        let is_same = |run: &&Ancestor| {
            !run.is_nested && (run.project, run.git_ref.as_deref()) == (project, git_ref)
        };
        let what = "pipelines of one project and ref in a chain of triggers";
        budget::within(what, 1 + ancestors.iter().filter(is_same).count(), budget::CHAIN_VISITS)?;
    }
    Ok(first.family)
}

/// `keyed` is the runner that must hold the token, if the call came with a key.
fn start(
    token: Option<&str>,
    workflow: Option<&str>,
    context: Option<Json>,
    project: Option<String>,
    keyed: Option<Runner>,
) -> RunId {
    let token = Token::parse(required("token", token)).ok_or_else(stale).or_raise();
    let (workflow, runner) = (required("workflow", workflow), keyed.as_ref().map(|it| &*it.name));
    let before = parent(&token, runner);
    if let Some(child) = before.child {
        return child;
    }
    let project = refusal::name("project", project.or_else(|| Some(before.project_name.clone())));
    if keyed.as_ref().is_some_and(|runner| !runner.serves(&project)) {
        raise(Error::new(Kind::NotFound, format!("there is no project {}", quote(&project))));
    }
    let (is_nested, budget) = (project == before.project_name, Budget::new(pg::interrupt));

    let dialect: Dialect = before.dialect.parse().or_raise();
    let mut context = dialect.context(&json_or_empty(context), &budget).or_raise();
    let given = std::mem::take(&mut context.values);
    let request = ChildRequest {
        parent_run: token.run,
        workflow,
        context: given,
        is_nested,
        is_trusted: keyed.is_none(),
    };
    let downstream = claim::ask_about(token.job, |job| {
        job.front_end.downstream(job.node, job.leg, job.matrix, request, &budget)
    });
    let Downstream { context: values, follow } = downstream.or_raise();
    context.values = values;
    let whole = context.to_text().or_raise();
    let mut plan = dialect.plan(workflow, &mut context, &budget).or_raise();
    // Its parent's project lock must cover it.
    plan.legs_use_groups = true;

    let submission = Submission {
        priority: if is_nested { before.priority } else { 0 },
        parent: Some(token.job),
        ..Submission::new(project, dialect, workflow, &whole)
    };
    let Entered { project, .. } = submission.enter();
    store::lock_project(project.min(before.project));
    store::lock_project(project.max(before.project));
    let now = parent(&token, runner);
    if let Some(child) = now.child {
        return child;
    } else if is_nested != (project == now.project) {
        let message = "the project was renamed meanwhile; try again".to_owned();
        raise(Refusal::new(PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE, message));
    }
    let family = check_family(token.run, project, plan.identity.git_ref.as_deref()).or_raise();

    let unstarted = submission.insert(project, None, plan, context);
    let child = Child {
        run: unstarted.run.id,
        project,
        parent_run: token.run,
        job: token.job,
        token: token.text.to_owned(),
        is_nested,
        follow,
    };
    let mut counted = Vec::new();
    with_engine(|engine| {
        engine.lock(&[&unstarted.older[..], &[token.run]].concat());
        let removed = query!("attempts/end").exchange(|wanted| {
            give!(wanted; run: token.run, job: token.job, token: token.text, runner: runner,
                  expired_by: None::<Time>);
        });
        let attempt = attempts(removed, &mut counted).pop().ok_or_else(stale)?;
        query!("children/insert").write(|wanted| {
            give!(wanted; family: family, runner: attempt.runner);
            child.give(wanted);
        });
        engine.hand_over_to_child(&attempt, &child)?;
        unstarted.start(engine)
    });
    limits::count_out(counted);
    child.run
}

#[pg_extern(security_definer)]
fn start_child(
    token: Option<&str>,
    workflow: Option<&str>,
    context: default!(Option<Json>, "'{}'"),
    project: default!(Option<String>, "NULL"),
) -> i64 {
    pg::require_primary();
    start(token, workflow, context, project, None)
}

#[pg_extern(security_definer)]
fn keyed_start_child(
    secret: Option<&str>,
    token: Option<&str>,
    workflow: Option<&str>,
    context: Option<Json>,
    project: Option<String>,
) -> i64 {
    pg::require_primary();
    start(token, workflow, context, project, Some(Key::runner(secret).or_raise().into()))
}
