//! Another spelling of a tool's name reaches the tool; another name never does.

use tooldef::{DynamicTool, ErrorKind, RepairKind, ToolManager};

use super::block_on;

fn tools(names: &[&'static str]) -> ToolManager {
    let add = |builder: tooldef::ToolManagerBuilder, &name: &&'static str| {
        builder.tool(DynamicTool::text(
            name,
            "Say who.",
            move |_, _| async move { Ok(name.to_owned()) },
        ))
    };
    names
        .iter()
        .fold(ToolManager::builder(), add)
        .build()
        .unwrap()
}

fn reached(tools: &ToolManager, sent: &str) -> Option<String> {
    let result = block_on(tools.call(sent, r#"{"input":""}"#));
    (result.error_kind() != Some(ErrorKind::UnknownTool)).then(|| result.text().to_owned())
}

#[test]
fn a_respelt_name_is_listed_as_a_repair() {
    let result = block_on(tools(&["get_time"]).call("functions.getTime", r#"{"input":""}"#));
    let [repair] = result.repairs() else {
        panic!("{result:?}");
    };
    assert_eq!(repair.kind(), RepairKind::ToolName);
    assert_eq!(
        repair.to_string(),
        r#"respelt the tool's name (sent "functions.getTime" for `get_time`)"#
    );
}

#[test]
fn a_spelling_that_fits_two_tools_reaches_neither() {
    let tools = tools(&["get_time", "getTime"]);
    assert_eq!(reached(&tools, "get-time"), None);
    assert_eq!(reached(&tools, "functions.get-time"), None);
    assert_eq!(reached(&tools, "functions.getTime").unwrap(), "getTime");
}

#[test]
fn a_name_that_only_looks_decorated_is_its_own() {
    let tools = tools(&["tools_list", "list"]);
    assert_eq!(reached(&tools, "tools.list").unwrap(), "tools_list");
    assert_eq!(
        reached(&tools, "functions.tools.list").unwrap(),
        "tools_list"
    );
    assert_eq!(reached(&tools, "functions.list").unwrap(), "list");
    assert_eq!(reached(&tools, "other_server.list"), None);
}

#[test]
fn tags_come_off_a_name_unless_an_argument_would_go_with_them() {
    let tools = tools(&["list"]);
    for sent in [
        "list</arg_value>",
        "<name>list</name>",
        "list\n<arg_key>",
        "<function=list",
    ] {
        assert_eq!(reached(&tools, sent).as_deref(), Some("list"), "{sent}");
    }
    assert_eq!(
        reached(
            &tools,
            "list<arg_key>all</arg_key><arg_value>no</arg_value>"
        ),
        None
    );
}
