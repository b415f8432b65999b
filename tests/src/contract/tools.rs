//! Changes to a tool's names, safeguards and defaults.

use serde_json::{Value, json};
use tooldef::contract::Contract;
use tooldef::{Context, DynamicTool, Format, ToolManager, ToolSpec, tool};

use super::{between, changes, echo, manager, runs, said};

fn with(change: fn(ToolSpec) -> ToolSpec) -> DynamicTool {
    echo(&json!({"type": "object"})).map_spec(change)
}

#[test]
fn losing_a_safeguard_is_breaking_and_gaining_one_is_not() {
    let safeguards: [fn(ToolSpec) -> ToolSpec; 9] = [
        |spec| spec.with_confirmation(true),
        |spec| spec.with_confirm_if(|_, _| Ok(true)),
        |spec| spec.with_visible_if(|_| false),
        |spec| spec.with_grant("pay"),
        |spec| spec.with_read_only(true),
        |spec| spec.with_sequential(true),
        |spec| spec.with_plan("quote", |_: Value, _: Context| async { Ok(1) }),
        |spec| spec.with_ask::<bool>("sure", "Sure?"),
        |spec| spec.with_alias("do"),
    ];
    for safeguard in safeguards {
        let (lost, gained) = (
            changes(with(safeguard), with(|it| it)),
            changes(with(|it| it), with(safeguard)),
        );
        assert!(
            lost.is_breaking() && !gained.is_empty() && !gained.is_breaking(),
            "{lost}\n{gained}"
        );
    }
    let [always, sometimes, ..] = safeguards;
    assert!(changes(with(always), with(sometimes)).is_breaking());
    assert!(!changes(with(sometimes), with(always)).is_breaking());
    assert!(
        changes(
            with(|it| it.with_grant("pay")),
            with(|it| it.with_grant("read"))
        )
        .is_breaking()
    );

    let narrower = changes(
        with(|it| it.with_ask::<u16>("n", "How many?")),
        with(|it| it.with_ask::<u8>("n", "How many?")),
    );
    assert!(
        narrower.is_breaking() && narrower[0].path().starts_with("<n>"),
        "{narrower}"
    );
}

#[test]
fn a_renamed_tool_is_gone_unless_its_old_name_is_an_alias() {
    let renamed = changes(with(|it| it), with(|it| it.with_name("run")));
    assert_eq!(
        said(&renamed),
        ["breaking: it was removed", "compatible: it is a new tool"]
    );
    let aliased = changes(
        with(|it| it),
        with(|it| it.with_name("run").with_alias("act")),
    );
    assert_eq!(
        said(&aliased),
        ["compatible: it is now called `run`, and its old name is an alias"]
    );
}

/// Act.
#[tool(name = "act", register = false)]
async fn first(cents: u32) -> u32 {
    cents
}

/// Act.
#[tool(name = "act", register = false)]
async fn optional(cents: u32, fee: Option<u32>) -> u32 {
    cents + fee.unwrap_or(0)
}

/// Act.
#[tool(name = "act", register = false)]
async fn defaulted(cents: u32, #[arg(default = 5)] fee: u32) -> u32 {
    cents + fee
}

/// Act.
#[tool(name = "act", register = false)]
async fn renamed(#[arg(alias = "cents")] amount: u32) -> u32 {
    amount
}

#[test]
fn a_new_default_voids_approvals_and_a_new_option_does_not() {
    let voids = |new| {
        between(&manager(FirstTool), &new)
            .iter()
            .any(|change| change.voids_approvals())
    };
    assert!(voids(manager(DefaultedTool)) && !voids(manager(OptionalTool)));
    assert!(!changes(FirstTool, DefaultedTool).is_breaking());
}

#[tokio::test]
async fn a_renamed_parameter_is_compatible_while_it_keeps_its_alias() {
    assert_eq!(
        said(&changes(FirstTool, RenamedTool)),
        ["compatible: `cents` is now called `amount`, and its old name is an alias"]
    );
    assert!(runs(&manager(RenamedTool), r#"{"cents":1}"#).await);
    assert!(changes(RenamedTool, FirstTool).is_breaking());
}

#[test]
fn the_cost_is_that_of_the_definitions() {
    let old = manager(FirstTool);
    let new = ToolManager::builder()
        .tool(DefaultedTool)
        .tool(with(|it| it.with_name("more")))
        .build()
        .unwrap();
    let [before, after] =
        [&old, &new].map(|tools| tools.definitions(Format::OPENAI).unwrap().to_string().len());
    assert_eq!(
        between(&old, &new).added_bytes(),
        (after - before).cast_signed()
    );
    assert!(
        between(&new, &old)
            .to_string()
            .ends_with(&format!("shrinks by {} bytes.", after - before))
    );
    assert!(
        Contract::of(&new)
            .changes_since(&Contract::of(&new))
            .is_empty()
    );
}
