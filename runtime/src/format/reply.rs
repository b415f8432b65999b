//! `Reply`: a turn and its results, as messages.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::api::Answer;
use super::message::Message;
use super::turn::IdOrigin;
use super::{Format, Turn};
use crate::tool::{CallId, ToolResult, portable_name};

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
    /// Present if the messages tell of background jobs that have ended.
    jobs: Option<Vec<ToolResult>>,
    answers: Vec<Message>,
}

impl Reply {
    /// `results` has one entry for each of the turn's calls.
    pub(crate) fn new(turn: Turn, results: Vec<ToolResult>) -> Self {
        let answers = render(&turn, &paired(&turn, &results).collect::<Vec<_>>());
        Self {
            turn,
            results,
            jobs: None,
            answers,
        }
    }

    pub(super) fn alone(format: &Format, results: Vec<ToolResult>) -> Self {
        let turn = Turn::new([]).in_format(format);
        let answers = render(&turn, &unpaired(format, &results).collect::<Vec<_>>());
        Self {
            turn,
            results,
            jobs: None,
            answers,
        }
    }

    /// Also answers calls of earlier turns that stayed open. They go first, so that a wait's result finds them there.
    pub(crate) fn with_late_results(mut self, late: Vec<ToolResult>) -> Self {
        if !late.is_empty() {
            let format = self.turn.format();
            let answers = unpaired(&format, &late).chain(paired(&self.turn, &self.results));
            self.answers = render(&self.turn, &answers.collect::<Vec<_>>());
            self.jobs = Some(late);
        }
        self
    }

    /// Tells of jobs that have ended: the `late` results, then a `notice` of those that are only `named`.
    pub(crate) fn of_jobs(
        format: &Format,
        late: Vec<ToolResult>,
        named: Vec<ToolResult>,
        notice: &str,
    ) -> Self {
        let mut reply = Self::alone(format, Vec::new()).with_late_results(late);
        reply.jobs.get_or_insert_default().extend(named);
        if !notice.is_empty() {
            let message = format.text_message("user", notice);
            reply.answers.push(Message::Tree(message));
        }
        reply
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

    /// The results of background jobs from earlier turns, whose end these messages tell the model.
    ///
    /// Without [async tools](crate::Format::with_async_tools) the messages only name the jobs, and the
    /// model fetches their results.
    pub fn job_results(&self) -> &[ToolResult] {
        self.jobs.as_deref().unwrap_or_default()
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
        self.results.is_empty()
            && self.jobs.is_none()
            && !self.turn.is_paused()
            && !self.turn.has_lost_call()
    }

    /// The turn that this answers.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    fn all(&self) -> impl Iterator<Item = &Message> {
        self.turn.messages.iter().chain(&self.answers)
    }
}

/// Each result under the id and name that its call has in the turn.
fn paired<'a>(turn: &'a Turn, results: &'a [ToolResult]) -> impl Iterator<Item = Answer<'a>> {
    let pairs = turn.calls.iter().zip(&turn.id_origins).zip(results);
    pairs.map(|((call, origin), result)| Answer {
        id: call.id(),
        id_sent: *origin != IdOrigin::Local,
        name: call.name().into(),
        result,
    })
}

/// Each result under its own id and name.
fn unpaired<'a>(
    format: &Format,
    results: &'a [ToolResult],
) -> impl Iterator<Item = Answer<'a>> + use<'a> {
    let real_names = format.api().features().real_names;
    results.iter().map(move |result| Answer {
        id: result.id(),
        id_sent: !matches!(result.id, CallId::Generated(_)),
        name: if real_names {
            result.name().into()
        } else {
            portable_name(result.name())
        },
        result,
    })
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
