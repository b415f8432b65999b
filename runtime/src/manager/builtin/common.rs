//! What the manager's own tools have in common.

use crate::json::Json;
use crate::manager::state::Conversation;
use crate::schema::Schema;
use crate::tool::{Arguments, Context, ErrorKind, ToolError, ToolSpec};

/// A spec whose first parameter is required.
pub(super) fn spec(name: &str, description: &str, parameters: &[(&str, &str)]) -> ToolSpec {
    spec_of(name, description, parameters, 1)
}

/// A spec whose first `required` parameters are. Each parameter's schema is JSON text.
///
/// Such a tool passes every view that does not deny it by name, and its results are neither
/// compressed nor cached.
pub(in crate::manager) fn spec_of(
    name: &str,
    description: &str,
    parameters: &[(&str, &str)],
    required: usize,
) -> ToolSpec {
    let required = parameters[..required]
        .iter()
        .map(|(name, _)| Json::from(*name));
    let properties = parameters.iter().map(|(name, schema)| {
        (
            *name,
            Json::parse(schema).expect("a built-in tool's schema is JSON"),
        )
    });
    let schema = Json::object([
        ("type", "object".into()),
        ("properties", Json::object(properties)),
        ("required", Json::Array(required.collect())),
        ("additionalProperties", false.into()),
    ]);
    ToolSpec::new(name, description, Schema::from_json(schema))
        .with_read_only(true)
        .with_pinned(true)
        .edit(|spec| spec.description.builtin = true)
}

pub(in crate::manager) fn conversation(ctx: &Context) -> Result<&Conversation, ToolError> {
    let conversation = ctx
        .runtime()
        .and_then(|runtime| runtime.conversation().downcast_ref());
    conversation.ok_or_else(|| {
        ToolError::of_kind(
            ErrorKind::Unavailable,
            "This tool runs only in its manager.",
        )
    })
}

/// An optional whole number, however the model spelt it. A huge one saturates.
pub(super) fn count(arguments: Arguments<'_>, name: &str) -> Result<Option<usize>, ToolError> {
    Ok(arguments
        .field::<Option<f64>>(name)?
        .map(|number| number as usize))
}
