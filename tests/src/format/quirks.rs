//! What hosted providers have been seen to send, each kind in a small body of our own.

use serde_json::{Value, json};
use tooldef::format::Delta;
use tooldef::{ErrorKind, Format, Turn};

use super::streams::{on_the_wire, samples};
use super::{assemble, calls, cut_off, echo, manager, object, response, sse, streamed};

fn echoed(turn: &Turn) -> Vec<Value> {
    turn.messages().collect()
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn item_done(item: &Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

fn completed(output: Value) -> Value {
    json!({"type": "response.completed", "response": {"status": "completed", "output": output}})
}

fn function_call(id: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "t", "arguments": "{}"})
}

#[test]
fn every_api_runs_a_repeated_call_once() {
    // The events that carry each sample's first call.
    let first_call = [4..6, 9..10, 8..11, 2..3, 4..7];
    for ((format, mut events, _), range) in samples().into_iter().zip(first_call) {
        let again = events[range.clone()].to_vec();
        events.splice(range.end..range.end, again);
        let (turn, _) = assemble(&format, [on_the_wire(&format, &events)]).unwrap();
        assert_eq!(
            calls(&turn),
            [("tide", r#"{"port":"Tromsø"}"#), ("ping", "{}")],
            "{format}"
        );
    }
}

/// The events of a whole call to `t`, whose id is always the same.
fn call_events(format: Format, index: usize, arguments: &Value) -> Vec<Value> {
    let text = arguments.to_string();
    vec![match format.name() {
        "openai" => chunk(
            json!({"tool_calls": [{"index": index, "id": "a", "function": {"name": "t", "arguments": text}}]}),
        ),
        "openai-responses" => item_done(
            &json!({"type": "function_call", "call_id": "a", "name": "t", "arguments": text}),
        ),
        "anthropic" => json!({"type": "content_block_start", "index": index,
            "content_block": {"type": "tool_use", "id": "a", "name": "t", "input": arguments}}),
        "gemini" => {
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"id": "a", "name": "t", "args": arguments}}]}}]})
        }
        _ => {
            return vec![
                json!({"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": {"toolUseId": "a", "name": "t"}}}}),
                json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": {"toolUse": {"input": text}}}}),
            ];
        }
    }]
}

#[test]
fn every_api_tells_a_call_that_grew_from_two_with_one_id() {
    let (none, some) = (json!({}), json!({"to": {"n": 1}}));
    let (all, other) = (
        json!({"s": "a", "to": {"m": 2, "n": 1}}),
        json!({"s": "a", "to": {"n": 10}}),
    );
    for format in super::APIS {
        for (sent, meant) in [
            ([&none, &all], vec![&all]),
            ([&some, &all], vec![&all]),
            ([&some, &other], vec![&some, &other]),
        ] {
            let events = (0..2).flat_map(|index| call_events(format, index, sent[index]));
            let turn = streamed(&format, &sse(events));
            let read: Vec<Value> = calls(&turn)
                .iter()
                .map(|(_, text)| text.parse().unwrap())
                .collect();
            assert_eq!(json!(read), json!(meant), "{format}");
        }
    }
}

#[test]
fn a_delta_has_the_id_of_its_call() {
    for (format, events, _) in samples() {
        let (_, deltas) = assemble(&format, [on_the_wire(&format, &events)]).unwrap();
        let ids = deltas.iter().filter_map(|delta| match delta {
            Delta::Call { id, .. } => id.as_deref(),
            _ => None,
        });
        assert_eq!(ids.collect::<Vec<_>>(), ["a", "b"], "{format}");
    }
}

#[test]
fn a_stream_has_a_limit() {
    let event = chunk(json!({"content": "more"}));
    let bytes = sse([&event]);
    let limited = || {
        Format::OPENAI
            .assembler()
            .unwrap()
            .max_bytes(bytes.len() * 2)
    };
    let (mut by_bytes, mut by_events) = (limited(), limited());
    for _ in 0..2 {
        by_bytes.push(&bytes).unwrap();
        by_events.push_event(&event).unwrap();
    }
    let error = by_bytes.push(&bytes).unwrap_err();
    assert!(error.to_string().contains("over the limit"), "{error}");
    assert_eq!(by_events.push_event(&event), Err(error.clone()));
    assert_eq!(by_bytes.finish(), Err(error));
}

#[tokio::test]
async fn a_block_that_anthropic_withdraws_is_neither_run_nor_replayed() {
    let tool_use = |id| json!({"type": "tool_use", "id": id, "name": "t", "input": {}});
    let block = |block: Value, incomplete: bool| {
        vec![
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_stop", "index": 0, "incomplete": incomplete}),
        ]
    };
    let turn = |blocks: &[Vec<Value>], reason: &str| {
        let end = json!({"type": "message_delta", "delta": {"stop_reason": reason}});
        streamed(
            &Format::ANTHROPIC,
            &sse(blocks.iter().flatten().chain([&end])),
        )
    };
    let (whole, withdrawn) = (block(tool_use("a"), false), block(tool_use("b"), true));
    let fallback = block(json!({"type": "fallback"}), false);
    for kept in [
        turn(&[whole.clone(), withdrawn.clone()], "max_tokens"),
        turn(&[withdrawn.clone(), fallback, whole.clone()], "tool_use"),
    ] {
        assert_eq!((kept.calls()[0].id(), cut_off(&kept)), ("a", vec![None]));
        assert!(
            !kept
                .raw_messages()
                .any(|message| message.contains(r#""b""#))
        );
    }
    assert_eq!(
        cut_off(&turn(&[whole], "server_timeout")),
        [Some("server_timeout")]
    );

    let tools = manager([echo("t", object(json!({})))]);
    let reply = tools.answer(turn(&[withdrawn], "server_timeout")).await;
    assert!(reply.results().is_empty() && !reply.is_final());
    assert!(reply.to_string().contains("was cut off"), "{reply}");
}

#[test]
fn a_compaction_is_sent_back_whole_and_the_turn_goes_on() {
    let turn = streamed(
        &Format::ANTHROPIC,
        &sse([
            json!({"type": "content_block_start", "content_block": {"type": "compaction", "content": null}}),
            json!({"type": "content_block_delta", "delta": {"type": "compaction_delta", "content": "So far.", "encrypted_content": "eA=="}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "compaction"}}),
        ]),
    );
    assert!(turn.is_paused());
    let block = json!({"type": "compaction", "content": "So far.", "encrypted_content": "eA=="});
    assert_eq!(echoed(&turn)[0]["content"], json!([block]));
}

#[test]
fn a_router_that_says_tool_calls_may_know_better() {
    for reason in ["length", "max_output_tokens", "MAX_TOKENS"] {
        let native = format!(r#""native_finish_reason":"{reason}","finish_reason""#);
        let body = response(&Format::OPENAI, &[("t", "{}")]).replace(r#""finish_reason""#, &native);
        for turn in [
            Format::OPENAI.parse(&body).unwrap(),
            streamed(&Format::OPENAI, &sse([&body])),
        ] {
            assert_eq!(cut_off(&turn), [Some(reason)]);
        }
    }
}

#[test]
fn reasoning_details_are_joined() {
    let fragments = [
        json!({"type": "reasoning.text", "index": 0, "text": "H", "signature": ""}),
        json!({"type": "reasoning.summary", "index": 0, "summary": "S"}),
        json!({"type": "reasoning.text", "index": 0, "text": "m"}),
        json!({"type": "reasoning.text", "index": 0, "signature": "c2ln"}),
        json!({"type": "reasoning.text", "index": 1, "text": "Or"}),
        json!({"type": "reasoning.encrypted", "index": 0, "data": "eA=="}),
        json!({"type": "reasoning.encrypted", "index": 0, "data": "eQ=="}),
    ];
    let events = fragments
        .iter()
        .map(|part| chunk(json!({"reasoning_details": [part]})));
    let signed = json!({"type": "reasoning.text", "index": 0, "text": "Hm", "signature": "c2ln"});
    assert_eq!(
        echoed(&streamed(&Format::OPENAI, &sse(events)))[0]["reasoning_details"],
        json!([
            signed,
            fragments[1],
            fragments[4],
            fragments[5],
            fragments[6]
        ])
    );
}

#[test]
fn what_a_server_sends_and_then_refuses_is_not_echoed() {
    let call = json!({"id": "abcdefghi", "type": "function", "function": {"name": "t", "arguments": "{}"}});
    let clean = json!({"role": "assistant", "tool_calls": [call]});
    let mut sent = clean.clone();
    sent["executed_tools"] = json!([{"type": "search"}]);
    sent["function_call"] = json!({"name": "", "arguments": ""});
    sent["audio"] = json!({"id": "", "expires_at": 0});
    sent["tool_calls"][0]["index"] = json!(0);
    sent["tool_calls"][0]["custom"] = json!({"name": "", "input": ""});
    let turn = Format::MISTRAL.parse_value(&sent).unwrap();
    assert_eq!(
        (calls(&turn), echoed(&turn)),
        (vec![("t", "{}")], vec![clean])
    );

    let answer =
        json!({"role": "assistant", "content": "Hi", "function_call": sent["function_call"]});
    assert_eq!(Format::OPENAI.parse_value(&answer).unwrap().text(), "Hi");
}

#[test]
fn reasoning_and_cached_tokens_are_counted_wherever_they_stand() {
    for (key, value, output, cached) in [
        ("total_tokens", 90, 80, 0),
        ("total_tokens", 0, 5, 0),
        ("num_cached_tokens", 4, 5, 4),
        ("cached_tokens", 4, 5, 4),
        ("prompt_cache_hit_tokens", 4, 5, 4),
    ] {
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, key: value});
        let whole = json!({"choices": [{"message": {}}], "usage": usage});
        let in_choice = sse([json!({"choices": [{"delta": {}, "usage": usage}]})]);
        for turn in [
            Format::OPENAI.parse_value(&whole).unwrap(),
            streamed(&Format::OPENAI, &in_choice),
        ] {
            let expected =
                json!({"input_tokens": 10, "output_tokens": output, "cached_tokens": cached});
            assert_eq!(json!(turn.usage()), expected, "{key}");
        }
    }
}

#[test]
fn the_last_event_of_a_response_neither_loses_nor_doubles_a_call() {
    let said = json!({"type": "message", "content": [{"type": "output_text", "text": "Hi"}]});
    for listed in [json!([said]), json!([said, function_call("renamed")])] {
        let stream = sse([item_done(&function_call("a")), completed(listed)]);
        let turn = streamed(&Format::OPENAI_RESPONSES, &stream);
        assert_eq!((turn.text(), cut_off(&turn)), ("Hi", vec![None]));
    }
    let begun = json!({"type": "response.output_item.added", "item": function_call("a")});
    let turn = streamed(
        &Format::OPENAI_RESPONSES,
        &sse([begun, completed(json!([said]))]),
    );
    assert_eq!(cut_off(&turn), [Some("incomplete")]);
}

#[tokio::test]
async fn responses_gets_back_its_reasoning_and_each_calls_caller() {
    let reasoning =
        |content| json!({"type": "reasoning", "id": "rs", "encrypted_content": content});
    let mut call = function_call("a");
    call["caller"] = json!({"type": "program", "caller_id": "p"});
    let listed = json!([reasoning("anew"), call, function_call("b")]);
    let stream = sse([item_done(&reasoning("own")), completed(listed)]);
    let tools = manager([echo("t", object(json!({})))]);
    let reply = json!(
        tools
            .answer(streamed(&Format::OPENAI_RESPONSES, &stream))
            .await
    );
    assert_eq!(reply[0], reasoning("own"));
    assert_eq!(
        (&reply[3]["caller"], reply[4].get("caller")),
        (&call["caller"], None)
    );
}

#[test]
fn commentary_is_not_glued_to_the_answer() {
    let said = |phase, text| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let (looking, answer) = (said("commentary", "Looking."), said("final_answer", "Low."));
    for (output, text) in [
        (json!([looking, answer]), "Low."),
        (json!([looking, function_call("a")]), "Looking."),
    ] {
        let turn = Format::OPENAI_RESPONSES
            .parse_value(&json!({"output": output}))
            .unwrap();
        assert_eq!((turn.text(), json!(echoed(&turn))), (text, output));
    }
}

#[test]
fn bedrocks_cited_text_is_text() {
    let cited = json!({"citationsContent": {"content": [{"text": "Low"}], "citations": [{"sourceContent": [{"text": "0.4 m"}]}]}});
    let message = json!({"role": "assistant", "content": [cited, {"text": " today."}]});
    assert_eq!(
        Format::BEDROCK.parse_value(&message).unwrap().text(),
        "Low today."
    );
}

#[tokio::test]
async fn an_unexpected_call_is_to_an_unknown_tool() {
    let body =
        response(&Format::VERTEX, &[("made_up", "{}")]).replace("STOP", "UNEXPECTED_TOOL_CALL");
    let tools = manager([echo("t", object(json!({})))]);
    let reply = tools.respond(Format::VERTEX, &body).await.unwrap();
    assert_eq!(
        (reply.turn().cut_off(), reply.results()[0].error_kind()),
        (None, Some(ErrorKind::UnknownTool))
    );
}

#[test]
fn a_stop_in_the_middle_of_geminis_stream_is_not_its_end() {
    let event = |part: Value, reason: Option<&str>| {
        sse([json!({"candidates": [{"content": {"parts": [part]}, "finishReason": reason}]})])
    };
    let code = event(json!({"executableCode": {"code": "1"}}), Some("STOP"));
    let (more, end) = (
        event(json!({"text": "It is"}), None),
        event(json!({"text": "1."}), Some("STOP")),
    );
    let signature = event(json!({"text": "", "thoughtSignature": "c2ln"}), None);
    for (stream, is_whole) in [
        (code.clone(), false),
        (format!("{code}{more}"), false),
        (format!("{end}{}", &more[..20]), false),
        (format!("{code}{more}{end}"), true),
        (format!("{end}{signature}"), true),
    ] {
        assert_eq!(
            streamed(&Format::GEMINI, &stream).cut_off().is_none(),
            is_whole,
            "{stream}"
        );
    }
}

#[test]
fn errors_that_hide_in_other_fields_are_reported() {
    let routed = json!({"error": {"message": "Provider returned error", "metadata": {"raw": "No such region."}}});
    let groq = json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "x_groq": {"error": "over_capacity"}});
    for (event, words) in [(routed, "No such region."), (groq, "over_capacity")] {
        let error = assemble(&Format::GROQ, [sse([event])]).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn responses_arguments_are_taken_from_whichever_event_has_them() {
    let mut call = function_call("a");
    call["arguments"] = json!("");
    let added = json!({"type": "response.output_item.added", "item": call});
    let meant = r#"{"n":1}"#;
    for sent in [
        json!({"type": "response.function_call_arguments.done", "arguments": meant}),
        json!({"type": "response.function_call_arguments.delta", "delta": meant}),
    ] {
        let stream = sse([&added, &sent, &item_done(&call), &completed(json!([]))]);
        assert_eq!(
            calls(&streamed(&Format::OPENAI_RESPONSES, &stream)),
            [("t", meant)]
        );
    }
}

#[test]
fn a_message_stop_does_not_finish_a_call() {
    let call = json!({"type": "tool_use", "id": "a", "name": "t", "input": {}});
    let stream = sse([
        json!({"type": "message_start", "message": {"role": "assistant"}}),
        json!({"type": "content_block_start", "index": 0, "content_block": call}),
        json!({"type": "message_stop"}),
    ]);
    assert_eq!(
        cut_off(&streamed(&Format::ANTHROPIC, &stream)),
        [Some("incomplete_stream")]
    );
}

#[test]
fn a_router_passes_on_other_apis_reasons_for_a_cut() {
    for reason in ["SAFETY", "refusal", "model_context_window_exceeded"] {
        let call = json!({"id": "a", "function": {"name": "t", "arguments": "{}"}});
        let body = json!({"choices": [{"finish_reason": "tool_calls", "native_finish_reason": reason,
            "message": {"tool_calls": [call]}}]});
        assert_eq!(
            cut_off(&Format::OPENAI.parse_value(&body).unwrap()),
            [Some(reason)]
        );
    }
}
