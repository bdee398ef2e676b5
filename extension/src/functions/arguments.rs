//! Arrays that stand side by side, and the defaults that NULL stands for, since drivers send it for an
//! argument that was not given.

use legwork_core::dialect::Dialect;
use legwork_core::error::Error;

use crate::keys::Key;
use crate::pg::Json;
use crate::refusal::{OrRaise, Refusal, raise};

pub type Texts = Vec<Option<String>>;

pub fn dialect_or_default(name: Option<&str>) -> Dialect {
    name.map_or(Dialect::Github, |name| name.parse().or_raise())
}

pub fn json_or_empty(json: Option<Json>) -> String {
    json.map_or_else(|| "{}".to_owned(), |json| json.0)
}

/// The items of an array that has one for each of `count` things, such as tokens. A null array is all nulls.
pub fn beside<T, I: IntoIterator<Item = Option<T>, IntoIter: ExactSizeIterator>>(
    argument: &str,
    items: Option<I>,
    (count, thing): (usize, &str),
) -> impl FnMut() -> Option<T> + use<T, I> {
    let mut items = items.map(I::into_iter);
    if let Some(found) = items.as_ref().map(|items| items.len()).filter(|&found| found != count) {
        raise(Error::invalid(format!(
            "{argument} has {found} items; expected {count}, one for each {thing}"
        )));
    }
    move || items.as_mut()?.next().flatten()
}

/// The runner that must hold a member's token, if the member came with a key.
pub type Holder = Result<Option<String>, Refusal>;

pub fn holders(secrets: Option<Texts>, tokens: usize) -> Vec<Holder> {
    let secrets = std::iter::repeat_with(beside("secrets", secrets, (tokens, "token")));
    let runners = Key::runners(&Vec::from_iter(secrets.take(tokens)), None);
    runners.into_iter().map(|runner| Ok(Some(runner?.name))).collect()
}
