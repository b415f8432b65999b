//! Walks an invalid value along its schema, and changes what has exactly one valid reading.
//!
//! A valid part is never touched. Some changes are no repairs, and are made with repair off too:
//! `5.0` for a Rust integer, `null` for "absent", and aliases. The judge has the last word on all.

use std::collections::HashMap;
use std::rc::Rc;

use super::alias::Aliases;
use super::judge::{Coverage, Judge};
use super::keys::KeyIndex;
use super::path::Step;
use super::repair::RepairKind;
use super::value::{Data, Identity, Member, Note, Value};
use super::{Options, Parameter};
use crate::schema::{Kinds, Node, NodeId, Rules, Union};

pub(super) struct Mender<'a, 'j> {
    pub(super) judge: &'j mut Judge<'a>,
    pub(super) rules: &'a Rules,
    pub(super) parameters: &'j [Parameter],
    pub(super) options: &'j Options,
    /// Off while looking for a branch that needs no repair.
    pub(super) repair: bool,
    /// The containers around the current value, outermost first.
    pub(super) ancestors: Vec<Ancestor>,
    pub(super) aliases: Aliases,
    /// As with verdicts, each entry holds the value whose address is its key.
    pub(super) decoded: HashMap<Identity, (Value, Option<Value>)>,
    mended: Memory,
    mended_parts: Memory,
    /// Steps left. Changed values defeat the memory of verdicts, so this is what bounds the time.
    fuel: usize,
}

/// From a node, a value and whether repair is on, to that value and what became of it.
type Memory = HashMap<(NodeId, Identity, bool), (Value, Value)>;

pub(super) struct Ancestor {
    pub(super) container: Value,
    pub(super) step: Step,
    pub(super) is_tuple: bool,
}

impl<'a, 'j> Mender<'a, 'j> {
    /// For arguments that were `size` bytes of text.
    pub(super) fn new(
        judge: &'j mut Judge<'a>,
        parameters: &'j [Parameter],
        options: &'j Options,
        size: usize,
    ) -> Self {
        Self {
            rules: judge.rules,
            judge,
            parameters,
            options,
            repair: options.repair,
            ancestors: Vec::new(),
            aliases: Aliases::new(size),
            decoded: HashMap::new(),
            mended: HashMap::new(),
            mended_parts: HashMap::new(),
            fuel: size.saturating_mul(16).saturating_add(100_000),
        }
    }

    pub(super) fn mend_arguments(&mut self, arguments: &Value) -> Value {
        self.mend(self.rules.root, arguments)
    }

    /// Mends `value` where `id` is its whole schema.
    pub(super) fn mend(&mut self, id: NodeId, value: &Value) -> Value {
        if self.judge.accepts(id, value) {
            return value.clone();
        }
        if self.rules[id].admits.has(Kinds::NULL) && self.is_placeholder_for(id, value) {
            return value.repaired(RepairKind::Placeholder, Data::Null.into());
        }
        if value.kind() == Kinds::STRING && self.rules[id].admits.has(Kinds::TEXT) {
            return value.clone();
        }
        let key = (id, value.identity(), self.repair);
        if let Some((_, mended)) = self.mended.get(&key) {
            return mended.clone();
        }
        let coerced = self.coerce(id, value).unwrap_or_else(|| value.clone());
        let renamed = self.rename_keys(id, coerced);
        let mended = self.apply(id, renamed);
        if value.len() > 0 {
            self.mended.insert(key, (value.clone(), mended.clone()));
        }
        mended
    }

    /// Mends `value` for one of its schemas.
    fn apply(&mut self, id: NodeId, mut value: Value) -> Value {
        self.fuel = self.fuel.saturating_sub(1 + value.len());
        if self.judge.enter() && self.fuel > 0 {
            let node = &self.rules[id];
            value = match value.data {
                Data::Array(_) => self.items(node, value),
                Data::Object(_) => self.members(node, value),
                _ => value,
            };
            for part in self.judge.parts(node, &value, &mut Coverage::default()) {
                value = self.apply_part(part, value);
            }
            for union in &node.unions {
                value = match self.judge.flattened_enum(node, union, &value) {
                    Some(branch) => self.apply_part(branch, value),
                    None => self.union(union, value),
                };
            }
            if let Some(rest) = node
                .object
                .unevaluated
                .filter(|_| value.kind() == Kinds::OBJECT)
            {
                let keys = self.judge.keys(id);
                value = self.map_members(value, |this, key, member| {
                    Ok(if keys.declares(key) {
                        member.clone()
                    } else {
                        this.mend(rest, member)
                    })
                });
            }
        }
        self.judge.leave();
        value
    }

    fn apply_part(&mut self, id: NodeId, value: Value) -> Value {
        if !self.rules.typed && self.judge.evaluate(id, &value).is_some() {
            return value;
        }
        let key = (id, value.identity(), self.repair);
        if let Some((_, mended)) = self.mended_parts.get(&key) {
            return mended.clone();
        }
        let coerced = self.coerce(id, &value).unwrap_or_else(|| value.clone());
        let mended = self.apply(id, coerced);
        // Only a node with subschemas of its own can multiply the work by being reached twice.
        if !self.rules[id].is_plain() {
            self.mended_parts.insert(key, (value, mended.clone()));
        }
        mended
    }

    fn items(&mut self, node: &Node, array: Value) -> Value {
        let mut items = Vec::with_capacity(array.len());
        for (index, item) in array.items().iter().enumerate() {
            let is_tuple = !node.array.prefix.is_empty();
            self.ancestors.push(Ancestor {
                container: array.clone(),
                step: Step::Index(index),
                is_tuple,
            });
            items.push(self.mend(node.array.item(index).unwrap_or(Rules::ANY), item));
            self.ancestors.pop();
        }
        let unchanged = items
            .iter()
            .zip(array.items())
            .all(|(new, old)| new.is(old));
        if unchanged {
            array
        } else {
            array.with_data(Data::Array(items.into()))
        }
    }

    fn members(&mut self, node: &Node, object: Value) -> Value {
        self.map_members(object, |this, key, member| {
            let optional = node
                .object
                .property(key)
                .filter(|property| !property.required);
            if let Some(id) = optional.map(|property| property.node) {
                let silently = this.rules.typed || this.options.null_is_absent;
                let is_refused = !this.judge.accepts(id, member);
                if this.judge.asks_for_default(node, key, member)
                    || member.is_null() && is_refused && silently
                {
                    return Err(None);
                }
                let is_word =
                    !this.rules[id].admits.has(Kinds::NULL) && this.is_placeholder_for(id, member);
                if is_refused && this.repair && (member.is_null() || is_word) {
                    return Err(Some(Note::Member(
                        RepairKind::Placeholder,
                        key.clone(),
                        member.data.clone(),
                    )));
                }
            }
            Ok(node
                .object
                .schemas_for(key)
                .into_iter()
                .fold(member.clone(), |member, id| this.mend(id, &member)))
        })
    }

    /// Replaces each member's value by what `change` returns, or on `Err` drops the member.
    fn map_members(
        &mut self,
        object: Value,
        mut change: impl FnMut(&mut Self, &Rc<str>, &Value) -> Result<Value, Option<Note>>,
    ) -> Value {
        let (mut members, mut notes) = (Vec::with_capacity(object.len()), Vec::new());
        let mut changed = false;
        for (key, member) in object.members() {
            self.ancestors.push(Ancestor {
                container: object.clone(),
                step: Step::Key(key.clone()),
                is_tuple: false,
            });
            let outcome = change(self, key, member);
            self.ancestors.pop();
            changed |= !outcome.as_ref().is_ok_and(|new| new.is(member));
            match outcome {
                Ok(new) => members.push((key.clone(), new)),
                Err(note) => notes.extend(note),
            }
        }
        if changed {
            object.with_data(Data::Object(members.into())).noted(notes)
        } else {
            object
        }
    }

    /// Takes the one reading under which some branch passes, preferring one that needs no repair.
    fn union(&mut self, union: &Union, value: Value) -> Value {
        let passed = self.judge.union(union, &value);
        if passed.is_some_and(|coverage| !self.rules.typed || !coverage.leaves_keys_unknown()) {
            return value;
        }
        let selected = self
            .judge
            .tag(union)
            .map(|tag| tag.selected(&value))
            .unwrap_or_default();
        let branches = if selected.is_empty() {
            &union.branches
        } else {
            &selected
        };
        let mut possible = branches
            .iter()
            .filter(|&&id| self.rules[id].admits != Kinds::NULL);
        if let (Some(&only), None) = (possible.next(), possible.next()) {
            return self.apply_part(only, value);
        }

        let repair = std::mem::replace(&mut self.repair, false);
        let mut attempts = self.attempts(branches, &value);
        self.repair = repair;
        if repair && !attempts.iter().any(|attempt| attempt.is_complete) {
            attempts.extend(self.attempts(branches, &value));
        }
        let latest = || attempts.iter().rev().take(branches.len());
        // A tag that may be the alias of either of two variants must suit both.
        if let Some(tag) = self.judge.tag(union)
            && let Some(failed) = latest().find(|it| {
                it.rank.is_none() && it.value.get(tag.key).is_some_and(Value::is_unsure_alias)
            })
        {
            return failed.value.clone();
        }
        let best = attempts.iter().filter_map(|attempt| attempt.rank).max();
        let mut readings = attempts
            .iter()
            .filter(|attempt| best.is_some() && attempt.rank == best);
        if let Some(first) = readings.next() {
            return if readings.all(|other| other.value.equals(&first.value)) {
                first.value.clone()
            } else {
                value
            };
        }
        // The value will be refused, but not for what could have been mended.
        let mut meant = latest().filter(|it| {
            it.value.kind() == value.kind()
                && self.judge.evident_branch(union, &it.value) == Some(it.branch)
        });
        meant
            .next()
            .map_or_else(|| value.clone(), |attempt| attempt.value.clone())
    }

    fn attempts(&mut self, branches: &[NodeId], sent: &Value) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        for &branch in branches {
            if self.fuel == 0 {
                // Without the other branches' readings, none is known to be the only one.
                return Vec::new();
            }
            let value = self.apply_part(branch, sent.clone());
            let coverage = self
                .judge
                .evaluate(branch, &value)
                .filter(|_| self.fuel > 0);
            let unknown_keys = coverage.map(|it| {
                if self.rules.typed && it.declared {
                    it.marks.len() - it.count()
                } else {
                    0
                }
            });
            let wrapped = value.kind() == Kinds::ARRAY && sent.kind() != Kinds::ARRAY;
            attempts.push(Attempt {
                branch,
                is_complete: unknown_keys == Some(0),
                rank: unknown_keys.map(|unknown| (usize::MAX - unknown, !self.repair, !wrapped)),
                value,
            });
        }
        attempts
    }

    /// Gives keys the names that the schema has for them.
    fn rename_keys(&mut self, id: NodeId, object: Value) -> Value {
        if object.members().is_empty() {
            return object;
        }
        let keys = self.judge.keys(id);
        let mut names = Vec::new();
        let mut is_needed = false;
        // One name has any number of spellings, and each search goes through the whole object.
        let mut missing = HashMap::new();
        for (index, (key, _)) in object.members().iter().enumerate() {
            if keys.declares(key) {
                continue;
            }
            if let Some((name, note)) = self.key_alias(id, &keys, &object, index) {
                is_needed = true;
                names.push((index, name, note));
            } else if let Some(name) = keys.respell(key).filter(|_| self.repair) {
                let is_missing = *missing
                    .entry(name)
                    .or_insert_with(|| keys.requires(name) && object.get(name).is_none());
                let stance = self.stance(&keys, key);
                // A schema that takes any key makes `maxResults` valid, and only other slips show that it is one.
                let must = stance == Stance::Refused || is_missing;
                is_needed |= must;
                if must || stance == Stance::Ignored {
                    let note = Note::Member(
                        RepairKind::KeySpelling,
                        name.into(),
                        Data::String(key.clone()),
                    );
                    names.push((index, name, Some(note)));
                }
            }
        }
        if is_needed {
            renamed(&object, names)
        } else {
            object
        }
    }

    /// What the schema does with a key that it does not declare.
    fn stance(&self, keys: &KeyIndex<'_>, key: &str) -> Stance {
        let objects = keys.family.iter().map(|&id| &self.rules[id].object);
        let schemas = objects.flat_map(|object| {
            object
                .schemas_for(key)
                .into_iter()
                .chain(object.unevaluated)
        });
        match schemas.map(|id| self.rules[id].kinds != Kinds::NONE).max() {
            Some(true) => Stance::Welcome,
            None if !self.rules.typed => Stance::Ignored,
            _ => Stance::Refused,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Welcome,
    Ignored,
    Refused,
}

/// A value as mended for one branch of a union.
struct Attempt {
    branch: NodeId,
    value: Value,
    /// It passes, and leaves no key unknown.
    is_complete: bool,
    /// Higher is better; `None` if it does not pass.
    rank: Option<(usize, bool, bool)>,
}

/// Renames members by index. One whose new name already has another value keeps its key, to be refused.
fn renamed(object: &Value, names: Vec<(usize, &str, Option<Note>)>) -> Value {
    let sent = object.members();
    let mut holders: HashMap<&str, &Value> =
        sent.iter().map(|(key, value)| (&**key, value)).collect();
    let mut members: Vec<Option<Member>> = sent.iter().cloned().map(Some).collect();
    let mut notes = Vec::new();
    for (index, name, note) in names {
        let value = &sent[index].1;
        members[index] = match holders.get(name) {
            None => Some((name.into(), value.clone())),
            Some(holder) if holder.equals(value) => None,
            Some(_) => continue,
        };
        holders.insert(name, value);
        notes.extend(note);
    }
    object
        .with_data(Data::Object(members.into_iter().flatten().collect()))
        .noted(notes)
}
