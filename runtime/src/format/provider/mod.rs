//! The providers' APIs, and the built-in formats made of them.
//!
//! In a provider's folder, `mod.rs` writes definitions and results and reads a response,
//! `stream.rs` puts a stream together, and `rules.rs` says which schemas it takes.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod generic;
mod mcp;
mod responses;
mod text;

use super::Format;
use super::adapt::rules::PLAIN;
use super::profile::Profile;
use anthropic::Anthropic;
use bedrock::Bedrock;
use chat::Chat;
use gemini::Gemini;
use generic::Generic;
use mcp::Mcp;
use responses::Responses;
use text::Protocol;

const OPENAI: Profile = Profile::new("openai", &Chat::OpenAi, &chat::rules::OPENAI).at_most(128);
const RESPONSES: Profile = Profile::new("openai-responses", &Responses, &chat::rules::OPENAI);
const ANTHROPIC: Profile = Profile::new("anthropic", &Anthropic, &anthropic::rules::ANTHROPIC);
const GEMINI: Profile = Profile::new("gemini", &Gemini, &gemini::rules::GEMINI).at_most(512);
const BEDROCK: Profile = Profile::new("bedrock", &Bedrock, &anthropic::rules::ANTHROPIC);

macro_rules! formats {
    ($($(#[$doc:meta])+ $constant:ident = $profile:expr;)+) => {
        impl Format {
            $($(#[$doc])+ pub const $constant: Self = Self::from_profile($profile);)+

            /// Every built-in format.
            pub fn all() -> impl ExactSizeIterator<Item = Self> {
                [$(Self::$constant),+].into_iter()
            }
        }
    };
}

formats! {
    /// `openai`: Chat Completions.
    OPENAI = OPENAI;
    /// `openai-strict`: Chat Completions, with each tool strict if it can be.
    OPENAI_STRICT = OPENAI.strict("openai-strict", &chat::rules::OPENAI_STRICT);
    /// `openai-responses`: the Responses API.
    OPENAI_RESPONSES = RESPONSES;
    /// `openai-responses-strict`: the Responses API, with each tool strict if it can be.
    OPENAI_RESPONSES_STRICT = RESPONSES.strict("openai-responses-strict", &chat::rules::OPENAI_STRICT);
    /// `anthropic`: the Messages API.
    ANTHROPIC = ANTHROPIC;
    /// `anthropic-strict`: the Messages API, with tools strict while the request's budgets last.
    ANTHROPIC_STRICT = ANTHROPIC.strict("anthropic-strict", &anthropic::rules::ANTHROPIC_STRICT);
    /// `gemini`: `generateContent` of the Gemini API.
    GEMINI = GEMINI;
    /// `vertex`: `generateContent` of Vertex AI.
    VERTEX = GEMINI.named("vertex");
    /// `bedrock`: the Converse API. The definitions go in `toolConfig.tools`.
    BEDROCK = BEDROCK;
    /// `bedrock-strict`: the Converse API, with tools strict while the request's budgets last.
    BEDROCK_STRICT = BEDROCK.strict("bedrock-strict", &bedrock::rules::BEDROCK_STRICT);
    /// `groq`: Groq's Chat Completions.
    GROQ = OPENAI.named("groq");
    /// `mistral`: Mistral's Chat Completions.
    MISTRAL = Profile::new("mistral", &Chat::Mistral, &chat::rules::OPENAI);
    /// `ollama`: Ollama's Chat Completions. Responses of its own `/api/chat` are read too.
    OLLAMA = Profile::new("ollama", &Chat::Ollama, &chat::rules::OLLAMA);
    /// `llama-cpp`: the Chat Completions of llama.cpp's server.
    LLAMA_CPP = Profile::new("llama-cpp", &Chat::LlamaCpp, &chat::rules::LLAMA_CPP);
    /// `vllm`: vLLM's Chat Completions.
    VLLM = Profile::new("vllm", &Chat::OpenAi, &chat::rules::OPENAI);
    /// `mcp`: the entries of `tools/list`, and `tools/call`, as of revision 2026-07-28.
    MCP = Profile::new("mcp", &Mcp { is_legacy: false }, &mcp::RULES);
    /// `mcp-2025`: the same for earlier revisions, whose structured output must be an object.
    MCP_2025 = Profile { provider: "mcp", ..Profile::new("mcp-2025", &Mcp { is_legacy: true }, &mcp::RULES) };
    /// `generic`: `{name, description, parameters}` out, and `{id, name, arguments}` in.
    GENERIC = Profile::new("generic", &Generic, &PLAIN);
    /// `react`: text with `Action:`, `Action Input:`, `Observation:` and `Final Answer:` lines.
    REACT = Profile::new("react", &Protocol::React, &PLAIN);
    /// `hermes`: text with `<tool_call>` tags, as Hermes and Qwen models write.
    HERMES = Profile::new("hermes", &Protocol::Hermes, &PLAIN);
    /// `llama-text`: text with Llama 3's `{"name", "parameters"}` objects.
    LLAMA_TEXT = Profile::new("llama-text", &Protocol::Llama, &PLAIN);
    /// `mistral-text`: text with Mistral's `[TOOL_CALLS]`.
    MISTRAL_TEXT = Profile::new("mistral-text", &Protocol::Mistral, &PLAIN);
    /// `json-text`: text with bare `{"name", "arguments"}` or `{"name", "parameters"}` objects.
    JSON_TEXT = Profile::new("json-text", &Protocol::Json, &PLAIN);
}
