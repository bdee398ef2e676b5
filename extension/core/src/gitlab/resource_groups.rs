//! The context's `resource_groups`. In GitLab a group's process mode is a setting of the project.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::error::Result;
use crate::stored::{Concurrency, Order, read_word};
use crate::submission::{Context, entries};

const MODES: &str = r#""unordered", "oldest_first" or "newest_first""#;

pub struct ResourceGroups<'a>(HashMap<&'a str, Order>);

impl<'a> ResourceGroups<'a> {
    pub fn read(context: &'a Context) -> Result<Self> {
        let order = |mode: &Json| read_word(mode.as_str()?).ok();
        entries(&context.values, "resource_groups", MODES, order).map(Self)
    }

    /// How a job asks for the group of this name, which is expanded.
    pub fn concurrency(&self, group: String) -> Concurrency {
        let order = self.0.get(group.as_str()).copied().unwrap_or_default();
        Concurrency { group, order, ..Concurrency::default() }
    }
}
