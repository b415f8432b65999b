//! Reads the JSON in which MCP hosts list their servers.

mod entry;
mod variables;

use std::path::Path;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::Remote;
use crate::mcp::McpError;
use entry::Entry;
use variables::Variables;

/// Where hosts keep their servers.
const CONTAINERS: [&[&str]; 5] = [
    &["mcpServers"],
    &["servers"],
    &["mcp", "servers"],
    &["mcp.servers"],
    &["context_servers"],
];
/// The folders in a project in which hosts keep the file.
const HOST_FOLDERS: [&str; 7] = [
    ".claude", ".cursor", ".gemini", ".github", ".roo", ".vscode", ".zed",
];

/// A mistake, and the offset in the text at which it is.
struct Mistake(usize, String);

impl Mistake {
    fn at(node: &impl Ranged, problem: impl Into<String>) -> Self {
        Self(node.start(), problem.into())
    }

    fn describe(&self, text: &str) -> String {
        let Self(offset, problem) = self;
        match line(text, *offset) {
            Some(line) => format!("line {line}: {problem}"),
            None => problem.clone(),
        }
    }
}

/// The line of an offset, if the text has several.
fn line(text: &str, offset: usize) -> Option<usize> {
    let breaks = text.bytes().take(offset).filter(|byte| *byte == b'\n');
    text.contains('\n').then(|| 1 + breaks.count())
}

pub(super) fn read_file(path: &Path) -> Result<Vec<Remote>, McpError> {
    let open = || {
        let mut folder = std::path::absolute(path)?;
        folder.pop();
        if HOST_FOLDERS.iter().any(|name| folder.ends_with(name)) {
            folder.pop();
        }
        Ok((crate::input::read(std::fs::File::open(path)?)?, folder))
    };
    open()
        .map_err(|error: std::io::Error| McpError::config(error.to_string()))
        .and_then(|(text, folder)| read(&text, &folder))
        .map_err(|error| error.about(path.display()))
}

pub(super) fn read(text: &str, workspace: &Path) -> Result<Vec<Remote>, McpError> {
    let text = text.trim_start_matches('\u{feff}');
    // A comma that is missing between two arguments is a mistake, with two readings.
    let options = ParseOptions {
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|error| McpError::config(format!("not JSON: {error}")))?;
    let root = parsed.value.as_ref().and_then(Value::as_object);
    let find = |path: &&[&str]| {
        (path.iter()).try_fold(root?, |object, key| member(object, key)?.as_object())
    };
    let (Some(root), Some(servers)) = (root, CONTAINERS.iter().find_map(find)) else {
        return Err(McpError::config(
            "there is no `mcpServers`, `servers` or `context_servers` object",
        ));
    };
    if let Some(list) = member(root, "deny") {
        let mistake = Mistake::at(list, "`deny` denies nothing here; put it in its server");
        return Err(McpError::config(mistake.describe(text)));
    }
    if let [read, unread, ..] = CONTAINERS
        .iter()
        .filter(|path| find(path).is_some())
        .collect::<Vec<_>>()[..]
    {
        tracing::warn!(
            "the servers under `{}` are left out, since the file has `{}`",
            unread.join("."),
            read.join(".")
        );
    }
    let variables = Variables::new(root, workspace);

    let mut remotes = Vec::new();
    for ObjectProp { name, value, .. } in &servers.properties {
        let name = name.as_str();
        if member(servers, name).is_some_and(|last| last.start() != value.start()) {
            continue;
        }
        let about = |Mistake(offset, problem)| {
            McpError::config(
                Mistake(offset, format!("the server {name:?}: {problem}")).describe(text),
            )
        };
        let entry = Entry::new(value, &variables).map_err(about)?;
        let optional = entry.flag(&["optional"]).map_err(about)? == Some(true);
        let remote = match entry.remote(name) {
            Ok(remote) => remote,
            Err(mistake) if optional => Some(Remote {
                fault: Some(mistake.describe(text)),
                ..Remote::command(name, [""; 0])
            }),
            Err(mistake) => return Err(about(mistake)),
        };
        let line = line(text, value.start());
        remotes.extend(remote.map(|remote| Remote {
            optional,
            line,
            ..remote
        }));
    }
    Ok(remotes)
}

/// Of two members with one key the last counts, as in the hosts.
fn member<'a>(object: &'a Object<'a>, key: &str) -> Option<&'a Value<'a>> {
    let found = object.properties.iter().rfind(|it| it.name.as_str() == key);
    found.map(|it| &it.value)
}
