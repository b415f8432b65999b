//! Holds back the tools that a server has changed since a contract was written.

use crate::ToolSpec;
use crate::contract::Contract;

/// So many of a tool's changes are named.
const MAX_LISTED: usize = 10;

/// `Err` says why the tool is held back.
pub(super) fn check(contract: &Contract, spec: &ToolSpec) -> Result<(), String> {
    let changes = contract.changes_by_server(spec);
    if changes.is_empty() {
        return Ok(());
    }
    let mut reason = "it is held back until the contract is updated".to_owned();
    for change in changes.iter().take(MAX_LISTED) {
        reason += &format!("; {}", change.sentence());
    }
    if changes.len() > MAX_LISTED {
        reason += &format!("; and {} more changes", changes.len() - MAX_LISTED);
    }
    Err(reason)
}
