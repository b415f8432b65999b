//! Each test starts a `redis-server` of its own on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tooldef::store::{RedisStore, Store};

use super::{HOUR, sorted_keys, suite};

const PASSWORD: &str = "correct-horse";

struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start() -> Self {
        // Another test can take a port between our look and the server's start.
        let free_port = |_| listen().1;
        (0..10)
            .map(free_port)
            .find_map(Self::on)
            .expect("redis-server did not start")
    }

    fn on(port: u16) -> Option<Self> {
        let process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .args(["--save", "", "--requirepass", PASSWORD])
            .current_dir(env!("CARGO_TARGET_TMPDIR"))
            .stdout(Stdio::piped())
            .spawn()
            .expect("these tests need `redis-server` on the PATH");
        let mut server = Self { process, port };
        let mut log = BufReader::new(server.process.stdout.as_mut()?).lines();
        let ready = log.any(|line| line.unwrap().contains("Ready to accept connections"));
        ready.then_some(server)
    }

    fn store(&self) -> RedisStore {
        store(PASSWORD, self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn store(password: &str, port: u16) -> RedisStore {
    RedisStore::new(&format!("redis://:{password}@127.0.0.1:{port}")).unwrap()
}

suite!({
    let server = Server::start();
    (server.store(), server)
});

#[tokio::test]
async fn stores_share_values_unless_their_prefixes_differ() {
    let server = Server::start();
    let open = |prefix: &str| server.store().prefix(prefix);
    open("a*:").put("k:1", vec![1], HOUR).await.unwrap();
    open("ab:").put("k:2", vec![2], HOUR).await.unwrap();
    assert_eq!(sorted_keys(&open("a*:"), "").await, ["k:1"]);
    assert_eq!(open("ab:").get("k:1").await.unwrap(), None);
}

#[tokio::test]
async fn a_restart_between_commands_goes_unnoticed() {
    let server = Server::start();
    let (store, port) = (server.store(), server.port);
    store.put("k:1", vec![1], HOUR).await.unwrap();
    drop(server);
    let _server = Server::on(port).unwrap();
    assert_eq!(store.take("k:1").await.unwrap(), None);
}

#[tokio::test]
async fn an_outage_is_an_error_and_then_is_over() {
    let server = Server::start();
    let (store, port) = (server.store(), server.port);
    store.put("k:1", vec![1], HOUR).await.unwrap();
    drop(server);
    let error = store.take("k:1").await.unwrap_err().to_string();
    assert!(
        error.starts_with(&format!("Redis at 127.0.0.1:{port}: ")),
        "{error}"
    );
    let _server = Server::on(port).unwrap();
    assert_eq!(store.get("k:1").await.unwrap(), None);
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let (_silent, port) = listen();
    let brief = Duration::from_millis(20);
    let store = store(PASSWORD, port)
        .connect_timeout(brief)
        .command_timeout(brief);
    let error = store.get("k:1").await.unwrap_err().to_string();
    assert!(error.contains("timed out"), "{error}");
}

#[tokio::test]
async fn the_password_is_never_shown() {
    let server = Server::start();
    let store = store("wrong-horse", server.port);
    let refused = store.get("k:1").await.unwrap_err();
    let malformed = RedisStore::new("redis://:wrong-horse@127.0.0.1:port").unwrap_err();
    let shown = format!("{store:?} {refused} {refused:?} {malformed} {malformed:?}");
    assert!(!shown.contains("horse"), "{shown}");
    assert!(shown.contains("WRONGPASS"), "{shown}");
}
