//! A tool's questions, to our server's client and from a server to our asker.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tooldef::guard::{Answer, Question};
use tooldef::store::MemoryStore;
use tooldef::{Context, Tool, ToolError, ToolManagerBuilder};

use super::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
enum Reason {
    /// It came after the day.
    Late,
    Broken,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Return {
    reason: Reason,
    boxes: Option<u8>,
    weights: BTreeMap<String, u8>,
}

/// `declared` asks before it starts, `midway` while it runs, and `again` too, but may be run twice.
fn shop() -> ToolManagerBuilder {
    let tool = |name, ask: bool| {
        let run = move |_: Value, ctx: Context| async move {
            let answer: Value = if ask {
                json!(ctx.ask::<Reason>("Why?").await?)
            } else {
                ctx.input("form")?
            };
            Ok::<_, ToolError>(answer)
        };
        DynamicTool::new(name, "Take a return.", json!({"type": "object"}), run)
            .unwrap()
            .into_any()
    };
    ToolManager::builder()
        .tool(
            tool("declared", false)
                .map_spec(|spec| spec.with_ask::<Return>("form", "What comes back?")),
        )
        .tool(tool("midway", true))
        .tool(tool("again", true).map_spec(|spec| spec.with_idempotent(true)))
}

fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// The form in a message of either revision.
fn form(message: &Value) -> &Value {
    let request = message["result"]["inputRequests"]
        .get("answer")
        .unwrap_or(message);
    assert_eq!(request["method"], "elicitation/create", "{message}");
    &request["params"]
}

async fn reply(wire: &mut Wire, name: &str, asked: &Value, result: Value) -> Value {
    if let Some(state) = asked["result"].get("requestState") {
        let params = json!({"name": name, "arguments": {}, "requestState": state, "inputResponses": {"answer": result}});
        return wire.ask("tools/call", params).await;
    }
    wire.write(json!({"jsonrpc": "2.0", "id": asked["id"], "result": result}))
        .await;
    wire.read().await
}

#[tokio::test]
async fn a_question_is_a_form_and_a_bad_answer_is_asked_for_again() {
    for revision in [LATEST, EARLIER, "2025-06-18"] {
        let mut wire = Wire::asking(shop().build().unwrap(), revision).await;
        let asked = wire.call("declared", json!({})).await;
        assert_eq!(form(&asked)["message"], "What comes back?");
        let fields = &form(&asked)["requestedSchema"]["properties"];
        assert_has(&fields["reason"], "Broken");
        assert_eq!(
            (&fields["boxes"]["type"], &fields["weights"]["type"]),
            (&json!("integer"), &json!("string"))
        );

        let content = |reason| accept(json!({"reason": reason, "weights": r#"{"a":1}"#}));
        let asked = reply(&mut wire, "declared", &asked, content("Bored")).await;
        assert_has(&form(&asked)["message"], "does not fit");
        let done = reply(&mut wire, "declared", &asked, content("Late")).await;
        let value = &done["result"]["structuredContent"];
        assert_eq!(
            (&value["reason"], &value["weights"]),
            (&json!("Late"), &json!({"a": 1})),
            "{done}"
        );

        for name in ["midway", "again"] {
            let asked = wire.call(name, json!({})).await;
            assert_eq!(
                form(&asked)["requestedSchema"]["required"],
                json!(["value"])
            );
            assert_eq!(
                text(&reply(&mut wire, name, &asked, accept(json!({"value": "Broken"}))).await),
                "Broken"
            );
            let asked = wire.call(name, json!({})).await;
            assert_fails(
                &reply(&mut wire, name, &asked, json!({"action": "decline"})).await,
                "declined",
            );
        }
    }
}

#[tokio::test]
async fn any_replica_takes_the_answer_unless_the_tool_is_running() {
    let store = Arc::new(MemoryStore::new());
    let replica = || shop().store(store.clone()).build().unwrap();
    let mut first = Wire::asking(Server::new(replica()).max_open_questions(1), LATEST).await;
    let mut second = Wire::asking(replica(), LATEST).await;
    let answer = || accept(json!({"value": "Late", "reason": "Late", "weights": "{}"}));

    let asked = first.call("declared", json!({})).await;
    let late = accept(json!({"reason": "Late", "weights": "{}"}));
    assert_has(
        text(&reply(&mut second, "declared", &asked, late).await),
        "Late",
    );
    let asked = first.call("again", json!({})).await;
    assert_eq!(
        text(&reply(&mut second, "again", &asked, answer()).await),
        "Late"
    );

    let asked = first.call("midway", json!({})).await;
    assert_fails(&first.call("midway", json!({})).await, "could not wait");
    assert_has(
        &reply(&mut second, "midway", &asked, answer()).await["error"],
        "may have taken effect",
    );
    assert_eq!(
        text(&reply(&mut first, "midway", &asked, answer()).await),
        "Late"
    );
    assert_has(
        &reply(&mut first, "midway", &asked, answer()).await["error"],
        "used already",
    );
}

#[tokio::test]
async fn the_managers_own_asker_does_not_answer_for_a_client() {
    let tools = shop()
        .asker(|_: Question| async { Ok(Answer::new("Late")) })
        .build()
        .unwrap();
    assert_fails(
        &Wire::open(tools.clone(), LATEST)
            .await
            .call("midway", json!({}))
            .await,
        "cannot ask",
    );
    form(
        &Wire::asking(tools.clone(), LATEST)
            .await
            .call("again", json!({}))
            .await,
    );
    let server = Server::new(tools).confirmation(Confirmation::Approver);
    assert_eq!(
        text(
            &Wire::asking(server, LATEST)
                .await
                .call("midway", json!({}))
                .await
        ),
        "Late"
    );
}

/// The fixture on both revisions.
#[cfg(unix)]
fn servers() -> [Remote; 2] {
    let serve = r#""$0" serve --with conformance"#;
    let earlier = format!(
        r#"read -r line; case $line in *server/discover*) exit 1;; esac; (printf '%s\n' "$line"; cat) | {serve}"#
    );
    [serve, &earlier].map(|script| Remote::command("sh", ["-c", script, FIXTURE]))
}

#[cfg(unix)]
#[tokio::test]
async fn a_remote_tool_reaches_our_asker_or_the_gateways_client() {
    let name = "test_input_required_result_multi_round";
    for remote in servers() {
        let tools = empty();
        let connection = remote.connect(&tools).await.unwrap();
        assert!(
            tools.call(name, "{}").await.is_error(),
            "there is nobody to ask"
        );

        let chat = tools
            .conversation()
            .with_asker(|question: Question| async move {
                let is_first = question.form().to_string().contains("name");
                Ok(Answer::from(if is_first {
                    json!({"name": "Ada"})
                } else {
                    json!({"color": "red"})
                }))
            });
        let expected = json!([r#"{"name":"Ada"}"#, r#"{"color":"red"}"#]).to_string();
        assert_eq!(soon(chat.call(name, "{}")).await.text(), expected);

        for revision in [LATEST, EARLIER] {
            let mut wire = Wire::asking(tools.clone(), revision).await;
            let asked = wire.call(name, json!({})).await;
            assert_eq!(form(&asked)["message"], "Fill this in.");
            let asked = reply(&mut wire, name, &asked, accept(json!({"name": "Ada"}))).await;
            let done = reply(&mut wire, name, &asked, accept(json!({"color": "red"}))).await;
            assert_eq!(text(&done), expected);
        }
        connection.close().await;
    }
}

#[tokio::test]
async fn a_gateway_tells_its_server_whether_a_form_was_declined_or_cancelled() {
    let remote = scripted(|request| {
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        let params = json!({"mode": "form", "message": "Who?", "requestedSchema": schema});
        let ask = json!({"who": {"method": "elicitation/create", "params": params}});
        Ok(
            match &request["params"]["inputResponses"]["who"]["action"] {
                _ if request["method"] == "tools/list" => json!({"tools": [entry("it")]}),
                Value::Null => json!({"resultType": "input_required", "inputRequests": ask}),
                action => json!({"content": [{"type": "text", "text": action}]}),
            },
        )
    });
    let tools = empty();
    let _connection = remote.await.connect(&tools).await.unwrap();
    for revision in [LATEST, EARLIER] {
        let mut wire = Wire::asking(tools.clone(), revision).await;
        for action in ["decline", "cancel"] {
            let asked = wire.call("it", json!({})).await;
            let done = reply(&mut wire, "it", &asked, json!({"action": action})).await;
            assert_eq!(text(&done), action);
        }
    }
}
