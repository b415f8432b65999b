//! Values that the program supplies and the model never sees: shared state, and the call's context.

use std::collections::BTreeMap;

use tooldef::{Context, ToolError, ToolManager, tool};

/// One for the whole manager, like a database pool.
struct Accounts(BTreeMap<&'static str, u32>);

/// One for each conversation.
struct Currency(&'static str);

/// Get the balance of the person you are talking to.
#[tool(read_only)]
async fn balance(
    #[state] accounts: &Accounts,
    #[context] ctx: &Context,
) -> Result<String, ToolError> {
    // The caller comes from the program's own sign-in, so a model cannot ask about someone else.
    let account = ctx.caller().and_then(|caller| accounts.0.get(caller));
    let amount = account.ok_or_else(|| ToolError::new("The user must sign in first."))?;
    let currency = ctx.value::<Currency>().map_or("EUR", |currency| currency.0);
    Ok(format!("{amount} {currency}"))
}

/// Write a line for the user's monthly letter.
#[tool(read_only)]
async fn letter(
    /// The month, such as "May".
    month: &str,
    #[context] ctx: &Context,
) -> Result<String, ToolError> {
    // This call belongs to the same conversation, and passes the same checks as a model's.
    let balance = ctx.call("balance", "{}").await.into_result()?;
    Ok(format!(
        "At the end of {month} you had {}.",
        balance.as_str()
    ))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    if let Err(error) = ToolManager::discover() {
        println!("Without the state: {error}\n");
    }

    let accounts = Accounts(BTreeMap::from([("customer-17", 1200)]));
    let tools = ToolManager::builder().discover().state(accounts).build()?;
    for spec in tools.list() {
        println!("{} takes {}", spec.name(), spec.input_schema());
    }

    let chat = tools
        .conversation()
        .with_caller("customer-17")
        .with_value(Currency("NOK"));
    println!(
        "\nSigned in: {}",
        chat.call("letter", r#"{"month": "May"}"#).await.text()
    );
    println!("Anonymous: {}", tools.call("balance", "{}").await.text());
    Ok(())
}
