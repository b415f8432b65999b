//! The folder that paths cannot leave.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, Metadata};
use tooldef::ToolError;

/// A folder's names are all held, to sort them.
const MAX_ENTRIES: usize = 200_000;

#[derive(Debug)]
pub(crate) struct Root {
    pub(crate) dir: Dir,
    /// The root's absolute path, as it was given and with links resolved.
    spellings: [PathBuf; 2],
}

impl Root {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let open = || {
            Ok(Self {
                dir: Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
                spellings: [std::path::absolute(path)?, path.canonicalize()?],
            })
        };
        open().map_err(|error: io::Error| {
            let message = format!("cannot open the folder {}: {error}", path.display());
            io::Error::new(error.kind(), message)
        })
    }

    /// Takes the root off an absolute path. This is a courtesy: it is `dir` that confines.
    pub(crate) fn relative<'a>(&self, path: &'a str) -> &'a Path {
        let path = Path::new(path);
        let mut below = self
            .spellings
            .iter()
            .filter_map(|root| path.strip_prefix(root).ok());
        or_here(below.next().unwrap_or(path))
    }

    /// A regular file, and its size.
    pub(super) fn file(&self, path: &Path) -> io::Result<(File, u64)> {
        // Before opening, since to open a pipe is to wait for its writer.
        let size = regular(self.dir.metadata(path)?)?.len();
        Ok((self.dir.open(path)?, size))
    }

    pub(super) fn bytes(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let (file, size) = self.file(path)?;
        let mut bytes = Vec::new();
        if size <= limit {
            file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        }
        if size.max(bytes.len() as u64) > limit {
            let cause = format!("it is larger than {limit} bytes");
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        Ok(bytes)
    }

    /// The file's text, with `\n` for each `\r\n`.
    #[cfg(feature = "browser")]
    pub(crate) fn read(&self, path: &str, limit: u64) -> Result<String, ToolError> {
        let read = || {
            let bytes = self.bytes(self.relative(path), limit)?;
            let document = super::document::Document::decode(bytes, None)?;
            match document.doubt() {
                Some(doubt) => Err(io::Error::other(doubt)),
                None => Ok(document.text().into_owned()),
            }
        };
        read().map_err(|error| refusal("read", path, error))
    }

    /// The folder, and the names in it in order.
    pub(super) fn names(&self, path: &Path) -> io::Result<(Dir, Vec<OsString>)> {
        let folder = self.dir.open_dir(path)?;
        let entries = folder.entries()?.take(MAX_ENTRIES + 1);
        let mut names = entries
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?;
        if names.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!(
                "it has over {MAX_ENTRIES} entries"
            )));
        }
        names.sort_unstable();
        Ok((folder, names))
    }
}

pub(crate) fn or_here(path: &Path) -> &Path {
    if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    }
}

pub(crate) fn regular(metadata: Metadata) -> io::Result<Metadata> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(metadata),
        kind if kind.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Names the path as the model gave it, and never the root's own.
pub(crate) fn refusal(action: &str, path: &str, error: io::Error) -> ToolError {
    let cause = match error.kind() {
        // cap-std's own refusal is the one that comes with no code from the system.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
            "it leads outside the root folder. Give a path relative to the root".to_owned()
        }
        ErrorKind::NotFound => "it does not exist. List its folder to see what does".to_owned(),
        ErrorKind::FileTooLarge if action == "read" => {
            format!("{error}. Read its `tail`, or search it")
        }
        ErrorKind::IsADirectory => "it is a folder".to_owned(),
        ErrorKind::NotADirectory => "it, or a part of it, is not a folder".to_owned(),
        _ => error.to_string(),
    };
    ToolError::new(format!("Cannot {action} {path:?}: {cause}.")).with_source(error)
}
