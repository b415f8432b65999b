//! How a parameter gets its value. All of it is compiled once for each type, not for each tool.

use std::any::{Any, TypeId, type_name};
use std::borrow::{Borrow, Cow};
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::value::Error as AbsentError;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};

use crate::json::Json;
use crate::schema::{Generate, Layouts};
use crate::tool::{Arguments, Context, ToolError};

/// What can be asked of a parameter's type once the type is erased.
pub struct Type {
    name: fn() -> &'static str,
    pub(super) schema: Generate,
    /// The schema itself, where `schema` would give a reference to it.
    pub(super) inline_schema: Generate,
    pub(super) learn_layouts: fn(&mut Layouts),
    pub(super) is_optional: fn() -> bool,
    pub(super) decode: fn(&str) -> Result<(), serde_json::Error>,
    /// The same, for one of several flattened parameters.
    pub(super) decode_share: fn(&str) -> Result<(), serde_json::Error>,
}

impl Type {
    /// Whether it is an integer, a `bool` or a `String`, or an `Option` of one.
    pub(super) fn is_primitive(&self) -> bool {
        let name = (self.name)();
        let inner = name.strip_prefix("core::option::Option<");
        let name = inner.and_then(|it| it.strip_suffix('>')).unwrap_or(name);
        let others = [
            "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "usize",
        ];
        name == type_name::<String>() || others.contains(&name)
    }
}

/// It has no supertraits, since rustc would report those in place of this message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "needs `Deserialize` and `JsonSchema`",
    note = "if the type is yours, add `#[derive(serde::Deserialize, schemars::JsonSchema)]`",
    note = "if it has both, it may use a second version of schemars: tooldef needs 1.x (see `cargo tree -d`)",
    note = "if your program supplies the value, and not the model, mark the parameter `#[value]` (one conversation's) or `#[state]` (shared by all)"
)]
pub trait Argument: Sized {
    const TYPE: &'static Type;

    fn from_json(text: &str) -> serde_json::Result<Self>;

    fn from_integer(integer: u32) -> Option<Self>;

    /// What it is when it is left out, if it may be.
    fn from_absence() -> Option<Self>;

    /// Decodes an object that holds other flattened parameters' keys too.
    fn from_share(text: &str) -> serde_json::Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Argument for T {
    const TYPE: &'static Type = &Type {
        name: type_name::<T>,
        schema: SchemaGenerator::subschema_for::<T>,
        inline_schema: T::json_schema,
        learn_layouts: Layouts::learn::<T>,
        is_optional: || T::from_absence().is_some(),
        decode: |text| match text.parse().ok().and_then(T::from_integer) {
            Some(_) => Ok(()),
            None => T::from_json(text).map(drop),
        },
        decode_share: |text| T::from_share(text).map(drop),
    };

    #[inline]
    fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    #[inline]
    fn from_integer(integer: u32) -> Option<Self> {
        super::integer::decode(integer)
    }

    fn from_absence() -> Option<Self> {
        T::deserialize(Absent).ok()
    }

    fn from_share(text: &str) -> serde_json::Result<Self> {
        Self::from_json(&only(Layouts::fields_of::<T>(), text))
    }
}

/// [`Argument`], with better advice for a type that is named `Context`.
#[diagnostic::on_unimplemented(
    message = "a model cannot supply `{Self}`",
    label = "write `#[context]` before this parameter",
    note = "if this is a type of your own, mark the parameter `#[value]` or `#[state]`, or derive `Deserialize` and `JsonSchema`"
)]
pub trait NotContext: Sized {
    const TYPE: &'static Type;

    fn value(arguments: Arguments<'_>, name: &str) -> Result<Self, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> NotContext for T {
    const TYPE: &'static Type = <T as Argument>::TYPE;

    fn value(arguments: Arguments<'_>, name: &str) -> Result<Self, ToolError> {
        value(arguments, name)
    }
}

/// A missing value, which only `Option` and its like accept. serde reads a missing field so too.
struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = AbsentError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, AbsentError> {
        Err(AbsentError::missing_field(""))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, AbsentError> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

#[inline(never)]
fn decode<T: Argument>(name: &str, json: &str) -> Result<T, ToolError> {
    T::from_json(json).map_err(|error| ToolError::undecodable(name, &error))
}

#[inline]
pub fn value<T: Argument>(arguments: Arguments<'_>, name: &str) -> Result<T, ToolError> {
    let member = arguments.0.integer_or_text(name, T::from_integer);
    member.or_else(|json| decode_if_given(name, json))
}

#[inline]
fn decode_if_given<T: Argument>(name: &str, json: Option<&str>) -> Result<T, ToolError> {
    if json.is_none()
        && let Some(value) = T::from_absence()
    {
        return Ok(value);
    }
    decode(name, json.unwrap_or("null"))
}

#[inline]
pub fn value_or<T: Argument>(
    arguments: Arguments<'_>,
    name: &str,
    default: fn() -> T,
) -> Result<T, ToolError> {
    let member = arguments.0.integer_or_text(name, T::from_integer);
    member.or_else(|json| json.map_or_else(|| Ok(default()), |json| decode(name, json)))
}

/// A string, borrowed from the arguments unless it has escapes.
pub fn text<'a>(arguments: Arguments<'a>, name: &str) -> Result<Cow<'a, str>, ToolError> {
    let json = arguments.get(name).unwrap_or("null");
    match json
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(plain) if !plain.contains('\\') => Ok(Cow::Borrowed(plain)),
        _ => decode(name, json).map(Cow::Owned),
    }
}

pub fn text_or<'a>(
    arguments: Arguments<'a>,
    name: &str,
    default: fn() -> String,
) -> Result<Cow<'a, str>, ToolError> {
    match arguments.get(name) {
        Some(_) => text(arguments, name),
        None => Ok(Cow::Owned(default())),
    }
}

/// The arguments that no other parameter has `named`, as one value.
pub fn flattened<T: Argument>(arguments: Arguments<'_>, named: &[&str]) -> Result<T, ToolError> {
    match named {
        [] => decode("", arguments.as_str()),
        _ => decode("", &arguments.0.without(named)),
    }
}

/// As [`flattened`], when other flattened parameters take a share.
pub fn flattened_share<T: Argument>(
    arguments: Arguments<'_>,
    named: &[&str],
) -> Result<T, ToolError> {
    T::from_share(&arguments.0.without(named)).map_err(|error| ToolError::undecodable("", &error))
}

/// An object with just a struct's own members, since the struct may refuse any other.
fn only<'a>(fields: Option<&[&str]>, object: &'a str) -> Cow<'a, str> {
    match fields.map(|fields| (fields, Json::parse(object))) {
        Some((fields, Ok(Json::Object(mut members)))) => {
            members.0.retain(|(key, _)| fields.contains(&key.as_str()));
            Cow::Owned(Json::Object(members).to_string())
        }
        _ => Cow::Borrowed(object),
    }
}

pub fn lend_optional<T: Borrow<B>, B: ?Sized>(value: &Option<T>) -> Option<&B> {
    value.as_ref().map(T::borrow)
}

pub fn lend_each<T: Borrow<B>, B: ?Sized>(values: &[T]) -> Vec<&B> {
    values.iter().map(T::borrow).collect()
}

/// What holds the value behind a `&Path`, whether that is the standard library's or the user's.
pub trait Lent {
    type Owned;
}

impl<T> Lent for T {
    type Owned = T;
}

impl Lent for Path {
    type Owned = PathBuf;
}

#[diagnostic::on_unimplemented(
    message = "a `#[context]` parameter cannot be `{Self}`",
    label = "write `&tooldef::Context`",
    note = "for what belongs to one conversation, such as its user, write `#[value]` and give it with `.with_value(..)`",
    note = "for what every conversation shares, such as a pool, write `#[state]` and give it with `.state(..)`"
)]
pub trait FromContext<'a> {
    fn get(context: &'a Context) -> Self;
}

#[diagnostic::do_not_recommend]
impl<'a> FromContext<'a> for &'a Context {
    fn get(context: &'a Context) -> Self {
        context
    }
}

#[diagnostic::do_not_recommend]
impl FromContext<'_> for Context {
    fn get(context: &Context) -> Self {
        context.clone()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared as `#[state]`",
    label = "needs `Send` and `Sync`",
    note = "calls may run on several threads; use `Arc` for `Rc`, and a `Mutex` or an atomic for a `RefCell` or a `Cell`"
)]
pub trait State: Any {}

#[diagnostic::do_not_recommend]
impl<T: Any + Send + Sync> State for T {}

pub fn state_id<T: State>() -> (TypeId, &'static str) {
    (TypeId::of::<T>(), type_name::<T>())
}

#[diagnostic::on_unimplemented(
    message = "`#[state]` taken by value is cloned for each call, but `{Self}` is not `Clone`",
    label = "borrow it: `&{Self}`"
)]
pub trait ClonedState: Any + Clone {}

#[diagnostic::do_not_recommend]
impl<T: Any + Clone> ClonedState for T {}

pub fn cloned_state<T: ClonedState>(context: &Context) -> Result<T, ToolError> {
    context.state().cloned()
}
