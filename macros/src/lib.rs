//! The `#[tool]` and `#[toolset]` attributes. Use them through the `tooldef` crate.
