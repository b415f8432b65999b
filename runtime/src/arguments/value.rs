//! The tree that arguments become when they need more than one pass.
//!
//! It is immutable and shares its parts, so that trying a repair under each branch of a union
//! copies only what changes, and a verdict can be remembered by address. A value carries the notes
//! of the repairs that made it, so those of a discarded attempt vanish with it.

use std::collections::HashMap;
use std::rc::Rc;

use super::path::{Step, render};
use super::quote::{clip, quote_str};
use super::repair_kind::{Repair, RepairKind};
use crate::json::{Json, write_string};
use crate::schema::Kinds;

/// Repairs past this many are made but not listed.
const MAX_LISTED_REPAIRS: usize = 1024;

pub(super) type Member = (Rc<str>, Value);

#[derive(Clone, Debug)]
pub(super) struct Value {
    pub(super) data: Data,
    notes: Option<Rc<Vec<Note>>>,
}

#[derive(Clone, Debug)]
pub(super) enum Data {
    Null,
    Bool(bool),
    Number(Rc<str>),
    String(Rc<str>),
    Array(Rc<[Value]>),
    /// No key is repeated.
    Object(Rc<[Member]>),
}

#[derive(Clone, Debug)]
pub(super) enum Note {
    /// This value was repaired, and this is what was sent.
    Value(RepairKind, Data),
    /// The member with this key was repaired, and this is what was sent.
    Member(RepairKind, Rc<str>, Data),
    /// This string, or the key `checked`, is an alias: checked by one name, and passed on as it came.
    Alias { checked: Rc<str>, sent: Rc<str> },
}

/// Equal for two values only if they are the same one, as long as both are alive.
pub(super) type Identity = (usize, usize);

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self { data, notes: None }
    }
}

impl Value {
    pub(super) fn string(text: &str) -> Self {
        Data::String(text.into()).into()
    }

    pub(super) fn array(items: Vec<Value>) -> Self {
        Data::Array(items.into()).into()
    }

    /// Only for a decoder's eyes may a key be repeated.
    pub(super) fn object(members: Vec<Member>) -> Self {
        Data::Object(members.into()).into()
    }

    /// Other data in this value's place, with the same history.
    pub(super) fn with_data(&self, data: Data) -> Self {
        Self {
            data,
            notes: self.notes.clone(),
        }
    }

    pub(super) fn noted(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        let mut notes = notes.into_iter().peekable();
        if notes.peek().is_some() {
            self.notes = Some(Rc::new(self.notes().iter().cloned().chain(notes).collect()));
        }
        self
    }

    /// `new` in this value's place, as the result of a repair.
    pub(super) fn repaired(&self, kind: RepairKind, new: Value) -> Self {
        let note = Note::Value(kind, self.data.clone());
        self.with_data(new.data.clone())
            .noted([note].into_iter().chain(new.notes().iter().cloned()))
    }

    pub(super) fn identity(&self) -> Identity {
        let data = match &self.data {
            Data::Null => 0,
            Data::Bool(flag) => 1 + usize::from(*flag),
            Data::Number(text) | Data::String(text) => Rc::as_ptr(text).addr(),
            Data::Array(items) => Rc::as_ptr(items).addr(),
            Data::Object(members) => Rc::as_ptr(members).addr(),
        };
        (
            data,
            self.notes
                .as_ref()
                .map_or(0, |notes| Rc::as_ptr(notes).addr()),
        )
    }

    pub(super) fn is(&self, other: &Value) -> bool {
        self.identity() == other.identity()
    }

    pub(super) fn kind(&self) -> Kinds {
        match self.data {
            Data::Null => Kinds::NULL,
            Data::Bool(_) => Kinds::BOOLEAN,
            Data::Number(_) => Kinds::NUMBER,
            Data::String(_) => Kinds::STRING,
            Data::Array(_) => Kinds::ARRAY,
            Data::Object(_) => Kinds::OBJECT,
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    /// Empty unless this is an array.
    pub(super) fn items(&self) -> &[Value] {
        match &self.data {
            Data::Array(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is an object.
    pub(super) fn members(&self) -> &[Member] {
        match &self.data {
            Data::Object(members) => members,
            _ => &[],
        }
    }

    /// The items or the members' values, each with the step that leads to it.
    pub(super) fn children(&self) -> impl Iterator<Item = (Step, &Value)> {
        let items = self
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| (Step::Index(index), item));
        items.chain(
            self.members()
                .iter()
                .map(|(key, value)| (Step::Key(key.clone()), value)),
        )
    }

    pub(super) fn len(&self) -> usize {
        self.items().len() + self.members().len()
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.members()
            .iter()
            .find(|(name, _)| **name == *key)
            .map(|(_, value)| value)
    }

    pub(super) fn child(&self, step: &Step) -> Option<&Value> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.items().get(*index),
        }
    }

    pub(super) fn depth(&self) -> usize {
        let deepest = self
            .children()
            .map(|(_, child)| child.depth())
            .max()
            .unwrap_or(0);
        deepest + usize::from(self.kind().has(Kinds::ARRAY | Kinds::OBJECT))
    }

    pub(super) fn to_json(&self) -> Json {
        match &self.data {
            Data::Null => Json::Null,
            Data::Bool(flag) => Json::Bool(*flag),
            Data::Number(token) => Json::Number((**token).into()),
            Data::String(text) => self.spelling(text).into(),
            Data::Array(items) => Json::Array(items.iter().map(Self::to_json).collect()),
            Data::Object(members) => Json::object(
                members
                    .iter()
                    .map(|(key, it)| (self.spelling(key), it.to_json())),
            ),
        }
    }

    /// Whether either could stand for the other: only the order of keys may differ.
    pub(super) fn equals(&self, other: &Value) -> bool {
        match (&self.data, &other.data) {
            _ if self.is(other) => true,
            (Data::Null, Data::Null) => true,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Number(a), Data::Number(b)) => a == b,
            (Data::String(a), Data::String(b)) => self.spelling(a) == other.spelling(b),
            (Data::Array(a), Data::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.equals(b))
            }
            (Data::Object(a), Data::Object(b)) if a.len() == b.len() => {
                let theirs: HashMap<_, _> = b
                    .iter()
                    .map(|(key, value)| (other.spelling(key), value))
                    .collect();
                a.iter().all(|(key, value)| {
                    theirs
                        .get(self.spelling(key))
                        .is_some_and(|it| value.equals(it))
                })
            }
            _ => false,
        }
    }

    /// Compact JSON text.
    pub(super) fn text(&self) -> String {
        let mut out = String::new();
        self.write(&mut out);
        out
    }

    pub(super) fn write(&self, out: &mut String) {
        self.write_start(out, usize::MAX);
    }

    /// Writes the first `size` bytes of the text faithfully, and not many more.
    pub(super) fn write_start(&self, out: &mut String, size: usize) {
        let end = |text: &str| text.ceil_char_boundary(size.min(text.len()));
        let string = |text: &str, out: &mut String| write_string(&text[..end(text)], out);
        match &self.data {
            Data::Null => out.push_str("null"),
            Data::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Data::Number(token) => out.push_str(&token[..end(token)]),
            Data::String(text) => string(self.spelling(text), out),
            Data::Array(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    if out.len() >= size {
                        return;
                    }
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_start(out, size);
                }
                out.push(']');
            }
            Data::Object(members) => {
                out.push('{');
                for (index, (key, value)) in members.iter().enumerate() {
                    if out.len() >= size {
                        return;
                    }
                    out.push_str(if index > 0 { "," } else { "" });
                    string(self.spelling(key), out);
                    out.push(':');
                    value.write_start(out, size);
                }
                out.push('}');
            }
        }
    }

    /// Whether this is an alias of the variant that it is checked as, or else of another.
    pub(super) fn is_unsure_alias(&self) -> bool {
        self.as_str()
            .is_some_and(|name| self.spelling(name) != name)
    }

    /// How this string, or this key of an object, is written out.
    pub(super) fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        // Only a variant's name can be such an alias, and its object has one member.
        let notes = if self.len() <= 1 { self.notes() } else { &[] };
        let alias = notes.iter().find_map(|note| match note {
            Note::Alias { checked, sent } if **checked == *name => Some(&**sent),
            _ => None,
        });
        alias.unwrap_or(name)
    }

    /// Appends the repairs that made this value and its parts.
    pub(super) fn list_repairs(
        &self,
        path: &mut Vec<Step>,
        max_quoted: usize,
        repairs: &mut Vec<Repair>,
    ) {
        for note in self.notes() {
            let (kind, key, sent) = match note {
                _ if repairs.len() >= MAX_LISTED_REPAIRS => return,
                Note::Value(kind, sent) => (kind, None, sent),
                Note::Member(kind, key, sent) => (kind, Some(Step::Key(key.clone())), sent),
                Note::Alias { .. } => continue,
            };
            let path = render(path.iter().chain(&key), max_quoted);
            repairs.push(Repair::new(
                *kind,
                path,
                quote(&sent.clone().into(), max_quoted),
            ));
        }
        for (step, child) in self.children() {
            path.push(step);
            child.list_repairs(path, max_quoted, repairs);
            path.pop();
        }
    }

    pub(super) fn notes(&self) -> &[Note] {
        self.notes.as_deref().map_or(&[], Vec::as_slice)
    }
}

/// The start of the value's text, for a message.
pub(super) fn quote(value: &Value, limit: usize) -> String {
    if let Some(text) = value.as_str() {
        return quote_str(text, limit);
    }
    let mut start = String::new();
    value.write_start(&mut start, limit.saturating_add(1).saturating_mul(4));
    clip(&start, limit)
}
