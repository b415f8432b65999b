//! Counts a run's loops, and notices a model that is stuck.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Reply;

const SEARCH: &str = "search_tools";
const FREE_SEARCHES: u32 = 3;
/// Keeps the comparisons cheap, however many calls a model sends.
const MAX_FAILURES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) loops: u32,
    pub(super) invalid_answers: u32,
    /// The turns in a row that only searched for tools.
    searches: u32,
    /// Newest first.
    failures: Vec<Failure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Failure {
    tool: String,
    /// Parsed if they can be, so that spacing and key order do not hide a repeat.
    arguments: Value,
    turns: u32,
}

impl Failure {
    fn is_like(&self, other: &Self) -> bool {
        self.tool == other.tool && self.arguments == other.arguments
    }
}

impl Tally {
    pub(super) fn count(&mut self, reply: &Reply) {
        let results = reply.results();
        let only_searched =
            !results.is_empty() && results.iter().all(|result| result.name() == SEARCH);
        if only_searched && self.searches < FREE_SEARCHES {
            self.searches += 1;
        } else {
            (self.loops, self.searches) = (self.loops.saturating_add(1), 0);
        }
        self.count_failures(reply);
    }

    /// In how many turns the most repeated call has failed.
    pub(super) fn repeats(&self) -> u32 {
        self.failures
            .iter()
            .map(|failure| failure.turns)
            .max()
            .unwrap_or(0)
    }

    fn count_failures(&mut self, reply: &Reply) {
        let mut earlier = std::mem::take(&mut self.failures);
        let pairs = reply.turn().calls().iter().zip(reply.results());
        let failed = pairs
            .filter(|(_, result)| result.is_error())
            .map(|(call, result)| (result.name(), call.arguments()));
        // Every lost call is the same failure, whatever it was to.
        let lost = reply.turn().has_lost_call().then_some(("", ""));
        for (tool, arguments) in failed.chain(lost).take(MAX_FAILURES) {
            let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into());
            let mut failure = Failure {
                tool: tool.to_owned(),
                arguments,
                turns: 1,
            };
            if let Some(place) = earlier.iter().position(|other| other.is_like(&failure)) {
                failure.turns = earlier.remove(place).turns.saturating_add(1);
            }
            if !self.failures.iter().any(|other| other.is_like(&failure)) {
                self.failures.push(failure);
            }
        }
        // Once something has succeeded, an earlier call may be worth another try: a test after an edit, say.
        if reply.results().iter().all(|result| result.is_error()) {
            self.failures.append(&mut earlier);
            self.failures.truncate(MAX_FAILURES);
        }
    }
}
