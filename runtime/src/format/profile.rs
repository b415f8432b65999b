//! The built-in formats: each is an API, with the schema rules and limits of one kind of server.

use super::Format;
use super::adapt::{Rules, rules};
use super::api::{Anthropic, Api, Bedrock, Chat, Gemini, Generic, Mcp, Responses};
use super::text::Protocol;

#[derive(Clone, Copy)]
pub(super) struct Profile {
    pub(super) name: &'static str,
    pub(super) api: &'static dyn Api,
    pub(super) rules: &'static Rules,
    /// Tried first, in a strict format.
    pub(super) strict: Option<&'static Rules>,
    pub(super) max_tools: usize,
}

impl Profile {
    const fn new(name: &'static str, api: &'static dyn Api, rules: &'static Rules) -> Self {
        Self {
            name,
            api,
            rules,
            strict: None,
            max_tools: usize::MAX,
        }
    }

    const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    const fn strict(self, name: &'static str, rules: &'static Rules) -> Self {
        Self {
            name,
            strict: Some(rules),
            ..self
        }
    }

    const fn at_most(self, max_tools: usize) -> Self {
        Self { max_tools, ..self }
    }
}

const OPENAI: Profile = Profile::new("openai", &Chat::OpenAi, &rules::OPENAI).at_most(128);
const RESPONSES: Profile = Profile::new("openai-responses", &Responses, &rules::OPENAI);
const ANTHROPIC: Profile = Profile::new("anthropic", &Anthropic, &rules::ANTHROPIC);
const GEMINI: Profile = Profile::new("gemini", &Gemini, &rules::GEMINI).at_most(512);
const BEDROCK: Profile = Profile::new("bedrock", &Bedrock, &rules::ANTHROPIC);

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
    OPENAI_STRICT = OPENAI.strict("openai-strict", &rules::OPENAI_STRICT);
    /// `openai-responses`: the Responses API.
    OPENAI_RESPONSES = RESPONSES;
    /// `openai-responses-strict`: the Responses API, with each tool strict if it can be.
    OPENAI_RESPONSES_STRICT = RESPONSES.strict("openai-responses-strict", &rules::OPENAI_STRICT);
    /// `anthropic`: the Messages API.
    ANTHROPIC = ANTHROPIC;
    /// `anthropic-strict`: the Messages API, with tools strict while the request's budgets last.
    ANTHROPIC_STRICT = ANTHROPIC.strict("anthropic-strict", &rules::ANTHROPIC_STRICT);
    /// `gemini`: `generateContent` of the Gemini API.
    GEMINI = GEMINI;
    /// `vertex`: `generateContent` of Vertex AI.
    VERTEX = GEMINI.named("vertex");
    /// `bedrock`: the Converse API. The definitions go in `toolConfig.tools`.
    BEDROCK = BEDROCK;
    /// `bedrock-strict`: the Converse API, with tools strict while the request's budgets last.
    BEDROCK_STRICT = BEDROCK.strict("bedrock-strict", &rules::BEDROCK_STRICT);
    /// `groq`: Groq's Chat Completions.
    GROQ = OPENAI.named("groq");
    /// `mistral`: Mistral's Chat Completions.
    MISTRAL = Profile::new("mistral", &Chat::Mistral, &rules::OPENAI);
    /// `ollama`: Ollama's Chat Completions. Responses of its own `/api/chat` are read too.
    OLLAMA = Profile::new("ollama", &Chat::Ollama, &rules::OLLAMA);
    /// `llama-cpp`: the Chat Completions of llama.cpp's server.
    LLAMA_CPP = Profile::new("llama-cpp", &Chat::LlamaCpp, &rules::LLAMA_CPP);
    /// `vllm`: vLLM's Chat Completions.
    VLLM = Profile::new("vllm", &Chat::OpenAi, &rules::OPENAI);
    /// `mcp`: the entries of `tools/list`, and `tools/call`, as of revision 2026-07-28.
    MCP = Profile::new("mcp", &Mcp { is_legacy: false }, &rules::MCP);
    /// `mcp-2025`: the same for earlier revisions, whose structured output must be an object.
    MCP_2025 = Profile::new("mcp-2025", &Mcp { is_legacy: true }, &rules::MCP);
    /// `generic`: `{name, description, parameters}` out, and `{id, name, arguments}` in.
    GENERIC = Profile::new("generic", &Generic, &rules::PLAIN);
    /// `react`: text with `Action:`, `Action Input:`, `Observation:` and `Final Answer:` lines.
    REACT = Profile::new("react", &Protocol::React, &rules::PLAIN);
    /// `hermes`: text with `<tool_call>` tags, as Hermes and Qwen models write.
    HERMES = Profile::new("hermes", &Protocol::Hermes, &rules::PLAIN);
    /// `llama-text`: text with Llama 3's `{"name", "parameters"}` objects.
    LLAMA_TEXT = Profile::new("llama-text", &Protocol::Llama, &rules::PLAIN);
    /// `mistral-text`: text with Mistral's `[TOOL_CALLS]`.
    MISTRAL_TEXT = Profile::new("mistral-text", &Protocol::Mistral, &rules::PLAIN);
    /// `json-text`: text with bare `{"name", "arguments"}` or `{"name", "parameters"}` objects.
    JSON_TEXT = Profile::new("json-text", &Protocol::Json, &rules::PLAIN);
}
