//! A toolset in several blocks, keys for a whole block, and typed calls of methods.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tooldef::{
    AnyTool, Context, Conversation, DynamicTool, ErrorKind, Tool, ToolManager, Toolset, TypedCall,
    tool, toolset,
};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Shop<T = u32> {
    stock: T,
}

#[toolset(parts = [billing, admin])]
impl<T: Copy + Into<u32>> Shop<T> {
    /// Count.
    #[tool(args_struct = CountArgs)]
    async fn count(&self, plus: u32) -> u32 {
        self.stock.into() + plus
    }
}

mod billing {
    use tooldef::{tool, toolset};

    #[toolset(part = billing, read_only, tags = "money", grant = "till", sequential)]
    impl<T> super::Shop<T> {
        /// Price.
        #[tool(tags = "public")]
        async fn price(&self) {}

        /// Empty the till.
        #[tool(destructive, grant = "safe", concurrency = 2)]
        async fn empty(&self) {}

        /// Tip.
        #[tool(read_only = false)]
        fn tip(&self) {}
    }
}

#[toolset(part = admin, confirm = "Really {tool}?")]
impl<T> Shop<T> {
    /// Close.
    #[tool]
    async fn close(&self) {}

    /// Open.
    #[tool(confirm = false)]
    async fn open(&self) {}
}

fn names(tools: &[AnyTool]) -> Vec<String> {
    tools
        .iter()
        .map(|tool| tool.spec().name().to_owned())
        .collect()
}

#[test]
fn a_set_has_the_tools_of_its_parts_and_a_part_stands_alone() {
    let shop = Arc::new(Shop { stock: 1_u8 });
    assert_eq!(
        names(&shop.clone().into_tools()),
        ["count", "price", "empty", "tip", "close", "open"]
    );
    assert_eq!(names(&shop.admin()), ["close", "open"]);
}

#[test]
fn a_blocks_keys_reach_its_own_methods_unless_they_say_otherwise() {
    let tools = Shop { stock: 1_u8 }.into_tools();
    let [count, price, empty, tip, close, open] = [0, 1, 2, 3, 4, 5].map(|at| tools[at].spec());

    assert!(!count.is_read_only() && count.tags().len() == 0 && count.grant().is_none());
    assert!(price.is_read_only() && price.is_sequential() && price.grant() == Some("till"));
    assert_eq!(Vec::from_iter(price.tags()), ["money", "public"]);
    assert!(empty.is_destructive() && !empty.is_read_only() && !empty.is_sequential());
    assert_eq!(empty.grant(), Some("safe"));
    assert!(!tip.is_read_only() && tip.is_sequential());
    assert!(close.needs_confirmation() && !open.needs_confirmation());
}

#[tokio::test]
async fn a_typed_call_reaches_the_instance_that_it_names() {
    let tools = ToolManager::builder()
        .toolset(Shop { stock: 1_u8 })
        .toolset(Shop { stock: 20_u8 }.prefixed("north"))
        .build()
        .unwrap();
    let count = || CountArgs { plus: 2 };
    assert_eq!(tools.call_typed(count()).await.unwrap(), 3);
    assert_eq!(
        tools.call_typed(count().prefixed("north")).await.unwrap(),
        22
    );
}

#[tokio::test]
async fn a_methods_struct_may_mention_self_and_borrow() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Label(String);

    #[toolset]
    impl Label {
        const NAME: &str = "longer";

        /// Extend.
        #[tool(name = Self::NAME, args_struct = Extend)]
        async fn extend(&self, by: &str) -> std::io::Result<Self> {
            Ok(Self(format!("{}{by}", self.0)))
        }

        /// Read.
        #[tool(args_struct = Read)]
        async fn read(&self) -> &str {
            &self.0
        }
    }

    let tools = ToolManager::builder()
        .toolset(Label("a".into()))
        .build()
        .unwrap();
    let longer = tools.call_typed(Extend { by: "b".into() }).await;
    assert_eq!(longer.unwrap(), Label("ab".into()));
    assert_eq!(tools.call_typed(Read {}).await.unwrap(), "a");
}

#[tokio::test]
async fn a_prefixed_set_calls_its_own_tools() {
    struct Branch(&'static str);

    #[toolset]
    impl Branch {
        /// Name.
        #[tool(alias = "title", args_struct = NameArgs, visible_if = self.0 != "closed")]
        async fn name(&self) -> &str {
            self.0
        }

        /// Call.
        #[tool]
        async fn relay(
            &self,
            to: &str,
            #[context] ctx: &Context,
        ) -> Result<String, tooldef::CallError> {
            ctx.call(to, "{}").await.parse()
        }

        /// Call, typed.
        #[tool]
        async fn typed(&self, #[context] ctx: &Context) -> String {
            Conversation::of(ctx)
                .unwrap()
                .call_typed(NameArgs {})
                .await
                .unwrap()
        }

        /// Wrap.
        #[tool]
        async fn wrap(&self, #[context] ctx: &Context) -> String {
            if self.0 == "main" {
                return "core".into();
            }
            format!("({})", ctx.call("wrap", "{}").await.text())
        }
    }

    let stranger = DynamicTool::text("north_clock", "Not of the set.", |text, _| async {
        Ok(text)
    });
    let tools = ToolManager::builder()
        .toolset(Branch("main"))
        .toolset(Branch("north").prefixed("north"))
        .toolset(Branch("south").prefixed("south").prefixed("far"))
        .toolset(Branch("closed").prefixed("closed"))
        .tool(stranger)
        .build()
        .unwrap();
    let relay = async |from: &str, to: &str| tools.call(from, &format!(r#"{{"to":"{to}"}}"#)).await;

    assert_eq!(relay("relay", "name").await.text(), "main");
    assert_eq!(relay("north_relay", "name").await.text(), "north");
    assert_eq!(relay("north_relay", "title").await.text(), "north");
    assert_eq!(relay("far_south_relay", "name").await.text(), "south");
    assert_eq!(relay("far_south_relay", "south_name").await.text(), "south");
    assert_eq!(relay("far_south_relay", "north_name").await.text(), "north");
    assert_eq!(tools.call("north_typed", "{}").await.text(), "north");
    assert_eq!(tools.call("north_wrap", "{}").await.text(), "(core)");

    // Neither a tool that is only named alike nor another instance's stands in.
    for (from, to) in [("north_relay", "clock"), ("closed_relay", "name")] {
        let result = relay(from, to).await;
        let cause = result
            .error()
            .unwrap()
            .downcast_ref::<tooldef::CallError>()
            .unwrap();
        assert_eq!(
            cause.result().error_kind(),
            Some(ErrorKind::UnknownTool),
            "{from}"
        );
    }
}
