//! `changes` and `exists`: whether any of a list of paths matches some globs or a `regexp`.

use std::rc::Rc;

use super::location::Repository;
use super::patterns::Paths;
use super::request::Request;
use super::value::Value;
use super::variables::{Expansion, Layers};
use crate::error::Result;

pub struct Changes {
    wanted: Wanted,
    compare_to: Option<Rc<str>>,
}

pub struct Exists {
    wanted: Wanted,
    project: Option<Rc<str>>,
    git_ref: Option<Rc<str>>,
    /// Where to look without a `project`, if not in the pipeline's own repository.
    pub home: Option<Rc<Repository>>,
}

enum Wanted {
    Globs(Vec<Rc<str>>),
    Regexp(Rc<str>),
}

impl Changes {
    pub fn parse(value: &Value, request: &Request) -> Result<Self> {
        Ok(Self {
            wanted: Wanted::parse(value, "changes", &["compare_to"], request)?,
            compare_to: value.read("compare_to", |name| name.git_ref("compare_to"))?,
        })
    }

    /// With no diff, everything counts as changed.
    pub fn holds(&self, variables: &Layers, request: &Request) -> Result<bool> {
        let compare_to = expand(self.compare_to.as_ref(), variables, request)?;
        match request.paths.changed(compare_to.as_deref()) {
            Some(changed) => self.wanted.any_in(|_| changed, "", variables, request),
            None => Ok(true),
        }
    }
}

impl Exists {
    pub fn parse(value: &Value, request: &Request) -> Result<Self> {
        let wanted = match value.as_text() {
            Some(glob) => Wanted::Globs(vec![glob.clone()]),
            None => Wanted::parse(value, "exists", &["project", "ref"], request)?,
        };
        Ok(Self {
            wanted,
            project: value.read("project", |project| project.text("exists:project"))?.cloned(),
            git_ref: value.read("ref", |name| name.git_ref("exists:ref"))?,
            home: None,
        })
    }

    pub fn holds(&self, variables: &Layers, request: &Request) -> Result<bool> {
        let project = expand(self.project.as_ref(), variables, request)?;
        let git_ref = expand(self.git_ref.as_ref(), variables, request)?;
        let home = self.home.as_ref().map(|home| (&home.project, &home.git_ref));
        let other = project.as_ref().map(|project| (project, &git_ref)).or(home);
        let other = other.map(|(project, git_ref)| {
            let is_own = request.variable("CI_PROJECT_PATH") == Some(project);
            request.paths.existing_in(project, git_ref.as_deref(), is_own, request.budget)
        });
        let other = other.transpose()?;
        let paths = |glob: &str| {
            other.clone().unwrap_or_else(|| request.paths.existing(glob.contains(':')))
        };
        self.wanted.any_in(paths, "**/*", variables, request)
    }
}

impl Wanted {
    /// `keys` are those that the long form has besides `paths` and `regexp`.
    fn parse(value: &Value, what: &str, keys: &[&str], request: &Request) -> Result<Self> {
        if value.as_map().is_none() {
            return value.texts(what).map(Self::Globs);
        }
        value.check_keys(what, &[&["paths", "regexp"], keys].concat())?;
        match (value.get("paths"), value.get("regexp")) {
            (Some(paths), None) => paths.texts(what).map(Self::Globs),
            (None, Some(regexp)) => {
                let source = regexp.text("regexp")?;
                request.patterns.regexp(source).map_err(|error| regexp.origin.locate(error))?;
                Ok(Self::Regexp(source.clone()))
            }
            (Some(_), Some(regexp)) => Err(regexp.error(format!(
                "{what} config must use exactly one of these keys: paths, regexp; found both"
            ))),
            (None, None) => Err(value.error(format!(
                "{what} config missing required keys: paths; give `paths` or `regexp`"
            ))),
        }
    }

    /// `paths` gives the list for a glob, and `in_folder` completes a glob that ends in a slash.
    fn any_in<'p, P: std::ops::Deref<Target = Paths<'p>>>(
        &self,
        paths: impl Fn(&str) -> P,
        in_folder: &str,
        variables: &Layers,
        request: &Request,
    ) -> Result<bool> {
        request.budget.step(1)?;
        let expand = |text: &str| variables.expand(text, Expansion::PATH, request.budget);
        let globs = match self {
            Self::Globs(globs) => globs,
            Self::Regexp(source) => {
                return paths("").any_found(&expand(source)?, &request.patterns);
            }
        };
        for glob in globs {
            let mut glob = expand(glob)?;
            if glob.ends_with('/') {
                glob.push_str(in_folder);
            }
            if paths(&glob).any_matches(glob, &request.patterns)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn expand(text: Option<&Rc<str>>, variables: &Layers, request: &Request) -> Result<Option<String>> {
    text.map(|text| variables.expand(text, Expansion::PATH, request.budget)).transpose()
}
