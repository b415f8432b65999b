//! The part of a schema that can be checked in one pass, laid out for [`scan`](super::scan).
//!
//! A plan may decline a valid value, which then takes the slow path. It never accepts an invalid one.

use std::collections::HashMap;
use std::sync::Arc;

use crate::schema::{Bound, Count, Decimal, Float, Kinds, Node, NodeId, Rules};

/// What one node accepts of each JSON type. The default declines everything.
#[derive(Clone, Debug, Default)]
pub(in crate::arguments) struct Plan {
    pub(super) null: bool,
    pub(super) boolean: bool,
    pub(super) number: NumberPlan,
    pub(super) string: StringPlan,
    pub(super) array: Option<Arc<ArrayPlan>>,
    pub(super) object: Option<Arc<ObjectPlan>>,
    /// Takes the place of `object` for a tagged union.
    pub(super) variants: Option<Arc<Variants>>,
}

/// A union of objects that all require one key, with a value that no other branch allows.
#[derive(Debug)]
pub(super) struct Variants {
    pub(super) tag: Box<[u8]>,
    pub(super) branches: HashMap<Box<[u8]>, Arc<ObjectPlan>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NumberPlan {
    /// Integers from `min` to `max` need no further look.
    pub(super) min: i64,
    pub(super) max: i64,
    /// Nor do fractions that are too short to trouble any float.
    pub(super) short_fractions: bool,
    /// The node that checks the others.
    pub(super) node: Option<NodeId>,
}

impl Default for NumberPlan {
    fn default() -> Self {
        Self {
            min: 1,
            max: 0,
            short_fractions: false,
            node: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum StringPlan {
    #[default]
    Decline,
    Any,
    Check(NodeId),
}

#[derive(Debug)]
pub(super) struct ArrayPlan {
    pub(super) prefix: Box<[NodeId]>,
    pub(super) rest: NodeId,
    pub(super) count: Count,
}

#[derive(Debug)]
pub(super) struct ObjectPlan {
    /// At most 64, so that a `u64` has a bit for each.
    pub(super) fields: Box<[Field]>,
    pub(super) required: u64,
    /// The fields for which a strict format's `null` means that they are not given.
    pub(super) dropped_if_null: u64,
    /// The plan for the value of any other key.
    pub(super) others: Option<NodeId>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub(super) name: Box<[u8]>,
    /// The first eight bytes of the name and its closing quote, to compare at once under `mask`.
    pub(super) head: u64,
    pub(super) mask: u64,
    pub(super) plan: NodeId,
}

/// A plan for each node.
pub(in crate::arguments) fn plans(rules: &Rules) -> Box<[Plan]> {
    let mut plans = vec![Plan::default(); rules.nodes.len()];
    if rules.delegate.is_none() {
        for &id in &rules.order {
            plans[id] = if rules[id].is_plain() {
                own_plan(rules, id)
            } else {
                forwarded_plan(rules, &rules[id], &plans)
            };
        }
    }
    plans.into()
}

fn own_plan(rules: &Rules, id: NodeId) -> Plan {
    let node = &rules[id];
    let unlisted = |kind| node.kinds.has(kind) && node.allowed.is_none();
    Plan {
        null: node.kinds.has(Kinds::NULL),
        boolean: unlisted(Kinds::BOOLEAN),
        number: number_plan(rules, id),
        string: if unlisted(Kinds::STRING) && node.string.is_empty() {
            StringPlan::Any
        } else {
            StringPlan::Check(id)
        },
        array: (unlisted(Kinds::ARRAY) && node.array.is_simple()).then(|| {
            let rest = node.array.rest.unwrap_or(Rules::ANY);
            Arc::new(ArrayPlan {
                prefix: node.array.prefix.as_slice().into(),
                rest,
                count: node.array.count,
            })
        }),
        object: unlisted(Kinds::OBJECT)
            .then(|| object_plan(rules, node))
            .flatten()
            .map(Arc::new),
        variants: None,
    }
}

/// For a node that only passes its value on: each JSON type goes to the one subschema that can take it.
fn forwarded_plan(rules: &Rules, node: &Node, plans: &[Plan]) -> Plan {
    let targets = match (&node.all_of[..], &node.unions[..]) {
        ([_], []) => &node.all_of,
        ([], [union]) => &union.branches,
        _ => return Plan::default(),
    };
    if node.in_place().count() > targets.len() || node.allowed.is_some() {
        return Plan::default();
    }
    let target = |kind: Kinds, unconstrained: bool| {
        let mut takers = targets.iter().filter(|&&id| rules[id].admits.has(kind));
        let only = takers.next().filter(|_| takers.next().is_none())?;
        (unconstrained && node.kinds & kind == kind).then(|| &plans[*only])
    };
    let variants = match target(Kinds::OBJECT, node.object.is_empty()) {
        Some(plan) => plan.variants.clone(),
        None if node.object.is_empty() && node.kinds.has(Kinds::OBJECT) => {
            variants(rules, targets, plans).map(Arc::new)
        }
        None => None,
    };
    // Beside a struct, a list may be read as that.
    let is_plain_list = node.array.is_empty() && !node.reads_list_as_struct;
    let any_number = node.number.is_empty() && node.number.float.is_none();
    Plan {
        null: target(Kinds::NULL, true).is_some_and(|plan| plan.null),
        boolean: target(Kinds::BOOLEAN, true).is_some_and(|plan| plan.boolean),
        number: target(Kinds::NUMBER, any_number)
            .map(|plan| plan.number)
            .unwrap_or_default(),
        string: target(Kinds::STRING, node.string.is_empty())
            .map(|plan| plan.string)
            .unwrap_or_default(),
        array: target(Kinds::ARRAY, is_plain_list).and_then(|plan| plan.array.clone()),
        object: target(Kinds::OBJECT, node.object.is_empty()).and_then(|plan| plan.object.clone()),
        variants,
    }
}

fn variants(rules: &Rules, branches: &[NodeId], plans: &[Plan]) -> Option<Variants> {
    let objects = || {
        branches
            .iter()
            .filter(|&&id| rules[id].admits.has(Kinds::OBJECT))
    };
    let by_tag = |tag: &str| {
        let mut branches = HashMap::new();
        for &id in objects() {
            let property = rules[id].object.property(tag).filter(|it| it.required)?;
            let allowed = rules[property.node]
                .allowed
                .as_ref()
                .filter(|it| it.values.len() == 1)?;
            let word = allowed.values[0].as_str()?.as_bytes().into();
            if branches.insert(word, plans[id].object.clone()?).is_some() {
                return None;
            }
        }
        Some(Variants {
            tag: tag.as_bytes().into(),
            branches,
        })
    };
    rules[*objects().next()?]
        .object
        .properties
        .iter()
        .find_map(|property| by_tag(&property.name))
}

fn number_plan(rules: &Rules, id: NodeId) -> NumberPlan {
    let node = &rules[id];
    // What a `serde_json::Value` can hold is for the slow path to say.
    let is_any_value = rules.typed && id == Rules::ANY;
    let mut plan = NumberPlan {
        node: (!is_any_value).then_some(id),
        ..NumberPlan::default()
    };
    if node.allowed.is_some()
        || node.number.multiple_of.is_some()
        || !node.kinds.has(Kinds::INTEGER)
    {
        return plan;
    }
    let exact: i128 = match node.number.float {
        Some(Float::Single) => 1 << 24,
        Some(Float::Double) => 1 << 53,
        Some(Float::Flexible) | None => i64::MAX.into(),
    };
    let edge = |bound: &Option<Bound>, inward: i128| match bound {
        None => Some(-inward * exact),
        Some(bound) => {
            let edge = Decimal::new(&bound.token)
                .to_integer_token()?
                .parse::<i128>()
                .ok()?;
            Some(edge.saturating_add(inward * i128::from(bound.exclusive)))
        }
    };
    if let (Some(min), Some(max)) = (edge(&node.number.min, 1), edge(&node.number.max, -1))
        && let (Ok(min), Ok(max)) = (min.max(-exact).try_into(), max.min(exact).try_into())
    {
        (plan.min, plan.max) = (min, max);
    }
    plan.short_fractions = node.kinds.has(Kinds::FRACTION) && node.number.is_empty();
    plan
}

fn object_plan(rules: &Rules, node: &Node) -> Option<ObjectPlan> {
    let object = &node.object;
    let needs_escape = |name: &str| name.contains(|c| matches!(c, '"' | '\\' | '\0'..' '));
    if !object.is_simple()
        || object.properties.len() > 64
        || object
            .required
            .iter()
            .any(|name| object.position(name).is_none())
        || object
            .properties
            .iter()
            .any(|property| needs_escape(&property.name))
    {
        return None;
    }
    let (mut required, mut dropped_if_null) = (0, 0);
    let mut fields = Vec::new();
    for (index, property) in object.properties.iter().enumerate() {
        required |= u64::from(property.required) << index;
        let is_nullable = rules[property.node].admits.has(Kinds::NULL);
        let drops = property.drops_forced_null || !property.required && !is_nullable;
        dropped_if_null |= u64::from(drops) << index;
        let (mut head, mut mask) = (0, 0);
        for (position, byte) in property.name.bytes().chain([b'"']).take(8).enumerate() {
            head |= u64::from(byte) << (8 * position);
            mask |= 0xff << (8 * position);
        }
        fields.push(Field {
            name: property.name.as_bytes().into(),
            head,
            mask,
            plan: property.node,
        });
    }
    let open = !(rules.typed && object.declared);
    Some(ObjectPlan {
        fields: fields.into(),
        required,
        dropped_if_null,
        others: object.additional.or(open.then_some(Rules::ANY)),
    })
}
