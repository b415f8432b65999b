//! An argument that can keep, clear or set a value.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{Deserialize, Deserializer, Visitor};
use serde::ser::{Error as _, Serialize, Serializer};

use crate::arguments::missing_field;
use crate::json::Json;
use crate::schema::{NULL_CLEARS, NULL_KEYWORD};

/// A change to a value that may be absent: left out, it is kept; `null` clears it; a value sets it.
///
/// Use it as a parameter, or as a field at any depth. It needs no `#[serde(default)]`. Every format
/// shows the model all three choices, so the tool is not strict where strict mode has only two.
///
/// ```
/// use tooldef::{Patch, ToolManager, tool};
///
/// /// Change the customer's phone number.
/// #[tool]
/// async fn set_phone(phone: Patch<String>) -> String {
///     let mut stored = Some("555 0100".to_owned());
///     phone.apply(&mut stored);
///     format!("{stored:?}")
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tooldef::SetupError> {
/// let tools = ToolManager::builder().tool(SetPhoneTool).build()?;
/// assert_eq!(tools.call("set_phone", "{}").await.text(), r#"Some("555 0100")"#);
/// assert_eq!(tools.call("set_phone", r#"{"phone": null}"#).await.text(), "None");
/// # Ok(()) }
/// ```
///
/// # Serialising
///
/// A typed call leaves out each `Keep`. Anywhere else, give the field
/// `#[serde(skip_serializing_if = "Patch::is_keep")]`. Without that, serialising `Keep` is an error,
/// since all that it could write would be read as a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Patch<T> {
    /// It was left out.
    #[default]
    Keep,
    /// It was `null`.
    Clear,
    /// It was this value.
    Set(T),
}

impl<T> Patch<T> {
    /// Whether it changes nothing.
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    /// Makes the change to `target`.
    pub fn apply(self, target: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Clear => *target = None,
            Self::Set(value) => *target = Some(value),
        }
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Patch_of_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("tooldef::Patch<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        let mut schema = Option::<T>::json_schema(generator);
        schema.insert(NULL_KEYWORD.to_owned(), NULL_CLEARS.into());
        schema
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for an option, serde gives `None` for a missing field as it does for `null`. Asked
        // for a newtype, it fails for a missing field, before it visits anything.
        let mut is_given = false;
        let given = Given(&mut is_given, PhantomData);
        match deserializer.deserialize_newtype_struct("Patch", given) {
            Err(error) if !is_given && missing_field(&error.to_string()).is_some() => {
                Ok(Self::Keep)
            }
            outcome => outcome,
        }
    }
}

/// Reads a value that is there, and notes that it is.
struct Given<'a, T>(&'a mut bool, PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Given<'_, T> {
    type Value = Patch<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Patch<T>, D::Error> {
        *self.0 = true;
        Ok(Option::deserialize(inner)?.map_or(Patch::Clear, Patch::Set))
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Keep if KEEPS.get().is_some() => {
                KEEPS.set(KEEPS.get().map(|count| count + 1));
                serializer.serialize_str(KEEP)
            }
            Self::Keep => Err(S::Error::custom(
                r#"`Patch::Keep` must be left out: add `#[serde(skip_serializing_if = "Patch::is_keep")]`"#,
            )),
            Self::Clear => serializer.serialize_newtype_struct("Patch", &None::<&T>),
            Self::Set(value) => serializer.serialize_newtype_struct("Patch", &Some(value)),
        }
    }
}

/// Stands for `Keep` until its member is taken out, which serde lets only the struct around it do.
const KEEP: &str = "\0tooldef::Patch::Keep";

thread_local! {
    /// While [`without_keeps`] runs, how many `Keep`s have been written.
    static KEEPS: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The JSON that `write` makes, without the members that are `Keep`. `None` if the whole is one.
pub(super) fn without_keeps(
    write: &dyn Fn() -> serde_json::Result<String>,
) -> serde_json::Result<Option<String>> {
    struct Restore(Option<usize>);

    impl Drop for Restore {
        fn drop(&mut self) {
            KEEPS.set(self.0);
        }
    }

    let _restore = Restore(KEEPS.replace(Some(0)));
    let text = write()?;
    let Some(written @ 1..) = KEEPS.get() else {
        return Ok(Some(text));
    };
    let mut json = Json::parse(&text).map_err(serde_json::Error::custom)?;
    if json.as_str() == Some(KEEP) {
        return Ok(None);
    }
    if remove_keeps(&mut json) != written {
        return Err(serde_json::Error::custom(
            "only an object's member can be `Patch::Keep`",
        ));
    }
    Ok(Some(json.to_string()))
}

/// Returns how many there were.
fn remove_keeps(json: &mut Json) -> usize {
    match json {
        Json::Array(items) => items.iter_mut().map(remove_keeps).sum(),
        Json::Object(members) => {
            let before = members.len();
            members.0.retain(|(_, value)| value.as_str() != Some(KEEP));
            let inside: usize = members
                .0
                .iter_mut()
                .map(|(_, value)| remove_keeps(value))
                .sum();
            before - members.len() + inside
        }
        _ => 0,
    }
}
