//! Reads the file of secrets. Any text in it may be a secret, even a key or a stray word, so a
//! message gives a line and column and never quotes what stands there.

use std::collections::HashSet;

use anyhow::{Error, Result, anyhow, ensure};
use globset::{Glob, GlobSet};
use legwork_core::budget::Budget;
use legwork_core::error::Kind;
use legwork_core::yaml::{self, Content, Node, Style};
use reqwest::Url;

use super::{Login, Rule, Rules, SecretValue, normalized};

const VALUES: usize = 500_000;

pub fn parse(bytes: &[u8]) -> Result<Rules> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "it is not UTF-8 text; save it as UTF-8");
    let documents = yaml::parse(&text, VALUES, &Budget::default()).map_err(|error| match error
        .problems
        .first()
        .and_then(|problem| problem.at)
    {
        Some(at) if error.kind != Kind::Limit => anyhow!(
            "line {}, column {}: invalid YAML; look for a tab, a no-break space, a code fence, \
                 a comment that does not start with #, or punctuation that needs quotes",
            at.line,
            at.column
        ),
        _ => anyhow!("{error}"),
    })?;
    let mut documents = documents.iter().filter(|document| !is_absent(document));
    let (Some(projects), second) = (documents.next(), documents.next()) else {
        return Ok(Rules::new());
    };
    if let Some(second) = second {
        return Err(expected(second, "one YAML document, and this is a second"));
    }
    let project = |(name, key, rules): (&str, &Node, &Node)| {
        let owner = name.strip_suffix("/*");
        if owner.map_or(name.contains('*'), |owner| owner.contains(['*', '/'])) {
            return Err(expected(key, "a project's name, or OWNER/* for all of an owner's"));
        }
        Ok((name.to_owned(), one_or_many(rules).iter().map(rule).collect::<Result<_>>()?))
    };
    entries(projects, "projects, each with a list of rules")?.into_iter().map(project).collect()
}

fn rule(node: &Node) -> Result<Rule> {
    const KEYS: &str = "refs, repository, variables, files or clone";
    let mut rule = Rule::default();
    for (name, key, value) in entries(node, &format!("a rule, with {KEYS}"))? {
        match name {
            "refs" => rule.refs = Some(refs(value)?),
            "repository" => rule.repository = Some(normalized(text(value)?)),
            "variables" | "files" => rule.variables.extend(variables(value, name == "files")?),
            "clone" => rule.clone = Some(login(value)?),
            _ => return Err(expected(key, KEYS)),
        }
    }
    let url = rule.repository.as_deref().and_then(|url| Url::parse(url).ok());
    if rule.clone.is_some() && !url.is_some_and(|url| matches!(url.scheme(), "http" | "https")) {
        let advice = "a repository beside clone: the http(s) URL that the password may be sent to";
        return Err(expected(node, advice));
    }
    Ok(rule)
}

fn refs(node: &Node) -> Result<GlobSet> {
    let pattern = |node| {
        let pattern = Some(text(node)?)
            .filter(|it| it.starts_with("refs/heads/") || it.starts_with("refs/tags/"));
        pattern.and_then(|pattern| Glob::new(pattern).ok()).ok_or_else(|| {
            expected(node, "refs/heads/NAME or refs/tags/NAME, where * stands for any text")
        })
    };
    let patterns = one_or_many(node).iter().map(pattern).collect::<Result<Vec<_>>>()?;
    GlobSet::new(patterns).map_err(|_| expected(node, "fewer or shorter patterns"))
}

fn variables(node: &Node, is_file: bool) -> Result<Vec<(String, SecretValue)>> {
    let variable = |(name, key, value): (&str, &Node, &Node)| {
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(expected(key, "a name of ASCII letters, digits and _"));
        }
        Ok((name.to_owned(), SecretValue { text: text(value)?.to_owned(), is_file }))
    };
    entries(node, "NAME: value")?.into_iter().map(variable).collect()
}

fn login(node: &Node) -> Result<Login> {
    const KEYS: &str = "username and password";
    match entries(node, KEYS)?[..] {
        [("username", _, username), ("password", _, password)]
        | [("password", _, password), ("username", _, username)] => {
            Ok(Login { username: text(username)?.to_owned(), password: text(password)?.to_owned() })
        }
        _ => Err(expected(node, KEYS)),
    }
}

/// Each key's text, the key, and its value.
fn entries<'a>(node: &'a Node, what: &str) -> Result<Vec<(&'a str, &'a Node, &'a Node)>> {
    let entries = match &node.content {
        Content::Mapping(entries) => &entries[..],
        _ if is_absent(node) => &[],
        _ => return Err(expected(node, what)),
    };
    let mut seen = HashSet::new();
    let entry = |(key, value): &'a (Node, Node)| match text(key)? {
        name if seen.insert(name) => Ok((name, key, value)),
        _ => Err(expected(key, "each key once, and this one is repeated")),
    };
    entries.iter().map(entry).collect()
}

fn one_or_many(node: &Node) -> &[Node] {
    match &node.content {
        Content::Sequence(items) => items,
        _ => std::slice::from_ref(node),
    }
}

/// As it was written, so that `0123` and `no` stay what they are.
fn text(node: &Node) -> Result<&str> {
    match &node.content {
        Content::Scalar { text, .. }
            if !text.is_empty() && node.tag.as_deref().is_none_or(|tag| tag == "!!str") =>
        {
            Ok(text)
        }
        _ => Err(expected(node, "some text; put it in quotes if it starts with punctuation")),
    }
}

fn is_absent(node: &Node) -> bool {
    matches!(&node.content, Content::Scalar { text, style: Style::Plain } if text.is_empty())
}

fn expected(node: &Node, what: &str) -> Error {
    anyhow!("line {}, column {}: expected {what}", node.at.line, node.at.column)
}
