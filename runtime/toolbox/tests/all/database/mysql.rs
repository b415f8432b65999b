//! The database tools on a MariaDB server.

use serde_json::json;

use super::server::Server;
use super::suite::{self, Engine};
use super::{Tools, assert_has, database};
use crate::user::as_script;

const FIXTURE: &str = r"
CREATE DATABASE shop CHARACTER SET utf8mb4;
CREATE DATABASE `it's\`;
CREATE TABLE `it's\`.days (day date PRIMARY KEY, mood enum('sad','glad') COMMENT 'At noon');
CREATE TABLE shop.visits (n int);
CREATE TABLE shop.flags (bits bit(9));
INSERT INTO shop.flags VALUES (257);
CREATE SEQUENCE shop.tickets;
CREATE USER clerk@'127.0.0.1' IDENTIFIED BY 's@cret';
GRANT ALL ON *.* TO clerk@'127.0.0.1';
SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES';
";

#[tokio::test]
async fn against_a_real_mariadb() {
    let mut server = Server::prepare();
    std::fs::write(server.path("init.sql"), FIXTURE).unwrap();
    let options = r#"--no-defaults --datadir="$PWD/data" --innodb-log-file-size=8M"#;
    server.run(&format!(
        "chmod a+r . && mariadb-install-db {options} --skip-test-db --skip-name-resolve"
    ));
    server.start(
        &format!(
            r#"mariadbd {options} --bind-address=127.0.0.1 --port="$PORT" --socket="$PWD/socket" \
                --skip-name-resolve --init-file="$PWD/init.sql" --max-allowed-packet=256M \
                --ssl-cert="$PWD/cert.pem" --ssl-key="$PWD/key.pem""#
        ),
        "KILL",
    );
    let url = &format!("mariadb://clerk:s%40cret@127.0.0.1:{}/shop", server.port);
    let reader = Tools::new(database(url, false));
    reader.until("SELECT 1", json!([[1]])).await;

    suite::run(Engine {
        url,
        dialect: "MySQL",
        values: (
            r#"SELECT 12345678901234567890.123456789010, 18446744073709551615, 1e-1, DATE '2024-02-29',
                TIMESTAMP '2024-02-29 01:02:03.000004', NULL, x'00ff', x'41', bits, "a\"🦀",
                JSON_OBJECT('n', 1.10) FROM flags"#,
            r#"["12345678901234567890.123456789010",18446744073709551615,0.1,"2024-02-29","2024-02-29 01:02:03.000004",null,{"hex":"00ff"},{"hex":"41"},257,"a\"🦀","{\"n\": 1.10}"]"#,
        ),
        endless: "SELECT max(a.seq ^ b.seq) FROM seq_1_to_9999999 a, seq_1_to_9999999 b",
    })
    .await;

    let listing = (reader.value("schema_extract", json!({"schema_names": ["it's\\"]}))).await;
    assert_eq!(
        listing["tables"][0]["columns"][1],
        json!({"name": "mood", "type": "enum('sad','glad')", "comment": "At noon"})
    );
    assert_has(reader.rows("SHOW TABLES").await, "visits");
    assert_has(reader.rows("DESCRIBE visits").await, "int");
    assert_has(reader.refusal("SELECT nextval(tickets)").await, "READ ONLY");
    assert_has(reader.refusal("SELECT ?").await, "placeholders");
    assert_has(
        &reader.execute("SELECT 1 + 'one'").await["warnings"],
        "Truncated",
    );

    let writer = Tools::new(database(url, true));
    let many =
        (writer.execute("INSERT INTO visits SELECT seq FROM seq_1_to_500 RETURNING n")).await;
    assert_eq!([&many["rows_affected"], &many["row_count"]], [500, 100]);
    assert_eq!(
        reader.rows("SELECT count(*) FROM visits").await,
        json!([[500]])
    );

    let for_script = |writable| database(url, writable).max_script_bytes(100);
    let endless = json!({"sql": "SELECT seq FROM seq_1_to_999999999999"});
    let refusal = as_script(for_script(false), "query_execute", endless).await;
    assert_has(refusal.unwrap_err(), "too large for a script");
    let emptying = json!({"sql": "DELETE FROM visits RETURNING n"});
    let refusal = as_script(for_script(true), "query_execute", emptying).await;
    assert_has(refusal.unwrap_err(), "changed 500 rows, so do not run it");

    results_are_bounded(&reader).await;
    logins(url, &server).await;
}

async fn results_are_bounded(reader: &Tools) {
    let endless = "SELECT seq FROM seq_1_to_999999999999";
    for sql in [endless, &format!("{endless} LIMIT 999999999999")] {
        assert_eq!(reader.execute(sql).await["row_count"], 100);
    }
    assert_has(
        reader.refusal("SELECT repeat('x', 70000000)").await,
        "too large",
    );

    let busy = "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'SELECT s%'";
    reader.until(busy, json!([[0]])).await;
    tokio::select! {
        _ = reader.execute("SELECT sleep(9999)") => unreachable!(),
        () = reader.until(busy, json!([[1]])) => {}
    }
    reader.until(busy, json!([[0]])).await;
}

async fn logins(url: &str, server: &Server) {
    let verified = |roots| format!("{url}?ssl-ca={}", server.path(roots));
    let version = "SELECT variable_value FROM information_schema.session_status
        WHERE variable_name = 'ssl_version'";
    let tools = Tools::new(database(&verified("marked.pem"), false));
    assert_has(tools.rows(version).await, "TLS");
    for url in [verified("other.pem"), url.replace("cret", "nd")] {
        let text = Tools::new(database(&url, false)).refusal("SELECT 1").await;
        assert_has(&text, "did not accept the connection");
        assert!(!text.contains("clerk"));
    }
}
