//! A call that the model meant, and that its response does not hold.

use super::Turn;
use super::message::Message;
use super::text::trailing_calls;
use super::turn::{IdOrigin, LostCall};
use crate::json::Json;
use crate::tool::ToolCall;

impl Turn {
    /// Whether the model waits for the result of a call that is not among the turn's.
    pub(crate) fn has_lost_call(&self) -> bool {
        self.lost.is_some()
    }

    /// Decides whether a call at the end of the text is one, which it is only to a tool that is offered.
    pub(crate) fn checked_against(mut self, is_offered: &dyn Fn(&str) -> bool) -> Self {
        let any_offered = |calls: &[ToolCall]| calls.iter().any(|call| is_offered(call.name()));
        if let Some(as_sent) = self.as_sent.take() {
            return if any_offered(&self.calls) {
                self
            } else {
                *as_sent
            };
        }
        if self.calls.is_empty()
            && !self.paused
            && self.format().api().features().family.is_some()
            && let Some(found) = trailing_calls(&self.text)
            && any_offered(&found.calls)
        {
            self.lost = Some(LostCall::InText {
                syntax: found.syntax.name,
            });
        }
        self
    }

    /// The turn as it would have been if the server had parsed the calls at the end of its text.
    pub(super) fn with_text_calls(self) -> Self {
        let format = self.format();
        if !self.calls.is_empty() || format.api().features().family.is_none() {
            return self;
        }
        let Some(found) = trailing_calls(&self.text) else {
            return self;
        };
        let mut turn = self.clone().with_text(found.prose);
        for call in found.calls {
            turn.push_with(call, IdOrigin::Echoed);
        }
        if let Some(reason) = &self.cut_off {
            turn.cut(reason, true);
        }
        let mut messages = turn.messages.drain(..).map(Message::into_tree).collect();
        format.api().replay_text_calls(&turn, &mut messages);
        turn.messages
            .extend(messages.into_iter().map(Message::Tree));
        (turn.lost, turn.as_sent) = (None, Some(Box::new(self)));
        turn
    }

    /// The messages that tell the model of its lost call. The likely cause is logged.
    pub(super) fn report_lost_call(&self) -> Vec<Json> {
        let format = self.format();
        let notice = match &self.lost {
            None => return Vec::new(),
            Some(LostCall::InText { syntax }) => {
                tracing::warn!(target: "tooldef", %format, syntax,
                    "the model wrote a call as text, so nothing ran: the server probably lacks this model's \
                     tool parser or chat template; `Format::with_text_calls` runs such calls");
                "Your tool call arrived as plain text, so it was not run. To use the tool, call it again \
                 in exactly the form that you were shown. Otherwise answer without it."
            }
            Some(LostCall::Announced) => {
                tracing::warn!(target: "tooldef", %format,
                    "a response announced a call and held none: the server probably could not parse it");
                "Your tool call did not arrive, so nothing was run. Make it again, or answer without it."
            }
            Some(LostCall::Unfinished) => {
                tracing::warn!(target: "tooldef", %format, "the provider left out a call that was not finished");
                "Your tool call was cut off, so it was not run. Make it again, shorter if need be."
            }
        };
        let mut messages = Vec::new();
        if self.messages.is_empty() {
            // Bedrock refuses two user messages in a row.
            messages.push(format.text_message("assistant", "(no output)"));
        }
        messages.push(format.text_message("user", notice));
        messages
    }
}
