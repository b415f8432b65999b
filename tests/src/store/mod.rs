//! Every store against the public suite, and what each promises besides.

#[cfg(all(feature = "databases", unix))]
mod crash;
mod memory;
#[cfg(all(feature = "databases", unix))]
mod postgres;
mod rates;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "databases")]
mod sqlite;
mod suite;

use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tooldef::store::Store;
use tracing::field::Field;
use tracing::subscriber::DefaultGuard;
use tracing::{Event, Level, Metadata, Subscriber, span};

const HOUR: Duration = Duration::from_secs(3600);

/// The public suite, with the part that a store could leave out.
async fn check(store: impl Store) {
    assert!(store.claim("a:1", None, vec![], HOUR).is_some());
    tooldef::testing::check_store(store).await.unwrap();
}

async fn sorted_keys(store: &dyn Store, prefix: &str) -> Vec<String> {
    let mut keys = store.keys(prefix).await.unwrap();
    keys.sort();
    keys
}

/// The warnings that are logged on this thread.
#[derive(Clone, Default)]
struct Warnings(Arc<Mutex<String>>);

impl Warnings {
    fn capture() -> (Self, [DefaultGuard; 2]) {
        let warnings = Self::default();
        // With only one subscriber in the process, tracing lets another thread switch a log line off for good.
        let outer = tracing::subscriber::set_default(Self::default());
        let inner = tracing::subscriber::set_default(warnings.clone());
        (warnings, [inner, outer])
    }

    fn text(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            *self.0.lock().unwrap() += &format!("{field}={value:?} ");
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
