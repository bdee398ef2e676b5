//! A component's address, and what `$[[ component.FIELD ]]` stands for in its files.

use std::collections::HashMap;

use serde::Deserialize;

use super::request::Request;
use super::value::Data;
use crate::error::{Error, Result, quote};
use crate::submission::{Context, entries};

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Name,
    Sha,
    Version,
    Reference,
}

pub const FIELDS: [(&str, Field); 4] = [
    ("name", Field::Name),
    ("sha", Field::Sha),
    ("version", Field::Version),
    ("reference", Field::Reference),
];

pub struct Component {
    address: String,
    pub name: String,
    /// What follows the `@`.
    pub reference: String,
}

/// What a component's reference came to when it was fetched.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release<'a> {
    #[serde(borrow)]
    sha: Option<&'a str>,
    #[serde(borrow)]
    version: Option<&'a str>,
}

/// The context's `components`, by address.
pub fn releases(context: &Context) -> Result<HashMap<&str, Release<'_>>> {
    let expected = "an object with the texts `sha` and `version`";
    entries(&context.values, "components", expected, |release| {
        Release::deserialize(release).ok().filter(|_| release.is_object())
    })
}

impl Component {
    /// The project and the component of `PROJECT/NAME@REFERENCE`.
    pub fn parse(address: &str) -> Option<(String, Self)> {
        let (path, reference) = address.split_once('@')?;
        let (project, name) = path.rsplit_once('/')?;
        let component =
            Self { address: address.into(), name: name.into(), reference: reference.into() };
        Some((project.to_owned(), component))
    }

    pub fn field(&self, field: Field, request: &Request) -> Result<Data> {
        let (release, reference) = (request.releases.get(&*self.address), &*self.reference);
        let unknown = |what: &str| {
            let message = format!(
                "component.{what} cannot be told from the address {}; give its `{what}` under that address in the context's `components`",
                quote(&self.address)
            );
            Error::invalid(message).of_caller()
        };
        let text = match field {
            Field::Name => &*self.name,
            Field::Reference => reference,
            Field::Sha => release
                .and_then(|release| release.sha)
                .or(is_commit(reference).then_some(reference))
                .ok_or_else(|| unknown("sha"))?,
            Field::Version => match (release.and_then(|it| it.version), version_parts(reference)) {
                (Some(version), _) => version,
                (None, Some(3)) => reference,
                (None, Some(1 | 2)) => return Err(unknown("version")),
                (None, _) if reference == "~latest" => return Err(unknown("version")),
                // A branch or a commit has no version.
                (None, _) => return Ok(Data::Null),
            },
        };
        request.budget.build(text.len())?;
        Ok(Data::Text(text.into()))
    }
}

fn is_commit(reference: &str) -> bool {
    matches!(reference.len(), 40 | 64) && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The count of numbers in a reference such as `1.4` or `v1.4.0-rc1`.
fn version_parts(reference: &str) -> Option<usize> {
    let numbers = reference.trim_start_matches('v').split(['-', '+']).next()?;
    let count = numbers.split('.').count();
    let is_version = numbers.split('.').all(|part| part.parse::<u32>().is_ok());
    (is_version && (count == 3 || numbers == reference)).then_some(count)
}
