//! The flags that describe an event, and the keys of each dialect's context that they stand for.

use std::path::Path;

use anyhow::Context;
use legwork_core::budget::{self, Budget};
use legwork_core::dialect::Dialect;
use legwork_core::yaml;
use serde_json::{Map, Value};

use super::checkout::Checkout;

#[derive(clap::Args)]
#[group(id = "happening")]
pub struct Args {
    /// The event that starts the file, such as push or pull_request. For GitLab, CI_PIPELINE_SOURCE
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// A branch, or a full ref such as refs/tags/v1. For a pull request, the branch that it targets
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The paths that the event changed, relative to the repository's root; may be repeated
    #[arg(long, value_name = "PATH", num_args = 0..)]
    changed: Option<Vec<String>>,
    /// A value for an input that the file declares; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    input: Vec<(String, String)>,
    /// A variable, for GitHub's vars or GitLab's variables; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,
    /// Take the ref, the commit and the repository from the git checkout that the file is in
    #[arg(long)]
    pub from_checkout: bool,
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Args {
    /// Whether it is worth saying if the file would start.
    pub fn describes_an_event(&self) -> bool {
        self.event.is_some()
            || self.reference.is_some()
            || self.changed.is_some()
            || self.from_checkout
    }

    pub fn is_empty(&self) -> bool {
        !self.describes_an_event() && self.input.is_empty() && self.var.is_empty()
    }

    /// What a flag says outranks what the context had.
    pub fn add_to(
        &self,
        context: &mut Map<String, Value>,
        (dialect, text): (Dialect, &str),
        root: &Path,
    ) -> anyhow::Result<()> {
        let checkout = self.from_checkout.then(|| Checkout::of(root)).transpose()?;
        let in_full = |name: &String| match name.starts_with("refs/") {
            true => name.clone(),
            false => format!("refs/heads/{name}"),
        };
        let reference = self.reference.as_ref().map(in_full);
        let facts = Facts { flags: self, reference, checkout };
        let (holder, facts, variables) = match dialect {
            Dialect::Gitlab => ("variables", facts.for_gitlab(context), "variables"),
            _ => ("github", facts.for_github(context), "vars"),
        };
        let facts = facts.into_iter().filter_map(|(name, value)| Some((name, value?.into())));
        extend(context, holder, facts)?;
        extend(
            context,
            variables,
            self.var.iter().map(|(name, value)| (&**name, value.as_str().into())),
        )?;
        let inputs = self.input.iter().map(|(name, value)| {
            // GitHub converts an input's text to its type, and GitLab does not.
            let is_typed = dialect == Dialect::Gitlab && takes_no_text(text, name);
            let typed = is_typed.then(|| serde_json::from_str(value).ok()).flatten();
            (&**name, typed.unwrap_or_else(|| value.as_str().into()))
        });
        extend(context, "inputs", inputs)?;
        if let Some(paths) = &self.changed {
            let paths = paths.iter().map(|path| path.strip_prefix("./").unwrap_or(path));
            context.insert("changes".to_owned(), paths.collect());
        }
        Ok(())
    }
}

struct Facts<'a> {
    flags: &'a Args,
    /// `--ref`, in full.
    reference: Option<String>,
    checkout: Option<Checkout>,
}

type Entries = Vec<(&'static str, Option<String>)>;

impl Facts<'_> {
    fn event(&self, known: Option<&Value>, implied: Option<&str>) -> Option<String> {
        let implied = implied.or(self.flags.describes_an_event().then_some("push"));
        let known = known.and_then(Value::as_str);
        self.flags.event.as_deref().or(known).or(implied).map(str::to_owned)
    }

    /// The ref that the run is for, and the name of the branch that it is to be merged into.
    fn refs(&self, is_request: bool) -> (Option<&str>, Option<String>) {
        let given = self.reference.as_deref();
        let checked_out = self.checkout.as_ref().and_then(|it| it.reference.as_deref());
        match is_request {
            true => (checked_out, given.map(short)),
            false => (given.or(checked_out), None),
        }
    }

    fn sha(&self) -> Option<String> {
        self.checkout.as_ref().map(|checkout| checkout.sha.clone())
    }

    fn for_github(&self, context: &Map<String, Value>) -> Entries {
        let known = context.get("github").and_then(|github| github.get("event_name"));
        let event =
            self.event(known, (!self.flags.input.is_empty()).then_some("workflow_dispatch"));
        let (reference, target) =
            self.refs(event.as_ref().is_some_and(|event| event.starts_with("pull_request")));
        let kind = |name: &str| if name.starts_with("refs/tags/") { "tag" } else { "branch" };
        let (server, repository) = self.checkout.as_ref().and_then(|it| it.origin.clone()).unzip();
        vec![
            ("event_name", event),
            ("ref", reference.map(str::to_owned)),
            ("ref_name", reference.map(short)),
            ("ref_type", reference.map(|name| kind(name).to_owned())),
            ("base_ref", target),
            ("sha", self.sha()),
            ("server_url", server),
            ("repository", repository),
        ]
    }

    fn for_gitlab(&self, context: &Map<String, Value>) -> Entries {
        let source = |key| context.get(key)?.get("CI_PIPELINE_SOURCE");
        let known = source("variables").or_else(|| source("predefined"));
        let mut event = self.event(known, None);
        if event.as_deref() == Some("pull_request") {
            event = Some("merge_request_event".to_owned());
        }
        let is_request = event.as_deref() == Some("merge_request_event");
        let (reference, target) = self.refs(is_request);
        let after =
            |prefix| Some(reference.filter(|_| !is_request)?.strip_prefix(prefix)?.to_owned());
        vec![
            ("CI_PIPELINE_SOURCE", event),
            ("CI_COMMIT_REF_NAME", reference.map(short)),
            ("CI_COMMIT_BRANCH", after("refs/heads/")),
            ("CI_COMMIT_TAG", after("refs/tags/")),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", target),
            ("CI_COMMIT_SHA", self.sha()),
        ]
    }
}

/// Whether a pipeline declares this input with a type other than `string`.
fn takes_no_text(pipeline: &str, input: &str) -> bool {
    let documents = yaml::parse(pipeline, budget::STEPS, &Budget::default()).unwrap_or_default();
    let declared = documents.first().and_then(|header| {
        ["spec", "inputs", input, "type"].into_iter().try_fold(header, |node, wanted| {
            super::entries(node).find(|(key, _)| *key == wanted).map(|(_, value)| value)
        })
    });
    declared.is_some_and(
        |node| matches!(&node.content, yaml::Content::Scalar { text, .. } if &**text != "string"),
    )
}

/// A full ref less its first two parts, such as `refs/heads/`.
fn short(reference: &str) -> String {
    reference.splitn(3, '/').last().unwrap_or_default().to_owned()
}

fn extend<'a>(
    context: &mut Map<String, Value>,
    key: &str,
    entries: impl Iterator<Item = (&'a str, Value)>,
) -> anyhow::Result<()> {
    for (name, value) in entries {
        let holder = context.entry(key).or_insert(Value::Null);
        if holder.is_null() {
            *holder = Map::new().into();
        }
        let holder = holder.as_object_mut();
        holder
            .with_context(|| format!("the context's {key} must be an object"))?
            .insert(name.to_owned(), value);
    }
    Ok(())
}
