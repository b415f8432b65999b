//! The runtime's modules use one another as docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const ARCHITECTURE: &str = include_str!("../../docs/architecture.md");

/// Each module's row, from the page's table.
fn rows() -> BTreeMap<&'static str, u8> {
    let numbered = ARCHITECTURE.lines().filter_map(|line| {
        let mut cells = line.strip_prefix("| ")?.split(" | ");
        Some((cells.next()?.parse().ok()?, cells.next()?))
    });
    numbered
        .flat_map(|(row, names)| {
            names
                .split(", ")
                .map(move |name| (name.trim_matches('`'), row))
        })
        .collect()
}

/// The code under `path`, without comments and unit tests.
fn code(path: &Path) -> String {
    if path.is_dir() {
        return entries(path).map(|path| code(&path)).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text
        .lines()
        .take_while(|line| *line != "mod tests {")
        .filter(|line| !line.trim_start().starts_with("//"));
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

fn modules() -> BTreeMap<String, String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/src");
    let named = |path: PathBuf| {
        (
            path.file_stem().unwrap().to_str().unwrap().to_owned(),
            code(&path),
        )
    };
    entries(&source)
        .map(named)
        .filter(|(name, _)| name != "lib")
        .collect()
}

/// The word after each `marker`; empty where no word follows.
fn words_after<'a>(code: &'a str, marker: &'a str) -> BTreeSet<&'a str> {
    let word = |rest: &'a str| {
        rest.split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    };
    code.split(marker).skip(1).filter_map(word).collect()
}

#[test]
fn a_module_uses_only_rows_above_its_own() {
    let (rows, modules) = (rows(), modules());
    assert!(
        modules.keys().eq(rows.keys()),
        "the table must list every module: {:?}",
        modules.keys()
    );
    for (name, code) in &modules {
        for used in words_after(code, "crate::") {
            // What the crate's root exports may come from any row up to the manager's.
            let row = rows.get(used).unwrap_or(&rows["manager"]);
            assert!(
                used == name || *row < rows[&**name],
                "`{name}` uses `crate::{used}`"
            );
        }
    }
}

#[test]
fn mcp_and_agent_use_the_managers_public_api_only() {
    let modules = modules();
    let inner = words_after(&modules["manager"], "pub(crate) fn ");
    assert!(!inner.is_empty());
    for user in ["mcp", "agent"] {
        let used: Vec<_> = inner
            .iter()
            .filter(|name| modules[user].contains(&format!(".{name}(")))
            .collect();
        assert!(used.is_empty(), "`{user}` calls {used:?}");
    }
}
