//! The tools by name.

use std::collections::BTreeMap;
use std::error::Error;
use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tooldef::model::AnyModel;

use super::{Connection, Database};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// Each is a URL or an [`Access`].
    connections: BTreeMap<String, Value>,
    max_rows: Option<NonZeroUsize>,
    max_script_bytes: Option<NonZeroUsize>,
    timeout_seconds: Option<NonZeroU64>,
    schema_cache_seconds: Option<u64>,
    #[serde(default)]
    confirm_writes: bool,
    model: Option<ModelSettings>,
}

/// The key comes from the provider's usual environment variable.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "database-model"), expect(dead_code))]
struct ModelSettings {
    format: String,
    name: String,
    base_url: Option<String>,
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
    if let Some(bytes) = settings.max_script_bytes {
        database.max_script_bytes = bytes.get();
    }
    if let Some(seconds) = settings.timeout_seconds {
        database.timeout = Duration::from_secs(seconds.get());
    }
    if let Some(seconds) = settings.schema_cache_seconds {
        database.schema_cache = Duration::from_secs(seconds);
    }
    if let Some(model) = settings.model {
        database.model = Some(client(model).map_err(|cause| format!("`model`: {cause}"))?);
    }
    Ok(database)
}

#[cfg(feature = "database-model")]
fn client(settings: ModelSettings) -> Result<AnyModel, Box<dyn Error>> {
    use tooldef::model::{Client, Model};

    let mut client = Client::builder(settings.format.parse()?, settings.name);
    if let Some(url) = settings.base_url {
        client = client.base_url(url);
    }
    Ok(client.build()?.into_any())
}

#[cfg(not(feature = "database-model"))]
fn client(_: ModelSettings) -> Result<AnyModel, Box<dyn Error>> {
    Err("turn on the `database-model` feature of tooldef-toolbox".into())
}

fn connect(access: Value) -> Result<Connection, Box<dyn Error>> {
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
