//! The defaults that NULL stands for, since drivers send it for an argument that was not given.

use legwork_core::dialect::Dialect;

use crate::pg::Json;
use crate::refusal::OrRaise;

pub fn dialect_or_default(name: Option<&str>) -> Dialect {
    name.map_or(Dialect::Github, |name| name.parse().or_raise())
}

pub fn json_or_empty(json: Option<Json>) -> String {
    json.map_or_else(|| "{}".to_owned(), |json| json.0)
}
