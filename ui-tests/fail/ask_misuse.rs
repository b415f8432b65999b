use tooldef::tool;

const WHY: &str = "Why?";

/// Take an order back.
#[tool]
async fn take_back(
    #[ask] _bare: String,
    #[ask(WHY)] _constant: String,
    #[ask("How many?")]
    #[arg(max = 5)]
    _count: u8,
) {}

/// Send an order.
#[tool]
async fn send(
    _order: u32,
    #[value] user: &String,
    #[ask("Where should {_ordr} go, {user}?")] city: String,
    #[ask("Is {price} fine?")] fine: bool,
    #[plan(if fine { city.len() } else { 0 })] price: usize,
) {
    _ = (user, price);
}

fn question() -> &'static str {
    WHY
}

fn main() {}
