//! Finds what each `$ref` points to, inside the one document. Nothing is ever fetched.

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use super::walk::subschemas;
use crate::json::Json;
use crate::json::pointer::{escape, unescape};

/// A longer `$id` is ignored, since every name under it would hold a copy.
const MAX_URI_BYTES: usize = 2048;

/// The references of one document.
#[derive(Default)]
pub(super) struct References<'a> {
    /// The root, then each schema that is referred to, with the first reference to it.
    pub(super) targets: Vec<(&'a str, &'a Json)>,
    /// A keyword whose target depends on where it is used, if the document has one.
    pub(super) dynamic: Option<&'static str>,
    /// Every schema met, by address.
    links: HashMap<*const Json, Links>,
    /// Schemas by `$id`, and by `$id#anchor`.
    named: HashMap<String, &'a Json>,
    /// Members by key, for each object that a pointer went through: `$defs` can be long.
    members: HashMap<*const Json, HashMap<&'a str, &'a Json>>,
    /// Each schema that has a `$ref`, with its text and its base URI.
    found: Vec<(&'a Json, &'a str, Rc<str>)>,
}

/// Positions in `targets`.
#[derive(Default)]
struct Links {
    own: Option<usize>,
    referred: Option<usize>,
}

impl<'a> References<'a> {
    /// `id` is the keyword that names a schema in this document's draft.
    pub(super) fn new(root: &'a Json, id: &str) -> Self {
        let mut references = Self::default();
        references.named.insert(String::new(), root);
        references.index(root, "", id);
        references.add_target("#", root);
        let mut next = 0;
        while let Some((schema, reference, base)) = references.found.get(next).cloned() {
            next += 1;
            let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
            // Generators that give every schema an `$id` still write pointers from the root.
            for uri in [&join(&base, document), document] {
                let Some(target) = references.find(uri, fragment) else {
                    continue;
                };
                // A pointer may lead under an unknown keyword, such as OpenAPI's `components`.
                references.index(target, uri, id);
                let position = references.add_target(reference, target);
                references.links.entry(schema).or_default().referred = Some(position);
                break;
            }
        }
        references
    }

    /// The position of what this schema's `$ref` points to.
    pub(super) fn target_of(&self, schema: &Json) -> Option<usize> {
        self.links.get(&ptr::from_ref(schema))?.referred
    }

    /// This schema's own position, if anything refers to it.
    pub(super) fn position(&self, schema: &Json) -> Option<usize> {
        self.links.get(&ptr::from_ref(schema))?.own
    }

    fn add_target(&mut self, reference: &'a str, target: &'a Json) -> usize {
        *self
            .links
            .entry(target)
            .or_default()
            .own
            .get_or_insert_with(|| {
                self.targets.push((reference, target));
                self.targets.len() - 1
            })
    }

    /// Notes the names and references in `start` and below it.
    fn index(&mut self, start: &'a Json, base: &str, id: &str) {
        let mut pending = vec![(start, Rc::<str>::from(base))];
        while let Some((schema, mut base)) = pending.pop() {
            if self.links.contains_key(&ptr::from_ref(schema)) {
                continue;
            }
            self.links.insert(schema, Links::default());
            let text = |keyword| schema.get(keyword).and_then(Json::as_str);
            let id = text(id).unwrap_or_default();
            let (document, id_anchor) = id.split_once('#').unwrap_or((id, ""));
            if !document.is_empty() && base.len() + document.len() <= MAX_URI_BYTES {
                base = join(&base, document).into();
                self.named.entry(base.to_string()).or_insert(schema);
            }
            for anchor in [text("$anchor"), text("$dynamicAnchor"), Some(id_anchor)] {
                if let Some(anchor) = anchor.filter(|it| !it.is_empty()) {
                    self.named
                        .entry(format!("{base}#{anchor}"))
                        .or_insert(schema);
                }
            }
            if let Some(reference) = text("$ref") {
                self.found.push((schema, reference, base.clone()));
            }
            for keyword in ["$dynamicRef", "$recursiveRef"] {
                self.dynamic = self.dynamic.or(text(keyword).and(Some(keyword)));
            }
            pending.extend(
                subschemas(schema)
                    .into_iter()
                    .rev()
                    .map(|it| (it, base.clone())),
            );
        }
    }

    fn find(&mut self, uri: &str, fragment: &str) -> Option<&'a Json> {
        let document = *self.named.get(uri)?;
        let fragment = percent_decode(fragment);
        match fragment.strip_prefix('/') {
            Some(pointer) => pointer
                .split('/')
                .try_fold(document, |at, step| self.child(at, step)),
            None if fragment.is_empty() => Some(document),
            None => self.named.get(&format!("{uri}#{fragment}")).copied(),
        }
    }

    fn child(&mut self, parent: &'a Json, step: &str) -> Option<&'a Json> {
        if let Json::Array(items) = parent {
            return items.get(step.parse::<usize>().ok()?);
        }
        let members = parent.as_object()?;
        let index = self
            .members
            .entry(parent)
            .or_insert_with(|| members.iter().collect());
        index.get(unescape(step).as_str()).copied()
    }
}

/// `reference`, which has no fragment, read relative to `base`.
fn join(base: &str, reference: &str) -> String {
    let has_scheme = reference
        .split('/')
        .next()
        .is_some_and(|it| it.contains(':'));
    if reference.is_empty() || has_scheme {
        return if has_scheme { reference } else { base }.to_owned();
    }
    let mut steps: Vec<_> = base.split('/').collect();
    // A URL's first three steps are its scheme, nothing and its host.
    let fixed = if base.contains("://") { 3 } else { 0 };
    let kept = if reference.starts_with('/') {
        0
    } else {
        steps.len() - 1
    };
    steps.truncate(kept.max(fixed));
    for step in reference.trim_start_matches('/').split('/') {
        match step {
            "." => {}
            ".." => steps.truncate(steps.len().saturating_sub(1).max(fixed)),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

/// The name that a reference into the root's `$defs` gives.
pub(super) fn definition_name(reference: &str) -> Option<String> {
    Some(unescape(&percent_decode(
        reference.strip_prefix("#/$defs/")?,
    )))
}

/// The JSON Pointer of `target`, which is found by its address.
pub(super) fn pointer_to(root: &Json, target: &Json) -> Option<String> {
    match root {
        _ if ptr::eq(root, target) => Some(String::new()),
        Json::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("/{index}{}", pointer_to(item, target)?))),
        Json::Object(members) => members.iter().find_map(|(key, member)| {
            let rest = pointer_to(member, target)?;
            Some(format!("/{}{rest}", escape(key)))
        }),
        _ => None,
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
