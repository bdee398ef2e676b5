//! The predefined variables that differ by job, and so cannot come from the context.

use super::environment::{self, Environment};
use super::variables::{Expansion, Layers};
use crate::budget::{self, Budget};
use crate::error::Result;
use crate::stored;
use crate::stored::gitlab::{Identity, Variable, Variables, When};

pub const ENVIRONMENT_NAME: &str = "CI_ENVIRONMENT_NAME";
const SLUG_CHARS: usize = 63;

/// What a job's generated variables are made from.
pub struct Facts<'a> {
    pub identity: &'a Identity,
    pub stage: &'a str,
    pub when: When,
    pub environment: Option<Environment<'a>>,
}

impl Facts<'_> {
    /// Those that rules and tags see. `others` are the job's other variables as of its submission.
    pub fn variables(&self, others: Layers, budget: &Budget) -> Result<Variables> {
        let Identity { name, node, count } = self.identity;
        let mut all = Variables::with_capacity(8);
        set(&mut all, "CI_JOB_NAME", name);
        set(&mut all, "CI_JOB_NAME_SLUG", &name_slug(name));
        set(&mut all, "CI_JOB_GROUP_NAME", group_name(name));
        set(&mut all, "CI_JOB_STAGE", self.stage);
        if matches!(self.when, When::Manual | When::Delayed(_)) {
            set(&mut all, "CI_JOB_MANUAL", "true");
        }
        for (name, number) in [
            ("CI_NODE_INDEX", node.map(|(index, _)| index)),
            ("CI_NODE_TOTAL", Some(node.map_or(1, |(_, total)| total))),
            ("CI_COUNT_INDEX", count.map(|(index, _)| index)),
            ("CI_COUNT_TOTAL", count.map(|(_, total)| total)),
        ] {
            number.into_iter().for_each(|number| set(&mut all, name, &number.to_string()));
        }
        let Some(written) = &self.environment else { return Ok(all) };
        let layers = Layers { generated: Some(&all), ..others };
        let expand = |text: &str| {
            let expanded = layers.expand(text, Expansion::NAME, budget);
            expanded.map(|text| budget::shortened(text, budget::SHORT_NAME_CHARS))
        };
        let (name, tier) = (expand(written.name)?, expand(written.tier.unwrap_or_default())?);
        if name.trim().is_empty() {
            return Ok(all);
        }
        let (action, url) = (written.action.unwrap_or("start"), written.url);
        budget.step(name.len() + (action.len() + url.map_or(0, str::len)) / 64)?;
        let tier = if tier.is_empty() { environment::guess_tier(&name) } else { &tier };
        set(&mut all, ENVIRONMENT_NAME, &name);
        set(&mut all, "CI_ENVIRONMENT_ACTION", action);
        set(&mut all, "CI_ENVIRONMENT_TIER", tier);
        // The runner expands it, so it may use the slug and dotenv.
        url.into_iter().for_each(|url| set(&mut all, "CI_ENVIRONMENT_URL", url));
        Ok(all)
    }
}

/// Adds those that GitLab gives only to the runner.
pub fn add_for_runner(generated: &mut Variables, tags: &[String]) {
    if let Some(name) = generated.get(ENVIRONMENT_NAME) {
        let slug = environment::slug(&name.value);
        set(generated, "CI_ENVIRONMENT_SLUG", &slug);
    }
    let tags = Vec::from_iter(tags.iter().map(stored::write));
    set(generated, "CI_JOB_TAGS", &format!("[{}]", tags.join(", ")));
}

fn set(variables: &mut Variables, name: &str, value: &str) {
    variables.insert(name.into(), Variable::new(value));
}

fn name_slug(name: &str) -> String {
    let slug = String::from_iter(environment::dashed(name).take(SLUG_CHARS));
    slug.trim_matches('-').to_owned()
}

/// A name less up to three suffixes such as `: [a, b]`, ` 1/3` or ` 1 3`. People also write these
/// by hand, to have their jobs grouped.
fn group_name(name: &str) -> &str {
    let mut group = name.trim_end();
    for _ in 0..3 {
        let Some(before) = before_values(group).or_else(|| before_numbers(group)) else { break };
        group = before.trim_end_matches(is_separator);
    }
    group.trim()
}

fn is_separator(c: char) -> bool {
    c == ':' || c.is_ascii_whitespace()
}

fn before_values(name: &str) -> Option<&str> {
    let openings = name.strip_suffix(']')?.match_indices('[');
    openings.filter_map(|(at, _)| name.get(..at)).find(|before| before.ends_with(is_separator))
}

fn before_numbers(name: &str) -> Option<&str> {
    fn strip(text: &str, these: fn(char) -> bool) -> Option<&str> {
        text.ends_with(these).then(|| text.trim_end_matches(these))
    }
    let rest = strip(name, |c| c.is_ascii_digit())?;
    let rest = strip(rest, |c| is_separator(c) || c == '/' || c == '\\')?;
    strip(rest, |c| c.is_ascii_digit()).filter(|before| before.ends_with(is_separator))
}
