//! What a schema and its subschemas together say about an object's keys, and which branch of a union they point to.

use std::collections::HashMap;

use super::judge::Judge;
use super::spelling::fold;
use super::value::Value;
use crate::json::Json;
use crate::schema::{Kinds, Node, NodeId, Rules, Union};

/// The keys that a node declares, itself or in any subschema that may apply to the same object.
pub(super) struct KeyIndex<'a> {
    pub(super) family: Vec<NodeId>,
    /// In the schema's order.
    pub(super) names: Vec<&'a str>,
    keys: HashMap<&'a str, Key>,
    /// `None` where two names fold alike.
    folded: HashMap<String, Option<&'a str>>,
}

#[derive(Default)]
struct Key {
    schemas: Vec<NodeId>,
    required: bool,
}

impl<'a> KeyIndex<'a> {
    pub(super) fn new(rules: &'a Rules, id: NodeId) -> Self {
        let mut index = Self {
            family: Vec::new(),
            names: Vec::new(),
            keys: HashMap::new(),
            folded: HashMap::new(),
        };
        let family = rules.family(id);
        for object in family.iter().map(|&id| &rules[id].object) {
            for property in &object.properties {
                index.declare(&property.name).schemas.push(property.node);
            }
            for name in &object.required {
                index.declare(name).required = true;
            }
        }
        Self { family, ..index }
    }

    fn declare(&mut self, name: &'a str) -> &mut Key {
        self.keys.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.folded
                .entry(fold(name))
                .and_modify(|name| *name = None)
                .or_insert(Some(name));
            Key::default()
        })
    }

    pub(super) fn declares(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    pub(super) fn requires(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|key| key.required)
    }

    pub(super) fn schemas(&self, key: &str) -> &[NodeId] {
        self.keys.get(key).map_or(&[], |key| &key.schemas)
    }

    /// The one declared key of which `key` is another spelling.
    pub(super) fn respell(&self, key: &str) -> Option<&'a str> {
        self.folded.get(&fold(key)).copied().flatten()
    }

    /// The values that `key` may have, if every schema for it lists them.
    fn listed_values(&self, rules: &'a Rules, key: &str) -> Option<Vec<&'a Json>> {
        let lists: Option<Vec<_>> = self
            .schemas(key)
            .iter()
            .map(|&id| rules[id].allowed.as_ref())
            .collect();
        Some(
            lists
                .filter(|lists| !lists.is_empty())?
                .into_iter()
                .flat_map(|list| &list.values)
                .collect(),
        )
    }
}

/// A key whose value tells the object branches of a union apart.
pub(super) struct Tag<'a> {
    pub(super) key: &'a str,
    /// Each branch, with the values that select it.
    pub(super) branches: Vec<(NodeId, Vec<&'a Json>)>,
}

impl Tag<'_> {
    /// The branches that the object's tag names exactly.
    pub(super) fn selected(&self, object: &Value) -> Vec<NodeId> {
        let Some(sent) = object.get(self.key).filter(|sent| sent.len() == 0) else {
            return Vec::new();
        };
        let judged = sent.as_str().map_or_else(|| sent.to_json(), Json::from);
        self.branches
            .iter()
            .filter(|(_, values)| values.contains(&&judged))
            .map(|(id, _)| *id)
            .collect()
    }
}

impl<'a> Judge<'a> {
    pub(super) fn find_tag(&mut self, union: &Union) -> Option<Tag<'a>> {
        let rules = self.rules;
        let objects = union
            .branches
            .iter()
            .filter(|&&id| id != Rules::ANY && rules[id].admits.has(Kinds::OBJECT));
        let branches: Vec<_> = objects.map(|&id| (id, self.keys(id))).collect();
        let [(_, first), _, ..] = &branches[..] else {
            return None;
        };
        first.names.iter().find_map(|&key| {
            let listed = branches
                .iter()
                .map(|(id, keys)| Some((*id, keys.listed_values(rules, key)?)));
            let branches = listed.collect::<Option<Vec<_>>>()?;
            branches
                .iter()
                .any(|(_, values)| *values != branches[0].1)
                .then_some(Tag { key, branches })
        })
    }

    /// The enum of a `#[serde(flatten)] Option` in `node`, if `object` has one of its keys.
    ///
    /// Its union's other branch takes anything, and so would hide what is wrong with those keys.
    pub(super) fn flattened_enum(
        &mut self,
        node: &Node,
        union: &Union,
        object: &Value,
    ) -> Option<NodeId> {
        let [branch, Rules::ANY] = union.branches[..] else {
            return None;
        };
        let keys = self.keys(branch);
        let is_its_own = |key: &str| keys.declares(key) && node.object.property(key).is_none();
        let is_sent = object.members().iter().any(|(key, _)| is_its_own(key));
        (self.rules.typed && node.object.declared && is_sent).then_some(branch)
    }

    /// The branch that a value which fails the union was evidently meant for.
    pub(super) fn evident_branch(&mut self, union: &Union, value: &Value) -> Option<NodeId> {
        let mut candidates = self
            .tag(union)
            .map(|tag| tag.selected(value))
            .unwrap_or_default();
        if candidates.is_empty() {
            candidates.extend(
                union
                    .branches
                    .iter()
                    .filter(|&&id| self.rules[id].admits.has(value.kind())),
            );
        }
        if let [only] = candidates[..] {
            return Some(only);
        }
        let mut scores: Vec<_> = candidates
            .into_iter()
            .map(|id| (self.resemblance(id, value), id))
            .collect();
        scores.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        match scores[..] {
            // Of equals that lack no key, any one's faults say more than a list of their keys would.
            [(best, id), (second, _), ..] if best.0 > 0 && (best > second || best.2 == 0) => {
                Some(id)
            }
            _ => None,
        }
    }

    /// How many parts of `value` the branch knows, how many of those it accepts, and how few it misses.
    fn resemblance(&mut self, id: NodeId, value: &Value) -> (usize, usize, isize) {
        let keys = self.keys(id);
        let (mut known, mut accepted) = (0, 0);
        for (key, member) in value.members() {
            known += usize::from(keys.declares(key));
            accepted += usize::from(keys.schemas(key).iter().any(|&id| self.accepts(id, member)));
        }
        for (index, item) in value.items().iter().enumerate() {
            if let Some(id) = self.rules[id].array.item(index) {
                known += usize::from(self.rules[id].admits.has(item.kind()));
                accepted += usize::from(self.accepts(id, item));
            }
        }
        let missing = keys
            .names
            .iter()
            .filter(|key| keys.requires(key) && value.get(key).is_none())
            .count();
        (known, accepted, -(missing as isize))
    }
}
