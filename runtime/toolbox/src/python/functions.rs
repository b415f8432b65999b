//! Tools as Python functions: their names, and the signatures that a model reads.

use std::collections::HashSet;
use std::sync::Arc;

use ruff_python_stdlib::builtins::is_python_builtin;
use ruff_python_stdlib::keyword::is_keyword;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tooldef::ToolSpec;

use super::protocol::{Function, Members, Parameter};
use super::vet::PURE_MODULES;

const INTRODUCTION: &str = "The script can call these tools as plain functions, with no import or await. A JSON result comes as dicts and lists, other results as str, and a failure raises RuntimeError. Files, web pages and query results come whole, not in parts. You see only what the script prints or ends with.";

/// What a script gets from a query.
const ROWS: &str = r#"{"columns": list[str], "rows": list[list[Any]], "row_count": int}"#;
/// And from a statement that writes.
const CHANGED: &str = r#"{"rows_affected": int}"#;

/// How deeply a type is spelt out, and how many parts it may have. Schemas can refer to themselves.
const TYPE_DEPTH: usize = 6;
const TYPE_PARTS: usize = 80;

/// Which tools a script may call.
#[derive(Clone, Debug)]
pub(super) enum Callable {
    All,
    Only(HashSet<String>),
}

impl Callable {
    pub(super) fn functions(&self, tools: &[Arc<ToolSpec>]) -> Vec<Function> {
        let function = |(spec, name): (&ToolSpec, _)| Function {
            name,
            tool: spec.name().to_owned(),
            parameters: parameters(spec, &spec.input_schema().to_value()),
        };
        self.named(tools).map(function).collect()
    }

    /// The end of the tool's description.
    pub(super) fn describe(&self, tools: &[Arc<ToolSpec>]) -> String {
        let shown = self.named(tools).filter(|(spec, _)| !spec.is_deferred());
        let signatures: Vec<_> = shown.map(|(spec, name)| signature(spec, &name)).collect();
        if signatures.is_empty() {
            return String::new();
        }
        format!("{INTRODUCTION}\n{}", signatures.join("\n"))
    }

    fn named<'a>(
        &self,
        tools: &'a [Arc<ToolSpec>],
    ) -> impl Iterator<Item = (&'a ToolSpec, String)> {
        let allowed = |spec: &&ToolSpec| match self {
            // A script cannot wait for a result that is supplied later.
            _ if spec.is_external() => false,
            Self::All => true,
            Self::Only(names) => names.contains(spec.name()),
        };
        let specs: Vec<_> = tools.iter().map(Arc::as_ref).filter(allowed).collect();
        let taken = |name: &str| is_python_builtin(name, 14, false) || PURE_MODULES.contains(&name);
        let names = identifiers(
            &specs.iter().map(|spec| spec.name()).collect::<Vec<_>>(),
            taken,
        );
        specs.into_iter().zip(names)
    }
}

/// A distinct Python name for each. One that is a Python name already stays as it is.
fn identifiers(names: &[&str], taken: impl Fn(&str) -> bool) -> Vec<String> {
    let mut used: HashSet<String> = names.iter().map(|&name| name.to_owned()).collect();
    let reserved = |name: &str| is_keyword(name) || taken(name);
    let identifier = |&name: &&str| {
        let mut spelt = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !spelt.starts_with(|c: char| !c.is_ascii_digit()) {
            spelt.insert(0, '_');
        }
        if spelt != name || reserved(name) {
            while reserved(&spelt) || !used.insert(spelt.clone()) {
                spelt.push('_');
            }
        }
        spelt
    };
    names.iter().map(identifier).collect()
}

/// In the schema's order, but with the required ones first.
fn parameters(spec: &ToolSpec, schema: &Value) -> Vec<Parameter> {
    #[derive(Deserialize)]
    struct Object {
        properties: Members<IgnoredAny>,
    }

    let members = serde_json::from_str(&spec.input_schema().to_string())
        .map_or(Vec::new(), |object: Object| object.properties.0);
    let mut keys: Vec<_> = members.iter().map(|(key, _)| key.as_str()).collect();
    keys.sort_by_key(|key| !is_required(schema, key));
    let named = identifiers(&keys, |_| false).into_iter().zip(keys);
    named
        .map(|(name, key)| Parameter {
            name,
            key: key.to_owned(),
        })
        .collect()
}

fn is_required(object: &Value, key: &str) -> bool {
    object["required"]
        .as_array()
        .is_some_and(|keys| keys.iter().any(|it| it == key))
}

fn signature(spec: &ToolSpec, name: &str) -> String {
    let input = spec.input_schema().to_value();
    let parameter = |Parameter { name, key }| {
        let schema = &input["properties"][&key];
        let default = match schema.get("default") {
            _ if is_required(&input, &key) => String::new(),
            Some(value) if !value.is_array() && !value.is_object() => {
                format!(" = {}", literal(value))
            }
            _ => " = ...".to_owned(),
        };
        format!("{name}: {}{default}", annotation(&input, schema))
    };
    let parameters: Vec<_> = parameters(spec, &input)
        .into_iter()
        .map(parameter)
        .collect();
    let gives_rows = spec.tags().any(|tag| tag == crate::ROWS_TAG);
    let returns = match spec.output_schema().map(|output| output.to_value()) {
        _ if gives_rows && spec.is_read_only() => format!(" -> {ROWS}"),
        _ if gives_rows => format!(" -> {ROWS} | {CHANGED}"),
        Some(output) => format!(" -> {}", annotation(&output, &output)),
        None => String::new(),
    };
    let tool = if name == spec.name() {
        String::new()
    } else {
        format!("  # {}", spec.name())
    };
    format!("def {name}({}){returns}{tool}", parameters.join(", "))
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        value => value.to_string(),
    }
}

fn annotation(root: &Value, schema: &Value) -> String {
    Speller {
        root,
        parts_left: TYPE_PARTS,
    }
    .spell(schema, TYPE_DEPTH)
}

struct Speller<'a> {
    root: &'a Value,
    parts_left: usize,
}

impl Speller<'_> {
    fn spell(&mut self, schema: &Value, depth: usize) -> String {
        if depth == 0 || self.parts_left == 0 {
            return "Any".to_owned();
        }
        self.parts_left -= 1;
        let pointer = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        if let Some(target) = pointer.and_then(|pointer| self.root.pointer(pointer)) {
            return self.spell(target, depth);
        }
        let constant = schema.get("const").map(std::slice::from_ref);
        let values = constant.or(schema["enum"].as_array().map(Vec::as_slice));
        if let Some(values) = values.filter(|values| values.len() <= TYPE_PARTS) {
            let values: Vec<_> = values.iter().map(literal).collect();
            return format!("Literal[{}]", values.join(", "));
        }
        let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let mut choices: Vec<_> = match (branches, &schema["type"]) {
            (Some(branches), _) => branches.iter().map(|it| self.spell(it, depth)).collect(),
            (None, Value::Array(kinds)) => kinds
                .iter()
                .map(|it| self.of_kind(it, schema, depth))
                .collect(),
            (None, kind) => vec![self.of_kind(kind, schema, depth)],
        };
        choices.dedup();
        choices.join(" | ")
    }

    fn of_kind(&mut self, kind: &Value, schema: &Value, depth: usize) -> String {
        let plain = match (kind.as_str(), schema["properties"].as_object()) {
            (Some("string"), _) => "str",
            (Some("integer"), _) => "int",
            (Some("number"), _) => "float",
            (Some("boolean"), _) => "bool",
            (Some("null"), _) => "None",
            (Some("array"), _) => {
                return format!("list[{}]", self.spell(&schema["items"], depth - 1));
            }
            (Some("object"), Some(fields)) if fields.len() <= self.parts_left => {
                let field = |(key, field): (&String, _)| {
                    let kind = self.spell(field, depth - 1);
                    let mark = if is_required(schema, key) { "" } else { "?" };
                    format!("{}{mark}: {kind}", Value::from(key.as_str()))
                };
                return format!(
                    "{{{}}}",
                    fields.iter().map(field).collect::<Vec<_>>().join(", ")
                );
            }
            (Some("object"), None) if schema["additionalProperties"].is_object() => {
                return format!(
                    "dict[str, {}]",
                    self.spell(&schema["additionalProperties"], depth - 1)
                );
            }
            (Some("object"), _) => "dict",
            _ => "Any",
        };
        plain.to_owned()
    }
}
