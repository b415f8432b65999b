use tooldef::tool;

struct Quote;

struct Reason;

/// Pay an order back.
#[tool]
async fn refund(#[plan(Quote)] _quote: Quote, #[ask("Why?")] _reason: Reason) {}

fn main() {}
