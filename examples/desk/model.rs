//! The model: a real one if `MODEL` names it, or else a script that goes by a few words.

use std::env;
use std::error::Error;
use std::time::Duration;

use serde_json::{Value, json};
use tooldef::model::{AnyModel, Client, Model, ModelError, Request, Update};
use tooldef::{Format, Turn};

pub fn from_env() -> Result<AnyModel, Box<dyn Error>> {
    let Ok(name) = env::var("MODEL") else {
        return Ok(Script.into_any());
    };
    let format = env::var("FORMAT").as_deref().unwrap_or("openai").parse()?;
    Ok(Logged(Client::from_env(format, name)?).into_any())
}

/// The page is told only that a run failed. The cause goes to `tracing`, for which this example has no subscriber.
struct Logged(Client);

impl Model for Logged {
    fn format(&self) -> Format {
        self.0.format()
    }

    async fn complete(&self, request: Request) -> Result<Turn, ModelError> {
        let turn = self.0.complete(request).await;
        turn.inspect_err(|error| {
            eprintln!("The model failed: {}", error.to_string().escape_debug())
        })
    }
}

/// It reads only the history, so it can go on after a restart.
struct Script;

impl Model for Script {
    fn format(&self) -> Format {
        Format::OPENAI
    }

    async fn complete(&self, request: Request) -> Result<Turn, ModelError> {
        let messages = request.history().messages(Format::OPENAI)?;
        let last = messages.last().unwrap_or(&Value::Null);
        let text = last["content"].as_str().unwrap_or_default();
        let (words, call) = match last["role"].as_str() {
            Some("user") => plan(&text.to_lowercase()),
            _ => (comment(text), None),
        };

        let words = words.split_inclusive(' ');
        let mut deltas: Vec<_> = words.map(|word| json!({"content": word})).collect();
        if let Some((name, arguments)) = call {
            let id = format!("call_{}", messages.len());
            let start = json!({"index": 0, "id": id, "function": {"name": name}});
            let arguments = arguments.to_string();
            let pieces = arguments
                .chars()
                .map(|c| json!({"index": 0, "function": {"arguments": c}}));
            deltas.extend(
                [start]
                    .into_iter()
                    .chain(pieces)
                    .map(|it| json!({"tool_calls": [it]})),
            );
        }
        let mut assembler = Format::OPENAI.assembler()?.reasoning(true);
        for delta in deltas {
            tokio::time::sleep(Duration::from_millis(20)).await;
            for delta in assembler.push_event(&json!({"choices": [{"delta": delta}]}))? {
                request.report(Update::Delta(delta));
            }
        }
        assembler.push("data: [DONE]\n\n")?;
        Ok(assembler.finish()?)
    }
}

/// What to say to the user's message, and the call to make.
fn plan(asked: &str) -> (String, Option<(&'static str, Value)>) {
    if let Some(news) = asked.strip_prefix("the background job ") {
        let handle = news.split(' ').next();
        return (
            String::new(),
            Some(("wait_for_job", json!({"handle": handle}))),
        );
    }
    let number = asked
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|it| it.parse::<u32>().ok());
    let (words, name, arguments) = match number {
        Some(order) if asked.contains("refund") => {
            ("I'll start the refund.", "refund", json!({"order": order}))
        }
        _ if asked.contains("export") => ("I'll make the file.", "export_orders", json!({})),
        _ if asked.contains("order") => ("Let me look.", "list_orders", json!({})),
        _ if asked.contains("time") => ("I'll ask your browser.", "local_time", json!({})),
        _ => {
            return (
                "I can list the orders, refund one by its number, or export them.".into(),
                None,
            );
        }
    };
    (words.into(), Some((name, arguments)))
}

/// What to say about a tool's result.
fn comment(result: &str) -> String {
    match serde_json::from_str(result) {
        Ok(Value::Array(orders)) => format!("The shop has {} orders.", orders.len()),
        Ok(Value::Object(receipt)) => {
            let [amount, to] =
                ["refunded", "to"].map(|key| receipt.get(key).and_then(Value::as_str));
            format!(
                "Done. {} is on its way to {}.",
                amount.unwrap_or("The money"),
                to.unwrap_or("the customer")
            )
        }
        _ if result.contains("still running") => "It takes a moment.".to_owned(),
        _ => result.to_owned(),
    }
}
