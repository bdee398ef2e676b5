//! Reads a file as Ruby's YAML 1.1 parser does: the types of scalars, `<<`, and repeated keys.

use std::rc::Rc;

use super::limits;
use super::value::{Data, ENTRY_BYTES, Map, Origin, Value, check_depth};
use crate::budget::{self, Budget};
use crate::error::{Error, Result, quote};
use crate::yaml::{self, Content, Node, Style};

/// The documents of a file that are not empty. `file` is its name in the context's `files`.
pub fn documents(text: &str, file: Option<&str>, budget: &Budget) -> Result<Vec<Value>> {
    let loader = Loader { file: file.map(Rc::from), budget };
    let load = || -> Result<Vec<Value>> {
        budget::within("characters in a file", text.chars().count(), budget::FILE_CHARS)?;
        budget.step(text.len())?;
        let nodes = yaml::parse(text, limits::FILE_VALUES, budget)?;
        nodes.iter().map(|node| loader.value(node, 0)).collect()
    };
    let name = |error: Error| file.into_iter().fold(error, Error::in_file);
    Ok(load().map_err(name)?.into_iter().filter(|document| !document.is_null()).collect())
}

struct Loader<'a> {
    file: Option<Rc<str>>,
    budget: &'a Budget,
}

impl Loader<'_> {
    fn origin(&self, node: &Node) -> Origin {
        Origin { file: self.file.clone(), at: node.at }
    }

    fn value(&self, node: &Node, depth: usize) -> Result<Value> {
        let origin = self.origin(node);
        check_depth(depth).map_err(|error| origin.locate(error))?;
        self.budget.build(size_of::<Value>())?;
        let items = |items: &[Node]| -> Result<Rc<[Value]>> {
            items.iter().map(|item| self.value(item, depth + 1)).collect()
        };
        let data = match (&node.content, node.tag.as_deref()) {
            (Content::Sequence(path), Some("!reference")) => Data::Reference(items(path)?),
            (_, Some("!reference")) => {
                return Err(origin.error("!reference is not valid here; it takes a list of keys, as in !reference [.setup, script]"));
            }
            (Content::Sequence(list), _) => Data::List(items(list)?),
            (Content::Mapping(entries), _) => Data::Map(Rc::new(self.map(entries, depth)?)),
            (Content::Scalar { text, style: Style::Plain }, None)
            | (Content::Scalar { text, .. }, Some("!!int" | "!!float" | "!!bool" | "!!null")) => {
                self.budget.step(text.len() / 8)?;
                plain(text)
            }
            (Content::Scalar { text, .. }, _) => Data::Text(text.clone()),
        };
        Ok(Value { origin, data })
    }

    fn map(&self, entries: &[(Node, Node)], depth: usize) -> Result<Map> {
        self.budget.build((entries.len() + 1) * ENTRY_BYTES)?;
        let mut map = Map::with_capacity(entries.len());
        for (key, value) in entries {
            let origin = self.origin(key);
            let Content::Scalar { text, .. } = &key.content else {
                return Err(
                    origin.error("found a list or a hash as a key; a key should be a string")
                );
            };
            self.budget.step(text.len() / 8)?;
            let value = Value { origin, data: self.value(value, depth + 1)?.data };
            if &**text != "<<" || key.tag.as_deref() == Some("!!str") {
                map.insert(text.clone(), value);
                continue;
            }
            // The first of several merged maps wins, so it is applied last.
            for merged in value.one_or_many().iter().rev() {
                let merged = merged.map(&format!("what {} merges", quote("<<")))?;
                self.budget.build(merged.len() * ENTRY_BYTES)?;
                map.extend(merged.iter().map(|(key, value)| (key.clone(), value.clone())));
            }
        }
        Ok(map)
    }
}

fn plain(text: &Rc<str>) -> Data {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is(&["", "~", "null"]) {
        Data::Null
    } else if is(&["yes", "true", "on"]) {
        Data::Bool(true)
    } else if is(&["no", "false", "off"]) {
        Data::Bool(false)
    } else {
        number(text).unwrap_or_else(|| Data::Text(text.clone()))
    }
}

fn number(text: &str) -> Option<Data> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let body = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !body.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        None
    } else if body.contains(':') {
        base_sixty(body).map(|seconds| Data::Int(i64::from(sign) * seconds))
    } else if body.contains('.') {
        float(body).map(|number| Data::Float(f64::from(sign) * number))
    } else {
        integer(body).map(|number| Data::Int(i64::from(sign) * number))
    }
}

/// Ruby takes a comma between digits as it takes an underscore.
const SEPARATORS: [char; 2] = ['_', ','];

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn integer(body: &str) -> Option<i64> {
    let prefixed = [("0x", 16), ("0b", 2), ("0", 8)]
        .into_iter()
        .find(|(prefix, _)| body.starts_with(prefix) && body != "0");
    let (prefix, radix) = prefixed.unwrap_or(("", 10));
    if radix == 10 && body.split(SEPARATORS).any(str::is_empty) || body.contains(['+', '-']) {
        return None;
    }
    i64::from_str_radix(&body.strip_prefix(prefix)?.replace(SEPARATORS, ""), radix).ok()
}

fn float(body: &str) -> Option<f64> {
    let (whole, rest) = body.split_once('.')?;
    if whole.is_empty() && ["inf", "nan"].iter().any(|word| rest.eq_ignore_ascii_case(word)) {
        return rest.parse().ok();
    }
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let whole = whole.replace(SEPARATORS, "");
    let valid = is_digits(&whole) && is_digits(fraction) && exponent.starts_with(['+', '-']);
    format!("{whole}.{fraction}e{exponent}").parse().ok().filter(|_| valid)
}

/// Hours, minutes and perhaps seconds: `1:30` is 5400.
fn base_sixty(body: &str) -> Option<i64> {
    let (hours, rest) = body.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let part = |text: &str| {
        text.parse::<i64>().ok().filter(|part| *part < 60 && text.len() <= 2 && is_digits(text))
    };
    let hours: u32 = hours.replace('_', "").parse().ok()?;
    Some(i64::from(hours) * 3600 + part(minutes)? * 60 + part(seconds)?)
}
