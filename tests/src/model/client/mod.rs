//! The HTTP client, against a server on loopback.

mod faults;
mod live;
mod requests;
mod server;
mod settings;

use std::time::Duration;

use serde_json::json;
use tooldef::model::{Client, ClientBuilder};
use tooldef::{DynamicTool, Format, RetryPolicy};

use server::{Answer, Server};

const KEY: &str = "sk-test-0123456789abcdefghij";
const QUESTION: &str = "What's the weather in Paris?";

/// An API, with what its server says in a run that calls `get_weather`.
struct Api {
    format: Format,
    path: &'static str,
    key_header: &'static str,
    call: &'static str,
    streamed_call: &'static str,
    answer: &'static str,
}

macro_rules! recorded {
    ($name:literal) => {
        include_str!(concat!("../../../data/responses/", $name))
    };
}

/// Gemini's are written from its reference. The others were recorded from llama.cpp.
const APIS: [Api; 4] = [
    Api {
        format: Format::OPENAI,
        path: "/v1/chat/completions",
        key_header: "authorization",
        call: recorded!("chat-call.response.json"),
        streamed_call: recorded!("chat-call-stream.response.sse"),
        answer: recorded!("chat-final.response.json"),
    },
    Api {
        format: Format::OPENAI_RESPONSES,
        path: "/v1/responses",
        key_header: "authorization",
        call: recorded!("responses-call.response.json"),
        streamed_call: recorded!("responses-call-stream.response.sse"),
        answer: recorded!("responses-final.response.json"),
    },
    Api {
        format: Format::ANTHROPIC,
        path: "/v1/messages",
        key_header: "x-api-key",
        call: recorded!("messages-call.response.json"),
        streamed_call: recorded!("messages-call-stream.response.sse"),
        answer: recorded!("messages-final.response.json"),
    },
    Api {
        format: Format::GEMINI,
        path: "/v1/models/m:generateContent",
        key_header: "x-goog-api-key",
        call: r#"{"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"get_weather","args":{"city":"Paris"}},"thoughtSignature":"c2ln"}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":40,"candidatesTokenCount":9}}"#,
        streamed_call: concat!(
            r#"data: {"candidates":[{"content":{"role":"model","parts":[{"text":"Let me look that up for you, which takes a moment."}]}}],"modelVersion":"m"}"#,
            "\r\n\r\n",
            r#"data: {"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"get_weather","args":{"city":"Paris"}},"thoughtSignature":"c2ln"}]},"finishReason":"STOP"}]}"#,
            "\r\n\r\n",
        ),
        answer: r#"{"candidates":[{"content":{"role":"model","parts":[{"text":"The weather in Paris is sunny."}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":60,"candidatesTokenCount":7}}"#,
    },
];

fn client(format: &Format, server: &Server) -> ClientBuilder {
    let at_once = RetryPolicy::new().backoff(Duration::ZERO, Duration::ZERO);
    Client::builder(*format, "m")
        .base_url(server.url())
        .api_key(KEY)
        .retry(at_once)
}

fn weather() -> DynamicTool {
    let schema = json!({"type": "object", "properties": {"city": {"type": "string", "description": "City name"}}, "required": ["city"]});
    let run = |_: serde_json::Value, _| async { Ok(json!({"sky": "sunny", "temperature_c": 18})) };
    DynamicTool::new(
        "get_weather",
        "Get the current weather in a city",
        schema,
        run,
    )
    .unwrap()
}

fn chat_text(text: &str) -> Answer {
    Answer::json(200, &json!({"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": text}}]}).to_string())
}
