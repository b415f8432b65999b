//! Ready-made tools for [`tooldef`].
//!
//! [addresses]: crate::address
//! [browser]: crate::browser
//! [calculator]: crate::calculator
//! [database]: crate::database
//! [fetch-url]: crate::fetch
//! [files]: crate::files
//! [math]: crate::math
//! [program]: crate::program
//! [python-repl]: crate::python
//! [rag]: crate::rag
//! [sql]: crate::sql
//! [time]: crate::time
//! [weather]: crate::weather
//! [web-search]: crate::web_search
//!
#![doc = include_str!("../docs/overview.md")]
#![deny(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]
// The pages link to each other, so a link leads nowhere while its tool's feature is off.
#![cfg_attr(
    not(all(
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
    )),
    allow(rustdoc::broken_intra_doc_links)
)]

mod catalog;
#[cfg(any(feature = "files", feature = "rag", feature = "fetch"))]
#[allow(dead_code, reason = "each feature uses a part")]
mod charset;

// Computing.
#[cfg(feature = "calculator")]
pub mod calculator;
#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "math")]
pub mod math;
#[cfg(feature = "python")]
pub mod python;
#[cfg(feature = "time")]
pub mod time;

// Data.
#[cfg(feature = "database")]
pub mod database;
#[cfg(feature = "rag")]
pub mod rag;
#[cfg(any(feature = "sqlite", feature = "database"))]
mod rows;
#[cfg(feature = "sqlite")]
pub mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;

// The web.
#[cfg(any(feature = "fetch", feature = "browser"))]
pub mod address;
#[cfg(feature = "fetch")]
pub mod fetch;
#[cfg(any(feature = "fetch", feature = "web-search"))]
mod html;
#[cfg(any(
    feature = "fetch",
    feature = "web-search",
    feature = "weather",
    feature = "browser"
))]
#[allow(dead_code, reason = "`browser` alone needs only a part")]
mod http;
#[cfg(feature = "weather")]
pub mod weather;
#[cfg(feature = "web-search")]
pub mod web_search;

// The web, through a browser.
#[cfg(feature = "browser")]
pub mod browser;

// A page of the manual, and no items.
#[cfg(doc)]
pub mod program;

// Search by meaning.
#[cfg(feature = "embeddings")]
mod embedder;
#[cfg(feature = "embeddings")]
pub use embedder::{EmbedderError, LocalEmbedder};

/// Marks a tool that gives a script the rows of a query, whatever it gives a model.
#[cfg(any(feature = "python", feature = "sqlite", feature = "database"))]
#[allow(dead_code, reason = "unused by some features")]
const ROWS_TAG: &str = "sql-rows";

pub use catalog::{CatalogError, CatalogErrorKind, load, load_with, names};
