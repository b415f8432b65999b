//! Holds a manager to its lock file.

use std::path::Path;

use crate::contract::{Contract, ContractErrorKind};
use crate::manager::ToolManager;

const UPDATE: &str = "TOOLDEF_UPDATE";

/// Fails the test if the tools differ in any way from the [`Contract`] in the file at `path`.
///
/// With `TOOLDEF_UPDATE=1` in the environment it writes the file instead. Cargo runs a test in
/// its package's folder, which is where a relative path starts.
///
/// ```no_run
/// # let tools = tooldef::ToolManager::discover()?;
/// tooldef::testing::assert_contract(&tools, "tools.lock");
/// # Ok::<(), tooldef::SetupError>(())
/// ```
///
/// # Panics
///
/// With the list of changes, if there are any. Also if the file is missing or damaged, or cannot be written.
#[track_caller]
pub fn assert_contract(tools: &ToolManager, path: impl AsRef<Path>) {
    check(&Contract::of(tools), path.as_ref());
}

#[track_caller]
fn check(contract: &Contract, path: &Path) {
    let file = path.display();
    if std::env::var_os(UPDATE).is_some_and(|value| value == "1" || value == "true") {
        if let Err(error) = std::fs::write(path, contract.to_string()) {
            panic!("cannot write {file}: {error}");
        }
        return;
    }
    let advice =
        format!("To write the file from the tools as they are, run this test with {UPDATE}=1.");
    match Contract::read(path).map(|saved| contract.changes_since(&saved)) {
        Ok(changes) if changes.is_empty() => {}
        Ok(changes) => panic!("the tools differ from {file}:\n\n{changes}\n\n{advice}"),
        Err(error) if error.kind() == ContractErrorKind::LaterVersion => panic!("{error}"),
        Err(error) => panic!("{error}\n\n{advice}"),
    }
}
