//! From whatever a function returns to a tool's output or error.
//!
//! Generated code calls `(&&&&&probe).convert(value)`. Method look-up drops one `&` at a time and
//! stops at the first implementation whose bounds hold, so the ones below are tried in order.

use std::error::Error;
use std::fmt::Display;

use serde::Serialize;

use super::probe::Probe;
use crate::tool::{IntoToolError, Media, Summarized, ToolError, ToolOutput};

pub(super) type Outcome = Result<ToolOutput, ToolError>;

/// `Form` is inferred. It only keeps the implementations from overlapping.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "needs `Serialize`",
    note = "if the type is yours, add `#[derive(serde::Serialize)]`",
    note = "to return images, audio or files, use `tooldef::Media` or `tooldef::ToolOutput`"
)]
pub trait Output<Form> {
    fn into_output(self) -> Outcome;
}

pub struct Serialized;
pub struct Ready;

#[diagnostic::do_not_recommend]
impl<T: Serialize> Output<Serialized> for T {
    #[inline]
    fn into_output(self) -> Outcome {
        ToolOutput::json(&self).map(unquote)
    }
}

#[diagnostic::do_not_recommend]
impl Output<Ready> for ToolOutput {
    fn into_output(self) -> Outcome {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl Output<Ready> for Media {
    fn into_output(self) -> Outcome {
        Ok(self.into())
    }
}

#[diagnostic::do_not_recommend]
impl Output<Ready> for Vec<Media> {
    fn into_output(self) -> Outcome {
        Ok(self
            .into_iter()
            .fold(ToolOutput::default(), ToolOutput::with_media))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Output<Ready> for Summarized<T> {
    fn into_output(self) -> Outcome {
        Ok(ToolOutput {
            attachments: self.rest.attachments,
            ..self.value.into_output()?
        })
    }
}

#[diagnostic::do_not_recommend]
impl<T: Output<Ready>> Output<Ready> for Option<T> {
    fn into_output(self) -> Outcome {
        self.map_or_else(|| ToolOutput::json(&()), T::into_output)
    }
}

/// A JSON string as the text that it holds.
#[inline]
fn unquote(output: ToolOutput) -> ToolOutput {
    if !output.text.starts_with('"') {
        return output;
    }
    serde_json::from_str::<String>(&output.text).map_or(output, ToolOutput::text)
}

/// The last resort for an error that has no text.
#[diagnostic::on_unimplemented(
    message = "a tool cannot fail with `{Self}`",
    label = "the error needs text for the model to read",
    note = "implement `std::error::Error`, `Display` or `tooldef::IntoToolError` for it, or return `tooldef::ToolError`"
)]
pub trait Failure: Serialize {}

#[diagnostic::do_not_recommend]
impl<E: Serialize> Failure for E {}

fn serialized(error: impl Serialize) -> ToolError {
    match ToolOutput::json(&error).map(unquote) {
        Ok(output) if output.text != "null" => output.text.into(),
        _ => ToolError::new("The tool failed."),
    }
}

/// The bounds on the method play no part in look-up, so a type that fails them gets their message.
pub trait Convert: Sized {
    type Returned;
    type Value;
    type Unreadable;

    fn convert<Form>(self, returned: Self::Returned) -> Outcome
    where
        Self::Value: Output<Form>,
        Self::Unreadable: Failure;
}

/// The same choice for an error alone, which `?` in a plan or a condition has.
pub trait ConvertError: Sized {
    type Error;
    type Unreadable;

    fn to_error(self, error: Self::Error) -> ToolError
    where
        Self::Unreadable: Failure;
}

/// Holds what stands before that `?`. If it is no `Result`, a field gives one plain error, where a
/// `match` would give one for each arm.
pub struct Tried<T, E> {
    pub result: Result<T, E>,
}

/// Implements both conversions, at one rank, for an error that meets `$bound`.
macro_rules! convert_error {
    ([$($rank:tt)+], [$($bound:tt)+], $to_error:expr) => {
        impl<E: $($bound)+> ConvertError for $($rank)+ Probe<E> {
            type Error = E;
            type Unreadable = ();

            fn to_error(self, error: E) -> ToolError {
                $to_error(error)
            }
        }

        impl<T, E: $($bound)+> Convert for $($rank)+ Probe<Result<T, E>> {
            type Returned = Result<T, E>;
            type Value = T;
            type Unreadable = ();

            #[inline]
            fn convert<Form>(self, returned: Result<T, E>) -> Outcome
            where
                T: Output<Form>,
            {
                returned.map_err($to_error)?.into_output()
            }
        }
    };
}

// The commonest strings are moved, which spares them a trip through JSON.
impl Convert for &&&&&Probe<String> {
    type Returned = String;
    type Value = ();
    type Unreadable = ();

    #[inline]
    fn convert<Form>(self, returned: String) -> Outcome {
        Ok(returned.into())
    }
}

impl Convert for &&&&&Probe<Result<String, ToolError>> {
    type Returned = Result<String, ToolError>;
    type Value = ();
    type Unreadable = ();

    #[inline]
    fn convert<Form>(self, returned: Self::Returned) -> Outcome {
        returned.map(Into::into)
    }
}

convert_error!([&&&&&], [IntoToolError], E::into_tool_error);
// Reports such as anyhow's come before `Into`, which would box them and lose their downcasting.
convert_error!([&&&&], [AsRef<dyn Error + Send + Sync> + Send + Sync + 'static], ToolError::from_report);
convert_error!([&&&], [Into<ToolError>], E::into);
convert_error!([&&], [Display], displayed);

fn displayed(error: impl Display) -> ToolError {
    error.to_string().into()
}

impl<E> ConvertError for &Probe<E> {
    type Error = E;
    type Unreadable = E;

    fn to_error(self, error: E) -> ToolError
    where
        E: Failure,
    {
        serialized(error)
    }
}

impl<T, E> Convert for &Probe<Result<T, E>> {
    type Returned = Result<T, E>;
    type Value = T;
    type Unreadable = E;

    fn convert<Form>(self, returned: Result<T, E>) -> Outcome
    where
        T: Output<Form>,
        E: Failure,
    {
        returned.map_err(serialized)?.into_output()
    }
}

impl<T> Convert for Probe<T> {
    type Returned = T;
    type Value = T;
    type Unreadable = ();

    #[inline]
    fn convert<Form>(self, returned: T) -> Outcome
    where
        T: Output<Form>,
    {
        returned.into_output()
    }
}
