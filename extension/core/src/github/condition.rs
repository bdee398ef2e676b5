//! An `if`: an expression with or without `${{ }}`, which implies `success()`.

use super::expression::{self, Evaluator, Expr, Grammar, Mentions, OPEN, Status, Value};
use crate::budget::Budget;
use crate::error::Result;

#[derive(Default)]
pub struct Condition {
    /// `None` if it is blank.
    expr: Option<Expr>,
    pub mentions: Mentions,
}

impl Condition {
    pub fn parse(text: &str, grammar: Grammar, budget: &Budget) -> Result<Self> {
        let (grammar, mut mentions) =
            (Grammar { status_functions: true, ..grammar }, Mentions::default());
        let embedded = if text.contains(OPEN) {
            expression::parse_text(text, grammar, &mut mentions, budget)?
        } else {
            Expr::Literal(text.into())
        };
        let expr = match embedded {
            Expr::Literal(bare) if bare.text().trim().is_empty() => None,
            Expr::Literal(bare) => {
                Some(expression::parse(&bare.text(), grammar, &mut mentions, budget)?)
            }
            expr => Some(expr),
        };
        Ok(Self { expr, mentions })
    }

    /// It calls no status function, and the `success()` that it therefore implies is false.
    pub fn is_ruled_out(&self, status: Status) -> bool {
        !self.mentions.status && !status.is_success()
    }

    /// `contexts` is called only if there is something to evaluate.
    pub fn holds(
        &self,
        status: Status,
        contexts: impl FnOnce() -> Result<Vec<Value>>,
        budget: &Budget,
    ) -> Result<bool> {
        match &self.expr {
            _ if self.is_ruled_out(status) => Ok(false),
            Some(expr) => Ok(Evaluator::new(&contexts()?, budget)
                .with_status(status)
                .evaluate(expr)?
                .is_truthy()),
            None => Ok(true),
        }
    }
}
