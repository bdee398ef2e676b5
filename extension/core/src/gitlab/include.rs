//! Merges included files, which come from the context's `files`, under the including one.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::extends::merge_documents;
use super::request::Request;
use super::rules::{self, Owner};
use super::value::{Map, Value};
use super::variables::{Expansion, Layers};
use super::{inputs, limits};
use crate::error::{Error, Result, quote};

const SOURCES: [&str; 5] = ["local", "remote", "template", "component", "project"];
const OPTIONS: [&str; 6] = ["file", "ref", "rules", "inputs", "integrity", "cache"];

/// The whole configuration as one document.
pub fn merged(workflow: &str, request: &Request) -> Result<Value> {
    let mut includer = Includer::new(request);
    let document = includer.file(workflow, None, request.inputs.as_ref());
    // Report a missing file first, since it may have caused the other errors.
    includer.missing.into_values().flatten().next().map_or(document, Err)
}

/// The names that `files` lacks, and every wildcard: only the submitter knows which other files match one.
pub fn missing(workflow: &str, request: &Request) -> Result<Vec<String>> {
    let mut includer = Includer::new(request);
    includer.file(workflow, None, request.inputs.as_ref())?;
    Ok(includer.missing.into_keys().collect())
}

struct Includer<'a> {
    request: &'a Request<'a>,
    inclusions: usize,
    included: HashSet<String>,
    /// Each name that `files` lacks, with an error if the pipeline cannot be planned without it.
    missing: IndexMap<String, Option<Error>>,
    /// The other project whose file is being read. Its local includes are that project's.
    project: Option<String>,
}

enum Location {
    Named(String),
    Wildcard(String),
}

impl<'a> Includer<'a> {
    fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            inclusions: 0,
            included: HashSet::new(),
            missing: IndexMap::new(),
            project: None,
        }
    }

    fn file(&mut self, text: &str, name: Option<&str>, given: Option<&Value>) -> Result<Value> {
        let document = inputs::document(text, name, given, self.request)?;
        let mut merged = Map::new();
        if let Some(includes) = document.get("include") {
            includes.charge(0, self.request.budget)?;
            let entries = if includes.as_list().is_some() {
                includes.flattened("include")?
            } else {
                vec![includes]
            };
            for entry in entries {
                self.entry(entry, &mut merged).map_err(|error| entry.origin.locate(error))?;
            }
        }
        merge_documents(&mut merged, &document, self.request.budget)?;
        merged.shift_remove("include");
        Ok(document.with_map(merged))
    }

    fn entry(&mut self, entry: &Value, merged: &mut Map) -> Result<()> {
        let locations = self.locations(entry)?;
        if let Some(rules) =
            entry.read("rules", |rules| rules::parse(rules, Owner::Include, self.request))?
            && rules::admitting(&rules, &Layers::of(&self.request.variables), self.request)?
                .is_none()
        {
            return Ok(());
        }
        for location in locations {
            match location {
                Location::Named(name) => {
                    let name = self.supplied_as(name, entry);
                    self.include(&name, entry, merged)?;
                }
                Location::Wildcard(wildcard) => {
                    let names = self.matching(&wildcard)?;
                    self.missing.entry(wildcard).or_default();
                    for name in names {
                        if !self.included.contains(name) {
                            self.include(name, entry, merged)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A local include of another project's file may also be supplied by its bare path.
    fn supplied_as(&mut self, name: String, entry: &Value) -> String {
        let files = &self.request.context.files;
        let project = self.project.as_ref().filter(|_| entry.get("project").is_none());
        match project.and_then(|project| name.strip_prefix(project)?.strip_prefix(':')) {
            Some(path) if !files.contains_key(&name) && files.contains_key(path) => {
                self.missing.entry(name.clone()).or_default();
                path.to_owned()
            }
            _ => name,
        }
    }

    fn include(&mut self, name: &str, entry: &Value, merged: &mut Map) -> Result<()> {
        self.inclusions += 1;
        if self.inclusions > limits::INCLUDES {
            let (limit, name) = (limits::INCLUDES, quote(name));
            return Err(Error::limit(format!(
                "maximum of {limit} nested includes are allowed, repeats counted; {name} is one more. Does a file include itself?"
            )));
        }
        let Some(text) = self.request.context.files.get(name) else {
            let error = entry.error(format!("the included file {} does not exist; supply its text under that name in the context's `files`", quote(name)));
            self.missing.entry(name.to_owned()).or_default().get_or_insert(error);
            return Ok(());
        };
        self.included.insert(name.to_owned());
        let inner = match entry.get("project") {
            Some(_) => name.split_once(':').map(|(project, _)| project.to_owned()),
            None => self.project.clone().filter(|project| name.starts_with(&format!("{project}:"))),
        };
        let outer = std::mem::replace(&mut self.project, inner);
        let document = self.file(text, Some(name), entry.get("inputs"))?;
        self.project = outer;
        merge_documents(merged, &document, self.request.budget)
    }

    fn locations(&self, entry: &Value) -> Result<Vec<Location>> {
        let expand = |value: &Value| {
            Layers::of(&self.request.variables).expand(
                value.text("an include's location")?,
                Expansion::LOCATION,
                self.request.budget,
            )
        };
        let local = |path: &str| {
            let home = self.project.as_ref().map(|project| format!("{project}:"));
            let name = home.unwrap_or_default() + repository_path(path);
            if name.contains('*') { Location::Wildcard(name) } else { Location::Named(name) }
        };
        if entry.as_text().is_some() {
            let location = expand(entry)?;
            let is_url = location.starts_with("http://") || location.starts_with("https://");
            return Ok(vec![if is_url { Location::Named(location) } else { local(&location) }]);
        }
        entry.as_map().ok_or_else(|| entry.expected("an include", "a hash or a string"))?;
        entry.check_keys("include", &[&SOURCES[..], &OPTIONS[..]].concat())?;
        let mut sources =
            SOURCES.into_iter().filter_map(|source| Some((source, entry.get(source)?)));
        let (Some((source, location)), None) = (sources.next(), sources.next()) else {
            return Err(entry.error(format!(
                "an include needs to match exactly one accessor: {}",
                SOURCES.join(", ")
            )));
        };
        let location = expand(location)?;
        match source {
            "local" => Ok(vec![local(&location)]),
            "project" => {
                let files = entry.get("file").ok_or_else(|| {
                    entry.error("an include with `project` must specify the `file`")
                })?;
                files
                    .one_or_many()
                    .iter()
                    .map(|file| self.in_project(&location, &expand(file)?))
                    .collect()
            }
            _ => Ok(vec![Location::Named(location)]),
        }
    }

    /// A file of another project may be supplied with or without its leading slash.
    fn in_project(&self, project: &str, path: &str) -> Result<Location> {
        self.request.budget.build(project.len() + path.len())?;
        let written = format!("{project}:{path}");
        let supplied = self.request.context.files.contains_key(&written);
        Ok(Location::Named(if supplied {
            written
        } else {
            format!("{project}:{}", repository_path(path))
        }))
    }

    /// The files that match, sorted. The name of a file outside the project has a colon in it, and
    /// matches only a wildcard that has a colon too.
    fn matching(&self, wildcard: &str) -> Result<Vec<&'a str>> {
        let pattern = self.request.patterns.wildcard(wildcard)?;
        let mut names = Vec::new();
        for name in self.request.context.files.keys() {
            if pattern.finds(name, self.request.budget)?
                && name.contains(':') == wildcard.contains(':')
            {
                names.push(name.as_str());
            }
        }
        names.sort_unstable();
        Ok(names)
    }
}

fn repository_path(path: &str) -> &str {
    path.trim_start_matches('/').trim_start_matches("./")
}
