//! Questions that a running tool asks in revision 2026-07-28, where asking ends the request.
//!
//! Such a call cannot be stored, so it goes on waiting in this process, and the answer must come back here.

use std::collections::HashMap;
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::CallToolRequestParams;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::elicitation::{ANSWER, Step, no_result};
use super::form::Form;
use super::shutdown::Shutdown;
use super::{Server, pause};
use crate::guard::{Answer, Question};
use crate::panics::lock;
use crate::store::secret_id;
use crate::{Cancellation, Conversation, ToolCall};

/// Tells these handles from those of stored calls.
const PREFIX: &str = "running-";

type Asked = (Question, oneshot::Sender<Answer>);

pub(super) struct OpenQuestions {
    /// The calls that wait for an answer, by handle.
    waiting: Mutex<HashMap<String, Waiting>>,
    lifetime: Duration,
    per_caller: usize,
    running: TaskTracker,
    closing: Cancellation,
}

struct Waiting {
    call: Running,
    asked: Asked,
    since: Instant,
}

struct Running {
    task: JoinHandle<Result<Step, ErrorData>>,
    questions: mpsc::UnboundedReceiver<Asked>,
    stop: Cancellation,
    caller: Option<String>,
    name: String,
}

pub(super) async fn run(
    shared: &OpenQuestions,
    chat: Conversation,
    call: ToolCall,
    request: CallToolRequestParams,
) -> Result<Step, ErrorData> {
    if let Some(handle) = request
        .request_state
        .as_deref()
        .filter(|state| state.starts_with(PREFIX))
    {
        return resume(shared, &chat, handle, &request).await;
    }
    let lifetime = shared.lifetime;
    // The manager pauses such a tool and runs it again, which any process can do.
    let spec = chat.manager().get(call.name());
    if !chat.has_asker() && spec.is_some_and(|spec| spec.is_idempotent() && !spec.is_remote()) {
        return pause::run(&chat, call, request, lifetime).await;
    }

    let ((sender, mut questions), closing) = (mpsc::unbounded_channel(), shared.closing.clone());
    let chat = chat.with_asker(move |question: Question| {
        let ((reply, answer), closing) = (oneshot::channel(), closing.clone());
        _ = sender.send((question, reply));
        async move {
            let answer = closing
                .run_until_cancelled(answer)
                .await
                .and_then(Result::ok);
            Ok(answer
                .unwrap_or_else(|| Answer::decline("the server could not wait for the answer.")))
        }
    });
    let (stop, caller) = (
        chat.cancellation().clone(),
        chat.caller().map(str::to_owned),
    );
    let name = call.name().to_owned();
    let mut work = Box::pin(async move { pause::run(&chat, call, request, lifetime).await });
    let asked = tokio::select! {
        biased;
        step = &mut work => return step,
        Some(asked) = questions.recv() => asked,
    };
    let task = shared.running.spawn(work);
    let call = Running {
        task,
        questions,
        stop: stop.clone(),
        caller,
        name,
    };
    follow(shared, call, Some(asked), &stop).await
}

async fn resume(
    shared: &OpenQuestions,
    chat: &Conversation,
    handle: &str,
    request: &CallToolRequestParams,
) -> Result<Step, ErrorData> {
    let (call, reply, answer) = {
        let mut open = lock(&shared.waiting);
        let is_own = |it: &&Waiting| {
            it.call.caller.as_deref() == chat.caller() && it.call.name == request.name
        };
        let (question, _) = &open.get(handle).filter(is_own).ok_or_else(gone)?.asked;
        let result = request
            .input_responses
            .as_ref()
            .and_then(|results| results.get(ANSWER));
        let Some(answer) = result.and_then(|result| Form::new(question.form()).answer(result))
        else {
            return ask(question, handle);
        };
        let Waiting { call, asked, .. } = open.remove(handle).ok_or_else(gone)?;
        (call, asked.1, answer)
    };
    _ = reply.send(answer);
    follow(shared, call, None, chat.cancellation()).await
}

/// Waits for the call's next question or its end. `cancelled` is the present request's signal.
async fn follow(
    shared: &OpenQuestions,
    mut call: Running,
    mut asked: Option<Asked>,
    cancelled: &Cancellation,
) -> Result<Step, ErrorData> {
    loop {
        // A question that there is no room for is dropped, which declines it.
        if let (Some(asked), Ok(id)) = (asked, secret_id()) {
            let (handle, mut open) = (format!("{PREFIX}{id}"), lock(&shared.waiting));
            open.retain(|_, waiting| waiting.since.elapsed() < shared.lifetime);
            let own = open
                .values()
                .filter(|it| it.call.caller == call.caller)
                .count();
            if own < shared.per_caller {
                let (step, since) = (ask(&asked.0, &handle)?, Instant::now());
                open.insert(handle, Waiting { call, asked, since });
                return Ok(step);
            }
        }
        asked = tokio::select! {
            biased;
            step = &mut call.task => return step.unwrap_or_else(|_| Err(no_result())),
            () = cancelled.cancelled(), if !call.stop.is_cancelled() => {
                call.stop.cancel();
                None
            }
            Some(asked) = call.questions.recv() => Some(asked),
        };
    }
}

fn ask(question: &Question, handle: &str) -> Result<Step, ErrorData> {
    let prompt = Form::new(question.form()).prompt(question.text(), question.problem());
    Step::ask(ANSWER, prompt, handle)
}

fn gone() -> ErrorData {
    let message = "this requestState has expired, was used already, or is another process's; \
                   the call had started, and may have taken effect";
    ErrorData::invalid_params(message, None)
}

impl OpenQuestions {
    pub(super) fn new(server: &Server, shutdown: &Shutdown) -> Self {
        Self {
            waiting: Mutex::default(),
            lifetime: server.approval_lifetime,
            per_caller: server.max_open_questions,
            running: shutdown.running.clone(),
            closing: shutdown.closing.clone(),
        }
    }
}

impl fmt::Debug for OpenQuestions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenQuestions").finish_non_exhaustive()
    }
}
