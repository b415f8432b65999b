//! Background tools: handles, the built-in tool, limits, and the stages around a job.

mod providers;
mod replicas;
mod runner;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tooldef::compress::Level;
use tooldef::contract::Contract;
use tooldef::event::EventKind;
use tooldef::guard::{Decision, Redactor, Verdict};
use tooldef::{
    Answers, Context, Conversation, ErrorKind, Format, Limits, Media, Progress, Status, ToolCall,
    ToolError, ToolManager, ToolManagerBuilder, ToolOutput, ToolResult, View, tool,
};

use super::support::*;

/// Export the orders.
#[tool(register = false, background)]
async fn export(
    seconds: u64,
    #[arg(default = "orders.csv")] file: &str,
    #[state] log: &Log,
    #[context] ctx: &Context,
) -> Result<String, ToolError> {
    log.push(ctx.idempotency_key());
    ctx.progress(Progress::new(1).with_total(2).with_message(file));
    sleep(Duration::from_secs(seconds)).await;
    match file {
        "" => Err(ToolError::new("No such folder.")),
        _ => Ok(file.to_owned()),
    }
}

/// A builder with `export`, and the key of each run.
fn office() -> (ToolManagerBuilder, Log) {
    let log = Log::default();
    let builder = ToolManager::builder().tool(ExportTool);
    (builder.state(log.clone()), log)
}

fn ada(builder: ToolManagerBuilder) -> Conversation {
    let chat = builder.build().unwrap().conversation();
    chat.with_caller("ada").with_id("t1")
}

fn seconds(seconds: u64) -> String {
    json!({"seconds": seconds}).to_string()
}

/// The handle of a new export.
async fn start(chat: &Conversation, arguments: &str) -> String {
    let result = chat.call("export", arguments).await;
    assert_eq!(result.status(), Status::Running, "{}", result.text());
    result.job_handle().unwrap().to_owned()
}

async fn wait_tool(chat: &Conversation, arguments: Value) -> ToolResult {
    chat.call("wait_for_job", &arguments.to_string()).await
}

async fn end_of(chat: &Conversation, handle: &str) -> ToolResult {
    let job = chat.wait_for_job(handle, 48 * HOUR).await.unwrap();
    job.unwrap().into_result().unwrap()
}

fn offered(chat: &Conversation) -> Vec<String> {
    let specs = chat.offered().unwrap();
    specs.iter().map(|spec| spec.name().to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_quick_call_answers_and_leaves_no_job() {
    let chat = ada(office().0);
    let result = chat.call("export", &seconds(2)).await;
    assert_eq!((result.text(), result.job_handle()), ("orders.csv", None));
    assert!(chat.jobs().await.unwrap().is_empty() && chat.open_jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_gives_a_handle_that_the_model_waits_for() {
    let (chat, began) = (ada(office().0), Instant::now());
    let started = chat.call("export", &seconds(80)).await;
    let handle = started.job_handle().unwrap();
    assert_eq!(began.elapsed(), 3 * SECOND);
    assert!(!started.is_error() && started.output().is_none());
    assert!(started.clone().into_result().is_err());
    assert_says(&started, handle);
    assert_eq!(chat.open_jobs(), [handle]);

    let look = wait_tool(&chat, json!({"handle": handle, "timeout_seconds": 1e30})).await;
    assert_says(&look, "is still running, at 1 of 2: orders.csv.");
    assert_eq!(began.elapsed(), 48 * SECOND);

    // The manager's usual timeout of a minute is not a background tool's.
    for _ in 0..2 {
        let read = wait_tool(&chat, json!({"handle": handle})).await;
        assert_eq!((read.text(), began.elapsed()), ("orders.csv", 80 * SECOND));
    }
    assert!(chat.open_jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn without_a_handle_the_tool_waits_for_the_first_and_lists_all() {
    let chat = ada(office().0);
    assert_says(&wait_tool(&chat, json!({})).await, "No job");
    let slow = start(&chat, &seconds(900)).await;
    let quick = start(&chat, &seconds(9)).await;
    let list = wait_tool(&chat, json!({})).await;
    assert_says(&list, &format!("{slow} (`export`) is still running"));
    assert_says(&list, &format!("{quick} (`export`) has ended"));
    assert!(wait_tool(&chat, json!({"cancel": true})).await.is_error());
}

#[tokio::test(start_paused = true)]
async fn a_failure_a_panic_and_a_cancellation_are_told_as_such() {
    let crash = dynamic("crash", |_, _| async {
        sleep(9 * SECOND).await;
        panic!("late")
    });
    let crash = crash.map_spec(|spec| spec.with_background(true));
    let chat = ada(office().0.tool(crash));
    let handle = start(&chat, r#"{"seconds":9,"file":""}"#).await;
    let read = wait_tool(&chat, json!({"handle": handle})).await;
    assert_eq!(
        (read.status(), read.text()),
        (Status::Failed, "No such folder.")
    );

    let started = chat.call("crash", "{}").await;
    let crashed = end_of(&chat, started.job_handle().unwrap()).await;
    assert_ended(&crashed, Status::Interrupted, ErrorKind::Panicked);

    let handle = start(&chat, &seconds(900)).await;
    let read = wait_tool(&chat, json!({"handle": handle, "cancel": true})).await;
    assert_says(&read, "cancelled while it ran. It may have taken effect");
    let ended = end_of(&chat, &handle).await;
    assert_eq!(read.text(), ended.text());
    for result in [&read, &ended] {
        assert_ended(result, Status::Interrupted, ErrorKind::Cancelled);
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_cancelled_before_its_start_never_runs() {
    let (builder, log) = office();
    let chat = ada(builder).with_job_wait(Duration::ZERO);
    let handle = start(&chat, &seconds(0)).await;
    assert!(
        chat.cancel_job(&handle)
            .await
            .unwrap()
            .unwrap()
            .is_cancelled()
    );
    assert_refused(&end_of(&chat, &handle).await, ErrorKind::Cancelled);
    assert!(log.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_call_stops_its_job_only_until_the_handle_is_out() {
    let chat = ada(office().0);
    let slow = seconds(9);
    assert!(timeout(SECOND, chat.call("export", &slow)).await.is_err());
    let dropped = &chat.jobs().await.unwrap()[0];
    let ended = end_of(&chat, dropped.handle()).await;
    assert_ended(&ended, Status::Interrupted, ErrorKind::Cancelled);

    let turn = chat.clone().with_cancellation(chat.cancellation().child());
    let handle = start(&turn, &slow).await;
    let (cancelled, ()) = tokio::join!(turn.call("export", &slow), async {
        sleep(SECOND).await;
        turn.cancellation().cancel();
    });
    assert_ended(&cancelled, Status::Interrupted, ErrorKind::Cancelled);
    assert_eq!(end_of(&chat, &handle).await.text(), "orders.csv");
}

#[tokio::test(start_paused = true)]
async fn a_handle_is_its_callers_alone() {
    let chat = ada(office().0);
    let handle = start(&chat, &seconds(9)).await;
    let anybody = chat.manager().conversation();
    for other in [anybody.clone().with_caller("bob"), anybody.clone()] {
        assert!(other.job(&handle).await.unwrap().is_none());
        assert!(other.jobs().await.unwrap().is_empty());
        let cancel = wait_tool(&other, json!({"handle": handle, "cancel": true})).await;
        assert_says(&cancel, "no job with this handle");
    }
    assert_eq!(end_of(&chat, &handle).await.text(), "orders.csv");

    start(&anybody, &seconds(9)).await;
    assert_eq!(anybody.jobs().await.unwrap().len(), 1);
    let stranger = chat.manager().conversation();
    assert!(stranger.jobs().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn approval_comes_first_and_an_edit_is_told_with_the_result() {
    let (builder, log) = office();
    let chat = ada(builder.configure("export", |spec| spec.with_confirmation(true)));
    assert_refused(&chat.call("export", &seconds(9)).await, ErrorKind::Denied);
    let call = ToolCall::new("export", seconds(9)).with_id("c1");
    let state = paused(chat.call_batch_or_pause([call]).await);
    assert!(log.is_empty() && chat.jobs().await.unwrap().is_empty());

    let answers = Answers::new().decide("c1", Decision::edit(seconds(8)));
    let results = finished(chat.resume(&state, answers).await.unwrap());
    let ended = end_of(&chat, results[0].job_handle().unwrap()).await;
    assert_eq!(ended.text(), changed("orders.csv", r#"{"seconds":8}"#));
}

#[tokio::test(start_paused = true)]
async fn a_handle_survives_the_pause_of_its_batch() {
    let pay = named("pay").map_spec(|spec| spec.with_confirmation(true));
    let chat = ada(office().0.tool(pay));
    let body = response("r1", &[("c1", "export", &seconds(9)), ("c2", "pay", "{}")]);
    let state = stored(&paused(
        chat.respond_or_pause(Format::OPENAI, &body).await.unwrap(),
    ));

    let later = chat.manager().conversation().with_caller("ada");
    let answers = Answers::new().decide("c2", Decision::approve());
    let reply = finished(
        later
            .resume_reply(Format::OPENAI, &state, answers)
            .await
            .unwrap(),
    );
    assert_eq!(reply.results()[0].status(), Status::Running);
    assert_eq!(later.open_jobs(), chat.open_jobs());
}

#[tokio::test(start_paused = true)]
async fn a_result_is_guarded_and_redacted_before_it_is_stored() {
    let builder = office().0.redact(Redactor::new().secret("hunter2hunter2"));
    let chat = ada(builder.after(|call, result| async move {
        Ok(
            match call.name() == "export" && result.text() == "private" {
                true => Verdict::block("Private."),
                false => Verdict::pass(),
            },
        )
    }));
    let handle = start(&chat, r#"{"seconds":9,"file":"private"}"#).await;
    let read = wait_tool(&chat, json!({"handle": handle})).await;
    assert_eq!(
        read.text(),
        "The tool ran, but its result was withheld: Private."
    );

    let handle = start(&chat, r#"{"seconds":9,"file":"hunter2hunter2"}"#).await;
    for _ in ["running", "ended"] {
        sleep(4 * SECOND).await;
        let key = format!("job:c3:ada:{handle}");
        let record = chat.manager().store().get(&key).await.unwrap().unwrap();
        let record = String::from_utf8(record).unwrap();
        assert!(
            record.contains("[redacted]") && !record.contains("hunter2"),
            "{record}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_result_is_compressed_and_can_be_recovered() {
    let builder = office().0.compression(Level::Aggressive);
    let chat = ada(builder.compression_budget(512));
    let file = "orders ".repeat(500);
    let handle = start(&chat, &json!({"seconds": 9, "file": file}).to_string()).await;
    sleep(2 * HOUR).await;
    let read = wait_tool(&chat, json!({"handle": handle})).await;
    assert!(read.text().len() <= 512);
    let original = &read.text().split_once("with the handle ").unwrap().1[..32];
    let arguments = json!({"handle": original}).to_string();
    assert_says(&chat.call("read_result", &arguments).await, "[Page 1 of");
    assert_eq!(end_of(&chat, &handle).await.value().unwrap(), file);
}

/// Draw a chart.
#[tool(register = false, background)]
async fn chart(bytes: usize) -> ToolOutput {
    ToolOutput::text("Sales.").with_media(Media::new("image/png", vec![7; bytes]))
}

#[tokio::test(start_paused = true)]
async fn media_is_kept_up_to_the_limit_and_its_loss_is_marked() {
    let builder = ToolManager::builder().tool(ChartTool);
    let chat = ada(builder.limits(Limits::new().job_result_bytes(1000)));
    let chat = chat.with_job_wait(Duration::ZERO);
    for (bytes, kept) in [(10, 1), (2000, 0)] {
        let started = chat
            .call("chart", &json!({"bytes": bytes}).to_string())
            .await;
        let read = wait_tool(&chat, json!({"handle": started.job_handle()})).await;
        assert_eq!(read.media().len(), kept);
        assert_eq!(read.text().contains("more than could be stored"), kept == 0);
    }
}

#[tokio::test(start_paused = true)]
async fn listeners_get_one_end_and_it_is_the_jobs() {
    let (chat, mut events) = ada(office().0).with_events();
    let handle = start(&chat, r#"{"seconds":"9"}"#).await;
    let mut kinds = Vec::new();
    let end = loop {
        let event = events.next().await.unwrap();
        match event.kind() {
            EventKind::Start => kinds.push("start".to_owned()),
            EventKind::Progress(progress) => kinds.push(progress.to_string()),
            EventKind::Background { handle, .. } => kinds.push(handle.clone()),
            _ => break event.result().unwrap().clone(),
        }
    };
    assert_eq!(kinds, ["start", "1 of 2: orders.csv", &handle]);
    assert_eq!((end.text(), end.repairs().len()), ("orders.csv", 1));

    _ = chat.call("export", &seconds(1)).await;
    sleep(HOUR).await;
    let rest = std::iter::from_fn(|| events.try_next());
    assert_eq!(rest.filter(|event| event.result().is_some()).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn jobs_are_limited_in_number() {
    let (builder, log) = office();
    let chat = ada(builder.limits(Limits::new().jobs(3).caller_jobs(2)));
    let (bob, slow) = (chat.clone().with_caller("bob"), seconds(900));
    let first = start(&chat, &slow).await;
    start(&chat, &slow).await;
    assert_says(&chat.call("export", &slow).await, "at most 2 of your");
    start(&bob, &slow).await;
    assert_refused(&bob.call("export", &slow).await, ErrorKind::LimitExceeded);
    assert_eq!(log.take().len(), 3);
    _ = end_of(&chat, &first).await;
    start(&chat, &slow).await;
}

#[tokio::test(start_paused = true)]
async fn a_job_runs_out_of_time_and_then_expires() {
    let builder = office()
        .0
        .configure("export", |spec| spec.with_timeout(None));
    let chat = ada(builder.limits(Limits::new().job_timeout(60 * SECOND).job_retention(HOUR)));
    let handle = start(&chat, &seconds(900)).await;
    let ended = end_of(&chat, &handle).await;
    assert_ended(&ended, Status::Interrupted, ErrorKind::TimedOut);
    assert_says(&ended, "limit of 60s");
    sleep(HOUR + SECOND).await;
    assert!(chat.job(&handle).await.unwrap().is_none());
    let news = chat.next_job_reply(Format::OPENAI).await.unwrap().unwrap();
    assert!(news.to_string().contains("has expired") && chat.open_jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_wait_needs_no_permit() {
    let chat = ada(office().0.limits(Limits::new().concurrency(1)));
    let handle = start(&chat, &seconds(90_000)).await;
    let read = wait_tool(&chat, json!({"handle": handle, "cancel": true})).await;
    assert_says(&read, "cancelled while it ran");
}

#[tokio::test(start_paused = true)]
async fn code_gets_the_output_and_never_a_handle() {
    let outer = dynamic("outer", |_, ctx| async move {
        Ok(ctx.call("export", &seconds(9)).await.text().to_owned())
    });
    let chat = ada(office().0.tool(outer));
    assert_eq!(chat.call("outer", "{}").await.text(), "orders.csv");
    let file = "typed.csv".to_owned();
    let typed = chat.call_typed(ExportArgs { seconds: 9, file }).await;
    assert_eq!(typed.unwrap(), "typed.csv");
}

#[tokio::test(start_paused = true)]
async fn a_model_that_cannot_wait_gets_no_handle() {
    let chat = ada(office().0);
    let denied = chat.view(View::new().deny(["wait_for_job"])).unwrap();
    let taken = ada(office().0.tool(named("wait_for_job")));
    assert_eq!(
        taken.call("wait_for_job", "{}").await.text(),
        "wait_for_job"
    );
    let patient = chat.with_job_wait(None);
    assert_eq!(offered(&patient), ["export"]);
    for chat in [&denied, &taken, &patient] {
        assert_eq!(chat.call("export", &seconds(9)).await.text(), "orders.csv");
    }
    let started = denied
        .with_job_wait(SECOND)
        .call("export", &seconds(9))
        .await;
    assert!(started.job_handle().is_some() && !started.text().contains("wait_for_job"));
}

#[test]
fn the_wait_tool_comes_and_goes_with_background_tools() {
    let chat = ada(ToolManager::builder().tool(named("plain")));
    let tools = chat.manager();
    let before = Contract::of(tools);
    let slow = named("plain").map_spec(|spec| spec.with_background(true));
    tools
        .update(["plain"], vec![tooldef::Tool::into_any(slow)])
        .unwrap();
    assert_eq!(offered(&chat), ["plain", "wait_for_job"]);
    assert!(offered(&chat.view(View::new().deny(["plain"])).unwrap()).is_empty());
    for format in Format::all() {
        assert_eq!(chat.definitions(format).unwrap().len(), 2);
    }

    let after: Contract = Contract::of(tools).to_string().parse().unwrap();
    let changes = after.changes_since(&before);
    let mut breaking = changes.iter().filter(|change| change.is_breaking());
    assert!(breaking.any(|change| change.to_string().contains("gained `background`")));

    tools.remove("plain");
    assert!(tools.list().is_empty());
}

#[test]
fn what_cannot_work_fails_the_build() {
    let fault = |builder: ToolManagerBuilder| builder.build().unwrap_err().to_string();
    let sequential = office()
        .0
        .configure("export", |spec| spec.with_sequential(true));
    assert!(fault(sequential).contains("also be sequential"));
    assert!(fault(office().0.store(BrokenStore::Failing)).contains("Store::claim"));
    assert!(fault(office().0.limits(Limits::new().jobs(0))).contains("`jobs`"));
}
