//! Give a language model tools.

#![deny(missing_docs)]

#[cfg(feature = "agent")]
pub mod agent;
mod arguments;
#[cfg(feature = "cli")]
pub mod cli;
pub mod compress;
pub mod event;
pub mod format;
pub mod guard;
mod json;
mod manager;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "model")]
pub mod model;
mod schema;
mod search;
pub mod store;
pub mod testing;
#[cfg(any(feature = "manifest", feature = "mcp"))]
mod text;
mod tool;

pub use arguments::{Fault, Repair, RepairKind};
pub use format::{Definitions, Format, FormatError, Reply, Turn};
pub use manager::{
    Answers, Conversation, Limits, Offer, Outcome, Paused, PendingCall, ResumeError,
    ResumeErrorKind, SetupError, SetupErrorKind, ToolManager, ToolManagerBuilder, View,
};
pub use manager::{Deferral, Selection};
pub use schema::{Schema, SchemaError};
#[cfg(feature = "embeddings")]
pub use search::{EmbedError, Embedder};
pub use search::{SearchHit, TextIndex};
#[doc(hidden)]
pub use tool::attribute::__private;
pub use tool::{
    AnyTool, Arguments, CallError, Cancellation, Context, Denied, DynamicTool, ErrorKind, Media,
    Progress, Rate, RetryPolicy, Status, Tool, ToolCall, ToolError, ToolOutput, ToolResult,
    ToolSpec, Toolset, Transient, TypedCall,
};
#[doc = include_str!("tool/attribute/tool.md")]
pub use tooldef_macros::tool;
#[doc = include_str!("tool/attribute/toolset.md")]
pub use tooldef_macros::toolset;
pub use {schemars, serde, serde_json};
