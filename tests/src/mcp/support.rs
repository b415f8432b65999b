//! Peers and helpers that the MCP tests share.

use std::time::Duration;

pub use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::task::JoinHandle;
pub use tooldef::mcp::*;
pub use tooldef::{Cancellation, DynamicTool, Status, ToolManager};

pub use super::kit::Kit;

pub const FIXTURE: &str = env!("CARGO_BIN_EXE_mcp-fixture");
pub const LATEST: &str = "2026-07-28";
pub const EARLIER: &str = "2025-11-25";
/// What a `Value` would reorder and round.
pub const AWKWARD: &str = r#"{"z":123456789012345678901234567890.10,"region":"north","a":[1e2]}"#;

/// Only turns a hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work)
        .await
        .expect("it hangs")
}

pub async fn until(holds: impl Fn() -> bool) {
    soon(async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub fn kit() -> (ToolManager, Kit) {
    let kit = Kit::default();
    (kit.builder().build().unwrap(), kit)
}

pub fn empty() -> ToolManager {
    ToolManager::builder().build().unwrap()
}

pub fn named(name: &str) -> DynamicTool {
    DynamicTool::text(name, "Say it back.", |text, _| async { Ok(text) })
}

/// The `_meta` that every request of the latest revision has.
pub fn meta(capabilities: &Value) -> Value {
    json!({"io.modelcontextprotocol/protocolVersion": LATEST, "io.modelcontextprotocol/clientCapabilities": capabilities})
}

#[track_caller]
pub fn text(response: &Value) -> &str {
    let text = response["result"]["content"][0]["text"].as_str();
    text.unwrap_or_else(|| panic!("no text in {response}"))
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub fn assert_fails(response: &Value, part: &str) {
    assert_eq!(response["result"]["isError"], true, "{response}");
    assert_has(text(response), part);
}

/// A client that is nothing but lines of JSON, so that it shares no code with the server.
pub struct Wire {
    input: Option<DuplexStream>,
    output: BufReader<DuplexStream>,
    meta: Value,
    ids: u64,
    pub stop: Cancellation,
    pub served: JoinHandle<Result<(), McpError>>,
    /// The answer to `initialize` or `server/discover`.
    pub greeting: Value,
}

impl Wire {
    pub async fn open(server: impl Into<Server>, revision: &str) -> Self {
        Self::with(server.into(), revision, json!({})).await
    }

    /// A client that can ask its user.
    pub async fn asking(server: impl Into<Server>, revision: &str) -> Self {
        Self::with(server.into(), revision, json!({"elicitation": {}})).await
    }

    pub async fn with(server: Server, revision: &str, capabilities: Value) -> Self {
        let ((input, from_client), (output, to_client)) =
            (tokio::io::duplex(4096), tokio::io::duplex(4096));
        let stop = Cancellation::new();
        let mut wire = Self {
            input: Some(input),
            output: BufReader::new(output),
            meta: if revision == LATEST {
                meta(&capabilities)
            } else {
                json!({})
            },
            ids: 0,
            served: tokio::spawn(
                server
                    .shutdown_on(stop.clone())
                    .serve(from_client, to_client),
            ),
            stop,
            greeting: Value::Null,
        };
        if revision == LATEST {
            wire.greeting = wire.ask("server/discover", json!({})).await;
        } else {
            let hello = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": {"name": "wire", "version": "0"}});
            wire.greeting = wire.ask("initialize", hello).await;
            wire.notify("notifications/initialized", json!({})).await;
        }
        wire
    }

    pub async fn write(&mut self, line: impl ToString) {
        let line = line.to_string() + "\n";
        self.input
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .await
            .unwrap();
    }

    pub fn hang_up(&mut self) {
        self.input = None;
    }

    /// The next line; empty at the end.
    pub async fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).await.unwrap();
        line
    }

    pub async fn read(&mut self) -> Value {
        serde_json::from_str(&soon(self.line()).await).unwrap()
    }

    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.ids += 1;
        for (key, value) in self.meta.as_object().unwrap() {
            params["_meta"][key] = value.clone();
        }
        json!({"jsonrpc": "2.0", "id": self.ids, "method": method, "params": params})
    }

    pub async fn send(&mut self, method: &str, params: Value) -> u64 {
        let request = self.request(method, params);
        self.write(request).await;
        self.ids
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}))
            .await;
    }

    /// Sends a request, and returns the next message.
    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.read().await
    }

    pub async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": name, "arguments": arguments}))
            .await
    }

    pub async fn tools(&mut self) -> Vec<Value> {
        let page = self.ask("tools/list", json!({})).await;
        page["result"]["tools"].as_array().unwrap().clone()
    }

    pub async fn tool(&mut self, name: &str) -> Value {
        self.tools()
            .await
            .into_iter()
            .find(|tool| tool["name"] == name)
            .unwrap()
    }
}

/// A server over HTTP.
pub struct Served {
    pub url: String,
    pub stop: Cancellation,
    pub task: JoinHandle<Result<(), McpError>>,
}

impl Served {
    pub async fn start(
        server: impl Into<Server>,
        settings: impl FnOnce(HttpServer) -> HttpServer,
    ) -> Self {
        let stop = Cancellation::new();
        let http = server.into().shutdown_on(stop.clone()).http().port(0);
        let listening = settings(http).bind().await.unwrap();
        Self {
            url: listening.url(),
            stop,
            task: tokio::spawn(listening.serve()),
        }
    }
}

/// Serves an app until the test ends, and returns the URL of its `/mcp`.
pub async fn host(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

/// A server of the earlier revision whose answers to `tools/…` and `tasks/…` requests are scripted. The script
/// returns a result, or an HTTP status.
pub async fn scripted(
    script: impl Fn(&Value) -> Result<Value, u16> + Clone + Send + Sync + 'static,
) -> Remote {
    let answer = move |body: String| {
        let request: Value = serde_json::from_str(&body).unwrap();
        let outcome = match request["method"].as_str().unwrap() {
            "server/discover" => Err(400),
            "initialize" => Ok(
                json!({"protocolVersion": EARLIER, "capabilities": {"tools": {}}, "serverInfo": {"name": "script", "version": "0"}}),
            ),
            method if method.starts_with("tools/") || method.starts_with("tasks/") => {
                script(&request)
            }
            _ => Err(202),
        };
        let (status, body) = match outcome {
            Ok(result) => (
                200,
                json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string(),
            ),
            Err(status) => (status, String::new()),
        };
        let headers = [
            ("content-type", "application/json"),
            ("mcp-session-id", "one"),
        ];
        std::future::ready((
            axum::http::StatusCode::from_u16(status).unwrap(),
            headers,
            body,
        ))
    };
    Remote::url(host(axum::Router::new().route("/mcp", axum::routing::post(answer))).await)
}

/// An entry of a tool list.
pub fn entry(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}
