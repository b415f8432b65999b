//! Typed calls: from an `…Args` struct to a call, and the type that the call gives.

use serde::Serialize;
use serde::ser::Error as _;

use crate::json::write_string;
use crate::tool::patch::without_keeps;
use crate::tool::{Summarized, ToolCall};

pub type TypedResult = serde_json::Result<ToolCall>;

/// Some members of a JSON object, as text without the braces.
type Members = serde_json::Result<String>;

#[diagnostic::on_unimplemented(
    message = "a typed call cannot send `{Self}`",
    label = "every parameter of the tool needs `Serialize`",
    note = "the call is checked as JSON, like a model's; if the type is yours, add `#[derive(serde::Serialize)]`"
)]
pub trait Sendable: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Sendable for T {}

pub fn member<T: Serialize>(name: &str, value: &T) -> Members {
    let Some(json) = without_keeps(&|| serde_json::to_string(value))? else {
        return Ok(String::new());
    };
    let mut text = String::new();
    write_string(name, &mut text);
    Ok(text + ":" + &json)
}

/// The members of a flattened parameter.
pub fn members<T: Serialize>(value: &T) -> Members {
    let object = without_keeps(&|| serde_json::to_string(value))?.unwrap_or_default();
    let members = object
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    members.map(str::to_owned).ok_or_else(|| {
        serde_json::Error::custom("a flattened argument must be written as an object")
    })
}

pub fn typed_call(tool: &str, members: &mut [Members]) -> TypedResult {
    let members = members
        .iter_mut()
        .map(|member| std::mem::replace(member, Ok(String::new())));
    let mut members = members.collect::<Result<Vec<_>, _>>()?;
    members.retain(|text| !text.is_empty());
    Ok(ToolCall::new(tool, format!("{{{}}}", members.join(","))))
}

/// What is inside a `Result` or a `Summarized`, where a probe has found one.
pub trait Yields<const IS_WRAPPED: bool> {
    type Output;
}

impl<T> Yields<false> for T {
    type Output = T;
}

impl<T, E> Yields<true> for Result<T, E> {
    type Output = T;
}

#[doc(hidden)]
impl<T> Yields<true> for Summarized<T> {
    type Output = T;
}

impl<T> Yields<true> for Option<Summarized<T>> {
    type Output = Option<T>;
}

/// A return type with its hidden lifetimes made `'static`.
pub trait Returns {
    type Output;
}

impl<T> Returns for fn(&'static ()) -> T {
    type Output = T;
}
