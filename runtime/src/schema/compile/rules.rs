//! A schema compiled for checking: a graph of nodes, with every reference resolved.

use std::collections::{HashMap, HashSet};
use std::ops::{BitAnd, BitOr, Index};

use super::string_format::StringFormat;
use crate::json::{Json, write_string};
use crate::schema::decimal::{Decimal, Float, is_integer_token};
use crate::schema::delegate::Delegate;
use crate::schema::pattern::Pattern;
use crate::sort::sort_by_key;

/// An index into [`Rules`].
pub(crate) type NodeId = usize;

#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) nodes: Vec<Node>,
    pub(crate) root: NodeId,
    /// Every node, each after those in its [`Node::in_place`].
    pub(crate) order: Vec<NodeId>,
    /// The schema describes Rust types, and so says less than they demand.
    pub(crate) typed: bool,
    /// Has the last word on a schema that the nodes cannot express.
    pub(crate) delegate: Option<Delegate>,
}

impl Rules {
    /// The node that accepts everything.
    pub(crate) const ANY: NodeId = 0;

    /// Whether any `enum` or `const` has this string.
    pub(crate) fn lists_anywhere(&self, word: &str) -> bool {
        self.nodes
            .iter()
            .filter_map(|node| node.allowed.as_ref())
            .any(|list| list.strings.contains(word))
    }

    /// `id` and every node that may apply to the same value and say what it should hold.
    pub(crate) fn family(&self, id: NodeId) -> Vec<NodeId> {
        let mut family = vec![id];
        let mut seen = HashSet::from([id]);
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            let node = &self[member];
            family.extend(
                node.in_place()
                    .filter(|&id| Some(id) != node.not && seen.insert(id)),
            );
            next += 1;
        }
        family
    }
}

impl Index<NodeId> for Rules {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

/// One subschema.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// What `type`, `enum` and `const` let through.
    pub(crate) kinds: Kinds,
    /// The same, narrowed by `allOf`, `anyOf` and `oneOf`.
    pub(crate) admits: Kinds,
    /// It is a struct, or an untagged choice with one. serde reads that from a list too, field by field.
    pub(crate) reads_list_as_struct: bool,
    pub(crate) allowed: Option<Allowed>,
    pub(crate) number: NumberRules,
    pub(crate) string: StringRules,
    pub(crate) array: ArrayRules,
    pub(crate) object: ObjectRules,
    /// `allOf`, and a `$ref` that has siblings.
    pub(crate) all_of: Vec<NodeId>,
    pub(crate) unions: Vec<Union>,
    pub(crate) not: Option<NodeId>,
    pub(crate) condition: Option<Condition>,
}

impl Node {
    /// The subschemas that apply to this node's own value.
    pub(crate) fn in_place(&self) -> impl Iterator<Item = NodeId> {
        let branches = self.unions.iter().flat_map(|union| &union.branches);
        let dependents = self.object.dependent_schemas.iter().map(|(_, id)| id);
        let condition = self
            .condition
            .iter()
            .flat_map(|it| [it.test, it.then, it.otherwise]);
        self.all_of
            .iter()
            .chain(branches)
            .chain(dependents)
            .chain(&self.not)
            .copied()
            .chain(condition)
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.in_place().next().is_none()
    }

    /// Whether this node's own keywords accept the number.
    pub(crate) fn accepts_number(&self, token: &str, typed: bool) -> bool {
        let number = Decimal::new(token);
        let of_kind = if !number.is_whole() {
            self.kinds.has(Kinds::FRACTION)
        } else if typed && !self.kinds.has(Kinds::FRACTION) {
            self.kinds.has(Kinds::INTEGER) && is_integer_token(token)
        } else {
            self.kinds.has(Kinds::INTEGER)
        };
        of_kind
            && self.number.in_range(number)
            && self
                .number
                .multiple_of
                .as_ref()
                .is_none_or(|it| number.is_multiple_of(Decimal::new(it)))
            && self.number.float.is_none_or(|float| float.holds(token))
            && self
                .allowed
                .as_ref()
                .is_none_or(|it| it.others.contains(&number.canonical()))
    }

    /// Whether this node's own keywords accept the string.
    pub(crate) fn accepts_string(&self, text: &str) -> bool {
        let StringRules {
            length,
            pattern,
            format,
        } = &self.string;
        self.kinds.has(Kinds::STRING)
            && self
                .allowed
                .as_ref()
                .is_none_or(|it| it.strings.contains(text))
            && (length.is_any() || length.contains(text.chars().count()))
            && format.is_none_or(|format| format.accepts(text))
            && pattern
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(text))
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const FRACTION: Self = Self(8);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    /// Strings from a list.
    pub(crate) const WORD: Self = Self(16);
    /// Strings that no list limits.
    pub(crate) const TEXT: Self = Self(32);
    pub(crate) const STRING: Self = Self(16 | 32);
    pub(crate) const ARRAY: Self = Self(64);
    pub(crate) const OBJECT: Self = Self(128);
    pub(crate) const ALL: Self = Self(255);

    /// Whether the sets overlap.
    pub(crate) fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Default for Kinds {
    fn default() -> Self {
        Self::ALL
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The values of `enum` or `const`.
#[derive(Debug, Default)]
pub(crate) struct Allowed {
    pub(crate) values: Vec<Json>,
    pub(crate) strings: HashSet<String>,
    /// The [`canonical`] text of those that are not strings.
    pub(crate) others: HashSet<String>,
}

impl Allowed {
    pub(crate) fn contains(&self, value: &Json) -> bool {
        match value {
            Json::String(text) => self.strings.contains(text),
            other => self.others.contains(&canonical(other)),
        }
    }

    pub(super) fn kinds(&self) -> Kinds {
        let kind = |value: &Json| match value {
            Json::Null => Kinds::NULL,
            Json::Bool(_) => Kinds::BOOLEAN,
            Json::Number(_) => Kinds::NUMBER,
            Json::String(_) => Kinds::WORD,
            Json::Array(_) => Kinds::ARRAY,
            Json::Object(_) => Kinds::OBJECT,
        };
        self.values.iter().map(kind).fold(Kinds::NONE, BitOr::bitor)
    }
}

impl<'a> FromIterator<&'a Json> for Allowed {
    fn from_iter<I: IntoIterator<Item = &'a Json>>(values: I) -> Self {
        let mut allowed = Self::default();
        for value in values {
            let new = match value {
                Json::String(text) => allowed.strings.insert(text.clone()),
                other => allowed.others.insert(canonical(other)),
            };
            if new {
                allowed.values.push(value.clone());
            }
        }
        allowed
    }
}

/// Text that is the same for two values just when JSON Schema calls them equal.
pub(crate) fn canonical(value: &Json) -> String {
    fn write(value: &Json, out: &mut String) {
        match value {
            Json::Number(token) => out.push_str(&Decimal::new(token).canonical()),
            Json::Array(items) => {
                out.push('[');
                for item in items {
                    write(item, out);
                    out.push(',');
                }
                out.push(']');
            }
            Json::Object(members) => {
                let mut sorted: Vec<_> = members.iter().collect();
                sort_by_key(&mut sorted, &|(key, _)| *key);
                out.push('{');
                for (key, value) in sorted {
                    write_string(key, out);
                    write(value, out);
                }
                out.push('}');
            }
            scalar => scalar.write(out),
        }
    }
    let mut out = String::new();
    write(value, &mut out);
    out
}

/// How many characters, items or members there may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Count {
    pub(crate) min: usize,
    pub(crate) max: usize,
}

impl Count {
    pub(crate) fn contains(self, count: usize) -> bool {
        self.min <= count && count <= self.max
    }

    pub(crate) fn is_any(self) -> bool {
        self == Self::default()
    }
}

impl Default for Count {
    fn default() -> Self {
        Self {
            min: 0,
            max: usize::MAX,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Bound {
    pub(crate) token: Box<str>,
    pub(crate) exclusive: bool,
}

#[derive(Debug, Default)]
pub(crate) struct NumberRules {
    pub(crate) min: Option<Bound>,
    pub(crate) max: Option<Bound>,
    pub(crate) multiple_of: Option<Box<str>>,
    pub(crate) float: Option<Float>,
}

impl NumberRules {
    pub(crate) fn in_range(&self, number: Decimal<'_>) -> bool {
        let within = |bound: &Option<Bound>, side| {
            bound.as_ref().is_none_or(|bound| {
                let order = number.compare(Decimal::new(&bound.token));
                order == side || order.is_eq() && !bound.exclusive
            })
        };
        within(&self.min, std::cmp::Ordering::Greater)
            && within(&self.max, std::cmp::Ordering::Less)
    }

    /// Whether no keyword limits numbers; what the Rust type can hold is another matter.
    pub(crate) fn is_empty(&self) -> bool {
        self.min.is_none() && self.max.is_none() && self.multiple_of.is_none()
    }
}

#[derive(Debug, Default)]
pub(crate) struct StringRules {
    pub(crate) length: Count,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) format: Option<StringFormat>,
}

impl StringRules {
    pub(crate) fn is_empty(&self) -> bool {
        self.length.is_any() && self.pattern.is_none() && self.format.is_none()
    }
}

#[derive(Debug, Default)]
pub(crate) struct ArrayRules {
    pub(crate) prefix: Vec<NodeId>,
    pub(crate) rest: Option<NodeId>,
    pub(crate) count: Count,
    pub(crate) unique: bool,
    pub(crate) contains: Option<(NodeId, Count)>,
    pub(crate) unevaluated: Option<NodeId>,
}

impl ArrayRules {
    pub(crate) fn item(&self, index: usize) -> Option<NodeId> {
        self.prefix.get(index).copied().or(self.rest)
    }

    /// Whether each item can be judged alone, and the array by its length.
    pub(crate) fn is_simple(&self) -> bool {
        !self.unique && self.contains.is_none() && self.unevaluated.is_none()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_simple() && self.prefix.is_empty() && self.rest.is_none() && self.count.is_any()
    }
}

#[derive(Debug, Default)]
pub(crate) struct ObjectRules {
    /// The schema lists its keys, as that of a struct does.
    pub(crate) declared: bool,
    pub(crate) properties: Vec<Property>,
    pub(super) positions: HashMap<String, usize>,
    pub(crate) required: Vec<String>,
    pub(crate) patterns: Vec<(Pattern, NodeId)>,
    pub(crate) additional: Option<NodeId>,
    pub(crate) unevaluated: Option<NodeId>,
    pub(crate) names: Option<NodeId>,
    pub(crate) count: Count,
    pub(crate) dependent_keys: Vec<(String, Vec<String>)>,
    pub(crate) dependent_schemas: Vec<(String, NodeId)>,
}

impl ObjectRules {
    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(key).copied()
    }

    pub(crate) fn property(&self, key: &str) -> Option<&Property> {
        self.position(key)
            .map(|position| &self.properties[position])
    }

    /// The subschemas for the value of `key`, by `properties`, `patternProperties` and `additionalProperties`.
    pub(crate) fn schemas_for(&self, key: &str) -> Vec<NodeId> {
        let matching = self
            .patterns
            .iter()
            .filter(|(pattern, _)| pattern.is_match(key));
        let named = self.property(key).map(|property| property.node);
        let mut schemas: Vec<_> = named
            .into_iter()
            .chain(matching.map(|(_, id)| *id))
            .collect();
        if schemas.is_empty() {
            schemas.extend(self.additional);
        }
        schemas
    }

    /// Whether `properties`, `required` and `additionalProperties` are all there is.
    pub(crate) fn is_simple(&self) -> bool {
        self.patterns.is_empty()
            && self.unevaluated.is_none()
            && self.names.is_none()
            && self.count.is_any()
            && self.dependent_keys.is_empty()
            && self.dependent_schemas.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_simple() && !self.declared && self.required.is_empty() && self.additional.is_none()
    }
}

#[derive(Debug)]
pub(crate) struct Property {
    pub(crate) name: String,
    pub(crate) node: NodeId,
    pub(crate) required: bool,
    pub(crate) has_default: bool,
    /// It is optional, and its `null` is left out of a call that could leave nothing out itself.
    pub(crate) drops_forced_null: bool,
    /// If it is optional and takes `null`, that says something other than leaving it out does.
    pub(crate) null_is_meant: bool,
}

/// `anyOf`, or `oneOf` if exclusive.
#[derive(Debug)]
pub(crate) struct Union {
    pub(crate) branches: Vec<NodeId>,
    pub(crate) exclusive: bool,
}

/// `if`, `then` and `else`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition {
    pub(crate) test: NodeId,
    pub(crate) then: NodeId,
    pub(crate) otherwise: NodeId,
}
