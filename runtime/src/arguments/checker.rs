//! Takes a call's text down the fast path, or else through parsing, repair and validation.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::fast::{Plan, Scanner, plans};
use super::options::Options;
use super::path::Step;
use super::quote::clip;
use super::refusal::{Faults, Refusal};
use super::repair::{Envelope, Parsed, Repairer, parse};
use super::repair_kind::Repair;
use super::serde_probe::{
    Aliases, Decode, Parameter, decode_faults, is_too_costly, may_backtrack, takes_any_json,
};
use super::valid::Valid;
use super::validate::{Validator, explain, numbers_survive};
use super::value::{Value, quote};
use crate::json::pointer;
use crate::schema::{Kinds, Rules, Schema, SchemaError};

/// Checks the arguments of one tool.
#[derive(Debug)]
pub(crate) struct Checker {
    rules: Rules,
    plans: Box<[Plan]>,
    parameters: Box<[Parameter]>,
    tool: Option<Box<str>>,
    /// Whether a decoder may take exponential time, once the slow path has had to know.
    may_backtrack: OnceLock<bool>,
}

impl Checker {
    /// For a schema from elsewhere, which is followed as written.
    pub(crate) fn foreign(schema: &Schema) -> Result<Self, SchemaError> {
        Rules::compile(schema, false).map(|rules| Self::new(rules, &[]))
    }

    /// For a `#[tool]`: unknown keys are refused, and numbers must reach their Rust types exactly.
    pub(crate) fn typed(schema: &Schema, parameters: &[Parameter]) -> Result<Self, SchemaError> {
        let mut rules = Rules::compile(schema, true)?;
        // A field may hide a default or a decoder of its own, but a parameter's schema tells all.
        for property in &mut rules.nodes[rules.root].object.properties {
            if parameters
                .iter()
                .any(|it| !it.flatten && it.name == property.name)
            {
                property.drops_forced_null &= property.null_is_meant;
            }
        }
        Ok(Self::new(rules, parameters))
    }

    fn new(rules: Rules, parameters: &[Parameter]) -> Self {
        Self {
            plans: plans(&rules),
            rules,
            parameters: parameters.into(),
            tool: None,
            may_backtrack: OnceLock::new(),
        }
    }

    /// Gives the type that a foreign schema's arguments are decoded to, so that its errors get paths.
    pub(crate) fn decoded_by(self, decode: Decode) -> Self {
        let whole = Parameter {
            name: "",
            aliases: &[],
            flatten: true,
            decode,
        };
        Self {
            parameters: [whole].into(),
            ..self
        }
    }

    /// Gives the tool's name. Without it no envelope that names a tool is opened, as it may be for another.
    pub(crate) fn named(self, tool: &str) -> Self {
        Self {
            tool: Some(tool.into()),
            ..self
        }
    }

    pub(crate) fn check<'a>(&self, text: &'a str, options: &Options) -> Result<Valid<'a>, Refusal> {
        let mut valid = Valid::default();
        self.check_into(text, options, &mut valid).map(|()| valid)
    }

    /// The same, into a default `valid`, which is too large to move cheaply.
    #[inline]
    pub(crate) fn check_into<'a>(
        &self,
        text: &'a str,
        options: &Options,
        valid: &mut Valid<'a>,
    ) -> Result<(), Refusal> {
        if !self.accepts_as_sent(text, options, valid) {
            *valid = self.check_slowly(text, options)?;
        }
        Ok(())
    }

    /// Whether the text is valid with no repair, by the fast path alone. If so, a default `valid` is filled in.
    #[inline]
    pub(crate) fn accepts_as_sent<'a>(
        &self,
        text: &'a str,
        options: &Options,
        valid: &mut Valid<'a>,
    ) -> bool {
        valid.set_text(text);
        text.len() <= options.size_limit() && self.scan(text, options, valid)
    }

    pub(super) fn scan(&self, text: &str, options: &Options, valid: &mut Valid<'_>) -> bool {
        Scanner::accepts(&self.rules, &self.plans, text, options, valid)
    }

    #[cold]
    pub(super) fn check_slowly<'a>(
        &self,
        text: &'a str,
        options: &Options,
    ) -> Result<Valid<'a>, Refusal> {
        if text.len() > options.size_limit() {
            let (size, limit) = (text.len(), options.size_limit());
            return Err(Refusal::limit(format!(
                "the arguments are {size} bytes long, and the limit is {limit}"
            )));
        }
        let mut faults = Faults::new(options);
        let validator = Validator::new(&self.rules, options.null_is_absent);
        let Parsed {
            value: sent,
            mut repairs,
        } = parse(text, options.repair, options.depth_limit(), &mut faults)
            .map_err(|error| error.refusal(text, options))?;

        let mut value = sent.clone();
        if options.repair {
            let envelope = Envelope {
                validator: &validator,
                parameters: &self.parameters,
                tool: self.tool.as_deref(),
                options,
            };
            value = envelope.open(value, &mut repairs, &mut faults)?;
        }
        if value.kind() != Kinds::OBJECT {
            let sent = quote(&value, options.max_quoted);
            return Err(Refusal::malformed(format!(
                "expected a JSON object with the arguments, got {sent}"
            )));
        }
        let may_backtrack = !self.parameters.is_empty()
            && *self
                .may_backtrack
                .get_or_init(|| may_backtrack(&self.rules));
        let aliases = Aliases::new(&validator, &self.parameters, may_backtrack, text.len());
        value = Repairer::new(&validator, &aliases, options, text.len()).repair_arguments(&value);

        let accepted = value.kind() == Kinds::OBJECT && validator.accepts(self.rules.root, &value);
        if !accepted {
            explain(&validator, &value, &mut faults);
        }
        if validator.is_overwhelmed() {
            return Err(Refusal::limit(
                "the arguments are nested too deeply for this tool's schema".to_owned(),
            ));
        }
        if value.depth() > options.depth_limit() {
            return Err(Refusal::too_deep(options));
        }
        self.delegated_faults(&value, &mut faults);
        if !accepted {
            if faults.is_empty() {
                faults.add(&[], || {
                    "the arguments do not match the tool's schema".to_owned()
                });
            }
            aliases.add_mismatches(&mut faults);
            if !may_backtrack {
                decode_faults(&validator, &self.parameters, &value, &mut faults);
            }
        }
        faults.finish()?;
        if may_backtrack
            && is_too_costly(&validator, &value, options)
            && (self.rules.typed || !takes_any_json(&self.parameters, &value))
        {
            return Err(Refusal::limit(
                "the arguments are nested too deeply to be decoded in time; send fewer levels"
                    .to_owned(),
            ));
        }

        let mut repairs: Vec<_> = repairs
            .into_iter()
            .map(|kind| Repair::new(kind, String::new(), String::new()))
            .collect();
        value.list_repairs(&mut Vec::new(), options.max_quoted, &mut repairs);
        let text = if repairs.is_empty() && value.is(&sent) {
            Cow::Borrowed(text)
        } else {
            Cow::Owned(value.text())
        };
        Ok(Valid::new(text, repairs))
    }

    /// Decodes each typed parameter without running the tool, and words what the types object to.
    pub(crate) fn check_types(&self, valid: &Valid<'_>, options: &Options) -> Result<(), Refusal> {
        let decodes = |parameter: &Parameter| {
            if !parameter.flatten {
                return valid
                    .get(parameter.name)
                    .is_none_or(|text| (parameter.decode)(text).is_ok());
            }
            let named: Vec<_> = self
                .parameters
                .iter()
                .filter(|it| !it.flatten)
                .map(|it| it.name)
                .collect();
            (parameter.decode)(&valid.without(&named)).is_ok()
        };
        if self.parameters.iter().all(decodes) {
            return Ok(());
        }
        let mut faults = Faults::new(options);
        let parsed = parse(valid.text(), false, options.depth_limit(), &mut faults)
            .map_err(|error| error.refusal(valid.text(), options))?;
        decode_faults(
            &Validator::new(&self.rules, false),
            &self.parameters,
            &parsed.value,
            &mut faults,
        );
        if faults.is_empty() {
            faults.add(&[], || {
                "the arguments do not fit the tool's parameters".to_owned()
            });
        }
        faults.finish()
    }

    fn delegated_faults(&self, value: &Value, faults: &mut Faults) {
        let Some(delegate) = &self.rules.delegate else {
            return;
        };
        // The delegate sees a `serde_json::Value`, which must be the value that was sent.
        if !numbers_survive(value) {
            return faults.add(&[], || {
                "expected only numbers within the range and precision of a float".to_owned()
            });
        }
        for (pointer, problem) in delegate.faults(&value.to_json().to_value(), faults.room() + 1) {
            let (mut path, mut part) = (Vec::new(), value);
            for name in pointer.split('/').skip(1) {
                let step = match name.parse() {
                    Ok(index) if part.kind() == Kinds::ARRAY => Step::Index(index),
                    _ => Step::Key(pointer::unescape(name).into()),
                };
                part = part.child(&step).unwrap_or(part);
                path.push(step);
            }
            let limit = faults.max_quoted;
            faults.add(&path, || {
                format!("{}; got {}", clip(&problem, 200), quote(part, limit))
            });
        }
    }
}
