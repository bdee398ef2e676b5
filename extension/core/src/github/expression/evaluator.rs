//! Evaluates expressions, within the budget and the limit on what one key may build.

use std::cell::Cell;
use std::cmp::Ordering;

use super::{Comparison, Expr, Logic, Value};
use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::front_end::Ending;
use crate::github::limits::EVALUATION_BYTES;

/// What the status functions answer from.
#[derive(Clone, Copy, Default)]
pub struct Status<'a> {
    pub unsuccessful: bool,
    pub failed: bool,
    pub cancelled: bool,
    /// The jobs that `success` and `failure` may name, by id.
    pub jobs: &'a [(&'a str, Option<Ending>)],
}

impl Status<'_> {
    pub fn is_success(&self) -> bool {
        !self.unsuccessful && !self.cancelled
    }
}

/// Evaluates one key. Its temporary values are charged to the budget as steps, not as memory.
/// Code that keeps a result must charge for that result's bytes.
pub struct Evaluator<'a> {
    contexts: &'a [Value],
    pub(super) status: Status<'a>,
    pub(super) budget: &'a Budget,
    built: Cell<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn new(contexts: &'a [Value], budget: &'a Budget) -> Self {
        Self { contexts, status: Status::default(), budget, built: Cell::new(0) }
    }

    pub fn with_status(self, status: Status<'a>) -> Self {
        Self { status, ..self }
    }

    /// The value of a whole expression, small enough to copy or to print.
    pub fn result(&self, expr: &Expr) -> Result<Value> {
        let value = self.evaluate(expr)?;
        self.weigh(&value)?;
        Ok(match value {
            Value::Filtered(items) => Value::Array(items),
            value => value,
        })
    }

    pub fn evaluate(&self, expr: &Expr) -> Result<Value> {
        self.budget.step(1)?;
        Ok(match expr {
            Expr::Literal(value) => value.clone(),
            Expr::Context(index) => self.contexts.get(*index).cloned().unwrap_or_default(),
            Expr::Index(target, index) => {
                self.index(&self.evaluate(target)?, &self.evaluate(index)?)?
            }
            Expr::Filter(target) => match self.evaluate(target)? {
                Value::Filtered(items) => {
                    self.filtered(items.iter().flat_map(Value::children), items.len())?
                }
                target => self.filtered(target.children(), 0)?,
            },
            Expr::Not(operand) => Value::Bool(!self.evaluate(operand)?.is_truthy()),
            Expr::Compare(comparison, left, right) => Value::Bool(self.compare(
                *comparison,
                &self.evaluate(left)?,
                &self.evaluate(right)?,
            )?),
            Expr::Chain(logic, operands) => {
                let mut last = Value::Null;
                for operand in operands {
                    last = self.evaluate(operand)?;
                    if last.is_truthy() == (*logic == Logic::Or) {
                        break;
                    }
                }
                last
            }
            Expr::Call(function, arguments) => self.call(*function, arguments)?,
            Expr::Concat(parts) => {
                let mut text = String::new();
                for part in parts {
                    self.append(&mut text, &self.evaluate(part)?.text())?;
                }
                text.as_str().into()
            }
        })
    }

    fn index(&self, target: &Value, index: &Value) -> Result<Value> {
        if let Value::Filtered(items) = target {
            return self.filtered(
                items.iter().filter_map(|item| item.index(index)),
                items.len().saturating_mul(index.cost()),
            );
        }
        self.budget.step(index.cost())?;
        Ok(target.index(index).cloned().unwrap_or_default())
    }

    fn filtered<'v>(&self, items: impl Iterator<Item = &'v Value>, steps: usize) -> Result<Value> {
        self.budget.step(steps)?;
        items
            .map(|item| self.spend(size_of::<Value>()).map(|()| item.clone()))
            .collect::<Result<_>>()
            .map(Value::Filtered)
    }

    pub(super) fn compare(
        &self,
        comparison: Comparison,
        left: &Value,
        right: &Value,
    ) -> Result<bool> {
        self.budget.step(left.cost() + right.cost())?;
        let is = |ordering| left.order(right) == Some(ordering);
        Ok(match comparison {
            Comparison::Equal => left.equals(right),
            Comparison::NotEqual => !left.equals(right),
            Comparison::Less => is(Ordering::Less),
            Comparison::LessOrEqual => is(Ordering::Less) || left.equals(right),
            Comparison::Greater => is(Ordering::Greater),
            Comparison::GreaterOrEqual => is(Ordering::Greater) || left.equals(right),
        })
    }

    pub(super) fn append(&self, text: &mut String, more: &str) -> Result<()> {
        self.spend(more.len())?;
        text.push_str(more);
        Ok(())
    }

    /// Charges for a value at its full size, counting a part each time that it occurs.
    pub fn weigh(&self, value: &Value) -> Result<()> {
        let own = match value {
            Value::Text(text) => text.len(),
            Value::Object(entries) => entries.keys().map(|key| key.0.len()).sum(),
            _ => 0,
        };
        self.budget.step(4)?;
        self.spend(size_of::<Value>() + own)?;
        value.children().try_for_each(|child| self.weigh(child))
    }

    pub(super) fn spend(&self, bytes: usize) -> Result<()> {
        self.built.set(self.built.get().saturating_add(bytes));
        if self.built.get() > EVALUATION_BYTES {
            return Err(Error::limit(format!(
                "evaluating one key passes the memory limit of {} MiB",
                EVALUATION_BYTES >> 20
            )));
        }
        self.budget.step(1 + bytes / 16)
    }
}
