use tooldef::{Context, tool};

struct Pool;

/// Search the catalogue.
#[tool]
async fn search(
    #[state] _pool: &mut Pool,
    #[state]
    #[arg(default)]
    _name: &String,
    #[context]
    #[state]
    _ctx: &Context,
    #[state(Pool)] _other: &Pool,
    #[state] _shown: &dyn Send,
    #[state] _any: impl Send,
) {}

fn main() {}
