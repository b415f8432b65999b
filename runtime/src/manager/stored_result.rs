//! A result as a paused batch and the journal keep it. What a release wrote must go on opening.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages;
use crate::tool::{Encoding, ErrorKind, Media, Status, ToolError, ToolOutput, ToolResult};

/// A result without its error's source and its list of repairs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredResult {
    id: String,
    name: String,
    #[serde(with = "StoredStatus")]
    status: Status,
    output: String,
    is_json: bool,
    shown: Option<String>,
    error: Option<StoredError>,
    media: Vec<StoredMedia>,
    metadata: BTreeMap<String, Value>,
    attempts: u32,
    duration_us: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    arguments: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    user_files: Vec<StoredMedia>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    job: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stays_open: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status", rename_all = "snake_case")]
enum StoredStatus {
    Succeeded,
    NotRun,
    Failed,
    Interrupted,
    Running,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredError {
    #[serde(with = "StoredKind")]
    kind: ErrorKind,
    message: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ErrorKind", rename_all = "snake_case")]
enum StoredKind {
    UnknownTool,
    InvalidArguments,
    LimitExceeded,
    Blocked,
    Denied,
    Pending,
    Cancelled,
    TimedOut,
    Interrupted,
    Panicked,
    Unavailable,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "MediaText", into = "MediaText")]
struct StoredMedia(Media);

#[derive(Serialize, Deserialize)]
struct MediaText {
    media_type: String,
    name: Option<String>,
    base64: String,
}

impl From<StoredMedia> for MediaText {
    fn from(StoredMedia(media): StoredMedia) -> Self {
        Self {
            media_type: media.media_type().to_owned(),
            name: media.name().map(str::to_owned),
            base64: media.to_base64(),
        }
    }
}

impl TryFrom<MediaText> for StoredMedia {
    type Error = &'static str;

    fn try_from(text: MediaText) -> Result<Self, Self::Error> {
        let media = Media::from_base64(text.media_type, &text.base64)
            .ok_or("a result's media is not base64")?;
        Ok(Self(text.name.into_iter().fold(media, Media::with_name)))
    }
}

impl From<&ToolResult> for StoredResult {
    fn from(result: &ToolResult) -> Self {
        Self {
            id: result.id().to_owned(),
            name: result.name().to_owned(),
            status: result.status,
            output: result.output.text.clone(),
            is_json: result.output.is_json(),
            shown: result
                .details
                .as_ref()
                .and_then(|details| details.shown.clone()),
            error: result.error().map(|error| StoredError {
                kind: error.kind(),
                message: error.message().to_owned(),
            }),
            media: result.media().iter().cloned().map(StoredMedia).collect(),
            summary: result.output.summary().map(str::to_owned),
            user_files: result
                .user_files()
                .iter()
                .cloned()
                .map(StoredMedia)
                .collect(),
            job: result.job_handle().map(str::to_owned),
            stays_open: result.stays_open(),
            metadata: result.metadata().clone(),
            attempts: result.attempts,
            duration_us: u64::try_from(result.duration().as_micros()).unwrap_or(u64::MAX),
            arguments: result.arguments().map(str::to_owned),
            note: result
                .details
                .as_ref()
                .and_then(|details| details.note.clone()),
        }
    }
}

impl StoredResult {
    /// The whole result if it fits in `bytes`. Otherwise only the text that the model reads, cut to
    /// `text_bytes`, with a mark that says what is missing.
    pub(super) fn bounded(result: &ToolResult, bytes: usize, text_bytes: usize) -> Self {
        let size = result.stored_size();
        if size <= bytes {
            return result.into();
        }
        let note =
            format!("the whole result had {size} bytes, which is more than could be stored.");
        let text = messages::cut(result.text(), &note, text_bytes);
        let mut small = ToolResult {
            output: ToolOutput::text(&text),
            ..result.clone()
        };
        let details = small.details_mut();
        details.shown = None;
        details
            .arguments
            .take_if(|arguments| arguments.len() > text_bytes);
        details.error = result
            .error_kind()
            .map(|kind| ToolError::of_kind(kind, text));
        Self::from(&small)
    }

    pub(super) fn status(&self) -> Status {
        self.status
    }

    pub(super) fn restore(&self) -> ToolResult {
        let encoding = if self.is_json {
            Encoding::Json
        } else {
            Encoding::Text
        };
        let output = ToolOutput {
            encoding,
            ..ToolOutput::text(&self.output)
        };
        let output = self
            .media
            .iter()
            .fold(output, |output, media| output.with_media(media.0.clone()));
        let files = self.user_files.iter().map(|file| file.0.clone());
        let output = files.fold(output, ToolOutput::with_user_file);
        let output = self.summary.iter().fold(output, ToolOutput::with_summary);
        let mut result = ToolResult {
            id: self.id.as_str().into(),
            name: self.name.as_str().into(),
            status: self.status,
            output: self.metadata.iter().fold(output, |output, (key, value)| {
                output.with_metadata(key, value.clone())
            }),
            attempts: self.attempts,
            elapsed: Duration::from_micros(self.duration_us).into(),
            details: None,
        };
        let details = result.details_mut();
        details.shown.clone_from(&self.shown);
        details.arguments.clone_from(&self.arguments);
        details.note.clone_from(&self.note);
        (details.job, details.stays_open) = (self.job.clone(), self.stays_open);
        details.error = self
            .error
            .as_ref()
            .map(|error| ToolError::of_kind(error.kind, &error.message));
        result
    }
}
