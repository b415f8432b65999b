//! Several tools that are added together.

use super::AnyTool;

/// Several tools that are added together. `#[toolset]` implements this for an `impl` block.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a toolset",
    note = "put `#[toolset]` on the `impl` block that holds the `#[tool]` methods"
)]
pub trait Toolset {
    /// The tools.
    fn into_tools(self) -> Vec<AnyTool>;

    /// The tools, with `prefix` and an underscore before each name and alias, so that two
    /// instances can stand side by side.
    ///
    /// The tools still reach one another by their own names, through [`Context::call`](crate::Context::call)
    /// and typed calls.
    fn prefixed(self, prefix: &str) -> Vec<AnyTool>
    where
        Self: Sized,
    {
        self.into_tools()
            .into_iter()
            .map(|tool| tool.map_spec(|spec| spec.with_prefix(prefix)))
            .collect()
    }
}

impl Toolset for Vec<AnyTool> {
    fn into_tools(self) -> Vec<AnyTool> {
        self
    }
}
