//! The `tooldef` program, and its configuration file.
//!
//! [cli]: https://docs.rs/tooldef/latest/tooldef/guide/cli/index.html
//! [contracts-pinning-a-servers-tools]: https://docs.rs/tooldef/latest/tooldef/guide/contracts/index.html#pinning-a-servers-tools
//! [mcp-mcpservers-json]: https://docs.rs/tooldef/latest/tooldef/guide/mcp/index.html#mcpservers-json
//! [mcp-serving]: https://docs.rs/tooldef/latest/tooldef/guide/mcp/index.html#serving
//! [overview]: crate
//! [stores]: https://docs.rs/tooldef/latest/tooldef/guide/stores/index.html
//!
#![doc = include_str!("../docs/program.md")]
