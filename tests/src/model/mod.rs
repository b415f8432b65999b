//! Models, their clients and histories.

#[cfg(feature = "agent")]
mod client;
mod history;
mod scripted;
