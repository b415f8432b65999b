//! Any text as arguments, with serde_json as the judge of what is JSON and what it means.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tooldef::{DynamicTool, ErrorKind, Schema, ToolManager, ToolResult, tool};

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Record {
    id: Option<u64>,
    name: Option<String>,
    #[serde(default)]
    tags: BTreeSet<String>,
    max_ratio: Option<f32>,
    shape: Option<Shape>,
    pair: Option<(i8, bool)>,
    #[serde(default)]
    counts: BTreeMap<String, u8>,
    next: Option<Box<Record>>,
    #[serde(default)]
    extra: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[expect(dead_code)]
enum Shape {
    Dot,
    Circle {
        #[serde(alias = "r")]
        radius: f64,
    },
}

/// Takes Rust types.
#[tool(register = false)]
async fn typed(#[arg(flatten)] record: Record) -> String {
    format!("{:?}", record.id)
}

struct Tools {
    runtime: Runtime,
    lenient: ToolManager,
    exact: ToolManager,
}

impl Tools {
    fn new() -> Self {
        let echo = |name: &str, schema: Schema| {
            let run = |text: Box<RawValue>, _| async move { Ok(text.get().to_owned()) };
            DynamicTool::new(name, "Echo.", schema, run).unwrap()
        };
        let build = |repair| {
            ToolManager::builder()
                .tool(TypedTool)
                .tool(echo("open", json!({"type": "object"}).into()))
                .tool(echo("foreign", schema_for!(Record).into()))
                .repair(repair)
                .build()
                .unwrap()
        };
        Self {
            runtime: Builder::new_current_thread().enable_time().build().unwrap(),
            lenient: build(true),
            exact: build(false),
        }
    }

    /// The result, if the tool ran.
    fn run(&self, manager: &ToolManager, name: &str, text: &str) -> Option<ToolResult> {
        let result = self.runtime.block_on(manager.call(name, text));
        let Some(kind) = result.error_kind() else {
            return Some(result);
        };
        let is_refusal = matches!(kind, ErrorKind::InvalidArguments | ErrorKind::LimitExceeded);
        assert!(is_refusal, "{}", result.text());
        None
    }

    fn check(&self, text: &str) {
        let reference = serde_json::from_str::<Value>(text);
        for name in ["typed", "open", "foreign"] {
            let lenient = self.run(&self.lenient, name, text);
            let exact = self.run(&self.exact, name, text);
            match (lenient, exact) {
                (None, None) => {}
                (None, Some(_)) => panic!("repair made {name} refuse a valid call"),
                (Some(lenient), Some(exact)) => {
                    assert_eq!((lenient.text(), lenient.repairs()), (exact.text(), &[][..]));
                    assert!(serde_json::from_str::<&RawValue>(text).is_ok());
                    assert!(name == "typed" || exact.text() == text.trim());
                }
                (Some(repaired), None) => {
                    assert!(!repaired.repairs().is_empty());
                    if name != "typed" {
                        assert!(self.run(&self.exact, name, repaired.text()).is_some());
                    }
                }
            }
        }
        // The tokenizer reads JSON as serde_json does; the mark in front makes it write the value anew.
        if let Ok(expected @ Value::Object(_)) = reference
            && let Some(result) = self.run(&self.lenient, "open", &format!("\u{feff}{text}"))
        {
            assert_eq!(result.text().parse::<Value>().unwrap(), expected);
        }
    }
}

thread_local! {
    static TOOLS: Tools = Tools::new();
}

libfuzzer_sys::fuzz_target!(|text: &str| TOOLS.with(|tools| tools.check(text)));
