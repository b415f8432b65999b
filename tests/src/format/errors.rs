//! Bodies that must be an error, and never a turn without calls.

use tooldef::Format;
use tooldef::format::FormatErrorKind::{self, Malformed, Provider, WrongFormat};

use super::{APIS, assemble, recorded, response};

#[track_caller]
fn assert_fails(format: &Format, body: &str, kind: FormatErrorKind, words: &str) {
    let error = format
        .parse(body)
        .expect_err(&format!("{format} took {body}"));
    assert_eq!(error.kind(), kind, "{format}: {error}");
    assert!(error.to_string().contains(words), "{format}: {error}");
}

#[test]
fn any_providers_error_is_reported_in_any_format() {
    let bodies = [
        (
            &*recorded("chat-error.response.json"),
            "'messages' is required (invalid_request_error)",
        ),
        (
            r#"{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#,
            "Overloaded (overloaded_error)",
        ),
        (
            r#"{"error":{"code":429,"message":"Quota","status":"RESOURCE_EXHAUSTED"}}"#,
            "Quota (RESOURCE_EXHAUSTED)",
        ),
        (
            r#"{"object":"error","message":"No such model","type":"NotFoundError"}"#,
            "No such model",
        ),
        (r#"{"error":"model not found"}"#, "model not found"),
        (
            r#"{"error":{"message":"Bad call","code":"tool_use_failed","failed_generation":"<function=t>"}}"#,
            "the model wrote: <function=t>",
        ),
        (r#"{"error":{"message":"\u001b[2J"}}"#, r"\u{1b}[2J"),
    ];
    for format in Format::all() {
        for (body, words) in bodies {
            assert_fails(&format, body, Provider, words);
            assert_fails(&format, &format!("\u{feff}{body}"), Provider, words);
        }
    }
    for format in APIS {
        assert_fails(
            &format,
            r#"{"message":"Too many requests"}"#,
            Provider,
            "Too many requests",
        );
        assert_fails(
            &format,
            r#"{"detail":[{"msg":"field required"}]}"#,
            Provider,
            "field required",
        );
        assert_fails(
            &format,
            r#"[{"error":{"message":"Quota"}}]"#,
            Provider,
            "Quota",
        );
    }
}

#[test]
fn an_empty_error_field_is_no_error() {
    for empty in ["null", "false", r#""""#, "{}"] {
        let body = response(&Format::OPENAI, &[("t", "{}")]).replacen(
            '{',
            &format!(r#"{{"error":{empty},"#),
            1,
        );
        assert_eq!(Format::OPENAI.parse(&body).unwrap().calls().len(), 1);
    }
}

#[test]
fn a_generation_that_failed_is_an_error() {
    let discarded = response(&Format::ANTHROPIC, &[("t", "{}")]).replacen(
        "tool_use",
        "schema_enforcement_failed",
        1,
    );
    assert_fails(
        &Format::ANTHROPIC,
        &discarded,
        Provider,
        "schema_enforcement_failed",
    );
    assert_fails(
        &Format::GEMINI,
        r#"{"promptFeedback":{"blockReason":"SAFETY"}}"#,
        Provider,
        "blocked (SAFETY)",
    );
    assert_fails(
        &Format::GEMINI,
        r#"{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}"#,
        Provider,
        "MALFORMED",
    );
    assert_fails(
        &Format::OPENAI_RESPONSES,
        r#"{"object":"response","status":"queued","output":[]}"#,
        Provider,
        "queued",
    );
    let malformed = response(&Format::BEDROCK, &[]).replace("tool_use", "malformed_tool_use");
    assert_fails(&Format::BEDROCK, &malformed, Provider, "malformed_tool_use");
}

#[test]
fn another_providers_response_is_named() {
    for sender in APIS {
        let body = response(&sender, &[("t", "{}")]);
        let message = sender.parse(&body).unwrap().raw_messages().next().unwrap();
        for reader in APIS
            .iter()
            .chain(&[Format::MCP, Format::GENERIC])
            .filter(|reader| **reader != sender)
        {
            for body in [&body, &message, &response(&sender, &[])] {
                assert_fails(
                    reader,
                    body,
                    WrongFormat,
                    &format!("in the `{sender}` format"),
                );
            }
        }
        assert_fails(
            &Format::HERMES,
            &body,
            WrongFormat,
            &format!("`{sender}` format"),
        );
    }
}

#[test]
fn what_is_no_response_says_what_it_is() {
    let stream = recorded("chat-call-stream.response.sse");
    for format in APIS {
        assert_fails(&format, " \n", Malformed, "empty");
        assert_fails(
            &format,
            "<html>502 Bad Gateway",
            Malformed,
            "starts with `<html>502",
        );
        assert_fails(
            &format,
            &response(&format, &[("t", "{}")])[..40],
            Malformed,
            "not JSON",
        );
        assert_fails(&format, &"[".repeat(100_000), Malformed, "nesting");
        for body in ["{}", "7", "null", r#"{"role":"user","content":"Hi"}"#] {
            assert_fails(&format, body, Malformed, "cannot read the response");
        }
    }
    for format in Format::all() {
        assert_fails(&format, &stream, Malformed, "Format::assembler");
        assert_fails(
            &format,
            &format!(": ping\r\n\r\n{stream}"),
            Malformed,
            "Format::assembler",
        );
    }
    assert_fails(
        &Format::OPENAI,
        r#"{"choices":[{"delta":{}}]}"#,
        Malformed,
        "one chunk of a stream",
    );
    assert_fails(
        &Format::OPENAI,
        r#"{"role":"assistant","function_call":{"name":"t"}}"#,
        Malformed,
        "legacy",
    );
    assert_fails(
        &Format::MCP,
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#,
        Malformed,
        "tools/call",
    );
}

#[test]
fn a_stream_fails_in_the_same_ways() {
    let chat = recorded("chat-call-stream.response.sse");
    let started = chat.split_inclusive("\n\n").take(3).collect::<String>();
    let cases = [
        (
            Format::OPENAI,
            recorded("chat-error.response.json"),
            Provider,
        ),
        (
            Format::OPENAI,
            format!("{started}data: {{\"error\":{{\"message\":\"Overloaded\"}}}}\n\n"),
            Provider,
        ),
        (
            Format::OPENAI,
            format!("{started}error: out of memory\n\n"),
            Provider,
        ),
        (
            Format::OPENAI,
            format!("{started}data: {{oops\n\n"),
            Malformed,
        ),
        (Format::OPENAI, String::new(), Malformed),
        (Format::OPENAI, "data: [DONE]\n\n".into(), Malformed),
        (Format::OPENAI, "<html>\n502\n</html>".into(), Malformed),
        (Format::REACT, "<html>\n502\n</html>".into(), Malformed),
        (
            Format::OPENAI,
            recorded("messages-call-stream.response.sse"),
            WrongFormat,
        ),
        (
            Format::ANTHROPIC,
            recorded("responses-call-stream.response.sse"),
            WrongFormat,
        ),
        (Format::GEMINI, chat.clone(), WrongFormat),
        (
            Format::OPENAI_RESPONSES,
            super::sse([r#"{"type":"response.failed","response":{"error":{"message":"Oops"}}}"#]),
            Provider,
        ),
        (
            Format::BEDROCK,
            super::sse([r#"{"throttlingException":{"message":"Slow down"}}"#]),
            Provider,
        ),
    ];
    for (format, stream, kind) in cases {
        let error = assemble(&format, [&stream]).expect_err(&stream);
        assert_eq!(error.kind(), kind, "{format}: {error}");
    }
}

#[test]
fn a_failed_stream_stays_failed() {
    let mut assembler = Format::OPENAI.assembler().unwrap();
    let error = assembler.push(b"data: \xff\n").unwrap_err();
    assert_eq!(
        assembler.push(recorded("chat-call-stream.response.sse")),
        Err(error.clone())
    );
    assert_eq!(assembler.finish(), Err(error));
}
