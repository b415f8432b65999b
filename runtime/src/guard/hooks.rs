//! What guards and around-hooks are given, and what they answer.

use std::fmt;
use std::sync::Arc;

use super::CheckedCall;
use crate::tool::{AnyTool, BoxFuture, Context, ToolError, ToolFuture, ToolOutput, ToolResult};

type VerdictFuture = BoxFuture<'static, Result<Verdict, ToolError>>;
pub(crate) type Before = Box<dyn Fn(CheckedCall) -> VerdictFuture + Send + Sync>;
pub(crate) type After = Box<dyn Fn(CheckedCall, ToolResult) -> VerdictFuture + Send + Sync>;
pub(crate) type Around = dyn Fn(CheckedCall, Next) -> ToolFuture<'static> + Send + Sync;

/// What a guard says about a call or its result.
///
/// ```
/// use tooldef::{ToolManager, guard::Verdict};
///
/// let builder = ToolManager::builder().after(|_call, result| async move {
///     Ok(if result.text().contains("CONFIDENTIAL") {
///         Verdict::block("That document is not for this chat.")
///     } else {
///         Verdict::pass()
///     })
/// });
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Verdict(pub(crate) Ruling);

#[derive(Clone, Debug)]
pub(crate) enum Ruling {
    Pass,
    Block(String),
    Rewrite(ToolOutput),
}

impl Verdict {
    /// Go on unchanged.
    pub fn pass() -> Self {
        Self(Ruling::Pass)
    }

    /// Stop the call, or withhold its result. The model reads the reason.
    pub fn block(reason: impl Into<String>) -> Self {
        Self(Ruling::Block(reason.into()))
    }

    /// Go on with a replacement.
    ///
    /// Before a call it is the whole argument object, as a `Value` or JSON text, and is validated
    /// again. After a call it is the output, or the text of the error.
    pub fn rewrite(replacement: impl Into<ToolOutput>) -> Self {
        Self(Ruling::Rewrite(replacement.into()))
    }
}

/// The rest of an attempt, for an around-hook to run.
///
/// [`ToolManagerBuilder::around`](crate::ToolManagerBuilder::around) has an example.
#[must_use = "the tool runs only if this is run"]
pub struct Next {
    pub(crate) hooks: Arc<[Arc<Around>]>,
    pub(crate) position: usize,
    pub(crate) tool: AnyTool,
    pub(crate) call: CheckedCall,
    pub(crate) ctx: Context,
}

impl Next {
    /// The attempt's context.
    pub fn context(&self) -> &Context {
        &self.ctx
    }

    /// Runs the later hooks and then the tool.
    ///
    /// # Errors
    ///
    /// Whatever they return.
    pub async fn run(self) -> Result<ToolOutput, ToolError> {
        let hooks = self.hooks.clone();
        match hooks.get(self.position) {
            Some(hook) => {
                hook(
                    self.call.clone(),
                    Self {
                        position: self.position + 1,
                        ..self
                    },
                )
                .await
            }
            None => self.tool.start(self.call.arguments(), &self.ctx).await,
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next")
            .field("tool", &self.tool)
            .finish_non_exhaustive()
    }
}
