//! A tool's result as MCP has it.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ResultType};
use serde_json::Value;

use super::Server;
use crate::mcp::client::{ORDER, UNPROMISED};
use crate::mcp::raw_json;
use crate::{Format, ToolResult};

pub(super) fn render(
    result: ToolResult,
    server: &Server,
    format: Format,
) -> Result<CallToolResult, ErrorData> {
    let structured_content = structured(&result, server)
        .filter(|json| json.trim_start().starts_with('{') || format == Format::MCP)
        .map(|json| Value::Object(raw_json::seal(&json)));

    let order = result.metadata().get(ORDER).cloned();
    let has_files = !result.media().is_empty() || !result.user_files().is_empty();
    let mut rendered: CallToolResult = if result.is_error() || has_files {
        let reply = format.render([result]);
        serde_json::from_value(reply.messages().next().unwrap_or_default()).map_err(|error| {
            let message = format!("the tool ran, but its result cannot be sent: {error}");
            ErrorData::internal_error(message, None)
        })?
    } else {
        // What the format would give, without the JSON trees in between.
        CallToolResult::success(vec![ContentBlock::text(result.text())])
    };
    if let Some(blocks) = order.and_then(|order| in_order(&rendered.content, &order)) {
        rendered.content = blocks;
    }
    rendered.structured_content = structured_content;
    rendered.result_type = Some(ResultType::COMPLETE);
    Ok(rendered)
}

/// Puts a remote tool's media back among its text. `None` if the text no longer has its length.
fn in_order(blocks: &[ContentBlock], order: &Value) -> Option<Vec<ContentBlock>> {
    let (text, files) = blocks.split_first()?;
    let text = format!("{}\n", text.as_text()?.text);
    let (mut rest, mut files, mut ordered) = (&*text, files.iter().cloned(), Vec::new());
    for length in order.as_array()? {
        ordered.push(match length.as_u64() {
            Some(length) => {
                let (own, after) = rest.split_at_checked(length.try_into().ok()?)?;
                rest = after.strip_prefix('\n')?;
                ContentBlock::text(own)
            }
            None => files.next()?,
        });
    }
    ordered.extend(files);
    rest.is_empty().then_some(ordered)
}

fn structured<'a>(result: &'a ToolResult, server: &Server) -> Option<Cow<'a, str>> {
    if !server.structured_content {
        return None;
    }
    let output = result.output()?;
    if output.is_json() {
        return Some(output.as_str().into());
    }
    // A local tool's metadata is for the program alone.
    let from_upstream = output.metadata().get(UNPROMISED)?;
    let spec = server.chat.manager().get(result.name())?;
    spec.is_remote().then(|| from_upstream.to_string().into())
}
