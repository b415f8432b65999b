//! What listeners hear of a call.

use std::io::{self, Write};
use std::sync::mpsc;

use serde_json::Value;
use tokio::time::timeout;
use tooldef::event::{Console, Event, EventKind, Events};
use tooldef::guard::Decision;
use tooldef::testing::Recorder;
use tooldef::{
    DynamicTool, Limits, Progress, RetryPolicy, ToolCall, ToolError, ToolManager,
    ToolManagerBuilder,
};

use super::support::*;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn drain(events: &mut Events) -> Vec<Event> {
    std::iter::from_fn(|| events.try_next()).collect()
}

fn outline(events: &mut Events) -> Vec<&'static str> {
    let word = |event: &Event| match event.kind() {
        EventKind::Start => "start",
        EventKind::End(result) => result.status().as_str(),
        other => panic!("{other:?}"),
    };
    drain(events).iter().map(word).collect()
}

/// A tool whose call has every kind of event.
fn eventful() -> ToolManagerBuilder {
    let copy = dynamic("copy", |_, ctx| async move {
        if ctx.attempt() == 1 {
            return Err(ToolError::transient("busy"));
        }
        ctx.progress(Progress::new(1).with_total(2).with_message("half"));
        Ok("Copied\u{1b}[2J\nall.".to_owned())
    });
    ToolManager::builder()
        .tool(copy.map_spec(|spec| spec.with_confirmation(true)))
        .retry(RetryPolicy::new().jitter(false))
        .approver(|_| async { Ok(Decision::approve()) })
}

#[tokio::test(start_paused = true)]
async fn each_event_names_its_call() {
    let tools = eventful().build().unwrap();
    let mut events = tools.events();
    let before = std::time::SystemTime::now();
    _ = tools
        .conversation()
        .with_caller("a")
        .call_batch([ToolCall::new("COPY", r#"{"n":1}"#).with_id("c1")])
        .await;
    let events = drain(&mut events);
    assert_eq!(events.len(), 6);
    for event in &events {
        assert_eq!(
            (
                event.call_id(),
                event.tool(),
                event.caller(),
                event.arguments()
            ),
            ("c1", "copy", Some("a"), r#"{"n":1}"#)
        );
        assert!(event.time() >= before);
    }
    assert_eq!(events[5].result().unwrap().attempts(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_console_prints_in_full_or_brief_with_control_characters_escaped() {
    let (full, brief) = (Log::default(), Log::default());
    let builder = eventful()
        .subscriber(Console::full().to(full.clone()))
        .subscriber(Console::brief().to(brief.clone()));
    let tools = builder.build().unwrap();
    _ = tools
        .call_batch([ToolCall::new("copy", "{}").with_id("c1")])
        .await;
    tools.flush_events().await;
    assert_eq!(
        full.take(),
        [
            "[c1] copy called with {}\n",
            "[c1] copy needs approval: Run copy?\n",
            "[c1] copy approved\n",
            "[c1] copy attempt 1 failed, next in 200.0ms: busy\n",
            "[c1] copy at 1 of 2: half\n",
            "[c1] copy succeeded in 200.0ms: Copied\\u{1b}[2J\\nall.\n",
        ]
    );
    assert_eq!(brief.take(), ["✓ copy {} → Copied\\u{1b}[2J\\nall.\n"]);

    let cut = ToolCall::new("copy", "{").with_id("c2");
    let text = tools.call_batch([cut]).await[0].text().replace('\n', "\\n");
    tools.flush_events().await;
    assert_eq!(full.take()[1], format!("[c2] copy not run: {text}\n"));
}

#[tokio::test(start_paused = true)]
async fn a_start_has_one_end_however_the_call_ends() {
    let tools = shop()
        .0
        .tool(dynamic("panics", |_, _| async { panic!("boom") }))
        .build()
        .unwrap();
    let mut events = tools.events();
    for (name, status) in [
        ("panics", "interrupted"),
        ("nobody", "not_run"),
        ("refund", "not_run"),
        ("nap", "succeeded"),
    ] {
        _ = tools.call(name, "{}").await;
        assert_eq!(outline(&mut events), ["start", status]);
    }
    assert!(timeout(SECOND / 2, tools.call("nap", "{}")).await.is_err());
    assert_eq!(outline(&mut events), ["start", "interrupted"]);
}

#[tokio::test]
async fn a_stuck_or_panicking_subscriber_harms_no_call_and_misses_whole_calls() {
    let (release, stuck) = mpsc::channel::<()>();
    let log = Log::default();
    let seen = log.clone();
    let tools = ToolManager::builder()
        .tool(named("ping"))
        .limits(Limits::new().queued_events(5))
        .subscriber(|_: &Event| panic!("a bad subscriber"))
        .subscriber(move |event: &Event| {
            _ = stuck.recv();
            seen.push(if event.result().is_some() {
                "end"
            } else {
                "start"
            });
        })
        .build()
        .unwrap();
    let mut unread = tools.events();
    for _ in 0..50 {
        assert_eq!(tools.call("ping", "{}").await.text(), "ping");
    }
    drop(release);
    tools.flush_events().await;
    let seen = log.take();
    assert!(
        (6..=8).contains(&seen.len()) && seen.chunks(2).all(|pair| pair == ["start", "end"]),
        "{seen:?}"
    );
    assert_eq!((drain(&mut unread).len(), unread.missed()), (6, 47));
}

#[tokio::test]
async fn a_conversation_hears_its_own_calls_and_those_nested_in_them() {
    let outer = dynamic("outer", |_, ctx| async move {
        Ok(ctx.call("ping", "{}").await.text().to_owned())
    });
    let tools = ToolManager::builder()
        .tool(outer)
        .tool(named("ping"))
        .build()
        .unwrap();
    let (chat, mut events) = tools.conversation().with_events();
    _ = tools.call("ping", "{}").await;
    _ = chat
        .call_batch([ToolCall::new("outer", "{}").with_id("c1")])
        .await;
    let events = drain(&mut events);
    let heard: Vec<_> = events
        .iter()
        .map(|event| (event.tool(), event.parent_id()))
        .collect();
    assert_eq!(
        heard,
        [
            ("outer", None),
            ("ping", Some("c1")),
            ("ping", Some("c1")),
            ("outer", None)
        ]
    );
}

#[tokio::test]
async fn a_stub_keeps_the_schema_and_the_recorder_sees_every_call() {
    let echo = DynamicTool::text("echo", "Echo.", |text, _| async move { Ok(text) });
    let builder = ToolManager::builder().tool(RefundTool).tool(echo);
    let tools = builder
        .stub("refund", |arguments: Value, _| async move {
            Ok(arguments["currency"].to_string())
        })
        .build()
        .unwrap();
    let mut recorder = Recorder::new(&tools);
    assert_eq!(tools.call("refund", &amount(1)).await.text(), "\"EUR\"");
    assert!(tools.call("refund", &amount(5000)).await.is_error());
    assert_eq!(
        recorder
            .calls()
            .iter()
            .map(Event::arguments)
            .collect::<Vec<_>>(),
        [amount(1), amount(5000)]
    );
}
