//! From the model's last text to the answer that was asked for.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::AgentError;
use crate::arguments::{Checker, Options};
use crate::json::Json;
use crate::schema::Schema;

/// The error is what to tell the model.
type Decode<T> = fn(&str) -> Result<T, String>;

/// The kind of answer that a task asks for.
pub(super) struct Expected<T> {
    schema: Option<Schema>,
    decode: Decode<T>,
}

/// An [`Expected`] that is ready to read answers.
pub(super) struct Reader<T> {
    checker: Option<Checker>,
    decode: Decode<T>,
}

// Checks and repairs work on objects.
#[derive(Deserialize, JsonSchema)]
struct Wrapped<T> {
    answer: T,
}

impl Expected<String> {
    pub(super) fn text() -> Self {
        Self {
            schema: None,
            decode: |text| Ok(text.to_owned()),
        }
    }
}

impl<T> Expected<T> {
    pub(super) fn typed() -> Self
    where
        T: DeserializeOwned + JsonSchema,
    {
        let schema = Schema::of::<T>();
        if schema.json().get("type").and_then(Json::as_str) == Some("object") {
            return Self {
                schema: Some(schema),
                decode: parse,
            };
        }
        Self {
            schema: Some(Schema::of::<Wrapped<T>>()),
            decode: |text| parse(text).map(|Wrapped { answer }| answer),
        }
    }

    /// What to add to the system prompt.
    pub(super) fn instructions(&self) -> Option<String> {
        let schema = self.schema.as_ref()?;
        Some(format!(
            "Give your final answer as one JSON object and nothing else. It must follow this JSON Schema:\n{schema}"
        ))
    }

    pub(super) fn reader(&self) -> Result<Reader<T>, AgentError> {
        let checker = self
            .schema
            .as_ref()
            .map(|schema| Checker::typed(schema, &[]))
            .transpose();
        let checker = checker.map_err(|error| {
            AgentError::setup(format!("the answer's type has an unusable schema: {error}"))
        })?;
        Ok(Reader {
            checker,
            decode: self.decode,
        })
    }
}

impl<T> Reader<T> {
    /// The answer, or a message that asks the model for a better one.
    pub(super) fn read(&self, text: &str) -> Result<T, String> {
        let answer = match &self.checker {
            None => (self.decode)(text),
            // For a tool, nothing would be read as `{}`.
            Some(_) if text.trim().is_empty() => Err("- it is empty".to_owned()),
            Some(checker) => {
                let valid = checker
                    .check(text, &Options::default())
                    .map_err(|refusal| refusal.to_string());
                valid.and_then(|valid| (self.decode)(valid.text()))
            }
        };
        answer.map_err(|faults| format!("Your answer does not follow the schema:\n{faults}\nAnswer again, with only the JSON object."))
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("- {error}"))
}
