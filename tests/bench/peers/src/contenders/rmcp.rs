//! The tools in rmcp.

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::{Extension, ToolCallContext};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, RunningService, serve_directly};
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use tokio::io::DuplexStream;

use crate::workload::{Orders, Terms, User, add_for};

#[derive(Clone)]
pub struct Server {
    router: std::sync::Arc<ToolRouter<Self>>,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            router: Self::tool_router().into(),
        }
    }
}

#[tool_router]
impl Server {
    /// Add two integers.
    #[tool]
    async fn add(&self, Parameters(Terms { a, b }): Parameters<Terms>) -> String {
        (a + b).to_string()
    }

    /// Add two integers for a user.
    #[tool]
    async fn add_mine(
        &self,
        Parameters(Terms { a, b }): Parameters<Terms>,
        Extension(user): Extension<User>,
    ) -> String {
        add_for(&user, a, b).await.to_string()
    }

    /// Return the orders.
    #[tool]
    async fn echo(&self, Parameters(Orders { orders }): Parameters<Orders>) -> String {
        serde_json::to_string(&orders).unwrap()
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Server {}

/// A call needs a `Peer`, which only a running service has. This one's connection stays idle.
pub(super) struct Rmcp {
    running: RunningService<RoleServer, Server>,
    _other_end: DuplexStream,
}

impl Rmcp {
    pub fn new() -> Self {
        let (ours, _other_end) = tokio::io::duplex(64);
        Self {
            running: serve_directly(Server::default(), ours, None),
            _other_end,
        }
    }
}

impl super::Library for Rmcp {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) {
        let server = self.running.service();
        let request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(serde_json::from_str(arguments).unwrap());
        let mut context = RequestContext::new(RequestId::Number(1), self.running.peer().clone());
        if tool == "add_mine" {
            context.extensions.insert(User(1));
        }
        let response = server
            .router
            .call(ToolCallContext::new(server, request, context))
            .await;
        let Ok(CallToolResponse::Complete(result)) = response else {
            panic!("{response:?}");
        };
        read(&result.content[0].as_text().unwrap().text);
    }
}
