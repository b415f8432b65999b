//! The events of the UI message stream, as the SDK's `UIMessageChunk` spells them.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::Json;

/// `provider_executed` is false only for a call that the page is to run.
#[derive(Serialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub(super) enum Chunk<'a> {
    Start {
        message_id: &'a str,
    },
    MessageMetadata {
        message_metadata: Metadata,
    },
    StartStep,
    ResetStep,
    FinishStep,
    TextStart {
        id: &'a str,
    },
    TextDelta {
        id: &'a str,
        delta: &'a str,
    },
    TextEnd {
        id: &'a str,
    },
    ReasoningStart {
        id: &'a str,
    },
    ReasoningDelta {
        id: &'a str,
        delta: &'a str,
    },
    ReasoningEnd {
        id: &'a str,
    },
    ToolInputStart {
        tool_call_id: &'a str,
        tool_name: &'a str,
        provider_executed: bool,
    },
    ToolInputDelta {
        tool_call_id: &'a str,
        input_text_delta: &'a str,
    },
    ToolInputAvailable {
        tool_call_id: &'a str,
        tool_name: &'a str,
        input: Payload,
        provider_executed: bool,
    },
    ToolApprovalRequest {
        tool_call_id: &'a str,
        approval_id: &'a str,
        reason: &'a str,
        approval_descriptor: Payload,
    },
    ToolApprovalResponse {
        approval_id: &'a str,
        approved: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    },
    ToolOutputAvailable {
        tool_call_id: &'a str,
        output: Payload,
        provider_executed: bool,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        preliminary: bool,
    },
    ToolOutputError {
        tool_call_id: &'a str,
        error_text: &'a str,
        provider_executed: bool,
    },
    ToolOutputDenied {
        tool_call_id: &'a str,
    },
    File {
        url: &'a str,
        media_type: &'a str,
        provider_metadata: Payload,
    },
    DataProgress {
        data: Payload,
        transient: bool,
    },
    Error {
        error_text: &'a str,
    },
    Finish {
        finish_reason: &'a str,
    },
}

/// What a message says of its run.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Metadata {
    pub(super) stop: String,
}

/// JSON on one line, which keeps its key order and digits, and adds no depth to what holds it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Payload(Box<RawValue>);

impl Chunk<'_> {
    /// As a server-sent event. JSON escapes line breaks, so no text can end the event or forge another.
    pub(super) fn to_event(&self) -> String {
        format!("data: {}\n\n", Payload::of(self).as_str())
    }
}

impl Payload {
    pub(super) fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self(serde_json::value::to_raw_value(value).unwrap_or_default())
    }

    /// What is not JSON becomes a string. So does JSON over whose keys the SDK would give up the whole stream.
    pub(super) fn from_text(text: &str) -> Self {
        let is_refused = |json: &String| {
            json.contains(r#""__proto__":"#)
                || json.contains(r#""constructor":"#) && json.contains(r#""prototype":"#)
        };
        let compact = Json::parse(text).ok().map(|json| json.to_string());
        compact
            .filter(|json| !is_refused(json))
            .and_then(|json| RawValue::from_string(json).ok())
            .map_or_else(|| Self::of(text), Self)
    }

    pub(super) fn as_str(&self) -> &str {
        self.0.get()
    }
}
