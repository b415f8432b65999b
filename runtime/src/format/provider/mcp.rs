//! The Model Context Protocol's tool entries, calls and results, as plain JSON.

use crate::format::adapt::rules::{ANYTHING, TypeLists};
use crate::format::adapt::{self, Rules};
use crate::format::api::{Answer, Api, Features, block};
use crate::format::fields::Fields;
use crate::format::{Definition, Format, FormatError, Turn};
use crate::json::{Json, Object};
use crate::tool::{Media, ToolCall, ToolSpec};

/// MCP clients hand schemas on to any provider, Gemini among them.
pub(super) static RULES: Rules = Rules {
    type_lists: TypeLists::Refused,
    ..ANYTHING
};

pub(crate) struct Mcp {
    /// Before revision 2026-07-28, structured output had to be an object, and results had no type.
    pub(crate) is_legacy: bool,
}

impl Api for Mcp {
    fn features(&self) -> Features {
        Features {
            real_names: true,
            foreign_schemas_as_written: true,
            ..Features::default()
        }
    }

    fn definitions(
        &self,
        tools: &[Definition<'_>],
        format: &Format,
    ) -> Result<Vec<Json>, FormatError> {
        let define = |tool: &Definition<'_>| {
            let (spec, mut entry) = (tool.spec(), tool.entry("inputSchema"));
            if let Some(title) = spec.title() {
                entry.0.insert(1, ("title".to_owned(), title.into()));
            }
            if let Some(schema) = self.output_schema(spec, format) {
                entry.insert("outputSchema", schema);
            }
            if let Some(annotations) = annotations(spec) {
                entry.insert("annotations", annotations);
            }
            tool.finish(entry)
        };
        Ok(tools.iter().map(define).collect())
    }

    fn parse(&self, body: Json) -> Result<Turn, FormatError> {
        let params = match body.text("method") {
            Some("tools/call") => body.at("params"),
            Some(_) => None,
            None => Some(&body),
        };
        let Some((name, params)) = params.and_then(|params| Some((params.text("name")?, params)))
        else {
            return Err(FormatError::malformed(
                "it is neither a `tools/call` request nor its `params`",
            ));
        };
        let call = ToolCall::new(
            name,
            params
                .at("arguments")
                .map_or_else(|| "{}".to_owned(), Json::to_string),
        );
        Ok(Turn::new([match body.at("id") {
            Some(Json::String(id)) => call.with_id(id),
            Some(id) => call.with_id(id.to_string()),
            None => call,
        }]))
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let render = |answer: &Answer<'_>| {
            let (text, media) = answer.split(|_| true);
            let text = (!text.is_empty() || media.is_empty()).then(|| block("text", "text", text));
            let content = text.into_iter().chain(media.into_iter().map(media_block));
            let content = content.chain(answer.result.user_files().iter().map(user_block));
            let mut result = Object::from_iter([("content", Json::Array(content.collect()))]);
            let output = answer.result.output().filter(|output| output.is_json());
            let structured = output.and_then(|output| Json::parse(output.as_str()).ok());
            if let Some(value) =
                structured.filter(|value| !self.is_legacy || value.as_object().is_some())
            {
                result.insert("structuredContent", value);
            }
            result.insert("isError", answer.result.is_error());
            if !self.is_legacy {
                result.insert("resultType", "complete");
            }
            result.into()
        };
        answers.iter().map(render).collect()
    }
}

impl Mcp {
    /// An output schema promises structured content, so it is given only where that always comes.
    fn output_schema(&self, spec: &ToolSpec, format: &Format) -> Option<Json> {
        let written = spec.output_schema()?;
        let plain = adapt::output(format.source(spec, written), &RULES).ok()?;
        let mut types = Vec::new();
        root_types(&plain, &plain, 0, &mut types);
        // A string is sent as text alone, and so is nothing.
        if types.contains(&"string") || types == ["null"] {
            return None;
        }
        let is_object = types.iter().all(|name| *name == "object");
        let mut schema = if spec.is_typed() {
            plain.clone()
        } else {
            written.json().clone()
        };
        if is_object {
            schema.set("type", "object");
        }
        (is_object || !self.is_legacy).then_some(schema)
    }
}

/// The types that a simplified schema allows at its top.
fn root_types<'a>(schema: &'a Json, root: &'a Json, references: usize, types: &mut Vec<&'a str>) {
    types.extend(schema.text("type"));
    for branch in schema.items("anyOf").iter().chain(schema.items("oneOf")) {
        root_types(branch, root, references, types);
    }
    let name = schema
        .text("$ref")
        .and_then(|reference| reference.rsplit('/').next());
    match name.and_then(|name| root.at("$defs")?.get(name)) {
        Some(target) if references == 0 => root_types(target, root, 1, types),
        // Too deep to follow cheaply, so assume the worst.
        Some(_) => types.push("string"),
        None => {}
    }
}

/// Only what the tool has said of itself: a client assumes the worst of the rest.
fn annotations(spec: &ToolSpec) -> Option<Object> {
    let hints = [
        ("readOnlyHint", spec.is_read_only()),
        ("destructiveHint", spec.is_destructive()),
        ("idempotentHint", spec.is_idempotent()),
    ];
    hints.iter().any(|(_, set)| *set).then(|| {
        let is_known =
            |&(hint, set): &(&str, bool)| set || (hint == "destructiveHint" && spec.is_read_only());
        hints
            .into_iter()
            .filter(is_known)
            .map(|(hint, set)| (hint, set.into()))
            .collect()
    })
}

fn user_block(file: &Media) -> Json {
    let mut block = media_block(file);
    block.set(
        "annotations",
        Json::object([("audience", Json::Array(vec!["user".into()]))]),
    );
    block
}

fn media_block(media: &Media) -> Json {
    let media_type = ("mimeType", Json::from(media.media_type()));
    if media.is_image() || media.is_audio() {
        let kind = if media.is_image() { "image" } else { "audio" };
        return Json::object([
            ("type", kind.into()),
            ("data", media.to_base64().into()),
            media_type,
        ]);
    }
    let content = match str::from_utf8(media.bytes()) {
        Ok(text) if media.media_type().starts_with("text/") => ("text", text.into()),
        _ => ("blob", media.to_base64().into()),
    };
    let uri = ("uri", uri(media.name().unwrap_or("attachment")).into());
    block(
        "resource",
        "resource",
        Json::object([uri, media_type, content]),
    )
}

/// A name that is a URI already stays one.
fn uri(name: &str) -> String {
    let is_uri = name.contains("://");
    let mut uri = String::from(if is_uri { "" } else { "attachment:///" });
    for byte in name.bytes() {
        match byte.is_ascii_alphanumeric()
            || b"-._~".contains(&byte)
            || (is_uri && byte.is_ascii_graphic())
        {
            true => uri.push(byte.into()),
            false => uri += &format!("%{byte:02X}"),
        }
    }
    uri
}
