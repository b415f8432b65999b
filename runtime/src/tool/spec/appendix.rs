//! The part of a description that depends on which other tools are offered.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::ToolSpec;

type Write = dyn Fn(&[Arc<ToolSpec>]) -> String + Send + Sync;

#[derive(Clone)]
pub(super) struct Appendix(Arc<Write>);

/// The spec that was last offered. While the text stays the same, so do its rendered definitions.
#[derive(Default)]
struct Latest(Mutex<Option<Arc<ToolSpec>>>);

impl ToolSpec {
    /// Ends the description with a paragraph written from the other tools that a conversation is
    /// offered. It is for a tool that calls them, and follows views, hidden tools and additions.
    ///
    /// `write` runs whenever the tools are listed for a model. Empty text adds nothing.
    ///
    /// ```
    /// # use tooldef::{DynamicTool, ToolManager};
    /// # let tool = |name| DynamicTool::text(name, "A tool.", |text, _| async move { Ok(text) });
    /// let tools = ToolManager::builder()
    ///     .tool(tool("plan"))
    ///     .tool(tool("search"))
    ///     .configure("plan", |spec| spec.with_appendix(|others| format!("Steps may use {} more.", others.len())))
    ///     .build()?;
    /// assert_eq!(tools.conversation().offered()?[0].description(), "A tool.\n\nSteps may use 1 more.");
    /// # Ok::<(), tooldef::SetupError>(())
    /// ```
    pub fn with_appendix(
        self,
        write: impl Fn(&[Arc<ToolSpec>]) -> String + Send + Sync + 'static,
    ) -> Self {
        self.edit(|spec| spec.appendix = Some(Appendix(Arc::new(write))))
    }

    pub(crate) fn has_appendix(&self) -> bool {
        self.appendix.is_some()
    }

    /// This spec as it is offered beside `others`.
    pub(crate) fn appended(self: &Arc<Self>, others: &[Arc<Self>]) -> Arc<Self> {
        let text = self.appendix.as_ref().map(|appendix| appendix.0(others));
        let Some(text) = text.filter(|text| !text.is_empty()) else {
            return self.clone();
        };
        let description = format!("{}\n\n{text}", self.description);
        let latest = self.memo::<Latest>();
        let mut latest = latest.0.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|spec| spec.description != description);
        let whole = |spec: &mut Self| (spec.description, spec.appendix) = (description, None);
        latest
            .get_or_insert_with(|| Arc::new(Self::clone(self).edit(whole)))
            .clone()
    }
}

impl fmt::Debug for Appendix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
