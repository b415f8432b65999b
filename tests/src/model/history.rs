//! `History`, and its stored form.

use serde_json::{Value, json};
use tooldef::model::{History, ModelErrorKind};
use tooldef::{Format, ToolResult};

const STORED: &str = include_str!("../../data/stored/history-v1.json");

#[test]
fn plain_text_is_written_in_each_format() {
    let mut history = History::new();
    history.push_assistant("Hi");
    for (format, expected) in [
        (
            Format::OPENAI,
            json!({"role": "assistant", "content": "Hi"}),
        ),
        (Format::REACT, json!({"role": "assistant", "content": "Hi"})),
        (
            Format::GEMINI,
            json!({"role": "model", "parts": [{"text": "Hi"}]}),
        ),
        (
            Format::BEDROCK,
            json!({"role": "assistant", "content": [{"text": "Hi"}]}),
        ),
    ] {
        assert_eq!(history.messages(format).unwrap(), [expected]);
    }
}

#[test]
fn a_stored_history_keeps_key_order_and_digits_even_through_a_value() {
    let history: History =
        serde_json::from_value(serde_json::from_str::<Value>(STORED).unwrap()).unwrap();
    let messages = history.raw_messages(Format::ANTHROPIC_STRICT).unwrap();
    assert_eq!(messages.len(), 4);
    assert!(messages[1].contains(r#"{"z":12345678901234567890123,"a":1.50}"#));
    assert_eq!(serde_json::to_string(&history).unwrap(), STORED.trim());
}

#[test]
fn another_api_or_version_is_refused() {
    let history: History = serde_json::from_str(STORED).unwrap();
    let error = history.messages(Format::OPENAI).unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Setup);
    assert!(error.to_string().contains("`anthropic` format"), "{error}");

    let later = STORED.replace(r#""version":1"#, r#""version":2"#);
    let error = serde_json::from_str::<History>(&later).unwrap_err();
    assert!(error.to_string().contains("format version 2"), "{error}");
}

#[test]
fn a_user_may_follow_results_in_every_format() {
    let follow = |format: Format, body: &str| {
        let turn = format.parse(body).unwrap();
        let result = ToolResult::new(&turn.calls()[0], Ok("Low.".into()));
        let mut history = History::new();
        history.push_reply(&turn.reply([result]).unwrap());
        history.push_user("And now?");
        let messages = history.messages(format).unwrap();
        let roles: Vec<_> = messages
            .iter()
            .map(|message| message["role"].as_str().unwrap())
            .collect();
        (roles.join(" "), messages.last().unwrap().clone())
    };
    let chat = r#"{"role":"assistant","tool_calls":[{"id":"abcdefghi","function":{"name":"tide","arguments":"{}"}}]}"#;
    assert_eq!(follow(Format::OPENAI, chat).0, "assistant tool user");
    assert_eq!(
        follow(Format::MISTRAL, chat).0,
        "assistant tool assistant user"
    );

    let converse = r#"{"role":"assistant","content":[{"toolUse":{"toolUseId":"t1","name":"tide","input":{}}}]}"#;
    let (roles, last) = follow(Format::BEDROCK, converse);
    assert_eq!(
        (&*roles, &last["content"][1]),
        ("assistant user", &json!({"text": "And now?"}))
    );
}
