//! What deferral saves with 1,000 generated tools.
//!
//! Each case plays a model that wants to cancel an invoice, and counts what the request that makes
//! the call holds about tools: their definitions, and the answer to the search.

use serde_json::{Value, json};
use tooldef::{Conversation, Deferral, DynamicTool, Format, ToolManager};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const SERVICES: &str = "billing crm support shop payroll travel legal warehouse marketing fleet";
const ACTIONS: &str = "create get list update cancel archive export approve copy share";
const THINGS: &str = "invoice customer ticket order contract report payment shipment note schedule";

const SEARCH: &str = r#"{"query": "cancelling invoices in billing"}"#;
const WANTED: &str = "billing_cancel_invoice";
const ARGUMENTS: &str = r#"{"id": "INV-7"}"#;

#[tokio::main]
async fn main() -> Outcome<()> {
    let tools = generate()?;
    let all = offered_bytes(&tools.conversation())?;
    let report = |label: &str, bytes: usize| {
        let saved = 100.0 - 100.0 * bytes as f64 / all as f64;
        println!("{label:<16} {bytes:>7} bytes {saved:>5.1}% saved");
    };
    report(&format!("all {} tools", tools.list().len()), all);

    let selection = tools
        .select("Please cancel billing invoice INV-7.", None)
        .await;
    let chat = selection.tools().conversation();
    chat.call(WANTED, ARGUMENTS).await.into_result()?;
    report("select", offered_bytes(&chat)?);

    let chat = tools.deferred(Deferral::Load)?.conversation();
    let found = chat.call("search_tools", SEARCH).await;
    chat.call(WANTED, ARGUMENTS).await.into_result()?;
    report("Deferral::Load", offered_bytes(&chat)? + found.size());

    let chat = tools.deferred(Deferral::Proxy)?.conversation();
    let definitions = chat.call("search_tools", SEARCH).await;
    let wrapper = json!({"name": WANTED, "arguments": ARGUMENTS}).to_string();
    chat.call("call_tool", &wrapper).await.into_result()?;
    report(
        "Deferral::Proxy",
        offered_bytes(&chat)? + definitions.size(),
    );

    println!(
        "\nUnder Deferral::Load, the search answered:\n{}",
        found.text()
    );
    Ok(())
}

fn offered_bytes(chat: &Conversation) -> Outcome<usize> {
    Ok(serde_json::to_string(&chat.definitions(Format::ANTHROPIC)?)?.len())
}

fn generate() -> Outcome<ToolManager> {
    let mut builder = ToolManager::builder();
    for service in SERVICES.split(' ') {
        for action in ACTIONS.split(' ') {
            for thing in THINGS.split(' ') {
                builder = builder.tool(tool(service, action, thing)?);
            }
        }
    }
    Ok(builder.build()?)
}

fn tool(service: &str, action: &str, thing: &str) -> Outcome<DynamicTool> {
    let schema = json!({
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": format!("Which {thing}.")},
            "reason": {"type": "string", "description": "Why, for the audit log."},
            "dry_run": {"type": "boolean", "description": "Only say what would happen."},
        },
        "required": ["id"],
    });
    Ok(DynamicTool::new(
        format!("{service}_{action}_{thing}"),
        format!("Use this to {action} one {thing} in the {service} system."),
        schema,
        |arguments: Value, _| async move { Ok(json!({"done": arguments["id"]})) },
    )?)
}
