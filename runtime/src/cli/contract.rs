//! The `contract` command: prints, writes or checks the tools' lock file.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Exit, Failure, Output};
use crate::ToolManager;
use crate::contract::{Change, Changes, Contract, ContractErrorKind};

const DEFAULT_FILE: &str = "tools.lock";

pub(super) fn contract(
    tools: &ToolManager,
    file: Option<PathBuf>,
    check: bool,
    output: Output,
) -> Result<Exit, Failure> {
    let contract = Contract::of(tools);
    match file {
        _ if check => {
            let saved =
                Contract::read(file.unwrap_or(DEFAULT_FILE.into())).map_err(Failure::usage)?;
            let changes = contract.changes_since(&saved);
            print(&changes, output)?;
            Ok(match (changes.is_empty(), changes.is_breaking()) {
                (true, _) => Exit::Success,
                (_, true) => Exit::Negative,
                (_, false) => Exit::Outdated,
            })
        }
        Some(file) if file != Path::new("-") => write(&contract, &file, output),
        _ => output.text(&contract.to_string()).map(|()| Exit::Success),
    }
}

/// Replaces a contract and no other file, and says what has changed.
fn write(contract: &Contract, file: &Path, output: Output) -> Result<Exit, Failure> {
    let saved = match Contract::read(file) {
        Ok(saved) => saved,
        Err(error) if error.kind() == ContractErrorKind::Missing => Contract::default(),
        Err(error) => {
            return Err(Failure::usage(format_args!(
                "{error}; it was left as it is"
            )));
        }
    };
    std::fs::write(file, contract.to_string()).map_err(|error| {
        Failure::setup(format_args!("cannot write {}: {error}", file.display()))
    })?;
    print(&contract.changes_since(&saved), output)?;
    Ok(Exit::Success)
}

fn print(changes: &Changes, output: Output) -> Result<(), Failure> {
    if !output.json {
        return output.text(&changes.to_string());
    }
    let describe = |change: &Change| {
        json!({
            "kind": change.kind().to_string(),
            "tool": change.tool(),
            "path": change.path(),
            "message": change.to_string(),
            "example": change.example(),
            "voids_approvals": change.voids_approvals(),
        })
    };
    let list: Vec<_> = changes.iter().map(describe).collect();
    output.value(&json!({"breaking": changes.is_breaking(), "added_bytes": changes.added_bytes(), "changes": list}))
}
