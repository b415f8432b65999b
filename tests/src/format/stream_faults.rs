//! The ways in which compatible servers get the chunks of Chat Completions wrong.

use serde_json::{Value, json};
use tooldef::Format;

use super::{assemble, calls, cut_off, sse};

/// An index, an id, a name and a piece of the arguments. Negative or `-` is left out.
type Piece = (i32, &'static str, &'static str, &'static str);

fn stream(pieces: &[Piece], finish_reason: &str) -> String {
    let chunks = pieces.iter().map(|&(index, id, name, arguments)| {
        let mut call =
            json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        let is_sent = |_: &String, value: &mut Value| *value != "-" && *value != -1;
        call.as_object_mut().unwrap().retain(is_sent);
        call["function"].as_object_mut().unwrap().retain(is_sent);
        json!({"choices": [{"delta": {"tool_calls": [call]}}]})
    });
    sse(chunks.chain([json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]})]))
}

#[test]
fn two_calls_come_out_of_every_faulty_stream() {
    let (open, one, two) = (r#"{"n":"#, "1}", "2}");
    let (first, second) = (r#"{"n":1}"#, r#"{"n":2}"#);
    // The second call is to `@`, which stands for the first one's tool and then for another.
    #[rustfmt::skip]
    let faults: [(&str, &[Piece]); 15] = [
        ("interleaved", &[(0, "a", "f", open), (1, "b", "@", open), (0, "-", "-", one), (1, "-", "-", two)]),
        ("no index", &[(-1, "a", "f", open), (-1, "-", "-", one), (-1, "b", "@", open), (-1, "-", "-", two)]),
        ("no index, interleaved", &[(-1, "a", "f", open), (-1, "b", "@", open), (-1, "a", "-", one), (-1, "b", "-", two)]),
        ("index always 0", &[(0, "a", "f", open), (0, "-", "-", one), (0, "b", "@", open), (0, "-", "-", two)]),
        ("index counts chunks", &[(0, "a", "f", open), (1, "-", "-", one), (2, "b", "@", open), (3, "-", "-", two)]),
        ("index changes, then is reused", &[(0, "a", "f", open), (1, "-", "-", one), (1, "b", "@", open), (2, "-", "-", two)]),
        ("index starts at 1", &[(1, "a", "f", first), (2, "b", "@", second)]),
        ("no ids", &[(0, "-", "f", open), (0, "-", "-", one), (1, "-", "@", open), (1, "-", "-", two)]),
        ("no ids, no index", &[(-1, "-", "f", first), (-1, "-", "@", "-"), (-1, "-", "-", second)]),
        ("blank ids and names", &[(0, "a", "f", open), (0, "", "", one), (1, "b", "@", open), (1, "", "", two)]),
        ("one id for all", &[(0, "a", "f", open), (0, "a", "-", one), (1, "a", "@", open), (1, "a", "-", two)]),
        ("a new id in each chunk", &[(0, "a", "f", open), (0, "x", "-", one), (1, "b", "@", open), (1, "y", "-", two)]),
        ("names repeated", &[(0, "a", "f", open), (0, "a", "f", one), (1, "b", "@", open), (1, "b", "@", two)]),
        ("names late", &[(0, "a", "-", open), (0, "-", "f", one), (1, "b", "", second), (1, "-", "@", "-")]),
        ("sent again at the end", &[(0, "a", "f", first), (1, "b", "@", second), (0, "a", "f", first), (1, "b", "@", second)]),
    ];
    for (fault, pieces) in faults {
        for tool in ["f", "g"] {
            let stream = stream(pieces, "stop").replace('@', tool);
            for size in [1, stream.len()] {
                let (turn, _) = assemble(&Format::VLLM, stream.as_bytes().chunks(size)).unwrap();
                assert_eq!(calls(&turn), [("f", first), (tool, second)], "{fault}");
                assert_eq!(cut_off(&turn), [None, None], "{fault}");
                assert_ne!(turn.calls()[0].id(), turn.calls()[1].id(), "{fault}");
            }
        }
    }
}

#[test]
fn brackets_in_strings_do_not_end_a_call() {
    let pieces = [(0, "-", "f", r#"{"s":"}\""#), (0, "-", "f", r#"{"}"#)];
    let turn = super::streamed(&Format::OPENAI, &stream(&pieces, "stop"));
    assert_eq!(calls(&turn), [("f", r#"{"s":"}\"{"}"#)]);
}

#[test]
fn a_name_may_come_in_pieces() {
    let turn = super::streamed(
        &Format::OPENAI,
        &stream(&[(0, "a", "get_", ""), (0, "-", "time", "{}")], "stop"),
    );
    assert_eq!(calls(&turn), [("get_time", "{}")]);
}

#[test]
fn a_cut_refuses_an_earlier_call_that_never_got_its_arguments() {
    let pieces = [(0, "a", "f", "{}"), (1, "b", "f", ""), (2, "c", "f", "{}")];
    let turn = super::streamed(&Format::OPENAI, &stream(&pieces, "length"));
    assert_eq!(cut_off(&turn), [None, Some("length"), Some("length")]);
}

#[test]
fn a_thought_signature_stays_on_its_call() {
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let call =
        json!({"id": "a", "function": {"name": "f", "arguments": "{}"}, "extra_content": extra});
    let stream = sse([
        json!({"choices": [{"delta": {"tool_calls": [call]}}]}).to_string(),
        "[DONE]".into(),
    ]);
    let turn = super::streamed(&Format::OPENAI, &stream);
    assert_eq!(cut_off(&turn), [None]);
    assert_eq!(
        turn.messages().next().unwrap()["tool_calls"][0]["extra_content"],
        extra
    );
}

#[test]
fn an_empty_object_gives_way_to_the_arguments_that_follow_it() {
    let pieces = [
        json!({"index": 0, "id": "a", "function": {"name": "tide", "arguments": "{}"}}),
        json!({"index": 0, "function": {"arguments": "{\"port\":"}}),
        json!({"index": 0, "function": {"arguments": "\"Oslo\"}"}}),
    ];
    let events = pieces.map(|piece| json!({"choices": [{"delta": {"tool_calls": [piece]}}]}));
    let turn = super::streamed(&Format::OPENAI, &(sse(events) + "data: [DONE]"));
    assert_eq!(calls(&turn), [("tide", r#"{"port":"Oslo"}"#)]);
}

#[test]
fn a_call_that_is_sent_again_is_one_call() {
    let (whole, open, close) = (r#"{"n":1.5,"s":"é"}"#, r#"{"n":1.5,"#, r#""s":"é"}"#);
    let respelt = r#"{ "s": "\u00e9", "n": 1.50 }"#;
    let encoded = r#""{\"n\": 1.5, \"s\": \"é\"}""#;
    #[rustfmt::skip]
    let faults: [(&str, &[Piece]); 11] = [
        ("at three indexes", &[(0, "a", "f", whole), (1, "a", "f", whole), (2, "a", "f", whole)]),
        ("respelt", &[(0, "a", "f", open), (0, "-", "-", close), (0, "a", "f", respelt)]),
        ("encoded twice", &[(0, "a", "f", whole), (0, "a", "f", encoded)]),
        ("without its name", &[(0, "a", "f", whole), (1, "a", "-", respelt)]),
        ("only its arguments", &[(0, "a", "f", whole), (0, "-", "-", respelt)]),
        ("in fragments", &[(0, "a", "f", whole), (1, "a", "f", open), (1, "-", "-", close)]),
        ("in fragments at one index", &[(0, "a", "f", whole), (0, "a", "f", ""), (0, "-", "-", open), (0, "-", "-", close)]),
        ("all so far", &[(0, "a", "f", "{"), (0, "-", "-", open), (0, "-", "-", open), (0, "-", "-", whole), (0, "-", "-", whole)]),
        ("all so far, named", &[(0, "a", "f", open), (0, "a", "f", whole)]),
        ("named null", &[(0, "a", "f", open), (0, "", "null", close)]),
        ("its id null too", &[(0, "a", "f", open), (0, "null", "null", close)]),
    ];
    for (fault, pieces) in faults {
        let turn = super::streamed(&Format::OPENAI, &stream(pieces, "tool_calls"));
        assert_eq!(calls(&turn), [("f", whole)], "{fault}");
        let echoed = turn.messages().next().unwrap();
        assert_eq!(echoed["tool_calls"].as_array().unwrap().len(), 1, "{fault}");
    }
}

#[test]
fn a_fraction_that_has_been_through_a_double_is_the_same() {
    let (first, again) = (r#"{"n":[0.1,2]}"#, r#"{"n":[0.10000000000000001,2.0]}"#);
    let pieces = [(0, "a", "f", first), (1, "a", "f", again)];
    let turn = super::streamed(&Format::OPENAI, &stream(&pieces, "stop"));
    assert_eq!(calls(&turn), [("f", first)]);
}

#[test]
fn calls_that_differ_in_id_name_or_a_digit_are_not_repeats() {
    let (one, other) = (r#"{"n":9007199254740992}"#, r#"{"n":9007199254740993}"#);
    for second in [
        (1, "b", "f", one),
        (1, "a", "g", one),
        (1, "a", "f", other),
        (1, "-", "f", one),
    ] {
        let turn = super::streamed(
            &Format::OPENAI,
            &stream(&[(0, "a", "f", one), second], "stop"),
        );
        assert_eq!(calls(&turn), [("f", one), (second.2, second.3)]);
    }
}

#[test]
fn a_fragment_that_begins_like_the_whole_is_still_a_fragment() {
    let (start, nested) = ((0, "a", "f", r#"{"a":"#), r#"{"a":{"a":1}}"#);
    for rest in [
        &[r#"{"a":1}}"#][..],
        &[r#"{"a":1}"#, "}"],
        &[r#"{"a":"#, "1}}"],
    ] {
        let pieces = rest.iter().map(|text| (0, "-", "-", *text));
        let pieces: Vec<_> = [start].into_iter().chain(pieces).collect();
        let turn = super::streamed(&Format::OPENAI, &stream(&pieces, "stop"));
        assert_eq!(calls(&turn), [("f", nested)]);
    }
}

#[test]
fn a_call_that_also_comes_without_its_arguments_runs_once_and_with_them() {
    let meant = r#"{"n":1}"#;
    let streams: [&[Piece]; 7] = [
        &[(0, "a", "f", ""), (1, "a", "f", meant)],
        &[(0, "a", "f", "{}"), (0, "a", "f", meant)],
        &[(0, "a", "f", meant), (1, "a", "f", "")],
        &[(0, "a", "f", meant), (0, "a", "f", "{}")],
        &[(0, "a", "f", ""), (0, "b", "null", meant)],
        &[(0, "a", "f", ""), (0, "None", "None", meant)],
        &[(0, "a", "f", meant), (1, "a", "f", "{'n': 1}")],
    ];
    for pieces in streams {
        let (turn, _) = assemble(&Format::VLLM, [stream(pieces, "stop")]).unwrap();
        assert_eq!(calls(&turn), [("f", meant)], "{pieces:?}");
    }
}

#[test]
fn a_call_that_comes_again_with_more_arguments_runs_once_and_with_all() {
    let (some, all) = (r#"{"n":1}"#, r#"{"n":1,"s":"ab"}"#);
    let (open, close) = (r#"{"n":1,"#, r#""s":"ab"}"#);
    #[rustfmt::skip]
    let faults: [(&str, &[Piece]); 9] = [
        ("at its index", &[(0, "a", "f", some), (0, "a", "f", all)]),
        ("at another", &[(0, "a", "f", some), (1, "a", "f", all)]),
        ("at none", &[(-1, "a", "f", some), (-1, "a", "f", all)]),
        ("in fragments", &[(0, "a", "f", some), (1, "a", "f", open), (1, "-", "-", close)]),
        ("without its name", &[(0, "a", "f", some), (1, "a", "-", all)]),
        ("only its arguments", &[(0, "a", "f", some), (0, "-", "-", r#"{"n":1,"s":"a"}"#), (0, "-", "-", all)]),
        ("after half of it", &[(0, "a", "f", r#"{"n": 1, "s": "a"#), (1, "a", "f", all)]),
        ("in another order", &[(0, "a", "f", r#"{"s":"ab"}"#), (1, "a", "f", all)]),
        ("all of that twice", &[(0, "a", "f", some), (1, "a", "f", all), (2, "a", "f", some), (3, "a", "f", all)]),
    ];
    for (fault, pieces) in faults {
        let turn = super::streamed(&Format::OPENAI, &stream(pieces, "tool_calls"));
        assert_eq!(calls(&turn), [("f", all)], "{fault}");
        let echoed = turn.messages().next().unwrap();
        assert_eq!(echoed["tool_calls"].as_array().unwrap().len(), 1, "{fault}");
    }

    let pieces = [(0, "a", "f", some), (1, "b", "g", some), (2, "a", "f", all)];
    let turn = super::streamed(&Format::OPENAI, &stream(&pieces, "tool_calls"));
    assert_eq!(calls(&turn), [("f", all), ("g", some)]);

    let pieces = [(0, "a", "f", some), (1, "a", "f", r#"{"n":1,"s":"a"#)];
    let turn = super::streamed(&Format::OPENAI, &stream(&pieces, "length"));
    assert_eq!(cut_off(&turn), [Some("length")]);
}

#[test]
fn calls_that_may_be_one_or_two_are_an_error() {
    let (some, all) = (r#"{"n":1}"#, r#"{"n":1,"s":"ab"}"#);
    #[rustfmt::skip]
    let faults: [(&str, &[Piece]); 4] = [
        ("a longer text", &[(0, "a", "f", r#"{"s":"a"}"#), (1, "a", "f", r#"{"s":"ab"}"#)]),
        ("a longer list", &[(0, "a", "f", r#"{"l":[1]}"#), (1, "a", "f", r#"{"l":[1,2]}"#)]),
        ("fewer arguments", &[(0, "a", "f", all), (1, "a", "f", some)]),
        ("one id for all", &[(0, "a", "f", some), (1, "a", "f", all), (2, "a", "g", some)]),
    ];
    for (fault, pieces) in faults {
        let error = assemble(&Format::OPENAI, [stream(pieces, "stop")]).expect_err(fault);
        assert!(error.to_string().contains("one call or two"), "{error}");
    }
}
