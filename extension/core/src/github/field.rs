//! A key whose value may hold expressions: checked once, and evaluated as often as needed.

use std::rc::Rc;

use super::document;
use super::expression::caseless::Key;
use super::expression::{self, Evaluator, Expr, Grammar, Mentions, OPEN, Object, Value};
use super::reader::{Reader, about, locate};
use super::shape::Shape;
use crate::budget::Budget;
use crate::error::{Error, Position, Result, quote};
use crate::yaml::{Content, Node};

/// The contexts of each kind of key. Each list starts with the one before, so one list of values serves all.
pub const WORKFLOW: Grammar = Grammar::of(&["github", "inputs", "vars"]);
pub const JOB: Grammar = Grammar::of(&["github", "inputs", "vars", "needs"]);
pub const LEG: Grammar = Grammar::of(&["github", "inputs", "vars", "needs", "strategy", "matrix"]);

pub struct Field {
    name: String,
    pub node: Node,
    pub mentions: Mentions,
    shape: &'static Shape,
    template: Template,
}

enum Template {
    /// Holds no expression at any depth.
    Constant(Value),
    Computed(Expr, Position),
    List(Vec<Template>),
    /// The key is `None` for `${{ insert }}`.
    Mapping(Vec<(Option<Template>, Template)>),
}

impl Field {
    pub fn read(
        name: &str,
        node: &Node,
        shape: &'static Shape,
        grammar: Grammar,
        reader: &mut Reader,
    ) -> Result<Self> {
        let (grammar, mentions) = (reader.grammar(grammar), Mentions::default());
        let mut compiler = Compiler { grammar, mentions, misfits: false, reader };
        let template = compiler.compile(name, node, shape)?;
        Ok(Self {
            name: name.to_owned(),
            node: node.clone(),
            mentions: compiler.mentions,
            // An accepted value that does not fit today's shape is not held to it when evaluated either.
            shape: if compiler.misfits { &Shape::Any } else { shape },
            template,
        })
    }

    /// Reads the key `name` of a mapping, if it is there.
    pub fn read_in(
        mapping: &Node,
        name: &str,
        shape: &'static Shape,
        grammar: Grammar,
        reader: &mut Reader,
    ) -> Result<Option<Self>> {
        document::get(mapping, name)
            .map(|node| Self::read(name, node, shape, grammar, reader))
            .transpose()
    }

    pub fn constant(&self) -> Option<&Value> {
        self.template.constant()
    }

    /// Evaluates it, and hands a value of the right shape to `convert`.
    pub fn evaluate<T>(
        &self,
        contexts: &[Value],
        budget: &Budget,
        convert: impl FnOnce(&Value) -> Result<T>,
    ) -> Result<T> {
        let value = self.template.evaluate(&Evaluator::new(contexts, budget), budget);
        value
            .and_then(|value| self.shape.check(&value).and_then(|()| convert(&value)))
            .map_err(|error| self.blame(error))
    }

    pub fn text(&self, contexts: &[Value], budget: &Budget) -> Result<String> {
        self.evaluate(contexts, budget, |value| Ok(value.text().into_owned()))
    }

    pub fn blame(&self, error: Error) -> Error {
        locate(about(&self.name, error), self.node.at)
    }
}

struct Compiler<'a, 'b> {
    grammar: Grammar<'a>,
    mentions: Mentions,
    /// Some part does not fit its shape.
    misfits: bool,
    reader: &'a mut Reader<'b>,
}

/// Stands in for what was reported as wrong, and is never evaluated.
const MISTAKE: Template =
    Template::Computed(Expr::Literal(Value::Null), Position { line: 0, column: 0 });

impl Compiler<'_, '_> {
    /// The shape to read a part with, or `None` after a mistake. An accepted part that does not fit
    /// is read with `instead`.
    fn fit<'s>(
        &mut self,
        name: &str,
        node: &Node,
        shape: Result<&'s Shape>,
        instead: &'s Shape,
    ) -> Result<Option<&'s Shape>> {
        self.misfits |= shape.is_err();
        let shape = self.reader.keep(shape.map_err(|error| locate(about(name, error), node.at)))?;
        Ok(shape.or(self.reader.accepted.then_some(instead)))
    }

    fn compile(&mut self, name: &str, node: &Node, shape: &Shape) -> Result<Template> {
        match &node.content {
            _ if matches!(shape, Shape::Unread) => Ok(Template::Constant(Value::Null)),
            Content::Scalar { .. } => {
                let parsed = self.scalar(node).map_err(|error| locate(about(name, error), node.at));
                let template = self.reader.require(parsed)?.unwrap_or(MISTAKE);
                let checked = template.constant().map_or(Ok(()), |value| shape.check(value));
                let fits = self.fit(name, node, checked.map(|()| shape), &Shape::Any)?;
                Ok(fits.map_or(MISTAKE, |_| template))
            }
            Content::Sequence(items) => {
                let Some(shape) = self.fit(name, node, shape.item(), &Shape::Any)? else {
                    return Ok(MISTAKE);
                };
                let items = items
                    .iter()
                    .map(|item| self.compile(name, item, shape))
                    .collect::<Result<Vec<_>>>()?;
                let constant =
                    items.iter().map(|item| item.constant().cloned()).collect::<Option<_>>();
                Ok(constant
                    .map_or(Template::List(items), |items| Template::Constant(Value::Array(items))))
            }
            Content::Mapping(entries) => {
                let Some(shape) = self.fit(name, node, shape.mapping(), &Shape::Any)? else {
                    return Ok(MISTAKE);
                };
                let entries = entries
                    .iter()
                    .map(|(key, value)| self.entry(name, key, value, shape))
                    .collect::<Result<Vec<_>>>()?;
                let constant = |(key, value): &(Option<Template>, Template)| {
                    Some((to_key(key.as_ref()?.constant()?), value.constant()?.clone()))
                };
                let constant = entries
                    .iter()
                    .map(constant)
                    .collect::<Option<Object>>()
                    .filter(|object| object.len() == entries.len());
                Ok(constant.map_or(Template::Mapping(entries), |object| {
                    Template::Constant(Value::Object(Rc::new(object)))
                }))
            }
        }
    }

    fn scalar(&mut self, node: &Node) -> Result<Template> {
        let value = match document::scalar(node).unwrap_or_default() {
            Value::Text(text) if text.contains(OPEN) => match expression::parse_text(
                &text,
                self.grammar,
                &mut self.mentions,
                self.reader.budget,
            )? {
                Expr::Literal(value) => value,
                expr => return Ok(Template::Computed(expr, node.at)),
            },
            value => value,
        };
        Ok(Template::Constant(value))
    }

    fn entry(
        &mut self,
        name: &str,
        key: &Node,
        value: &Node,
        shape: &Shape,
    ) -> Result<(Option<Template>, Template)> {
        let text = document::key(key);
        if text
            .strip_prefix(OPEN)
            .and_then(|rest| rest.strip_suffix("}}"))
            .is_some_and(|inner| inner.trim() == "insert")
        {
            return Ok((None, self.compile(name, value, shape)?));
        }
        let compiled = self.compile(name, key, &Shape::Any)?;
        let value = match compiled.constant().filter(|_| !matches!(shape, Shape::Any)) {
            Some(constant) => {
                match self.fit(name, key, shape.entry(&constant.text()), &Shape::Unread)? {
                    Some(shape) => self.compile(&format!("{name}.{text}"), value, shape)?,
                    None => MISTAKE,
                }
            }
            None => self.compile(name, value, &Shape::Any)?,
        };
        Ok((Some(compiled), value))
    }
}

fn to_key(value: &Value) -> Key {
    match value {
        Value::Text(text) => Key(text.clone()),
        other => Key(other.text().into()),
    }
}

impl Template {
    fn constant(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) => Some(value),
            _ => None,
        }
    }

    fn evaluate(&self, evaluator: &Evaluator, budget: &Budget) -> Result<Value> {
        match self {
            Self::Constant(value) => evaluator.weigh(value).map(|()| value.clone()),
            Self::Computed(expr, at) => evaluator.result(expr).map_err(|error| locate(error, *at)),
            Self::List(items) => {
                let mut values = Vec::with_capacity(items.len());
                for item in items {
                    match (item, item.evaluate(evaluator, budget)?) {
                        (Self::Computed(..), Value::Array(spliced)) => {
                            values.extend_from_slice(&spliced)
                        }
                        (_, value) => values.push(value),
                    }
                }
                Ok(Value::Array(values.into()))
            }
            Self::Mapping(entries) => {
                let mut object = Object::with_capacity(entries.len());
                let mut add = |key: Key, value: Value| match object.insert(key.clone(), value) {
                    Some(_) => Err(Error::invalid(format!(
                        "the key {} is already in this mapping; keys ignore case",
                        quote(&key.0)
                    ))),
                    None => budget.step(4 + key.0.len() / 4),
                };
                for (key, value) in entries {
                    let key =
                        key.as_ref().map(|key| key.evaluate(evaluator, budget)).transpose()?;
                    match (key, value.evaluate(evaluator, budget)?) {
                        (Some(key), value) if key.is_scalar() => add(to_key(&key), value)?,
                        (Some(key), _) => {
                            return Err(Error::invalid(format!(
                                "found {} as a key; expected text",
                                key.describe()
                            )));
                        }
                        (None, Value::Object(inserted)) => inserted
                            .iter()
                            .try_for_each(|(key, value)| add(key.clone(), value.clone()))?,
                        (None, other) => {
                            return Err(Error::invalid(format!(
                                "found {} to insert; expected a mapping",
                                other.describe()
                            )));
                        }
                    }
                }
                Ok(Value::Object(Rc::new(object)))
            }
        }
    }
}
