//! A file's `spec:inputs` header, and what `$[[ inputs.NAME ]]` stands for below it.

use super::request::Request;
use super::value::{Data, Map, Origin, Value, bare};
use super::variables::{Expansion, Layers};
use super::{limits, load, placeholders};
use crate::error::{Error, Result, quote, suggest};
use crate::submission::to_json;

/// Blames whoever gave an input its value.
type OfGiver = fn(Error) -> Error;

/// A file's content, with the `given` inputs substituted. `file` is `None` for the submitted one.
pub fn document(
    text: &str,
    file: Option<&str>,
    given: Option<&Value>,
    request: &Request,
) -> Result<Value> {
    let mut documents = load::documents(text, file, request.budget)?.into_iter();
    let Some(first) = documents.next() else {
        let start = Origin { file: file.map(Into::into), ..Origin::START };
        return Err(start.error("invalid configuration format: the file is empty; it should contain at least one visible job or a keyword"));
    };
    let has_header = first.as_map().is_some_and(|header| header.contains_key("spec"));
    let body = if has_header { documents.next() } else { None };
    if let Some(extra) = documents.next() {
        return Err(extra.error(
            "found another YAML document; a file has one, after an optional `spec:` header",
        ));
    }
    // The submitted file's inputs come from the context, and an included file's from another file.
    let of_giver: OfGiver = if file.is_none() { Error::of_caller } else { Error::of_file };
    let document = match body {
        Some(body) => {
            first.check_keys("the header", &["spec"])?;
            first.read("spec", |spec| spec.check_keys("spec", &["inputs", "description"]))?;
            let inputs = bind(
                first.get("spec").and_then(|spec| spec.get("inputs")),
                given,
                of_giver,
                request,
            )?;
            placeholders::replace(
                &body,
                &|expression| evaluate(expression, &inputs, request),
                request.budget,
            )?
        }
        None => {
            bind(None, given, of_giver, request)?;
            first
        }
    };
    document.map("invalid configuration format: the file")?;
    Ok(document)
}

/// The value of every declared input.
fn bind(
    declared: Option<&Value>,
    given: Option<&Value>,
    of_giver: OfGiver,
    request: &Request,
) -> Result<Map> {
    let none = Map::new();
    let declared = declared.map_or(Ok(&none), |declared| declared.map("spec:inputs"))?;
    let given = given.map_or(Ok(&none), |given| given.map("inputs"))?;
    if let Some((name, value)) = given.iter().find(|(name, _)| !declared.contains_key(*name)) {
        let advice = suggest(name, declared.keys().map(|name| &**name));
        return Err(of_giver(value.error(format!(
            "unknown input arguments: {} is not defined in the file's `spec:inputs`; {advice}",
            bare(name)
        ))));
    }
    let mut bound = Map::new();
    for (name, spec) in declared {
        let what = format!("`{}` input", bare(name));
        if !spec.is_null() {
            spec.check_keys(&what, &["default", "type", "options", "regex", "description"])?;
        }
        spec.read("default", |default| {
            check(default, &format!("{what}: default value"), spec, Error::of_file, request)
        })?;
        let provided = given.get(name).filter(|value| !value.is_null());
        provided
            .map(|value| check(value, &format!("{what}: provided value"), spec, of_giver, request))
            .transpose()?;
        let value = provided.or_else(|| spec.as_map()?.get("default"));
        let value = value.ok_or_else(|| {
            of_giver(spec.error(format!(
                "{what}: required value has not been provided; pass it in `inputs`, or give it a default"
            )))
        })?;
        bound.insert(name.clone(), value.clone());
    }
    Ok(bound)
}

fn check(
    value: &Value,
    what: &str,
    spec: &Value,
    of_giver: OfGiver,
    request: &Request,
) -> Result<()> {
    const TYPES: [(&str, &str); 4] = [
        ("string", "a string"),
        ("number", "a number"),
        ("boolean", "a boolean"),
        ("array", "an array"),
    ];
    let declared = spec
        .read("type", |written| written.choice("an input's type", &TYPES))?
        .unwrap_or("a string");
    let found = match value.data {
        Data::Text(_) => "a string",
        Data::Int(_) | Data::Float(_) => "a number",
        Data::Bool(_) => "a boolean",
        Data::List(_) => "an array",
        _ => "",
    };
    let refuse = |message: String| of_giver(value.error(message));
    if found != declared {
        return Err(refuse(format!("{what} is not {declared}; found {}", value.describe())));
    }
    if let Some(options) = spec.get("options") {
        options.charge(0, request.budget)?;
        value.charge(0, request.budget)?;
        let listed = options.as_list().ok_or_else(|| options.expected("options", "an array"))?;
        let allowed: std::collections::HashSet<String> = listed.iter().map(to_json).collect();
        if let Some(other) =
            value.one_or_many().iter().find(|item| !allowed.contains(&to_json(item)))
        {
            let (other, options) = (other.describe(), bare(&to_json(options)));
            return Err(refuse(format!(
                "{what}, {other}, cannot be used because it is not in the list of allowed options {options}"
            )));
        }
    }
    if let Some(regex) = spec.get("regex") {
        let text = value
            .as_text()
            .ok_or_else(|| regex.error("RegEx validation can only be used with string inputs"))?;
        let source = regex.text("regex")?;
        let pattern =
            request.patterns.regex(source, "").map_err(|error| regex.origin.locate(error))?;
        if !pattern.finds(text, request.budget)? {
            return Err(refuse(format!(
                "{what} does not match required RegEx pattern {}; found {}",
                quote(source),
                quote(text)
            )));
        }
    }
    Ok(())
}

fn evaluate(expression: &str, inputs: &Map, request: &Request) -> Result<Option<Value>> {
    if expression.starts_with("matrix.") || expression.starts_with("count.") {
        return Ok(None);
    }
    let mut parts = expression.split('|').map(str::trim);
    let mut value = access(parts.next().unwrap_or_default(), inputs)?.clone();
    if parts.clone().count() > limits::INPUT_FUNCTIONS {
        return Err(Error::invalid(format!(
            "too many functions in interpolation block {}; the most is {}",
            quote(expression),
            limits::INPUT_FUNCTIONS
        )));
    }
    for function in parts {
        let text = value.as_text().ok_or_else(|| {
            Error::invalid(format!(
                "invalid input type: {} can only be used with string inputs; found {}",
                quote(function),
                value.describe()
            ))
        })?;
        request.budget.build(3 * text.len())?;
        value = value.with(Data::Text(apply(function, text, request)?.into()));
    }
    Ok(Some(value))
}

/// Follows `inputs.NAME`, then any `[0]` and `.key`.
fn access<'a>(path: &str, inputs: &'a Map) -> Result<&'a Value> {
    let unknown = |advice: &str| {
        Error::invalid(format!("unknown interpolation key {}; {advice}", quote(path)))
    };
    let mut steps = path
        .strip_prefix("inputs.")
        .ok_or_else(|| unknown("expected inputs.NAME"))?
        .split(['.', '[']);
    let name = steps.next().unwrap_or_default();
    let input = inputs.get(name).ok_or_else(|| {
        unknown(&format!(
            "unknown input name provided: {}",
            suggest(name, inputs.keys().map(|name| &**name))
        ))
    })?;
    steps.try_fold(input, |value, step| {
        let next = match step.strip_suffix(']') {
            Some(index) => value
                .as_list()
                .zip(index.parse::<usize>().ok())
                .and_then(|(items, index)| items.get(index)),
            None => value.as_map().and_then(|map| map.get(step)),
        };
        next.ok_or_else(|| {
            unknown(&format!("the index or key is out of bounds for {}", value.describe()))
        })
    })
}

fn apply(function: &str, text: &str, request: &Request) -> Result<String> {
    let truncation = || {
        let (offset, length) =
            function.strip_prefix("truncate(")?.strip_suffix(')')?.split_once(',')?;
        Some(
            text.chars()
                .skip(offset.trim().parse().ok()?)
                .take(length.trim().parse().ok()?)
                .collect(),
        )
    };
    match function {
        "expand_vars" => Layers::of(&request.variables).expand(text, Expansion::TAG, request.budget),
        "posix_escape" => Ok(posix_escape(text)),
        _ => truncation().ok_or_else(|| {
            Error::invalid(format!("no function matching {}; expected expand_vars, truncate(offset,length) or posix_escape", quote(function)))
        }),
    }
}

fn posix_escape(text: &str) -> String {
    if text.is_empty() {
        return "''".to_owned();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("'\n'"),
            _ if c.is_ascii_alphanumeric() || "_-.,:+/@".contains(c) => escaped.push(c),
            _ => escaped.extend(['\\', c]),
        }
    }
    escaped
}
