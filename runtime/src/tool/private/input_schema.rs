//! One object schema for all of a function's parameters.

use super::docs::{self, Docs};
use super::parameter::{Limit, Parameter, Rule};
use crate::arguments::needs_field;
use crate::json::{Json, Object};
use crate::schema::{Deriver, Layouts, NULL_KEYWORD, Schema, arrange, sorted};
use crate::tool::spec::Signature;

pub(super) fn derive(parameters: &'static [Parameter], docs: &Docs) -> (Schema, Signature) {
    let mut layouts = Layouts::default();
    for parameter in parameters {
        (parameter.ty.learn_layouts)(&mut layouts);
    }
    let mut root = Root {
        deriver: Deriver::new(layouts),
        docs,
        properties: Object::default(),
        required: Vec::new(),
        choices: Vec::new(),
        open: Object::default(),
        signature: Signature {
            is_primitive: parameters.iter().all(|it| it.ty.is_primitive()),
            ..Signature::default()
        },
    };
    let is_flat = |parameter: &Parameter| {
        parameter
            .rules
            .iter()
            .any(|rule| matches!(rule, Rule::Flatten))
    };
    let shares = parameters.iter().filter(|it| is_flat(it)).count() > 1;
    for parameter in parameters {
        let flatten = is_flat(parameter);
        let aliases = parameter.rules.iter().find_map(|rule| match rule {
            Rule::Aliases(aliases) => Some(*aliases),
            _ => None,
        });
        root.signature.parameters.push(crate::tool::Parameter {
            name: parameter.name,
            aliases: aliases.unwrap_or_default(),
            flatten,
            decode: if flatten && shares {
                parameter.ty.decode_share
            } else {
                parameter.ty.decode
            },
        });
        let added = if flatten {
            root.add_fields(parameter, shares)
        } else {
            root.add(parameter)
        };
        if let Err(problem) = added {
            root.signature
                .problems
                .push(format!("parameter `{}`: {problem}", parameter.name));
        }
    }
    root.finish()
}

struct Root<'a> {
    deriver: Deriver,
    docs: &'a Docs,
    properties: Object,
    required: Vec<Json>,
    /// The `oneOf`, `anyOf` and `allOf` of flattened enums.
    choices: Vec<(String, Json)>,
    /// What a flattened map says of the keys that nothing else claims.
    open: Object,
    signature: Signature,
}

/// Why a parameter cannot be offered as it is written.
type Added = Result<(), String>;

impl Root<'_> {
    fn add(&mut self, parameter: &'static Parameter) -> Added {
        let mut schema = self.deriver.derive(parameter.ty.schema);
        let mut listed = self.docs.parameter(parameter.name);
        let mut required = !(parameter.ty.is_optional)();
        for rule in parameter.rules {
            match *rule {
                Rule::RustName(name) => listed = listed.or(self.docs.parameter(name)),
                Rule::ConstantDefault(json)
                | Rule::TypeDefault(json)
                | Rule::ComputedDefault(json) => {
                    let takes_none = (parameter.ty.is_optional)();
                    required = false;
                    let shown = self.add_default(parameter.name, rule, json, &mut schema);
                    if takes_none && !shown && !schema.contains(NULL_KEYWORD) {
                        // `null` overrides a default that the schema cannot show.
                        schema.insert(NULL_KEYWORD, "meant");
                    }
                }
                _ => self.constrain(&mut schema, rule)?,
            }
        }
        check_ranges(&schema)?;

        let own = docs::plain(parameter.docs);
        let texts = [
            Some(&*own).filter(|own| !own.is_empty()),
            listed.filter(|text| *text != own),
        ];
        let description = texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        if !description.is_empty() {
            schema.insert("description", description);
        }
        arrange(&mut schema);
        self.required
            .extend(required.then(|| parameter.name.into()));
        self.add_property(parameter.name, schema.into())
    }

    fn add_property(&mut self, name: &str, schema: Json) -> Added {
        if self.properties.contains(name) {
            return Err(format!(
                "the tool has two arguments named `{name}`; rename one"
            ));
        }
        self.properties.insert(name, schema);
        Ok(())
    }

    /// Says whether the schema now tells what leaving the parameter out gives.
    fn add_default(
        &mut self,
        name: &'static str,
        rule: &Rule,
        json: fn() -> Option<String>,
        schema: &mut Object,
    ) -> bool {
        let constant = match rule {
            Rule::ConstantDefault(_) => Some(json()),
            Rule::TypeDefault(_) => Some(json()).filter(|first| *first == json()),
            _ => None,
        };
        let Some(value) = constant else {
            self.signature.computed_defaults.push((name, json));
            return false;
        };
        self.signature.constant_defaults.push((name, json));
        let value = value.and_then(|text| Json::parse(&text).ok());
        let is_known = value.is_some();
        if let Some(value) = value.filter(|value| *value != Json::Null) {
            schema.insert("default", sorted(value));
        }
        // `Default` makes `None` of every `Option`.
        is_known || matches!(rule, Rule::TypeDefault(_))
    }

    fn constrain(&self, schema: &mut Object, rule: &Rule) -> Added {
        const NUMBERS: [&str; 2] = ["integer", "number"];
        const SIZED: [&str; 3] = ["string", "array", "object"];
        let (key, types, keywords, value): (_, &[&str], &[&str], _) = match *rule {
            Rule::Min(limit) => ("min", &NUMBERS, &["minimum"; 2], number(limit)?),
            Rule::Max(limit) => ("max", &NUMBERS, &["maximum"; 2], number(limit)?),
            Rule::MinLength(length) => (
                "min_len",
                &SIZED,
                &["minLength", "minItems", "minProperties"],
                length.into(),
            ),
            Rule::MaxLength(length) => (
                "max_len",
                &SIZED,
                &["maxLength", "maxItems", "maxProperties"],
                length.into(),
            ),
            Rule::Pattern(pattern) => ("pattern", &["string"], &["pattern"], pattern.into()),
            _ => return Ok(()),
        };
        let alternatives = self.deriver.alternatives(schema);
        let mut applied = false;
        for (ty, keyword) in types.iter().zip(keywords) {
            if alternatives
                .iter()
                .any(|alternative| admits(alternative, ty))
            {
                tighten(schema, keyword, &value);
                applied = true;
            }
        }
        let types = types.join(" or ");
        applied
            .then_some(())
            .ok_or_else(|| format!("`{key}` has no effect, since its type is no {types} in JSON"))
    }

    /// Makes the fields of a flattened parameter the tool's own. It `shares` them with other such.
    fn add_fields(&mut self, parameter: &Parameter, shares: bool) -> Added {
        let schema = self.deriver.derive(parameter.ty.inline_schema);
        let schema = self.deriver.resolve(&schema).unwrap_or(schema);
        let is_object = |schema: &Object| {
            schema
                .get("type")
                .is_none_or(|ty| ty.as_str() == Some("object"))
        };
        if !self.deriver.alternatives(&schema).iter().all(is_object) {
            return Err("`flatten` needs a type that is always a JSON object, such as a struct with named fields".into());
        }
        let mut needs_every_key = false;
        for (keyword, mut value) in schema.0 {
            match (&*keyword, &mut value) {
                ("properties", Json::Object(properties)) => {
                    for (name, mut property) in std::mem::take(&mut properties.0) {
                        if let (Some(text), Some(property)) =
                            (self.docs.parameter(&name), property.as_object_mut())
                        {
                            property.insert("description", text);
                            arrange(property);
                        }
                        self.add_property(&name, property)?;
                    }
                }
                ("required", Json::Array(names)) => self.required.append(names),
                ("oneOf" | "anyOf" | "allOf", _) => {
                    needs_every_key |= admit_other_keys(&mut value);
                    self.choices.push((keyword, value));
                }
                ("additionalProperties" | "unevaluatedProperties", Json::Bool(false)) => {}
                ("additionalProperties" | "unevaluatedProperties" | "patternProperties", _) => {
                    needs_every_key = true;
                    self.open.insert(&keyword, value);
                }
                _ => {}
            }
        }
        if shares && needs_every_key {
            return Err(
                "its type takes or refuses every key, so it must be the only flattened one".into(),
            );
        }
        Ok(())
    }

    fn finish(mut self) -> (Schema, Signature) {
        let mut root = self.open;
        root.insert("type", "object");
        root.insert("properties", self.properties);
        if !self.required.is_empty() {
            root.insert("required", self.required);
        }
        // `additionalProperties` cannot see into a choice, and would refuse its keys.
        if self.choices.is_empty() && !root.contains("additionalProperties") {
            root.insert("additionalProperties", false);
        }
        if self.choices.len() > 1 {
            let each = self.choices.drain(..).map(|choice| Json::object([choice]));
            root.insert("allOf", each.collect::<Vec<_>>());
        }
        root.0.extend(self.choices);
        arrange(&mut root);
        let parameters = &self.signature.parameters;
        let named = parameters.iter().filter(|it| !it.flatten);
        let named: Vec<_> = named.map(|it| it.name).collect();
        let schema = self.deriver.finish(root, &named, &|arguments, name| {
            needs_field(parameters, arguments, name)
        });
        (schema, self.signature)
    }
}

/// Lets the branches of a flattened choice stand beside the tool's other arguments, and tells
/// whether any refused them.
fn admit_other_keys(branches: &mut Json) -> bool {
    let Json::Array(branches) = branches else {
        return false;
    };
    let mut refused = false;
    for branch in branches.iter_mut().filter_map(Json::as_object_mut) {
        branch.0.retain_mut(|(keyword, value)| {
            let closes = keyword.ends_with("Properties") && *value == Json::Bool(false);
            let is_choice = matches!(&**keyword, "oneOf" | "anyOf" | "allOf");
            refused |= closes || is_choice && admit_other_keys(value);
            !closes
        });
    }
    refused
}

fn admits(schema: &Object, ty: &str) -> bool {
    match schema.get("type") {
        Some(Json::Array(types)) => types.iter().any(|name| name.as_str() == Some(ty)),
        Some(name) => name.as_str() == Some(ty),
        None => true,
    }
}

fn number(limit: Limit) -> Result<Json, String> {
    let text = match limit {
        Limit::Literal(text) => text.to_owned(),
        Limit::Constant(evaluate) => evaluate(),
    };
    let number = Json::parse(&text)
        .ok()
        .filter(|json| matches!(json, Json::Number(_)));
    number.ok_or_else(|| "`min` and `max` must be finite".to_owned())
}

fn magnitude(number: &Json) -> Option<f64> {
    match number {
        Json::Number(token) => token.parse().ok(),
        _ => None,
    }
}

/// Adds a constraint, and keeps the type's own where that says more.
fn tighten(schema: &mut Object, keyword: &str, value: &Json) {
    let Some(own) = schema.get(keyword) else {
        return schema.insert(keyword, value.clone());
    };
    match (magnitude(own), magnitude(value)) {
        (Some(own), Some(given)) if (own > given) == keyword.starts_with("min") && own != given => {
        }
        (None, _) => schema.insert("allOf", vec![Json::object([(keyword, value.clone())])]),
        _ => schema.insert(keyword, value.clone()),
    }
}

/// Finds what constants hid from the macro: a range that is empty, or leaves out the default.
fn check_ranges(schema: &Object) -> Added {
    let default = schema.get("default");
    let characters = default
        .and_then(Json::as_str)
        .map(|text| text.chars().count());
    let items = default.and_then(Json::as_array).map(<[Json]>::len);
    for (low, high, measured) in [
        ("minimum", "maximum", default.and_then(magnitude)),
        (
            "minLength",
            "maxLength",
            characters.map(|count| count as f64),
        ),
        ("minItems", "maxItems", items.map(|count| count as f64)),
    ] {
        let floor = schema
            .get(low)
            .and_then(magnitude)
            .unwrap_or(f64::NEG_INFINITY);
        let ceiling = schema
            .get(high)
            .and_then(magnitude)
            .unwrap_or(f64::INFINITY);
        if floor > ceiling {
            return Err(format!(
                "no value fits, since its {low} is {floor} and its {high} is {ceiling}"
            ));
        }
        let (keyword, bound) = match measured {
            Some(measured) if measured < floor => (low, floor),
            Some(measured) if measured > ceiling => (high, ceiling),
            _ => continue,
        };
        return Err(format!("its default breaks its {keyword} of {bound}"));
    }
    Ok(())
}
