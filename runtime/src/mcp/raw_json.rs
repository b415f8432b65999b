//! Carries JSON through rmcp unchanged.
//!
//! rmcp holds arguments, schemas and structured content as `Value`s, which round long numbers, sort
//! keys and hide duplicate ones. So each travels as text under a key that no peer can guess: it is
//! sealed as soon as it is received, and unsealed just before it is sent.

use std::sync::LazyLock;

use rmcp::model::JsonObject;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::write_string;

static KEY: LazyLock<String> = LazyLock::new(crate::store::random_id);
/// How a sealed object begins.
static OPENING: LazyLock<String> = LazyLock::new(|| format!("{{\"{}\":", *KEY));

/// Where a sealed input schema carries its tool's `execution`, which rmcp would drop.
static EXECUTION: LazyLock<String> = LazyLock::new(|| format!("{}-execution", *KEY));

/// An object that [`unseal`] turns into `json`.
pub(super) fn seal(json: &str) -> JsonObject {
    JsonObject::from_iter([(KEY.clone(), json.into())])
}

/// Like [`seal`], and with the object's own members, for rmcp to mirror in HTTP headers.
pub(super) fn seal_with_members(json: &str) -> JsonObject {
    let mut object: JsonObject = serde_json::from_str(json).unwrap_or_default();
    object.extend(seal(json));
    object
}

/// Makes what [`seal_with_members`] gave fit for [`unseal`].
#[cfg(feature = "mcp-http")]
pub(super) fn drop_members(object: &mut JsonObject) {
    object.retain(|key, _| *key == *KEY);
}

/// Gives an entry of a tool list its `execution` back.
pub(super) fn restore_execution(entry: &mut Value) {
    let schema = entry.get_mut("inputSchema").and_then(Value::as_object_mut);
    if let Some(execution) = schema.and_then(|schema| schema.remove(&*EXECUTION)) {
        entry["execution"] = execution;
    }
}

/// The text of a value as it came, or as near as can be if it was not sealed.
pub(super) fn text(value: &Value) -> String {
    match value.get(&*KEY) {
        Some(Value::String(text)) => text.clone(),
        _ => value.to_string(),
    }
}

/// Replaces every sealed object in outgoing text with its JSON. `None` if there is none.
pub(super) fn unseal(line: &str) -> Option<String> {
    // Far quicker than the search below, when there is nothing to find.
    if !line.contains(&*KEY) {
        return None;
    }
    let (mut plain, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once(&*OPENING) {
        let mut strings = serde_json::Deserializer::from_str(after).into_iter::<String>();
        let json = strings.next()?.ok()?;
        plain += before;
        // Both transports end a message at a line break, which in JSON is only ever white space.
        plain += &json.replace(['\n', '\r'], " ");
        rest = after[strings.byte_offset()..].strip_prefix('}')?;
    }
    (!plain.is_empty()).then(|| plain + rest)
}

/// Seals the arguments, input schemas and structured content of an incoming message. `None` if it has none.
pub(super) fn seal_message(line: &str) -> Option<String> {
    seal_request(line, |_| false)
}

/// The same. The arguments of a tool that `uses_headers` keep their members too, for rmcp to check.
pub(super) fn seal_request(line: &str, uses_headers: impl Fn(&str) -> bool) -> Option<String> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: Option<Parts<'a>>,
        result: Option<Parts<'a>>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Parts<'a> {
        #[serde(borrow, default, deserialize_with = "even_null")]
        arguments: Option<&'a RawValue>,
        name: Option<&'a RawValue>,
        structured_content: Option<&'a RawValue>,
        input_schema: Option<&'a RawValue>,
        execution: Option<Value>,
        /// That of a task.
        result: Option<&'a RawValue>,
        #[serde(default)]
        tools: Vec<&'a RawValue>,
    }

    let message: Message = serde_json::from_str(line).ok()?;
    let keeps_members = match (&message.params, &message.result) {
        (Some(params), _) => (params.name)
            .and_then(|name| serde_json::from_str::<String>(name.get()).ok())
            .is_some_and(|name| uses_headers(&name)),
        (_, result) => result
            .as_ref()
            .is_some_and(|result| !result.tools.is_empty()),
    };
    let alone = |part| (part, None);
    let parts: Vec<(&RawValue, Option<Value>)> = match (message.params, message.result) {
        (Some(params), _) => match params.arguments {
            // Clients write an empty map so, and rmcp refuses it.
            Some(null) if null.get() == "null" => {
                let start = null.get().as_ptr().addr() - line.as_ptr().addr();
                return Some([&line[..start], "{}", &line[start + "null".len()..]].concat());
            }
            arguments => Vec::from_iter(arguments.filter(is_object).map(alone)),
        },
        (_, Some(result)) if result.tools.is_empty() => {
            let of_task = || {
                serde_json::from_str::<Parts>(result.result?.get())
                    .ok()?
                    .structured_content
            };
            Vec::from_iter(result.structured_content.or_else(of_task).map(alone))
        }
        (_, result) => (result?.tools.iter())
            .filter_map(|tool| serde_json::from_str::<Parts>(tool.get()).ok())
            .filter_map(|tool| Some((tool.input_schema.filter(is_object)?, tool.execution)))
            .collect(),
    };

    let (mut sealed, mut copied) = (String::with_capacity(line.len() * 5 / 4 + 64), 0);
    for (part, execution) in parts {
        let part = part.get();
        let start = part.as_ptr().addr() - line.as_ptr().addr();
        sealed += &line[copied..start];
        if keeps_members {
            let mut object = seal_with_members(part);
            object.extend(execution.map(|execution| (EXECUTION.clone(), execution)));
            sealed += &Value::Object(object).to_string();
        } else {
            sealed += &OPENING;
            write_string(part, &mut sealed);
            sealed.push('}');
        }
        copied = start + part.len();
    }
    (copied > 0).then(|| sealed + &line[copied..])
}

fn even_null<'a, D: Deserializer<'a>>(json: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

fn is_object(json: &&RawValue) -> bool {
    json.get().starts_with('{')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const AWKWARD: &str = r#"{"z":1e999,"a":123456789012345678901234567890.10,"a":"\"}"}"#;

    #[test]
    fn what_is_sealed_goes_out_as_written_on_one_line() {
        let line = json!([seal(AWKWARD), "between", seal("[1,\r\n2]")]).to_string();
        assert_eq!(
            unseal(&line).unwrap(),
            format!(r#"[{AWKWARD},"between",[1,  2]]"#)
        );
        assert_eq!(unseal("[1]"), None);
    }

    #[test]
    fn what_comes_in_is_read_as_written() {
        for (line, pointer) in [
            (
                r#"{"params":{"arguments": @ ,"name":"é"}}"#,
                "/params/arguments",
            ),
            (
                r#"{"result":{"structuredContent":@}}"#,
                "/result/structuredContent",
            ),
            (
                r#"{"result":{"taskId":"1","result":{"structuredContent":@}}}"#,
                "/result/result/structuredContent",
            ),
            (
                r#"{"result":{"tools":[7,{"inputSchema":{}},{"inputSchema":@}]}}"#,
                "/result/tools/2/inputSchema",
            ),
        ] {
            let sealed = seal_message(&line.replace('@', AWKWARD)).unwrap();
            let message: Value = serde_json::from_str(&sealed).unwrap();
            assert_eq!(text(message.pointer(pointer).unwrap()), AWKWARD);
        }
        for line in [
            "",
            "[]",
            r#"{"params":{"arguments":[1]}}"#,
            r#"{"result":{}}"#,
        ] {
            assert_eq!(seal_message(line), None);
        }
    }
}
