//! `git_info`: what the runner fetches, from where, and with which login. Only the depth is the file's to say.

use anyhow::{Context as _, Result, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::{Value, json};

use super::variables::{Variable, Variables, add};
use crate::secrets::{Granted, Login};
use crate::source::Context;

const DEPTH: u32 = 20;
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The variables are expanded already, so the password that is added here gets into no other.
pub fn git_info(
    run: i64,
    context: &Context,
    secrets: &Granted,
    variables: &mut Variables,
) -> Result<Value> {
    let (tag, branch) = (context.get("CI_COMMIT_TAG"), context.get("CI_COMMIT_BRANCH"));
    let repository = context.get("CI_REPOSITORY_URL");
    if repository.is_none() {
        add(variables, Variable::new("GIT_STRATEGY", "none"));
    }
    let setting = |name| variables.get(name).map(|it: &Variable| it.value.trim());
    let depth = setting("GIT_DEPTH").and_then(|depth| depth.parse().ok()).unwrap_or(DEPTH);
    let commit = context.get("CI_COMMIT_SHA");
    if !matches!(setting("GIT_STRATEGY"), Some("none" | "empty")) {
        commit
            .context("the run's context has CI_REPOSITORY_URL but no CI_COMMIT_SHA to check out")?;
    }

    // The commit itself is fetched, since its branch may have moved on.
    let mut refspecs = Vec::from_iter(commit.map(|sha| format!("+{sha}:refs/pipelines/{run}")));
    refspecs.extend(match (context.get("CI_MERGE_REQUEST_REF_PATH"), tag, branch) {
        (Some(path), ..) => Some(format!("+{path}:{path}")),
        (_, Some(tag), _) => Some(format!("+refs/tags/{tag}:refs/tags/{tag}")),
        (.., branch) => branch.map(|it| format!("+refs/heads/{it}:refs/remotes/origin/{it}")),
    });
    let repo_url = match (repository, &secrets.clone) {
        (Some(repository), Some(login)) => with_login(repository, login, variables)?,
        _ => repository.unwrap_or_default().to_owned(),
    };
    Ok(json!({
        "repo_url": repo_url,
        "repo_object_format": if commit.is_some_and(|sha| sha.len() == 64) { "sha256" } else { "sha1" },
        "ref": context.get("CI_COMMIT_REF_NAME").or(tag).or(branch).unwrap_or_default(),
        "ref_type": if tag.is_some() { "tag" } else { "branch" },
        "sha": commit.unwrap_or(NO_COMMIT),
        "before_sha": context.get("CI_COMMIT_BEFORE_SHA").unwrap_or(NO_COMMIT),
        "refspecs": refspecs,
        "depth": depth,
    }))
}

/// A runner masks only the values of variables, so each spelling of the password becomes one.
fn with_login(repository: &str, login: &Login, variables: &mut Variables) -> Result<String> {
    let [username, password] =
        [&login.username, &login.password].map(|it| utf8_percent_encode(it, RESERVED).to_string());
    let mut url = Url::parse(repository).context("CI_REPOSITORY_URL is no URL")?;
    url.set_username(&username)
        .and_then(|()| url.set_password(Some(&password)))
        .map_err(|()| anyhow!("CI_REPOSITORY_URL cannot take a login"))?;
    add(variables, Variable::secret("CI_REPOSITORY_PASSWORD", &login.password));
    if password != login.password {
        add(variables, Variable::secret("CI_REPOSITORY_PASSWORD_IN_URL", password));
    }
    Ok(url.into())
}
