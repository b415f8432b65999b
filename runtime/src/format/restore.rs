//! Undoes, for a call, what a format did to its tool's definition.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use super::Format;
use crate::json::Json;
use crate::tool::{Restore, ToolCall, ToolSpec};

/// What restores this format's calls, unless none can need it.
pub(super) fn restorer(format: &Format) -> Option<Arc<dyn Restore>> {
    let is_needed = format.profile.rules.plain_parameter_names
        || format.profile.strict.is_some()
        || format.api().features().bare_input
        || reads_elements(format);
    is_needed.then(|| Arc::new(AssertUnwindSafe(*format)) as _)
}

fn reads_elements(format: &Format) -> bool {
    format.text_calls || format.api().features().elements
}

impl Restore for AssertUnwindSafe<Format> {
    fn restore(&self, call: &mut ToolCall, spec: &ToolSpec) {
        let Ok(adapted) = self.adapt(spec, self.profile.rules) else {
            return;
        };
        // Such a tool is never sent with all its parameters required, so its nulls are meant.
        call.null_is_absent &= !adapted.has_meant_null;
        if let Some(arguments) = adapted.renames.restore(&call.arguments) {
            call.arguments = arguments;
        }
        if self.api().features().bare_input
            && let Some(arguments) = from_bare_input(&call.arguments, adapted.schema.json())
        {
            call.arguments = arguments.to_string();
        }
        if reads_elements(self)
            && let Some(arguments) = with_empty_lists(&call.arguments, spec.input_schema().json())
        {
            call.arguments = arguments.to_string();
        }
    }
}

/// An empty element is a list with no items or no list, which are the same where that is the default.
fn with_empty_lists(arguments: &str, schema: &Json) -> Option<Json> {
    if !arguments.contains(r#""""#) {
        return None;
    }
    let (mut arguments, properties) = (Json::parse(arguments).ok()?, schema.get("properties")?);
    let (blank, empty, mut changed) = (Json::from(""), Json::Array(Vec::new()), false);
    for (name, value) in &mut arguments.as_object_mut()?.0 {
        let keyword = |keyword| properties.get(name)?.get(keyword);
        if *value == blank
            && keyword("type").and_then(Json::as_str) == Some("array")
            && keyword("default") == Some(&empty)
        {
            (*value, changed) = (empty.clone(), true);
        }
    }
    changed.then_some(arguments)
}

/// The arguments that text other than an object stands for: a tool's only required parameter.
fn from_bare_input(input: &str, schema: &Json) -> Option<Json> {
    if input.starts_with('{') {
        return None;
    }
    let properties = schema.get("properties")?.as_object()?;
    let name = match schema
        .get("required")
        .and_then(Json::as_array)
        .unwrap_or_default()
    {
        [name] if !input.is_empty() => name.as_str()?,
        [] if properties.is_empty()
            || ["", "none", "null", "n/a"].contains(&&*input.to_lowercase()) =>
        {
            return Some(Json::Object(Default::default()));
        }
        _ => return None,
    };
    let wants_text = properties.get(name)?.get("type").and_then(Json::as_str) == Some("string");
    let value = match Json::parse(input) {
        Ok(value) if !wants_text || value.as_str().is_some() => value,
        _ => input.into(),
    };
    Some(Json::object([(name, value)]))
}
