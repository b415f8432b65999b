//! The kinds of result that `#[tool]` takes.

use std::collections::BTreeMap;
use std::{fmt, io};

use anyhow::Context as _;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tooldef::{Media, Tool, ToolError, ToolOutput, ToolResult, tool};

use super::call;

/// Calls a tool that returns `$value`.
macro_rules! returning {
    ($value:expr, $ty:ty) => {{
        /// Return a value.
        #[tool(register = false)]
        async fn give() -> $ty {
            $value
        }
        call(GiveTool, "{}").await
    }};
}

fn failure(result: &ToolResult) -> &ToolError {
    result.error().expect("the call failed")
}

#[tokio::test]
async fn strings_are_not_quoted_and_the_rest_is_json() {
    #[derive(Serialize)]
    struct Name(&'static str);

    const TEXT: &str = "a \"b\"\n\\ é";
    for result in [
        returning!(TEXT.into(), String),
        returning!(TEXT, &'static str),
        returning!(TEXT.into(), std::borrow::Cow<'static, str>),
        returning!(Ok(TEXT.into()), Result<String, ToolError>),
        returning!(Ok(TEXT.into()), io::Result<String>),
        returning!(Some(Name(TEXT)), Option<Name>),
        returning!(TEXT.into(), Value),
    ] {
        assert_eq!((result.text(), result.value()), (TEXT, Some(json!(TEXT))));
    }
    assert_eq!(returning!("12".into(), String).value(), Some(json!("12")));
    assert_eq!(returning!(vec!["a"], Vec<&'static str>).text(), r#"["a"]"#);
    assert_eq!(returning!(Ok(1), Result<u8, String>).text(), "1");
    assert_eq!(returning!(None, Option<u8>).text(), "null");
}

#[tokio::test]
async fn any_ordinary_error_reaches_the_model() {
    struct Shown;

    impl fmt::Display for Shown {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("no luck")
        }
    }

    for result in [
        returning!(Err(ToolError::new("no luck")), Result<u8, ToolError>),
        returning!(Err(io::Error::other("no luck")), io::Result<u8>),
        returning!(anyhow::bail!("no luck"), anyhow::Result<String>),
        returning!(Err("no luck".into()), Result<u8, String>),
        returning!(Err("no luck"), Result<u8, &'static str>),
        returning!(Err("no luck".into()), Result<u8, Box<dyn std::error::Error>>),
        returning!(Err("no luck".into()), Result<u8, Box<dyn std::error::Error + Send + Sync>>),
        returning!(Err(Shown), Result<u8, Shown>),
        returning!(Err(vec!["no luck"]), Result<u8, Vec<&'static str>>),
    ] {
        assert!(
            result.is_error() && result.text().contains("no luck"),
            "{}",
            result.text()
        );
    }
    assert_eq!(
        failure(&returning!(Err(()), Result<u8, ()>)).message(),
        "The tool failed."
    );
}

#[tokio::test]
async fn the_original_error_can_be_had_back() {
    fn missing() -> io::Result<u8> {
        Err(io::ErrorKind::NotFound.into())
    }

    for result in [
        returning!(missing(), io::Result<u8>),
        returning!(Ok(missing()?), anyhow::Result<u8>),
        returning!(missing().context("reading the ledger"), anyhow::Result<u8>),
    ] {
        let original = failure(&result).downcast_ref::<io::Error>();
        assert_eq!(original.map(io::Error::kind), Some(io::ErrorKind::NotFound));
    }
}

#[tokio::test]
async fn media_passes_through() {
    fn image() -> Media {
        Media::new("image/png", [1, 2])
    }

    assert_eq!(returning!(image(), Media).media(), [image()]);
    assert_eq!(
        returning!(Ok(image()), io::Result<Media>).media(),
        [image()]
    );
    assert_eq!(
        returning!(Ok(vec![image(), image()]), io::Result<Vec<Media>>).media(),
        [image(), image()]
    );
    assert_eq!(returning!(Some(image()), Option<Media>).media(), [image()]);
    assert_eq!(returning!(None, Option<Media>).text(), "null");
    let both = returning!(
        Ok(ToolOutput::text("A chart.").with_media(image())),
        anyhow::Result<ToolOutput>
    );
    assert_eq!((both.text(), both.media()), ("A chart.", &[image()][..]));
}

#[tokio::test]
async fn a_value_that_json_cannot_hold_is_an_error() {
    let result = returning!([((1, 2), 3)].into(), BTreeMap<(u8, u8), u8>);
    assert!(
        result.is_error() && result.text().contains("ran"),
        "{}",
        result.text()
    );
}

#[test]
fn there_is_an_output_schema_wherever_the_type_has_one() {
    macro_rules! schema_of {
        ($ty:ty) => {{
            /// Return a value.
            #[tool(register = false)]
            async fn give() -> $ty {
                unreachable!("only described")
            }
            GiveTool.spec().output_schema().map(|it| it.to_value())
        }};
    }

    #[derive(Serialize, JsonSchema)]
    struct Sum {
        total: u8,
        // Optional when read, but always written.
        #[serde(default)]
        exact: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    }

    #[derive(Serialize)]
    struct Undescribed;

    let sum = schema_of!(Sum).unwrap();
    assert_eq!(sum["required"], json!(["total", "exact"]));
    for same in [
        schema_of!(anyhow::Result<Sum>),
        schema_of!(Result<Sum, String>),
        schema_of!(&'static Sum),
    ] {
        assert_eq!(same.as_ref(), Some(&sum));
    }
    assert_eq!(schema_of!(Vec<Sum>).unwrap()["$defs"]["Sum"], sum);
    assert_eq!(schema_of!(&'static str), Some(json!({"type": "string"})));
    for none in [
        schema_of!(Value),
        schema_of!(Result<Value, String>),
        schema_of!(Undescribed),
        schema_of!(Result<Undescribed, String>),
        schema_of!(Media),
        schema_of!(io::Result<ToolOutput>),
    ] {
        assert_eq!(none, None);
    }
}

#[tokio::test(start_paused = true)]
async fn into_tool_error_wins_over_every_general_conversion() {
    use tooldef::{IntoToolError, Status};

    #[derive(Debug)]
    enum Bank {
        Busy,
        HungUp,
    }

    impl std::fmt::Display for Bank {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("for the log")
        }
    }

    impl std::error::Error for Bank {}

    impl IntoToolError for Bank {
        fn into_tool_error(self) -> ToolError {
            match self {
                Self::Busy => ToolError::transient("Busy."),
                Self::HungUp => ToolError::interrupted("Hung up."),
            }
        }
    }

    /// Implements nothing else.
    struct Bare;

    impl IntoToolError for Bare {
        fn into_tool_error(self) -> ToolError {
            ToolError::new("Bare.")
        }
    }

    /// Pay.
    #[tool(attempts = 2, register = false)]
    async fn pay(busy: bool) -> Result<String, Bank> {
        Err(if busy { Bank::Busy } else { Bank::HungUp })
    }

    /// Fail.
    #[tool(register = false)]
    fn bare() -> Result<u8, Bare> {
        Err(Bare)
    }

    let busy = call(PayTool, r#"{"busy":true}"#).await;
    assert_eq!(
        (busy.error().unwrap().message(), busy.attempts()),
        ("Busy.", 2)
    );
    let lost = call(PayTool, r#"{"busy":false}"#).await;
    assert_eq!((lost.status(), lost.attempts()), (Status::Interrupted, 1));
    assert_eq!(call(BareTool, "{}").await.text(), "Bare.");
}
