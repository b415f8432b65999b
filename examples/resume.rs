//! A refund is planned in one process, its question is answered in a second, and a third approves it.
//!
//!     cargo run --example resume --features sqlite
//!
//! The program starts itself for each step, and once more to show that the same state cannot be
//! resumed again.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tooldef::guard::Decision;
use tooldef::store::SqliteStore;
use tooldef::{
    Answers, Context, Conversation, Format, IntoToolError, Outcome, Paused, Reply, ToolError,
    ToolManager, tool,
};

const RESPONSE: &str = r#"{"role": "assistant", "stop_reason": "tool_use", "content": [
    {"type": "tool_use", "id": "call_1", "name": "find_order", "input": {"order": "A-17"}},
    {"type": "tool_use", "id": "call_2", "name": "refund", "input": {"order": "A-17"}}
]}"#;

/// Look an order up.
#[tool(read_only)]
async fn find_order(order: &str) -> String {
    say("find_order runs.");
    format!("{order}: one bicycle, returned.")
}

/// Pay an order back.
#[tool(confirm = "Refund {quote.cents} cents on {order}?", confirm_if = quote.cents > 5000, visible_if = user.is_staff)]
async fn refund(
    order: &str,
    #[state] shop: &Shop,
    #[value] user: &User,
    #[plan(shop.quote(order)?)] quote: Quote,
    #[ask("Why is order {order} coming back?")] reason: Reason,
    #[context] ctx: &Context,
) -> String {
    say(format_args!(
        "refund runs, with the key {}.",
        ctx.idempotency_key()
    ));
    format!("{} refunded {} cents: {reason:?}.", user.name, quote.cents)
}

struct User {
    name: &'static str,
    is_staff: bool,
}

#[derive(Serialize, Deserialize)]
struct Quote {
    cents: u32,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Reason {
    Broken,
    Late,
}

struct Shop;

impl Shop {
    fn quote(&self, order: &str) -> Result<Quote, NoSuchOrder> {
        say("The quote is worked out.");
        match order {
            "A-17" => Ok(Quote { cents: 45_000 }),
            _ => Err(NoSuchOrder),
        }
    }
}

struct NoSuchOrder;

impl IntoToolError for NoSuchOrder {
    fn into_tool_error(self) -> ToolError {
        ToolError::new("There is no such order.")
    }
}

fn say(line: impl std::fmt::Display) {
    println!("[process {}] {line}", process::id());
}

/// Every process needs the same store, and the same caller.
fn conversation(folder: &Path) -> Result<Conversation, Box<dyn Error>> {
    let store = SqliteStore::open(folder.join("tools.db"))?;
    let tools = ToolManager::builder()
        .discover()
        .state(Shop)
        .store(store)
        .build()?;
    let user = User {
        name: "Ada",
        is_staff: true,
    };
    Ok(tools.conversation().with_caller("ada").with_value(user))
}

/// Prints a turn that has finished, or keeps one that has paused.
fn conclude(outcome: Outcome<Reply>, folder: &Path) -> Result<(), Box<dyn Error>> {
    match outcome {
        Outcome::Finished(reply) => reply.raw_messages().for_each(say),
        Outcome::Paused(paused) => {
            for question in paused.pending().filter_map(|call| call.question()) {
                say(format_args!("Paused at: {question}"));
            }
            fs::write(folder.join("paused.json"), serde_json::to_vec(&paused)?)?;
        }
    }
    Ok(())
}

/// Stands in for the person: a question has a form to fill in, and an approval has none.
async fn resume(folder: &Path) -> Result<(), Box<dyn Error>> {
    let paused: Paused = serde_json::from_slice(&fs::read(folder.join("paused.json"))?)?;
    let answers = paused
        .pending()
        .fold(Answers::new(), |answers, call| match call.form() {
            Some(_) => answers.answer(call.id(), r#""Broken""#),
            None => answers.decide(call.id(), Decision::approve()),
        });
    match conversation(folder)?
        .resume_reply(Format::ANTHROPIC, &paused, answers)
        .await
    {
        Ok(outcome) => conclude(outcome, folder)?,
        Err(error) => say(format_args!("Not resumed: {error}")),
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    if let Some(folder) = env::args_os().nth(1).map(PathBuf::from) {
        return resume(&folder).await;
    }
    let folder = tempfile::tempdir()?;
    let chat = conversation(folder.path())?;
    conclude(
        chat.respond_or_pause(Format::ANTHROPIC, RESPONSE).await?,
        folder.path(),
    )?;
    for _ in 0..3 {
        let status = process::Command::new(env::current_exe()?)
            .arg(folder.path())
            .status()?;
        if !status.success() {
            return Err("the other process failed".into());
        }
    }
    Ok(())
}
