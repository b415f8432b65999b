//! One message of a history.

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::json::Json;

#[derive(Clone, Debug)]
pub(super) enum Message {
    Tree(Json),
    /// Compact JSON, for which no tree has been needed.
    Text(String),
}

impl Message {
    pub(super) fn to_text(&self) -> String {
        match self {
            Self::Tree(tree) => tree.to_string(),
            Self::Text(text) => text.clone(),
        }
    }

    pub(super) fn to_value(&self) -> Value {
        self.with_tree(Json::to_value)
    }

    pub(super) fn into_tree(self) -> Json {
        match self {
            Self::Tree(tree) => tree,
            Self::Text(text) => Json::parse(&text).unwrap_or_default(),
        }
    }

    pub(super) fn with_tree<T>(&self, read: impl FnOnce(&Json) -> T) -> T {
        match self {
            Self::Tree(tree) => read(tree),
            Self::Text(text) => read(&Json::parse(text).unwrap_or_default()),
        }
    }
}

impl From<Json> for Message {
    fn from(tree: Json) -> Self {
        Self::Tree(tree)
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.with_tree(|own| other.with_tree(|other| own == other))
    }
}

impl Eq for Message {}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_tree(|tree| tree.serialize(serializer))
    }
}
