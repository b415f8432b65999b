//! Ready-made tools for [`tooldef`].
//!
//! Each is behind a feature, and none is on by default or found by discovery. Add one as an
//! instance, or by name with [`load`] and [`load_with`].
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # #[cfg(feature = "calculator")] {
//! let tools = tooldef::ToolManager::builder().toolset(tooldef_toolbox::load("calculator")?).build()?;
//! let result = tools.call("calculator", r#"{"expression": "2 ** 70"}"#).await;
//! assert_eq!(result.text(), "1180591620717411303424");
//! # }
//! # Ok(()) }
//! ```
//!
//! | Name | Feature | What a model can do with it |
//! |---|---|---|
//! | `math` | `math` | one arithmetic operation |
//! | `calculator` | `calculator` | evaluate an expression, with exact integers |
//! | `python_repl` | `python` | run sandboxed Python, which may call other tools |
//! | `files` | `files` | read, search, edit and write under one folder |
//! | `time` | `time` | tell the time, and convert it between zones |
//! | `sql` | `sqlite` | query a SQLite file, read-only |
//! | `database` | `database` | explore and query database servers |
//! | `rag` | `rag` | retrieve passages from documents |
//! | `fetch_url` | `fetch` | read a web page |
//! | `web_search` | `web-search` | search the web |
//! | `weather` | `weather` | get the weather |
//! | `browser` | `browser` | drive a browser |
//!
//! `python_repl` runs each script in a child process, which is the program itself. Make
//! `tooldef_toolbox::python::init();` the first line of `main`.
//!
//! | Other features | Give |
//! |---|---|
//! | `sqlite`, `postgres`, `mysql`, `sql-server`, `oracle` | the drivers of `database` |
//! | `database-model` | a model for `database`, named in its settings |
//! | `embeddings` | `LocalEmbedder`, for search by meaning |
//! | `cli` | the `tooldef` program, a gateway for these tools and MCP servers |

#![deny(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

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
