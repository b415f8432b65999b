use tooldef::tool;

/// Delete a file.
#[tool(confirm = "Delete {pth}?")]
async fn delete(path: String) {
    drop(path);
}

/// Delete everything.
#[tool(confirm = "Really {?")]
async fn purge() {}

fn main() {}
