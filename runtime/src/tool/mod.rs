//! What a tool is, and what goes into and comes out of one.

mod any;
mod arguments;
mod call;
mod cancellation;
mod clock;
mod context;
mod denied;
mod dynamic;
mod error;
mod inputs;
mod name;
mod output;
mod patch;
pub(crate) mod private;
mod progress;
mod rate;
mod result;
mod retry;
mod spec;
mod summarized;
mod toolset;
mod values;

pub use any::AnyTool;
pub use arguments::Arguments;
pub(crate) use call::{Restore, Source};
pub use call::{ToolCall, TypedCall};
pub use cancellation::Cancellation;
pub(crate) use clock::Clock;
pub use context::Context;
pub(crate) use context::{Given, Runtime};
pub use denied::Denied;
pub use dynamic::DynamicTool;
pub use error::{ErrorKind, IntoToolError, ToolError, Transient};
pub(crate) use inputs::{InputValue, Inputs};
pub(crate) use name::{CallId, Name, portable_name};
pub(crate) use output::Encoding;
pub use output::{Media, ToolOutput};
pub use patch::Patch;
pub use progress::Progress;
pub use rate::Rate;
pub(crate) use result::Elapsed;
pub use result::{CallError, Status, ToolResult};
pub use retry::RetryPolicy;
pub use spec::ToolSpec;
pub(crate) use spec::{Fill, Form, InputSource, MakePlan};
pub use summarized::Summarized;
pub use toolset::Toolset;
pub(crate) use values::{Identity, Values};

pub(crate) use crate::arguments::{Parameter, Valid};

pub(crate) type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// One attempt of a tool, with its type erased.
pub type ToolFuture<'a> = BoxFuture<'a, Result<ToolOutput, ToolError>>;

/// Something that a model can call.
///
/// `#[tool]` implements this for you, and [`DynamicTool`] does for a closure. Write it by hand for
/// a tool that wraps another, or whose schema is known only at run time.
///
/// ```
/// use tooldef::{Arguments, Context, Tool, ToolError, ToolOutput, ToolSpec};
/// use tooldef::serde_json::json;
///
/// struct Shout;
///
/// impl Tool for Shout {
///     fn spec(&self) -> ToolSpec {
///         let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
///         ToolSpec::new("shout", "Repeat the text in capitals.", schema).with_read_only(true)
///     }
///
///     async fn call(&self, arguments: Arguments<'_>, _ctx: &Context) -> Result<ToolOutput, ToolError> {
///         Ok(ToolOutput::text(arguments.field::<String>("text")?.to_uppercase()))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    note = "for `#[tool] fn get_weather`, pass the struct `GetWeatherTool`; for a `#[toolset]`, call `.toolset(..)`"
)]
pub trait Tool: Send + Sync + 'static {
    /// Describes the tool. The manager asks once, when the tool is added.
    fn spec(&self) -> ToolSpec;

    /// Makes one attempt. The arguments have already passed the schema and every guard.
    ///
    /// The future is dropped at the timeout and on cancellation.
    ///
    /// # Errors
    ///
    /// Whatever the model is to read in place of an output. [`ToolError`] says which are retried.
    fn call(
        &self,
        arguments: Arguments<'_>,
        ctx: &Context,
    ) -> impl Future<Output = Result<ToolOutput, ToolError>> + Send;

    /// Erases the tool's type, to keep different tools in one collection or to change the spec.
    fn into_any(self) -> AnyTool
    where
        Self: Sized,
    {
        AnyTool::erase(self)
    }
}
