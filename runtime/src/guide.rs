//! The manual: a tutorial, and then a page for each topic.

// Each module is a page of `runtime/docs`, which is also read in the repository. A page's links are reference links,
// defined at its foot with relative paths. Its module defines the same labels first, and the first definition wins.
//
// Every build of the docs shows every page. One whose examples need a feature is tested only with it:
// `#[cfg(any(not(doctest), feature = "mcp"))]`.

#[doc = include_str!("../docs/defining-tools.md")]
#[cfg(not(doctest))]
pub mod defining_tools {}

#[doc = include_str!("../docs/arguments.md")]
pub mod arguments {}

#[doc = include_str!("../docs/running-calls.md")]
#[cfg(not(doctest))]
pub mod running_calls {}

#[doc = include_str!("../docs/providers.md")]
#[cfg(not(doctest))]
pub mod providers {}

#[doc = include_str!("../docs/safety.md")]
#[cfg(not(doctest))]
pub mod safety {}

/// [stores]: crate::guide::stores
///
#[doc = include_str!("../docs/side-effects.md")]
pub mod side_effects {}

#[doc = include_str!("../docs/stores.md")]
#[cfg(not(doctest))]
pub mod stores {}

#[doc = include_str!("../docs/contracts.md")]
#[cfg(not(doctest))]
pub mod contracts {}

#[doc = include_str!("../docs/search.md")]
#[cfg(not(doctest))]
pub mod search {}

#[doc = include_str!("../docs/compression.md")]
#[cfg(not(doctest))]
pub mod compression {}

#[doc = include_str!("../docs/agent.md")]
#[cfg(not(doctest))]
pub mod agent {}

#[doc = include_str!("../docs/mcp.md")]
#[cfg(not(doctest))]
pub mod mcp {}

#[doc = include_str!("../docs/cli.md")]
#[cfg(not(doctest))]
pub mod cli {}
