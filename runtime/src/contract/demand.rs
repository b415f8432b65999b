//! What one schema demands of a value that another does not, and the words for it.

use std::cmp::Ordering::{self, Greater, Less};

use super::shape::Alternative;
use crate::json::Json;
use crate::schema::{Bound, Count, Decimal, Float, Kinds, Node};

#[derive(Clone, PartialEq)]
pub(super) enum Demand {
    /// The value must do this, as in "be at most 5".
    Must(String),
    /// The value cannot be this, as in "a string".
    CannotBe(String),
    /// The key is unknown.
    Absent,
    /// The schemas are too large or too involved to tell.
    Unknown,
}

impl Demand {
    /// The rest of a sentence about a value on which the demand is newly made, or no longer.
    pub(super) fn in_words(&self, is_new: bool) -> String {
        match (self, is_new) {
            (Self::Must(rule), true) => format!("must now {rule}"),
            (Self::Must(rule), false) => format!("need no longer {rule}"),
            (Self::CannotBe(what), true) => format!("can no longer be {what}"),
            (Self::CannotBe(what), false) => format!("can now be {what}"),
            (Self::Absent, true) => "was removed".to_owned(),
            (Self::Absent, false) => "was added".to_owned(),
            (Self::Unknown, _) => "has changed".to_owned(),
        }
    }
}

/// The rules of `node` for numbers of this `kind` that the alternative does not imply.
pub(super) fn of_number(given: &Alternative<'_>, kind: Kinds, node: &Node) -> Vec<String> {
    let mut rules = Vec::new();
    let is_whole = kind == Kinds::INTEGER;
    let within = |bound: &Bound, side: Ordering| {
        let mut own = given.nodes().filter_map(|it| {
            if side == Greater {
                it.number.min.as_ref()
            } else {
                it.number.max.as_ref()
            }
        });
        own.any(|own| implies(own, bound, side, is_whole))
    };
    for (bound, side, words) in [
        (&node.number.min, Greater, ["at least", "greater than"]),
        (&node.number.max, Less, ["at most", "less than"]),
    ] {
        if let Some(bound) = bound
            && !within(bound, side)
        {
            rules.push(format!(
                "be {} {}",
                words[usize::from(bound.exclusive)],
                bound.token
            ));
        }
    }
    if let Some(step) = &node.number.multiple_of {
        let mut own = given
            .nodes()
            .filter_map(|it| it.number.multiple_of.as_deref())
            .chain(is_whole.then_some("1"));
        if !own.any(|own| Decimal::new(own).is_multiple_of(Decimal::new(step))) {
            rules.push(format!("be a multiple of {step}"));
        }
    }
    if let Some(float) = node.number.float {
        // Each holds all that those before it do, and every integer in its range.
        let floats = [
            (Float::Single, "an `f32`", "-16777216", "16777216"),
            (
                Float::Double,
                "an `f64`",
                "-9007199254740992",
                "9007199254740992",
            ),
            (
                Float::Flexible,
                "a 64-bit number",
                "-9223372036854775808",
                "18446744073709551615",
            ),
        ];
        let mut fits = false;
        for (narrower, name, min, max) in floats {
            let bound = |token: &str| Bound {
                token: token.into(),
                exclusive: false,
            };
            fits |= given.nodes().any(|it| it.number.float == Some(narrower));
            fits |= is_whole && within(&bound(min), Greater) && within(&bound(max), Less);
            if narrower == float && !fits {
                rules.push(format!("fit {name} exactly"));
            }
        }
    }
    rules
}

/// Whether every number on the `side` of `own` is on that side of `bound`.
fn implies(own: &Bound, bound: &Bound, side: Ordering, is_whole: bool) -> bool {
    let (token, exclusive) = match own.token.parse::<i128>() {
        Ok(whole) if is_whole && own.exclusive => {
            (whole.saturating_add(side as i128).to_string(), false)
        }
        _ => (own.token.to_string(), own.exclusive),
    };
    let order = Decimal::new(&token).compare(Decimal::new(&bound.token));
    order == side || order.is_eq() && (exclusive || !bound.exclusive)
}

/// The rules of `node` for strings that the alternative does not imply. `format` is the node's, if it is enforced.
pub(super) fn of_string(
    given: &Alternative<'_>,
    node: &Node,
    format: Option<&Json>,
) -> Vec<String> {
    let mut rules = of_count(
        given.count(|it| it.string.length),
        node.string.length,
        "character",
    );
    if let Some(pattern) = &node.string.pattern {
        let mut own = given.nodes().filter_map(|it| it.string.pattern.as_ref());
        if !own.any(|own| own.source() == pattern.source()) {
            rules.push(format!("match `{}`", pattern.source()));
        }
    }
    if let Some(format) = format
        && !(given.schema.rules.typed && given.written("format").contains(&format))
    {
        rules.push(format!("have the format {format}"));
    }
    rules
}

fn of_count(given: Count, wanted: Count, noun: &str) -> Vec<String> {
    let sides = [
        (given.min < wanted.min, "least", wanted.min),
        (given.max > wanted.max, "most", wanted.max),
    ];
    let broken = sides.into_iter().filter(|(is_broken, ..)| *is_broken);
    broken
        .map(|(_, side, count)| {
            format!(
                "have at {side} {count} {noun}{}",
                if count == 1 { "" } else { "s" }
            )
        })
        .collect()
}

pub(super) fn of_array(given: &Alternative<'_>, node: &Node) -> Vec<String> {
    let count = Count {
        max: given.most_items(),
        ..given.count(|it| it.array.count)
    };
    let mut rules = of_count(count, node.array.count, "item");
    if node.array.unique && count.max > 1 && !given.nodes().any(|it| it.array.unique) {
        rules.push("have no repeated items".to_owned());
    }
    rules
}

pub(super) fn of_object(given: &Alternative<'_>, node: &Node) -> Vec<String> {
    of_count(given.count(|it| it.object.count), node.object.count, "key")
}
