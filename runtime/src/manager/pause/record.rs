//! The stored form of a paused batch. Users keep these: change nothing without a new version and a migration.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::guard::CheckedCall;
use crate::manager::batch::Job;
use crate::tool::{
    Encoding, ErrorKind, Media, Status, ToolCall, ToolError, ToolOutput, ToolResult,
};

/// Written as 1, and read only from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(1)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            1 => Ok(Self),
            other => Err(D::Error::custom(format!(
                "this paused batch has format version {other}, and this release of tooldef reads 1"
            ))),
        }
    }
}

/// What the store keeps.
#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    pub(super) version: Version,
    pub(super) calls: Vec<OpenCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Finished(StoredResult),
    Open(OpenCall),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenCall {
    pub(super) key: String,
    id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    cut_off: Option<String>,
    null_is_absent: bool,
    /// `None` for a call that only waits behind a pending one, and has not been looked at.
    pub(super) hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::manager) enum Hold {
    /// `arguments` are those that the guards let through, in canonical form.
    Approval {
        arguments: String,
        message: String,
        grant: Option<String>,
    },
    External,
}

impl Hold {
    /// Whether an answer to this hold is an answer about `call`, which now lacks `missing_grant`.
    pub(in crate::manager) fn covers(
        &self,
        call: &CheckedCall,
        missing_grant: Option<&str>,
    ) -> bool {
        let Self::Approval {
            arguments, grant, ..
        } = self
        else {
            return false;
        };
        *arguments == call.canonical_arguments()
            && (missing_grant.is_none() || missing_grant == grant.as_deref())
    }
}

impl OpenCall {
    pub(super) fn new(key: String, job: Job) -> Self {
        let ToolCall {
            id,
            name,
            arguments,
            cut_off,
            null_is_absent,
        } = job.call;
        let waiting = Self {
            key,
            id: id.to_string(),
            name,
            arguments,
            cut_off,
            null_is_absent,
            hold: None,
        };
        match job.pause.and_then(|slot| slot.held.into_inner()) {
            Some(held) => Self {
                name: held.name,
                arguments: held.arguments,
                null_is_absent: false,
                hold: Some(held.hold),
                ..waiting
            },
            None => waiting,
        }
    }

    pub(super) fn call(&self) -> ToolCall {
        let call = ToolCall::new(&self.name, &self.arguments)
            .with_id(&self.id)
            .with_null_as_absent(self.null_is_absent);
        ToolCall {
            cut_off: self.cut_off.clone(),
            ..call
        }
    }

    pub(super) fn refusal(&self, error: ToolError) -> ToolResult {
        ToolResult::refused(self.id.as_str().into(), self.name.as_str().into(), error)
    }
}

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
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Status", rename_all = "snake_case")]
enum StoredStatus {
    Succeeded,
    NotRun,
    Failed,
    Interrupted,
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
            metadata: result.metadata().clone(),
            attempts: result.attempts,
            duration_us: u64::try_from(result.duration().as_micros()).unwrap_or(u64::MAX),
        }
    }
}

impl StoredResult {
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
        result.details_mut().shown.clone_from(&self.shown);
        result.details_mut().error = self
            .error
            .as_ref()
            .map(|error| ToolError::of_kind(error.kind, &error.message));
        result
    }
}
