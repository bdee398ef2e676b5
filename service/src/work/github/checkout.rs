//! `actions/checkout`, done with the git and the git credentials of the runner's machine.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use legwork_core::error::quote;
use serde_json::Value;

use super::{Object, text};
use crate::work::process::Workspace;

/// No credentials are stored and no progress is shown, so the last two change nothing.
pub const INPUTS: [&str; 6] =
    ["ref", "path", "fetch-depth", "fetch-tags", "persist-credentials", "show-progress"];

pub fn is_named_by(step: &Value) -> bool {
    let action = step["uses"].as_str().and_then(|uses| uses.split_once('@'));
    action.is_some_and(|(name, _)| name.eq_ignore_ascii_case("actions/checkout"))
}

/// The repository's address.
pub fn origin(github: &Value) -> anyhow::Result<String> {
    let part = |key: &str| {
        let value = github[key].as_str().filter(|value| !value.is_empty());
        value.with_context(|| format!("actions/checkout needs github.{key} in the run's context"))
    };
    Ok(format!("{}/{}", part("server_url")?.trim_end_matches('/'), part("repository")?))
}

pub struct Checkout {
    folder: PathBuf,
    /// The arguments of each call of git, up to the one that leaves the commit in `FETCH_HEAD`.
    fetches: Vec<Vec<String>>,
    /// The ref that the commit goes by, or nothing.
    name: String,
    has_tags: bool,
}

impl Checkout {
    /// `with` is already evaluated, and `root` is the job's own folder.
    pub fn prepare(with: &Object, github: &Value, root: &Path) -> anyhow::Result<Self> {
        let input = |key: &str| {
            let given = with.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
            given.map(|(_, value)| text(value).trim().to_owned()).unwrap_or_default()
        };
        let (name, commit) = match input("ref") {
            name if name.is_empty() => (text(&github["ref"]), text(&github["sha"])),
            name => (name, String::new()),
        };
        ensure!(
            commit.bytes().all(|digit| digit.is_ascii_hexdigit()),
            "github.sha is {}; expected the hash of a commit",
            quote(&commit)
        );
        // To git, these would be options or patterns, or name a ref to overwrite.
        ensure!(
            !name.starts_with(['-', '+']) && !name.contains([':', '*', '^', ' ', '\n']),
            "the ref is {}; expected a branch, a tag or a commit",
            quote(&name)
        );
        let depth: u32 = match input("fetch-depth").as_str() {
            "" => 1,
            depth => depth.parse().ok().with_context(|| {
                format!("fetch-depth is {}; expected a whole number, or 0 for all", quote(depth))
            })?,
        };
        let has_tags = depth == 0 || input("fetch-tags").eq_ignore_ascii_case("true");
        let wanted = [
            (depth == 0).then_some("+refs/heads/*:refs/remotes/origin/*"),
            has_tags.then_some("+refs/tags/*:refs/tags/*"),
            [&commit, &name, "HEAD"].into_iter().find(|wanted| !wanted.is_empty()),
        ];
        let depth = (depth > 0).then(|| format!("--depth={depth}"));
        let fetch = |wanted| {
            let options = ["fetch", "--quiet", "--no-tags"].into_iter().chain(depth.as_deref());
            options.chain(["--", "origin", wanted]).map(str::to_owned).collect()
        };
        let mut fetches = vec![
            words(["init", "--quiet"]),
            words(["config", "--", "remote.origin.url", &origin(github)?]),
            words(["config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"]),
        ];
        fetches.extend(wanted.into_iter().flatten().map(fetch));
        Ok(Self { folder: folder_within(root, &input("path"))?, fetches, name, has_tags })
    }

    /// The exit code of the first call of git that fails, or 0. `limit` is for each call.
    pub async fn run(
        &self,
        workspace: &mut Workspace,
        limit: Option<Duration>,
    ) -> anyhow::Result<i32> {
        match self.git(&self.fetches, workspace, limit).await? {
            0 => self.git(&self.switches()?, workspace, limit).await,
            code => Ok(code),
        }
    }

    /// The calls that put the fetched commit in the folder, under the name of its branch or tag.
    fn switches(&self) -> std::io::Result<Vec<Vec<String>>> {
        // Only the server knows what a short name stands for.
        let fetched = std::fs::read(self.folder.join(".git/FETCH_HEAD"))?;
        let fetched = String::from_utf8_lossy(&fetched);
        let name_of = |prefix: &str, kind: &str| {
            let is_such = fetched.contains(&format!("\t{kind} '{}' of ", self.name));
            self.name.strip_prefix(prefix).or(is_such.then_some(&self.name))
        };
        let label = |name: String| words(["update-ref", "--", &name, "HEAD"]);
        let mut calls = vec![words(["checkout", "--quiet", "--force", "--detach", "FETCH_HEAD"])];
        if let Some(branch) = name_of("refs/heads/", "branch") {
            let local = format!("refs/heads/{branch}");
            calls.push(label(format!("refs/remotes/origin/{branch}")));
            calls.extend([label(local.clone()), words(["symbolic-ref", "HEAD", &local])]);
        } else if let Some(tag) = name_of("refs/tags/", "tag").filter(|_| !self.has_tags) {
            calls.push(label(format!("refs/tags/{tag}")));
        }
        Ok(calls)
    }

    async fn git(
        &self,
        calls: &[Vec<String>],
        workspace: &mut Workspace,
        limit: Option<Duration>,
    ) -> anyhow::Result<i32> {
        for arguments in calls {
            let mut git = workspace.command("git");
            git.args(arguments).current_dir(&self.folder).env("GIT_TERMINAL_PROMPT", "0");
            git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
            let code = workspace.run(git, limit).await?;
            if code != 0 {
                return Ok(code);
            }
        }
        Ok(0)
    }
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

/// Makes the folder. An earlier checkout may have brought links, so each part is checked.
fn folder_within(root: &Path, path: &str) -> anyhow::Result<PathBuf> {
    let mut folder = root.to_owned();
    let relative = Path::new(path).strip_prefix(root).unwrap_or(Path::new(path));
    for part in relative.components().filter(|part| *part != Component::CurDir) {
        folder.push(part);
        ensure!(
            matches!(part, Component::Normal(_)) && !folder.is_symlink(),
            "path is {}; expected a folder inside the job's own",
            quote(path)
        );
    }
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", quote(path)))?;
    Ok(folder)
}
