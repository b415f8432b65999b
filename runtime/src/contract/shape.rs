//! A compiled schema as a list of alternatives, each with its unions decided.

use std::collections::HashSet;

use crate::arguments;
use crate::json::Json;
use crate::schema::{Count, Kinds, Node, NodeId, Normalized, Pattern, Rules, SchemaError, Union};

/// More subschemas than this are not expanded for one value.
const MAX_EXPANDED: usize = 20_000;

/// The types of value that are looked at one by one, each with its name.
pub(crate) const KINDS: [(Kinds, &str); 7] = [
    (Kinds::STRING, "a string"),
    (Kinds::INTEGER, "an integer"),
    (Kinds::FRACTION, "a fraction"),
    (Kinds::BOOLEAN, "a boolean"),
    (Kinds::OBJECT, "an object"),
    (Kinds::ARRAY, "an array"),
    (Kinds::NULL, "null"),
];

/// A schema's rules, beside the text that they were made from.
pub(crate) struct Compiled<'a> {
    pub(crate) rules: Rules,
    pub(super) sources: Vec<&'a Json>,
    pub(super) normalized: &'a Normalized<'a>,
}

impl<'a> Compiled<'a> {
    pub(crate) fn new(normalized: &'a Normalized<'a>, typed: bool) -> Result<Self, SchemaError> {
        let (rules, sources) = Rules::with_sources(normalized, typed)?;
        Ok(Self {
            rules,
            sources,
            normalized,
        })
    }

    /// Lets unknown keys pass, as one who reads a Rust type's JSON does.
    pub(crate) fn opened(mut self) -> Self {
        for node in &mut self.rules.nodes {
            node.object.declared = false;
        }
        self
    }

    pub(crate) fn accepts(&self, ids: &[NodeId], value: &Json) -> bool {
        let text = value.to_string();
        ids.iter()
            .all(|&id| arguments::passes(&self.rules, id, &text))
    }

    /// The types that a value which passes all of `ids` may have.
    pub(crate) fn kinds(&self, ids: &[NodeId]) -> Kinds {
        ids.iter()
            .fold(Kinds::ALL, |kinds, &id| kinds & self.rules[id].admits)
    }

    /// The ways to pass all of `ids`, unless there are too many.
    pub(crate) fn alternatives(&self, ids: &[NodeId]) -> Option<Vec<Alternative<'_>>> {
        let start = Alternative {
            schema: self,
            ids: Vec::new(),
            kinds: self.kinds(ids),
            choices: Vec::new(),
        };
        // Each has the subschemas that it has yet to take in, and the unions that it has yet to decide.
        let mut open = vec![(start, ids.to_vec(), Vec::new())];
        let (mut found, mut expanded) = (Vec::new(), 0);
        while let Some((mut alternative, mut pending, mut unions)) = open.pop() {
            while let Some(id) = pending.pop() {
                expanded += 1 + alternative.ids.len() / 16;
                if !alternative.ids.contains(&id) {
                    let node = &self.rules[id];
                    alternative.ids.push(id);
                    alternative.kinds = alternative.kinds & node.admits;
                    pending.extend(node.all_of.iter().rev());
                    unions.extend(&node.unions);
                }
            }
            match unions.pop() {
                _ if alternative.kinds == Kinds::NONE => {}
                None => found.push(alternative),
                Some(union) => {
                    for (taken, &branch) in union.branches.iter().enumerate().rev() {
                        expanded += 1 + (alternative.ids.len() + unions.len()) / 16;
                        if expanded > MAX_EXPANDED {
                            return None;
                        }
                        let mut next = alternative.clone();
                        next.choices.push((union, taken));
                        open.push((next, vec![branch], unions.clone()));
                    }
                }
            }
        }
        Some(found)
    }
}

/// Subschemas that all apply to one value, with one branch taken of each union among them.
#[derive(Clone)]
pub(crate) struct Alternative<'a> {
    pub(super) schema: &'a Compiled<'a>,
    pub(super) ids: Vec<NodeId>,
    pub(crate) kinds: Kinds,
    pub(super) choices: Vec<(&'a Union, usize)>,
}

impl<'a> Alternative<'a> {
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &'a Node> + Clone {
        self.ids.iter().map(|&id| &self.schema.rules[id])
    }

    /// The values of a keyword, as written.
    pub(super) fn written(&self, keyword: &str) -> Vec<&'a Json> {
        self.ids
            .iter()
            .filter_map(|&id| self.schema.sources[id].get(keyword))
            .collect()
    }

    /// The values of an `enum` or `const`, some of which the other keywords may refuse.
    pub(crate) fn listed(&self) -> Option<&'a [Json]> {
        self.nodes()
            .find_map(|node| Some(&node.allowed.as_ref()?.values[..]))
    }

    /// The subschemas that the value fails: each `not`, and the branches that it was not to take.
    ///
    /// serde takes the first variant that fits, so there the `earlier` branches of `anyOf` count too.
    pub(super) fn excluded(&self, earlier: bool) -> Vec<NodeId> {
        let mut excluded: Vec<_> = self.nodes().filter_map(|node| node.not).collect();
        for &(union, taken) in &self.choices {
            if union.exclusive || earlier && self.schema.rules.typed {
                excluded.extend(&union.branches[..taken]);
            }
            if union.exclusive {
                excluded.extend(&union.branches[taken + 1..]);
            }
        }
        excluded
    }

    pub(crate) fn count(&self, of: fn(&Node) -> Count) -> Count {
        self.nodes()
            .map(of)
            .fold(Count::default(), |all, count| Count {
                min: all.min.max(count.min),
                max: all.max.min(count.max),
            })
    }

    pub(crate) fn item(&self, index: usize) -> Vec<NodeId> {
        self.nodes()
            .filter_map(|node| node.array.item(index))
            .collect()
    }

    /// How many items have schemas of their own.
    pub(crate) fn tuple_length(&self) -> usize {
        self.nodes()
            .map(|node| node.array.prefix.len())
            .max()
            .unwrap_or(0)
    }

    pub(crate) fn most_items(&self) -> usize {
        let first_refused = (0..=self.tuple_length())
            .find(|&index| self.schema.kinds(&self.item(index)) == Kinds::NONE);
        self.count(|node| node.array.count)
            .max
            .min(first_refused.unwrap_or(usize::MAX))
    }

    /// The keys that are declared or required, each once.
    pub(crate) fn keys(&self) -> Vec<&'a str> {
        let (mut keys, mut seen) = (Vec::new(), HashSet::new());
        for node in self.nodes() {
            let declared = node.object.properties.iter().map(|it| &it.name);
            keys.extend(
                declared
                    .chain(&node.object.required)
                    .map(String::as_str)
                    .filter(|key| seen.insert(*key)),
            );
        }
        keys
    }

    pub(crate) fn required(&self) -> HashSet<&'a str> {
        self.nodes()
            .flat_map(|node| &node.object.required)
            .map(String::as_str)
            .collect()
    }

    /// The subschemas that name `key`, match it, or take any further key.
    pub(super) fn covering(&self, key: &str) -> Vec<NodeId> {
        self.nodes()
            .flat_map(|node| node.object.schemas_for(key))
            .collect()
    }

    /// The subschemas for a key that none covers. There are none if it is refused as unknown.
    pub(super) fn uncovered(&self) -> Option<Vec<NodeId>> {
        let ids: Vec<_> = self
            .nodes()
            .filter_map(|node| node.object.unevaluated)
            .collect();
        if ids.is_empty() && self.is_struct() {
            None
        } else {
            Some(ids)
        }
    }

    /// The subschemas for the value of `key`. There are none if it is refused.
    pub(crate) fn member(&self, key: &str) -> Option<Vec<NodeId>> {
        let covering = self.covering(key);
        let ids = if covering.is_empty() {
            self.uncovered()?
        } else {
            covering
        };
        (self.schema.kinds(&ids) != Kinds::NONE).then_some(ids)
    }

    /// What the keys that are not declared may hold: those that match each pattern, then the rest.
    pub(super) fn further_members(&self) -> Vec<(Option<&'a Pattern>, Vec<NodeId>)> {
        let patterns = self.nodes().flat_map(|node| &node.object.patterns);
        let mut classes: Vec<_> = patterns
            .map(|(pattern, id)| (Some(pattern), vec![*id]))
            .collect();
        let additional: Vec<_> = self
            .nodes()
            .filter_map(|node| node.object.additional)
            .collect();
        let rest = if additional.is_empty() && !self.may_cover_more() {
            self.uncovered()
        } else {
            Some(additional)
        };
        classes.extend(rest.map(|ids| (None, ids)));
        classes
    }

    /// Every subschema that may apply to one class of the `other`'s [`further_members`](Self::further_members).
    /// There are none if such a key may be refused as unknown.
    pub(super) fn further_member(
        &self,
        class: Option<&Pattern>,
        other: &Self,
    ) -> Option<Vec<NodeId>> {
        let has = |node: &Node, pattern: &Pattern| {
            node.object
                .patterns
                .iter()
                .any(|(it, _)| it.source() == pattern.source())
        };
        let (mut ids, mut is_covered) = (Vec::new(), false);
        for node in self.nodes() {
            for (pattern, id) in &node.object.patterns {
                // A pattern that both have is a class of its own.
                if class.is_some_and(|it| it.source() == pattern.source())
                    || !other.nodes().any(|it| has(it, pattern))
                {
                    ids.push(*id);
                }
            }
            if class.is_some_and(|pattern| has(node, pattern)) {
                is_covered = true;
            } else if let Some(id) = node.object.additional {
                is_covered = true;
                ids.push(id);
            }
        }
        if !is_covered {
            ids.extend(self.uncovered()?);
        }
        Some(ids)
    }

    /// Whether it stands for a Rust struct, which refuses unknown keys.
    pub(super) fn is_struct(&self) -> bool {
        self.schema.rules.typed && self.nodes().any(|node| node.object.declared)
    }

    /// Whether a condition, or a second branch that also fits, may cover further keys.
    pub(super) fn may_cover_more(&self) -> bool {
        let is_conditional =
            |node: &Node| node.condition.is_some() || !node.object.dependent_schemas.is_empty();
        self.nodes().any(is_conditional)
            || !self.schema.rules.typed && self.choices.iter().any(|(union, _)| !union.exclusive)
    }

    /// Its tag, as in `kind = "circle"`.
    pub(super) fn tag(&self) -> Option<String> {
        let required = self.required();
        self.keys()
            .into_iter()
            .filter(|key| required.contains(key))
            .find_map(|key| {
                let list = self
                    .covering(key)
                    .into_iter()
                    .find_map(|id| self.schema.rules[id].allowed.as_ref())?;
                (list.values.len() == 1).then(|| format!("{key} = {}", list.values[0]))
            })
    }
}
