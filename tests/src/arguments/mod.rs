//! What becomes of a call's argument text: passed on, repaired or refused.

mod aliases;
mod corpus;
mod decoders;
mod foreign;
pub(crate) mod generate;
mod limits;
mod markup;
mod names;
mod nulls;
mod patch;
mod properties;
#[cfg(feature = "jsonschema")]
mod reference;
mod syntax;
mod typed;

use std::pin::pin;

use serde_json::Value;
use serde_json::value::RawValue;
use tooldef::{DynamicTool, Limits, RepairKind, Schema, Tool, ToolCall, ToolManager, ToolResult};

/// One tool, with repair on and with repair off.
struct Bench {
    name: String,
    lenient: ToolManager,
    exact: ToolManager,
}

impl Bench {
    fn new<T: Tool>(tool: impl Fn() -> T) -> Self {
        Self::limited(tool, Limits::new().result_bytes(usize::MAX))
    }

    fn limited<T: Tool>(tool: impl Fn() -> T, limits: Limits) -> Self {
        let build = |repair| {
            ToolManager::builder()
                .tool(tool())
                .limits(limits.clone())
                .repair(repair)
                .build()
                .unwrap()
        };
        let (lenient, exact) = (build(true), build(false));
        Self {
            name: lenient.list()[0].name().to_owned(),
            lenient,
            exact,
        }
    }

    /// A tool with this schema that answers with the very text it was given.
    fn foreign(schema: impl Into<Schema>) -> Self {
        let schema = schema.into();
        Self::new(|| echo(schema.clone()).unwrap())
    }

    /// The same, for one required argument `v` with this schema.
    fn value(schema: Value) -> Self {
        Self::foreign(
            serde_json::json!({"type": "object", "properties": {"v": schema}, "required": ["v"]}),
        )
    }

    fn call(&self, text: &str) -> ToolResult {
        block_on(self.lenient.call(&self.name, text))
    }

    fn call_exactly(&self, text: &str) -> ToolResult {
        block_on(self.exact.call(&self.name, text))
    }

    /// Calls as a strict format does, with repair off.
    fn call_strictly(&self, text: &str) -> ToolResult {
        let call = ToolCall::new(&self.name, text).with_null_as_absent(true);
        block_on(self.exact.call_batch([call])).remove(0)
    }

    /// The tool answers `expected` with repair on and off, and nothing counts as a repair.
    #[track_caller]
    fn accepts(&self, text: &str, expected: &str) {
        for result in [self.call(text), self.call_exactly(text)] {
            assert_eq!(
                (result.text(), result.repairs()),
                (expected, &[][..]),
                "{text}"
            );
        }
    }

    /// The tool answers `expected` after a repair of this kind, and refuses with repair off.
    #[track_caller]
    fn repairs(&self, text: &str, kind: RepairKind, expected: &str) {
        let result = self.call(text);
        assert_eq!(result.text(), expected, "{text}");
        assert!(
            result.repairs().iter().any(|repair| repair.kind() == kind),
            "{text}: {:?}",
            result.repairs()
        );
        assert!(self.call_exactly(text).is_error(), "{text}");
    }

    /// The faults of a call that is refused with repair on and off.
    #[track_caller]
    fn faults(&self, text: &str) -> Vec<String> {
        let result = self.call(text);
        assert!(
            result.is_error() && self.call_exactly(text).is_error(),
            "{text} gave {}",
            result.text()
        );
        let faults = result.error().unwrap().faults();
        assert!(!faults.is_empty(), "{}", result.text());
        faults.iter().map(ToString::to_string).collect()
    }

    /// The call is refused with one fault, which holds `words`.
    #[track_caller]
    fn refuses(&self, text: &str, words: &str) {
        let faults = self.faults(text);
        assert!(
            faults.len() == 1 && faults[0].contains(words),
            "{text}: {faults:?}"
        );
    }
}

fn echo(schema: impl Into<Schema>) -> Result<DynamicTool, tooldef::SchemaError> {
    DynamicTool::new(
        "echo",
        "Echo.",
        schema,
        |text: Box<RawValue>, _| async move { Ok(text.get().to_owned()) },
    )
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    }
    RUNTIME.with(|runtime| runtime.block_on(pin!(future)))
}
