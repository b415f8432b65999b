use tooldef::tool;

struct User {
    is_staff: bool,
}

/// Pay an order back.
#[tool(confirm_if = cents + 1, visible_if = user.is_stuff)]
async fn refund(cents: u32, #[value] user: &User) -> bool {
    user.is_staff
}

fn main() {}
