use super::support::*;

#[tokio::test]
async fn the_usual_json_starts_a_command_and_reaches_a_url_in_any_encoding() {
    let served = Served::start(kit().0, |http| {
        http.bearer_token("ada", env!("CARGO_PKG_NAME"))
    })
    .await;
    let config = json!({"theme": "dark", "mcpServers": {
        "a": {"command": FIXTURE, "args": ["serve"], "env": {"N": 5}, "allow": ["variable", "gone"], "autoApprove": []},
        "b": {"type": "http", "url": served.url, "headers": {"Authorization": "Bearer ${CARGO_PKG_NAME}"}, "prefix": "", "disabledTools": ["refund"]},
        "c": {"command": "./no-such-program", "disabled": true},
    }});
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!("\u{feff}{config:#}").replace('\n', "\r\n");
    std::fs::write(
        &file,
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();

    let tools = empty();
    let [a, b] = <[Remote; 2]>::try_from(Remote::from_file(&file).unwrap()).unwrap();
    let (a, _b) = (
        a.connect(&tools).await.unwrap(),
        b.connect(&tools).await.unwrap(),
    );
    assert_eq!(a.tools(), ["a_variable"]);
    assert_eq!(a.skipped()[0].name(), "gone");
    assert_eq!(
        tools.call("a_variable", r#"{"name":"N"}"#).await.text(),
        "5"
    );
    assert_eq!(tools.call("whoami", "{}").await.text(), "ada");
    assert!(tools.get("refund").is_none());
    a.close().await;
}

#[test]
fn a_mistake_is_named_with_its_server() {
    for (entry, cause) in [
        (json!({}), "either a `command` or a `url`"),
        (
            json!({"command": "x", "url": "y"}),
            "either a `command` or a `url`",
        ),
        (
            json!({"command": "x", "args": "-v"}),
            "`args` must be a list",
        ),
        (
            json!({"command": "x", "env": {"A": "${TOOLDEF_TEST_UNSET}"}}),
            "TOOLDEF_TEST_UNSET",
        ),
        (json!({"command": "x", "disabled": "no"}), "true or false"),
        (json!({"type": "sse", "url": "y"}), "streamable HTTP"),
    ] {
        let error =
            Remote::from_json(&json!({"servers": {"mine": entry}}).to_string()).unwrap_err();
        assert_eq!(error.kind(), McpErrorKind::Config);
        assert_has(&error, "\"mine\"");
        assert_has(&error, cause);
    }
    assert_has(Remote::from_json("{").unwrap_err(), "not JSON");
    assert_has(Remote::from_json("[]").unwrap_err(), "mcpServers");
    assert_has(
        Remote::from_file("no-such.json").unwrap_err(),
        "no-such.json",
    );
}
