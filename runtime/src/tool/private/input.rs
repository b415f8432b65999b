//! What the type of a `#[plan]`, `#[ask]` or `#[value]` parameter needs, and how it gets its value.

use std::any::{Any, type_name};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::output::Outcome;
use crate::tool::spec::plan_json;
use crate::tool::{Context, ToolError, ToolOutput, ToolSpec};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a plan",
    label = "needs `Serialize` and `Deserialize`",
    note = "a plan is shown to the approver and stored with a pause; if the type is yours, add `#[derive(serde::Serialize, serde::Deserialize)]`"
)]
pub trait Planned: Sized {
    /// The plan's JSON, as the text of an output, so that a plan can be run as a body is.
    fn write(&self) -> Outcome;

    fn get(context: &Context, name: &str) -> Result<Self, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Planned for T {
    fn write(&self) -> Outcome {
        plan_json(self).map(ToolOutput::text)
    }

    fn get(context: &Context, name: &str) -> Result<Self, ToolError> {
        context.input(name)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the answer to a question",
    label = "needs `Deserialize` and `JsonSchema`",
    note = "the schema is the form that the person fills in; if the type is yours, add `#[derive(serde::Deserialize, schemars::JsonSchema)]`"
)]
pub trait Answer: Sized {
    fn ask(spec: ToolSpec, name: &str, question: &str) -> ToolSpec;

    fn get(context: &Context, name: &str) -> Result<Self, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Answer for T {
    fn ask(spec: ToolSpec, name: &str, question: &str) -> ToolSpec {
        spec.with_ask::<T>(name, question)
    }

    fn get(context: &Context, name: &str) -> Result<Self, ToolError> {
        context.input(name)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a conversation's `#[value]`",
    label = "needs `Send` and `Sync`",
    note = "calls may run on several threads; use `Arc` for `Rc`, and a `Mutex` or an atomic for a `RefCell` or a `Cell`"
)]
pub trait SharedValue: Any {}

#[diagnostic::do_not_recommend]
impl<T: Any + Send + Sync> SharedValue for T {}

#[diagnostic::on_unimplemented(
    message = "`#[value]` taken by value is cloned for each call, but `{Self}` is not `Clone`",
    label = "borrow it: `&{Self}`"
)]
pub trait ClonedValue: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> ClonedValue for T {}

pub fn require_value<T: Any>(spec: ToolSpec) -> ToolSpec {
    spec.with_required_value::<T>()
}

pub fn borrowed_value<T: SharedValue>(context: &Context) -> Option<&T> {
    context.value()
}

pub fn cloned_value<T: SharedValue + ClonedValue>(context: &Context) -> Option<T> {
    context.value().cloned()
}

/// The manager has checked this already, unless another tool wraps this one under a spec of its own.
pub fn present<T, V>(value: Option<V>) -> Result<V, ToolError> {
    let missing = || {
        format!(
            "the conversation has no value of type `{}`",
            type_name::<T>()
        )
    };
    value.ok_or_else(|| ToolError::not_set_up(missing()))
}
