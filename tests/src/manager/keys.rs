//! Idempotency keys, with no journal.

use std::collections::HashSet;

use serde_json::json;
use tooldef::guard::Decision;
use tooldef::{Answers, Conversation, Format, ToolCall, ToolError, ToolManager};

use super::support::*;

/// `key` answers with its key. `flaky` fails once, after it has called `key` twice, and logs all three keys.
fn tools(log: &Log) -> ToolManager {
    let key = |name| {
        dynamic(name, |_, ctx| async move {
            Ok(ctx.idempotency_key().to_owned())
        })
    };
    let flaky = dynamic("flaky", |_, ctx| async move {
        let (one, other) = (ctx.call("key", "{}").await, ctx.call("key", "{}").await);
        ctx.state::<Log>()?
            .push([ctx.idempotency_key(), one.text(), other.text()].join(" "));
        if ctx.attempt() == 1 {
            Err(ToolError::transient("busy"))
        } else {
            Ok(String::new())
        }
    });
    let careful = key("careful").map_spec(|spec| spec.with_confirmation(true));
    ToolManager::builder()
        .tool(key("key"))
        .tool(careful)
        .tool(flaky)
        .state(log.clone())
        .build()
        .unwrap()
}

/// A conversation in a manager of its own.
fn chat(caller: &str, id: &str) -> Conversation {
    tools(&Log::default())
        .conversation()
        .with_caller(caller)
        .with_id(id)
}

async fn keys(chat: &Conversation, body: &str) -> Vec<String> {
    let reply = chat.respond(Format::OPENAI, body).await.unwrap();
    texts(reply.results())
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn a_second_delivery_has_the_same_keys_and_no_other_call_has() {
    for ids in [["call_0", "call_1"], ["", ""]] {
        let body = |id| response(id, &ids.map(|call| (call, "key", "{}")));
        let first = keys(&chat("ada", "t1"), &body("r1")).await;
        assert_eq!(first, keys(&chat("ada", "t1"), &body("r1")).await);

        let mut all: HashSet<_> = first.into_iter().collect();
        for (caller, id, response) in [
            ("ada", "t1", "r2"),
            ("ada", "t2", "r1"),
            ("bob", "t1", "r1"),
            ("ada", "", "r1"),
            ("ada", "", "r1"),
        ] {
            all.extend(keys(&chat(caller, id), &body(response)).await);
        }
        assert_eq!(all.len(), 12);
    }
}

/// Services keep these, so a release must go on making the same.
#[tokio::test]
async fn a_key_never_changes() {
    let body = response("r1", &[("call_0", "key", "{}")]);
    assert_eq!(
        keys(&chat("ada", "t1"), &body).await,
        ["deef7f35eba30e50227281a53c8c3519"]
    );
    // However the arguments are spelt.
    for arguments in [
        r#"{"b":[1.50],"a":"é"}"#,
        r#"{ "a": "\u00e9", "b": [1.5] }"#,
    ] {
        let body = response("r1", &[("call_0", "key", arguments)]);
        assert_eq!(
            keys(&chat("ada", "t1"), &body).await,
            ["b1dbbdcafd1f172b14507fa684500f42"]
        );
    }
}

#[tokio::test]
async fn a_server_that_gives_every_response_one_id_still_tells_calls_apart() {
    let chat = chat("ada", "t1");
    let mut all = HashSet::new();
    for call in [
        ("call_0", "key", "{}"),
        ("call_1", "key", "{}"),
        ("call_0", "key", r#"{"n":1}"#),
    ] {
        all.extend(keys(&chat, &response("same", &[call])).await);
    }
    assert_eq!(all.len(), 3);
}

#[tokio::test]
async fn without_a_response_id_only_a_random_call_id_names_a_call() {
    let counted = [
        "call_0",
        "7",
        "call00001",
        "functions.key:0",
        "key",
        "tooluse_12",
        "chatcmpl-tool-3",
        "toolu_000001",
        "ollama_call_0",
        "fc_0000000000001",
        "call_idx_0_0_0",
    ];
    let random = [
        "toolu_01A09q90qw90lq917835lq9",
        "call_xkjwabzq",
        "D681PevKs",
        "tooluse_kZJMlvQmRJ6eAyJE5G-l7",
        "9b2e41c0-7d1f-4c55-8a77-031457120398",
    ];
    for id in counted.into_iter().chain(random) {
        let message = json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": {"name": "key", "arguments": "{}"}}]});
        let chat = chat("ada", "t1");
        let is_same =
            keys(&chat, &message.to_string()).await == keys(&chat, &message.to_string()).await;
        assert_eq!(is_same, random.contains(&id), "{id}");
    }
}

#[tokio::test]
async fn a_program_can_say_which_response_its_calls_came_in() {
    let key = async |response: &str, position| {
        let call = ToolCall::new("key", "{}").with_response(response, position);
        chat("ada", "t1").call_batch([call]).await[0]
            .text()
            .to_owned()
    };
    assert_eq!(key("r1", 0).await, key("r1", 0).await);
    assert_eq!(
        HashSet::from([key("r1", 0).await, key("r1", 1).await, key("r2", 0).await]).len(),
        3
    );
}

#[tokio::test(start_paused = true)]
async fn a_retry_keeps_its_key_and_those_of_its_own_calls() {
    let log = Log::default();
    let tools = tools(&log);
    for _ in 0..2 {
        assert_eq!(tools.call("flaky", "{}").await.attempts(), 2);
    }
    let runs = log.take();
    assert_eq!((&runs[0], &runs[2]), (&runs[1], &runs[3]));
    assert_eq!(
        runs.iter()
            .flat_map(|run| run.split(' '))
            .collect::<HashSet<_>>()
            .len(),
        6
    );
}

#[tokio::test]
async fn a_resume_keeps_the_key_in_a_conversation_with_no_id() {
    let tools = tools(&Log::default());
    let state = stored(&paused(
        tools
            .conversation()
            .call_batch_or_pause(calls(["careful"]))
            .await,
    ));
    let pending = state.pending().next().unwrap();
    let answers = Answers::new().decide(pending.id(), Decision::edit(r#"{"n":1}"#));
    let results = finished(tools.conversation().resume(&state, answers).await.unwrap());
    assert_eq!(
        Some(results[0].output().unwrap().as_str()),
        pending.idempotency_key()
    );
}
