//! The text of a tool that a search looks at.

use super::lexical::Field;
use crate::json::Json;
use crate::tool::ToolSpec;

#[derive(Default)]
pub(super) struct Document<'a> {
    pub(super) names: Vec<&'a str>,
    pub(super) description: &'a str,
    pub(super) tags: Vec<&'a str>,
    pub(super) parameters: Vec<&'a str>,
    pub(super) parameter_descriptions: Vec<&'a str>,
    /// The strings that an `enum` or `const` allows.
    pub(super) choices: Vec<&'a str>,
}

impl<'a> Document<'a> {
    pub(super) fn of(spec: &'a ToolSpec) -> Self {
        let names = [spec.name()].into_iter().chain(spec.title());
        let mut document = Self {
            names: names.chain(spec.aliases()).collect(),
            description: spec.description(),
            tags: spec.tags().collect(),
            ..Self::default()
        };
        document.read(spec.input_schema().json());
        document
    }

    pub(super) fn fields(&self) -> [Field<'_>; 6] {
        [
            Field {
                keeps_filler: true,
                ..Field::new(&self.names, 3.0)
            },
            Field::new(std::slice::from_ref(&self.description), 2.0),
            Field::new(&self.tags, 3.0),
            Field::new(&self.parameters, 1.0),
            Field::new(&self.parameter_descriptions, 1.0),
            Field::new(&self.choices, 1.0),
        ]
    }

    /// Visits schema positions only, so that a default or an example is not taken for one.
    fn read(&mut self, schema: &'a Json) {
        if let Json::Array(schemas) = schema {
            schemas.iter().for_each(|schema| self.read(schema));
        }
        for (keyword, value) in schema.as_object().into_iter().flat_map(|o| o.iter()) {
            match (keyword, value) {
                ("description", Json::String(text)) => self.parameter_descriptions.push(text),
                ("const", Json::String(choice)) => self.choices.push(choice),
                ("enum", Json::Array(choices)) => {
                    self.choices.extend(choices.iter().filter_map(Json::as_str));
                }
                ("properties" | "$defs" | "definitions", Json::Object(members)) => {
                    for (name, member) in members.iter() {
                        self.parameters
                            .extend((keyword == "properties").then_some(name));
                        self.read(member);
                    }
                }
                (
                    "items" | "prefixItems" | "additionalProperties" | "anyOf" | "oneOf" | "allOf",
                    _,
                ) => {
                    self.read(value);
                }
                _ => {}
            }
        }
    }
}
