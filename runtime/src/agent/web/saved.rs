//! A chat in the store, and the lock that gives it to one run at a time.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::{ChatError, ChatErrorKind};
use super::page::Page;
use crate::Conversation;
use crate::agent::PausedRun;
use crate::guard::Owner;
use crate::model::History;
use crate::store::{Claim, Store, Version, claim, random_id, until_renewal};

const MAX_ID_BYTES: usize = 128;
/// How long a lock outlasts its process by default. A longer one is renewed as often, which keeps the response alive.
pub(super) const LOCK_TIME: Duration = Duration::from_secs(15);

/// What a release wrote must go on opening.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    version: Version,
    /// The lock that it was saved under, so that a run which has lost its lock finds it changed.
    lock: String,
    /// While the run is paused, its own history is the one that counts.
    pub(super) history: History,
    pub(super) paused: Option<PausedRun>,
    pub(super) page: Page,
}

/// Where one caller's chat is kept.
#[derive(Clone)]
pub(super) struct ChatKeys {
    store: Arc<dyn Store>,
    key: String,
    lock_key: String,
}

/// A token that the store lets expire. Unlike a `Lease` it leaves nothing behind, and reads no clock.
#[derive(Clone)]
pub(super) struct Lock {
    keys: ChatKeys,
    token: String,
    time: Duration,
}

/// A chat that this process has locked.
pub(super) struct Saved {
    pub(super) lock: Lock,
    pub(super) record: Record,
    /// What the store holds.
    bytes: Option<Vec<u8>>,
    lifetime: Duration,
}

impl ChatKeys {
    pub(super) fn new(conversation: &Conversation, id: &str) -> Result<Self, ChatError> {
        if id.is_empty() || id.len() > MAX_ID_BYTES {
            let rule = format!("a chat's id must have 1 to {MAX_ID_BYTES} bytes");
            return Err(ChatError::invalid(rule));
        }
        let owner = (conversation.caller()).map_or_else(|| Owner::anonymous(""), Owner::caller);
        Ok(Self {
            store: conversation.manager().store().clone(),
            key: format!("chat:{owner}:{id}"),
            lock_key: format!("chat-lock:{owner}:{id}"),
        })
    }

    /// The page as it was last saved, for a reader who takes no lock.
    pub(super) async fn look(&self) -> Result<Page, ChatError> {
        // Asked twice, so that a run which starts or ends meanwhile is not taken for one that died.
        let was_locked = self.get(&self.lock_key).await?.is_some();
        let mut page = self.read().await?.0.page;
        if was_locked || self.get(&self.lock_key).await?.is_some() {
            page.set_running();
        } else {
            page.interrupt();
        }
        Ok(page)
    }

    async fn read(&self) -> Result<(Record, Option<Vec<u8>>), ChatError> {
        let bytes = self.get(&self.key).await?;
        let record = bytes.as_deref().map(serde_json::from_slice).transpose();
        Ok((
            record.map_err(ChatError::failed)?.unwrap_or_default(),
            bytes,
        ))
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, ChatError> {
        self.store.get(key).await.map_err(ChatError::failed)
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Vec<u8>,
        time: Duration,
    ) -> Result<(), ChatError> {
        let claimed = claim(&*self.store, key, old, new, time).await;
        match claimed.map_err(ChatError::failed)? {
            Claim::Won => Ok(()),
            Claim::Lost(_) => Err(ChatError::new(
                ChatErrorKind::Busy,
                "another run is under way in this chat",
            )),
        }
    }
}

impl Lock {
    /// Renews the lock until the future is dropped. If it is lost to another run, the next save fails.
    pub(super) async fn hold(&self, at_each_renewal: impl Fn()) {
        while until_renewal(self.time.min(LOCK_TIME)).await {
            at_each_renewal();
            if self.set(true, self.time).await.is_err() {
                _ = self.set(false, self.time).await;
            }
        }
    }

    /// If this fails, the lock ends when its time is up.
    pub(super) async fn release(&self) {
        _ = self.set(true, Duration::ZERO).await;
    }

    async fn set(&self, is_held: bool, time: Duration) -> Result<(), ChatError> {
        let (keys, token) = (&self.keys, self.token.as_bytes());
        let old = is_held.then_some(token);
        keys.swap(&keys.lock_key, old, token.into(), time).await
    }
}

impl Saved {
    pub(super) async fn open(
        keys: ChatKeys,
        lifetime: Duration,
        lock_time: Duration,
    ) -> Result<Self, ChatError> {
        let lock = Lock {
            keys,
            token: random_id(),
            time: lock_time,
        };
        lock.set(false, lock_time).await?;
        match lock.keys.read().await {
            Ok((mut record, bytes)) => {
                record.lock.clone_from(&lock.token);
                record.page.interrupt();
                Ok(Self {
                    lock,
                    record,
                    bytes,
                    lifetime,
                })
            }
            Err(error) => {
                lock.release().await;
                Err(error)
            }
        }
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.as_ref().map_or(0, Vec::len)
    }

    pub(super) async fn save(&mut self) -> Result<(), ChatError> {
        let (keys, old) = (&self.lock.keys, self.bytes.as_deref());
        let new = serde_json::to_vec(&self.record).map_err(ChatError::failed)?;
        (keys.swap(&keys.key, old, new.clone(), self.lifetime)).await?;
        self.bytes = Some(new);
        Ok(())
    }
}
