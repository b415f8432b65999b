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

/// The code of each module by its path, such as `manager::call::plan`, without comments and unit tests.
fn modules() -> BTreeMap<String, String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/src");
    let (mut pending, mut modules) = (vec![source.clone()], BTreeMap::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("tests.rs")
        {
            let name: PathBuf = path.strip_prefix(&source).unwrap().with_extension("");
            let parts: Vec<_> = name
                .iter()
                .map(|part| part.to_str().unwrap())
                .filter(|part| *part != "mod")
                .collect();
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
            modules.insert(
                parts.join("::"),
                lines.flat_map(|line| [line, "\n"]).collect(),
            );
        }
    }
    modules.remove("lib");
    modules
}

/// Every path in `code` that starts with `crate` or `super`, from the crate's root and with its braces multiplied out.
fn used_paths(module: &str, code: &str) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for (start, _) in code
        .match_indices("crate::")
        .chain(code.match_indices("super::"))
    {
        if code[..start].ends_with("::") || code[..start].ends_with("(in ") {
            continue;
        }
        let mut written = Vec::new();
        read_tree("", &code[start..], &mut written);
        for path in written {
            let mut parts: Vec<_> = module.split("::").collect();
            // An indented `use` is in a module that is written inline.
            if code[..start].ends_with("    use ") || code[..start].ends_with("    pub use ") {
                parts.push("inline");
            }
            for part in path.split("::") {
                match part {
                    "crate" => parts.clear(),
                    "super" => _ = parts.pop(),
                    "self" | "" => {}
                    name => parts.push(name),
                }
            }
            paths.insert(parts.join("::"));
        }
    }
    paths
}

/// Reads `a::b` or `a::{b, c::{d, e as f}}` from the start of `text`, and returns what follows it.
fn read_tree<'a>(prefix: &str, text: &'a str, paths: &mut Vec<String>) -> &'a str {
    let text = text.trim_start();
    let (path, rest) = text.split_at(
        text.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
            .unwrap_or(text.len()),
    );
    let path = format!("{prefix}{path}");
    let Some(mut rest) = rest.strip_prefix('{').filter(|_| path.ends_with("::")) else {
        paths.push(path);
        return rest;
    };
    while !rest.trim_start().starts_with('}') {
        rest = read_tree(&path, rest, paths).trim_start_matches(|c| c != ',' && c != '}');
        rest = rest.strip_prefix(',').unwrap_or(rest);
    }
    &rest.trim_start()[1..]
}

/// For the modules directly in each folder, which of their siblings they use.
fn sibling_uses() -> BTreeMap<String, BTreeSet<String>> {
    let (modules, mut uses) = (modules(), BTreeMap::<_, BTreeSet<_>>::new());
    for (module, code) in &modules {
        for path in used_paths(module, code) {
            let (own, used): (Vec<_>, Vec<_>) =
                (module.split("::").collect(), path.split("::").collect());
            let shared = own
                .iter()
                .zip(&used)
                .take_while(|(own, used)| own == used)
                .count();
            let (Some(own), Some(used)) = (own.get(..=shared), used.get(..=shared)) else {
                continue;
            };
            if shared == 0 || modules.contains_key(&used.join("::")) {
                uses.entry(own.join("::"))
                    .or_default()
                    .insert(used.join("::"));
            }
        }
    }
    uses
}

#[test]
fn use_trees_are_read_whole() {
    let code = "use crate::{json, tool::{self, spec::Form as F}};\nuse super::super::wait::lock;\npub(in crate::x) fn f() { super::run(1) }";
    let expected = [
        "json",
        "manager::call::run",
        "manager::wait::lock",
        "tool",
        "tool::spec::Form",
    ];
    assert!(used_paths("manager::call::plan", code).iter().eq(expected));
}

#[test]
fn a_module_uses_only_rows_above_its_own() {
    let (rows, modules) = (rows(), modules());
    let top = modules.keys().filter(|name| !name.contains("::"));
    assert!(
        top.clone().eq(rows.keys()),
        "the table must list every module: {top:?}"
    );
    for (name, uses) in sibling_uses()
        .iter()
        .filter(|(name, _)| !name.contains("::"))
    {
        for used in uses {
            // What the crate's root exports may come from any row up to the manager's.
            let row = rows.get(&**used).unwrap_or(&rows["manager"]);
            assert!(*row < rows[&**name], "`{name}` uses `crate::{used}`");
        }
    }
}

#[test]
fn the_modules_in_a_folder_depend_one_way() {
    let mut uses = sibling_uses();
    // Takes away each module that uses none of those left, or that none of them uses. Only loops stay.
    while let Some(free) = uses.keys().find(|name| {
        !uses[*name].iter().any(|used| uses.contains_key(used))
            || !uses.values().any(|used| used.contains(*name))
    }) {
        uses.remove(&free.clone());
    }
    assert!(
        uses.is_empty(),
        "these modules use one another in a circle: {uses:#?}"
    );
}

#[test]
fn mcp_and_agent_use_the_managers_public_api_only() {
    let modules = modules();
    let under = |folder: &'static str| {
        modules
            .iter()
            .filter(move |(name, _)| name.split("::").next() == Some(folder))
    };
    let inner: Vec<_> = under("manager")
        .flat_map(|(_, code)| code.split("pub(crate) fn ").skip(1))
        .filter_map(|rest| rest.split(['(', '<']).next())
        .collect();
    assert!(!inner.is_empty());
    for (user, code) in under("mcp").chain(under("agent")) {
        let used: Vec<_> = inner
            .iter()
            .filter(|name| code.contains(&format!(".{name}(")))
            .collect();
        assert!(used.is_empty(), "`{user}` calls {used:?}");
    }
}
