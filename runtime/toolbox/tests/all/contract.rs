//! What models, saved histories and MCP clients know of the built-in tools is held by `tools.lock`.

use std::env;

use tooldef::model::ScriptedModel;
use tooldef::testing::assert_contract;
use tooldef::{ToolManager, Toolset};
use tooldef_toolbox::browser::{Browser, Credential};
use tooldef_toolbox::database::{Connection, Database};
use tooldef_toolbox::files::Files;
use tooldef_toolbox::rag::{Library, Rag};
use tooldef_toolbox::sql::Sql;
use tooldef_toolbox::weather::Weather;
use tooldef_toolbox::{load, names};

/// With the settings that offer the most. Nothing is called, so any program stands for a driver.
#[test]
fn the_built_in_tools_keep_their_contract() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, program) = (tempfile::tempdir()?, env::current_exe()?);
    let file = folder.path().join("shop.db");
    std::fs::write(&file, "")?;
    let shop = Connection::new(&format!("sqlite:{}", file.display()))?.writable(true);
    let browser = Browser::new()
        .driver(&program)
        .credential(
            "shop",
            Credential::new("https://shop.example", "ada", "s3cret"),
        )
        .folder(folder.path())
        .headless(false)
        .evaluate(true);
    let toolsets = [
        ("math", load("math")?),
        ("calculator", load("calculator")?),
        ("python_repl", crate::python::repl().into_tools()),
        ("files", Files::open(&folder)?.writable(true).into_tools()),
        ("time", load("time")?),
        ("sql", Sql::open(&file)?.into_tools()),
        (
            "database",
            Database::new("shop", shop)
                .model(ScriptedModel::new())
                .into_tools(),
        ),
        (
            "rag",
            Rag::new(Library::builder().text("a.md", "Tea").build()?).into_tools(),
        ),
        ("fetch_url", load("fetch_url")?),
        ("web_search", load("web_search")?),
        ("weather", Weather::new("key")?.into_tools()),
        ("browser", browser.into_tools()),
    ];
    assert!(names().eq(toolsets.iter().map(|(name, _)| *name)));
    let tools = Vec::from_iter(toolsets.into_iter().flat_map(|(_, tools)| tools));
    let tools = ToolManager::builder().toolset(tools).build()?;
    assert_contract(
        &tools,
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools.lock"),
    );
    Ok(())
}
