//! Reading what was cut.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tooldef::compress::Level;
use tooldef::guard::Redactor;
use tooldef::store::{MemoryStore, Store, StoreError, StoreFuture};
use tooldef::{
    Conversation, Deferral, Format, Limits, ToolManagerBuilder, ToolOutput, ToolResult, View,
};

use super::{builder, issues};

fn aggressive(output: impl Into<ToolOutput>) -> ToolManagerBuilder {
    builder(output)
        .compression(Level::Aggressive)
        .compression_budget(1000)
}

fn handle_in(result: &ToolResult) -> Option<String> {
    Some(result.text().split_once("with the handle ")?.1[..32].to_owned())
}

async fn handle(chat: &Conversation) -> String {
    handle_in(&chat.call("get", "{}").await).unwrap()
}

async fn read(chat: &Conversation, arguments: Value) -> Result<String, String> {
    let result = chat.call("read_result", &arguments.to_string()).await;
    let text = result.text().to_owned();
    if result.is_error() {
        Err(text)
    } else {
        Ok(text)
    }
}

/// All the pages, joined. Each has at most 1,000 bytes.
async fn read_all(chat: &Conversation, handle: &str) -> String {
    let (mut whole, mut page) = (String::new(), 1);
    loop {
        match read(chat, json!({"handle": handle, "page": page})).await {
            Ok(text) => {
                assert!(
                    text.len() <= 1000 && text.starts_with(&format!("[Page {page} of ")),
                    "{text}"
                );
                whole += text.split_once('\n').unwrap().1;
            }
            Err(text) => {
                assert!(
                    text.contains(&format!("The last page is {}.", page - 1)),
                    "{text}"
                );
                return whole;
            }
        }
        page += 1;
    }
}

#[test]
fn the_tool_is_offered_from_the_first_turn_if_recovery_is_on() {
    for (builder, expected) in [
        (builder(""), false),
        (builder("").compression(Level::Normal), false),
        (builder("").recovery(true), true),
        (
            builder("").compression_for("later_*", Level::Aggressive),
            true,
        ),
        (aggressive("").recovery(false), false),
    ] {
        let tools = builder.build().unwrap();
        let narrowed = tools.view(View::new().allow(["get"])).unwrap();
        for tools in [tools.deferred(Deferral::Load).unwrap(), narrowed, tools] {
            let offered = tools.conversation().offered().unwrap();
            assert_eq!(
                offered.iter().any(|spec| spec.name() == "read_result"),
                expected
            );
        }
    }
}

#[tokio::test]
async fn the_pages_add_up_to_the_original() {
    for original in [ToolOutput::from(issues(200)), "a🦀é\n".repeat(900).into()] {
        let chat = aggressive(original.clone()).build().unwrap().conversation();
        assert_eq!(
            read_all(&chat, &handle(&chat).await).await,
            original.as_str()
        );
    }
}

#[tokio::test]
async fn a_path_picks_a_part() {
    let mut original = issues(200);
    original["a.b/c"] = json!({"": true});
    let chat = aggressive(original.clone()).build().unwrap().conversation();
    let handle = handle(&chat).await;
    let last_two = json!(original["issues"].as_array().unwrap()[198..]).to_string();
    for (path, part) in [
        ("total", "200"),
        ("issues[150].title", "Fault № 150 in the parser"),
        ("$.issues.150.id", "150"),
        ("/issues/150/id", "150"),
        ("/a.b~1c", r#"{"":true}"#),
        (r#"["a.b/c"][""]"#, "true"),
        ("issues[198:]", &last_two),
        ("issues[198:999]", &last_two),
        ("issues[9:3]", "[]"),
        // As the shortened result shows them.
        ("$value.total", "200"),
        ("$value.issues.$rows[150].id", "150"),
    ] {
        assert_eq!(
            read(&chat, json!({"handle": handle, "path": path}))
                .await
                .as_deref(),
            Ok(part),
            "{path}"
        );
    }
    for (path, cause) in [
        ("isues", r#""issues", "total""#),
        ("issues[200]", "a list of 200"),
        ("issues[-1]", "a list of 200"),
        ("issues[a:b]", "[20:40]"),
        ("issues[1", "not closed"),
        (r#"["é"#, "not closed"),
        ("total.x", "neither a list nor an object"),
    ] {
        let error = read(&chat, json!({"handle": handle, "path": path}))
            .await
            .unwrap_err();
        assert!(error.contains(cause), "{path}: {error}");
    }
    let second = read(
        &chat,
        json!({"handle": handle, "path": "issues", "page": 2}),
    )
    .await;
    assert!(second.unwrap().starts_with("[Page 2 of "));
    assert!(
        read(&chat, json!({"handle": handle, "page": 1e30}))
            .await
            .is_err()
    );
}

#[tokio::test]
async fn a_handle_works_only_for_its_caller_on_any_replica() {
    let store = Arc::new(MemoryStore::new());
    let [one, two] = [(); 2].map(|()| {
        aggressive(issues(200))
            .store(store.clone())
            .build()
            .unwrap()
    });
    let total = async |chat: &Conversation, handle: &str| {
        read(chat, json!({"handle": handle, "path": "total"})).await
    };
    let unknown = total(&one.conversation(), &"0".repeat(32)).await;
    assert!(unknown.is_err());

    let adas = handle(&one.conversation().with_caller("ada")).await;
    assert_eq!(
        total(&two.conversation().with_caller("ada"), &adas)
            .await
            .unwrap(),
        "200"
    );
    let anonymous = one.conversation();
    let nameless = handle(&anonymous).await;
    assert_eq!(total(&anonymous, &nameless).await.unwrap(), "200");
    for handle in [adas, nameless] {
        for stranger in [one.conversation().with_caller("bob"), one.conversation()] {
            assert_eq!(total(&stranger, &handle).await, unknown);
        }
        assert!(
            one.call("read_result", &json!({"handle": handle}).to_string())
                .await
                .is_error()
        );
    }
}

#[tokio::test]
async fn a_program_that_keeps_no_conversation_can_recover_too() {
    let tools = aggressive(issues(200)).build().unwrap();
    let turn = async |name: &str, input: Value| {
        let call = json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": input});
        let body = json!({"type": "message", "role": "assistant", "content": [call], "stop_reason": "tool_use"});
        tools
            .respond(Format::ANTHROPIC, &body.to_string())
            .await
            .unwrap()
            .results()[0]
            .clone()
    };
    for cut in [turn("get", json!({})).await, tools.call("get", "{}").await] {
        let arguments = json!({"handle": handle_in(&cut), "path": "total"});
        assert_eq!(turn("read_result", arguments).await.text(), "200");
    }
}

#[tokio::test]
async fn the_result_size_limit_cuts_marks_and_gives_a_handle() {
    let text = "🦀".repeat(2000);
    for recovery in [true, false] {
        let tools = builder(&*text)
            .limits(Limits::new().result_bytes(1000))
            .compression(Level::None);
        let chat = tools.recovery(recovery).build().unwrap().conversation();
        let result = chat.call("get", "{}").await;
        assert!(
            result.size() <= 1000
                && result
                    .text()
                    .contains("🦀\n[Cut here: the whole result has 8000 bytes.")
        );
        assert_eq!(result.output().unwrap().as_str(), text);
        assert_eq!(handle_in(&result).is_some(), recovery);
        if let Some(handle) = handle_in(&result) {
            assert_eq!(read_all(&chat, &handle).await, text);
            let by_path = read(&chat, json!({"handle": handle, "path": "a"})).await;
            assert!(by_path.unwrap_err().contains("not JSON"));
        }
    }
}

#[tokio::test]
async fn only_the_redacted_result_is_kept() {
    let tools =
        aggressive("opensesame1234 ".repeat(900)).redact(Redactor::new().secret("opensesame1234"));
    let tools = tools.build().unwrap();
    handle(&tools.conversation()).await;
    let keys = tools.store().keys("result:").await.unwrap();
    let stored = tools.store().get(&keys[0]).await.unwrap().unwrap();
    assert!(!String::from_utf8(stored).unwrap().contains("sesame"));
}

/// Fails everything, at once or by never answering.
struct Broken {
    hangs: bool,
}

impl Broken {
    fn fail<T: Send + 'static>(&self) -> StoreFuture<'_, T> {
        Box::pin(async {
            if self.hangs {
                std::future::pending::<()>().await;
            }
            Err(StoreError::new("the disk at 10.0.0.7 is full"))
        })
    }
}

impl Store for Broken {
    fn get<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.fail()
    }

    fn put<'a>(&'a self, _: &'a str, _: Vec<u8>, _: Duration) -> StoreFuture<'a, ()> {
        self.fail()
    }

    fn take<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.fail()
    }

    fn keys<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.fail()
    }
}

#[tokio::test(start_paused = true)]
async fn a_cut_that_cannot_be_recovered_is_marked_and_promises_nothing() {
    let cutting = || aggressive(issues(200));
    let hidden = cutting().customize(|offer| {
        if offer.spec().name() == "read_result" {
            offer.hide();
        }
    });
    for tools in [
        cutting().recovery(false).build(),
        cutting().store(Broken { hangs: false }).build(),
        cutting().store(Broken { hangs: true }).build(),
        cutting()
            .build()
            .unwrap()
            .view(View::new().deny(["read_result"])),
        hidden.build(),
    ] {
        let chat = tools.unwrap().conversation();
        let result = chat.call("get", "{}").await;
        let text = result.text();
        assert!(
            !result.is_error() && text.contains("items left out") && !text.contains("read_result"),
            "{text}"
        );
        let error = read(&chat, json!({"handle": "0".repeat(32)}))
            .await
            .unwrap_err();
        assert!(!error.contains("disk"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_original_is_kept_for_an_hour() {
    let chat = aggressive(issues(200)).build().unwrap().conversation();
    let arguments = json!({"handle": handle(&chat).await});
    tokio::time::advance(Duration::from_secs(3599)).await;
    assert!(read(&chat, arguments.clone()).await.is_ok());
    tokio::time::advance(Duration::from_secs(2)).await;
    assert!(
        read(&chat, arguments)
            .await
            .unwrap_err()
            .contains("expired")
    );
}

#[tokio::test]
async fn the_stored_format_is_read_and_an_unknown_one_refused() {
    let chat = builder("")
        .recovery(true)
        .build()
        .unwrap()
        .conversation()
        .with_caller("ada");
    let handle = "7".repeat(32);
    let read_stored = async |stored: &[u8]| {
        let (store, key) = (chat.manager().store(), format!("result:c3:ada:{handle}"));
        store
            .put(&key, stored.into(), Duration::from_secs(3600))
            .await
            .unwrap();
        read(&chat, json!({"handle": handle, "path": "items[0].name"})).await
    };
    assert_eq!(
        read_stored(include_bytes!("../../data/stored/result-v1.txt"))
            .await
            .unwrap(),
        "été"
    );
    assert!(
        read_stored(b"2\n{}")
            .await
            .unwrap_err()
            .contains("cannot be read")
    );
}
