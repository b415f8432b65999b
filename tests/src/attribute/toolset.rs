//! `#[toolset]`: methods as tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use tooldef::{Context, ErrorKind, ToolCall, ToolManager, Toolset, tool, toolset};

use super::{call, manager, schema, text};

#[derive(Default)]
struct Counter(AtomicU32);

#[toolset]
impl Counter {
    /// Count.
    #[tool(alias = "more")]
    async fn add(&self, #[arg(default = 1)] by: u32) -> u32 {
        self.0.fetch_add(by, SeqCst) + by
    }

    /// Read, on the blocking pool.
    #[tool(read_only)]
    fn total(self: Arc<Self>) -> u32 {
        self.load()
    }

    fn load(&self) -> u32 {
        self.0.load(SeqCst)
    }
}

#[tokio::test]
async fn two_instances_keep_their_own_state_under_two_prefixes() {
    let goats = Arc::new(Counter::default());
    let builder = ToolManager::builder().toolset(Counter::default().prefixed("sheep"));
    let tools = builder
        .toolset(goats.clone().prefixed("goats"))
        .build()
        .unwrap();

    let names: Vec<_> = tools
        .list()
        .iter()
        .map(|spec| spec.name().to_owned())
        .collect();
    assert_eq!(names.len(), 4, "{names:?}");
    assert_eq!(tools.call("sheep_add", "{}").await.text(), "1");
    assert_eq!(tools.call("goats_more", r#"{"by":5}"#).await.text(), "5");
    assert_eq!(tools.call("sheep_total", "{}").await.text(), "1");
    assert_eq!(goats.load(), 5);
}

#[test]
fn a_duplicate_names_the_line_of_its_method() {
    let builder = ToolManager::builder()
        .toolset(Counter::default())
        .toolset(Counter::default());
    let error = builder.build().unwrap_err().to_string();
    let line = |needle| {
        include_str!("toolset.rs")
            .lines()
            .position(|line| line.contains(needle))
            .unwrap()
            + 1
    };
    for method in ["async fn add", "fn total"] {
        assert!(
            error.contains(&format!("toolset.rs:{}", line(method))),
            "{error}"
        );
    }
}

struct Greeting(&'static str);

/// Greet.
#[tool(register = false)]
async fn greet(
    #[state] greeting: &Greeting,
    name: &str,
    #[context] ctx: &Context,
    #[state] mark: char,
) -> String {
    format!(
        "{} {name}{mark} {} {:?}",
        greeting.0,
        ctx.attempt(),
        ctx.caller()
    )
}

#[tokio::test]
async fn state_and_context_are_injected_and_hidden() {
    assert_eq!(
        schema(GreetTool)["properties"],
        json!({"name": {"type": "string"}})
    );

    let tools = ToolManager::builder()
        .tool(GreetTool)
        .state(Greeting("Hei"))
        .state('!')
        .build()
        .unwrap();
    let chat = tools.conversation().with_caller("ada");
    assert_eq!(
        chat.call("greet", r#"{"name":"Bo"}"#).await.text(),
        r#"Hei Bo! 1 Some("ada")"#
    );
    assert!(
        chat.call("greet", r#"{"name":"Bo","mark":"?"}"#)
            .await
            .is_error()
    );
    assert_eq!(
        greet(&Greeting("Hi"), "Bo", &Context::detached(), '.').await,
        "Hi Bo. 1 None"
    );
}

#[test]
fn missing_state_fails_the_build_by_name() {
    let error = super::setup_error(GreetTool);
    assert!(
        error.contains("Greeting") && error.contains("`char`"),
        "{error}"
    );
}

#[tokio::test]
async fn a_sync_function_runs_off_the_async_thread() {
    /// Say where.
    #[tool(register = false)]
    fn place(label: &str, #[context] ctx: Context) -> String {
        format!(
            "{label} {} {:?}",
            ctx.tool_name(),
            std::thread::current().id()
        )
    }

    /// Panic.
    #[tool(register = false)]
    fn explode() {
        panic!("expected by this test")
    }

    let answer = text(PlaceTool, r#"{"label":"in"}"#).await;
    assert!(
        answer.starts_with("in place ")
            && !answer.ends_with(&format!("{:?}", std::thread::current().id()))
    );
    assert_eq!(
        call(ExplodeTool, "{}").await.error_kind(),
        Some(ErrorKind::Panicked)
    );
}

#[tokio::test(start_paused = true)]
async fn timeouts_and_concurrency_apply() {
    /// Wait.
    #[tool(timeout = "1.5s", concurrency = 1, register = false)]
    async fn brief(ms: u64) {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }

    /// Wait.
    #[tool(timeout = "none", register = false)]
    async fn endless() {
        tokio::time::sleep(Duration::from_secs(86_400)).await;
    }

    let start = tokio::time::Instant::now();
    let calls = [1400, 1600].map(|ms| ToolCall::new("brief", json!({ "ms": ms }).to_string()));
    let results = manager(BriefTool).call_batch(calls).await;
    assert_eq!(
        [results[0].error_kind(), results[1].error_kind()],
        [None, Some(ErrorKind::TimedOut)]
    );
    assert_eq!(start.elapsed(), Duration::from_millis(2900));
    assert!(!call(EndlessTool, "{}").await.is_error());
}
