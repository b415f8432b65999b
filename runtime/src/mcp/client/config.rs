//! The `mcpServers` JSON that MCP hosts share.

use std::path::Path;

use super::Remote;
use crate::json::Json;
use crate::mcp::McpError;

impl Remote {
    /// The servers in a host's configuration, in its order. Each one's key is the [`prefix`](Self::prefix) of its tools.
    ///
    /// `${NAME}` and `${NAME:-default}` stand for environment variables. Servers that are
    /// `disabled` are left out, and keys that only other hosts know are ignored.
    ///
    /// ```
    /// let remotes = tooldef::mcp::Remote::from_json(r#"{"mcpServers": {
    ///     "git": {"command": "uvx", "args": ["mcp-server-git"], "env": {"LOG": "${LOG:-quiet}"}}
    /// }}"#)?;
    /// assert_eq!(remotes[0].name(), "git");
    /// # Ok::<(), tooldef::mcp::McpError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is not such JSON, or needs a variable that is not set.
    pub fn from_json(text: &str) -> Result<Vec<Self>, McpError> {
        let root = Json::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|error| McpError::config(format!("not JSON: {error}")))?;
        // `servers` is VS Code's name for it.
        let servers = root
            .get("mcpServers")
            .or(root.get("servers"))
            .and_then(Json::as_object);
        let servers = servers.ok_or_else(|| McpError::config("there is no `mcpServers` object"))?;
        let read = |(name, entry)| {
            let remote = Entry(entry).remote(name).transpose()?;
            Some(remote.map_err(|fault| McpError::config(format!("the server {name:?}: {fault}"))))
        };
        servers.iter().filter_map(read).collect()
    }

    /// Like [`from_json`](Self::from_json), for a file such as `.mcp.json`.
    ///
    /// # Errors
    ///
    /// As for `from_json`, and if the file cannot be read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Vec<Self>, McpError> {
        let bytes = std::fs::read(&path).map_err(|error| McpError::config(error.to_string()));
        bytes
            .and_then(|bytes| crate::text::decode(&bytes).map_err(McpError::config))
            .and_then(|text| Self::from_json(&text))
            .map_err(|error| error.about(path.as_ref().display()))
    }
}

struct Entry<'a>(&'a Json);

impl Entry<'_> {
    fn remote(&self, name: &str) -> Result<Option<Remote>, String> {
        if self.flag(&["disabled"])? == Some(true) || self.flag(&["enabled"])? == Some(false) {
            return Ok(None);
        }
        if self.text(&["type", "transport"])?.as_deref() == Some("sse") {
            return Err("the HTTP+SSE transport of 2024 is not supported; use the server's streamable HTTP endpoint".into());
        }
        let mut remote = match (
            self.text(&["command"])?,
            self.text(&["url", "serverUrl", "httpUrl"])?,
        ) {
            (Some(command), None) => self.command(command)?,
            (None, Some(url)) => self.url(&url)?,
            _ => return Err("it needs either a `command` or a `url`".into()),
        };
        remote.name = name.to_owned();
        remote.prefix = self.text(&["prefix"])?.unwrap_or_else(|| name.to_owned());
        remote.allowed = self.list(&["allow", "includeTools"])?;
        remote.denied = self
            .list(&["deny", "excludeTools", "disabledTools"])?
            .unwrap_or_default();
        remote.trust_annotations =
            self.flag(&["trustAnnotations", "trust_annotations"])? == Some(true);
        Ok(Some(remote))
    }

    fn command(&self, command: String) -> Result<Remote, String> {
        let mut remote = Remote::command(command, self.list(&["args"])?.unwrap_or_default())
            .inherit_env(self.flag(&["inheritEnv", "inherit_env"])? == Some(true));
        if let Some(folder) = self.text(&["cwd"])? {
            remote = remote.current_dir(folder);
        }
        Ok(self
            .pairs("env")?
            .into_iter()
            .fold(remote, |remote, (name, value)| remote.env(name, value)))
    }

    #[cfg(feature = "mcp-http")]
    fn url(&self, url: &str) -> Result<Remote, String> {
        let headers = self.pairs("headers")?.into_iter();
        Ok(headers.fold(Remote::url(url), |remote, (name, value)| {
            remote.header(name, value)
        }))
    }

    #[cfg(not(feature = "mcp-http"))]
    fn url(&self, _: &str) -> Result<Remote, String> {
        Err("a `url` needs the `mcp-http` feature of tooldef".into())
    }

    /// Reads the first of these keys that is there.
    fn read<T>(
        &self,
        keys: &[&str],
        read: impl Fn(&Json) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let found = keys
            .iter()
            .find_map(|key| Some((key, self.0.get(key).filter(|value| **value != Json::Null)?)));
        found
            .map(|(key, value)| read(value).map_err(|fault| format!("`{key}` {fault}")))
            .transpose()
    }

    fn flag(&self, keys: &[&str]) -> Result<Option<bool>, String> {
        self.read(keys, |value| {
            value
                .as_bool()
                .ok_or_else(|| "must be true or false".into())
        })
    }

    fn text(&self, keys: &[&str]) -> Result<Option<String>, String> {
        self.read(keys, text)
    }

    fn list(&self, keys: &[&str]) -> Result<Option<Vec<String>>, String> {
        self.read(keys, |value| {
            value
                .as_array()
                .ok_or("must be a list")?
                .iter()
                .map(text)
                .collect()
        })
    }

    fn pairs(&self, key: &str) -> Result<Vec<(String, String)>, String> {
        let pairs = self.read(&[key], |value| {
            let members = value.as_object().ok_or("must map names to values")?.iter();
            members
                .map(|(name, value)| Ok((name.to_owned(), text(value)?)))
                .collect()
        });
        pairs.map(Option::unwrap_or_default)
    }
}

fn text(value: &Json) -> Result<String, String> {
    match value {
        Json::String(text) => expand(text, |name| std::env::var(name).ok()),
        Json::Number(_) | Json::Bool(_) => Ok(value.to_string()),
        _ => Err("must hold text".into()),
    }
}

fn expand(mut text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let (inside, rest) = after.split_once('}').ok_or("has a `${` with no `}`")?;
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let value = match inside.split_once(":-") {
            Some((name, default)) => variable(name)
                .filter(|value| !value.is_empty())
                .unwrap_or_else(|| default.to_owned()),
            None => variable(inside).ok_or_else(|| {
                format!("needs the environment variable {inside:?}, which is not set")
            })?,
        };
        expanded.extend([before, &value]);
        text = rest;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_are_expanded_once() {
        let expand = |text| super::expand(text, |name| (name == "A").then(|| "${B}".to_owned()));
        assert_eq!(
            expand("$A ${A}${env:A} ${B:-b}${A:-x}!").unwrap(),
            "$A ${B}${B} b${B}!"
        );
        assert!(
            expand("${B}")
                .unwrap_err()
                .contains("\"B\", which is not set")
        );
        assert!(expand("${A").unwrap_err().contains("no `}`"));
    }
}
