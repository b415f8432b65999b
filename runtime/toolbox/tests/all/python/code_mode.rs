//! Scripts that call tools.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use tooldef::guard::{Decision, Verdict};
use tooldef::schemars::JsonSchema;
use tooldef::testing::ScriptedApprover;
use tooldef::{
    Arguments, Context, DynamicTool, Format, Tool, ToolError, ToolManager, ToolManagerBuilder,
    ToolOutput, ToolSpec, View, tool, toolset,
};
use tooldef_toolbox::python::PythonRepl;

use super::repl;
use crate::user::User;

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Item {
    name: String,
    price: u32,
}

#[derive(Default)]
struct Shop {
    sold: AtomicU32,
}

#[toolset]
impl Shop {
    /// List the goods.
    #[tool(read_only)]
    async fn goods(#[arg(default = 2, max = 9)] limit: u32, from: &str) -> Vec<Item> {
        let item = |n| Item {
            name: format!("{from}{n}"),
            price: n * 10,
        };
        (1..=limit).map(item).collect()
    }

    /// Sell one.
    #[tool(confirm)]
    async fn sell(&self) -> u32 {
        self.sold.fetch_add(1, Ordering::Relaxed) + 1
    }
}

/// Answers with the very text of its arguments.
pub struct Echo(pub &'static str);

impl Tool for Echo {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(self.0, "Echo.", json!({"type": "object"}))
    }

    async fn call(&self, arguments: Arguments<'_>, _: &Context) -> Result<ToolOutput, ToolError> {
        Ok(arguments.parse::<Box<RawValue>>()?.into())
    }
}

pub fn shop(repl: PythonRepl) -> ToolManagerBuilder {
    ToolManager::builder()
        .toolset(repl)
        .toolset(Shop::default())
}

fn signatures(tools: &ToolManager) -> Vec<String> {
    let offered = tools.conversation().offered().unwrap();
    let repl = offered
        .iter()
        .find(|spec| spec.name() == "python_repl")
        .unwrap();
    let lines = repl
        .description()
        .lines()
        .filter(|line| line.starts_with("def "));
    lines.map(str::to_owned).collect()
}

#[tokio::test]
async fn a_script_calls_tools_and_only_its_value_comes_back() {
    let user = User(shop(repl().code_mode(true)).build().unwrap());
    let code = "sum([item['price'] for item in goods('a', 3) + goods(from_='b')])";
    assert_eq!(user.runs(code).await, "90");
    assert_eq!(
        user.runs("f = goods\nf(**{'from': 'c', 'limit': 1})").await,
        "[{'name': 'c1', 'price': 10}]"
    );
    assert!(!user.0.get("python_repl").unwrap().is_read_only());
}

#[tokio::test]
async fn the_signatures_and_the_functions_are_those_of_the_tools_offered() {
    let tools = shop(repl().code_mode(true)).build().unwrap();
    let goods = r#"def goods(from_: str, limit: int = 2) -> list[{"name": str, "price": int}]"#;
    assert_eq!(signatures(&tools), [goods, "def sell() -> int"]);
    let definitions = serde_json::to_string(&tools.definitions(Format::OPENAI).unwrap()).unwrap();
    assert!(definitions.contains("def sell()"));
    tools.add(Echo("echo")).unwrap();
    assert_eq!(signatures(&tools)[0], "def echo()");

    let hiding = shop(repl().code_mode(true)).customize(|offer| {
        if offer.spec().name() == "sell" {
            offer.hide();
        }
    });
    for narrowed in [
        tools.view(View::new().deny(["sell", "echo"])).unwrap(),
        hiding.build().unwrap(),
        shop(repl().code_mode_with(["goods"])).build().unwrap(),
    ] {
        assert_eq!(signatures(&narrowed), [goods]);
        User(narrowed).fails("sell()", "NameError").await;
    }
    User(tools).fails("python_repl('1')", "NameError").await;

    let plain = shop(repl()).build().unwrap();
    assert!(signatures(&plain).is_empty() && plain.get("python_repl").unwrap().is_read_only());
    User(plain).fails("goods('a')", "NameError").await;
}

#[tokio::test]
async fn any_name_and_any_schema_gets_a_signature() {
    let schema = json!({"type": "object", "required": ["mode"], "properties": {
        "free": true,
        "mode": {"enum": ["a", 1, null]},
        "next-node": {"$ref": "#/$defs/node"},
        "tags": {"type": ["object", "null"], "additionalProperties": {"type": "number"}, "default": null},
    }, "$defs": {"node": {"type": "array", "items": {"$ref": "#/$defs/node"}}}});
    let odd = DynamicTool::new(
        "odd",
        "Odd.",
        schema,
        |arguments: serde_json::Value, _| async { Ok(arguments) },
    );
    let mut builder = ToolManager::builder()
        .toolset(repl().code_mode(true))
        .tool(odd.unwrap());
    for name in ["3d", "a-b", "a_b", "import", "math", "sum"] {
        builder = builder.tool(Echo(name));
    }
    let user = User(builder.build().unwrap());
    assert_eq!(
        signatures(&user.0),
        [
            "def _3d()  # 3d",
            "def a_b_()  # a-b",
            "def a_b()",
            "def import_()  # import",
            "def math_()  # math",
            r#"def odd(mode: Literal["a", 1, None], free: Any = ..., next_node: list[list[list[list[list[list[Any]]]]]] = ..., tags: dict[str, float] | None = None)"#,
            "def sum_()  # sum",
        ]
    );
    assert_eq!(
        user.runs("sum_(n=sum([1, 2])), odd(1, next_node=[])['next-node']")
            .await,
        "({'n': 3}, [])"
    );
}

#[tokio::test]
async fn values_cross_with_every_digit_and_in_order() {
    let user = User(
        shop(repl().code_mode(true))
            .tool(Echo("echo"))
            .build()
            .unwrap(),
    );
    assert_eq!(
        user.runs(
            r#"echo(z=2 ** 80, a=[0.1, 1.0, -1e300, None, True], m={'y': '"\n🦀', 2: (1,)})"#
        )
        .await,
        r#"{'z': 1208925819614629174706176, 'a': [0.1, 1.0, -1e+300, None, True], 'm': {'y': '"\n🦀', '2': [1]}}"#
    );
    assert_eq!(user.runs("len(echo(s='x' * 500_000)['s'])").await, "500000");
    for (code, cause) in [
        (
            "echo(a=float('nan'))",
            "TypeError: echo() cannot be given nan",
        ),
        ("echo(a=b'x')", "cannot be given b'x'"),
        ("a = []\na.append(a)\necho(a=a)", "cannot be given [...]"),
        ("echo(a={(1, 2): 3})", "keys must be strings"),
        ("goods('a', 1, 2)", "takes 2 positional arguments"),
        ("goods('a', from_='b')", "multiple values"),
        ("goods('a', 10)", "limit: expected"),
    ] {
        user.fails(code, cause).await;
    }
}

#[tokio::test]
async fn each_call_passes_guards_and_approval() {
    let state = Arc::new(Shop::default());
    let approver = ScriptedApprover::new([Decision::approve(), Decision::deny("enough")]);
    let tools = ToolManager::builder()
        .toolset(repl().code_mode(true))
        .toolset(state.clone())
        .approver(approver)
        .before(|call| async move {
            let barred = call.name() == "goods" && call.field::<&str>("from")? == "cellar";
            Ok(if barred {
                Verdict::block("not the cellar")
            } else {
                Verdict::pass()
            })
        })
        .after(|call, _| async move {
            Ok(if call.name() == "goods" {
                Verdict::rewrite("withheld")
            } else {
                Verdict::pass()
            })
        });
    let user = User(tools.build().unwrap());
    let caught = "try:\n    goods('cellar')\nexcept RuntimeError as e:\n    print('not the cellar' in str(e))\ngoods('a')";
    assert_eq!(user.runs(caught).await, "True\n'withheld'");

    let text = user.fails("goods('a')\nsell()\nsell()", "enough").await;
    assert!(
        text.contains("Before that, the script ran sell (1x)."),
        "{text}"
    );
    assert_eq!(state.sold.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_script_cannot_call_without_end() {
    let tools = shop(repl().code_mode(true).max_calls(3)).tool(Echo("echo"));
    let code = "while True:\n    try:\n        echo()\n    except Exception:\n        pass";
    let text = User(tools.build().unwrap())
        .fails(code, "only 3 tool calls")
        .await;
    assert!(text.contains("echo (3x)"), "{text}");
}

/// Take longer than the script may.
#[tool(timeout = "none", register = false)]
async fn dawdle() {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(700)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_tools_time_is_not_the_scripts() {
    let user = User(
        shop(repl().code_mode(true))
            .tool(DawdleTool)
            .build()
            .unwrap(),
    );
    assert_eq!(user.runs("dawdle()\n'done'").await, "'done'");
}
