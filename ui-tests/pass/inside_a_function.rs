#![deny(warnings)]

use tooldef::{Tool, tool};

fn main() {
    const TITLE: &str = "Ping";

    /// Check the line.
    #[tool(title = TITLE, register = false)]
    async fn ping() {}

    assert_eq!(PingTool.spec().title(), Some("Ping"));
}
