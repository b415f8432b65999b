//! The toolbox through its public API, a module per feature.

mod catalog;
#[cfg(all(
    feature = "browser",
    feature = "calculator",
    feature = "database",
    feature = "fetch",
    feature = "math",
    feature = "python",
    feature = "sqlite",
    feature = "time",
    feature = "weather",
    feature = "web-search"
))]
mod contract;

// Computing.
#[cfg(feature = "calculator")]
mod calculator;
#[cfg(feature = "files")]
mod files;
#[cfg(feature = "math")]
mod math;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "time")]
mod time;
#[allow(dead_code, reason = "unused when these features are off")]
mod user;

// Data.
#[cfg(feature = "database")]
mod database;
#[cfg(feature = "rag")]
mod rag;
#[cfg(feature = "sqlite")]
mod sql;

// The web.
#[cfg(any(feature = "fetch", feature = "browser"))]
mod address;
#[cfg(feature = "fetch")]
mod fetch;
#[cfg(any(feature = "fetch", feature = "web-search", feature = "weather"))]
#[allow(dead_code, reason = "each feature uses a part")]
mod stand_in;
#[cfg(feature = "weather")]
mod weather;
#[cfg(feature = "web-search")]
mod web_search;

// The web, through a browser.
#[cfg(feature = "browser")]
mod browser;

// Search by meaning.
#[cfg(feature = "embeddings")]
mod embedder;

// The `tooldef` program.
#[cfg(feature = "cli")]
mod gateway;
