//! Calls with a tool's generated arguments.

use std::collections::BTreeMap;

use anyhow::Context as _;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{ErrorKind, ToolManager, TypedCall, tool};

use super::manager;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Sum {
    total: u8,
    note: Option<String>,
}

/// Add.
#[tool(name = "sum", register = false)]
async fn add(
    #[arg(rename = "terms", min_len = 1)] numbers: &[u8],
    note: Option<&str>,
) -> anyhow::Result<Sum> {
    let total = numbers.iter().try_fold(0_u8, |sum, n| sum.checked_add(*n));
    Ok(Sum {
        total: total.context("too large")?,
        note: note.map(str::to_owned),
    })
}

fn terms(numbers: &[u8]) -> AddArgs {
    AddArgs {
        numbers: numbers.into(),
        note: Some("\"".into()),
    }
}

#[tokio::test]
async fn gives_the_functions_own_type_or_its_error() {
    let tools = manager(AddTool);
    assert_eq!(
        tools.call_typed(terms(&[1, 2])).await.unwrap(),
        add(&[1, 2], Some("\"")).await.unwrap()
    );
    let error = tools.call_typed(terms(&[200, 200])).await.unwrap_err();
    assert!(error.to_string().contains("too large"), "{error}");
}

#[tokio::test]
async fn passes_the_same_checks_as_a_models_call() {
    let builder = || ToolManager::builder().tool(AddTool);
    let confirmed = builder().configure("sum", |spec| spec.with_confirmation(true));
    for (builder, numbers, kind) in [
        (builder(), &[][..], ErrorKind::InvalidArguments),
        (confirmed, &[1], ErrorKind::Denied),
        (ToolManager::builder(), &[1], ErrorKind::UnknownTool),
    ] {
        let tools = builder.build().unwrap();
        let error = tools.call_typed(terms(numbers)).await.unwrap_err();
        assert_eq!(error.result().error_kind(), Some(kind));
        assert_eq!(error.result().attempts(), 0);
    }
}

#[tokio::test]
async fn values_come_back_as_they_went() {
    macro_rules! echoes {
        ($ty:ty: $($value:expr),+) => {{
            /// Echo.
            #[tool(register = false)]
            async fn echo(value: $ty) -> $ty {
                value
            }
            $(
                let echoed = manager(EchoTool).call_typed(EchoArgs { value: $value }).await;
                let expected: $ty = $value;
                assert_eq!(echoed.unwrap(), expected);
            )+
        }};
    }

    echoes!(String: "".into(), "null".into(), "\"12\"".into(), "[1]".into());
    echoes!(Option<String>: None, Some("null".into()));
    echoes!(u128: u128::MAX);
    echoes!(f64: 0.1 + 0.2, f64::MAX);
    echoes!(f32: 0.1, f32::MAX);
    echoes!(char: '"');
    echoes!(Value: json!("1"), json!(1), json!({"a": [null]}));
    // Longer than what a model is sent.
    echoes!(Vec<u32>: (0..100_000).collect());
}

#[tokio::test]
async fn none_stays_none_where_the_default_is_some() {
    /// Limit.
    #[tool(register = false)]
    async fn limit(#[arg(default = 5)] most: Option<u8>) -> Option<u8> {
        most
    }

    let most = manager(LimitTool)
        .call_typed(LimitArgs { most: None })
        .await;
    assert_eq!(most.unwrap(), None);
}

#[test]
fn flattened_fields_stand_beside_the_rest_and_injected_ones_are_left_out() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Page {
        #[serde(skip_serializing_if = "Option::is_none")]
        number: Option<u8>,
    }

    /// Search.
    #[tool(register = false)]
    async fn search(#[arg(flatten)] page: Page, #[state] _: &u8, r#type: &str) -> String {
        format!("{:?} {type}", page.number)
    }

    for (number, expected) in [
        (Some(2), r#"{"number":2,"type":"a"}"#),
        (None, r#"{"type":"a"}"#),
    ] {
        let (page, r#type) = (Page { number }, "a".into());
        let call = SearchArgs { page, r#type }.into_call().unwrap();
        assert_eq!(call.arguments(), expected);
    }
    assert!(super::setup_error(SearchTool).contains("`u8`"));
}

#[tokio::test]
async fn arguments_that_json_cannot_hold_are_refused() {
    /// Plot.
    #[tool(register = false)]
    async fn plot(_heights: BTreeMap<(u8, u8), u8>) {}

    let _heights = [((1, 2), 3)].into();
    let error = manager(PlotTool).call_typed(PlotArgs { _heights }).await;
    assert_eq!(
        error.unwrap_err().result().error_kind(),
        Some(ErrorKind::InvalidArguments)
    );
}
