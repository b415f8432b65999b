//! The tools by name.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Connection, Database};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// Each is a URL or an [`Access`].
    connections: BTreeMap<String, Value>,
    max_rows: Option<NonZeroUsize>,
    timeout_seconds: Option<NonZeroU64>,
    schema_cache_seconds: Option<u64>,
    #[serde(default)]
    confirm_writes: bool,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a URL, or a table with `url` or `url_env`"
)]
struct Access {
    url: Option<String>,
    /// The environment variable that holds the URL.
    url_env: Option<String>,
    #[serde(default)]
    writable: bool,
}

pub(crate) fn from_settings(settings: Settings) -> Result<Database, String> {
    let mut connections =
        settings
            .connections
            .into_iter()
            .map(|(name, access)| match connect(access) {
                Ok(connection) => Ok((name, connection)),
                Err(cause) => Err(format!("connection `{name}`: {cause}")),
            });
    let (name, connection) = connections.next().ok_or("`connections` is empty")??;
    let mut database = Database::new(name, connection).confirm_writes(settings.confirm_writes);
    database
        .connections
        .extend(connections.collect::<Result<Vec<_>, _>>()?);
    if let Some(rows) = settings.max_rows {
        database.max_rows = rows.get();
    }
    if let Some(seconds) = settings.timeout_seconds {
        database.timeout = Duration::from_secs(seconds.get());
    }
    if let Some(seconds) = settings.schema_cache_seconds {
        database.schema_cache = Duration::from_secs(seconds);
    }
    Ok(database)
}

fn connect(access: Value) -> Result<Connection, Box<dyn std::error::Error>> {
    let access: Access = serde_path_to_error::deserialize(match access {
        Value::String(url) => json!({ "url": url }),
        table => table,
    })?;
    let url = match (access.url, access.url_env) {
        (Some(url), None) => url,
        (None, Some(variable)) if variable.contains(':') => {
            return Err("`url_env` takes the name of a variable, not a URL".into());
        }
        (None, Some(variable)) => std::env::var(&variable)
            .map_err(|_| format!("the environment variable `{variable}` is not set"))?,
        _ => return Err("give either `url` or `url_env`".into()),
    };
    Ok(Connection::new(&url)?.writable(access.writable))
}
