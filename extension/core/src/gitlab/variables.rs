//! Variables: how they are written, which of them wins, and how `$NAME` is expanded.

use std::rc::Rc;

use indexmap::IndexMap;

use super::value::{ENTRY_BYTES, Value, bare};
use crate::budget::{self, Budget};
use crate::error::{Result, quote};
use crate::stored::gitlab::{Forwarded, Inherit, Variable, Variables};

impl Variable {
    pub(super) fn new(value: impl Into<Rc<str>>) -> Self {
        Self { value: value.into(), raw: false }
    }
}

pub fn from_texts(texts: IndexMap<Rc<str>, Rc<str>>) -> Variables {
    texts.into_iter().map(|(name, value)| (name, Variable::new(value))).collect()
}

/// The keys of a variable's long form, at the top level and elsewhere.
pub const TOP_LEVEL_KEYS: &[&str] = &["value", "expand", "description", "options"];
pub const KEYS: &[&str] = &["value", "expand"];

/// The `variables` of a file, a job or a rule.
pub fn parse(owner: &Value, keys: &[&str]) -> Result<Variables> {
    let written = owner.read("variables", |all| {
        all.as_map().ok_or_else(|| all.expected("variables", "a hash of key value pairs"))
    })?;
    written
        .into_iter()
        .flatten()
        .map(|(name, value)| Ok((name.clone(), variable(name, value, keys)?)))
        .collect()
}

fn variable(name: &str, written: &Value, keys: &[&str]) -> Result<Variable> {
    if let Some(value) = written.scalar() {
        return Ok(Variable::new(value));
    }
    let what = format!("variables:{}", bare(name));
    written.as_map().ok_or_else(|| written.expected(&what, "a string or a hash with `value`"))?;
    written.check_keys(&what, keys)?;
    let text = |value: &Value| value.scalar().ok_or_else(|| value.expected(&what, "a string"));
    let value = written.read("value", text)?.unwrap_or_default();
    if let Some(options) = written.get("options")
        && !options.one_or_many().iter().any(|option| option.scalar().as_ref() == Some(&value))
    {
        return Err(options
            .error(format!("{what} value must be present in options; found {}", quote(&value))));
    }
    Ok(Variable { value, raw: written.flag("expand")? == Some(false) })
}

impl Inherit {
    pub(super) fn takes(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }
}

impl From<Forwarded> for Variable {
    fn from(given: Forwarded) -> Self {
        match given {
            Forwarded::Text(value) => Self::new(value),
            Forwarded::Long { value, expand } => Self { value, raw: !expand },
        }
    }
}

/// The context's `predefined`, `forwarded` and `variables`.
pub struct Submitted {
    pub predefined: Variables,
    pub forwarded: Variables,
    pub variables: Variables,
}

/// Every source of a job's variables, from the lowest rank to the highest.
#[derive(Clone, Copy, Default)]
pub struct Layers<'a> {
    /// The context's `predefined`.
    pub predefined: Option<&'a Variables>,
    pub generated: Option<&'a Variables>,
    /// The top-level variables, under those of the matching workflow rule.
    pub global: Option<&'a Variables>,
    /// Limits `global`.
    pub inherit: Option<&'a Inherit>,
    pub job: Option<&'a Variables>,
    pub matrix: Option<&'a Variables>,
    pub rule: Option<&'a Variables>,
    pub dotenv: Option<&'a Variables>,
    /// From the trigger job that started the run.
    pub forwarded: Option<&'a Variables>,
    /// The context's `variables`.
    pub context: Option<&'a Variables>,
    pub played: Option<&'a Variables>,
}

/// How `$NAME` is expanded: whether inside other variables' values too, and whether an unknown name stays.
#[derive(Clone, Copy)]
pub struct Expansion {
    into_values: bool,
    keeps_unknown: bool,
}

impl Expansion {
    pub const TAG: Self = Self { into_values: false, keeps_unknown: true };
    pub const LOCATION: Self = Self { into_values: false, keeps_unknown: false };
    pub const PATH: Self = Self { into_values: true, keeps_unknown: true };
    pub const NAME: Self = Self { into_values: true, keeps_unknown: false };
}

impl<'a> Layers<'a> {
    pub fn of(Submitted { predefined, forwarded, variables }: &'a Submitted) -> Self {
        Self {
            predefined: Some(predefined),
            forwarded: Some(forwarded),
            context: Some(variables),
            ..Self::default()
        }
    }

    fn ranked(&self) -> impl DoubleEndedIterator<Item = (&'a Variables, Option<&'a Inherit>)> {
        let all = [
            (self.predefined, None),
            (self.generated, None),
            (self.global, self.inherit),
            (self.job, None),
            (self.matrix, None),
            (self.rule, None),
            (self.dotenv, None),
            (self.forwarded, None),
            (self.context, None),
            (self.played, None),
        ];
        all.into_iter().filter_map(|(layer, inherit)| Some((layer?, inherit)))
    }

    pub fn get(&self, name: &str) -> Option<&'a Variable> {
        self.ranked().rev().find_map(|(layer, inherit)| {
            layer.get(name).filter(|_| inherit.is_none_or(|inherit| inherit.takes(name)))
        })
    }

    pub fn flatten(&self) -> IndexMap<&'a str, &'a Variable> {
        let taken = |(layer, inherit): (&'a Variables, Option<&'a Inherit>)| {
            layer.iter().filter(move |(name, _)| inherit.is_none_or(|inherit| inherit.takes(name)))
        };
        self.ranked().flat_map(taken).map(|(name, variable)| (&**name, variable)).collect()
    }

    /// About the bytes of a copy of them all.
    pub fn bytes(&self) -> usize {
        self.ranked()
            .flat_map(|(layer, _)| layer)
            .map(|(name, variable)| ENTRY_BYTES + name.len() + variable.value.len())
            .sum()
    }

    pub fn expand(&self, text: &str, how: Expansion, budget: &Budget) -> Result<String> {
        let mut expanded = String::new();
        self.expand_into(&mut expanded, text, how, &mut Vec::new(), budget)?;
        Ok(expanded)
    }

    /// `open` holds the variables being expanded: one that refers to itself stays as written.
    fn expand_into<'t>(
        &self,
        out: &mut String,
        text: &'t str,
        how: Expansion,
        open: &mut Vec<&'t str>,
        budget: &Budget,
    ) -> Result<()>
    where
        'a: 't,
    {
        budget::within("levels of variables within variables", open.len(), budget::DEPTH)?;
        budget.build(text.len())?;
        budget.step(text.len() / 2)?;
        let mut rest = text;
        while let Some(at) = rest.find(['$', '%']) {
            budget.step(4 + open.len())?;
            let (before, from) = rest.split_at(at);
            let (name, length) = mention(from).unwrap_or(("", 1));
            let (written, after) = from.split_at(length);
            out.push_str(before);
            rest = after;
            match self.get(name) {
                _ if name.is_empty() || open.contains(&name) => out.push_str(written),
                Some(variable) if how.into_values && !variable.raw => {
                    open.push(name);
                    self.expand_into(out, &variable.value, how, open, budget)?;
                    open.pop();
                }
                Some(variable) => {
                    budget.build(variable.value.len())?;
                    out.push_str(&variable.value);
                }
                None if how.keeps_unknown => out.push_str(written),
                None => {}
            }
        }
        out.push_str(rest);
        Ok(())
    }
}

/// The name in a leading `$NAME`, `${NAME}` or `%NAME%`, and the length of all that.
pub fn mention(text: &str) -> Option<(&str, usize)> {
    let (open, close) = [("${", "}"), ("$", ""), ("%", "%")]
        .into_iter()
        .find(|(open, _)| text.starts_with(open))?;
    let (name, after) = split_word(text.strip_prefix(open)?);
    let valid = name.starts_with(|c: char| !c.is_ascii_digit()) && after.starts_with(close);
    valid.then_some((name, open.len() + name.len() + close.len()))
}

/// Cuts a text after its leading letters, digits and underscores.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}
