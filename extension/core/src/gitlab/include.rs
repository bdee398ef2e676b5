//! Merges included files, which come from the context's `files`, under the including one.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use sha2::{Digest, Sha256};

use super::extends::merge_documents;
use super::header::{self, File};
use super::inputs::{self, Given};
use super::location::{self, Location, Repository, Spelling};
use super::request::Request;
use super::rules::{self, Owner};
use super::value::{ENTRY_BYTES, Map, Value};
use super::variables::Layers;
use super::{interpolation, limits};
use crate::error::{Error, Result, quote};
use crate::missing::MissingFile;

/// The whole configuration as one document.
pub fn merged(workflow: &str, request: &Request) -> Result<Value> {
    let (document, sought) = Includer::run(workflow, Spelling::Bare, request);
    // Report a missing file first, since it may have caused the other errors.
    sought.into_iter().find_map(|sought| sought.error).map_or(document, Err)
}

/// The names that `files` lacks, and every wildcard: only the submitter knows which other files match one.
pub fn needed(workflow: &str, request: &Request) -> Result<Vec<String>> {
    let (document, sought) = Includer::run(workflow, Spelling::Bare, request);
    document?;
    let names = sought.iter().filter_map(|Sought { location, found, .. }| {
        let name = location.needed_name();
        let serves = found.is_some_and(|(spelling, key)| spelling < Spelling::Bare || key == name);
        (!serves).then_some(name)
    });
    Ok(IndexSet::<_>::from_iter(names).into_iter().collect())
}

/// The same files in their parts. A name without a ref counts as supplied, unless it may well hold
/// the file of another ref: when it would serve for two, or when what it holds is refused.
pub fn missing(workflow: &str, request: &Request) -> Result<Vec<MissingFile>> {
    let (mut document, mut sought) = Includer::run(workflow, Spelling::WithoutRef, request);
    let mut served = HashMap::new();
    let serves_two = sought.iter().any(|sought| {
        let name = sought.location.name();
        sought.found.is_some_and(|(_, key)| *served.entry(key).or_insert(name.clone()) != name)
    });
    let is_inexact = |sought: &Sought| sought.found.is_some_and(|it| it.0 != Spelling::Exact);
    if serves_two || document.is_err() && sought.iter().any(is_inexact) {
        (document, sought) = Includer::run(workflow, Spelling::Exact, request);
    }
    document?;
    let files = sought.iter().filter(|it| it.found.is_none()).map(|it| it.location.to_missing());
    Ok(IndexSet::<_>::from_iter(files).into_iter().collect())
}

/// A file or a wildcard that was looked for.
struct Sought<'a> {
    location: Location,
    /// Its name in `files`. A wildcard has none.
    found: Option<(Spelling, &'a str)>,
    /// Set if the pipeline cannot be planned without it.
    error: Option<Error>,
}

/// The text of a file, and where it stands.
#[derive(Default)]
struct Supplied<'a> {
    text: &'a str,
    /// Its name in `files`. The submitted file has none.
    name: Option<&'a str>,
    home: Option<Rc<Repository>>,
    is_component: bool,
}

struct Includer<'a> {
    request: &'a Request<'a>,
    /// The least exact names that are taken.
    loosest: Spelling,
    inclusions: usize,
    included: HashSet<&'a str>,
    sought: Vec<Sought<'a>>,
}

impl<'a> Includer<'a> {
    fn run(
        workflow: &'a str,
        loosest: Spelling,
        request: &'a Request<'a>,
    ) -> (Result<Value>, Vec<Sought<'a>>) {
        let mut includer =
            Self { request, loosest, inclusions: 0, included: HashSet::new(), sought: Vec::new() };
        let given = Given { inputs: request.inputs.as_ref(), blame: Error::of_caller };
        let document = includer.file(&Supplied { text: workflow, ..Supplied::default() }, given);
        (document, includer.sought)
    }

    fn file(&mut self, file: &Supplied, given: Given) -> Result<Value> {
        let document = self.content(file, given)?;
        let mut merged = Map::new();
        for entry in self.entries(&document)? {
            self.entry(entry, file.home.as_ref(), &mut merged)
                .map_err(|error| entry.origin.locate(error))?;
        }
        merge_documents(&mut merged, &document, self.request.budget)?;
        merged.shift_remove("include");
        Ok(document.with_map(merged))
    }

    /// What follows a file's header, with the inputs substituted.
    fn content(&mut self, file: &Supplied, given: Given) -> Result<Value> {
        let File { spec, body } = File::read(file.text, file.name, self.request.budget)?;
        let content = match spec {
            None => inputs::bind(&Map::new(), given, self.request).map(|_| body)?,
            Some(spec) => {
                let Some(declared) = self.declared_inputs(&spec, file)? else {
                    return Ok(body.with_map(Map::new()));
                };
                let scope = interpolation::Scope {
                    inputs: inputs::bind(&declared, given, self.request)?,
                    component: file.home.as_ref().and_then(|home| home.component.as_ref()),
                    fields: header::component_fields(&spec)?,
                    request: self.request,
                };
                scope.apply(&body)?
            }
        };
        content.map("invalid configuration format: the file")?;
        Ok(content)
    }

    /// Those of `spec:include`, then of `spec:inputs`. `None` while one of the files is missing.
    fn declared_inputs(&mut self, spec: &Value, file: &Supplied) -> Result<Option<Map>> {
        if let Some(include) = spec.get("include").filter(|_| file.is_component) {
            return Err(include.error(
                "a component cannot use `spec:include`; define its inputs in `spec:inputs`",
            ));
        }
        let (request, mut declared, mut is_complete) = (self.request, Map::new(), true);
        for entry in self.entries(spec)? {
            let mut read = || -> Result<()> {
                let keys = &location::SPEC_INCLUDE;
                let locations = Location::parse(entry, keys, file.home.as_ref(), request)?;
                for location in locations {
                    if location.is_wildcard() {
                        return Err(Error::invalid(format!(
                            "spec:include takes no wildcard; found {}. Name each file",
                            quote(&location.name())
                        )));
                    }
                    match self.supply(location, entry)? {
                        Some(Supplied { text, name, .. }) => {
                            let shared = header::shared_inputs(text, name, request.budget)?;
                            header::declare(&mut declared, &shared, request.budget)?;
                        }
                        None => is_complete = false,
                    }
                }
                Ok(())
            };
            read().map_err(|error| entry.origin.locate(error))?;
        }
        header::declare(&mut declared, spec, request.budget)?;
        Ok(is_complete.then_some(declared))
    }

    /// The entries of the `include` of a file or a header.
    fn entries<'v>(&self, owner: &'v Value) -> Result<Vec<&'v Value>> {
        let Some(includes) = owner.get("include") else { return Ok(Vec::new()) };
        includes.charge(0, self.request.budget)?;
        let is_list = includes.as_list().is_some();
        let mut entries = if is_list { includes.flattened("include")? } else { vec![includes] };
        entries.retain(|entry| !entry.is_null());
        Ok(entries)
    }

    fn entry(
        &mut self,
        entry: &Value,
        home: Option<&Rc<Repository>>,
        merged: &mut Map,
    ) -> Result<()> {
        let request = self.request;
        let locations = Location::parse(entry, &location::INCLUDE, home, request)?;
        if let Some(mut rules) =
            entry.read("rules", |it| rules::parse(it, Owner::Include, request))?
        {
            rules.iter_mut().for_each(|rule| rule.look_in(home));
            if rules::admitting(&rules, &Layers::of(&request.variables), request)?.is_none() {
                return Ok(());
            }
        }
        for location in locations {
            let is_wildcard = location.is_wildcard();
            for location in self.expand(location)? {
                if is_wildcard
                    && self.find(&location)?.is_some_and(|it| self.included.contains(it.1))
                {
                    continue;
                }
                let Some(file) = self.supply(location, entry)? else { continue };
                self.included.extend(file.name);
                let given = Given { inputs: entry.get("inputs"), blame: Error::of_file };
                let document = self.file(&file, given)?;
                merge_documents(merged, &document, request.budget)?;
            }
        }
        Ok(())
    }

    /// The files that a wildcard matches, or else the file itself.
    fn expand(&mut self, location: Location) -> Result<Vec<Location>> {
        if !location.is_wildcard() {
            return Ok(vec![location]);
        }
        self.request.budget.build(ENTRY_BYTES + 8 * location.name().len())?;
        let matches = location.matches(self.loosest, self.request)?;
        self.sought.push(Sought { location, found: None, error: None });
        Ok(matches)
    }

    /// The best name that a file has in `files`.
    fn find(&self, location: &Location) -> Result<Option<(Spelling, &'a str)>> {
        for (spelling, name) in location.names().filter(|it| it.0 <= self.loosest) {
            self.request.budget.build(2 * name.len())?;
            if let Some((key, _)) = self.request.context.files.get_key_value(&name) {
                return Ok(Some((spelling, key)));
            }
        }
        Ok(None)
    }

    /// Counts an inclusion. A file that is missing is noted, so that the others can be sought too.
    fn supply(&mut self, location: Location, entry: &Value) -> Result<Option<Supplied<'a>>> {
        self.inclusions += 1;
        if self.inclusions > limits::INCLUDES {
            let (limit, name) = (limits::INCLUDES, quote(&location.name()));
            return Err(Error::limit(format!(
                "maximum of {limit} nested includes are allowed, repeats counted; {name} is one more. Does a file include itself?"
            )));
        }
        let found = self.find(&location)?;
        let file = found.and_then(|(spelling, name)| {
            Some(Supplied {
                text: self.request.context.files.get(name)?,
                name: Some(name),
                home: location.repository.clone().filter(|_| spelling != Spelling::Bare),
                is_component: location.is_component(),
            })
        });
        let error = file.is_none().then(|| entry.error(format!(
            "the included file {} does not exist; supply its text under that name in the context's `files`",
            quote(&location.name())
        )));
        if let Some((file, integrity)) = file.as_ref().zip(entry.get("integrity")) {
            self.request.budget.step(file.text.len())?;
            check_integrity(file, integrity)?;
        }
        self.sought.push(Sought { location, found, error });
        Ok(file)
    }
}

fn check_integrity(file: &Supplied, integrity: &Value) -> Result<()> {
    let found = format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(file.text)));
    let expected = integrity.text("integrity")?;
    if **expected == *found {
        return Ok(());
    }
    Err(integrity.error(format!(
        "the included file {} failed integrity check: its text has the hash {found}, and not {}",
        quote(file.name.unwrap_or_default()),
        quote(expected)
    )))
}
