//! Lets SQL ask about stored JSON without knowing the names of its fields. Only `_damage` reports
//! a text that cannot be read; the others answer as they would for an empty one.

use std::collections::BTreeSet;

use legwork_core::dialect::Dialect;
use legwork_core::front_end::Outputs;
use legwork_core::stored::steps::LegData;
use legwork_core::stored::{
    self, Load, Policy, Role, Rules, Scope, Start, StateColumns, workspace_id,
};
use pgrx::prelude::*;
use serde::de::IgnoredAny;

/// Why a stored text of a run cannot be read, or null if it can.
#[pg_extern(immutable, parallel_safe)]
fn _damage(dialect: &str, format: i32, shape: &str, text: &str) -> Option<String> {
    let dialect = Dialect::stored(dialect, format);
    let of_front_end = |role| stored::check(dialect.clone().ok()?, role, text).err();
    let error = match shape {
        "rules" => stored::read::<Rules>(text).err().or(dialect.err()),
        "policy" => stored::read::<Policy>(text).err(),
        "scope" => stored::read::<Scope>(text).err(),
        "load" => stored::read::<Load>(text).err(),
        "outputs" => Outputs::stored(text.to_owned()).err(),
        "context" => of_front_end(Role::Context),
        "files" => of_front_end(Role::Files),
        "forecast" => of_front_end(Role::Forecast),
        "scope data" => of_front_end(Role::Scope),
        "definition" => of_front_end(Role::Definition),
        "leg data" => of_front_end(Role::LegData),
        _ => stored::read::<IgnoredAny>(text).err(),
    };
    error.map(|error| error.to_string())
}

#[pg_extern(immutable, parallel_safe)]
fn _delay_seconds(policy: &str) -> Option<i64> {
    match Policy::read(policy).start {
        Start::After(seconds) => Some(seconds.into()),
        _ => None,
    }
}

#[pg_extern(immutable, parallel_safe)]
fn _has_ordered_group(policy: &str) -> bool {
    Policy::read(policy).ordered_group().is_some()
}

#[pg_extern(immutable, parallel_safe)]
fn _has_results(policy: &str) -> bool {
    Policy::read(policy).safeguards().results
}

/// The workspaces that a piece locks unless they are done.
#[pg_extern(immutable, parallel_safe)]
fn _workspaces_to_lock(policy: &str) -> Option<Vec<i64>> {
    Some(Policy::read(policy).piece.filter(|piece| piece.safeguards.lock)?.workspace_ids)
}

/// Like `net/prod`, for the first of these workspaces in the piece that has this data.
#[pg_extern(immutable, parallel_safe)]
fn _workspace_title(data: &str, workspaces: Vec<i64>) -> Option<String> {
    let (all, wanted) =
        (stored::read::<LegData>(data).ok()?.workspaces, BTreeSet::from_iter(workspaces));
    Some(all.iter().find(|named| wanted.contains(&workspace_id(&named.dir, &named.name)))?.title())
}

/// Whether legs with these policies may share a batch.
#[pg_extern(immutable, parallel_safe)]
fn _same_pack(policy: &str, other: &str) -> bool {
    let pack = |policy| Policy::read(policy).pack.map(|pack| (pack.size, pack.environment));
    pack(policy).is_some_and(|own| Some(own) == pack(other))
}

#[pg_extern(immutable, parallel_safe)]
fn _next_in_pack(policy: &str) -> Option<i64> {
    Policy::read(policy).pack?.next
}

#[pg_extern(immutable, parallel_safe)]
fn _commit(rules: &str) -> Option<String> {
    Rules::read(rules).branch?.commit
}

#[pg_extern(immutable, parallel_safe)]
fn _scope(
    scope: &str,
) -> TableIterator<'static, (name!(first_node, i32), name!(nodes, i32), name!(open_nodes, i32))> {
    let scope = stored::read::<Scope>(scope).ok();
    TableIterator::new(scope.map(|scope| (scope.first_node, scope.nodes, scope.open_nodes)))
}

#[pg_extern(immutable, parallel_safe)]
fn _is_state(status: &str, wait: &str, groups_asked: i32, cancel_requested: bool) -> bool {
    let words = stored::read_word(status).and_then(|status| Ok((status, stored::read_word(wait)?)));
    words.is_ok_and(|(status, wait)| {
        let columns = StateColumns { status, wait, groups_asked, cancel_requested };
        StateColumns::of(columns.state()) == Some(columns)
    })
}
