//! The constant table that the attributes write for a tool, and the spec that is made from it.

use std::any::TypeId;
use std::time::Duration;

use super::argument::Type;
use super::docs::Docs;
use super::input_schema;
use super::output::Outcome;
use super::probe::DeriveSchema;
use crate::tool::spec::Origin;
use crate::tool::{Arguments, Context, Label, ToolError, ToolFuture, ToolSpec};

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

pub enum Run<R> {
    /// Pinned here and not by each tool, which would be one more function to compile for each.
    Async(
        for<'a> fn(
            &'a R,
            Arguments<'a>,
            &'a Context,
        ) -> Box<dyn Future<Output = Outcome> + Send + 'a>,
    ),
    /// Decodes the arguments, and gives the work for the blocking pool.
    Blocking(fn(Arguments<'_>) -> Result<Job<R>, ToolError>),
}

type Job<R> = Box<dyn FnOnce(&R, &Context) -> Outcome + Send>;

impl<R> Run<R> {
    /// Stands in beside a compile error, so that uses of the tool add no errors of their own.
    pub const BROKEN: Self = Self::Blocking(|_| Err(ToolError::new("The tool did not compile.")));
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
    Context,
    State(fn() -> (TypeId, &'static str)),
}

/// A parameter that the model fills in.
pub struct Parameter {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub ty: &'static Type,
    pub rules: &'static [Rule],
}

#[derive(Clone, Copy)]
pub enum Rule {
    /// The name in the signature, when the model uses another.
    RustName(&'static str),
    Aliases(&'static [&'static str]),
    Flatten,
    Min(Limit),
    Max(Limit),
    MinLength(usize),
    MaxLength(usize),
    Pattern(&'static str),
    ConstantDefault(fn() -> Option<String>),
    TypeDefault(fn() -> Option<String>),
    ComputedDefault(fn() -> Option<String>),
}

/// A number, as JSON text.
#[derive(Clone, Copy)]
pub enum Limit {
    Literal(&'static str),
    Constant(fn() -> String),
}

impl<R> Definition<R> {
    pub(super) fn spec(&self) -> ToolSpec {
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
        spec
    }

    pub(super) fn uses_context(&self) -> bool {
        let is_injected = |setting| matches!(setting, &Setting::Context | &Setting::State(_));
        matches!(self.run, Run::Blocking(_)) || self.settings.iter().any(is_injected)
    }
}

impl<R: Clone + Send + Sync> Definition<R> {
    #[inline]
    pub(super) fn start<'a>(
        &self,
        receiver: &'a R,
        arguments: Arguments<'a>,
        ctx: &'a Context,
    ) -> ToolFuture<'a> {
        match self.run {
            Run::Async(run) => Box::into_pin(run(receiver, arguments, ctx)),
            Run::Blocking(decode) => Box::pin(async move {
                let (job, receiver) = (decode(arguments)?, receiver.clone());
                ctx.blocking(move |ctx| job(&receiver, ctx)).await?
            }),
        }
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
    spec.description.name = Label::Static(name);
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
        Setting::Confirm => spec.with_confirmation(true),
        Setting::Question(template) => spec.with_question(template),
        Setting::Grant(scope) => spec.with_grant(scope),
        Setting::Concurrency(calls) => spec.with_concurrency(calls),
        Setting::Attempts(attempts) => spec.with_attempts(attempts),
        Setting::Timeout(seconds, nanoseconds) => {
            spec.with_timeout(Duration::new(seconds, nanoseconds))
        }
        Setting::NoTimeout => spec.with_timeout(None),
        Setting::With(change) => change(spec),
        Setting::Context | Setting::State(_) => spec,
    }
}
