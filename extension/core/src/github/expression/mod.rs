//! The language inside `${{ }}`.

pub mod caseless;
mod embedded;
mod evaluator;
mod functions;
mod lenient;
mod lexer;
pub mod number;
mod parser;
mod value;

pub use embedded::{OPEN, parse_text};
pub use evaluator::{Evaluator, Status};
pub use lexer::is_name;
pub use parser::{Grammar, Mentions, parse};
pub use value::{Object, Value};

use functions::Function;

#[derive(Debug)]
pub enum Expr {
    Literal(Value),
    /// An index into `Grammar::contexts`.
    Context(usize),
    Index(Box<Expr>, Box<Expr>),
    /// `a.*`
    Filter(Box<Expr>),
    Not(Box<Expr>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// A whole chain of `&&` or of `||`, so that a long one is not a deep one.
    Chain(Logic, Vec<Expr>),
    Call(Function, Vec<Expr>),
    /// Text with expressions in it.
    Concat(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
}
