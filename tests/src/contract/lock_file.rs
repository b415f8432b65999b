//! The text of a contract, and the test that holds a manager to it.

use std::process::Command;

use serde_json::{Value, json};
use tooldef::contract::{Contract, ContractErrorKind};
use tooldef::testing::assert_contract;
use tooldef::{Context, Tool, ToolManager, tool};

use super::{echo, manager};

const STORED: &str = include_str!("../../data/stored/contract-v1.lock");

/// Pay an order back.
///
/// It cannot be undone.
#[tool(register = false, destructive, confirm = "Refund order {order}?")]
async fn refund(
    #[arg(alias = "id")] order: u32,
    #[arg(default = 100, max = 100)] percent: u8,
) -> Vec<u32> {
    vec![order, percent.into()]
}

fn tools() -> ToolManager {
    let refund = RefundTool.into_any().map_spec(|spec| {
        spec.with_title("Refund")
            .with_alias("pay_back")
            .with_grant("payments")
            .with_visible_if(|_| false)
            .with_plan("quote", |_: Value, _: Context| async { Ok(1) })
            .with_ask::<bool>("restock", "Put it back in stock?")
    });
    let act = echo(&json!({"description": "Hidden\u{200b}: \"a\\\"", "type": "object"}));
    ToolManager::builder()
        .tool(refund)
        .tool(act)
        .build()
        .unwrap()
}

#[test]
fn the_first_version_still_opens_and_is_still_what_is_written() {
    let contract = Contract::of(&tools());
    assert_eq!(contract.to_string(), STORED.replace("\r\n", "\n"));
    assert!(STORED.contains(r"Hidden\u200b"));
    let from_windows = format!("\u{feff}{}", contract.to_string().replace('\n', "\r\n"));
    assert_eq!(from_windows.parse::<Contract>().unwrap(), contract);
}

#[test]
fn a_damaged_file_is_refused_with_its_line() {
    for (from, to, words) in [
        (r#""grant""#, r#""grants""#, "`grants` is no key"),
        (r#""destructive""#, r#""destructiv""#, "a list of some of"),
        (r#""typed": true"#, r#""typed": "yes""#, "true or false"),
        (
            r#""maximum": 100"#,
            r#""maximum": "100""#,
            "expected a number",
        ),
        (r#""refund": {"#, r#""act": {"#, "there twice"),
        (r#""title""#, "<<<<<<< HEAD\n\"title\"", "not JSON"),
        (r#""version": 1"#, r#""version": 2"#, "format version 2"),
    ] {
        let error = STORED
            .replacen(from, to, 1)
            .parse::<Contract>()
            .unwrap_err();
        let line = STORED.lines().position(|line| line.contains(from)).unwrap() + 1;
        assert!(
            error.line() == Some(line) && error.to_string().contains(words),
            "{line}: {error}"
        );
        assert_eq!(
            error.kind() == ContractErrorKind::LaterVersion,
            from.contains("version")
        );
    }
    for (end, _) in STORED.trim_end().char_indices() {
        assert!(
            STORED[..end]
                .parse::<Contract>()
                .unwrap_err()
                .line()
                .is_some()
        );
    }
}

#[test]
fn one_line_holds_a_manager_to_its_file() {
    const FILE: &str = "TOOLDEF_TEST_LOCK_FILE";
    if let Some(path) = std::env::var_os(FILE) {
        return assert_contract(&tools(), path);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.lock");
    let this_test = |update| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command
            .arg("one_line_holds_a_manager")
            .env(FILE, &path)
            .env("TOOLDEF_UPDATE", update)
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&output.stdout).into_owned(),
        )
    };
    let (passed, text) = this_test("0");
    assert!(
        !passed && text.contains("TOOLDEF_UPDATE=1") && !path.exists(),
        "{text}"
    );
    assert!(this_test("1").0 && this_test("0").0);

    std::fs::write(&path, Contract::of(&manager(RefundTool)).to_string()).unwrap();
    let (passed, text) = this_test("0");
    assert!(
        !passed && text.contains("compatible: `act`: it is a new tool."),
        "{text}"
    );
}

#[test]
fn a_byte_that_is_not_utf8_is_refused_with_its_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"{\n\"caf\xe9\"").unwrap();
    assert_eq!(Contract::read(&file).unwrap_err().line(), Some(2));
}
