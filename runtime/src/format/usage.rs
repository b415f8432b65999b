//! `Usage`: the tokens that one request used.

use serde::Serialize;

use super::fields::Fields;
use crate::json::Json;

/// The tokens that one request used.
///
/// It serializes as `input_tokens`, `output_tokens` and `cached_tokens`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    #[serde(rename = "input_tokens")]
    input: u64,
    #[serde(rename = "output_tokens")]
    output: u64,
    #[serde(rename = "cached_tokens")]
    cached: u64,
}

impl Usage {
    /// Usage with nothing read from a cache.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            input: input_tokens,
            output: output_tokens,
            cached: 0,
        }
    }

    /// Says how much of the prompt was read from a cache.
    #[must_use]
    pub fn with_cached_tokens(self, cached: u64) -> Self {
        Self { cached, ..self }
    }

    /// The whole prompt, cached or not.
    pub fn input_tokens(&self) -> u64 {
        self.input
    }

    /// What the model wrote, reasoning included.
    pub fn output_tokens(&self) -> u64 {
        self.output
    }

    /// The part of the prompt that was read from a cache.
    pub fn cached_tokens(&self) -> u64 {
        self.cached
    }

    /// Adds up the counts at these dotted paths. `None` if there is no count at all.
    pub(super) fn read(
        usage: Option<&Json>,
        input: &[&str],
        output: &[&str],
        cached: &str,
    ) -> Option<Self> {
        let usage = usage?;
        let sum = |paths: &[&str]| {
            paths
                .iter()
                .filter_map(|path| usage.count(path))
                .reduce(u64::saturating_add)
        };
        let (input, output) = (sum(input), sum(output));
        input.or(output).map(|_| Self {
            input: input.unwrap_or(0),
            output: output.unwrap_or(0),
            cached: sum(&[cached]).unwrap_or(0),
        })
    }
}
