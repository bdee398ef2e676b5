//! `artifacts:reports:dotenv`: finds a job's files and reads their variables.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use globset::GlobBuilder;
use ignore::WalkBuilder;
use legwork_core::error::quote;
use legwork_service::dotenv::Dotenv;
use serde_json::{Map, Value};

use super::Job;

const OUTSIDE: &str = "it leads out of the job's folder; expected a path inside it";

/// `root` has no links in it. The files are read in the order of their names, and a later value wins.
pub fn read(job: &Job, root: &Path, paths: &[String]) -> anyhow::Result<Map<String, Value>> {
    let mut names = BTreeSet::new();
    for path in paths {
        let found = find(root, path).with_context(|| format!("dotenv {}", quote(path)))?;
        if found.is_empty() {
            job.note(format_args!("dotenv {} matches no file", quote(path)));
        }
        names.extend(found.into_iter().map(PathBuf::into_os_string));
    }
    let mut dotenv = Dotenv::default();
    for name in names {
        open(root, Path::new(&name))
            .and_then(|file| dotenv.add(file))
            .with_context(|| format!("dotenv {}", quote(&name.to_string_lossy())))?;
    }
    dotenv.finish().context("dotenv")
}

/// What a path or a pattern names, from the root.
fn find(root: &Path, path: &str) -> anyhow::Result<Vec<PathBuf>> {
    let mut name = PathBuf::new();
    for part in Path::new(path).strip_prefix(root).unwrap_or(Path::new(path)).components() {
        match part {
            Component::Normal(part) => name.push(part),
            Component::CurDir => {}
            Component::ParentDir if name.pop() => {}
            _ => bail!(OUTSIDE),
        }
    }
    if root.join(&name).exists() {
        return Ok(if path.is_empty() { Vec::new() } else { vec![name] });
    }
    let is_plain = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[', '{']);
    let folder = PathBuf::from_iter(name.iter().take_while(is_plain));
    if !root.join(&folder).is_dir() {
        return Ok(Vec::new());
    }
    resolve(root, &folder)?;
    let glob = GlobBuilder::new(&name.to_string_lossy()).literal_separator(true).build()?;
    let glob = glob.compile_matcher();
    let depth = (!path.contains("**")).then(|| name.iter().count() - folder.iter().count());
    let walk = WalkBuilder::new(root.join(folder)).standard_filters(false).max_depth(depth).build();
    let files = walk.flatten().filter(|entry| !entry.path().is_dir());
    let names = files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned()));
    Ok(names.filter(|name| glob.is_match(name)).collect())
}

/// Follows links, but not out of the root.
fn resolve(root: &Path, name: &Path) -> anyhow::Result<PathBuf> {
    let path = root.join(name).canonicalize()?;
    ensure!(path.starts_with(root), OUTSIDE);
    Ok(path)
}

fn open(root: &Path, name: &Path) -> anyhow::Result<File> {
    let path = resolve(root, name)?;
    // Opening a pipe would wait for ever.
    ensure!(path.is_file(), "it is not a file; name a file, or a pattern such as out/*.env");
    Ok(File::open(path)?)
}
