//! Chat Completions by hand, with serde and no checks.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    message: &'a RawValue,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Deserialize)]
pub struct Call<'a> {
    pub id: &'a str,
    pub function: Function<'a>,
}

#[derive(Deserialize)]
pub struct Function<'a> {
    pub name: &'a str,
    pub arguments: String,
}

#[derive(Serialize)]
struct ToolMessage<'a> {
    role: &'a str,
    tool_call_id: &'a str,
    content: &'a str,
}

/// The model's message as it came, and its calls.
pub fn read(response: &str) -> (String, Vec<Call<'_>>) {
    let [Choice { message }] = serde_json::from_str::<Response>(response).unwrap().choices;
    let Message { tool_calls } = serde_json::from_str(message.get()).unwrap();
    (message.get().to_owned(), tool_calls)
}

pub fn result(tool_call_id: &str, content: &str) -> String {
    serde_json::to_string(&ToolMessage {
        role: "tool",
        tool_call_id,
        content,
    })
    .unwrap()
}
