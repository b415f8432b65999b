//! From whatever a function returns to a tool's output or error.
//!
//! Generated code calls `(&&&&&probe).convert(value)`. Method look-up drops one `&` at a time and
//! stops at the first implementation whose bounds hold, so the ones below are tried in order.

use std::error::Error;
use std::fmt::Display;

use serde::Serialize;

use super::probe::Probe;
use crate::tool::{Media, ToolError, ToolOutput};

pub(super) type Outcome = Result<ToolOutput, ToolError>;

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "needs `Serialize`",
    note = "if the type is yours, add `#[derive(serde::Serialize)]`",
    note = "to return images, audio or files, use `tooldef::Media` or `tooldef::ToolOutput`"
)]
pub trait Output {
    fn into_output(self) -> Outcome;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Output for T {
    #[inline]
    fn into_output(self) -> Outcome {
        ToolOutput::json(&self).map(unquote)
    }
}

#[diagnostic::do_not_recommend]
impl Output for ToolOutput {
    fn into_output(self) -> Outcome {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl Output for Media {
    fn into_output(self) -> Outcome {
        Ok(self.into())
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
    note = "implement `std::error::Error` or `Display` for it, or return `tooldef::ToolError`"
)]
pub trait Failure: Serialize {}

#[diagnostic::do_not_recommend]
impl<E: Serialize> Failure for E {}

fn serialized(error: impl Serialize) -> ToolError {
    match error.into_output() {
        Ok(output) if output.text != "null" => output.text.into(),
        _ => ToolError::new("The tool failed."),
    }
}

/// The bounds on the method play no part in look-up, so a type that fails them gets their message.
pub trait Convert: Sized {
    type Returned;
    type Value;
    type Unreadable;

    fn convert(self, returned: Self::Returned) -> Outcome
    where
        Self::Value: Output,
        Self::Unreadable: Failure;
}

/// Implements [`Convert`] for a `Result` whose error meets `$bound`.
macro_rules! convert_result {
    ($probe:ty, [$($bound:tt)+], $to_error:expr) => {
        impl<T, E: $($bound)+> Convert for $probe {
            type Returned = Result<T, E>;
            type Value = T;
            type Unreadable = ();

            #[inline]
            fn convert(self, returned: Result<T, E>) -> Outcome
            where
                T: Output,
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
    fn convert(self, returned: String) -> Outcome {
        Ok(returned.into())
    }
}

impl Convert for &&&&&Probe<Result<String, ToolError>> {
    type Returned = Result<String, ToolError>;
    type Value = ();
    type Unreadable = ();

    #[inline]
    fn convert(self, returned: Self::Returned) -> Outcome {
        returned.map(Into::into)
    }
}

// Reports such as anyhow's come before `Into`, which would box them and lose their downcasting.
convert_result!(
    &&&&Probe<Result<T, E>>,
    [AsRef<dyn Error + Send + Sync> + Send + Sync + 'static],
    ToolError::from_report
);
convert_result!(&&&Probe<Result<T, E>>, [Into<ToolError>], E::into);
convert_result!(&&Probe<Result<T, E>>, [Display], |error| ToolError::from(
    error.to_string()
));

impl<T, E> Convert for &Probe<Result<T, E>> {
    type Returned = Result<T, E>;
    type Value = T;
    type Unreadable = E;

    fn convert(self, returned: Result<T, E>) -> Outcome
    where
        T: Output,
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
    fn convert(self, returned: T) -> Outcome
    where
        T: Output,
    {
        returned.into_output()
    }
}
