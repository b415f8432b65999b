//! Against a PostgreSQL of the test's own on loopback.

#[path = "../../../runtime/toolbox/tests/all/database/server.rs"]
mod server;

use std::net::TcpListener;
use std::time::Duration;

use tokio::task::JoinSet;
use tooldef::store::{Claim, PostgresStore, Store};

use super::{HOUR, check};
use server::Server;

const PSQL: &str = r#"psql -X -At -h "$PWD" -p "$PORT" -U clerk -v ON_ERROR_STOP=1"#;

/// A running server, and the URL of its database `shop`, whose defaults do not suit a store.
pub(super) fn start() -> (Server, String) {
    let mut server = Server::prepare();
    server.run(
        "echo 's@cret' >password
        initdb -D data -U clerk --pwfile password --auth-host scram-sha-256 --auth-local trust \
            -E UTF8 --no-locale --no-sync",
    );
    server.start(
        r#"postgres -D data -h 127.0.0.1 -p "$PORT" -k "$PWD" -F -l \
            --ssl_cert_file="$PWD/cert.pem" --ssl_key_file="$PWD/key.pem" \
            --default_transaction_isolation=serializable"#,
        "INT",
    );
    until(&server, "postgres", "SELECT true");
    sql(&server, "postgres", "CREATE DATABASE shop");
    let url = format!("postgres://clerk:s%40cret@127.0.0.1:{}/shop", server.port);
    (server, url)
}

fn sql(server: &Server, database: &str, statement: &str) {
    server.run(&format!(r#"{PSQL} -d {database} -c "{statement}""#));
}

/// Waits until `query` gives true.
fn until(server: &Server, database: &str, query: &str) {
    server.run(&format!(
        r#"for _ in $(seq 600); do
            [ "$({PSQL} -d {database} -c "{query}")" != t ] || exit 0
            sleep 0.1
        done
        echo "never true: {query}"; exit 1"#
    ));
}

fn open(url: &str) -> PostgresStore {
    let store = PostgresStore::new(url).unwrap();
    store.connect_timeout(HOUR).command_timeout(HOUR)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn against_a_real_server() {
    let (server, url) = start();
    replicas_start_together_and_one_wins(&url).await;
    check(open(&url)).await;
    what_has_expired_is_swept(&server, &url).await;
    tls_is_as_the_url_asks(&server, &url).await;
    a_role_that_cannot_create_uses_the_table(&server, &url).await;
    an_outage_is_an_error_and_then_is_over(&server, &url).await;
}

async fn replicas_start_together_and_one_wins(url: &str) {
    let mut replicas = JoinSet::new();
    for store in (0..8).map(|_| open(url)) {
        replicas.spawn(async move {
            let claim = store.claim("a:first", None, vec![1], HOUR);
            claim.unwrap().await.unwrap() == Claim::Won
        });
    }
    let wins = replicas.join_all().await;
    assert_eq!(wins.iter().filter(|won| **won).count(), 1);
}

async fn what_has_expired_is_swept(server: &Server, url: &str) {
    sql(
        server,
        "shop",
        "INSERT INTO tooldef_store_v1 SELECT n::text::bytea, now(), '' FROM generate_series(1, 2500) n",
    );
    let store = open(url);
    assert_eq!(store.get("a:first").await.unwrap(), Some(vec![1]));
    until(server, "shop", "SELECT count(*) = 1 FROM tooldef_store_v1");
}

async fn tls_is_as_the_url_asks(server: &Server, url: &str) {
    let roots = |file| format!("sslrootcert={}", server.path(file));
    for (index, (query, is_encrypted)) in [
        (String::new(), true),
        ("sslmode=require".into(), true),
        (format!("sslmode=verify-full&{}", roots("marked.pem")), true),
        ("sslmode=disable".into(), false),
    ]
    .into_iter()
    .enumerate()
    {
        let store = open(&format!("{url}?application_name=tls{index}&{query}"));
        store.get("a:1").await.unwrap();
        let query = format!(
            "SELECT ssl = {is_encrypted} FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) \
            WHERE application_name = 'tls{index}'"
        );
        until(server, "shop", &query);
    }
    let by_name = url.replace("127.0.0.1", "localhost");
    for (url, cause) in [
        (format!("{url}?{}", roots("other.pem")), "UnknownIssuer"),
        (format!("{url}?sslmode=verify-full"), "UnknownIssuer"),
        (
            format!("{by_name}?hostaddr=127.0.0.1&{}", roots("ca.pem")),
            "not valid for name",
        ),
        (
            url.replace("cret", "cret2"),
            "password authentication failed",
        ),
    ] {
        let store = open(&url);
        let shown = format!("{store:?} {:?}", store.get("a:1").await.unwrap_err());
        assert!(shown.contains(cause) && !shown.contains("cret"), "{shown}");
    }
}

async fn a_role_that_cannot_create_uses_the_table(server: &Server, url: &str) {
    sql(
        server,
        "shop",
        "CREATE ROLE app LOGIN PASSWORD 's@cret'; \
        GRANT SELECT, INSERT, UPDATE, DELETE ON tooldef_store_v1 TO app",
    );
    let store = open(&url.replace("clerk", "app"));
    store.put("a:1", vec![1], HOUR).await.unwrap();
    assert_eq!(store.take("a:1").await.unwrap(), Some(vec![1]));
}

async fn an_outage_is_an_error_and_then_is_over(server: &Server, url: &str) {
    let store = open(url);
    let admin = |statement| sql(server, "postgres", statement);
    let hang_up =
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = 'shop'";
    store.put("a:1", vec![1], HOUR).await.unwrap();
    admin(hang_up);
    assert_eq!(store.get("a:1").await.unwrap(), Some(vec![1]));

    admin("ALTER DATABASE shop ALLOW_CONNECTIONS false");
    admin(hang_up);
    let error = store.take("a:1").await.unwrap_err().to_string();
    let start = format!("PostgreSQL at 127.0.0.1:{}: ", server.port);
    assert!(error.starts_with(&start), "{error}");
    admin("ALTER DATABASE shop ALLOW_CONNECTIONS true");
    assert_eq!(store.take("a:1").await.unwrap(), Some(vec![1]));
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let store = open(&format!("postgres://app@{}", silent.local_addr().unwrap()));
    let store = store.connect_timeout(Duration::from_millis(20));
    let error = store.get("a:1").await.unwrap_err().to_string();
    assert!(error.contains("timed out"), "{error}");
}

#[test]
fn a_wrong_url_is_refused_without_its_password() {
    for (url, cause) in [
        ("mysql://app:horse@db/shop", "postgres://"),
        ("postgres://app:horse@db:port/shop", "`port`"),
        ("postgres://app:horse@/shop", "no host"),
        ("postgres://app:horse@db/shop?sslmode=verify", "verify-full"),
        (
            "postgres://app:horse@db/shop?sslrootcert=none.pem",
            "`none.pem`",
        ),
        ("postgres://app:horse@db/shop?sslrootcert=Cargo.toml", "PEM"),
    ] {
        let error = PostgresStore::new(url).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("horse"), "{error}");
    }
    PostgresStore::new("postgres://app:who?@db/shop?sslmode=require").unwrap();
}
