use tooldef::tool;

/// Pay an order back.
#[tool]
async fn refund(
    #[plan] _bare: u32,
    #[plan(1, 2)] _two: u32,
    #[plan((1, 2))] (_a, _b): (u32, u32),
    #[plan(1)]
    #[arg(max = 5)]
    _bounded: u32,
    #[arg(rename = "fee")] _cost: u32,
    #[plan(1)] fee: u32,
) {
    _ = fee;
}

fn main() {}
