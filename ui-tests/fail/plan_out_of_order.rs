use tooldef::tool;

/// Pay an order back.
#[tool]
async fn refund(
    #[plan(cents + 1)] cents: u32,
    #[plan(tax * 2)] fee: u32,
    #[plan(self.rate)] tax: u32,
) -> u32 {
    cents + fee + tax
}

fn main() {}
