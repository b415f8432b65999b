//! Give a language model tools: annotate a function, and get its schema, checked arguments and every
//! provider's wire format.
//!
//! ```standalone_crate
//! use tooldef::{Format, ToolError, ToolManager, tool};
//!
//! /// Get the weather forecast for a city.
//! #[tool(read_only, timeout = "10s")]
//! async fn get_weather(
//!     /// The city, such as "Oslo".
//!     city: &str,
//!     /// Days ahead.
//!     #[arg(default = 1, min = 1, max = 16)] days: u8,
//! ) -> Result<String, ToolError> {
//!     Ok(format!("Rain in {city} for {days} days."))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let ask_the_model = async |_: &tooldef::Definitions| r#"{"role": "assistant", "content": [
//! #     {"type": "tool_use", "id": "t1", "name": "get_weather", "input": {"city": "Oslo", "days": "3"}}]}"#;
//! # let mut history = Vec::new();
//! let tools = ToolManager::discover()?; // every #[tool] in the program
//! let definitions = tools.definitions(Format::ANTHROPIC)?; // the request's `tools`
//! let body = ask_the_model(&definitions).await; // your own function, with any HTTP client
//!
//! let reply = tools.respond(Format::ANTHROPIC, &body).await?; // checks and runs the calls
//! history.extend(reply.messages()); // the model's turn, then every result
//! # assert_eq!(reply.results()[0].text(), "Rain in Oslo for 3 days.");
//! # Ok(()) }
//! ```
//!
//! The model's arguments are validated, and repaired where they have only one reading (`"3"` for 3).
//! Whatever goes wrong, be it a bad argument, an error, a timeout or a panic, becomes a result that
//! the model can read and act on. Calls run on tokio, with its timers enabled.
//!
//! # Where to look
//!
//! New here? The [tutorial](guide::tutorial) goes from an empty crate to a tool that moves money, and the
//! [`guide`] has a page for each topic.
//!
//! | To | Read | Use |
//! |---|---|---|
//! | write a tool | [Defining tools](guide::defining_tools) | [`#[tool]`](macro@tool), [`#[toolset]`](macro@toolset), [`DynamicTool`] |
//! | give tools a database and a user | [Building an application](guide::applications) | [`ToolManagerBuilder`], [`Conversation`] |
//! | fail, retry, set limits | [Running calls](guide::running_calls) | [`ToolError`], [`RetryPolicy`], [`Limits`] |
//! | talk to a provider, streamed or not | [Providers](guide::providers) | [`Format`], [`Reply`] |
//! | leave the requests to tooldef | [Agent](guide::agent), [A web page](guide::web) | the feature `agent` |
//! | block calls, or ask a person | [Safety](guide::safety) | [`guard`], [`Paused`] |
//! | pay once, even through a crash | [Side effects](guide::side_effects) | [`Context::idempotency_key`], [`store`] |
//! | stream a result, or run in the background | [Slow tools](guide::slow_tools) | [`job`], [`event`] |
//! | spend fewer tokens | [Search](guide::search), [Compression](guide::compression) | [`Deferral`], [`compress`] |
//! | test, and know what a change breaks | [Contracts](guide::contracts) | [`testing`], [`contract`] |
//! | serve tools, or use a server's | [MCP](guide::mcp) | the feature `mcp` |
//!
//! Ready-made tools are in the crate [`tooldef-toolbox`](https://docs.rs/tooldef-toolbox).
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Gives |
//! |---|---|
//! | `agent` | [`agent`](guide::agent), a small loop that runs tools with a model, and HTTP clients for the providers |
//! | `model` | the `Model` trait and a scripted model, without HTTP |
//! | `mcp` | [`mcp`](guide::mcp): serve tools, and use a server's, over stdio |
//! | `mcp-http` | the same over streamable HTTP |
//! | `oauth` | logging in to an MCP server, and checking the tokens of MCP clients |
//! | `cli` | [`cli`](guide::cli), a command line for any manager |
//! | `sqlite` | a [store](guide::stores) in which pauses, grants and the journal outlive a restart |
//! | `postgres`, `redis` | stores that replicas share |
//! | `embeddings` | search by meaning, through an `Embedder` |
//! | `manifest` | compression levels from a TOML file |
//! | `jsonschema` | the few things in foreign schemas that the built-in validator cannot enforce |

#![deny(missing_docs)]
#![warn(clippy::missing_errors_doc)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "agent")]
pub mod agent;
mod arguments;
#[cfg(feature = "cli")]
pub mod cli;
pub mod compress;
pub mod contract;
pub mod event;
pub mod format;
pub mod guard;
#[cfg(doc)]
// A page is for every reader, even if its examples need a feature.
#[cfg_attr(docsrs, doc(auto_cfg = false))]
pub mod guide;
#[cfg(feature = "_http-client")]
#[doc(hidden)]
pub mod http_client;
#[cfg(any(feature = "manifest", feature = "mcp"))]
mod input;
pub mod job {
    //! Background jobs: calls that go on after their turn. The [guide](crate::guide::slow_tools) has the whole story.
    //!
    //! ```
    //! use std::time::Duration;
    //! use tooldef::{ToolManager, tool};
    //!
    //! /// Export the orders.
    //! #[tool(background)]
    //! async fn export() -> &'static str {
    //!     "orders.csv"
    //! }
    //!
    //! # #[tokio::main(flavor = "current_thread")]
    //! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    //! let tools = ToolManager::builder().tool(ExportTool).build()?;
    //! let chat = tools.conversation().with_caller("ada").with_job_wait(Duration::ZERO);
    //! let started = chat.call("export", "{}").await;
    //! let handle = started.job_handle().ok_or("it was not started")?;
    //!
    //! let job = chat.wait_for_job(handle, Duration::from_secs(60)).await?.ok_or("it has expired")?;
    //! assert_eq!(job.result().map(|result| result.text()), Some("orders.csv"));
    //! # Ok(()) }
    //! ```

    pub use crate::manager::{Dispatch, Job, JobOutcome, JobRequest, JobRunner};
}
mod json;
mod manager;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "model")]
pub mod model;
mod panics;
mod printable;
mod schema;
mod search;
mod sort;
pub mod store;
pub mod testing;
mod tool;

pub use arguments::{Fault, Repair, RepairKind};
#[doc(inline)]
pub use format::{Definitions, Format, FormatError, Reply, Turn};
pub use manager::{
    Answers, Conversation, Deferral, EarlyStart, Limits, Offer, Outcome, Paused, PendingCall,
    ResumeError, ResumeErrorKind, Selection, SetupError, SetupErrorKind, ToolManager,
    ToolManagerBuilder, UnfinishedCall, View,
};
pub use schema::{Schema, SchemaError};
#[cfg(feature = "embeddings")]
pub use search::{EmbedError, Embedder};
pub use search::{SearchHit, TextIndex};
#[doc(hidden)]
pub use tool::private::__private;
pub use tool::{
    AnyTool, Arguments, CallError, Cancellation, Context, Denied, DynamicTool, ErrorKind,
    IntoToolError, Media, Patch, Progress, Rate, RetryPolicy, Status, Summarized, Tool, ToolCall,
    ToolError, ToolOutput, ToolResult, ToolSpec, Toolset, Transient, TypedCall,
};
#[doc = include_str!("tool/private/tool.md")]
pub use tooldef_macros::tool;
#[doc = include_str!("tool/private/toolset.md")]
pub use tooldef_macros::toolset;
pub use {schemars, serde, serde_json};
