//! From a `tools/call` result to a tool's output.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::mcp::raw_json;
use crate::{Media, ToolError, ToolOutput};

/// A result can have both text and structured content, and an output is one or the other. It is the
/// structured content if that was `promised` by an output schema, or if the text only repeats it.
/// Whatever else there was goes into the metadata.
pub(super) fn read(result: &Value, promised: bool) -> Result<ToolOutput, ToolError> {
    let (mut texts, mut media) = (Vec::new(), Vec::new());
    for block in result["content"].as_array().into_iter().flatten() {
        match part(block) {
            Some(Part::Text(text)) => texts.push(text),
            Some(Part::Media(item)) => media.push(item),
            None => texts.push(format!(
                "[Content of the type {} could not be read.]",
                block["type"]
            )),
        }
    }
    let text = texts.join("\n");
    let structured = Some(&result["structuredContent"])
        .filter(|json| !json.is_null())
        .map(raw_json::text);
    if result["isError"] == true {
        return Err(ToolError::new(
            structured.filter(|_| text.is_empty()).unwrap_or(text),
        ));
    }

    let output = match structured {
        None => ToolOutput::maybe_json(text),
        Some(json) => {
            let [value, repeated] =
                [&json, &text].map(|text| serde_json::from_str::<Value>(text).ok());
            if text.is_empty() || (value.is_some() && value == repeated) {
                RawValue::from_string(json)?.into()
            } else if promised {
                ToolOutput::from(RawValue::from_string(json)?).with_metadata("text", text)
            } else {
                ToolOutput::maybe_json(text).with_metadata("structured_content", value)
            }
        }
    };
    Ok(media.into_iter().fold(output, ToolOutput::with_media))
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
