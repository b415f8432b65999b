//! A result as the text and media that a format can carry.

use std::borrow::Cow;

use crate::format::Turn;
use crate::tool::{Media, ToolResult};

/// A result, under the id and name that its call had on the wire.
pub(crate) struct Answer<'a> {
    pub(crate) id: &'a str,
    /// False if the id was made up here, and the provider has never seen it.
    pub(crate) id_sent: bool,
    pub(crate) name: Cow<'a, str>,
    pub(crate) result: &'a ToolResult,
}

impl<'a> Answer<'a> {
    /// The text, and the media that `fits` the format. The text says what had to be left out.
    pub(crate) fn split(&self, fits: impl Fn(&Media) -> bool) -> (String, Vec<&'a Media>) {
        let mut text = self.result.text().to_owned();
        if self.result.is_error() && text.trim().is_empty() {
            text = "The call failed.".to_owned();
        }
        let (carried, left_out): (Vec<_>, Vec<_>) =
            self.result.media().iter().partition(|media| fits(media));
        for media in left_out {
            if !text.is_empty() {
                text.push('\n');
            }
            let (name, kind, size) = (
                media.name().unwrap_or("An attachment"),
                media.media_type(),
                media.bytes().len(),
            );
            match str::from_utf8(media.bytes()) {
                Ok(content) if kind.starts_with("text/") && size <= MAX_INLINE_TEXT => {
                    text += &format!("[{name} ({kind}):]\n{content}");
                }
                _ => text += &format!("[{name} ({kind}, {size} bytes) cannot be shown here.]"),
            }
        }
        (text, carried)
    }

    /// The same for a format with no error flag, where the text has to say so.
    pub(crate) fn split_marked(&self, fits: impl Fn(&Media) -> bool) -> (String, Vec<&'a Media>) {
        let (mut text, media) = self.split(fits);
        if self.result.is_error() && !text.starts_with("Error") {
            text.insert_str(0, "Error: ");
        }
        (text, media)
    }

    /// Whether the call is left open, for its job's result to follow.
    pub(crate) fn stays_open(&self, turn: &Turn) -> bool {
        self.result.stays_open() && turn.format().has_async_tools()
    }

    /// Introduces media that travels apart from its result.
    pub(crate) fn caption(&self) -> String {
        format!(
            "Attached to the result of {} (call {}):",
            self.name, self.id
        )
    }
}

/// Attachments do not count against the limit on a result's text, so only small ones join it.
const MAX_INLINE_TEXT: usize = 16 * 1024;

/// Whether it is one of the four kinds of image that providers take.
pub(crate) fn is_web_image(media: &Media) -> bool {
    matches!(
        media.media_type(),
        "image/png" | "image/jpeg" | "image/gif" | "image/webp"
    )
}

pub(crate) fn is_pdf(media: &Media) -> bool {
    media.media_type() == "application/pdf"
}

pub(crate) fn data_url(media: &Media) -> String {
    format!("data:{};base64,{}", media.media_type(), media.to_base64())
}
