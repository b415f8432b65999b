//! Arguments that are not quite JSON.

use serde_json::json;
use tooldef::RepairKind::*;

use super::Bench;

fn text_tool() -> Bench {
    Bench::value(json!({"type": "string"}))
}

#[test]
fn each_slip_of_syntax_is_mended_and_named() {
    let tool = text_tool();
    for (text, kind) in [
        ("\u{feff}{\"v\":\"x\"}", ByteOrderMark),
        ("\n```JSON\r\n{\"v\":\"x\"}\r\n```\n", CodeFence),
        ("````{\"v\":\"x\"}````", CodeFence),
        ("{'v':'x'}", SingleQuotes),
        ("{v:\"x\"}", UnquotedKey),
        ("{\"v\":\"x\" , }", TrailingComma),
        ("{\"v\":\"x\"}\n{ \"v\": \"x\" }{\"v\":\"x\"}", Duplicate),
        (r#"{"v":"x","\u0076":"x"}"#, Duplicate),
        (r#""\"{\\\"v\\\":\\\"x\\\"}\"""#, DoubleEncoding),
        (r#"[{"v":"x"}]"#, Wrapper),
        (r#"{"echo":{"v":"x"}}"#, Wrapper),
        (
            r#"{"type":"function","function":{"name":"functions.echo","arguments":"{\"v\":\"x\"}"}}"#,
            Wrapper,
        ),
        ("```json\n{'params': {V: 'x',},}\n```", KeySpelling),
    ] {
        tool.repairs(text, kind, r#"{"v":"x"}"#);
    }
}

#[test]
fn strings_keep_their_characters() {
    let tool = text_tool();
    for (text, kind, value) in [
        ("\"a\tb\n\u{0}\"", ControlCharacter, "a\tb\n\0"),
        (r#"'it\'s "so"\n'"#, SingleQuotes, "it's \"so\"\n"),
        (r#""it\'s""#, InvalidEscape, "it's"),
        (
            r#""C:\Users\admin\users""#,
            InvalidEscape,
            r"C:\Users\admin\users",
        ),
        (r#""say \"\d+\" \é""#, InvalidEscape, r#"say "\d+" \é"#),
    ] {
        tool.repairs(
            &format!(r#"{{"v":{text}}}"#),
            kind,
            &json!({"v": value}).to_string(),
        );
    }
}

#[test]
fn a_backslash_with_two_readings_is_refused() {
    let tool = text_tool();
    for text in [
        r#""\d\n""#,
        r#""\\d\d""#,
        r#""\frac\pi""#,
        r#""\x1b[0m""#,
        r#""\u00e""#,
        r"'\0'",
        r#""\d\'""#,
    ] {
        tool.refuses(
            &format!(r#"{{"v":{text}}}"#),
            r"write every literal backslash as `\\`",
        );
    }
    tool.refuses(r#"{"v":"\ud83c"}"#, "surrogate pair");
}

#[test]
fn what_would_need_a_guess_is_refused() {
    let tool = text_tool();
    for (text, words) in [
        (
            r#"{"v":"say "hi""}"#,
            "a quote inside a string needs a backslash",
        ),
        (
            "{\"v\":[1,x]\n}",
            r"v[1]: not valid JSON at byte 8, `x]\n}`",
        ),
        ("{'v':'it's'}", "expected `,` or `}`"),
        (r#"{"v":hello}"#, "text goes in double quotes"),
        (r#"{"v":NaN}"#, "expected a JSON value"),
        (r#"{"v":007}"#, "expected a JSON number"),
        (r#"{"v":"x",,}"#, "expected a key"),
        (r#"Sure! {"v":"x"}"#, "at byte 0"),
        (r#"{"v":"x"} and also y"#, "expected nothing after"),
        (r#"{}{"v":"x"}"#, "make one call for each"),
        (r#"[{"v":"x"},{"v":"y"}]"#, "expected a JSON object"),
        (r#""x""#, "expected a JSON object"),
        ("```json\n{\"v\":\"x\"}\n``", "cut off"),
        (r#""{\"v\":\"x""#, "cut off"),
        (
            r#"{"v":1.10,"v":1.1}"#,
            "v: given twice, as 1.10 and as 1.1",
        ),
        (r#"{"name":"erase","arguments":{"v":"x"}}"#, "v: missing"),
        (r#"{"arguments":{"v":"x"},"dry_run":true}"#, "v: missing"),
    ] {
        tool.refuses(text, words);
    }
}

#[test]
fn a_parameter_named_like_a_wrapper_is_a_parameter() {
    let tool = Bench::foreign(
        json!({"properties": {"input": {"type": "object"}, "n": {"type": "integer"}}, "required": ["n"]}),
    );
    tool.refuses(r#"{"input":{"n":1}}"#, "n: missing");
}

#[test]
fn faults_quote_nothing_that_a_terminal_would_act_on() {
    let tool = Bench::foreign(json!({"additionalProperties": {"type": "integer"}}));
    for text in [
        "{\"\u{1b}[2J\n\":\"\u{9b}\u{202e}\"}",
        "{\u{1b}\n",
        "{\"a\":\"\u{1b}\n",
    ] {
        assert!(
            !tool
                .faults(text)
                .concat()
                .contains(['\u{1b}', '\n', '\u{9b}', '\u{202e}']),
            "{text:?}"
        );
    }
}
