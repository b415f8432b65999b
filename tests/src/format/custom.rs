//! A format of the user's own.

use serde_json::{Value, json};
use tooldef::format::{CustomFormat, Definition, FormatErrorKind, ToolChoice, Usage};
use tooldef::{Format, FormatError, ToolCall, ToolResult, Turn};

use super::awkward::ForecastTool;
use super::manager;

struct Acme;

impl CustomFormat for Acme {
    fn name(&self) -> &str {
        "acme"
    }

    fn schema_rules(&self) -> Format {
        Format::OPENAI_STRICT
    }

    fn definitions(&self, tools: &[Definition<'_>]) -> Result<Vec<Value>, FormatError> {
        let define = |tool: &Definition<'_>| json!({"skill": tool.name(), "exact": tool.is_strict(), "takes": tool.parameters()});
        Ok(tools.iter().map(define).collect())
    }

    fn parse(&self, body: &str) -> Result<Turn, FormatError> {
        let message: Value = body
            .parse()
            .map_err(|_| FormatError::new(FormatErrorKind::Malformed, "not JSON"))?;
        let call = message["use"]
            .as_str()
            .map(|name| ToolCall::new(name, message["with"].to_string()).with_id("u1"));
        let turn = Turn::new(call)
            .with_message(&message)
            .with_usage(Usage::new(3, 4));
        Ok(if message["truncated"] == true {
            turn.with_cut_off("truncated")
        } else {
            turn
        })
    }

    fn results(&self, results: &[ToolResult]) -> Vec<Value> {
        results
            .iter()
            .map(|result| json!({"for": result.id(), "ok": !result.is_error()}))
            .collect()
    }
}

#[test]
fn it_borrows_schema_rules_and_keeps_the_order_of_parameters() {
    let tools = manager([ForecastTool]);
    let definitions = tools.definitions(Format::custom(&Acme)).unwrap();
    assert_eq!(definitions.to_value()[0]["exact"], true);
    assert_eq!(
        definitions.to_value()[0]["takes"],
        super::sent(&tools, &Format::OPENAI_STRICT)
    );
    let text = definitions.to_string();
    assert!(
        ["city", "units", "days", "note"]
            .map(|name| text.find(name).unwrap())
            .is_sorted(),
        "{text}"
    );
}

#[tokio::test]
async fn it_answers_calls_like_any_other() {
    let (tools, format) = (manager([ForecastTool]), Format::custom(&Acme));
    let mut message = json!({"use": "forecast", "with": {"city": "Oslo", "days": null}});
    let reply = tools.respond(format, &message.to_string()).await.unwrap();
    assert_eq!(json!(reply), json!([message, {"for": "u1", "ok": true}]));
    assert_eq!(reply.turn().usage(), Some(Usage::new(3, 4)));

    message["truncated"] = json!(true);
    let reply = tools.answer(format.parse_value(&message).unwrap()).await;
    assert_eq!(json!(reply)[1], json!({"for": "u1", "ok": false}));

    assert_eq!(format.parse("<html>").unwrap_err().to_string(), "not JSON");
    assert_eq!(
        format.assembler().unwrap_err().to_string(),
        "the `acme` format has no streams"
    );
    assert_eq!(
        format.tool_choice(ToolChoice::Auto).unwrap_err().kind(),
        FormatErrorKind::Unsupported
    );
}
