//! `ToolResult`: the one answer to one call.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::Value;
use tokio::time::Instant;

use super::{CallId, ErrorKind, Media, Name, ToolCall, ToolError, ToolOutput};
use crate::arguments::Repair;
use crate::store::Version;

/// The one answer to one call, whatever happened to it.
///
/// For a log, it serialises as an object with `version`, `id`, `name`, `status`, `text`, `arguments`,
/// `error_kind`, `error`, `media` (each one's type, name and size), `metadata`, `attempts` and `duration`.
///
/// ```
/// use tooldef::{ErrorKind, Status, ToolManager, tool};
///
/// /// Halve a number.
/// #[tool]
/// async fn halve(n: u32) -> u32 {
///     n / 2
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolManager::builder().tool(HalveTool).build()?;
/// let result = tools.call("halve", r#"{"n": 8}"#).await;
/// assert_eq!(result.text(), "4"); // for the model
/// assert_eq!(result.parse::<u32>()?, 4); // for the program
///
/// let result = tools.call("halve", r#"{"n": "many"}"#).await;
/// assert_eq!(result.status(), Status::NotRun);
/// assert_eq!(result.error_kind(), Some(ErrorKind::InvalidArguments));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a model expects a result for every call"]
pub struct ToolResult {
    pub(crate) id: CallId,
    pub(crate) name: Name,
    pub(crate) status: Status,
    /// The output as the guards left it; for an error, the text for the model.
    pub(crate) output: ToolOutput,
    pub(crate) attempts: u32,
    pub(crate) elapsed: Elapsed,
    /// Boxed so that a plain success stays small.
    pub(crate) details: Option<Box<Details>>,
}

/// Subtracting instants would be a twentieth of a small call, so it is left to whoever asks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Elapsed {
    Known(Duration),
    Between(Instant, Instant),
}

impl From<Duration> for Elapsed {
    fn from(duration: Duration) -> Self {
        Self::Known(duration)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Details {
    pub(crate) error: Option<ToolError>,
    pub(crate) repairs: Vec<Repair>,
    /// What the model reads, when compression or the size limit made that differ from the output.
    pub(crate) shown: Option<String>,
    /// The arguments that ran, as JSON text.
    pub(crate) arguments: Option<String>,
    /// What the model is told after the text: that its arguments were changed.
    pub(crate) note: Option<String>,
    /// The handle of the job that the call has become.
    pub(crate) job: Option<String>,
    /// The provider holds the call open for that job's result.
    pub(crate) stays_open: bool,
}

/// Whether a call ran, and whether it is known to have finished.
///
/// ```
/// use tooldef::{Status, ToolResult};
///
/// fn for_the_customer(refund: &ToolResult) -> &'static str {
///     match refund.status() {
///         Status::Succeeded => "Your money is on its way.",
///         Status::NotRun => "Nothing was refunded.",
///         _ => "We are checking with the bank.",
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The tool ran and returned its output.
    Succeeded,
    /// The tool was never started, so nothing has changed.
    NotRun,
    /// The tool ran and reported an error, or its output was withheld.
    Failed,
    /// The tool was stopped midway, and may have taken effect.
    Interrupted,
    /// The call goes on as a background job, whose handle is [`ToolResult::job_handle`].
    Running,
}

impl Status {
    /// A short name that stays the same between releases, for logs and metrics: `not_run`, say.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::NotRun => "not_run",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Running => "running",
        }
    }
}

impl ToolResult {
    /// The result of a call that was run outside a manager, for rendering in a provider's format.
    pub fn new(call: &ToolCall, outcome: Result<ToolOutput, ToolError>) -> Self {
        let (id, name) = (call.id.clone(), call.name().into());
        match outcome {
            Ok(output) => Self {
                id,
                name,
                status: Status::Succeeded,
                output,
                attempts: 1,
                elapsed: Duration::ZERO.into(),
                details: None,
            },
            Err(error) => {
                let status = if error.kind() == ErrorKind::Interrupted {
                    Status::Interrupted
                } else {
                    Status::Failed
                };
                Self {
                    status,
                    attempts: 1,
                    ..Self::refused(id, name, error)
                }
            }
        }
    }

    /// A call that does not run now, with the error's message as its text. The error says if it may have run before.
    pub(crate) fn refused(id: CallId, name: Name, error: ToolError) -> Self {
        let status = match error.is_interruption() {
            true => Status::Interrupted,
            false => Status::NotRun,
        };
        let output = ToolOutput::text(error.message());
        let details = Some(Box::new(Details {
            error: Some(error),
            ..Details::default()
        }));
        Self {
            id,
            name,
            status,
            output,
            attempts: 0,
            elapsed: Duration::ZERO.into(),
            details,
        }
    }

    /// The id of the call that this answers.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's registered name, or the name that was sent if no tool has it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the call ran, and how it ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the status is anything but [`Status::Succeeded`] or [`Status::Running`].
    /// A call that is still running is no error, and has no output yet.
    pub fn is_error(&self) -> bool {
        !matches!(self.status, Status::Succeeded | Status::Running)
    }

    /// The handle of the background [job](crate::job), if the call is still [running](Status::Running).
    #[inline]
    pub fn job_handle(&self) -> Option<&str> {
        self.details.as_ref()?.job.as_deref()
    }

    pub(crate) fn stays_open(&self) -> bool {
        self.details
            .as_ref()
            .is_some_and(|details| details.stays_open)
    }

    /// What the model reads: the output or its summary, after compression, or what went wrong.
    #[inline]
    pub fn text(&self) -> &str {
        self.details
            .as_ref()
            .and_then(|details| details.shown.as_deref())
            .unwrap_or_else(|| self.output.for_model().0)
    }

    /// The bytes of [`text`](Self::text).
    pub fn size(&self) -> usize {
        self.text().len()
    }

    /// The bytes that the text had before compression and the size limit.
    pub fn original_size(&self) -> usize {
        self.output.for_model().0.len()
    }

    /// The whole output of a call that succeeded, neither compressed nor cut.
    pub fn output(&self) -> Option<&ToolOutput> {
        (self.status == Status::Succeeded).then_some(&self.output)
    }

    /// The whole output as a value; text is a string. `None` for an error, and while a job is running.
    pub fn value(&self) -> Option<Value> {
        self.parse().ok()
    }

    /// The whole output, decoded.
    ///
    /// # Errors
    ///
    /// If the call did not succeed, or its output is no `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        let decoded = match self.output() {
            Some(output) if output.is_json() => serde_json::from_str(&output.text),
            Some(output) => serde_json::from_value(Value::from(&*output.text)),
            None => return Err(CallError::new(self.clone(), None)),
        };
        decoded.map_err(|error| CallError::new(self.clone(), Some(error)))
    }

    /// Turns an error result into an `Err`, for `?`.
    ///
    /// # Errors
    ///
    /// If the call did not succeed, or its job is still running.
    pub fn into_result(self) -> Result<ToolOutput, CallError> {
        match self.status {
            Status::Succeeded => Ok(self.output),
            _ => Err(CallError::new(self, None)),
        }
    }

    /// The output's images, sounds and files.
    pub fn media(&self) -> &[Media] {
        self.output.media()
    }

    /// The output's files for the user, which no model is sent.
    pub fn user_files(&self) -> &[Media] {
        self.output.user_files()
    }

    /// The output's notes for the program.
    pub fn metadata(&self) -> &BTreeMap<String, Value> {
        self.output.metadata()
    }

    /// What went wrong, unmasked and with its source. This is the one to log.
    pub fn error(&self) -> Option<&ToolError> {
        self.details.as_ref()?.error.as_ref()
    }

    /// What sort of thing went wrong.
    pub fn error_kind(&self) -> Option<ErrorKind> {
        self.error().map(ToolError::kind)
    }

    /// The arguments that really ran, as JSON text: after repair, guards and an approver's edit, with
    /// defaults filled in and secrets redacted.
    ///
    /// They are kept if a guard or an approver changed them, if the tool needs confirmation or is
    /// journalled, and for listeners if a guard saw them. Any other call that ran had the arguments
    /// that were sent, apart from its [`repairs`](Self::repairs).
    pub fn arguments(&self) -> Option<&str> {
        self.details.as_ref()?.arguments.as_deref()
    }

    /// What had to be repaired in the name and the arguments that were sent.
    pub fn repairs(&self) -> &[Repair] {
        self.details
            .as_ref()
            .map_or(&[], |details| &details.repairs)
    }

    /// How many times the tool was started, or 0 while its job is running.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The time from the start of the first attempt to the end of the last.
    pub fn duration(&self) -> Duration {
        match self.elapsed {
            Elapsed::Known(duration) => duration,
            Elapsed::Between(start, end) => end - start,
        }
    }

    /// About how large the result is when it is stored.
    pub(crate) fn stored_size(&self) -> usize {
        self.output.stored_size() + self.size_of_details()
    }

    /// About how much memory the result takes.
    pub(crate) fn size_in_memory(&self) -> usize {
        let error = self.error().map_or(0, |error| {
            error.message().len() + error.source().map_or(0, |source| source.to_string().len())
        });
        self.output.size_in_memory() + self.size_of_details() + self.id().len() + error
    }

    fn size_of_details(&self) -> usize {
        let texts = self
            .details
            .iter()
            .flat_map(|it| [&it.shown, &it.arguments]);
        texts.flatten().map(String::len).sum()
    }

    pub(crate) fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let media = self.media().iter();
        let media: Vec<_> = media
            .map(|media| (media.media_type(), media.name(), media.bytes().len()))
            .collect();
        let mut result = serializer.serialize_struct("ToolResult", 12)?;
        result.serialize_field("version", &Version::<1>)?;
        result.serialize_field("id", self.id())?;
        result.serialize_field("name", self.name())?;
        result.serialize_field("status", self.status.as_str())?;
        result.serialize_field("text", self.text())?;
        result.serialize_field("arguments", &self.arguments())?;
        result.serialize_field("error_kind", &self.error_kind().map(ErrorKind::as_str))?;
        result.serialize_field("error", &self.error().map(ToolError::message))?;
        result.serialize_field("media", &media)?;
        result.serialize_field("metadata", self.metadata())?;
        result.serialize_field("attempts", &self.attempts)?;
        result.serialize_field("duration", &self.duration())?;
        result.end()
    }
}

/// A call did not give the output that was asked for.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let tools = tooldef::ToolManager::builder().build()?;
/// let error = tools.call("no_such_tool", "{}").await.into_result().unwrap_err();
/// assert_eq!(error.result().error_kind(), Some(tooldef::ErrorKind::UnknownTool));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct CallError(Box<(ToolResult, Option<serde_json::Error>)>);

impl CallError {
    pub(crate) fn new(result: ToolResult, decoding: Option<serde_json::Error>) -> Self {
        Self(Box::new((result, decoding)))
    }

    /// The call's result. It is a success if only decoding its output failed.
    pub fn result(&self) -> &ToolResult {
        &self.0.0
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            (result, Some(_)) => write!(
                f,
                "the output of `{}` is not of the type asked for",
                result.name()
            ),
            (result, None) => f.write_str(result.text()),
        }
    }
}

impl std::error::Error for CallError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &*self.0 {
            (_, Some(decoding)) => Some(decoding),
            (result, None) => Some(result.error()?.source()?),
        }
    }
}
