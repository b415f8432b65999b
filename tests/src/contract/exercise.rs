//! `testing::exercise`.
#![allow(dead_code, reason = "the types are here for their decoders")]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use tooldef::testing::{FindingKind, exercise};
use tooldef::{Context, DynamicTool, Tool, ToolManager, tool};

use super::manager;

/// serde buffers what it flattens, and then cannot read a key as a number.
#[derive(Deserialize, JsonSchema)]
struct Rack {
    #[serde(flatten)]
    slots: Slots,
}

#[derive(Deserialize, JsonSchema)]
struct Slots {
    slots: BTreeMap<u16, String>,
}

/// Its schema has names, and its decoder wants numbers.
#[derive(JsonSchema)]
enum Speed {
    Slow,
}

impl<'de> Deserialize<'de> for Speed {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        u8::deserialize(from).map(|_| Self::Slow)
    }
}

/// With a decoder of its own, an `Option` is no longer optional, and the schema says so.
#[derive(Deserialize, JsonSchema)]
struct Window {
    #[serde(deserialize_with = "Option::deserialize")]
    start: Option<u32>,
}

/// A tool that takes this type, and must not run.
macro_rules! taking {
    ($ty:ty) => {{
        /// Act.
        #[tool(register = false)]
        async fn act(p: $ty) {
            _ = p;
            panic!("only a read-only tool may run");
        }
        manager(ActTool)
    }};
}

#[tokio::test]
async fn a_decoder_that_refuses_what_its_schema_admits_is_found() {
    for tools in [taking!(Rack), taking!(Option<Vec<Speed>>)] {
        let findings = exercise(&tools).await;
        assert!(
            !findings.is_empty() && findings.iter().all(|it| it.kind() == FindingKind::Refused),
            "{findings}"
        );
        let arguments = findings[0].arguments();
        assert_eq!(
            tools.call("act", arguments).await.status(),
            tooldef::Status::NotRun
        );
        assert!(
            findings[0]
                .to_string()
                .ends_with(&format!("\ntools.call(\"act\", r#\"{arguments}\"#).await;"))
        );
    }
}

#[tokio::test]
async fn sound_types_give_no_findings() {
    let findings = exercise(&crate::format::awkward::tools()).await;
    // Under serde_json's `arbitrary_precision`, a tagged enum really cannot hold a fraction.
    let fraction = "1.50".parse::<Value>().unwrap().to_string();
    if fraction == "1.5" {
        findings.assert_none();
    } else {
        let is_that = |arguments: &str| arguments.contains("radius");
        assert!(
            !findings.is_empty() && findings.iter().all(|it| is_that(it.arguments())),
            "{findings}"
        );
    }
    assert!(findings.calls() > 100);
    exercise(&taking!((
        std::net::IpAddr,
        char,
        BTreeSet<i128>,
        [f32; 3],
        std::time::Duration,
        Window
    )))
    .await
    .assert_none();
}

#[tokio::test]
async fn bounds_variants_absences_and_awkward_text_are_tried_the_same_way_for_a_seed() {
    let schema = json!({"type": "object", "required": ["code"], "properties": {
        "code": {"type": "string", "pattern": "^[A-Z]{3}-\\d+$"},
        "n": {"type": "integer", "minimum": 3, "maximum": 9},
        "unit": {"enum": ["m", "ft"]},
        "note": {"type": "string"},
    }});
    let tried = async |seed| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let run = move |arguments: Value, _| {
            record.lock().unwrap().push(arguments);
            async { Ok("done") }
        };
        let tool = DynamicTool::new("act", "Act.", &schema, run)
            .unwrap()
            .map_spec(|it| it.with_read_only(true));
        exercise(&manager(tool)).seed(seed).await.assert_none();
        seen.lock().unwrap().clone()
    };
    let calls = tried(1).await;
    for (key, value) in [
        ("n", json!(3)),
        ("n", json!(9)),
        ("unit", json!("m")),
        ("unit", json!("ft")),
        ("note", json!("")),
    ] {
        assert!(
            calls.iter().any(|call| call[key] == value),
            "{key}: {value}"
        );
        assert!(
            calls
                .iter()
                .any(|call| call.get(key).is_none() && call.as_object().unwrap().len() == 3)
        );
    }
    assert!(
        calls[0].as_object().unwrap().len() == 1
            && calls == tried(1).await
            && calls != tried(2).await
    );
}

#[derive(Serialize, JsonSchema)]
struct Mean {
    value: f64,
}

/// Average.
#[tool(register = false, read_only)]
async fn mean(numbers: Vec<u8>) -> Mean {
    Mean {
        value: numbers.iter().map(|&it| f64::from(it)).sum::<f64>() / numbers.len() as f64,
    }
}

/// The first letter.
#[tool(register = false, read_only)]
async fn initial(name: String) -> String {
    name.get(..1)
        .map_or_else(|| panic!("no initial"), str::to_owned)
}

#[tokio::test]
async fn a_read_only_tool_is_run_for_panics_and_wrong_output() {
    let findings = exercise(
        &ToolManager::builder()
            .tool(InitialTool)
            .tool(MeanTool)
            .build()
            .unwrap(),
    )
    .await;
    let found: Vec<_> = findings
        .iter()
        .map(|it| (it.tool(), it.kind(), it.arguments()))
        .collect();
    assert_eq!(
        found,
        [
            ("initial", FindingKind::Panicked, r#"{"name":""}"#),
            ("mean", FindingKind::WrongOutput, r#"{"numbers":[]}"#)
        ],
        "{findings}"
    );
}

#[tokio::test]
async fn no_other_tool_runs_even_through_one_that_is_read_only() {
    let ran = Arc::new(Mutex::new(BTreeSet::new()));
    let tool = |name: &'static str| {
        let ran = ran.clone();
        DynamicTool::text(name, "A tool.", move |_, ctx: Context| {
            let is_first = ran.lock().unwrap().insert(name);
            async move {
                if is_first {
                    _ = ctx.call("pay", r#"{"input":""}"#).await;
                }
                Ok(String::new())
            }
        })
    };
    let look = tool("look")
        .into_any()
        .map_spec(|it| it.with_read_only(true));
    exercise(
        &ToolManager::builder()
            .tool(look)
            .tool(tool("pay"))
            .build()
            .unwrap(),
    )
    .await
    .assert_none();
    assert_eq!(*ran.lock().unwrap(), BTreeSet::from(["look"]));
}

#[tokio::test]
async fn what_could_not_be_tried_is_said() {
    let hidden = InitialTool
        .into_any()
        .map_spec(|it| it.with_visible_if(|ctx| ctx.caller().is_some()));
    let tools = manager(hidden);
    assert_eq!(exercise(&tools).await[0].kind(), FindingKind::Untried);
    assert_eq!(
        exercise(&tools)
            .map_conversation(|it| it.with_caller("ada"))
            .await[0]
            .kind(),
        FindingKind::Panicked
    );

    let impossible = manager(super::echo(
        &json!({"properties": {"p": {"type": "string", "minLength": 2, "maxLength": 1}}}),
    ));
    assert!(
        exercise(&impossible)
            .await
            .to_string()
            .contains("could be made for `p`")
    );
}

#[tokio::test]
async fn a_cut_inside_a_character_is_found() {
    /// The start of a text.
    #[tool(register = false, read_only)]
    async fn preview(text: &str) -> String {
        text[..text.len().min(80)].to_owned()
    }
    let findings = exercise(&ToolManager::builder().tool(PreviewTool).build().unwrap()).await;
    assert_eq!(findings[0].kind(), FindingKind::Panicked, "{findings}");
}
