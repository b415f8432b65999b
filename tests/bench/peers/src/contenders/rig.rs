//! The tools in rig.

use rig::rig_tool;
use rig::tool::{ContextValue, ToolContext, ToolExecutionError, ToolSet};

use crate::workload::{Order, User, add_for};

#[rig_tool(description = "Add two integers.")]
async fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

#[rig_tool(description = "Return the orders.")]
async fn echo(orders: Vec<Order>) -> Result<Vec<Order>, ToolExecutionError> {
    Ok(orders)
}

impl ContextValue for User {
    const KEY: &'static str = "user";
}

#[rig_tool(description = "Add two integers for a user.")]
async fn add_mine(
    #[rig(context)] context: &mut ToolContext,
    a: i64,
    b: i64,
) -> Result<i64, ToolExecutionError> {
    let user = context.require::<User>().unwrap();
    Ok(add_for(&user, a, b).await)
}

pub struct Rig(ToolSet, ToolContext);

impl Rig {
    pub fn new() -> Self {
        let mut tools = ToolSet::default();
        tools.add_tool(Add);
        tools.add_tool(Echo);
        tools.add_tool(AddMine);
        let mut context = ToolContext::new();
        context.insert(User(1)).unwrap();
        Self(tools, context)
    }
}

impl super::Library for Rig {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        read(
            &self
                .0
                .execute(tool, arguments, &mut self.1)
                .await
                .output()
                .render(),
        );
    }
}
