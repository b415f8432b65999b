//! Our client against our server.

use std::time::Duration;

use super::support::*;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test]
async fn fifteen_tools_are_kept_and_no_other_can_be_called() {
    let (tools, _) = kit();
    (0..20).for_each(|number| tools.add(named(&format!("a.{number}"))).unwrap());
    let bridged = Bridge::new(tools.clone(), "shop")
        .select("pay the order back")
        .await
        .unwrap();
    let names = bridged.tool_names();
    assert_eq!(
        (names.len(), bridged.dropped().len()),
        (15, tools.list().len() - 15)
    );
    assert!(
        names.contains(&"mcp__shop__refund".into()) && names.contains(&"mcp__shop__a_0".into()),
        "{names:?}"
    );
    assert!(bridged.dropped().contains(&"whoami".into()));

    let mut wire = Wire::open(bridged.into_server(), EARLIER).await;
    assert_eq!(wire.greeting["result"]["serverInfo"]["name"], "shop");
    assert_eq!(wire.tools().await.len(), 15);
    assert_eq!(
        wire.call("whoami", json!({})).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn the_configuration_reads_back() {
    let bridged = Bridge::new(kit().0, "shop").select("").await.unwrap();
    let by_url = bridged.url_config("http://127.0.0.1/mcp", Some("secret"));
    assert_eq!(
        by_url["mcpServers"]["shop"]["headers"]["Authorization"],
        "Bearer secret"
    );

    let config = bridged.command_config(
        FIXTURE,
        ["serve", "--prompt", "add numbers", "--limit", "1"],
    );
    let remote = Remote::from_json(&config.to_string()).unwrap().remove(0);
    let connection = remote.connect(&empty()).await.unwrap();
    assert_eq!(connection.tools(), ["shop_add"]);
    connection.close().await;
}

#[tokio::test]
async fn a_confirm_argument_is_never_offered_or_believed() {
    let bridged = Bridge::new(kit().0, "shop").select("refund").await.unwrap();
    let server = bridged
        .into_server()
        .confirmation(Confirmation::ClientOrArgument);
    let mut wire = Wire::open(server, LATEST).await;
    assert_eq!(
        wire.tool("refund").await["inputSchema"]["properties"].get("confirm"),
        None
    );
    assert_fails(
        &wire
            .call("refund", json!({"amount": 1, "confirm": true}))
            .await,
        "confirm",
    );
}

#[tokio::test(start_paused = true)]
async fn a_timeout_counts_running_and_not_approval() {
    let (tools, kit) = kit();
    let bridge = Bridge::new(tools, "shop")
        .timeout(SECOND)
        .timeout_for("wait", 3 * SECOND);
    let mut wire = Wire::asking(bridge.select("").await.unwrap().into_server(), EARLIER).await;
    let response = wire.call("wait", json!({})).await;
    assert_fails(&response, "Timed out after 3s.");
    assert_fails(&response, "may have taken effect");
    assert!(kit.stopped.is_cancelled());

    let request = wire.call("refund", json!({"amount": 5})).await;
    tokio::time::sleep(60 * SECOND).await;
    wire.write(json!({"jsonrpc": "2.0", "id": request["id"], "result": {"action": "accept", "content": {"ok": true}}})).await;
    assert_eq!(text(&wire.read().await), "Refunded 5.");
}

#[tokio::test]
async fn unusable_settings_are_refused() {
    for namespace in ["", "a__b", "my shop"] {
        assert_has(
            Bridge::new(kit().0, namespace)
                .select("")
                .await
                .unwrap_err(),
            "namespace",
        );
    }
    let misspelt = Bridge::new(kit().0, "shop").timeout_for("wiat", SECOND);
    assert_has(misspelt.select("").await.unwrap_err(), "wiat");
}
