//! A file's `spec` header, and the files of inputs that it includes.

use super::component::{self, Field};
use super::load;
use super::value::{ENTRY_BYTES, Map, Origin, Value, bare};
use crate::budget::Budget;
use crate::error::Result;

pub struct File {
    /// `None` without a header. Such a file is not scanned for `$[[ … ]]`.
    pub spec: Option<Value>,
    pub body: Value,
}

impl File {
    /// `name` is `None` for the submitted file.
    pub fn read(text: &str, name: Option<&str>, budget: &Budget) -> Result<Self> {
        let mut documents = load::documents(text, name, budget)?.into_iter();
        let Some(first) = documents.next() else {
            let start = Origin { file: name.map(Into::into), ..Origin::START };
            return Err(start.error("invalid configuration format: the file is empty; it should contain at least one visible job or a keyword"));
        };
        let spec = first.as_map().and_then(|header| header.get("spec")).cloned();
        let body = spec.as_ref().and_then(|_| documents.next());
        if let Some(extra) = documents.next() {
            return Err(extra.error(
                "found another YAML document; a file has one, after an optional `spec:` header",
            ));
        }
        let Some(body) = body else { return Ok(Self { spec: None, body: first }) };
        first.check_keys("the header", &["spec"])?;
        first.read("spec", |spec| {
            spec.check_keys("spec", &["inputs", "include", "component", "description"])
        })?;
        Ok(Self { spec, body })
    }
}

/// The content of a file that `spec:include` names.
pub fn shared_inputs(text: &str, name: Option<&str>, budget: &Budget) -> Result<Value> {
    let File { spec, body } = File::read(text, name, budget)?;
    if let Some(spec) = spec {
        return Err(spec.error("a file of inputs has no `spec:` header; its one key is `inputs`"));
    }
    body.check_keys("a file of inputs", &["inputs"])?;
    Ok(body)
}

/// Adds the `inputs` of a header, or of a file that it includes.
pub fn declare(declared: &mut Map, owner: &Value, budget: &Budget) -> Result<()> {
    for (name, input) in owner.read("inputs", |all| all.map("spec:inputs"))?.into_iter().flatten() {
        budget.build(ENTRY_BYTES + name.len())?;
        if declared.insert(name.clone(), input.clone()).is_some() {
            return Err(input.error(format!(
                "duplicate input keys found: {}; define an input once, in the header or in one of the files that it includes",
                bare(name)
            )));
        }
    }
    Ok(())
}

/// The fields that `spec:component` lets the file read.
pub fn component_fields(spec: &Value) -> Result<Vec<Field>> {
    let Some(written) = spec.get("component") else { return Ok(Vec::new()) };
    let names = written.as_list().ok_or_else(|| written.expected("spec:component", "an array"))?;
    let mut fields = Vec::new();
    for name in names {
        let field = name.choice("spec:component", &component::FIELDS)?;
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    Ok(fields)
}
