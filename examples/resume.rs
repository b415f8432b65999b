//! A model's turn pauses for approval in one process, and is finished in another.
//!
//!     cargo run --example resume --features sqlite
//!
//! The program starts itself twice more: once to approve, and once to show that the same state cannot
//! be resumed again.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use tooldef::guard::Decision;
use tooldef::store::SqliteStore;
use tooldef::{Answers, Conversation, Format, Outcome, Paused, ToolManager, tool};

const RESPONSE: &str = r#"{"role": "assistant", "stop_reason": "tool_use", "content": [
    {"type": "tool_use", "id": "call_1", "name": "find_order", "input": {"order": "A-17"}},
    {"type": "tool_use", "id": "call_2", "name": "refund", "input": {"order": "A-17", "amount": 450}}
]}"#;

/// Look an order up.
#[tool(read_only)]
async fn find_order(order: &str) -> String {
    say("find_order runs.");
    format!("{order}: one bicycle, returned.")
}

/// Pay an order back.
#[tool(confirm = "Refund {amount} euros on {order}?")]
async fn refund(order: &str, amount: u32) -> String {
    say("refund runs.");
    format!("Refunded {amount} euros on {order}.")
}

fn say(line: impl std::fmt::Display) {
    println!("[process {}] {line}", process::id());
}

/// Every process needs the same store, and the same caller.
fn conversation(folder: &Path) -> Result<Conversation, Box<dyn Error>> {
    let store = SqliteStore::open(folder.join("tools.db"))?;
    let tools = ToolManager::builder().discover().store(store).build()?;
    Ok(tools.conversation().with_caller("customer-7"))
}

async fn pause(folder: &Path) -> Result<(), Box<dyn Error>> {
    let chat = conversation(folder)?;
    let Outcome::Paused(paused) = chat.respond_or_pause(Format::ANTHROPIC, RESPONSE).await? else {
        return Err("the refund did not wait for approval".into());
    };
    for question in paused.pending().filter_map(|call| call.question()) {
        say(format_args!("Paused at: {question}"));
    }
    Ok(fs::write(
        folder.join("paused.json"),
        serde_json::to_vec(&paused)?,
    )?)
}

async fn approve(folder: &Path) -> Result<(), Box<dyn Error>> {
    let paused: Paused = serde_json::from_slice(&fs::read(folder.join("paused.json"))?)?;
    let answers = paused.pending().fold(Answers::new(), |answers, call| {
        answers.decide(call.id(), Decision::approve())
    });
    match conversation(folder)?
        .resume_reply(Format::ANTHROPIC, &paused, answers)
        .await
    {
        Ok(Outcome::Finished(reply)) => reply.raw_messages().for_each(say),
        Ok(Outcome::Paused(_)) => say("Something else is pending."),
        Err(error) => say(format_args!("Not resumed: {error}")),
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    if let Some(folder) = env::args_os().nth(1).map(PathBuf::from) {
        return approve(&folder).await;
    }
    let folder = tempfile::tempdir()?;
    pause(folder.path()).await?;
    for _ in 0..2 {
        if !process::Command::new(env::current_exe()?)
            .arg(folder.path())
            .status()?
            .success()
        {
            return Err("the other process failed".into());
        }
    }
    Ok(())
}
