//! Your own loop over `async-openai`: tooldef writes the definitions and answers each response.
//!
//! `cargo run --bin with-async-openai`, with `OPENAI_API_KEY` and perhaps `OPENAI_BASE_URL` set.

use serde_json::{Value, json};
use tooldef::{Format, ToolManager, tool};

/// Get the current weather in a city.
#[tool(read_only)]
async fn get_weather(city: &str) -> String {
    format!("It is 18 °C and sunny in {city}.")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (client, tools) = (async_openai::Client::new(), ToolManager::discover()?);
    let mut messages = vec![json!({"role": "user", "content": "What's the weather in Paris?"})];

    for _ in 0..5 {
        let request = json!({"model": "gpt-5-mini", "messages": messages, "tools": tools.definitions(Format::OPENAI)?});
        // As JSON, the response keeps what compatible servers add to it and want back.
        let response: Value = client.chat().create_byot(request).await?;
        let reply = tools.answer(Format::OPENAI.parse_value(&response)?).await;
        if reply.is_final() {
            println!("{}", reply.text());
            return Ok(());
        }
        messages.extend(reply.messages());
    }
    Err("the model did not get to an answer".into())
}
