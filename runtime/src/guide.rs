//! The manual. Start with the [tutorial].
//!
//! Each page opens with a whole program, which is tested, and goes on to the rules and limits.
//!
//! | Page | Topic |
//! |---|---|
//! | [Tutorial](tutorial) | from an empty crate to a tool that moves money |
//! | [Building an application](applications) | tenants, errors, idempotency, and a crate of tools for others |
//! | [Defining tools](defining_tools) | parameters, results, plans, questions and methods |
//! | [Running calls](running_calls) | the manager, conversations, retries, batches, limits and testing |
//! | [Arguments](arguments) | validation, repair and refusals |
//! | [Providers](providers) | formats, streams and text protocols |
//! | [Safety](safety) | guards, approval, grants, pause and resume, redaction |
//! | [Side effects](side_effects) | idempotency keys, the journal, abandoned turns and the audit trail |
//! | [Slow tools](slow_tools) | partial output, background jobs, and running them on other machines |
//! | [Stores](stores) | memory, SQLite, PostgreSQL and Redis, and what each needs |
//! | [Contracts](contracts) | what a change to a tool breaks, and tests made from schemas |
//! | [Search](search) | finding tools, and deferred loading |
//! | [Compression](compression) | smaller results, and recovering what was cut |
//! | [Agent](agent) | model clients and the agent loop |
//! | [A web page](web) | an agent behind a chat page, and a whole support desk |
//! | [MCP](mcp) | server, client and deployment |
//! | [Command line](cli) | a command line for your tools |
//!
//! Ready-made tools, and the `tooldef` program, are in the crate [`tooldef-toolbox`](https://docs.rs/tooldef-toolbox).

// Each module is a page of `runtime/docs`, which is also read in the repository. A page's links are reference links,
// defined at its foot with relative paths. Its module defines the same labels first, and the first definition wins.
//
// Every build of the docs shows every page. One whose examples need a feature is tested only with it:
// `#[cfg(any(not(doctest), feature = "mcp"))]`.

/// [`Conversation`]: crate::Conversation
/// [`Format`]: crate::Format
/// [`ToolManager`]: crate::ToolManager
/// [applications]: crate::guide::applications
/// [defining-tools]: crate::guide::defining_tools
/// [mcp]: crate::guide::mcp
/// [providers]: crate::guide::providers
/// [safety]: crate::guide::safety
/// [safety-confirmation]: crate::guide::safety#confirmation
/// [side-effects]: crate::guide::side_effects
///
#[doc = include_str!("../docs/tutorial.md")]
#[cfg(any(not(doctest), feature = "agent"))]
pub mod tutorial {}

/// [`IntoToolError`]: crate::IntoToolError
/// [contracts]: crate::guide::contracts
/// [running-calls-views]: crate::guide::running_calls#views
/// [safety-grants]: crate::guide::safety#grants
/// [search-deferred]: crate::guide::search#deferred-loading
/// [side-effects-abandon]: crate::guide::side_effects#a-turn-that-is-never-resumed
/// [side-effects-journal]: crate::guide::side_effects#the-journal
/// [stores]: crate::guide::stores
///
#[doc = include_str!("../docs/applications.md")]
pub mod applications {}

/// [`Context`]: crate::Context
/// [`DynamicTool`]: crate::DynamicTool
/// [`Summarized`]: crate::Summarized
/// [`ToolSpec`]: crate::ToolSpec
/// [applications-crates]: crate::guide::applications#a-crate-of-tools-for-others
/// [applications-errors]: crate::guide::applications#errors
/// [arguments-null]: crate::guide::arguments#null-and-absence
/// [safety]: crate::guide::safety
/// [tool]: macro@crate::tool
/// [toolset]: macro@crate::toolset
///
#[doc = include_str!("../docs/defining-tools.md")]
pub mod defining_tools {}

/// [`Patch`]: crate::Patch
/// [running-calls-limits]: crate::guide::running_calls#limits
///
#[doc = include_str!("../docs/arguments.md")]
pub mod arguments {}

/// [`Conversation`]: crate::Conversation
/// [`Limits`]: crate::Limits
/// [`ToolManager`]: crate::ToolManager
/// [`ToolResult`]: crate::ToolResult
/// [`View`]: crate::View
/// [applications-tenants]: crate::guide::applications#tenants
/// [contracts]: crate::guide::contracts
/// [side-effects]: crate::guide::side_effects
/// [side-effects-audit]: crate::guide::side_effects#the-audit-trail
/// [stores-rates]: crate::guide::stores#rates-across-replicas
///
#[doc = include_str!("../docs/running-calls.md")]
pub mod running_calls {}

/// [`CustomFormat`]: crate::format::CustomFormat
/// [`Format`]: crate::Format
/// [agent]: crate::guide::agent
/// [arguments-null]: crate::guide::arguments#null-and-absence
/// [arguments-schemas]: crate::guide::arguments#schemas
///
#[doc = include_str!("../docs/providers.md")]
pub mod providers {}

/// [`CheckedCall`]: crate::guard::CheckedCall
/// [`Decision`]: crate::guard::Decision
/// [`Grants`]: crate::guard::Grants
/// [defining-tools-plans]: crate::guide::defining_tools#plans-and-questions
/// [side-effects]: crate::guide::side_effects
/// [side-effects-audit]: crate::guide::side_effects#the-audit-trail
/// [stores]: crate::guide::stores
///
#[doc = include_str!("../docs/safety.md")]
pub mod safety {}

/// [applications-idempotency]: crate::guide::applications#idempotency
/// [stores]: crate::guide::stores
///
#[doc = include_str!("../docs/side-effects.md")]
pub mod side_effects {}

/// [stores]: crate::guide::stores
/// [side-effects]: crate::guide::side_effects
/// [`JobRunner`]: crate::job::JobRunner
///
#[doc = include_str!("../docs/slow-tools.md")]
pub mod slow_tools {}

/// [`Store`]: crate::store::Store
/// [cli]: crate::guide::cli
///
#[doc = include_str!("../docs/stores.md")]
#[cfg(any(not(doctest), all(feature = "postgres", feature = "sqlite")))]
pub mod stores {}

/// [`Contract`]: crate::contract::Contract
/// [cli]: crate::guide::cli
///
#[doc = include_str!("../docs/contracts.md")]
#[cfg(any(not(doctest), feature = "mcp"))]
pub mod contracts {}

/// [providers]: crate::guide::providers
///
#[doc = include_str!("../docs/search.md")]
pub mod search {}

/// [stores]: crate::guide::stores
///
#[doc = include_str!("../docs/compression.md")]
pub mod compression {}

/// [`EarlyStart`]: crate::EarlyStart
/// [providers-lost]: crate::guide::providers#lost-calls
/// [side-effects-journal]: crate::guide::side_effects#the-journal
/// [slow-tools]: crate::guide::slow_tools
/// [stores]: crate::guide::stores
/// [web]: crate::guide::web
///
#[doc = include_str!("../docs/agent.md")]
#[cfg(any(not(doctest), feature = "agent"))]
pub mod agent {}

/// [desk-picture]: https://docs.rs/crate/tooldef/latest/source/docs/desk.png
/// [side-effects-abandon]: crate::guide::side_effects#a-turn-that-is-never-resumed
/// [side-effects-journal]: crate::guide::side_effects#the-journal
/// [stores]: crate::guide::stores
///
#[doc = include_str!("../docs/web.md")]
#[cfg(any(not(doctest), all(feature = "agent", feature = "mcp-http")))]
pub mod web {}

/// [cli]: crate::guide::cli
/// [safety]: crate::guide::safety
/// [slow-tools]: crate::guide::slow_tools
/// [stores]: crate::guide::stores
/// [stores-rates-across-replicas]: crate::guide::stores#rates-across-replicas
///
#[doc = include_str!("../docs/mcp.md")]
#[cfg(any(not(doctest), all(feature = "oauth", feature = "redis")))]
pub mod mcp {}

/// [compression-the-manifest]: crate::guide::compression#the-manifest
/// [contracts-the-command-line]: crate::guide::contracts#the-command-line
/// [mcp]: crate::guide::mcp
/// [mcp-a-bridge-for-coding-agents]: crate::guide::mcp#a-bridge-for-coding-agents
/// [mcp-more-than-one-machine]: crate::guide::mcp#more-than-one-machine
/// [mcp-oauth]: crate::guide::mcp#oauth
/// [program]: https://docs.rs/tooldef-toolbox/latest/tooldef_toolbox/program/index.html
///
#[doc = include_str!("../docs/cli.md")]
#[cfg(any(not(doctest), feature = "cli"))]
pub mod cli {}
