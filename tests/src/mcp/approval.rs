//! Approval through an MCP client.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tooldef::guard::{ApprovalRequest, Decision};

use super::support::*;

fn yes() -> Value {
    json!({"action": "accept", "content": {"ok": true}})
}

fn refunded(kit: &Kit) -> u32 {
    kit.refunded.load(Ordering::SeqCst)
}

async fn question(wire: &mut Wire, amount: u32) -> Value {
    let response = wire.call("refund", json!({"amount": amount})).await;
    assert_eq!(
        response["result"]["resultType"], "input_required",
        "{response}"
    );
    response["result"]["requestState"].clone()
}

async fn answer(wire: &mut Wire, amount: u32, state: &Value, answer: Value) -> Value {
    let params = json!({"name": "refund", "arguments": {"amount": amount}, "requestState": state, "inputResponses": {"approval": answer}});
    wire.ask("tools/call", params).await
}

fn with_approver() -> (ToolManager, Kit) {
    let kit = Kit::default();
    let builder = kit
        .builder()
        .approver(|_: ApprovalRequest| async { Ok(Decision::approve()) });
    (builder.build().unwrap(), kit)
}

#[tokio::test]
async fn the_question_shows_the_arguments_that_will_run() {
    let mut wire = Wire::asking(kit().0, LATEST).await;
    let response = wire.call("refund", json!({"amount": "5"})).await;
    let request = &response["result"]["inputRequests"]["approval"];
    assert_eq!(request["method"], "elicitation/create");
    assert_eq!(
        request["params"]["message"],
        "Run refund?\n\nrefund {\"amount\":5}"
    );
}

#[tokio::test]
async fn an_approval_runs_once_on_any_connection() {
    let (tools, kit) = kit();
    let state = question(&mut Wire::asking(tools.clone(), LATEST).await, 5).await;
    assert_eq!(refunded(&kit), 0);
    let mut other = Wire::asking(tools, LATEST).await;
    assert_eq!(
        text(&answer(&mut other, 5, &state, yes()).await),
        "Refunded 5."
    );
    let again = answer(&mut other, 5, &state, yes()).await;
    assert_eq!(again["error"]["code"], -32602);
    assert_has(&again["error"], "may have taken effect");
    assert_eq!(refunded(&kit), 5);
}

#[tokio::test]
async fn with_the_journal_an_answer_that_is_sent_again_gets_the_first_result() {
    let kit = Kit::default();
    let tools = kit.builder().journal(true).build().unwrap();
    let state = question(&mut Wire::asking(tools.clone(), LATEST).await, 5).await;
    for reply in [yes(), yes(), json!({"action": "decline"})] {
        let mut wire = Wire::asking(tools.clone(), LATEST).await;
        assert_eq!(
            text(&answer(&mut wire, 5, &state, reply).await),
            "Refunded 5."
        );
    }
    assert_eq!(refunded(&kit), 5);
    assert_eq!(tools.store().keys("journal:").await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_state_fits_only_its_own_call_and_caller() {
    let (tools, kit) = kit();
    let as_caller = |name| Server::for_conversation(tools.conversation().with_caller(name));
    let mut ada = Wire::asking(as_caller("ada"), LATEST).await;
    let mut bob = Wire::asking(as_caller("bob"), LATEST).await;
    let state = question(&mut ada, 5).await;

    assert_has(answer(&mut ada, 500, &state, yes()).await, "another call");
    assert_has(answer(&mut bob, 5, &state, yes()).await, "unknown");
    for made_up in [String::new(), "0".repeat(32)] {
        assert_has(answer(&mut ada, 5, &made_up.into(), yes()).await, "unknown");
    }
    let unasked = json!({"name": "refund", "arguments": {"amount": 5}, "inputResponses": {"approval": yes()}});
    assert_eq!(
        ada.ask("tools/call", unasked).await["result"]["resultType"],
        "input_required"
    );
    assert_eq!(
        answer(&mut ada, 5, &state, json!(7)).await["result"]["requestState"],
        state,
        "asked again"
    );
    assert_eq!(refunded(&kit), 0);
    assert_eq!(
        text(&answer(&mut ada, 5, &state, yes()).await),
        "Refunded 5."
    );
}

#[tokio::test]
async fn anything_but_a_yes_denies_and_uses_the_state_up() {
    let (tools, kit) = kit();
    let mut wire = Wire::asking(tools, LATEST).await;
    for no in [
        json!({"action": "decline"}),
        json!({"action": "cancel", "content": {"ok": true}}),
        json!({"action": "accept"}),
        json!({"action": "accept", "content": {"ok": false}}),
    ] {
        let state = question(&mut wire, 5).await;
        assert_fails(&answer(&mut wire, 5, &state, no).await, "the user");
        assert_eq!(
            answer(&mut wire, 5, &state, yes()).await["error"]["code"],
            -32602
        );
    }
    assert_eq!(refunded(&kit), 0);
}

#[tokio::test]
async fn a_state_expires() {
    let mut wire = Wire::asking(
        Server::new(kit().0).approval_lifetime(Duration::ZERO),
        LATEST,
    )
    .await;
    let state = question(&mut wire, 5).await;
    assert_has(answer(&mut wire, 5, &state, yes()).await, "expired");
}

#[tokio::test]
async fn an_abandoned_question_keeps_its_ticket_no_longer_than_itself() {
    for (lifetime, tickets) in [(Duration::from_secs(900), 1), (Duration::ZERO, 0)] {
        let (tools, _) = kit();
        let server = Server::new(tools.clone()).approval_lifetime(lifetime);
        question(&mut Wire::asking(server, LATEST).await, 5).await;
        assert_eq!(tools.store().keys("paused:").await.unwrap().len(), tickets);
    }
}

/// Never change the fixture: add one for a new version.
#[tokio::test]
async fn an_approval_stored_in_version_1_can_be_finished() {
    let (tools, _) = kit();
    let stored = include_str!("../../data/stored/mcp-approval-v1.json");
    for (key, value) in serde_json::from_str::<BTreeMap<String, Value>>(stored).unwrap() {
        tools
            .store()
            .put(&key, value.to_string().into(), Duration::from_secs(3600))
            .await
            .unwrap();
    }
    let mut wire = Wire::asking(tools, LATEST).await;
    assert_eq!(
        text(&answer(&mut wire, 5, &"a".repeat(32).into(), yes()).await),
        "Refunded 5."
    );
}

#[tokio::test]
async fn an_earlier_client_is_asked_while_the_call_waits_even_midway() {
    let mut wire = Wire::asking(kit().0, EARLIER).await;
    for (name, arguments, reply, expected) in [
        ("refund", json!({"amount": 5}), yes(), "Refunded 5."),
        (
            "refund",
            json!({"amount": 5}),
            json!({"action": "decline"}),
            "the user said no",
        ),
        (
            "refund",
            json!({"amount": 5}),
            json!({}),
            "could not be answered",
        ),
        ("midway", json!({}), yes(), "Went on."),
    ] {
        let request = wire.call(name, arguments).await;
        assert_eq!(request["method"], "elicitation/create");
        wire.write(json!({"jsonrpc": "2.0", "id": request["id"], "result": reply}))
            .await;
        assert_has(text(&wire.read().await), expected);
    }
}

#[tokio::test]
async fn a_client_that_cannot_be_asked_is_denied_whatever_the_manager_would_say() {
    let (tools, kit) = with_approver();
    for revision in [EARLIER, LATEST] {
        let mut wire = Wire::open(tools.clone(), revision).await;
        assert_eq!(
            wire.tool("refund").await["inputSchema"]["properties"].get("confirm"),
            None
        );
        assert_fails(
            &wire.call("refund", json!({"amount": 5})).await,
            "cannot ask",
        );
        assert_fails(
            &wire
                .call("refund", json!({"amount": 5, "confirm": true}))
                .await,
            "confirm",
        );
    }
    assert_fails(
        &Wire::asking(tools, LATEST)
            .await
            .call("midway", json!({}))
            .await,
        "midway",
    );
    assert_eq!(refunded(&kit), 0);
}

#[tokio::test]
async fn the_operator_can_keep_approval_for_the_managers_approver() {
    let server = Server::new(with_approver().0).confirmation(Confirmation::Approver);
    let mut wire = Wire::asking(server, LATEST).await;
    assert_eq!(
        text(&wire.call("refund", json!({"amount": 5})).await),
        "Refunded 5."
    );
}

#[tokio::test]
async fn the_confirm_argument_covers_one_call_of_a_client_that_cannot_be_asked() {
    let (tools, kit) = kit();
    let server = Server::new(tools).confirmation(Confirmation::ClientOrArgument);
    let mut wire = Wire::open(server.clone(), LATEST).await;
    assert_eq!(
        wire.tool("refund").await["inputSchema"]["properties"]["confirm"]["type"],
        "boolean"
    );
    assert_eq!(
        wire.tool("add").await["inputSchema"]["properties"].get("confirm"),
        None
    );
    for arguments in [
        json!({"amount": 5}),
        json!({"amount": 5, "confirm": false}),
        json!({"amount": 5, "confirm": "true"}),
    ] {
        assert_fails(&wire.call("refund", arguments).await, r#""confirm": true"#);
    }
    assert_fails(
        &wire.call("midway", json!({"confirm": true})).await,
        "cannot ask",
    );

    let confirmed = json!({"amount": 5, "confirm": true});
    let asked = Wire::asking(server, LATEST)
        .await
        .call("refund", confirmed.clone())
        .await;
    assert_eq!(asked["result"]["resultType"], "input_required");
    assert_eq!(refunded(&kit), 0);
    assert_eq!(text(&wire.call("refund", confirmed).await), "Refunded 5.");
}

#[tokio::test]
async fn no_client_gives_itself_a_grant_or_an_external_result() {
    let builder = ToolManager::builder()
        .tool(named("admin").map_spec(|spec| spec.with_grant("root")))
        .tool(named("outside").map_spec(|spec| spec.with_external(true)));
    let tools = builder.ask_for_grants(true).build().unwrap();
    for revision in [EARLIER, LATEST] {
        let mut wire = Wire::asking(tools.clone(), revision).await;
        assert_fails(
            &wire.call("admin", json!({"input": ""})).await,
            "cannot give itself",
        );
        assert_eq!(
            wire.call("outside", json!({"input": ""})).await["result"]["isError"],
            true
        );
    }
}
