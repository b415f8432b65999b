//! Keeps the originals of results that were cut, and lets their caller read them.

use std::time::Duration;

use super::Conversation;
use super::builtin::{self, conversation};
use super::path::Scope;
use super::wait::within;
use crate::compress::select;
use crate::guard::Owner;
use crate::json::Json;
use crate::store::random_id;
use crate::tool::{Arguments, Context, ErrorKind, Tool, ToolError, ToolOutput, ToolSpec};

pub(super) const NAME: &str = "read_result";

const KEPT_FOR: Duration = Duration::from_secs(60 * 60);
/// The format version. The original's text follows it.
const HEADER: &str = "1\n";
/// Room on a page for the line that numbers it.
const PAGE_LINE: usize = 64;

impl Scope<'_> {
    /// Stores `original` and returns its handle; `None` if recovery is off or the store fails.
    pub(super) async fn keep_original(self, original: &str) -> Option<String> {
        let settings = &self.manager.core.settings;
        let offered = || {
            let spec = match self.conversation {
                Some(conversation) => conversation.find(NAME),
                None => self.manager.one_off().find(NAME),
            };
            spec.is_some_and(|spec| spec.builtin)
        };
        if settings.shrinking.recovery != Some(true) || !offered() {
            return None;
        }
        let handle = random_id();
        let key = key(self.conversation, &handle);
        let put = async {
            settings
                .store
                .put(&key, [HEADER, original].concat().into(), KEPT_FOR)
                .await
        };
        let cancellation = self.conversation.map(Conversation::cancellation);
        let error = match within(settings.limits.guard_timeout, cancellation, put).await {
            Ok(Ok(())) => return Some(handle),
            Ok(Err(error)) => error.to_string(),
            Err(stop) => format!("the store {stop}"),
        };
        tracing::warn!(
            error,
            "a result was cut, and its original could not be stored"
        );
        None
    }
}

/// A manager's own calls have no conversation in common, so together they count as one caller.
fn key(conversation: Option<&Conversation>, handle: &str) -> String {
    let conversation = conversation.filter(|chat| chat.caller().is_some() || !chat.0.one_off);
    let owner = conversation.map_or_else(|| Owner::anonymous(""), Conversation::owner);
    format!("result:{owner}:{handle}")
}

pub(super) struct ReadResult;

impl Tool for ReadResult {
    fn spec(&self) -> ToolSpec {
        builtin::spec(
            NAME,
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
        let settings = &chat.manager().core.settings;
        let mut text = load(&chat, arguments.field::<String>("handle")?.trim()).await?;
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
        let size = settings.shrinking.budget.min(settings.limits.result_bytes);
        page(&text, builtin::count(arguments, "page")?.unwrap_or(1), size).map(ToolOutput::text)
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
    let stored = chat.manager().store().get(&key(Some(chat), handle)).await;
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
