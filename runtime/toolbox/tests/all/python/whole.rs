//! A script gets whole values, where a model gets pages.

use std::fs;
use std::time::Duration;

use serde_json::json;
use tooldef::ToolManager;
use tooldef_toolbox::files::{Files, Overwrite};
use tooldef_toolbox::sql::Sql;

use super::repl;
use crate::user::User;

#[tokio::test]
async fn a_script_changes_a_long_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let lines: String = (0..2500).map(|n| format!("x{n} = {n}\r\n")).collect();
    let long = format!("\u{FEFF}{lines}");
    fs::write(folder.path().join("long"), &long).unwrap();
    fs::write(folder.path().join("log"), b"\xEF\xBB\xBFa\xFF").unwrap();
    let files = Files::open(&folder)
        .unwrap()
        .writable(true)
        .overwrite(Overwrite::Allow);
    let tools = ToolManager::builder()
        .toolset(files)
        .toolset(repl().code_mode(true));
    let user = User(tools.cache(Duration::from_secs(600)).build().unwrap());

    let (chat, read) = (user.0.conversation(), r#"{"path": "long"}"#);
    assert!(
        chat.call("read_file", read)
            .await
            .text()
            .ends_with("line=2001.)")
    );
    let code = r"write_file('long', read_file('long').replace('x5 = 5\n', 'x5 = 6\n'))";
    let result = chat
        .call("python_repl", &json!({ "code": code }).to_string())
        .await;
    assert!(!result.is_error(), "{result:?}");
    assert!(
        fs::read_to_string(folder.path().join("long")).unwrap()
            == long.replace("x5 = 5\r", "x5 = 6\r")
    );

    let code = "read_file('long', max_lines=1), len(list_files('.', regex='^x').splitlines())";
    assert_eq!(user.runs(code).await, r"('x0 = 0\n', 2500)");
    user.fails("read_file('log')", "not valid UTF-8").await;
}

#[tokio::test]
async fn a_script_gets_every_row_or_an_exception() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let sql = Sql::open(&file).unwrap().max_script_bytes(100_000);
    let tools = ToolManager::builder()
        .toolset(sql)
        .toolset(repl().code_mode(true));
    let user = User(tools.build().unwrap());
    let count = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    let code = format!("sum(i for [i] in sql('{count} LIMIT 1000')['rows'])");
    assert_eq!(user.runs(&code).await, "500500");
    assert_eq!(
        user.runs("len(sql('SELECT hex(zeroblob(20000))')['rows'][0][0])")
            .await,
        "40000"
    );
    user.fails(&format!("sql('{count}')"), "too large for a script")
        .await;
    user.fails("sql('SELECT zeroblob(20000)')", "blob over 8 KiB")
        .await;
    assert!(
        user.text("sql", json!({ "query": count }))
            .await
            .contains("(Cut after 50 rows.")
    );

    let offered = user.0.conversation().offered().unwrap();
    let signature = r#"def sql(query: str) -> {"columns": list[str], "rows": list[list[Any]]"#;
    assert!(offered[0].description().contains(signature));
}
