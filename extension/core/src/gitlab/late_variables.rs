//! The variables that a job gets while its run goes on: from dotenv reports, and from `play`.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::limits;
use super::variables::split_word;
use crate::budget;
use crate::error::{Error, Result, quote};
use crate::outputs::{Outputs, as_text};
use crate::stored;
use crate::stored::gitlab::{Variable, Variables};

/// Of two reports with one name, the later wins. An output that cannot be a variable is left out.
pub fn dotenv(reports: &[Outputs]) -> Result<Variables> {
    let mut variables = Variables::new();
    for report in reports {
        for (name, value) in entries(report.text())?.filter(|(name, _)| is_variable_name(name)) {
            variables.insert(name.into(), Variable::new(as_text(value)?));
            budget::within("dotenv variables", variables.len(), limits::DOTENV_VARIABLES)?;
        }
    }
    Ok(variables)
}

/// `object` is the JSON object that `play` was given. Numbers keep their spelling.
pub fn played(object: &str) -> Result<Variables> {
    let variable = |(name, value): (String, &RawValue)| {
        if !is_variable_name(&name) {
            return Err(Error::invalid(format!(
                "variables has the name {}; expected up to {} letters, digits and underscores",
                quote(&name),
                limits::NAME_CHARS
            )));
        }
        if value.get().starts_with(['[', '{']) {
            return Err(Error::invalid(format!(
                "variables gives {} for {}; expected text, a number, true or false",
                quote(value.get()),
                quote(&name)
            )));
        }
        Ok((name.into(), Variable::new(as_text(value)?)))
    };
    entries(object)?.map(variable).collect()
}

/// A null counts as absent.
fn entries(object: &str) -> Result<impl Iterator<Item = (String, &RawValue)>> {
    let entries: IndexMap<String, &RawValue> = stored::read(object)?;
    Ok(entries.into_iter().filter(|(_, value)| value.get() != "null"))
}

pub fn is_variable_name(name: &str) -> bool {
    (1..=limits::NAME_CHARS).contains(&name.len()) && split_word(name).1.is_empty()
}
