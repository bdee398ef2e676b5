//! The folder that called and included files are taken from. Nothing outside it is read.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use globset::GlobBuilder;
use ignore::WalkBuilder;
use legwork_core::error::quote;
use legwork_core::submission::Files;

pub struct Repository {
    pub root: PathBuf,
}

impl Repository {
    /// The nearest folder above `file` that looks like a repository's root, or else the file's own.
    pub fn around(file: &Path) -> std::io::Result<Self> {
        let folder = file
            .parent()
            .filter(|folder| *folder != Path::new(""))
            .unwrap_or(Path::new("."))
            .canonicalize()?;
        let is_root = |above: &&Path| {
            above.join(".git").exists()
                || above.join(".gitlab-ci.yml").exists()
                || folder.starts_with(above.join(".github"))
        };
        Ok(Self { root: folder.ancestors().find(is_root).unwrap_or(&folder).to_owned() })
    }

    /// A file's path from the root.
    pub fn name_of(&self, file: &Path) -> Option<String> {
        Some(file.canonicalize().ok()?.strip_prefix(&self.root).ok()?.to_str()?.to_owned())
    }

    /// The files that a name, or a pattern with `*`, stands for, less those already
    /// `known`: each one's name and real path.
    pub fn find(&self, pattern: &str, known: &Files) -> anyhow::Result<Vec<(String, PathBuf)>> {
        let names =
            if pattern.contains('*') { self.matching(pattern)? } else { vec![pattern.to_owned()] };
        let mut found = Vec::new();
        for name in names.into_iter().filter(|name| !known.contains_key(name)) {
            let Ok(path) = self.root.join(&name).canonicalize() else { continue };
            ensure!(
                path.starts_with(&self.root),
                "{} is outside the repository, {}",
                quote(&name),
                self.root.display()
            );
            found.extend(path.is_file().then_some((name, path)));
        }
        Ok(found)
    }

    /// May give too many: the front end matches them again by its own rules.
    fn matching(&self, pattern: &str) -> anyhow::Result<Vec<String>> {
        let parts: Vec<String> = pattern.split('*').map(globset::escape).collect();
        let deep = pattern.contains("**");
        let glob = parts.join("*").replace("**/", "*").replace("**", "*");
        let glob = GlobBuilder::new(&glob).literal_separator(!deep).build()?.compile_matcher();
        let depth = if deep { usize::MAX } else { pattern.split('/').count() };
        let mut names =
            self.names(WalkBuilder::new(&self.root).standard_filters(false).max_depth(Some(depth)));
        names.retain(|name| glob.is_match(name));
        Ok(names)
    }

    /// Every file that git would not ignore.
    pub fn paths(&self) -> Vec<String> {
        self.names(
            WalkBuilder::new(&self.root)
                .hidden(false)
                .ignore(false)
                .parents(false)
                .require_git(false),
        )
    }

    fn names(&self, walk: &mut WalkBuilder) -> Vec<String> {
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
        let name = |path: &Path| Some(path.strip_prefix(&self.root).ok()?.to_str()?.to_owned());
        entries
            .filter(|entry| !entry.path().is_dir())
            .filter_map(|entry| name(entry.path()))
            .collect()
    }
}
