//! A tool's question as an MCP form, which is one flat object of simple fields.

use serde_json::Value;

use crate::Schema;
use crate::guard::Answer;
use crate::json::{Json, Object, pointer};
use crate::mcp::DISMISSED;
use crate::printable::Printable;

/// The one field of a form for anything but an object.
const VALUE: &str = "value";
const FORMATS: [&str; 4] = ["date", "date-time", "email", "uri"];
/// References and nullable wrappers that are followed for one field.
const MAX_STEPS: usize = 8;

/// The `message` and `requestedSchema` of an elicitation.
pub(super) struct Prompt {
    pub(super) message: String,
    pub(super) schema: Json,
}

pub(super) struct Form {
    schema: Json,
    is_wrapped: bool,
    /// The fields that no widget fits, and that are typed as JSON.
    json_fields: Vec<String>,
}

impl Form {
    pub(super) fn new(answer: &Schema) -> Self {
        let root = answer.json();
        let plain = plain(root, root);
        let properties = plain.get("properties").and_then(Json::as_object);
        let (members, required) = match properties {
            Some(members) => (members.clone(), plain.get("required").cloned()),
            None => (
                Object::from_iter([(VALUE, root.clone())]),
                Some(vec![VALUE.into()].into()),
            ),
        };
        let (mut fields, mut json_fields) = (Object::default(), Vec::new());
        for (name, schema) in members.iter() {
            let schema = self::plain(schema, root);
            let field = field(&schema, root).unwrap_or_else(|| {
                json_fields.push(name.to_owned());
                let about = schema
                    .get("description")
                    .and_then(Json::as_str)
                    .unwrap_or_default();
                let about = format!("{about} Write it as JSON.");
                Object::from_iter([
                    ("type", "string".into()),
                    ("description", about.trim().into()),
                ])
            });
            fields.insert(name, field);
        }
        let parts = [
            ("type", Some("object".into())),
            ("properties", Some(fields.into())),
            ("required", required),
        ];
        Self {
            schema: Json::object(
                parts
                    .into_iter()
                    .filter_map(|(key, value)| Some((key, value?))),
            ),
            is_wrapped: properties.is_none(),
            json_fields,
        }
    }

    /// `problem` is what was wrong with the last answer.
    pub(super) fn prompt(&self, question: &str, problem: Option<&str>) -> Prompt {
        let problem = problem.map(|problem| format!("\n\nThat answer does not fit: {problem}"));
        let text = question.to_owned() + &problem.unwrap_or_default();
        Prompt {
            message: Vec::from_iter(text.lines().map(|line| Printable(line).to_string()))
                .join("\n"),
            schema: self.schema.clone(),
        }
    }

    /// What the client's result says, if it is one.
    pub(super) fn answer(&self, result: &Value) -> Option<Answer> {
        match result["action"].as_str()? {
            "accept" => {}
            "decline" => return Some(Answer::decline("the user declined to answer.")),
            "cancel" => return Some(Answer::decline(DISMISSED)),
            _ => return None,
        }
        let given = result["content"].as_object().into_iter().flatten();
        let content = Json::object(given.map(|(name, value)| {
            let typed = value.as_str().filter(|_| self.json_fields.contains(name));
            let parsed = typed.and_then(|text| Json::parse(text).ok());
            (
                name,
                parsed.unwrap_or_else(|| Json::parse(&value.to_string()).unwrap_or_default()),
            )
        }));
        Some(Answer::new(if self.is_wrapped {
            content.get(VALUE).unwrap_or(&Json::Null).to_string()
        } else {
            content.to_string()
        }))
    }
}

/// The schema with its reference followed and null taken out of its choices.
fn plain(schema: &Json, root: &Json) -> Object {
    let is_null = |name: &Json| name.as_str() == Some("null");
    let mut plain = schema.as_object().cloned().unwrap_or_default();
    for _ in 0..MAX_STEPS {
        let branches = plain
            .get("anyOf")
            .and_then(Json::as_array)
            .unwrap_or_default();
        let branches = Vec::from_iter(
            branches
                .iter()
                .filter(|it| !it.get("type").is_some_and(is_null))
                .cloned(),
        );
        let inner = match (plain.remove("$ref"), &branches[..]) {
            (Some(reference), _) => reference.as_str().and_then(|reference| {
                let mut steps = reference.strip_prefix("#/")?.split('/');
                steps.try_fold(root, |json, step| json.get(&pointer::unescape(step)))
            }),
            (None, [only]) => plain.remove("anyOf").and(Some(only)),
            _ => break,
        };
        for (key, value) in inner
            .and_then(Json::as_object)
            .into_iter()
            .flat_map(Object::iter)
        {
            if !plain.contains(key) {
                plain.insert(key, value.clone());
            }
        }
    }
    for (key, null) in [("type", Json::from("null")), ("enum", Json::Null)] {
        if let Some(Json::Array(choices)) = plain.get_mut(key) {
            choices.retain(|choice| *choice != null);
        }
    }
    if let Some([only]) = plain.get("type").and_then(Json::as_array) {
        plain.insert("type", only.clone());
    }
    plain
}

/// The field for a schema, with the keywords that forms have. The rest are checked in the answer.
fn field(schema: &Object, root: &Json) -> Option<Object> {
    let (mut field, keywords): (_, &[&str]) = match (
        choice(schema, "oneOf"),
        schema.get("type").and_then(Json::as_str),
    ) {
        (Some(choice), _) => (choice, &["enumNames"]),
        (None, Some("array")) => {
            let mut items = choice(&plain(schema.get("items")?, root), "anyOf")?;
            if items.contains("anyOf") {
                items.remove("type");
            }
            (
                Object::from_iter([("items", items.into())]),
                &["type", "minItems", "maxItems"],
            )
        }
        (None, Some("string")) => (
            Object::default(),
            &["type", "minLength", "maxLength", "format"],
        ),
        (None, Some("integer" | "number")) => (Object::default(), &["type", "minimum", "maximum"]),
        (None, Some("boolean")) => (Object::default(), &["type"]),
        _ => return None,
    };
    let is_integer = schema.get("type").and_then(Json::as_str) == Some("integer");
    for key in keywords.iter().chain(&["title", "description", "default"]) {
        match schema.get(key) {
            None | Some(Json::Null) => {}
            Some(Json::String(format)) if *key == "format" && !FORMATS.contains(&&**format) => {}
            Some(Json::Number(bound)) if is_integer && bound.parse::<i64>().is_err() => {}
            Some(value) => field.insert(key, value.clone()),
        }
    }
    Some(field)
}

/// A choice between strings: a plain list, or under `titled_key` if they are described.
fn choice(schema: &Object, titled_key: &str) -> Option<Object> {
    let mut field = Object::from_iter([("type", "string".into())]);
    if let Some(names) = schema.get("enum") {
        field.insert("enum", names.clone());
        return names
            .as_array()?
            .iter()
            .all(|name| name.as_str().is_some())
            .then_some(field);
    }
    let mut options = Vec::new();
    for branch in schema.get("oneOf").or(schema.get("anyOf"))?.as_array()? {
        let constant = branch.get("const").map(std::slice::from_ref);
        for name in constant.or_else(|| branch.get("enum")?.as_array())? {
            let text = |key| branch.get(key).and_then(Json::as_str);
            let title = match (text("title"), text("description"), name.as_str()?) {
                (Some(title), ..) => title.to_owned(),
                (None, Some(about), name) => format!("{name}: {about}"),
                (None, None, name) => name.to_owned(),
            };
            options.push(Json::object([
                ("const", name.clone()),
                ("title", title.into()),
            ]));
        }
    }
    field.insert(titled_key, options);
    Some(field)
}
