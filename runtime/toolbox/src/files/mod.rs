//! Reading, searching, editing and writing under one folder.
//!
//! [python-repl-code-mode]: crate::python#code-mode
//!
#![doc = include_str!("../../docs/files.md")]

mod document;
mod edit;
mod folder;
mod page;
mod reading;
pub(crate) mod root;
mod search;
mod write;
mod writing;

use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tooldef::{AnyTool, Toolset};

use crate::charset::FolderEncoding;
use folder::Folder;
use reading::Reading;
use root::Root;
use writing::{Editing, Writing};

pub use writing::Overwrite;

/// The tools `read_file` and `list_files` and, if [`writable`](Self::writable), `write_file` and
/// `edit_file`.
///
/// Every path is opened relative to a handle on the root folder, so neither `..` nor a symbolic link
/// leads out of it.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::files::Files;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// let tools = ToolManager::builder().toolset(Files::open(&folder)?.writable(true)).build()?;
/// tools.call("write_file", r#"{"path": "notes/today.md", "content": "Buy tea."}"#).await.into_result()?;
/// assert_eq!(tools.call("read_file", r#"{"path": "notes/today.md"}"#).await.text(), "Buy tea.");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Files {
    folder: Folder,
    writable: bool,
    overwrite: Overwrite,
    direct_edits: bool,
}

impl Files {
    /// Read-only tools for the folder at `root`.
    ///
    /// # Errors
    ///
    /// If that is not a folder that can be opened.
    pub fn open(root: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self {
            folder: Folder {
                root: Arc::new(Root::open(root.as_ref())?),
                max_file_bytes: 32 << 20,
                encoding: FolderEncoding::default(),
                editing: Arc::default(),
            },
            writable: false,
            overwrite: Overwrite::default(),
            direct_edits: false,
        })
    }

    /// Whether there are `write_file` and `edit_file`. By default there are not.
    #[must_use]
    pub fn writable(mut self, writable: bool) -> Self {
        self.writable = writable;
        self
    }

    /// What to do about a file that exists; by default, ask.
    #[must_use]
    pub fn overwrite(mut self, overwrite: Overwrite) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Whether `edit_file` writes by itself. By default it calls `write_file` with the new text, so that
    /// an edit passes every guard, view and confirmation that was set up for that tool.
    #[must_use]
    pub fn direct_edits(mut self, direct: bool) -> Self {
        self.direct_edits = direct;
        self
    }

    /// The size of the largest file that can be read or written; 32 MiB by default.
    #[must_use]
    pub fn max_file_bytes(mut self, bytes: u64) -> Self {
        self.folder.max_file_bytes = bytes;
        self
    }

    /// Names the encoding of files that have no byte order mark, such as `"utf-16le"` or
    /// `"windows-1251"`. By default it is detected, and a file with a NUL byte is refused.
    ///
    /// # Errors
    ///
    /// If the [Encoding Standard](https://encoding.spec.whatwg.org/#names-and-labels) has no such label.
    pub fn encoding(mut self, label: impl AsRef<str>) -> io::Result<Self> {
        self.folder.encoding = FolderEncoding::parse(label.as_ref())?;
        Ok(self)
    }
}

impl Toolset for Files {
    fn into_tools(self) -> Vec<AnyTool> {
        let Self {
            folder,
            writable,
            overwrite,
            direct_edits: is_direct,
        } = self;
        let mut tools = Reading(folder.clone()).into_tools();
        let may_change = overwrite != Overwrite::Refuse;
        if writable {
            let writing = Writing {
                folder: folder.clone(),
                overwrite,
            };
            let flag = |tool: AnyTool| tool.map_spec(|spec| spec.with_destructive(may_change));
            tools.extend(writing.into_tools().into_iter().map(flag));
        }
        if writable && may_change {
            let editing = Editing { folder, is_direct };
            let must_ask = overwrite == Overwrite::Ask;
            let flag = |tool: AnyTool| {
                tool.map_spec(|spec| spec.with_fallback(true).with_confirmation(must_ask))
            };
            tools.extend(editing.into_tools().into_iter().map(flag));
        }
        tools
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    root: PathBuf,
    #[serde(default)]
    writable: bool,
    #[serde(default)]
    overwrite: Overwrite,
    #[serde(default)]
    direct_edits: bool,
    max_file_bytes: Option<NonZeroU64>,
    encoding: Option<String>,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Files> {
    let mut files = Files::open(settings.root)?
        .writable(settings.writable)
        .overwrite(settings.overwrite)
        .direct_edits(settings.direct_edits);
    if let Some(label) = settings.encoding {
        files = files.encoding(label)?;
    }
    Ok(match settings.max_file_bytes {
        Some(bytes) => files.max_file_bytes(bytes.get()),
        None => files,
    })
}
