//! Functions that keep attempts alive.

use std::collections::HashMap;

use legwork_core::budget;
use pgrx::prelude::*;

use super::arguments::{Holder, Texts, holders};
use super::ending::MOST_ATTEMPTS;
use crate::keys::Key;
use crate::pg::{self, columns, query};
use crate::refusal::{OrRaise, Refusal, required};
use crate::store::{Held, give_held};
use crate::token::Token;

/// `cancel` is `None` if the token holds no attempt.
fn answer(cancel: Option<bool>) -> &'static str {
    match cancel {
        Some(false) => "continue",
        Some(true) => "cancel",
        None => "lost",
    }
}

fn beat(token: &str, runner: Option<&str>) -> &'static str {
    answer(Token::parse(token).and_then(|token| {
        query!("attempts/heartbeat").value(&[&token.run, &token.job, &token.text, &runner])
    }))
}

#[pg_extern(security_definer)]
fn heartbeat(token: Option<&str>) -> &'static str {
    beat(required("token", token), None)
}

#[pg_extern(security_definer)]
fn keyed_heartbeat(secret: Option<&str>, token: Option<&str>) -> &'static str {
    pg::require_primary();
    let runner = Key::runner(secret).or_raise();
    beat(required("token", token), Some(&runner.name))
}

struct Live {
    token: String,
    runner: String,
    cancel: bool,
}

columns!(Live { token, runner, cancel });

/// The attempts that a query finds for these tokens.
struct Found(HashMap<String, Live>);

impl Found {
    fn by(query: &pg::Query, tokens: &[Held]) -> Self {
        let found: Vec<Live> = query.exchange_many(tokens, give_held);
        Self(found.into_iter().map(|live| (live.token.clone(), live)).collect())
    }

    fn of(&self, token: &str, runner: Option<&str>) -> Option<&Live> {
        self.0.get(token).filter(|live| runner.is_none_or(|runner| runner == live.runner))
    }
}

type Row = (Option<String>, Option<String>, Option<&'static str>);

/// A member whose attempt is locked is deferred, so that no other waits for it.
fn beat_each(tokens: Option<Texts>, holders: impl FnOnce(usize) -> Vec<Holder>) -> Vec<Row> {
    pg::require_primary();
    let tokens = required("tokens", tokens);
    budget::within("heartbeats in one call", tokens.len(), MOST_ATTEMPTS).or_raise();
    let holders = holders(tokens.len());
    let parsed = Vec::from_iter(tokens.iter().map(|token| Token::parse(token.as_deref()?)));
    let asked = parsed.iter().zip(&holders);
    let mut asked =
        Vec::from_iter(asked.filter_map(|(token, holder)| {
            Some((token.as_ref()?, holder.as_ref().ok()?.as_deref()))
        }));
    let renewed = Found::by(query!("attempts/heartbeat_many"), &asked);
    asked.retain(|(token, runner)| renewed.of(token.text, *runner).is_none());
    let passed_over = Found::by(query!("attempts/live"), &asked);

    let outcome = |(token, holder): (&Option<String>, Holder)| {
        let runner = holder?;
        let token = token.as_deref().ok_or_else(|| Refusal::null("token"))?;
        match renewed.of(token, runner.as_deref()) {
            None if passed_over.of(token, runner.as_deref()).is_some() => Err(Refusal::deferred()),
            live => Ok(answer(live.map(|live| live.cancel))),
        }
    };
    let row = |outcome: Result<_, Refusal>| match outcome.map_err(Refusal::into_columns) {
        Ok(answer) => (None, None, Some(answer)),
        Err((sqlstate, message)) => (Some(sqlstate), Some(message), None),
    };
    tokens.iter().zip(holders).map(outcome).map(row).collect()
}

#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn keyed_heartbeat_many(
    secrets: Option<Texts>,
    tokens: Option<Texts>,
) -> TableIterator<
    'static,
    (
        name!(sqlstate, Option<String>),
        name!(message, Option<String>),
        name!(answer, Option<&'static str>),
    ),
> {
    TableIterator::new(beat_each(tokens, |count| holders(secrets, count)))
}

#[pg_extern(security_definer)]
#[allow(clippy::type_complexity, reason = "pgrx reads the columns from the signature")]
fn gateway_heartbeat_many(
    tokens: Option<Texts>,
) -> TableIterator<
    'static,
    (
        name!(sqlstate, Option<String>),
        name!(message, Option<String>),
        name!(answer, Option<&'static str>),
    ),
> {
    TableIterator::new(beat_each(tokens, |count| vec![Ok(None); count]))
}
