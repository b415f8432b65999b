//! The toolbox through its public API, a module per feature.

mod catalog;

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

// The web, through a browser.
#[cfg(feature = "browser")]
mod browser;

// Search by meaning.
#[cfg(feature = "embeddings")]
mod embedder;

// The `tooldef` program.
#[cfg(feature = "cli")]
mod gateway;
