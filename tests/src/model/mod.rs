#[cfg(feature = "agent")]
mod client;
mod history;
mod scripted;
