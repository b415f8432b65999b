//! A model asks for three refunds. A guard blocks one, one is small enough to run, and the third is
//! put to you at the terminal. With no terminal it is denied.
//!
//!     cargo run --example approval

use tooldef::event::Console;
use tooldef::guard::{TerminalApprover, Verdict};
use tooldef::{ToolManager, tool};

/// Pay an order back.
#[tool(destructive)]
async fn refund(
    /// The order's number, such as "A-17".
    order: &str,
    /// In euros.
    #[arg(min = 1)]
    amount: u32,
) -> String {
    format!("Refunded {amount} euros on {order}.")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = ToolManager::builder()
        .discover()
        .before(|call| async move {
            let order: String = call.field("order")?;
            Ok(if order.starts_with("A-") {
                Verdict::pass()
            } else {
                Verdict::block("That order is another customer's.")
            })
        })
        .confirm_if("Refund {amount} euros on {order}?", |call| {
            call.field("amount").is_ok_and(|amount: u32| amount > 100)
        })
        .approver(TerminalApprover::new())
        .subscriber(Console::brief())
        .build()?;

    let chat = tools.conversation().with_caller("customer-7");
    for arguments in [
        r#"{"order": "B-4", "amount": 20}"#,
        r#"{"order": "A-17", "amount": 20}"#,
        r#"{"order": "A-18", "amount": 450}"#,
    ] {
        let result = chat.call("refund", arguments).await;
        tools.flush_events().await;
        println!("The model reads: {}", result.text());
    }
    Ok(())
}
