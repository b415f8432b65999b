//! Two tools, and the answer to a real model's calls. It needs no key, server or network.
//!
//!     cargo run --example quickstart
//!     cargo run --example quickstart -- response.json [FORMAT]

use std::{env, fs};

use tooldef::{Format, ToolError, ToolManager, tool};

/// Get the current weather in a city.
#[tool(read_only)]
async fn get_weather(
    /// The city's name, such as "Oslo".
    city: &str,
) -> Result<String, ToolError> {
    // A real tool would ask a weather service here.
    let celsius = match city {
        "Oslo" => 4,
        "Paris" => 18,
        "Tokyo" => 22,
        _ => return Err(ToolError::new("Try Oslo, Paris or Tokyo.")),
    };
    Ok(format!("It is {celsius} °C in {city}."))
}

/// Split a bill evenly.
#[tool(read_only)]
async fn split_bill(total: f64, #[arg(min = 1, max = 50)] people: u8) -> f64 {
    total / f64::from(people)
}

/// What SmolLM2-1.7B-Instruct sent when asked for the weather in Paris and Tokyo.
const RECORDED: &str = include_str!("../tests/data/responses/chat-parallel.response.json");

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let body = match env::args().nth(1) {
        Some(file) => fs::read_to_string(&file).map_err(|error| format!("{file}: {error}"))?,
        None => RECORDED.to_owned(),
    };
    let format: Format = env::args().nth(2).as_deref().unwrap_or("openai").parse()?;

    // Send the definitions with each request.
    let tools = ToolManager::discover()?;
    println!("The request's tools:\n{}\n", tools.definitions(format)?);

    // Hand over the response, and its calls are checked and run.
    let reply = tools.respond(format, &body).await;
    let reply = reply.map_err(|error| error.to_string())?;
    println!("The model's turn and its results, for the history:\n{reply}\n");

    let bad = r#"{"total": "a lot", "people": 0}"#;
    let refusal = tools.call("split_bill", bad).await;
    println!("A bad call never runs. The model reads:");
    println!("{}", refusal.text());
    Ok(())
}
