//! Give a language model tools.

#![deny(missing_docs)]

mod arguments;
pub mod compress;
mod json;
mod schema;
pub mod store;
mod tool;

pub use arguments::{Fault, Repair, RepairKind};
pub use schema::{Schema, SchemaError};
pub use tool::{
    AnyTool, Arguments, CallError, Cancellation, Context, Denied, DynamicTool, ErrorKind, Media,
    Progress, Rate, RetryPolicy, Status, Tool, ToolCall, ToolError, ToolOutput, ToolResult,
    ToolSpec, Toolset, Transient, TypedCall,
};
pub use {schemars, serde, serde_json};
