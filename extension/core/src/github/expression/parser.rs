//! Parses one expression, refusing the contexts and functions that its key does not offer.

use std::rc::Rc;

use super::functions::Function;
use super::lexer::{self, Token};
use super::{Comparison, Expr, Logic, Value, number};
use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote, suggest};
use crate::github::limits;

/// What the expressions of one key may name.
#[derive(Clone, Copy)]
pub struct Grammar<'a> {
    /// In the order of the values that an `Evaluator` gets.
    pub contexts: &'a [&'a str],
    pub status_functions: bool,
    /// The expression was accepted earlier, so its length and its numbers of arguments are not judged.
    pub accepted: bool,
}

impl<'a> Grammar<'a> {
    pub const fn of(contexts: &'a [&'a str]) -> Self {
        Self { contexts, status_functions: false, accepted: false }
    }
}

/// What some expressions read, as far as that decides when they can be evaluated.
#[derive(Debug, Default)]
pub struct Mentions {
    pub needs: bool,
    pub run_attempt: bool,
    /// `github.run_id` or `run_number`, or `github` in a way that could reach them.
    pub run_numbers: bool,
    pub status: bool,
    /// The literal arguments of `success` and `failure`.
    pub jobs: Vec<Rc<str>>,
}

pub fn parse(
    source: &str,
    grammar: Grammar,
    mentions: &mut Mentions,
    budget: &Budget,
) -> Result<Expr> {
    if !grammar.accepted {
        budget::within(
            "characters in an expression",
            source.chars().count(),
            limits::EXPRESSION_CHARS,
        )?;
    }
    budget.build(source.len() * size_of::<Expr>() / 2)?;
    let mut parser = Parser {
        rest: source,
        token: Token::End,
        spelling: "",
        nesting: 0,
        grammar,
        mentions,
        budget,
    };
    parser.whole().map_err(|mut error| {
        for problem in &mut error.problems {
            problem.message =
                format!("in the expression {}: {}", quote(source.trim()), problem.message);
        }
        error
    })
}

/// An expression and the depth of its tree.
type Parsed = (Expr, usize);

const EQUALITY: &[(&str, Comparison)] = &[("==", Comparison::Equal), ("!=", Comparison::NotEqual)];
const ORDER: &[(&str, Comparison)] = &[
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
];

struct Parser<'a> {
    rest: &'a str,
    token: Token<'a>,
    spelling: &'a str,
    /// Open brackets. Parentheses deepen the parser's stack without deepening the tree.
    nesting: usize,
    grammar: Grammar<'a>,
    mentions: &'a mut Mentions,
    budget: &'a Budget,
}

fn above(expr: Expr, depth: usize) -> Result<Parsed> {
    budget::within("levels of depth", depth + 1, budget::DEPTH)?;
    Ok((expr, depth + 1))
}

impl Parser<'_> {
    fn whole(&mut self) -> Result<Expr> {
        self.advance()?;
        let (expr, _) = self.either()?;
        if self.token == Token::End {
            Ok(expr)
        } else {
            Err(self.unexpected("an operator or the end"))
        }
    }

    fn advance(&mut self) -> Result<()> {
        let after_operand = matches!(
            self.token,
            Token::Name(_) | Token::Number(_) | Token::Text(_) | Token::Symbol(")" | "]" | "*")
        );
        let source = self.rest.trim_start();
        let (token, length) = lexer::next(source, after_operand)?;
        (self.spelling, self.rest) = source.split_at_checked(length).unwrap_or_default();
        self.token = token;
        Ok(())
    }

    fn eat(&mut self, symbol: &'static str) -> Result<bool> {
        let found = self.token == Token::Symbol(symbol);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn close(&mut self, symbol: &'static str) -> Result<()> {
        if self.eat(symbol)? { Ok(()) } else { Err(self.unexpected(&quote(symbol))) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found =
            if self.token == Token::End { "the end".to_owned() } else { quote(self.spelling) };
        Error::invalid(format!("found {found}; expected {wanted}"))
    }

    fn either(&mut self) -> Result<Parsed> {
        budget::within("levels of depth", self.nesting, budget::DEPTH)?;
        self.nesting += 1;
        let parsed =
            self.chain("||", Logic::Or, |parser| parser.chain("&&", Logic::And, Self::equality));
        self.nesting -= 1;
        parsed
    }

    fn chain(
        &mut self,
        symbol: &'static str,
        logic: Logic,
        operand: fn(&mut Self) -> Result<Parsed>,
    ) -> Result<Parsed> {
        let (first, mut deepest) = operand(self)?;
        if self.token != Token::Symbol(symbol) {
            return Ok((first, deepest));
        }
        let mut operands = vec![first];
        while self.eat(symbol)? {
            let (next, depth) = operand(self)?;
            operands.push(next);
            deepest = deepest.max(depth);
        }
        above(Expr::Chain(logic, operands), deepest)
    }

    fn equality(&mut self) -> Result<Parsed> {
        self.comparisons(EQUALITY, |parser| parser.comparisons(ORDER, Self::negation))
    }

    fn comparisons(
        &mut self,
        operators: &[(&'static str, Comparison)],
        operand: fn(&mut Self) -> Result<Parsed>,
    ) -> Result<Parsed> {
        let mut left = operand(self)?;
        while let Some((_, comparison)) =
            operators.iter().find(|(symbol, _)| self.token == Token::Symbol(symbol))
        {
            self.advance()?;
            let right = operand(self)?;
            left = above(
                Expr::Compare(*comparison, left.0.into(), right.0.into()),
                left.1.max(right.1),
            )?;
        }
        Ok(left)
    }

    fn negation(&mut self) -> Result<Parsed> {
        let mut negations = 0;
        while self.eat("!")? {
            negations += 1;
        }
        (0..negations)
            .try_fold(self.path()?, |(expr, depth), _| above(Expr::Not(expr.into()), depth))
    }

    fn path(&mut self) -> Result<Parsed> {
        let (mut expr, mut depth) = self.operand()?;
        loop {
            let is_github = matches!(expr, Expr::Context(index)
                if self.grammar.contexts.get(index) == Some(&"github"));
            let index = if self.eat(".")? {
                if self.eat("*")? { None } else { Some(self.property()?) }
            } else if self.eat("[")? {
                let index = if self.eat("*")? { None } else { Some(self.either()?) };
                self.close("]")?;
                index
            } else {
                self.mentions.run_numbers |= is_github;
                return Ok((expr, depth));
            };
            if let Some((Expr::Literal(Value::Text(name)), _)) = &index {
                let is = |key| name.eq_ignore_ascii_case(key);
                self.mentions.run_attempt |= is("run_attempt");
                self.mentions.run_numbers |= is_github && (is("run_id") || is("run_number"));
            } else {
                self.mentions.run_numbers |= is_github;
            }
            (expr, depth) = match index {
                Some((index, inner)) => {
                    above(Expr::Index(expr.into(), index.into()), depth.max(inner))?
                }
                None => above(Expr::Filter(expr.into()), depth)?,
            };
        }
    }

    fn property(&mut self) -> Result<Parsed> {
        let Token::Name(name) = self.token else {
            return Err(self.unexpected("a property's name or *"));
        };
        self.advance()?;
        Ok((Expr::Literal(name.into()), 1))
    }

    fn operand(&mut self) -> Result<Parsed> {
        let literal = match self.token {
            Token::Symbol("(") => {
                self.advance()?;
                let inner = self.either()?;
                return self.close(")").map(|()| inner);
            }
            Token::Number(number) => Value::Number(number),
            Token::Text(text) => text.replace("''", "'").as_str().into(),
            Token::Name("null") => Value::Null,
            Token::Name("true") => Value::Bool(true),
            Token::Name("false") => Value::Bool(false),
            Token::Name(name @ ("NaN" | "Infinity")) => {
                Value::Number(number::parse(name).unwrap_or(f64::NAN))
            }
            Token::Name(name) => {
                self.advance()?;
                return if self.eat("(")? { self.call(name) } else { self.context(name) };
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.advance()?;
        Ok((Expr::Literal(literal), 1))
    }

    fn context(&mut self, name: &str) -> Result<Parsed> {
        let contexts = self.grammar.contexts;
        self.budget.step(contexts.len())?;
        let index = contexts.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let choices = suggest(name, contexts.iter().copied());
                Error::invalid(format!(
                    "the context {} is not available here; {choices}",
                    quote(name)
                ))
            },
        )?;
        self.mentions.needs |= name.eq_ignore_ascii_case("needs");
        Ok((Expr::Context(index), 1))
    }

    fn call(&mut self, name: &str) -> Result<Parsed> {
        let (mut arguments, mut deepest) = (Vec::new(), 0);
        let mut more = self.token != Token::Symbol(")");
        while more {
            let (argument, depth) = self.either()?;
            arguments.push(argument);
            deepest = deepest.max(depth);
            more = self.eat(",")?;
        }
        self.close(")")?;
        let function = Function::named(name, arguments.len(), self.grammar)?;
        if function.is_status() {
            self.mentions.status = true;
            self.mentions.jobs.extend(arguments.iter().filter_map(|argument| match argument {
                Expr::Literal(id) => Some(id.text().into()),
                _ => None,
            }));
        }
        above(Expr::Call(function, arguments), deepest)
    }
}
