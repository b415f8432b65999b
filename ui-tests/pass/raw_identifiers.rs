#![deny(warnings)]

use tooldef::{Tool, tool};

/// Move a piece.
#[tool]
async fn r#move(r#type: String, mut r#in: u8) -> String {
    r#in += 1;
    format!("{type} {in}", type = r#type, in = r#in)
}

fn main() {
    let _ = MoveArgs { r#type: String::new(), r#in: 0 };
    assert_eq!(MoveTool.spec().name(), "move");
    assert_eq!(MoveTool.spec().input_schema().to_value()["required"][0], "type");
}
