//! How a failure reaches the model and the program.

use std::io;

use serde_json::json;
use tooldef::{
    DynamicTool, ErrorKind, Media, Status, ToolCall, ToolError, ToolManager, ToolManagerBuilder,
    ToolOutput,
};

use super::support::*;

fn failing() -> ToolManagerBuilder {
    ToolManager::builder()
        .tool(dynamic("ordinary", |_, _| async {
            Err(io::Error::other("disk 3 is full").into())
        }))
        .tool(dynamic("written", |_, _| async {
            Err(ToolError::new("No such city.").with_source("row 7"))
        }))
}

#[tokio::test]
async fn an_errors_text_reaches_the_model_and_its_cause_does_not() {
    let results = failing()
        .build()
        .unwrap()
        .call_batch(calls(["ordinary", "written"]))
        .await;
    assert_eq!(texts(&results), ["disk 3 is full", "No such city."]);
    assert!(
        results[0]
            .error()
            .unwrap()
            .downcast_ref::<io::Error>()
            .is_some()
    );
    assert_eq!(
        results[1].error().unwrap().source().unwrap().to_string(),
        "row 7"
    );
}

#[tokio::test]
async fn masking_hides_ordinary_errors_from_the_model_alone() {
    let masked = "The tool failed with an internal error.";
    let cases = [
        (failing().mask_errors(), masked),
        (
            failing().map_errors(|error| format!("E{}", error.message().len())),
            "E14",
        ),
        (failing().map_errors(|_| panic!("a bad mapping")), masked),
    ];
    for (builder, text) in cases {
        let results = builder
            .build()
            .unwrap()
            .call_batch(calls(["ordinary", "written"]))
            .await;
        assert_eq!(texts(&results), [text, "No such city."]);
        assert_eq!(results[0].error().unwrap().message(), "disk 3 is full");
    }
}

#[tokio::test]
async fn a_panic_is_caught_wherever_it_happens_and_its_text_stays_with_the_host() {
    let tools = ToolManager::builder()
        .tool(dynamic("making", |_, _| -> std::future::Ready<_> {
            panic!("password")
        }))
        .tool(dynamic("polling", |_, _| async { panic!("password") }))
        .tool(dynamic("later", |_, _| async {
            tokio::task::yield_now().await;
            panic!("{}", String::from("password"))
        }))
        .tool(dynamic("blocking", |_, ctx| async move {
            ctx.blocking(|_| panic!("password")).await
        }))
        .build()
        .unwrap();
    for result in tools
        .call_batch(calls(["making", "polling", "later", "blocking"]))
        .await
    {
        assert_ended(&result, Status::Interrupted, ErrorKind::Panicked);
        assert!(!result.text().contains("password"));
        assert_eq!(
            result.error().unwrap().source().unwrap().to_string(),
            "password"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_drop_of_a_timed_out_tool_is_caught() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }

    let hangs = dynamic("hangs", |_, _| async {
        let _bomb = Bomb;
        std::future::pending().await
    });
    let result = ToolManager::builder()
        .tool(hangs)
        .build()
        .unwrap()
        .call("hangs", "{}")
        .await;
    assert_ended(&result, Status::Interrupted, ErrorKind::TimedOut);
}

#[tokio::test]
async fn a_result_carries_all_that_the_tool_gave() {
    let chart = DynamicTool::new(
        "chart",
        "Draw.",
        json!({"type": "object"}),
        |_: serde_json::Value, _| async {
            let output = ToolOutput::from(json!({"points": 2}));
            Ok(output
                .with_media(Media::new("image/png", [1, 2]))
                .with_metadata("cost", 3))
        },
    );
    let tools = ToolManager::builder().tool(chart.unwrap()).build().unwrap();
    let result = tools
        .call_batch([ToolCall::new("chart", "{}").with_id("c1")])
        .await
        .remove(0);
    assert_eq!(
        (result.id(), result.status(), result.attempts()),
        ("c1", Status::Succeeded, 1)
    );
    assert_eq!(
        (result.text(), result.value()),
        (r#"{"points":2}"#, Some(json!({"points": 2})))
    );
    assert_eq!(
        (result.media()[0].bytes(), &result.metadata()["cost"]),
        (&[1, 2][..], &json!(3))
    );
}

#[tokio::test]
async fn invalid_or_cut_off_arguments_never_reach_the_function() {
    let (builder, log) = shop();
    let sent = [
        ToolCall::new("refund", amount(1001)),
        ToolCall::new("refund", amount(5)).with_cut_off("length"),
    ];
    for result in builder.build().unwrap().call_batch(sent).await {
        assert_refused(&result, ErrorKind::InvalidArguments);
        assert_says(&result, "not run");
    }
    assert!(log.is_empty());
}

#[tokio::test]
async fn what_follows_an_errors_text_is_a_sentence_of_its_own() {
    for message in ["connection lost", "connection lost."] {
        let send = dynamic("send", move |_, _| async move {
            Err(ToolError::interrupted(message))
        });
        let tools = ToolManager::builder().tool(send).build().unwrap();
        assert_says(
            &tools.call("send", "{}").await,
            "connection lost. It may have taken effect",
        );
    }
}
