//! A question over a SQLite file, answered in code mode: one script makes several queries, and only
//! its last value enters the conversation. It needs no key, since the script that a model would send
//! is written out below.
//!
//!     cargo run --example code_mode --features code-mode

use std::error::Error;

use serde_json::json;
use tooldef::testing::Recorder;
use tooldef::{Format, ToolManager};
use tooldef_toolbox::python::PythonRepl;
use tooldef_toolbox::sql::Sql;

const SHOP: &str = "
    CREATE TABLE orders (id INTEGER PRIMARY KEY, city TEXT, total INTEGER);
    WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 303)
    INSERT INTO orders
    SELECT id, CASE id % 3 WHEN 0 THEN 'Oslo' WHEN 1 THEN 'Lima' ELSE 'Pune' END, id * id % 997 FROM n;";

const QUESTION: &str = "Which city has the highest median order?";

const SCRIPT: &str = r#"medians = {}
for [city] in sql("SELECT DISTINCT city FROM orders")["rows"]:
    rows = sql(f"SELECT total FROM orders WHERE city = '{city}' ORDER BY total")["rows"]
    medians[city] = (rows[len(rows) // 2][0] + rows[(len(rows) - 1) // 2][0]) / 2
max(medians.items(), key=lambda pair: pair[1])"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    // Each script runs in a copy of this program, which never gets past this line.
    tooldef_toolbox::python::init();

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("shop.db");
    rusqlite::Connection::open(&path)?.execute_batch(SHOP)?;

    let tools = ToolManager::builder()
        .toolset(Sql::open(&path)?.json(true).max_rows(1000))
        .toolset(PythonRepl::new().code_mode(true))
        .build()?;
    let mut recorder = Recorder::new(&tools);
    let chat = tools.conversation();

    println!("The model is offered:");
    for tool in chat.offered()? {
        println!("\n{}: {}", tool.name(), tool.description());
    }
    println!("\nIt is asked: {QUESTION}\n\nIt sends:\n\n{SCRIPT}");

    let response = json!({
        "type": "message",
        "role": "assistant",
        "stop_reason": "tool_use",
        "content": [{"type": "tool_use", "id": "toolu_1", "name": "python_repl", "input": {"code": SCRIPT}}],
    });
    let reply = chat
        .respond(Format::ANTHROPIC, &response.to_string())
        .await?;
    let queries = recorder.calls().len() - 1;
    for result in reply.results() {
        println!("\nAfter {queries} queries it reads only: {}", result.text());
    }
    Ok(())
}
