//! `Reply`: a turn and its results, as messages.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::api::Answer;
use super::message::Message;
use super::turn::IdOrigin;
use super::{Format, Turn};
use crate::tool::{Label, ToolResult, portable_name};

/// What to add to the history after a response: the assistant turn, then every result.
///
/// It serializes, and displays, as the JSON array of those messages.
///
/// ```
/// # use tooldef::{Format, ToolManager};
/// # /// Tell the state of the tide.
/// # #[tooldef::tool(read_only)]
/// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (tools, mut history) = (ToolManager::builder().tool(TideTool).build()?, Vec::new());
/// let body = r#"{"role": "assistant", "content": [
///     {"type": "tool_use", "id": "t1", "name": "tide", "input": {"port": "Oslo"}}]}"#;
/// let reply = tools.respond(Format::ANTHROPIC, body).await?;
/// assert_eq!(reply.results()[0].text(), "Low in Oslo.");
///
/// history.extend(reply.messages());
/// assert!(!reply.is_final()); // so send the history again
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "the model expects these messages in the next request"]
pub struct Reply {
    turn: Turn,
    results: Vec<ToolResult>,
    answers: Vec<Message>,
}

impl Reply {
    /// `results` has one entry for each of the turn's calls.
    pub(crate) fn new(turn: Turn, results: Vec<ToolResult>) -> Self {
        let pairs = turn.calls.iter().zip(&turn.id_origins).zip(&results);
        let answers: Vec<_> = pairs
            .map(|((call, origin), result)| Answer {
                id: call.id(),
                id_sent: *origin != IdOrigin::Local,
                name: call.name().into(),
                result,
            })
            .collect();
        let answers = render(&turn, &answers);
        Self {
            turn,
            results,
            answers,
        }
    }

    pub(super) fn alone(format: &Format, results: Vec<ToolResult>) -> Self {
        let real_names = format.api().features().real_names;
        let answers: Vec<_> = results
            .iter()
            .map(|result| Answer {
                id: result.id(),
                id_sent: !matches!(result.id, Label::Generated(_)),
                name: if real_names {
                    result.name().into()
                } else {
                    portable_name(result.name())
                },
                result,
            })
            .collect();
        let turn = Turn::new([]).in_format(format);
        let answers = render(&turn, &answers);
        Self {
            turn,
            results,
            answers,
        }
    }

    /// The messages to append.
    pub fn messages(&self) -> impl Iterator<Item = Value> {
        self.all().map(Message::to_value)
    }

    /// The same messages as JSON text, with their key order and every digit.
    pub fn raw_messages(&self) -> impl Iterator<Item = String> {
        self.all().map(Message::to_text)
    }

    /// One result for each call, in call order.
    pub fn results(&self) -> &[ToolResult] {
        &self.results
    }

    /// What the model wrote for its reader.
    pub fn text(&self) -> &str {
        self.turn.text()
    }

    /// Whether the model waits for nothing, so that its text is its answer.
    ///
    /// A reply without results is not final if the provider paused the turn, or if a call was lost on
    /// its way, which the last of the messages then tells the model.
    pub fn is_final(&self) -> bool {
        self.results.is_empty() && !self.turn.is_paused() && !self.turn.has_lost_call()
    }

    /// The turn that this answers.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    fn all(&self) -> impl Iterator<Item = &Message> {
        self.turn.messages.iter().chain(&self.answers)
    }
}

fn render(turn: &Turn, answers: &[Answer<'_>]) -> Vec<Message> {
    let format = turn.format();
    let plain = |answer| format.api().plain_result(answer).map(Message::Text);
    let trees = if answers.is_empty() {
        turn.report_lost_call()
    } else if let Some(messages) = answers.iter().map(plain).collect() {
        return messages;
    } else {
        format.api().results(turn, answers)
    };
    trees.into_iter().map(Message::Tree).collect()
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.all())
    }
}

/// Compact JSON text.
impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.raw_messages().collect::<Vec<_>>().join(","))
    }
}
