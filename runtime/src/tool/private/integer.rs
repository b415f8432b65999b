//! Decodes a plain integer without setting up a JSON parser, which would be most of the work.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

/// The value, if `T` asks for an integer. Otherwise serde_json decides.
#[inline]
pub(super) fn decode<T: DeserializeOwned>(integer: u32) -> Option<T> {
    let declined = Cell::new(false);
    let value = T::deserialize(Integer {
        value: integer.into(),
        declined: &declined,
    });
    // A type may swallow an error and make up a value, which must not be taken for the one that was sent.
    value.ok().filter(|_| !declined.get())
}

struct Integer<'a> {
    value: u64,
    declined: &'a Cell<bool>,
}

macro_rules! answer {
    ($($method:ident)+) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Declined> {
            visitor.visit_u64(self.value)
        }
    )+};
}

impl<'de> Deserializer<'de> for Integer<'_> {
    type Error = Declined;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Declined> {
        self.declined.set(true);
        Err(Declined)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Declined> {
        visitor.visit_some(self)
    }

    answer! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    serde::forward_to_deserialize_any! {
        bool i128 u128 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct map struct enum identifier ignored_any
    }
}

#[derive(Debug)]
struct Declined;

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not a plain integer")
    }
}

impl std::error::Error for Declined {}

impl de::Error for Declined {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

#[cfg(test)]
mod tests {
    use serde::{Deserialize, Deserializer};

    use super::decode;

    #[test]
    fn only_an_integer_type_that_holds_the_value_takes_it() {
        assert_eq!(decode::<i8>(127), Some(127));
        assert_eq!(decode::<Option<u64>>(u32::MAX), Some(Some(u32::MAX.into())));
        assert_eq!(decode::<Option<i8>>(128), None);
        assert_eq!(decode::<serde_json::Value>(1), None);
    }

    #[test]
    fn a_type_that_swallows_errors_is_left_to_serde_json() {
        struct Lenient(f64);

        impl<'de> Deserialize<'de> for Lenient {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(Self(f64::deserialize(deserializer).unwrap_or_default()))
            }
        }

        assert_eq!(decode::<Lenient>(7).map(|lenient| lenient.0), None);
    }
}
