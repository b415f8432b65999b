//! What the tools of one folder share.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tooldef::{Context, ToolError};

use super::document::Document;
use super::root::Root;
use crate::charset::FolderEncoding;

#[derive(Clone, Debug)]
pub(super) struct Folder {
    pub(super) root: Arc<Root>,
    pub(super) max_file_bytes: u64,
    pub(super) encoding: FolderEncoding,
    /// Held from an edit's last look at its file until it is written.
    pub(super) editing: Arc<Mutex<()>>,
}

impl Folder {
    /// Reads a file, in the encoding that the call has `named` or else the folder's.
    pub(super) fn document(
        &self,
        path: &Path,
        named: Option<FolderEncoding>,
    ) -> io::Result<Document> {
        let bytes = self.root.bytes(path, self.max_file_bytes)?;
        let declared = named.unwrap_or(self.encoding).of(&bytes);
        Document::decode(bytes, declared)
    }

    pub(super) fn check_size(&self, size: usize) -> Result<(), ToolError> {
        let limit = self.max_file_bytes;
        if size as u64 > limit {
            return Err(ToolError::new(format!(
                "The content has {size} bytes, and a file may have {limit}."
            )));
        }
        Ok(())
    }
}

/// The name of the tool `other` in the set of the running one, `own`, which may have a prefix.
pub(super) fn sibling(ctx: &Context, own: &str, other: &str) -> String {
    [ctx.tool_name().strip_suffix(own).unwrap_or_default(), other].concat()
}
