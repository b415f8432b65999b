//! Pausing a model's whole turn, so that its reply can be written later.

use super::{Answers, Outcome, Paused, ResumeError};
use crate::format::{Format, FormatError, Reply, Turn};
use crate::json::Json;
use crate::manager::Conversation;
use crate::tool::ToolResult;

/// # Pausing a turn
impl Conversation {
    /// Like [`respond`](Self::respond), but a call that needs approval, or whose tool is external,
    /// pauses the turn. There is no [`Reply`] until [`resume_reply`](Self::resume_reply) finishes it.
    ///
    /// ```
    /// use tooldef::guard::Decision;
    /// use tooldef::{Answers, Format, Outcome, ToolManager, tool};
    ///
    /// /// Pay an order back.
    /// #[tool(confirm = "Refund order {order}?")]
    /// async fn refund(order: u32) -> String {
    ///     format!("Refunded order {order}.")
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let body = r#"{"role": "assistant", "content": [
    /// #     {"type": "tool_use", "id": "t1", "name": "refund", "input": {"order": 7}}]}"#;
    /// # let person_agrees = |question: Option<&str>| question == Some("Refund order 7?");
    /// let chat = ToolManager::builder().tool(RefundTool).build()?.conversation().with_caller("ada");
    /// let mut outcome = chat.respond_or_pause(Format::ANTHROPIC, body).await?;
    /// let reply = loop {
    ///     let paused = match outcome {
    ///         Outcome::Finished(reply) => break reply,
    ///         Outcome::Paused(paused) => paused, // can be serialised, and resumed days later
    ///     };
    ///     let mut answers = Answers::new();
    ///     for call in paused.pending() {
    ///         let agrees = person_agrees(call.question());
    ///         answers = answers.decide(call.id(), if agrees { Decision::approve() } else { Decision::deny("No.") });
    ///     }
    ///     outcome = chat.resume_reply(Format::ANTHROPIC, &paused, answers).await?;
    /// };
    /// assert_eq!(reply.results()[0].text(), "Refunded order 7.");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`respond`](Self::respond).
    pub async fn respond_or_pause(
        &self,
        format: Format,
        body: &str,
    ) -> Result<Outcome<Reply>, FormatError> {
        Ok(self.answer_or_pause(format.parse(body)?).await)
    }

    /// [`respond_or_pause`](Self::respond_or_pause), for a turn that has been read already.
    pub async fn answer_or_pause(&self, turn: Turn) -> Outcome<Reply> {
        let turn = turn.checked_against(&|name| self.offered_as(name).is_some());
        let outcome = self.call_batch_or_pause(self.calls(&turn)).await;
        with_turn(outcome, turn)
    }

    /// Like [`resume`](Self::resume), for a paused turn. `format` is the one that it was read in.
    ///
    /// # Errors
    ///
    /// As for [`resume`](Self::resume); and if `paused` holds no turn, or one of another format.
    pub async fn resume_reply(
        &self,
        format: Format,
        paused: &Paused,
        answers: Answers,
    ) -> Result<Outcome<Reply>, ResumeError> {
        let turn = saved_turn(&format, paused).map_err(ResumeError::mismatch)?;
        Ok(with_turn(self.resume(paused, answers).await?, turn))
    }
}

fn saved_turn(format: &Format, paused: &Paused) -> Result<Turn, String> {
    const DAMAGED: &str = "the saved turn is damaged";
    let text = (paused.turn.as_deref()).ok_or("this is a batch without a turn; use `resume`")?;
    let saved = Json::parse(text).map_err(|_| DAMAGED)?;
    let turn = Turn::restore(format, &saved).map_err(|error| error.to_string())?;
    if turn.calls().len() == paused.calls.len() {
        Ok(turn)
    } else {
        Err(DAMAGED.to_owned())
    }
}

fn with_turn(outcome: Outcome<Vec<ToolResult>>, turn: Turn) -> Outcome<Reply> {
    match outcome {
        Outcome::Finished(results) => Outcome::Finished(Reply::new(turn, results)),
        Outcome::Paused(paused) => Outcome::Paused(Paused {
            turn: Some(turn.save().to_string()),
            ..paused
        }),
    }
}
