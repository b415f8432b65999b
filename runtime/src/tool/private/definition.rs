//! The constant table that the attributes write for a tool, and the spec that is made from it.

use std::any::TypeId;
use std::time::Duration;

use super::docs::Docs;
use super::input_schema;
use super::parameter::Parameter;
use super::probe::DeriveSchema;
use super::run::Run;
use crate::tool::spec::Origin;
use crate::tool::{Name, ToolSpec};

/// One tool. `R` is its receiver: an `Arc` for a method, and `()` for a free function.
pub struct Definition<R: 'static> {
    pub name: &'static str,
    /// The value of each `#[doc]` attribute.
    pub docs: &'static [&'static str],
    /// Module, function, file and line.
    pub origin: (&'static str, &'static str, &'static str, u32),
    pub settings: &'static [Setting],
    pub parameters: &'static [Parameter],
    /// The first that is present derives the output's schema.
    pub output: &'static [DeriveSchema],
    pub run: Run<R>,
}

#[derive(Clone, Copy)]
pub enum Setting {
    Alias(&'static str),
    Title(&'static str),
    Description(&'static str),
    Tag(&'static str),
    Example(&'static str),
    ReadOnly,
    Idempotent,
    Destructive,
    External,
    Pinned,
    Sequential,
    Background,
    Confirm,
    Question(&'static str),
    Grant(&'static str),
    Concurrency(usize),
    Attempts(u32),
    /// Seconds and nanoseconds.
    Timeout(u64, u32),
    NoTimeout,
    /// Whatever depends on a type or a constant of the user's.
    With(fn(ToolSpec) -> ToolSpec),
    /// The function reads its context, or a value that may be missing.
    Context,
    Value(fn(ToolSpec) -> ToolSpec),
    State(fn() -> (TypeId, &'static str)),
}

impl<R: Clone + Send + Sync> Definition<R> {
    pub(super) fn spec(&'static self, receiver: &R) -> ToolSpec {
        let mut spec = describe(self.name, self.docs, self.parameters, self.settings);
        let (module, function, file, line) = self.origin;
        spec.signature.origin = Some(Origin {
            module,
            function,
            file,
            line,
        });
        if let Some(derive) = self.output.iter().find_map(|derive| *derive) {
            spec.description.derive_output_schema = derive;
        }
        if let Run::Staged(steps, _) = self.run {
            for step in steps {
                spec = step.add_to(spec, receiver.clone());
            }
        }
        spec
    }

    pub(super) fn uses_context(&self) -> bool {
        let is_injected = |setting| {
            matches!(
                setting,
                &Setting::Context | &Setting::State(_) | &Setting::Value(_)
            )
        };
        !matches!(self.run, Run::Async(_)) || self.settings.iter().any(is_injected)
    }
}

fn describe(
    name: &'static str,
    docs: &[&str],
    parameters: &'static [Parameter],
    settings: &[Setting],
) -> ToolSpec {
    let docs = Docs::read(docs);
    let (schema, mut signature) = input_schema::derive(parameters, &docs);
    for setting in settings {
        if let Setting::State(id) = setting {
            signature.state.push(id());
        }
    }
    let mut spec = ToolSpec::new("", docs.description, schema);
    spec.description.name = Name::Static(name);
    spec.signature = signature;
    spec.signature.is_typed = true;
    settings.iter().copied().fold(spec, apply)
}

fn apply(spec: ToolSpec, setting: Setting) -> ToolSpec {
    match setting {
        Setting::Alias(alias) => spec.with_alias(alias),
        Setting::Title(title) => spec.with_title(title),
        Setting::Description(text) => spec.with_description(text),
        Setting::Tag(tag) => spec.with_tag(tag),
        Setting::Example(arguments) => spec.with_example(arguments),
        Setting::ReadOnly => spec.with_read_only(true),
        Setting::Idempotent => spec.with_idempotent(true),
        Setting::Destructive => spec.with_destructive(true),
        Setting::External => spec.with_external(true),
        Setting::Pinned => spec.with_pinned(true),
        Setting::Sequential => spec.with_sequential(true),
        Setting::Background => spec.with_background(true),
        Setting::Confirm => spec.with_confirmation(true),
        Setting::Question(template) => spec.with_question(template),
        Setting::Grant(scope) => spec.with_grant(scope),
        Setting::Concurrency(calls) => spec.with_concurrency(calls),
        Setting::Attempts(attempts) => spec.with_attempts(attempts),
        Setting::Timeout(seconds, nanoseconds) => {
            spec.with_timeout(Duration::new(seconds, nanoseconds))
        }
        Setting::NoTimeout => spec.with_timeout(None),
        Setting::With(change) | Setting::Value(change) => change(spec),
        Setting::Context | Setting::State(_) => spec,
    }
}
