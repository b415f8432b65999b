//! A parameter's default, as a value and as JSON.

use std::borrow::Cow;
use std::mem::discriminant;
use std::path::PathBuf;
use std::sync::Arc;

use super::argument::Argument;
use super::probe::ToJson;
use crate::json::Json;
use crate::schema::{Deriver, Generate, Layouts};

#[diagnostic::on_unimplemented(
    message = "`#[arg(default)]` needs `{Self}` to implement `Default`",
    label = "has no default",
    note = "derive `Default` for it, or give the value: `#[arg(default = ..)]`"
)]
pub trait HasDefault: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {}

pub fn type_default<T: HasDefault>() -> T {
    T::default()
}

/// What may be written as the default of a `T`.
///
/// `Into` would not do: it cannot tell an integer literal its type.
#[diagnostic::on_unimplemented(
    message = "this default has the type `{Self}`, but the parameter takes `{T}`",
    label = "expected `{T}`",
    note = "a default is a Rust expression, not JSON or the name of a function"
)]
pub trait DefaultFor<T> {
    fn convert(self) -> T;
}

pub fn default_of<T, V: DefaultFor<T>>(value: V) -> T {
    value.convert()
}

/// Stands for `[]`, which has no item type to infer.
pub struct NoItems;

macro_rules! defaults {
    ($([$($generics:tt)*] $from:ty => $to:ty, |$value:ident| $convert:expr;)+) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> DefaultFor<$to> for $from {
            fn convert(self) -> $to {
                let $value = self;
                $convert
            }
        }
    )+};
}

defaults! {
    [T] T => T, |value| value;
    [T] T => Option<T>, |value| Some(value);
    [] i32 => f64, |number| number.into();
    [] i16 => f32, |number| number.into();
    [] i32 => Option<f64>, |number| Some(number.into());
    [] i16 => Option<f32>, |number| Some(number.into());
    [] &str => String, |text| text.into();
    [] &str => Option<String>, |text| Some(text.into());
    [] &str => PathBuf, |text| text.into();
    [] &str => Option<PathBuf>, |text| Some(text.into());
    [] &str => Box<str>, |text| text.into();
    [] &str => Arc<str>, |text| text.into();
    ['a] &'a str => Cow<'a, str>, |text| text.into();
    [T] NoItems => Vec<T>, |_none| Vec::new();
    [T] NoItems => Option<Vec<T>>, |_none| Some(Vec::new());
    [T, V: DefaultFor<T>, const N: usize] [V; N] => Vec<T>, |items| items.map(V::convert).into();
    [T, V: DefaultFor<T> + Clone, const N: usize] &[V; N] => Vec<T>, |items| items[..].convert();
    [T, V: DefaultFor<T> + Clone] &[V] => Vec<T>, |items| items.iter().cloned().map(V::convert).collect();
}

/// The default as JSON text that decodes again, if there is a way to write it.
pub fn default_json<T: Argument>(value: T, to_json: ToJson<T>) -> Option<String> {
    let decode = |json: &str| T::from_json(json).ok();
    if let Some(to_json) = to_json {
        return to_json(&value).ok().filter(|json| decode(json).is_some());
    }
    // A unit enum needs no `Serialize`: its schema lists the spellings, and one is this variant's.
    let same = |json: &String| {
        decode(json).is_some_and(|other| discriminant(&other) == discriminant(&value))
    };
    let mut spellings = all_values(T::TYPE.schema)?.into_iter().filter(same);
    spellings.next().filter(|_| spellings.next().is_none())
}

/// Every value of a type, as JSON text, if its schema lists them all.
fn all_values(schema: Generate) -> Option<Vec<String>> {
    let mut deriver = Deriver::new(Layouts::default());
    let schema = deriver.derive(schema);
    let mut values = Vec::new();
    for alternative in deriver.alternatives(&schema) {
        match (alternative.get("const"), alternative.get("enum")) {
            (Some(value), _) => values.push(value.to_string()),
            (_, Some(listed)) => values.extend(listed.as_array()?.iter().map(Json::to_string)),
            _ if alternative.get("type")?.as_str()? == "null" => values.push("null".to_owned()),
            _ => return None,
        }
    }
    Some(values)
}
