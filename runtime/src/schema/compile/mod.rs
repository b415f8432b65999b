//! Turns a normalized schema into [`Rules`], without recursion, since a server chooses its shape.

pub(super) mod rules;
mod string_format;
mod subschema;

use std::collections::HashMap;
use std::ops::BitOr;

use crate::json::Json;
use crate::schema::delegate::Delegate;
use crate::schema::pattern::PATTERN_BYTES;
use crate::schema::{Normalized, Schema, SchemaError, is_assertion};
use rules::{Allowed, Kinds, Node, NodeId, Rules};
use subschema::Keywords;

/// A longer chain of bare references gets a node of its own, which is also how a loop is found.
const MAX_HOPS: usize = 16;

impl Rules {
    /// Compiles `schema`, which describes Rust types if `typed`.
    pub(crate) fn compile(schema: &Schema, typed: bool) -> Result<Self, SchemaError> {
        let normalized = Normalized::new(schema.json(), typed);
        let Some(keyword) = normalized.dynamic else {
            return Ok(Self::with_sources(&normalized, typed)?.0);
        };
        let delegate = Delegate::new(schema.json(), &format!("`{keyword}`"));
        Ok(Self {
            nodes: vec![Node::default()],
            root: Self::ANY,
            order: vec![Self::ANY],
            typed,
            delegate: Some(delegate.map_err(|problem| SchemaError::new("", problem))?),
        })
    }

    /// The rules, and the subschema that each node was made from.
    pub(crate) fn with_sources<'a>(
        schema: &'a Normalized<'a>,
        typed: bool,
    ) -> Result<(Self, Vec<&'a Json>), SchemaError> {
        let mut compiler = Compiler {
            schema,
            typed,
            pattern_bytes: PATTERN_BYTES,
            ids: HashMap::new(),
            sources: vec![&Json::Bool(true)],
        };
        let root = compiler.add(schema.root());
        let mut nodes = Vec::new();
        while let Some(&source) = compiler.sources.get(nodes.len()) {
            nodes.push(Keywords::compile(&mut compiler, source)?);
        }
        nodes[root].object.declared |= typed;

        let order = dependency_order(&nodes).map_err(|id| {
            let problem = "its references form a loop that never reaches a value";
            schema.error(compiler.sources[id], problem)
        })?;
        // A struct has a definition. An enum's variant with fields has none, and is never read from a list.
        for part in &schema.parts {
            if let Some(&id) = compiler.ids.get(&std::ptr::from_ref(&part.schema)) {
                nodes[id].reads_list_as_struct = nodes[id].object.declared && nodes[id].is_plain();
            }
        }
        for &id in &order {
            nodes[id].reads_list_as_struct |= leads_to_struct(&nodes, &nodes[id]);
            merge_listed_branches(&mut nodes, id);
            nodes[id].admits = admitted_kinds(&nodes, &nodes[id]);
        }
        let rules = Self {
            nodes,
            root,
            order,
            typed,
            delegate: None,
        };
        Ok((rules, compiler.sources))
    }
}

struct Compiler<'a> {
    schema: &'a Normalized<'a>,
    typed: bool,
    /// What further patterns may take.
    pattern_bytes: usize,
    ids: HashMap<*const Json, NodeId>,
    /// The subschema of each node, compiled or still to be.
    sources: Vec<&'a Json>,
}

impl<'a> Compiler<'a> {
    /// The node for a subschema, looking through references that add nothing.
    fn node(&mut self, mut schema: &'a Json) -> NodeId {
        for _ in 0..MAX_HOPS {
            if let Some(&id) = self.ids.get(&std::ptr::from_ref(schema)) {
                return id;
            }
            let keywords = schema.as_object().into_iter().flat_map(|it| it.iter());
            let assertions = keywords.filter(|(it, _)| is_assertion(it) || *it == "format");
            match (schema, assertions.count(), Normalized::target_of(schema)) {
                (Json::Bool(true) | Json::Object(_), 0, _) => return Rules::ANY,
                (_, 1, Some(part)) => schema = &self.schema.parts[part].schema,
                _ => break,
            }
        }
        self.add(schema)
    }

    fn add(&mut self, schema: &'a Json) -> NodeId {
        *self.ids.entry(schema).or_insert_with(|| {
            self.sources.push(schema);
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

fn leads_to_struct(nodes: &[Node], node: &Node) -> bool {
    let untagged = node.unions.iter().filter(|union| !union.exclusive);
    let mut parts = untagged
        .flat_map(|union| &union.branches)
        .chain(&node.all_of);
    node.object.is_empty() && parts.any(|&id| nodes[id].reads_list_as_struct)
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
