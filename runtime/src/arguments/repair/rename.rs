//! Gives an object's keys the names that the schema has for them.

use std::collections::HashMap;

use super::template::without_tags;
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::validate::{KeyIndex, Validator};
use crate::arguments::value::{Data, Member, Note, Value};
use crate::schema::{Kinds, NodeId, Rules};

/// The declared name of which a member's key is an alias, and the note to keep of it.
pub(super) type FindAlias<'a, 'f> = &'f mut dyn FnMut(&Member) -> Option<(&'a str, Option<Note>)>;

/// Resolves aliases, and with `repair` other spellings too.
pub(super) fn rename_keys<'a>(
    validator: &Validator<'a>,
    id: NodeId,
    object: &Value,
    repair: bool,
    find_alias: FindAlias<'a, '_>,
) -> Value {
    let keys = validator.keys(id);
    let mut names = Vec::new();
    let mut is_needed = false;
    // One name has any number of spellings, and each search goes through the whole object.
    let mut missing = HashMap::new();
    for (index, member @ (key, _)) in object.members().iter().enumerate() {
        if keys.declares(key) {
            continue;
        }
        let bare = without_tags(key);
        if let Some((name, note)) = find_alias(member) {
            is_needed = true;
            names.push((index, name, note));
        } else if repair && let Some(name) = keys.declared(bare).or_else(|| keys.respell(bare)) {
            let is_missing = *missing
                .entry(name)
                .or_insert_with(|| keys.requires(name) && object.get(name).is_none());
            let extra = Extra::of(validator.rules, &keys, key);
            // A schema that takes any key makes `maxResults` valid, and only other slips show that it is one.
            let must = extra == Extra::Refused || is_missing;
            is_needed |= must;
            if must || extra == Extra::Ignored {
                let kind = if bare == key.trim() {
                    RepairKind::KeySpelling
                } else {
                    RepairKind::TemplateTag
                };
                let note = Note::Member(kind, name.into(), Data::String(key.clone()));
                names.push((index, name, Some(note)));
            }
        }
    }
    if is_needed {
        renamed(object, names)
    } else {
        object.clone()
    }
}

/// What a schema does with a key that it does not declare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extra {
    Described,
    Ignored,
    Refused,
}

impl Extra {
    pub(super) fn of(rules: &Rules, keys: &KeyIndex<'_>, key: &str) -> Self {
        let objects = keys.family.iter().map(|&id| &rules[id].object);
        let schemas = objects.flat_map(|object| {
            object
                .schemas_for(key)
                .into_iter()
                .chain(object.unevaluated)
        });
        match schemas.map(|id| rules[id].kinds != Kinds::NONE).max() {
            Some(true) => Self::Described,
            None if !rules.typed => Self::Ignored,
            _ => Self::Refused,
        }
    }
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
