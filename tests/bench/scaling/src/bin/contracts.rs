//! The time to write, read and compare the contract of many real tools.
//!
//! Each argument is a file of definitions: JSON lines, or an MCP listing with `tools`.

use std::error::Error;
use std::time::Instant;

use tooldef::contract::Contract;
use tooldef::serde_json::{Deserializer, Value, json};
use tooldef::{DynamicTool, ToolManager};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let mut schemas = Vec::new();
    for path in std::env::args().skip(1) {
        for row in Deserializer::from_slice(&std::fs::read(path)?).into_iter::<Value>() {
            let row = row?;
            let tools = row["tools"]
                .as_array()
                .map_or(std::slice::from_ref(&row), |tools| tools);
            let keys = ["inputSchema", "parameters", "schema"];
            schemas.extend(
                tools
                    .iter()
                    .filter_map(|tool| keys.iter().find_map(|key| tool.get(key)).cloned()),
            );
        }
    }
    let tools = manager(&schemas, |_| {})?;
    println!("{} schemas", schemas.len());

    let start = Instant::now();
    let saved: Contract = Contract::of(&tools).to_string().parse()?;
    let changes = Contract::of(&tools).changes_since(&saved);
    println!(
        "written, read and compared with themselves: {:.0?}, {} changes",
        start.elapsed(),
        changes.len()
    );

    type Edit = fn(&mut Value);
    let edits: [(&str, Edit); 2] = [
        ("reworded", |schema| {
            schema["description"] = json!("Reworded.")
        }),
        ("given a required parameter", |schema| {
            schema["allOf"] = json!([{"required": ["one_more"]}])
        }),
    ];
    for (what, edit) in edits {
        let contract = Contract::of(&manager(&schemas, edit)?);
        let start = Instant::now();
        let changes = contract.changes_since(&saved);
        let breaking = changes.iter().filter(|change| change.is_breaking()).count();
        let shown = changes
            .iter()
            .filter(|change| change.example().is_some())
            .count();
        println!(
            "each {what}: {:.0?}, {breaking} breaking, {shown} with a call",
            start.elapsed()
        );
    }
    Ok(())
}

fn manager(schemas: &[Value], edit: fn(&mut Value)) -> Result<ToolManager> {
    let mut builder = ToolManager::builder();
    for (index, mut schema) in schemas.iter().cloned().enumerate() {
        edit(&mut schema);
        let echo = |arguments: Value, _| async { Ok(arguments) };
        builder = builder.tool(DynamicTool::new(
            format!("tool_{index}"),
            "A tool.",
            schema,
            echo,
        )?);
    }
    Ok(builder.build()?)
}
