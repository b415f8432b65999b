//! Reads the documents under a folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::charset::{self, FolderEncoding};

const EXTENSIONS: [&str; 6] = ["md", "markdown", "mdx", "txt", "text", "rst"];
const LARGEST_FILE: usize = 16 << 20;
const LARGEST_TOTAL: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Harvest {
    /// Each document's name and text.
    pub(super) documents: Vec<(String, String)>,
    pub(super) skipped: Vec<(PathBuf, String)>,
    pub(super) encoding: FolderEncoding,
    bytes: usize,
}

impl Harvest {
    /// Documents are named by their path under `root`, which tells a model nothing of the machine.
    pub(super) fn gather(&mut self, root: &Path) -> io::Result<()> {
        let named = |error: io::Error| {
            let message = format!("cannot read the folder `{}`: {error}", root.display());
            io::Error::new(error.kind(), message)
        };
        let mut pending = entries(root, "").map_err(named)?;
        while let Some((name, path)) = pending.pop() {
            if let Err(cause) = self.visit(name, &path, &mut pending) {
                tracing::warn!(path = %path.display(), %cause, "a document is left out");
                self.skipped.push((path, cause.to_string()));
            }
            if self.bytes > LARGEST_TOTAL {
                let cause = "it holds over 256 MiB of text, which needs a retriever of your own";
                return Err(named(io::Error::new(io::ErrorKind::FileTooLarge, cause)));
            }
        }
        Ok(())
    }

    fn visit(
        &mut self,
        name: String,
        path: &Path,
        pending: &mut Vec<(String, PathBuf)>,
    ) -> io::Result<()> {
        let kind = path.symlink_metadata()?.file_type();
        let extension = path.extension().unwrap_or_default();
        let is_document = EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e));
        if kind.is_dir() {
            pending.extend(entries(path, &format!("{name}/"))?);
        } else if kind.is_symlink() && (is_document || path.is_dir()) {
            return Err(io::Error::other(
                "it is a link, which could lead out of the folder",
            ));
        } else if kind.is_file() && is_document {
            let mut bytes = Vec::new();
            (File::open(path)?.take(LARGEST_FILE as u64 + 1)).read_to_end(&mut bytes)?;
            if bytes.len() > LARGEST_FILE {
                return Err(io::Error::other("it is over 16 MiB"));
            }
            let decoded = charset::decode(&bytes, self.encoding.of(&bytes))?;
            if decoded.is_damaged {
                let encoding = decoded.encoding.name();
                return Err(io::Error::other(format!("it is not valid {encoding}")));
            }
            self.bytes += decoded.text.len();
            self.documents.push((name, decoded.text));
        }
        Ok(())
    }
}

/// What is not hidden, with the first name last.
fn entries(folder: &Path, prefix: &str) -> io::Result<Vec<(String, PathBuf)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            entries.push((format!("{prefix}{name}"), entry.path()));
        }
    }
    entries.sort_by(|a, b| b.cmp(a));
    Ok(entries)
}
