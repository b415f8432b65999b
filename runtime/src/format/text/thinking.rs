//! A model's reasoning, in which a call is only being considered.

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("[THINK]", "[/THINK]")];

pub(super) enum Tag {
    Opens { close: &'static str },
    Closes { length: usize },
}

/// The reasoning tag that the text starts with.
pub(super) fn tag(text: &str) -> Option<Tag> {
    TAGS.into_iter().find_map(|(open, close)| {
        if text.starts_with(open) {
            return Some(Tag::Opens { close });
        }
        let length = close.len();
        text.starts_with(close).then_some(Tag::Closes { length })
    })
}

/// The text after the reasoning that it starts with.
pub(crate) fn after(text: &str) -> &str {
    if let Some(Tag::Opens { close }) = tag(text.trim_start()) {
        return text.split_once(close).map_or("", |(_, after)| after);
    }
    // Some templates write the opening tag themselves. A line break shows that this is no JSON string.
    match text
        .split_once("</think>\n")
        .or_else(|| text.split_once("</think>\r\n"))
    {
        Some((before, after)) if !before.contains("<think>") && !is_in_value(before, after) => {
            after
        }
        _ => text,
    }
}

/// Whether the place between the two is inside a value of Qwen's XML, where nothing is escaped.
fn is_in_value(before: &str, after: &str) -> bool {
    let opened = before.rsplit_once("<parameter=");
    let closed = after.split_once("</parameter>");
    opened.is_some_and(|(_, start)| !start.contains("</parameter>"))
        && closed.is_some_and(|(end, _)| !end.contains("<parameter="))
}
