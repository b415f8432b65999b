//! Whether one schema accepts every value that another does, and where it does not.
//!
//! It errs one way only: whatever it cannot prove is a gap. Of the `given` schema it may overlook
//! a rule, but of the `wanted` one never.

use std::collections::{HashMap, HashSet};

use super::demand::{self, Demand};
use super::same::Sameness;
use super::sample::Sampler;
use super::shape::{Alternative, Compiled, KINDS};
use crate::json::Json;
use crate::printable::Clipped;
use crate::schema::{Kinds, Node, NodeId, Rules};

/// After so many steps, or so deep, whatever is left is undecided.
const MAX_STEPS: usize = 1_000_000;
const MAX_DEPTH: usize = 64;
/// No more gaps than this are kept for one value.
const MAX_GAPS: usize = 100;

/// Keywords that are only compared as they are written, with the types that they are about.
const OPAQUE: [(Kinds, &[&str]); 6] = [
    (Kinds::ALL, &["if", "then", "else"]),
    (Kinds::ARRAY, &["contains", "minContains", "maxContains"]),
    (Kinds::OBJECT, &["propertyNames"]),
    (Kinds::OBJECT, &["dependencies"]),
    (Kinds::OBJECT, &["dependentRequired"]),
    (Kinds::OBJECT, &["dependentSchemas"]),
];

/// Numbers that one Rust type holds and another does not.
const LARGE_NUMBERS: [&str; 3] = ["16777217", "9007199254740993", "1e300"];

/// A demand of the wanted schema that a value of the given one may not meet.
#[derive(Clone)]
pub(super) struct Gap {
    /// Steps such as `.key` and `[]`.
    pub(super) path: String,
    pub(super) demand: Demand,
    /// The tag of the variant that it is in.
    pub(super) variant: Option<String>,
    /// A value that the given schema accepts and the wanted one refuses.
    pub(super) example: Option<Json>,
}

impl Gap {
    pub(super) fn new(demand: Demand, example: Option<Json>) -> Self {
        Self {
            path: String::new(),
            demand,
            variant: None,
            example,
        }
    }
}

/// None if `wanted` accepts all that `given` does. Only values of the `kinds` count at the root.
pub(super) fn gaps<'a>(
    given: &'a Compiled<'a>,
    wanted: &'a Compiled<'a>,
    kinds: Kinds,
) -> Vec<Gap> {
    let mut prover = Prover {
        given,
        wanted,
        same: Sameness::new(given, wanted),
        sampler: Sampler::new(given, 0),
        known: HashMap::new(),
        assumed: Vec::new(),
        steps: 0,
        depth: 0,
    };
    prover.compare(&Pair(vec![given.rules.root], wanted.rules.root), kinds)
}

/// Subschemas of the given schema that all apply to a value, and one of the wanted schema.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Pair(Vec<NodeId>, NodeId);

struct Prover<'a> {
    given: &'a Compiled<'a>,
    wanted: &'a Compiled<'a>,
    same: Sameness<'a>,
    sampler: Sampler<'a>,
    /// A pair has no gaps while it is being compared, which is what ends a recursive type.
    known: HashMap<Pair, Vec<Gap>>,
    /// The pairs without gaps, in order. Each may rest on those before it.
    assumed: Vec<Pair>,
    steps: usize,
    depth: usize,
}

impl<'a> Prover<'a> {
    fn is_spent(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.steps + self.same.steps > MAX_STEPS
    }

    /// The gaps of a member or an item.
    fn inner(&mut self, given: &[NodeId], wanted: NodeId) -> Vec<Gap> {
        let pair = Pair(given.to_vec(), wanted);
        if let Some(gaps) = self.known.get(&pair) {
            self.steps += gaps.len();
            return gaps.clone();
        }
        let earlier = self.assumed.len();
        self.known.insert(pair.clone(), Vec::new());
        self.assumed.push(pair.clone());
        self.depth += 1;
        let gaps = self.compare(&pair, Kinds::ALL);
        self.depth -= 1;
        if !gaps.is_empty() {
            for doubtful in self.assumed.drain(earlier..) {
                self.known.remove(&doubtful);
            }
            self.known.insert(pair, gaps.clone());
        }
        gaps
    }

    fn compare(&mut self, pair: &Pair, kinds: Kinds) -> Vec<Gap> {
        let unknown = || vec![Gap::new(Demand::Unknown, None)];
        if pair.1 == Rules::ANY {
            return Vec::new();
        }
        if self.is_spent(1) {
            return unknown();
        }
        if pair.0.iter().any(|&id| {
            self.same
                .schemas(self.given.sources[id], self.wanted.sources[pair.1])
        }) {
            return Vec::new();
        }
        let (Some(given), Some(wanted), ..MAX_DEPTH) = (
            self.given.alternatives(&pair.0),
            self.wanted.alternatives(&[pair.1]),
            self.depth,
        ) else {
            return unknown();
        };
        let mut gaps: Vec<Gap> = Vec::new();
        for alternative in &given {
            if self.is_spent(wanted.len()) {
                return unknown();
            }
            for mut gap in self.alternative(pair, alternative, &wanted, kinds) {
                if gap.variant.is_none() && !gap.path.is_empty() && !alternative.choices.is_empty()
                {
                    gap.variant = alternative.tag();
                }
                let is_repeat = gaps.iter().any(|it| {
                    (&it.path, &it.demand, &it.variant) == (&gap.path, &gap.demand, &gap.variant)
                });
                if gaps.len() < MAX_GAPS && !is_repeat {
                    gap.example = self.refused(pair, gap.example.into_iter().collect());
                    gaps.push(gap);
                }
            }
        }
        gaps
    }

    /// The first of the values that shows a gap.
    fn refused(&mut self, Pair(given, wanted): &Pair, values: Vec<Json>) -> Option<Json> {
        values.into_iter().find(|value| {
            self.sampler.is_valid(given, value) && !self.wanted.accepts(&[*wanted], value)
        })
    }

    fn alternative(
        &mut self,
        pair: &Pair,
        given: &Alternative<'a>,
        wanted: &[Alternative<'a>],
        kinds: Kinds,
    ) -> Vec<Gap> {
        if let Some(listed) = given.listed() {
            return self.values(pair, listed);
        }
        let (mut gaps, mut lost, mut example) = (Vec::new(), Vec::new(), None);
        for (kind, name) in KINDS {
            if !(given.kinds & kinds).has(kind) {
                continue;
            }
            let candidates: Vec<_> = wanted.iter().filter(|it| it.kinds.has(kind)).collect();
            if candidates.is_empty() {
                lost.push(name);
                example = example.or_else(|| self.example(pair, given, kind, &[]));
            } else if kind == Kinds::NULL || kind == Kinds::BOOLEAN {
                let values = self.sampler.candidates(given, kind, &[], false);
                gaps.extend(self.values(pair, &values));
            } else {
                gaps.extend(self.best_fit(pair, given, kind, &candidates));
            }
        }
        if !lost.is_empty() {
            gaps.insert(0, Gap::new(Demand::CannotBe(lost.join(" or ")), example));
        }
        gaps
    }

    /// Few enough values to try each.
    fn values(&mut self, Pair(given, wanted): &Pair, values: &[Json]) -> Vec<Gap> {
        self.steps += values.len();
        let lost = values
            .iter()
            .filter(|it| !self.wanted.accepts(&[*wanted], it) && self.given.accepts(given, it));
        lost.take(MAX_GAPS)
            .map(|it| Gap::new(Demand::CannotBe(it.to_string()), Some(it.clone())))
            .collect()
    }

    fn example(
        &mut self,
        pair: &Pair,
        given: &Alternative<'a>,
        kind: Kinds,
        bounds: &[&Node],
    ) -> Option<Json> {
        let mut values = self.sampler.candidates(given, kind, bounds, true);
        if kind.has(Kinds::NUMBER) {
            values.extend(LARGE_NUMBERS.map(|token| Json::Number(token.into())));
        }
        self.refused(pair, values)
    }

    /// The gaps against the wanted alternative that has the fewest.
    fn best_fit(
        &mut self,
        pair: &Pair,
        given: &Alternative<'a>,
        kind: Kinds,
        candidates: &[&Alternative<'a>],
    ) -> Vec<Gap> {
        let mut best: Option<Vec<Gap>> = None;
        for wanted in candidates {
            let is_variant = !wanted.choices.is_empty() || !given.choices.is_empty();
            if kind == Kinds::OBJECT && is_variant && self.have_other_tags(given, wanted) {
                continue;
            }
            let gaps = self.fit(pair, given, kind, wanted);
            if gaps.is_empty() {
                return gaps;
            }
            if best.as_ref().is_none_or(|best| gaps.len() < best.len()) {
                best = Some(gaps);
            }
        }
        best.unwrap_or_else(|| {
            let required = given.required();
            let key = given.keys().into_iter().find(|key| required.contains(key));
            let variant = given.tag().or(key.map(String::from));
            let what = variant.map_or_else(
                || "an object".to_owned(),
                |it| format!("an object with `{it}`"),
            );
            vec![Gap::new(
                Demand::CannotBe(what),
                self.example(pair, given, kind, &[]),
            )]
        })
    }

    /// The gaps between two alternatives, for values of one type.
    fn fit(
        &mut self,
        pair: &Pair,
        given: &Alternative<'a>,
        kind: Kinds,
        wanted: &Alternative<'a>,
    ) -> Vec<Gap> {
        if self.is_spent(given.ids.len() * wanted.ids.len()) {
            return vec![Gap::new(Demand::Unknown, None)];
        }
        let mut gaps = match kind {
            Kinds::ARRAY => self.items(given, wanted),
            Kinds::OBJECT => self.members(given, wanted),
            _ => Vec::new(),
        };
        let mut rules = Vec::new();
        for &id in &wanted.ids {
            rules.extend(self.own_rules(given, kind, wanted, id));
        }
        // An earlier variant that takes the value may drop its keys or round it. Text stays as it is.
        let excluded = wanted.excluded(match kind {
            Kinds::STRING => false,
            Kinds::OBJECT => wanted.is_struct(),
            _ => true,
        });
        if !excluded.into_iter().all(|id| self.fails(given, kind, id)) {
            rules.push("stay clear of `not`, and of the other branches of its union".to_owned());
        }
        if !rules.is_empty() {
            let example = self.example(pair, given, kind, &wanted.nodes().collect::<Vec<_>>());
            gaps.extend(
                rules
                    .into_iter()
                    .map(|rule| Gap::new(Demand::Must(rule), example.clone())),
            );
        }
        gaps
    }

    /// What one wanted subschema demands of the value as a whole, and the given ones do not.
    fn own_rules(
        &mut self,
        given: &Alternative<'a>,
        kind: Kinds,
        wanted: &Alternative<'a>,
        id: NodeId,
    ) -> Vec<String> {
        let (node, source) = (&self.wanted.rules[id], self.wanted.sources[id]);
        let mut rules = match kind {
            Kinds::STRING => demand::of_string(
                given,
                node,
                source.get("format").filter(|_| self.wanted.rules.typed),
            ),
            Kinds::ARRAY => demand::of_array(given, node),
            Kinds::OBJECT => demand::of_object(given, node),
            _ => demand::of_number(given, kind, node),
        };
        if let Some(allowed) = &node.allowed {
            rules.push(format!("be one of {}", Json::from(allowed.values.clone())));
        }
        let own = || given.ids.iter().map(|&id| given.schema.sources[id]);
        for (kinds, keywords) in OPAQUE {
            if kinds.has(kind)
                && source.get(keywords[0]).is_some()
                && !own().any(|it| self.same.keywords(it, source, keywords))
            {
                rules.push(format!("pass this `{}`", keywords[0]));
            }
        }
        // `members` lets `unevaluatedProperties` see every neighbour, which an inner one does not.
        let sees_less = || {
            let family = self.wanted.rules.family(id);
            wanted
                .ids
                .iter()
                .any(|it| !family.contains(it) && !self.wanted.rules[*it].object.is_empty())
        };
        let is_unproved = match kind {
            Kinds::ARRAY => node.array.unevaluated.is_some(),
            Kinds::OBJECT => node.object.unevaluated.is_some() && sees_less(),
            _ => false,
        };
        if is_unproved && !own().any(|it| self.same.schemas(it, source)) {
            rules.push("hold nothing that is left unevaluated".to_owned());
        }
        rules
    }

    fn items(&mut self, given: &Alternative<'a>, wanted: &Alternative<'a>) -> Vec<Gap> {
        let tuple_length = given.tuple_length().max(wanted.tuple_length());
        let mut gaps = Vec::new();
        for index in 0..given.most_items().min(tuple_length + 1) {
            let step = if index < tuple_length {
                format!("[{index}]")
            } else {
                "[]".to_owned()
            };
            for id in wanted.item(index) {
                for mut gap in self.inner(&given.item(index), id) {
                    gap.path.insert_str(0, &step);
                    gap.example = gap
                        .example
                        .and_then(|item| self.sampler.array(given, 0, Some((index, item))));
                    gaps.push(gap);
                }
            }
        }
        gaps
    }

    fn members(&mut self, given: &Alternative<'a>, wanted: &Alternative<'a>) -> Vec<Gap> {
        let (mut gaps, mut keys) = (Vec::new(), given.keys());
        let (always_given, required) = (given.required(), wanted.required());
        let own: HashSet<_> = keys.iter().copied().collect();
        keys.extend(wanted.keys().into_iter().filter(|key| !own.contains(key)));
        self.steps += keys.len();
        let is_open = given.may_cover_more();
        for &key in &keys {
            let step = format!(".{}", Clipped(key, 80));
            let values = if is_open {
                Some(given.covering(key))
            } else {
                given.member(key)
            };
            if let Some(values) = values {
                gaps.extend(self.member(given, &step, Some(key), &values, wanted.member(key)));
            }
            if required.contains(key) && !always_given.contains(key) {
                let example = self.sampler.object(given, 0, Vec::new());
                gaps.push(Gap {
                    path: step,
                    ..Gap::new(Demand::Must("be present".to_owned()), example)
                });
            }
            if gaps.len() >= MAX_GAPS {
                return gaps;
            }
        }
        for (pattern, values) in given.further_members() {
            let mut examples = self.sampler.further_keys(given, 2);
            examples.retain(|key| !keys.contains(&key.as_str()));
            let key = examples
                .iter()
                .find(|key| pattern.is_none_or(|it| it.is_match(key)));
            let wanted = wanted.further_member(pattern, given);
            gaps.extend(self.member(given, ".*", key.map(String::as_str), &values, wanted));
        }
        gaps
    }

    /// The gaps for the `values` of one key, which is refused if nothing is `wanted` of it.
    fn member(
        &mut self,
        given: &Alternative<'a>,
        step: &str,
        key: Option<&str>,
        values: &[NodeId],
        wanted: Option<Vec<NodeId>>,
    ) -> Vec<Gap> {
        let mut gaps = match wanted {
            _ if self.given.kinds(values) == Kinds::NONE => Vec::new(),
            Some(ids) if self.wanted.kinds(&ids) != Kinds::NONE => ids
                .into_iter()
                .flat_map(|id| self.inner(values, id))
                .collect(),
            _ => vec![Gap::new(Demand::Absent, self.sampler.smallest(values))],
        };
        for gap in &mut gaps {
            gap.path.insert_str(0, step);
            let member = key.map(String::from).zip(gap.example.take());
            gap.example = member.and_then(|member| self.sampler.object(given, 0, vec![member]));
        }
        gaps
    }

    /// Whether every value of this type in `given` is known to fail the wanted subschema.
    fn fails(&mut self, given: &Alternative<'a>, kind: Kinds, id: NodeId) -> bool {
        if !self.wanted.rules[id].admits.has(kind) {
            return true;
        }
        if kind == Kinds::OBJECT
            && let Some(others) = self.wanted.alternatives(&[id])
            && others
                .iter()
                .all(|other| !other.kinds.has(kind) || self.have_other_tags(given, other))
        {
            return true;
        }
        !self.is_spent(1)
            && given.excluded(true).into_iter().any(|own| {
                self.same
                    .schemas(self.given.sources[own], self.wanted.sources[id])
            })
    }

    /// Whether a key that either object requires has no value that both take.
    fn have_other_tags(&mut self, given: &Alternative<'a>, wanted: &Alternative<'a>) -> bool {
        let mut required = given
            .nodes()
            .chain(wanted.nodes())
            .flat_map(|node| &node.object.required);
        required.any(|key| {
            if self.is_spent(1) {
                return false;
            }
            let ours = if given.may_cover_more() {
                Some(given.covering(key))
            } else {
                given.member(key)
            };
            let (Some(ours), theirs) = (ours, wanted.covering(key)) else {
                return true;
            };
            let lists = ours
                .iter()
                .map(|&id| &self.given.rules[id])
                .chain(theirs.iter().map(|&id| &self.wanted.rules[id]));
            let lists: Vec<_> = lists.filter_map(|node| node.allowed.as_ref()).collect();
            let is_common = |value| lists.iter().all(|list| list.contains(value));
            !self.given.kinds(&ours).has(self.wanted.kinds(&theirs))
                || lists
                    .first()
                    .is_some_and(|list| !list.values.iter().any(is_common))
        })
    }
}
