//! Compiles the keywords of one subschema to a node.

use std::cmp::Ordering;

use super::Compiler;
use super::rules::{
    Allowed, ArrayRules, Bound, Condition, Count, Kinds, Node, NodeId, NumberRules, ObjectRules,
    Property, Rules, StringRules, Union,
};
use super::string_format::StringFormat;
use crate::json::Json;
use crate::schema::decimal::{Decimal, Float};
use crate::schema::null::is_null_meant;
use crate::schema::pattern::Pattern;
use crate::schema::{Normalized, SchemaError};

type Result<T> = std::result::Result<T, SchemaError>;

pub(super) struct Keywords<'a, 'c> {
    compiler: &'c mut Compiler<'a>,
    schema: &'a Json,
}

impl<'a, 'c> Keywords<'a, 'c> {
    pub(super) fn compile(compiler: &'c mut Compiler<'a>, schema: &'a Json) -> Result<Node> {
        match schema {
            Json::Bool(true) => Ok(Node::default()),
            Json::Bool(false) => Ok(Node {
                kinds: Kinds::NONE,
                ..Node::default()
            }),
            Json::Object(_) => Self { compiler, schema }.node(),
            _ => Err(compiler
                .schema
                .error(schema, "expected a schema: an object or a boolean")),
        }
    }

    fn node(&mut self) -> Result<Node> {
        let mut all_of = Vec::from_iter(self.reference()?);
        all_of.extend(self.list("allOf")?.unwrap_or_default());

        let mut unions = Vec::new();
        for (keyword, exclusive) in [("anyOf", false), ("oneOf", true)] {
            unions.extend(self.list(keyword)?.map(|branches| Union {
                branches,
                exclusive,
            }));
        }
        let condition = self.subschema("if").map(|test| Condition {
            test,
            then: self.subschema("then").unwrap_or(Rules::ANY),
            otherwise: self.subschema("else").unwrap_or(Rules::ANY),
        });
        let allowed = self.allowed()?;
        let types = self.types()?;
        let kinds = types & allowed.as_ref().map_or(Kinds::ALL, Allowed::kinds);
        Ok(Node {
            kinds,
            admits: kinds,
            reads_list_as_struct: false,
            allowed,
            number: self.number(types)?,
            string: self.string()?,
            array: self.array()?,
            object: self.object()?,
            all_of,
            unions,
            not: self.subschema("not"),
            condition,
        })
    }

    fn reference(&mut self) -> Result<Option<NodeId>> {
        let document = self.compiler.schema;
        if let Some(part) = Normalized::target_of(self.schema) {
            return Ok(Some(self.compiler.node(&document.parts[part].schema)));
        }
        let Some(value) = self.schema.get("$ref") else {
            return Ok(None);
        };
        let problem = match value.as_str() {
            Some(text) if text.starts_with('#') => format!("{value} points to nothing"),
            Some(_) => format!("{value} is not in this document, and references are never fetched"),
            None => "expected a string".to_owned(),
        };
        Err(document.error(value, problem))
    }

    fn types(&self) -> Result<Kinds> {
        let kind = |name: &Json| {
            Some(match name.as_str()? {
                "null" => Kinds::NULL,
                "boolean" => Kinds::BOOLEAN,
                "integer" => Kinds::INTEGER,
                "number" => Kinds::NUMBER,
                "string" => Kinds::STRING,
                "array" => Kinds::ARRAY,
                "object" => Kinds::OBJECT,
                _ => return None,
            })
        };
        let expected =
            "null, boolean, integer, number, string, array or object, or a list of those";
        let types = self.read("type", expected, |value| match value {
            Json::Array(names) => names
                .iter()
                .try_fold(Kinds::NONE, |kinds, name| Some(kinds | kind(name)?)),
            name => kind(name),
        })?;
        Ok(types.unwrap_or(Kinds::ALL))
    }

    fn allowed(&self) -> Result<Option<Allowed>> {
        let listed = self
            .read("enum", "an array", Json::as_array)?
            .map(Allowed::from_iter);
        let Some(constant) = self.schema.get("const") else {
            return Ok(listed);
        };
        let possible = listed.is_none_or(|listed| listed.contains(constant));
        Ok(Some(possible.then_some(constant).into_iter().collect()))
    }

    fn number(&self, types: Kinds) -> Result<NumberRules> {
        let format = self.rust_format().unwrap_or_default();
        let (type_min, type_max) = integer_range(format).unzip();
        let multiple_of = self.read(
            "multipleOf",
            "a positive number of at most 19 significant digits",
            |value| {
                let token = number_token(value)?;
                let divisible = Decimal::new(token)
                    .significand()
                    .is_some_and(|digits| digits > 0);
                (divisible && !token.starts_with('-')).then(|| token.into())
            },
        )?;
        let any_number = self.compiler.typed && types != Kinds::ALL && types.has(Kinds::FRACTION);
        Ok(NumberRules {
            min: self.bound(
                "minimum",
                "exclusiveMinimum",
                type_min.map(|it| it.to_string()),
                Ordering::Greater,
            )?,
            max: self.bound(
                "maximum",
                "exclusiveMaximum",
                type_max.map(|it| it.to_string()),
                Ordering::Less,
            )?,
            multiple_of,
            float: match format {
                "float" => Some(Float::Single),
                "double" => Some(Float::Double),
                _ => any_number.then_some(Float::Flexible),
            },
        })
    }

    /// The tightest of the two keywords and the Rust type's own bound.
    fn bound(
        &self,
        inclusive: &str,
        exclusive: &str,
        of_type: Option<String>,
        tighter: Ordering,
    ) -> Result<Option<Bound>> {
        let candidates = [
            (self.read(exclusive, "a number", number_token)?, true),
            (self.read(inclusive, "a number", number_token)?, false),
            (of_type.as_deref(), false),
        ];
        let bounds = candidates.into_iter().filter_map(|(token, exclusive)| {
            Some(Bound {
                token: token?.into(),
                exclusive,
            })
        });
        Ok(bounds.reduce(|best, next| {
            if Decimal::new(&next.token).compare(Decimal::new(&best.token)) == tighter {
                next
            } else {
                best
            }
        }))
    }

    fn string(&mut self) -> Result<StringRules> {
        let source = self.read("pattern", "a string", |it| Some((it.as_str()?, it)))?;
        Ok(StringRules {
            length: self.count("minLength", "maxLength", 0)?,
            pattern: source
                .map(|(source, at)| self.pattern(source, at))
                .transpose()?,
            format: self.rust_format().and_then(StringFormat::named),
        })
    }

    /// Errors are about `at`.
    fn pattern(&mut self, source: &str, at: &Json) -> Result<Pattern> {
        Pattern::new(source, &mut self.compiler.pattern_bytes)
            .map_err(|problem| self.compiler.schema.error(at, problem))
    }

    fn array(&mut self) -> Result<ArrayRules> {
        let matches = self.count("minContains", "maxContains", 1)?;
        Ok(ArrayRules {
            prefix: self.list("prefixItems")?.unwrap_or_default(),
            rest: self.subschema("items"),
            count: self.count("minItems", "maxItems", 0)?,
            unique: self
                .read("uniqueItems", "a boolean", Json::as_bool)?
                .unwrap_or(false),
            contains: self.subschema("contains").map(|id| (id, matches)),
            unevaluated: self.subschema("unevaluatedItems"),
        })
    }

    fn object(&mut self) -> Result<ObjectRules> {
        let mut rules = ObjectRules {
            declared: self.schema.get("properties").is_some(),
            additional: self.subschema("additionalProperties"),
            unevaluated: self.subschema("unevaluatedProperties"),
            names: self.subschema("propertyNames"),
            count: self.count("minProperties", "maxProperties", 0)?,
            required: self
                .read("required", "an array of strings", strings)?
                .unwrap_or_default(),
            ..ObjectRules::default()
        };
        for (name, schema) in self.entries("properties")? {
            if rules
                .positions
                .insert(name.to_owned(), rules.properties.len())
                .is_some()
            {
                return Err(self
                    .compiler
                    .schema
                    .error(schema, "the property is declared twice"));
            }
            let null_is_meant = schema
                .as_object()
                .is_some_and(|it| is_null_meant(it, self.compiler.typed));
            rules.properties.push(Property {
                name: name.to_owned(),
                node: self.compiler.node(schema),
                required: false,
                has_default: schema.get("default").is_some(),
                // A foreign tool that gives `null` a meaning is never sent strict, and gets its nulls.
                drops_forced_null: self.compiler.typed || !null_is_meant,
                null_is_meant,
            });
        }
        for name in &rules.required {
            if let Some(&position) = rules.positions.get(name) {
                rules.properties[position].required = true;
                rules.properties[position].drops_forced_null = false;
            }
        }
        for (source, schema) in self.entries("patternProperties")? {
            rules
                .patterns
                .push((self.pattern(source, schema)?, self.compiler.node(schema)));
        }
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, value) in self.entries(keyword)? {
                match strings(value) {
                    Some(keys) => rules.dependent_keys.push((name.to_owned(), keys)),
                    None => rules
                        .dependent_schemas
                        .push((name.to_owned(), self.compiler.node(value))),
                }
            }
        }
        Ok(rules)
    }

    /// In a foreign schema `format` is only an annotation.
    fn rust_format(&self) -> Option<&'a str> {
        self.schema
            .get("format")
            .and_then(Json::as_str)
            .filter(|_| self.compiler.typed)
    }

    fn count(&self, min: &str, max: &str, default_min: usize) -> Result<Count> {
        let read = |keyword| {
            self.read(keyword, "a whole number that is not negative", |value| {
                let number = Decimal::new(number_token(value)?);
                let natural = number.is_whole() && number.compare(Decimal::new("0")).is_ge();
                natural.then(|| {
                    number
                        .to_integer_token()
                        .and_then(|it| it.parse().ok())
                        .unwrap_or(usize::MAX)
                })
            })
        };
        Ok(Count {
            min: read(min)?.unwrap_or(default_min),
            max: read(max)?.unwrap_or(usize::MAX),
        })
    }

    fn subschema(&mut self, keyword: &str) -> Option<NodeId> {
        Some(self.compiler.node(self.schema.get(keyword)?))
    }

    fn list(&mut self, keyword: &str) -> Result<Option<Vec<NodeId>>> {
        let schemas = self.read(keyword, "an array of schemas", Json::as_array)?;
        Ok(schemas.map(|list| list.iter().map(|it| self.compiler.node(it)).collect()))
    }

    /// The members of a keyword's object.
    fn entries(&self, keyword: &str) -> Result<&'a [(String, Json)]> {
        let members = self.read(keyword, "an object", Json::as_object)?;
        Ok(members.map_or(&[], |members| &members.0))
    }

    fn read<T>(
        &self,
        keyword: &str,
        expected: &str,
        convert: impl FnOnce(&'a Json) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.schema.get(keyword) else {
            return Ok(None);
        };
        let malformed = || {
            self.compiler
                .schema
                .error(value, format!("expected {expected}"))
        };
        convert(value).map(Some).ok_or_else(malformed)
    }
}

fn number_token(value: &Json) -> Option<&str> {
    match value {
        Json::Number(token) => Some(token),
        _ => None,
    }
}

fn strings(value: &Json) -> Option<Vec<String>> {
    value
        .as_array()?
        .iter()
        .map(|item| item.as_str().map(str::to_owned))
        .collect()
}

/// The range of the Rust integer that schemars gives this `format`.
fn integer_range(format: &str) -> Option<(i128, u128)> {
    let bits = match format
        .strip_prefix('u')
        .unwrap_or(format)
        .strip_prefix("int")?
    {
        "" => usize::BITS,
        bits => bits.parse().ok().filter(|bits| (8..=128).contains(bits))?,
    };
    let max = u128::MAX >> (128 - bits);
    Some(if format.starts_with('u') {
        (0, max)
    } else {
        (i128::MIN >> (128 - bits), max >> 1)
    })
}
