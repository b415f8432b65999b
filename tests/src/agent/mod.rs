//! The agent loop, on scripted models.

mod answers;
mod delegation;
mod early;
mod jobs;
mod limits;
mod pausing;
mod running;
mod web;

use std::sync::{Arc, Mutex};

use tooldef::model::{History, Request};
use tooldef::{DynamicTool, Format, ToolError};

const INPUT: &str = r#"{"input":"x"}"#;

/// Who has run which tool.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    /// A tool that gives its input back.
    fn tool(&self, name: &str) -> DynamicTool {
        let log = self.clone();
        DynamicTool::text(name, format!("The {name} tool."), move |input, ctx| {
            let by = ctx
                .caller()
                .map(|caller| format!(" by {caller}"))
                .unwrap_or_default();
            log.0
                .lock()
                .unwrap()
                .push(format!("{}{by}", ctx.tool_name()));
            async move { Ok(input) }
        })
    }

    fn runs(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

fn broken() -> DynamicTool {
    DynamicTool::text("broken", "Fails.", |_, _| async {
        Err(ToolError::new("No."))
    })
}

fn offered(request: &Request) -> Vec<String> {
    let tools = request
        .tools()
        .map(|tools| tools.to_value())
        .unwrap_or_default();
    tools
        .as_array()
        .into_iter()
        .flatten()
        .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
        .collect()
}

fn roles(history: &History) -> String {
    let messages = history.messages(Format::OPENAI).unwrap();
    messages
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

fn last_message(request: &Request) -> String {
    let messages = request.history().messages(Format::OPENAI).unwrap();
    messages.last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn public_types_can_be_shared() {
    use tooldef::agent::{
        Agent, AgentBuilder, AgentTool, PausedRun, Run, RunError, RunEvent, RunEvents, Task,
    };
    use tooldef::model::{AnyModel, Client, ClientBuilder, ScriptedModel};
    fn check<T: std::fmt::Debug + Send + Sync + 'static>() {}
    check::<(
        Agent,
        AgentBuilder,
        AgentTool,
        PausedRun,
        Run,
        RunError,
        RunEvent,
        RunEvents,
        Task,
    )>();
    check::<(AnyModel, Client, ClientBuilder, ScriptedModel, Request)>();
}
