//! Rewrites a tool's schema into the subset that one provider takes.
//!
//! Only the copy that goes on the wire changes. Calls are always checked against the original.
//! Both start from its normalized form. The stages run in this order:
//! `inline`, `simplify`, `root`, `recursion`, `strict`, `restrict`.

mod describe;
mod examples;
mod inline;
mod merge;
mod names;
pub(super) mod node;
mod nulls;
mod overlap;
mod recursion;
mod restrict;
mod root;
pub(super) mod rules;
mod simplify;
mod strict;

pub(super) use names::Renames;
pub(super) use rules::Rules;
pub(super) use strict::Cost;

use std::sync::OnceLock;

use super::report::{ChangeKind, Note};
use crate::json::{Json, Object};
use crate::schema::{Normalized, Schema};

/// How deep a schema may nest once its references are inlined.
const MAX_DEPTH: usize = 160;

/// The bytes that may be copied for each node of the inline limit.
const BYTES_PER_NODE: usize = 512;

/// A schema, and what is known of where it came from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) schema: &'a Json,
    /// It describes Rust types: `null` is a missing `Option`, and unknown keys are refused.
    pub(super) typed: bool,
    pub(super) inline_limit: usize,
}

/// A schema as one provider takes it.
#[derive(Debug)]
pub(super) struct Adapted {
    pub(super) schema: Schema,
    /// Rules about the arguments as a whole, in words. Models read a tool's description more
    /// reliably than its root schema's, so they go there.
    pub(super) remarks: String,
    pub(super) renames: Renames,
    /// Some optional property takes `null` as a value of its own.
    pub(super) has_meant_null: bool,
    pub(super) cost: Cost,
    pub(super) notes: Vec<Note>,
    examples: OnceLock<Vec<Json>>,
}

impl Adapted {
    /// The schema untouched, except that its root says that it is an object. There is none if other
    /// readers would refuse it, or take it otherwise than it is enforced.
    pub(super) fn as_written(schema: &Schema) -> Option<Self> {
        if !Normalized::new(schema.json(), false).was_standard {
            return None;
        }
        let mut root = node::into_node(schema.json().clone());
        root.insert("type", "object");
        Some(Self {
            schema: Schema::from_json(root.into()),
            remarks: String::new(),
            renames: Renames::default(),
            has_meant_null: true,
            cost: Cost::default(),
            notes: Vec::new(),
            examples: OnceLock::new(),
        })
    }
}

/// Why a schema does not fit a set of rules.
#[derive(Clone, Debug)]
pub(super) struct Unsupported {
    pub(super) path: String,
    pub(super) reason: String,
}

impl Unsupported {
    fn new(path: &str, reason: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            reason: reason.into(),
        }
    }
}

/// What the stages share.
struct Work {
    typed: bool,
    /// The nodes and the bytes that may be copied.
    limit: (usize, usize),
    copied: (usize, usize),
    /// How many schemas have been rewritten to take less than they did.
    narrowed: usize,
    notes: Vec<Note>,
}

impl Work {
    fn new(source: Source<'_>) -> Self {
        let bytes = source.inline_limit.saturating_mul(BYTES_PER_NODE);
        Self {
            typed: source.typed,
            limit: (
                source.inline_limit,
                bytes.saturating_add(2 * node::size(source.schema)),
            ),
            copied: (0, 0),
            narrowed: 0,
            notes: Vec::new(),
        }
    }

    /// Counts what is copied, since a small schema can describe an exponentially large one.
    fn spend(&mut self, nodes: usize, bytes: usize) -> Result<(), Unsupported> {
        self.copied = (
            self.copied.0.saturating_add(nodes),
            self.copied.1.saturating_add(bytes),
        );
        let limit = if self.copied.0 > self.limit.0 {
            format!("{} nodes", self.limit.0)
        } else if self.copied.1 > self.limit.1 {
            format!("{} bytes", self.limit.1)
        } else {
            return Ok(());
        };
        let reason = format!(
            "inlining its schema takes more than {limit} (see `Format::with_inline_limit`)"
        );
        Err(Unsupported::new("", reason))
    }

    fn note(&mut self, kind: ChangeKind, path: &str, detail: impl Into<String>) {
        self.notes.push(Note::new(kind, path, detail));
    }
}

fn deeper(depth: usize) -> Result<usize, Unsupported> {
    if depth < MAX_DEPTH {
        return Ok(depth + 1);
    }
    Err(Unsupported::new(
        "",
        format!("its schema nests more than {MAX_DEPTH} levels deep"),
    ))
}

/// A root schema, and the recursive definitions that it still refers to.
struct Document {
    root: Object,
    definitions: Object,
}

impl Document {
    fn simplified(source: Source<'_>, work: &mut Work) -> Result<Self, Unsupported> {
        let mut document = inline::inline(&Normalized::new(source.schema, source.typed), work)?;
        document.try_each(|node, path| simplify::simplify(node, path, 0, work))?;
        if work.narrowed > 0 && !work.typed {
            document.try_each(|node, path| {
                if node
                    .iter()
                    .any(|(keyword, value)| overlap::negates_reference(keyword, value, false))
                {
                    work.note(
                        ChangeKind::Reshaped,
                        path,
                        "a condition refers to a type that is sent in a simpler form",
                    );
                }
                Ok(())
            })?;
        }
        Ok(document)
    }

    /// Visits the root and each definition, with the path that reports use for it.
    fn try_each(
        &mut self,
        mut visit: impl FnMut(&mut Object, &str) -> Result<(), Unsupported>,
    ) -> Result<(), Unsupported> {
        visit(&mut self.root, "")?;
        for (name, definition) in &mut self.definitions.0 {
            visit(node::as_node(definition), &format!("<{name}>"))?;
        }
        Ok(())
    }

    fn into_json(mut self) -> Json {
        if !self.definitions.is_empty() {
            self.root.insert("$defs", self.definitions);
        }
        self.root.into()
    }
}

/// Adapts the schema of a tool's parameters.
pub(super) fn parameters(source: Source<'_>, rules: &Rules) -> Result<Adapted, Unsupported> {
    let work = &mut Work::new(source);
    let mut document = Document::simplified(source, work)?;
    let description = document.root.remove("description");
    let flattened = root::make_plain_object(&mut document, work)?;

    let mut meant_null = None;
    document.try_each(|node, path| {
        nulls::drop_redundant(node, path, source.typed, &mut meant_null);
        Ok(())
    })?;
    recursion::adapt(&mut document, rules.recursion, work)?;

    if let Some(mode) = rules.strict {
        if flattened {
            return Err(Unsupported::new(
                "",
                "its parameters are a choice between several objects",
            ));
        }
        if let (rules::Strict::AllRequired, Some(path)) = (mode, &meant_null) {
            return Err(Unsupported::new(
                path,
                "null and leaving it out mean different things",
            ));
        }
        document.try_each(|node, path| strict::tighten(node, path, mode, work))?;
    }
    document.try_each(|node, path| restrict::restrict(node, path, rules, work))?;
    let cost = match rules.strict {
        Some(mode) => strict::measure(&mut document, mode)?,
        None => Cost::default(),
    };

    let remarks = document.root.remove("description");
    if let Some(description) = description {
        document.root.insert("description", description);
        node::sort_keywords(&mut document.root);
    }
    let renames = match rules.plain_parameter_names {
        true => Renames::apply(&mut document.root, work)?,
        false => Renames::default(),
    };
    Ok(Adapted {
        schema: Schema::from_json(document.into_json()),
        remarks: remarks
            .as_ref()
            .and_then(Json::as_str)
            .unwrap_or_default()
            .to_owned(),
        renames,
        has_meant_null: meant_null.is_some(),
        cost,
        notes: std::mem::take(&mut work.notes),
        examples: OnceLock::new(),
    })
}

/// Adapts the schema of a tool's output, which may be of any type and does hold its nulls.
pub(super) fn output(source: Source<'_>, rules: &Rules) -> Result<Json, Unsupported> {
    let work = &mut Work::new(source);
    let mut document = Document::simplified(source, work)?;
    document.try_each(|node, path| restrict::restrict(node, path, rules, work))?;
    Ok(document.into_json())
}
