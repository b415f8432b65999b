use std::sync::Arc;

use super::ToolManagerBuilder;
use crate::guard::{
    After, Approver, Around, Before, CheckedCall, DynApprover, Next, Redactor, Verdict,
};
use crate::tool::{ToolError, ToolOutput, ToolResult};

/// The manager's guards and rules.
#[derive(Default)]
pub(super) struct Safety {
    pub(super) before: Vec<Before>,
    pub(super) after: Vec<After>,
    pub(super) around: Arc<[Arc<Around>]>,
    pub(super) rules: Vec<Rule>,
    pub(super) approver: Option<Arc<dyn DynApprover>>,
    pub(super) ask_for_grants: bool,
    pub(super) redactor: Option<Redactor>,
}

pub(super) struct Rule {
    pub(super) message: String,
    pub(super) applies: Box<dyn Fn(&CheckedCall) -> bool + Send + Sync>,
}

impl Safety {
    /// Whether anything here looks at every call.
    pub(super) fn sees_every_call(&self) -> bool {
        !(self.before.is_empty()
            && self.after.is_empty()
            && self.around.is_empty()
            && self.rules.is_empty())
    }
}

/// # Guards and approval
///
/// The [`guard`](crate::guard) module has an example.
impl ToolManagerBuilder {
    /// Adds a guard that passes, blocks or rewrites each call before it runs.
    ///
    /// Guards are asked in the order added. After a rewrite, those that had passed are asked again,
    /// so that they have seen the arguments that run. A guard that has rewritten is not.
    pub fn before<Fut>(mut self, guard: impl Fn(CheckedCall) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Result<Verdict, ToolError>> + Send + 'static,
    {
        self.settings
            .safety
            .before
            .push(Box::new(move |call| Box::pin(guard(call))));
        self
    }

    /// Adds a guard that passes, withholds or rewrites the result of each call that ran, errors included.
    pub fn after<Fut>(
        mut self,
        guard: impl Fn(CheckedCall, ToolResult) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<Verdict, ToolError>> + Send + 'static,
    {
        self.settings
            .safety
            .after
            .push(Box::new(move |call, result| Box::pin(guard(call, result))));
        self
    }

    /// Wraps each attempt, inside its timeout. The first hook added is the outermost.
    ///
    /// ```
    /// # use tooldef::ToolManager;
    /// let builder = ToolManager::builder().around(|call, next| async move {
    ///     let started = std::time::Instant::now();
    ///     let outcome = next.run().await;
    ///     println!("{} took {:?}", call.name(), started.elapsed());
    ///     outcome
    /// });
    /// ```
    pub fn around<Fut>(
        mut self,
        hook: impl Fn(CheckedCall, Next) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        let hook: Arc<Around> = Arc::new(move |call, next| Box::pin(hook(call, next)));
        let hooks = &mut self.settings.safety.around;
        *hooks = hooks.iter().cloned().chain([hook]).collect();
        self
    }

    /// Makes every call for which `applies` holds need approval.
    ///
    /// In `question`, `{name}` stands for that argument, `{tool}` for the tool's name and
    /// `{arguments}` for the whole object.
    pub fn confirm_if(
        mut self,
        question: impl Into<String>,
        applies: impl Fn(&CheckedCall) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.settings.safety.rules.push(Rule {
            message: question.into(),
            applies: Box::new(applies),
        });
        self
    }

    /// Who answers when a call needs approval. With none, such calls are denied.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.settings.safety.approver = Some(Arc::new(approver));
        self
    }

    /// Whether a missing grant is put to the approver. By default the call is simply denied.
    pub fn ask_for_grants(mut self, ask: bool) -> Self {
        self.settings.safety.ask_for_grants = ask;
        self
    }

    /// Takes secrets out of every result, error, event and span.
    pub fn redact(mut self, redactor: Redactor) -> Self {
        self.settings.safety.redactor = Some(redactor);
        self
    }
}
