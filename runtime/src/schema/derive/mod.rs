//! From Rust types to schemas, the same byte for byte whatever features serde_json has.

mod canonical;
mod layout;
mod optional;
mod prose;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

pub(crate) use canonical::{arrange, sorted};
pub(crate) use layout::Layouts;
pub(crate) use prose::for_model;

use super::Schema;
use super::null::make_patches_optional;
use super::reference::definition_name;
use crate::json::{Json, Object};

impl Schema {
    /// The schema of the JSON that `T` is read from.
    ///
    /// It is what schemars derives, in a fixed key order, without `$schema` or the type's name, and
    /// with doctests and link brackets taken out of the descriptions.
    ///
    /// ```
    /// let schema = tooldef::Schema::of::<Vec<bool>>();
    /// assert_eq!(schema.to_string(), r#"{"type":"array","items":{"type":"boolean"}}"#);
    /// ```
    pub fn of<T: JsonSchema + ?Sized>() -> Self {
        Self::of_root::<T>(settings())
    }

    /// The schema of the JSON that `T` is written as.
    pub(crate) fn of_output<T: JsonSchema + ?Sized>() -> Self {
        Self::of_root::<T>(settings().for_serialize())
    }

    fn of_root<T: JsonSchema + ?Sized>(settings: SchemaSettings) -> Self {
        let root = settings.into_generator().into_root_schema_for::<T>();
        Self::from_root(root, &T::schema_name())
    }

    fn from_root(mut root: schemars::Schema, name: &str) -> Self {
        if root.get("title").and_then(Value::as_str) == Some(name) {
            root.remove("title");
        }
        let mut schema = canonical::schema(root.as_value(), &Layouts::default());
        make_patches_optional(&mut schema);
        Self::from_json(schema)
    }
}

fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None)
}

/// Derives the schemas of several types, which share one set of definitions.
pub(crate) struct Deriver {
    generator: SchemaGenerator,
    layouts: Layouts,
}

/// Asks a generator for one type's schema.
pub(crate) type Generate = fn(&mut SchemaGenerator) -> schemars::Schema;

impl Deriver {
    pub(crate) fn new(layouts: Layouts) -> Self {
        Self {
            generator: settings().into_generator(),
            layouts,
        }
    }

    /// A type's schema as an object, so that keywords can be added to it.
    pub(crate) fn derive(&mut self, generate: Generate) -> Object {
        let mut schema = generate(&mut self.generator);
        schema.ensure_object();
        self.canonical(schema.as_value())
    }

    /// What the schema's `$ref` points to, if it has one that points to a definition.
    pub(crate) fn resolve(&self, schema: &Object) -> Option<Object> {
        let name = definition_name(schema.get("$ref")?.as_str()?)?;
        Some(self.canonical(self.generator.definitions().get(&name)?))
    }

    /// The schemas that a value may match, once references and choices are followed.
    pub(crate) fn alternatives(&self, schema: &Object) -> Vec<Object> {
        let (mut leaves, mut followed) = (Vec::new(), Vec::new());
        let mut pending = vec![schema.clone()];
        while let Some(schema) = pending.pop() {
            let choices = schema.get("anyOf").or(schema.get("oneOf"));
            if let Some(choices) = choices.and_then(Json::as_array) {
                let choices = choices.iter().map(|choice| choice.as_object().cloned());
                pending.extend(choices.map(Option::unwrap_or_default));
            } else if let Some(target) = self.resolve(&schema) {
                if !followed.contains(&target) {
                    followed.push(target.clone());
                    pending.push(target);
                }
            } else {
                leaves.push(schema);
            }
        }
        leaves
    }

    /// `root`, with the definitions that it needs, and what decoders make of optional fields.
    ///
    /// `parameters` are those of its properties that are no struct's fields.
    pub(crate) fn finish(
        self,
        mut root: Object,
        parameters: &[&str],
        needs_field: optional::NeedsField<'_>,
    ) -> Schema {
        let definitions = self.generator.definitions();
        if !definitions.is_empty() {
            root.insert("$defs", canonical::schemas(definitions, &self.layouts));
        }
        let mut root = root.into();
        make_patches_optional(&mut root);
        optional::correct(&mut root, &self.layouts, parameters, needs_field);
        Schema::from_json(root)
    }

    fn canonical(&self, schema: &Value) -> Object {
        match canonical::schema(schema, &self.layouts) {
            Json::Object(members) => members,
            _ => Object::default(),
        }
    }
}
