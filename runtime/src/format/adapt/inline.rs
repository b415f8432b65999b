//! Copies a schema with its references inlined and its noise left out.

use std::collections::{HashMap, HashSet};

use super::merge::merge;
use super::node::{self, Holds};
use super::{ChangeKind, Document, Unsupported, Work, deeper};
use crate::json::{Json, Object};

pub(super) const DEFINITIONS: &str = "#/$defs/";

pub(super) fn inline(root: &Json, work: &mut Work) -> Result<Document, Unsupported> {
    let mut cycles = Cycles {
        targets: Targets::new(root),
        ..Cycles::default()
    };
    cycles.follow("#", 0)?;

    let mut taken = HashSet::new();
    let names: Vec<_> = cycles
        .recursive
        .iter()
        .map(|reference| definition_name(reference, &mut taken))
        .collect();
    let kept = cycles
        .recursive
        .iter()
        .copied()
        .zip(names.iter().map(String::as_str))
        .collect();
    let mut copier = Copier {
        targets: cycles.targets,
        kept,
        work,
    };

    let mut definitions = Object::default();
    for (reference, name) in cycles.recursive.iter().zip(&names) {
        if let Some(target) = copier.targets.get(reference) {
            definitions
                .0
                .push((name.clone(), copier.copy(target, 0, true)?));
        }
    }
    let root = node::into_node(copier.copy(root, 0, false)?);
    Ok(Document { root, definitions })
}

fn definition_name(reference: &str, taken: &mut HashSet<String>) -> String {
    let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
    let mut name: String = last.chars().filter(char::is_ascii_alphanumeric).collect();
    if name.is_empty() {
        name.push_str("Arguments");
    }
    if taken.contains(&name) {
        name = format!("{name}_{}", taken.len());
    }
    taken.insert(name.clone());
    name
}

/// The schemas directly inside this one, apart from definitions.
fn children(schema: &Json) -> impl Iterator<Item = &Json> {
    let members = schema.as_object().into_iter().flat_map(Object::iter);
    members.flat_map(|(keyword, value)| match (node::holds(keyword), value) {
        (Holds::Named, Json::Object(named)) => named.iter().map(|(_, child)| child).collect(),
        (Holds::Schemas, Json::Array(list)) => list.iter().collect(),
        (Holds::Schemas, child) => vec![child],
        _ => Vec::new(),
    })
}

/// What references point to.
#[derive(Default)]
struct Targets<'a>(HashMap<String, &'a Json>);

impl<'a> Targets<'a> {
    fn new(root: &'a Json) -> Self {
        let mut targets = Self::default();
        targets.0.insert("#".to_owned(), root);
        targets.index(root);
        for keyword in ["$defs", "definitions"] {
            for (name, target) in root
                .get(keyword)
                .and_then(Json::as_object)
                .into_iter()
                .flat_map(Object::iter)
            {
                let name = name.replace('~', "~0").replace('/', "~1");
                targets
                    .0
                    .entry(format!("#/{keyword}/{name}"))
                    .or_insert(target);
            }
        }
        targets
    }

    fn index(&mut self, schema: &'a Json) {
        for (keyword, prefix) in [("$anchor", "#"), ("$id", "")] {
            if let Some(name) = schema.get(keyword).and_then(Json::as_str) {
                self.0.entry(format!("{prefix}{name}")).or_insert(schema);
            }
        }
        let definitions =
            ["$defs", "definitions"].map(|keyword| schema.get(keyword).and_then(Json::as_object));
        let definitions = definitions
            .into_iter()
            .flatten()
            .flat_map(Object::iter)
            .map(|(_, target)| target);
        children(schema)
            .chain(definitions)
            .for_each(|child| self.index(child));
    }

    fn get(&self, reference: &str) -> Option<&'a Json> {
        if let Some(target) = self.0.get(reference) {
            return Some(target);
        }
        let (base, pointer) = reference.split_once("#/")?;
        let start = *self.0.get(if base.is_empty() { "#" } else { base })?;
        percent_decode(pointer)
            .split('/')
            .try_fold(start, |at, step| match at {
                Json::Array(items) => items.get(step.parse::<usize>().ok()?),
                _ => at.get(&step.replace("~1", "/").replace("~0", "~")),
            })
    }
}

fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok())
        {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A depth-first search for references that lead back to themselves. Keeping those breaks every
/// cycle, so all the others can be inlined.
#[derive(Default)]
struct Cycles<'a> {
    targets: Targets<'a>,
    visits: HashMap<&'a str, Visit>,
    recursive: Vec<&'a str>,
}

#[derive(Clone, Copy)]
enum Visit {
    Open,
    Settled,
}

impl<'a> Cycles<'a> {
    fn follow(&mut self, reference: &'a str, depth: usize) -> Result<(), Unsupported> {
        match (self.visits.get(reference), self.targets.get(reference)) {
            (Some(Visit::Open), _) => self.recursive.push(reference),
            (None, Some(target)) => {
                self.visits.insert(reference, Visit::Open);
                self.search(target, depth)?;
            }
            _ => {}
        }
        self.visits.insert(reference, Visit::Settled);
        Ok(())
    }

    fn search(&mut self, schema: &'a Json, depth: usize) -> Result<(), Unsupported> {
        let depth = deeper(depth)?;
        if let Some(reference) = schema.get("$ref").and_then(Json::as_str) {
            self.follow(reference, depth)?;
        }
        children(schema).try_for_each(|child| self.search(child, depth))
    }
}

struct Copier<'a, 'b> {
    targets: Targets<'a>,
    /// The definition's name for each reference that stays one.
    kept: HashMap<&'a str, &'b str>,
    work: &'b mut Work,
}

impl Copier<'_, '_> {
    fn copy(&mut self, schema: &Json, depth: usize, inlined: bool) -> Result<Json, Unsupported> {
        let depth = deeper(depth)?;
        self.work.spend(usize::from(inlined))?;
        let Json::Object(source) = schema else {
            return Ok(schema.clone());
        };
        let mut node = Object::default();
        for (keyword, value) in source
            .iter()
            .filter(|(keyword, value)| !is_noise(keyword, value, source))
        {
            node.0.push((
                keyword.to_owned(),
                self.copy_value(keyword, value, depth, inlined)?,
            ));
        }
        if let Some(Json::String(reference)) = node.remove("$ref") {
            if let Some(name) = self.kept.get(reference.as_str()) {
                node.insert("$ref", format!("{DEFINITIONS}{name}"));
            } else if let Some(target) = self.targets.get(&reference) {
                let target = self.copy(target, depth, true)?;
                merge(&mut node, node::into_node(target));
            } else {
                let detail = format!("the reference {reference:?} leads outside the schema");
                self.work.note(ChangeKind::Omitted, "", detail);
            }
        }
        modernize(&mut node);
        Ok(node.into())
    }

    fn copy_value(
        &mut self,
        keyword: &str,
        value: &Json,
        depth: usize,
        inlined: bool,
    ) -> Result<Json, Unsupported> {
        Ok(match (node::holds(keyword), value) {
            (Holds::Named, Json::Object(named)) => {
                let mut copies = Object::default();
                for (name, child) in named.iter() {
                    copies
                        .0
                        .push((name.to_owned(), self.copy(child, depth, inlined)?));
                }
                copies.into()
            }
            (Holds::Schemas, Json::Array(list)) => {
                let mut copies = Vec::new();
                for child in list {
                    copies.push(self.copy(child, depth, inlined)?);
                }
                copies.into()
            }
            (Holds::Schemas, child) => self.copy(child, depth, inlined)?,
            _ => {
                self.work
                    .spend(if inlined { node::weight(value) } else { 0 })?;
                value.clone()
            }
        })
    }
}

/// Whether a keyword tells a model nothing.
fn is_noise(keyword: &str, value: &Json, node: &Object) -> bool {
    match keyword {
        "$schema" | "$id" | "$anchor" | "$comment" | "$vocabulary" | "$defs" | "definitions"
        | "readOnly" | "writeOnly" | "discriminator" => true,
        // On a constant, a title is the label that says what it means.
        "title" => !node.contains("const"),
        "format" => value.as_str().is_none_or(is_number_format),
        "description" => value.as_str().is_none_or(str::is_empty),
        "required" => value.as_array().is_none_or(<[Json]>::is_empty),
        "uniqueItems" | "deprecated" => *value == Json::Bool(false),
        _ => false,
    }
}

fn is_number_format(format: &str) -> bool {
    let stem = format.trim_end_matches(|c: char| c.is_ascii_digit());
    matches!(stem, "int" | "uint" | "float" | "double")
}

/// Rewrites the spellings of older drafts and of OpenAPI as draft 2020-12.
fn modernize(node: &mut Object) {
    let additional = node.remove("additionalItems");
    if let Some(Json::Array(_)) = node.get("items") {
        let prefix = node::take_list(node, "items");
        node.insert("prefixItems", prefix);
        node.0
            .extend(additional.map(|rest| ("items".to_owned(), rest)));
    }
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if let Some(flag) = node.get(exclusive).and_then(Json::as_bool) {
            node.remove(exclusive);
            if flag && let Some(value) = node.remove(bound) {
                node.insert(exclusive, value);
            }
        }
    }
    if node.remove("nullable") == Some(Json::Bool(true)) && node.contains("type") {
        super::nulls::allow_null(node);
    }
    if let Some(title) = node
        .remove("title")
        .filter(|_| !node.contains("description"))
    {
        node.insert("description", title);
    }
}
