//! The least client of revision 2026-07-28, so that the time is the server's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tooldef_bench::workload::Case;

const META: &str = r#"{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
const HEADERS: &str = "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
                       MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call";

pub struct Client {
    server: Child,
    input: Box<dyn BufRead>,
    output: Box<dyn Write>,
    port: Option<u16>,
    calls: u64,
}

impl Client {
    pub fn stdio(mut command: Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (input, output) = (
            BufReader::new(server.stdout.take().unwrap()),
            server.stdin.take().unwrap(),
        );
        Self {
            server,
            input: Box::new(input),
            output: Box::new(output),
            port: None,
            calls: 0,
        }
    }

    pub fn http(mut command: Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let mut server = command.arg(port.to_string()).spawn().unwrap();
        let stream = loop {
            assert_eq!(server.try_wait().unwrap(), None, "the server has ended");
            match TcpStream::connect(("127.0.0.1", port)) {
                Ok(stream) => break stream,
                Err(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        };
        stream.set_nodelay(true).unwrap();
        let input = BufReader::new(stream.try_clone().unwrap());
        Self {
            server,
            input: Box::new(input),
            output: Box::new(stream),
            port: Some(port),
            calls: 0,
        }
    }

    /// The JSON-RPC response.
    pub fn call(
        &mut self,
        Case {
            tool, arguments, ..
        }: &Case,
    ) -> String {
        self.calls += 1;
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments},"_meta":{META}}}"#);
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{params}}}"#,
            self.calls
        );
        let Some(port) = self.port else {
            self.output.write_all((body + "\n").as_bytes()).unwrap();
            return self.line();
        };
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{HEADERS}\r\nMcp-Name: {tool}"
        );
        self.output
            .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();

        let headers =
            std::iter::repeat_with(|| self.line().to_lowercase()).take_while(|line| line != "\r\n");
        let length = headers
            .filter_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok())
            .last();
        if let Some(length) = length {
            return self.text(length);
        }
        let mut body = String::new();
        loop {
            let length = usize::from_str_radix(self.line().trim(), 16).unwrap();
            body += &self.text(length);
            self.line();
            if length == 0 {
                return body;
            }
        }
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(
            self.input.read_line(&mut line).unwrap(),
            0,
            "the server has ended"
        );
        line
    }

    fn text(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.input.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
