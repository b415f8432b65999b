//! Finds what a `$ref` points to, inside the one document. Nothing is ever fetched.

use std::collections::HashMap;
use std::ptr;

use crate::json::Json;

/// Keywords whose value is a subschema or an array of them.
const APPLICATORS: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose value maps names to subschemas.
const MAPS: [&str; 6] = [
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

pub(super) struct References<'a> {
    root: &'a Json,
    anchors: HashMap<&'a str, &'a Json>,
    /// Members by key, for each object that a pointer went through: `$defs` can be long.
    indexes: HashMap<*const Json, HashMap<&'a str, &'a Json>>,
    has_reference: bool,
    has_inner_id: bool,
    dynamic: Option<&'static str>,
}

impl<'a> References<'a> {
    pub(super) fn new(root: &'a Json) -> Self {
        let mut references = Self {
            root,
            anchors: HashMap::new(),
            indexes: HashMap::new(),
            has_reference: false,
            has_inner_id: false,
            dynamic: None,
        };
        let mut pending = vec![root];
        while let Some(schema) = pending.pop() {
            references.note(schema);
            for (keyword, value) in schema.as_object().into_iter().flat_map(|it| it.iter()) {
                match value {
                    Json::Object(map) if MAPS.contains(&keyword) => {
                        pending.extend(map.iter().map(|(_, it)| it))
                    }
                    Json::Array(list) if APPLICATORS.contains(&keyword) => pending.extend(list),
                    _ if APPLICATORS.contains(&keyword) => pending.push(value),
                    _ => {}
                }
            }
        }
        references
    }

    fn note(&mut self, schema: &'a Json) {
        let text = |keyword| schema.get(keyword).and_then(Json::as_str);
        let id_anchor = text("$id").and_then(|id| id.strip_prefix('#'));
        for anchor in [text("$anchor"), text("$dynamicAnchor"), id_anchor]
            .into_iter()
            .flatten()
        {
            self.anchors.insert(anchor, schema);
        }
        self.has_reference |= text("$ref").is_some();
        self.has_inner_id |=
            text("$id").is_some() && id_anchor.is_none() && !ptr::eq(schema, self.root);
        self.dynamic = self.dynamic.or(["$dynamicRef", "$recursiveRef"]
            .into_iter()
            .find(|it| text(it).is_some()));
    }

    /// What in the document makes a reference's target depend on where it is used.
    pub(super) fn unsupported(&self) -> Option<String> {
        let scoped = (self.has_reference && self.has_inner_id)
            .then(|| "`$ref` with a nested `$id`".to_owned());
        self.dynamic
            .map(|keyword| format!("`{keyword}`"))
            .or(scoped)
    }

    pub(super) fn resolve(&mut self, reference: &str) -> Result<&'a Json, String> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let own_id = self
            .root
            .get("$id")
            .and_then(Json::as_str)
            .map(|id| id.trim_end_matches('#'));
        let quoted = || Json::from(reference);
        if !document.is_empty() && Some(document) != own_id {
            return Err(format!(
                "{} is in another document, and references are never fetched",
                quoted()
            ));
        }
        let fragment = percent_decode(fragment);
        let target = match fragment.strip_prefix('/') {
            Some(pointer) => pointer
                .split('/')
                .try_fold(self.root, |parent, step| self.child(parent, step)),
            None if fragment.is_empty() => Some(self.root),
            None => self.anchors.get(fragment.as_str()).copied(),
        };
        target.ok_or_else(|| format!("{} points to nothing", quoted()))
    }

    fn child(&mut self, parent: &'a Json, step: &str) -> Option<&'a Json> {
        match parent {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            Json::Object(members) => {
                let index = self
                    .indexes
                    .entry(parent)
                    .or_insert_with(|| members.iter().collect());
                index
                    .get(step.replace("~1", "/").replace("~0", "~").as_str())
                    .copied()
            }
            _ => None,
        }
    }
}

fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
