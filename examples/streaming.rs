//! Shows a streamed response as it arrives, then runs its calls. The stream is a recording, handed
//! over in small chunks as a network would.
//!
//!     cargo run --example streaming

use std::io::{Write, stdout};

use tooldef::format::Delta;
use tooldef::{Format, ToolManager, tool};

const RECORDED: &[u8] = include_bytes!("../tests/data/responses/chat-parallel-stream.response.sse");

/// Get the current weather in a city.
#[tool(read_only)]
async fn get_weather(
    /// The city's name.
    city: &str,
) -> String {
    format!("Sunny in {city}.")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = ToolManager::discover()?;
    let mut assembler = Format::OPENAI.assembler()?;

    // With an HTTP client: `while let Some(chunk) = response.chunk().await?`.
    for chunk in RECORDED.chunks(100) {
        for delta in assembler.push(chunk)? {
            match delta {
                Delta::Call { index, name, .. } => print!("\ncall {index}: {name} "),
                Delta::Text(text) | Delta::Arguments { text, .. } => print!("{text}"),
                _ => {}
            }
            stdout().flush()?;
        }
    }

    // Nothing runs before the end, since only the end tells whether a call is whole.
    let reply = tools.answer(assembler.finish()?).await;
    println!("\n");
    for result in reply.results() {
        println!("{}: {}", result.name(), result.text());
    }
    Ok(())
}
