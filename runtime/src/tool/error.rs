//! Why a call has no output, and how other errors become that.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{CallError, Status, portable_name};
use crate::arguments::Fault;

type DynError = dyn Error + Send + Sync + 'static;

/// Why a call has no output.
///
/// It has a message, which the model reads, and may have a source, which only your program sees.
/// Any error becomes one through `?`, with its own text as the message unless the manager masks it.
/// For that to work, `ToolError` itself is not a [`std::error::Error`]. `?` still turns it into a
/// `Box<dyn Error>`; for `anyhow`, write `.map_err(anyhow::Error::msg)?`. To choose what your own
/// error type becomes, implement [`IntoToolError`].
///
/// | What happened | Return | Retried |
/// |---|---|---|
/// | Another attempt would end the same way | [`new`](Self::new), or `?` | no |
/// | Nothing took effect, and the trouble may pass | [`transient`](Self::transient) | yes |
/// | The request went out, and no answer came | [`interrupted`](Self::interrupted) | only if the tool is `read_only` or `idempotent` |
///
/// ```
/// use tooldef::{ToolError, Transient};
///
/// fn read_note(name: &str) -> Result<String, ToolError> {
///     if name.contains(['/', '\\']) {
///         return Err(ToolError::new("A note's name has no slashes."));
///     }
///     let bytes = std::fs::read(name).transient()?; // worth another attempt
///     Ok(String::from_utf8(bytes)?) // not worth one
/// }
/// # assert!(read_note("no such note").unwrap_err().is_transient());
/// ```
#[derive(Clone)]
pub struct ToolError(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    source: Option<Arc<dyn AsRef<DynError> + Send + Sync>>,
    origin: Origin,
    transient: bool,
    retry_after: Option<Duration>,
    /// The tool was stopped midway.
    interruption: bool,
    faults: Vec<Fault>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The message was written for the model.
    Written,
    /// The message is some other error's text.
    Converted,
    /// The arguments did not fit the tool's types, so its function never started.
    Decoding,
    /// The message is another call's result, and says already whether that took effect.
    Relayed,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No tool of that name is offered.
    UnknownTool,
    /// The arguments were cut off, malformed, or not what the schema asks for.
    InvalidArguments,
    /// A limit on size, depth or the number of calls was passed.
    LimitExceeded,
    /// A guard stopped the call or withheld its result.
    Blocked,
    /// A confirmation or a grant was needed and not given.
    Denied,
    /// The call waits in a paused batch. Only events carry this kind.
    Pending,
    /// The conversation was cancelled.
    Cancelled,
    /// The tool ran out of time.
    TimedOut,
    /// The tool lost track of its work, which may have taken effect.
    Interrupted,
    /// The tool panicked.
    Panicked,
    /// Something that the host must provide is missing or down.
    Unavailable,
    /// The tool returned an error, or its types cannot read what their own schema asks for.
    Failed,
}

impl ErrorKind {
    /// A short name that stays the same between releases, for logs and metrics: `timed_out`, say.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::UnknownTool => "unknown_tool",
            Self::InvalidArguments => "invalid_arguments",
            Self::LimitExceeded => "limit_exceeded",
            Self::Blocked => "blocked",
            Self::Denied => "denied",
            Self::Pending => "pending",
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed_out",
            Self::Interrupted => "interrupted",
            Self::Panicked => "panicked",
            Self::Unavailable => "unavailable",
            Self::Failed => "failed",
        }
    }
}

impl ToolError {
    /// A failure with a message written for the model. It is not retried, and never masked.
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Failed, message)
    }

    /// A failure that took no effect and may pass, so that the call is worth another attempt.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(message).with_transient(true)
    }

    /// A failure that may have taken effect, such as a connection lost after the request was sent.
    ///
    /// Like a timeout, it is retried only for a tool that is read-only or idempotent.
    pub fn interrupted(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Interrupted, message)
    }

    /// Converts an `anyhow` or `eyre` report so that [`downcast_ref`](Self::downcast_ref) still finds
    /// the error inside it, which `?` cannot do. `#[tool]` does this for a function that returns one.
    pub fn from_report(report: impl AsRef<DynError> + Send + Sync + 'static) -> Self {
        let error = report.as_ref();
        let nested = error.downcast_ref::<CallError>().map(CallError::result);
        let (kind, origin) = match nested {
            // Another tool's result was worded for the model already, and retried already.
            Some(result) if result.status() == Status::Interrupted => {
                (ErrorKind::Interrupted, Origin::Written)
            }
            Some(result) if result.error_kind() == Some(ErrorKind::Denied) => {
                (ErrorKind::Denied, Origin::Written)
            }
            Some(_) => (ErrorKind::Failed, Origin::Written),
            None => (ErrorKind::Failed, Origin::Converted),
        };
        // These texts say whether a tool ran, and must not be read as said of this one.
        let message =
            match nested.filter(|it| matches!(it.status(), Status::NotRun | Status::Interrupted)) {
                Some(result) => format!(
                    "The tool ran and called `{}`, which gave: {error}",
                    portable_name(result.name())
                ),
                None => error.to_string(),
            };
        let mut converted = Self::of_kind(kind, message);
        converted.0.origin = origin;
        converted.0.source = Some(Arc::new(report));
        converted
    }

    /// Keeps the cause for logs and for `retry_if`, out of the model's sight.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<DynError>>) -> Self {
        self.0.source = Some(Arc::new(source.into()));
        self
    }

    /// Says whether the call is worth another attempt.
    #[must_use]
    pub fn with_transient(mut self, transient: bool) -> Self {
        self.0.transient = transient;
        self
    }

    /// Marks the error transient, and asks for this wait before the next attempt.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self.with_transient(true)
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The error's text, before any masking.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the tool marked the error as worth another attempt.
    pub fn is_transient(&self) -> bool {
        self.0.transient
    }

    /// The wait that the tool asked for.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// What is wrong with the arguments, if they were refused.
    pub fn faults(&self) -> &[Fault] {
        &self.0.faults
    }

    /// The original error, or a panic's message.
    pub fn source(&self) -> Option<&DynError> {
        self.0.source.as_deref().map(AsRef::as_ref)
    }

    /// The first error of type `E` in the chain of sources.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        let first: &(dyn Error + 'static) = self.source()?;
        std::iter::successors(Some(first), |&error| error.source())
            .find_map(|error| error.downcast_ref())
    }

    pub(crate) fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Inner {
            kind,
            message,
            source: None,
            origin: Origin::Written,
            transient: false,
            retry_after: None,
            interruption: kind == ErrorKind::Interrupted,
            faults: Vec::new(),
        }))
    }

    /// The parameter `name`, or the whole object if that is empty, does not fit its Rust type.
    pub(crate) fn undecodable(name: &str, error: &serde_json::Error) -> Self {
        let text = error.to_string();
        let problem = text
            .rsplit_once(" at line ")
            .map_or(&*text, |(problem, _)| problem);
        let message = if name.is_empty() {
            problem.to_owned()
        } else {
            format!("{name}: {problem}")
        };
        let mut error = Self::of_kind(ErrorKind::InvalidArguments, message);
        error.0.origin = Origin::Decoding;
        error
    }

    /// Another call's failure, told as this one's.
    pub(crate) fn relayed(kind: ErrorKind, status: Status, text: String) -> Self {
        let mut error = Self::of_kind(kind, text);
        (error.0.origin, error.0.interruption) = (Origin::Relayed, status == Status::Interrupted);
        error
    }

    /// A fault of the program's, whose cause is for its log and not for the model.
    pub(crate) fn not_set_up(cause: String) -> Self {
        Self::of_kind(ErrorKind::Unavailable, "The tool is not set up correctly.")
            .with_source(cause)
    }

    /// The same error, reworded for a call that did not run, and so can have taken no effect.
    pub(crate) fn into_refusal(mut self, message: String) -> Self {
        (self.0.message, self.0.origin, self.0.interruption) = (message, Origin::Written, false);
        if self.0.kind == ErrorKind::Interrupted {
            self.0.kind = ErrorKind::Failed;
        }
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_faults(mut self, faults: Vec<Fault>) -> Self {
        self.0.faults = faults;
        self
    }

    pub(crate) fn with_interruption(mut self) -> Self {
        self.0.interruption = true;
        self
    }

    pub(crate) fn is_interruption(&self) -> bool {
        self.0.interruption
    }

    pub(crate) fn is_undecodable(&self) -> bool {
        self.0.origin == Origin::Decoding
    }

    pub(crate) fn is_relayed(&self) -> bool {
        self.0.origin == Origin::Relayed
    }

    /// Whether the message is another error's text, which the host may want to mask.
    pub(crate) fn is_converted(&self) -> bool {
        self.0.origin == Origin::Converted
    }
}

impl<E: Into<Box<DynError>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::from_report(error.into())
    }
}

/// Lets `?` work in a `main` or a test that returns `Box<dyn Error>`.
impl From<ToolError> for Box<dyn Error> {
    fn from(error: ToolError) -> Self {
        error.0.message.into()
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolError")
            .field("kind", &self.kind())
            .field("message", &self.message())
            .field("transient", &self.is_transient())
            .field("source", &self.source())
            .finish()
    }
}

/// Says what an error type of your own means for a call: what the model reads, whether to retry,
/// and whether the call may have taken effect.
///
/// `#[tool]` prefers this to every general conversion, for the error that a function returns and
/// for `?` in its attributes. In a function that returns [`ToolError`], `?` is Rust's own and
/// cannot see this trait: return your type, or write `.map_err(ShopError::into_tool_error)?`.
///
/// ```
/// use tooldef::{IntoToolError, Status, ToolError, ToolManager, tool};
///
/// enum ShopError {
///     Busy,
///     HungUp,
/// }
///
/// impl IntoToolError for ShopError {
///     fn into_tool_error(self) -> ToolError {
///         match self {
///             Self::Busy => ToolError::transient("The bank is busy."),
///             Self::HungUp => ToolError::interrupted("The bank hung up."),
///         }
///     }
/// }
///
/// /// Pay the bill.
/// #[tool]
/// async fn pay() -> Result<String, ShopError> {
///     Err(ShopError::HungUp)
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().tool(PayTool).build()?;
/// assert_eq!(tools.call("pay", "{}").await.status(), Status::Interrupted);
/// # Ok(()) }
/// ```
pub trait IntoToolError {
    /// The error as the manager is to treat it.
    fn into_tool_error(self) -> ToolError;
}

/// Adds [`transient`](Self::transient) to every `Result`. [`ToolError`] has an example.
pub trait Transient<T>: sealed::Sealed {
    /// Marks the error, if there is one, as worth another attempt.
    ///
    /// # Errors
    ///
    /// The same error, as a transient [`ToolError`].
    fn transient(self) -> Result<T, ToolError>;
}

impl<T, E: Into<ToolError>> Transient<T> for Result<T, E> {
    fn transient(self) -> Result<T, ToolError> {
        self.map_err(|error| error.into().with_transient(true))
    }
}

mod sealed {
    pub trait Sealed {}
    impl<T, E> Sealed for Result<T, E> {}
}
