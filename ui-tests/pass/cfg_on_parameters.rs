#![deny(warnings)]

use tooldef::{Tool, tool};

/// Search.
#[tool]
async fn search(
    #[cfg(false)] gone: Missing,
    #[cfg(true)] kept: u8,
    #[cfg_attr(true, arg(default = 2), cfg_attr(false, arg(min = 9)))] limit: u8,
) -> u8 {
    kept + limit
}

/// Never compiled.
#[tool]
#[cfg(false)]
async fn absent(gone: Missing) {}

fn main() {
    let _ = SearchArgs { kept: 1, limit: 1 };
    let schema = SearchTool.spec().input_schema().to_value();
    assert_eq!(schema["required"], tooldef::serde_json::json!(["kept"]));
    assert_eq!(schema["properties"]["limit"]["minimum"], 0);
}
