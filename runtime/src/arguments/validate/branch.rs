//! Which branch of a union an invalid value was meant for.

use super::validator::Validator;
use crate::arguments::value::Value;
use crate::schema::{Node, NodeId, Rules, Union};
use crate::sort::sort_by_key;

/// The enum of a `#[serde(flatten)] Option` in `node`, if `object` has one of its keys.
///
/// Its union's other branch takes anything, and so would hide what is wrong with those keys.
pub(in crate::arguments) fn flattened_enum(
    validator: &Validator<'_>,
    node: &Node,
    union: &Union,
    object: &Value,
) -> Option<NodeId> {
    let [branch, Rules::ANY] = union.branches[..] else {
        return None;
    };
    let keys = validator.keys(branch);
    let is_its_own = |key: &str| keys.declares(key) && node.object.property(key).is_none();
    let is_sent = object.members().iter().any(|(key, _)| is_its_own(key));
    (validator.rules.typed && node.object.declared && is_sent).then_some(branch)
}

/// The branch that a value which fails the union was evidently meant for.
pub(in crate::arguments) fn evident_branch(
    validator: &Validator<'_>,
    union: &Union,
    value: &Value,
) -> Option<NodeId> {
    let mut candidates = validator.selected(union, value);
    if candidates.is_empty() {
        candidates.extend(
            union
                .branches
                .iter()
                .filter(|&&id| validator.rules[id].admits.has(value.kind())),
        );
    }
    if let [only] = candidates[..] {
        return Some(only);
    }
    let mut scores: Vec<_> = candidates
        .into_iter()
        .map(|id| (resemblance(validator, id, value), id))
        .collect();
    sort_by_key(&mut scores, &|&(score, _)| std::cmp::Reverse(score));
    match scores[..] {
        // Of equals that lack no key, any one's faults say more than a list of their keys would.
        [(best, id), (second, _), ..] if best.0 > 0 && (best > second || best.2 == 0) => Some(id),
        _ => None,
    }
}

/// How many parts of `value` the branch knows, how many of those it accepts, and how few it misses.
fn resemblance(validator: &Validator<'_>, id: NodeId, value: &Value) -> (usize, usize, isize) {
    let keys = validator.keys(id);
    let (mut known, mut accepted) = (0, 0);
    for (key, member) in value.members() {
        known += usize::from(keys.declares(key));
        accepted += usize::from(
            keys.schemas(key)
                .iter()
                .any(|&id| validator.accepts(id, member)),
        );
    }
    for (index, item) in value.items().iter().enumerate() {
        if let Some(id) = validator.rules[id].array.item(index) {
            known += usize::from(validator.rules[id].admits.has(item.kind()));
            accepted += usize::from(validator.accepts(id, item));
        }
    }
    let missing = keys
        .names
        .iter()
        .filter(|key| keys.requires(key) && value.get(key).is_none())
        .count();
    (known, accepted, -(missing as isize))
}
