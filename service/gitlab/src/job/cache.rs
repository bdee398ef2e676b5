//! `cache`. The runner keeps caches by itself, and needs only each one's key as a string.

use anyhow::Result;
use serde_json::{Value, json};

use super::number_for;
use super::written::Written;
use crate::source::Context;

/// Where some refs get secrets of their own, their caches are kept from other refs, as in GitLab.
/// Otherwise a merge request could leave code in a cache for a deploy to run.
pub fn entries(
    written: &Written,
    context: &Context,
    is_protected: Option<bool>,
) -> Result<Vec<Value>> {
    let entry = |cache: &Written| {
        let suffix = match (is_protected, cache.mapping()?.get("unprotect").flag()?) {
            (None, _) => "",
            (Some(true), None | Some(false)) => "-protected",
            (Some(_), _) => "-non_protected",
        };
        let fallback_keys = cache.get("fallback_keys").texts()?.into_iter().map(|key| key + suffix);
        Ok(json!({
            "key": key(&cache.get("key"), context)? + suffix,
            "paths": cache.get("paths").texts()?,
            "untracked": cache.get("untracked").flag()?.unwrap_or(false),
            "policy": cache.get("policy").text()?.as_deref().unwrap_or("pull-push"),
            "when": cache.get("when").when()?,
            "fallback_keys": Vec::from_iter(fallback_keys),
        }))
    };
    written.items().iter().filter(|cache| !cache.is_empty()).map(entry).collect()
}

fn key(written: &Written, context: &Context) -> Result<String> {
    if !written.is_mapping() {
        return Ok(written.text()?.unwrap_or_else(|| "default".to_owned()));
    }
    // The gateway cannot read the files. The commit stands in for them, so the cache is never stale.
    let files = [written.get("files").texts()?, written.get("files_commits").texts()?].concat();
    let commit = context.get("CI_COMMIT_SHA").unwrap_or_default();
    let prefix = written.get("prefix").text()?.map(|prefix| prefix + "-").unwrap_or_default();
    Ok(format!("{prefix}{:014x}", number_for(&format!("{commit}\n{}", files.join("\n")))))
}
