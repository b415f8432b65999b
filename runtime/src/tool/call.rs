//! `ToolCall`: a request to run one tool.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::{CallId, ToolSpec};

/// A request to run one tool: its name and its arguments, as the model sent them.
///
/// [`respond`](crate::Conversation::respond) makes these for you. Make them yourself where another client has
/// read the response.
///
/// ```
/// let call = tooldef::ToolCall::new("tide", r#"{"port": "Oslo"}"#)
///     .with_id("call_0")
///     .with_response("chatcmpl-7", 0); // so that a second delivery is known for one
/// ```
#[derive(Clone, Debug)]
pub struct ToolCall {
    pub(crate) id: CallId,
    pub(crate) name: String,
    pub(crate) arguments: String,
    pub(crate) cut_off: Option<String>,
    pub(crate) null_is_absent: bool,
    /// The provider takes its result in a later request.
    pub(crate) may_stay_open: bool,
    pub(crate) source: Option<Source>,
    /// The format that it came in, while what that did to its tool's definition is still to be undone.
    pub(crate) adapted_by: Option<Arc<dyn Restore>>,
}

/// A format, as far as a call needs to know it.
pub(crate) trait Restore: fmt::Debug + Send + Sync + RefUnwindSafe {
    fn restore(&self, call: &mut ToolCall, spec: &ToolSpec);
}

/// The response that a call came in.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) response: Arc<str>,
    pub(crate) position: usize,
    /// The call's id is the provider's. One that was made up here differs in each delivery.
    pub(crate) has_id: bool,
}

impl ToolCall {
    /// A call with a fresh id. `arguments` is JSON text, or a model's attempt at it.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self {
            id: CallId::fresh(),
            name: name.into(),
            arguments: arguments.into(),
            cut_off: None,
            null_is_absent: false,
            may_stay_open: false,
            source: None,
            adapted_by: None,
        }
    }

    /// Uses the provider's id for the call.
    #[must_use]
    pub fn with_id(mut self, id: impl AsRef<str>) -> Self {
        self.id = id.as_ref().into();
        self
    }

    /// Says which response the call came in, by an id that no other response has, and its position there.
    ///
    /// A second delivery of that call then gets the same [idempotency key](crate::Context::idempotency_key),
    /// even from a server that numbers every turn's calls from zero. Those that
    /// [`Conversation::calls`](crate::Conversation::calls) gives have this already.
    ///
    /// ```
    /// let call = tooldef::ToolCall::new("refund", r#"{"order": 7}"#).with_id("call_0").with_response("resp_81f3", 0);
    /// ```
    #[must_use]
    pub fn with_response(mut self, id: impl AsRef<str>, position: usize) -> Self {
        self.source = Some(Source {
            response: id.as_ref().into(),
            position,
            has_id: false,
        });
        self
    }

    /// Marks the call as possibly cut short, for the provider's stop `reason`. It is then refused
    /// even if its arguments parse.
    #[must_use]
    pub fn with_cut_off(mut self, reason: impl Into<String>) -> Self {
        self.cut_off = Some(reason.into());
        self
    }

    /// Reads `null` for an optional argument as "absent", which is what strict formats make a model send.
    #[must_use]
    pub fn with_null_as_absent(mut self, null_is_absent: bool) -> Self {
        self.null_is_absent = null_is_absent;
        self
    }

    /// The id that pairs the call with its result.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name as it was sent.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments as they were sent.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Why the call may be incomplete, if it may.
    pub fn cut_off(&self) -> Option<&str> {
        self.cut_off.as_deref()
    }
}

/// Calls are equal if they ask for the same, whichever response they came in.
impl PartialEq for ToolCall {
    fn eq(&self, other: &ToolCall) -> bool {
        (
            &self.id,
            &self.name,
            &self.arguments,
            &self.cut_off,
            self.null_is_absent,
        ) == (
            &other.id,
            &other.name,
            &other.arguments,
            &other.cut_off,
            other.null_is_absent,
        )
    }
}

impl Eq for ToolCall {}

/// Typed arguments that name their tool, whose function returns `Output`.
///
/// `#[tool]` implements this for the `…Args` struct that it generates, whenever every parameter
/// is `Serialize`. A function's `Result` is unwrapped: `Output` is its `Ok` type.
///
/// ```
/// use tooldef::{ToolManager, tool};
///
/// /// Add two numbers.
/// #[tool]
/// async fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().tool(AddTool).build()?;
/// assert_eq!(tools.call_typed(AddArgs { a: 2, b: 3 }).await?, 5);
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used for a typed call",
    note = "pass the `…Args` struct that `#[tool]` generates"
)]
pub trait TypedCall<Output> {
    /// The call that these arguments stand for.
    ///
    /// # Errors
    ///
    /// If an argument cannot be written as JSON.
    fn into_call(self) -> Result<ToolCall, serde_json::Error>;

    /// The same call, to the instance that was registered [`prefixed`](crate::Toolset::prefixed).
    fn prefixed(self, prefix: &str) -> impl TypedCall<Output>
    where
        Self: Sized,
    {
        Prefixed(prefix, self)
    }
}

struct Prefixed<'a, A>(&'a str, A);

impl<Output, A: TypedCall<Output>> TypedCall<Output> for Prefixed<'_, A> {
    fn into_call(self) -> Result<ToolCall, serde_json::Error> {
        let mut call = self.1.into_call()?;
        call.name = format!("{}_{}", self.0, call.name);
        Ok(call)
    }
}
