//! A web server on loopback that stands in for a site or a service.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tooldef::{RetryPolicy, ToolError, ToolManager, Toolset};

use crate::user::User;

pub struct StandIn {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    task: JoinHandle<()>,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `GET /path?query`.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone)]
pub struct Reply {
    head: String,
    body: Vec<u8>,
    stalls: bool,
}

impl Request {
    pub fn path(&self) -> &str {
        self.line.split([' ', '?']).nth(1).unwrap()
    }
}

impl Reply {
    /// The body has no declared length, and ends with the connection.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            head: format!("HTTP/1.1 {status} Status\r\nconnection: close\r\n"),
            body: body.into(),
            stalls: false,
        }
    }

    pub fn typed(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, body).header("content-type", media_type)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Not HTTP at all.
    pub fn garbage() -> Self {
        Self {
            head: "garbage".into(),
            ..Self::new(200, "")
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    /// The body never ends.
    pub fn stalling(mut self) -> Self {
        self.stalls = true;
        self
    }
}

impl StandIn {
    pub async fn always(reply: Reply) -> Self {
        Self::start(move |_| reply.clone()).await
    }

    pub async fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        let answer = Arc::new(move |request: Request| {
            let reply = answer(&request);
            seen.lock().unwrap().push(request);
            reply
        });
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let answer = Arc::clone(&answer);
                connections.spawn(async move { serve(stream, &*answer).await });
            }
        });
        Self {
            port,
            requests,
            task,
        }
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|seen| seen.line).collect()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(stream: TcpStream, answer: &impl Fn(Request) -> Reply) -> Option<()> {
    let mut stream = BufReader::new(stream);
    const TLS_HANDSHAKE: u8 = 0x16;
    let reply = if stream.fill_buf().await.ok()?.first() == Some(&TLS_HANDSHAKE) {
        Reply::garbage()
    } else {
        answer(read(&mut stream).await?)
    };
    let bytes = [reply.head.as_bytes(), b"\r\n", &reply.body].concat();
    stream.write_all(&bytes).await.ok()?;
    if !reply.stalls {
        stream.shutdown().await.ok()?;
    }
    // Closing with bytes unread would reset the connection.
    stream.read_to_end(&mut Vec::new()).await.ok().map(drop)
}

async fn read(stream: &mut BufReader<TcpStream>) -> Option<Request> {
    let mut lines = (&mut *stream).lines();
    let line = lines.next_line().await.ok()??.replace(" HTTP/1.1", "");
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let length = headers.get("content-length").map(|n| n.parse().unwrap());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body).await.ok()?;
    Some(Request {
        line,
        headers,
        body: String::from_utf8(body).unwrap(),
    })
}

impl User {
    /// One whose calls are not retried.
    pub fn once(tools: impl Toolset) -> Self {
        let builder = ToolManager::builder().retry(RetryPolicy::new().attempts(1));
        Self(builder.toolset(tools).build().unwrap())
    }

    /// The error of a call, whose text must contain `cause`.
    pub async fn error(&self, tool: &str, arguments: Value, cause: &str) -> ToolError {
        let result = self.0.call(tool, &arguments.to_string()).await;
        assert!(result.text().contains(cause), "{:.900}", result.text());
        result.error().expect("the call succeeded").clone()
    }
}
