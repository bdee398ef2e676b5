//! Splits an expression into tokens.

use crate::error::{Error, Result, quote};

/// Longer symbols come before those that they start with.
const SYMBOLS: [&str; 16] =
    ["==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "(", ")", "[", "]", ",", ".", "*"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Symbol(&'static str),
    Name(&'a str),
    Number(f64),
    /// Between its quotes, with inner quotes still doubled.
    Text(&'a str),
    End,
}

/// The first token of `source`, and how many bytes it takes.
pub fn next(source: &str, after_operand: bool) -> Result<(Token<'_>, usize)> {
    let Some(first) = source.chars().next() else { return Ok((Token::End, 0)) };
    if first == '\'' {
        return text(source);
    }
    let is_number = matches!(first, '0'..='9' | '+' | '-') || (first == '.' && !after_operand);
    if !is_number
        && !first.is_alphabetic()
        && let Some(symbol) = SYMBOLS.iter().find(|symbol| source.starts_with(**symbol))
    {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    let ends_word =
        |c: char| c.is_whitespace() || "()[],!<>=&|".contains(c) || (c == '.' && !is_number);
    let word = source.split(ends_word).next().unwrap_or_default();
    let token = if is_number {
        super::number::parse(word).map(Token::Number)
    } else {
        is_name(word).then_some(Token::Name(word))
    };
    token.map(|token| (token, word.len())).ok_or_else(|| {
        Error::invalid(match first {
            '"' => "found a double quote; text goes in single quotes".to_owned(),
            '=' | '&' | '|' => format!("found a single {first}; did you mean {first}{first}?"),
            _ => format!("{} is not a name, a number or an operator", quote(word)),
        })
    })
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}

fn text(source: &str) -> Result<(Token<'_>, usize)> {
    let mut bytes = source.bytes().enumerate().skip(1).peekable();
    while let Some((index, byte)) = bytes.next() {
        if byte == b'\'' && bytes.next_if(|(_, next)| *next == b'\'').is_none() {
            return Ok((Token::Text(source.get(1..index).unwrap_or_default()), index + 1));
        }
    }
    Err(Error::invalid("a text has no closing quote"))
}
