//! `select`.

use std::sync::Arc;

use tooldef::{ErrorKind, Format, ToolSpec, View};

use super::{office, tool};

fn names(specs: &[Arc<ToolSpec>]) -> Vec<&str> {
    specs.iter().map(|spec| spec.name()).collect()
}

#[tokio::test]
async fn only_the_kept_tools_are_offered_and_can_be_called() {
    let tools = office().build().unwrap();
    let selection = tools.select("read my file", 2).await;
    assert_eq!(names(selection.kept()), ["files.read", "files.delete"]);
    assert_eq!(
        names(selection.dropped()),
        ["send-email", "bookFlight", "get_weather"]
    );

    let narrow = selection.tools();
    assert_eq!(narrow.definitions(Format::OPENAI).unwrap().len(), 2);
    assert_eq!(
        narrow.call("files.read", r#"{"input":"a"}"#).await.text(),
        "a"
    );
    let dropped = narrow.call("get_weather", r#"{"input":"a"}"#).await;
    assert_eq!(dropped.error_kind(), Some(ErrorKind::UnknownTool));
    assert_eq!(tools.list().len(), 5);
}

#[tokio::test]
async fn the_default_budget_is_fifteen_and_is_filled() {
    let tools = office().build().unwrap();
    assert!(tools.select("forecast", None).await.dropped().is_empty());
    for number in 0..20 {
        tools
            .add(tool(&format!("a{number}"), "Nothing much."))
            .unwrap();
    }
    let selection = tools.select("forecast", None).await;
    assert_eq!(
        (selection.kept().len(), selection.dropped().len()),
        (15, 10)
    );
    assert_eq!(selection.kept()[0].name(), "get_weather");
}

#[tokio::test]
async fn pinned_tools_count_against_the_budget_but_always_stay() {
    let help = tool("help", "Explain.").map_spec(|spec| spec.with_pinned(true));
    let tools = office().tool(help).recovery(true).build().unwrap();
    assert_eq!(
        names(tools.select("forecast", 3).await.kept()),
        ["help", "read_result", "get_weather"]
    );
    assert_eq!(
        names(&tools.select("forecast", 0).await.tools().list()),
        ["help", "read_result"]
    );
}

#[tokio::test]
async fn a_conversation_selects_within_its_view_and_keeps_its_caller() {
    let tools = office()
        .build()
        .unwrap()
        .view(View::new().prefix("files."))
        .unwrap();
    let chat = tools.conversation().with_caller("ada");
    let selection = chat.select("forecast, then read", 1).await;
    assert_eq!(names(selection.kept()), ["files.read"]);
    assert_eq!(names(selection.dropped()), ["files.delete"]);
    assert_eq!(selection.tools().caller(), Some("ada"));
    assert!(
        !selection
            .tools()
            .call("files.read", r#"{"input":""}"#)
            .await
            .is_error()
    );
    assert_eq!(chat.calls_made(), 1);
    assert_eq!(
        names(chat.select("remove", 1).await.kept()),
        ["files.delete"]
    );
}
