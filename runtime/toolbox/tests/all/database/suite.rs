//! What every database must do. It creates the tables `td_customers`, `td_orders` and `td_stock`, and drops them.

use std::time::Duration;

use serde_json::{Value, json};
use tooldef::model::ScriptedModel;

use super::{Tools, assert_has, database};
use crate::user::as_script;

pub struct Engine<'a> {
    pub url: &'a str,
    pub dialect: &'a str,
    /// A query of every kind of value, and its row as JSON text.
    pub values: (&'a str, &'a str),
    /// A query that would run for hours.
    pub endless: &'a str,
}

pub async fn run(engine: Engine<'_>) {
    let writer = Tools::new(database(engine.url, true));
    let reader = Tools::new(database(engine.url, false).max_rows(2));
    fill(&writer).await;
    schema(&reader, &writer, engine.dialect).await;
    defaults_and_indexes(&writer, engine.dialect).await;
    validation(&reader).await;
    unknown_tables(&reader).await;
    reading(&reader).await;
    scripts(engine.url).await;
    writing(&reader, &writer).await;

    let (sql, row) = engine.values;
    let result = reader.call("query_execute", json!({ "sql": sql })).await;
    assert_has(result.text(), &format!(r#""rows":[{row}]"#));

    let hasty = Tools::new(database(engine.url, false).timeout(Duration::from_millis(300)));
    let result = (hasty.call("query_execute", json!({"sql": engine.endless}))).await;
    assert_has(result.text(), "stopped after 300ms");
    assert_eq!(result.attempts(), 1);

    let model = ScriptedModel::new()
        .say("SELECT title FROM td_customers")
        .say("SELECT name FROM td_customers WHERE id = 1;");
    let asker = Tools::new(database(engine.url, false).model(model));
    let answer = (asker.value("full_pipeline", json!({"question": "Who is customer 1?"}))).await;
    assert_eq!(answer["rows"], json!([["Ada"]]));

    writer.execute("DROP TABLE td_orders").await;
    writer.execute("DROP TABLE td_customers").await;
}

async fn fill(writer: &Tools) {
    for sql in [
        "CREATE TABLE td_customers (id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL)",
        "CREATE TABLE td_orders (id INTEGER PRIMARY KEY, customer INTEGER,
            FOREIGN KEY (customer) REFERENCES td_customers (id))",
        "INSERT INTO td_customers VALUES (1, 'Ada')",
        "INSERT INTO td_customers VALUES (2, 'Zoë; DROP')",
        "INSERT INTO td_customers VALUES (3, 'O''Neil')",
        "INSERT INTO td_orders VALUES (1, 1)",
    ] {
        writer.execute(sql).await;
    }
}

async fn schema(reader: &Tools, writer: &Tools, dialect: &str) {
    // Oracle has its names in upper case.
    async fn extract(tools: &Tools, refresh: bool) -> Value {
        let arguments = json!({"table_names": ["td_customers", "td_orders"], "refresh": refresh});
        let listing = tools.value("schema_extract", arguments).await;
        listing.to_string().to_lowercase().parse().unwrap()
    }
    let listing = extract(reader, false).await;
    assert_eq!(listing["dialect"], dialect.to_lowercase());
    let (customers, orders) = (&listing["tables"][0], &listing["tables"][1]);
    assert_eq!(customers["columns"][0]["primary_key"], true);
    assert_eq!(customers["columns"][1]["name"], "name");
    assert_eq!(customers["columns"][1]["not_null"], true);
    assert_has(&customers["columns"][1]["type"], "char");
    assert_eq!(
        orders["columns"][1]["references"],
        json!([{"schema": customers["schema"], "table": "td_customers", "column": "id"}])
    );
    let by_name = json!({"schema_names": [customers["schema"]]});
    assert_has(reader.value("schema_extract", by_name).await, "columns");
    let unknown = json!({"schema_names": ["it's not there"]});
    assert_has(
        reader.error("schema_extract", unknown).await,
        "The schemas are: ",
    );

    extract(writer, false).await;
    writer
        .execute("ALTER TABLE td_orders ADD note VARCHAR(9)")
        .await;
    assert_has(extract(writer, false).await, r#""note""#);
    assert_eq!(extract(reader, false).await, listing, "it is cached");
    assert_has(extract(reader, true).await, r#""note""#);
}

async fn defaults_and_indexes(writer: &Tools, dialect: &str) {
    for sql in [
        "CREATE TABLE td_stock (id INTEGER PRIMARY KEY, shelf INTEGER, bin INTEGER,
            amount INTEGER DEFAULT 42, CONSTRAINT td_unique UNIQUE (bin, shelf))",
        "CREATE INDEX td_by_amount ON td_stock (amount)",
    ] {
        writer.execute(sql).await;
    }
    let listing = writer.value("schema_extract", json!({"table_names": ["td_stock"]}));
    let listing: Value = listing.await.to_string().to_lowercase().parse().unwrap();
    let table = &listing["tables"][0];
    if dialect != "Oracle" {
        assert_has(&table["columns"][3]["default"], "42");
    }
    assert_eq!(table["columns"][1].get("default"), None);
    let mut indexes = table["indexes"].as_array().unwrap().clone();
    indexes.sort_by_key(|index| index["unique"] == true);
    let [plain, unique] = &indexes[..] else {
        panic!("{table}");
    };
    assert_eq!(
        *plain,
        json!({"name": "td_by_amount", "columns": ["amount"]})
    );
    assert_eq!(unique["columns"], json!(["bin", "shelf"]));
    assert_eq!(unique["unique"], true);
    writer.execute("DROP TABLE td_stock").await;
}

async fn unknown_tables(reader: &Tools) {
    let sql = "SELECT 1 FROM td_orders, td_clients";
    let verdict = reader.value("query_validate", json!({ "sql": sql })).await;
    for text in [reader.refusal(sql).await, verdict["error"].to_string()] {
        // A fixture's own tables may come first.
        let text = text.to_lowercase();
        let (_, listed) = text.split_once(" tables").expect(&text);
        assert_has(listed, "td_customers, td_orders");
    }
    let text = reader.refusal("SELECT td_orders.cost FROM td_orders").await;
    assert!(!text.contains("The tables are"), "{text}");
}

async fn validation(reader: &Tools) {
    let verdict = async |sql| reader.value("query_validate", json!({ "sql": sql })).await;
    assert_eq!(
        verdict("WITH few AS (SELECT id FROM td_orders) SELECT id FROM few").await,
        json!({"valid": true, "effect": "read", "tables": ["td_orders"]})
    );
    for (sql, cause) in [
        ("SELEC 1", "cannot be read as"),
        ("SELECT cost FROM td_orders", "cost"),
        ("DELETE FROM td_orders", "read-only"),
    ] {
        let verdict = verdict(sql).await;
        assert_eq!(verdict["valid"], false);
        assert_has(verdict["error"].to_string().to_lowercase(), cause);
    }
}

async fn reading(reader: &Tools) {
    let all = json!({"sql": "SELECT id, name FROM td_customers ORDER BY id", "max_rows": 999});
    let cut = reader.value("query_execute", all).await;
    assert_eq!(cut["rows"], json!([[1, "Ada"], [2, "Zoë; DROP"]]));
    assert_eq!(cut["truncated"], true);
    let full =
        (reader.execute("/* two */ SELECT name FROM td_customers WHERE id > 1; -- end")).await;
    assert_eq!(
        (&full["row_count"], &full["truncated"]),
        (&json!(2), &json!(false))
    );
    assert_eq!(
        (reader.execute(r#"SELECT id AS "a b" FROM td_orders WHERE id = 9"#)).await,
        json!({"columns": ["a b"], "rows": [], "row_count": 0, "truncated": false})
    );
}

/// A script gets every row or an exception, whatever a model's page holds.
async fn scripts(url: &str) {
    let run = |arguments, bytes| {
        let tools = database(url, false).max_rows(2).max_script_bytes(bytes);
        as_script(tools, "query_execute", arguments)
    };
    let sql = "SELECT a.id FROM td_customers a, td_customers b, td_customers c, td_customers d, td_customers e";
    let all: Value = run(json!({ "sql": sql }), 10_000)
        .await
        .unwrap()
        .parse()
        .unwrap();
    let ids = all["rows"].as_array().unwrap().iter();
    assert_eq!(ids.map(|row| row[0].as_u64().unwrap()).sum::<u64>(), 486);
    for (arguments, bytes, cause) in [
        (json!({ "sql": sql }), 100, "too large for a script"),
        (
            json!({"sql": sql, "max_rows": 242}),
            10_000,
            "more rows than",
        ),
    ] {
        assert_has(run(arguments, bytes).await.unwrap_err(), cause);
    }
}

async fn writing(reader: &Tools, writer: &Tools) {
    for (sql, cause) in [
        ("DELETE FROM td_orders", "read-only"),
        ("DROP TABLE td_orders", "read-only"),
        ("SELECT 1; DELETE FROM td_orders", "one statement"),
        ("COMMIT", "not allowed"),
    ] {
        assert_has(reader.refusal(sql).await, cause);
    }
    let dry = json!({"sql": "DELETE FROM td_orders"});
    let verdict = writer.value("query_validate", dry).await;
    assert_eq!(verdict["effect"], "write");
    assert_has(&verdict["warnings"], "no WHERE");
    let dry = json!({"sql": "DROP TABLE td_orders"});
    assert_eq!(writer.value("query_validate", dry).await["valid"], true);
    assert_eq!(
        reader.rows("SELECT count(*) FROM td_orders").await,
        json!([[1]])
    );

    let changed = writer.execute("UPDATE td_customers SET name = 'x' WHERE id > 1");
    assert_eq!(changed.await, json!({"rows_affected": 2}));
    // The first customer has an order, so none is deleted.
    writer.refusal("DELETE FROM td_customers").await;
    let count = reader.rows("SELECT count(*) FROM td_customers WHERE name = 'x'");
    assert_eq!(count.await, json!([[2]]));
}
