//! The command line, through the fixture program.

mod contract;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }

    #[track_caller]
    fn expect(&self, code: i32, out: &str, err: &str) {
        let fits = self.code == code && self.out.contains(out) && self.err.contains(err);
        assert!(fits, "exit {}\n{}\n{}", self.code, self.out, self.err);
    }
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-fixture"));
    command.args(arguments).env_remove("TOOLDEF_TOKEN");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

fn finish(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run {
        code: output.status.code().unwrap(),
        out,
        err,
    }
}

fn fed(arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    let mut child = command(arguments).spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_ref())
        .unwrap();
    finish(child)
}

fn run(arguments: &[&str]) -> Run {
    fed(arguments, "")
}

#[test]
fn list_shows_each_tool_with_its_flags() {
    let listed = run(&["list", "--only", "add,refund"]);
    assert_eq!(
        listed.out,
        "add     Add two numbers. [read-only]\nrefund  Pay an order back. [destructive, confirm]\n"
    );
    let add = &run(&["--json", "list"]).json()[0];
    assert_eq!(
        (&add["name"], &add["flags"]),
        (&json!("add"), &json!(["read-only"]))
    );
    assert_eq!(add["input_schema"]["required"], json!(["b", "a"]));
}

#[test]
fn schema_prints_a_providers_definitions() {
    let anthropic = run(&["schema", "--format", "anthropic", "add"]);
    assert_eq!(anthropic.json().as_array().unwrap().len(), 1);
    assert_eq!(anthropic.json()[0]["input_schema"]["type"], "object");
    assert!(anthropic.out.find("\"b\"") < anthropic.out.find("\"a\""));
    assert_eq!(run(&["schema"]).json()[0]["function"]["name"], "add");
    run(&["schema", "--format", "hermes"]).expect(0, "<tool_call>", "");
    run(&["schema", "--format", "antropic"]).expect(2, "", "anthropic");
    run(&["schema", "ad"]).expect(2, "", "`add`");
    run(&["schema", "--with", "many"]).expect(1, "", "at most 128");
}

#[test]
fn call_prints_the_text_and_exits_1_on_an_error_result() {
    let sum = run(&["call", "add", r#"{"a": 2, "b": "3"}"#]);
    assert_eq!((sum.code, &*sum.out, &*sum.err), (0, "{\"sum\":5}\n", ""));
    fed(&["call", "add", "-"], "\u{feff}{\"a\":1,\r\n\"b\":1}").expect(0, "{\"sum\":2}", "");
    run(&["call", "whoami", "--caller", "ada"]).expect(0, "ada", "");
    run(&["call", "picture"]).expect(0, "A dot.", "image/png, 3 bytes");
    run(&["call", "fail"]).expect(1, "Out of paper.", "");
    run(&["call", "add", "{"]).expect(1, "not run", "");
    run(&["call", "nothing"]).expect(1, "no tool named", "");
}

#[test]
fn call_with_json_tells_the_status_and_keeps_every_digit() {
    let number = "123456789012345678901234567890";
    run(&["call", "--json", "echo", &format!("{{\"n\": {number}}}")]).expect(
        0,
        &format!("\"value\":{{\"n\":{number}}}"),
        "",
    );
    let refused = run(&["call", "--json", "add"]);
    assert_eq!(
        (refused.code, &refused.json()["status"]),
        (1, &json!("not_run"))
    );
    assert_eq!(refused.json()["error_kind"], "invalid_arguments");
    assert_eq!(
        run(&["call", "--json", "picture"]).json()["media"][0]["base64"],
        "AQID"
    );
}

#[test]
fn approval_needs_a_terminal_or_yes() {
    fed(&["call", "refund", "-"], r#"{"amount":5}"#).expect(1, "nobody to ask", "--yes");
    run(&["call", "refund", r#"{"amount":5}"#, "--yes"]).expect(0, "Refunded 5.", "");
}

#[test]
fn respond_runs_a_response_from_a_file_or_the_input() {
    let body = |name| {
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": name, "input": {}}]}).to_string()
    };
    let answered = fed(&["respond", "-f", "anthropic"], body("whoami"));
    assert_eq!(
        (
            answered.code,
            &answered.json()[1]["content"][0]["tool_use_id"]
        ),
        (0, &json!("t1"))
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        format!("\u{feff}{}", body("fail"))
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    run(&["respond", "-f", "anthropic", file.path().to_str().unwrap()]).expect(
        1,
        "Out of paper.",
        "",
    );
    let call = json!({"index": 0, "id": "c1", "function": {"name": "add", "arguments": r#"{"a":1,"b":2}"#}});
    let event =
        json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    let streamed = fed(
        &["respond"],
        format!("\u{feff}data: {event}\r\n\r\ndata: [DONE]\r\n"),
    );
    assert_eq!(streamed.json()[1]["content"], r#"{"sum":3}"#);
    fed(&["respond", "-f", "gemini"], body("whoami")).expect(2, "", "anthropic");
    run(&["respond", "no-such.json"]).expect(2, "", "no-such.json");
}

#[test]
fn search_puts_the_best_first_and_exits_1_without_a_match() {
    assert!(run(&["search", "pay", "back"]).out.starts_with("refund"));
    assert_eq!(
        run(&["search", "--json", "-n", "1", "drawing"]).json()[0]["name"],
        "picture"
    );
    run(&["search", "--json", "xylophone"]).expect(1, "[]", "");
}

#[test]
fn check_gives_changes_and_sizes_and_exits_1_on_a_refusal() {
    run(&["check"]).expect(0, "openai-strict:\n  tool `echo`", "");
    let checked = &run(&["check", "--json", "--format", "anthropic", "--only", "add"]).json()[0];
    let definitions = run(&["schema", "--json", "--format", "anthropic", "add"]).out;
    assert_eq!(checked["bytes"], definitions.trim_end().len());
    assert_eq!(
        checked["tools"][0],
        json!({"name": "add", "bytes": definitions.trim_end().len() - 2})
    );
    run(&["check", "--with", "many", "--format", "openai"]).expect(
        1,
        "a request may have 128 tools",
        "",
    );
}

#[test]
fn usage_and_setup_have_their_own_exit_codes() {
    run(&["--version"]).expect(0, "mcp-fixture 1.2.3", "");
    run(&["--help"]).expect(0, "Exit codes", "");
    run(&[]).expect(2, "", "Usage");
    run(&["serve", "--port", "0"]).expect(2, "", "--http");
    run(&["serve", "--prompt", "x", "--trust-confirm"]).expect(2, "", "--trust-confirm");
    run(&["list", "--only", "refnd"]).expect(2, "", "`refund`");
    run(&["list", "--with", "nonsense", "--json"]).expect(3, "", r#"{"error":"there is no part"#);
}

#[cfg(unix)]
#[test]
fn serve_keeps_standard_output_for_the_protocol() {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let call =
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "noisy"}});
    let served = fed(&["serve"], format!("{hello}\n{call}"));
    served.expect(0, "Printed.", "stray text");
    let lines: Vec<Value> = served
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        lines[0]["result"]["serverInfo"],
        json!({"name": "mcp-fixture", "version": "1.2.3"})
    );
    assert_eq!(lines.len(), 2);
    run(&[
        "serve",
        "--prompt",
        "add numbers",
        "--limit",
        "1",
        "--only",
        "add,fail",
    ])
    .expect(0, "", "Dropped 1 of the tools: fail");
}

#[cfg(unix)]
fn terminate(mut child: Child) -> Run {
    // Its input stays open, so that only the signal can end it.
    let _input = child.stdin.take();
    assert!(
        Command::new("kill")
            .arg(child.id().to_string())
            .status()
            .unwrap()
            .success()
    );
    finish(child)
}

#[cfg(unix)]
#[test]
fn sigterm_ends_a_stdio_server_and_interrupts_a_call() {
    let mut server = command(&["serve"]).spawn().unwrap();
    writeln!(
        server.stdin.as_mut().unwrap(),
        r#"{{"jsonrpc":"2.0","id":1,"method":"ping"}}"#
    )
    .unwrap();
    BufReader::new(server.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    terminate(server).expect(0, "", "");

    let folder = tempfile::tempdir().unwrap();
    let arguments = r#"{"log":"log","id":"x","until":"never"}"#;
    let mut call = command(&["call", "work", arguments])
        .current_dir(&folder)
        .spawn()
        .unwrap();
    while !folder.path().join("log").exists() && call.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    terminate(call).expect(130, "may have taken effect", "");
}

#[cfg(unix)]
#[tokio::test]
async fn serve_with_http_takes_its_token_from_the_environment() {
    let mut server = command(&["serve", "--http", "127.0.0.1:0", "--caller", "ada"])
        .env("TOOLDEF_TOKEN", "secret")
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(server.stderr.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    let remote = tooldef::mcp::Remote::url(line.trim().trim_start_matches("Listening on "));
    let tools = tooldef::ToolManager::builder().build().unwrap();
    let refused = remote.clone().connect(&tools).await.is_err();
    let _connection = remote
        .header("Authorization", "Bearer secret")
        .connect(&tools)
        .await;
    let result = tools.call("whoami", "{}").await;
    terminate(server).expect(0, "", "");
    assert_eq!((refused, result.text()), (true, "ada"));
}

#[test]
fn a_time_is_seconds_or_has_units() {
    let millis = |text| tooldef::cli::parse_duration(text).map(|time| time.as_millis());
    for text in [
        "90", "90s", "90.0", "9e1s", "1.5 m", "1.5min", ".025h", "90000ms", "1m 30s",
    ] {
        assert_eq!(millis(text), Some(90_000), "{text}");
    }
    for text in [
        "",
        "0",
        "0s",
        "-1s",
        "inf",
        "NaN",
        "1e99h",
        "2 parsecs",
        "soon",
    ] {
        assert_eq!(millis(text), None, "{text}");
    }
}
