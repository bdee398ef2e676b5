//! Reads YAML into a tree that keeps each scalar's text, style and position. Typing scalars,
//! merge keys and repeated keys differ between dialects, and are left to them.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use crate::budget::{self, Budget};
use crate::error::{Error, Position, Result, quote};

/// Cheap to clone: an alias shares its anchor's content, and was charged at its expanded size.
#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    /// Such as `!reference`. YAML's own are in their short form, `!!str`, however they were written.
    pub tag: Option<Rc<str>>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// A missing value is plain, with empty text.
    Scalar {
        text: Rc<str>,
        style: Style,
    },
    Sequence(Rc<[Node]>),
    Mapping(Rc<[(Node, Node)]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    Block,
}

/// The documents of a file. `max_events` bounds its scalars and collections, aliases replayed.
pub fn parse(text: &str, max_events: usize, budget: &Budget) -> Result<Vec<Node>> {
    if text.len() > budget::FILE_CHARS {
        budget::within("characters in a file", text.chars().count(), budget::FILE_CHARS)?;
    }
    // The parser would take a NUL for the end of the file.
    if let Some((before, _)) = text.split_once('\0') {
        let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count());
        return Err(nul().at(position(Marker::new(0, before.split('\n').count(), column))));
    }
    let options = granit_parser::options! {
        emit_comments: false,
        emit_unresolved_aliases: true,
        block_scalar_eof_without_line_feed: true,
    };
    let mut tree = Builder {
        max_events,
        budget,
        total: Size::default(),
        nodes: Vec::new(),
        open: Vec::new(),
        anchors: HashMap::new(),
    };
    for event in Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options) {
        let (mut event, span) = event.map_err(|error| syntax(&error, text))?;
        // The parser spells a missing value `~`.
        if let Event::Scalar { value, style: ScalarStyle::Plain { implicit: true, .. }, .. } =
            &mut event
        {
            *value = "".into();
        }
        let at = position(span.start);
        tree.take(event, at).map_err(|error| error.at(at))?;
    }
    Ok(tree.nodes)
}

/// The commonest cause is an expression that YAML reads as something else.
pub const TAG_ADVICE: &str = "YAML reads a leading ! as a tag, so put an expression in quotes";

fn syntax(error: &granit_parser::ScanError, text: &str) -> Error {
    let (at, info) = (position(*error.marker()), error.info());
    if matches!(error.kind(), granit_parser::ErrorKind::RecursionLimitExceeded) {
        return too_deep().at(at);
    }
    let line = text.lines().nth((at.line as usize).saturating_sub(1)).unwrap_or_default();
    let advice = if info.contains("scanning a tag") {
        format!("; {TAG_ADVICE}")
    } else if info.contains("flow") && line.contains("${{") {
        "; inside [ ] or { }, put an expression in quotes".to_owned()
    } else {
        String::new()
    };
    Error::invalid(format!("invalid YAML: {info}{advice}")).at(at)
}

fn too_deep() -> Error {
    Error::limit(format!("the YAML nests too deeply; the depth limit is {}", budget::DEPTH))
}

fn nul() -> Error {
    Error::invalid("found the character NUL, which Postgres cannot store; is the file UTF-8 text?")
}

fn position(marker: Marker) -> Position {
    let clamp = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
    Position { line: clamp(marker.line()), column: clamp(marker.col() + 1) }
}

/// What a node amounts to with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    events: usize,
    bytes: usize,
    depth: usize,
}

/// A collection whose end has not been read yet.
struct Open {
    at: Position,
    tag: Option<Rc<str>>,
    anchor: usize,
    /// Where its children start in `Builder::nodes`.
    first: usize,
    total_before: Size,
    deepest_child: usize,
}

struct Builder<'a> {
    max_events: usize,
    budget: &'a Budget,
    total: Size,
    /// Finished documents, then the children of each open collection.
    nodes: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, Size)>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, at: Position) -> Result<()> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if value.contains('\0') {
                    return Err(nul());
                }
                let size = Size { events: 1, bytes: value.len(), depth: 0 };
                self.charge(size)?;
                let style = match style {
                    ScalarStyle::Plain { .. } => Style::Plain,
                    ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. } => {
                        Style::Quoted
                    }
                    _ => Style::Block,
                };
                let content = Content::Scalar { text: Rc::from(&*value), style };
                self.add(Node { at, tag: tag_name(tag.as_deref())?, content }, anchor_id, size);
            }
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                let total_before = self.total;
                self.charge(Size { events: 1, bytes: 0, depth: 1 })?;
                let tag = tag_name(tag.as_deref())?;
                self.open.push(Open {
                    at,
                    tag,
                    anchor: anchor_id,
                    first: self.nodes.len(),
                    total_before,
                    deepest_child: 0,
                });
            }
            Event::SequenceEnd { .. } => {
                self.close(|children| Content::Sequence(children.collect()))
            }
            Event::MappingEnd { .. } => {
                self.close(|mut children| {
                    Content::Mapping(
                        std::iter::from_fn(|| children.next().zip(children.next())).collect(),
                    )
                });
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).cloned();
                let (node, size) = anchored.ok_or_else(|| {
                    Error::invalid("this alias is recursive: it is inside its own anchor")
                })?;
                self.charge(size)?;
                self.add(Node { at, ..node }, 0, size);
            }
            Event::UnresolvedAlias { name, .. } => {
                return Err(Error::invalid(format!(
                    "the alias {} has no anchor before it; quote text that starts with *",
                    quote(&name)
                )));
            }
            _ => {}
        }
        Ok(())
    }

    fn charge(&mut self, size: Size) -> Result<()> {
        self.total.events += size.events;
        self.total.bytes += size.bytes;
        if self.open.len() + size.depth > budget::DEPTH {
            return Err(too_deep());
        }
        budget::within("YAML values, with aliases expanded", self.total.events, self.max_events)?;
        self.budget.build(size.bytes + size.events * size_of::<Node>())
    }

    fn close(&mut self, content: impl FnOnce(std::vec::Drain<Node>) -> Content) {
        let Some(open) = self.open.pop() else { return };
        let size = Size {
            events: self.total.events - open.total_before.events,
            bytes: self.total.bytes - open.total_before.bytes,
            depth: open.deepest_child + 1,
        };
        let content = content(self.nodes.drain(open.first..));
        self.add(Node { at: open.at, tag: open.tag, content }, open.anchor, size);
    }

    /// An `anchor` of 0 is none.
    fn add(&mut self, node: Node, anchor: usize, size: Size) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.deepest_child = parent.deepest_child.max(size.depth);
        }
        self.nodes.push(node);
    }
}

fn tag_name(tag: Option<&Tag>) -> Result<Option<Rc<str>>> {
    let short = |tag: &Tag| match tag.suffix_in_namespace("tag:yaml.org,2002:") {
        Some(name) => format!("!!{name}"),
        None => tag.original(),
    };
    match tag.map(short) {
        Some(tag) if tag.contains('\0') => Err(nul()),
        tag => Ok(tag.map(Rc::from)),
    }
}
