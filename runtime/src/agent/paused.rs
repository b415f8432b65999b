//! `PausedRun`: a run that waits for answers, as it is stored.

use serde::{Deserialize, Serialize};

use super::budget::Spent;
use super::tally::Tally;
use crate::model::History;
use crate::store::Version;
use crate::{Paused, PendingCall};

/// A run that waits for approval, an answer or an external result. Serialise it, keep it where its user cannot edit it, and
/// hand it to [`Agent::resume`](super::Agent::resume) or [`Agent::abandon`](super::Agent::abandon).
///
/// It holds the history in the clear, and the counts that the run's limits go by, so keep it where
/// the user cannot change it.
///
/// ```
/// use tooldef::{Answers, agent::Agent, guard::Decision};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let pay = tooldef::DynamicTool::text("pay", "Pay.", |to, _| async { Ok(to) }).map_spec(|spec| spec.with_confirmation(true));
/// # let agent = Agent::builder(tooldef::model::ScriptedModel::new().call("pay", r#"{"input": "Bob"}"#).say("Paid.")).tool(pay).build()?;
/// let run = agent.run("Pay Bob.").pausable().await?;
/// let paused = run.paused().expect("paying needs approval");
/// let answers = paused.pending().fold(Answers::new(), |answers, call| answers.decide(call.id(), Decision::approve()));
/// assert_eq!(agent.resume(paused, answers).await?.text(), "Paid.");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PausedRun {
    pub(super) version: Version,
    /// Up to the turn that paused, which is in `turn`.
    pub(super) history: History,
    pub(super) turn: Paused,
    pub(super) tally: Tally,
    pub(super) spent: Spent,
}

impl PausedRun {
    /// The calls that wait for an answer, in call order.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall<'_>> {
        self.turn.pending()
    }
}
