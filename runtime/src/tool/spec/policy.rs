//! What a tool does to the world, who may call it, and how its calls are run.

use std::time::Duration;

use super::hook::Hook;
use crate::tool::{Arguments, Context, Rate, RetryPolicy, ToolError};

type VisibleIf = dyn Fn(&Context) -> bool + Send + Sync;
type ConfirmIf = dyn Fn(Arguments<'_>, &Context) -> Result<bool, ToolError> + Send + Sync;

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    pub(crate) destructive: bool,
    pub(crate) sequential: bool,
    pub(crate) background: bool,
    pub(crate) external: bool,
    pub(crate) remote: bool,

    pub(crate) visible_if: Vec<Hook<VisibleIf>>,
    pub(crate) grant: Option<String>,
    pub(crate) confirm: bool,
    /// Narrows `confirm` to some calls.
    pub(crate) confirm_if: Option<Hook<ConfirmIf>>,
    /// The template of what the approver is asked.
    pub(crate) question: Option<String>,

    /// `None` takes the manager's; `Some(None)` is no timeout.
    pub(crate) timeout: Option<Option<Duration>>,
    pub(crate) attempts: Option<u32>,
    pub(crate) retry: Option<RetryPolicy>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate: Option<Rate>,
}
