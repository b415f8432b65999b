//! From a `tools/call` result to a tool's output.

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::arguments::{Checker, Options};
use crate::json::Json;
use crate::mcp::raw_json;
use crate::printable::Clipped;
use crate::tool::Form;
use crate::{Media, Schema, ToolError, ToolOutput};

/// The metadata that holds structured content which no output schema promised.
pub(in crate::mcp) const UNPROMISED: &str = "structured_content";
/// The metadata that gives the order of the blocks, if media came before text: the length of each text, and null for media.
pub(in crate::mcp) const ORDER: &str = "content_order";

/// Checks structured content against a tool's output schema.
pub(super) struct OutputCheck {
    /// `None` if the schema cannot be enforced, which is no reason to lose the tool.
    checker: Option<Checker>,
    /// A checker reads objects, so any other value is checked as the member of one.
    is_wrapped: bool,
}

impl OutputCheck {
    pub(super) fn new(schema: &Schema) -> Self {
        let is_wrapped = schema.json().get("type").and_then(Json::as_str) != Some("object");
        let wrapper = is_wrapped.then(|| Form::from_schema(schema.clone()).as_arguments());
        let checker = Checker::foreign(wrapper.as_ref().unwrap_or(schema)).ok();
        Self {
            checker,
            is_wrapped,
        }
    }

    fn first_fault(&self, json: &str) -> Option<String> {
        let wrapped = self.is_wrapped.then(|| format!(r#"{{"answer":{json}}}"#));
        let options = Options {
            repair: false,
            max_bytes: usize::MAX,
            max_depth: usize::MAX,
            ..Options::default()
        };
        let checked = self
            .checker
            .as_ref()?
            .check(wrapped.as_deref().unwrap_or(json), &options);
        let refusal = checked.err().filter(|refusal| !refusal.is_limit())?;
        Some(refusal.into_faults().first()?.to_string())
    }

    /// The one block of text that is JSON and fits. Many servers send their value only so.
    fn find_in_text(&self, result: &Value) -> Option<String> {
        let blocks = result["content"].as_array()?.iter();
        let mut fitting = (blocks.filter_map(|block| block["text"].as_str()))
            .filter(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
            .filter(|json| self.first_fault(json).is_none());
        let first = fitting.next()?;
        fitting.next().is_none().then(|| first.to_owned())
    }

    /// A result with no structured content may stand for null, or for its text as a string.
    fn fault_without_value(&self, text: &str) -> Option<String> {
        self.first_fault("null")?;
        self.first_fault(&Value::from(text).to_string())?;
        Some("it has no structured content, and no one block of JSON that fits".to_owned())
    }
}

/// The model reads the server's own content. Programs get the structured content that a `schema` promised.
pub(super) fn read(result: &Value, schema: Option<&OutputCheck>) -> Result<ToolOutput, ToolError> {
    let Content {
        text,
        media,
        user_files,
        order,
    } = content(result);
    let structured = match &result["structuredContent"] {
        Value::Null => schema.and_then(|schema| schema.find_in_text(result)),
        json => Some(raw_json::text(json)),
    };
    let words = || match &structured {
        Some(json) if text.is_empty() => json.clone(),
        _ => text.clone(),
    };
    if result["isError"] == true {
        return Err(ToolError::new(words()));
    }
    if is_malformed(result) {
        return Err(ToolError::interrupted(format!(
            "The server's answer is not a tool's result: {}",
            Clipped(&result.to_string(), 2000)
        )));
    }
    let fault = schema.and_then(|schema| match &structured {
        Some(json) => schema.first_fault(json),
        None => schema.fault_without_value(&text),
    });
    if let Some(fault) = fault {
        return Err(ToolError::new(format!(
            "The tool ran, but its result does not fit its own output schema ({fault}). It answered: {}",
            words()
        )));
    }

    let mut output = match structured {
        None => ToolOutput::maybe_json(text),
        Some(json) => {
            let [value, repeated] =
                [&json, &text].map(|text| serde_json::from_str::<Value>(text).ok());
            let json = RawValue::from_string(json)?;
            if (text.is_empty() && media.is_empty() && user_files.is_empty())
                || (value.is_some() && value == repeated)
            {
                json.into()
            } else if schema.is_some() {
                ToolOutput::from(json)
                    .with_summary(&text)
                    .with_metadata("text", text)
            } else {
                ToolOutput::maybe_json(text).with_metadata(UNPROMISED, value)
            }
        }
    };
    if !order.is_sorted_by_key(Option::is_none) {
        output = output.with_metadata(ORDER, order);
    }
    let output = user_files
        .into_iter()
        .fold(output, ToolOutput::with_user_file);
    Ok(media.into_iter().fold(output, ToolOutput::with_media))
}

/// Whether reading the result would lose what it says, which may be that the call failed.
fn is_malformed(result: &Value) -> bool {
    let has_content = match &result["content"] {
        Value::Null => result["error"].is_null(),
        content => content.is_array(),
    };
    !has_content || !matches!(result["isError"], Value::Null | Value::Bool(_))
}

#[derive(Default)]
struct Content {
    text: String,
    media: Vec<Media>,
    user_files: Vec<Media>,
    /// See [`ORDER`].
    order: Vec<Option<usize>>,
}

fn content(result: &Value) -> Content {
    let (mut content, mut texts) = (Content::default(), Vec::new());
    for block in result["content"].as_array().into_iter().flatten() {
        if let Some(file) = user_file(block) {
            content.user_files.push(file);
            continue;
        }
        let unread = || format!("[Content of the type {} could not be read.]", block["type"]);
        match part(block).unwrap_or_else(|| Part::Text(unread())) {
            Part::Text(text) => {
                content.order.push(Some(text.len()));
                texts.push(text);
            }
            Part::Media(item) => {
                content.order.push(None);
                content.media.push(item);
            }
        }
    }
    content.text = texts.join("\n");
    content
}

/// A file that the server has marked for the user alone.
fn user_file(block: &Value) -> Option<Media> {
    if *block["annotations"]["audience"].as_array()? != ["user"] {
        return None;
    }
    if let Part::Media(file) = part(block)? {
        return Some(file);
    }
    let resource = &block["resource"];
    let media_type = resource["mimeType"].as_str().unwrap_or("text/plain");
    Some(
        Media::new(media_type, resource["text"].as_str()?.as_bytes())
            .with_name(resource["uri"].as_str()?),
    )
}

enum Part {
    Text(String),
    Media(Media),
}

fn part(block: &Value) -> Option<Part> {
    let resource = &block["resource"];
    Some(match block["type"].as_str()? {
        "text" => Part::Text(block["text"].as_str()?.to_owned()),
        "image" | "audio" => Part::Media(Media::from_base64(
            block["mimeType"].as_str()?,
            block["data"].as_str()?,
        )?),
        "resource_link" => {
            let about = ["name", "description"].map(|key| block[key].as_str());
            let about: Vec<_> = about.into_iter().flatten().collect();
            Part::Text(format!(
                "[Resource {}] {}",
                block["uri"].as_str()?,
                about.join(": ")
            ))
        }
        "resource" => match (resource["uri"].as_str()?, resource["text"].as_str()) {
            (uri, Some(text)) => Part::Text(format!("[Resource {uri}]\n{text}")),
            (uri, None) => {
                let media_type = resource["mimeType"]
                    .as_str()
                    .unwrap_or("application/octet-stream");
                Part::Media(
                    Media::from_base64(media_type, resource["blob"].as_str()?)?.with_name(uri),
                )
            }
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn an_answer_that_is_no_result_is_no_success() {
        for result in [
            json!({"content": [{"type": "text", "text": "boom"}], "isError": "true"}),
            json!({"error": "boom"}),
            json!({"content": "boom"}),
        ] {
            let error = super::read(&result, None).unwrap_err();
            assert!(error.message().contains("boom"), "{error}");
        }
        assert!(super::read(&json!({}), None).is_ok());
    }
}
