//! What the model reads at each level.

use std::process::Command;

use serde_json::{Value, json};
use tooldef::compress::{Level, expand};
use tooldef::guard::Redactor;
use tooldef::{DynamicTool, SetupErrorKind, ToolError, ToolManager, ToolOutput, ToolResult};

use super::{builder, giving, issues, raw};

const LEVELS: [Level; 4] = [
    Level::None,
    Level::Minimal,
    Level::Normal,
    Level::Aggressive,
];

async fn at(level: Level, output: impl Into<ToolOutput>) -> ToolResult {
    let tools = builder(output).compression(level).compression_budget(2000);
    tools.build().unwrap().call("get", "{}").await
}

fn parsed(result: &ToolResult) -> Value {
    serde_json::from_str(result.text()).unwrap()
}

#[tokio::test]
async fn minimal_is_the_default_and_keeps_order_digits_and_repeated_keys() {
    let spacious =
        "{ \"z\": 123456789012345678901234567890.10,\n  \"a\": \"\\u00e9\\/ \\n\", \"z\": [ ] }";
    let shortest = r#"{"z":123456789012345678901234567890.10,"a":"é/ \n","z":[]}"#;
    let result = builder(raw(spacious))
        .build()
        .unwrap()
        .call("get", "{}")
        .await;
    assert_eq!(result.text(), shortest);
    assert_eq!(
        (result.original_size(), result.size()),
        (spacious.len(), shortest.len())
    );
    assert_eq!(result.output().unwrap().as_str(), spacious);
    assert_eq!(at(Level::None, raw(spacious)).await.text(), spacious);

    let inside = ToolOutput::json(&[raw(spacious)]).unwrap();
    assert_eq!(
        at(Level::Minimal, inside).await.text(),
        format!("[{shortest}]")
    );
}

#[tokio::test]
async fn normal_writes_tables_and_the_program_keeps_the_original() {
    let result = at(Level::Normal, issues(200)).await;
    assert!(
        result.size() < result.original_size() / 2,
        "{}",
        result.text()
    );
    assert_eq!(expand(&parsed(&result)).unwrap(), issues(200));
    assert_eq!(result.value(), Some(issues(200)));
}

#[tokio::test]
async fn normal_keeps_every_digit() {
    let rows: Vec<_> = (1..9)
        .map(|n| format!(r#"{{"amount":0.{n}0,"serial":{n}1234567890123456789012345}}"#))
        .collect();
    let result = at(Level::Normal, raw(format!("[{}]", rows.join(",")))).await;
    assert!(
        result
            .text()
            .ends_with(",[0.80,81234567890123456789012345]]}"),
        "{}",
        result.text()
    );
}

#[tokio::test]
async fn text_is_left_alone_unless_it_is_marked_and_is_json() {
    let document = format!("{:#}\n", issues(10));
    for level in LEVELS {
        assert_eq!(at(level, &*document).await.text(), document);
        for prose in ["[1] A footnote.", "{ unfinished", " 42 ", "\"\\u0041\"", ""] {
            assert_eq!(at(level, ToolOutput::maybe_json(prose)).await.text(), prose);
        }
        let result = at(level, ToolOutput::maybe_json(&document)).await;
        assert_eq!(result.value(), Some(json!(document)));
        if matches!(level, Level::None | Level::Minimal) {
            assert_eq!(result.text(), document);
        } else {
            assert!(result.text().contains("$rows"));
            assert_eq!(expand(&parsed(&result)).unwrap(), issues(10));
        }
    }
}

#[tokio::test]
async fn undoing_an_escape_does_not_uncover_a_secret() {
    let output = ToolOutput::maybe_json(r#"{ "key": "open\/sesame\/1234" }"#);
    let tools = builder(output)
        .compression(Level::Normal)
        .redact(Redactor::new().secret("open/sesame/1234"));
    let result = tools.build().unwrap().call("get", "{}").await;
    assert!(!result.text().contains("sesame"), "{}", result.text());
}

#[tokio::test]
async fn aggressive_loses_nothing_that_fits() {
    assert_eq!(
        at(Level::Aggressive, issues(20)).await.text(),
        at(Level::Normal, issues(20)).await.text()
    );
}

#[tokio::test]
async fn aggressive_fills_its_budget_and_says_what_is_missing() {
    let result = at(Level::Aggressive, issues(5000)).await;
    assert!((1800..=2000).contains(&result.size()), "{}", result.size());
    assert_eq!(result.value(), Some(issues(5000)));
    let shown = expand(&parsed(&result)).unwrap();
    assert!(
        shown["$note"]
            .as_str()
            .unwrap()
            .contains(&format!("{} bytes", result.original_size()))
    );
    assert_eq!(shown["$value"]["total"], 5000);
    let (gap, kept) = shown["$value"]["issues"]
        .as_array()
        .unwrap()
        .split_last()
        .unwrap();
    assert_eq!(json!(kept), issues(kept.len())["issues"]);
    assert_eq!(
        *gap,
        format!("… {} of 5000 items left out", 5000 - kept.len())
    );
}

#[tokio::test]
async fn aggressive_keeps_both_ends_of_a_text() {
    let result = at(Level::Aggressive, format!("first{}last", "é".repeat(9000))).await;
    let text = result.text();
    assert!(
        text.len() <= 2000 && text.starts_with("first") && text.contains("last\n[Shortened:"),
        "{text}"
    );
    let missing = 2 * (9000 - text.matches('é').count());
    assert!(
        text.contains(&format!("[… {missing} bytes left out …]")),
        "{text}"
    );
}

#[tokio::test]
async fn aggressive_fits_any_shape_into_any_budget() {
    let long = "\"🦀\n".repeat(3000);
    let shapes = [
        json!([long]).to_string(),
        json!({&long: 1}).to_string(),
        (0..3000)
            .map(|n| (format!("key{n}"), n))
            .collect::<Value>()
            .to_string(),
        format!("[{}]", "9".repeat(9000)),
        format!("{}{}{}", "[".repeat(100), json!(long), "]".repeat(100)),
        format!("{}{}", "[".repeat(9000), "]".repeat(9000)),
    ];
    for (shape, budget) in shapes
        .iter()
        .flat_map(|shape| [512, 777, 4000].map(|budget| (shape, budget)))
    {
        let tools = builder(ToolOutput::maybe_json(shape)).compression(Level::Aggressive);
        let result = tools
            .compression_budget(budget)
            .build()
            .unwrap()
            .call("get", "{}")
            .await;
        let text = result.text();
        assert!(
            text.len() <= budget && text.contains("left out") && text.contains("handle"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn errors_are_not_compressed() {
    let message = format!("{:#}", issues(100));
    let error = message.clone();
    let failing = DynamicTool::text("fail", "Fail.", move |_, _| {
        std::future::ready(Err(ToolError::new(error.clone())))
    });
    let tools = ToolManager::builder()
        .tool(failing)
        .compression(Level::Aggressive)
        .compression_budget(512);
    let result = tools.build().unwrap().call("fail", r#"{"input":""}"#).await;
    assert!(result.is_error() && result.text().contains(&message));
}

#[tokio::test]
async fn a_rule_covers_a_tool_that_is_added_later() {
    let tools = builder(issues(9))
        .compression_for("github_*", Level::Normal)
        .build()
        .unwrap();
    tools.add(giving("github_issues", issues(9))).unwrap();
    assert!(
        tools
            .call("github_issues", "{}")
            .await
            .text()
            .contains("$rows")
    );
    assert_eq!(tools.call("get", "{}").await.text(), issues(9).to_string());
}

#[test]
fn too_small_a_budget_fails_the_build() {
    let error = builder("").compression_budget(511).build().unwrap_err();
    assert_eq!(error.kind(), SetupErrorKind::InvalidSetting);
}

/// Runs itself again in a process that has the variable.
#[tokio::test]
async fn the_kill_switch_turns_every_level_off() {
    const SWITCH: &str = "TOOLDEF_COMPRESSION_DISABLED";
    if let Ok(value) = std::env::var(SWITCH) {
        let document = format!("{:#}", issues(100));
        for level in &LEVELS[1..] {
            assert_eq!(
                at(*level, raw(&document)).await.text() == document,
                value == "1"
            );
        }
        let tools = builder("").compression(Level::Aggressive).build().unwrap();
        assert!(tools.get("read_result").is_some());
        return;
    }
    for value in ["1", "0"] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .arg("the_kill_switch_turns_every_level_off")
            .env(SWITCH, value);
        let report = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(report.contains("ok. 1 passed"), "{report}");
    }
}
