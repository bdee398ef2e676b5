//! How messages speak of JSON. The parser's own words are meant for Rust programmers.

use serde_json::Value;

use crate::error::quote;

/// What was found, as in `found the text "5"; expected a number`.
pub fn describe(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => format!("the text {}", quote(text)),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
    }
}

/// Why a text is not JSON, and where.
pub fn syntax(error: &serde_json::Error) -> String {
    const HALF_A_PAIR: &str = "found half a surrogate pair; expected a whole character";
    const PLAIN: [(&str, &str); 6] = [
        ("EOF while parsing", "the text ends before the end of"),
        ("expected ident", "expected true, false, null or text in double quotes"),
        ("expected value", "expected a value"),
        ("lone leading surrogate in hex escape", HALF_A_PAIR),
        ("unexpected end of hex escape", HALF_A_PAIR),
        ("number out of range", "found a huge number; expected one below 1e308"),
    ];
    let said = error.to_string();
    let reworded = |(theirs, ours): (&str, &str)| Some([ours, said.strip_prefix(theirs)?].concat());
    PLAIN.into_iter().find_map(reworded).unwrap_or(said)
}
