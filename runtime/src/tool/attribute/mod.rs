//! What the code that `#[tool]` and `#[toolset]` generate calls at run time.

use super::AnyTool;

/// Every registered tool that is linked into the program, in no order, each with its spec's `origin` set.
pub(crate) fn discover() -> Vec<AnyTool> {
    Vec::new()
}
