//! The tools in tooldef.

use tooldef::guard::Verdict;
use tooldef::{Conversation, Format, ToolManager, tool};

use crate::workload::{Order, User, add_for};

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

/// Add two integers for a user.
#[tool(register = false)]
async fn add_mine(a: i64, b: i64, #[value] user: &User) -> i64 {
    add_for(user, a, b).await
}

/// With default settings: validation, repair, panic catching and the timeout are all on.
pub fn manager() -> ToolManager {
    ToolManager::builder()
        .discover_in(module_path!())
        .build()
        .unwrap()
}

pub(super) struct Ours {
    plain: ToolManager,
    guarded: Conversation,
}

impl Ours {
    pub fn new() -> Self {
        let guarded = ToolManager::builder()
            .tool(AddMineTool)
            .before(|_| async { Ok(Verdict::pass()) })
            .build()
            .unwrap();
        Self {
            plain: manager(),
            guarded: guarded
                .conversation()
                .with_caller("ada")
                .with_value(User(1)),
        }
    }
}

impl super::Library for Ours {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        match tool {
            "add_mine" => read(self.guarded.call(tool, arguments).await.text()),
            _ => read(self.plain.call(tool, arguments).await.text()),
        }
    }

    async fn turn(&mut self, response: &str) -> Vec<String> {
        self.plain
            .respond(Format::OPENAI, response)
            .await
            .unwrap()
            .raw_messages()
            .collect()
    }
}
