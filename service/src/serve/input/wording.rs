//! Says in a client's terms why a body or a query does not fit its route.
//!
//! serde gives its findings only as sentences about Rust's types, so these are taken apart.

use legwork_core::budget::shortened;
use legwork_core::error::{quote, suggest};
use serde_path_to_error::{Error, Path};

pub const WHOLE: &str = "a whole number from -2147483648 to 2147483647";
/// Characters that are shown of a wrong text.
const SHOWN: usize = 260;

pub fn of_body(error: &Error<serde_json::Error>) -> String {
    let said = error.inner().to_string();
    // The key says where better than the position does.
    let said = said.rsplit_once(" at line ").map_or(said.as_str(), |(said, _)| said);
    reword("the body", error.path(), said)
}

pub fn of_query(error: &Error<serde::de::value::Error>) -> String {
    reword("the query", error.path(), &error.inner().to_string())
}

pub fn of_number(found: f64, expected: &str) -> String {
    format!("found {}; expected {expected}", format!("{found:?}").trim_end_matches(".0"))
}

/// `whole` names the place of an empty path.
fn reword(whole: &str, path: &Path, said: &str) -> String {
    let place = |depth: usize| {
        let steps = path.iter().take(depth).map(|step| format!(".{step}"));
        let place = String::from_iter(steps).replace(".[", "[");
        place.strip_prefix('.').unwrap_or(whole).to_owned()
    };
    let depth = path.iter().len();
    match said.strip_prefix("unknown field `") {
        // The path ends with that key.
        Some(rest) => format!("{}: {}", place(depth.saturating_sub(1)), unknown_key(rest)),
        None => format!("{}: {}", place(depth), fault(said).as_deref().unwrap_or(said)),
    }
}

/// `said` is like ``size`, expected `a` or `b` ``.
fn unknown_key(said: &str) -> String {
    if let Some(key) = said.strip_suffix("`, there are no fields") {
        return format!("unknown key {}; this route takes none", quote(key));
    }
    let (key, known) = said.rsplit_once("`, expected ").unwrap_or((said, ""));
    format!("unknown key {}; {}", quote(key), suggest(key, known.split('`').skip(1).step_by(2)))
}

/// `None` for a sentence of our own.
fn fault(said: &str) -> Option<String> {
    if let Some(key) = ticked(said, "missing field") {
        return Some(format!("the key {} is missing; it is required", quote(key)));
    }
    if let Some(key) = ticked(said, "duplicate field") {
        return Some(format!("found the key {} twice; expected it once", quote(key)));
    }
    if said.starts_with("invalid length ") {
        return Some("found a list; expected an object".to_owned());
    }
    let rest = said.strip_prefix("invalid type: ").or(said.strip_prefix("invalid value: "))?;
    let (given, wanted) = rest.rsplit_once(", expected ")?;
    Some(format!("found {}; expected {}", found(given), expected(wanted)))
}

fn found(said: &str) -> String {
    if let Some(quoted) = said.strip_prefix("string ") {
        return format!("the text {}", shortened(quoted, SHOWN));
    }
    let scalar = ["integer", "floating point", "boolean"].iter().find_map(|it| ticked(said, it));
    match said {
        "sequence" => "a list".to_owned(),
        "map" => "an object".to_owned(),
        _ => scalar.unwrap_or(said).to_owned(),
    }
}

fn expected(said: &str) -> &str {
    match said {
        "a string" => "text",
        "a boolean" => "true or false",
        "f64" => "a number",
        "i32" => WHOLE,
        "i64" => "a whole number of up to 18 digits",
        "a sequence" => "a list",
        _ if said == "a map" || said.starts_with("struct ") => "an object",
        _ => said,
    }
}

/// What stands between the backticks that follow `start`.
fn ticked<'a>(said: &'a str, start: &str) -> Option<&'a str> {
    said.strip_prefix(start)?.strip_prefix(" `")?.strip_suffix('`')
}
