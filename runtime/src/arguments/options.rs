//! How one call's arguments are checked.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) repair: bool,
    /// The call came through a strict format, in which a model can leave nothing out.
    pub(crate) null_is_absent: bool,
    pub(crate) max_bytes: usize,
    pub(crate) max_depth: usize,
    pub(crate) max_faults: usize,
    pub(crate) max_quoted: usize,
}

impl Options {
    /// serde_json decodes nothing deeper, whatever the setting.
    pub(super) fn depth_limit(&self) -> usize {
        self.max_depth.min(127)
    }

    /// Leaves room within 32-bit offsets for text that grows sixfold by escaping.
    pub(super) fn size_limit(&self) -> usize {
        self.max_bytes.min(512 << 20)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            repair: true,
            null_is_absent: false,
            max_bytes: 4 << 20,
            max_depth: 64,
            max_faults: 20,
            max_quoted: 80,
        }
    }
}
