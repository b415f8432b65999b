//! The `call` and `respond` commands, which run tools.

use std::error::Error;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::arguments::Approval;
use super::output::{Exit, Failure, Output, note};
use crate::format::{FormatError, refuse_stream};
use crate::guard::{ApprovalRequest, Decision, TerminalApprover};
use crate::json::Json;
use crate::{Conversation, ErrorKind, Format, ToolResult, Turn};

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    status: &'static str,
    is_error: bool,
    error_kind: Option<&'static str>,
    text: &'a str,
    /// The whole output if it is JSON, with every digit.
    value: Option<Box<RawValue>>,
    media: Vec<Value>,
    repairs: Vec<String>,
    attempts: u32,
}

pub(super) async fn call(
    chat: Conversation,
    name: &str,
    mut arguments: String,
    approval: Approval,
    output: Output,
) -> Result<Exit, Failure> {
    if arguments == "-" {
        arguments = read(None).await?;
    }
    let unattended = !approval.yes && !io::stdin().is_terminal();
    // A job would end with this process.
    let chat = with_approver(chat, approval).with_job_wait(None);
    let result = interruptible(&chat, chat.call(name, &arguments)).await;
    if output.json {
        output.value(&Called::from(&result))?;
    } else {
        output.text(result.text())?;
        for media in result.media().iter().chain(result.user_files()) {
            note(format_args!(
                "[{}, {} bytes: --json prints it]",
                media.media_type(),
                media.bytes().len()
            ));
        }
        // The model is spared the cause, but the person here needs it.
        let cause = result
            .error()
            .and_then(|error| error.source())
            .map(|cause| causes(cause));
        if let Some(cause) = cause.filter(|cause| !result.text().contains(cause)) {
            note(format_args!("cause: {cause}"));
        }
        if unattended && result.error_kind() == Some(ErrorKind::Denied) {
            note("There is no terminal to ask at; --yes approves the call.");
        }
    }
    Ok(exit(&chat, &[result]))
}

pub(super) async fn respond(
    chat: Conversation,
    format: Format,
    file: Option<PathBuf>,
    approval: Approval,
    output: Output,
) -> Result<Exit, Failure> {
    let body = read(file.filter(|file| file != Path::new("-"))).await?;
    let chat = with_approver(chat, approval).with_job_wait(None);
    let turn = parse(&format, &body).map_err(Failure::usage)?;
    let reply = interruptible(&chat, chat.answer(turn)).await;
    output.value(&reply)?;
    Ok(exit(&chat, reply.results()))
}

/// Reads a whole response, or a saved stream.
fn parse(format: &Format, body: &str) -> Result<Turn, FormatError> {
    if refuse_stream(body).is_ok() {
        return format.parse(body);
    }
    let mut assembler = format.assembler()?;
    assembler.push(body)?;
    assembler.finish()
}

impl<'a> From<&'a ToolResult> for Called<'a> {
    fn from(result: &'a ToolResult) -> Self {
        let json = result.output().filter(|output| output.is_json());
        let compact = json.and_then(|output| Json::parse(output.as_str()).ok());
        let media = result.media().iter().chain(result.user_files());
        Self {
            name: result.name(),
            status: result.status().as_str(),
            is_error: result.is_error(),
            error_kind: result.error_kind().map(ErrorKind::as_str),
            text: result.text(),
            value: compact.and_then(|json| RawValue::from_string(json.to_string()).ok()),
            media: media
                .map(|it| json!({"media_type": it.media_type(), "name": it.name(), "base64": it.to_base64()}))
                .collect(),
            repairs: result.repairs().iter().map(ToString::to_string).collect(),
            attempts: result.attempts(),
        }
    }
}

/// The whole chain, since a driver's own words may be just "db error".
fn causes(first: &dyn Error) -> String {
    let mut text = first.to_string();
    for cause in std::iter::successors(first.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text += &format!(": {cause}");
        }
    }
    text
}

/// With no terminal and no `--yes`, the manager's own approver stays.
fn with_approver(chat: Conversation, approval: Approval) -> Conversation {
    let chat = if io::stdin().is_terminal() {
        chat.with_asker(TerminalApprover::new())
    } else {
        chat
    };
    if approval.yes {
        chat.with_approver(|_: ApprovalRequest| async { Ok(Decision::approve()) })
    } else if io::stdin().is_terminal() {
        chat.with_approver(TerminalApprover::new())
    } else {
        chat
    }
}

/// Ctrl-C cancels the calls, so that they still get their results and the program can clean up.
async fn interruptible<T>(chat: &Conversation, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    tokio::select! {
        biased;
        () = super::interrupted() => chat.cancellation().cancel(),
        outcome = &mut work => return outcome,
    }
    work.await
}

fn exit(chat: &Conversation, results: &[ToolResult]) -> Exit {
    if chat.cancellation().is_cancelled() {
        Exit::Interrupted
    } else {
        Exit::negative_if(results.iter().any(ToolResult::is_error))
    }
}

/// A file, or standard input. Once a program has listened for Ctrl-C, that no longer ends a read by itself.
async fn read(file: Option<PathBuf>) -> Result<String, Failure> {
    let (sender, text) = tokio::sync::oneshot::channel();
    // A runtime would wait for a blocking task of its own.
    std::thread::Builder::new()
        .spawn(move || _ = sender.send(read_blocking(file.as_deref())))
        .map_err(Failure::setup)?;
    tokio::select! {
        biased;
        () = super::interrupted() => Err(Failure(Exit::Interrupted, "interrupted".into())),
        text = text => text.map_err(Failure::setup)?,
    }
}

fn read_blocking(file: Option<&Path>) -> Result<String, Failure> {
    let text = match file {
        Some(file) => super::read_text(file),
        None => crate::input::read(io::stdin()),
    };
    let source = file.unwrap_or(Path::new("standard input")).display();
    text.map_err(|cause| Failure::usage(format_args!("cannot read {source}: {cause}")))
}
