//! What schemars loses of structs: the order of their fields, and which are plain `Option`s.
//!
//! A model writes its arguments in the schema's order, so the author's order matters. serde hands
//! it to a deserializer, and so a type is "decoded" once for each route into it, from a
//! deserializer that follows the route, notes what is at its end and fails.

use std::any::type_name;
use std::collections::HashSet;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, Visitor};

use crate::json::Object;
use crate::sort::sort_by_key;

/// Stops a type that contains itself with no struct or enum in between.
const MAX_DEPTH: usize = 64;

type Names = &'static [&'static str];

/// The field lists of the structs met so far.
#[derive(Default)]
pub(crate) struct Layouts {
    fields: Vec<Names>,
    /// Each field, with the type that serde reads for it.
    types: Vec<Field>,
    seen: HashSet<(&'static str, Names)>,
}

impl Layouts {
    /// Learns every struct that `T` can be seen to contain.
    pub(crate) fn learn<T: DeserializeOwned>(&mut self) {
        self.explore(|scout| _ = T::deserialize(scout));
    }

    /// The keys that `T` reads, aliases included, if it is a plain struct.
    pub(crate) fn fields_of<T: DeserializeOwned>() -> Option<Names> {
        let mut found = Found::default();
        // With no depth to spare, a struct inside a map or an option is out of reach.
        _ = T::deserialize(Scout {
            route: &[],
            found: &mut found,
            depth: MAX_DEPTH,
        });
        found
            .fork
            .filter(|fork| fork.is_struct)
            .map(|fork| fork.names)
    }

    fn explore(&mut self, decode: fn(Scout<'_>)) {
        let mut routes = vec![Vec::new()];
        while let Some(route) = routes.pop() {
            let mut found = Found::default();
            decode(Scout {
                route: &route,
                found: &mut found,
                depth: 0,
            });
            self.types.extend(found.field);
            let Some(fork) = found
                .fork
                .filter(|fork| self.seen.insert((fork.visitor, fork.names)))
            else {
                continue;
            };
            if fork.is_struct {
                self.fields.push(fork.names);
            }
            routes.extend(
                fork.names
                    .iter()
                    .map(|name| [&route[..], &[*name]].concat()),
            );
        }
    }

    /// Whether serde reads the field `name`, of a struct that has the fields `siblings`, as an
    /// `Option` that it knows. `None` where it hides the struct, as in a flattened or tagged type.
    pub(super) fn is_plain_option(&self, name: &str, siblings: &[&str]) -> Option<bool> {
        let option = type_name::<Option<()>>().trim_end_matches("()>");
        let mut is_plain = None;
        for field in &self.types {
            if field.name != name || !siblings.iter().all(|it| field.fields.contains(it)) {
                continue;
            }
            // The derive's wrapper for `with` and `deserialize_with`.
            if field.ty.contains("__DeserializeWith") {
                return Some(false);
            }
            let is_known =
                field.ty.starts_with(option) || field.ty == type_name::<serde_json::Value>();
            is_plain = Some(is_known || is_plain == Some(true));
        }
        is_plain
    }

    /// Puts properties in their struct's order. Where serde hides that, as with `flatten` and
    /// internal tags, the required ones come first, since their list is in order.
    pub(super) fn order(&self, properties: &mut Object, required: &[&str]) {
        let fits = |fields: &&Names| {
            let mut remaining = fields.iter();
            properties.iter().all(|(name, _)| fields.contains(&name))
                && required
                    .iter()
                    .all(|name| remaining.any(|field| field == name))
        };
        let declared = self
            .fields
            .iter()
            .filter(fits)
            .min_by_key(|fields| fields.len());
        let order = declared.copied().unwrap_or(required);
        let rank = |name: &str| order.iter().position(|field| *field == name);
        sort_by_key(&mut properties.0, &|(name, _)| {
            rank(name).unwrap_or(usize::MAX)
        });
    }
}

/// What a route led to.
#[derive(Default)]
struct Found {
    fork: Option<Fork>,
    /// The last field on the way.
    field: Option<Field>,
}

struct Field {
    /// All the fields of its struct.
    fields: Names,
    name: &'static str,
    ty: &'static str,
}

/// A struct's fields or an enum's variants.
struct Fork {
    visitor: &'static str,
    names: Names,
    is_struct: bool,
}

struct Scout<'a> {
    /// The field or variant to take at each fork.
    route: &'a [&'static str],
    found: &'a mut Found,
    depth: usize,
}

impl<'a> Scout<'a> {
    fn deeper(self) -> Result<Self, Error> {
        let depth = self.depth + 1;
        (depth < MAX_DEPTH)
            .then_some(Self { depth, ..self })
            .ok_or_else(stop)
    }

    /// Takes the route's next turn, or notes the fork if the route ends here.
    fn turn(self, fork: Fork) -> Result<Step<'a>, Error> {
        let Some((name, route)) = self.route.split_first() else {
            self.found.fork = Some(fork);
            return Err(stop());
        };
        if fork.is_struct {
            self.found.field = Some(Field {
                fields: fork.names,
                name,
                ty: "",
            });
        }
        Ok(Step(
            name,
            Some(Self {
                route,
                ..self.deeper()?
            }),
        ))
    }
}

fn stop() -> Error {
    Error::custom("")
}

impl<'de> de::Deserializer<'de> for Scout<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(stop())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self.deeper()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Step("", Some(self.deeper()?)))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Step("", Some(self.deeper()?)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let fork = Fork {
            visitor: type_name::<V>(),
            names,
            is_struct: true,
        };
        visitor.visit_map(self.turn(fork)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let fork = Fork {
            visitor: type_name::<V>(),
            names,
            is_struct: false,
        };
        visitor.visit_enum(self.turn(fork)?)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple_struct identifier ignored_any
    }
}

/// A collection of one: a name, and the way on.
struct Step<'a>(&'static str, Option<Scout<'a>>);

impl<'a> Step<'a> {
    /// The way on to a member's value, which is read as the type named `ty`.
    fn value_of(&mut self, ty: &'static str) -> Result<Scout<'a>, Error> {
        let scout = self.1.take().ok_or_else(stop)?;
        if let Some(field @ Field { ty: "", .. }) = &mut scout.found.field {
            field.ty = ty;
        }
        Ok(scout)
    }
}

impl<'de> de::SeqAccess<'de> for Step<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        seed.deserialize(self.1.take().ok_or_else(stop)?).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Step<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.1.as_ref().ok_or_else(stop)?;
        seed.deserialize(StrDeserializer::new(self.0)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.value_of(type_name::<S::Value>())?)
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Step<'a> {
    type Error = Error;
    type Variant = Scout<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Scout<'a>), Error> {
        let variant = seed.deserialize(StrDeserializer::<Error>::new(self.0))?;
        Ok((variant, self.1.ok_or_else(stop)?))
    }
}

impl<'de> de::VariantAccess<'de> for Scout<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Err(stop())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: Names, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self, "", names, visitor)
    }
}
