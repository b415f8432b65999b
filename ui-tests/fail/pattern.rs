use tooldef::tool;

struct Range {
    from: u32,
}

/// Search the catalogue.
#[tool]
async fn search((_x, _y): (f64, f64), Range { from: _from }: Range, _: bool) {}

fn main() {}
