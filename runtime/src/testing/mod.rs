//! Aids for testing code that uses tools: stubs, a record of calls, a scripted approver,
//! a lock file, and calls made from each schema.
//!
//! ```
//! use tooldef::guard::Decision;
//! use tooldef::serde_json::Value;
//! use tooldef::testing::{Recorder, ScriptedApprover};
//! use tooldef::{ToolManager, tool};
//!
//! /// Send an email.
//! #[tool(confirm = "Write to {to}?")]
//! async fn send_email(to: String) -> String {
//!     unreachable!("a test must not write to {to}")
//! }
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
//! let approver = ScriptedApprover::new([Decision::approve()]);
//! let tools = ToolManager::builder()
//!     .tool(SendEmailTool)
//!     .stub("send_email", |_arguments: Value, _ctx| async { Ok("Sent.") })
//!     .approver(approver.clone())
//!     .build()?;
//! let mut recorder = Recorder::new(&tools);
//!
//! assert_eq!(tools.call("send_email", r#"{"to":"sales@example.com"}"#).await.text(), "Sent.");
//! assert_eq!(approver.requests()[0].question(), "Write to sales@example.com?");
//! assert_eq!(recorder.calls()[0].tool(), "send_email");
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod exercise;
mod lock_file;
mod variations;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

pub use exercise::{Exercise, Finding, FindingKind, Findings, exercise};
pub use lock_file::assert_contract;

use crate::event::{Event, Events};
use crate::guard::{ApprovalRequest, Approver, Decision};
use crate::manager::ToolManager;
use crate::panics::lock;
pub use crate::store::suite::check_store;
use crate::tool::ToolError;

/// Keeps every call that a manager finishes from now on. The [module](self) has an example.
#[derive(Debug)]
pub struct Recorder {
    events: Events,
    calls: Vec<Event>,
}

impl Recorder {
    /// Starts recording.
    pub fn new(tools: &ToolManager) -> Self {
        Self {
            events: tools.unbounded_events(),
            calls: Vec::new(),
        }
    }

    /// The end event of each call so far, refused ones too, with its tool, arguments and result.
    pub fn calls(&mut self) -> &[Event] {
        self.calls.extend(
            std::iter::from_fn(|| self.events.try_next()).filter(|event| event.result().is_some()),
        );
        &self.calls
    }
}

/// Gives prepared decisions in order, and denies once they run out. Clones share the script.
///
/// The [module](self) has an example.
#[derive(Clone, Debug)]
pub struct ScriptedApprover(Arc<Mutex<Script>>);

#[derive(Debug)]
struct Script {
    decisions: VecDeque<Decision>,
    requests: Vec<ApprovalRequest>,
}

impl ScriptedApprover {
    /// An approver that will give these decisions.
    pub fn new(decisions: impl IntoIterator<Item = Decision>) -> Self {
        Self(Arc::new(Mutex::new(Script {
            decisions: decisions.into_iter().collect(),
            requests: Vec::new(),
        })))
    }

    /// What it has been asked so far.
    pub fn requests(&self) -> Vec<ApprovalRequest> {
        self.script().requests.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        lock(&self.0)
    }
}

impl Approver for ScriptedApprover {
    async fn decide(&self, request: ApprovalRequest) -> Result<Decision, ToolError> {
        let mut script = self.script();
        script.requests.push(request);
        Ok(script
            .decisions
            .pop_front()
            .unwrap_or_else(|| Decision::deny("the scripted approver has no decision left.")))
    }
}
