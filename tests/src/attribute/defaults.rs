//! Parameters' defaults.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tooldef::{ToolError, tool};

use super::{schema, text};

/// Has no `Serialize`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Units {
    /// Degrees Celsius.
    Celsius,
    #[default]
    Kelvin,
}

#[tokio::test]
async fn constant_defaults_enter_the_schema_and_apply() {
    /// Forecast.
    #[tool(register = false)]
    async fn forecast(
        #[arg(default = "Oslo")] city: &str,
        #[arg(default)] units: Units,
        #[arg(default = Units::Celsius)] other: Units,
        #[arg(default = 3)] days: Option<u8>,
    ) -> String {
        format!("{city} {units:?} {other:?} {days:?}")
    }

    let schema = schema(ForecastTool);
    let defaults = ["city", "units", "other", "days"]
        .map(|name| schema["properties"][name]["default"].clone());
    assert_eq!(
        defaults,
        [json!("Oslo"), json!("kelvin"), json!("celsius"), json!(3)]
    );
    assert_eq!(schema.get("required"), None);
    assert_eq!(
        text(ForecastTool, "{}").await,
        "Oslo Kelvin Celsius Some(3)"
    );
    assert_eq!(
        text(ForecastTool, r#"{"city":"","units":"celsius","days":null}"#).await,
        " Celsius Celsius None"
    );
}

#[tokio::test(start_paused = true)]
async fn a_computed_default_is_evaluated_once_for_all_attempts() {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    static SEEN: Mutex<Vec<u32>> = Mutex::new(Vec::new());

    /// Pay.
    #[tool(attempts = 2, register = false)]
    async fn pay(#[arg(default = NEXT.fetch_add(1, SeqCst))] key: u32) -> Result<(), ToolError> {
        SEEN.lock().unwrap().push(key);
        Err(ToolError::transient("busy"))
    }

    assert_eq!(schema(PayTool)["properties"]["key"].get("default"), None);
    for arguments in ["{}", r#"{"key":9}"#, "{}"] {
        assert_eq!(super::call(PayTool, arguments).await.attempts(), 2);
    }
    assert_eq!(*SEEN.lock().unwrap(), [0, 0, 9, 9, 1, 1]);
}

#[tokio::test]
async fn a_type_default_that_varies_stays_out_of_the_schema() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Ticket(u32);

    impl Default for Ticket {
        fn default() -> Self {
            static NEXT: AtomicU32 = AtomicU32::new(0);
            Self(NEXT.fetch_add(1, SeqCst))
        }
    }

    /// Queue.
    #[tool(register = false)]
    async fn queue(#[arg(default)] ticket: Ticket) -> Ticket {
        ticket
    }

    assert_eq!(
        schema(QueueTool)["properties"]["ticket"].get("default"),
        None
    );
    assert_ne!(text(QueueTool, "{}").await, text(QueueTool, "{}").await);
}

#[tokio::test]
async fn a_default_with_no_json_form_still_applies() {
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Size {
        Auto,
        Exactly(u8),
    }

    /// Resize.
    #[tool(register = false)]
    async fn resize(
        #[arg(default = Some(Size::Exactly(2)))] size: Option<Size>,
        #[arg(default = f64::NAN)] scale: f64,
    ) -> String {
        format!("{} {scale}", matches!(size, Some(Size::Exactly(2))))
    }

    let schema = schema(ResizeTool);
    assert!(
        ["size", "scale"]
            .iter()
            .all(|name| schema["properties"][name].get("default").is_none())
    );
    assert_eq!(text(ResizeTool, "{}").await, "true NaN");
}
