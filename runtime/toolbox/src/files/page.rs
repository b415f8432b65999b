//! As much of a file or a folder as one result holds.

use std::ffi::{OsStr, OsString};

use cap_std::fs::Dir;
use tooldef::ToolError;

pub(super) const PAGE_BYTES: usize = 64 << 10;
pub(super) const PAGE_ENTRIES: usize = 500;

/// The text from `line` and `column`, which count from 1: up to `max_lines` of it, and all of it.
pub(super) fn span(
    text: &str,
    line: usize,
    column: usize,
    max_lines: usize,
) -> Result<(&str, &str), ToolError> {
    let total = text.lines().count();
    if line > total.max(1) {
        return Err(ToolError::new(format!(
            "There is no line {line}: the file has {total}."
        )));
    }
    let rest = &text[length_of_lines(text, line.saturating_sub(1))..];
    let first = &rest[..length_of_lines(rest, 1)];
    let rest = match first.char_indices().nth(column.saturating_sub(1)) {
        Some((at, _)) => &rest[at..],
        None if column == 1 => rest,
        None => {
            let width = first.trim_end_matches('\n').chars().count();
            return Err(ToolError::new(format!(
                "There is no column {column}: line {line} has {width}."
            )));
        }
    };
    Ok((&rest[..length_of_lines(rest, max_lines)], rest))
}

/// Whole lines of the [`span`], or a part of one line that fills a page.
pub(super) fn of_text(
    text: &str,
    line: usize,
    column: usize,
    max_lines: usize,
) -> Result<String, ToolError> {
    let (wanted, rest) = span(text, line, column, max_lines)?;
    let total = text.lines().count();
    let mut page = &wanted[..wanted.floor_char_boundary(PAGE_BYTES)];
    if page.len() == rest.len() {
        return Ok(page.to_owned());
    }
    let Some(end) = page.rfind('\n') else {
        let next = column + page.chars().count();
        return Ok(format!(
            "{page}\n(Part of line {line} of {total}. Go on with line={line}, column={next}.)"
        ));
    };
    page = &page[..=end];
    let next = line + page.lines().count();
    Ok(format!(
        "{page}(Lines {line} to {} of {total}. Go on with line={next}.)",
        next - 1
    ))
}

/// `None` if the text has fewer.
pub(super) fn last_lines(text: &str, lines: usize) -> Option<&str> {
    let before = text.lines().count().checked_sub(lines)?;
    Some(&text[length_of_lines(text, before)..])
}

pub(super) fn with_note(text: String, note: &str) -> String {
    let gap = if text.ends_with('\n') { "" } else { "\n" };
    format!("{text}{gap}({note})")
}

fn length_of_lines(text: &str, lines: usize) -> usize {
    text.split_inclusive('\n').take(lines).map(str::len).sum()
}

pub(super) fn of_folder(
    folder: &Dir,
    names: &[OsString],
    offset: usize,
    most: usize,
) -> Result<String, ToolError> {
    let total = names.len();
    if total == 0 {
        return Ok("(The folder is empty.)".to_owned());
    }
    if offset >= total {
        return Err(ToolError::new(format!(
            "The folder has only {total} entries."
        )));
    }
    let mut bytes = 0;
    let mut lines: Vec<String> = (names[offset..].iter().take(most))
        .map(|name| entry(folder, name))
        .take_while(|line| {
            bytes += line.len() + 1;
            bytes <= PAGE_BYTES
        })
        .collect();
    let next = offset + lines.len();
    if next < total {
        lines.push(format!(
            "(Entries {} to {next} of {total}. Go on with offset={next}.)",
            offset + 1
        ));
    }
    Ok(lines.join("\n"))
}

/// Quoted if need be, so that a name with a line break cannot pass for two entries.
pub(super) fn quoted(name: &OsStr) -> String {
    match name.to_str() {
        Some(plain) if !plain.contains(char::is_control) && plain.trim() == plain => {
            plain.to_owned()
        }
        _ => format!("{name:?}"),
    }
}

pub(super) fn entry(folder: &Dir, name: &OsStr) -> String {
    let shown = quoted(name);
    match folder.symlink_metadata(name) {
        Ok(found) if found.is_dir() => format!("{shown}/"),
        Ok(found) if found.is_file() => format!("{shown} ({} bytes)", found.len()),
        Ok(found) if found.is_symlink() => format!("{shown} (link)"),
        _ => format!("{shown} (not readable)"),
    }
}
