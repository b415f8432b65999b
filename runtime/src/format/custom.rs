//! Formats that users write.

use std::collections::HashMap;

use serde_json::Value;

use super::api::{Answer, Api};
use super::{Definition, Format, FormatError, Turn};
use crate::json::Json;
use crate::tool::ToolResult;

/// A wire format of your own. [`Format::custom`] makes it a `Format`.
///
/// ```
/// use tooldef::format::{CustomFormat, Definition, FormatErrorKind};
/// use tooldef::serde_json::{self, Value, json};
/// use tooldef::{Format, FormatError, ToolCall, ToolResult, Turn};
///
/// struct Acme;
///
/// impl CustomFormat for Acme {
///     fn name(&self) -> &str {
///         "acme"
///     }
///
///     fn definitions(&self, tools: &[Definition<'_>]) -> Result<Vec<Value>, FormatError> {
///         Ok(tools.iter().map(|tool| json!({"skill": tool.name(), "takes": tool.parameters()})).collect())
///     }
///
///     fn parse(&self, body: &str) -> Result<Turn, FormatError> {
///         let message: Value = serde_json::from_str(body)
///             .map_err(|error| FormatError::new(FormatErrorKind::Malformed, error.to_string()))?;
///         let call = message["use"].as_str().map(|name| ToolCall::new(name, message["with"].to_string()));
///         Ok(Turn::new(call).with_message(&message))
///     }
///
///     fn results(&self, results: &[ToolResult]) -> Vec<Value> {
///         results.iter().map(|result| json!({"got": result.text()})).collect()
///     }
/// }
///
/// let turn = Format::custom(&Acme).parse(r#"{"use": "tide", "with": {"port": "Oslo"}}"#)?;
/// assert_eq!(turn.calls()[0].name(), "tide");
/// # Ok::<(), FormatError>(())
/// ```
pub trait CustomFormat: Send + Sync + 'static {
    /// A short name, for messages.
    fn name(&self) -> &str;

    /// The format whose schema subset, strictness and limits this one shares.
    fn schema_rules(&self) -> Format {
        Format::GENERIC
    }

    /// The entries of the request's tool array. A schema that is put in unchanged keeps its
    /// parameters in the order written.
    ///
    /// # Errors
    ///
    /// If the provider cannot take these tools.
    fn definitions(&self, tools: &[Definition<'_>]) -> Result<Vec<Value>, FormatError>;

    /// Reads a response.
    ///
    /// # Errors
    ///
    /// If it is an error or is malformed. Neither should be read as a turn without calls.
    fn parse(&self, body: &str) -> Result<Turn, FormatError>;

    /// The messages that answer one turn's calls. There is at least one result.
    fn results(&self, results: &[ToolResult]) -> Vec<Value>;
}

#[derive(Clone, Copy)]
pub(super) struct Custom(pub(super) &'static dyn CustomFormat);

impl Api for Custom {
    fn definitions(&self, tools: &[Definition<'_>], _: &Format) -> Result<Vec<Json>, FormatError> {
        let mut originals: HashMap<Json, Vec<&Json>> = HashMap::new();
        for schema in tools.iter().rev().map(Definition::parameters) {
            originals
                .entry(Json::from(&schema.to_value()))
                .or_default()
                .push(schema.json());
        }
        let mut entries: Vec<_> = self.0.definitions(tools)?.iter().map(Json::from).collect();
        entries
            .iter_mut()
            .for_each(|entry| restore_order(entry, &mut originals));
        Ok(entries)
    }

    fn parse_text(&self, body: &str, _: &Format) -> Result<Turn, FormatError> {
        self.0.parse(body)
    }

    fn parse_checked(&self, body: Json, _: &Format) -> Result<Turn, FormatError> {
        self.parse(body)
    }

    fn parse(&self, body: Json) -> Result<Turn, FormatError> {
        self.0.parse(&body.to_string())
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let results: Vec<_> = answers
            .iter()
            .map(|answer| ToolResult {
                id: answer.id.into(),
                ..answer.result.clone()
            })
            .collect();
        self.0.results(&results).iter().map(Json::from).collect()
    }
}

/// Swaps each schema that went through a `Value`, which sorts keys, for its original.
fn restore_order(json: &mut Json, originals: &mut HashMap<Json, Vec<&Json>>) {
    if let Some(original) = originals.get_mut(json).and_then(Vec::pop) {
        return json.clone_from(original);
    }
    match json {
        Json::Array(items) => items
            .iter_mut()
            .for_each(|item| restore_order(item, originals)),
        Json::Object(members) => members
            .0
            .iter_mut()
            .for_each(|(_, member)| restore_order(member, originals)),
        _ => {}
    }
}
