//! What git says of the working copy that a file is in.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context;

pub struct Checkout {
    pub sha: String,
    /// The branch, else a tag of the commit, in full.
    pub reference: Option<String>,
    /// The remote `origin`, as its server and the repository's name there.
    pub origin: Option<(String, String)>,
}

impl Checkout {
    pub fn of(folder: &Path) -> anyhow::Result<Self> {
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            let output = git.args(arguments).current_dir(folder).stdin(Stdio::null()).output();
            let output = output.context("--from-checkout cannot run git")?;
            let text = String::from_utf8_lossy(&output.stdout);
            anyhow::Ok(text.lines().next().filter(|_| output.status.success()).map(str::to_owned))
        };
        let sha = git(&["rev-parse", "--verify", "HEAD"])?.with_context(|| {
            format!("--from-checkout found no git repository with a commit in {}", folder.display())
        })?;
        let tag = || git(&["for-each-ref", "--points-at=HEAD", "--format=%(refname)", "refs/tags"]);
        Ok(Self {
            sha,
            reference: git(&["symbolic-ref", "HEAD"])?.map_or_else(tag, |it| Ok(Some(it)))?,
            origin: git(&["config", "remote.origin.url"])?.as_deref().and_then(split_address),
        })
    }
}

/// A password or a token in the address is left out, since every job can read the context.
fn split_address(address: &str) -> Option<(String, String)> {
    let address = address.trim_end_matches('/');
    let address = address.strip_suffix(".git").unwrap_or(address);
    let (server, path) = match (address.split_once("://"), address.split_once(':')) {
        (Some((scheme, rest)), _) => {
            let (host, path) = rest.split_once('/')?;
            let host = if scheme == "ssh" { host } else { host.rsplit('@').next()? };
            (format!("{scheme}://{host}"), path)
        }
        (None, Some((host, path))) => (format!("ssh://{host}"), path.trim_start_matches('/')),
        (None, None) => ("file://".to_owned(), address.strip_prefix('/')?),
    };
    Some(match path.rmatch_indices('/').nth(1) {
        Some((at, _)) => (format!("{server}/{}", &path[..at]), path[at + 1..].to_owned()),
        None => (server, path.to_owned()),
    })
}
