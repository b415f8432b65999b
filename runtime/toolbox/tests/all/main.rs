//! The toolbox through its public API, a module per feature.

mod catalog;

// Computing.

// Data.
#[cfg(feature = "sqlite")]
mod sql;

// The web.

// Search by meaning.
#[cfg(feature = "embeddings")]
mod embedder;

// The `tooldef` program.
