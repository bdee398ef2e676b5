//! Tests whether a stored text can still be read, without running anything.

use super::{Files, github, gitlab, read, read_object, steps};
use crate::dialect::Dialect;
use crate::error::Result;

/// What a stored text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Context,
    Files,
    Scope,
    Definition,
    LegData,
    Forecast,
}

/// Any error has the kind `Damaged`. Empty leg data is sound: placeholders and a run's root have none.
pub fn check(dialect: Dialect, role: Role, text: &str) -> Result<()> {
    match (dialect, role) {
        (Dialect::Gitlab, Role::Context) => {
            object(text).and(read::<gitlab::Context>(text).map(drop))
        }
        (_, Role::Context) => object(text),
        (_, Role::Files) => read::<Files>(text).map(drop),
        (_, Role::Forecast) => steps::Forecast::read(text).map(drop),
        (_, Role::LegData) if text.is_empty() => Ok(()),

        (Dialect::Github, Role::Scope) => github::ScopeData::read(text).map(drop),
        (Dialect::Github, Role::Definition) => object(github::Definition::read(text)?.body),
        (Dialect::Github, Role::LegData) => github::LegData::read(text).map(drop),

        (Dialect::Gitlab, Role::Scope) => {
            let names = gitlab::ScopeData::read(text)?.job_names;
            read::<Vec<String>>(&format!("[{names}\"\"]")).map(drop)
        }
        (Dialect::Gitlab, Role::Definition) => object(gitlab::Definition::read(text)?.body),
        (Dialect::Gitlab, Role::LegData) => read::<gitlab::LegData>(text).map(drop),

        (Dialect::Steps, Role::Scope) => steps::ScopeData::read(text)?.checked_context().map(drop),
        (Dialect::Steps, Role::Definition) => {
            let step: steps::Step = steps::read_written(read::<steps::Definition>(text)?.step)?;
            let mut workspaces = step.workspaces.into_iter().flatten();
            workspaces.try_for_each(|each| steps::read_written::<steps::Workspace>(each).map(drop))
        }
        (Dialect::Steps, Role::LegData) => read::<steps::LegData>(text).map(drop),
    }
}

fn object(text: &str) -> Result<()> {
    read_object(text).map(drop)
}
