//! A job's `trigger`, checked when the file is read. `downstream` acts on it later.

use super::value::Value;
use crate::error::Result;

const COMMON_KEYS: [&str; 2] = ["strategy", "forward"];

pub fn check(trigger: &Value) -> Result<()> {
    if trigger.as_text().is_some() {
        return Ok(());
    }
    trigger.as_map().ok_or_else(|| trigger.expected("trigger", "a project's path or a hash"))?;
    let own_keys: &[&str] = match trigger.get("include") {
        Some(_) => &["include"],
        None => &["project", "branch", "inputs"],
    };
    trigger.check_keys("trigger", &[own_keys, &COMMON_KEYS].concat())?;
    if trigger.get("include").or(trigger.get("project")).is_none() {
        return Err(trigger.error("trigger config must specify either project or include"));
    }
    trigger.read("project", |project| project.text("trigger:project"))?;
    trigger
        .read("strategy", |it| it.choice("trigger:strategy", &[("depend", ()), ("mirror", ())]))?;
    if let Some(forward) = trigger.get("forward") {
        let kinds = ["yaml_variables", "pipeline_variables"];
        forward.check_keys("trigger:forward", &kinds)?;
        kinds.into_iter().try_for_each(|kind| forward.flag(kind).map(drop))?;
    }
    Ok(())
}
