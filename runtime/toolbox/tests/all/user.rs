//! Calls tools as a model does.

use serde_json::Value;
use tooldef::{ErrorKind, ToolManager, Toolset};

pub struct User(pub ToolManager);

impl User {
    pub fn of(tools: impl Toolset) -> Self {
        Self(ToolManager::builder().toolset(tools).build().unwrap())
    }

    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        let result = self.0.call(tool, &arguments.to_string()).await;
        assert!(!result.is_error(), "{arguments}: {}", result.text());
        result.text().to_owned()
    }

    pub async fn json(&self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.text(tool, arguments).await).unwrap()
    }

    /// The text of a refusal, which must contain `cause`.
    pub async fn refused(&self, tool: &str, arguments: Value, cause: &str) -> String {
        let result = self.0.call(tool, &arguments.to_string()).await;
        let (sent, text) = (arguments.to_string(), result.text());
        assert!(
            result.is_error() && text.contains(cause),
            "{sent:.300}: {text:.900}"
        );
        assert_ne!(
            result.error_kind(),
            Some(ErrorKind::Panicked),
            "{sent:.300}"
        );
        text.to_owned()
    }
}
