//! Makes values that a schema accepts: the smallest, and those at its bounds.

use fastrand::Rng;

use super::pattern;
use super::shape::{Alternative, Compiled, KINDS};
use crate::json::{Json, Object};
use crate::schema::{Count, Decimal, Kinds, Node, NodeId};

/// About how many bytes of values are made and checked for one schema.
const BUDGET: usize = 16 << 20;
const MAX_DEPTH: usize = 40;
/// No string or array is made longer.
const MAX_LENGTH: usize = 100_000;

/// A value of each `format` that a Rust type is likely to insist on.
const FORMATS: [(&str, &str); 16] = [
    ("date", "2024-02-29"),
    ("date-time", "2024-02-29T23:59:59Z"),
    ("duration", "PT1S"),
    ("email", "a@example.com"),
    ("hostname", "example.com"),
    ("ip", "192.0.2.1"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("json-pointer", "/a"),
    ("partial-date-time", "2024-02-29T23:59:59"),
    ("partial-time", "23:59:59"),
    ("time", "23:59:59Z"),
    ("uri", "https://example.invalid/"),
    ("uri-reference", "/a"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
    ("zoned-date-time", "2024-02-29T23:59:59+00:00[UTC]"),
];

const AWKWARD_TEXT: [&str; 5] = [
    "",
    " ",
    "é中🦀\u{301}\u{202e}",
    "\"'\\\n\t\0<&>%s{}",
    "null",
];

pub(crate) struct Sampler<'a> {
    schema: &'a Compiled<'a>,
    pub(crate) random: Rng,
    budget: usize,
    /// The subschemas whose values are being made, outermost first.
    open: Vec<Vec<NodeId>>,
}

impl<'a> Sampler<'a> {
    pub(crate) fn new(schema: &'a Compiled<'a>, seed: u64) -> Self {
        Self {
            schema,
            random: Rng::with_seed(seed),
            budget: BUDGET,
            open: Vec::new(),
        }
    }

    /// Whether the budget has run out, so that nothing more is made.
    pub(crate) fn is_spent(&self) -> bool {
        self.budget == 0
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.budget = self.budget.saturating_sub(bytes.saturating_add(64));
        !self.is_spent()
    }

    pub(crate) fn is_valid(&mut self, ids: &[NodeId], value: &Json) -> bool {
        self.spend(value.to_string().len()) && self.schema.accepts(ids, value)
    }

    pub(crate) fn smallest(&mut self, ids: &[NodeId]) -> Option<Json> {
        self.several(ids, 1).pop()
    }

    /// Up to `wanted` different values, the plainest first.
    pub(crate) fn several(&mut self, ids: &[NodeId], wanted: usize) -> Vec<Json> {
        let mut found = Vec::new();
        if self.open.len() > MAX_DEPTH || self.open.iter().any(|it| it == ids) || !self.spend(0) {
            return found;
        }
        self.open.push(ids.to_vec());
        let alternatives = self.schema.alternatives(ids).unwrap_or_default();
        self.spend(64 * alternatives.len());
        for alternative in alternatives {
            for (kind, _) in KINDS {
                if found.len() == wanted || !alternative.kinds.has(kind) {
                    continue;
                }
                for value in self.candidates(&alternative, kind, &[], wanted > 1) {
                    if found.len() < wanted && !found.contains(&value) && self.is_valid(ids, &value)
                    {
                        found.push(value);
                    }
                }
            }
        }
        self.open.pop();
        found
    }

    /// Values of one type to try, some of which will be refused. With `bounds`, they include
    /// those on both sides of each bound, be it the alternative's own or one of `others`.
    pub(crate) fn candidates(
        &mut self,
        alternative: &Alternative<'a>,
        kind: Kinds,
        others: &[&Node],
        bounds: bool,
    ) -> Vec<Json> {
        if let Some(listed) = alternative.listed() {
            self.spend(32 * listed.len());
            return listed.to_vec();
        }
        let nodes: Vec<_> = alternative.nodes().chain(others.iter().copied()).collect();
        let lengths = |of: fn(&Node) -> Count| {
            let mut lengths = vec![alternative.count(of).min];
            if bounds {
                let counts = nodes.iter().map(|node| of(node));
                lengths.extend(
                    counts
                        .flat_map(|it| [it.min.wrapping_sub(1), it.max, it.max.saturating_add(1)]),
                );
                lengths.push(2);
            }
            lengths.retain(|length| *length <= MAX_LENGTH);
            lengths
        };
        let mut values = match kind {
            Kinds::NULL => return vec![Json::Null],
            Kinds::BOOLEAN => return vec![false.into(), true.into()],
            Kinds::STRING => self.strings(alternative, &lengths(|node| node.string.length)),
            Kinds::ARRAY => lengths(|node| node.array.count)
                .into_iter()
                .filter_map(|length| self.array(alternative, length, None))
                .collect(),
            Kinds::OBJECT => lengths(|node| node.object.count)
                .into_iter()
                .filter_map(|size| self.object(alternative, size, Vec::new()))
                .collect(),
            _ => numbers(&nodes, kind),
        };
        for examples in alternative.written("examples") {
            values.extend(examples.as_array().unwrap_or_default().iter().cloned());
        }
        values.extend(alternative.written("default").into_iter().cloned());
        values
    }

    fn strings(&mut self, alternative: &Alternative<'a>, lengths: &[usize]) -> Vec<Json> {
        let formats = alternative.written("format");
        if let Some((_, text)) = FORMATS
            .iter()
            .find(|(name, _)| formats.iter().any(|it| it.as_str() == Some(name)))
        {
            return vec![(*text).into()];
        }
        let mut texts = Vec::new();
        for length in [1].iter().chain(lengths) {
            if !self.spend(*length) {
                break;
            }
            texts.push("a".repeat(*length));
            for pattern in alternative
                .nodes()
                .filter_map(|node| node.string.pattern.as_ref())
            {
                for extra in [length.saturating_sub(1), *length] {
                    if self.spend(256 * pattern.source().len()) {
                        texts.push(pattern::matching(pattern.source(), extra, &mut self.random));
                    }
                }
            }
        }
        texts.extend(AWKWARD_TEXT.map(String::from));
        // Wherever a tool cuts by bytes, it is inside a character of one of these.
        texts.extend(["", "a"].map(|start| start.to_owned() + &"🦀".repeat(300)));
        texts.into_iter().map(Json::String).collect()
    }

    /// An array of at least this length, which holds the `given` item at its index.
    pub(crate) fn array(
        &mut self,
        alternative: &Alternative<'a>,
        length: usize,
        given: Option<(usize, Json)>,
    ) -> Option<Json> {
        let length = length.max(alternative.count(|node| node.array.count).min);
        let length = length.max(given.as_ref().map_or(0, |(index, _)| index + 1));
        let is_set = alternative.nodes().any(|node| node.array.unique);
        let (tuple_length, mut items, mut spare) =
            (alternative.tuple_length(), Vec::new(), Vec::new());
        for index in 0..length {
            if index <= tuple_length {
                spare = self.several(
                    &alternative.item(index),
                    if is_set { length + 1 } else { 1 },
                );
                spare.retain(|it| !is_set || given.as_ref().is_none_or(|(_, given)| given != it));
            }
            let item = match &given {
                Some((at, item)) if *at == index => item,
                _ => spare.iter().find(|it| !is_set || !items.contains(*it))?,
            };
            if !self.spend(item.to_string().len()) {
                return None;
            }
            items.push(item.clone());
        }
        Some(items.into())
    }

    /// An object with the `given` members, those that it requires, and more until it has `size`.
    pub(crate) fn object(
        &mut self,
        alternative: &Alternative<'a>,
        size: usize,
        given: Vec<(String, Json)>,
    ) -> Option<Json> {
        let size = size.max(alternative.count(|node| node.object.count).min);
        let (keys, required) = (alternative.keys(), alternative.required());
        let mut object = Object(given);
        if !self.spend(
            object
                .iter()
                .map(|(key, value)| key.len() + value.to_string().len())
                .sum(),
        ) {
            return None;
        }
        for &key in keys.iter().filter(|key| required.contains(*key)) {
            if self.spend(object.len()) && !object.contains(key) {
                object.insert(key, self.smallest(&alternative.member(key)?)?);
            }
        }
        let further = if object.len() < size {
            self.further_keys(alternative, size)
        } else {
            Vec::new()
        };
        for key in keys.into_iter().chain(further.iter().map(String::as_str)) {
            if object.len() < size
                && self.spend(object.len())
                && !object.contains(key)
                && let Some(value) = alternative.member(key).and_then(|ids| self.smallest(&ids))
            {
                object.insert(key, value);
            }
        }
        Some(object.into())
    }

    /// A key that the object takes as a map does, if it says what such keys hold.
    pub(crate) fn map_key(&mut self, alternative: &Alternative<'a>) -> Option<String> {
        let is_map = |node: &Node| {
            node.object.additional.or(node.object.unevaluated).is_some()
                || !node.object.patterns.is_empty()
        };
        let keys = if alternative.nodes().any(is_map) {
            self.further_keys(alternative, 1)
        } else {
            Vec::new()
        };
        keys.into_iter()
            .find(|key| alternative.member(key).is_some())
    }

    /// Keys to try in a map.
    pub(super) fn further_keys(
        &mut self,
        alternative: &Alternative<'a>,
        wanted: usize,
    ) -> Vec<String> {
        let mut keys = Vec::new();
        for node in alternative.nodes() {
            for (pattern, _) in &node.object.patterns {
                for extra in 0..wanted.min(8) {
                    if self.spend(256 * pattern.source().len()) {
                        keys.push(pattern::matching(pattern.source(), extra, &mut self.random));
                    }
                }
            }
            if let Some(id) = node.object.names {
                keys.extend(
                    self.several(&[id], wanted)
                        .iter()
                        .filter_map(Json::as_str)
                        .map(String::from),
                );
            }
        }
        keys.extend((1..=wanted.min(1_000)).map(|number| format!("key{number}")));
        keys
    }
}

/// A few plain numbers, and those at and beside each bound.
fn numbers(nodes: &[&Node], kind: Kinds) -> Vec<Json> {
    let mut tokens = vec![
        "1".to_owned(),
        "0".to_owned(),
        "-1".to_owned(),
        "0.5".to_owned(),
    ];
    let rules = || nodes.iter().map(|node| &node.number);
    let steps: Vec<f64> = rules()
        .filter_map(|it| it.multiple_of.as_ref()?.parse().ok())
        .collect();
    tokens.extend(steps.iter().map(f64::to_string));
    let bounds: Vec<_> = rules()
        .flat_map(|it| it.min.iter().chain(&it.max))
        .map(|it| &*it.token)
        .collect();
    for (index, token) in bounds.iter().enumerate() {
        tokens.push((*token).to_owned());
        if let Ok(whole) = token.parse::<i128>() {
            tokens.extend(
                [whole.saturating_sub(1), whole.saturating_add(1)].map(|it| it.to_string()),
            );
        }
        let [near, other] =
            [index, index.saturating_sub(1)].map(|at| bounds[at].parse::<f64>().unwrap_or(0.0));
        let mut nearby = vec![
            near.floor(),
            near.ceil(),
            near - 0.5,
            near + 0.5,
            near.midpoint(other),
        ];
        nearby.extend(
            steps
                .iter()
                .flat_map(|step| [-1.0, 0.0, 1.0].map(|it| ((near / step).round() + it) * step)),
        );
        // Adding zero turns -0 into 0.
        tokens.extend(
            nearby
                .into_iter()
                .filter(|it| it.abs() < 1e15)
                .map(|it| (it + 0.0).to_string()),
        );
    }
    tokens.retain(|token| Decimal::new(token).is_whole() == (kind == Kinds::INTEGER));
    tokens
        .into_iter()
        .map(|token| Json::Number(token.into()))
        .collect()
}
