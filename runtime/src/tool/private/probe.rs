//! Questions about a type that have an answer whether or not it implements a trait.
//!
//! Generated code names concrete types, so rustc takes an inherent constant where its bounds hold
//! and the trait's where they do not. That sees through aliases, and compiles to no code.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;

use super::kind::{Known, Unknown};
use crate::schema::Schema;
use crate::tool::Summarized;

pub struct Probe<T>(PhantomData<fn() -> T>);

pub(super) type DeriveSchema = Option<fn() -> Option<Schema>>;
pub(super) type ToJson<T> = Option<fn(&T) -> serde_json::Result<String>>;

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Probe<T> {}

impl<T> Probe<T> {
    /// For a type that cannot be named.
    #[inline]
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

impl<T, E> Probe<Result<T, E>> {
    pub const IS_RESULT: bool = true;
}

impl<T> Probe<Summarized<T>> {
    pub const IS_SUMMARIZED: bool = true;
}

impl<T> Probe<Option<Summarized<T>>> {
    pub const IS_SUMMARIZED: bool = true;
}

impl<T: JsonSchema, E> Probe<Result<T, E>> {
    pub const OK_SCHEMA: DeriveSchema = Probe::<T>::SCHEMA;
}

impl<T: JsonSchema> Probe<T> {
    pub const SCHEMA: DeriveSchema = Some(|| informative(Schema::of_output::<T>()));
}

impl<T: Serialize> Probe<T> {
    pub const TO_JSON: ToJson<T> = Some(serde_json::to_string::<T>);
}

impl<T: Known> Probe<T> {
    pub const KIND: PhantomData<T::Kind> = PhantomData;
}

pub trait Fallback<T> {
    const IS_RESULT: bool = false;
    const IS_SUMMARIZED: bool = false;
    const OK_SCHEMA: DeriveSchema = None;
    const SCHEMA: DeriveSchema = None;
    const TO_JSON: ToJson<T> = None;
    const KIND: PhantomData<Unknown> = PhantomData;
}

impl<T> Fallback<T> for Probe<T> {}

/// A schema that admits anything, as `Value`'s does, is as good as none.
fn informative(schema: Schema) -> Option<Schema> {
    let keywords = schema.json().as_object()?;
    (!keywords.is_empty()).then_some(schema)
}
