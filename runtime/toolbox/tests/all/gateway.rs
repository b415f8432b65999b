//! The `tooldef` program, in front of a server that the test runs on loopback.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use tooldef::mcp::{Remote, Server};
use tooldef::store::{SqliteStore, Store};
use tooldef::{Cancellation, DynamicTool, ToolManager};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tooldef");

struct Setup {
    folder: TempDir,
    url: String,
    runtime: tokio::runtime::Runtime,
}

impl Setup {
    /// `config` comes before the entry of the server `shop`.
    fn new(config: &str) -> Self {
        let echo = |name, about| DynamicTool::text(name, about, |text, _| async { Ok(text) });
        let rows = DynamicTool::new(
            "rows",
            "List the stock.",
            json!({"type": "object"}),
            |_: Value, _| async {
                Ok((0..5000)
                    .map(|id| json!({"identifier": id, "kind": "bolt"}))
                    .collect::<Value>())
            },
        );
        let builder = ToolManager::builder()
            .tool(echo("find", "Look an order up."))
            .tool(echo("delete", "Remove an order."));
        let server = Server::new(builder.tool(rows.unwrap()).build().unwrap())
            .shutdown_on(Cancellation::new());

        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listening = runtime
            .block_on(
                server
                    .http()
                    .port(0)
                    .bearer_token("gateway", "sesame")
                    .bind(),
            )
            .unwrap();
        let url = listening.url();
        runtime.spawn(listening.serve());
        let setup = Self {
            folder: tempfile::tempdir().unwrap(),
            url,
            runtime,
        };
        setup.write("tooldef.toml", setup.config(config));
        setup
    }

    fn config(&self, start: &str) -> String {
        format!(
            "{start}\n[servers.shop]\nurl = {:?}\nheaders = {{ Authorization = \"Bearer ${{SHOP_TOKEN}}\" }}\n",
            self.url
        )
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Checks the exit code, and that `part` was printed. Returns standard output.
    #[track_caller]
    fn expect(&self, arguments: &[&str], code: i32, part: &str) -> String {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        let output = command
            .env("SHOP_TOKEN", "sesame")
            .env_remove("TOOLDEF_REDIS_URL")
            .env_remove("TOOLDEF_STORE_URL")
            .output()
            .unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(
            output.status.code() == Some(code) && (out.contains(part) || err.contains(part)),
            "{}\n{out}{err}",
            output.status
        );
        out
    }
}

#[test]
fn guards_stand_before_an_upstream_server() {
    let setup = Setup::new(
        r#"
        [guards]
        deny = ["*_rows"]
        confirm = ["shop_del*"]
        secrets = ["SHOP_TOKEN"]
        block = [{ tool = "shop_*", argument = "input", matches = "^/etc", reason = "Not there." }]
        "#,
    );
    assert!(!setup.expect(&["list"], 0, "shop_find").contains("rows"));
    setup.expect(&["call", "shop_rows"], 1, "no tool named");
    setup.expect(&["schema", "shop_rows"], 2, "no tool is named");
    setup.expect(
        &["call", "shop_find", r#"{"input":"open sesame"}"#],
        0,
        "open [redacted]",
    );
    setup.expect(
        &["call", "shop_find", r#"{"input":"\u002fetc"}"#],
        1,
        "Not there.",
    );
    setup.expect(&["call", "shop_delete", r#"{"input":"7"}"#], 1, "approval");
    setup.expect(
        &["call", "shop_delete", r#"{"input":"7"}"#, "--yes"],
        0,
        "7",
    );
}

#[test]
fn a_store_is_given_by_its_url() {
    let call = ["call", "shop_find", r#"{"input":"7"}"#];
    let limited = "[limits]\ncalls_per_minute = 100\nshared_rates = true";
    let setup = Setup::new(&format!("store = 'sqlite:tools.db'\n{limited}"));
    setup.expect(&call, 0, "7");
    let store = SqliteStore::open(setup.folder.path().join("tools.db")).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert_eq!(runtime.block_on(store.keys("")).unwrap(), ["rate:all"]);
    setup.write(
        "tooldef.toml",
        setup.config("store = 'sqlite:tools.db'\njournal = true"),
    );
    setup.expect(&call, 0, "7");
    assert_eq!(runtime.block_on(store.keys("journal:")).unwrap().len(), 1);

    // A server that hangs up on everyone.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let down = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    for (setting, code, message) in [
        (
            format!("store = 'postgres://app@{down}'\n{limited}"),
            1,
            "could not be checked",
        ),
        (format!("redis = 'redis://{down}'"), 0, "warning: Redis at"),
        ("store = 'tools.db'".into(), 3, "must begin with sqlite:"),
    ] {
        setup.write("tooldef.toml", setup.config(&setting));
        setup.expect(&call, code, message);
    }
}

#[test]
fn it_serves_search_compression_and_recovery_from_any_folder() {
    let setup = Setup::new(
        "search = true\npinned = [\"shop_find\"]\ncompression = \"aggressive\"\n[guards]\nallow = [\"*find\", \"*rows\"]",
    );
    let config = setup.folder.path().join("tooldef.toml");
    let gateway = Remote::command(PROGRAM, ["serve", "--config", config.to_str().unwrap()])
        .env("SHOP_TOKEN", "sesame");
    setup.runtime.block_on(async {
        let tools = ToolManager::builder().build().unwrap();
        let connection = gateway.connect(&tools).await.unwrap();
        assert_eq!(
            connection.tools(),
            ["call_tool", "read_result", "search_tools", "shop_find"]
        );
        assert!(
            tools
                .call("search_tools", r#"{"query":"stock"}"#)
                .await
                .text()
                .contains("shop_rows")
        );
        assert!(
            tools
                .call("call_tool", r#"{"name":"shop_delete","arguments":"{}"}"#)
                .await
                .text()
                .contains("no tool named")
        );

        let rows = tools
            .call("call_tool", r#"{"name":"shop_rows","arguments":"{}"}"#)
            .await;
        assert!(rows.size() <= 16 << 10, "{}", rows.size());
        let handle = &rows.text().split_once("the handle ").unwrap().1[..32];
        let last = tools
            .call(
                "read_result",
                &json!({"handle": handle, "path": "[1999].identifier"}).to_string(),
            )
            .await;
        assert_eq!(last.text(), "1999");
        connection.close().await;
    });
}

#[test]
fn the_manifest_and_a_hosts_json_are_read() {
    let setup = Setup::new("mcp_config = \"hosts/mcp.json\"");
    let other = json!({"url": setup.url, "headers": {"Authorization": "Bearer sesame"}});
    setup.write(
        "hosts/mcp.json",
        json!({"mcpServers": {"other": other}}).to_string(),
    );
    setup.write(
        ".tooldef/compressors.toml",
        "[tools]\n\"other_*\" = \"normal\"",
    );
    let [plain, compressed] =
        ["shop_rows", "other_rows"].map(|name| setup.expect(&["call", name], 0, "1999").len());
    assert!(compressed < plain / 2, "{compressed} of {plain}");
}

#[test]
fn the_file_reads_the_same_however_it_was_saved() {
    let start = "# Zoë\n[[guards.block]]\ntool = '*'\nmatches = 'x'\nreason = '''Two\nlines.'''";
    let setup = Setup::new(start);
    let call = ["call", "shop_find", r#"{"input":"x"}"#];
    let expected = setup.expect(&call, 1, "Two\nlines.");
    let text = format!("\u{feff}{}", setup.config(start)).replace('\n', "\r\n");
    for bytes in [
        text.clone().into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        setup.write("tooldef.toml", bytes);
        assert_eq!(setup.expect(&call, 1, ""), expected);
    }
    setup.write("tooldef.toml", b"#\0\n\0");
    setup.expect(&call, 3, "no byte order mark");
}

#[test]
fn a_mistake_stops_it_and_is_named() {
    let setup = Setup::new("");
    for (start, cause) in [
        (
            "\nserch = true",
            "tooldef.toml: line 2: unknown field `serch`",
        ),
        ("timeout = \"soon\"", "expected a time"),
        (
            "[guards]\ndeny = [\"shop_delte\"]",
            "no tool matches \"shop_delte\"",
        ),
        (
            "[guards]\nsecrets = [\"TOOLDEF_TEST_UNSET\"]",
            "TOOLDEF_TEST_UNSET",
        ),
        (
            "[[guards.block]]\ntool = \"*\"\nmatches = \"(\"\nreason = \"\"",
            "line 3",
        ),
        (
            "[[guards.block]]\ntool = \"*\"\nargument = \"inptu\"\nmatches = \"x\"\nreason = \"\"",
            "argument \"inptu\"",
        ),
        (
            "[servers.gone]\ncommand = \"./no-such-program\"",
            "the MCP server `gone`: cannot start",
        ),
        (
            "[servers.z]\ncommand = 'x'\n\nargs = ['${TOOLDEF_TEST_UNSET}']",
            "tooldef.toml: line 4: the server \"z\": `args` needs",
        ),
        (
            "[servers.z]\ncommand = 'x'\n[servers.a]\ncommand = 'x'\n[servers.z.env]\nA = '${'",
            "line 5: the server \"z\": `env` has",
        ),
        ("servers.z.cwd = '.'", "line 1: the server \"z\": it needs"),
        (
            "[servers.z]\nurl = 'x'\ncwdd = 1",
            "line 3: unknown field `cwdd`",
        ),
        ("[servers.z]\nurl = 'x'\ndisabled = 1", "line 3: "),
        ("\n[servers.z]\nurl = 'nowhere'", "`z`: line 2: its URL"),
        ("[tools.calculater]", "did you mean `calculator`"),
    ] {
        setup.write("tooldef.toml", setup.config(start));
        setup.expect(&["list"], 3, cause);
    }
    setup.write(
        "tooldef.toml",
        setup.config("[servers.gone]\ncommand = \"./no-such-program\"\noptional = true"),
    );
    assert!(
        setup
            .expect(&["list"], 0, "warning: the MCP server `gone`")
            .contains("shop_find")
    );
    setup.expect(&["list", "--config", "other.toml"], 3, "other.toml");
    setup.write("tooldef.toml", "");
    setup.expect(&["list"], 3, "give --tools");
}

#[cfg(all(feature = "calculator", feature = "time"))]
#[test]
fn built_in_tools_come_from_the_option_and_from_the_file() {
    let setup = Setup::new("[tools.calculator]\n[guards]\nconfirm = [\"calc*\"]");
    let sum = ["call", "calculator", r#"{"expression":"6 * 7"}"#];
    setup.expect(&sum, 1, "approval");
    setup.expect(
        &["--tools", "Calculator", "list", "--tools", "time"],
        0,
        "time",
    );

    std::fs::remove_file(setup.folder.path().join("tooldef.toml")).unwrap();
    assert_eq!(
        setup.expect(&[&sum[..], &["--tools", "calculator,time"]].concat(), 0, ""),
        "42\n"
    );
}

#[cfg(feature = "files")]
#[test]
fn a_tool_that_needs_settings_says_where_they_go() {
    Setup::new("").expect(
        &["--tools", "files", "list"],
        3,
        "`root`; they go under [tools.files]",
    );
}

#[cfg(feature = "python")]
#[test]
fn the_schema_of_one_tool_is_what_a_model_is_sent() {
    let setup = Setup::new("[tools.python_repl]\ncode_mode = true");
    setup.expect(&["schema", "python_repl"], 0, "def shop_find(");
    Setup::new("search = true").expect(&["schema", "shop_find"], 0, "Look an order up.");
}

#[cfg(feature = "python")]
#[test]
fn a_misspelt_name_in_code_mode_stops_the_program() {
    let listing = |name| Setup::new(&format!("[tools.python_repl]\ncode_mode = [{name:?}]"));
    listing("shop_find").expect(&["schema", "python_repl"], 0, "def shop_find(");
    listing("shop_fnid").expect(&["list"], 3, "`code_mode` lists \"shop_fnid\"");
}

#[cfg(unix)]
#[test]
fn a_signal_while_a_server_starts_leaves_no_process() {
    let setup = Setup::new(
        "[servers.slow]\ncommand = 'sh'\nargs = ['-c', 'exec 3>alive; kill $PPID; exec sleep 600']",
    );
    let pipe = setup.folder.path().join("alive");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    // The pipe ends when the last process that holds it does.
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::fs::read(pipe)));
    setup.expect(&["list"], 130, "");
    let ended = ended.recv_timeout(std::time::Duration::from_secs(60));
    assert!(matches!(ended, Ok(Ok(_))), "the server lives on");
}

#[cfg(feature = "postgres")]
#[test]
fn a_failed_call_shows_its_person_every_cause() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    // A server that turns every login down, as PostgreSQL words it.
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            use std::io::{Read, Write};
            _ = socket.read(&mut [0; 1024]);
            _ = socket.write_all(b"E\0\0\0\x22SFATAL\0C28000\0Mno such role!\0\0");
        }
    });
    let url = format!("postgres://ada@{address}/shop?sslmode=disable");
    let setup = Setup::new(&format!("[tools.database.connections]\nshop = {url:?}"));
    setup.expect(&["call", "schema_extract"], 1, "no such role!");
}
