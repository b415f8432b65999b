//! A `rig` agent with tooldef's tools. Every call still passes repair, guards, timeouts and retries.
//!
//! `cargo run --bin with-rig`, with `OPENAI_API_KEY` and perhaps `OPENAI_BASE_URL` set.

use std::error::Error;

use rig_agent::AgentBuilder;
use rig_core::providers::openai::OpenAI;
use rig_core::tool::{DynamicTool, ToolExecutionError};
use tooldef::{Conversation, Format, ToolManager, tool};

/// Get the current weather in a city.
#[tool(read_only)]
async fn get_weather(city: &str) -> String {
    format!("It is 18 °C and sunny in {city}.")
}

/// Each of the conversation's tools as one of rig's, with a name and a schema that OpenAI accepts.
fn rig_tools(chat: &Conversation) -> Result<Vec<DynamicTool>, Box<dyn Error>> {
    let mut tools = Vec::new();
    for entry in chat
        .definitions(Format::OPENAI)?
        .to_value()
        .as_array()
        .into_iter()
        .flatten()
    {
        let text = |key| entry["function"][key].as_str().unwrap_or_default();
        let (chat, name, schema) = (
            chat.clone(),
            text("name").to_owned(),
            entry["function"]["parameters"].clone(),
        );
        tools.push(DynamicTool::new(
            text("name").try_into()?,
            text("description"),
            schema,
            move |arguments| {
                let (chat, name) = (chat.clone(), name.clone());
                Box::pin(async move {
                    let result = chat.call(&name, &arguments.to_string()).await;
                    let text = result.text();
                    if result.is_error() {
                        Err(ToolExecutionError::other(text).with_model_feedback(text))
                    } else {
                        Ok(text.into())
                    }
                })
            },
        ));
    }
    Ok(tools)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let tools = rig_tools(&ToolManager::discover()?.conversation())?;
    let model = OpenAI::from_env()?.chat("gpt-5-mini");
    let agent = AgentBuilder::new(model)
        .default_max_turns(5)
        .dynamic_tools(tools)
        .build();
    println!(
        "{}",
        agent.prompt("What's the weather in Paris?").await?.output()
    );
    Ok(())
}
