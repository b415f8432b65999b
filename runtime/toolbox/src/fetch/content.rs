//! From a body's bytes to its text: what sort it is, and in which charset.

use encoding_rs::Encoding;
use tooldef::ToolError;

use super::download::Download;
use super::{Format, markdown};
use crate::{charset, html, http};

/// How far in a declaration of the charset is looked for. The standard says 1,024 bytes; pages do not.
const PRESCAN: usize = 16 << 10;

pub(super) struct Document {
    pub(super) title: String,
    pub(super) text: String,
    pub(super) extent: Extent,
    /// Whether the end is left out, as the text then says.
    pub(super) is_cut: bool,
}

/// How much of the page a document's text is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    Main,
    /// The whole, though only the main content was asked for.
    NoMainFound,
}

impl Document {
    /// With one sort of line end, and no other control codes.
    pub(super) fn plain(text: &str) -> Self {
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        text.retain(is_printable);
        Self {
            title: String::new(),
            text,
            extent: Extent::Whole,
            is_cut: false,
        }
    }
}

fn is_printable(character: char) -> bool {
    !character.is_control() || matches!(character, '\n' | '\t')
}

pub(super) struct MediaType {
    essence: String,
    charset: Option<&'static Encoding>,
}

#[derive(PartialEq)]
enum Sort {
    Html,
    Text,
    Unknown,
    Other,
}

impl MediaType {
    pub(super) fn parse(header: &str) -> Self {
        let essence = header.split([';', ',']).next().unwrap_or_default();
        Self {
            essence: http::line(essence, 100).to_ascii_lowercase(),
            charset: labelled(header, "charset"),
        }
    }

    /// Spares the download of what could not be read.
    pub(super) fn may_be_text(&self) -> Result<(), ToolError> {
        match self.sort() {
            Sort::Other => Err(not_text(&self.essence)),
            _ => Ok(()),
        }
    }

    fn sort(&self) -> Sort {
        let (family, member) = self.essence.split_once('/').unwrap_or_default();
        match (family, member.rsplit('+').next().unwrap_or_default()) {
            _ if matches!(member, "html" | "xhtml+xml") => Sort::Html,
            ("text", _) | (_, "json" | "xml" | "yaml") => Sort::Text,
            ("image" | "audio" | "video" | "font", _) | (_, "zip" | "gzip") => Sort::Other,
            // Source code and data go by more names than can be listed.
            _ => Sort::Unknown,
        }
    }
}

pub(super) fn read(
    download: &Download,
    format: Format,
    main_content: bool,
) -> Result<Document, ToolError> {
    let (media_type, body) = (&download.media_type, &*download.body);
    let start = String::from_utf8_lossy(&body[..body.len().min(PRESCAN)]).to_ascii_lowercase();
    let start = start.trim_start_matches(['\u{FEFF}', ' ', '\t', '\r', '\n']);
    let sort = match media_type.sort() {
        Sort::Unknown if start.starts_with("<!doctype html") || start.starts_with("<html") => {
            Sort::Html
        }
        sort => sort,
    };
    let declared = (media_type.charset).or_else(|| declared(start, sort == Sort::Html));
    let ambiguous = |_| not_text("binary, or has NUL bytes and does not name its encoding");
    let text = charset::decode(body, declared).map_err(ambiguous)?.text;
    if sort != Sort::Html && text.bytes().take(1024).any(|byte| byte == 0) {
        return Err(not_text("binary"));
    }
    if sort != Sort::Html {
        return Ok(Document::plain(&text));
    }
    let mut document = markdown::convert(&text, &download.url, format, main_content);
    document.text.retain(is_printable);
    Ok(document)
}

/// The charset that a document names in a `meta` element or an XML declaration.
fn declared(start: &str, is_html: bool) -> Option<&'static Encoding> {
    let in_meta = |meta: &html::Element| match meta.attribute("charset") {
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()),
        None if meta.attribute("http-equiv")? == "content-type" => {
            labelled(meta.attribute("content")?, "charset")
        }
        None => None,
    };
    let in_html = || {
        let root = html::parse(start);
        let mut metas = root.descendants(|_| true).filter(|e| e.name == "meta");
        metas.find_map(in_meta)
    };
    let in_xml = || labelled(start.strip_prefix("<?xml")?.split_once('>')?.0, "encoding");
    // What could be read as ASCII this far is not UTF-16, whatever it says.
    (is_html.then(in_html).flatten().or_else(in_xml)).map(Encoding::output_encoding)
}

/// The charset after `key=` in `text`.
fn labelled(text: &str, key: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let ends = ['"', '\'', ' ', ';', ',', '?'];
    let label = value.split(ends).find(|part| !part.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

fn not_text(what: &str) -> ToolError {
    ToolError::new(format!(
        "The content is {what}, and only HTML, text and PDF can be read. Look for a version in one of those."
    ))
}
