//! The wrapper through which a manager uses its store: every operation ends, and none panics.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::Sleep;

use super::{Claim, Store, StoreError, StoreFuture};
use crate::panics::{self, NO_TIMER, try_timer};

/// A store whose operations fail with a [`StoreError`] if they take too long or panic.
pub(crate) struct TimeoutStore {
    store: Arc<dyn Store>,
    timeout: Duration,
}

impl TimeoutStore {
    pub(crate) fn new(store: Arc<dyn Store>, timeout: Duration) -> Self {
        Self { store, timeout }
    }

    fn bound<'a, T: 'a>(
        &self,
        started: Result<StoreFuture<'a, T>, StoreError>,
    ) -> StoreFuture<'a, T> {
        Box::pin(Operation {
            future: Some(started.unwrap_or_else(|panic| Box::pin(async { Err(panic) }))),
            timeout: self.timeout,
            timer: None,
        })
    }
}

impl Store for TimeoutStore {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.bound(catch_panic(|| self.store.get(key)))
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        self.bound(catch_panic(|| self.store.put(key, value, ttl)))
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.bound(catch_panic(|| self.store.take(key)))
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.bound(catch_panic(|| self.store.keys(prefix)))
    }

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        let started = catch_panic(|| self.store.claim(key, expected, value, ttl)).transpose()?;
        Some(self.bound(started))
    }
}

struct Operation<'a, T> {
    /// `None` only while it is being dropped.
    future: Option<StoreFuture<'a, T>>,
    timeout: Duration,
    /// Armed once the operation is pending, so a store that never waits needs no timer.
    timer: Option<Pin<Box<Sleep>>>,
}

impl<T> Future for Operation<'_, T> {
    type Output = Result<T, StoreError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if let Some(future) = &mut this.future
            && let Poll::Ready(answer) = catch_panic(|| future.as_mut().poll(cx))?
        {
            return Poll::Ready(answer);
        }
        let timer = match &mut this.timer {
            Some(timer) => timer,
            unarmed => unarmed.insert(timer(this.timeout)?),
        };
        let elapsed = timer.as_mut().poll(cx);
        elapsed.map(|()| Err(StoreError::new("the store did not answer in time")))
    }
}

impl<T> Drop for Operation<'_, T> {
    fn drop(&mut self) {
        _ = catch_panic(|| drop(self.future.take()));
    }
}

pub(super) fn timer(time: Duration) -> Result<Pin<Box<Sleep>>, StoreError> {
    let timer = try_timer(|| tokio::time::sleep(time)).map(Box::pin);
    timer.ok_or_else(|| StoreError::new(format!("the store could not be awaited: {NO_TIMER}")))
}

fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, StoreError> {
    panics::catch_panic(work)
        .map_err(|panic| StoreError::new(format!("the store panicked: {panic}")))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// Each operation goes wrong in its own way.
    struct Faulty;

    impl Store for Faulty {
        fn get<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
            Box::pin(std::future::pending())
        }

        fn put<'a>(&'a self, _: &'a str, _: Vec<u8>, _: Duration) -> StoreFuture<'a, ()> {
            panic!("at once")
        }

        fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
            Box::pin(async move { panic!("over {key}") })
        }

        fn keys<'a>(&'a self, _: &'a str) -> StoreFuture<'a, Vec<String>> {
            Box::pin(async { Ok(Vec::new()) })
        }
    }

    fn faulty() -> TimeoutStore {
        TimeoutStore::new(Arc::new(Faulty), Duration::from_secs(5))
    }

    #[tokio::test(start_paused = true)]
    async fn silence_and_panics_are_errors() {
        let store = faulty();
        let errors = [
            store.get("k").await.unwrap_err(),
            store.put("k", vec![], Duration::MAX).await.unwrap_err(),
            store.take("k").await.unwrap_err(),
        ];
        assert_eq!(
            errors.map(|error| error.to_string()),
            [
                "the store did not answer in time",
                "the store panicked: at once",
                "the store panicked: over k"
            ]
        );
        assert!(store.claim("k", None, vec![], Duration::MAX).is_none());
    }

    #[test]
    fn only_an_operation_that_waits_needs_a_timer() {
        let store = faulty();
        assert!(store.keys("").now_or_never().unwrap().is_ok());
        let untimed = tokio::runtime::Builder::new_current_thread().build();
        for answer in [
            store.get("k").now_or_never().unwrap(),
            untimed.unwrap().block_on(store.get("k")),
        ] {
            assert!(answer.unwrap_err().to_string().contains("timers"));
        }
    }
}
