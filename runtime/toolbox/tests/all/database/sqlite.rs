//! The database tools on SQLite.

use std::time::Duration;

use serde_json::json;
use tempfile::NamedTempFile;
use tooldef::ToolManager;
use tooldef::guard::Decision;
use tooldef::model::ScriptedModel;
use tooldef::testing::ScriptedApprover;
use tooldef_toolbox::database::Connection;
use tooldef_toolbox::load_with;

use super::suite::{self, Engine};
use super::{Tools, assert_has, database};

/// A database made by `setup`, and its URL.
pub fn file(setup: &str) -> (NamedTempFile, String) {
    let file = NamedTempFile::new().unwrap();
    let connection = rusqlite::Connection::open(file.path()).unwrap();
    (connection.execute_batch(&format!("BEGIN; {setup}; COMMIT"))).unwrap();
    let url = format!("sqlite:{}", file.path().display());
    (file, url)
}

#[tokio::test]
async fn the_suite() {
    let (_file, url) = file("");
    suite::run(Engine {
        url: &url,
        dialect: "SQLite",
        values: (
            "SELECT 9223372036854775807, 0.1, date('2024-02-29'), NULL, x'00ff', json('[1.10]')",
            r#"[9223372036854775807,0.1,"2024-02-29",null,{"hex":"00ff"},"[1.10]"]"#,
        ),
        endless: "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
    })
    .await;
}

#[tokio::test]
async fn odd_tables_are_listed_and_broken_views_are_not() {
    let (_file, url) = file(
        r#"CREATE TABLE "a""b" (x, y, PRIMARY KEY (x, y));
        CREATE TABLE c (p, q, FOREIGN KEY (p, q) REFERENCES "a""b");
        CREATE VIRTUAL TABLE d USING fts5(body);
        CREATE VIEW e AS SELECT p, "an old string" FROM c;
        CREATE VIEW broken AS SELECT * FROM gone"#,
    );
    let tools = Tools::new(database(&url, false));
    let tables = tools.value("schema_extract", json!({})).await["tables"].take();
    let names = tables
        .as_array()
        .unwrap()
        .iter()
        .map(|table| &table["name"]);
    assert_eq!(names.collect::<Vec<_>>(), ["a\"b", "c", "d", "e"]);
    assert_eq!(tables[1]["columns"][1]["references"][0]["column"], "y");
    assert_eq!(tables[2]["columns"], json!([{"name": "body", "type": ""}]));
    assert_eq!(tables[3]["view"], true);
    let unknown = tools.error("schema_extract", json!({"table_names": ["f"]}));
    assert_has(unknown.await, "The tables are: a\"b, c, d, e.");
}

#[tokio::test]
async fn an_index_that_its_columns_do_not_describe_comes_with_its_definition() {
    let create = "CREATE UNIQUE INDEX live ON t (a, lower(b)) WHERE a > 0";
    let (_file, url) = file(&format!("CREATE TABLE t (a, b DEFAULT 'new'); {create}"));
    let tools = Tools::new(database(&url, false));
    let table = tools.value("schema_extract", json!({})).await["tables"][0].take();
    assert_eq!(table["columns"][1]["default"], "'new'");
    let columns = ["a", "(expression)"];
    assert_eq!(
        table["indexes"],
        json!([{"name": "live", "columns": columns, "unique": true, "definition": create}])
    );
}

#[tokio::test]
async fn a_large_schema_names_what_it_leaves_out() {
    let columns: Vec<String> = (0..30).map(|n| format!("column_{n} TEXT")).collect();
    let create = |n| format!("CREATE TABLE t{n:03} ({});", columns.join(","));
    let (_file, url) = file(&(0..100).map(create).collect::<String>());
    let tools = Tools::new(database(&url, false));
    assert_has(
        &tools.value("schema_extract", json!({})).await["note"],
        "main.t099",
    );
    let last = (tools.value("schema_extract", json!({"table_names": ["main.t099"]}))).await;
    assert_eq!(last["tables"][0]["columns"][29]["name"], "column_29");
}

#[tokio::test]
async fn the_schema_is_read_again_once_it_is_old() {
    let (_file, url) = file("");
    let reader = Tools::new(database(&url, false).schema_cache(Duration::ZERO));
    assert_eq!(
        reader.value("schema_extract", json!({})).await["tables"],
        json!([])
    );
    Tools::new(database(&url, true))
        .execute("CREATE TABLE new (a)")
        .await;
    assert_has(reader.value("schema_extract", json!({})).await, "new");
}

#[tokio::test]
async fn each_tool_has_its_own_flags_and_no_url() {
    let (_file, url) = file("");
    assert_eq!(Tools::new(database(&url, false)).0.list().len(), 3);
    for writable in [false, true] {
        let tools = Tools::new(database(&url, writable).model(ScriptedModel::new()));
        assert_eq!(tools.0.list().len(), 5);
        for spec in tools.0.list() {
            let writes = writable && spec.name() == "query_execute";
            assert_eq!(
                (spec.is_read_only(), spec.is_destructive()),
                (!writes, writes)
            );
            let offered = format!("{} {}", spec.description(), spec.input_schema());
            assert_has(&offered, "shop (SQLite, ");
            assert!(!offered.contains(&url[7..]) && !offered.contains("\"connection\""));
        }
    }
}

#[tokio::test]
async fn with_several_connections_a_call_names_one() {
    let (_shop, shop) = file("CREATE TABLE t AS SELECT 'shop' AS a");
    let (_books, books) = file("CREATE TABLE t AS SELECT 'books' AS a");
    let tools =
        Tools::new(database(&shop, true).connection("books", Connection::new(&books).unwrap()));
    let on = |connection: &str, sql| json!({"connection": connection, "sql": sql});
    for name in ["shop", "books"] {
        let found = tools
            .value("query_execute", on(name, "SELECT a FROM t"))
            .await;
        assert_eq!(found["rows"], json!([[name]]));
    }
    assert_has(tools.refusal("SELECT 1").await, "connection");
    assert_has(
        tools.error("query_execute", on(&shop, "SELECT 1")).await,
        "books",
    );
    assert_has(
        tools
            .error("query_execute", on("books", "DELETE FROM t"))
            .await,
        "read-only",
    );
}

#[tokio::test]
async fn writes_can_wait_for_a_person() {
    let (_file, url) = file("CREATE TABLE t AS SELECT 1 AS a");
    let approver = ScriptedApprover::new([Decision::deny("Not today."), Decision::approve()]);
    let builder = ToolManager::builder().toolset(database(&url, true).confirm_writes(true));
    let tools = Tools(builder.approver(approver.clone()).build().unwrap());
    assert_has(tools.refusal("DELETE FROM t").await, "Not today.");
    assert_eq!(tools.rows("SELECT a FROM t").await, json!([[1]]));
    assert_eq!(tools.execute("DELETE FROM t").await["rows_affected"], 1);
    assert_has(approver.requests()[1].question(), "DELETE FROM t");
}

#[tokio::test]
async fn it_loads_by_name_with_settings() {
    let (_file, url) = file("CREATE TABLE t (a)");
    let connections = json!({"reader": url, "writer": {"url": url, "writable": true}});
    let tools = load_with(
        "Database",
        json!({"connections": connections, "max_rows": 1}),
    );
    let tools = Tools::new(tools.unwrap());
    let insert =
        |name| json!({"connection": name, "sql": "INSERT INTO t VALUES (1), (2) RETURNING a"});
    assert_has(
        tools.error("query_execute", insert("reader")).await,
        "read-only",
    );
    let inserted = tools.value("query_execute", insert("writer")).await;
    assert_eq!([&inserted["rows_affected"], &inserted["row_count"]], [2, 1]);
}
