//! The MCP servers under test.

use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tooldef::mcp::Server;
use tooldef_bench::contenders::{ours, rmcp as plain};

/// Serves over HTTP if there is a port. Both servers answer with text alone.
pub fn serve(name: &str, port: Option<u16>) {
    let ours = || Server::new(ours::manager()).structured_content(false);
    tooldef_bench::runtime().block_on(async {
        match (name, port) {
            ("tooldef", None) => ours().serve_stdio().await.unwrap(),
            ("tooldef", Some(port)) => ours().serve_http(port).await.unwrap(),
            ("rmcp", None) => {
                let service = plain::Server::default()
                    .serve(rmcp::transport::stdio())
                    .await;
                service.unwrap().waiting().await.unwrap();
            }
            ("rmcp", Some(port)) => {
                let (server, config) = (
                    plain::Server::default(),
                    StreamableHttpServerConfig::default().with_json_response(true),
                );
                let service = StreamableHttpService::<_, LocalSessionManager>::new(
                    move || Ok(server.clone()),
                    Default::default(),
                    config,
                );
                let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
                    .await
                    .unwrap();
                axum::serve(listener, axum::Router::new().route_service("/mcp", service))
                    .await
                    .unwrap();
            }
            _ => panic!("no such server"),
        }
    });
}
