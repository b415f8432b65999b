//! `Paused`: an unfinished batch, as the program keeps it.

use serde::de::DeserializeOwned;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::record::{Entry, OpenCall};
use crate::manager::call::Hold;
use crate::schema::Schema;
use crate::store::Version;
use crate::tool::ToolError;

/// What a batch that may pause comes back with.
///
/// [`Conversation::respond_or_pause`](crate::Conversation::respond_or_pause) has an example.
#[derive(Clone, Debug)]
#[must_use = "a paused batch has to be kept, and a finished one sent to the model"]
pub enum Outcome<T> {
    /// Every call has its result.
    Finished(T),
    /// Some calls are pending. There is nothing to send to the model yet.
    Paused(Paused),
}

/// An unfinished batch. Serialise it, keep it where its user cannot edit it, and hand it to
/// [`resume`](crate::Conversation::resume) or [`resume_reply`](crate::Conversation::resume_reply).
///
/// It holds the pending calls' arguments, plans and answers, and the finished calls' results in the clear. Changing an
/// open call in it voids that call. To resume it after a restart, the manager needs a [store](crate::store)
/// that outlives one.
///
/// ```
/// use tooldef::{Answers, Outcome, Paused, ToolCall, ToolManager, guard::Decision, serde_json, tool};
///
/// /// Pay an order back.
/// #[tool(confirm = "Refund {cents} cents?")]
/// async fn refund(order: u32, #[plan(order * 100)] cents: u32) -> u32 {
///     cents
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let chat = ToolManager::builder().tool(RefundTool).build()?.conversation().with_caller("ada");
/// let outcome = chat.call_batch_or_pause([ToolCall::new("refund", r#"{"order": 7}"#)]).await;
/// let Outcome::Paused(paused) = outcome else { panic!("it needs approval") };
/// let saved = serde_json::to_string(&paused)?;
///
/// let paused: Paused = serde_json::from_str(&saved)?;
/// let call = paused.pending().next().unwrap();
/// assert_eq!(call.question(), Some("Refund 700 cents?"));
/// assert_eq!(call.input::<u32>("cents")?, 700);
///
/// let answers = Answers::new().decide(call.id(), Decision::approve());
/// assert!(matches!(chat.resume(&paused, answers).await?, Outcome::Finished(_)));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paused {
    pub(super) version: Version,
    pub(super) ticket: String,
    /// The assistant turn that the calls came in, as JSON text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<String>,
    pub(super) calls: Vec<Entry>,
}

impl Paused {
    /// The calls that wait for an answer, in call order.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall<'_>> {
        self.open().filter_map(|call| {
            Some(PendingCall {
                call,
                hold: call.hold.as_ref()?,
            })
        })
    }

    pub(super) fn open(&self) -> impl Iterator<Item = &OpenCall> {
        self.calls.iter().filter_map(|entry| match entry {
            Entry::Open(call) => Some(call),
            Entry::Finished(_) => None,
        })
    }
}

/// A call that waits for approval, for a person's answer, or for an external tool's result.
///
/// | It has | It waits for |
/// |---|---|
/// | a [`question`](Self::question) and a [`form`](Self::form) | [`Answers::answer`](crate::Answers::answer) |
/// | a question alone | [`Answers::decide`](crate::Answers::decide) |
/// | neither | [`Answers::supply`](crate::Answers::supply) |
///
/// It serialises as an object with a `version` and what each method here gives, for a page or a log.
/// [`Paused`] has an example.
#[derive(Clone, Copy, Debug)]
pub struct PendingCall<'a> {
    call: &'a OpenCall,
    hold: &'a Hold,
}

impl<'a> PendingCall<'a> {
    /// What to name the call by in [`Answers`](crate::Answers): its id, unless an earlier call of the batch has the same.
    #[expect(clippy::misnamed_getters, reason = "the key is the id, made unique")]
    pub fn id(&self) -> &'a str {
        &self.call.key
    }

    /// The tool's registered name.
    pub fn name(&self) -> &'a str {
        &self.call.name
    }

    /// The very arguments that are to run, as JSON text.
    pub fn arguments(&self) -> &'a str {
        self.hold.arguments().unwrap_or(&self.call.arguments)
    }

    /// The plan or the answer of this name, to show beside the question.
    ///
    /// # Errors
    ///
    /// If the call has none yet, or it is no `T`.
    pub fn input<T: DeserializeOwned>(&self, name: &str) -> Result<T, ToolError> {
        self.call.inputs.decode(name)
    }

    /// The name and JSON text of each plan and answer so far. The tool gets these very values.
    pub fn inputs(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.call.inputs.named()
    }

    /// The question for a person, or `None` if the call waits for an external tool's result.
    pub fn question(&self) -> Option<&'a str> {
        self.hold.message()
    }

    /// The schema of the answer, if the question asks for a value and not for approval.
    pub fn form(&self) -> Option<&'a Schema> {
        match self.hold {
            Hold::Question { form, .. } => Some(form),
            _ => None,
        }
    }

    /// The scope that the caller lacks, if a grant is being asked for.
    pub fn grant(&self) -> Option<&'a str> {
        match self.hold {
            Hold::Approval { grant, .. } => grant.as_deref(),
            _ => None,
        }
    }

    /// The call's [idempotency key](crate::Context::idempotency_key), for whoever runs an external tool.
    /// `None` in a state from a release that had no keys.
    pub fn idempotency_key(&self) -> Option<&'a str> {
        self.call.idempotency_key.as_deref()
    }
}

impl Serialize for PendingCall<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut call = serializer.serialize_struct("PendingCall", 9)?;
        call.serialize_field("version", &Version::<1>)?;
        call.serialize_field("id", self.id())?;
        call.serialize_field("name", self.name())?;
        call.serialize_field("arguments", self.arguments())?;
        call.serialize_field("inputs", &self.inputs().collect::<Vec<_>>())?;
        call.serialize_field("question", &self.question())?;
        call.serialize_field("form", &self.form())?;
        call.serialize_field("grant", &self.grant())?;
        call.serialize_field("idempotency_key", &self.idempotency_key())?;
        call.end()
    }
}
