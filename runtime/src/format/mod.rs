//! Each provider's way of writing tool definitions, calls, streams and results.
//!
//! You send the requests, with any HTTP client. A whole exchange is this loop:
//!
//! ```
//! use tooldef::serde_json::{Value, json};
//! use tooldef::{Format, ToolManager, tool};
//!
//! /// Tell the state of the tide.
//! #[tool]
//! async fn tide(port: String) -> String {
//!     format!("Low in {port}.")
//! }
//!
//! # async fn post(request: Value) -> String {
//! #     match request["messages"][2]["content"].as_str() {
//! #         Some(result) => json!({"role": "assistant", "content": result}),
//! #         None => json!({"role": "assistant", "tool_calls": [{"id": "1", "type": "function",
//! #             "function": {"name": "tide", "arguments": r#"{"port": "Oslo"}"#}}]}),
//! #     }.to_string()
//! # }
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let chat = ToolManager::builder().tool(TideTool).build()?.conversation();
//! let mut history = vec![json!({"role": "user", "content": "How is the tide in Oslo?"})];
//! for _ in 0..10 {
//!     let tools = chat.definitions(Format::OPENAI)?;
//!     let body = post(json!({"model": "…", "messages": history, "tools": tools})).await;
//!     let reply = chat.respond(Format::OPENAI, &body).await?;
//!     history.extend(reply.messages());
//!     if reply.is_final() {
//!         println!("{}", reply.text());
//!         break;
//!     }
//! }
//! # assert_eq!((history.len(), &history[3]["content"]), (4, &json!("Low in Oslo.")));
//! # Ok(()) }
//! ```
//!
//! `json!` sorts each tool's parameters by name; a request struct that derives `Serialize` keeps
//! their order. The `agent` feature has such a loop ready, with HTTP clients.
//! [Providers](crate::guide::providers) covers each format.
//!
//! The steps of [`respond`](crate::Conversation::respond) also stand alone:
//!
//! | Step | From | To |
//! |---|---|---|
//! | [`Format::parse`] | a response, or an assistant message | a [`Turn`] |
//! | [`Format::assembler`] | a stream | [`Delta`]s, then the same `Turn` |
//! | [`Conversation::answer`](crate::Conversation::answer) | a `Turn` | a [`Reply`], by running its calls |
//! | [`Turn::reply`] | a `Turn` and results from elsewhere | a `Reply` |
//! | [`Format::render`] | results alone | a `Reply` with only their messages |

// First, so that rustdoc lists the constants of `Format` before its methods.
mod provider;

mod adapt;
mod api;
mod custom;
mod definitions;
mod delta;
mod error;
mod fields;
#[expect(clippy::module_inception, reason = "a file is named for its type")]
mod format;
mod lost;
mod message;
mod profile;
mod provider_fields;
mod reply;
mod report;
mod restore;
mod stream;
mod text;
mod turn;
mod usage;

#[cfg(feature = "model")]
pub(crate) use api::Family;
#[cfg(feature = "agent")]
pub(crate) use api::STREAM_ENDED;
pub(crate) use api::UNNAMED;
#[cfg(feature = "cli")]
pub(crate) use api::refuse_stream;
pub use custom::CustomFormat;
pub use definitions::{Definition, Definitions};
pub use delta::Delta;
pub use error::{FormatError, FormatErrorKind};
pub use format::{Format, ToolChoice};
pub use reply::Reply;
pub use report::{Change, ChangeKind, Report};
pub use stream::Assembler;
pub use turn::Turn;
pub use usage::Usage;
