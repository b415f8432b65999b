//! The jobs that this process is running, and the limits on their number.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::guard::Owner;
use crate::manager::limits::Limits;
use crate::manager::messages;
use crate::panics::lock;
use crate::tool::{Cancellation, Progress, ToolError};

/// A progress message goes into each renewal of the record, so it is cut to this.
const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Default)]
pub(in crate::manager) struct LocalJobs(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    /// By store key.
    jobs: HashMap<Arc<str>, Arc<Live>>,
    slots: usize,
    slots_of: HashMap<Owner, usize>,
}

/// What a running job shares with those who read it in the same process.
#[derive(Default)]
pub(in crate::manager) struct Live {
    pub(in crate::manager) cancellation: Cancellation,
    /// Given when the job no longer runs here.
    pub(in crate::manager) ended: Cancellation,
    /// Its runner got it from a process that is gone.
    pub(in crate::manager) is_takeover: bool,
    progress: Mutex<Option<Progress>>,
}

/// One job's slot under the limits, until this is dropped.
pub(in crate::manager) struct Slot {
    jobs: Arc<LocalJobs>,
    owner: Owner,
    key: Option<Arc<str>>,
    pub(in crate::manager) live: Arc<Live>,
}

impl LocalJobs {
    /// A slot for a new job, if the limits leave one.
    pub(in crate::manager) fn admit(
        self: &Arc<Self>,
        owner: Owner,
        limits: &Limits,
    ) -> Result<Slot, ToolError> {
        let mut contents = lock(&self.0);
        if contents.slots_of.get(&owner).unwrap_or(&0) >= &limits.caller_jobs {
            return Err(messages::limit(format_args!(
                "at most {} of your background jobs can run at once. Wait for one, or cancel one",
                limits.caller_jobs
            )));
        }
        if contents.slots >= limits.jobs {
            return Err(messages::limit(format_args!(
                "too many background jobs are running. Try again later"
            )));
        }
        Ok(self.slot(&mut contents, owner, false))
    }

    /// A slot for a job that is running elsewhere already, which no limit can stop.
    pub(in crate::manager) fn adopt(self: &Arc<Self>, owner: Owner) -> Slot {
        self.slot(&mut lock(&self.0), owner, true)
    }

    fn slot(self: &Arc<Self>, contents: &mut Contents, owner: Owner, is_takeover: bool) -> Slot {
        contents.slots += 1;
        *contents.slots_of.entry(owner.clone()).or_default() += 1;
        Slot {
            jobs: self.clone(),
            owner,
            key: None,
            live: Arc::new(Live {
                is_takeover,
                ..Live::default()
            }),
        }
    }

    pub(in crate::manager) fn get(&self, key: &str) -> Option<Arc<Live>> {
        lock(&self.0).jobs.get(key).cloned()
    }
}

impl Slot {
    /// Lets the job be found, once the record under `key` is its own.
    pub(in crate::manager) fn list_as(&mut self, key: &Arc<str>) {
        let mut contents = lock(&self.jobs.0);
        contents.jobs.insert(key.clone(), self.live.clone());
        self.key = Some(key.clone());
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut contents = lock(&self.jobs.0);
        contents.slots -= 1;
        if let Some(slots) = contents.slots_of.get_mut(&self.owner) {
            *slots -= 1;
            if *slots == 0 {
                contents.slots_of.remove(&self.owner);
            }
        }
        if let Some(key) = &self.key
            && (contents.jobs.get(key)).is_some_and(|live| Arc::ptr_eq(live, &self.live))
        {
            contents.jobs.remove(key);
        }
        drop(contents);
        self.live.ended.cancel();
    }
}

impl Live {
    pub(in crate::manager) fn progress(&self) -> Option<Progress> {
        lock(&self.progress).clone()
    }

    /// `progress` is redacted. JSON has no way to write one that is not finite.
    pub(in crate::manager) fn set_progress(&self, progress: &Progress) {
        if !progress.done().is_finite() {
            return;
        }
        let message = progress.message();
        let message = message.map(|text| &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)]);
        let kept = message
            .into_iter()
            .fold(progress.clone(), Progress::with_message);
        *lock(&self.progress) = Some(kept);
    }
}
