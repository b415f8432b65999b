//! The calls that `exercise` tries: the smallest, and that with one thing changed at a time.

use std::collections::HashSet;

use crate::contract::sample::Sampler;
use crate::contract::shape::{Alternative, Compiled, KINDS};
use crate::json::Json;
use crate::printable::Clipped;
use crate::schema::{Kinds, NodeId, Rules};

/// Further down, a value is only ever the smallest.
const MAX_DEPTH: usize = 16;
/// How many objects of each shape get a random choice of members.
const MIXTURES: usize = 4;

pub(super) struct Calls {
    pub(super) arguments: Vec<Json>,
    /// The paths for which no value could be made. The empty one stands for the arguments as a whole.
    pub(super) unreached: Vec<String>,
}

pub(super) fn calls<'a>(schema: &'a Compiled<'a>, seed: u64) -> Calls {
    let mut explorer = Explorer {
        schema,
        sampler: Sampler::new(schema, seed),
        open: Vec::new(),
        unreached: Vec::new(),
    };
    let arguments = explorer.values(&[schema.rules.root], Kinds::OBJECT, "");
    if explorer.sampler.is_spent() {
        explorer.unreached = vec![String::new()];
    }
    Calls {
        arguments,
        unreached: explorer.unreached,
    }
}

struct Explorer<'a> {
    schema: &'a Compiled<'a>,
    sampler: Sampler<'a>,
    /// The subschemas being varied. A recursive type is varied once, and is the smallest within itself.
    open: Vec<Vec<NodeId>>,
    unreached: Vec<String>,
}

impl<'a> Explorer<'a> {
    fn values(&mut self, ids: &[NodeId], kinds: Kinds, path: &str) -> Vec<Json> {
        if self.open.len() > MAX_DEPTH
            || self.open.iter().any(|it| it == ids)
            || self.sampler.is_spent()
        {
            return Vec::from_iter(self.sampler.smallest(ids));
        }
        self.open.push(ids.to_vec());
        let (mut values, mut seen) = (Vec::new(), HashSet::new());
        let mut is_complete = true;
        for alternative in self.schema.alternatives(ids).unwrap_or_default() {
            let mut candidates = Vec::new();
            for (kind, _) in KINDS
                .into_iter()
                .filter(|(kind, _)| (alternative.kinds & kinds).has(*kind))
            {
                candidates.extend(self.sampler.candidates(&alternative, kind, &[], true));
                match kind {
                    _ if ids.is_empty() || ids == [Rules::ANY] => {}
                    Kinds::ARRAY => self.arrays(&alternative, path, &mut candidates),
                    Kinds::OBJECT => self.objects(&alternative, path, &mut candidates),
                    _ => {}
                }
            }
            candidates.retain(|it| {
                (kinds != Kinds::OBJECT || it.as_object().is_some())
                    && self.sampler.is_valid(ids, it)
            });
            is_complete &= !candidates.is_empty() || !alternative.kinds.has(kinds);
            values.extend(
                candidates
                    .into_iter()
                    .filter(|it| seen.insert(it.to_string())),
            );
        }
        self.open.pop();
        let is_explained = self
            .unreached
            .last()
            .is_some_and(|inner| inner.starts_with(path));
        if (values.is_empty() || !is_complete) && !is_explained {
            self.unreached.push(path.to_owned());
        }
        values
    }

    fn arrays(&mut self, alternative: &Alternative<'a>, path: &str, found: &mut Vec<Json>) {
        for index in 0..alternative.most_items().min(alternative.tuple_length() + 1) {
            for item in self.values(&alternative.item(index), Kinds::ALL, &format!("{path}[]")) {
                found.extend(self.sampler.array(alternative, 0, Some((index, item))));
            }
        }
    }

    fn objects(&mut self, alternative: &Alternative<'a>, path: &str, found: &mut Vec<Json>) {
        let mut keys: Vec<_> = alternative.keys().into_iter().map(String::from).collect();
        keys.extend(self.sampler.map_key(alternative));
        let mut members = Vec::new();
        for key in keys {
            let Some(ids) = alternative.member(&key) else {
                continue;
            };
            let path = format!(
                "{path}{}{}",
                if path.is_empty() { "" } else { "." },
                Clipped(&key, 80)
            );
            let values = self.values(&ids, Kinds::ALL, &path);
            for value in &values {
                found.extend(self.sampler.object(
                    alternative,
                    0,
                    vec![(key.clone(), value.clone())],
                ));
            }
            if !values.is_empty() {
                members.push((key, values));
            }
        }
        // All the members, and then all but each one. A required one is put back.
        for absent in (0..=members.len()).rev() {
            let present = members
                .iter()
                .enumerate()
                .filter(|(index, _)| *index != absent);
            let given = present
                .map(|(_, (key, values))| (key.clone(), values[0].clone()))
                .collect();
            found.extend(self.sampler.object(alternative, 0, given));
        }
        for _ in 0..MIXTURES {
            let random = &mut self.sampler.random;
            let mut pick = |(key, values): &(String, Vec<Json>)| {
                Some((
                    key.clone(),
                    values.get(random.usize(..=values.len()))?.clone(),
                ))
            };
            let given = members.iter().filter_map(&mut pick).collect();
            found.extend(self.sampler.object(alternative, 0, given));
        }
    }
}
