use tooldef::tool;

struct User;

/// Search the catalogue.
#[tool]
async fn search(
    #[value] _user: &mut User,
    #[value] _name: Option<&str>,
    #[value(User)] _other: &User,
    #[value]
    #[state]
    _both: &User,
    #[arg(value)] _key: String,
) {}

fn main() {}
