//! Making a manager, and calling it without a conversation.

use serde::de::DeserializeOwned;

use super::path::{Request, Scope};
use super::{Conversation, SetupError, ToolManager, ToolManagerBuilder};
use crate::tool::{CallError, ToolCall, ToolResult, TypedCall};

impl ToolManager {
    /// A manager with default settings and every `#[tool]` linked into the program, those of
    /// dependencies included. [`ToolManagerBuilder::discover_in`] is narrower.
    ///
    /// # Errors
    ///
    /// As for [`ToolManagerBuilder::build`]; finding no tool is one.
    pub fn discover() -> Result<Self, SetupError> {
        Self::builder().discover().build()
    }

    /// Starts a manager with no tools and default settings.
    pub fn builder() -> ToolManagerBuilder {
        ToolManagerBuilder::default()
    }

    /// Starts one caller's exchange with a model.
    pub fn conversation(&self) -> Conversation {
        Conversation::new(self.clone())
    }

    /// The conversation of a call that is made on the manager itself.
    pub(super) fn one_off(&self) -> Conversation {
        self.conversation().edit(|handle| handle.one_off = true)
    }

    /// Runs one call. Whatever goes wrong is in the result.
    ///
    /// Dropping the future stops the tool, unless it is blocking a thread.
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        Scope::anonymous(self).call(Request::new(name, arguments))
    }

    /// Runs calls side by side; see [`Conversation::call_batch`].
    pub async fn call_batch(&self, calls: impl IntoIterator<Item = ToolCall>) -> Vec<ToolResult> {
        self.one_off().call_batch(calls).await
    }

    /// Calls a `#[tool]` with its generated `…Args`; see [`Conversation::call_typed`].
    ///
    /// # Errors
    ///
    /// If the call does not succeed.
    pub async fn call_typed<O: DeserializeOwned>(
        &self,
        arguments: impl TypedCall<O>,
    ) -> Result<O, CallError> {
        self.one_off().call_typed(arguments).await
    }
}
