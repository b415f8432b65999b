//! Just enough HTTP to answer wrongly on purpose.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: String,
    body: String,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Whole,
    /// The connection closes before the last chunk.
    Broken,
    /// The connection stays open, and nothing more comes.
    Silent,
}

impl Answer {
    pub fn new(status: u16, content_type: &str, body: &str) -> Self {
        Self {
            status,
            headers: String::new(),
            body: body.to_owned(),
            ending: Ending::Whole,
        }
        .header("content-type", content_type)
    }

    pub fn json(status: u16, body: &str) -> Self {
        Self::new(status, "application/json", body)
    }

    pub fn events(body: &str) -> Self {
        Self::new(200, "text/event-stream", body)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

#[derive(Clone)]
pub struct Received {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Server {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// Gives these answers in order, and then the last one again.
    pub async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            received: Arc::default(),
        };
        let (answers, received): (Vec<_>, _) =
            (answers.into_iter().collect(), server.received.clone());
        tokio::spawn(async move {
            for answer in answers
                .iter()
                .chain(std::iter::repeat(answers.last().unwrap()))
            {
                let (socket, _) = listener.accept().await.unwrap();
                tokio::spawn(serve(socket, answer.clone(), received.clone()));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

async fn serve(
    socket: TcpStream,
    answer: Answer,
    received: Arc<Mutex<Vec<Received>>>,
) -> std::io::Result<()> {
    let mut socket = BufReader::new(socket);
    let mut head = String::new();
    while socket.read_line(&mut head).await? > 2 {}
    let headers: HashMap<_, _> = head
        .lines()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    socket.read_exact(&mut body).await?;
    let path = head.split(' ').nth(1).unwrap().to_owned();
    received.lock().unwrap().push(Received {
        path,
        headers,
        body: serde_json::from_slice(&body)?,
    });

    let head = format!(
        "HTTP/1.1 {} X\r\nconnection: close\r\ntransfer-encoding: chunked\r\n{}\r\n",
        answer.status, answer.headers
    );
    let mut bytes = head.into_bytes();
    // Small chunks split events, and characters too.
    for chunk in answer.body.as_bytes().chunks(7) {
        bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    socket.write_all(&bytes).await?;
    match answer.ending {
        Ending::Whole => socket.write_all(b"0\r\n\r\n").await,
        Ending::Broken => Ok(()),
        Ending::Silent => std::future::pending().await,
    }
}
