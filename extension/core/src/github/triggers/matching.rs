//! Holds one event against a file's triggers, and says in a sentence what decided.

use serde_json::Value as Json;

use super::filter::Filter;
use super::on::Trigger;
use super::{Verdict, events};
use crate::budget::Budget;
use crate::error::{Error, Result, quote};
use crate::stored::Context;

const SKIP_INSTRUCTIONS: [&str; 5] =
    ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"];

/// What one condition says about the event.
enum Finding {
    /// The condition does not apply, or needs no mention.
    Nothing,
    Holds(String),
    Fails(String),
}
use Finding::{Fails, Holds, Nothing};

struct Matching<'a> {
    trigger: &'a Trigger,
    github: &'a Json,
    changes: Option<&'a Vec<Json>>,
    budget: &'a Budget,
}

pub fn judge(triggers: &[Trigger], context: &Context, budget: &Budget) -> Result<Verdict> {
    let github = context.get("github").unwrap_or(&Json::Null);
    let event = text(github, "event_name").ok_or_else(|| {
        Error::invalid("the context has no github.event_name; expected text such as \"push\"")
            .of_caller()
    })?;
    let listed = |name: &str| triggers.iter().find(|trigger| trigger.event == name);
    let Some(trigger) = listed(event).or_else(|| listed(events::github_name(event))) else {
        let reason = match triggers {
            [] => "The workflow lists no event under \"on\".".to_owned(),
            _ => format!(
                "The workflow does not run on {}; it lists {}.",
                quote(event),
                list(triggers.iter().map(|trigger| trigger.event.as_str()))
            ),
        };
        return Ok(Verdict { matches: false, reason });
    };
    let changes = context.get("changes").and_then(Json::as_array);
    Matching { trigger, github, changes, budget }.verdict()
}

impl Matching<'_> {
    fn verdict(&self) -> Result<Verdict> {
        let conditions: [fn(&Self) -> Result<Finding>; 6] = [
            |it| Ok(it.deletion()),
            |it| Ok(it.skip_instruction()),
            |it| Ok(it.types()),
            Self::particulars,
            Self::reference,
            Self::paths,
        ];
        let mut reason = format!("The workflow runs on {}", quote(&self.trigger.event));
        let mut held = Vec::new();
        for condition in conditions {
            match condition(self)? {
                Nothing => {}
                Holds(why) => held.push(why),
                Fails(why) => {
                    return Ok(Verdict { matches: false, reason: format!("{reason}, but {why}.") });
                }
            }
        }
        reason.extend(held.iter().flat_map(|why| [", and ", why]));
        if !self.trigger.ignored.is_empty() {
            let keys = list(self.trigger.ignored.iter().map(String::as_str));
            reason += &format!("; ignored, because this event has no such key: {keys}");
        }
        Ok(Verdict { matches: true, reason: reason + "." })
    }

    fn text(&self, path: &str) -> Option<&str> {
        text(self.github, path)
    }

    fn is_true(&self, path: &str) -> bool {
        find(self.github, path) == Some(&Json::Bool(true))
    }

    fn deletion(&self) -> Finding {
        let is_zeros = |commit: &str| commit.bytes().all(|digit| digit == b'0');
        let deletes =
            self.is_true("event.deleted") || self.text("event.after").is_some_and(is_zeros);
        match self.trigger.event == "push" && deletes {
            true => Fails("this push deletes its branch or tag".to_owned()),
            false => Nothing,
        }
    }

    fn skip_instruction(&self) -> Finding {
        let obeys = matches!(self.trigger.event.as_str(), "push" | "pull_request");
        let message = self.text("event.head_commit.message").filter(|_| obeys).unwrap_or_default();
        let trailer = (message.trim_end().lines().next_back())
            .filter(|line| matches!(*line, "skip-checks: true" | "skip-checks:true"));
        let found = SKIP_INSTRUCTIONS.into_iter().find(|words| message.contains(words)).or(trailer);
        found.map_or(Nothing, |words| Fails(format!("the commit's message says {}", quote(words))))
    }

    fn types(&self) -> Finding {
        let Trigger { event, types, .. } = self.trigger;
        let (taken, which) = match types.is_empty() {
            true => (events::named(event).default_types.to_vec(), "default types"),
            false => (types.iter().map(String::as_str).collect(), "types"),
        };
        match self.text("event.action") {
            None if types.is_empty() => Nothing,
            None => lacks("event.action", "types"),
            Some(_) if taken.is_empty() => Nothing,
            Some(action)
                if taken.contains(&action)
                    || taken.contains(&events::github_action(event, action)) =>
            {
                Holds(format!("the action {} is one of its {which}", quote(action)))
            }
            Some(action) => Fails(format!(
                "the action {} is not one of its {which}: {}",
                quote(action),
                list(taken.into_iter())
            )),
        }
    }

    /// The conditions that only one event has.
    fn particulars(&self) -> Result<Finding> {
        if let Some(filter) = self.trigger.filter("workflows") {
            let name = self.text("event.workflow.name").or(self.text("event.workflow_run.name"));
            return self.filtered(filter, "workflow", name, "event.workflow.name");
        }
        let event = self.trigger.event.as_str();
        let action = events::github_action(event, self.text("event.action").unwrap_or_default());
        Ok(match (event, action) {
            ("release", "created" | "edited" | "deleted")
                if self.is_true("event.release.draft") =>
            {
                Fails("the release is a draft".to_owned())
            }
            ("deployment_status", _)
                if self.text("event.deployment_status.state") == Some("inactive") =>
            {
                Fails("the deployment is inactive".to_owned())
            }
            ("workflow_call", _) => {
                Fails("only as a part of the workflow that calls it".to_owned())
            }
            ("schedule", _) => match self.text("event.schedule") {
                Some(cron) if !self.trigger.schedules.iter().any(|entry| entry.is(cron)) => {
                    Fails(format!("none of its entries has the cron {}", quote(cron)))
                }
                _ => Nothing,
            },
            _ => Nothing,
        })
    }

    /// What follows `prefix` in a push's ref.
    fn pushed(&self, prefix: &str) -> Option<&str> {
        let reference = self.text("ref").or(self.text("event.ref"))?;
        reference.strip_prefix(prefix).filter(|_| self.trigger.event == "push")
    }

    fn reference(&self) -> Result<Finding> {
        let (branches, tags) = (self.trigger.filter("branches"), self.trigger.filter("tags"));
        let Some(filter) = branches.or(tags) else { return Ok(Nothing) };
        match self.trigger.event.as_str() {
            "push" => {
                let (kind, name, own) =
                    match (self.pushed("refs/heads/"), self.pushed("refs/tags/")) {
                        (Some(branch), _) => ("branch", branch, branches),
                        (_, Some(tag)) => ("tag", tag, tags),
                        _ => {
                            return Ok(lacks(
                                "ref that starts with refs/heads/ or refs/tags/",
                                filter.key,
                            ));
                        }
                    };
                match own {
                    Some(filter) => self.filtered(filter, kind, Some(name), "ref"),
                    None => Ok(Fails(format!(
                        "{} is a {kind}, and the workflow has only {}",
                        quote(name),
                        quote(filter.key)
                    ))),
                }
            }
            "merge_group" => {
                let key = "event.merge_group.base_ref";
                let name = self.text(key).map(|it| it.strip_prefix("refs/heads/").unwrap_or(it));
                self.filtered(filter, "target branch", name, key)
            }
            "workflow_run" => {
                let key = "event.workflow_run.head_branch";
                self.filtered(filter, "branch", self.text(key), key)
            }
            _ => {
                let key = "event.pull_request.base.ref";
                self.filtered(filter, "base branch", self.text(key).or(self.text("base_ref")), key)
            }
        }
    }

    fn paths(&self) -> Result<Finding> {
        let Some(filter) = self.trigger.filter("paths") else { return Ok(Nothing) };
        let key = quote(filter.key);
        if self.pushed("refs/tags/").is_some() {
            return Ok(Holds(format!("{key} does not apply to a tag")));
        }
        let Some(changes) = self.changes else {
            return Ok(Holds(format!("{key} is not judged, since the context has no changes")));
        };
        for path in changes.iter().filter_map(Json::as_str) {
            if filter.admits(path, self.budget)?.0 {
                return self.filtered(filter, "changed path", Some(path), "changes");
            }
        }
        Ok(Fails(match filter.ignores() {
            _ if changes.is_empty() => format!("it has {key} and no path changed"),
            true => format!("{key} selects every changed path"),
            false => format!("{key} selects no changed path"),
        }))
    }

    /// Judges a name, which the context should have under `github.SOURCE`.
    fn filtered(
        &self,
        filter: &Filter,
        kind: &str,
        name: Option<&str>,
        source: &str,
    ) -> Result<Finding> {
        let Some(name) = name else { return Ok(lacks(source, filter.key)) };
        let (admitted, pattern) = filter.admits(name, self.budget)?;
        let pattern = pattern.map_or("no pattern".to_owned(), quote);
        let why = format!("the {kind} {} matches {pattern} in {}", quote(name), quote(filter.key));
        Ok(if admitted { Holds(why) } else { Fails(why) })
    }
}

fn lacks(fact: &str, key: &str) -> Finding {
    Fails(format!("{} cannot be judged: the context has no github.{fact}", quote(key)))
}

fn find<'a>(github: &'a Json, path: &str) -> Option<&'a Json> {
    path.split('.').try_fold(github, |value, key| value.get(key))
}

/// Forges send empty text for what they do not know.
fn text<'a>(github: &'a Json, path: &str) -> Option<&'a str> {
    find(github, path)?.as_str().filter(|text| !text.is_empty())
}

fn list<'a>(words: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 10;
    let more = if words.len() > SHOWN { " and more" } else { "" };
    words.take(SHOWN).map(quote).collect::<Vec<_>>().join(", ") + more
}
