//! A JSON tree that keeps key order and every digit.
//!
//! `serde_json::Value` does either only under features that change other crates' behaviour, so
//! whatever must be byte-stable or passed on exactly goes through this type.

mod convert;
mod object;
mod parse;
mod write;

pub(crate) use object::Object;
pub(crate) use write::write_string;

/// One JSON value. Equality is literal: key order and the spelling of numbers count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Json {
    #[default]
    Null,
    Bool(bool),
    /// A valid JSON number token, as it was written.
    Number(Box<str>),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

impl Json {
    /// An object with these members, in this order.
    pub(crate) fn object<K: Into<String>>(members: impl IntoIterator<Item = (K, Json)>) -> Self {
        Self::Object(members.into_iter().collect())
    }

    /// The member `key`, if this is an object that has one.
    pub(crate) fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub(crate) fn as_u64(&self) -> Option<u64> {
        match self {
            Self::Number(token) => token.parse().ok(),
            _ => None,
        }
    }

    pub(crate) fn as_array(&self) -> Option<&[Json]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn as_object(&self) -> Option<&Object> {
        match self {
            Self::Object(members) => Some(members),
            _ => None,
        }
    }

    pub(crate) fn as_object_mut(&mut self) -> Option<&mut Object> {
        match self {
            Self::Object(members) => Some(members),
            _ => None,
        }
    }
}
