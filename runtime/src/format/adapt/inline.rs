//! Copies a normalized schema with its references inlined and its noise left out.

use std::collections::HashSet;

use super::merge::merge;
use super::{ChangeKind, Document, Unsupported, Work, deeper, node};
use crate::json::{Json, Object};
use crate::schema::{Holds, Keyword, Normalized, map_subschemas, subschemas};

pub(super) const DEFINITIONS: &str = "#/$defs/";

pub(super) fn inline(schema: &Normalized<'_>, work: &mut Work) -> Result<Document, Unsupported> {
    let mut cycles = Cycles {
        schema,
        visits: vec![Visit::New; schema.parts.len()],
        recursive: Vec::new(),
    };
    cycles.follow(0, 0)?;

    let (mut names, mut taken) = (vec![None; schema.parts.len()], HashSet::new());
    for &part in &cycles.recursive {
        names[part] = Some(definition_name(schema.parts[part].reference, &mut taken));
    }
    let mut copier = Copier {
        schema,
        names: &names,
        work,
    };
    let mut definitions = Object::default();
    for part in cycles.recursive {
        let definition = copier.copy(&schema.parts[part].schema, 0, true)?;
        definitions
            .0
            .push((names[part].clone().unwrap_or_default(), definition));
    }
    let root = node::into_node(copier.copy(schema.root(), 0, false)?);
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

/// A depth-first search for references that lead back to themselves. Keeping those breaks every
/// cycle, so all the others can be inlined.
struct Cycles<'a> {
    schema: &'a Normalized<'a>,
    visits: Vec<Visit>,
    recursive: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    Open,
    Settled,
}

impl Cycles<'_> {
    fn follow(&mut self, part: usize, depth: usize) -> Result<(), Unsupported> {
        match self.visits[part] {
            Visit::New => {
                self.visits[part] = Visit::Open;
                self.search(&self.schema.parts[part].schema, depth)?;
            }
            Visit::Open => self.recursive.push(part),
            Visit::Settled => {}
        }
        self.visits[part] = Visit::Settled;
        Ok(())
    }

    fn search(&mut self, schema: &Json, depth: usize) -> Result<(), Unsupported> {
        let depth = deeper(depth)?;
        if let Some(part) = Normalized::target_of(schema) {
            self.follow(part, depth)?;
        }
        subschemas(schema)
            .into_iter()
            .try_for_each(|child| self.search(child, depth))
    }
}

struct Copier<'a> {
    schema: &'a Normalized<'a>,
    /// The definition's name, for each part that stays one.
    names: &'a [Option<String>],
    work: &'a mut Work,
}

impl Copier<'_> {
    fn copy(&mut self, schema: &Json, depth: usize, inlined: bool) -> Result<Json, Unsupported> {
        let depth = deeper(depth)?;
        if inlined {
            self.work.spend(1, own_size(schema))?;
        }
        let Json::Object(source) = schema else {
            return Ok(schema.clone());
        };
        let mut node = Object::default();
        for (keyword, value) in source.iter() {
            if is_noise(keyword, value, source) {
                continue;
            }
            let mut outcome = Ok(());
            let copy = map_subschemas(keyword, value, &mut |child| {
                let copy = outcome
                    .clone()
                    .and_then(|()| self.copy(child, depth, inlined));
                copy.map_err(|error| outcome = Err(error))
                    .unwrap_or_default()
            });
            outcome?;
            node.0.push((keyword.to_owned(), copy));
        }
        match (node.remove("$ref"), Normalized::target_of(schema)) {
            (_, Some(part)) if let Some(name) = &self.names[part] => {
                self.work.spend(0, name.len())?;
                node.insert("$ref", format!("{DEFINITIONS}{name}"));
            }
            (_, Some(part)) => {
                let target = self.copy(&self.schema.parts[part].schema, depth, true)?;
                merge(&mut node, node::into_node(target));
            }
            (Some(reference), None) => {
                let detail = format!("the reference {reference} leads outside the schema");
                self.work.note(ChangeKind::Omitted, "", detail);
            }
            (None, None) => {}
        }
        if let Some(title) = node.remove("title")
            && !node.contains("description")
        {
            node.insert("description", title);
        }
        Ok(node.into())
    }
}

/// The size of a schema without that of its subschemas, but with their names.
fn own_size(schema: &Json) -> usize {
    let Json::Object(keywords) = schema else {
        return node::size(schema);
    };
    let size = |(keyword, value): (&str, &Json)| match (Keyword::named(keyword).holds, value) {
        (Holds::Named, Json::Object(named)) => named.iter().map(|(name, _)| name.len()).sum(),
        (Holds::Schemas, _) => 0,
        _ => node::MEMBER_BYTES + keyword.len() + node::size(value),
    };
    keywords.iter().map(size).sum()
}

/// Whether a keyword tells a model nothing.
fn is_noise(keyword: &str, value: &Json, node: &Object) -> bool {
    match keyword {
        "$comment" | "readOnly" | "writeOnly" | "discriminator" => true,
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
