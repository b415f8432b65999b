//! The part of a document that one call returns.

use tooldef::ToolError;

use super::content::{Document, Extent};

/// At most `size` characters from `offset`, under the title and the URL that redirects led to.
pub(super) fn of(
    document: &Document,
    moved: Option<&str>,
    offset: usize,
    size: usize,
) -> Result<String, ToolError> {
    let Document {
        title,
        text,
        extent,
        ..
    } = document;
    let total = text.chars().count();
    if offset > 0 && offset >= total {
        return Err(ToolError::new(format!(
            "The page has {total} characters, so there is nothing at offset {offset}."
        )));
    }
    let mut page = String::new();
    if offset == 0 && !title.is_empty() {
        page += &format!("Title: {title}\n");
    }
    if let Some(url) = moved {
        page += &format!("Redirected to: {url}\n");
    }
    page += match extent {
        Extent::Whole => "",
        Extent::Main => "Only the main content: without main_content there may be more.\n",
        Extent::NoMainFound => "The whole page: no part of it stands out as the main content.\n",
    };
    if !page.is_empty() {
        page.push('\n');
    }
    if text.trim().is_empty() {
        return Ok(page + "(The page has no text. It may need JavaScript, which is not run.)");
    }
    let part = cut(&text[position(text, offset)..], size);
    page += part;
    let end = offset + part.chars().count();
    if end < total {
        let same = if *extent == Extent::Main {
            " and main_content"
        } else {
            ""
        };
        page += &format!(
            "\n\n(Characters {offset} to {end} of {total}. Go on with offset={end}{same}.)"
        );
    }
    Ok(page)
}

/// All of the text from `offset`, for a script. A file is under no heading, so it can be parsed or saved.
pub(super) fn whole(document: &Document, offset: usize) -> Result<String, ToolError> {
    if document.is_cut {
        return Err(ToolError::new(
            "The page's text is too large for a script, which gets all or none.",
        ));
    }
    if offset == 0 && document.title.is_empty() && document.text.trim().is_empty() {
        return Ok(document.text.clone());
    }
    of(document, None, offset, usize::MAX)
}

/// Ends after a paragraph, a line or a word, if there is one in the last quarter.
fn cut(text: &str, size: usize) -> &str {
    let most = &text[..position(text, size)];
    if most.len() == text.len() {
        return text;
    }
    let end = ["\n\n", "\n", " "]
        .into_iter()
        .filter_map(|gap| Some(most.rfind(gap)? + gap.len()))
        .find(|end| *end >= most.len() - most.len() / 4);
    &most[..end.unwrap_or(most.len())]
}

fn position(text: &str, characters: usize) -> usize {
    (text.char_indices().nth(characters)).map_or(text.len(), |(index, _)| index)
}
