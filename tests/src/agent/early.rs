//! Early start. The clock is paused, so a model's silence lets every task run as far as it can.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use tooldef::agent::{Agent, Run, RunEvent, Stop};
use tooldef::event::EventKind;
use tooldef::guard::{Decision, Verdict};
use tooldef::model::{Model, ModelError, ModelErrorKind, Request, Update};
use tooldef::{Answers, DynamicTool, Format, Limits, ToolManager, ToolManagerBuilder, Turn};

use super::{INPUT, Log};

/// Streams its responses, and writes `end` in the log as each ends. A `null` event is a retry.
struct Streaming(Format, Mutex<VecDeque<Vec<Value>>>, Log);

impl Model for Streaming {
    fn format(&self) -> Format {
        self.0
    }

    async fn complete(&self, request: Request) -> Result<Turn, ModelError> {
        let failure = || ModelError::new(ModelErrorKind::Connection, "broken");
        let events = self.1.lock().unwrap().pop_front().ok_or_else(failure)?;
        let mut assembler = self.0.assembler()?;
        for event in events {
            if event.is_null() {
                request.report(Update::Retry(failure(), Duration::ZERO));
                assembler = self.0.assembler()?;
                continue;
            }
            for delta in assembler.push_event(&event)? {
                request.report(Update::Delta(delta));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.2.0.lock().unwrap().push("end".into());
        Ok(assembler.finish()?)
    }
}

/// A Chat Completions response, with the arguments a character at a time.
fn response(calls: &[(&str, &str)], reason: &str) -> Vec<Value> {
    let piece = |call: Value| json!({"id": "r", "choices": [{"delta": {"tool_calls": [call]}}]});
    let mut events = Vec::new();
    for (index, (name, arguments)) in calls.iter().enumerate() {
        events.push(piece(
            json!({"index": index, "id": format!("call_{index}"), "function": {"name": name}}),
        ));
        events.extend(
            arguments
                .chars()
                .map(|text| piece(json!({"index": index, "function": {"arguments": text}}))),
        );
    }
    events.push(json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
    events
}

fn answer() -> Vec<Value> {
    vec![json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]})]
}

fn tools(log: &Log) -> ToolManagerBuilder {
    let read = |name| log.tool(name).map_spec(|spec| spec.with_read_only(true));
    ToolManager::builder()
        .tool(read("read"))
        .tool(read("alone").map_spec(|spec| spec.with_sequential(true)))
        .tool(read("secret").map_spec(|spec| spec.with_confirmation(true)))
        .tool(log.tool("write"))
}

fn agent(
    format: Format,
    script: Vec<Vec<Value>>,
    tools: ToolManagerBuilder,
    log: &Log,
) -> tooldef::agent::AgentBuilder {
    let model = Streaming(format, Mutex::new(script.into()), log.clone());
    Agent::builder(model)
        .manager(tools.build().unwrap())
        .early_start(true)
}

/// Runs a response with and without early start, holds the histories equal, and gives what ran when with it.
async fn order(
    format: Format,
    events: Vec<Value>,
    tools: fn(&Log) -> ToolManagerBuilder,
) -> String {
    let run = async |early| -> (Run, Log) {
        let log = Log::default();
        let agent = agent(format, vec![events.clone()], tools(&log), &log).early_start(early);
        (
            agent
                .build()
                .unwrap()
                .run("Go.")
                .await
                .unwrap_err()
                .into_run(),
            log,
        )
    };
    let ((late, late_log), (early, log)) = (run(false).await, run(true).await);
    assert_eq!(early.history(), late.history());
    assert_eq!((early.steps().len(), &*late_log.runs()[0]), (1, "end"));
    log.runs().join(" ")
}

#[tokio::test(start_paused = true)]
async fn reads_begin_before_the_turn_ends_and_never_overtake_a_call_that_waits() {
    let tricky = r#"{"input": "}\\\"{"}"#;
    for (names, expected) in [
        (&["read", "read", "write"][..], "read read end write"),
        (&["read", "write", "read"], "read end write read"),
        (&["alone", "read"], "end alone read"),
        (&["secret", "read"], "end read"),
        (&["unknown", "read"], "end read"),
    ] {
        let calls: Vec<_> = names.iter().map(|name| (*name, tricky)).collect();
        assert_eq!(
            order(Format::OPENAI, response(&calls, "tool_calls"), tools).await,
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_cut_off_or_changed_is_dropped() {
    let cut = response(&[("read", INPUT), ("read", INPUT)], "length");
    assert_eq!(order(Format::OPENAI, cut, tools).await, "read read end");

    let mut retried = response(&[("read", r#"{"input":"void"}"#)], "tool_calls");
    retried.push(Value::Null);
    retried.extend(response(&[("read", INPUT)], "tool_calls"));
    assert_eq!(order(Format::OPENAI, retried, tools).await, "read read end");

    let changed = response(&[("read", r#"{"input":"x"}, "more": 1}"#)], "tool_calls");
    assert!(
        order(Format::OPENAI, changed, tools)
            .await
            .starts_with("read end")
    );
}

#[tokio::test(start_paused = true)]
async fn an_early_call_runs_once_in_every_spelling() {
    let events = vec![
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "t", "name": "read", "input": {}}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": "{ \"input\": \"\\u0078\" }"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ];
    assert_eq!(order(Format::ANTHROPIC, events, tools).await, "read end");
    let events = response(&[("read", INPUT)], "tool_calls");
    assert_eq!(
        order(Format::OPENAI_STRICT, events, tools).await,
        "read end"
    );
}

#[tokio::test(start_paused = true)]
async fn guards_and_limits_hold_for_early_calls() {
    let events = || response(&[("read", INPUT); 3], "tool_calls");
    let guarded = |log: &Log| tools(log).before(|_| async { Ok(Verdict::block("No.")) });
    assert_eq!(order(Format::OPENAI, events(), guarded).await, "end");
    let limited = |log: &Log| tools(log).limits(Limits::new().batch_calls(2));
    assert_eq!(
        order(Format::OPENAI, events(), limited).await,
        "read read end"
    );

    let log = Log::default();
    let agent = agent(Format::OPENAI, vec![events()], tools(&log), &log).max_calls(1);
    let run = agent.build().unwrap().run("Go.").await.unwrap();
    assert_eq!(
        (run.stop(), log.runs().join(" ")),
        (Stop::CallLimit, "read end".into())
    );
}

#[tokio::test(start_paused = true)]
async fn an_early_call_can_pause_its_run() {
    let log = Log::default();
    let asks = DynamicTool::text("asks", "Asks.", |input, ctx| async move {
        ctx.confirm("Sure?").await?;
        Ok(input)
    });
    let tools = tools(&log).tool(asks.map_spec(|spec| spec.with_read_only(true)));
    let script = vec![
        response(&[("asks", INPUT), ("read", INPUT)], "tool_calls"),
        answer(),
    ];
    let agent = agent(Format::OPENAI, script, tools, &log).build().unwrap();
    let run = agent.run("Go.").pausable().await.unwrap();
    let answers = Answers::new().decide("call_0", Decision::approve());
    let run = agent.resume(run.paused().unwrap(), answers).await.unwrap();
    assert_eq!(
        (run.steps()[0].results()[0].text(), log.runs().join(" ")),
        ("x", "read end end".into())
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_is_stopped_and_reported_when_its_model_fails() {
    let log = Log::default();
    let hangs = DynamicTool::text("hangs", "Hangs.", |_, _| std::future::pending());
    let tools =
        tools(&log).tool(hangs.map_spec(|spec| spec.with_read_only(true).with_timeout(None)));
    let mut events = response(&[("hangs", INPUT)], "tool_calls");
    events.push(json!({"error": {"message": "overloaded"}}));
    let agent = agent(Format::OPENAI, vec![events], tools, &log)
        .build()
        .unwrap();
    let (mut events, mut seen) = (agent.run("Go.").watch(), Vec::new());
    while let Some(event) = events.next().await {
        match event {
            RunEvent::Tool(event) => seen.push(matches!(event.kind(), EventKind::End(_))),
            RunEvent::End(run) => assert!(run.unwrap_err().run().steps().is_empty()),
            _ => {}
        }
    }
    assert_eq!(seen, [false, true]);
}
