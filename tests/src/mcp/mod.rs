//! Every server here listens on loopback, on a free port.

mod approval;
mod bridge;
mod client;
mod config;
mod http_client;
mod http_server;
#[path = "fixture/kit.rs"]
mod kit;
#[cfg(unix)]
mod pin;
mod process;
mod server;
mod support;
