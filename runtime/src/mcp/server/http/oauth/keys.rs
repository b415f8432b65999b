//! The issuer's public keys, fetched when they are first needed and cached.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::secure_url;
use crate::http_client::{Body, causes};
use crate::mcp::McpError;

/// A key that the issuer has withdrawn works for no longer than this, while the issuer can be reached.
const LIFETIME: Duration = Duration::from_secs(600);
/// The least time between two fetches, since anyone can send a token that names an unknown key.
const FETCH_GAP: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const DOCUMENT_BYTES: usize = 1 << 20;

pub(super) struct Keys {
    issuer: String,
    /// Where OAuth and OpenID Connect each put the issuer's metadata.
    metadata_urls: [Url; 2],
    client: Client,
    cached: ArcSwapOption<KeySet>,
    last_fetch: Mutex<Option<Instant>>,
}

struct KeySet {
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Instant,
}

impl KeySet {
    fn named(&self, id: Option<&str>) -> Vec<DecodingKey> {
        let fitting = self
            .keys
            .iter()
            .filter(|(own, _)| id.is_none() || own.as_deref() == id);
        fitting.map(|(_, key)| key.clone()).collect()
    }
}

impl Keys {
    pub(super) fn new(issuer: &str, url: &Url) -> Result<Self, McpError> {
        let path = url.path().trim_end_matches('/');
        let paths = [
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        let mut client = Client::builder()
            .timeout(FETCH_TIMEOUT)
            .redirect(Policy::none());
        if url.scheme() == "http" {
            client = client.no_proxy();
        }
        Ok(Self {
            issuer: issuer.to_owned(),
            metadata_urls: paths.map(|path| {
                let mut url = url.clone();
                url.set_path(&path);
                url
            }),
            client: client
                .build()
                .map_err(|error| McpError::config(causes(error)))?,
            cached: ArcSwapOption::empty(),
            last_fetch: Mutex::default(),
        })
    }

    /// The keys with this id, or all for no id. `None` if none has ever been fetched.
    pub(super) async fn named(&self, id: Option<&str>) -> Option<Vec<DecodingKey>> {
        let usable = self
            .cached
            .load_full()
            .filter(|set| !set.named(id).is_empty());
        let last_fetch = match usable {
            Some(set) if set.fetched.elapsed() < LIFETIME => return Some(set.named(id)),
            // An old key serves while another request fetches the new ones.
            Some(_) => self.last_fetch.try_lock().ok(),
            None => Some(self.last_fetch.lock().await),
        };
        if let Some(mut last) = last_fetch
            && last.is_none_or(|last| last.elapsed() >= FETCH_GAP)
        {
            *last = Some(Instant::now());
            match self.fetch().await {
                Ok(set) => self.cached.store(Some(Arc::new(set))),
                Err(error) => {
                    tracing::error!(issuer = self.issuer, error, "the keys could not be fetched")
                }
            }
            *last = Some(Instant::now());
        }
        Some(self.cached.load_full()?.named(id))
    }

    async fn fetch(&self) -> Result<KeySet, String> {
        let [oauth, openid] = &self.metadata_urls;
        let metadata = match self.get(oauth).await {
            Ok(metadata) => metadata,
            Err(_) => self.get(openid).await?,
        };
        if metadata["issuer"] != self.issuer {
            return Err(format!(
                "its metadata names the issuer {}",
                metadata["issuer"]
            ));
        }
        let url = secure_url(
            metadata["jwks_uri"]
                .as_str()
                .ok_or("its metadata has no `jwks_uri`")?,
        );
        let set = self.get(&url.map_err(|error| error.to_string())?).await?;
        // A key of an unknown kind spoils no other.
        let key = |json: &Value| {
            let jwk: Jwk = serde_json::from_value(json.clone()).ok()?;
            let signs = jwk.common.public_key_use != Some(PublicKeyUse::Encryption);
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            signs.then_some((jwk.common.key_id, key))
        };
        let keys = set["keys"].as_array().ok_or("its key set has no `keys`")?;
        Ok(KeySet {
            keys: keys.iter().filter_map(key).collect(),
            fetched: Instant::now(),
        })
    }

    async fn get(&self, url: &Url) -> Result<Value, String> {
        let response = self.client.get(url.clone()).send().await;
        let response = response
            .and_then(|it| it.error_for_status())
            .map_err(causes)?;
        let mut bytes = Vec::new();
        let read = Body::new(response, DOCUMENT_BYTES)
            .read_to_end(&mut bytes)
            .await;
        read.map_err(|_| format!("{url} broke off, or is too large"))?;
        serde_json::from_slice(&bytes).map_err(|error| format!("{url} is not JSON: {error}"))
    }
}
