use tooldef::{Context, tool};

/// Pay an order back.
#[tool(confirm_if = "cents > 5000", visible_if = |user| true)]
async fn refund() {}

/// Pay a bill.
#[tool(confirm_if = ctx.attempt() > 1, visible_if = cents > 0)]
async fn pay(cents: u32, #[context] ctx: &Context) {}

/// Close the shop.
#[tool(confirm_if = async { true }.await, visible_if = role.parse::<u8>()? > 1)]
async fn close(#[value] role: &String) {}

/// Open the shop.
#[tool(confirm = false, confirm_if = true)]
async fn open() {}

fn main() {}
