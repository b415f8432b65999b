use super::Label;

/// A request to run one tool: its name and its arguments, as the model sent them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    pub(crate) id: Label,
    pub(crate) name: String,
    pub(crate) arguments: String,
    pub(crate) cut_off: Option<String>,
    pub(crate) null_is_absent: bool,
}

impl ToolCall {
    /// A call with a fresh id. `arguments` is JSON text, or a model's attempt at it.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self {
            id: Label::fresh_id(),
            name: name.into(),
            arguments: arguments.into(),
            cut_off: None,
            null_is_absent: false,
        }
    }

    /// Uses the provider's id for the call.
    #[must_use]
    pub fn with_id(mut self, id: impl AsRef<str>) -> Self {
        self.id = id.as_ref().into();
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

/// Typed arguments that name their tool, whose function returns `Output`.
///
/// `#[tool]` implements this for the `…Args` struct that it generates, whenever every parameter
/// is `Serialize`. A function's `Result` is unwrapped: `Output` is its `Ok` type.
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
