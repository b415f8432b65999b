//! What a contract holds of one tool.

use std::sync::Arc;

use crate::format::Format;
use crate::json::{Json, Object};
use crate::schema::Schema;
use crate::tool::{InputSource, ToolSpec};

/// A setting that matters for safety, and is either on or off.
pub(super) struct Flag {
    pub(super) name: &'static str,
    is_set: fn(&ToolSpec) -> bool,
    /// Losing any flag is breaking. Gaining this one is too.
    pub(super) breaks_when_gained: bool,
}

const fn flag(name: &'static str, is_set: fn(&ToolSpec) -> bool, breaks_when_gained: bool) -> Flag {
    Flag {
        name,
        is_set,
        breaks_when_gained,
    }
}

pub(super) const FLAGS: [Flag; 9] = [
    flag("background", ToolSpec::is_background, true),
    flag(
        "confirm",
        |it| it.needs_confirmation() && it.policy.confirm_if.is_none(),
        false,
    ),
    flag(
        "confirm_if",
        |it| it.needs_confirmation() && it.policy.confirm_if.is_some(),
        false,
    ),
    flag("destructive", ToolSpec::is_destructive, true),
    flag("external", ToolSpec::is_external, true),
    flag("idempotent", ToolSpec::is_idempotent, false),
    flag("read_only", ToolSpec::is_read_only, false),
    flag("sequential", ToolSpec::is_sequential, false),
    flag("visible_if", |it| !it.policy.visible_if.is_empty(), false),
];

/// One tool, as its lock file has it. `text` knows what each field may hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) fields: Object,
}

impl Entry {
    pub(super) fn of(spec: &ToolSpec) -> Self {
        let signature = &spec.signature;
        let (mut plans, mut asks) = (Vec::new(), Object::default());
        for input in &signature.inputs {
            match &input.source {
                InputSource::Plan(_) => plans.push(Json::from(&*input.name)),
                InputSource::Ask { template, form } => {
                    let ask = [
                        ("question", lines(template)),
                        ("form", form.schema.json().clone()),
                    ];
                    asks.insert(&input.name, Json::object(ask));
                }
            }
        }
        let mut parameter_aliases = Object::default();
        for parameter in &signature.parameters {
            for alias in parameter.aliases {
                parameter_aliases.insert(alias, parameter.name);
            }
        }
        let flags = FLAGS.iter().filter(|flag| (flag.is_set)(spec));
        let defaults = signature
            .constant_defaults
            .iter()
            .chain(&signature.computed_defaults);
        let fields = [
            ("title", lines(spec.title().unwrap_or_default())),
            ("description", lines(spec.description())),
            (
                "aliases",
                Json::Array(spec.aliases().map(Json::from).collect()),
            ),
            (
                "flags",
                Json::Array(flags.map(|flag| flag.name.into()).collect()),
            ),
            ("grant", spec.grant().unwrap_or_default().into()),
            (
                "question",
                lines(spec.policy.question.as_deref().unwrap_or_default()),
            ),
            ("plans", plans.into()),
            ("asks", asks.into()),
            ("typed", spec.is_typed().into()),
            (
                "defaults",
                Json::Array(defaults.map(|(name, _)| (*name).into()).collect()),
            ),
            ("parameter_aliases", parameter_aliases.into()),
        ];
        let mut fields: Object = fields
            .into_iter()
            .filter(|(_, value)| !is_empty(value))
            .collect();
        fields.insert("input", spec.input_schema().json().clone());
        if let Some(output) = spec.output_schema() {
            fields.insert("output", output.json().clone());
        }
        Self {
            name: spec.name().to_owned(),
            fields,
        }
    }

    /// Without what only this program, and not a server, can have given the tool.
    #[cfg(feature = "mcp")]
    pub(super) fn without_local_settings(&self) -> Self {
        let mut entry = self.clone();
        entry
            .fields
            .0
            .retain(|(key, _)| matches!(&**key, "title" | "description" | "input" | "output"));
        let mut hints = self.list("flags");
        hints.retain(|it| matches!(*it, "destructive" | "idempotent" | "read_only"));
        entry.fields.insert(
            "flags",
            Json::Array(hints.into_iter().map(Json::from).collect()),
        );
        entry
    }

    pub(super) fn text(&self, key: &str) -> String {
        joined(self.fields.get(key))
    }

    pub(super) fn list(&self, key: &str) -> Vec<&str> {
        strings(self.fields.get(key))
    }

    pub(super) fn map(&self, key: &str) -> &[(String, Json)] {
        self.fields
            .get(key)
            .and_then(Json::as_object)
            .map_or(&[], |it| &it.0)
    }

    /// Whether its schemas describe Rust types.
    pub(super) fn is_typed(&self) -> bool {
        self.fields.get("typed") == Some(&Json::Bool(true))
    }

    pub(super) fn input(&self) -> &Json {
        self.fields.get("input").unwrap_or(&Json::Bool(true))
    }

    /// What its definition adds to a request: nothing, if it cannot be sent.
    pub(super) fn bytes_sent(&self) -> isize {
        let mut spec = ToolSpec::new(
            &self.name,
            self.text("description"),
            Schema::from_json(self.input().clone()),
        );
        spec.signature.is_typed = self.is_typed();
        let definitions = Format::OPENAI.definitions(&[Arc::new(spec)]);
        // In a longer array, a comma takes the place of the two brackets.
        definitions.map_or(0, |it| it.to_string().len().cast_signed() - 1)
    }
}

/// Text of several lines becomes a list of them, which reads better in a diff.
fn lines(text: &str) -> Json {
    if text.contains('\n') {
        Json::Array(text.split('\n').map(Json::from).collect())
    } else {
        text.into()
    }
}

pub(super) fn joined(lines: Option<&Json>) -> String {
    lines
        .and_then(Json::as_str)
        .map_or_else(|| strings(lines).join("\n"), String::from)
}

fn strings(list: Option<&Json>) -> Vec<&str> {
    list.and_then(Json::as_array)
        .unwrap_or_default()
        .iter()
        .filter_map(Json::as_str)
        .collect()
}

fn is_empty(value: &Json) -> bool {
    match value {
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(members) => members.is_empty(),
        other => *other == Json::Bool(false),
    }
}
