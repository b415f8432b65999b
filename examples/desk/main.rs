//! A support desk for two shops: a page with an agent, and the same tools over MCP.
//!
//! ```sh
//! cargo run --example desk --features desk
//! ```
//!
//! A script stands in for the model, unless `MODEL` names one. `FORMAT` then picks the API (`openai`
//! by default), whose usual variables give the base URL and the key. `PORT` is 3000 by default, and
//! `DESK_DB` is `desk.db`.

mod model;
mod shop;
mod tools;
mod user;

use std::env;
use std::error::Error;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use tokio::net::TcpListener;
use tooldef::ToolManager;
use tooldef::agent::Agent;
use tooldef::agent::web::{ChatError, Chats, MessageStream};
use tooldef::event::Console;
use tooldef::mcp::Server;
use tooldef::store::SqliteStore;

use shop::Shop;
use user::User;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    // One file holds the chats, their pauses, the journal and the shops' refunds.
    let file = env::var_os("DESK_DB").unwrap_or("desk.db".into());
    let store = Arc::new(SqliteStore::open(file)?);
    let tools = ToolManager::builder()
        .discover()
        .state(Shop::new(store.clone()))
        .store(store)
        .journal(true)
        .subscriber(Console::brief())
        .build()?;

    let agent = Agent::builder(model::from_env()?)
        .role("You help a shop's support staff with orders. Be brief, and write plain text.")
        .manager(tools.clone())
        .early_start(true)
        .build()?;
    let mcp = Server::new(tools)
        .name("desk")
        .http()
        .authenticate(|credentials, chat| async move {
            Some(User::with_token(credentials.bearer_token()?)?.enter(chat))
        })
        .into_service()?;
    let app = Router::new()
        .route("/", asset("text/html", include_str!("page/index.html")))
        .route(
            "/desk.css",
            asset("text/css", include_str!("page/desk.css")),
        )
        .route(
            "/desk.js",
            asset("text/javascript", include_str!("page/desk.js")),
        )
        .route("/api/chat", post(respond))
        .route("/api/chat/{id}", get(messages))
        .route_service("/mcp", mcp)
        .with_state(Chats::new(agent));

    let port = env::var("PORT").unwrap_or("3000".into());
    let port: u16 = (port.parse()).map_err(|_| format!("PORT is {port:?}, which is no port"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("The desk is at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

async fn respond(
    State(chats): State<Chats>,
    user: User,
    body: String,
) -> Result<impl IntoResponse, (StatusCode, String)> {
    let conversation = user.enter(chats.agent().conversation());
    // The page shows a job as it goes, so the model need not wait to hear of it.
    let conversation = conversation.with_job_wait(Duration::ZERO);
    let stream = chats.respond(conversation, &body).await.map_err(refusal)?;
    Ok((MessageStream::HEADERS, Body::from_stream(stream)))
}

async fn messages(
    State(chats): State<Chats>,
    user: User,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, (StatusCode, String)> {
    let conversation = user.enter(chats.agent().conversation());
    let messages = chats.messages(&conversation, &id).await.map_err(refusal)?;
    Ok(([(CONTENT_TYPE, "application/json")], messages))
}

fn refusal(error: ChatError) -> (StatusCode, String) {
    if let Some(cause) = error.source() {
        eprintln!("{error}: {cause}");
    }
    let status = StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, error.to_string())
}

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Chats> {
    let policy = "default-src 'self'; img-src data:; frame-ancestors 'none'";
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, policy),
    ];
    get(move || std::future::ready((headers, text)))
}
