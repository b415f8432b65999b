//! Finds a library's tools after link-time optimisation.

// A crate that is never mentioned is not linked at all.
use library as _;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let tools = tooldef::ToolManager::builder().discover_in("library").build().unwrap();
    assert_eq!(tools.call("double", r#"{"n":21}"#).await.text(), "42");
    assert_eq!(tools.call("negate", r#"{"n":21}"#).await.text(), "-21");
}
