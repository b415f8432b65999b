//! Every server here listens on loopback, on a free port.

mod approval;
mod bridge;
mod client;
mod config;
mod http_client;
mod http_server;
#[path = "fixture/kit.rs"]
mod kit;
#[cfg(feature = "oauth")]
mod oauth;
#[cfg(unix)]
mod pin;
mod process;
mod questions;
mod server;
mod support;
mod tasks;
