//! Walks an invalid value along its schema, and changes what has exactly one valid reading.
//!
//! A valid part is never touched. Some changes are no repairs, and are made with repair off too:
//! `5.0` for a Rust integer, `null` for "absent", and aliases. The validator has the last word on all.

use std::collections::HashMap;
use std::rc::Rc;

use super::coerce::{Coercer, spells_null};
use super::path_keys::nest_path_keys;
use super::rename::rename_keys;
use crate::arguments::options::Options;
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::serde_probe::{Aliases, Location};
use crate::arguments::validate::{Coverage, Validator, evident_branch, flattened_enum};
use crate::arguments::value::{Data, Identity, Note, Value};
use crate::schema::{Kinds, Node, NodeId, Property, Rules, Union};

pub(in crate::arguments) struct Repairer<'a> {
    validator: &'a Validator<'a>,
    rules: &'a Rules,
    aliases: &'a Aliases<'a>,
    options: &'a Options,
    coercer: Coercer<'a>,
    /// Off while looking for a branch that needs no repair.
    may_repair: bool,
    repaired: Memory,
    repaired_parts: Memory,
    /// Steps left. Changed values defeat the memory of verdicts, so this is what bounds the time.
    fuel: usize,
}

/// From a node, a value and whether repair is on, to that value and what became of it.
type Memory = HashMap<(NodeId, Identity, bool), (Value, Value)>;

/// A member's new value, or else that it is dropped, with a note if that is a repair.
type Replacement = Result<Value, Option<Note>>;

/// From a member's key, value and location to its replacement.
type Change<'a, 'c> = &'c dyn Fn(&mut Repairer<'a>, &Rc<str>, &Value, &Location<'_>) -> Replacement;

impl<'a> Repairer<'a> {
    /// For arguments that were `size` bytes of text.
    pub(in crate::arguments) fn new(
        validator: &'a Validator<'a>,
        aliases: &'a Aliases<'a>,
        options: &'a Options,
        size: usize,
    ) -> Self {
        Self {
            validator,
            rules: validator.rules,
            aliases,
            options,
            coercer: Coercer::new(validator, aliases, options),
            may_repair: options.repair,
            repaired: HashMap::new(),
            repaired_parts: HashMap::new(),
            fuel: size.saturating_mul(16).saturating_add(100_000),
        }
    }

    pub(in crate::arguments) fn repair_arguments(&mut self, arguments: &Value) -> Value {
        self.repair(self.rules.root, arguments, &Location::Root)
    }

    /// Repairs `value` where `id` is its whole schema.
    fn repair(&mut self, id: NodeId, value: &Value, at: &Location<'_>) -> Value {
        if self.validator.accepts(id, value) {
            return value.clone();
        }
        if value.kind() == Kinds::STRING && self.rules[id].admits.has(Kinds::TEXT) {
            return value.clone();
        }
        let key = (id, value.identity(), self.may_repair);
        if let Some((_, repaired)) = self.repaired.get(&key) {
            return repaired.clone();
        }
        let coerced = self.coerce(id, value, at);
        let renamed = self.rename_keys(id, coerced, at);
        let repaired = self.apply(id, renamed, at);
        if value.len() > 0 {
            self.repaired.insert(key, (value.clone(), repaired.clone()));
        }
        repaired
    }

    fn coerce(&mut self, id: NodeId, value: &Value, at: &Location<'_>) -> Value {
        let coerced = if self.may_repair {
            self.coercer.coerce(id, value, at)
        } else {
            self.coercer.normalize(id, value, at)
        };
        coerced.unwrap_or_else(|| value.clone())
    }

    fn is_placeholder_for(&self, id: NodeId, value: &Value) -> bool {
        self.may_repair
            && self.coercer.is_placeholder_for(id, value)
            && !self.validator.accepts(id, value)
    }

    /// `null` for `"null"`, where a value cannot be left out. A blank is not that word.
    fn quoted_null(&self, id: NodeId, value: &Value) -> Option<Value> {
        let is_null = self.rules[id].admits.has(Kinds::NULL)
            && value.as_str().is_some_and(spells_null)
            && self.is_placeholder_for(id, value);
        is_null.then(|| value.repaired(RepairKind::Placeholder, Data::Null.into()))
    }

    fn rename_keys(&mut self, id: NodeId, object: Value, at: &Location<'_>) -> Value {
        if object.members().is_empty() {
            return object;
        }
        let object = if self.may_repair {
            let max_depth = self.options.depth_limit().saturating_sub(at.depth());
            nest_path_keys(self.validator, id, &object, max_depth).unwrap_or(object)
        } else {
            object
        };
        let aliases = self.aliases;
        rename_keys(
            self.validator,
            id,
            &object,
            self.may_repair,
            &mut |member| {
                let (key, value) = member;
                let mut repair = |id| self.repair(id, value, &at.member(&object, key));
                aliases.key(id, &object, member, at, &mut repair)
            },
        )
    }

    /// Repairs `value` for one of its schemas.
    fn apply(&mut self, id: NodeId, mut value: Value, at: &Location<'_>) -> Value {
        self.fuel = self.fuel.saturating_sub(1 + value.len());
        if self.validator.enter() && self.fuel > 0 {
            let node = &self.rules[id];
            value = match value.data {
                Data::Array(_) => self.items(node, value, at),
                Data::Object(_) => self.members(node, value, at),
                _ => value,
            };
            for part in self.validator.parts(node, &value, &mut Coverage::default()) {
                value = self.apply_part(part, value, at);
            }
            for union in &node.unions {
                value = match flattened_enum(self.validator, node, union, &value) {
                    Some(branch) => self.apply_part(branch, value, at),
                    None => self.union(union, value, at),
                };
            }
            if let Some(rest) = node
                .object
                .unevaluated
                .filter(|_| value.kind() == Kinds::OBJECT)
            {
                let keys = self.validator.keys(id);
                value = self.map_members(value, at, &|this, key, member, at| {
                    Ok(if keys.declares(key) {
                        member.clone()
                    } else {
                        this.repair(rest, member, at)
                    })
                });
            }
        }
        self.validator.leave();
        value
    }

    fn apply_part(&mut self, id: NodeId, value: Value, at: &Location<'_>) -> Value {
        if !self.rules.typed && self.validator.evaluate(id, &value).is_some() {
            return value;
        }
        let key = (id, value.identity(), self.may_repair);
        if let Some((_, repaired)) = self.repaired_parts.get(&key) {
            return repaired.clone();
        }
        let coerced = self.coerce(id, &value, at);
        let repaired = self.apply(id, coerced, at);
        // Only a node with subschemas of its own can multiply the work by being reached twice.
        if !self.rules[id].is_plain() {
            self.repaired_parts.insert(key, (value, repaired.clone()));
        }
        repaired
    }

    fn items(&mut self, node: &Node, array: Value, at: &Location<'_>) -> Value {
        let mut items = Vec::with_capacity(array.len());
        for (index, item) in array.items().iter().enumerate() {
            let at = if node.array.prefix.is_empty() {
                Location::ListItem { parent: at, index }
            } else {
                Location::TupleItem {
                    parent: at,
                    tuple: &array,
                    index,
                }
            };
            let id = node.array.item(index).unwrap_or(Rules::ANY);
            let null = self.quoted_null(id, item);
            items.push(null.unwrap_or_else(|| self.repair(id, item, &at)));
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

    fn members(&mut self, node: &Node, object: Value, at: &Location<'_>) -> Value {
        self.map_members(object, at, &|this, key, member, at| {
            if let Some(property) = node.object.property(key) {
                if this.validator.is_forced_null(node, key, member) {
                    return Err(None);
                }
                let settled = if property.required {
                    this.quoted_null(property.node, member).map(Ok)
                } else {
                    this.not_given(property, key, member)
                };
                if let Some(settled) = settled {
                    return settled;
                }
            }
            Ok(node
                .object
                .schemas_for(key)
                .into_iter()
                .fold(member.clone(), |member, id| this.repair(id, &member, at)))
        })
    }

    /// What becomes of an optional member, if its value is a way to say that it is not given.
    fn not_given(&self, property: &Property, key: &Rc<str>, member: &Value) -> Option<Replacement> {
        let id = property.node;
        let dropped = || {
            Err(Some(Note::Member(
                RepairKind::Placeholder,
                key.clone(),
                member.data.clone(),
            )))
        };
        if member.is_null() && !self.validator.accepts(id, member) {
            if self.rules.typed || self.options.null_is_absent {
                return Some(Err(None));
            }
            return self.may_repair.then(dropped);
        }
        let word = member.as_str()?;
        if !self.is_placeholder_for(id, member) {
            // A blank could be an empty list, or no list.
            return word.trim().is_empty().then(|| Ok(member.clone()));
        }
        let is_nullable = self.rules[id].admits.has(Kinds::NULL);
        Some(
            if is_nullable && property.null_is_meant && spells_null(word) {
                // It could be that `null` or no value, so it stays to be refused.
                Ok(member.clone())
            } else if is_nullable && !property.null_is_meant && !property.drops_forced_null {
                Ok(member.repaired(RepairKind::Placeholder, Data::Null.into()))
            } else {
                dropped()
            },
        )
    }

    /// Replaces each member's value by what `change` returns, or on `Err` drops the member.
    fn map_members(&mut self, object: Value, at: &Location<'_>, change: Change<'a, '_>) -> Value {
        let (mut members, mut notes) = (Vec::with_capacity(object.len()), Vec::new());
        let mut changed = false;
        for (key, member) in object.members() {
            let outcome = change(self, key, member, &at.member(&object, key));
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
    fn union(&mut self, union: &Union, value: Value, at: &Location<'_>) -> Value {
        let passed = self.validator.union(union, &value);
        if passed.is_some_and(|coverage| !self.rules.typed || !coverage.leaves_keys_unknown()) {
            return value;
        }
        let selected = self.validator.selected(union, &value);
        let branches = if selected.is_empty() {
            &union.branches
        } else {
            &selected
        };
        let mut possible = branches
            .iter()
            .filter(|&&id| self.rules[id].admits != Kinds::NULL);
        if let (Some(&only), None) = (possible.next(), possible.next()) {
            return self.apply_part(only, value, at);
        }

        let repair = std::mem::replace(&mut self.may_repair, false);
        let mut attempts = self.attempts(branches, &value, at);
        self.may_repair = repair;
        if repair && !attempts.iter().any(|attempt| attempt.is_complete) {
            attempts.extend(self.attempts(branches, &value, at));
        }
        let latest = || attempts.iter().rev().take(branches.len());
        // A tag that may be the alias of either of two variants must suit both.
        if let Some(tag) = self.validator.tag(union)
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
        // The value will be refused, but not for what could have been repaired.
        let mut meant = latest().filter(|it| {
            it.value.kind() == value.kind()
                && evident_branch(self.validator, union, &it.value) == Some(it.branch)
        });
        meant
            .next()
            .map_or_else(|| value.clone(), |attempt| attempt.value.clone())
    }

    fn attempts(&mut self, branches: &[NodeId], sent: &Value, at: &Location<'_>) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        for &branch in branches {
            if self.fuel == 0 {
                // Without the other branches' readings, none is known to be the only one.
                return Vec::new();
            }
            let value = self.apply_part(branch, sent.clone(), at);
            let coverage = self
                .validator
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
                rank: unknown_keys
                    .map(|unknown| (usize::MAX - unknown, !self.may_repair, !wrapped)),
                value,
            });
        }
        attempts
    }
}

/// A value as repaired for one branch of a union.
struct Attempt {
    branch: NodeId,
    value: Value,
    /// It passes, and leaves no key unknown.
    is_complete: bool,
    /// Higher is better; `None` if it does not pass.
    rank: Option<(usize, bool, bool)>,
}
