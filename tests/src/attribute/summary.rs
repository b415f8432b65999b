//! Two views of a result: the value for the program, and a summary for the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tooldef::compress::Level;
use tooldef::guard::{Decision, Redactor};
use tooldef::{
    Answers, Format, Limits, Media, Outcome, Paused, Summarized, Tool, ToolCall, ToolError,
    ToolManager, tool,
};

use super::{call, manager};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Report {
    rows: Vec<String>,
}

/// Report.
#[tool(register = false)]
async fn report(row: String, count: usize, summary: &str) -> Result<Summarized<Report>, ToolError> {
    let file = Media::new("text/csv", *b"for the user").with_name("report.csv");
    Ok(Summarized::new(
        Report {
            rows: vec![row; count],
        },
        summary,
    )
    .with_user_file(file))
}

fn arguments(row: &str, count: usize, summary: &str) -> String {
    json!({"row": row, "count": count, "summary": summary}).to_string()
}

#[tokio::test]
async fn the_program_gets_the_value_and_its_schema() {
    /// Report.
    #[tool(register = false)]
    async fn plain() -> Report {
        Report { rows: Vec::new() }
    }

    /// Name.
    #[tool(register = false)]
    fn name() -> Option<Summarized<&'static str>> {
        Some(Summarized::new("Ada", ""))
    }

    assert!(ReportTool.spec().output_schema().is_some());
    assert_eq!(
        ReportTool.spec().output_schema(),
        PlainTool.spec().output_schema()
    );
    let (row, summary) = ("a".to_owned(), "One row.".to_owned());
    let typed = manager(ReportTool)
        .call_typed(ReportArgs {
            row,
            count: 1,
            summary,
        })
        .await;
    assert_eq!(
        typed.unwrap(),
        Report {
            rows: vec!["a".into()]
        }
    );

    assert_eq!(call(NameTool, "{}").await.text(), "");
    assert_eq!(
        manager(NameTool)
            .call_typed(NameArgs {})
            .await
            .unwrap()
            .as_deref(),
        Some("Ada")
    );
}

#[tokio::test]
async fn a_model_is_sent_the_summary_and_neither_the_value_nor_the_file() {
    let result = call(ReportTool, &arguments("cell", 2, "Two rows.")).await;
    assert_eq!(result.user_files()[0].bytes(), b"for the user");
    for format in [
        Format::ANTHROPIC,
        Format::OPENAI,
        Format::GEMINI,
        Format::BEDROCK,
    ] {
        let sent = format.render([result.clone()]).to_string();
        assert!(sent.contains("Two rows."), "{sent}");
        assert!(!sent.contains("cell") && !sent.contains("csv"), "{sent}");
    }

    let sent = Format::MCP.render([result]).messages().next().unwrap();
    assert_eq!(sent["structuredContent"], json!({"rows": ["cell", "cell"]}));
    assert_eq!(sent["content"][0]["text"], "Two rows.");
    assert_eq!(
        sent["content"][1]["annotations"],
        json!({"audience": ["user"]})
    );
}

#[tokio::test]
async fn compression_and_the_size_limit_apply_to_the_summary_alone() {
    let builder = ToolManager::builder()
        .tool(ReportTool)
        .compression(Level::Normal);
    let tools = builder
        .limits(Limits::new().result_bytes(1000))
        .build()
        .unwrap();

    let large = tools
        .call("report", &arguments("cell", 5000, "[1, 2]"))
        .await;
    assert_eq!((large.text(), large.original_size()), ("[1, 2]", 6));
    assert_eq!(large.parse::<Report>().unwrap().rows.len(), 5000);

    let wordy = tools
        .call("report", &arguments("cell", 1, &"word ".repeat(400)))
        .await;
    assert!(
        wordy.text().starts_with("word word") && wordy.size() <= 1000,
        "{}",
        wordy.text()
    );
}

#[tokio::test]
async fn redaction_covers_both_views() {
    let builder = ToolManager::builder().tool(ReportTool);
    let tools = builder
        .redact(Redactor::new().secret("swordfish-1234"))
        .build()
        .unwrap();
    let result = tools
        .call(
            "report",
            &arguments("swordfish-1234", 1, "It is swordfish-1234."),
        )
        .await;
    assert_eq!(result.text(), "It is [redacted].");
    assert_eq!(result.parse::<Report>().unwrap().rows, ["[redacted]"]);
}

#[tokio::test]
async fn both_views_and_the_file_survive_a_pause() {
    /// Send.
    #[tool(confirm, register = false)]
    async fn send() {}

    let chat = ToolManager::builder()
        .tool(ReportTool)
        .tool(SendTool)
        .build()
        .unwrap()
        .conversation();
    let calls = [
        ToolCall::new("report", arguments("cell", 1, "One row.")),
        ToolCall::new("send", "{}").with_id("s"),
    ];
    let Outcome::Paused(paused) = chat.call_batch_or_pause(calls).await else {
        panic!("it did not pause");
    };
    let paused: Paused = serde_json::from_str(&serde_json::to_string(&paused).unwrap()).unwrap();
    let resumed = chat
        .resume(&paused, Answers::new().decide("s", Decision::approve()))
        .await;
    let Ok(Outcome::Finished(results)) = resumed else {
        panic!("it did not finish");
    };
    assert_eq!(results[0].text(), "One row.");
    assert_eq!(results[0].value(), Some(json!({"rows": ["cell"]})));
    assert_eq!(results[0].user_files()[0].name(), Some("report.csv"));
    assert!(results[0].media().is_empty());
}
