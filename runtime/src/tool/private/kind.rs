//! Which bounds suit which types.
//!
//! Only the standard types are known here. A bound on any other is checked against its schema when
//! the manager is built.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::sync::Arc;

use serde::Serialize;

use super::parameter::{Limit, Rule};

pub struct Number;
pub struct Text;
pub struct Boolean;
pub struct List;
pub struct Map;
pub struct Unknown;

pub trait Known {
    type Kind;
}

macro_rules! known {
    ($kind:ty: $($ty:ty $(where $($parameter:ident)+)?),+) => {
        $(impl $(<$($parameter),+>)? Known for $ty {
            type Kind = $kind;
        })+
    };
}

known!(Number: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
known!(Number: NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>);
known!(Text: String, char, Box<str>, Arc<str>, Cow<'_, str>, std::path::PathBuf);
known!(Boolean: bool);
known!(List: Vec<T> where T, VecDeque<T> where T, BTreeSet<T> where T, HashSet<T, S> where T S);
known!(Map: BTreeMap<K, V> where K V, HashMap<K, V, S> where K V S);

impl<T: Known> Known for Option<T> {
    type Kind = T::Kind;
}

macro_rules! suits {
    ($name:ident: $($kind:ty),+; $message:literal, $label:literal, $note:literal) => {
        #[diagnostic::on_unimplemented(message = $message, label = $label, note = $note)]
        pub trait $name {}
        $(#[diagnostic::do_not_recommend] impl $name for $kind {})+
    };
}

suits!(HasRange: Number, Unknown;
    "`min` and `max` are for numbers",
    "this parameter is not a number",
    "to limit the length of a string, list or map, write `min_len` and `max_len`");
suits!(HasLength: Text, List, Map, Unknown;
    "`min_len` and `max_len` are for strings, lists and maps",
    "this parameter has no length",
    "to limit a number, write `min` and `max`");
suits!(HasPattern: Text, Unknown;
    "`pattern` is for strings",
    "this parameter is not a string",
    "to constrain a list's items, give them a type of their own with `#[schemars(pattern(..))]`");
suits!(HasFields: Map, Unknown;
    "`flatten` is for structs, whose fields become the tool's arguments",
    "this parameter has no fields",
    "remove `flatten` to take this as one argument");

pub const fn min(_: PhantomData<impl HasRange>, limit: Limit) -> Rule {
    Rule::Min(limit)
}

pub const fn max(_: PhantomData<impl HasRange>, limit: Limit) -> Rule {
    Rule::Max(limit)
}

pub const fn min_len(_: PhantomData<impl HasLength>, length: usize) -> Rule {
    Rule::MinLength(length)
}

pub const fn max_len(_: PhantomData<impl HasLength>, length: usize) -> Rule {
    Rule::MaxLength(length)
}

pub const fn pattern(_: PhantomData<impl HasPattern>, pattern: &'static str) -> Rule {
    Rule::Pattern(pattern)
}

pub const fn flatten(_: PhantomData<impl HasFields>) -> Rule {
    Rule::Flatten
}

#[diagnostic::on_unimplemented(
    message = "`min` and `max` take a number, not `{Self}`",
    label = "not a number"
)]
pub trait Numeric: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Known<Kind = Number> + Serialize> Numeric for T {}

/// A bound as JSON text, which is `null` for one that JSON cannot hold.
pub fn number(bound: impl Numeric) -> String {
    serde_json::to_string(&bound).unwrap_or_default()
}
