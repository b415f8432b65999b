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

pub use console::Console;
pub use queue::Events;
pub(crate) use queue::Sink;
pub use subscriber::Subscriber;
pub(crate) use subscriber::Worker;

use crate::tool::{Progress, ToolResult};

/// Something that happened to one call. Clones are cheap.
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
    pub(crate) arguments: String,
}

/// What happened.
#[derive(Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// The call has arrived. Nothing has been checked yet.
    Start,
    /// The approver is being asked.
    #[non_exhaustive]
    ApprovalAsked {
        /// The question.
        question: String,
    },
    /// The question has been settled.
    #[non_exhaustive]
    ApprovalAnswered {
        /// False for a denial, and for no answer.
        approved: bool,
    },
    /// The tool said how far it has come.
    Progress(Progress),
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
    /// The call is over.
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
}
