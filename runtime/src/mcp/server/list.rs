//! Answers `tools/list`, one page at a time.

use rmcp::ErrorData;
use rmcp::model::{CacheScope, ListToolsResult, Tool};
use serde_json::Value;

use super::{Server, approval};
use crate::json::Json;
use crate::mcp::raw_json;
use crate::{Conversation, Format};

/// A cursor is this and the name of the last tool sent, so that it holds on any replica and across changes.
const CURSOR: &str = "after:";

pub(super) fn page(
    server: &Server,
    chat: &Conversation,
    format: Format,
    cursor: Option<String>,
) -> Result<ListToolsResult, ErrorData> {
    let after = match &cursor {
        None => "",
        Some(cursor) => cursor.strip_prefix(CURSOR).ok_or_else(|| {
            ErrorData::invalid_params("this server gave out no such cursor", None)
        })?,
    };
    let mut specs = chat.offered().map_err(|error| {
        tracing::error!(%error, "the tools cannot be listed");
        ErrorData::internal_error("the tools cannot be listed", None)
    })?;
    // Nobody here could supply the result of an external tool.
    specs.retain(|spec| spec.name() > after && !spec.is_external());
    specs.sort_by(|a, b| a.name().cmp(b.name()));
    let more = specs.len() > server.page_size;
    specs.truncate(server.page_size);

    let tools = specs.iter().filter_map(|spec| {
        let definitions = format.definitions(std::slice::from_ref(spec));
        let asks = server.takes_confirm_argument() && spec.needs_confirmation();
        let tool = definitions
            .map_err(|error| error.to_string())
            .and_then(|definitions| {
                entry(&definitions.to_string(), asks, server.structured_content)
                    .ok_or_else(|| "its definition is not one that MCP allows".to_owned())
            });
        tool.inspect_err(|error| tracing::warn!(tool = spec.name(), error, "a tool is not listed"))
            .ok()
    });
    let mut page = ListToolsResult::with_all_items(tools.collect());
    page.next_cursor = specs
        .last()
        .filter(|_| more)
        .map(|last| format!("{CURSOR}{}", last.name()));
    // Tools can change at any time, and can differ from caller to caller.
    (page.ttl_ms, page.cache_scope) = (Some(0), Some(CacheScope::Private));
    Ok(page)
}

/// The one tool in an array of definitions.
fn entry(definitions: &str, confirm_argument: bool, output_schema: bool) -> Option<Tool> {
    let mut entry = Json::parse(definitions).ok()?.as_array()?.first()?.clone();
    let members = entry.as_object_mut()?;
    if !output_schema {
        members.remove("outputSchema");
    }
    let mut schema = members.remove("inputSchema")?;
    schema.as_object_mut()?.insert("type", "object");
    if confirm_argument {
        approval::offer_argument(&mut schema);
    }
    let mut entry = entry.to_value();
    entry["inputSchema"] = Value::Object(raw_json::seal(&schema.to_string()));
    serde_json::from_value(entry).ok()
}
