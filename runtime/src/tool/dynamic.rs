//! A tool that is made from a closure at run time.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::json;

use super::any::Run;
use super::{AnyTool, Arguments, Context, Tool, ToolError, ToolFuture, ToolOutput, ToolSpec};
use crate::arguments::decode_exactly;
use crate::schema::{Schema, SchemaError};

/// A tool made at run time from a closure and a JSON Schema.
///
/// The schema is followed as written: unknown keys pass unless it forbids them, and its defaults
/// are not filled in.
///
/// ```
/// use tooldef::DynamicTool;
/// use tooldef::serde_json::{Value, json};
///
/// let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
/// let is_even = DynamicTool::new("is_even", "Whether a number is even.", schema, |arguments: Value, _ctx| async move {
///     Ok(json!({"even": arguments["n"].as_i64().is_some_and(|n| n % 2 == 0)}))
/// })?;
/// # Ok::<(), tooldef::SchemaError>(())
/// ```
#[derive(Clone, Debug)]
pub struct DynamicTool(AnyTool);

impl DynamicTool {
    /// A tool that runs `run` on arguments that passed `schema`.
    ///
    /// The closure takes any type that the arguments decode to: a `Value`, a struct of your own, or
    /// a `Box<RawValue>` to keep every digit. It returns a `Value`, a `String` or a [`ToolOutput`].
    ///
    /// # Errors
    ///
    /// If the schema is malformed, or asserts something that cannot be enforced.
    pub fn new<A, O, Fut>(
        name: impl AsRef<str>,
        description: impl Into<String>,
        schema: impl Into<Schema>,
        run: impl Fn(A, Context) -> Fut + Send + Sync + 'static,
    ) -> Result<Self, SchemaError>
    where
        A: DeserializeOwned,
        O: Into<ToolOutput>,
        Fut: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        let mut spec = ToolSpec::new(name, description, schema);
        spec.signature.decode = Some(|text| decode_exactly::<A>(text).map(drop));
        spec.checker()?;
        Ok(Self::from_closure(spec, move |arguments, ctx| {
            Ok(run(arguments.parse()?, ctx))
        }))
    }

    /// A tool from text to text. The model sees one required string parameter, `input`.
    pub fn text<Fut>(
        name: impl AsRef<str>,
        description: impl Into<String>,
        run: impl Fn(String, Context) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<String, ToolError>> + Send + 'static,
    {
        let schema = json!({
            "additionalProperties": false,
            "properties": {"input": {"type": "string"}},
            "required": ["input"],
            "type": "object",
        });
        Self::from_closure(
            ToolSpec::new(name, description, schema),
            move |arguments, ctx| Ok(run(arguments.field("input")?, ctx)),
        )
    }

    /// The same tool under a changed spec: flags, a timeout, tags and so on.
    #[must_use]
    pub fn map_spec(self, change: impl FnOnce(ToolSpec) -> ToolSpec) -> Self {
        Self(self.0.map_spec(change))
    }

    pub(crate) fn from_closure<O, Fut>(
        spec: ToolSpec,
        start: impl Fn(Arguments<'_>, Context) -> Result<Fut, ToolError> + Send + Sync + 'static,
    ) -> Self
    where
        O: Into<ToolOutput>,
        Fut: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        let start = Closure(Box::new(move |arguments, ctx| {
            let started = start(arguments, ctx);
            Box::pin(async move { started?.await.map(Into::into) })
        }));
        Self(AnyTool::from_object(spec, Arc::new(start), true))
    }
}

type Start = dyn Fn(Arguments<'_>, Context) -> ToolFuture<'static> + Send + Sync;

struct Closure(Box<Start>);

impl Run for Closure {
    fn run<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a Context) -> ToolFuture<'a> {
        (self.0)(arguments, ctx.clone())
    }
}

impl Tool for DynamicTool {
    fn spec(&self) -> ToolSpec {
        self.0.spec()
    }

    async fn call(&self, arguments: Arguments<'_>, ctx: &Context) -> Result<ToolOutput, ToolError> {
        self.0.start(arguments, ctx).await
    }

    fn into_any(self) -> AnyTool {
        self.0
    }
}
