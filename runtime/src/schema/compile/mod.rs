//! Turns a schema document into [`Rules`], without recursion, since a server chooses its shape.

mod delegate;
mod pattern;
pub(super) mod rules;
mod string_format;
mod subschema;

use std::collections::HashMap;
use std::ops::BitOr;

use crate::json::Json;
use crate::schema::reference::References;
use crate::schema::{Schema, SchemaError};
use delegate::Delegate;
use rules::{Allowed, Kinds, Node, NodeId, Rules};
use subschema::Keywords;

/// Keywords that may stand beside a `$ref`, or alone, and assert nothing.
const ANNOTATIONS: [&str; 11] = [
    "$comment",
    "$defs",
    "$schema",
    "default",
    "definitions",
    "deprecated",
    "description",
    "examples",
    "readOnly",
    "title",
    "writeOnly",
];

/// A longer chain of bare references gets a node of its own, which is also how a loop is found.
const MAX_HOPS: usize = 16;

impl Rules {
    /// Compiles `schema`, which describes Rust types if `typed`.
    pub(crate) fn compile(schema: &Schema, typed: bool) -> Result<Self, SchemaError> {
        let document = schema.json();
        let references = References::new(document);
        if let Some(what) = references.unsupported() {
            return Ok(Self {
                nodes: vec![Node::default()],
                root: Self::ANY,
                order: vec![Self::ANY],
                typed,
                delegate: Some(Delegate::new(document, "", &what)?),
            });
        }

        let dialect = document
            .get("$schema")
            .and_then(Json::as_str)
            .unwrap_or_default();
        let mut compiler = Compiler {
            references,
            typed,
            references_hide_siblings: !typed && dialect.contains("/draft-0"),
            ids: HashMap::new(),
            sources: vec![(&Json::Bool(true), String::new())],
        };
        let root = compiler.add(document, String::new());
        let mut nodes = Vec::new();
        while let Some((schema, pointer)) = compiler.sources.get(nodes.len()).cloned() {
            nodes.push(Keywords::compile(&mut compiler, schema, &pointer)?);
        }
        nodes[root].object.declared |= typed;

        let order = dependency_order(&nodes).map_err(|id| {
            SchemaError::new(
                &compiler.sources[id].1,
                "its references form a loop that never reaches a value",
            )
        })?;
        for &id in &order {
            merge_listed_branches(&mut nodes, id);
            nodes[id].admits = admitted_kinds(&nodes, &nodes[id]);
        }
        Ok(Self {
            nodes,
            root,
            order,
            typed,
            delegate: None,
        })
    }
}

pub(super) struct Compiler<'a> {
    references: References<'a>,
    pub(super) typed: bool,
    /// Up to draft-07, whatever stands beside `$ref` is ignored.
    pub(super) references_hide_siblings: bool,
    ids: HashMap<*const Json, NodeId>,
    /// The subschema of each node and its pointer, compiled or still to be.
    sources: Vec<(&'a Json, String)>,
}

impl<'a> Compiler<'a> {
    /// The node for a subschema, looking through references that add nothing.
    pub(super) fn node(
        &mut self,
        mut schema: &'a Json,
        mut pointer: String,
    ) -> Result<NodeId, SchemaError> {
        for _ in 0..MAX_HOPS {
            if let Some(&id) = self.ids.get(&std::ptr::from_ref(schema)) {
                return Ok(id);
            }
            let keywords = schema.as_object().into_iter().flat_map(|it| it.iter());
            let mut assertions = keywords.filter(|(keyword, _)| !ANNOTATIONS.contains(keyword));
            match (schema, assertions.next(), assertions.next()) {
                (Json::Bool(true) | Json::Object(_), None, _) => return Ok(Rules::ANY),
                (_, Some(("$ref", Json::String(reference))), None) => {
                    (schema, pointer) = self.follow(reference, &pointer)?;
                }
                _ => break,
            }
        }
        Ok(self.add(schema, pointer))
    }

    /// The target of a reference found at `pointer`, and the target's own pointer.
    pub(super) fn follow(
        &mut self,
        reference: &str,
        pointer: &str,
    ) -> Result<(&'a Json, String), SchemaError> {
        let target = self.references.resolve(reference);
        let target =
            target.map_err(|problem| SchemaError::new(format!("{pointer}/$ref"), problem))?;
        let fragment = reference
            .split_once('#')
            .map_or("", |(_, fragment)| fragment);
        Ok((target, fragment.to_owned()))
    }

    fn add(&mut self, schema: &'a Json, pointer: String) -> NodeId {
        *self.ids.entry(schema).or_insert_with(|| {
            self.sources.push((schema, pointer));
            self.sources.len() - 1
        })
    }
}

/// Orders the nodes so that each follows those that apply to its own value, or names one that cannot.
fn dependency_order(nodes: &[Node]) -> Result<Vec<NodeId>, NodeId> {
    let mut waiting = vec![0; nodes.len()];
    let mut dependents = vec![Vec::new(); nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        for needed in node.in_place() {
            waiting[id] += 1;
            dependents[needed].push(id);
        }
    }
    let mut order: Vec<_> = (0..nodes.len()).filter(|&id| waiting[id] == 0).collect();
    let mut next = 0;
    while let Some(&done) = order.get(next) {
        for &id in &dependents[done] {
            waiting[id] -= 1;
            if waiting[id] == 0 {
                order.push(id);
            }
        }
        next += 1;
    }
    waiting
        .iter()
        .rposition(|&count| count > 0)
        .map_or(Ok(order), Err)
}

/// Makes one `enum` of a union of string constants, which is how documented variants are written.
fn merge_listed_branches(nodes: &mut [Node], id: NodeId) {
    let ([union], None) = (&nodes[id].unions[..], &nodes[id].allowed) else {
        return;
    };
    let lists = union.branches.iter().map(|&branch| {
        let branch = &nodes[branch];
        let only_listed =
            branch.kinds == Kinds::WORD && branch.string.is_empty() && branch.is_plain();
        // A long list may be shared by many unions, and copying it into each would be quadratic.
        branch
            .allowed
            .as_ref()
            .filter(|it| only_listed && it.others.is_empty() && it.values.len() <= 256)
    });
    let Some(lists) = lists.collect::<Option<Vec<_>>>() else {
        return;
    };
    let merged: Allowed = lists.iter().flat_map(|list| &list.values).collect();
    if merged.values.len() == lists.iter().map(|list| list.values.len()).sum::<usize>() {
        let node = &mut nodes[id];
        node.kinds = node.kinds & Kinds::WORD;
        node.allowed = Some(merged);
        node.unions.clear();
    }
}

fn admitted_kinds(nodes: &[Node], node: &Node) -> Kinds {
    let unions = node.unions.iter().map(|union| {
        union
            .branches
            .iter()
            .map(|&id| nodes[id].admits)
            .fold(Kinds::NONE, BitOr::bitor)
    });
    let parts = node.all_of.iter().map(|&id| nodes[id].admits).chain(unions);
    parts.fold(node.kinds, |kinds, part| kinds & part)
}
