//! A schema as it was written, and the error for one that cannot be used.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::null::make_patches_optional;
use crate::json::Json;

/// A JSON Schema. Cloning is cheap.
///
/// One parsed from text keeps its keys in the order written, which a [`Value`] does not.
///
/// ```
/// let text = r#"{"type":"object","properties":{"to":{"type":"string"},"from":{"type":"string"}}}"#;
/// let schema: tooldef::Schema = text.parse()?;
/// assert_eq!(schema.to_string(), text);
/// # Ok::<(), tooldef::SchemaError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Schema(Arc<Json>);

impl Schema {
    /// The schema as a [`Value`].
    pub fn to_value(&self) -> Value {
        self.0.to_value()
    }

    pub(crate) fn from_json(json: Json) -> Self {
        Self(Arc::new(json))
    }

    pub(crate) fn json(&self) -> &Json {
        &self.0
    }
}

impl From<Value> for Schema {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl From<&Value> for Schema {
    fn from(value: &Value) -> Self {
        Self::from_json(value.into())
    }
}

impl From<schemars::Schema> for Schema {
    fn from(schema: schemars::Schema) -> Self {
        let mut json = schema.as_value().into();
        make_patches_optional(&mut json);
        Self::from_json(json)
    }
}

impl FromStr for Schema {
    type Err = SchemaError;

    fn from_str(text: &str) -> Result<Self, SchemaError> {
        Json::parse(text)
            .map(Self::from_json)
            .map_err(|error| SchemaError::new("", format!("not JSON: {error}")))
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// Compact JSON text.
impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schema({self})")
    }
}

/// A schema that is malformed, or that asserts something which cannot be enforced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaError {
    pointer: String,
    problem: String,
}

impl SchemaError {
    pub(crate) fn new(pointer: impl Into<String>, problem: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            problem: problem.into(),
        }
    }

    /// Where in the schema the fault is, as a JSON Pointer. Empty for the root.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => f.write_str(&self.problem),
            pointer => write!(f, "at {pointer}: {}", self.problem),
        }
    }
}

impl std::error::Error for SchemaError {}
