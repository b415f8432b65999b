//! Calls tools as a model does.

use serde_json::{Value, json};
use tooldef::{Context, ErrorKind, ToolError, ToolManager, Toolset, tool};

/// Calls a tool as code mode does.
#[tool(register = false, attempts = 1, timeout = "10m")]
async fn script(name: &str, sent: &str, #[context] ctx: &Context) -> Result<String, ToolError> {
    let result = ctx.call_whole(name, sent).await;
    let output = result.output().map(|output| output.as_str().to_owned());
    output.ok_or_else(|| ToolError::new(result.text()))
}

/// What a script gets from a tool: its output, or the text of an exception.
pub async fn as_script(
    tools: impl Toolset,
    name: &str,
    arguments: Value,
) -> Result<String, String> {
    let tools = ToolManager::builder().toolset(tools).tool(ScriptTool);
    let call = json!({"name": name, "sent": arguments.to_string()}).to_string();
    let result = tools.build().unwrap().call("script", &call).await;
    let output = result.output().map(|output| output.as_str().to_owned());
    output.ok_or_else(|| result.text().to_owned())
}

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
