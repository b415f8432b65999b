//! The plans and answers that a call has so far. They are stored with a pause.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Denied, ToolError};
use crate::arguments::decode_exactly;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inputs(pub(crate) Vec<InputValue>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct InputValue {
    /// The parameter's name. `None` for an answer that the tool asked for while it ran.
    pub(crate) name: Option<String>,
    /// The question as it was put. `None` for a plan.
    pub(crate) question: Option<String>,
    pub(crate) json: String,
    /// The person declined with this message, and `json` is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) declined: Option<String>,
}

impl InputValue {
    pub(crate) fn plan(name: &str, json: String) -> Self {
        Self {
            name: Some(name.to_owned()),
            question: None,
            json,
            declined: None,
        }
    }

    /// `given` is the answer as JSON text, or the message of one who declined.
    pub(crate) fn answer(
        name: Option<String>,
        question: &str,
        given: Result<String, String>,
    ) -> Self {
        Self {
            name,
            question: Some(question.to_owned()),
            declined: given.as_ref().err().cloned(),
            json: given.unwrap_or_default(),
        }
    }

    pub(crate) fn given(&self) -> Result<String, Denied> {
        match &self.declined {
            Some(message) => Err(Denied::new(message)),
            None => Ok(self.json.clone()),
        }
    }
}

impl Inputs {
    pub(crate) const NONE: &Self = &Self(Vec::new());

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn with(&self, value: InputValue) -> Self {
        Self(self.0.iter().cloned().chain([value]).collect())
    }

    /// The JSON text of the parameter `name`.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.named()
            .find(|(own, _)| *own == name)
            .map(|(_, json)| json)
    }

    /// Each parameter's name and JSON text.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter_map(|value| Some((value.name.as_deref()?, &*value.json)))
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, name: &str) -> Result<T, ToolError> {
        let json = self.get(name);
        let json = json.ok_or_else(|| {
            ToolError::not_set_up(format!("the call has no plan or answer named `{name}`"))
        })?;
        decode_exactly(json).map_err(|error| {
            ToolError::not_set_up(format!(
                "the plan or answer `{name}` does not fit its type: {error}"
            ))
        })
    }
}
