//! `AnyTool`: a tool with its type erased.

use std::fmt;
use std::sync::Arc;

use super::{Arguments, Context, Tool, ToolError, ToolFuture, ToolOutput, ToolSpec};

/// Any [`Tool`], with its type erased. Clones share the tool itself.
///
/// ```
/// use std::time::Duration;
/// use tooldef::{DynamicTool, Tool};
///
/// let echo = DynamicTool::text("echo", "Say it back.", |text, _ctx| async move { Ok(text) });
/// let parrot = echo.into_any().map_spec(|spec| spec.with_name("parrot").with_timeout(Duration::from_secs(1)));
/// assert_eq!(parrot.spec().name(), "parrot");
/// ```
#[derive(Clone)]
pub struct AnyTool {
    pub(crate) spec: Arc<ToolSpec>,
    runner: Arc<dyn Run>,
    /// When false the tool never looks at its context, so none is built.
    pub(crate) uses_context: bool,
}

/// The object-safe twin of [`Tool::call`].
pub(crate) trait Run: Send + Sync {
    fn run<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a Context) -> ToolFuture<'a>;
}

impl<T: Tool> Run for T {
    fn run<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a Context) -> ToolFuture<'a> {
        Box::pin(self.call(arguments, ctx))
    }
}

impl AnyTool {
    /// The same tool under a changed spec.
    #[must_use]
    pub fn map_spec(self, change: impl FnOnce(ToolSpec) -> ToolSpec) -> Self {
        Self {
            spec: Arc::new(change(Arc::unwrap_or_clone(self.spec))),
            ..self
        }
    }

    pub(super) fn erase(tool: impl Tool) -> Self {
        Self::from_object(tool.spec(), Arc::new(tool), true)
    }

    pub(crate) fn from_object(spec: ToolSpec, run: Arc<dyn Run>, uses_context: bool) -> Self {
        Self {
            spec: Arc::new(spec),
            runner: run,
            uses_context,
        }
    }

    #[inline]
    pub(crate) fn start<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a Context,
    ) -> ToolFuture<'a> {
        self.runner.run(arguments, ctx)
    }
}

impl Tool for AnyTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec::clone(&self.spec)
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        self.start(arguments, ctx).await
    }

    fn into_any(self) -> AnyTool {
        self
    }
}

impl fmt::Debug for AnyTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AnyTool").field(&self.spec.name()).finish()
    }
}
