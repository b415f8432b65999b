use llm_tool::{ToolContext, ToolError, ToolRegistry, llm_tool};

use crate::workload::Order;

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

pub struct LlmTool(ToolRegistry, ToolContext);

impl LlmTool {
    pub fn new() -> Self {
        Self(ToolRegistry::new().with_tool(Add).with_tool(Echo), ToolContext::new())
    }
}

impl super::Library for LlmTool {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        read(self.0.dispatch_str(tool, arguments, &self.1).await.unwrap().content());
    }
}
