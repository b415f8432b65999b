//! What a tool returns: text or JSON, with media and metadata.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::ToolError;

/// What a tool returns: text or JSON, and perhaps media and metadata.
///
/// A `#[tool]` needs this type only for those last two. For a typed value with a shorter text for
/// the model, it returns [`Summarized`](crate::Summarized).
///
/// ```
/// use tooldef::{Media, ToolOutput};
///
/// # let png = vec![0];
/// let output = ToolOutput::text("Sales by month.").with_media(Media::new("image/png", png)).with_metadata("rows", 12);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub(crate) text: String,
    pub(crate) encoding: Encoding,
    pub(crate) attachments: Option<Box<Attachments>>,
}

/// What an output's text is known to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    #[default]
    Text,
    /// Text that compression may read as JSON.
    MaybeJson,
    /// JSON that serde_json wrote without white space.
    CompactJson,
    /// JSON from elsewhere.
    Json,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Attachments {
    pub(crate) media: Vec<Media>,
    pub(crate) metadata: BTreeMap<String, Value>,
    pub(crate) summary: Option<String>,
    pub(crate) user_files: Vec<Media>,
}

impl ToolOutput {
    /// Text, which reaches the model as it is.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            encoding: Encoding::Text,
            attachments: None,
        }
    }

    /// Text that may be a JSON document, as an MCP server's text often is.
    ///
    /// It is [`text`](Self::text) in every way, except that from
    /// [`Level::Normal`](crate::compress::Level::Normal) up the model reads it compressed if it is a
    /// JSON object or list.
    pub fn maybe_json(text: impl Into<String>) -> Self {
        Self {
            encoding: Encoding::MaybeJson,
            ..Self::text(text)
        }
    }

    /// A value, which reaches the model as JSON.
    ///
    /// # Errors
    ///
    /// If the value cannot be written as JSON.
    pub fn json<T: Serialize + ?Sized>(value: &T) -> Result<Self, ToolError> {
        match serde_json::to_string(value) {
            Ok(text) => Ok(Self {
                text,
                encoding: Encoding::CompactJson,
                attachments: None,
            }),
            Err(error) => Err(ToolError::new(
                "The tool ran, but its result could not be written as JSON.",
            )
            .with_source(error)),
        }
    }

    /// Adds an image, a sound or a file.
    #[must_use]
    pub fn with_media(mut self, media: Media) -> Self {
        self.attachments.get_or_insert_default().media.push(media);
        self
    }

    /// Gives the model this text to read, in place of the output's own.
    ///
    /// The output stays the value that typed calls, scripts and MCP's structured content get.
    ///
    /// ```
    /// use tooldef::{ToolCall, ToolOutput, ToolResult};
    ///
    /// let output = ToolOutput::json(&[3, 1, 4])?.with_summary("Three rows.");
    /// let result = ToolResult::new(&ToolCall::new("rows", "{}"), Ok(output));
    /// assert_eq!(result.text(), "Three rows.");
    /// assert_eq!(result.parse::<Vec<u8>>()?, [3, 1, 4]);
    /// # Ok::<(), tooldef::ToolError>(())
    /// ```
    #[must_use]
    pub fn with_summary(mut self, summary: impl Into<String>) -> Self {
        self.attachments.get_or_insert_default().summary = Some(summary.into());
        self
    }

    /// Adds a file for the program to give to its user. No message to a model has it, and an MCP
    /// client gets it marked for the user alone.
    #[must_use]
    pub fn with_user_file(mut self, file: Media) -> Self {
        self.attachments
            .get_or_insert_default()
            .user_files
            .push(file);
        self
    }

    /// Adds a note for the program. The model never sees it.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.attachments
            .get_or_insert_default()
            .metadata
            .insert(key.into(), value.into());
        self
    }

    /// The text, or the JSON as text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether [`as_str`](Self::as_str) is JSON.
    pub fn is_json(&self) -> bool {
        matches!(self.encoding, Encoding::CompactJson | Encoding::Json)
    }

    /// What the model reads in place of [`as_str`](Self::as_str), if anything.
    #[inline]
    pub fn summary(&self) -> Option<&str> {
        self.attachments.as_ref()?.summary.as_deref()
    }

    /// The files for the user alone.
    pub fn user_files(&self) -> &[Media] {
        self.attachments
            .as_ref()
            .map_or(&[], |attachments| &attachments.user_files)
    }

    /// The model's view, before compression.
    #[inline]
    pub(crate) fn for_model(&self) -> (&str, Encoding) {
        match self.summary() {
            Some(summary) => (summary, Encoding::Text),
            None => (&self.text, self.encoding),
        }
    }

    /// The images, sounds and files for the model.
    pub fn media(&self) -> &[Media] {
        self.attachments
            .as_ref()
            .map_or(&[], |attachments| &attachments.media)
    }

    /// The notes for the program.
    pub fn metadata(&self) -> &BTreeMap<String, Value> {
        static NONE: BTreeMap<String, Value> = BTreeMap::new();
        self.attachments
            .as_ref()
            .map_or(&NONE, |attachments| &attachments.metadata)
    }

    /// About how large the output is when it is stored.
    pub(crate) fn stored_size(&self) -> usize {
        self.size_with(0)
    }

    /// About how much memory the output takes.
    pub(crate) fn size_in_memory(&self) -> usize {
        self.size_with(MAP_NODE_BYTES)
    }

    fn size_with(&self, node_bytes: usize) -> usize {
        fn size(value: &Value, node_bytes: usize) -> usize {
            size_of::<Value>()
                + match value {
                    Value::String(text) => text.len(),
                    Value::Array(items) => items.iter().map(|item| size(item, node_bytes)).sum(),
                    Value::Object(members) => {
                        let sizes = members
                            .iter()
                            .map(|(key, value)| key.len() + size(value, node_bytes));
                        members.len().div_ceil(MAP_NODE_MEMBERS) * node_bytes + sizes.sum::<usize>()
                    }
                    _ => 0,
                }
        }
        let media = self
            .media()
            .iter()
            .chain(self.user_files())
            .map(|media| media.bytes().len() + media.name().map_or(0, str::len));
        let metadata = self
            .metadata()
            .iter()
            .map(|(key, value)| key.len() + size(value, node_bytes));
        self.text.len() + self.summary().map_or(0, str::len) + media.chain(metadata).sum::<usize>()
    }
}

/// serde_json's maps are B-trees, whose nodes take this much however few members they hold.
const MAP_NODE_BYTES: usize = 640;
const MAP_NODE_MEMBERS: usize = 11;

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

/// A string is text, and anything else JSON.
impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::text(text),
            value => Self {
                text: value.to_string(),
                encoding: Encoding::CompactJson,
                attachments: None,
            },
        }
    }
}

/// JSON with its key order and every digit.
impl From<Box<RawValue>> for ToolOutput {
    fn from(json: Box<RawValue>) -> Self {
        Self {
            text: Box::<str>::from(json).into(),
            encoding: Encoding::Json,
            attachments: None,
        }
    }
}

impl From<Media> for ToolOutput {
    fn from(media: Media) -> Self {
        Self::default().with_media(media)
    }
}

/// An image, a sound or a file. Clones share the bytes.
///
/// ```
/// use tooldef::{Media, tool};
///
/// /// Show this month's sales as a chart.
/// #[tool(read_only)]
/// fn sales_chart() -> std::io::Result<Media> {
///     Ok(Media::new("image/png", std::fs::read("sales.png")?))
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Media {
    media_type: String,
    bytes: Arc<[u8]>,
    name: Option<String>,
}

impl Media {
    /// Bytes of a media type such as `image/png`, `audio/wav` or `application/pdf`.
    pub fn new(media_type: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self {
            media_type: media_type.into().to_ascii_lowercase(),
            bytes: bytes.into(),
            name: None,
        }
    }

    /// The same from base64, or `None` if it is not that.
    pub fn from_base64(media_type: impl Into<String>, base64: &str) -> Option<Self> {
        Some(Self::new(media_type, STANDARD.decode(base64).ok()?))
    }

    /// Gives it a file name.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The media type, in lower case.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The content in base64.
    pub fn to_base64(&self) -> String {
        STANDARD.encode(&self.bytes)
    }

    /// The file name.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether the media type is `image/…`.
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    /// Whether the media type is `audio/…`.
    pub fn is_audio(&self) -> bool {
        self.media_type.starts_with("audio/")
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Media")
            .field("media_type", &self.media_type)
            .field("name", &self.name)
            .field("len", &self.bytes.len())
            .finish()
    }
}
