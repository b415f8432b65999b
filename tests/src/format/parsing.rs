//! Whole responses: their calls, their echo, and stop reasons.

use std::collections::HashSet;

use serde_json::{Value, json};
use tooldef::{Format, Status};

use super::{APIS, calls, cut_off, echo, manager, object, recorded, response};

#[test]
fn recorded_responses() {
    let (paris, tokyo) = (
        ("get_weather", r#"{"city": "Paris"}"#),
        ("get_weather", r#"{"city": "Tokyo"}"#),
    );
    let sunny = "The weather in Paris is sunny with a temperature of 18 degrees Celsius.";
    let cases = [
        (Format::OPENAI, "chat-call", vec![paris], ""),
        (Format::LLAMA_CPP, "chat-required", vec![paris], ""),
        (Format::OPENAI, "chat-parallel", vec![paris, tokyo], ""),
        (
            Format::OPENAI,
            "chat-final",
            vec![],
            "The weather in Paris is sunny with a temperature of 18°C.",
        ),
        (
            Format::OPENAI,
            "chat-no-tool-needed",
            vec![],
            "The query cannot be answered with the provided tools.",
        ),
        (Format::OPENAI_RESPONSES, "responses-call", vec![paris], ""),
        (Format::OPENAI_RESPONSES, "responses-final", vec![], sunny),
        (
            Format::ANTHROPIC,
            "messages-call",
            vec![("get_weather", r#"{"city":"Paris"}"#)],
            "",
        ),
        (Format::ANTHROPIC, "messages-final", vec![], sunny),
    ];
    for (format, name, expected, text) in cases {
        let body = recorded(&format!("{name}.response.json"));
        let turn = format.parse(&body).unwrap();
        assert_eq!(
            (calls(&turn), turn.text(), turn.cut_off()),
            (expected, text, None),
            "{name}"
        );
        assert_eq!(
            format.parse(&format!("\u{feff}{body}\r\n")).as_ref(),
            Ok(&turn)
        );
        assert_eq!(
            format.parse_value(&body.parse().unwrap()).unwrap().calls(),
            turn.calls()
        );

        let message = turn.raw_messages().next().unwrap();
        let alone = format.parse(&message).unwrap();
        assert_eq!(
            (alone.calls(), alone.text()),
            (turn.calls(), text),
            "the assistant message of {name}"
        );
    }
}

#[test]
fn usage_counts_the_whole_prompt_in_every_api() {
    for (format, name, cached) in [
        (Format::OPENAI, "chat", 0),
        (Format::OPENAI_RESPONSES, "responses", 294),
        (Format::ANTHROPIC, "messages", 294),
    ] {
        let usage = format
            .parse(&recorded(&format!("{name}-call.response.json")))
            .unwrap()
            .usage()
            .unwrap();
        assert_eq!(
            (
                usage.input_tokens(),
                usage.output_tokens(),
                usage.cached_tokens()
            ),
            (295, 31, cached)
        );
    }
}

#[test]
fn the_assistant_turn_is_echoed_byte_for_byte() {
    let arguments = r#"{"z":18446744073709551616,"a":1.10}"#;
    let as_text = json!(arguments);
    let messages = [
        format!(
            r#"{{"role":"assistant","content":"Hi","reasoning_content":"Hm","tool_calls":[{{"id":"a","type":"function","function":{{"name":"t","arguments":{as_text}}},"extra_content":{{"google":{{"thought_signature":"c2ln"}}}}}}]}}"#
        ),
        format!(
            r#"[{{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"c2ln"}},{{"type":"web_search_call","id":"ws_1"}},{{"type":"message","role":"assistant","content":[{{"type":"output_text","text":"Hi"}}]}},{{"type":"function_call","id":"fc_1","call_id":"a","name":"t","arguments":{as_text}}}]"#
        ),
        format!(
            r#"{{"role":"assistant","content":[{{"type":"thinking","thinking":"Hm","signature":"c2ln"}},{{"type":"redacted_thinking","data":"eA=="}},{{"type":"server_tool_use","id":"s","name":"web_search","input":{{}}}},{{"type":"text","text":"Hi"}},{{"type":"tool_use","id":"a","name":"t","input":{arguments}}}]}}"#
        ),
        format!(
            r#"{{"role":"model","parts":[{{"text":"Hm","thought":true}},{{"text":"Hi"}},{{"functionCall":{{"id":"a","name":"t","args":{arguments}}},"thoughtSignature":"c2ln"}}]}}"#
        ),
        format!(
            r#"{{"role":"assistant","content":[{{"reasoningContent":{{"reasoningText":{{"text":"Hm","signature":"c2ln"}}}}}},{{"toolUse":{{"toolUseId":"s","type":"server_tool_use","name":"search","input":{{}}}}}},{{"text":"Hi"}},{{"toolUse":{{"toolUseId":"a","name":"t","input":{arguments}}}}}]}}"#
        ),
    ];
    for (format, message) in APIS.into_iter().zip(messages) {
        let turn = format.parse(&message).unwrap();
        assert_eq!(
            (calls(&turn), turn.calls()[0].id(), turn.text()),
            (vec![("t", arguments)], "a", "Hi"),
            "{format}"
        );
        let echoed = turn.raw_messages().collect::<Vec<_>>().join(",");
        assert_eq!(echoed, message.trim_matches(['[', ']']), "{format}");
    }
}

#[tokio::test]
async fn missing_and_repeated_ids_are_replaced_in_the_echo_and_the_results() {
    let tools = manager([echo("t", object(json!({})))]);
    for format in APIS {
        let body = response(&format, &[("t", "{}"); 3])
            .replace("call00001", "call00000")
            .replace("call00002", "");
        let reply = tools.respond(format, &body).await.unwrap();
        let ids: Vec<_> = reply.turn().calls().iter().map(|call| call.id()).collect();
        assert_eq!(
            (ids[0], ids.iter().collect::<HashSet<_>>().len()),
            ("call00000", 3)
        );
        let mentions: Vec<_> = ids
            .iter()
            .map(|id| reply.to_string().matches(id).count())
            .collect();
        // Gemini pairs by order when it sent no id, and must not be given one.
        assert_eq!(
            mentions,
            [2, 2, if format == Format::GEMINI { 0 } else { 2 }],
            "{reply}"
        );
    }
}

#[test]
fn mistral_gets_ids_of_the_one_shape_that_it_takes() {
    let message = json!({"role": "assistant", "tool_calls": [{"id": "null", "function": {"name": "t", "arguments": {"a": 1}}}]});
    let turn = Format::MISTRAL.parse_value(&message).unwrap();
    let id = turn.calls()[0].id();
    assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let call =
        json!({"id": id, "type": "function", "function": {"name": "t", "arguments": r#"{"a":1}"#}});
    assert_eq!(turn.messages().next().unwrap()["tool_calls"], json!([call]));
}

#[test]
fn broken_arguments_are_made_replayable_and_reach_the_tool_as_sent() {
    let cases = [
        ("", "{}", json!({})),
        ("null", "{}", json!({})),
        ("{'a': 1,}", "{'a': 1,}", json!({"a": 1})),
        (
            r#"{"a": "cut"#,
            r#"{"a": "cut"#,
            json!({"unparsed_arguments": r#"{"a": "cut"#}),
        ),
        ("[1]", "[1]", json!({"unparsed_arguments": "[1]"})),
    ];
    for (sent, read, replayed) in cases {
        let turn = Format::OPENAI
            .parse(&response(&Format::OPENAI, &[("t", sent)]))
            .unwrap();
        assert_eq!(calls(&turn), [("t", read)]);
        let echoed =
            turn.messages().next().unwrap()["tool_calls"][0]["function"]["arguments"].take();
        assert_eq!(echoed.as_str().unwrap().parse::<Value>().unwrap(), replayed);

        let turn = Format::ANTHROPIC
            .parse(&response(
                &Format::ANTHROPIC,
                &[("t", &json!(sent).to_string())],
            ))
            .unwrap();
        assert_eq!(
            turn.messages().next().unwrap()["content"][0]["input"],
            replayed
        );
    }
}

#[tokio::test]
async fn a_cut_off_call_is_refused_even_if_its_json_parses() {
    let tools = manager([echo("t", object(json!({})))]);
    let cases = [
        (
            Format::OPENAI,
            r#":"tool_calls""#,
            r#":"@""#,
            vec!["length", "content_filter"],
        ),
        (
            Format::OPENAI_RESPONSES,
            r#""completed""#,
            r#""incomplete","incomplete_details":{"reason":"@"}"#,
            vec!["max_output_tokens", "steered"],
        ),
        (
            Format::ANTHROPIC,
            r#""tool_use","content""#,
            r#""@","content""#,
            vec!["max_tokens", "refusal", "model_context_window_exceeded"],
        ),
        (
            Format::GEMINI,
            "STOP",
            "@",
            vec!["MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL"],
        ),
        (
            Format::BEDROCK,
            "tool_use",
            "@",
            vec!["max_tokens", "guardrail_intervened", "malformed_tool_use"],
        ),
    ];
    for (format, finished, stopped, reasons) in cases {
        for reason in reasons {
            let body = response(&format, &[("t", r#"{"a":1}"#); 2])
                .replace(finished, &stopped.replace('@', reason));
            let reply = tools.respond(format, &body).await.unwrap();
            assert_eq!(reply.turn().cut_off(), Some(reason));
            let [whole, cut] = reply.results() else {
                panic!("{reply}")
            };
            assert_eq!(
                (whole.status(), cut.status()),
                (Status::Succeeded, Status::NotRun)
            );
            assert!(cut.text().contains(reason), "{}", cut.text());
        }
    }
}

#[test]
fn a_call_that_the_model_wrote_past_is_whole() {
    let content = json!([{"type": "tool_use", "id": "a", "name": "t", "input": {}}, {"type": "text", "text": "And"}]);
    let turn = Format::ANTHROPIC
        .parse_value(&json!({"stop_reason": "max_tokens", "content": content}))
        .unwrap();
    assert_eq!(
        (turn.cut_off(), cut_off(&turn)),
        (Some("max_tokens"), vec![None])
    );
}

#[tokio::test]
async fn only_a_turn_that_waits_for_nothing_is_final() {
    let tools = manager([echo("t", object(json!({})))]);
    for (reason, is_final) in [("end_turn", true), ("pause_turn", false)] {
        let body = json!({"role": "assistant", "stop_reason": reason, "content": [{"type": "text", "text": "Hi"}]});
        let reply = tools
            .respond(Format::ANTHROPIC, &body.to_string())
            .await
            .unwrap();
        assert_eq!(
            (reply.is_final(), reply.text(), reply.messages().count()),
            (is_final, "Hi", 1)
        );
    }
}

#[test]
fn an_empty_turn_is_echoed_in_a_way_that_can_be_replayed() {
    let turn = Format::OPENAI
        .parse(r#"{"role":"assistant","content":null,"tool_calls":[]}"#)
        .unwrap();
    assert_eq!(
        turn.raw_messages().collect::<Vec<_>>(),
        [r#"{"role":"assistant","content":""}"#]
    );
    for format in [Format::ANTHROPIC, Format::GEMINI, Format::BEDROCK] {
        assert_eq!(
            format
                .parse(&response(&format, &[]))
                .unwrap()
                .messages()
                .len(),
            0
        );
    }
}

#[tokio::test]
async fn a_turns_own_calls_have_the_keys_that_a_conversation_gives_them() {
    /// Tell the call's key.
    #[tooldef::tool]
    async fn key(#[context] ctx: &tooldef::Context) -> String {
        ctx.idempotency_key().to_owned()
    }

    let chat = super::manager([KeyTool]).conversation();
    let call = json!({"id": "call_0", "function": {"name": "key", "arguments": "{}"}});
    for message in [json!({"tool_calls": [call]}), json!({"content": "[key()]"})] {
        let body = json!({"id": "r", "choices": [{"message": message}]}).to_string();
        let turn = Format::OPENAI.with_text_calls(true).parse(&body).unwrap();
        let by_hand = chat.call_batch(turn.calls().to_vec()).await;
        assert_eq!(
            by_hand[0].text(),
            chat.answer(turn).await.results()[0].text()
        );
    }
}
