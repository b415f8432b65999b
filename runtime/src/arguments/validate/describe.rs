//! Says what was expected and what came, in JSON's terms and at a bounded length.

use std::fmt::Write;

use crate::arguments::quote::clip;
use crate::arguments::value::{Data, Value, quote};
use crate::json::Json;
use crate::schema::{Count, Kinds, Node, NodeId, NumberRules, Rules, Union};

/// Longer lists of keys or values end in a count.
const MAX_LISTED: usize = 40;
/// How much of a schema's own text, such as a pattern, is quoted.
const MAX_SCHEMA_TEXT: usize = 200;
/// How many subschemas one description may draw on.
const MAX_DESCRIBED: usize = 24;

pub(super) fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let unlisted = items.len().saturating_sub(MAX_LISTED);
    let listed = items.take(MAX_LISTED).collect::<Vec<_>>().join(", ");
    if unlisted == 0 {
        listed
    } else {
        format!("{listed} and {unlisted} more")
    }
}

pub(super) fn key(name: &str) -> String {
    format!("`{}`", clip(name, MAX_SCHEMA_TEXT))
}

pub(super) fn one_of<'a>(values: impl ExactSizeIterator<Item = &'a Json>) -> String {
    let lead = if values.len() == 1 { "" } else { "one of " };
    format!(
        "{lead}{}",
        list(values.map(|value| clip(&value.to_string(), MAX_SCHEMA_TEXT)))
    )
}

pub(super) fn count(count: Count, unit: &str) -> String {
    let (amount, last) = match count {
        Count { min, max } if min == max => (format!("exactly {min}"), min),
        Count {
            min,
            max: usize::MAX,
        } => (format!("at least {min}"), min),
        Count { min: 0, max } => (format!("at most {max}"), max),
        Count { min, max } => (format!("{min} to {max}"), max),
    };
    format!("{amount} {unit}{}", if last == 1 { "" } else { "s" })
}

/// What came, with its size if that is what `node` objects to.
pub(super) fn received(node: &Node, value: &Value, limit: usize) -> String {
    let quoted = quote(value, limit);
    let (allowed, size, unit) = match &value.data {
        Data::String(text) => (node.string.length, text.chars().count(), "character"),
        Data::Array(items) => (node.array.count, items.len(), "item"),
        Data::Object(members) => (node.object.count, members.len(), "key"),
        _ => return quoted,
    };
    if allowed.contains(size) {
        return quoted;
    }
    format!(
        "{size} {unit}{}: {quoted}",
        if size == 1 { "" } else { "s" }
    )
}

/// What a node accepts, as in "an integer from 1 to 16, or null".
pub(super) fn expected(rules: &Rules, id: NodeId) -> String {
    let mut budget = MAX_DESCRIBED;
    describe(rules, id, &mut budget)
}

/// What the branches of a union accept.
pub(super) fn alternatives(rules: &Rules, union: &Union) -> String {
    let mut options: Vec<_> = union
        .branches
        .iter()
        .take(MAX_LISTED)
        .map(|&id| describe(rules, id, &mut 4))
        .collect();
    options.dedup();
    options.extend(
        (union.branches.len() > MAX_LISTED)
            .then(|| format!("one of {} more", union.branches.len() - MAX_LISTED)),
    );
    if options.is_empty() {
        "nothing".to_owned()
    } else {
        options.join(", or ")
    }
}

fn describe(rules: &Rules, id: NodeId, budget: &mut usize) -> String {
    let node = &rules[id];
    *budget = budget.saturating_sub(1);
    if let Some(allowed) = node.allowed.as_ref().filter(|it| !it.values.is_empty()) {
        let contradicts = node.kinds == Kinds::NONE;
        let values = one_of(allowed.values.iter());
        return if contradicts {
            format!("{values} (which the schema's own `type` rules out)")
        } else {
            values
        };
    }
    let says_little = node.number.is_empty()
        && node.string.is_empty()
        && node.array.is_empty()
        && node.object.is_empty();
    let parts = node
        .unions
        .first()
        .map_or(&node.all_of[..node.all_of.len().min(1)], |union| {
            &union.branches
        });
    let mut options = Vec::new();
    if says_little && !parts.is_empty() && parts.len() <= *budget {
        options.extend(parts.iter().map(|&part| describe(rules, part, budget)));
        options.dedup();
    } else if node.admits == Kinds::ALL && says_little {
        options.push("a value".to_owned());
    } else {
        let untyped = node.admits == Kinds::ALL;
        let shown =
            |kind, unconstrained: bool| node.admits.has(kind) && !(untyped && unconstrained);
        options.extend(shown(Kinds::STRING, node.string.is_empty()).then(|| string(node)));
        options.extend(shown(Kinds::NUMBER, node.number.is_empty()).then(|| number(node)));
        options.extend(shown(Kinds::BOOLEAN, true).then(|| "true or false".to_owned()));
        options
            .extend(shown(Kinds::ARRAY, node.array.is_empty()).then(|| array(rules, node, budget)));
        options.extend(shown(Kinds::OBJECT, node.object.is_empty()).then(|| object(rules, node)));
        options.extend(shown(Kinds::NULL, true).then(|| "null".to_owned()));
    }
    if options.is_empty() {
        "nothing".to_owned()
    } else {
        options.join(", or ")
    }
}

fn string(node: &Node) -> String {
    let mut text = node
        .string
        .format
        .map_or("a string", |format| format.noun())
        .to_owned();
    if !node.string.length.is_any() {
        _ = write!(text, " of {}", count(node.string.length, "character"));
    }
    if let Some(pattern) = &node.string.pattern {
        _ = write!(text, " matching {}", key(pattern.source()));
    }
    text
}

fn number(node: &Node) -> String {
    let NumberRules {
        min,
        max,
        multiple_of,
        ..
    } = &node.number;
    let mut text = if node.admits.has(Kinds::FRACTION) {
        "a number"
    } else {
        "an integer"
    }
    .to_owned();
    let token = |token: &str| clip(token, MAX_SCHEMA_TEXT);
    match (min, max) {
        (Some(min), Some(max)) if !min.exclusive && !max.exclusive => {
            _ = write!(text, " from {} to {}", token(&min.token), token(&max.token));
        }
        _ => {
            let sides = [
                (min, "greater than", "of at least"),
                (max, "less than", "of at most"),
            ];
            let sides = sides.into_iter().filter_map(|(bound, open, closed)| {
                let bound = bound.as_ref()?;
                Some(format!(
                    " {} {}",
                    if bound.exclusive { open } else { closed },
                    token(&bound.token)
                ))
            });
            text += &sides.collect::<Vec<_>>().join(" and");
        }
    }
    if let Some(divisor) = multiple_of {
        _ = write!(text, " that is a multiple of {}", token(divisor));
    }
    text
}

fn array(rules: &Rules, node: &Node, budget: &mut usize) -> String {
    let mut text = "an array".to_owned();
    if !node.array.count.is_any() {
        _ = write!(text, " of {}", count(node.array.count, "item"));
    }
    // Items get one level of detail, which also ends the description of a recursive schema.
    let items = node
        .array
        .rest
        .filter(|&id| id != Rules::ANY && node.array.prefix.is_empty() && *budget > 0);
    if let Some(items) = items {
        let mut inner = usize::from(*budget > 1);
        _ = write!(text, " (each item {})", describe(rules, items, &mut inner));
    }
    text
}

fn object(rules: &Rules, node: &Node) -> String {
    let mut text = "an object".to_owned();
    if !node.object.count.is_any() {
        _ = write!(text, " of {}", count(node.object.count, "key"));
    }
    if !node.object.required.is_empty() {
        // A key with one possible value is a tag, and that value is what tells the forms apart.
        let with_tag = |name: &String| {
            let allowed = node
                .object
                .property(name)
                .and_then(|it| rules[it.node].allowed.as_ref());
            match allowed.filter(|it| it.values.len() == 1) {
                Some(tag) => format!("{} set to {}", key(name), one_of(tag.values.iter())),
                None => key(name),
            }
        };
        _ = write!(
            text,
            " with {}",
            list(node.object.required.iter().map(with_tag))
        );
    }
    text
}
