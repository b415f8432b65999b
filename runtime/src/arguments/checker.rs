use std::borrow::Cow;
use std::panic::catch_unwind;

use super::decode::decode_faults;
use super::envelope::Envelope;
use super::explain::explain;
use super::judge::{Judge, numbers_survive};
use super::mend::Mender;
use super::parse::{Parsed, SyntaxError, parse};
use super::path::{Step, render};
use super::plan::{Plan, plans};
use super::refusal::{Faults, Refusal};
use super::repair::Repair;
use super::scan::Scanner;
use super::valid::Valid;
use super::value::Value;
use super::wording::{clip, quote};
use crate::schema::{Kinds, Rules, Schema, SchemaError};

/// Decodes a Rust type, and drops the value.
pub(crate) type Decode = fn(&str) -> Result<(), serde_json::Error>;

/// A parameter of a `#[tool]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// Its struct's properties are merged into the root, and it is decoded from what the others leave.
    pub(crate) flatten: bool,
    pub(crate) decode: Decode,
}

impl Parameter {
    /// What the type has against `text`. A decoder that panics has nothing to tell the model.
    pub(super) fn objection(&self, text: &str) -> Option<serde_json::Error> {
        catch_unwind(|| (self.decode)(text)).ok()?.err()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) repair: bool,
    /// The call came through a strict format, in which a model can leave nothing out.
    pub(crate) null_is_absent: bool,
    pub(crate) max_bytes: usize,
    pub(crate) max_depth: usize,
    pub(crate) max_faults: usize,
    pub(crate) max_quoted: usize,
}

impl Options {
    /// serde_json decodes nothing deeper, whatever the setting.
    pub(super) fn depth_limit(&self) -> usize {
        self.max_depth.min(127)
    }

    /// Leaves room within 32-bit offsets for text that grows sixfold by escaping.
    fn size_limit(&self) -> usize {
        self.max_bytes.min(512 << 20)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            repair: true,
            null_is_absent: false,
            max_bytes: 4 << 20,
            max_depth: 64,
            max_faults: 20,
            max_quoted: 80,
        }
    }
}

/// Checks the arguments of one tool.
#[derive(Debug)]
pub(crate) struct Checker {
    rules: Rules,
    plans: Box<[Plan]>,
    parameters: Box<[Parameter]>,
    tool: Option<Box<str>>,
}

impl Checker {
    /// For a schema from elsewhere, which is followed as written.
    pub(crate) fn foreign(schema: &Schema) -> Result<Self, SchemaError> {
        Rules::compile(schema, false).map(|rules| Self::new(rules, &[]))
    }

    /// For a `#[tool]`: unknown keys are refused, and numbers must reach their Rust types exactly.
    pub(crate) fn typed(schema: &Schema, parameters: &[Parameter]) -> Result<Self, SchemaError> {
        Rules::compile(schema, true).map(|rules| Self::new(rules, parameters))
    }

    fn new(rules: Rules, parameters: &[Parameter]) -> Self {
        Self {
            plans: plans(&rules),
            rules,
            parameters: parameters.into(),
            tool: None,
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
        valid.set_text(text);
        if text.len() > options.size_limit() || !self.scan(text, options, valid) {
            *valid = self.check_slowly(text, options)?;
        }
        Ok(())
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
        let mut judge = Judge::new(&self.rules, options.null_is_absent);
        let Parsed {
            value: sent,
            mut repairs,
        } = parse(text, options.repair, options.depth_limit(), &mut faults)
            .map_err(|error| syntax_refusal(&error, text, options))?;

        let mut value = sent.clone();
        if options.repair {
            let mut envelope = Envelope {
                judge: &mut judge,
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
        value =
            Mender::new(&mut judge, &self.parameters, options, text.len()).mend_arguments(&value);

        let accepted = value.kind() == Kinds::OBJECT && judge.accepts(self.rules.root, &value);
        if !accepted {
            explain(&mut judge, &value, &mut faults);
        }
        if judge.overwhelmed {
            return Err(Refusal::limit(
                "the arguments are nested too deeply for this tool's schema".to_owned(),
            ));
        }
        if value.depth() > options.depth_limit() {
            return Err(Refusal::too_deep(options));
        }
        self.delegated_faults(&value, &mut faults);
        if !accepted {
            if faults.places().is_empty() {
                faults.add(&[], || {
                    "the arguments do not match the tool's schema".to_owned()
                });
            }
            decode_faults(&mut judge, &self.parameters, &value, &mut faults);
        }
        faults.finish()?;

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
            .map_err(|error| syntax_refusal(&error, valid.text(), options))?;
        decode_faults(
            &mut Judge::new(&self.rules, false),
            &self.parameters,
            &parsed.value,
            &mut faults,
        );
        if faults.places().is_empty() {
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
        // The delegate judges a `serde_json::Value`, which must be the value that was sent.
        if !numbers_survive(value) {
            return faults.add(&[], || {
                "expected only numbers within the range and precision of a float".to_owned()
            });
        }
        for (pointer, problem) in delegate.faults(&value.to_json().to_value(), faults.room() + 1) {
            let (mut path, mut place) = (Vec::new(), value);
            for name in pointer.split('/').skip(1) {
                let step = match name.parse() {
                    Ok(index) if place.kind() == Kinds::ARRAY => Step::Index(index),
                    _ => Step::Key(name.replace("~1", "/").replace("~0", "~").into()),
                };
                place = place.child(&step).unwrap_or(place);
                path.push(step);
            }
            let limit = faults.max_quoted;
            faults.add(&path, || {
                format!("{}; got {}", clip(&problem, 200), quote(place, limit))
            });
        }
    }
}

/// Sloppy JSON as valid JSON, if it has one reading.
pub(crate) fn with_syntax_repaired(text: &str) -> Option<String> {
    let options = Options::default();
    let mut faults = Faults::new(&options);
    let text = Some(text).filter(|text| text.len() <= options.size_limit())?;
    let parsed = parse(text, true, options.depth_limit(), &mut faults).ok()?;
    faults.finish().ok().map(|()| parsed.value.text())
}

pub(super) fn syntax_refusal(error: &SyntaxError, text: &str, options: &Options) -> Refusal {
    match *error {
        SyntaxError::TooDeep => Refusal::too_deep(options),
        SyntaxError::CutOff if text.trim().is_empty() => {
            Refusal::malformed("expected a JSON object with the arguments, got no text".to_owned())
        }
        SyntaxError::CutOff => {
            let start = text
                .char_indices()
                .rev()
                .take(options.max_quoted / 2)
                .last()
                .map_or(text.len(), |(at, _)| at);
            let tail = clip(&text[start..], options.max_quoted);
            Refusal::malformed(format!(
                "the JSON is cut off after `{tail}`; send the whole call again"
            ))
        }
        SyntaxError::At(at, problem, ref path) => {
            let place = clip(&text[at..], options.max_quoted / 2);
            let problem = format!("not valid JSON at byte {at}, `{place}`: {problem}");
            Refusal::malformed_at(render(path, options.max_quoted), problem)
        }
    }
}
