//! What strict modes add: closed objects, and limits on size.

use super::nulls::allow_null;
use super::rules::Strict;
use super::{ChangeKind, Document, Unsupported, Work, node};
use crate::json::{Json, Object};

/// Closes every object, or says why that would change what the tool takes.
pub(super) fn tighten(
    node: &mut Object,
    path: &str,
    mode: Strict,
    work: &mut Work,
) -> Result<(), Unsupported> {
    if let Some(reason) = obstacle(node, path.is_empty(), work.typed) {
        return Err(Unsupported::new(path, reason));
    }
    for (path, part) in node::parts(node, path) {
        tighten(part, &path, mode, work)?;
    }
    if !node::has_type(node, "object") {
        return Ok(());
    }
    if !work.typed && !is_closed(node) {
        work.note(
            ChangeKind::Closed,
            path,
            "only the listed properties can be sent",
        );
    }
    node.remove("unevaluatedProperties");
    node.insert("additionalProperties", false);
    if !node.contains("properties") {
        node.insert("properties", Object::default());
    }
    if mode == Strict::AllRequired {
        let required = node::required(node);
        let mut names = Vec::new();
        for (name, schema) in node::properties_mut(node) {
            if !required.contains(name) {
                allow_null(node::as_node(schema));
            }
            names.push(Json::from(name.as_str()));
        }
        node.insert("required", names);
    }
    Ok(())
}

fn is_closed(node: &Object) -> bool {
    EXTRAS
        .iter()
        .any(|keyword| node.get(keyword) == Some(&Json::Bool(false)))
}

const EXTRAS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

fn obstacle(node: &Object, is_root: bool, typed: bool) -> Option<&'static str> {
    let has_any = |keywords: &[&str]| keywords.iter().any(|keyword| node.contains(keyword));
    if node::ALL_TYPES[..5]
        .iter()
        .all(|name| node::has_type(node, name))
    {
        return Some("it takes any JSON value");
    }
    if node
        .get("items")
        .and_then(Json::as_object)
        .is_some_and(Object::is_empty)
    {
        return Some("its items can be any JSON value");
    }
    if node.contains("$ref") && has_any(&["type", "properties", "anyOf", "oneOf"]) {
        return Some("it extends a recursive type");
    }
    if !node::has_type(node, "object") {
        return None;
    }
    let takes_extras = |keyword: &&str| {
        node.get(keyword)
            .is_some_and(|extra| *extra != Json::Bool(false))
    };
    let lists_nothing = node::properties(node).is_empty() && !(is_root || typed || is_closed(node));
    if lists_nothing || EXTRAS.iter().any(takes_extras) || node.contains("patternProperties") {
        return Some("it is a map, whose keys are not known in advance");
    }
    if has_any(&["allOf", "then", "else", "dependentSchemas", "dependencies"]) {
        return Some("its properties depend on conditions");
    }
    let mut unlisted = node::required(node);
    for (name, _) in node::properties(node) {
        unlisted.remove(name);
    }
    (!unlisted.is_empty()).then_some("it requires a property that it does not list")
}

/// What a strict tool takes from the budgets of Anthropic's models, which hold for a whole request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    tools: usize,
    optional: usize,
    unions: usize,
}

impl Cost {
    /// Adds one tool, unless that overdraws a budget or the tool's own `limit`. The error says which.
    pub(crate) fn try_add(&mut self, other: Self, limit: usize) -> Result<(), String> {
        let own = other.optional + other.unions;
        if own > limit {
            return Err(format!(
                "it has {own} parameters that are optional or of several types, and the limit for \
                 one tool is {limit} (see `Format::with_strict_limit`)"
            ));
        }
        let sum = Self {
            tools: self.tools + other.tools,
            optional: self.optional + other.optional,
            unions: self.unions + other.unions,
        };
        let budgets = [
            (sum.tools, 20, "strict tools"),
            (sum.optional, 24, "optional parameters in strict tools"),
            (
                sum.unions,
                16,
                "parameters of several types in strict tools",
            ),
        ];
        if let Some((_, most, what)) = budgets.into_iter().find(|(used, most, _)| used > most) {
            return Err(format!("a request may have {most} {what}"));
        }
        *self = sum;
        Ok(())
    }
}

#[derive(Default)]
struct Size {
    cost: Cost,
    properties: usize,
    enum_values: usize,
    characters: usize,
    levels: usize,
    longest_big_enum: usize,
}

/// Checks the limits on one schema, and returns its share of the limits on a request.
pub(super) fn measure(document: &mut Document, mode: Strict) -> Result<Cost, Unsupported> {
    let mut size = Size::default();
    document.try_each(|node, path| {
        size.characters += path.len();
        size.add(node, 1);
        Ok(())
    })?;
    if mode == Strict::Budgeted {
        return Ok(Cost {
            tools: 1,
            ..size.cost
        });
    }
    let limits = [
        (size.properties, 5_000, "properties"),
        (size.levels, 10, "levels of objects"),
        (size.enum_values, 1_000, "enum values"),
        (size.characters, 120_000, "characters of names and values"),
        (
            size.longest_big_enum,
            15_000,
            "characters in an enum of over 250 values",
        ),
    ];
    match limits.into_iter().find(|(used, most, _)| used > most) {
        Some((used, most, what)) => Err(Unsupported::new(
            "",
            format!("it has {used} {what}, and the limit is {most}"),
        )),
        None => Ok(Cost::default()),
    }
}

impl Size {
    fn add(&mut self, node: &mut Object, level: usize) {
        let length = |value: &Json| {
            value
                .as_str()
                .map_or_else(|| value.to_string().len(), str::len)
        };
        let values = node::list(node, "enum");
        let enum_length: usize = values.iter().map(length).sum();
        self.enum_values += values.len();
        self.characters += enum_length + node.get("const").map_or(0, length);
        if values.len() > 250 {
            self.longest_big_enum = self.longest_big_enum.max(enum_length);
        }
        let required = node::required(node);
        for (name, schema) in node::properties(node) {
            self.properties += 1;
            self.characters += name.len();
            self.cost.optional += usize::from(!required.contains(name));
            let is_union =
                schema.get("anyOf").is_some() || matches!(schema.get("type"), Some(Json::Array(_)));
            self.cost.unions += usize::from(is_union);
        }
        let is_object = node::has_type(node, "object");
        if is_object {
            self.levels = self.levels.max(level);
        }
        for (_, part) in node::parts(node, "") {
            self.add(part, level + usize::from(is_object));
        }
    }
}
