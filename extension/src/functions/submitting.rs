//! Functions that start runs and add to them.

use legwork_core::budget::{self, Budget};
use legwork_core::dialect::Dialect;
use legwork_core::engine::Engine;
use legwork_core::engine::state::{Approval, JobId, ProjectId, Run, RunId};
use legwork_core::error::{Result, quote};
use legwork_core::identity::{Identity, RunNumbers};
use legwork_core::plan::Plan;
use legwork_core::steps;
use legwork_core::stored::{self, Branch, Rules};
use legwork_core::submission::Context;
use pgrx::prelude::*;

use super::arguments::{dialect_or_default, json_or_empty};
use crate::feed;
use crate::pg::{self, Json, Jsonb, columns, give, query};
use crate::refusal::{self, OrRaise, not_found, raise, required};
use crate::store::{self, projects, with_engine};

/// What a call asks for, apart from the plan.
pub(super) struct Submission<'a> {
    pub project: String,
    pub dialect: Dialect,
    /// These two are the texts as they were given.
    pub workflow: &'a str,
    pub context: &'a str,
    pub request: Option<String>,
    /// A hash of the file, kept with a `request` to notice that it is used for another.
    pub file_hash: Option<i64>,
    pub priority: i32,
    pub sealed: bool,
    pub hold: bool,
    /// The job that starts it.
    pub parent: Option<JobId>,
}

/// A submission's standing once it holds its project's row.
pub(super) struct Entered {
    pub project: ProjectId,
    /// The run that has the same `request`.
    earlier: Option<Earlier>,
    /// The id that the run must get, since its plan has used it.
    id: Option<RunId>,
}

struct Earlier {
    numbers: RunNumbers,
    file_hash: Option<i64>,
}

struct Inserted {
    number: i64,
    run: Run,
}

/// A run that has its row, and no jobs yet.
pub(super) struct Unstarted {
    pub run: Run,
    /// The runs that it supersedes. They must be locked before it starts.
    pub older: Vec<RunId>,
    plan: Plan,
    context: Context,
}

impl Unstarted {
    pub fn start(self, engine: &mut Engine) -> Result<()> {
        self.older.iter().try_for_each(|&older| engine.supersede(older, self.run.id))?;
        engine.submit(self.run, self.plan, &self.context)
    }
}

columns!(RunNumbers { id, number });
columns!(Earlier { file_hash, ..numbers: RunNumbers });
columns!(Inserted { number, ..run: Run });

impl<'a> Submission<'a> {
    pub fn new(project: String, dialect: Dialect, workflow: &'a str, context: &'a str) -> Self {
        Self {
            project,
            dialect,
            workflow,
            context,
            request: None,
            file_hash: None,
            priority: 0,
            sealed: true,
            hold: false,
            parent: None,
        }
    }

    pub fn enter(&self) -> Entered {
        let project = projects::enter(&self.project);
        let find = |request: &String| query!("runs/by_request").load(&[&project, request]).pop();
        Entered { project, earlier: self.request.as_ref().and_then(find), id: None }
    }

    /// Enters the project before the plan is made, for a plan that depends on the run's numbers.
    fn enter_for_numbers(&self, identity: &Identity) -> (Entered, RunNumbers) {
        let entered = self.enter();
        let numbers = entered.earlier.as_ref().map(|earlier| earlier.numbers).or_else(|| {
            query!("runs/next_numbers").load(&[&entered.project, &identity.workflow]).pop()
        });
        let numbers: RunNumbers = required("run", numbers);
        (Entered { id: Some(numbers.id), ..entered }, numbers)
    }

    fn repeat(&self, Earlier { numbers: RunNumbers { id, .. }, file_hash }: Earlier) -> RunId {
        if file_hash.is_some() && file_hash != self.file_hash {
            warning!(
                "the request {} already started run {id} from another file, so this file was not started; \
                 give each file a request of its own, such as the webhook's id and the file's path",
                quote(self.request.as_deref().unwrap_or_default())
            );
        }
        id
    }

    fn store(self, entered: Option<Entered>, plan: Plan, context: Context) -> RunId {
        let Entered { project, earlier, id } = entered.unwrap_or_else(|| self.enter());
        if let Some(earlier) = earlier {
            return self.repeat(earlier);
        }
        let unstarted = self.insert(project, id, plan, context);
        let id = unstarted.run.id;
        with_engine(|engine| {
            engine.lock(&unstarted.older);
            unstarted.start(engine)
        });
        id
    }

    pub fn insert(
        self,
        project: ProjectId,
        id: Option<RunId>,
        plan: Plan,
        mut context: Context,
    ) -> Unstarted {
        let Self { project: name, dialect, request, file_hash, priority, sealed, hold, .. } = self;
        // An open run may get a step with locks. By then, a rival could hold the run without its project's lock.
        let uses_groups = plan.legs_use_groups || !plan.concurrency.is_empty() || !sealed;
        if uses_groups {
            store::lock_project(project);
        }
        // A run with nothing to do needs no approval.
        let hold = hold && !(sealed && plan.scope.nodes.is_empty());
        let branch = plan.rules.branch.as_ref().filter(|_| !hold && !plan.scope.nodes.is_empty());
        let older = superseded(project, branch);
        let run_name = plan.name.clone().map(|name| budget::shortened(name, budget::NAME_CHARS));
        let Identity { workflow, git_ref, sha, event, actor } = &plan.identity;
        let mut inserted = query!("runs/insert").exchange(|wanted| {
            give!(wanted; id: id, project: project, project_name: name, dialect: dialect.as_str(),
                  format: stored::FORMAT, name: run_name, request: request, file_hash: file_hash,
                  priority: priority, rules: stored::write(&plan.rules), uses_groups: uses_groups,
                  sealed: sealed, parent: self.parent, approval: hold.then_some(Approval::Awaited),
                  branch: branch.and_then(Branch::yields_on), feed_position: feed::position(),
                  workflow: *workflow, git_ref: *git_ref, sha: *sha, event: *event, actor: *actor);
        });
        let Inserted { number, run } = required("run", inserted.pop());
        let id = run.id;
        query!("runs/keep_submission").run(&[&id, &self.workflow, &self.context]);
        dialect.add_numbers(&mut context, RunNumbers { id, number });
        Unstarted { run, older, plan, context }
    }
}

fn checked_request(request: Option<String>) -> Option<String> {
    request.map(|request| refusal::name("request", Some(request)))
}

/// The unfinished runs that a run of this branch supersedes.
fn superseded(project: ProjectId, branch: Option<&Branch>) -> Vec<RunId> {
    let find = |it: &Branch| query!("runs/superseded").column(&[&project, &it.name, &it.commit]);
    branch.filter(|branch| !branch.only_yields).map(find).unwrap_or_default()
}

#[pg_extern(security_definer)]
fn approve(run: Option<i64>) {
    pg::require_primary();
    let run = required("run", run);
    let rules = query!("runs/rules").value::<String>(&[&run]);
    let rules = rules.unwrap_or_else(|| raise(not_found("run", run)));
    // As in a submission, this keeps the project's other submissions out until the commit.
    let (project, branch) = (projects::enter_for(run), Rules::read(&rules).branch);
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
    let (project, priority) = (refusal::name("project", project), priority.unwrap_or(0));
    let budget = Budget::new(pg::interrupt);
    let (dialect, given) = (dialect_or_default(dialect), json_or_empty(context));
    let mut context = dialect.context(&given, &budget).or_raise();
    let (workflow, hold) = (required("workflow", workflow), hold.unwrap_or(false));
    let request = checked_request(request);
    let path = context.values.get("path").and_then(|path| path.as_str()).unwrap_or_default();
    let file_hash = request.as_ref().map(|_| stored::hash([path, workflow]));
    let submission = Submission {
        request,
        file_hash,
        priority,
        hold,
        ..Submission::new(project, dialect, workflow, &given)
    };
    let mut entered = None;
    let mut numbering = |identity: &Identity| {
        let (standing, numbers) = submission.enter_for_numbers(identity);
        entered = Some(standing);
        numbers
    };
    let plan = dialect.plan_run(workflow, &mut context, &mut numbering, &budget).or_raise();
    submission.store(entered, plan, context)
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
    let (project, sealed, priority) =
        (refusal::name("project", project), sealed.unwrap_or(true), priority.unwrap_or(0));
    let (spec, hold) = (required("spec", spec).0, hold.unwrap_or(false));
    let plan = steps::plan(&spec, &Budget::new(pg::interrupt)).or_raise();
    let request = checked_request(request);
    let file_hash = request.as_ref().map(|_| stored::hash([spec.as_str()]));
    let submission = Submission {
        request,
        file_hash,
        priority,
        sealed,
        hold,
        ..Submission::new(project, Dialect::Steps, &spec, "{}")
    };
    submission.store(None, plan, Context::default())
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
