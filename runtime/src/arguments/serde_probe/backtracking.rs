//! Foresees the work of decoding an untagged enum that contains itself.
//!
//! serde decodes a value anew for each variant that it tries. Where two variants hold the same
//! recursive field, each level doubles the work, and nothing can interrupt it.

use std::collections::{HashMap, HashSet};

use super::parameter::Parameter;
use crate::arguments::options::Options;
use crate::arguments::path::Step;
use crate::arguments::validate::Validator;
use crate::arguments::value::{Data, Identity, Value};
use crate::json::Json;
use crate::schema::{Kinds, Node, NodeId, Rules, Union};

/// What one value costs to decode besides its text, in bytes.
const VALUE_COST: usize = 8;

/// Whether two branches of an untagged union take the same kind of container, and can both recurse.
pub(in crate::arguments) fn may_backtrack(rules: &Rules) -> bool {
    let unions = || {
        rules
            .nodes
            .iter()
            .flat_map(|node| &node.unions)
            .filter(|it| !it.exclusive)
    };
    if unions().next().is_none() {
        return false;
    }
    let recursive = recursive_nodes(rules);
    unions().any(|union| {
        [Kinds::OBJECT, Kinds::ARRAY].into_iter().any(|kind| {
            let takes = |&&id: &&NodeId| recursive[id] && is_read_from(&rules[id], kind);
            union.branches.iter().filter(takes).count() > 1
        })
    })
}

fn is_read_from(node: &Node, kind: Kinds) -> bool {
    node.admits.has(kind) || kind == Kinds::ARRAY && node.reads_list_as_struct
}

/// For each node, whether a cycle can be reached from it.
fn recursive_nodes(rules: &Rules) -> Vec<bool> {
    let mut open_edges = vec![0; rules.nodes.len()];
    let mut parents = vec![Vec::new(); rules.nodes.len()];
    for (id, node) in rules.nodes.iter().enumerate() {
        let mut children: Vec<_> = node.in_place().collect();
        children.extend(node.object.properties.iter().map(|it| it.node));
        children.extend(node.object.patterns.iter().map(|(_, id)| *id));
        children.extend(&node.array.prefix);
        children.extend(node.array.rest);
        children.extend(node.object.additional);
        open_edges[id] = children.len();
        for child in children {
            parents[child].push(id);
        }
    }
    let mut finite: Vec<_> = (0..open_edges.len())
        .filter(|&id| open_edges[id] == 0)
        .collect();
    while let Some(id) = finite.pop() {
        for &parent in &parents[id] {
            open_edges[parent] -= 1;
            if open_edges[parent] == 0 {
                finite.push(parent);
            }
        }
    }
    open_edges.iter().map(|&count| count > 0).collect()
}

/// Whether decoding would take longer than it does for the largest arguments that are allowed.
pub(in crate::arguments) fn is_too_costly(
    validator: &Validator<'_>,
    arguments: &Value,
    options: &Options,
) -> bool {
    // Each level copies what is below it once, which is no backtracking.
    let copies = weight(arguments).saturating_mul(2 * arguments.depth());
    decoding_cost(validator, arguments) > copies.saturating_add(2 * options.size_limit())
}

/// Whether a foreign schema's decoder takes nonsense for each nested argument, as a `Value` does, and so tries no variants.
pub(in crate::arguments) fn takes_any_json(parameters: &[Parameter], arguments: &Value) -> bool {
    let nonsense = Value::array(vec![
        Value::object(vec![("".into(), Data::Null.into())]),
        Data::Bool(true).into(),
    ]);
    let members = arguments.members().iter().map(|(key, value)| {
        (
            key.clone(),
            if value.depth() > 2 { &nonsense } else { value }.clone(),
        )
    });
    let text = Value::object(members.collect()).text();
    parameters.iter().all(|it| it.objection(&text).is_none())
}

/// How many bytes serde may go through to decode the arguments, or to give up on them.
pub(super) fn decoding_cost(validator: &Validator<'_>, arguments: &Value) -> usize {
    let rules = validator.rules;
    let mut estimate = Estimate {
        validator,
        keys: HashSet::new(),
        words: HashSet::new(),
        costs: HashMap::new(),
    };
    for node in &rules.nodes {
        estimate
            .keys
            .extend(node.object.properties.iter().map(|it| it.name.as_str()));
        if let Some(allowed) = &node.allowed {
            estimate
                .words
                .extend(allowed.values.iter().filter_map(Json::as_str));
        }
    }
    estimate.cost(rules.root, arguments)
}

struct Estimate<'a, 'e> {
    validator: &'e Validator<'a>,
    /// Every key that the schema declares, and every string that it lists.
    keys: HashSet<&'a str>,
    words: HashSet<&'a str>,
    costs: HashMap<(NodeId, Identity), usize>,
}

impl Estimate<'_, '_> {
    fn cost(&mut self, id: NodeId, value: &Value) -> usize {
        let node = &self.validator.rules[id];
        if !is_read_from(node, value.kind()) {
            return VALUE_COST;
        }
        if id == Rules::ANY || value.len() == 0 {
            return weight(value);
        }
        if let Some(&cost) = self.costs.get(&(id, value.identity())) {
            return cost;
        }
        let mut cost = usize::MAX;
        if self.validator.enter() {
            cost = self.children(node, value);
            for &part in &node.all_of {
                cost = cost.saturating_add(self.cost(part, value));
            }
            for union in &node.unions {
                cost = cost.saturating_add(self.union(union, value));
            }
        }
        self.validator.leave();
        if !node.is_plain() {
            self.costs.insert((id, value.identity()), cost);
        }
        cost
    }

    /// serde goes through the children in the order sent, and stops at the first that fails.
    fn children(&mut self, node: &Node, value: &Value) -> usize {
        let mut total = VALUE_COST;
        for (step, child) in value.children() {
            let mut schemas = match &step {
                Step::Key(key) => node.object.schemas_for(key),
                Step::Index(index) => Vec::from_iter(node.array.item(*index)),
            };
            let is_unknown = match &step {
                Step::Key(key) => !self.keys.contains(&**key),
                Step::Index(index) => {
                    node.reads_list_as_struct && *index < node.object.properties.len()
                }
            };
            let fails = !is_unknown && schemas.iter().any(|&id| self.surely_fails(id, child));
            if is_unknown {
                // A key may be an alias of any field, and the schema may have lost their order.
                schemas.extend(node.object.properties.iter().map(|it| it.node));
            }
            let cost = schemas.into_iter().map(|id| self.cost(id, child)).max();
            total = total.saturating_add(cost.unwrap_or(0));
            if fails {
                break;
            }
        }
        total
    }

    fn union(&mut self, union: &Union, value: &Value) -> usize {
        if union.exclusive {
            let branches = self.validator.candidates(union, value);
            return branches
                .iter()
                .map(|&id| self.cost(id, value))
                .max()
                .unwrap_or(0);
        }
        // A decoder may refuse text that its schema takes, as a UUID's does, and serde then goes on.
        let is_settled_by_schema = !self.has_free_text(value);
        let mut total = weight(value);
        for &id in &union.branches {
            total = total.saturating_add(self.cost(id, value));
            if is_settled_by_schema && self.validator.evaluate(id, value).is_some() {
                break;
            }
        }
        total
    }

    fn surely_fails(&self, id: NodeId, value: &Value) -> bool {
        let node = &self.validator.rules[id];
        // A word that no variant has may be an alias.
        let is_another_variant = |word| self.words.contains(word) && !node.accepts_string(word);
        !is_read_from(node, value.kind())
            || node.allowed.is_some() && value.as_str().is_some_and(is_another_variant)
    }

    fn has_free_text(&self, value: &Value) -> bool {
        match value.as_str() {
            Some(text) => !self.words.contains(text),
            None => value.children().any(|(_, child)| self.has_free_text(child)),
        }
    }
}

/// The cost of going through a value once.
fn weight(value: &Value) -> usize {
    VALUE_COST
        + match &value.data {
            Data::Null | Data::Bool(_) => 0,
            Data::Number(text) | Data::String(text) => text.len(),
            Data::Array(items) => items.iter().map(weight).sum(),
            Data::Object(members) => members
                .iter()
                .map(|(key, value)| key.len() + weight(value))
                .sum(),
        }
}
