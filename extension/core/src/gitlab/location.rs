//! Which file an `include` entry means, and the names that it may have in the context's `files`.

use std::rc::Rc;

use super::component::Component;
use super::request::Request;
use super::value::{ENTRY_BYTES, Value};
use super::variables::{Expansion, Layers};
use crate::error::Result;
use crate::missing::{FileKind, MissingFile};

/// The keys of an entry: those that say where the file is, and the others.
pub struct Keys {
    what: &'static str,
    sources: &'static [&'static str],
    options: &'static [&'static str],
}

pub const INCLUDE: Keys = Keys {
    what: "include",
    sources: &["local", "remote", "template", "component", "project"],
    options: &["file", "ref", "rules", "inputs", "integrity", "cache"],
};

pub const SPEC_INCLUDE: Keys = Keys {
    what: "spec:include",
    sources: &["local", "remote", "project"],
    options: &["file", "ref", "integrity", "cache"],
};

/// Another project, at a ref. A `local` include in one of its files means another of its files.
pub struct Repository {
    pub project: String,
    pub git_ref: Option<String>,
    /// The component that led there.
    pub component: Option<Component>,
}

#[derive(Clone)]
pub struct Location {
    source: Source,
    /// `None` for the pipeline's own repository, and for a file that is in none.
    pub repository: Option<Rc<Repository>>,
    path: String,
}

#[derive(Clone)]
enum Source {
    Local,
    /// With the path as it was written, which may start with a slash.
    Project(String),
    /// With its address.
    Component(String),
    Remote,
    Template,
}

/// How exactly a name in `files` says which file it holds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Spelling {
    Exact,
    WithoutRef,
    /// Another project's file by its path alone, as if it were the pipeline's own.
    Bare,
}

impl Location {
    /// The files that an entry names. `home` is the repository of the file that has the entry.
    pub fn parse(
        entry: &Value,
        keys: &Keys,
        home: Option<&Rc<Repository>>,
        request: &Request,
    ) -> Result<Vec<Self>> {
        let expand_text = |text: &str| {
            Layers::of(&request.variables).expand(text, Expansion::LOCATION, request.budget)
        };
        let expand = |value: &Value| expand_text(value.text("an include's location")?);
        let local = |path: &str| Self {
            source: Source::Local,
            repository: home.cloned(),
            path: repository_path(path),
        };
        let outside = |source, path| Self { source, repository: None, path };
        if entry.as_text().is_some() {
            let text = expand(entry)?;
            let is_url = text.starts_with("http://") || text.starts_with("https://");
            return Ok(vec![if is_url { outside(Source::Remote, text) } else { local(&text) }]);
        }
        let (source, text) = source(entry, keys)?;
        let text = expand(text)?;
        Ok(match source {
            "local" => vec![local(&text)],
            "remote" => vec![outside(Source::Remote, text)],
            "template" => vec![outside(Source::Template, text)],
            "component" => vec![Self::component(text, request)?],
            _ => {
                let files = entry.get("file").ok_or_else(|| {
                    entry.error("an include with `project` must specify the `file`")
                })?;
                let git_ref = entry.read("ref", |name| expand_text(&name.git_ref("ref")?))?;
                let git_ref = git_ref.filter(|name| !name.is_empty());
                let repository = Rc::new(Repository { project: text, git_ref, component: None });
                let file = |file: &Value| {
                    let written = expand(file)?;
                    request.budget.build(ENTRY_BYTES + written.len())?;
                    let (path, repository) = (repository_path(&written), Some(repository.clone()));
                    Ok(Self { source: Source::Project(written), repository, path })
                };
                files.one_or_many().iter().map(file).collect::<Result<_>>()?
            }
        })
    }

    fn component(address: String, request: &Request) -> Result<Self> {
        request.budget.build(4 * address.len())?;
        let Some((project, component)) = Component::parse(&address) else {
            let path = address.clone();
            return Ok(Self { source: Source::Component(address), repository: None, path });
        };
        let path = format!("templates/{}.yml", component.name);
        let git_ref = Some(component.reference.clone());
        let repository = Repository { project, git_ref, component: Some(component) };
        Ok(Self { source: Source::Component(address), repository: Some(repository.into()), path })
    }

    pub fn is_component(&self) -> bool {
        matches!(self.source, Source::Component(_))
    }

    pub fn is_wildcard(&self) -> bool {
        matches!(self.source, Source::Local) && self.path.contains('*')
    }

    /// The file's name in one spelling, if it has one.
    fn spelled(&self, spelling: Spelling, path: &str) -> Option<String> {
        self.affixes(spelling).map(|(before, after)| format!("{before}{path}{after}"))
    }

    /// What stands before and after the path in a name.
    fn affixes(&self, spelling: Spelling) -> Option<(String, String)> {
        let Some(Repository { project, git_ref, component }) = self.repository.as_deref() else {
            return (spelling == Spelling::Exact).then(Default::default);
        };
        let at_ref = || git_ref.as_ref().map(|name| format!("@{name}")).unwrap_or_default();
        match spelling {
            Spelling::Exact => Some((format!("{project}:"), at_ref())),
            Spelling::WithoutRef => component.is_none().then(|| (format!("{project}:"), "".into())),
            Spelling::Bare => {
                let serves = component.is_some() || !self.is_wildcard();
                (matches!(self.source, Source::Local) && serves).then(Default::default)
            }
        }
    }

    /// The name that no other file has.
    pub fn name(&self) -> String {
        match &self.source {
            Source::Component(address) => address.clone(),
            _ => self.spelled(Spelling::Exact, &self.path).unwrap_or_default(),
        }
    }

    /// The name that `needed_files` gives, which has no ref.
    pub fn needed_name(&self) -> String {
        let spellings = [Spelling::WithoutRef, Spelling::Bare].into_iter();
        let mut names = spellings.filter_map(|spelling| self.spelled(spelling, &self.path));
        names.next().unwrap_or_else(|| self.name())
    }

    /// Every name that serves for the file, the best first.
    pub fn names(&self) -> impl Iterator<Item = (Spelling, String)> {
        let written = if let Source::Project(path) = &self.source { Some(path) } else { None };
        let others =
            written.into_iter().chain([&self.path]).map(|path| (Spelling::WithoutRef, path));
        let others = others.chain([(Spelling::Bare, &self.path)]);
        let others =
            others.filter_map(|(spelling, path)| Some((spelling, self.spelled(spelling, path)?)));
        [(Spelling::Exact, self.name())].into_iter().chain(others)
    }

    /// The supplied files that a wildcard matches, sorted, in the best spelling that has any.
    pub fn matches(&self, loosest: Spelling, request: &Request) -> Result<Vec<Self>> {
        let pattern = request.patterns.wildcard(&self.path)?;
        let spellings = [Spelling::Exact, Spelling::WithoutRef, Spelling::Bare].into_iter();
        let mut paths = Vec::new();
        for (before, after) in
            spellings.filter(|it| *it <= loosest).filter_map(|it| self.affixes(it))
        {
            for name in request.context.files.keys() {
                request.budget.step(1 + name.len() / 32)?;
                let path = name.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
                // A colon or a ref that is left over marks a file of some other repository.
                if let Some(path) = path
                    && (!path.contains(':') || self.path.contains(':'))
                    && !(path.contains(".yml@") || path.contains(".yaml@"))
                    && pattern.finds(path, request.budget)?
                {
                    paths.push(path);
                }
            }
            if !paths.is_empty() {
                break;
            }
        }
        paths.sort_unstable();
        let file = |path: &str| {
            request.budget.build(ENTRY_BYTES + path.len())?;
            let repository = self.repository.clone();
            Ok(Self { source: Source::Local, repository, path: path.to_owned() })
        };
        paths.into_iter().map(file).collect()
    }

    pub fn to_missing(&self) -> MissingFile {
        let repository = self.repository.as_deref();
        let kind = match (&self.source, repository) {
            (Source::Remote, _) => FileKind::Remote,
            (Source::Template, _) => FileKind::Template,
            (Source::Component(_), _) | (_, Some(Repository { component: Some(_), .. })) => {
                FileKind::Component
            }
            (_, Some(_)) => FileKind::Project,
            (_, None) => FileKind::Local,
        };
        MissingFile {
            name: self.name(),
            kind,
            project: repository.map(|repository| repository.project.clone()),
            git_ref: repository.and_then(|repository| repository.git_ref.clone()),
            path: self.path.clone(),
        }
    }
}

/// The one key of an entry that says where its file is, and that key's value.
fn source<'a>(entry: &'a Value, keys: &Keys) -> Result<(&'static str, &'a Value)> {
    entry.as_map().ok_or_else(|| entry.expected("an include", "a hash or a string"))?;
    entry.check_keys(keys.what, &[keys.sources, keys.options].concat())?;
    let mut sources = keys.sources.iter().filter_map(|key| Some((*key, entry.get(key)?)));
    match (sources.next(), sources.next()) {
        (Some(source), None) => Ok(source),
        _ => Err(entry.error(format!(
            "an include needs to match exactly one accessor: {}",
            keys.sources.join(", ")
        ))),
    }
}

fn repository_path(path: &str) -> String {
    path.trim_start_matches('/').trim_start_matches("./").to_owned()
}
