use tooldef::tool;

/// Search the catalogue.
#[tool]
async fn search() {
    let shared = std::rc::Rc::new(1);
    tokio::task::yield_now().await;
    drop(shared);
}

fn main() {}
