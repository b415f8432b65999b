//! `EarlyStart`: calls that begin while their response still streams.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use tokio::runtime::Handle;
use tracing::Instrument;

use super::call::{self, Arrival, Key, PauseSlot, Request};
use super::catalog;
use super::limiter::{Limit, Need};
use super::pause::Outcome;
use super::started::{Handover, Running, Started};
use super::state::Conversation;
use crate::format::{Delta, Format, Reply, Turn};
use crate::json::Json;
use crate::tool::{InputSource, ToolCall, ToolSpec};

/// Starts each `read_only` call of a streamed response as soon as its arguments are whole.
/// [`Conversation::early_start`] makes one for one response; an agent has it as a setting.
///
/// An early call passes every stage that any other does, in a task of its own, and runs once. The
/// reply is the one that [`Conversation::answer`] would give: a call that the turn cuts off,
/// changes or withdraws is dropped with its result.
///
/// A call waits for the turn's end if it streams without an id, or if it or any call before it
/// is to a tool that is not `read_only`, is sequential, background, external or built in, or declares an
/// approval, a grant or a question. So no read starts early behind a write. At the turn's end the rest
/// run side by side, as in any batch: mark a write `sequential` if later calls must see it.
///
/// ```
/// use tooldef::{Format, ToolManager, tool};
///
/// /// Get the tide.
/// #[tool(read_only)]
/// async fn tide(port: &str) -> String {
///     format!("Low in {port}.")
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let response = [concat!(r#"data: {"choices":[{"delta":{"tool_calls":[{"id":"c1","function":"#,
/// #     r#"{"name":"tide","arguments":"{\"port\":\"Oslo\"}"}}]}}]}"#, "\n\n"), "data: [DONE]\n\n"];
/// let chat = ToolManager::builder().tool(TideTool).build()?.conversation();
/// let mut assembler = Format::OPENAI.assembler()?;
/// let mut early = chat.early_start(Format::OPENAI);
/// for bytes in response {
///     assembler.push(bytes)?.iter().for_each(|delta| early.push(delta));
/// }
/// let reply = early.answer(assembler.finish()?).await;
/// assert_eq!(reply.results()[0].text(), "Low in Oslo.");
/// # Ok(()) }
/// ```
#[must_use = "dropping it stops the calls"]
pub struct EarlyStart<T = Reply> {
    conversation: Conversation,
    format: Format,
    pausable: bool,
    limit: Arc<Limit>,
    /// The first calls of the turn, up to one that has to wait.
    calls: Vec<Streamed>,
    /// A call has come that has to wait, and so do all after it.
    is_closed: bool,
    /// Stopped, but their ends may not have been reported yet.
    dropped: Vec<Running>,
    answer: PhantomData<fn() -> T>,
}

struct Streamed {
    call: ToolCall,
    nesting: Nesting,
    running: Option<Running>,
}

impl EarlyStart {
    pub(super) fn new(conversation: Conversation, format: Format) -> Self {
        Self {
            limit: Limit::concurrency(conversation.0.settings().limits.batch_concurrency),
            conversation,
            format,
            pausable: false,
            calls: Vec::new(),
            is_closed: false,
            dropped: Vec::new(),
            answer: PhantomData,
        }
    }

    /// Answers as [`Conversation::answer_or_pause`] does. Ask for it before the first delta, since
    /// calls that have begun must start again at the turn's end.
    pub fn pausable(mut self) -> EarlyStart<Outcome<Reply>> {
        self.clear();
        EarlyStart {
            conversation: self.conversation,
            format: self.format,
            pausable: true,
            limit: self.limit,
            calls: self.calls,
            is_closed: self.is_closed,
            dropped: self.dropped,
            answer: PhantomData,
        }
    }

    /// Runs the rest of the turn's calls, and renders a result for each.
    pub async fn answer(self, turn: Turn) -> Reply {
        self.hand_over(&turn).await.answer(turn).await
    }
}

impl EarlyStart<Outcome<Reply>> {
    /// Runs the rest of the turn's calls, and renders a result for each, or pauses.
    pub async fn answer(self, turn: Turn) -> Outcome<Reply> {
        self.hand_over(&turn).await.answer_or_pause(turn).await
    }
}

impl<T> EarlyStart<T> {
    /// Takes the response's next delta, and starts the call that it completes.
    pub fn push(&mut self, delta: &Delta) {
        match delta {
            Delta::Call { index, id, name } if !self.is_closed => {
                let is_next = *index == self.calls.len()
                    && *index < self.conversation.0.settings().limits.batch_calls;
                let is_new = |id: &&String| self.calls.iter().all(|other| other.call.id() != *id);
                let spec = catalog::find(&self.conversation, name);
                match id.as_ref().filter(is_new) {
                    Some(id) if is_next && spec.is_some_and(|spec| may_start_early(&spec)) => {
                        self.calls.push(Streamed {
                            call: ToolCall::new(name, "").with_id(id),
                            nesting: Nesting::default(),
                            running: None,
                        })
                    }
                    _ => self.is_closed = true,
                }
            }
            Delta::Arguments { index, text } => {
                let Some(streamed) = self.calls.get_mut(*index) else {
                    return;
                };
                streamed.call.arguments.push_str(text);
                if streamed.nesting.closes_in(text) {
                    let call = streamed.call.clone();
                    self.calls[*index].running = self.start(call);
                }
            }
            _ => {}
        }
    }

    /// Drops the calls so far, when the request is to be sent again.
    pub fn clear(&mut self) {
        for running in self.calls.drain(..).filter_map(|call| call.running) {
            running.task.abort();
            self.dropped.push(running);
        }
        self.is_closed = false;
    }

    /// Drops the calls, and waits until their ends have been reported to listeners.
    pub async fn discard(mut self) {
        self.clear();
        for mut running in self.dropped {
            _ = (&mut running.task).await;
        }
    }

    /// A conversation whose next batch takes over those calls that the turn still means.
    async fn hand_over(mut self, turn: &Turn) -> Conversation {
        let meant = self.conversation.calls(turn);
        let kept = self.calls.iter_mut().zip(&meant).map(|(streamed, call)| {
            streamed
                .running
                .take_if(|running| is_same(&running.call, call))
        });
        let started = Started {
            calls: kept.collect(),
            limit: Some(self.limit.clone()),
        };
        let mut chat = self.conversation.clone();
        self.discard().await;
        // Not `with_value`, which would have the tools customized anew.
        let identity = Arc::make_mut(&mut Arc::make_mut(&mut chat.0).identity);
        identity.values.insert(Handover(started.into()));
        chat
    }

    fn start(&self, call: ToolCall) -> Option<Running> {
        Json::parse(call.arguments()).ok()?;
        let turn = Turn::of_call(&self.format, call);
        let call = self.conversation.calls(&turn).pop()?;
        let (conversation, own) = (self.conversation.clone(), call.clone());
        let need = Need {
            limit: self.limit.clone(),
            permits: 1,
        };
        let pause = self.pausable.then(|| {
            let key = Key::new(&conversation.0, own.name(), own.arguments(), Some(&own));
            PauseSlot::new(key, Arrival::First, None, None)
        });
        let run = async move {
            let mut request = Request::of(&own);
            (request.batch_need, request.pause) = (Some(&need), pause.as_ref());
            let result = call::run(&conversation.0.manager, Some(&conversation), request).await;
            (result, pause.and_then(|slot| slot.held.into_inner()))
        };
        let task = Handle::try_current().ok()?.spawn(run.in_current_span());
        Some(Running { call, task })
    }
}

/// Whether dropping a call leaves no trace, and troubles nobody.
fn may_start_early(spec: &ToolSpec) -> bool {
    let policy = &spec.policy;
    let mut inputs = spec.signature.inputs.iter();
    policy.read_only
        && !(spec.is_sequential() || spec.is_builtin() || policy.external || policy.confirm)
        && !spec.is_background()
        && policy.grant.is_none()
        && !inputs.any(|input| matches!(input.source, InputSource::Ask { .. }))
}

/// Some APIs hold arguments as an object, which loses their spacing.
fn is_same(early: &ToolCall, meant: &ToolCall) -> bool {
    let parsed = |call: &ToolCall| Json::parse(call.arguments()).ok();
    meant.cut_off().is_none()
        && (early.id(), early.name(), early.null_is_absent)
            == (meant.id(), meant.name(), meant.null_is_absent)
        && parsed(early).is_some_and(|early| Some(early) == parsed(meant))
}

/// Follows JSON text piece by piece, so that it is parsed only once.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    has_closed: bool,
}

impl Nesting {
    /// Whether the first object ends in this piece.
    fn closes_in(&mut self, text: &str) -> bool {
        let was_closed = self.has_closed;
        for byte in text.bytes() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.is_escaped = self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => {
                    self.depth = self.depth.saturating_sub(1);
                    self.has_closed |= self.depth == 0;
                }
                _ => {}
            }
        }
        self.has_closed && !was_closed
    }
}

impl<T> fmt::Debug for EarlyStart<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let started = self.calls.iter().filter(|call| call.running.is_some());
        f.debug_struct("EarlyStart")
            .field("started", &started.count())
            .finish_non_exhaustive()
    }
}
