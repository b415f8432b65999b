//! The tools in llm-tool.

use llm_tool::{ToolContext, ToolError, ToolRegistry, llm_tool};

use crate::workload::{Order, User, add_for};

/// Add two integers.
#[llm_tool]
async fn add(
    /// One term.
    a: i64,
    /// The other.
    b: i64,
) -> Result<i64, ToolError> {
    Ok(a + b)
}

/// Return the orders.
#[llm_tool]
async fn echo(
    /// The orders.
    orders: Vec<Order>,
) -> Result<Vec<Order>, ToolError> {
    Ok(orders)
}

/// Add two integers for a user.
#[llm_tool]
async fn add_mine(
    /// One term.
    a: i64,
    /// The other.
    b: i64,
    ctx: &ToolContext,
) -> Result<i64, ToolError> {
    Ok(add_for(&ctx.get_ext().unwrap(), a, b).await)
}

pub struct LlmTool(ToolRegistry, ToolContext);

impl LlmTool {
    pub fn new() -> Self {
        let context = ToolContext::new().with_conversation_id("ada");
        context.set_ext(User(1)).unwrap();
        Self(
            ToolRegistry::new()
                .with_tool(Add)
                .with_tool(Echo)
                .with_tool(AddMine),
            context,
        )
    }
}

impl super::Library for LlmTool {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        read(
            self.0
                .dispatch_str(tool, arguments, &self.1)
                .await
                .unwrap()
                .content(),
        );
    }
}
