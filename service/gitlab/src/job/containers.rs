//! `image`, and each of `services`.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::variables::Variable;
use super::written::Written;

pub fn container(written: &Written) -> Result<Value> {
    let name = if written.is_mapping() { written.get("name").text()? } else { written.text()? };
    let name = name.ok_or_else(|| written.expected("a name, or a hash with one"))?;
    let mut container = json!({"name": name});
    if let Some(alias) = written.get("alias").text()? {
        container["alias"] = alias.into();
    }
    for key in ["entrypoint", "command", "pull_policy"] {
        if let Some(list) = written.get(key).if_given() {
            container[key] = list.texts()?.into();
        }
    }
    if let Some(ports) = written.get("ports").if_given() {
        container["ports"] = ports.items().iter().map(port).collect::<Result<_>>()?;
    }
    if let Some(variables) = written.get("variables").if_given() {
        container["variables"] =
            variables.entries()?.iter().map(variable).collect::<Result<_>>()?;
    }
    for executor in ["docker", "kubernetes"] {
        if let Some(options) = written.get(executor).if_given() {
            let option = |(key, value): (&str, Written)| Ok((key.to_owned(), json!(value.text()?)));
            let options: Result<Map<_, _>> = options.entries()?.into_iter().map(option).collect();
            container["executor_opts"][executor] = options?.into();
        }
    }
    Ok(container)
}

fn port(written: &Written) -> Result<Value> {
    let number =
        if written.is_mapping() { written.get("number").text()? } else { written.text()? };
    let number: Option<u16> = number.and_then(|number| number.parse().ok());
    Ok(json!({
        "number": number.ok_or_else(|| written.expected("a port's number, or a hash with one"))?,
        "protocol": written.get("protocol").text()?.as_deref().unwrap_or("http"),
        "name": written.get("name").text()?.as_deref().unwrap_or("default_port"),
    }))
}

fn variable((name, written): &(&str, Written)) -> Result<Value> {
    let value = if written.is_mapping() { written.get("value").text()? } else { written.text()? };
    let raw = written.get("expand").flag()? == Some(false);
    Ok(json!(Variable { raw, ..Variable::new(name, value.unwrap_or_default()) }))
}
