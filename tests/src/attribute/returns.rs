use std::collections::BTreeMap;
use std::{fmt, io};

use anyhow::Context as _;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{Media, Tool, ToolError, ToolOutput, ToolResult, tool};

use super::{call, manager};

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

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Sum {
    total: u8,
    #[serde(default)]
    exact: bool,
}

/// Add.
#[tool(register = false)]
async fn add(numbers: &[u8], note: Option<&str>) -> anyhow::Result<Sum> {
    let total = numbers
        .iter()
        .try_fold(0_u8, |total, n| total.checked_add(*n));
    Ok(Sum {
        total: total.context("too large")?,
        exact: note.is_none(),
    })
}

#[test]
fn the_output_schema_describes_what_is_written() {
    /// Anything.
    #[tool(register = false)]
    async fn anything() -> Value {
        Value::Null
    }

    assert_eq!(
        AddTool.spec().output_schema().unwrap().to_value()["required"],
        json!(["total", "exact"])
    );
    assert_eq!(AnythingTool.spec().output_schema(), None);
}

#[tokio::test]
async fn a_typed_call_gives_the_functions_own_type() {
    let tools = manager(AddTool);
    let sum = tools
        .call_typed(AddArgs {
            numbers: vec![1, 2],
            note: None,
        })
        .await;
    assert_eq!(
        sum.unwrap(),
        Sum {
            total: 3,
            exact: true
        }
    );
    let error = tools
        .call_typed(AddArgs {
            numbers: vec![200, 200],
            note: Some("\"".into()),
        })
        .await;
    assert!(error.unwrap_err().to_string().contains("too large"));
}
