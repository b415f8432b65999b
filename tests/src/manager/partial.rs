//! Tools that return a stream, or show their output so far.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tooldef::event::EventKind;
use tooldef::guard::{Redactor, Verdict};
use tooldef::{
    Context, DynamicTool, ErrorKind, Format, Limits, Status, Tool, ToolError, ToolManager,
    ToolManagerBuilder, ToolResult, tool, toolset,
};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Sheet {
    rows: u32,
}

/// Count up.
#[tool(register = false)]
fn count(to: u32) -> impl Stream<Item = u32> {
    stream::iter(1..=to)
}

/// Say each word.
#[tool(register = false)]
fn words(text: &str) -> impl Stream<Item = &str> {
    stream::iter(text.split(' '))
}

/// Fill a sheet, and stumble at the first attempt.
#[tool(register = false)]
async fn fill(
    rows: u32,
    #[context] ctx: &Context,
) -> io::Result<impl Stream<Item = Result<Sheet, ToolError>>> {
    if rows == 0 {
        return Err(io::Error::other("No rows."));
    }
    Ok(
        stream::iter(1..=rows).map(|rows| match (rows, ctx.attempt()) {
            (2, 1) => Err(ToolError::transient("Busy.")),
            (4, _) => Err(ToolError::new("Out of paper.")),
            _ => Ok(Sheet { rows }),
        }),
    )
}

/// Never end, and never wait.
#[tool(register = false, timeout = "20ms")]
fn endless() -> BoxStream<'static, u8> {
    stream::repeat(1).boxed()
}

struct Shelf(Vec<String>);

#[toolset]
impl Shelf {
    /// List the books.
    #[tool]
    fn books(&self) -> Pin<Box<dyn Stream<Item = &String> + Send + '_>> {
        Box::pin(stream::iter(&self.0))
    }
}

fn tools() -> ToolManagerBuilder {
    let tools = ToolManager::builder().tool(CountTool).tool(WordsTool);
    tools.tool(FillTool).tool(EndlessTool)
}

/// The result, and each partial output after the number of its attempt.
async fn watch(
    tools: ToolManagerBuilder,
    name: &str,
    arguments: &str,
) -> (ToolResult, Vec<String>) {
    let (chat, mut events) = tools.build().unwrap().conversation().with_events();
    let result = chat.call(name, arguments).await;
    let partials = std::iter::from_fn(|| events.try_next()).filter_map(|event| {
        assert_eq!(event.call_id(), result.id());
        match event.kind() {
            EventKind::Partial { json, attempt, .. } => Some(format!("{attempt}:{json}")),
            _ => None,
        }
    });
    let partials = partials.collect();
    (result, partials)
}

#[tokio::test]
async fn listeners_get_each_item_and_the_model_the_last() {
    let (result, partials) = watch(tools(), "count", r#"{"to":3}"#).await;
    assert_eq!(result.text(), "3");
    assert_eq!(partials, ["1:1", "1:2", "1:3"]);

    let body = r#"{"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"words","input":{"text":"a b"}}]}"#;
    let reply = tools()
        .build()
        .unwrap()
        .respond(Format::ANTHROPIC, body)
        .await;
    assert_eq!(
        reply.unwrap().messages().last().unwrap()["content"],
        json!([{"type": "tool_result", "tool_use_id": "t1", "content": "b"}])
    );
}

#[tokio::test]
async fn a_stream_with_no_item_is_an_error() {
    let (result, _) = watch(tools(), "count", r#"{"to":0}"#).await;
    assert_eq!(result.status(), Status::Failed);
    assert_eq!(result.text(), "The tool ended without giving any output.");
}

#[tokio::test]
async fn a_method_streams_what_it_borrows() {
    let shelf = Shelf(vec!["Emma".into(), "\"Kim\"".into()]);
    let (result, partials) = watch(tools().toolset(shelf), "books", "{}").await;
    assert_eq!(result.text(), "\"Kim\"");
    assert_eq!(partials, [r#"1:"Emma""#, r#"1:"\"Kim\"""#]);
}

#[tokio::test(start_paused = true)]
async fn an_error_ends_the_attempt_and_a_retry_starts_afresh() {
    let (result, partials) = watch(tools(), "fill", r#"{"rows":2}"#).await;
    assert_eq!((result.text(), result.attempts()), (r#"{"rows":2}"#, 2));
    assert_eq!(
        partials,
        [r#"1:{"rows":1}"#, r#"2:{"rows":1}"#, r#"2:{"rows":2}"#]
    );

    let (result, partials) = watch(tools(), "fill", r#"{"rows":5}"#).await;
    assert_eq!(result.error().unwrap().message(), "Out of paper.");
    assert_eq!(partials.last().unwrap(), r#"2:{"rows":3}"#);

    let (result, _) = watch(tools(), "fill", r#"{"rows":0}"#).await;
    assert_eq!(
        (result.status(), result.text()),
        (Status::Failed, "No rows.")
    );
}

#[tokio::test(start_paused = true)]
async fn the_item_is_the_output_type() {
    let schema = FillTool.spec().output_schema().unwrap().to_value();
    assert_eq!(schema["required"], json!(["rows"]));
    let sheet = tools()
        .build()
        .unwrap()
        .call_typed(FillArgs { rows: 3 })
        .await;
    assert_eq!(sheet.unwrap(), Sheet { rows: 3 });
}

#[tokio::test]
async fn a_stream_that_never_waits_still_times_out() {
    let result = tools().build().unwrap().call("endless", "{}").await;
    assert_eq!(result.error_kind(), Some(ErrorKind::TimedOut));
}

#[tokio::test]
async fn items_are_redacted_and_bounded() {
    let tools = tools()
        .redact(Redactor::new().secret("hunter2hunter2"))
        .limits(Limits::new().partial_bytes(20));
    let text = json!({"text": format!("hunter2hunter2 {} end", "x".repeat(21))});
    let (result, partials) = watch(tools, "words", &text.to_string()).await;
    assert_eq!(result.text(), "end");
    assert_eq!(partials, [r#"1:"[redacted]""#, r#"1:"end""#]);
}

#[tokio::test]
async fn output_guards_leave_no_item_unchecked() {
    let tools = tools().after(|_, _| async { Ok(Verdict::block("Private.")) });
    let (result, partials) = watch(tools, "words", r#"{"text":"a b"}"#).await;
    assert_eq!(result.error_kind(), Some(ErrorKind::Blocked));
    assert!(partials.is_empty(), "{partials:?}");
}

#[tokio::test(start_paused = true)]
async fn a_closure_shows_its_output_through_the_context() {
    let draft = DynamicTool::text("draft", "Write.", |text, ctx| async move {
        ctx.partial(json!({"words": 1}));
        tokio::time::sleep(Duration::from_secs(1)).await;
        ctx.partial("Dear");
        Ok(text)
    });
    let (result, partials) = watch(tools().tool(draft), "draft", r#"{"input":"Done"}"#).await;
    assert_eq!(result.text(), "Done");
    assert_eq!(partials, [r#"1:{"words":1}"#, r#"1:"Dear""#]);
}
