//! The tools that only read.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use tooldef::{Context, Conversation, ToolError, toolset};

use super::document::{self, Document};
use super::folder::{Folder, sibling};
use super::page::{self, PAGE_BYTES, PAGE_ENTRIES};
use super::root::refusal;
use super::search::{self, Query};
use crate::charset::FolderEncoding;

const PAGE_LINES: usize = 2000;
const PAGE_RESULTS: usize = 100;

pub(super) struct Reading(pub(super) Folder);

#[toolset]
impl Reading {
    /// Read a text file. A long one comes in pages, each ending with how to get the next.
    #[tool(read_only, tags = ["files"])]
    #[allow(clippy::too_many_arguments, reason = "they are the model's")]
    fn read_file(
        &self,
        /// Relative to the root folder.
        #[arg(min_len = 1, max_len = 4096, alias = "filepath")]
        path: &str,
        /// The line to start at.
        #[arg(default = 1, min = 1)]
        line: usize,
        /// The character of that line to start at.
        #[arg(default = 1, min = 1)]
        column: usize,
        /// The most lines to return; by default 2000.
        #[arg(min = 1)]
        max_lines: Option<usize>,
        /// Read only this many lines from the end, of a file of any size.
        #[arg(min = 1)]
        tail: Option<usize>,
        /// Such as "utf-8" or "windows-1252", if the text came out garbled.
        #[arg(max_len = 40)]
        encoding: Option<&str>,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        if tail.is_some() && (line, column, max_lines) != (1, 1, None) {
            return Err(ToolError::new(
                "Give `tail` without `line`, `column` and `max_lines`.",
            ));
        }
        let (files, is_whole) = (&self.0, ctx.wants_whole());
        let refuse = |error| refusal("read", path, error);
        let named = encoding
            .map(FolderEncoding::parse)
            .transpose()
            .map_err(refuse)?;
        let file = files.root.relative(path);
        let window = if is_whole {
            files.max_file_bytes
        } else {
            files.max_file_bytes.min(PAGE_BYTES as u64)
        };
        let (document, is_part) = match tail {
            Some(_) => self.end_of(file, window, named),
            None => files
                .document(file, named)
                .map(|document| (document, false)),
        }
        .map_err(refuse)?;

        let text = document.text();
        let mut shown = match tail {
            Some(lines) => match page::last_lines(&text, lines) {
                Some(last) => last.to_owned(),
                None if !is_part => text.into_owned(),
                None if is_whole => {
                    return Err(refuse(io::Error::other(format!(
                        "those lines have over {window} bytes"
                    ))));
                }
                None => page::with_note(text.into_owned(), "No more of the end fits in a page."),
            },
            None if is_whole => page::span(&text, line, column, max_lines.unwrap_or(usize::MAX))?
                .0
                .to_owned(),
            None => page::of_text(&text, line, column, max_lines.unwrap_or(PAGE_LINES))?,
        };
        match document.doubt() {
            // A script could write the damage back, and would never see a note.
            Some(doubt) if is_whole && named.is_none() => {
                let cause = format!("{doubt}. Name its `encoding` to read it all the same");
                return Err(refuse(io::Error::other(cause)));
            }
            Some(doubt) if !is_whole => shown = page::with_note(shown, &format!("Note: {doubt}.")),
            _ => {}
        }
        Ok(shown)
    }

    /// List a folder by name: folders end in "/", and files have their size. Or, with `glob` or
    /// `regex`, search all the files under it, except hidden ones and what .gitignore names.
    #[tool(read_only, alias = "list_directory", alias = "search_files", tags = ["files"])]
    fn list_files(
        &self,
        /// Relative to the root folder.
        #[arg(default = ".", max_len = 4096, alias = "filepath")]
        path: &str,
        /// How many entries to skip.
        #[arg(default)]
        offset: usize,
        /// Find the files with such a name, as in "*.rs" or "src/**/test_*".
        #[arg(min_len = 1, max_len = 1000)]
        glob: Option<&str>,
        /// Find the lines that match this regular expression, as path:line:text.
        #[arg(min_len = 1, max_len = 1000)]
        regex: Option<&str>,
        /// The most entries to return.
        #[arg(min = 1, alias = "num_results")]
        max_results: Option<usize>,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        let most = |page| max_results.unwrap_or(if ctx.wants_whole() { usize::MAX } else { page });
        if glob.is_none() && regex.is_none() {
            let root = &self.0.root;
            let (folder, names) = root
                .names(root.relative(path))
                .map_err(|error| refusal("list", path, error))?;
            if ctx.wants_whole() {
                let wanted = names.iter().skip(offset).take(most(0));
                return Ok(
                    Vec::from_iter(wanted.map(|name| page::entry(&folder, name))).join("\n"),
                );
            }
            return page::of_folder(&folder, &names, offset, most(PAGE_ENTRIES));
        }
        if regex.is_some() && !may_read_freely(ctx)? {
            return Err(ToolError::new(
                "`regex` can be used only while read_file is offered, and needs no approval.",
            ));
        }
        let query = Query {
            path,
            glob,
            regex,
            offset,
            max_results: most(PAGE_RESULTS),
        };
        search::run(&self.0, &query, ctx)
    }
}

impl Reading {
    /// The whole lines in a file's last `window` bytes, and whether anything comes before them.
    fn end_of(
        &self,
        path: &Path,
        window: u64,
        named: Option<FolderEncoding>,
    ) -> io::Result<(Document, bool)> {
        let (mut file, size) = self.0.root.file(path)?;
        // An even offset is the start of a unit in UTF-16.
        let start = size.saturating_sub(window).next_multiple_of(2);
        let (mut mark, mut bytes) = (Vec::new(), Vec::new());
        (&mut file).take(3).read_to_end(&mut mark)?;
        file.seek(SeekFrom::Start(start))?;
        file.take(window).read_to_end(&mut bytes)?;
        let marked = Encoding::for_bom(&mark).map(|(encoding, _)| encoding);
        let declared = marked.or(named.unwrap_or(self.0.encoding).of(&bytes));
        if start > 0 {
            let line_feed = document::encode("\n", declared.unwrap_or(UTF_8))?;
            let first = bytes
                .chunks(line_feed.len())
                .position(|unit| unit == line_feed);
            let partial = first.map(|units| (units + 1) * line_feed.len());
            let partial = (partial.filter(|partial| *partial < bytes.len())).ok_or_else(|| {
                io::Error::other(format!("its last line has over {window} bytes"))
            })?;
            bytes.drain(..partial);
        }
        Ok((Document::decode(bytes, declared)?, start > 0))
    }
}

/// A search shows what files hold, so it must not get round a `read_file` that is hidden or guarded.
fn may_read_freely(ctx: &Context) -> Result<bool, ToolError> {
    let offered = Conversation::of(ctx)
        .map(|chat| chat.offered())
        .transpose()?;
    let name = sibling(ctx, "list_files", "read_file");
    let reader = offered.iter().flatten().find(|spec| spec.name() == name);
    Ok(reader.is_some_and(|spec| !spec.needs_confirmation() && spec.grant().is_none()))
}
