//! Functions that hand jobs to runners, each also in the form that takes a runner's key.

use std::rc::Rc;

use legwork_core::dialect::Dialect;
use legwork_core::engine::state::JobId;
use legwork_core::error::{Error, Kind};
use legwork_core::stored::Labels;
use pgrx::prelude::*;

use super::arguments::Texts;
use super::fleet::owner_name;
use crate::claim::{self, Claimed, Filters, Runner, Terms};
use crate::keys::Key;
use crate::pg::{self, Json};
use crate::refusal::{self, OrRaise, raise, required};

const MOST_JOBS: usize = 10_000;

fn texts(argument: &str, texts: Texts) -> Vec<String> {
    texts.into_iter().map(|text| required(&format!("an item of {argument}"), text)).collect()
}

pub fn filters(
    labels: Option<Texts>,
    projects: Option<Texts>,
    dialects: Option<Texts>,
    requires: Option<Texts>,
    owners: Option<Texts>,
) -> Rc<Filters> {
    Rc::new(Filters {
        projects: projects
            .map(|names| texts("projects", names))
            .or(owners.as_ref().map(|_| Vec::new())),
        owners: owners.map(owner_names),
        dialects: dialects.map(dialect_names),
        requires: requires.map(|labels| Labels::new(&texts("requires", labels))),
        labels: Labels::new(&texts("labels", labels.unwrap_or_default())),
    })
}

pub fn dialect_names(dialects: Texts) -> Vec<String> {
    let names = texts("dialects", dialects);
    names.iter().for_each(|name| _ = name.parse::<Dialect>().or_raise());
    names
}

fn owner_names(owners: Texts) -> Vec<String> {
    owners.into_iter().map(|owner| owner_name("an item of owners", owner)).collect()
}

/// Refuses what `claim` would refuse, for the functions that make keys.
#[pg_extern(immutable, parallel_safe)]
fn _check_filters(dialects: Option<Texts>, requires: Option<Texts>, owners: Option<Texts>) {
    filters(None, None, dialects, requires, owners);
}

pub fn keyed(secret: Option<&str>) -> Runner {
    Key::runner(secret).or_raise().into()
}

pub fn lease_seconds(lease: Option<Interval>) -> Option<f64> {
    const YEAR: f64 = 366.0 * 86_400.0;
    let lease = lease.map(|lease| lease.as_micros() as f64 / 1e6);
    if let Some(seconds) = lease.filter(|&seconds| seconds <= 0.0 || seconds > YEAR) {
        raise(Error::invalid(format!(
            "lease is {seconds} seconds; expected more than 0, and a year at most"
        )));
    }
    lease
}

fn terms(request: Option<String>, lease: Option<Interval>) -> Terms {
    let lease = lease_seconds(lease);
    Terms { request: request.map(|request| refusal::name("request", Some(request))), lease }
}

fn next(runner: &Runner, max_jobs: Option<i32>, terms: &Terms) -> Vec<Claimed> {
    let found = max_jobs.unwrap_or(1);
    let Ok(max_jobs @ 1..) = usize::try_from(found) else {
        raise(Error::invalid(format!("max_jobs is {found}; expected 1 or more")))
    };
    claim::next(runner, terms, max_jobs.min(MOST_JOBS))
}

/// pgrx cannot name a composite type that a script made, so these functions spell out their SQL.
macro_rules! returns_claimed {
    ($sql:literal, fn $name:ident($($argument:ident: $type:ty),*) $claims:block) => {
        #[pg_extern(sql = $sql)]
        #[allow(clippy::type_complexity, clippy::too_many_arguments, reason = "it is the SQL signature")]
        fn $name($($argument: $type),*) -> TableIterator<'static, (
            name!(job, i64), name!(token, String), name!(attempt, i32), name!(run, i64), name!(project, String),
            name!(key, String), name!(name, String), name!(batch, Option<i64>),
            name!(lease_until, Option<TimestampWithTimeZone>), name!(payload, Json), name!(waited, Interval),
        )> {
            pg::require_primary();
            TableIterator::new($claims.into_iter().map(Claimed::into_row))
        }
    };
}

returns_claimed! {
    "CREATE FUNCTION legwork.claim(runner text, labels text[] DEFAULT '{}', max_jobs int DEFAULT 1,
    projects text[] DEFAULT NULL, request text DEFAULT NULL, lease interval DEFAULT NULL,
    dialects text[] DEFAULT NULL, requires text[] DEFAULT NULL, owners text[] DEFAULT NULL)
RETURNS SETOF legwork.claimed LANGUAGE c SECURITY DEFINER ROWS 1 AS '@MODULE_PATHNAME@', '@FUNCTION_NAME@';",
    fn claim(_arity: pg::Arity<9>, runner: Option<String>, labels: Option<Texts>, max_jobs: Option<i32>, projects: Option<Texts>,
             request: Option<String>, lease: Option<Interval>, dialects: Option<Texts>, requires: Option<Texts>, owners: Option<Texts>) {
        let runner = Runner { filters: filters(labels, projects, dialects, requires, owners), name: refusal::name("runner", runner) };
        next(&runner, max_jobs, &terms(request, lease))
    }
}

returns_claimed! {
    "CREATE FUNCTION legwork.keyed_claim(secret text, max_jobs int, request text, lease interval, dialects text[] DEFAULT NULL)
RETURNS SETOF legwork.claimed LANGUAGE c SECURITY DEFINER ROWS 1 AS '@MODULE_PATHNAME@', '@FUNCTION_NAME@';",
    fn keyed_claim(_arity: pg::Arity<5>, secret: Option<String>, max_jobs: Option<i32>, request: Option<String>, lease: Option<Interval>,
                   dialects: Option<Texts>) {
        let key = Key::runner(secret.as_deref()).or_raise().narrowed(dialects.map(dialect_names).as_deref());
        next(&key.into(), max_jobs, &terms(request, lease))
    }
}

returns_claimed! {
    "CREATE FUNCTION legwork.claim_job(job bigint, runner text, labels text[] DEFAULT '{}',
    request text DEFAULT NULL, lease interval DEFAULT NULL)
RETURNS SETOF legwork.claimed LANGUAGE c SECURITY DEFINER ROWS 1 AS '@MODULE_PATHNAME@', '@FUNCTION_NAME@';",
    fn claim_job(job: Option<JobId>, runner: Option<String>, labels: Option<Texts>, request: Option<String>, lease: Option<Interval>) {
        let job = required("job", job);
        let runner = Runner { filters: filters(labels, None, None, None, None), name: refusal::name("runner", runner) };
        claim::by_id(job, &runner, &terms(request, lease)).unwrap_or_default()
    }
}

returns_claimed! {
    "CREATE FUNCTION legwork.keyed_claim_job(secret text, job bigint, request text, lease interval)
RETURNS SETOF legwork.claimed LANGUAGE c SECURITY DEFINER ROWS 1 AS '@MODULE_PATHNAME@', '@FUNCTION_NAME@';",
    fn keyed_claim_job(secret: Option<String>, job: Option<JobId>, request: Option<String>, lease: Option<Interval>) {
        let runner = keyed(secret.as_deref());
        claim::by_id(required("job", job), &runner, &terms(request, lease)).map_err(|reason| Error::new(Kind::Conflict, reason)).or_raise()
    }
}

#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn keyed_runner(
    _arity: pg::Arity<1>,
    secret: Option<&str>,
) -> TableIterator<
    'static,
    (name!(name, String), name!(labels, Vec<String>), name!(projects, Option<Vec<String>>)),
> {
    let Runner { name, filters } = keyed(secret);
    let Filters { labels, projects, .. } = Rc::unwrap_or_clone(filters);
    TableIterator::once((name, labels.0, projects))
}

#[pg_extern(stable, security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn keyed_reach(
    secret: Option<&str>,
) -> TableIterator<
    'static,
    (
        name!(name, String),
        name!(labels, Vec<String>),
        name!(projects, Option<Vec<String>>),
        name!(owners, Option<Vec<String>>),
        name!(dialects, Option<Vec<String>>),
        name!(requires, Option<Vec<String>>),
    ),
> {
    let Runner { name, filters } = keyed(secret);
    let Filters { labels, projects, owners, dialects, requires } = Rc::unwrap_or_clone(filters);
    TableIterator::once((name, labels.0, projects, owners, dialects, requires.map(|it| it.0)))
}
