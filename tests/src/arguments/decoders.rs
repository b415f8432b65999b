//! Types whose decoder disagrees with their schema, or takes exponential time.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tooldef::{DynamicTool, ErrorKind, Schema, Status};

use super::Bench;
use super::typed::{taking, v};

#[track_caller]
fn assert_tools_fault(tool: &Bench, text: &str) {
    let result = tool.call(text);
    assert_eq!(
        (result.status(), result.error_kind()),
        (Status::NotRun, Some(ErrorKind::Failed)),
        "{}",
        result.text()
    );
    assert!(
        result.text().contains("fault is in the tool"),
        "{}",
        result.text()
    );
}

#[test]
fn the_model_is_not_blamed_for_following_the_schema() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Ports {
        ports: BTreeMap<u16, String>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Server {
        #[serde(flatten)]
        open: Ports,
    }
    assert_tools_fault(&taking!(Server), &v(r#"{"ports":{"80":"web"}}"#));

    #[derive(Debug, JsonSchema)]
    enum Gear {
        Low,
        High,
    }
    impl<'de> Deserialize<'de> for Gear {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            u8::deserialize(from).map(|number| if number == 1 { Self::Low } else { Self::High })
        }
    }
    assert_tools_fault(&taking!(Gear), &v(r#""Low""#));
    assert_tools_fault(&taking!(Vec<Gear>), &v("[2]"));
}

#[test]
fn a_value_that_a_decoder_refuses_is_still_the_models() {
    let result = taking!(std::net::SocketAddr).call(&v(r#""here""#));
    assert_eq!(result.error_kind(), Some(ErrorKind::InvalidArguments));
}

#[test]
fn an_id_that_has_been_through_a_double_is_refused() {
    let (id, text) = (taking!(u64), taking!(String));
    for rounded in [
        "7.310582946103857e+18",
        "7310582946103857000.0",
        r#""7.310582946103857e18""#,
        "1.2345678901234568e16",
    ] {
        id.refuses(&v(rounded), "v: expected an integer");
    }
    id.refuses(&v("7.310582946103857e+18"), "none rounded");
    id.accepts(&v("1e18"), "1000000000000000000");
    id.accepts(&v("7310582946103857000"), "7310582946103857000");
    text.refuses(&v("7.310582946103857e+18"), "none rounded");
    assert_eq!(
        text.call(&v("7310582946103857123")).text(),
        r#""7310582946103857123""#
    );
    taking!(f64).accepts(&v("7.310582946103857e+18"), "7.310582946103857e18");
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Tree<T> {
    Leaf(T),
    Left {
        #[serde(alias = "kid")]
        child: Box<Self>,
        left: u8,
    },
    Right {
        #[serde(alias = "kid")]
        child: Box<Self>,
        right: u8,
    },
}

fn tree(depth: usize, key: &str, leaf: &str, side: &str) -> String {
    let (open, close) = (format!(r#"{{"{key}":"#), format!(r#","{side}":1}}"#));
    v(&[&open.repeat(depth), leaf, &close.repeat(depth)].concat())
}

/// This would not finish if serde were given any of the refused trees.
#[test]
fn a_recursive_untagged_enum_cannot_stall_the_decoder() {
    let tool = taking!(Tree<u8>);
    for fine in [
        tree(50, "child", "1", "left"),
        tree(8, "child", "1", "right"),
        tree(3, "kid", "1", "right"),
    ] {
        assert!(!tool.call(&fine).is_error(), "{fine}");
    }
    for invalid in [
        tree(50, "child", r#""x""#, "left"),
        tree(50, "child", "1", "middle"),
        tree(50, "kid", r#""x""#, "left"),
    ] {
        assert_eq!(
            tool.call(&invalid).error_kind(),
            Some(ErrorKind::InvalidArguments)
        );
    }
    let late_variant = tool.call(&tree(50, "child", "1", "right"));
    assert_eq!(late_variant.error_kind(), Some(ErrorKind::LimitExceeded));
    let bad_leaf = taking!(Tree<std::net::SocketAddr>).call(&tree(50, "child", r#""x""#, "left"));
    assert_eq!(bad_leaf.error_kind(), Some(ErrorKind::LimitExceeded));
}

#[test]
fn nor_can_it_stall_a_dynamic_tool_whose_closure_takes_it() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Input {
        v: Tree<u8>,
    }
    let schema = Schema::of::<Input>;
    let typed = Bench::new(|| {
        DynamicTool::new("t", "T.", schema(), async |_: Input, _| Ok("ran")).unwrap()
    });
    let untyped = Bench::new(|| {
        DynamicTool::new("t", "T.", schema(), async |_: Value, _| Ok("ran")).unwrap()
    });
    let deep = tree(50, "child", "1", "right");
    assert_eq!(
        typed.call(&deep).error_kind(),
        Some(ErrorKind::LimitExceeded)
    );
    typed.accepts(&tree(8, "child", "1", "right"), "ran");
    untyped.accepts(&deep, "ran");
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Either<A, B> {
    /// Tried first.
    A(A),
    B(B),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Pair<T> {
    left: T,
    right: T,
}

#[test]
fn a_list_is_never_read_as_a_struct() {
    let tool = taking!(Either<Pair<u8>, Vec<u8>>);
    assert_tools_fault(&tool, &v("[1,2]"));
    tool.accepts(&v("[1]"), "B([1])");
    tool.accepts(&v("[1,2,3]"), "B([1, 2, 3])");
    taking!(Either<Vec<u8>, Pair<u8>>).accepts(&v("[1,2]"), "A([1, 2])");
    taking!(Either<Pair<bool>, Vec<u8>>).accepts(&v("[1,2]"), "B([1, 2])");
    assert_tools_fault(
        &taking!(Either<Option<Pair<Pair<u8>>>, Vec<Vec<u8>>>),
        &v("[[1,2],[3,4]]"),
    );
    let fields = taking!(Either<Pair<Pair<u8>>, Pair<Vec<u8>>>);
    assert!(
        fields
            .call(&v(r#"{"left":[1,2],"right":[3,4]}"#))
            .is_error()
    );

    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Optional {
        limit: Option<u8>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Defaulted {
        #[serde(default)]
        limit: u8,
    }
    taking!(Either<Optional, Vec<Optional>>).accepts(&v("[]"), "B([])");
    assert_tools_fault(&taking!(Either<Defaulted, Vec<Defaulted>>), &v("[]"));

    // serde reads a variant's own fields from an object only.
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Span {
        Between { from: u8, to: u8 },
        These(Vec<u8>),
    }
    taking!(Span).accepts(&v("[1,2]"), "These([1, 2])");
}

#[test]
fn nor_can_a_struct_that_is_tried_on_lists_stall_the_decoder() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Term {
        Both(Pair<Box<Term>>),
        All(Vec<Term>),
        Number(u8),
    }
    let tool = taking!(Term);
    let nested = |depth, leaf| v(&["[".repeat(depth), "]".repeat(depth)].join(leaf));
    tool.accepts(&nested(2, "1"), "All([All([Number(1)])])");
    assert_eq!(
        tool.call(&nested(50, "1")).error_kind(),
        Some(ErrorKind::LimitExceeded)
    );
    assert_eq!(
        tool.call(&nested(50, "300")).error_kind(),
        Some(ErrorKind::InvalidArguments)
    );
}

#[test]
fn no_guard_sees_what_fits_a_wider_schema_and_not_the_type() {
    /// Show.
    #[tooldef::tool(register = false)]
    async fn show(v: u8) -> u8 {
        v
    }
    let wider = serde_json::json!({"type": "object", "properties": {"v": {"type": "integer"}}});
    let tools = tooldef::ToolManager::builder()
        .tool(ShowTool)
        .configure("show", move |spec| spec.with_input_schema(wider.clone()))
        .before(|_| async { Ok(tooldef::guard::Verdict::block("Seen.")) })
        .build()
        .unwrap();
    let is_seen = |value| {
        super::block_on(tools.call("show", &v(value)))
            .text()
            .contains("Seen.")
    };
    assert_eq!((is_seen("200"), is_seen("300")), (true, false));
}
