//! Auto traits follow from private fields and function bodies, so any change there could take one
//! from the API. These tests fail by not compiling.

use std::error::Error;
use std::fmt::Debug;
use std::time::Duration;

use tooldef::model::Model;
use tooldef::*;

fn shareable<T: Send + Sync + Debug>() {}
fn error<T: Error + Send + Sync + 'static>() {}

/// Takes a closure, so that there need be no value to start the future with.
fn spawnable<T, F: Future + Send + 'static>(_: impl FnOnce(T) -> F) {}

/// Names `check::<T>` for each type of a module.
macro_rules! each {
    ($check:ident, $module:ident: $($name:ident)+) => { $($check::<$module::$name>();)+ };
}

#[test]
fn types_are_send_sync_and_debug() {
    each!(shareable, tooldef:
        Answers AnyTool Arguments Cancellation Context Conversation DynamicTool EarlyStart Fault Limits Media Offer
        Paused PendingCall Progress Rate Repair RetryPolicy Schema SearchHit Selection TextIndex
        ToolCall ToolError ToolManager ToolManagerBuilder ToolOutput ToolResult ToolSpec UnfinishedCall View);
    shareable::<Outcome<Reply>>();
    shareable::<Patch<u8>>();
    shareable::<Summarized<u8>>();
    each!(shareable, contract: Change Changes Contract);
    each!(shareable, format:
        Assembler Change Definition Definitions Delta Format Reply Report ToolChoice Turn Usage);
    each!(shareable, guard:
        Answer ApprovalRequest CheckedCall Decision Grant Grants Next Question Redactor
        TerminalApprover Verdict);
    each!(shareable, event: Console Event EventKind Events);
    each!(shareable, job: Dispatch Job JobOutcome JobRequest);
    each!(shareable, model: AnyModel History Request ScriptedModel Update);
    each!(shareable, store: Claim MemoryStore);
    each!(shareable, testing: Exercise Finding Findings Recorder ScriptedApprover);
    #[cfg(feature = "redis")]
    each!(shareable, store: RedisStore);
    #[cfg(feature = "databases")]
    each!(shareable, store: PostgresStore SqliteStore);
}

#[test]
fn errors_can_be_boxed_and_sent() {
    each!(error, tooldef: CallError Denied FormatError ResumeError SchemaError SetupError);
    each!(error, compress: ExpandError);
    each!(error, contract: ContractError);
    each!(error, model: ModelError);
    each!(error, store: StoreError);
}

/// Gets the weather.
#[tool(register = false)]
async fn weather(city: &str) -> String {
    city.to_owned()
}

#[test]
fn futures_can_be_spawned() {
    spawnable(|(chat, job): (Conversation, job::JobRequest)| async move {
        let _ = chat.job("").await;
        let _ = chat.cancel_job("").await;
        let _ = chat.jobs().await;
        let _ = chat.next_job_reply(Format::OPENAI).await;
        let _ = chat.run_job(&job).await;
    });
    macro_rules! calls_of {
        ($owner:ty) => {
            spawnable(|(tools, turn): ($owner, Turn)| async move {
                let _ = tools.call("", "").await;
                let _ = tools.call_batch(turn.calls().iter().cloned()).await;
                let _: Result<String, _> = tools.call_typed(WeatherArgs { city: "".into() }).await;
                let _ = tools.respond(Format::OPENAI, "").await;
                let _ = tools.answer(turn).await;
                let _ = tools.search("", 1).await;
                let _ = tools.select("", None).await;
                let _ = tools.unfinished_calls().await;
            })
        };
    }
    calls_of!(ToolManager);
    calls_of!(Conversation);
    spawnable(|(chat, paused): (Conversation, Paused)| async move {
        let _ = chat.respond_or_pause(Format::OPENAI, "").await;
        let _ = chat.call_batch_or_pause([]).await;
        let _ = chat.resume(&paused, Answers::new()).await;
        let _ = (chat.resume_reply(Format::OPENAI, &paused, Answers::new())).await;
        let _ = chat.abandon_reply(Format::OPENAI, &paused).await;
        let _ = chat.dry_run("", "").await;
        for call in paused.pending() {
            let _ = chat.grants().grant(call.name(), Duration::ZERO).await;
        }
        let _ = chat.grants().list().await;
    });
    spawnable(|builder: ToolManagerBuilder| async move {
        let tools = builder.tool(WeatherTool).build().unwrap();
        tools.events().next().await;
        tools.changed(0).await;
        tools.flush_events().await;
    });
    spawnable(|ctx: Context| async move {
        let _ = ctx.call("", "").await;
        let _ = ctx.call_whole("", "").await;
        let _ = ctx.confirm("").await;
        let _ = ctx.ask::<String>("").await;
        let _ = ctx.blocking(|_| ()).await;
        ctx.cancellation().cancelled().await;
    });
    spawnable(guard::Next::run);
    spawnable(
        |(model, request): (model::AnyModel, _)| async move { model.complete(request).await },
    );
}

#[cfg(feature = "agent")]
#[test]
fn agents_can_be_shared_and_spawned() {
    each!(shareable, agent:
        Agent AgentBuilder AgentTool CreateSubAgent PausedRun Run RunEvent RunEvents Step Task);
    each!(shareable, model: Client ClientBuilder);
    each!(error, agent: AgentError RunError);
    use agent::web;
    each!(shareable, web: Chats MessageStream);
    each!(error, web: ChatError);
    spawnable(|(chats, chat): (web::Chats, Conversation)| async move {
        let _ = chats.messages(&chat, "").await;
        let _ = chats.respond(chat, "").await;
    });
    spawnable(|agent: agent::Agent| async move {
        let _ = agent.run("").typed::<u32>().await;
        agent.run("").watch().next().await;
    });
}

#[cfg(feature = "mcp")]
#[test]
fn servers_and_clients_can_be_shared_and_spawned() {
    each!(shareable, mcp:
        Bridge Bridged Connection Credentials HttpBody HttpServer HttpService Listening Remote Server
        Skipped);
    each!(shareable, cli: Cli Invocation);
    #[cfg(feature = "oauth")]
    each!(shareable, mcp: OAuth ProtectedResource);
    each!(error, mcp: McpError);
    spawnable(mcp::Server::serve_stdio);
    spawnable(mcp::HttpServer::serve);
    spawnable(mcp::Listening::serve);
    spawnable(mcp::Connection::close);
    spawnable(|(remote, tools): (mcp::Remote, _)| async move { remote.connect(&tools).await });
    spawnable(|bridge: mcp::Bridge| async move { bridge.select("").await });
}
