//! Where matching a subschema can count against a value, so that a narrower one lets more through.

use super::{ChangeKind, Work, node};
use crate::json::{Json, Object};
use crate::schema::{canonical, schemas_in};

/// More branches, values or keys than this are not compared pair by pair.
const MAX_COMPARED: usize = 128;

/// False only if the branches plainly exclude each other, as the variants of a Rust enum do.
pub(super) fn may_overlap(node: &Object, work: &Work) -> bool {
    let branches = node::list(node, "oneOf");
    let excludes_earlier = |(index, branch)| {
        branches[..index]
            .iter()
            .all(|other| are_disjoint(branch, other))
    };
    !work.typed
        && (branches.len() > MAX_COMPARED || !branches.iter().enumerate().all(excludes_earlier))
}

pub(super) fn report(path: &str, work: &mut Work) {
    work.note(
        ChangeKind::Reshaped,
        path,
        "a value that matches two branches of `oneOf` is refused",
    );
}

/// Whether there is a `$ref` under this keyword that a value may have to fail.
pub(super) fn negates_reference(keyword: &str, value: &Json, negated: bool) -> bool {
    let negated = negated || matches!(keyword, "not" | "if" | "oneOf" | "contains");
    let mut keywords = schemas_in(keyword, value)
        .into_iter()
        .filter_map(Json::as_object)
        .flat_map(Object::iter);
    negated && keyword == "$ref"
        || keywords.any(|(keyword, value)| negates_reference(keyword, value, negated))
}

fn are_disjoint(a: &Json, b: &Json) -> bool {
    let (Json::Object(a), Json::Object(b)) = (a, b) else {
        return false;
    };
    if let (Some(ours), Some(theirs)) = (node::listed_values(a), node::listed_values(b)) {
        let is_shared = |value| theirs.iter().any(|it| canonical(it) == canonical(value));
        return ours.len() * theirs.len() <= MAX_COMPARED && !ours.iter().any(is_shared);
    }
    let mut shared = node::ALL_TYPES
        .into_iter()
        .chain(["integer"])
        .filter(|name| node::allows_type(a, name) && node::allows_type(b, name));
    shared.all(|name| name == "object" && (has_telling_key(a, b) || has_telling_key(b, a)))
}

/// Whether `a` requires a key that `b` forbids, or gives other values.
fn has_telling_key(a: &Object, b: &Object) -> bool {
    let mut names = node::list(a, "required")
        .iter()
        .filter_map(Json::as_str)
        .take(MAX_COMPARED);
    names.any(
        |name| match [a, b].map(|it| it.get("properties")?.get(name)) {
            [Some(ours), Some(theirs)] => {
                ours.get("properties").is_none() && are_disjoint(ours, theirs)
            }
            [_, theirs] => theirs.is_none() && node::takes_only_listed(b),
        },
    )
}
