//! A plan as JSON, and the proof that the tool will get from it what was planned.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::ser::{self, Serialize, Serializer};
use serde_json::Error;

use crate::arguments::decode_exactly;
use crate::tool::ToolError;

/// A plan as it is shown, stored and handed to the tool.
///
/// A value that would not come back from its JSON, such as `Some(None)`, fails here, before anybody approves it.
pub(crate) fn plan_json<T: Serialize + DeserializeOwned>(plan: &T) -> Result<String, ToolError> {
    let unkept = |why: &str| ToolError::new(format!("Its plan could not be kept as JSON: {why}."));
    let unwritten = |error: Error| unkept("it cannot be written").with_source(error);
    let json = serde_json::to_string(plan).map_err(unwritten)?;
    let back = decode_exactly::<T>(&json);
    let back = back.map_err(|error| unkept("it cannot be read back").with_source(error))?;
    match changed_field(plan, &back).map_err(unwritten)? {
        None => Ok(json),
        Some(path) if path.is_empty() => Err(unkept("it would change")),
        Some(path) => Err(unkept(&format!("`{}` would change", path.join(".")))),
    }
}

/// The names of the fields that lead to a part of a value.
type Path = Vec<&'static str>;

/// Where two values differ, as far as `Serialize` shows. A plan need not be `PartialEq`.
fn changed_field<T: Serialize>(one: &T, other: &T) -> Result<Option<Path>, Error> {
    let mut tally = Tally::default();
    for (value, step) in [(one, 1), (other, -1)] {
        tally.step = step;
        value.serialize(&mut tally)?;
    }
    let unmatched = tally.counts.into_iter().rfind(|(_, count)| *count != 0);
    Ok(unmatched.map(|((path, _), _)| path))
}

/// Counts the parts of a value under each field. Their order is left out, since a hash map's is its own.
#[derive(Default)]
struct Tally {
    counts: BTreeMap<(Path, String), isize>,
    step: isize,
    path: Path,
}

impl Tally {
    fn count(&mut self, kind: &str, detail: impl Debug) -> &mut Self {
        let part = (self.path.clone(), format!("{kind} {detail:?}"));
        *self.counts.entry(part).or_default() += self.step;
        self
    }
}

macro_rules! leaves {
    ($($method:ident($type:ty)),*) => {$(
        fn $method(self, value: $type) -> Result<(), Error> {
            self.count(stringify!($type), value);
            Ok(())
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($name:ident: $type:ty),*)),*) => {$(
        fn $method(self, $($name: $type),*) -> Result<Self, Error> {
            Ok(self.count(stringify!($method), ($($name,)*)))
        }
    )*};
}

impl Serializer for &mut Tally {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_f32(f32), serialize_f64(f64), serialize_unit_struct(&'static str)
    }

    containers! {
        serialize_seq(len: Option<usize>),
        serialize_map(len: Option<usize>),
        serialize_tuple(len: usize),
        serialize_tuple_struct(name: &'static str, len: usize),
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, len: usize),
        serialize_struct(name: &'static str, len: usize),
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, len: usize)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.serialize_unit_struct("()")
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_unit_struct("None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.serialize_newtype_struct("Some", value)
    }

    fn serialize_unit_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
    ) -> Result<(), Error> {
        self.serialize_newtype_variant(name, index, variant, &())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.count(name, ()))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        _: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.count(name, index))
    }
}

macro_rules! contents {
    ($($kind:ident { $($method:ident($($name:ident)?)),* })*) => {$(
        impl ser::$kind for &mut Tally {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), Error> {
                let depth = self.path.len();
                $(self.path.push($name);)?
                value.serialize(&mut **self)?;
                self.path.truncate(depth);
                Ok(())
            })*

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

contents! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(name) }
    SerializeStructVariant { serialize_field(name) }
}
