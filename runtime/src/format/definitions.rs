//! `Definitions`: the tool array of a request, and how each tool gets into it.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::adapt::{self, Adapted, Cost, Rules, Source, Unsupported};
use super::report::{ChangeKind, Note, Report};
use super::{Format, FormatError, FormatErrorKind, provider_fields};
use crate::json::{Json, Object};
use crate::panics::lock;
use crate::schema::Schema;
use crate::tool::{ToolSpec, portable_name};

/// The tool array of a request. The same tools always give the same bytes.
///
/// Serialize it as part of your request, or take its JSON text with `to_string`. Both keep
/// parameters in the order written, which [`to_value`](Self::to_value) and `json!` do not.
///
/// ```
/// use tooldef::{Definitions, Format, ToolManager};
///
/// #[derive(serde::Serialize)]
/// struct Request {
///     model: &'static str,
///     tools: Definitions,
/// }
///
/// # /// Tell the state of the tide.
/// # #[tooldef::tool(read_only)]
/// # async fn tide(port: &str) -> String { format!("Low in {port}.") }
/// let tools = ToolManager::builder().tool(TideTool).build()?;
/// let request = Request { model: "gpt-5-mini", tools: tools.definitions(Format::OPENAI)? };
/// assert!(serde_json::to_string(&request)?.contains(r#""name":"tide""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definitions {
    entries: Json,
    tools: usize,
    prompt: Option<String>,
    stop_sequences: &'static [&'static str],
}

impl Definitions {
    /// The number of tools, which for some formats is not the length of the array.
    pub fn len(&self) -> usize {
        self.tools
    }

    /// Whether there are no tools. Most providers refuse an empty array: leave the field out.
    pub fn is_empty(&self) -> bool {
        self.tools == 0
    }

    /// The array as a `Value`.
    pub fn to_value(&self) -> Value {
        self.entries.to_value()
    }

    #[cfg(feature = "agent")]
    pub(crate) fn json(&self) -> &Json {
        &self.entries
    }

    /// For a text protocol, the section of the system prompt that stands in for the array.
    pub fn prompt(&self) -> Option<&str> {
        self.prompt.as_deref()
    }

    /// For a text protocol, where the server should stop the model.
    pub fn stop_sequences(&self) -> &[&str] {
        self.stop_sequences
    }
}

impl Serialize for Definitions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.entries.serialize(serializer)
    }
}

/// Compact JSON text.
impl fmt::Display for Definitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.fmt(f)
    }
}

/// One tool, adapted and ready for a [`CustomFormat`](super::CustomFormat) to write.
#[derive(Debug)]
pub struct Definition<'a> {
    spec: &'a ToolSpec,
    name: String,
    description: String,
    adapted: Arc<Adapted>,
    strict: bool,
    provider_fields: Vec<(&'a str, &'a Json)>,
}

impl Definition<'_> {
    /// The name to send, which every provider accepts and the manager resolves.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tool's description, and any rule about its arguments that the schema could not hold.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The adapted schema of the arguments.
    pub fn parameters(&self) -> &Schema {
        &self.adapted.schema
    }

    /// Whether the schema fits the strict rules that were asked for.
    pub fn is_strict(&self) -> bool {
        self.strict
    }

    /// The tool as it was registered.
    pub fn spec(&self) -> &ToolSpec {
        self.spec
    }

    pub(super) fn examples(&self) -> &[Json] {
        self.adapted.examples(self.spec.examples())
    }

    /// `{name, description}`, which every format's entry starts with.
    pub(super) fn heading(&self) -> Object {
        let mut entry = Object::from_iter([("name", self.name().into())]);
        if !self.description.is_empty() {
            entry.insert("description", self.description());
        }
        entry
    }

    /// Ends an entry with the tool's fields for this provider.
    pub(super) fn finish(&self, mut entry: Object) -> Json {
        for (key, value) in &self.provider_fields {
            provider_fields::add(&mut entry, key, value);
        }
        entry.into()
    }

    /// The heading, then the schema under `key`.
    pub(super) fn entry(&self, key: &str) -> Object {
        let mut entry = self.heading();
        entry.insert(key, self.parameters().json().clone());
        entry
    }
}

type Outcome = Result<Arc<Adapted>, Unsupported>;

/// A tool's schema under each set of rules that it has met.
#[derive(Default)]
struct Cache(Mutex<Vec<(&'static Rules, usize, Outcome)>>);

impl Format {
    pub(super) fn source<'a>(&self, spec: &ToolSpec, schema: &'a Schema) -> Source<'a> {
        Source {
            schema: schema.json(),
            typed: spec.is_typed(),
            inline_limit: self.inline_limit,
        }
    }

    pub(super) fn adapt(&self, spec: &ToolSpec, rules: &'static Rules) -> Outcome {
        let cache = spec.memo::<Cache>();
        let mut known = lock(&cache.0);
        let same = |(other, limit, _): &&(&Rules, usize, _)| {
            std::ptr::eq(*other, rules) && *limit == self.inline_limit
        };
        if let Some((.., outcome)) = known.iter().find(same) {
            return outcome.clone();
        }
        let outcome =
            adapt::parameters(self.source(spec, spec.input_schema()), rules).map(Arc::new);
        known.push((rules, self.inline_limit, outcome.clone()));
        outcome
    }

    pub(crate) fn definitions(&self, specs: &[Arc<ToolSpec>]) -> Result<Definitions, FormatError> {
        let refusal = |message| FormatError::new(FormatErrorKind::Definitions, message);
        if specs.len() > self.profile.max_tools {
            let (most, count) = (self.profile.max_tools, specs.len());
            return Err(refusal(format!(
                "the `{self}` format takes at most {most} tools, and there are {count}: offer a narrower \
                 view, or raise the limit with `Format::with_max_tools` if your server has another"
            )));
        }
        let mut budget = Cost::default();
        let define = |spec| {
            self.define(spec, &mut budget, &mut Vec::new()).map_err(
                |Unsupported { path, reason }| {
                    let place = if path.is_empty() {
                        String::new()
                    } else {
                        format!(" at `{path}`,")
                    };
                    let name = ToolSpec::name(spec);
                    refusal(format!(
                        "tool `{name}` cannot be written in the `{self}` format:{place} {reason}"
                    ))
                },
            )
        };
        let tools = specs
            .iter()
            .map(Arc::as_ref)
            .map(define)
            .collect::<Result<Vec<_>, _>>()?;
        let api = self.api();
        Ok(Definitions {
            entries: api.definitions(&tools, self)?.into(),
            tools: tools.len(),
            prompt: api.prompt(&tools),
            stop_sequences: api.features().stop_sequences,
        })
    }

    pub(crate) fn report(&self, specs: &[Arc<ToolSpec>]) -> Report {
        let (mut report, mut budget) = (Report::default(), Cost::default());
        let (features, most) = (self.api().features(), self.profile.max_tools);
        for (index, spec) in specs.iter().enumerate() {
            let mut notes = Vec::new();
            match self.define(spec, &mut budget, &mut notes) {
                Ok(tool) => {
                    if tool.name != spec.name() {
                        notes.push(Note::new(
                            ChangeKind::Renamed,
                            "",
                            format!("sent as `{}`", tool.name),
                        ));
                    }
                    notes.extend(tool.adapted.notes.iter().cloned());
                    if features.examples && tool.examples().len() < spec.examples().len() {
                        let detail = "examples that the adapted schema would refuse";
                        notes.push(Note::new(ChangeKind::Omitted, "", detail));
                    }
                }
                Err(Unsupported { path, reason }) => {
                    notes.push(Note::new(ChangeKind::Refused, &path, reason))
                }
            }
            if spec.examples().len() > 0 && !features.examples {
                notes.push(Note::new(ChangeKind::Omitted, "", "its examples"));
            }
            if spec.is_deferred() && !self.supports_deferral() {
                notes.push(Note::new(ChangeKind::Omitted, "", "deferred loading"));
            }
            if index >= most {
                notes.push(Note::new(
                    ChangeKind::Refused,
                    "",
                    format!("a request may have {most} tools"),
                ));
            }
            notes
                .into_iter()
                .for_each(|note| report.add(spec.name(), note));
        }
        report
    }

    fn define<'a>(
        &self,
        spec: &'a ToolSpec,
        budget: &mut Cost,
        notes: &mut Vec<Note>,
    ) -> Result<Definition<'a>, Unsupported> {
        let provider_fields = self.provider_fields(spec).map_err(|reason| Unsupported {
            path: String::new(),
            reason,
        })?;
        let features = self.api().features();
        let strict = self.profile.strict.and_then(|rules| {
            let affordable = self.adapt(spec, rules).and_then(|adapted| {
                match budget.try_add(adapted.cost, self.strict_limit) {
                    Ok(()) => Ok(adapted),
                    Err(reason) => Err(Unsupported {
                        path: String::new(),
                        reason,
                    }),
                }
            });
            affordable
                .map_err(|unsupported| {
                    notes.push(Note::new(
                        ChangeKind::NotStrict,
                        &unsupported.path,
                        unsupported.reason,
                    ))
                })
                .ok()
        });
        let (adapted, strict) = match strict {
            Some(adapted) => (adapted, true),
            None if features.foreign_schemas_as_written
                && !spec.is_typed()
                && let Some(written) = Adapted::as_written(spec.input_schema()) =>
            {
                (Arc::new(written), false)
            }
            None => (self.adapt(spec, self.profile.rules)?, false),
        };
        let name = match features.real_names {
            true => spec.name().to_owned(),
            false => portable_name(spec.name()).into_owned(),
        };
        let description = match (spec.description(), adapted.remarks.as_str()) {
            (only, "") | ("", only) => only.to_owned(),
            (description, remarks) => format!("{description}\n\n{remarks}"),
        };
        Ok(Definition {
            spec,
            name,
            description,
            adapted,
            strict,
            provider_fields,
        })
    }
}
