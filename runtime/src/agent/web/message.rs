//! The SDK's `UIMessage`, and what each chunk does to one. Chats are stored in this form.

use serde::{Deserialize, Deserializer, Serialize};

use super::chunk::{Chunk, Metadata, Payload};

const STEP_START: &str = "step-start";

#[derive(Serialize, Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
    pub(super) role: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) metadata: Option<Metadata>,
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    User,
    Assistant,
}

/// The members of every type of part. An enum would not do, since a call's type holds its tool's name.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Part {
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) provider_executed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    input: Option<Payload>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub(super) output: Option<Payload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) approval: Option<Approval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider_metadata: Option<Payload>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum State {
    Streaming,
    Done,
    InputStreaming,
    InputAvailable,
    ApprovalRequested,
    ApprovalResponded,
    OutputAvailable,
    OutputError,
    OutputDenied,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Approval {
    pub(super) id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    descriptor: Option<Payload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) approved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

/// `null` is a value here, and not the lack of one.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Payload>, D::Error> {
    Payload::deserialize(deserializer).map(Some)
}

impl Message {
    pub(super) fn user(id: String, text: &str) -> Self {
        let part = Part {
            text: Some(text.to_owned()),
            ..Part::new("text")
        };
        Self {
            id,
            role: Role::User,
            metadata: None,
            parts: vec![part],
        }
    }

    pub(super) fn assistant(id: String) -> Self {
        Self {
            id,
            role: Role::Assistant,
            metadata: None,
            parts: Vec::new(),
        }
    }

    /// The parts of the latest step.
    pub(super) fn step(&self) -> &[Part] {
        let mut steps = self.parts.rsplit(|part| part.kind == STEP_START);
        steps.next().unwrap_or_default()
    }

    pub(super) fn call(&self, id: &str) -> Option<&Part> {
        self.parts.iter().rfind(|part| part.is_call(id))
    }

    /// Does what the SDK does with the chunk, apart from what lasts only while it streams.
    /// Text and reasoning are only ever added to the last part.
    pub(super) fn apply(&mut self, chunk: Chunk<'_>) {
        let streaming = |kind| Part {
            text: Some(String::new()),
            state: Some(State::Streaming),
            ..Part::new(kind)
        };
        match chunk {
            Chunk::MessageMetadata { message_metadata } => self.metadata = Some(message_metadata),
            Chunk::StartStep => self.parts.push(Part::new(STEP_START)),
            Chunk::ResetStep => self.parts.truncate(self.parts.len() - self.step().len()),
            Chunk::TextStart { .. } => self.parts.push(streaming("text")),
            Chunk::ReasoningStart { id } => self.parts.push(Part {
                id: Some(id.to_owned()),
                ..streaming("reasoning")
            }),
            Chunk::TextDelta { delta, .. } | Chunk::ReasoningDelta { delta, .. } => {
                self.edit(|_| true, |part| *part.text.get_or_insert_default() += delta);
            }
            Chunk::TextEnd { .. } | Chunk::ReasoningEnd { .. } => {
                self.edit(|_| true, |part| part.state = Some(State::Done));
            }
            Chunk::ToolInputStart { tool_call_id, .. } => self.parts.push(Part {
                tool_call_id: Some(tool_call_id.to_owned()),
                state: Some(State::InputStreaming),
                ..Part::default()
            }),
            Chunk::ToolInputAvailable {
                tool_call_id,
                tool_name,
                input,
                provider_executed,
            } => self.advance(tool_call_id, State::InputAvailable, |part| {
                (part.kind, part.input) = (format!("tool-{tool_name}"), Some(input));
                part.provider_executed = Some(provider_executed);
            }),
            Chunk::ToolApprovalRequest {
                tool_call_id,
                approval_id,
                reason,
                approval_descriptor,
            } => self.advance(tool_call_id, State::ApprovalRequested, |part| {
                part.approval = Some(Approval {
                    id: approval_id.to_owned(),
                    descriptor: Some(approval_descriptor),
                    request_reason: Some(reason.to_owned()),
                    ..Approval::default()
                });
            }),
            Chunk::ToolApprovalResponse {
                approval_id,
                approved,
                reason,
            } => self.edit(
                |part| (part.approval.as_ref()).is_some_and(|asked| asked.id == approval_id),
                |part| {
                    part.state = Some(State::ApprovalResponded);
                    let approval = part.approval.get_or_insert_default();
                    approval.approved = Some(approved);
                    approval.reason = reason.map(str::to_owned).or(approval.reason.take());
                },
            ),
            Chunk::ToolOutputAvailable {
                tool_call_id,
                output,
                preliminary: false,
                ..
            } => self.advance(tool_call_id, State::OutputAvailable, |part| {
                (part.output, part.provider_executed) = (Some(output), Some(true));
            }),
            Chunk::ToolOutputError {
                tool_call_id,
                error_text,
                ..
            } => self.advance(tool_call_id, State::OutputError, |part| {
                part.error_text = Some(error_text.to_owned());
                part.provider_executed = Some(true);
            }),
            Chunk::ToolOutputDenied { tool_call_id } => {
                self.advance(tool_call_id, State::OutputDenied, |_| {});
            }
            Chunk::File {
                url,
                media_type,
                provider_metadata,
            } => self.parts.push(Part {
                media_type: Some(media_type.to_owned()),
                url: Some(url.to_owned()),
                provider_metadata: Some(provider_metadata),
                ..Part::new("file")
            }),
            _ => {}
        }
    }

    /// Puts a call in a new state, with nothing left of an earlier outcome.
    fn advance(&mut self, id: &str, state: State, change: impl FnOnce(&mut Part)) {
        self.edit(
            |part| part.is_call(id),
            |part| {
                (part.state, part.output, part.error_text) = (Some(state), None, None);
                change(part);
            },
        );
    }

    fn edit(&mut self, fits: impl Fn(&Part) -> bool, change: impl FnOnce(&mut Part)) {
        if let Some(part) = self.parts.iter_mut().rfind(|part| fits(part)) {
            change(part);
        }
    }
}

impl Part {
    fn new(kind: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn is_call(&self, id: &str) -> bool {
        self.tool_call_id.as_deref() == Some(id)
    }

    pub(super) fn has_ended(&self) -> bool {
        use State::{OutputAvailable, OutputDenied, OutputError};
        matches!(
            self.state,
            Some(OutputAvailable | OutputDenied | OutputError)
        )
    }
}

/// The text of all the parts of one type.
pub(super) fn text_of(parts: &[Part], kind: &str) -> Vec<String> {
    let parts = parts.iter().filter(|part| part.kind == kind);
    parts.filter_map(|part| part.text.clone()).collect()
}
