//! What `${...}` stands for in a configuration, and the variables in an `envFile`.

use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, Value};

use super::member;

pub(super) struct Variables<'a> {
    workspace: PathBuf,
    /// What VS Code would ask the user for.
    inputs: &'a [Value<'a>],
}

impl<'a> Variables<'a> {
    pub(super) fn new(root: &'a Object<'a>, workspace: &Path) -> Self {
        let nested = || member(member(root, "mcp")?.as_object()?, "inputs");
        let inputs = member(root, "inputs")
            .or_else(nested)
            .and_then(Value::as_array);
        Self {
            workspace: std::path::absolute(workspace).unwrap_or_else(|_| workspace.into()),
            inputs: inputs.map_or(&[], |inputs| &inputs.elements),
        }
    }

    /// The error goes on from the name of a key.
    pub(super) fn expand(&self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            let (inside, rest) = after.split_once('}').ok_or("has a `${` with no `}`")?;
            let value = match inside.split_once(":-") {
                Some((name, default)) => (self.value(name).ok())
                    .filter(|value| !value.is_empty())
                    .unwrap_or_else(|| default.to_owned()),
                None => self.value(inside)?,
            };
            expanded.extend([before, &value]);
            text = rest;
        }
        Ok(expanded + text)
    }

    fn value(&self, name: &str) -> Result<String, String> {
        let (variable, fallback) = match name.split_once(':') {
            Some(("env", variable)) => (variable.to_owned(), None),
            Some(("input", id)) => {
                let name = id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                (
                    format!("TOOLDEF_INPUT_{}", name.to_uppercase()),
                    self.default_input(id),
                )
            }
            _ => (name.to_owned(), self.predefined(name)),
        };
        let value = std::env::var(&variable).ok().or(fallback);
        value
            .ok_or_else(|| format!("needs the environment variable {variable:?}, which is not set"))
    }

    fn predefined(&self, name: &str) -> Option<String> {
        let value = match name {
            "workspaceFolder" | "workspaceRoot" => self.workspace.clone(),
            "workspaceFolderBasename" => self.workspace.file_name()?.into(),
            "userHome" => std::env::home_dir()?,
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.into(),
            _ => return None,
        };
        value.into_os_string().into_string().ok()
    }

    fn default_input(&self, id: &str) -> Option<String> {
        let text = |input, key| Some(&*member(input, key)?.as_string_lit()?.value);
        let mut inputs = self.inputs.iter().filter_map(Value::as_object);
        let input = inputs.find(|input| text(input, "id") == Some(id))?;
        text(input, "default").map(str::to_owned)
    }

    /// No error quotes the file, which holds secrets.
    pub(super) fn read_file(&self, file: &str) -> Result<Vec<(String, String)>, String> {
        let text = std::fs::File::open(self.workspace.join(file))
            .and_then(crate::input::read)
            .map_err(|error| format!("{file:?} cannot be read: {error}"))?
            .replace("\r\n", "\n");
        let refuse = |at: Option<usize>, problem| {
            let line = at.map_or(1, |at| at + 1);
            format!("{file:?}, line {line}, {problem}; write NAME='value'")
        };
        // To some hosts it begins a variable, and to others it is part of a password.
        if let found @ Some(_) = text.lines().position(has_bare_dollar) {
            return Err(refuse(found, "has a `$` that is not in `${NAME}`"));
        }
        let pairs = dotenvy::from_read_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
        let pairs = pairs.map_err(|error| {
            let dotenvy::Error::LineParse(part, _) = error else {
                return format!("{file:?} cannot be read");
            };
            let part = part.lines().next().unwrap_or_default();
            refuse(
                text.lines().position(|line| line.contains(part)),
                "is not a variable",
            )
        })?;
        let is_set = |name: &str| {
            pairs.iter().any(|(own, _)| own == name) || std::env::var_os(name).is_some()
        };
        for (at, line) in text.lines().enumerate() {
            let (name, value) = line.split_once('=').unwrap_or_default();
            let name = name.trim().trim_start_matches("export ");
            if pairs.iter().any(|(own, _)| own == name)
                && let Some(problem) = would_change(value.trim_start(), &is_set)
            {
                return Err(refuse(Some(at), problem));
            }
        }
        Ok(pairs)
    }
}

/// Why the value would not reach the server as it is written, since it is read as a shell would.
fn would_change(value: &str, is_set: &dyn Fn(&str) -> bool) -> Option<&'static str> {
    if value.starts_with('\'') {
        return None;
    }
    let bare = value.split(" #").next().unwrap_or_default();
    if !value.starts_with('"') && bare.contains(['"', '\'']) {
        return Some("has quotes inside its value");
    }
    let mut named = bare
        .split("${")
        .skip(1)
        .filter_map(|rest| rest.split_once('}'));
    (named.any(|(name, _)| !is_set(name))).then_some("names a variable that is not set")
}

fn has_bare_dollar(line: &str) -> bool {
    let (name, value) = line.split_once('=').unwrap_or_default();
    let is_literal = name.trim_start().starts_with('#') || value.trim_start().starts_with('\'');
    !is_literal && value.replace("${", "").replace("\\$", "").contains('$')
}
