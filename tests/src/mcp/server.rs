//! What the server lists and answers.

use std::time::Duration;

use tooldef::{Deferral, Limits, View};

use super::support::*;

#[tokio::test]
async fn every_revision_can_list_and_call() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", EARLIER, LATEST] {
        let server = Server::new(kit().0)
            .name("kit")
            .version("7.0")
            .instructions("Be brief.");
        let mut wire = Wire::open(server, revision).await;
        for part in [revision, r#""kit""#, r#""7.0""#, "Be brief."] {
            assert_has(&wire.greeting, part);
        }
        let add = wire.tool("add").await;
        assert_eq!(add["annotations"]["readOnlyHint"], true);
        assert_eq!(add["outputSchema"]["required"], json!(["sum"]));
        assert_eq!(
            wire.tool("refund").await["annotations"]["destructiveHint"],
            true
        );

        let response = wire.call("add", json!({"a": 2, "b": "3"})).await;
        assert_eq!(text(&response), r#"{"sum":5}"#, "repaired on the way");
        assert_eq!(response["result"]["structuredContent"], json!({"sum": 5}));
        assert_eq!(text(&wire.call("picture", Value::Null).await), "A dot.");
    }
}

#[tokio::test]
async fn only_the_latest_revision_gets_structured_content_that_is_no_object() {
    for (revision, expected) in [(LATEST, json!([1, 2, 3])), (EARLIER, Value::Null)] {
        let mut wire = Wire::open(kit().0, revision).await;
        assert_eq!(
            wire.tool("count").await["outputSchema"].is_null(),
            expected.is_null()
        );
        let response = wire.call("count", json!({})).await;
        assert_eq!(response["result"]["structuredContent"], expected);
        assert_eq!(text(&response), "[1,2,3]");
    }
}

#[tokio::test]
async fn structured_content_can_be_turned_off() {
    let mut wire = Wire::open(Server::new(kit().0).structured_content(false), LATEST).await;
    assert_eq!(wire.tool("add").await.get("outputSchema"), None);
    let response = wire.call("add", json!({"a": 1, "b": 1})).await;
    assert_eq!(response["result"].get("structuredContent"), None);
}

#[tokio::test]
async fn digits_and_order_survive_and_a_duplicate_key_is_refused() {
    let mut wire = Wire::open(kit().0, LATEST).await;
    wire.send("tools/list", json!({})).await;
    let list = wire.line().await;
    assert!(
        list.find(r#""b":{"#).unwrap() < list.find(r#""a":{"#).unwrap(),
        "{list}"
    );

    for (name, arguments, expected) in [
        ("echo", AWKWARD, format!(r#""structuredContent":{AWKWARD}"#)),
        (
            "add",
            r#"{"a":1,"b":2,"a":3}"#,
            r#""isError":true"#.to_owned(),
        ),
        (
            "add",
            r#"{"a":1e999,"b":2}"#,
            r#""isError":true"#.to_owned(),
        ),
    ] {
        let request = wire.request("tools/call", json!({"name": name, "arguments": "@"}));
        wire.write(request.to_string().replace(r#""@""#, arguments))
            .await;
        assert_has(soon(wire.line()).await, &expected);
    }
}

#[tokio::test]
async fn only_an_unknown_or_hidden_tool_is_a_protocol_error() {
    let tools = kit().0.view(View::new().deny(["refund"])).unwrap();
    let mut wire = Wire::open(tools, LATEST).await;
    assert_fails(&wire.call("fail", json!({})).await, "Out of paper.");
    assert_fails(&wire.call("add", json!({"a": "many"})).await, "many");
    for name in ["nothing", "refund"] {
        assert_eq!(
            wire.call(name, json!({"amount": 1})).await["error"]["code"],
            -32602
        );
    }
}

#[tokio::test]
async fn bad_lines_do_not_end_the_connection() {
    let mut wire = Wire::open(kit().0, EARLIER).await;
    wire.write("not JSON\n\n{\"cut\":").await;
    let request = wire.request("tools/call", json!({"name": "picture"}));
    wire.write(format!("\u{feff}{request}\r")).await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AQID"});
    assert_eq!(
        wire.read().await["result"]["content"],
        json!([{"type": "text", "text": "A dot."}, image])
    );
}

#[tokio::test]
async fn progress_only_grows_and_comes_before_the_result() {
    for revision in [EARLIER, LATEST] {
        let mut wire = Wire::open(kit().0, revision).await;
        wire.send(
            "tools/call",
            json!({"name": "count", "_meta": {"progressToken": "p"}}),
        )
        .await;
        for done in [1.0, 2.0, 3.0] {
            let expected = json!({"progressToken": "p", "progress": done, "total": 3.0, "message": "counting"});
            assert_eq!(wire.read().await["params"], expected);
        }
        assert_eq!(text(&wire.read().await), "[1,2,3]");
    }
}

#[tokio::test]
async fn cancellation_stops_the_tool_and_no_other_call() {
    for revision in [EARLIER, LATEST] {
        let (tools, kit) = kit();
        let mut wire = Wire::open(tools, revision).await;
        let id = wire.send("tools/call", json!({"name": "wait"})).await;
        soon(kit.started.cancelled()).await;
        wire.notify("notifications/cancelled", json!({"requestId": id}))
            .await;
        soon(kit.stopped.cancelled()).await;
        assert_eq!(text(&wire.call("whoami", json!({})).await), "nobody");
    }
}

#[tokio::test]
async fn paging_skips_no_tool_when_the_list_changes() {
    let tools = empty();
    ["a", "b", "c", "d"]
        .into_iter()
        .for_each(|name| tools.add(named(name)).unwrap());
    let mut wire = Wire::open(Server::new(tools.clone()).page_size(2), LATEST).await;
    let names = |page: &Value| {
        [0, 1, 2].map(|at| page["tools"][at]["name"].as_str().unwrap_or("").to_owned())
    };

    let first = &wire.ask("tools/list", json!({})).await["result"];
    assert_eq!(names(first), ["a", "b", ""]);
    assert_eq!(
        (&first["ttlMs"], &first["cacheScope"]),
        (&json!(0), &json!("private"))
    );
    tools.remove("a");
    let second = &wire
        .ask("tools/list", json!({"cursor": first["nextCursor"]}))
        .await["result"];
    assert_eq!(names(second), ["c", "d", ""]);
    assert_eq!(second.get("nextCursor"), None);
    assert_eq!(
        wire.ask("tools/list", json!({"cursor": ""})).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn clients_hear_of_changes() {
    for revision in [EARLIER, LATEST] {
        let tools = empty();
        let mut wire = Wire::open(tools.clone(), revision).await;
        if revision == LATEST {
            let answer = wire
                .ask(
                    "subscriptions/listen",
                    json!({"notifications": {"toolsListChanged": true}}),
                )
                .await;
            assert_eq!(answer["method"], "notifications/subscriptions/acknowledged");
        }
        tools.add(named("new")).unwrap();
        assert_eq!(
            wire.read().await["method"],
            "notifications/tools/list_changed"
        );
        wire.hang_up();
        assert_eq!(soon(wire.served).await.unwrap(), Ok(()));
    }
}

#[tokio::test]
async fn deferred_tools_are_reached_by_proxy_and_cut_results_are_recovered() {
    let builder = Kit::default()
        .builder()
        .recovery(true)
        .limits(Limits::new().result_bytes(600));
    let tools = builder.build().unwrap();
    let mut wire = Wire::open(tools.deferred(Deferral::Proxy).unwrap(), LATEST).await;
    assert_eq!(wire.tools().await.len(), 3);
    assert_has(
        text(
            &wire
                .call("search_tools", json!({"query": "numbered"}))
                .await,
        ),
        "lines",
    );
    let cut = wire
        .call(
            "call_tool",
            json!({"name": "lines", "arguments": {"lines": 100}}),
        )
        .await;
    let handle = text(&cut).rsplit(' ').next().unwrap().trim_end_matches(']');
    assert_has(
        text(
            &wire
                .call("read_result", json!({"handle": handle, "page": 2}))
                .await,
        ),
        "line 100",
    );

    let loading = Server::new(tools.deferred(Deferral::Load).unwrap());
    let error = loading
        .serve(tokio::io::empty(), tokio::io::sink())
        .await
        .unwrap_err();
    assert_has(error, "use `Deferral::Proxy`");
}

#[tokio::test(start_paused = true)]
async fn a_running_call_is_answered_after_the_input_ends_or_the_signal_comes() {
    for hang_up in [true, false] {
        let (tools, kit) = kit();
        let mut wire = Wire::open(tools, LATEST).await;
        wire.send("tools/call", json!({"name": "wait"})).await;
        if hang_up {
            wire.hang_up();
        } else {
            kit.started.cancelled().await;
            wire.stop.cancel();
        }
        tokio::time::sleep(Duration::from_secs(9)).await;
        kit.release.cancel();
        assert_eq!(text(&wire.read().await), "Released.");
        assert_eq!(wire.line().await, "");
        assert_eq!(wire.served.await.unwrap(), Ok(()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_past_its_grace_is_told_to_be_interrupted() {
    let (tools, kit) = kit();
    let mut wire = Wire::open(tools, EARLIER).await;
    wire.send("tools/call", json!({"name": "wait"})).await;
    kit.started.cancelled().await;
    wire.stop.cancel();
    assert_fails(&wire.read().await, "may have taken effect");
    assert_eq!(wire.served.await.unwrap(), Ok(()));
}
