//! A call that the model meant, and that its response does not hold.

use super::Turn;
use super::api::UNNAMED;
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
        match self.as_sent.take() {
            Some(_) if self.calls.iter().any(|call| is_offered(call.name())) => self,
            Some(as_sent) => as_sent.with_calls_in_text(is_offered),
            None => self.with_calls_in_text(is_offered),
        }
    }

    /// Takes the calls at the end of the text as if the server had parsed them, or else as lost.
    pub(super) fn with_calls_in_text(mut self, is_offered: &dyn Fn(&str) -> bool) -> Self {
        let format = self.format();
        if !self.calls.is_empty()
            || self.paused && !format.text_calls
            || format.api().features().family.is_none()
        {
            return self;
        }
        let Some(found) = trailing_calls(&self.text)
            .filter(|found| found.calls.iter().any(|call| is_offered(call.name())))
        else {
            return self;
        };
        if !format.text_calls {
            let syntax = found.syntax.name;
            self.lost = Some(LostCall::InText { syntax });
            return self;
        }
        // To run them all might run a quotation, and to run the last alone might drop a call unsaid.
        let may_be_meant = |call: &ToolCall| call.name() == UNNAMED || is_offered(call.name());
        if found.earlier.iter().any(may_be_meant) {
            self.as_sent = Some(Box::new(self.clone()));
            self.lost = Some(LostCall::AmongProse);
            return self;
        }
        let mut turn = self.clone().with_text(found.prose);
        for call in found.calls {
            turn.push_with(call, IdOrigin::Echoed);
        }
        turn.mark_calls();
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
            Some(LostCall::AmongProse) => {
                tracing::warn!(target: "tooldef", %format,
                    "the model wrote calls as text with prose between them, so nothing ran");
                "Your tool calls had other text between them, so none was run. Write those that you mean \
                 again, one after another, at the very end of your message."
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
