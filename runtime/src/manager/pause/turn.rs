//! Pausing a model's whole turn, so that its reply can be written later.

use super::{Answers, Outcome, Paused, ResumeError};
use crate::format::{Format, FormatError, Reply, Turn};
use crate::json::Json;
use crate::manager::Conversation;
use crate::tool::ToolResult;

impl Conversation {
    /// Like [`respond`](Self::respond), but a call that needs approval, or whose tool is external,
    /// pauses the turn. There is no [`Reply`] until [`resume_reply`](Self::resume_reply) finishes it.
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
