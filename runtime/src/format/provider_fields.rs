//! The fields that a tool has for one provider alone.

use super::Format;
use crate::json::{Json, Object};
use crate::tool::ToolSpec;

/// To change one of these would offer the model another tool than the one that is enforced.
const RESERVED: [&str; 8] = [
    "name",
    "type",
    "description",
    "strict",
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
];

impl Format {
    /// The tool's fields for this format's provider, or why one of its fields can never be sent.
    pub(super) fn provider_fields<'a>(
        &self,
        spec: &'a ToolSpec,
    ) -> Result<Vec<(&'a str, &'a Json)>, String> {
        let mut own = Vec::new();
        for (format, key, value) in &spec.description.provider_fields {
            let format: Self =
                (format.parse()).map_err(|error| format!("for its field `{key}`, {error}"))?;
            if RESERVED.contains(&key.as_str()) {
                return Err(format!(
                    "`{key}` comes from the tool itself, and cannot be a provider's field"
                ));
            }
            if format.profile.provider == self.profile.provider {
                own.push((key.as_str(), value));
            }
        }
        Ok(own)
    }
}

/// Sets a member. An object joins one that is there, as MCP's `annotations` may be.
pub(super) fn add(entry: &mut Object, key: &str, value: &Json) {
    match (entry.get_mut(key), value) {
        (Some(Json::Object(members)), Json::Object(more)) => {
            more.iter()
                .for_each(|(key, value)| members.insert(key, value.clone()));
        }
        _ => entry.insert(key, value.clone()),
    }
}
