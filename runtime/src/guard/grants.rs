//! A caller's leave to use the tools of a scope, kept in the store.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Owner;
use crate::sort::sort_by;
use crate::store::unix_ms;
use crate::store::{Store, StoreError, Version};

/// One caller's grants, kept in the manager's [`Store`]. Get it from
/// [`Conversation::grants`](crate::Conversation::grants).
///
/// An anonymous conversation's grants are its own alone.
///
/// ```
/// use std::time::Duration;
/// use tooldef::{ToolManager, tool};
///
/// /// List the invoices.
/// #[tool(grant = "billing")]
/// async fn invoices() -> Vec<u32> {
///     vec![7]
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let chat = ToolManager::builder().tool(InvoicesTool).build()?.conversation().with_caller("ada");
/// assert!(chat.call("invoices", "{}").await.is_error());
/// chat.grants().grant("billing", Duration::from_secs(600)).await?;
/// assert_eq!(chat.call("invoices", "{}").await.text(), "[7]");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Grants {
    store: Arc<dyn Store>,
    prefix: String,
}

/// Leave to use the tools of one scope, for a time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    scope: String,
    expires: SystemTime,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: Version,
    scope: String,
    expires_unix_ms: u64,
}

impl Grants {
    pub(crate) fn new(store: Arc<dyn Store>, owner: &Owner) -> Self {
        Self {
            store,
            prefix: format!("grant:{owner}:"),
        }
    }

    /// Grants `scope` from now for `time`, in place of any earlier grant of it.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn grant(&self, scope: &str, time: Duration) -> Result<(), StoreError> {
        let expires_unix_ms = unix_ms(time);
        let record = Record {
            version: Version,
            scope: scope.to_owned(),
            expires_unix_ms,
        };
        self.store
            .put(
                &self.key(scope),
                serde_json::to_vec(&record).map_err(StoreError::new)?,
                time,
            )
            .await
    }

    /// Takes the grant of `scope` away, and says whether there was one.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn revoke(&self, scope: &str) -> Result<bool, StoreError> {
        Ok(self.store.take(&self.key(scope)).await?.is_some())
    }

    /// The live grant of `scope`.
    ///
    /// # Errors
    ///
    /// If the store fails, or holds something that this release cannot read.
    pub async fn get(&self, scope: &str) -> Result<Option<Grant>, StoreError> {
        self.read(&self.key(scope)).await
    }

    /// Every live grant, by scope.
    ///
    /// # Errors
    ///
    /// As for [`get`](Self::get).
    pub async fn list(&self) -> Result<Vec<Grant>, StoreError> {
        let mut grants = Vec::new();
        for key in self.store.keys(&self.prefix).await? {
            grants.extend(self.read(&key).await?);
        }
        sort_by(&mut grants, &|a, b| a.scope.cmp(&b.scope));
        Ok(grants)
    }

    fn key(&self, scope: &str) -> String {
        format!("{}{scope}", self.prefix)
    }

    async fn read(&self, key: &str) -> Result<Option<Grant>, StoreError> {
        let Some(bytes) = self.store.get(key).await? else {
            return Ok(None);
        };
        let record: Record = serde_json::from_slice(&bytes).map_err(StoreError::new)?;
        let expires =
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(record.expires_unix_ms));
        let expires = expires.ok_or_else(|| StoreError::new("a grant's expiry is out of range"))?;
        // The store expires keys too, but one that is late about it must not prolong a grant.
        Ok((expires > SystemTime::now()).then_some(Grant {
            scope: record.scope,
            expires,
        }))
    }
}

impl fmt::Debug for Grants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grants").finish_non_exhaustive()
    }
}

impl Grant {
    /// The scope, as in `#[tool(grant = "…")]`.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// When it ends.
    pub fn expires(&self) -> SystemTime {
        self.expires
    }
}

/// The scopes of a request's access token, as a value of its conversation. They are grants that are
/// not stored, since the same caller may hold a narrower token too.
#[cfg(feature = "oauth")]
pub(crate) struct TokenScopes(pub(crate) Vec<String>);

#[cfg(feature = "oauth")]
impl TokenScopes {
    pub(crate) fn has(&self, scope: &str) -> bool {
        self.0.iter().any(|held| held == scope)
    }
}
