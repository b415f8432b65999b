//! Two tools, from their definitions to the answer to a real model's call. It needs no key, server
//! or network.
//!
//!     cargo run --example quickstart
//!     cargo run --example quickstart -- response.json [FORMAT]

use std::error::Error;
use std::io::{Write, stdout};
use std::process::ExitCode;
use std::{env, fs};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tooldef::format::FormatErrorKind;
use tooldef::{Format, FormatError, ToolError, ToolManager, Turn, tool};

/// What SmolLM2-1.7B-Instruct sent when asked for the weather in Paris and Tokyo.
const RECORDED: &str = include_str!("../tests/data/responses/chat-parallel.response.json");

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Units {
    #[default]
    Celsius,
    Fahrenheit,
}

#[derive(Serialize)]
struct Weather {
    city: String,
    temperature: f64,
    units: Units,
}

/// Get the current weather in a city.
#[tool(read_only)]
async fn get_weather(
    /// The city's name, such as "Oslo".
    city: &str,
    /// Temperature scale.
    #[arg(default)]
    units: Units,
) -> Result<Weather, ToolError> {
    // A real tool would ask a weather service here.
    let celsius = match city {
        "Oslo" => 4.0,
        "Paris" => 18.0,
        "Tokyo" => 22.0,
        _ => {
            return Err(ToolError::new(
                "No station there. Try Oslo, Paris or Tokyo.",
            ));
        }
    };
    let temperature = match units {
        Units::Celsius => celsius,
        Units::Fahrenheit => celsius * 1.8 + 32.0,
    };
    Ok(Weather {
        city: city.to_owned(),
        temperature,
        units,
    })
}

/// Split a bill evenly.
#[tool(read_only)]
async fn split_bill(
    /// The amount to pay.
    total: f64,
    /// How many share it.
    #[arg(min = 1, max = 50)]
    people: u8,
) -> f64 {
    total / f64::from(people)
}

async fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let body = match arguments.next() {
        Some(path) => read(&path).map_err(|error| format!("cannot read {path}: {error}"))?,
        None => RECORDED.to_owned(),
    };
    let turn = match arguments.next() {
        Some(name) => parse(&name.parse()?, &body)?,
        None => parse_any(&body)?,
    };

    let tools = ToolManager::discover()?;
    let mut out = stdout();
    writeln!(out, "The tools, as `{}` takes them:", turn.format())?;
    writeln!(
        out,
        "{}",
        serde_json::to_string_pretty(&tools.definitions(turn.format())?)?
    )?;

    // `tools.respond(format, &body)` does the parsing and this in one step.
    let reply = tools.answer(turn).await;
    writeln!(
        out,
        "\nThe model's turn and its results, to append to the history:"
    )?;
    for message in reply.raw_messages() {
        writeln!(out, "{message}")?;
    }

    let bad = r#"{"total": "a lot", "people": 0}"#;
    writeln!(
        out,
        "\nA bad call, split_bill {bad}, never runs. The model reads:"
    )?;
    writeln!(out, "{}", tools.call("split_bill", bad).await.text())?;
    Ok(())
}

fn read(path: &str) -> Result<String, Box<dyn Error>> {
    let bytes = fs::read(path)?;
    // No response holds a zero byte, but every one in UTF-16 does.
    if bytes.contains(&0) {
        return Err("it is UTF-16 or binary; save it as UTF-8".into());
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads a whole response, or a recorded stream.
fn parse(format: &Format, body: &str) -> Result<Turn, FormatError> {
    if !body.lines().any(|line| line.starts_with("data:")) {
        return format.parse(body);
    }
    let mut assembler = format.assembler()?;
    assembler.push(body)?;
    assembler.finish()
}

/// A program knows its provider. This one is handed a file, so it tries each.
fn parse_any(body: &str) -> Result<Turn, FormatError> {
    let mut outcome = parse(&Format::OPENAI, body);
    for format in [
        Format::ANTHROPIC,
        Format::OPENAI_RESPONSES,
        Format::GEMINI,
        Format::BEDROCK,
    ] {
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind() == FormatErrorKind::WrongFormat)
        {
            outcome = parse(&format, body);
        }
    }
    outcome
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
