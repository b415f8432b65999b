//! Tool search, and narrowing the offer by it.

mod meaning;
mod select;
mod words;

use tooldef::{DynamicTool, ToolManager, ToolManagerBuilder};

fn tool(name: &str, description: &str) -> DynamicTool {
    DynamicTool::text(name, description, |text, _| async move { Ok(text) })
}

fn builder(tools: &[(&str, &str)]) -> ToolManagerBuilder {
    let add =
        |builder: ToolManagerBuilder, (name, about): &(&str, &str)| builder.tool(tool(name, about));
    tools.iter().fold(ToolManager::builder(), add)
}

fn office() -> ToolManagerBuilder {
    builder(&[
        ("bookFlight", "Reserve a seat on a plane."),
        ("files.delete", "Remove a file from the disk."),
        ("files.read", "Show what a file contains."),
        ("get_weather", "Forecast for a city."),
        (
            "send-email",
            "Write to someone, perhaps with a file attached.",
        ),
    ])
}

async fn found(tools: &ToolManager, query: &str) -> Vec<String> {
    let hits = tools.search(query, usize::MAX).await;
    hits.iter().map(|hit| hit.name().to_owned()).collect()
}
