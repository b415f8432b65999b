//! A memory store's entries, indexed by key, by expiry and by who holds the most.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Bound, Sub};
use std::sync::Arc;

use super::key::{Class, classify};

/// Names in the order of a number. Every index is one of these, so that it is compiled once.
type Index = BTreeSet<(u64, Arc<str>)>;

#[derive(Default)]
pub(super) struct Contents {
    entries: BTreeMap<Arc<str>, Entry>,
    by_expiry: Index,
    classes: [Groups; 3],
    writes: u64,
}

struct Entry {
    value: Vec<u8>,
    expires: u64,
    serial: u64,
}

/// The groups of one class.
#[derive(Default)]
struct Groups {
    size: Size,
    by_name: BTreeMap<Arc<str>, Group>,
    by_weight: Index,
}

#[derive(Default)]
struct Group {
    size: Size,
    by_age: Index,
}

/// An amount of the two things that a store can run out of.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) bytes: usize,
    pub(super) entries: usize,
}

impl Contents {
    pub(super) fn get(&self, key: &str) -> Option<&[u8]> {
        self.entries.get(key).map(|entry| &*entry.value)
    }

    pub(super) fn keys(&self, prefix: &str) -> Vec<String> {
        let from = (Bound::Included(prefix), Bound::Unbounded);
        let keys = self.entries.range::<str, _>(from).map(|(key, _)| key);
        keys.take_while(|key| key.starts_with(prefix))
            .map(|key| key.to_string())
            .collect()
    }

    pub(super) fn size(&self) -> Size {
        let [recoverable, foreign, protected] = &self.classes;
        recoverable.size + foreign.size + protected.size
    }

    pub(super) fn class_size(&self, class: Class) -> Size {
        self.classes[class as usize].size
    }

    pub(super) fn group_size(&self, class: Class, name: &str) -> Size {
        let group = self.classes[class as usize].by_name.get(name);
        group.map_or_else(Size::default, |group| group.size)
    }

    /// The oldest key of the largest group in `class`.
    pub(super) fn next_to_drop(&self, class: Class) -> Option<Arc<str>> {
        let groups = &self.classes[class as usize];
        let (_, name) = groups.by_weight.last()?;
        let (_, key) = groups.by_name.get(&**name)?.by_age.first()?;
        Some(key.clone())
    }

    /// Adds a key that is not there.
    pub(super) fn add(&mut self, key: &str, mut value: Vec<u8>, expires: u64) {
        value.shrink_to_fit();
        self.writes += 1;
        let (size, serial) = (Size::of(key, &value), self.writes);
        let key: Arc<str> = key.into();
        self.update_group(&key, &|group| {
            group.size = group.size + size;
            group.by_age.insert((serial, key.clone()));
        });
        self.by_expiry.insert((expires, key.clone()));
        self.entries.insert(
            key,
            Entry {
                value,
                expires,
                serial,
            },
        );
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<Vec<u8>> {
        let (key, entry) = self.entries.remove_entry(key)?;
        self.update_group(&key, &|group| {
            group.size = group.size - Size::of(&key, &entry.value);
            group.by_age.remove(&(entry.serial, key.clone()));
        });
        self.by_expiry.remove(&(entry.expires, key));
        Some(entry.value)
    }

    pub(super) fn remove_expired(&mut self, now: u64) {
        while let Some((expires, key)) = self.by_expiry.first()
            && *expires <= now
        {
            self.remove(&key.clone());
        }
    }

    /// Changes the group of `key`, and keeps its class's size and index in step.
    fn update_group(&mut self, key: &str, change: &dyn Fn(&mut Group)) {
        let (class, name) = classify(key);
        let groups = &mut self.classes[class as usize];
        let known = groups.by_name.remove_entry(name);
        let (name, mut group) = known.unwrap_or_else(|| (name.into(), Group::default()));
        let before = group.size;
        change(&mut group);
        groups.size = groups.size + group.size - before;
        groups.by_weight.remove(&(before.weight(), name.clone()));
        if group.size.entries > 0 {
            groups.by_weight.insert((group.size.weight(), name.clone()));
            groups.by_name.insert(name, group);
        }
    }
}

impl Size {
    pub(super) fn of(key: &str, value: &[u8]) -> Self {
        Self {
            bytes: key.len() + value.len(),
            entries: 1,
        }
    }

    pub(super) fn fits(self, room: Self) -> bool {
        self.bytes <= room.bytes && self.entries <= room.entries
    }

    /// One number to compare groups by, in which many small entries count too.
    fn weight(self) -> u64 {
        self.bytes as u64 + 512 * self.entries as u64
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            entries: self.entries + other.entries,
        }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            bytes: self.bytes - other.bytes,
            entries: self.entries - other.entries,
        }
    }
}
