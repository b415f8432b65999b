//! The files in which hosts list their servers.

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

/// The tools of the first server in a project's file. `@` stands for the fixture's command and arguments.
async fn open(project: &std::path::Path, file: &str, text: &str) -> (ToolManager, Connection) {
    let (file, tools) = (project.join(file), empty());
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(
        &file,
        text.replace('@', &format!(r#"{}, "args": ["serve"]"#, json!(FIXTURE))),
    )
    .unwrap();
    let connection = Remote::from_file(file)
        .unwrap()
        .remove(0)
        .connect(&tools)
        .await
        .unwrap();
    (tools, connection)
}

#[tokio::test]
async fn each_hosts_file_is_read() {
    let project = tempfile::tempdir().unwrap();
    for text in [
        r#"{"mcpServers": {"s": {"type": "local", "command": @, "tools": ["add"]}}}"#,
        r#"{"mcpServers": {"s": {"command": @, "tools": ["*"], "allow": ["add"], "alwaysAllow": ["pid"]}}}"#,
        "// mine\n{\"servers\": {\"s\": {\"command\": @, /* few */ \"tools\": \"add\",},},}",
        r#"{"mcp": {"servers": {"s": {"command": @, "allow": ["add", "pid"], "includeTools": ["add"]}}}}"#,
        r#"{"mcp.servers": {"s": {"command": @, "allow": ["add", "pid", "fail"], "deny": ["pid"], "Deny": ["fail"]}}}"#,
        r#"{"context_servers": {"plugin": {"settings": {}}, "s": {"command": {"path": @}, "allowedTools": ["add"]}}}"#,
    ] {
        let (_, connection) = open(project.path(), "mcp.json", text).await;
        assert_eq!(connection.tools(), ["s_add"], "{text}");
        connection.close().await;
    }
}

#[tokio::test]
async fn variables_come_from_the_editor_the_environment_and_a_file() {
    let project = tempfile::tempdir().unwrap();
    std::fs::write(
        project.path().join(".env"),
        "\u{feff}# keys\r\nKEY='a$b c'\r\nexport BOTH=file\r\n",
    )
    .unwrap();
    let text = r#"{"inputs": [{"id": "region", "default": "${north}"}], "servers": {"My files/2": {
        "command": @, "envFile": "${workspaceFolder}${/}.env",
        "env": {"ROOT": "${workspaceFolder}", "MINE": "${userHome}", "BOTH": "entry", "REGION": "${input:region}",
                "MIXED": "$A ${env:CARGO_PKG_NAME} ${TOOLDEF_TEST_UNSET:-none}"}
    }}}"#;
    let (tools, connection) = open(project.path(), ".vscode/mcp.json", text).await;
    for (name, expected) in [
        ("ROOT", project.path().to_str().unwrap()),
        ("MINE", std::env::home_dir().unwrap().to_str().unwrap()),
        ("KEY", "a$b c"),
        ("BOTH", "entry"),
        ("REGION", "${north}"),
        ("MIXED", concat!("$A ", env!("CARGO_PKG_NAME"), " none")),
    ] {
        let result = tools
            .call("My_files_2_variable", &json!({"name": name}).to_string())
            .await;
        assert_eq!(result.text(), expected);
    }
    assert!(
        !tools.call("My files/2_pid", "{}").await.is_error(),
        "the name as written still works"
    );
    connection.close().await;
}

#[tokio::test]
async fn a_mistake_is_given_with_its_line() {
    let project = tempfile::tempdir().unwrap();
    let file = project.path().join("mcp.json");
    std::fs::write(project.path().join("dollar"), "A=1\nKEY=se$cret").unwrap();
    std::fs::write(project.path().join("prose"), "A=1\nKEY=my secret").unwrap();
    std::fs::write(project.path().join("json"), "A=1\nKEY={\"secret\":1}").unwrap();
    std::fs::write(
        project.path().join("unset"),
        "A=1\nKEY=${A}${TOOLDEF_TEST_UNSET}",
    )
    .unwrap();
    for (member, cause) in [
        (r#""envFile": "json""#, "line 2, has quotes"),
        (
            r#""envFile": "unset""#,
            "line 2, names a variable that is not set",
        ),
        (r#""denny": ["a"]"#, "`denny` is not a key"),
        (r#""alow": ["a"]"#, "`alow` is not a key"),
        (r#""denyList": ["a"]"#, "`denyList` is not a key"),
        (r#""excludedTools": ["a"]"#, "`excludedTools` is not a key"),
        (r#""args": ["${input:api-key}"]"#, "TOOLDEF_INPUT_API_KEY"),
        (r#""args": ["${A"]"#, "no `}`"),
        (r#""args": ["a" "b"]"#, "not JSON"),
        (r#""envFile": "absent""#, "\"absent\" cannot be read"),
        (r#""envFile": "dollar""#, "line 2, has a `$`"),
        (r#""envFile": "prose""#, "line 2, is not a variable"),
    ] {
        std::fs::write(
            &file,
            format!("{{\"servers\": {{\n\"s\": {{\"command\": \"x\",\n{member}}}}}}}"),
        )
        .unwrap();
        let error = Remote::from_file(&file).unwrap_err().to_string();
        assert_has(&error, "line 3");
        assert_has(&error, cause);
        assert!(!error.contains("cret"), "{error}");
    }
    for (bytes, cause) in [
        (&b"{\0}\0"[..], "no byte order mark"),
        (b"{\"\xe9\"}", "not valid UTF-8"),
    ] {
        std::fs::write(&file, bytes).unwrap();
        assert_has(Remote::from_file(&file).unwrap_err(), cause);
    }

    let optional = r#"{"servers": {"s": {"command": "${TOOLDEF_TEST_UNSET}", "optional": true}}}"#;
    let remote = Remote::from_json(optional).unwrap().remove(0);
    assert!(remote.is_optional());
    assert_has(
        remote.connect(&empty()).await.unwrap_err(),
        "TOOLDEF_TEST_UNSET",
    );
}

#[test]
fn a_denial_outside_its_server_is_refused() {
    let text = r#"{"mcpServers": {"s": {"command": "x"}}, "deny": ["s_delete"]}"#;
    assert_has(Remote::from_json(text).unwrap_err(), "put it in its server");
}

#[test]
fn servers_may_clash_only_if_their_prefixes_overlap() {
    let remote = |prefix: &str| Remote::command("x", [""; 0]).prefix(prefix);
    for (other, may_clash) in [
        ("git", true),
        ("git_hub", true),
        ("", true),
        ("github", false),
    ] {
        assert_eq!(
            remote("git").may_clash_with(&remote(other)),
            may_clash,
            "{other}"
        );
    }
}
