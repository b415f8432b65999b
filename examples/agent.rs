//! An agent with one tool, and a real model.
//!
//! ```sh
//! OPENAI_BASE_URL=http://127.0.0.1:8080/v1 cargo run --example agent --features agent -- [QUESTION]
//! ```
//!
//! `MODEL` names the model. `FORMAT` picks another API, such as `openai-responses`, `anthropic`,
//! `gemini` or `react`, whose own variables then give the base URL and the key.

use std::env;
use std::error::Error;
use std::process::ExitCode;

use serde::Serialize;
use tooldef::agent::{Agent, Loops};
use tooldef::event::Console;
use tooldef::model::Client;
use tooldef::tool;

#[derive(Serialize)]
struct Weather {
    city: String,
    temperature_c: i32,
    sky: &'static str,
}

/// Get the current weather in a city.
#[tool(read_only)]
async fn get_weather(
    /// The city's name.
    city: String,
) -> Weather {
    // A real tool would ask a weather service.
    Weather {
        city,
        temperature_c: 18,
        sky: "sunny",
    }
}

async fn ask(question: &str) -> Result<String, Box<dyn Error>> {
    let format = env::var("FORMAT").as_deref().unwrap_or("openai").parse()?;
    let model = Client::from_env(format, env::var("MODEL").as_deref().unwrap_or("gpt-5-mini"))?;
    let agent = Agent::builder(model)
        .tool(GetWeatherTool)
        .loops(Loops::Fixed(3))
        .subscriber(Console::brief())
        .build()?;

    let run = agent.run(question).await?;
    let (stop, usage) = (run.stop(), run.usage());
    eprintln!(
        "{} steps, {} tokens in, {} out",
        run.steps().len(),
        usage.input_tokens(),
        usage.output_tokens()
    );
    run.into_answer().ok_or_else(|| stop.to_string().into())
}

#[tokio::main]
async fn main() -> ExitCode {
    let question = env::args().skip(1).collect::<Vec<_>>().join(" ");
    let question = if question.is_empty() {
        "What's the weather in Paris?"
    } else {
        &question
    };
    match ask(question).await {
        Ok(answer) => {
            // A model's text must not steer the terminal.
            println!(
                "{}",
                answer.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
            );
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
