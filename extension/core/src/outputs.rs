//! The outputs of a job. They stay JSON text, since a tree of small values is 50 times as large.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::budget::OUTPUT_NAMES;
use crate::error::{Error, Result};
use crate::stored;

/// A JSON object. It is as a runner reported it, so a value may be any JSON.
#[derive(Clone, Debug, Default)]
pub struct Outputs(Option<Rc<String>>);

/// Outputs by name, with their values still in the text that they came from.
pub type Named<'a> = IndexMap<String, &'a RawValue>;

impl Outputs {
    pub fn stored(text: String) -> Result<Self> {
        stored::read_object(&text)?;
        Ok(Self(Some(Rc::new(text))))
    }

    /// `map` must have text keys.
    pub fn of(map: &impl serde::Serialize) -> Self {
        Self(Some(Rc::new(stored::write(map))))
    }

    pub fn text(&self) -> &str {
        self.0.as_ref().map_or("{}", |text| text)
    }

    pub fn is_empty(&self) -> bool {
        self.text() == "{}"
    }

    /// Adds these outputs to `named`. See `merge`.
    pub fn merge_into<'a>(&'a self, named: &mut Named<'a>, names: &mut usize) -> Result<()> {
        merge(self.text(), named, names)
    }
}

/// Adds the outputs in `text` to `named`. For each name, the last value that is not empty wins.
/// `names` counts the new names, so that several maps can share the limit on them.
pub fn merge<'a>(text: &'a str, named: &mut Named<'a>, names: &mut usize) -> Result<()> {
    let read = serde_json::Deserializer::from_str(text).deserialize_map(Merge { named, names });
    if *names > OUTPUT_NAMES {
        return Err(Error::limit(format!("found more outputs than the limit of {OUTPUT_NAMES}")));
    }
    read.map_err(Error::damaged)
}

/// A string's content, nothing for a null, and the JSON of any other value.
pub fn as_text(value: &RawValue) -> Result<Cow<'_, str>> {
    Ok(match value.get() {
        "null" => "".into(),
        json if json.starts_with('"') => stored::read::<String>(json)?.into(),
        json => json.into(),
    })
}

struct Merge<'a, 'b> {
    named: &'b mut Named<'a>,
    names: &'b mut usize,
}

impl<'a> Visitor<'a> for Merge<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> std::result::Result<(), M::Error> {
        while *self.names <= OUTPUT_NAMES
            && let Some((name, value)) = map.next_entry::<String, &RawValue>()?
        {
            let is_new = !self.named.contains_key(&name);
            *self.names += usize::from(is_new);
            if is_new || !matches!(value.get(), "null" | "\"\"") {
                self.named.insert(name, value);
            }
        }
        Ok(())
    }
}
