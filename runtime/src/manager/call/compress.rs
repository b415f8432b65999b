//! The last stage: what the model reads of a result.

use crate::compress::{Level, Rule, SHORTENED, clip_json, clip_text, tabulate};
use crate::json::Json;
use crate::manager::builtin::{READ_RESULT, keep_original};
use crate::manager::messages;
use crate::manager::registry::Entry;
use crate::manager::state::{Conversation, ToolManager};
use crate::tool::{Encoding, ToolOutput, ToolResult};

/// Whether the model reads this output just as it is.
#[inline(always)]
pub(super) fn leaves_alone(manager: &ToolManager, entry: &Entry, output: &ToolOutput) -> bool {
    fits(manager, entry.compression.level, output)
}

#[inline(always)]
fn fits(manager: &ToolManager, level: Level, output: &ToolOutput) -> bool {
    level != Level::Aggressive
        && !is_rewritten(output, level)
        && output.for_model().0.len() <= manager.core.settings.limits.result_bytes
}

#[inline]
pub(super) fn has_work(manager: &ToolManager, entry: Option<&Entry>, result: &ToolResult) -> bool {
    result.details.is_some()
        || entry.is_none_or(|entry| !leaves_alone(manager, entry, &result.output))
}

/// Compresses the result, holds its text to the size limit, and ends it with the note, if it has one.
pub(super) async fn compress(
    conversation: &Conversation,
    entry: Option<&Entry>,
    result: &mut ToolResult,
) {
    let rule = match entry {
        Some(entry) if !result.is_error() => entry.compression,
        _ => Level::None.into(),
    };
    if !fits(&conversation.0.manager, rule.level, &result.output) {
        Box::pin(rewrite(conversation, rule, result)).await;
    }
    if let Some(note) = result
        .details
        .as_mut()
        .and_then(|details| details.note.take())
    {
        result.details_mut().shown = Some(format!("{}\n{note}", result.text()));
    }
}

async fn rewrite(conversation: &Conversation, rule: Rule, result: &mut ToolResult) {
    let settings = conversation.0.settings();
    let (original, _) = result.output.for_model();
    let json = is_rewritten(&result.output, rule.level)
        .then(|| Json::parse(original).ok())
        .flatten();
    let mut shown = json.as_ref().map(|json| lossless(json, rule.level));
    let text = shown.as_deref().unwrap_or(original);

    let mut limit = settings.limits.result_bytes;
    if rule.level == Level::Aggressive {
        limit = limit.min(rule.budget.unwrap_or(settings.compression.budget));
    }
    if text.len() > limit {
        let mut note = format!("the whole result has {} bytes.", original.len());
        if let Some(handle) = keep_original(conversation, original).await {
            note += &format!(" To read it, call {} with the handle {handle}", READ_RESULT);
        }
        shown = Some(match rule.level {
            Level::Aggressive => shorten(json.as_ref(), text, &note, limit),
            _ => messages::cut(text, &note, limit),
        });
    }
    if let Some(shown) = shown.filter(|shown| shown != original) {
        result.details_mut().shown = Some(shown);
    }
}

/// Whether this level reads the output as JSON, to write it anew.
#[inline(always)]
fn is_rewritten(output: &ToolOutput, level: Level) -> bool {
    let (text, encoding) = output.for_model();
    match (level, encoding) {
        (Level::None, _) | (_, Encoding::Text) => false,
        (Level::Minimal, Encoding::MaybeJson) => false,
        // serde_json copies a `RawValue` inside a value as it is, indented or not.
        (Level::Minimal, Encoding::CompactJson) => {
            matches!(text.as_bytes(), [b'{' | b'[', ..]) && text.contains('\n')
        }
        (_, Encoding::MaybeJson) => is_container(text),
        (_, Encoding::CompactJson | Encoding::Json) => true,
    }
}

fn is_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// The shortest text at this level that loses nothing.
fn lossless(json: &Json, level: Level) -> String {
    let plain = json.to_string();
    let table = (level != Level::Minimal).then(|| tabulate(json).to_string());
    table
        .filter(|table| table.len() < plain.len())
        .unwrap_or(plain)
}

/// Leaves out parts all through the result. JSON stays JSON if its outline fits.
fn shorten(json: Option<&Json>, text: &str, note: &str, limit: usize) -> String {
    let opening = format!(r#"{{"$note":"Shortened: {note}","{SHORTENED}":"#);
    let clipped = json.and_then(|json| clip_json(json, limit.checked_sub(opening.len() + 1)?));
    if let Some(clipped) = clipped {
        return format!("{opening}{clipped}}}");
    }
    let mark = format!("\n[Shortened: {note}]");
    clip_text(text, limit.saturating_sub(mark.len())) + &mark
}
