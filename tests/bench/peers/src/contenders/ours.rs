use tooldef::{ToolManager, tool};

use crate::workload::Order;

/// Add two integers.
#[tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Return the orders.
#[tool]
async fn echo(orders: Vec<Order>) -> Vec<Order> {
    orders
}

/// With default settings: validation, repair, panic catching and the timeout are all on.
pub fn manager() -> ToolManager {
    ToolManager::builder().discover_in(module_path!()).build().unwrap()
}

impl super::Library for ToolManager {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        read(ToolManager::call(self, tool, arguments).await.text());
    }
}
