//! Reading, listing and writing under one folder.

mod page;
pub(crate) mod root;
mod write;

use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use tooldef::{AnyTool, Context, ToolError, Toolset, toolset};

use crate::charset::FolderEncoding;
use root::Root;

/// The tools `read_file` and `list_files` and, if [`writable`](Self::writable), `write_file`.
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
    root: Arc<Root>,
    writable: bool,
    overwrite: Overwrite,
    max_file_bytes: u64,
    encoding: FolderEncoding,
}

/// What `write_file` does when the file exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Overwrite {
    /// Asks the manager's approver, and is denied if there is none.
    #[default]
    Ask,
    /// Replaces the file.
    Allow,
    /// Fails.
    Refuse,
}

impl Files {
    /// Read-only tools for the folder at `root`.
    ///
    /// # Errors
    ///
    /// If that is not a folder that can be opened.
    pub fn open(root: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self {
            root: Arc::new(Root::open(root.as_ref())?),
            writable: false,
            overwrite: Overwrite::default(),
            max_file_bytes: 32 << 20,
            encoding: FolderEncoding::default(),
        })
    }

    /// Whether there is a `write_file` tool. By default there is not.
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

    /// The size of the largest file that can be read or written; 32 MiB by default.
    #[must_use]
    pub fn max_file_bytes(mut self, bytes: u64) -> Self {
        self.max_file_bytes = bytes;
        self
    }

    /// Names the encoding of files that have no byte order mark, such as `"utf-16le"` or
    /// `"windows-1251"`. By default it is detected, and a file with a NUL byte is refused.
    ///
    /// # Errors
    ///
    /// If the [Encoding Standard](https://encoding.spec.whatwg.org/#names-and-labels) has no such label.
    pub fn encoding(mut self, label: &str) -> io::Result<Self> {
        self.encoding = FolderEncoding::parse(label)?;
        Ok(self)
    }
}

impl Toolset for Files {
    fn into_tools(self) -> Vec<AnyTool> {
        let mut tools = Reading(self.clone()).into_tools();
        if self.writable {
            let destructive = self.overwrite != Overwrite::Refuse;
            let flag = |tool: AnyTool| tool.map_spec(|spec| spec.with_destructive(destructive));
            tools.extend(Writing(self).into_tools().into_iter().map(flag));
        }
        tools
    }
}

struct Reading(Files);

#[toolset]
impl Reading {
    /// Read a text file. A long one comes in pages, each ending with how to get the next.
    #[tool(read_only, tags = ["files"])]
    fn read_file(
        &self,
        /// Relative to the root folder.
        #[arg(min_len = 1, max_len = 4096)]
        path: &str,
        /// The line to start at.
        #[arg(default = 1, min = 1)]
        line: usize,
        /// The character of that line to start at.
        #[arg(default = 1, min = 1)]
        column: usize,
        /// The most lines to return.
        #[arg(default = 2000, min = 1)]
        max_lines: usize,
    ) -> Result<String, ToolError> {
        let text = self
            .0
            .root
            .read(path, self.0.max_file_bytes, self.0.encoding)?;
        page::of_text(&text, line, column, max_lines)
    }

    /// List a folder by name. Folders end in "/", and files have their size.
    #[tool(read_only, tags = ["files"])]
    fn list_files(
        &self,
        /// Relative to the root folder.
        #[arg(default = ".", max_len = 4096)]
        path: &str,
        /// How many entries to skip.
        #[arg(default)]
        offset: usize,
    ) -> Result<String, ToolError> {
        let (folder, names) = self.0.root.list(path)?;
        page::of_folder(&folder, &names, offset)
    }
}

struct Writing(Files);

#[toolset]
impl Writing {
    /// Write a whole text file, and make the folders above it.
    #[tool(sequential, tags = ["files"])]
    async fn write_file(
        &self,
        /// Relative to the root folder.
        #[arg(min_len = 1, max_len = 4096)]
        path: String,
        /// All that the file is to hold.
        content: String,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        let (size, limit) = (content.len(), self.0.max_file_bytes);
        if size as u64 > limit {
            return Err(ToolError::new(format!(
                "The content has {size} bytes, and a file may have {limit}."
            )));
        }
        let root = self.0.root.clone();
        let target = ctx
            .blocking(move |_| write::Target::find(root, path))
            .await??;
        let name = target.name();
        let verb = match (target.size(), self.0.overwrite) {
            (None, _) => "Created",
            (Some(_), Overwrite::Allow) => "Replaced",
            (Some(old), Overwrite::Ask) => {
                let question = format!("Overwrite {name} ({old} bytes) with {size} bytes?");
                ctx.confirm(question).await?;
                "Replaced"
            }
            (Some(_), Overwrite::Refuse) => {
                return Err(ToolError::new(format!(
                    "{name} exists, and files may not be overwritten. Choose another name."
                )));
            }
        };
        ctx.blocking(move |_| target.write(content.as_bytes()))
            .await??;
        Ok(format!("{verb} {name} ({size} bytes)."))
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
    max_file_bytes: Option<NonZeroU64>,
    encoding: Option<String>,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Files> {
    let mut files = Files::open(settings.root)?
        .writable(settings.writable)
        .overwrite(settings.overwrite);
    if let Some(label) = settings.encoding {
        files = files.encoding(&label)?;
    }
    Ok(match settings.max_file_bytes {
        Some(bytes) => files.max_file_bytes(bytes.get()),
        None => files,
    })
}
