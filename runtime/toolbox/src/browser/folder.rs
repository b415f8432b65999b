//! The one folder that uploads come from and downloads go to.
//!
//! The browser never learns its path. Files are copied between it and the browser's own scratch
//! folder, so a link that is swapped in after a check leads nowhere.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::OpenOptions;
use tooldef::ToolError;
use wildmatch::WildMatch;

use crate::files::root::{Root, or_here, refusal, regular};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct Folder {
    root: Arc<Root>,
    max_file_bytes: u64,
}

impl Folder {
    pub(super) fn open(path: &Path, max_file_bytes: u64) -> io::Result<Self> {
        Ok(Self {
            root: Arc::new(Root::open(path)?),
            max_file_bytes,
        })
    }

    pub(super) fn script(&self, path: &str) -> Result<String, ToolError> {
        self.root.read(path, MAX_SCRIPT_BYTES)
    }

    /// Copies a file to a new folder under `scratch`, by the same name.
    pub(super) fn lend(&self, path: &str, scratch: &Path) -> Result<PathBuf, ToolError> {
        let lend = || {
            let inside = self.root.relative(path);
            // Before opening, since to open a pipe is to wait for its writer.
            self.admit(regular(self.root.dir.metadata(inside)?)?.len())?;
            // A driver takes a line break for the start of another path.
            let name = (inside.file_name())
                .filter(|_| !path.contains(char::is_control))
                .ok_or(ErrorKind::InvalidFilename)?;
            let copy = tempfile::tempdir_in(scratch)?.keep().join(name);
            let mut source = self.root.dir.open(inside)?.take(self.max_file_bytes);
            io::copy(&mut source, &mut File::create(&copy)?)?;
            Ok(copy)
        };
        lend().map_err(|error| refusal("upload", path, error))
    }

    /// Writes a new file, at `path` or, if that is taken, beside it. Returns where.
    pub(super) fn keep(&self, path: &str, mut content: impl Read) -> Result<String, ToolError> {
        let mut keep = || {
            let (dir, wanted) = (&self.root.dir, self.root.relative(path));
            let stem = wanted.file_stem().ok_or(ErrorKind::InvalidFilename)?;
            let parent = or_here(wanted.parent().unwrap_or(wanted));
            match dir.metadata(parent) {
                Err(error) if error.kind() == ErrorKind::NotFound => dir.create_dir_all(parent)?,
                found => _ = found?,
            }
            let mut free = wanted.to_owned();
            for number in 2..=1000 {
                match dir.open_with(&free, OpenOptions::new().write(true).create_new(true)) {
                    Ok(mut file) => {
                        io::copy(&mut content, &mut file)
                            .inspect_err(|_| _ = dir.remove_file(&free))?;
                        return Ok(free.to_string_lossy().into_owned());
                    }
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    Err(error) => return Err(error),
                }
                free.set_file_name(format!("{}-{number}", stem.display()));
                free.add_extension(wanted.extension().unwrap_or_default());
            }
            Err(ErrorKind::AlreadyExists.into())
        };
        keep().map_err(|error| refusal("write", path, error))
    }

    /// The oldest finished download in `downloads` whose name fits `pattern`, with its size.
    pub(super) fn arrived(
        &self,
        downloads: &Path,
        pattern: &str,
    ) -> io::Result<Option<(PathBuf, u64)>> {
        let (mut finished, mut busy) = (Vec::new(), false);
        for entry in fs::read_dir(downloads)?.flatten() {
            // The browser renames a file as it goes.
            let Ok(metadata) = entry.metadata().and_then(|m| Ok((m.modified()?, m))) else {
                busy = true;
                continue;
            };
            let (modified, size) = (metadata.0, metadata.1.len());
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.') || name.ends_with(".crdownload") || name.ends_with(".part") {
                self.admit(size)?;
                busy = true;
            } else if metadata.1.is_file() && WildMatch::new(pattern).matches(&name) {
                finished.push((modified, entry.path(), size));
            }
        }
        // Firefox holds the name with an empty file until the content is there.
        let settled = Duration::from_secs(1);
        finished.retain(|(modified, _, size)| {
            *size > 0 || !busy && modified.elapsed().is_ok_and(|age| age > settled)
        });
        let oldest = finished.into_iter().min();
        oldest
            .map(|(_, path, size)| self.admit(size).map(|()| (path, size)))
            .transpose()
    }

    fn admit(&self, size: u64) -> io::Result<()> {
        match self.max_file_bytes {
            limit if size > limit => {
                Err(io::Error::other(format!("it is larger than {limit} bytes")))
            }
            _ => Ok(()),
        }
    }
}
