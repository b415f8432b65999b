//! Each test starts a `redis-server` of its own on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tokio::task::JoinSet;
use tooldef::store::{RedisStore, Store};

use super::{HOUR, Warnings, check, sorted_keys};

const PASSWORD: &str = "correct-horse";

struct Server {
    process: Child,
    port: u16,
    _folder: TempDir,
}

impl Server {
    fn start() -> Self {
        Self::start_with(&[])
    }

    fn start_with(options: &[&str]) -> Self {
        // Another test can take a port between our look and the server's start.
        let free_port = |_| listen().1;
        (0..10)
            .map(free_port)
            .find_map(|port| Self::on(port, options))
            .expect("redis-server did not start")
    }

    fn on(port: u16, options: &[&str]) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .args(["--save", "", "--requirepass", PASSWORD])
            .args(options)
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()
            .expect("these tests need `redis-server` on the PATH");
        let mut server = Self {
            process,
            port,
            _folder: folder,
        };
        let mut log = BufReader::new(server.process.stdout.as_mut()?).lines();
        let ready = log.any(|line| line.unwrap().contains("Ready to accept connections"));
        ready.then_some(server)
    }

    fn ask(&self, command: &[&str]) -> String {
        let mut client = Command::new("redis-cli");
        client.args([
            "-h",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-a",
            PASSWORD,
        ]);
        String::from_utf8(client.args(command).output().unwrap().stdout).unwrap()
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

#[tokio::test(flavor = "multi_thread")]
async fn it_passes_the_suite() {
    let server = Server::start();
    check(server.store().command_timeout(HOUR)).await;
}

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
    let _server = Server::on(port, &[]).unwrap();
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
    let _server = Server::on(port, &[]).unwrap();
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

#[tokio::test]
async fn a_cold_burst_opens_one_connection() {
    let server = Server::start();
    let store = Arc::new(server.store().connect_timeout(HOUR).command_timeout(HOUR));
    let mut calls = JoinSet::new();
    for store in std::iter::repeat_n(store, 3000) {
        calls.spawn(async move { store.get("k:1").await.unwrap() });
    }
    calls.join_all().await;
    // The second is this question's.
    let statistics = server.ask(&["INFO", "stats"]);
    assert!(
        statistics.contains("total_connections_received:2\r"),
        "{statistics}"
    );
}

#[tokio::test]
async fn settings_that_can_undo_a_write_are_warned_of() {
    let (logged, _guard) = Warnings::capture();
    let server = Server::start();
    let store = server.store();
    assert!(store.warnings().await.unwrap().is_empty());
    for (setting, value, warning) in [
        ("save", "3600 1", "only snapshots"),
        ("appendonly", "yes", "`appendfsync everysec`"),
        ("appendfsync", "always", ""),
        (
            "maxmemory-policy",
            "volatile-lru",
            "`maxmemory-policy volatile-lru`",
        ),
    ] {
        assert_eq!(server.ask(&["CONFIG", "SET", setting, value]), "OK\n");
        let warnings = store.warnings().await.unwrap();
        assert_eq!(
            warnings.len(),
            usize::from(!warning.is_empty()),
            "{warnings:?}"
        );
        assert!(warnings.concat().contains(warning), "{warnings:?}");
    }

    // As on a hosted server.
    server.ask(&["ACL", "SETUSER", "default", "-config"]);
    assert_eq!(logged.text(), "");
    server.store().get("k:1").await.unwrap();
    assert!(logged.text().contains("volatile-lru"), "{}", logged.text());
}

#[tokio::test]
async fn with_appendfsync_always_a_spent_ticket_stays_spent_through_a_kill() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().to_str().unwrap();
    let durable = [
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
        "--dir",
        folder,
    ];
    let server = Server::start_with(&durable);
    let store = server.store();
    for key in ["k:open", "k:spent"] {
        store.put(key, vec![1], HOUR).await.unwrap();
    }
    store.take("k:spent").await.unwrap();
    drop(server);
    let server = Server::start_with(&durable);
    assert_eq!(sorted_keys(&server.store(), "").await, ["k:open"]);
}
