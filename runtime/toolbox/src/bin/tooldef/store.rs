//! From a URL to a store.

use std::sync::Arc;

use tooldef::cli::Invocation;
use tooldef::store::{MemoryStore, PostgresStore, RedisStore, SqliteStore, Store};

use crate::Fallible;
use crate::config::Config;

/// The first of these that is set overrides the configuration.
const VARIABLES: [&str; 2] = ["TOOLDEF_STORE_URL", "TOOLDEF_REDIS_URL"];

pub async fn open(config: &Config, cli: &Invocation) -> Fallible<Arc<dyn Store>> {
    let variable = VARIABLES.iter().find_map(|name| std::env::var(name).ok());
    let Some(url) = variable.or_else(|| config.store.clone()) else {
        return Ok(Arc::new(MemoryStore::new()));
    };
    Ok(match url.split_once(':') {
        Some(("sqlite", path)) => {
            Arc::new(SqliteStore::open(path.strip_prefix("//").unwrap_or(path))?)
        }
        Some(("postgres" | "postgresql", _)) => Arc::new(PostgresStore::new(&url)?),
        _ => {
            let store = RedisStore::new(&url).map_err(|error| {
                format!(
                    "the store's URL must begin with sqlite:, postgres:// or redis:// ({error})"
                )
            })?;
            // A server that is down now may be up by the first call.
            let warnings = store.warnings().await;
            for warning in warnings.unwrap_or_else(|error| vec![error.to_string()]) {
                cli.warn(warning);
            }
            Arc::new(store)
        }
    })
}
