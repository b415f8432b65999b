//! `read_result`, and the stored originals of the results that were cut.

use std::time::Duration;

use super::common::{self, conversation};
use crate::compress::select;
use crate::json::Json;
use crate::manager::catalog;
use crate::manager::state::{Conversation, Session};
use crate::store::{StoreError, secret_id};
use crate::tool::{Arguments, Context, ErrorKind, Tool, ToolError, ToolOutput, ToolSpec};

pub(in crate::manager) const READ_RESULT: &str = "read_result";

const KEPT_FOR: Duration = Duration::from_secs(60 * 60);
/// The format version. The original's text follows it.
const HEADER: &str = "1\n";
/// Room on a page for the line that numbers it.
const PAGE_LINE: usize = 64;

/// Stores `original` and returns its handle; `None` if recovery is off, or it cannot be stored.
pub(in crate::manager) async fn keep_original(
    conversation: &Conversation,
    original: &str,
) -> Option<String> {
    let (session, settings) = (&conversation.0, conversation.0.settings());
    let is_offered =
        || catalog::find(conversation, READ_RESULT).is_some_and(|spec| spec.is_builtin());
    if !(settings.compression.keeps_originals() && is_offered()) {
        return None;
    }
    let put = async {
        if original.len() > settings.limits.original_bytes {
            return Err(StoreError::new("it is over the limit `original_bytes`"));
        }
        let handle = secret_id()?;
        let value = [HEADER, original].concat().into();
        settings
            .store
            .put(&key(session, &handle), value, KEPT_FOR)
            .await?;
        Ok(handle)
    };
    let stored = session.cancellation.run_until_cancelled(put).await?;
    stored
        .inspect_err(|error| tracing::warn!(%error, "a result was cut, and its original could not be stored"))
        .ok()
}

/// A manager's own calls have no conversation in common, so together they count as one caller.
fn key(session: &Session, handle: &str) -> String {
    let owner = if session.is_one_off {
        session.durable_owner()
    } else {
        session.owner()
    };
    format!("result:{owner}:{handle}")
}

pub(in crate::manager) struct ReadResult;

impl Tool for ReadResult {
    fn spec(&self) -> ToolSpec {
        common::spec(
            READ_RESULT,
            "Read the whole of a tool result that was cut or shortened, or a part of it.",
            &[
                (
                    "handle",
                    r#"{"type":"string","description":"The handle that came with the result."}"#,
                ),
                (
                    "path",
                    r#"{"type":"string","description":"A part of a JSON result, such as items[3].body or items[20:40]."}"#,
                ),
                (
                    "page",
                    r#"{"type":"integer","minimum":1,"description":"Which page, from 1."}"#,
                ),
            ],
        )
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        let chat = conversation(ctx)?;
        let settings = chat.0.settings();
        let mut text = load(chat, arguments.field::<String>("handle")?.trim()).await?;
        let path: Option<String> = arguments.field("path")?;
        if let Some(path) = path
            .as_deref()
            .map(str::trim)
            .filter(|path| !path.is_empty())
        {
            let json = Json::parse(&text).map_err(|_| {
                ToolError::new("This result is not JSON. Leave out `path`, and read it by `page`.")
            })?;
            text = match select(json, path) {
                Ok(Json::String(text)) => text,
                Ok(part) => part.to_string(),
                Err(problem) => return Err(ToolError::new(format!("Wrong `path`: {problem}."))),
            };
        }
        let size = settings
            .compression
            .budget
            .min(settings.limits.result_bytes);
        page(&text, common::count(arguments, "page")?.unwrap_or(1), size).map(ToolOutput::text)
    }
}

async fn load(chat: &Conversation, handle: &str) -> Result<String, ToolError> {
    let gone = || {
        ToolError::new(
            "There is no result with this handle. It may have expired: results are kept for an hour.",
        )
    };
    let unreadable =
        || ToolError::of_kind(ErrorKind::Unavailable, "The result cannot be read now.");
    if handle.len() != 32 {
        return Err(gone());
    }
    let stored = chat.0.settings().store.get(&key(&chat.0, handle)).await;
    let bytes = stored
        .map_err(|error| unreadable().with_source(error))?
        .ok_or_else(gone)?;
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|text| text.starts_with(HEADER));
    let mut text =
        text.ok_or_else(|| unreadable().with_source("it is stored in an unknown format"))?;
    text.drain(..HEADER.len());
    Ok(text)
}

/// One page of at most `size` bytes. Text that needs only one has no page line.
fn page(text: &str, number: usize, size: usize) -> Result<String, ToolError> {
    if number == 1 && text.len() <= size {
        return Ok(text.to_owned());
    }
    let step = if text.len() <= size {
        size
    } else {
        size.saturating_sub(PAGE_LINE)
    }
    .max(4);
    let pages = text.len().div_ceil(step).max(1);
    if number > pages {
        return Err(ToolError::new(format!("The last page is {pages}.")));
    }
    let [start, end] = [number - 1, number].map(|page| text.floor_char_boundary(page * step));
    Ok(format!("[Page {number} of {pages}]\n{}", &text[start..end]))
}
