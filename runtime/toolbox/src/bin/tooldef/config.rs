//! Reads `tooldef.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;
use tooldef::compress::Level;
use tooldef::mcp::Remote;

use crate::Fallible;
use crate::guards::Guards;
use crate::pattern::Pattern;

const DEFAULT_FILE: &str = "tooldef.toml";
/// A host's JSON may have any other key, but here that is a misspelling.
const SERVER_KEYS: &str = "command, args, env, inherit_env, env_file, cwd, url, headers, oauth, prefix, \
    allow, deny, background, trust_annotations, elicitation, disabled, optional";

/// A table that knows where each of its keys is in the file.
type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<String>,
    pub instructions: Option<String>,
    pub timeout: Option<Seconds>,
    pub log: bool,
    #[serde(alias = "redis")]
    pub store: Option<String>,
    pub journal: bool,
    pub search: bool,
    pub pinned: Vec<Pattern>,
    pub compression: Option<Compression>,
    pub structured_content: Option<bool>,
    pub mcp_config: Option<PathBuf>,
    /// The lock file that the servers' tools are pinned to.
    pub contract: Option<PathBuf>,
    #[serde(alias = "mcpServers")]
    servers: Table<Table<Value>>,
    /// Those of `servers` that are not disabled.
    #[serde(skip)]
    remotes: Vec<Remote>,
    /// The settings of each built-in tool.
    pub tools: BTreeMap<String, Map<String, Value>>,
    pub guards: Guards,
    pub limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub concurrency: Option<usize>,
    pub calls_per_minute: Option<NonZeroU32>,
    pub shared_rates: bool,
    pub result_bytes: Option<usize>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    None,
    Minimal,
    Normal,
    Aggressive,
}

impl From<Compression> for Level {
    fn from(compression: Compression) -> Self {
        match compression {
            Compression::None => Self::None,
            Compression::Minimal => Self::Minimal,
            Compression::Normal => Self::Normal,
            Compression::Aggressive => Self::Aggressive,
        }
    }
}

/// A number of seconds, or text such as `"500ms"`, `"30s"` or `"2m"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Seconds(pub Duration);

impl TryFrom<Value> for Seconds {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        tooldef::cli::parse_duration(&text)
            .map(Self)
            .ok_or("expected a time above 0, such as 30 or \"30s\"")
    }
}

impl Config {
    /// Reads the file, and moves to its folder so that its paths mean the same from anywhere.
    pub fn load<'a>(file: Option<&str>, tools: impl Iterator<Item = &'a str>) -> Fallible<Self> {
        let path = Path::new(file.unwrap_or(DEFAULT_FILE));
        let mut config = match file.is_some() || path.exists() {
            true => Self::read(path).map_err(|error| format!("{}: {error}", path.display()))?,
            false => Self::default(),
        };
        let names = tools.flat_map(|list| list.split(',')).map(str::trim);
        for name in names.filter(|name| !name.is_empty()) {
            if !config
                .tools
                .keys()
                .any(|known| known.eq_ignore_ascii_case(name))
            {
                config.tools.insert(name.to_owned(), Map::new());
            }
        }
        if config.tools.is_empty() && config.servers.is_empty() && config.mcp_config.is_none() {
            let file = path.display();
            return Err(format!(
                "there are no tools: give --tools, or name servers or tools in {file}"
            )
            .into());
        }
        Ok(config)
    }

    /// The file's own servers, and those of `mcp_config` under other names.
    pub fn remotes(&self) -> Fallible<Vec<Remote>> {
        let mut remotes = self.remotes.clone();
        if let Some(file) = &self.mcp_config {
            let others = Remote::from_file(file)?.into_iter();
            remotes.extend(others.filter(|remote| !self.servers.contains_key(remote.name())));
        }
        Ok(remotes)
    }

    /// The tools that `python_repl` is told, by name, to let scripts call.
    pub fn code_mode_tools(&self) -> impl Iterator<Item = &str> {
        let settings = self.tools.values();
        let lists = settings.filter_map(|settings| settings.get("code_mode")?.as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    fn read(path: &Path) -> Fallible<Self> {
        // The parser would keep CRLF inside a string of several lines.
        let text = tooldef::cli::read_text(path)?.replace("\r\n", "\n");
        // The parser's own message quotes the line, which may hold a secret.
        let mut config: Self = toml::from_str(&text).map_err(|error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            format!("line {}: {}", line(&text, offset), error.message())
        })?;
        if let Some(folder) = std::path::absolute(path)?.parent() {
            std::env::set_current_dir(folder)?;
        }
        for (name, table) in &config.servers {
            config.remotes.extend(remote(&text, name, table)?);
        }
        Ok(config)
    }
}

/// Reads a server as `mcpServers` JSON in which each key keeps its line, so that a mistake gives the file's.
fn remote(text: &str, name: &Spanned<String>, table: &Table<Value>) -> Fallible<Option<Remote>> {
    let mut json = r#"{"mcpServers": {"#.to_owned();
    let mut write = |key: &Spanned<String>, rest: &str| {
        let gap = line(text, key.span().start).saturating_sub(line(&json, json.len()));
        json += &format!(
            "{}{}: {rest}",
            "\n".repeat(gap),
            Value::from(&**key.get_ref())
        );
    };
    write(name, "{");
    let mut members = Vec::from_iter(table);
    members.sort_by_key(|(key, _)| key.span().start);
    for (key, value) in members {
        if !SERVER_KEYS.split(", ").any(|known| known == key.get_ref()) {
            let (line, key) = (line(text, key.span().start), key.get_ref());
            return Err(format!(
                "line {line}: unknown field `{key}`, expected one of {SERVER_KEYS}"
            )
            .into());
        }
        write(key, &format!("{value},"));
    }
    Ok(Remote::from_json(&(json + "\n}}}"))?.pop())
}

fn line(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|it| *it == b'\n').count()
}
