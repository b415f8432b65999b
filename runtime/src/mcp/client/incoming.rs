//! Makes a server's message readable for rmcp, which would drop it and leave its call waiting.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::mcp::raw_json;

/// The id of an answer, where libraries write it: first or last.
static ID: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let version = r#""jsonrpc"\s*:\s*"2.0""#;
    let id = r#""id"\s*:\s*(\d+)"#;
    let first = format!(
        r#"^\{{\s*(?:{version}\s*,\s*)?{id}\s*,\s*(?:{version}\s*,\s*)?"(?:result|error)""#
    );
    let last = format!(
        r#"^\{{\s*(?:{version}\s*,\s*)?"(?:result|error)".*{id}\s*(?:,\s*{version}\s*)?\}}$"#
    );
    Regex::new(&format!("{first}|{last}")).ok()
});

/// Seals a message, with U+FFFD for what is not Unicode. An answer that is not JSON becomes an error.
pub(super) fn prepare(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text = without_lone_surrogates(text.trim_start_matches('\u{feff}'));
    raw_json::seal_message(&text)
        .or_else(|| unreadable(&text))
        .unwrap_or_else(|| text.into_owned())
}

fn unreadable(text: &str) -> Option<String> {
    let cause = serde_json::from_str::<IgnoredAny>(text).err()?;
    let found = ID.as_ref()?.captures(text.trim())?;
    let id: u64 = found.get(1).or(found.get(2))?.as_str().parse().ok()?;
    let error = json!({"code": -32603, "message": format!("its answer is not JSON: {cause}")});
    Some(format!(
        "{}\n",
        json!({"jsonrpc": "2.0", "id": id, "error": error})
    ))
}

/// JavaScript writes half a pair when it cuts text inside an emoji.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut text, mut next) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => next = at + 12,
            (Some(0xD800..0xE000), _) => text.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    text
}
