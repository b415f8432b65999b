//! Keeping a model's turn with its paused batch, so that the reply can be written later.

use super::error::ResumeError;
use super::paused::{Outcome, Paused};
use crate::format::{Format, Reply, Turn};
use crate::json::Json;
use crate::tool::ToolResult;

pub(in crate::manager) fn saved_turn(
    format: &Format,
    paused: &Paused,
) -> Result<Turn, ResumeError> {
    restore(format, paused).map_err(ResumeError::mismatch)
}

fn restore(format: &Format, paused: &Paused) -> Result<Turn, String> {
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

pub(in crate::manager) fn with_turn(
    outcome: Outcome<Vec<ToolResult>>,
    turn: Turn,
) -> Outcome<Reply> {
    match outcome {
        Outcome::Finished(results) => Outcome::Finished(Reply::new(turn, results)),
        Outcome::Paused(paused) => Outcome::Paused(Paused {
            turn: Some(turn.save().to_string()),
            ..paused
        }),
    }
}
