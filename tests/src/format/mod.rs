//! Provider formats. `.ci/checks/wire` holds the snapshots here against the providers' SDK types.

pub(crate) mod awkward;
mod custom;
mod definitions;
mod enforced;
mod errors;
mod foreign;
mod lost_calls;
mod names;
mod parsing;
mod properties;
mod provider_fields;
mod quirks;
mod requests;
mod results;
mod stream_faults;
mod streams;
mod strict;
mod text;

use std::path::Path;

use serde_json::{Value, json};
use tooldef::format::{ChangeKind, Delta};
use tooldef::{DynamicTool, Format, FormatError, Schema, Tool, ToolManager, Turn};

/// One format of each API that has a shape of its own for calls.
const APIS: [Format; 5] = [
    Format::OPENAI,
    Format::OPENAI_RESPONSES,
    Format::ANTHROPIC,
    Format::GEMINI,
    Format::BEDROCK,
];

fn recorded(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/responses");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// A tool that answers with its arguments.
fn echo(name: &str, schema: impl ToString) -> DynamicTool {
    let schema: Schema = schema.to_string().parse().unwrap();
    DynamicTool::new(name, "Echo.", schema, |arguments: Value, _| async move {
        Ok(arguments)
    })
    .unwrap()
}

/// The schema of an object with these properties, none of them required.
fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn manager(tools: impl IntoIterator<Item = impl Tool>) -> ToolManager {
    let builder = tools
        .into_iter()
        .fold(ToolManager::builder(), |builder, tool| builder.tool(tool));
    builder.build().unwrap()
}

/// Each tool's entry, out of whatever its format wraps it in.
fn entries(tools: &ToolManager, format: &Format) -> Vec<Value> {
    let array = tools.definitions(*format).unwrap().to_value();
    let array = array.pointer("/0/functionDeclarations").unwrap_or(&array);
    let unwrap = |entry: &Value| {
        entry
            .get("function")
            .or(entry.get("toolSpec"))
            .unwrap_or(entry)
            .clone()
    };
    array.as_array().unwrap().iter().map(unwrap).collect()
}

fn schema_in(entry: &Value) -> Value {
    let places = [
        "/parameters",
        "/input_schema",
        "/parametersJsonSchema",
        "/inputSchema/json",
        "/inputSchema",
    ];
    places
        .iter()
        .find_map(|place| entry.pointer(place))
        .unwrap()
        .clone()
}

/// The schema that is sent for the first tool.
fn sent(tools: &ToolManager, format: &Format) -> Value {
    schema_in(&entries(tools, format)[0])
}

fn changes(tools: &ToolManager, format: Format) -> Vec<(String, ChangeKind)> {
    let report = tools.report(format).unwrap();
    report
        .changes()
        .iter()
        .map(|change| (change.path().to_owned(), change.kind()))
        .collect()
}

/// A response that makes these calls, given as names and JSON text. Ids count up from `call00000`.
fn response(format: &Format, calls: &[(&str, &str)]) -> String {
    let each = |write: &dyn Fn(&str, &str, &str) -> String, separator| {
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            write(
                &format!(r#""call{index:05}""#),
                &json!(name).to_string(),
                arguments,
            )
        });
        calls.collect::<Vec<_>>().join(separator)
    };
    let plain = |_: &str, name: &str, arguments: &str| {
        format!(r#"{{"name":{name},"arguments":{arguments}}}"#)
    };
    match format.name().trim_end_matches("-strict") {
        "openai" | "groq" | "mistral" | "ollama" | "llama-cpp" | "vllm" => format!(
            r#"{{"choices":[{{"finish_reason":"tool_calls","message":{{"role":"assistant","content":null,"tool_calls":[{}]}}}}]}}"#,
            each(
                &|id, name, arguments| format!(
                    r#"{{"id":{id},"type":"function","function":{{"name":{name},"arguments":{}}}}}"#,
                    json!(arguments)
                ),
                ","
            )
        ),
        "openai-responses" => format!(
            r#"{{"object":"response","status":"completed","output":[{}]}}"#,
            each(
                &|id, name, arguments| format!(
                    r#"{{"type":"function_call","call_id":{id},"name":{name},"arguments":{}}}"#,
                    json!(arguments)
                ),
                ","
            )
        ),
        "anthropic" => format!(
            r#"{{"type":"message","role":"assistant","stop_reason":"tool_use","content":[{}]}}"#,
            each(
                &|id, name, arguments| format!(
                    r#"{{"type":"tool_use","id":{id},"name":{name},"input":{arguments}}}"#
                ),
                ","
            )
        ),
        "gemini" | "vertex" => format!(
            r#"{{"candidates":[{{"finishReason":"STOP","content":{{"role":"model","parts":[{}]}}}}]}}"#,
            each(
                &|id, name, arguments| format!(
                    r#"{{"functionCall":{{"id":{id},"name":{name},"args":{arguments}}}}}"#
                ),
                ","
            )
        ),
        "bedrock" => format!(
            r#"{{"stopReason":"tool_use","output":{{"message":{{"role":"assistant","content":[{}]}}}}}}"#,
            each(
                &|id, name, arguments| format!(
                    r#"{{"toolUse":{{"toolUseId":{id},"name":{name},"input":{arguments}}}}}"#
                ),
                ","
            )
        ),
        "generic" => format!(
            "[{}]",
            each(
                &|id, name, arguments| format!(
                    r#"{{"id":{id},"name":{name},"arguments":{arguments}}}"#
                ),
                ","
            )
        ),
        "mcp" | "mcp-2025" => {
            assert_eq!(calls.len(), 1, "an MCP request holds one call");
            format!(
                r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{}}}"#,
                each(&plain, "")
            )
        }
        "react" => each(
            &|_, name, arguments| {
                format!(
                    "Action: {}\nAction Input: {arguments}",
                    name.trim_matches('"')
                )
            },
            "\n",
        ),
        "hermes" => each(
            &|id, name, arguments| {
                format!("<tool_call>\n{}\n</tool_call>", plain(id, name, arguments))
            },
            "\n",
        ),
        "mistral-text" => format!("[TOOL_CALLS][{}]", each(&plain, ",")),
        "llama-text" => each(
            &|_, name, arguments| format!(r#"{{"name":{name},"parameters":{arguments}}}"#),
            ";",
        ),
        "json-text" => each(&plain, "\n"),
        other => panic!("no sample response for `{other}`"),
    }
}

/// What the model reads after making one call in this format.
async fn answer(
    tools: &ToolManager,
    format: &Format,
    name: &str,
    arguments: &str,
) -> Result<String, String> {
    let body = response(format, &[(name, arguments)]);
    let reply = tools.respond(*format, &body).await.unwrap();
    let [result] = reply.results() else {
        panic!("not one result: {reply}")
    };
    let text = result.text().to_owned();
    if result.is_error() {
        Err(text)
    } else {
        Ok(text)
    }
}

/// The name and arguments of each call.
fn calls(turn: &Turn) -> Vec<(&str, &str)> {
    turn.calls()
        .iter()
        .map(|call| (call.name(), call.arguments()))
        .collect()
}

fn cut_off(turn: &Turn) -> Vec<Option<&str>> {
    turn.calls().iter().map(|call| call.cut_off()).collect()
}

fn sse(events: impl IntoIterator<Item = impl ToString>) -> String {
    events
        .into_iter()
        .map(|event| format!("data: {}\n\n", event.to_string()))
        .collect()
}

fn assemble(
    format: &Format,
    chunks: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Result<(Turn, Vec<Delta>), FormatError> {
    let (mut assembler, mut deltas) = (format.assembler()?, Vec::new());
    for chunk in chunks {
        deltas.extend(assembler.push(chunk)?);
    }
    Ok((assembler.finish()?, deltas))
}

/// The turn that a stream gives, whole.
fn streamed(format: &Format, stream: &str) -> Turn {
    assemble(format, [stream]).unwrap().0
}

/// Those named `tools.FORMAT` or `messages.FORMAT` are JSON arrays, which `.ci/checks/wire` reads.
fn snapshot(name: String, text: String) {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}
