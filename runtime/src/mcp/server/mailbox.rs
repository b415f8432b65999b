//! The questions of a running task. They wait in the store, so any replica shows them and takes the answers.
//!
//! Only the process that runs the task writes its list of questions. Each answer has a key of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::panics::lock;
use crate::store::{Store, StoreError, Version, secret_id};
use crate::{Conversation, ToolError};

/// How often the task looks for an answer.
const INTERVAL: Duration = Duration::from_millis(250);

/// Requests for input, by their ids.
pub(super) type Requests = BTreeMap<String, Value>;

#[derive(Serialize, Deserialize)]
struct Asked {
    version: Version,
    requests: Requests,
}

#[derive(Serialize, Deserialize)]
struct Answered {
    version: Version,
    result: Value,
}

/// One caller's part of the store.
pub(super) struct Mailbox {
    store: Arc<dyn Store>,
    caller: String,
    lifetime: Duration,
}

impl Mailbox {
    pub(super) fn new(chat: &Conversation, lifetime: Duration) -> Self {
        Self {
            store: chat.manager().store().clone(),
            caller: chat.caller().unwrap_or_default().to_owned(),
            lifetime,
        }
    }

    /// The task's requests that have no answer yet.
    pub(super) async fn open(&self, task: &str) -> Result<Requests, StoreError> {
        let mut open = Requests::new();
        if let Some(bytes) = self.store.get(&self.key("mcp-task", task)).await? {
            let asked: Asked = serde_json::from_slice(&bytes).map_err(StoreError::new)?;
            for (id, request) in asked.requests {
                if self.answer(&id).await?.is_none() {
                    open.insert(id, request);
                }
            }
        }
        Ok(open)
    }

    pub(super) async fn deliver(&self, id: &str, result: Value) -> Result<(), StoreError> {
        let version = Version;
        self.put("mcp-answer", id, Answered { version, result })
            .await
    }

    async fn answer(&self, id: &str) -> Result<Option<Value>, StoreError> {
        let stored = self.store.get(&self.key("mcp-answer", id)).await?;
        let answered = stored.map(|bytes| serde_json::from_slice::<Answered>(&bytes));
        Ok(answered
            .transpose()
            .map_err(StoreError::new)?
            .map(|it| it.result))
    }

    async fn put(&self, kind: &str, id: &str, value: impl Serialize) -> Result<(), StoreError> {
        let bytes = serde_json::to_vec(&value).map_err(StoreError::new)?;
        self.store
            .put(&self.key(kind, id), bytes, self.lifetime)
            .await
    }

    /// Ids have a fixed length, so no caller's name can reach another's keys.
    fn key(&self, kind: &str, id: &str) -> String {
        format!("{kind}:{id}:{}", self.caller)
    }
}

/// The running task's side. Clones share it.
#[derive(Clone)]
pub(super) struct Outbox(Arc<Outgoing>);

struct Outgoing {
    mailbox: Mailbox,
    /// A call may ask before it has become a task.
    task: watch::Receiver<Option<String>>,
    requests: Mutex<Requests>,
    /// Keeps an older list from being written over a newer one.
    writing: tokio::sync::Mutex<()>,
}

/// Takes its request off the list when it is dropped.
struct Posted<'a> {
    outbox: &'a Outbox,
    id: &'a str,
}

impl Outbox {
    /// The sender is to give the task's id, once there is one.
    pub(super) fn new(mailbox: Mailbox) -> (Self, watch::Sender<Option<String>>) {
        let (sender, task) = watch::channel(None);
        let outgoing = Outgoing {
            mailbox,
            task,
            requests: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
        };
        (Self(Arc::new(outgoing)), sender)
    }

    /// Shows `request` in the task's state, and waits for the client's result.
    pub(super) async fn ask(&self, request: Value) -> Result<Value, ToolError> {
        let (mailbox, id) = (&self.0.mailbox, &secret_id()?);
        lock(&self.0.requests).insert(id.clone(), request);
        let _posted = Posted { outbox: self, id };
        self.publish().await?;
        let answered = async {
            loop {
                sleep(INTERVAL).await;
                match mailbox.answer(id).await {
                    Ok(Some(result)) => return result,
                    Ok(None) => {}
                    Err(error) => tracing::warn!(%error, "a task could not look for its answer"),
                }
            }
        };
        let result = timeout(mailbox.lifetime, answered).await;
        result.map_err(|_| ToolError::new("the client did not answer in time"))
    }

    async fn publish(&self) -> Result<(), StoreError> {
        let mut task = self.0.task.clone();
        let task = task
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|id| id.clone());
        let task = task.ok_or_else(|| StoreError::new("the call has not become a task"))?;
        let _writing = self.0.writing.lock().await;
        let (version, requests) = (Version, lock(&self.0.requests).clone());
        self.0
            .mailbox
            .put("mcp-task", &task, Asked { version, requests })
            .await
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        lock(&self.outbox.0.requests).remove(self.id);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let outbox = self.outbox.clone();
            runtime.spawn(async move { _ = outbox.publish().await });
        }
    }
}
