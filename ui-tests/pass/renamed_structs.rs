#![deny(warnings)]

use tooldef::{Tool, tool};

/// Search.
#[tool(tool_struct = Finder, args_struct = "Query")]
async fn search(text: String) -> String {
    text
}

fn main() {
    struct SearchTool;
    let _ = (SearchTool, Query { text: String::new() });
    assert_eq!(Finder.spec().name(), "search");
}
