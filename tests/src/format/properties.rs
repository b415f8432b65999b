//! Whatever a server or a model sends, there is a turn or an error, and never a panic.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Value, json};
use tooldef::{DynamicTool, Format, Schema, ToolError, ToolManager, ToolResult, Turn};

use super::lost_calls::WRITTEN;
use super::streams::{on_the_wire, samples};
use super::text::PROTOCOLS;
use super::{assemble, awkward, response};

const FRAGMENTS: [&str; 22] = [
    "{",
    "}",
    "[",
    "]",
    "\"",
    "'",
    "\\",
    ":",
    ",",
    "\n",
    "\r",
    "é",
    "🦀",
    "```",
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "<think>",
    "</think>\n",
    "[TOOL_CALLS]",
    "\nAction:",
    "\nObservation:",
];

fn mutate_bytes(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..12));
        match random.u8(..5) {
            0 => bytes.truncate(start),
            1 => _ = bytes.splice(start..end, [random.u8(..)]),
            2 => _ = bytes.splice(start..start, bytes[start..end].to_vec()),
            _ => _ = bytes.splice(start..end, random.choice(FRAGMENTS).unwrap().bytes()),
        }
    }
    bytes
}

/// Removes or replaces one value somewhere inside.
fn mutate_value(value: &mut Value, random: &mut Rng, replacements: &[Value]) {
    let descends = random.u8(..8) > 0;
    match value {
        Value::Array(items) if descends && !items.is_empty() => {
            let index = random.usize(..items.len());
            match random.u8(..10) {
                0 => _ = items.remove(index),
                1 => items.push(items[index].clone()),
                _ => mutate_value(&mut items[index], random, replacements),
            }
        }
        Value::Object(members) if descends && !members.is_empty() => {
            let key = members
                .keys()
                .nth(random.usize(..members.len()))
                .unwrap()
                .clone();
            match random.u8(..10) {
                0 => _ = members.remove(&key),
                _ => mutate_value(&mut members[&key], random, replacements),
            }
        }
        _ => value.clone_from(random.choice(replacements).unwrap()),
    }
}

/// Returns the number of calls.
fn assert_answerable(turn: Turn) -> usize {
    let ids: HashSet<_> = turn.calls().iter().map(|call| call.id()).collect();
    let count = turn.calls().len();
    assert!(ids.len() == count && !ids.contains(""), "{turn:?}");
    let results: Vec<_> = turn
        .calls()
        .iter()
        .map(|call| ToolResult::new(call, Err(ToolError::new("No."))))
        .collect();
    turn.reply(results)
        .unwrap()
        .to_string()
        .parse::<Value>()
        .unwrap();
    count
}

#[test]
fn mutated_responses_and_events() {
    let odd =
        json!([null, true, -1, 0, u64::MAX, 1.5, "", "{", "tool_use", [], [null], {}, {"type": 7}]);
    let (odd, random) = (odd.as_array().unwrap(), &mut Rng::with_seed(5));
    for (format, events, whole) in samples() {
        let mut calls = 0;
        for _ in 0..600 {
            let (mut whole, mut events) = (whole.clone(), json!(events));
            for _ in 0..random.usize(1..4) {
                mutate_value(&mut whole, random, odd);
                mutate_value(&mut events, random, odd);
            }
            calls += format.parse_value(&whole).map_or(0, assert_answerable);
            let mut assembler = format.assembler().unwrap();
            events
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|event| _ = assembler.push_event(event));
            calls += assembler.finish().map_or(0, assert_answerable);
        }
        assert!(
            calls > 600,
            "the mutations left {format} only {calls} calls to read"
        );
    }
}

#[test]
fn mutated_bytes_read_the_same_however_they_are_split() {
    let random = &mut Rng::with_seed(5);
    for (format, events, _) in samples() {
        let stream = on_the_wire(&format, &events);
        for _ in 0..300 {
            let bytes = mutate_bytes(&stream, random);
            let [whole, split] = [usize::MAX, random.usize(1..40)].map(|size| {
                let (turn, deltas) = assemble(&format, bytes.chunks(size)).ok()?;
                Some((assert_answerable(turn), deltas))
            });
            assert_eq!(whole, split, "{}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[tokio::test]
async fn mutated_text() {
    let (tools, random) = (awkward::tools(), &mut Rng::with_seed(5));
    for format in PROTOCOLS
        .into_iter()
        .chain([Format::GENERIC, Format::ANTHROPIC])
    {
        let text = response(&format, &awkward::CALLS[..2]);
        for _ in 0..1_000 {
            let bytes = mutate_bytes(text.as_bytes(), random);
            if let Ok(reply) = tools
                .respond(format, &String::from_utf8_lossy(&bytes))
                .await
            {
                assert_eq!(
                    assert_answerable(reply.turn().clone()),
                    reply.results().len()
                );
            }
        }
    }
}

#[test]
fn the_fast_reader_of_chat_completions_agrees_with_the_general_one() {
    let odd = json!([null, true, 7, "", " ", "a", "{}", "{", "é\n", "length", "error", "assistant", [], [{}], {}, {"message": "No."}]);
    let (odd, random) = (odd.as_array().unwrap(), &mut Rng::with_seed(5));
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "t", "arguments": r#"{"a": "b c"}"#}});
    let message = json!({"role": "assistant", "content": "Hi there", "refusal": null, "function_call": null,
        "audio": null, "reasoning": {"n": 1.5}, "tool_calls": [call("a"), call("b")]});
    let whole = json!({"id": "r", "created": 7, "object": "chat.completion", "error": null, "message": null,
        "usage": {"prompt_tokens": 5}, "choices": [{"finish_reason": "tool_calls", "error": null, "message": message}]});
    let mut read = 0;
    for _ in 0..3_000 {
        let mut body = whole.clone();
        let body = if random.bool() {
            mutate_value(&mut body, random, odd);
            format!("{body:#}")
        } else {
            String::from_utf8_lossy(&mutate_bytes(body.to_string().as_bytes(), random)).into_owned()
        };
        // A byte order mark sends a body to the general reader.
        let [fast, general] =
            ["", "\u{feff}"].map(|mark| Format::OPENAI.parse(&format!("{mark}{body}")));
        // Only the general reader makes ids up, and they are random.
        let makes_id_up = [&fast, &general].map(|turn| {
            let mut calls = turn.iter().flat_map(|turn| turn.calls());
            calls.any(|call| call.id().len() == 9 && !body.contains(call.id()))
        });
        if makes_id_up == [true, true] {
            continue;
        }
        assert_eq!(fast, general, "{body}");
        if let (Ok(fast), Ok(general)) = (fast, general) {
            read += 1;
            // The fast reader keeps an escape as it was spelt.
            assert!(
                fast.raw_messages().eq(general.raw_messages()) || body.contains("\\/"),
                "{body}"
            );
        }
    }
    assert!(read > 1_000, "only {read} bodies could be read");
}

#[test]
fn mutated_calls_in_every_syntax() {
    let (random, mut calls) = (&mut Rng::with_seed(5), 0);
    for _ in 0..3_000 {
        let text = [(); 2].map(|()| random.choice(WRITTEN).unwrap()).join("\n");
        let text = String::from_utf8_lossy(&mutate_bytes(text.as_bytes(), random)).into_owned();
        let message = json!({"role": "assistant", "content": text});
        for format in [
            Format::OPENAI,
            Format::ANTHROPIC,
            random.choice(PROTOCOLS).unwrap(),
        ] {
            calls += assert_answerable(format.with_text_calls(true).parse_value(&message).unwrap());
        }
    }
    assert!(
        calls > 3_000,
        "the mutations left only {calls} calls to read"
    );
}

#[test]
fn mutated_schemas_are_sent_as_plain_objects_or_refused() {
    let odd = json!([
        true, false, {}, [], null, "object", ["string", "null"], 0, {"$ref": "#"}, {"enum": []}, {"anyOf": [false]},
        {"allOf": [{"$ref": "#"}, {"type": "object"}]}, {"oneOf": [{"$ref": "#"}, {"const": null}]},
        {"type": "array", "prefixItems": [true], "items": false}, {"not": {"required": ["a"]}}, {"default": null},
    ]);
    let (specs, random) = (awkward::tools().list(), &mut Rng::with_seed(5));
    let mut sent = 0;
    for _ in 0..400 {
        let mut schema = random.choice(&specs).unwrap().input_schema().to_value();
        for _ in 0..random.usize(1..3) {
            mutate_value(&mut schema, random, odd.as_array().unwrap());
        }
        let tool = |schema: Schema| {
            DynamicTool::new("t", "Echo.", schema, |arguments: Value, _| async move {
                Ok(arguments)
            })
        };
        let Some(tools) = tool((&schema).into())
            .ok()
            .and_then(|tool| ToolManager::builder().tool(tool).build().ok())
        else {
            continue;
        };
        for format in [
            Format::OPENAI_STRICT,
            Format::ANTHROPIC_STRICT,
            Format::GEMINI,
            Format::OLLAMA,
            Format::LLAMA_CPP,
        ] {
            if tools.definitions(format).is_ok() {
                let root = super::sent(&tools, &format);
                let is_plain = ["anyOf", "oneOf", "allOf", "not"]
                    .iter()
                    .all(|keyword| root.get(keyword).is_none());
                assert!(
                    is_plain && root["type"] == "object" && root["properties"].is_object(),
                    "{format}: {schema} became {root}"
                );
                sent += 1;
            }
        }
    }
    assert!(sent > 400, "only {sent} schemas were usable");
}
