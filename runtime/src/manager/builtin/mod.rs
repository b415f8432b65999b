//! The manager's own tools.

mod call_tool;
pub(super) mod common;
mod read_result;
mod search_tools;

pub(super) use call_tool::{CallTool, unwrap_call};
pub(super) use read_result::{READ_RESULT, ReadResult, keep_original};
pub(super) use search_tools::SearchTools;
