//! The `sql` tool, on a SQLite file.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use tooldef::{ToolManager, ToolResult};
use tooldef_toolbox::load_with;
use tooldef_toolbox::sql::Sql;

struct Shop {
    folder: TempDir,
    path: PathBuf,
}

impl Shop {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shop?mode=rw #1.db");
        let setup = "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price REAL);
            INSERT INTO items VALUES (1, 'tea', 2.5), (2, 'smør', 4.0), (3, NULL, NULL);
            CREATE VIEW old AS SELECT \"legacy\" AS kind;
            CREATE VIRTUAL TABLE notes USING fts5(body);
            INSERT INTO notes VALUES ('green tea');
            CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
            INSERT INTO boxes VALUES (7, 0, 1);";
        let connection = rusqlite::Connection::open(&path).unwrap();
        connection.execute_batch(setup).unwrap();
        Self { folder, path }
    }

    fn sql(&self) -> Sql {
        Sql::open(&self.path).unwrap()
    }

    async fn text(&self, query: &str) -> String {
        let result = ask(self.sql(), query).await;
        assert!(!result.is_error(), "{query}: {}", result.text());
        result.text().to_owned()
    }

    async fn refusal(&self, query: &str) -> String {
        let result = ask(self.sql(), query).await;
        assert!(result.is_error(), "{query}: {}", result.text());
        result.text().to_owned()
    }
}

async fn ask(sql: impl tooldef::Toolset, query: &str) -> ToolResult {
    let tools = ToolManager::builder().toolset(sql).build().unwrap();
    let arguments = json!({ "query": query }).to_string();
    tools.call("sql", &arguments).await
}

const COUNT: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

#[tokio::test]
async fn a_result_is_a_compact_table() {
    assert_eq!(
        Shop::new()
            .text("/* all */ SELECT * FROM items; -- ok")
            .await,
        "id | name | price\n1 | tea | 2.5\n2 | smør | 4.0\n3 | NULL | NULL\n(3 rows)"
    );
}

#[tokio::test]
async fn every_kind_of_read_works() {
    let shop = Shop::new();
    for (query, expected) in [
        ("PRAGMA Table_Info(items)", "2 | price | REAL"),
        ("PRAGMA user_version", "user_version\n0\n(1 row)"),
        ("SELECT name FROM pragma_table_info('items')", "price"),
        ("EXPLAIN QUERY PLAN SELECT * FROM items", "SCAN items"),
        ("SELECT * FROM notes WHERE notes MATCH 'tea'", "green tea"),
        ("SELECT id FROM boxes", "7"),
        ("SELECT value FROM json_each('[8]')", "8"),
        ("SELECT * FROM old", "legacy"),
        ("SELECT 'DROP TABLE items; --' AS text", "DROP TABLE"),
        ("SELECT id FROM items WHERE 0", "id\n(0 rows)"),
    ] {
        let text = shop.text(query).await;
        assert!(text.contains(expected), "{query}: {text}");
    }
}

#[tokio::test]
async fn values_are_exact_and_cannot_pass_for_the_layout() {
    let query = "SELECT 9223372036854775807, 0.1 + 0.2, 1e999, x'00ff', 'NULL', '', \
        'a|b' || char(10), CAST(x'ff' AS TEXT)";
    assert_eq!(
        Shop::new().text(query).await.lines().nth(1).unwrap(),
        r#"9223372036854775807 | 0.30000000000000004 | Infinity | x'00ff' | "NULL" | "" | "a|b\n" | x'ff'"#
    );
}

#[tokio::test]
async fn nothing_can_be_changed_or_attached() {
    let shop = Shop::new();
    let before = std::fs::read(&shop.path).unwrap();
    let other = shop.folder.path().join("other.db").display().to_string();
    for query in [
        "DELETE FROM items",
        "WITH x AS (SELECT 1) UPDATE items SET price = 0 RETURNING id",
        "INSERT INTO notes VALUES ('x')",
        "DROP TABLE items",
        "CREATE TEMP TABLE t (a)",
        "PRAGMA user_version = 3",
        "PRAGMA writable_schema(1)",
        "PRAGMA database_list",
        "BEGIN EXCLUSIVE",
        "SELECT load_extension('x')",
        &format!("ATTACH '{other}' AS other"),
        &format!("VACUUM INTO '{other}'"),
    ] {
        let text = shop.refusal(query).await;
        assert!(text.contains("read-only"), "{query}: {text}");
    }
    assert_eq!(std::fs::read(&shop.path).unwrap(), before);
    assert_eq!(std::fs::read_dir(shop.folder.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn a_bad_query_is_told_what_to_change() {
    let shop = Shop::new();
    for (query, expected) in [
        ("SELECT * FROM item", "items, notes"),
        ("SELECT cost FROM items", "items(id, name, price)"),
        ("SELECT \"cost\" FROM items", "no such column"),
        ("SELEC 1", "syntax error"),
        (" ; -- nothing", "empty"),
        ("SELECT 1; DELETE FROM items", "one statement"),
        (&"SELECT 1;".repeat(11_000), "one statement"),
        ("SELECT ?", "placeholders"),
        ("SELECT 1\0 + 1", "NUL"),
        ("SELECT randomblob(900000000)", "too large"),
        (&format!("SELECT {}1", "(".repeat(90_000)), "SQLite: "),
    ] {
        let text = shop.refusal(query).await;
        assert!(text.contains(expected), "{expected}: {text}");
    }
}

#[tokio::test]
async fn a_result_says_when_it_is_cut() {
    let shop = Shop::new();
    let endless = shop.text(&format!("{COUNT} SELECT i FROM n")).await;
    assert!(endless.contains("\n50\n(Cut after 50 rows."), "{endless}");
    let exact = format!("{COUNT} SELECT i FROM n LIMIT 50");
    assert!(shop.text(&exact).await.ends_with("\n50\n(50 rows)"));

    let long = format!("{COUNT} SELECT printf('%.*c', 20000, 'é') FROM n");
    let long = shop.text(&long).await;
    assert!(long.contains("é… (cut; 40000 bytes in all)"));
    assert!(long.contains("(Cut after 7 rows. The rest is too large"));
}

#[tokio::test]
async fn a_runaway_query_is_interrupted_and_not_retried() {
    let shop = Shop::new();
    let sql = shop.sql().timeout(Duration::from_millis(50));
    let result = ask(sql, &format!("{COUNT} SELECT count(*) FROM n")).await;
    assert!(result.text().contains("stopped after 50ms"), "{result:?}");
    assert_eq!(result.attempts(), 1);
}

#[tokio::test]
async fn it_loads_by_name_with_settings() {
    let shop = Shop::new();
    let settings = json!({"path": shop.path, "max_rows": 1, "json": true});
    let result = ask(load_with("SQL", settings).unwrap(), "SELECT * FROM items").await;
    let expected =
        r#"{"columns":["id","name","price"],"rows":[[1,"tea",2.5]],"row_count":1,"truncated":true"#;
    assert!(result.text().starts_with(expected), "{}", result.text());
}

#[test]
fn a_missing_or_foreign_file_is_refused_at_set_up() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("absent.db");
    let error = Sql::open(&path).unwrap_err().to_string();
    assert!(error.contains("absent.db") && !path.exists(), "{error}");
    std::fs::write(&path, "some text, long enough to be taken for a header").unwrap();
    let error = Sql::open(&path).unwrap_err().to_string();
    assert!(error.contains("not a database"), "{error}");
}

#[tokio::test]
async fn the_mathematical_functions_of_a_usual_sqlite_are_there() {
    let shop = Shop::new();
    for (call, value) in [
        ("sqrt(price)", "2.0"),
        ("pow(2, ' 10 ')", "1024.0"),
        ("floor(-2.5)", "-3.0"),
        ("ceil(9007199254740993)", "9007199254740993"),
        ("log(1000)", "3.0"),
        ("log(2, 8)", "3.0"),
        ("mod(-7, 2)", "-1.0"),
        ("degrees(pi())", "180.0"),
        ("sqrt(-1)", "NULL"),
        ("ln(0)", "NULL"),
        ("log(1, 8)", "NULL"),
        ("exp('inf')", "NULL"),
        ("pow(NULL, 0)", "NULL"),
    ] {
        let query = format!("SELECT {call} AS x FROM items WHERE id = 2");
        assert_eq!(
            shop.text(&query).await,
            format!("x\n{value}\n(1 row)"),
            "{call}"
        );
    }
    let connection = rusqlite::Connection::open(&shop.path).unwrap();
    let view = "CREATE VIEW whole AS SELECT floor(price) AS x FROM items WHERE id = 1";
    connection.execute_batch(view).unwrap();
    assert_eq!(shop.text("SELECT * FROM whole").await, "x\n2.0\n(1 row)");
}
