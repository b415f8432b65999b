//! The real model, downloaded at the first run.

use std::error::Error;

use tooldef::{DynamicTool, Embedder, ToolManager};
use tooldef_toolbox::LocalEmbedder;

#[tokio::test]
async fn a_query_finds_a_tool_with_which_it_shares_no_word() {
    let embedder = LocalEmbedder::from_hub().await.unwrap();
    assert_eq!(embedder.embed(&[""]).await.unwrap()[0].len(), 384);

    let tool = |name, about| DynamicTool::text(name, about, |text, _| async move { Ok(text) });
    let tools = ToolManager::builder()
        .tool(tool("book_flight", "Reserve a seat on a plane."))
        .tool(tool("get_weather", "Forecast for a city."))
        .embedder(embedder)
        .build()
        .unwrap();
    assert_eq!(
        tools.search("rain tomorrow?", 1).await[0].name(),
        "get_weather"
    );
}

#[tokio::test]
async fn a_folder_without_a_model_names_the_missing_file() {
    let error = LocalEmbedder::from_folder(env!("CARGO_MANIFEST_DIR"))
        .await
        .unwrap_err();
    assert!(error.to_string().ends_with("config.json"), "{error}");
    assert!(error.source().is_some());
}
