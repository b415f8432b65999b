//! Streams give the same turn as a whole response, however they are split.

use serde_json::{Value, json};
use tooldef::format::Delta;
use tooldef::{Format, Turn};

use super::{assemble, calls, cut_off, recorded, sse, streamed};

/// Splits the stream in two at every byte, then into single bytes, and checks that nothing changes.
fn however_split(format: &Format, stream: &[u8]) -> Turn {
    let whole = assemble(format, [stream]).unwrap();
    for split in 0..=stream.len() {
        let (head, tail) = stream.split_at(split);
        assert_eq!(
            assemble(format, [head, tail]).as_ref(),
            Ok(&whole),
            "split at {split}"
        );
    }
    assert_eq!(assemble(format, stream.chunks(1)).as_ref(), Ok(&whole));
    assert_deltas_add_up(&whole.0, &whole.1);
    whole.0
}

fn assert_deltas_add_up(turn: &Turn, deltas: &[Delta]) {
    let (mut said, mut shown) = (String::new(), Vec::new());
    for delta in deltas {
        match delta {
            Delta::Text(text) => said += text,
            Delta::Call { name, .. } => shown.push((name.as_str(), String::new())),
            Delta::Arguments { index, text, .. } => shown[*index].1 += text,
            other => panic!("{other:?}"),
        }
    }
    let value = |text: &str| text.parse::<Value>().unwrap_or(json!({}));
    let shown: Vec<_> = shown
        .iter()
        .map(|(name, text)| (*name, value(text)))
        .collect();
    let made: Vec<_> = calls(turn)
        .into_iter()
        .map(|(name, text)| (name, value(text)))
        .collect();
    assert_eq!((said.as_str(), shown), (turn.text(), made));
}

pub const RECORDINGS: [(Format, &str); 5] = [
    (Format::OPENAI, "chat-call"),
    (Format::OPENAI, "chat-parallel"),
    (Format::OPENAI, "chat-final"),
    (Format::ANTHROPIC, "messages-call"),
    (Format::OPENAI_RESPONSES, "responses-call"),
];

#[test]
fn recorded_streams_match_their_whole_responses() {
    for (format, name) in RECORDINGS {
        let turn = however_split(
            &format,
            recorded(&format!("{name}-stream.response.sse")).as_bytes(),
        );
        let whole = format
            .parse(&recorded(&format!("{name}.response.json")))
            .unwrap();
        assert_eq!(
            (calls(&turn), turn.text(), turn.cut_off()),
            (calls(&whole), whole.text(), None),
            "{name}"
        );
    }
}

#[test]
fn the_spelling_of_the_framing_does_not_matter() {
    for (format, name) in RECORDINGS {
        let stream = recorded(&format!("{name}-stream.response.sse"));
        let expected = streamed(&format, &stream);
        let spellings = [
            format!("\u{feff}{}", stream.replace('\n', "\r\n")),
            stream.replace('\n', "\r"),
            stream.replace("\n\n", "\n"),
            stream.replace("data: ", ": keep-alive\nid: 1\ndata:"),
            stream.replace("data: {", "data: {\ndata: "),
            stream.trim_end().to_owned(),
        ];
        for spelling in spellings {
            for size in [1, 7, spelling.len()] {
                assert_eq!(
                    assemble(&format, spelling.as_bytes().chunks(size))
                        .unwrap()
                        .0,
                    expected,
                    "{spelling}"
                );
            }
        }

        let mut assembler = format.assembler().unwrap();
        for event in stream
            .lines()
            .filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok())
        {
            assembler.push_event(&event).unwrap();
        }
        assert_eq!(assembler.finish().unwrap().calls(), expected.calls());
    }
}

#[test]
fn a_server_that_did_not_stream_is_read_all_the_same() {
    let body = recorded("chat-parallel.response.json");
    let expected = Format::OPENAI.parse(&body).unwrap();
    assert_eq!(streamed(&Format::OPENAI, &body), expected);
    let pretty = format!("{:#}", body.parse::<Value>().unwrap());
    assert_eq!(streamed(&Format::OPENAI, &pretty).calls(), expected.calls());
}

#[test]
fn a_stream_that_breaks_off_never_gives_half_a_call_to_run() {
    for (format, name) in RECORDINGS {
        let stream = recorded(&format!("{name}-stream.response.sse"));
        let whole = streamed(&format, &stream);
        let first_event = stream.find("\n\n").unwrap();
        for end in (first_event..stream.len()).step_by(13) {
            let (turn, _) = assemble(&format, [&stream.as_bytes()[..end]]).unwrap();
            for (call, finished) in turn.calls().iter().zip(whole.calls()) {
                assert!(
                    call == finished || call.cut_off() == Some("incomplete_stream"),
                    "{name} at {end}: {call:?}"
                );
            }
            assert!(
                turn.cut_off().is_some()
                    || (turn.calls(), turn.text()) == (whole.calls(), whole.text())
            );
        }
    }
}

/// Streams with reasoning, text and two calls, written from the providers' event types, and the
/// whole response that each stands for.
pub fn samples() -> [(Format, Vec<Value>, Value); 5] {
    let (oslo, first, second) = (json!({"port": "Tromsø"}), r#"{"port":"Tr"#, r#"omsø"}"#);
    let text = oslo.to_string();

    let chunk = |delta| json!({"choices": [{"index": 0, "delta": delta}]});
    let call = |id, name, arguments| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let chat = vec![
        json!({"choices": [], "prompt_filter_results": []}),
        chunk(json!({"role": "assistant", "reasoning": "H", "channel": "analysis"})),
        chunk(json!({"reasoning": "m", "channel": "analysis"})),
        chunk(json!({"content": "Hi", "tool_calls": []})),
        chunk(json!({"tool_calls": [call("a", "tide", first)]})),
        chunk(json!({"tool_calls": [{"function": {"arguments": second}}]})),
        chunk(json!({"tool_calls": [call("b", "ping", "")]})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 6}}),
    ];
    let message = json!({"role": "assistant", "content": "Hi", "reasoning": "Hm", "tool_calls": [call("a", "tide", &text), call("b", "ping", "{}")]});
    let whole_chat = json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 5, "completion_tokens": 6}});

    let usage = json!({"input_tokens": 5, "output_tokens": 6});
    let item = |id, name, arguments| json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments});
    let event = |kind, index, key: &str, value| json!({"type": format!("response.{kind}"), "output_index": index, key: value});
    let output = json!([
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "c2ln"},
        {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]},
        item("a", "tide", text.as_str()),
        item("b", "ping", "{}"),
    ]);
    let responses = vec![
        event(
            "output_item.added",
            0,
            "item",
            json!({"type": "reasoning", "id": "rs", "encrypted_content": "c2"}),
        ),
        event("output_item.done", 0, "item", output[0].clone()),
        event(
            "output_item.added",
            1,
            "item",
            json!({"type": "message", "id": "m", "role": "assistant", "content": []}),
        ),
        event("output_text.delta", 1, "delta", json!("Hi")),
        event("output_item.done", 1, "item", output[1].clone()),
        event("output_item.added", 2, "item", item("a", "tide", "")),
        event("output_item.added", 3, "item", item("b", "ping", "")),
        event("function_call_arguments.delta", 2, "delta", json!(first)),
        event("function_call_arguments.delta", 2, "delta", json!(second)),
        event("output_item.done", 2, "item", output[2].clone()),
        event("output_item.done", 3, "item", output[3].clone()),
        json!({"type": "response.completed", "response": {"status": "completed", "output": [], "usage": usage}}),
    ];
    let whole_responses = json!({"status": "completed", "output": output, "usage": usage});

    let tool_use =
        |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, key: &str, text| json!({"type": "content_block_delta", "index": index, "delta": {key: text}});
    let anthropic = vec![
        json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 5}}}),
        start(
            0,
            json!({"type": "thinking", "thinking": "", "signature": ""}),
        ),
        delta(0, "thinking", "Hm"),
        delta(0, "signature", "c2ln"),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "ping"}),
        start(1, json!({"type": "text", "text": ""})),
        delta(1, "text", "Hi"),
        start(2, tool_use("a", "tide", json!({}))),
        delta(2, "partial_json", first),
        delta(2, "partial_json", second),
        start(3, tool_use("b", "ping", json!({}))),
        delta(3, "partial_json", ""),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 6}}),
    ];
    let whole_anthropic = json!({"stop_reason": "tool_use", "usage": usage, "content": [
        {"type": "thinking", "thinking": "Hm", "signature": "c2ln"},
        {"type": "text", "text": "Hi"},
        tool_use("a", "tide", oslo.clone()),
        tool_use("b", "ping", json!({})),
    ]});

    let parts = |parts| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let signed = json!({"functionCall": {"id": "a", "name": "tide", "args": oslo}, "thoughtSignature": "c2ln"});
    let bare = json!({"functionCall": {"id": "b", "name": "ping"}});
    let counts = json!({"promptTokenCount": 5, "candidatesTokenCount": 6});
    let gemini = vec![
        parts(json!([{"text": "H", "thought": true}])),
        parts(json!([{"text": "m", "thought": true}, {"text": "H"}])),
        parts(json!([{"text": "i"}, signed])),
        parts(json!([bare])),
        json!({"candidates": [{"content": {"parts": [{"text": ""}]}, "finishReason": "STOP"}], "usageMetadata": counts}),
    ];
    let mut whole_gemini =
        parts(json!([{"text": "Hm", "thought": true}, {"text": "Hi"}, signed, bare]));
    whole_gemini["usageMetadata"] = counts;

    let start = |index, id, name| json!({"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": {"toolUseId": id, "name": name}}}});
    let delta =
        |index, delta| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}});
    let counts = json!({"inputTokens": 5, "outputTokens": 6});
    let bedrock = vec![
        json!({"messageStart": {"role": "assistant"}}),
        delta(0, json!({"reasoningContent": {"text": "Hm"}})),
        delta(0, json!({"reasoningContent": {"signature": "c2ln"}})),
        delta(1, json!({"text": "Hi"})),
        start(2, "a", "tide"),
        delta(2, json!({"toolUse": {"input": first}})),
        delta(2, json!({"toolUse": {"input": second}})),
        start(3, "b", "ping"),
        json!({"messageStop": {"stopReason": "tool_use"}}),
        json!({"metadata": {"usage": counts}}),
    ];
    let whole_bedrock = json!({"usage": counts, "output": {"message": {"role": "assistant", "content": [
        {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "c2ln"}}},
        {"text": "Hi"},
        {"toolUse": {"toolUseId": "a", "name": "tide", "input": oslo}},
        {"toolUse": {"toolUseId": "b", "name": "ping", "input": {}}},
    ]}}});

    [
        (Format::OPENAI, chat, whole_chat),
        (Format::OPENAI_RESPONSES, responses, whole_responses),
        (Format::ANTHROPIC, anthropic, whole_anthropic),
        (Format::GEMINI, gemini, whole_gemini),
        (Format::BEDROCK, bedrock, whole_bedrock),
    ]
}

/// One of Amazon's binary frames, with its checksums left at zero.
fn frame(header: &str, kind: &str, payload: &Value) -> Vec<u8> {
    let mut headers = [
        &[header.len() as u8],
        header.as_bytes(),
        &[7, 0, kind.len() as u8],
        kind.as_bytes(),
    ]
    .concat();
    headers.extend(b"\x01n\x04\0\0\0\x2a");
    let payload = payload.to_string();
    let lengths = [16 + headers.len() + payload.len(), headers.len(), 0]
        .map(|length| (length as u32).to_be_bytes());
    [
        lengths.as_flattened(),
        &headers,
        payload.as_bytes(),
        &[0; 4],
    ]
    .concat()
}

/// The bytes that a provider sends for these events.
pub fn on_the_wire(format: &Format, events: &[Value]) -> Vec<u8> {
    if *format != Format::BEDROCK {
        return sse(events).into_bytes();
    }
    let members = events.iter().flat_map(|event| event.as_object().unwrap());
    members
        .flat_map(|(kind, payload)| frame(":event-type", kind, payload))
        .collect()
}

#[test]
fn every_api_assembles_what_a_whole_response_gives() {
    for (format, events, whole) in samples() {
        let (turn, whole) = (
            however_split(&format, &on_the_wire(&format, &events)),
            format.parse_value(&whole).unwrap(),
        );
        assert_eq!(
            calls(&turn),
            [("tide", r#"{"port":"Tromsø"}"#), ("ping", "{}")],
            "{format}"
        );
        assert_eq!(
            (turn.calls(), turn.text(), turn.usage()),
            (whole.calls(), "Hi", whole.usage()),
            "{format}"
        );
        assert_eq!(
            turn.messages().collect::<Vec<_>>(),
            whole.messages().collect::<Vec<_>>(),
            "{format}"
        );
    }
}

#[test]
fn reasoning_that_broke_off_is_not_replayed() {
    let [_, responses, anthropic, _, bedrock] = samples();
    for ((format, events, _), count) in [(responses, 2), (anthropic, 3), (bedrock, 2)] {
        let (turn, _) = assemble(&format, [on_the_wire(&format, &events[..count])]).unwrap();
        assert_eq!(
            (turn.cut_off(), turn.messages().len()),
            (Some("incomplete_stream"), 0),
            "{format}"
        );
    }
}

#[test]
fn an_exception_frame_is_the_providers_error() {
    let stream = frame(
        ":exception-type",
        "throttlingException",
        &json!({"message": "Slow down"}),
    );
    let error = assemble(&Format::BEDROCK, [stream]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the provider reported an error: Slow down (throttlingException)"
    );
}

#[test]
fn gemini_without_sse_sends_one_array() {
    let [.., (format, events, _), _] = samples();
    assert_eq!(
        streamed(&format, &format!("{:#}", json!(events))),
        streamed(&format, &sse(&events))
    );
}

#[test]
fn vertex_streams_arguments_by_path() {
    let chunk = |call| json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}}]});
    let piece = |path, key: &str, value| {
        chunk(json!({"willContinue": true, "partialArgs": [{"jsonPath": path, key: value}]}))
    };
    let events = [
        chunk(json!({"name": "trip", "willContinue": true})),
        piece("$.stops[0].city", "stringValue", json!("Os")),
        piece("$.stops[0].city", "stringValue", json!("lo")),
        piece("$.stops[1]['no. of nights']", "numberValue", json!(2)),
        piece("$.note", "nullValue", json!("NULL_VALUE")),
        chunk(json!({})),
        json!({"candidates": [{"finishReason": "STOP"}]}),
    ];
    let turn = streamed(&Format::VERTEX, &sse(&events));
    assert_eq!(
        calls(&turn),
        [(
            "trip",
            r#"{"stops":[{"city":"Oslo"},{"no. of nights":2}],"note":null}"#
        )]
    );
    assert_eq!(cut_off(&turn), [None]);
    assert_eq!(
        cut_off(&streamed(&Format::VERTEX, &sse(&events[..2]))),
        [Some("incomplete_stream")]
    );
}

#[test]
fn ollama_streams_json_lines() {
    let line = |message, done| {
        format!(
            "{}\n",
            json!({"message": message, "done": done, "eval_count": 6})
        )
    };
    let call = |port| json!({"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "tide", "arguments": {"port": port}}}]});
    let stream = line(call("Oslo"), false)
        + &line(call("Bodø"), false)
        + &line(json!({"role": "assistant", "content": ""}), true);
    let (turn, _) = assemble(&Format::OLLAMA, stream.as_bytes().chunks(1)).unwrap();
    assert_eq!(
        calls(&turn),
        [
            ("tide", r#"{"port":"Oslo"}"#),
            ("tide", r#"{"port":"Bodø"}"#)
        ]
    );
    assert_eq!(
        (turn.cut_off(), turn.usage().unwrap().output_tokens()),
        (None, 6)
    );
    assert_eq!(
        turn.messages().next().unwrap()["tool_calls"][0]["function"]["arguments"],
        json!({"port": "Oslo"})
    );
}

#[test]
fn reasoning_streams_apart_from_the_text() {
    let block = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}});
    let chat = |delta: Value| vec![json!({"choices": [{"delta": delta}]})];
    for (format, events) in [
        (Format::OPENAI, chat(json!({"reasoning_content": "Hm"}))),
        (
            Format::OPENAI,
            chat(json!({"reasoning": "Hm", "reasoning_content": "Hm"})),
        ),
        (
            Format::OLLAMA,
            vec![json!({"done": false, "message": {"content": "", "thinking": "Hm"}})],
        ),
        (
            Format::OPENAI_RESPONSES,
            vec![json!({"type": "response.reasoning_summary_text.delta", "delta": "Hm"})],
        ),
        (
            Format::ANTHROPIC,
            vec![
                block,
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm"}}),
            ],
        ),
        (
            Format::GEMINI,
            vec![
                json!({"candidates": [{"content": {"parts": [{"text": "Hm", "thought": true}]}}]}),
            ],
        ),
        (
            Format::BEDROCK,
            vec![json!({"contentBlockDelta": {"delta": {"reasoningContent": {"text": "Hm"}}}})],
        ),
    ] {
        let mut assembler = format.assembler().unwrap().reasoning(true);
        let deltas: Vec<_> = events
            .iter()
            .flat_map(|event| assembler.push_event(event).unwrap())
            .collect();
        assert_eq!(deltas, [Delta::Reasoning("Hm".into())], "{format}");
    }
}
