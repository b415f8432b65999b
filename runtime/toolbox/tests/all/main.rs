//! The toolbox through its public API, a module per feature.

mod catalog;

// Computing.

// Data.

// The web.

// Search by meaning.

// The `tooldef` program.
