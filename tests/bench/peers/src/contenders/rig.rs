use rig::rig_tool;
use rig::tool::{ToolContext, ToolExecutionError, ToolSet};

use crate::workload::Order;

#[rig_tool(description = "Add two integers.")]
async fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

#[rig_tool(description = "Return the orders.")]
async fn echo(orders: Vec<Order>) -> Result<Vec<Order>, ToolExecutionError> {
    Ok(orders)
}

pub struct Rig(ToolSet, ToolContext);

impl Rig {
    pub fn new() -> Self {
        let mut tools = ToolSet::default();
        tools.add_tool(Add);
        tools.add_tool(Echo);
        Self(tools, ToolContext::new())
    }
}

impl super::Library for Rig {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        read(&self.0.execute(tool, arguments, &mut self.1).await.output().render());
    }
}
