//! The operator's secrets, and which of them a job gets. No type here can be printed.

mod file;

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use globset::GlobSet;
use indexmap::IndexMap;
use parking_lot::Mutex;
use reqwest::Url;

use crate::source::Source;

/// By project, or by `owner/*`.
type Rules = HashMap<String, Vec<Rule>>;

#[derive(Default)]
struct Rule {
    refs: Option<GlobSet>,
    /// As `normalized` gives it. One that ends in `/` stands for all below it.
    repository: Option<String>,
    variables: Vec<(String, SecretValue)>,
    clone: Option<Login>,
}

#[derive(Clone)]
pub struct SecretValue {
    pub text: String,
    /// The runner writes it to a file, and the variable holds that file's path.
    pub is_file: bool,
}

#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

/// What one job gets.
#[derive(Default)]
pub struct Granted {
    pub variables: IndexMap<String, SecretValue>,
    pub clone: Option<Login>,
    /// Whether its ref is one that a rule names. `None` if the project has no such rule.
    pub is_protected: Option<bool>,
}

pub struct Secrets {
    path: Option<PathBuf>,
    loaded: Mutex<(Option<Version>, Arc<Rules>)>,
}

/// A file's inode, size and time of change.
type Version = (u64, u64, i64, i64);

impl Secrets {
    pub fn open(path: Option<PathBuf>) -> anyhow::Result<Self> {
        let loaded = match &path {
            Some(path) => (version(path), Arc::new(read(path)?)),
            None => Default::default(),
        };
        Ok(Self { path, loaded: Mutex::new(loaded) })
    }

    fn rules(&self) -> Arc<Rules> {
        let (known, rules) = &mut *self.loaded.lock();
        if let Some(path) = &self.path
            && let now = version(path)
            && std::mem::replace(known, now) != now
        {
            match read(path) {
                Ok(newer) => {
                    *rules = Arc::new(newer);
                    tracing::info!("read the secrets again");
                }
                Err(error) => {
                    tracing::error!(cause = format!("{error:#}"), "keeping the earlier secrets");
                }
            }
        }
        rules.clone()
    }

    /// A later rule wins, and a project's rules come after its owner's.
    pub fn granted(&self, source: &Source) -> Granted {
        let (rules, mut granted) = (self.rules(), Granted::default());
        let owner = source.project.split_once('/').map(|(owner, _)| format!("{owner}/*"));
        let repository = source.repository.as_deref().map(normalized);
        let names = owner.iter().chain([&source.project]);
        for rule in names.filter_map(|name| rules.get(name)).flatten() {
            let holds = rule.holds(source.verified_ref.as_deref(), repository.as_deref());
            if rule.refs.is_some() {
                *granted.is_protected.get_or_insert(false) |= holds;
            }
            if holds {
                granted.variables.extend(rule.variables.iter().cloned());
                granted.clone = rule.clone.clone().or(granted.clone);
            }
        }
        granted
    }
}

impl Rule {
    fn holds(&self, verified_ref: Option<&str>, repository: Option<&str>) -> bool {
        let covers = |own: &str, other: &str| match own.ends_with('/') {
            true => other.starts_with(own),
            false => own.trim_end_matches(".git") == other.trim_end_matches(".git"),
        };
        self.refs.as_ref().is_none_or(|refs| verified_ref.is_some_and(|it| refs.is_match(it)))
            && self
                .repository
                .as_ref()
                .is_none_or(|own| repository.is_some_and(|it| covers(own, it)))
    }
}

impl Granted {
    /// Whether the text holds one of the secrets. A short one would be found in too many texts.
    pub fn shows_in(&self, text: &str) -> bool {
        const SHORTEST: usize = 8;
        let values = self.variables.values().map(|value| &value.text);
        let mut all = values.chain(self.clone.as_ref().map(|login| &login.password));
        all.any(|secret| secret.trim().len() >= SHORTEST && text.contains(secret.trim()))
    }
}

/// A URL with no login and no `..` in it. Anything else, such as `git@host:name`, stays as it is.
fn normalized(repository: &str) -> String {
    let Ok(mut url) = Url::parse(repository) else { return repository.to_owned() };
    // These fail only for a kind of URL that has no login.
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}

fn version(path: &Path) -> Option<Version> {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

fn read(path: &Path) -> anyhow::Result<Rules> {
    let bytes = std::fs::read(path).map_err(anyhow::Error::new);
    bytes.and_then(|bytes| file::parse(&bytes)).with_context(|| path.display().to_string())
}
