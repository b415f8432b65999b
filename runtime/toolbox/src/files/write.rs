//! Writes that happen wholly or not at all.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, Metadata, OpenOptions};
use tooldef::ToolError;

use super::root::{Root, or_here, refusal, regular};

/// Where a write will land, and what was there when we looked.
pub(super) struct Target {
    root: Arc<Root>,
    given: String,
    /// With links resolved if the file exists, so that a link is written through and not replaced.
    path: PathBuf,
    existing: Option<Metadata>,
}

impl Target {
    pub(super) fn find(root: Arc<Root>, given: String) -> Result<Self, ToolError> {
        let (path, existing) =
            look(&root, &given).map_err(|error| refusal("write", &given, error))?;
        Ok(Self {
            root,
            given,
            path,
            existing,
        })
    }

    /// The file that will change, quoted.
    pub(super) fn name(&self) -> String {
        format!("{:?}", self.path)
    }

    /// `None` for a new file.
    pub(super) fn size(&self) -> Option<u64> {
        self.existing.as_ref().map(Metadata::len)
    }

    pub(super) fn write(&self, content: &[u8]) -> Result<(), ToolError> {
        self.put(content)
            .map_err(|error| refusal("write", &self.given, error))
    }

    /// Adds to the file in place, so that what another program adds meanwhile is kept.
    pub(super) fn append(&self, content: &[u8]) -> Result<(), ToolError> {
        let file = self
            .root
            .dir
            .open_with(&self.path, OpenOptions::new().append(true));
        file.and_then(|mut file| file.write_all(content).and_then(|()| file.sync_all()))
            .map_err(|error| refusal("write", &self.given, error))
    }

    fn put(&self, content: &[u8]) -> io::Result<()> {
        let name = self.path.file_name().ok_or(ErrorKind::IsADirectory)?;
        let parent = or_here(self.path.parent().unwrap_or(Path::new("")));
        if !self.root.dir.is_dir(parent) {
            self.root.dir.create_dir_all(parent)?;
        }
        let folder = self.root.dir.open_dir(parent)?;

        let draft = format!(".tooldef-{:016x}.tmp", RandomState::new().hash_one(()));
        let mut file = folder.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        let draft = Draft {
            folder,
            name: draft,
        };
        if let Some(existing) = &self.existing {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(content)?;
        file.sync_all()?;
        drop(file);
        match self.existing {
            Some(_) => draft.replace(name),
            None => draft.publish(name),
        }
    }
}

fn look(root: &Root, given: &str) -> io::Result<(PathBuf, Option<Metadata>)> {
    let path = root.relative(given);
    match root.dir.metadata(path) {
        Ok(found) if found.is_file() && found.permissions().readonly() => {
            Err(io::Error::other("it is read-only"))
        }
        Ok(found) => Ok((root.dir.canonicalize(path)?, Some(regular(found)?))),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        Err(_) if given.ends_with(std::path::is_separator) => Err(ErrorKind::IsADirectory.into()),
        Err(_) if root.dir.symlink_metadata(path).is_ok() => {
            Err(io::Error::other("it is a link to nothing"))
        }
        // Folders would be made on the way to a place that may yet be refused.
        Err(_) if path.iter().any(|part| part == "..") => Err(io::Error::other(
            "the path of a new file may not contain `..`",
        )),
        Err(_) => Ok((path.to_owned(), None)),
    }
}

/// A file under a passing name, which is gone once this is dropped.
struct Draft {
    folder: Dir,
    name: String,
}

impl Draft {
    fn replace(&self, name: &OsStr) -> io::Result<()> {
        self.folder.rename(&self.name, &self.folder, name)
    }

    /// Unlike a rename, a link fails on a file that has appeared since we looked.
    fn publish(&self, name: &OsStr) -> io::Result<()> {
        match self.folder.hard_link(&self.name, &self.folder, name) {
            Ok(()) => Ok(()),
            Err(_) if self.folder.symlink_metadata(name).is_ok() => {
                Err(io::Error::other("a file of that name has just appeared"))
            }
            // Some file systems have no hard links.
            Err(_) => self.replace(name),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = self.folder.remove_file(&self.name);
    }
}
