//! Checks a placeholder such as `{quote.cents}`, one field at a time.
//!
//! rustc checks that the field exists. A question is filled in from JSON, though, where serde may
//! have renamed it, and that shows only when the spec is made.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;

use crate::schema::Layouts;
use crate::tool::ToolSpec;

/// The type that a path has reached.
pub struct Shown<T>(PhantomData<fn() -> T>);

type Keys = Option<&'static [&'static str]>;

impl<T> Shown<T> {
    pub const ROOT: Self = Self(PhantomData);

    pub fn field<U>(&self, _: fn(&T) -> &U) -> Shown<U> {
        Shown::ROOT
    }
}

impl<T> Shown<Option<T>> {
    pub fn unwrapped(&self) -> Shown<T> {
        Shown::ROOT
    }
}

impl<T: DeserializeOwned> Shown<T> {
    pub fn keys(&self) -> Keys {
        Layouts::fields_of::<T>()
    }
}

/// For the types that the methods above do not cover.
pub trait ShownFallback: Sized {
    fn unwrapped(&self) -> &Self {
        self
    }

    fn keys(&self) -> Keys {
        None
    }
}

impl<T> ShownFallback for Shown<T> {}

pub fn check_key(spec: ToolSpec, placeholder: &str, field: &str, keys: Keys) -> ToolSpec {
    match keys {
        Some(keys) if !keys.contains(&field) => spec.with_setup_fault(format!(
            "its question shows `{{{placeholder}}}` from JSON, where `{field}` is renamed or skipped; \
             write one of the keys `{}` in brackets, as in `{{name[key]}}`",
            keys.join("`, `")
        )),
        _ => spec,
    }
}
