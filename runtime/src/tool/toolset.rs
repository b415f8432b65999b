//! Several tools that are added together.

use super::AnyTool;

/// Several tools that are added together.
///
/// [`#[toolset]`](macro@crate::toolset) implements this for an `impl` block. A list of tools is one too:
///
/// ```
/// use tooldef::{DynamicTool, Tool, Toolset};
///
/// let echo = DynamicTool::text("echo", "Say it back.", |text, _ctx| async move { Ok(text) });
/// let tools = vec![echo.into_any()].prefixed("cave");
/// assert_eq!(tools[0].spec().name(), "cave_echo");
/// ```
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
