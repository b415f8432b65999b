//! Reads an ordinary response with calls, and builds no tree of its message.
//!
//! Whatever [`Chat::parse`] would change or refuse is left to it. A test holds that the two agree.

use super::Chat;
use crate::format::Turn;
use crate::format::api::calls::{Ids, is_plainly_object};
use crate::format::api::provider_error;
use crate::format::message::Message;
use crate::json::Json;
use crate::json::cursor::{Cursor, compact};
use crate::tool::ToolCall;

pub(super) fn read(body: &str) -> Option<Turn> {
    let (mut cursor, mut turn) = (Cursor::new(body), Turn::new([]));
    // All but the message, which the code for any response reads.
    let (mut envelope, mut choice) = (Vec::with_capacity(8), Vec::new());
    // None of the usual members can report an error.
    let mut is_usual = true;
    cursor.members(&mut |cursor, key| match key {
        "model" => cursor.plain_string().map(drop),
        "object" => (cursor.plain_string()? != "error").then_some(()),
        "choices" => cursor.items(&mut |cursor| {
            // A second choice.
            if !choice.is_empty() || !turn.messages.is_empty() {
                return None;
            }
            cursor.members(&mut |cursor, key| match key {
                "message" => read_message(cursor, &mut turn),
                _ => {
                    is_usual &= matches!(key, "index" | "finish_reason" | "logprobs");
                    cursor.value().map(|value| choice.push((key, value)))
                }
            })
        }),
        _ => {
            is_usual &= matches!(
                key,
                "id" | "created" | "usage" | "service_tier" | "system_fingerprint"
            );
            cursor.value().map(|value| envelope.push((key, value)))
        }
    })?;
    envelope.push(("choices", vec![Json::object(choice)].into()));
    let envelope = Json::object(envelope);
    let is_ordinary = cursor.rest().is_empty()
        && !turn.calls.is_empty()
        && (is_usual || provider_error(&envelope).is_ok())
        && Chat::cut_off(&envelope).is_none();
    if !is_ordinary {
        return None;
    }
    Chat::read_envelope(&mut turn, &envelope);
    Some(turn)
}

fn read_message(cursor: &mut Cursor<'_>, turn: &mut Turn) -> Option<()> {
    let text = cursor.rest();
    let (mut role, mut content, mut ids) = (None, None, Ids::default());
    cursor.members(&mut |cursor, key| match key {
        "role" => once(&mut role, cursor.plain_string()?),
        "content" => once(&mut content, cursor.value()?),
        "tool_calls" if turn.calls.is_empty() => {
            cursor.items(&mut |cursor| read_call(cursor, turn, &mut ids))
        }
        "tool_calls" | "executed_tools" => None,
        "refusal" | "function_call" | "audio" => (cursor.value()? == Json::Null).then_some(()),
        _ => cursor.value().map(drop),
    })?;
    if role != Some("assistant") || !turn.messages.is_empty() {
        return None;
    }
    match content.unwrap_or_default() {
        Json::String(content) => turn.text = content,
        Json::Null => {}
        _ => return None,
    }
    let text = compact(&text[..text.len() - cursor.rest().len()])?;
    turn.messages.push(Message::Text(text));
    Some(())
}

fn read_call(cursor: &mut Cursor<'_>, turn: &mut Turn, ids: &mut Ids) -> Option<()> {
    let (mut id, mut kind, mut name, mut arguments, mut function) = (None, None, None, None, None);
    cursor.members(&mut |cursor, key| match key {
        "id" => once(&mut id, cursor.plain_string()?),
        "type" => once(&mut kind, cursor.plain_string()?),
        "function" => once(
            &mut function,
            cursor.members(&mut |cursor, key| match key {
                "name" => once(&mut name, cursor.plain_string()?),
                "arguments" => once(&mut arguments, cursor.value()?),
                _ => None,
            })?,
        ),
        _ => None,
    })?;
    let (id, name, Json::String(arguments)) = (id?, name?, arguments?) else {
        return None;
    };
    let is_ordinary = kind == Some("function")
        && ![id, name].iter().any(|word| word.trim_start().is_empty())
        && is_plainly_object(&arguments)
        && ids.is_new(turn, id);
    is_ordinary.then(|| turn.push(ToolCall::new(name, arguments).with_id(id)))
}

/// Fills the slot, and gives up on a key that is repeated.
fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}
