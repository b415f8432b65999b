//! Finding files under a folder by name and by content.
//!
//! The walk is our own, since that of `ignore` opens paths without the root's handle.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use tooldef::{Context, ToolError};

use super::folder::Folder;
use super::page::{PAGE_BYTES, quoted};
use super::root::{or_here, refusal};

const MAX_DEPTH: usize = 100;
const LINE_BYTES: usize = 300;
const IGNORE_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Query<'a> {
    pub(super) path: &'a str,
    pub(super) glob: Option<&'a str>,
    pub(super) regex: Option<&'a str>,
    pub(super) offset: usize,
    pub(super) max_results: usize,
}

pub(super) fn run(files: &Folder, query: &Query<'_>, ctx: &Context) -> Result<String, ToolError> {
    let start = (files.root.dir.canonicalize(files.root.relative(query.path)))
        .map_err(|error| refusal("search", query.path, error))?;
    let start: PathBuf = start.iter().filter(|part| *part != ".").collect();
    let mut search = Search {
        files,
        ctx,
        glob: query.glob.map(glob).transpose()?,
        regex: query.regex.map(regex).transpose()?,
        start: &start,
        ignores: Vec::new(),
        results: Results {
            to_skip: query.offset,
            most: query.max_results,
            is_whole: ctx.wants_whole(),
            room: if ctx.wants_whole() {
                files.max_file_bytes
            } else {
                PAGE_BYTES as u64
            },
            lines: Vec::new(),
            has_more: false,
            is_too_large: false,
        },
        unread: Vec::new(),
    };
    for folder in Vec::from_iter(start.ancestors().skip(1)).into_iter().rev() {
        search.read_ignores(folder);
    }
    let outcome = if files.root.dir.is_dir(or_here(&start)) {
        search.folder(&start)
    } else {
        search.file(&start)
    };
    outcome.map_err(|error| refusal("search", query.path, error))?;
    search.report(query.offset)
}

fn glob(glob: &str) -> Result<Override, ToolError> {
    let mut builder = OverrideBuilder::new(".");
    (builder
        .add(glob.strip_prefix("./").unwrap_or(glob))
        .and_then(|it| it.build()))
    .map_err(|error| ToolError::new(format!("`glob` is not valid: {error}.")))
}

fn regex(regex: &str) -> Result<RegexMatcher, ToolError> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'));
    (builder.size_limit(10 << 20).build(regex))
        .map_err(|error| ToolError::new(format!("`regex` is not valid: {error}")))
}

struct Search<'a> {
    files: &'a Folder,
    ctx: &'a Context,
    glob: Option<Override>,
    regex: Option<RegexMatcher>,
    start: &'a Path,
    /// Each `.gitignore` from the root down to where the walk is, with its folder.
    ignores: Vec<(PathBuf, Gitignore)>,
    results: Results,
    /// What could not be searched, or perhaps not in its own encoding.
    unread: Vec<PathBuf>,
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path) -> io::Result<()> {
        if self.ignores.len() > MAX_DEPTH {
            return Err(io::Error::other("it is too deep"));
        }
        let (_, names): (_, Vec<OsString>) = self.files.root.names(or_here(folder))?;
        self.read_ignores(folder);
        for name in names {
            if self.results.has_more || self.ctx.is_cancelled() {
                break;
            }
            let path = folder.join(&name);
            if self
                .entry(&path, name.as_encoded_bytes().starts_with(b"."))
                .is_err()
            {
                self.unread.push(path);
            }
        }
        self.ignores.pop();
        Ok(())
    }

    fn entry(&mut self, path: &Path, is_hidden: bool) -> io::Result<()> {
        let kind = self.files.root.dir.symlink_metadata(path)?.file_type();
        let mut rules = self.ignores.iter().rev().map(|(folder, rules)| {
            rules.matched(path.strip_prefix(folder).unwrap_or(path), kind.is_dir())
        });
        if is_hidden
            || rules
                .find(|rule| !rule.is_none())
                .is_some_and(|rule| rule.is_ignore())
        {
            return Ok(());
        }
        // Models write a glob from the folder that they search, or from the root.
        let spellings = [path.strip_prefix(self.start).unwrap_or(path), path];
        let fits = |glob: &Override| {
            spellings
                .iter()
                .any(|it| !glob.matched(it, false).is_ignore())
        };
        if kind.is_dir() {
            self.folder(path)
        } else if kind.is_file() && self.glob.as_ref().is_none_or(fits) {
            self.file(path)
        } else {
            Ok(())
        }
    }

    fn read_ignores(&mut self, folder: &Path) {
        let mut builder = GitignoreBuilder::new(".");
        let file = self
            .files
            .root
            .bytes(&folder.join(".gitignore"), IGNORE_FILE_BYTES);
        for line in encoding_rs::UTF_8
            .decode(&file.unwrap_or_default())
            .0
            .lines()
        {
            // Git too passes over a line that it cannot read.
            _ = builder.add_line(None, line);
        }
        let rules = builder.build().unwrap_or_else(|_| Gitignore::empty());
        self.ignores.push((folder.to_owned(), rules));
    }

    fn file(&mut self, path: &Path) -> io::Result<()> {
        let name = quoted(path.as_os_str());
        let Some(regex) = &self.regex else {
            self.results.push(name);
            return Ok(());
        };
        let (file, size) = self.files.root.file(path)?;
        let sink = Matches {
            name,
            results: &mut self.results,
        };
        let mut searcher = SearcherBuilder::new();
        if size <= self.files.max_file_bytes {
            let document = self.files.document(path, None)?;
            if document.doubt().is_some() {
                self.unread.push(path.to_owned());
            }
            return searcher
                .build()
                .search_slice(regex, document.raw().as_bytes(), sink);
        }
        // A large log is read as it comes, in UTF-8 or as its byte order mark says.
        searcher
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(16 << 20));
        searcher.build().search_reader(regex, file, sink)
    }

    fn report(self, offset: usize) -> Result<String, ToolError> {
        let Results {
            mut lines,
            has_more,
            is_whole,
            is_too_large,
            ..
        } = self.results;
        if is_whole && is_too_large {
            return Err(ToolError::new(
                "There are too many results. Narrow the search.",
            ));
        }
        if is_whole {
            return Ok(lines.join("\n"));
        }
        let next = offset.saturating_add(lines.len());
        if has_more {
            lines.push(format!(
                "(There is more. Narrow the search, or go on with offset={next}.)"
            ));
        } else if lines.is_empty() {
            lines.push("(Nothing matches. Hidden files, links and what .gitignore names are not searched.)".to_owned());
        }
        if let Some(first) = self.unread.first() {
            let (count, first) = (self.unread.len(), quoted(first.as_os_str()));
            lines.push(format!(
                "({count} could not be read as text, such as {first}.)"
            ));
        }
        Ok(lines.join("\n"))
    }
}

struct Results {
    to_skip: usize,
    most: usize,
    /// Whether they are for a script.
    is_whole: bool,
    room: u64,
    lines: Vec<String>,
    has_more: bool,
    is_too_large: bool,
}

impl Results {
    fn push(&mut self, line: String) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.lines.len() == self.most {
            self.has_more = true;
        } else if let Some(room) = self.room.checked_sub(line.len() as u64 + 1) {
            self.room = room;
            self.lines.push(line);
        } else {
            (self.has_more, self.is_too_large) = (true, true);
        }
    }
}

struct Matches<'a> {
    name: String,
    results: &'a mut Results,
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let line = String::from_utf8_lossy(found.bytes());
        let mut line = line.trim_end_matches(['\r', '\n']);
        let mut mark = "";
        if line.len() > LINE_BYTES && !self.results.is_whole {
            (line, mark) = (&line[..line.floor_char_boundary(LINE_BYTES)], "… (cut)");
        }
        let number = found.line_number().unwrap_or_default();
        self.results
            .push(format!("{}:{number}:{line}{mark}", self.name));
        Ok(!self.results.has_more)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        Err(io::Error::other("it is not text"))
    }
}
