//! `artifacts`: what the runner is to upload, and how long that is kept.

use anyhow::{Error, Result};
use legwork_core::gitlab;
use serde_json::{Value, json};

use super::expansion;
use super::variables::Variables;
use super::written::Written;
use crate::store::Kind;

/// The outer `None` is a text that is no duration, and the inner one is `never`.
pub fn expiry_seconds(expire_in: &str) -> Option<Option<u32>> {
    match expire_in.trim().to_lowercase().as_str() {
        "never" => Some(None),
        words => Some(Some(gitlab::duration_seconds(words).filter(|it| *it > 0.0)?.ceil() as u32)),
    }
}

/// The archive comes last, since a runner that knows only archives lets a later entry win.
pub fn entries(written: &Written, variables: &Variables) -> Result<(Vec<Value>, Option<u32>)> {
    let mut entries = Vec::new();
    for (name, report) in written.mapping()?.get("reports").entries()? {
        let (name, paths) = match name {
            _ if report.is_empty() => continue,
            "coverage_report" => {
                (report.get("coverage_format").text()?.unwrap_or_default(), report.get("path"))
            }
            name => (name.to_owned(), report),
        };
        let kind = Kind::named(&name).map_err(|it| Error::msg(it).context("artifacts:reports"))?;
        entries.push(entry(kind, kind.name, paths.texts()?, "always"));
    }
    let (paths, untracked) = (written.get("paths").texts()?, written.get("untracked").flag()?);
    if !paths.is_empty() || untracked == Some(true) {
        let name = written.get("name").text()?.unwrap_or_else(|| "artifacts".to_owned());
        let mut archive = entry(Kind::ARCHIVE, &name, paths, &written.get("when").when()?);
        archive["untracked"] = untracked.unwrap_or(false).into();
        archive["exclude"] = written.get("exclude").texts()?.into();
        entries.push(archive);
    }
    let expire_in = written.get("expire_in");
    let Some(text) = expire_in.text()? else { return Ok((entries, None)) };
    let seconds = expiry_seconds(&expansion::of_text(&text, variables)?)
        .ok_or_else(|| expire_in.expected("a duration, such as \"1 week\", or never"))?;
    entries.iter_mut().for_each(|entry| entry["expire_in"] = text.as_str().into());
    Ok((entries, seconds))
}

fn entry(kind: Kind, name: &str, paths: Vec<String>, when: &str) -> Value {
    json!({
        "name": name,
        "paths": paths,
        "when": when,
        "artifact_type": kind.name,
        "artifact_format": kind.format,
    })
}
