//! What a schema and its subschemas together say about an object's keys.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::arguments::spelling::Spellings;
use crate::arguments::value::Value;
use crate::json::Json;
use crate::schema::{Kinds, NodeId, Rules, Union, canonical};

/// The keys that a node declares, itself or in any subschema that may apply to the same object.
pub(in crate::arguments) struct KeyIndex<'a> {
    pub(in crate::arguments) family: Vec<NodeId>,
    /// In the schema's order.
    pub(in crate::arguments) names: Vec<&'a str>,
    keys: HashMap<&'a str, Key>,
    spellings: Spellings<'a>,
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
            spellings: Spellings::default(),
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
            self.spellings.add(name);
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
        self.spellings.find(key)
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
    /// The values of every branch, in the schema's order.
    pub(super) values: Vec<&'a Json>,
    /// The branches that a value selects, by its canonical text.
    branches: HashMap<String, Vec<NodeId>>,
}

impl<'a> Tag<'a> {
    /// A tag that each branch lists the values of, anywhere in its subschemas.
    pub(super) fn find(
        rules: &'a Rules,
        union: &Union,
        keys: &dyn Fn(NodeId) -> Rc<KeyIndex<'a>>,
    ) -> Option<Self> {
        let mut objects = union.branches.clone();
        objects.retain(|&id| id != Rules::ANY && rules[id].admits.has(Kinds::OBJECT));
        let [first, _, ..] = objects[..] else {
            return None;
        };
        Self::among(&objects, &keys(first).names, &|id, key| {
            keys(id).listed_values(rules, key)
        })
    }

    /// A tag for which each branch refuses every value but its own, so that no other need be tried.
    pub(super) fn binding(rules: &'a Rules, union: &Union) -> Option<Self> {
        let mut objects = union.branches.clone();
        objects.retain(|&id| rules[id].admits.has(Kinds::OBJECT));
        let [first, _, ..] = objects[..] else {
            return None;
        };
        let own = |id: NodeId| [&[id], &rules[id].all_of[..]].concat();
        let mut names = Vec::new();
        for id in own(first) {
            names.extend(
                rules[id]
                    .object
                    .properties
                    .iter()
                    .map(|it| it.name.as_str()),
            );
        }
        Self::among(&objects, &names, &|id, key| {
            own(id).into_iter().find_map(|id| {
                let allowed = rules[rules[id].object.property(key)?.node]
                    .allowed
                    .as_ref()?;
                Some(allowed.values.iter().collect())
            })
        })
    }

    /// The first of `names` whose listed values are not the same in all of these branches.
    fn among(
        objects: &[NodeId],
        names: &[&'a str],
        listed: &dyn Fn(NodeId, &str) -> Option<Vec<&'a Json>>,
    ) -> Option<Self> {
        names.iter().find_map(|&key| {
            let lists = objects.iter().map(|&id| listed(id, key));
            let lists = lists.collect::<Option<Vec<_>>>()?;
            if lists.iter().all(|list| *list == lists[0]) {
                return None;
            }
            let mut branches = HashMap::<_, Vec<_>>::new();
            for (&id, list) in objects.iter().zip(&lists) {
                let distinct: HashSet<_> = list.iter().map(|value| canonical(value)).collect();
                for value in distinct {
                    branches.entry(value).or_default().push(id);
                }
            }
            Some(Self {
                key,
                values: lists.concat(),
                branches,
            })
        })
    }

    /// The branches that the object's tag names exactly. `None` if it has no tag.
    pub(in crate::arguments) fn selected(&self, object: &Value) -> Option<&[NodeId]> {
        let sent = object.get(self.key).filter(|sent| sent.len() == 0)?;
        let tag = sent.as_str().map_or_else(|| sent.to_json(), Json::from);
        Some(
            self.branches
                .get(&canonical(&tag))
                .map_or(&[], Vec::as_slice),
        )
    }
}
