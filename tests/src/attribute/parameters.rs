//! The kinds of parameter that `#[tool]` takes.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tooldef::{ErrorKind, Tool, tool};

use super::{call, manager, text};

async fn assert_refused(tool: impl Tool, arguments: &str, mentioned: &str) {
    let result = call(tool, arguments).await;
    assert_eq!(
        result.error_kind(),
        Some(ErrorKind::InvalidArguments),
        "{}",
        result.text()
    );
    assert!(result.text().contains(mentioned), "{}", result.text());
}

#[tokio::test]
async fn borrowed_parameters_get_their_values() {
    /// Echo.
    #[tool(register = false)]
    async fn echo(
        a: &str,
        b: &str,
        c: Option<&str>,
        d: &[u8],
        e: Option<&[&str]>,
        f: &Path,
    ) -> Value {
        json!([a, b, c, d, e, f])
    }

    let arguments = r#"{"a": "plain é" ,"b":"\"\u00e9\n","d":[1],"e":["x\ty"],"f":"a/b"}"#;
    assert_eq!(
        text(EchoTool, arguments).await,
        r#"["plain é","\"é\n",null,[1],["x\ty"],"a/b"]"#
    );
}

#[tokio::test]
async fn numbers_arrive_exactly() {
    /// Echo.
    #[tool(register = false)]
    fn echo(a: u64, b: i128, c: f64, d: u8) -> String {
        format!("{a} {b} {c} {d}")
    }

    let arguments =
        r#"{"a":18446744073709551615,"b":-18446744073709551617,"c":0.30000000000000004,"d":5.0}"#;
    assert_eq!(
        text(EchoTool, arguments).await,
        "18446744073709551615 -18446744073709551617 0.30000000000000004 5"
    );
}

#[tokio::test]
async fn bounds_are_enforced() {
    #[derive(Deserialize, JsonSchema)]
    struct Days(u8);

    /// Check.
    #[tool(register = false)]
    async fn check(
        #[arg(min = -0.5, max = 1)] ratio: Option<f64>,
        #[arg(max = 16)] days: Option<Days>,
        #[arg(min_len = 2, pattern = "^[a-zé]+$")] word: Option<&str>,
        #[arg(max_len = 1)] labels: Option<BTreeMap<String, u8>>,
    ) -> Option<u8> {
        let _ = (ratio, word, labels);
        days.map(|days| days.0)
    }

    assert_eq!(
        text(
            CheckTool,
            r#"{"ratio":-0.5,"days":16,"word":"éé","labels":{"a":1}}"#
        )
        .await,
        "16"
    );
    for (arguments, mentioned) in [
        (r#"{"ratio":-0.6}"#, "ratio"),
        (r#"{"ratio":1.1}"#, "ratio"),
        (r#"{"days":17}"#, "days"),
        (r#"{"word":"é"}"#, "word"),
        (r#"{"word":"AB"}"#, "word"),
        (r#"{"labels":{"a":1,"b":2}}"#, "labels"),
        (r#"{"unheard_of":1}"#, "unheard_of"),
    ] {
        assert_refused(CheckTool, arguments, mentioned).await;
    }
}

#[tokio::test]
async fn a_parameter_answers_to_its_new_name_and_its_aliases() {
    /// Echo.
    #[tool(register = false)]
    async fn echo(#[arg(rename = "maxResults", alias = "limit", alias = "n")] most: u8) -> u8 {
        most
    }

    for arguments in [r#"{"maxResults":3}"#, r#"{"limit":3}"#, r#"{"n":3}"#] {
        assert_eq!(text(EchoTool, arguments).await, "3");
    }
    assert_refused(EchoTool, r#"{"most":3}"#, "maxResults").await;
    assert_eq!(
        manager(EchoTool)
            .call_typed(EchoArgs { most: 4 })
            .await
            .unwrap(),
        4
    );
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Page {
    #[schemars(range(min = 1))]
    page_size: u8,
    #[serde(default, alias = "from")]
    offset: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Shape {
    Circle { radius: u8 },
    Group { members: Vec<Shape> },
}

#[tokio::test]
async fn a_flattened_struct_stands_beside_other_parameters() {
    /// List.
    #[tool(register = false)]
    async fn list(shelf: &str, #[arg(flatten)] page: &Page) -> String {
        format!("{shelf} {} {}", page.page_size, page.offset)
    }

    assert_eq!(
        text(ListTool, r#"{"pageSize":2,"shelf":"a"}"#).await,
        "a 2 0"
    );
    assert_eq!(
        text(ListTool, r#"{"pageSize":2,"shelf":"a","from":7}"#).await,
        "a 2 7"
    );
    assert_refused(ListTool, r#"{"pageSize":0,"shelf":"a"}"#, "pageSize").await;
    assert_refused(
        ListTool,
        r#"{"pageSize":1,"shelf":"a","colour":1}"#,
        "colour",
    )
    .await;
    let args = ListArgs {
        shelf: "b".into(),
        page: Page {
            page_size: 3,
            offset: 4,
        },
    };
    assert_eq!(manager(ListTool).call_typed(args).await.unwrap(), "b 3 4");
}

#[tokio::test]
async fn several_parameters_may_be_flattened() {
    /// Draw.
    #[tool(register = false)]
    async fn draw(#[arg(flatten)] shape: Shape, #[arg(flatten)] page: Page, layer: u8) -> Value {
        json!([shape, page.page_size, layer])
    }

    let drawn = text(
        DrawTool,
        r#"{"kind":"circle","radius":1,"pageSize":2,"layer":3}"#,
    )
    .await;
    assert_eq!(drawn, r#"[{"kind":"circle","radius":1},2,3]"#);
    assert_refused(
        DrawTool,
        r#"{"kind":"circle","radius":1,"pageSize":2,"layer":3,"colour":1}"#,
        "colour",
    )
    .await;
}

#[tokio::test]
async fn a_flattened_map_takes_the_other_keys() {
    /// Label.
    #[tool(register = false)]
    async fn label(id: &str, #[arg(flatten)] labels: BTreeMap<String, u8>) -> Value {
        json!([id, labels])
    }

    assert_eq!(
        text(LabelTool, r#"{"a":1,"id":"x"}"#).await,
        r#"["x",{"a":1}]"#
    );
    assert_refused(LabelTool, r#"{"colour":[],"id":"x"}"#, "colour").await;
}

#[tokio::test]
async fn serde_attributes_on_user_types_hold() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Scene {
        #[serde(flatten)]
        shape: Shape,
        page: Option<Page>,
    }

    /// Echo.
    #[tool(register = false)]
    async fn echo(scene: Scene) -> Scene {
        scene
    }

    let sent = r#"{"scene":{"kind":"group","members":[{"kind":"circle","radius":1}],"page":{"pageSize":1,"from":2}}}"#;
    let expected = r#"{"kind":"group","members":[{"kind":"circle","radius":1}],"page":{"pageSize":1,"offset":2}}"#;
    assert_eq!(text(EchoTool, sent).await, expected);
    assert_refused(
        EchoTool,
        r#"{"scene":{"kind":"group","members":[{"kind":"circle"}]}}"#,
        "radius",
    )
    .await;
}

#[tokio::test]
async fn a_value_that_only_its_type_refuses_is_invalid_and_nothing_runs() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(try_from = "u8")]
    struct Even;

    impl TryFrom<u8> for Even {
        type Error = &'static str;

        fn try_from(number: u8) -> Result<Self, Self::Error> {
            number
                .is_multiple_of(2)
                .then_some(Self)
                .ok_or("must be even")
        }
    }

    /// Halve.
    #[tool(register = false)]
    async fn halve(_n: Even) {
        unreachable!("the argument is odd")
    }

    /// Halve.
    #[tool(register = false)]
    fn halve_blocking(_n: Even) {
        unreachable!("the argument is odd")
    }

    assert_refused(HalveTool, r#"{"_n":3}"#, "must be even").await;
    assert_refused(HalveBlockingTool, r#"{"_n":3}"#, "must be even").await;
}
