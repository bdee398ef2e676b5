//! The context's `resource_groups`. In GitLab a group's process mode is a setting of the project.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::error::Result;
use crate::stored::{Concurrency, Order, read_word};
use crate::submission::{Context, setting, wrong_entry};

const MODES: &str = r#""unordered", "oldest_first" or "newest_first""#;

pub struct ResourceGroups<'a>(HashMap<&'a str, Order>);

impl<'a> ResourceGroups<'a> {
    pub fn read(context: &'a Context) -> Result<Self> {
        const KEY: &str = "resource_groups";
        let entry = |(name, mode): (&'a String, &Json)| match mode.as_str().map(read_word) {
            Some(Ok(order)) => Ok((name.as_str(), order)),
            _ => Err(wrong_entry(KEY, name, mode, MODES)),
        };
        let groups = setting(&context.values, KEY, "a JSON object", Json::as_object)?;
        groups.into_iter().flatten().map(entry).collect::<Result<_>>().map(Self)
    }

    /// How a job asks for the group of this name, which is expanded.
    pub fn concurrency(&self, group: String) -> Concurrency {
        let order = self.0.get(group.as_str()).copied().unwrap_or_default();
        Concurrency { group, order, ..Concurrency::default() }
    }
}
