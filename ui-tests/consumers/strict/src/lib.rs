//! Depends only on tokio and on tooldef under another name, and shadows the prelude.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, missing_debug_implementations, unreachable_pub)]
#![deny(unused_qualifications, unused_results, unused_lifetimes, single_use_lifetimes)]
#![deny(clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::absolute_paths)]

use std::{io, result};

use tools::schemars::JsonSchema;
use tools::serde::{Deserialize, Serialize};
use tools::{Context, tool, toolset};

/// Not the prelude's.
pub type Result<T> = result::Result<T, io::Error>;

/// Not the prelude's either.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(crate = "tools::serde")]
#[schemars(crate = "tools::schemars")]
pub struct String {
    /// How many knots it has.
    pub knots: u8,
}

/// Tie a knot.
///
/// # Errors
///
/// If there is no room for one.
#[tool(crate = tools, timeout = "2m", attempts = 2, tags = ["rope"], confirm = "Tie a {style}?")]
pub async fn tie(
    /// What to tie it in.
    #[arg(default)]
    string: String,
    #[arg(default = "bowline", max_len = 20)] style: &str,
    #[arg(min = 1, max = u8::MAX)] turns: Option<u8>,
    #[cfg(not(target_os = "none"))] _names: &[&str],
    #[context] ctx: &Context,
) -> Result<String> {
    let knots = string.knots.checked_add(turns.unwrap_or(1)).filter(|_| !ctx.is_cancelled());
    knots.map(|knots| String { knots }).ok_or_else(|| io::Error::other(style))
}

/// Do nothing.
#[tool(crate = "tools")]
pub const fn rest() {}

/// Measure, with names that clippy would dislike as a struct's fields.
#[tool(crate = tools)]
fn measure(rope_length: f64, rope_width: f64, #[arg(default = 1)] rope_plies: f64) -> f64 {
    rope_length * rope_width * rope_plies
}

/// Holds strings.
#[derive(Debug)]
pub struct Drawer(pub Vec<String>);

#[toolset(crate = tools)]
impl Drawer {
    /// Count the strings.
    #[tool(read_only)]
    pub async fn count(&self, #[state] spare: &usize) -> usize {
        self.0.len() + spare
    }
}
