//! Calls that a model meant, and that its response does not hold.

use serde_json::{Value, json};
use tooldef::{Format, Outcome, Status, ToolManager};

use super::{APIS, calls, cut_off, echo, manager, object, response};

/// One call in each syntax, to `tide` with the arguments of [`meant`].
pub const WRITTEN: [&str; 19] = [
    "<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"O'slo, (N)\", \"days\": 2}}\n</tool_call>",
    "{\"name\": \"tide\", \"arguments\": {\"port\": \"O'slo, (N)\", \"days\": 2}}\n</tool_call>",
    "<tool_call>\n<function=tide>\n<parameter=port>\nO'slo, (N)\n</parameter>\n<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>",
    "<function=tide>\r\n<parameter=port>\r\nO'slo, (N)\r\n</parameter>\r\n<parameter=days>2</parameter></function>\r\n</tool_call>",
    r#"<function=tide>{"port": "O'slo, (N)", "days": 2}</function>"#,
    "<tool_call>tide\n<arg_key>port</arg_key>\n<arg_value>O'slo, (N)</arg_value><arg_key>days</arg_key><arg_value>2</arg_value>\n</tool_call>",
    r#"<|tool_calls_section_begin|><|tool_call_begin|>functions.tide:0<|tool_call_argument_begin|>{"port": "O'slo, (N)", "days": 2}<|tool_call_end|><|tool_calls_section_end|>"#,
    r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>tide<｜tool▁sep｜>{"port": "O'slo, (N)", "days": 2}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"#,
    r#"<｜DSML｜tool_calls><｜DSML｜invoke name="tide"><｜DSML｜parameter name="port" string="true">O'slo, (N)</｜DSML｜parameter><｜DSML｜parameter name="days" string="false">2</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜tool_calls>"#,
    r#"<minimax:tool_call><invoke name="tide"><parameter name="port">O'slo, (N)</parameter><parameter name="days">2</parameter></invoke></minimax:tool_call>"#,
    r#"<|start|>assistant<|channel|>commentary to=functions.tide <|constrain|>json<|message|>{"port": "O'slo, (N)", "days": 2}<|call|>"#,
    r#"<|tool_call>call:tide{port:<|"|>O'slo, (N)<|"|>,days:2}<tool_call|>"#,
    "<start_function_call>call:tide{port:<escape>O'slo, (N)<escape>,days:2}<end_function_call>",
    r"[tide(port='O\'slo, (N)', days=2)]",
    r#"[TOOL_CALLS]tide[ARGS]{"port": "O'slo, (N)", "days": 2}"#,
    "tide\n<arg_key>port</arg_key><arg_value>O'slo, (N)</arg_value><arg_key>days</arg_key><arg_value>2</arg_value></tool_call>",
    r#"<｜DSML｜function_calls><｜DSML｜invoke name="tide"> {"port": "O'slo, (N)", "days": 2} </｜DSML｜invoke></｜DSML｜function_calls>"#,
    r#"<invoke name="tide">{"port": "O'slo, (N)", "days": 2}</invoke>"#,
    r#"<tool_call>tide{"port": "O'slo, (N)", "days": 2}</tool_call>"#,
];

fn meant() -> Value {
    json!({"port": "O'slo, (N)", "days": 2})
}

fn tools() -> ToolManager {
    manager([echo(
        "tide",
        object(json!({"port": {"type": "string"}, "days": {"type": "integer"}})),
    )])
}

/// An assistant message that holds only text.
fn saying(format: Format, text: &str) -> String {
    match format.name() {
        "openai-responses" => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
        "gemini" => json!({"role": "model", "parts": [{"text": text}]}),
        "bedrock" => json!({"role": "assistant", "content": [{"text": text}]}),
        _ => json!({"role": "assistant", "content": text}),
    }
    .to_string()
}

#[tokio::test]
async fn a_call_in_text_is_no_answer_and_the_model_is_told() {
    let tools = tools();
    for (format, call) in APIS
        .iter()
        .flat_map(|format| WRITTEN.map(|call| (*format, call)))
    {
        let body = saying(
            format,
            &format!("I will use `<tool_call>` and no ``` now. {call}<|endoftext|>\n"),
        );
        let reply = tools.respond(format, &body).await.unwrap();
        assert!(
            reply.results().is_empty() && !reply.is_final(),
            "{format}: {call}"
        );
        let [_, notice] = &reply.messages().collect::<Vec<_>>()[..] else {
            panic!("{reply}")
        };
        assert!(notice["role"] == "user" && notice.to_string().contains("was not run"));
    }
    let paused = tools
        .conversation()
        .respond_or_pause(Format::REACT, WRITTEN[6])
        .await
        .unwrap();
    assert!(matches!(paused, Outcome::Finished(reply) if !reply.is_final()));
}

#[tokio::test]
async fn with_the_setting_it_runs_and_is_replayed_as_the_apis_own() {
    let tools = tools();
    for (format, call) in APIS
        .iter()
        .flat_map(|format| WRITTEN.map(|call| (*format, call)))
    {
        let body = saying(format, &format!("Looking.\n{call}\n{call}"));
        let reply = tools
            .respond(format.with_text_calls(true), &body)
            .await
            .unwrap();
        let values: Vec<_> = reply
            .results()
            .iter()
            .map(|result| result.text().parse::<Value>().ok())
            .collect();
        assert_eq!(values, [Some(meant()), Some(meant())], "{reply}");

        let mut echo: Vec<_> = reply.turn().messages().collect();
        let echo = if echo.len() == 1 {
            echo.remove(0)
        } else {
            json!(echo)
        };
        let native = format.parse_value(&echo).unwrap();
        assert_eq!(
            (native.text(), reply.text(), native.calls().len()),
            ("Looking.", "Looking.", 2),
            "{echo}"
        );
        for call in native.calls() {
            assert_eq!(reply.to_string().matches(call.id()).count(), 2, "{reply}");
        }
    }
}

#[tokio::test]
async fn a_call_that_is_only_mentioned_stays_an_answer() {
    let tools = tools();
    for call in WRITTEN {
        for text in [
            format!("{call} is how I would ask."),
            format!("Write `{call}`"),
            format!("Like this:\n```\n{call}\n```"),
            format!("Like this:\n~~~xml\n{call}"),
            format!("Like this:\n````\n```\n{call}"),
            format!("Like this:\n\n    {}", call.replace('\n', "\n    ")),
            format!("It said:\n> {}", call.replace('\n', "\n> ")),
            format!("Hm. <think>{call}"),
            call.replace("tide", "other"),
        ] {
            for format in [Format::VLLM, Format::VLLM.with_text_calls(true)] {
                let reply = tools.respond(format, &saying(format, &text)).await.unwrap();
                assert_eq!((reply.is_final(), reply.text()), (true, &*text));
            }
        }
    }
}

#[tokio::test]
async fn of_calls_with_prose_between_them_none_runs_and_the_model_is_told() {
    let (tools, format) = (tools(), Format::VLLM.with_text_calls(true));
    let nameless = r#"<tool_call>{"port": "Oslo"}</tool_call>"#;
    let pairs = WRITTEN.map(|call| (call, call));
    for (first, last) in pairs.into_iter().chain([(nameless, WRITTEN[0])]) {
        let body = saying(format, &format!("{first}\nAnd then:\n{last}"));
        let by_hand = format.parse(&body).unwrap().reply([]).expect(first);
        for reply in [by_hand, tools.respond(format, &body).await.unwrap()] {
            assert!(reply.results().is_empty() && !reply.is_final(), "{reply}");
            let notice = reply.messages().last().unwrap();
            assert!(notice.to_string().contains("none was run"), "{notice}");
        }
    }
}

#[tokio::test]
async fn a_call_runs_after_one_that_is_plainly_not_meant() {
    let (tools, call) = (tools(), "[tide(port='Bergen')]");
    let format = Format::OPENAI_STRICT.with_text_calls(true);
    for before in [
        format!("Not `{call}`, but:"),
        format!("It said:\n> {call}"),
        format!("```\n{call}\n```"),
        format!("Hm. <think>{call}</think>"),
        format!("{call}? No.</think>"),
        "There is no [moon(port='Bergen')], so:".into(),
    ] {
        let body = saying(format, &format!("{before}\n[tide(port='Oslo', days=None)]"));
        let reply = tools.respond(format, &body).await.unwrap();
        let [result] = reply.results() else {
            panic!("{reply}")
        };
        assert_eq!(result.value().unwrap(), json!({"port": "Oslo"}), "{before}");
    }
}

#[tokio::test]
async fn half_a_call_in_text_never_runs() {
    let (tools, format) = (tools(), Format::VLLM.with_text_calls(true));
    for call in WRITTEN {
        for (end, _) in call.char_indices() {
            let reply = tools
                .respond(format, &saying(format, &call[..end]))
                .await
                .unwrap();
            for result in reply.results().iter().filter(|result| !result.is_error()) {
                assert_eq!(result.value().unwrap(), meant(), "{}", &call[..end]);
            }
        }
    }
}

#[tokio::test]
async fn a_stop_reason_that_announces_a_call_is_no_answer() {
    for format in [Format::OPENAI, Format::ANTHROPIC, Format::BEDROCK] {
        let reply = tools()
            .respond(format, &response(&format, &[]))
            .await
            .unwrap();
        let roles: Vec<_> = reply
            .messages()
            .map(|message| message["role"].clone())
            .collect();
        assert_eq!(
            (reply.is_final(), json!(roles)),
            (false, json!(["assistant", "user"]))
        );
    }
}

#[tokio::test]
async fn hermes_reads_qwen_without_its_tag_and_glm() {
    for call in &WRITTEN[3..6] {
        let reply = tools()
            .respond(Format::HERMES, &format!("Looking.\n{call}"))
            .await
            .unwrap();
        assert_eq!(
            (reply.text(), reply.results()[0].value().unwrap()),
            ("Looking.", meant())
        );
    }
    for prose in [
        format!("```\n{}\n```", WRITTEN[3]),
        "<function=tide> starts a call.".into(),
    ] {
        let turn = Format::HERMES.parse(&prose).unwrap();
        assert_eq!((turn.text(), calls(&turn)), (&*prose, vec![]));
    }
}

#[test]
fn without_its_tag_glms_call_starts_at_its_name() {
    let format = Format::VLLM.with_text_calls(true);
    let port = "<arg_key>port</arg_key><arg_value>Oslo</arg_value></tool_call>";
    let (oslo, bare) = (("tide", r#"{"port":"Oslo"}"#), ("tide", "{}"));
    for (text, prose, meant) in [
        (format!("Looking.tide{port}"), "Looking.", vec![oslo]),
        (format!("我查一下tide{port}"), "我查一下", vec![oslo]),
        (format!("tide{port}tide</tool_call>"), "", vec![oslo, bare]),
        (
            format!("No <arg_key> yet.\ntide{port}"),
            "No <arg_key> yet.",
            vec![oslo],
        ),
        (
            "Low tide</tool_call>".into(),
            "Low tide</tool_call>",
            vec![],
        ),
    ] {
        let turn = format.parse(&saying(format, &text)).unwrap();
        assert_eq!((turn.text(), calls(&turn)), (prose, meant));
    }
}

#[test]
fn a_call_with_both_json_and_elements_is_refused() {
    let text = r#"<tool_call>tide{"days": 2}<arg_key>port</arg_key><arg_value>Oslo</arg_value></tool_call>"#;
    let turn = Format::HERMES.parse(text).unwrap();
    assert!(matches!(cut_off(&turn)[..], [Some(_)]), "{turn:?}");
}

#[tokio::test]
async fn a_parameter_without_its_closing_tag_swallows_nothing() {
    let unclosed = "<tool_call><function=tide><parameter=port>Oslo\n";
    for rest in [
        "<parameter=days>2</parameter></function></tool_call>".to_owned(),
        r#"<parameter name="days">2</parameter></function></tool_call>"#.to_owned(),
        format!("</function></tool_call>{}", WRITTEN[2]),
        // The value quotes a call.
        format!("{}</parameter></function></tool_call>", WRITTEN[2]),
    ] {
        let reply = tools()
            .respond(Format::HERMES, &format!("{unclosed}{rest}"))
            .await
            .unwrap();
        let [result] = reply.results() else {
            panic!("{reply}")
        };
        assert!(
            result.status() == Status::NotRun && result.text().contains("closing tag"),
            "{reply}"
        );
    }
}

#[test]
fn a_call_in_text_that_was_cut_off_is_refused() {
    let body =
        json!({"choices": [{"finish_reason": "length", "message": {"content": WRITTEN[13]}}]});
    let turn = Format::VLLM
        .with_text_calls(true)
        .parse_value(&body)
        .unwrap();
    assert_eq!(cut_off(&turn), [Some("length")]);
}
