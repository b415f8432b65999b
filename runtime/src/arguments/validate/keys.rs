//! What a schema and its subschemas together say about an object's keys.

use std::collections::HashMap;
use std::rc::Rc;

use crate::arguments::spelling::fold;
use crate::arguments::value::Value;
use crate::json::Json;
use crate::schema::{Kinds, NodeId, Rules, Union};

/// The keys that a node declares, itself or in any subschema that may apply to the same object.
pub(in crate::arguments) struct KeyIndex<'a> {
    pub(in crate::arguments) family: Vec<NodeId>,
    /// In the schema's order.
    pub(in crate::arguments) names: Vec<&'a str>,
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
    pub(in crate::arguments) fn new(rules: &'a Rules, id: NodeId) -> Self {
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

    pub(in crate::arguments) fn declares(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    /// The schema's own copy of `key`, if it declares that.
    pub(in crate::arguments) fn declared(&self, key: &str) -> Option<&'a str> {
        self.keys.get_key_value(key).map(|(name, _)| *name)
    }

    pub(in crate::arguments) fn requires(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|key| key.required)
    }

    pub(in crate::arguments) fn schemas(&self, key: &str) -> &[NodeId] {
        self.keys.get(key).map_or(&[], |key| &key.schemas)
    }

    /// The one declared key of which `key` is another spelling.
    pub(in crate::arguments) fn respell(&self, key: &str) -> Option<&'a str> {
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
pub(in crate::arguments) struct Tag<'a> {
    pub(in crate::arguments) key: &'a str,
    /// Each branch, with the values that select it.
    pub(in crate::arguments) branches: Vec<(NodeId, Vec<&'a Json>)>,
}

impl<'a> Tag<'a> {
    pub(super) fn find(
        rules: &'a Rules,
        union: &Union,
        keys: &dyn Fn(NodeId) -> Rc<KeyIndex<'a>>,
    ) -> Option<Self> {
        let objects = union
            .branches
            .iter()
            .filter(|&&id| id != Rules::ANY && rules[id].admits.has(Kinds::OBJECT));
        let branches: Vec<_> = objects.map(|&id| (id, keys(id))).collect();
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

    /// The branches that the object's tag names exactly.
    pub(in crate::arguments) fn selected(&self, object: &Value) -> Vec<NodeId> {
        let Some(sent) = object.get(self.key).filter(|sent| sent.len() == 0) else {
            return Vec::new();
        };
        let tag = sent.as_str().map_or_else(|| sent.to_json(), Json::from);
        self.branches
            .iter()
            .filter(|(_, values)| values.contains(&&tag))
            .map(|(id, _)| *id)
            .collect()
    }
}
