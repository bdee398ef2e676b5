//! Functions that hand back a job whose work has not begun.

use pgrx::prelude::*;

use super::ending::attempts;
use crate::fleet::limits;
use crate::keys::Key;
use crate::pg::{self, query};
use crate::refusal::{OrRaise, required};
use crate::store::{lock_runs_of, with_engine};
use crate::token::Token;

/// `runner` must hold the token, if it is given.
fn hand_back(token: Option<&str>, runner: Option<&str>) -> bool {
    let Some(token) = Token::parse(required("token", token)) else { return false };
    let runs = lock_runs_of(&[(&token, runner)]);
    if runs.is_empty() {
        return false;
    }
    let removed = query!("attempts/release").load(&[&token.run, &token.job, &token.text, &runner]);
    let mut counted = Vec::new();
    let Some(attempt) = attempts(removed, &mut counted).pop() else { return false };
    with_engine(|engine| {
        engine.adopt(runs);
        engine.release(&attempt)
    });
    limits::count_out(counted);
    true
}

#[pg_extern(security_definer)]
fn release(token: Option<&str>) -> bool {
    pg::require_primary();
    hand_back(token, None)
}

#[pg_extern(security_definer)]
fn keyed_release(secret: Option<&str>, token: Option<&str>) -> bool {
    pg::require_primary();
    hand_back(token, Some(&Key::runner(secret).or_raise().name))
}
