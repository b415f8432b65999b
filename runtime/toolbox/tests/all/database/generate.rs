//! SQL that a model writes from a question.

use serde_json::{Value, json};
use tooldef::Format;
use tooldef::model::{ModelError, ModelErrorKind, ScriptedModel};
use tooldef_toolbox::rag::Library;

use super::sqlite::file;
use super::{Tools, assert_has, database};

/// Thirty tables that come first by name, and three that matter.
fn crowded() -> String {
    let noise = (0..30).map(|n| format!("CREATE TABLE a{n} (filler);"));
    noise.collect::<String>()
        + "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
        CREATE TABLE invoices (payer INTEGER REFERENCES people, total REAL);
        CREATE TABLE zz9 (amt REAL);
        INSERT INTO people VALUES (1, 'Ada');
        INSERT INTO invoices VALUES (1, 2.5)"
}

fn question(text: &str) -> Value {
    json!({ "question": text })
}

#[tokio::test]
async fn the_model_is_given_the_relevant_tables_and_those_they_join() {
    let (_file, url) = file(&crowded());
    let model =
        ScriptedModel::new().say("Here:\n```sql\nSELECT max(total) FROM invoices;\n```\nEnjoy!");
    let tools = Tools::new(database(&url, false).model(model.clone()));
    assert_eq!(
        (tools.value("query_generate", question("Which invoice is largest?"))).await,
        json!({"sql": "SELECT max(total) FROM invoices", "effect": "read", "tables": ["invoices"]})
    );
    let requests = model.requests();
    let prompt = requests[0].system().unwrap();
    assert_has(prompt, "one SQLite SELECT statement");
    assert_has(
        prompt,
        "\n\nCREATE TABLE \"invoices\" (\n  \"payer\" INTEGER REFERENCES \"people\" (\"id\"),",
    );
    assert_has(
        prompt,
        "\"name\" TEXT NOT NULL,\n  PRIMARY KEY (\"id\")\n);",
    );
    assert_eq!(prompt.matches("CREATE TABLE").count(), 10);
    assert!(
        !prompt.contains("amt") && !prompt.contains("Ada"),
        "{prompt}"
    );
}

#[tokio::test]
async fn a_retriever_finds_a_table_that_keywords_would_not() {
    let (_file, url) = file(&crowded());
    let notes = Library::builder().text("tables/zz9.md", "Refunds, in euros.");
    let model = ScriptedModel::new().say("SELECT sum(amt) FROM zz9");
    let tools = database(&url, false).model(model.clone());
    let tools = Tools::new(tools.retriever(notes.build().unwrap()));
    (tools.value("query_generate", question("How much was refunded?"))).await;
    let requests = model.requests();
    assert_has(requests[0].system().unwrap(), "\n\nCREATE TABLE \"zz9\"");
    assert_has(requests[0].system().unwrap(), "Refunds, in euros.");
}

#[tokio::test]
async fn there_is_one_round_of_correction() {
    let (_file, url) = file(&crowded());
    for tool in ["query_generate", "full_pipeline"] {
        let script = [
            "SELECT nome FROM people",
            "SELECT name FROM people",
            "Hm.",
            "SELECT 1 FROM gone",
            "SELECT 1",
        ];
        let model = script
            .into_iter()
            .fold(ScriptedModel::new(), ScriptedModel::say);
        let tools = Tools::new(database(&url, false).model(model.clone()));
        let answer = tools.value(tool, question("Who is there?")).await;
        assert_eq!(answer["sql"], "SELECT name FROM people");
        assert_eq!(answer["rows"] == json!([["Ada"]]), tool == "full_pipeline");
        let told = model.requests()[1].history().messages(Format::ANTHROPIC);
        assert_has(&told.unwrap()[2], "no such column: nome");

        assert_has(
            tools.error(tool, question("And now?")).await,
            "no such table: gone",
        );
        assert_eq!(model.remaining(), 1);
    }
}

#[tokio::test]
async fn the_pipeline_never_writes() {
    let (_file, url) = file(&crowded());
    let model = (0..3).fold(ScriptedModel::new(), |model, _| {
        model.say("DELETE FROM invoices")
    });
    let tools = Tools::new(database(&url, true).model(model));
    assert_has(
        tools.error("full_pipeline", question("Clear it")).await,
        "read-only",
    );
    assert_eq!(
        tools.value("query_generate", question("Clear it")).await["effect"],
        "write"
    );
    assert_eq!(
        tools.rows("SELECT total FROM invoices").await,
        json!([[2.5]])
    );
}

#[tokio::test]
async fn no_answer_or_half_of_one_is_an_error() {
    let (_file, url) = file(&crowded());
    let half = r#"{"choices": [{"finish_reason": "length",
        "message": {"role": "assistant", "content": "SELECT * FROM people"}}]}"#;
    let model = ScriptedModel::replaying(Format::OPENAI, [half])
        .say("CANNOT: no table has the weather.")
        .fail(ModelError::new(
            ModelErrorKind::Unauthorized,
            "key sk-1 is wrong",
        ));
    let tools = Tools::new(database(&url, false).model(model));
    for (asked, expected) in [
        (" ", "empty"),
        ("Who?", "did not finish"),
        ("Will it rain?", "no table has the weather"),
        ("Who?", "Write the query yourself"),
    ] {
        let text = tools.error("full_pipeline", question(asked)).await;
        assert_has(&text, expected);
        assert!(!text.contains("sk-1"));
    }
}

#[cfg(feature = "database-model")]
#[tokio::test]
async fn a_model_loads_by_name() {
    use std::io::{Read, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        let (mut request, mut byte) = (Vec::new(), [0]);
        let is_whole = |request: &[u8]| {
            let text = String::from_utf8_lossy(request);
            let body = text.split_once("\r\n\r\n");
            body.is_some_and(|(_, body)| body.parse::<Value>().is_ok())
        };
        while byte != *b"}" || !is_whole(&request) {
            socket.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        let body = r#"{"choices": [{"finish_reason": "stop",
            "message": {"role": "assistant", "content": "SELECT name FROM people"}}]}"#;
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        write!(socket, "{head}: {}\r\n\r\n{body}", body.len()).unwrap();
        String::from_utf8(request).unwrap()
    });

    let (_file, url) = file(&crowded());
    let model = json!({"format": "ollama", "name": "small", "base_url": base_url});
    let settings = json!({"connections": {"shop": url}, "model": model});
    let tools = Tools::new(tooldef_toolbox::load_with("database", settings).unwrap());
    let answer = tools
        .value("full_pipeline", question("Which people?"))
        .await;
    assert_eq!(answer["rows"], json!([["Ada"]]));
    assert_has(server.join().unwrap(), r#""model":"small""#);
}
