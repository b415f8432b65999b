//! Registering, finding and removing tools.

use serde_json::json;
use tokio::time::sleep;
use tooldef::{
    Arguments, Context, DynamicTool, ErrorKind, Format, Limits, RetryPolicy, SetupErrorKind, Tool,
    ToolError, ToolManager, ToolOutput, ToolSpec, View,
};

use super::support::*;

fn names(tools: &ToolManager) -> Vec<String> {
    tools
        .list()
        .iter()
        .map(|spec| spec.name().to_owned())
        .collect()
}

fn files() -> ToolManager {
    let tagged = |name, tag: &'static str| named(name).map_spec(|spec| spec.with_tag(tag));
    ToolManager::builder()
        .tool(tagged("file_write", "write"))
        .tool(tagged("file_read", "read").map_spec(|spec| spec.with_alias("cat")))
        .tool(tagged("mail_read", "read"))
        .build()
        .unwrap()
}

#[tokio::test]
async fn tools_come_from_the_trait_a_schema_or_plain_text() {
    struct Shout;

    impl Tool for Shout {
        fn spec(&self) -> ToolSpec {
            let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
            ToolSpec::new("shout", "Shout.", schema)
        }

        async fn call(
            &self,
            arguments: Arguments<'_>,
            _: &Context,
        ) -> Result<ToolOutput, ToolError> {
            Ok(arguments.field::<String>("text")?.to_uppercase().into())
        }
    }

    let reverse = DynamicTool::text("reverse", "Reverse.", |text, _| async move {
        Ok(text.chars().rev().collect())
    });
    let tools = ToolManager::builder()
        .tool(Shout)
        .tool(reverse)
        .tool(named("ping"))
        .build()
        .unwrap();
    assert_eq!(names(&tools), ["ping", "reverse", "shout"]);
    assert_eq!(tools.call("shout", r#"{"text":"hi"}"#).await.text(), "HI");
    assert_eq!(
        tools.call("reverse", r#"{"input":"ab"}"#).await.text(),
        "ba"
    );
    assert_refused(
        &tools.call("shout", "{}").await,
        ErrorKind::InvalidArguments,
    );
}

#[tokio::test(start_paused = true)]
async fn a_change_shows_in_the_next_definitions_and_disturbs_no_running_call() {
    let tools = shop().0.build().unwrap();
    let definitions = || tools.definitions(Format::OPENAI).unwrap().to_string();
    let before = definitions();
    let (running, ()) = tokio::join!(tools.call("nap", r#"{"seconds":5}"#), async {
        sleep(SECOND).await;
        assert!(tools.clone().remove("nap"));
        tools.clone().add(named("ping")).unwrap();
    });
    assert!(!running.is_error());
    assert!(before.contains("\"nap\"") && !before.contains("\"ping\""));
    assert!(!definitions().contains("\"nap\"") && definitions().contains("\"ping\""));
    assert_refused(&tools.call("nap", "{}").await, ErrorKind::UnknownTool);
    assert!(!tools.remove("nap"));
}

#[tokio::test]
async fn a_failed_update_changes_nothing_and_a_good_one_wakes_watchers() {
    let tools = files();
    let seen = tools.revision();
    let error = tools
        .update(["file_write"], vec![named("mail_read").into_any()])
        .unwrap_err();
    assert_eq!(error.kind(), SetupErrorKind::DuplicateName);
    assert_eq!((names(&tools).len(), tools.revision()), (3, seen));

    let (revision, ()) = tokio::join!(tools.changed(seen), async {
        tools
            .update(
                ["file_write", "mail_read"],
                vec![named("mail_read").into_any()],
            )
            .unwrap();
    });
    assert!(revision > seen);
    assert_eq!(names(&tools), ["file_read", "mail_read"]);
}

#[tokio::test]
async fn a_name_resolves_exactly_then_by_alias_or_case_where_one_tool_fits() {
    let tools = files();
    tools.add(named("Search")).unwrap();
    tools.add(named("search")).unwrap();
    for (sent, reached) in [
        ("Search", "Search"),
        ("search", "search"),
        ("cat", "file_read"),
        ("FILE_READ", "file_read"),
    ] {
        let result = tools.call(sent, "{}").await;
        assert_eq!((result.text(), result.name()), (reached, reached));
    }
    assert_refused(&tools.call("SEARCH", "{}").await, ErrorKind::UnknownTool);

    tools.add(named("cat")).unwrap();
    assert_eq!(tools.call("cat", "{}").await.text(), "cat");
}

#[tokio::test]
async fn a_near_miss_is_hinted_at_and_never_run() {
    let result = files().call("file_reed", "{}").await;
    assert_refused(&result, ErrorKind::UnknownTool);
    assert_says(&result, "`file_read`");

    let long = files().call(&"x\n".repeat(100_000), "{}").await;
    assert!(
        long.text().len() < 400 && !long.text().contains('\n'),
        "{}",
        long.text()
    );
}

#[tokio::test]
async fn a_view_narrows_what_is_listed_and_what_can_be_called() {
    let tools = files();
    let cases = [
        (View::new().allow(["file_write"]), vec!["file_write"]),
        (View::new().allow([""; 0]), vec![]),
        (
            View::new().deny(["file_read"]),
            vec!["file_write", "mail_read"],
        ),
        (View::new().tag("read"), vec!["file_read", "mail_read"]),
        (View::new().tag("read").prefix("file_"), vec!["file_read"]),
    ];
    for (view, shown) in cases {
        let narrowed = tools.view(view).unwrap();
        assert_eq!(names(&narrowed), shown);
        for name in names(&tools) {
            assert_eq!(
                narrowed.call(&name, "{}").await.is_error(),
                !shown.contains(&&*name)
            );
        }
    }
}

#[tokio::test]
async fn a_view_follows_its_manager_and_cannot_be_widened() {
    let tools = files();
    let narrowed = tools.view(View::new().prefix("mail_")).unwrap();
    tools.add(named("mail_send")).unwrap();
    assert_eq!(names(&narrowed), ["mail_read", "mail_send"]);

    assert!(names(&narrowed.view(View::new().allow(["file_read"])).unwrap()).is_empty());
    assert!(!narrowed.remove("file_read"));
    for hidden in ["cat", "FILE_READ", "functions.file_read", "file_reed"] {
        let result = narrowed.call(hidden, "{}").await;
        assert_refused(&result, ErrorKind::UnknownTool);
        assert!(!result.text().contains("`file_read`"), "{}", result.text());
    }
}

#[test]
fn a_misspelt_denial_is_an_error() {
    let error = files().view(View::new().deny(["file_wirte"])).unwrap_err();
    assert_eq!(error.kind(), SetupErrorKind::NoMatch);
    assert_eq!(
        error.to_string(),
        "no tool is named `file_wirte`; did you mean `file_write`?"
    );
}

#[test]
fn build_lists_every_fault() {
    let error = ToolManager::builder()
        .tool(named("twice"))
        .tool(named("twice"))
        .tool(named(" padded"))
        .tool(RefundTool)
        .configure("nobody", |spec| spec)
        .limits(Limits::new().concurrency(0))
        .retry(RetryPolicy::new().attempts(0))
        .build()
        .unwrap_err()
        .to_string();
    for fault in [
        "6 faults",
        "`twice`",
        "` padded`",
        "support::Log`",
        "`nobody`",
        "`concurrency`",
        "1 attempt",
    ] {
        assert!(error.contains(fault), "{fault} is not in {error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_way_to_call_can_be_spawned() {
    let tools = files();
    let task = tokio::spawn(async move {
        let chat = tools.conversation();
        let mut results = vec![tools.call("cat", "{}").await, chat.call("cat", "{}").await];
        results.extend(tools.call_batch(calls(["cat"])).await);
        results.extend(finished(chat.call_batch_or_pause(calls(["cat"])).await));
        assert!(tools.respond(Format::OPENAI, "").await.is_err());
        assert!(chat.respond_or_pause(Format::OPENAI, "").await.is_err());
        results
    });
    assert_eq!(texts(&task.await.unwrap()), ["file_read"; 4]);
}
