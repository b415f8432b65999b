//! The public suite finds the mistakes that are easy to make in a store.

use std::time::Duration;

use tokio::task::yield_now;
use tooldef::store::{Claim, MemoryStore, Store, StoreFuture};
use tooldef::testing::check_store;

use super::HOUR;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mistake {
    NoClaim,
    KeepsTextOnly,
    IgnoresCase,
    NeverExpires,
    TakesInTwoSteps,
    ClaimsInTwoSteps,
}

pub(super) struct Mistaken(pub(super) Mistake, pub(super) MemoryStore);

impl Store for Mistaken {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.1.get(key)
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        match self.0 {
            Mistake::KeepsTextOnly => {
                let text = String::from_utf8_lossy(&value).into_owned();
                self.1.put(key, text.into(), ttl)
            }
            Mistake::NeverExpires if !ttl.is_zero() => self.1.put(key, value, HOUR),
            _ => self.1.put(key, value, ttl),
        }
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        if self.0 != Mistake::TakesInTwoSteps {
            return self.1.take(key);
        }
        Box::pin(async move {
            let found = self.1.get(key).await;
            yield_now().await;
            self.1.take(key).await.and(found)
        })
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        if self.0 != Mistake::IgnoresCase {
            return self.1.keys(prefix);
        }
        Box::pin(async move {
            let mut keys = self.1.keys("").await?;
            keys.retain(|key| key.to_lowercase().starts_with(&prefix.to_lowercase()));
            Ok(keys)
        })
    }

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        if self.0 != Mistake::ClaimsInTwoSteps {
            return None;
        }
        Some(Box::pin(async move {
            let found = self.1.get(key).await?;
            if found.as_deref() != expected {
                return Ok(Claim::Lost(found));
            }
            yield_now().await;
            self.1.put(key, value, ttl).await.map(|()| Claim::Won)
        }))
    }
}

#[tokio::test(start_paused = true)]
async fn each_mistake_is_named() {
    let check = |mistake| check_store(Mistaken(mistake, MemoryStore::new()));
    check(Mistake::NoClaim).await.unwrap();
    for (mistake, promise) in [
        (Mistake::KeepsTextOnly, "byte for byte"),
        (Mistake::IgnoresCase, "case counts"),
        (Mistake::NeverExpires, "has passed"),
        (Mistake::TakesInTwoSteps, "racing takes"),
        (Mistake::ClaimsInTwoSteps, "racing claims"),
    ] {
        let error = check(mistake).await.unwrap_err().to_string();
        assert!(error.contains(promise), "{error}");
    }
}
