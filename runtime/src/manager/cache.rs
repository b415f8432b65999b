//! The results of read-only tools, kept in memory for a time.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::guard::Owner;
use crate::panics::lock;
use crate::tool::ToolOutput;

/// What an entry costs beside its text, so that tiny ones are bounded too.
const OVERHEAD_BYTES: usize = 256;

/// Outputs of read-only tools as they were before any guard saw them, which is why they stay in this process.
pub(super) struct Cache {
    time: Duration,
    capacity: usize,
    contents: Mutex<Contents>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) tool_serial: u64,
    pub(super) owner: Owner,
    /// The arguments in canonical form, and the plans and answers.
    pub(super) arguments: String,
}

#[derive(Default)]
struct Contents {
    outputs: HashMap<Arc<Key>, ToolOutput>,
    /// Oldest first, with each one's size.
    order: VecDeque<(Arc<Key>, Instant, usize)>,
    bytes: usize,
}

impl Cache {
    pub(super) fn new(time: Duration, capacity: usize) -> Self {
        Self {
            time,
            capacity,
            contents: Mutex::default(),
        }
    }

    pub(super) fn get(&self, key: &Key) -> Option<ToolOutput> {
        let mut contents = lock(&self.contents);
        self.evict(&mut contents);
        contents.outputs.get(key).cloned()
    }

    pub(super) fn put(&self, key: Key, output: &ToolOutput) {
        let size = OVERHEAD_BYTES + key.arguments.len() + output.size_in_memory();
        let mut contents = lock(&self.contents);
        if size > self.capacity || contents.outputs.contains_key(&key) {
            return;
        }
        let key = Arc::new(key);
        contents.outputs.insert(key.clone(), output.clone());
        contents.order.push_back((key, Instant::now(), size));
        contents.bytes += size;
        self.evict(&mut contents);
    }

    fn evict(&self, contents: &mut Contents) {
        while let Some((key, stored, size)) = contents.order.front()
            && (contents.bytes > self.capacity || stored.elapsed() >= self.time)
        {
            contents.outputs.remove(key);
            contents.bytes -= size;
            contents.order.pop_front();
        }
    }
}
