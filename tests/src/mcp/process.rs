//! Servers as child processes.

use std::process::Command;
use std::time::Duration;

use super::support::*;

fn fixture() -> Remote {
    Remote::command(FIXTURE, ["serve"])
}

/// A shell script, in which `$0` is the fixture.
fn script(script: &str) -> Remote {
    Remote::command("sh", ["-c", script, FIXTURE])
}

fn is_running(pid: &str) -> bool {
    let state = Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap()
        .stdout;
    !matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[tokio::test]
async fn a_call_that_killed_the_server_is_repeated_only_if_it_is_trusted_to_be_idempotent() {
    for (trust, status, runs) in [
        (false, Status::Interrupted, 1),
        (true, Status::Succeeded, 2),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log");
        let tools = empty();
        let connection = fixture()
            .trust_annotations(trust)
            .connect(&tools)
            .await
            .unwrap();
        let first = tools.call("pid", "{}").await;

        let result = tools.call("crash", &json!({"log": log}).to_string()).await;
        assert_eq!(result.status(), status, "{result:?}");
        let second = tools.call("pid", "{}").await;
        assert!(
            !second.is_error() && second.text() != first.text(),
            "{second:?}"
        );
        assert_eq!(std::fs::read_to_string(log).unwrap().lines().count(), runs);
        connection.close().await;
    }
}

#[tokio::test]
async fn no_process_is_left_behind() {
    for close in [true, false] {
        let tools = empty();
        // The shell outlives its input and ignores SIGTERM.
        let connection = script(r#"trap '' TERM; "$0" serve; sleep 600"#)
            .connect(&tools)
            .await
            .unwrap();
        let pids = [
            tools.call("pid", "{}").await,
            tools.call("orphan", "{}").await,
        ];
        assert!(pids.iter().all(|pid| is_running(pid.text())));
        if close {
            connection.close().await;
        } else {
            drop(connection);
        }
        until(|| !pids.iter().any(|pid| is_running(pid.text()))).await;
    }
}

#[tokio::test]
async fn a_runtime_that_ends_takes_the_processes_along() {
    let run = || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let tools = empty();
        let connection = runtime.block_on(fixture().connect(&tools)).unwrap();
        (runtime.block_on(tools.call("orphan", "{}")), connection)
    };
    let (pid, _connection) = tokio::task::spawn_blocking(run).await.unwrap();
    assert!(!pid.is_error());
    until(|| !is_running(pid.text())).await;
}

#[tokio::test]
async fn a_server_that_dies_of_the_probe_is_started_again_in_the_earlier_revision() {
    let old = script(
        r#"read -r line; case $line in *server/discover*) exit 1;; esac; echo banner; (printf '%s\n' "$line"; cat) | "$0" serve --with conformance"#,
    );
    let tools = empty();
    let connection = old.connect(&tools).await.unwrap();
    assert_eq!(connection.protocol_version(), EARLIER);
    assert_eq!(
        tools.call("test_trigger_tool_change", "{}").await.text(),
        "Changed."
    );
    until(|| tools.get("newcomer").is_some()).await;
    connection.close().await;
}

#[tokio::test]
async fn a_timeout_is_sent_on_as_a_cancellation() {
    let folder = tempfile::tempdir().unwrap();
    let tools = empty();
    let remote = script(r#"tee sent | "$0" serve"#).current_dir(folder.path());
    let hasty = remote.configure(|spec| spec.with_timeout(Duration::from_millis(200)));
    let connection = hasty.connect(&tools).await.unwrap();
    assert_eq!(tools.call("wait", "{}").await.status(), Status::Interrupted);
    // The subscription is still open, so this can only be about the call.
    until(|| {
        std::fs::read_to_string(folder.path().join("sent"))
            .unwrap()
            .contains("notifications/cancelled")
    })
    .await;
    connection.close().await;
}

#[tokio::test]
async fn the_environment_is_passed_on_only_if_asked() {
    for (inherit, expected) in [(false, "unset"), (true, env!("CARGO_PKG_NAME"))] {
        let tools = empty();
        let connection = fixture()
            .env("GIVEN", "yes")
            .inherit_env(inherit)
            .connect(&tools)
            .await
            .unwrap();
        assert_eq!(
            tools.call("variable", r#"{"name":"GIVEN"}"#).await.text(),
            "yes"
        );
        assert_eq!(
            tools
                .call("variable", r#"{"name":"CARGO_PKG_NAME"}"#)
                .await
                .text(),
            expected
        );
        connection.close().await;
    }
}

#[tokio::test]
async fn a_failure_to_start_names_its_cause() {
    let error = async |remote: Remote| remote.connect(&empty()).await.unwrap_err();
    assert_has(
        error(Remote::command("./no-such-program", ["x"])).await,
        "cannot start \"./no-such-program\"",
    );
    assert_has(
        error(fixture().current_dir("no-such-folder")).await,
        "no folder",
    );
    let died = error(script("echo 'API_KEY is not set' >&2; exit 7")).await;
    assert_has(&died, "exit status: 7");
    assert_has(&died, "API_KEY is not set");
    assert_has(
        error(script("sleep 600").connect_timeout(Duration::from_millis(50))).await,
        "within 50ms",
    );
}

/// A server of one tool, `it`, which runs `on_call` with the request's id in `$id`.
fn shell_server(on_call: &str) -> Remote {
    script(&format!(
        r#"answer() {{ printf '{{"jsonrpc":"2.0","id":%s,'"$1"'}}\n' "$id"; }}
        while read -r line; do
            id=${{line#*\"id\":}}; id=${{id%%,*}}
            case $line in
                *'"initialize"'*) answer '"result":{{"protocolVersion":"{EARLIER}","capabilities":{{"tools":{{}}}},"serverInfo":{{"name":"sh","version":"0"}}}}';;
                *tools/list*) answer '"result":{{"tools":[{{"name":"it","inputSchema":{{"type":"object"}}}}]}}';;
                *tools/call*) {on_call};;
                *server/discover*) answer '"error":{{"code":-32601,"message":"no"}}';;
            esac
        done"#
    ))
}

#[tokio::test]
async fn a_flawed_answer_still_ends_its_call() {
    for (written, expected) in [
        (r#""cut \\ud83c""#, "cut \u{fffd}"),
        (
            r#""\\udf89 \\ud83c\\udf89 \\\\ud83c""#,
            "\u{fffd} 🎉 \\ud83c",
        ),
        (r#""caf\351""#, "caf\u{fffd}"),
        ("NaN", "its answer is not JSON"),
    ] {
        let tools = empty();
        let server = shell_server(&format!(
            r#"answer '"result":{{"content":[{{"type":"text","text":{written}}}]}}'"#
        ));
        let connection = server.connect(&tools).await.unwrap();
        assert_has(tools.call("it", "{}").await.text(), expected);
        connection.close().await;
    }
}

/// Calls `name` until it succeeds, and gives the results before that.
async fn failures_before_success(tools: &ToolManager, name: &str) -> Vec<tooldef::ToolResult> {
    let mut failures = Vec::new();
    soon(async {
        loop {
            match tools.call(name, "{}").await {
                result if result.is_error() => failures.push(result),
                _ => return,
            }
        }
    })
    .await;
    failures
}

#[tokio::test]
async fn a_server_that_stops_reading_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let tools = empty();
    let server =
        shell_server(r#"mkdir hung 2>/dev/null && sleep 600; answer '"result":{"content":[]}'"#);
    let server = server
        .current_dir(folder.path())
        .connect_timeout(Duration::from_secs(5));
    let hasty = server.configure(|spec| spec.with_timeout(Duration::from_millis(500)));
    let connection = hasty.connect(&tools).await.unwrap();
    // More than the pipes hold, so that the writer is stuck too.
    let large = json!({"text": "x".repeat(1 << 20)}).to_string();
    for arguments in ["{}", &large] {
        assert!(tools.call("it", arguments).await.is_error());
    }
    failures_before_success(&tools, "it").await;
    soon(connection.close()).await;
}

#[tokio::test]
async fn a_server_that_starts_slower_than_a_call_waits_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let tools = empty();
    let slow = script(
        r#"mkdir started 2>/dev/null || until [ -e go ]; do sleep 0.1; done; exec "$0" serve"#,
    );
    let hasty = slow
        .current_dir(folder.path())
        .configure(|spec| match spec.name() {
            "pid" => spec.with_timeout(Duration::from_millis(300)),
            _ => spec,
        });
    let connection = hasty.connect(&tools).await.unwrap();
    assert!(tools.call("crash", r#"{"log":"log"}"#).await.is_error());

    let result = tools.call("pid", "{}").await;
    assert_eq!(result.status(), Status::Failed);
    assert_has(
        result.text(),
        "not sent, since the MCP server `sh` is still starting",
    );
    std::fs::write(folder.path().join("go"), "").unwrap();
    failures_before_success(&tools, "pid").await;
    connection.close().await;
}
