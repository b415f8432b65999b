//! The database tools on a PostgreSQL server.

use serde_json::json;

use super::server::Server;
use super::suite::{self, Engine};
use super::{Tools, assert_has, database};

const FIXTURE: &str = r#"
    CREATE SCHEMA "it's";
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE "it's"."Days" (day date PRIMARY KEY, mood mood);
    COMMENT ON COLUMN "it's"."Days".mood IS 'At noon';
    CREATE TABLE "it's".people (id int GENERATED ALWAYS AS IDENTITY, email text,
        twice int GENERATED ALWAYS AS (id * 2) STORED);
    CREATE UNIQUE INDEX one_email ON "it's".people (lower(email)) INCLUDE (twice) WHERE id > 0;
    CREATE TABLE visits (n int);
    CREATE FUNCTION visit() RETURNS int AS 'INSERT INTO visits VALUES (1) RETURNING n' LANGUAGE sql;
    ALTER DATABASE postgres SET DateStyle = German;
    ALTER DATABASE postgres SET bytea_output = escape;"#;

#[tokio::test]
async fn against_a_real_server() {
    let mut server = Server::prepare();
    server.run(
        "echo 's@cret' >password
        initdb -D data -U clerk --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync",
    );
    server.start(
        r#"postgres -D data -h 127.0.0.1 -p "$PORT" -k "$PWD" -F -l \
            --ssl_cert_file="$PWD/cert.pem" --ssl_key_file="$PWD/key.pem""#,
        "INT",
    );
    let url = &format!(
        "postgres://clerk:s%40cret@127.0.0.1:{}/postgres",
        server.port
    );
    let reader = Tools::new(database(url, false));
    reader.until("SELECT 1", json!([[1]])).await;
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    client.batch_execute(FIXTURE).await.unwrap();

    suite::run(Engine {
        url,
        dialect: "PostgreSQL",
        values: (
            r#"SELECT 12345678901234567890.123456789010, 9223372036854775807, 0.1::float4, 'NaN'::float8,
                DATE '2024-02-29', TIMESTAMP '2024-02-29 01:02:03.000004', true, NULL, '\x00ff'::bytea,
                '{"n":12345678901234567890.10}'::json, ARRAY[1, 2], 'glad'::mood"#,
            r#"["12345678901234567890.123456789010",9223372036854775807,0.1,"NaN","2024-02-29","2024-02-29 01:02:03.000004",true,null,{"hex":"00ff"},{"n":12345678901234567890.10},"{1,2}","glad"]"#,
        ),
        endless: "SELECT pg_sleep(9999)",
    })
    .await;
    other_schemas(&reader).await;
    valid_queries_run(&reader).await;
    the_server_has_its_own_guard(url, &reader).await;
    results_are_bounded(url, &reader).await;
    logins(url, &server).await;
}

async fn other_schemas(reader: &Tools) {
    let listing = reader.value("schema_extract", json!({})).await;
    assert_eq!(listing["other_schemas"], json!(["it's"]));
    let listing = (reader.value("schema_extract", json!({"schema_names": ["it's"]}))).await;
    assert_eq!(listing["tables"][0]["name"], "Days");
    assert_eq!(
        listing["tables"][0]["columns"][1],
        json!({"name": "mood", "type": "enum('sad','glad')", "comment": "At noon"})
    );
    let people = &listing["tables"][1];
    assert_has(&people["columns"][0]["default"], "ALWAYS AS IDENTITY");
    assert_has(&people["columns"][2]["default"], "ALWAYS AS (id * 2)");
    assert_eq!(people["indexes"][0]["columns"], json!(["lower(email)"]));
    assert_has(&people["indexes"][0]["definition"], "WHERE (id > 0)");
}

#[rustfmt::skip]
async fn valid_queries_run(reader: &Tools) {
    for (sql, rows) in [
        ("with top as (select 1 as n) select top.n from top", json!([[1]])),
        ("SELECT sort, settings.sample FROM (VALUES (1, 2)) settings (sort, sample)", json!([[1, 2]])),
        ("SHOW transaction_read_only;", json!([["on"]])),
        ("SHOW TRANSACTION ISOLATION LEVEL", json!([["read committed"]])),
        ("TABLE visits; -- all", json!([])),
        ("SELECT 2 BETWEEN SYMMETRIC 3 AND 1", json!([[true]])),
        ("SELECT * FROM ROWS FROM (generate_series(1, 1)) format", json!([[1]])),
        ("SELECT n FROM ONLY visits ORDER BY n USING <", json!([])),
        ("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT 1 FROM r) CYCLE n SET seen USING trail
            SELECT count(*) FROM r", json!([[2]])),
    ] {
        assert_eq!(reader.rows(sql).await, rows, "{sql}");
    }
    assert_eq!(reader.execute("SHOW timezone").await["columns"], json!(["TimeZone"]));
    assert_has(reader.refusal("SELECT 1 FROM FROM").await, "syntax error");
    let unparsed = "SELECT visit() BETWEEN SYMMETRIC 3 AND 1 ORDER BY 1 USING <";
    assert_has(reader.refusal(unparsed).await, "read-only transaction");
}

async fn the_server_has_its_own_guard(url: &str, reader: &Tools) {
    let writer = Tools::new(database(url, true));
    for tools in [reader, &writer] {
        assert_has(
            tools.refusal("SELECT visit()").await,
            "read-only transaction",
        );
    }
    assert_has(reader.refusal("SELECT $1::int").await, "placeholders");
    assert_has(
        reader.refusal("SELECT nn FROM visits").await,
        "Perhaps you meant",
    );

    let many = writer.execute("INSERT INTO visits SELECT generate_series(1, 500) RETURNING n");
    let many = many.await;
    assert_eq!([&many["rows_affected"], &many["row_count"]], [500, 100]);
    assert_eq!(
        reader.rows("SELECT count(*) FROM visits").await,
        json!([[500]])
    );
}

async fn results_are_bounded(url: &str, reader: &Tools) {
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    assert_eq!(reader.execute(endless).await["row_count"], 100);
    let long = reader.rows("SELECT repeat('x', 100000)").await;
    assert_eq!(long[0][0]["bytes"], 100_000);
    let plain = Tools::new(database(&format!("{url}?sslmode=disable"), false));
    assert_has(
        plain.refusal("SELECT repeat('x', 70000000)").await,
        "too large",
    );

    let asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    tokio::select! {
        _ = reader.execute("SELECT pg_sleep(9999)") => unreachable!(),
        () = reader.until(asleep, json!([[1]])) => {}
    }
    reader.until(asleep, json!([[0]])).await;
}

async fn logins(url: &str, server: &Server) {
    const IS_ENCRYPTED: &str = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    let verified = |roots| {
        format!(
            "{url}?sslmode=verify-full&sslrootcert={}",
            server.path(roots)
        )
    };
    let by_socket = format!(
        "postgresql://clerk:s%40cret@/postgres?host={}&port={}",
        server.path(""),
        server.port
    );
    for (url, is_encrypted) in [
        (url.to_owned(), true),
        (verified("marked.pem"), true),
        (format!("{url}?sslmode=disable"), false),
        (by_socket, false),
    ] {
        let tools = Tools::new(database(&url, false));
        assert_eq!(tools.rows(IS_ENCRYPTED).await, json!([[is_encrypted]]));
    }
    for (url, cause) in [
        (verified("other.pem"), "UnknownIssuer"),
        (url.replace("cret", "nd"), "password authentication failed"),
    ] {
        let tools = Tools::new(database(&url, false));
        let result = tools
            .call("query_execute", json!({"sql": "SELECT 1"}))
            .await;
        assert_has(result.text(), "did not accept the connection");
        assert!(!result.text().contains("clerk"));
        assert_has(format!("{:?}", result.error().unwrap().source()), cause);
    }
}
