//! The context's lists of paths, and which of them a `changes` or an `exists` looks at.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value as Json;

use super::patterns::Paths;
use super::value::ENTRY_BYTES;
use crate::budget::Budget;
use crate::error::Result;
use crate::submission::{self, Context, setting, wrong_entry};

const LIST: &str = "a list of paths";

pub struct PathLists<'a> {
    /// `None` when there is no diff.
    changes: Option<Paths<'a>>,
    /// By ref.
    changes_since: Option<HashMap<&'a str, Paths<'a>>>,
    /// All of `paths`, or else the names in `files`.
    all: Rc<Paths<'a>>,
    /// Those that are not `PROJECT:PATH`.
    own: Rc<Paths<'a>>,
    has_paths: bool,
    /// By project and ref, made when first asked for.
    projects: RefCell<HashMap<String, Rc<Paths<'static>>>>,
}

impl<'a> PathLists<'a> {
    pub fn new(context: &'a Context) -> Result<Self> {
        let list = |key| submission::texts(&context.values, key, LIST);
        let paths = list("paths")?;
        let own = paths.as_ref().filter(|paths| paths.iter().any(|path| names_project(path)));
        let own: Option<Vec<_>> =
            own.map(|paths| paths.iter().copied().filter(|it| !names_project(it)).collect());
        let has_paths = paths.is_some();
        let names = || context.files.keys().map(String::as_str).collect();
        let all = Rc::new(Paths::new(paths.unwrap_or_else(names)));
        Ok(Self {
            changes: list("changes")?.map(Paths::new),
            changes_since: changes_since(context)?,
            own: own.map_or_else(|| all.clone(), |own| Rc::new(Paths::new(own))),
            all,
            has_paths,
            projects: RefCell::default(),
        })
    }

    /// `None` if they are not known.
    pub fn changed(&self, compare_to: Option<&str>) -> Option<&Paths<'a>> {
        match compare_to.zip(self.changes_since.as_ref()) {
            Some((git_ref, lists)) => lists.get(git_ref),
            None => self.changes.as_ref(),
        }
    }

    /// The pipeline's own paths. A glob with a colon is after a path that only looks like another project's.
    pub fn existing(&self, has_colon: bool) -> Rc<Paths<'a>> {
        if has_colon { self.all.clone() } else { self.own.clone() }
    }

    /// The entries `PROJECT:PATH@REF`, or if there is none, `PROJECT:PATH`. The plain paths stand in
    /// for those of the pipeline's own project, and for any project while `paths` names none.
    pub fn existing_in(
        &self,
        project: &str,
        git_ref: Option<&str>,
        is_own: bool,
        budget: &Budget,
    ) -> Result<Rc<Paths<'a>>> {
        budget.step(32 + (project.len() + git_ref.map_or(0, str::len)) / 8)?;
        let (prefix, suffix) = (format!("{project}:"), git_ref.map(|name| format!("@{name}")));
        let entries = if self.has_paths { self.all.starting_with(&prefix) } else { &[] };
        if entries.is_empty() && (is_own || Rc::ptr_eq(&self.own, &self.all)) {
            return Ok(self.own.clone());
        }
        let key = format!("{prefix}{}", suffix.as_deref().unwrap_or_default());
        if let Some(known) = self.projects.borrow().get(&key) {
            return Ok(known.clone());
        }
        let bytes: usize = entries.iter().map(|entry| ENTRY_BYTES + entry.len()).sum();
        budget.build(2 * ENTRY_BYTES + key.len() + bytes)?;
        let paths = entries.iter().filter_map(|entry| entry.strip_prefix(&prefix));
        let at_ref = paths.clone().filter_map(|path| path.strip_suffix(suffix.as_deref()?));
        let mut list: Vec<String> = at_ref.map(str::to_owned).collect();
        if list.is_empty() {
            list.extend(paths.map(str::to_owned));
        }
        let paths = Rc::new(Paths::new(list));
        self.projects.borrow_mut().insert(key, paths.clone());
        Ok(paths)
    }
}

fn changes_since(context: &Context) -> Result<Option<HashMap<&str, Paths<'_>>>> {
    let expected = "a JSON object that maps refs to lists of paths";
    let Some(lists) = setting(&context.values, "changes_since", expected, Json::as_object)? else {
        return Ok(None);
    };
    let lists = lists.iter().filter(|(_, list)| !list.is_null()).map(|(git_ref, list)| {
        let paths: Option<Vec<_>> =
            list.as_array().and_then(|items| items.iter().map(Json::as_str).collect());
        let paths = paths.ok_or_else(|| wrong_entry("changes_since", git_ref, list, LIST))?;
        Ok((git_ref.as_str(), Paths::new(paths)))
    });
    lists.collect::<Result<_>>().map(Some)
}

/// Whether an entry starts like `group/project:`. A file such as `man/Foo::Bar.3` does not.
fn names_project(entry: &str) -> bool {
    let parts = entry.split_once('/').and_then(|(_, rest)| rest.split_once(':'));
    parts.is_some_and(|(project, path)| {
        !path.starts_with(':')
            && project.chars().all(|c| c.is_ascii_alphanumeric() || "/_-.".contains(c))
    })
}
