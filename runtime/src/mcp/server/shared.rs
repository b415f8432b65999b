//! What a running server holds, and what a request says of its caller and its revision.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::RequestContext;

use super::Server;
use super::midway::OpenQuestions;
use super::shutdown::Shutdown;
use crate::json::Json;
use crate::mcp::McpError;
use crate::{Conversation, Deferral, Format, ToolSpec};

/// What all connections of a running server share.
#[derive(Debug)]
pub(super) struct Shared {
    pub(super) server: Server,
    pub(super) shutdown: Shutdown,
    pub(super) questions: OpenQuestions,
}

impl Shared {
    pub(super) fn new(server: Server) -> Result<Arc<Self>, McpError> {
        if server.chat.manager().deferral() == Some(Deferral::Load) {
            return Err(McpError::config(
                "MCP forbids a tool list that depends on earlier calls, so `Deferral::Load` cannot be served; use `Deferral::Proxy`",
            ));
        }
        let tools = server.chat.manager();
        let is_background = |name: &str| {
            tools
                .get(name)
                .is_some_and(|spec| spec.is_background() && spec.name() == name)
        };
        if let Some(name) = server.required_tasks.iter().find(|it| !is_background(it)) {
            return Err(McpError::config(format!(
                "there is no background tool {name:?} to require a task for"
            )));
        }
        let shutdown = Shutdown::default();
        Ok(Arc::new(Self {
            questions: OpenQuestions::new(&server, &shutdown),
            server,
            shutdown,
        }))
    }

    /// The conversation in which a request calls.
    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    pub(super) fn conversation(&self, context: &RequestContext<RoleServer>) -> Conversation {
        #[cfg(feature = "mcp-http")]
        if let Some(chat) = context.extensions.get().and_then(admitted) {
            return chat.with_job_wait(None);
        }
        self.server.chat.clone()
    }

    /// The tool, if its schema asks for some argument to be repeated in an HTTP header.
    pub(super) fn tool_with_headers(&self, name: &str) -> Option<Arc<ToolSpec>> {
        fn asks(schema: &Json) -> bool {
            let properties = schema.get("properties").and_then(Json::as_object);
            let mut properties = properties.into_iter().flat_map(|members| members.iter());
            schema.get("x-mcp-header").is_some() || properties.any(|(_, inner)| asks(inner))
        }
        let spec = self.server.chat.manager().get(name)?;
        asks(spec.input_schema().json()).then_some(spec)
    }
}

/// An authenticated request's conversation. Not exported, so that no middleware can put one in a request.
#[cfg(feature = "mcp-http")]
#[derive(Clone)]
pub(super) struct Admitted(pub(super) Conversation);

#[cfg(feature = "mcp-http")]
pub(super) fn admitted(request: &http::request::Parts) -> Option<Conversation> {
    request.extensions.get().map(|Admitted(chat)| chat.clone())
}

/// Whether the request is of revision 2026-07-28 or later.
pub(super) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| !version.has_initialize())
}

pub(super) fn format(context: &RequestContext<RoleServer>) -> Format {
    if is_stateless(context) {
        Format::MCP
    } else {
        Format::MCP_2025
    }
}
