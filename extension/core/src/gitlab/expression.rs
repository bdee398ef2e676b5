//! The language of `if`.

use std::iter::Peekable;
use std::rc::Rc;

use super::limits;
use super::patterns::Pattern;
use super::placeholders;
use super::request::Request;
use super::variables::{Layers, split_word};
use crate::error::{Error, Kind, Result, quote};

pub enum Expression {
    Constant(Operand),
    Variable(Box<str>),
    Not(Box<Expression>),
    Binary(Box<Expression>, Operator, Box<Expression>),
}

#[derive(Clone)]
pub enum Operand {
    Null,
    Bool(bool),
    Text(Rc<str>),
    Regex(Rc<Pattern>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equals,
    Differs,
    Matches,
    Misses,
}

/// From the loosest to the tightest.
const PRECEDENCE: [&[(&str, Operator)]; 3] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[
        ("==", Operator::Equals),
        ("!=", Operator::Differs),
        ("=~", Operator::Matches),
        ("!~", Operator::Misses),
    ],
];

/// The value of an input, by its name.
pub type Inputs<'a> = &'a dyn Fn(&str) -> Result<Operand>;

impl Expression {
    pub fn parse(text: &str, request: &Request) -> Result<Self> {
        let no_inputs = |_: &str| {
            Err(syntax(text, "an input is replaced only in a file that has a `spec:` header"))
        };
        Self::parse_with_inputs(text, &no_inputs, request)
    }

    /// In the rules of an input, `$[[ inputs.NAME ]]` is an operand.
    pub fn parse_with_inputs(text: &str, inputs: Inputs, request: &Request) -> Result<Self> {
        let tokens = tokens(text)?;
        request.budget.build(text.len() + tokens.len() * size_of::<Self>())?;
        let mut parser = Parser { text, tokens: tokens.into_iter().peekable(), inputs, request };
        let expression = parser.binary(0)?;
        match parser.tokens.next() {
            None => Ok(expression),
            extra => Err(parser.unexpected(extra, "an operator")),
        }
    }

    pub fn holds(&self, variables: &Layers, request: &Request) -> Result<bool> {
        Ok(self.evaluate(variables, request)?.is_present())
    }

    fn evaluate(&self, variables: &Layers, request: &Request) -> Result<Operand> {
        let operand = match self {
            Self::Constant(operand) => operand.clone(),
            Self::Variable(name) => {
                request.budget.step(name.len() / 8)?;
                variables
                    .get(name)
                    .map_or(Operand::Null, |variable| Operand::Text(variable.value.clone()))
            }
            Self::Not(inner) => Operand::Bool(!inner.holds(variables, request)?),
            Self::Binary(left, operator, right) => {
                let left = left.evaluate(variables, request)?;
                let right = || right.evaluate(variables, request);
                // As in Ruby, an empty text does not stop `&&`, though it is false as a result.
                let stops = matches!(left, Operand::Null | Operand::Bool(false));
                match operator {
                    Operator::And if stops => left,
                    Operator::Or if !stops => left,
                    Operator::And | Operator::Or => right()?,
                    Operator::Equals => Operand::Bool(left.text() == right()?.text()),
                    Operator::Differs => Operand::Bool(left.text() != right()?.text()),
                    Operator::Matches => Operand::Bool(left.matches(&right()?, request)?),
                    Operator::Misses => Operand::Bool(!left.matches(&right()?, request)?),
                }
            }
        };
        request.budget.step(1 + operand.text().map_or(0, |text| text.len() / 64))?;
        Ok(operand)
    }
}

impl Operand {
    /// The text to compare, or `None` for null. A regex gets a text that equals no string.
    fn text(&self) -> Option<&str> {
        match self {
            Self::Null => None,
            Self::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            Self::Text(text) => Some(text),
            Self::Regex(_) => Some("\0"),
        }
    }

    fn is_present(&self) -> bool {
        !matches!(self, Self::Bool(false))
            && self.text().is_some_and(|text| !text.trim().is_empty())
    }

    fn matches(&self, right: &Self, request: &Request) -> Result<bool> {
        let left = self.text().unwrap_or_default();
        match right {
            Self::Null | Self::Bool(_) => Ok(false),
            Self::Regex(pattern) => pattern.finds(left, request.budget),
            Self::Text(text) => match request.patterns.slashed(text) {
                Ok(Some(pattern)) => pattern.finds(left, request.budget),
                Err(error) if error.kind == Kind::Limit => Err(error),
                _ => Ok(text.contains(left)),
            },
        }
    }
}

fn syntax(text: &str, problem: &str) -> Error {
    Error::invalid(format!("invalid expression syntax in {}: {problem}", quote(text)))
}

fn tokens(text: &str) -> Result<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let Some(length) = token_length(rest) else {
            let expected = "expected $NAME (without braces), a quoted text, a /regex/, null, true, false or an operator";
            return Err(syntax(text, &format!("cannot read {}; {expected}", quote(rest))));
        };
        let (token, after) = rest.split_at(length);
        tokens.push(token);
        if tokens.len() > limits::EXPRESSION_TOKENS {
            return Err(syntax(
                text,
                &format!("too many tokens; the most is {}", limits::EXPRESSION_TOKENS),
            ));
        }
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn token_length(text: &str) -> Option<usize> {
    let mut chars = text.chars();
    match (chars.next()?, chars.as_str()) {
        ('$', rest) if rest.starts_with("[[") => input(text).map(|(written, _)| written.len()),
        ('$', rest) => Some(1 + split_word(rest).0.len()).filter(|length| *length > 1),
        (delimiter @ ('"' | '\''), rest) => rest.find(delimiter).map(|at| at + 2),
        ('/', rest) => {
            let mut escaped = false;
            let end = rest.find(|c| {
                let ends = c == '/' && !escaped;
                escaped = c == '\\' && !escaped;
                ends
            });
            let (_, after) = rest.split_at(end.filter(|end| *end > 0)? + 1);
            Some(text.len() - after.trim_start_matches(['i', 's', 'm', 'U']).len())
        }
        _ => {
            let operators = PRECEDENCE.into_iter().flatten().map(|(word, _)| *word);
            operators
                .chain(["!", "(", ")", "null", "true", "false"])
                .find(|word| text.starts_with(word))
                .map(str::len)
        }
    }
}

/// A leading `$[[ inputs.NAME ]]`, and the name in it.
fn input(text: &str) -> Option<(&str, &str)> {
    let found = placeholders::split(text).filter(|found| found.before.is_empty())?;
    Some((found.written, found.expression.strip_prefix("inputs.")?))
}

struct Parser<'a> {
    text: &'a str,
    tokens: Peekable<std::vec::IntoIter<&'a str>>,
    inputs: Inputs<'a>,
    request: &'a Request<'a>,
}

impl Parser<'_> {
    fn unexpected(&self, token: Option<&str>, expected: &str) -> Error {
        syntax(
            self.text,
            &format!(
                "found {}; expected {expected}",
                token.map_or_else(|| "the end".to_owned(), quote)
            ),
        )
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some((_, operator)) =
            operators.iter().find(|(word, _)| self.tokens.next_if_eq(word).is_some())
        {
            left = Expression::Binary(Box::new(left), *operator, Box::new(self.binary(level + 1)?));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression> {
        let token = self.tokens.next();
        let word = token.unwrap_or_default();
        let constant = match word {
            "!" => return Ok(Expression::Not(Box::new(self.operand()?))),
            "(" => {
                let inner = self.binary(0)?;
                return match self.tokens.next() {
                    Some(")") => Ok(inner),
                    other => Err(self.unexpected(other, "an operator or \")\"")),
                };
            }
            "null" => Operand::Null,
            "true" | "false" => Operand::Bool(word == "true"),
            _ if let Some((_, name)) = input(word) => (self.inputs)(name)?,
            _ if let Some(name) = word.strip_prefix('$') => {
                return Ok(Expression::Variable(name.into()));
            }
            _ if word.starts_with(['"', '\'']) => {
                Operand::Text(word.get(1..word.len() - 1).unwrap_or_default().into())
            }
            _ => Operand::Regex(
                self.request
                    .patterns
                    .slashed(word)?
                    .ok_or_else(|| self.unexpected(token, "a value"))?,
            ),
        };
        Ok(Expression::Constant(constant))
    }
}
