use tooldef::serde::{Deserialize, Serialize};
use tooldef::tool;

#[derive(Serialize, Deserialize)]
#[serde(crate = "tooldef::serde")]
struct Quote {
    cents: u32,
}

/// Pay an order back.
#[tool(confirm = "Refund {quote.cnts} cents?")]
async fn refund(#[plan(Quote { cents: 5 })] quote: Quote) {}

/// Delete files.
#[tool(confirm = "Delete {_paths.len()} files?")]
async fn delete(_paths: Vec<String>) {}

fn main() {}
