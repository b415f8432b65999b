//! Watching calls as they happen.
//!
//! Every call, refused ones too, gives one [`Start`](EventKind::Start) and one
//! [`End`](EventKind::End), also when it panics, is cancelled or is dropped. Events wait in a queue
//! of each listener's own, so no listener can slow a call down.
//!
//! ```
//! use tooldef::event::EventKind;
//! use tooldef::{DynamicTool, ToolManager};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
//! let echo = DynamicTool::text("echo", "Say it back.", |text, _ctx| async move { Ok(text) });
//! let tools = ToolManager::builder().tool(echo).build()?;
//! let mut events = tools.events();
//!
//! let _ = tools.call("echo", r#"{"input":"hi"}"#).await;
//! assert!(matches!(events.try_next().unwrap().kind(), EventKind::Start));
//! assert_eq!(events.try_next().unwrap().result().unwrap().text(), "hi");
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod console;
mod queue;
mod subscriber;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

pub use console::Console;
pub use queue::Events;
pub(crate) use queue::{Capacity, Sink};
pub use subscriber::Subscriber;
pub(crate) use subscriber::Worker;

use crate::store::Version;
use crate::tool::{Progress, ToolResult};

/// Something that happened to one call. Clones are cheap.
///
/// For an audit trail, it serialises as an object with `version`, `time_unix_ms`, `call_id`, `parent_id`,
/// `tool`, `caller`, `conversation_id`, `arguments` and `kind`, which is `"start"` or an object such as
/// `{"end": RESULT}`. [The audit trail](crate::guide::side_effects#the-audit-trail) has an example.
#[derive(Clone, Debug)]
pub struct Event {
    time: SystemTime,
    call: Arc<Subject>,
    kind: Arc<EventKind>,
}

/// The call that a run of events is about.
#[derive(Debug)]
pub(crate) struct Subject {
    pub(crate) id: String,
    pub(crate) parent_id: Option<String>,
    pub(crate) tool: String,
    pub(crate) caller: Option<String>,
    pub(crate) conversation_id: Option<String>,
    pub(crate) arguments: String,
}

/// What happened.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// The call has arrived. Nothing has been checked yet.
    Start,
    /// The approver is being asked, or the call pauses for approval.
    #[non_exhaustive]
    ApprovalAsked {
        /// The question.
        question: String,
        /// The arguments that are shown with it, as JSON text.
        arguments: String,
        /// The plans and answers that are shown with it: each one's name and JSON text.
        inputs: Vec<(String, String)>,
    },
    /// The approver has decided, or a paused call was resumed with a decision.
    #[non_exhaustive]
    ApprovalAnswered {
        /// False for a denial, and for no answer.
        approved: bool,
        /// Who decided, if the decision [says](crate::guard::Decision::by).
        by: Option<String>,
        /// The question that was shown.
        question: String,
        /// The arguments that were shown. Those that ran are in the end's result.
        arguments: String,
        /// The plans and answers that were shown.
        inputs: Vec<(String, String)>,
    },
    /// The person is being asked for a value.
    #[non_exhaustive]
    QuestionAsked {
        /// The question.
        question: String,
    },
    /// The person has answered, or a paused call was resumed with an answer.
    #[non_exhaustive]
    QuestionAnswered {
        /// The question.
        question: String,
        /// The answer as JSON text. `None` if the person declined, or none came.
        answer: Option<String>,
        /// Who answered, if the answer [says](crate::guard::Answer::by).
        by: Option<String>,
    },
    /// The call has given its handle, and goes on as a job. Its end comes when the job ends.
    #[non_exhaustive]
    Background {
        /// The job's handle.
        handle: String,
    },
    /// The tool said how far it has come.
    Progress(Progress),
    /// The tool gave its output so far: an item of its stream, or what it passed to
    /// [`Context::partial`](crate::Context::partial). A manager with output guards sends none.
    #[non_exhaustive]
    Partial {
        /// The output as JSON text, redacted, for `serde_json::from_str`. Text is a JSON string.
        json: String,
        /// The attempt that gave it, from 1. Each attempt starts afresh.
        attempt: u32,
    },
    /// An attempt failed, and another follows.
    #[non_exhaustive]
    Retry {
        /// The attempt that failed, from 1.
        attempt: u32,
        /// Its error's text.
        error: String,
        /// The wait before the next.
        wait: Duration,
    },
    /// The call is over, or has paused: its error then has the kind [`Pending`](crate::ErrorKind::Pending), and a
    /// resume gives another start and end.
    End(ToolResult),
}

impl Event {
    pub(crate) fn new(call: Arc<Subject>, kind: EventKind) -> Self {
        Self {
            time: SystemTime::now(),
            call,
            kind: Arc::new(kind),
        }
    }

    /// When it happened.
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// What happened.
    pub fn kind(&self) -> &EventKind {
        &self.kind
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        &self.call.id
    }

    /// The id of the call whose tool made this one.
    pub fn parent_id(&self) -> Option<&str> {
        self.call.parent_id.as_deref()
    }

    /// The tool's registered name, or the name that was sent if no tool has it.
    pub fn tool(&self) -> &str {
        &self.call.tool
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.call.caller.as_deref()
    }

    /// The id that the conversation [was given](crate::Conversation::with_id). A random one is left out.
    pub fn conversation_id(&self) -> Option<&str> {
        self.call.conversation_id.as_deref()
    }

    /// The arguments as they were sent, with secrets redacted if the manager does that.
    pub fn arguments(&self) -> &str {
        &self.call.arguments
    }

    /// The result, with its status and output, if this is the end.
    pub fn result(&self) -> Option<&ToolResult> {
        match self.kind() {
            EventKind::End(result) => Some(result),
            _ => None,
        }
    }

    /// Unlike their ids, this tells any two calls apart.
    #[cfg(feature = "agent")]
    pub(crate) fn is_of_same_call(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.call, &other.call)
    }

    /// About how much memory the event keeps alive.
    fn size(&self) -> usize {
        use EventKind::*;
        let own = match self.kind() {
            Start | Background { .. } => 0,
            ApprovalAsked {
                question,
                arguments,
                inputs,
            }
            | ApprovalAnswered {
                question,
                arguments,
                inputs,
                ..
            } => {
                question.len()
                    + arguments.len()
                    + inputs.iter().map(|(_, json)| json.len()).sum::<usize>()
            }
            QuestionAnswered {
                question, answer, ..
            } => question.len() + answer.as_ref().map_or(0, String::len),
            Progress(progress) => progress.message().map_or(0, str::len),
            QuestionAsked { question: text }
            | Partial { json: text, .. }
            | Retry { error: text, .. } => text.len(),
            End(result) => result.size_in_memory(),
        };
        let ids = self.call_id().len() + self.parent_id().map_or(0, str::len);
        ids + self.tool().len() + self.arguments().len() + own
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = self
            .time
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        let mut event = serializer.serialize_struct("Event", 9)?;
        event.serialize_field("version", &Version::<1>)?;
        event.serialize_field(
            "time_unix_ms",
            &u64::try_from(time.as_millis()).unwrap_or(u64::MAX),
        )?;
        event.serialize_field("call_id", self.call_id())?;
        event.serialize_field("parent_id", &self.parent_id())?;
        event.serialize_field("tool", self.tool())?;
        event.serialize_field("caller", &self.caller())?;
        event.serialize_field("conversation_id", &self.conversation_id())?;
        event.serialize_field("arguments", self.arguments())?;
        event.serialize_field("kind", self.kind())?;
        event.end()
    }
}
