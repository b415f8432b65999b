//! `Format`: the handle to a provider's API, with its settings.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::api::Api;
use super::custom::Custom;
use super::error::quote;
use super::profile::Profile;
use super::{Assembler, CustomFormat, FormatError, FormatErrorKind, Reply, Turn};
use crate::json::Json;
use crate::tool::{ToolResult, portable_name};

/// One provider's way of writing definitions, calls and results.
///
/// Pick a constant, or parse the name that its documentation starts with.
/// [Providers](crate::guide::providers) says what each changes, and how it was checked.
///
/// ```
/// use tooldef::Format;
///
/// let format: Format = "anthropic".parse()?;
/// let turn = format.parse(r#"{"role": "assistant", "content": [
///     {"type": "tool_use", "id": "toolu_1", "name": "tide", "input": {"port": "Oslo"}}
/// ]}"#)?;
/// assert_eq!(turn.calls()[0].arguments(), r#"{"port":"Oslo"}"#);
/// # Ok::<(), tooldef::FormatError>(())
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Format {
    pub(super) profile: Profile,
    custom: Option<Custom>,
    pub(super) cache_marker: bool,
    pub(super) text_calls: bool,
    async_tools: bool,
    pub(super) inline_limit: usize,
    pub(super) strict_limit: usize,
}

/// Whether the model must call a tool. [`Format::tool_choice`] renders it.
///
/// ```
/// use tooldef::{Format, format::ToolChoice};
///
/// assert_eq!(Format::OPENAI.tool_choice(ToolChoice::Required)?, "required");
/// assert_eq!(Format::ANTHROPIC.tool_choice(ToolChoice::Required)?["type"], "any");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It may call none.
    None,
    /// It must call at least one.
    Required,
    /// It must call the tool with this registered name.
    Tool(String),
}

impl Format {
    pub(super) const fn from_profile(profile: Profile) -> Self {
        Self {
            profile,
            custom: None,
            cache_marker: false,
            text_calls: false,
            async_tools: false,
            inline_limit: 10_000,
            strict_limit: 12,
        }
    }

    /// A format of your own: `Format::custom(&Acme)`. For one with settings that are known only at
    /// run time, use a `LazyLock` or `Box::leak`.
    pub fn custom(format: &'static dyn CustomFormat) -> Self {
        let base = format.schema_rules();
        Self {
            custom: Some(Custom(format)),
            ..base
        }
    }

    /// Ends the definitions with a prompt-cache marker, for Anthropic and Bedrock. Other providers
    /// cache without one.
    pub fn with_cache_marker(mut self, cache_marker: bool) -> Self {
        self.cache_marker = cache_marker;
        self
    }

    /// Runs the calls that a response's text ends in, for a server that does not parse its model's.
    /// They are replayed as the API's own calls. If prose stands between two calls, none runs, and
    /// the reply tells the model.
    ///
    /// It is off by default, since a model that ends by quoting a call would run it. The reply to
    /// such a text is then not final, and tells the model that nothing ran.
    ///
    /// ```
    /// use tooldef::Format;
    ///
    /// let body = r#"{"role": "assistant", "content": "Let me look.\n[tide(port='Oslo')]"}"#;
    /// let turn = Format::VLLM.with_text_calls(true).parse(body)?;
    /// assert_eq!((turn.text(), turn.calls()[0].arguments()), ("Let me look.", r#"{"port":"Oslo"}"#));
    /// # Ok::<(), tooldef::FormatError>(())
    /// ```
    pub fn with_text_calls(mut self, text_calls: bool) -> Self {
        self.text_calls = text_calls;
        self
    }

    /// Uses the provider's own form for [background jobs](crate::guide::slow_tools#the-providers-own-forms),
    /// in which a call stays open and gets its result in a later request.
    ///
    /// Anthropic and OpenAI's Responses API have one, and other formats ignore this. It is off by
    /// default, since only their newer models accept it.
    pub fn with_async_tools(mut self, async_tools: bool) -> Self {
        self.async_tools = async_tools && self.api().features().async_tools;
        self
    }

    /// Sets the most tools that `definitions` accepts, for a server whose limit is not the provider's.
    pub fn with_max_tools(mut self, tools: usize) -> Self {
        self.profile.max_tools = tools;
        self
    }

    /// Sets how many nodes may be copied to inline one schema's references. The default is 10,000.
    /// Each also allows 512 bytes of names and text to be copied.
    pub fn with_inline_limit(mut self, nodes: usize) -> Self {
        self.inline_limit = nodes;
        self
    }

    /// Sets how many optional parameters and parameters of several types, added together, one tool
    /// may have and still be strict for Anthropic or Bedrock. The default is 12.
    ///
    /// Anthropic refuses a single tool that is well within its totals for a request, and does not
    /// publish where that starts.
    ///
    /// ```
    /// let format = tooldef::Format::ANTHROPIC_STRICT.with_strict_limit(18);
    /// ```
    pub fn with_strict_limit(mut self, parameters: usize) -> Self {
        self.strict_limit = parameters;
        self
    }

    /// The name that [`FromStr`] reads and [`Display`](fmt::Display) writes.
    pub fn name(&self) -> &str {
        self.custom
            .as_ref()
            .map_or(self.profile.name, |custom| custom.0.name())
    }

    /// Reads a whole response or an assistant message. A text protocol also takes the bare text.
    ///
    /// # Errors
    ///
    /// If the body is a provider's error, is in another format, or is malformed.
    pub fn parse(&self, body: &str) -> Result<Turn, FormatError> {
        Ok(self.api().parse_text(body, self)?.in_format(self))
    }

    /// Like [`parse`](Self::parse), for a body that is already a `Value`. Text is the better
    /// choice where you have it, since a `Value` has lost key order and long numbers' digits.
    ///
    /// # Errors
    ///
    /// As for `parse`.
    pub fn parse_value(&self, body: &Value) -> Result<Turn, FormatError> {
        self.parse_json(body.into())
    }

    pub(super) fn parse_json(&self, body: Json) -> Result<Turn, FormatError> {
        Ok(self.api().parse_checked(body, self)?.in_format(self))
    }

    /// Starts to read a streamed response.
    ///
    /// # Errors
    ///
    /// If the format has no streams: MCP, the generic format and custom ones.
    pub fn assembler(&self) -> Result<Assembler, FormatError> {
        let collector = self
            .api()
            .collector()
            .ok_or_else(|| self.unsupported("streams"))?;
        Ok(Assembler::new(*self, collector))
    }

    /// Writes results as messages, without the assistant turn that asked for them.
    pub fn render(&self, results: impl IntoIterator<Item = ToolResult>) -> Reply {
        Reply::alone(self, results.into_iter().collect())
    }

    /// The value of the request's `tool_choice`. For Gemini it is that of `toolConfig`, and for
    /// Bedrock that of `toolConfig.toolChoice`.
    ///
    /// # Errors
    ///
    /// If the provider has no such choice: Bedrock cannot forbid calls, and Ollama takes only `Auto`.
    pub fn tool_choice(&self, choice: ToolChoice) -> Result<Value, FormatError> {
        let on_wire = match &choice {
            ToolChoice::Tool(name) => ToolChoice::Tool(portable_name(name).into_owned()),
            other => other.clone(),
        };
        let rendered = self.api().tool_choice(on_wire);
        rendered.ok_or_else(|| self.unsupported(&format!("tool choice `{choice:?}`")))
    }

    /// Whether the provider can hold definitions back until the model searches for them.
    pub(crate) fn supports_deferral(&self) -> bool {
        self.api().features().deferral
    }

    #[inline]
    pub(crate) fn has_async_tools(&self) -> bool {
        self.async_tools
    }

    /// Whether the provider takes the result of this call in a later request.
    pub(crate) fn may_stay_open(&self, turn: &Turn, id: &str) -> bool {
        let allows = |message: &Json| self.api().may_stay_open(message, id);
        (turn.messages.iter()).any(|message| message.with_tree(allows))
    }

    /// Whether `name` is that of the provider's own tool for waiting.
    pub(crate) fn is_own_wait_tool(&self, name: &str) -> bool {
        self.api().features().wait_tool == Some(name)
    }

    /// The API whose requests carry this format's messages, if it is a built-in one.
    #[cfg(feature = "model")]
    pub(crate) fn family(&self) -> Option<super::Family> {
        self.api().features().family
    }

    /// Whether tools are described in the prompt, and called in the model's text.
    #[cfg(feature = "model")]
    pub(crate) fn is_text_protocol(&self) -> bool {
        self.api().prompt(&[]).is_some()
    }

    /// A message of plain text, from the `user` or the `assistant`.
    pub(crate) fn text_message(&self, role: &str, text: &str) -> Json {
        self.api().text_message(role, text)
    }

    pub(super) fn api(&self) -> &dyn Api {
        match &self.custom {
            Some(custom) => custom,
            None => self.profile.api,
        }
    }

    fn unsupported(&self, what: &str) -> FormatError {
        FormatError::new(
            FormatErrorKind::Unsupported,
            format!("the `{self}` format has no {what}"),
        )
    }
}

/// Ignores case, and reads `_` and `.` as `-`.
impl FromStr for Format {
    type Err = FormatError;

    fn from_str(name: &str) -> Result<Self, FormatError> {
        let wanted = name.to_ascii_lowercase().replace(['_', '.'], "-");
        let wanted = if wanted == "qwen" { "hermes" } else { &wanted };
        Self::all()
            .find(|format| format.name() == wanted)
            .ok_or_else(|| {
                let known: Vec<_> = Self::all().map(|format| format.profile.name).collect();
                let message = format!(
                    "no format is named `{}`; the formats are {}",
                    quote(name),
                    known.join(", ")
                );
                FormatError::new(FormatErrorKind::UnknownFormat, message)
            })
    }
}

/// Formats are equal when their names and options are.
impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        let options = |format: &Self| {
            (
                format.cache_marker,
                format.text_calls,
                format.async_tools,
                format.inline_limit,
                format.strict_limit,
                format.profile.max_tools,
            )
        };
        self.name() == other.name() && options(self) == options(other)
    }
}

impl Eq for Format {}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Format").field(&self.name()).finish()
    }
}
