//! The tests that every store must pass.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::{Claim, Store, StoreError, random_id};

const HOUR: Duration = Duration::from_secs(3600);
const BRIEF: Duration = Duration::from_millis(1);
const RACERS: u8 = 32;

/// Tests that a [`Store`] keeps the trait's promises: exact bytes, literal prefixes, expiry, and one
/// winner of a race to `take` or `claim`. A store with no `claim` is tested without it.
///
/// It writes some 1,500 keys under a random prefix, and removes them if all goes well. It needs a
/// tokio runtime with timers, and finds more races on one with several threads.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tooldef::store::StoreError> {
/// tooldef::testing::check_store(tooldef::store::MemoryStore::new()).await?;
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// The first promise that is broken, or the store's own error.
pub async fn check_store(store: impl Store) -> Result<(), StoreError> {
    let suite = Suite {
        store: Arc::new(store),
        prefix: format!("check:{}:", random_id()),
    };
    suite.values().await?;
    suite.prefixes().await?;
    suite.lifetimes().await?;
    suite.racing_takes().await?;
    if suite
        .store
        .claim(&suite.prefix, None, vec![], HOUR)
        .is_some()
    {
        suite.claims().await?;
        suite.racing_claims().await?;
    }
    for key in suite.keys("").await? {
        suite.take(&key).await?;
    }
    Ok(())
}

/// A store, under a prefix.
#[derive(Clone)]
struct Suite {
    store: Arc<dyn Store>,
    prefix: String,
}

type Outcome<T = ()> = Result<T, StoreError>;

fn ensure(holds: bool, promise: &str) -> Outcome {
    if holds {
        return Ok(());
    }
    Err(StoreError::new(format!(
        "the store broke a promise: {promise}"
    )))
}

impl Suite {
    async fn values(&self) -> Outcome {
        let absent = "a key that was never stored, or was taken, has no value";
        for key in ["ключ \r\n\0'\"", &"k".repeat(1000)] {
            ensure(self.get(key).await?.is_none(), absent)?;
            for value in [(0..=255).collect(), vec![7; 1 << 20], Vec::new()] {
                self.put(key, &value, HOUR).await?;
                let exact = self.get(key).await? == Some(value);
                ensure(exact, "the last value comes back byte for byte")?;
            }
            ensure(
                self.keys(key).await? == [key],
                "a key is listed as it was given",
            )?;
            ensure(
                self.take(key).await? == Some(vec![]),
                "`take` returns the value",
            )?;
            ensure(self.take(key).await?.is_none(), absent)?;
            ensure(self.get(key).await?.is_none(), absent)?;
        }
        Ok(())
    }

    async fn prefixes(&self) -> Outcome {
        let prefixes = ["*", "?", "%", "_", "[b]", "\\", "b", "B", "é"];
        for prefix in prefixes {
            self.put(&format!("{prefix}\u{10ffff}"), b"", HOUR).await?;
        }
        for prefix in prefixes {
            let found = self.keys(prefix).await? == [format!("{prefix}\u{10ffff}")];
            ensure(found, "a prefix is literal text, and case counts")?;
        }
        // More than a page, for stores that list by pages.
        for index in 0..1500 {
            self.put(&format!("many:{index}"), b"", HOUR).await?;
        }
        ensure(
            self.keys("many:").await?.len() == 1500,
            "`keys` lists every key once",
        )
    }

    async fn lifetimes(&self) -> Outcome {
        self.put("life:0", b"1", Duration::MAX).await?;
        ensure(
            self.get("life:0").await?.is_some(),
            "any `ttl` can be given",
        )?;
        self.put("life:0", b"2", Duration::ZERO).await?;
        ensure(
            self.get("life:0").await?.is_none(),
            "a zero `ttl` leaves nothing to read",
        )?;
        self.put("life:0", b"3", Duration::from_nanos(1)).await?;

        self.put("life:brief", b"1", BRIEF).await?;
        self.put("life:renewed", b"1", BRIEF).await?;
        self.put("life:renewed", b"2", HOUR).await?;
        // A server's clock cannot be paused.
        tokio::time::sleep(BRIEF * 50).await;
        let expired = self.keys("life:").await? == ["life:renewed"]
            && self.get("life:brief").await?.is_none()
            && self.take("life:brief").await?.is_none();
        ensure(expired, "a value is gone once its latest `ttl` has passed")
    }

    async fn racing_takes(&self) -> Outcome {
        self.put("ticket", b"1", HOUR).await?;
        let winners =
            self.race(|suite, _| async move { Ok(suite.take("ticket").await?.is_some()) });
        ensure(
            winners.await?.len() == 1,
            "of racing takes, one gets the value",
        )
    }

    async fn claims(&self) -> Outcome {
        drop(self.store.claim(&self.key("claim"), None, vec![], HOUR));
        ensure(
            self.get("claim").await?.is_none(),
            "a claim does nothing until it is polled",
        )?;

        let lost = |found: &str| Claim::Lost(Some(found.into()));
        for (expected, value, ttl, outcome) in [
            (Some(""), "a", HOUR, Claim::Lost(None)),
            (None, "", HOUR, Claim::Won),
            (None, "a", HOUR, lost("")),
            (Some(""), "a", Duration::MAX, Claim::Won),
            (Some("A"), "b", HOUR, lost("a")),
            (Some("a"), "a", HOUR, Claim::Won),
            (Some("a"), "b", Duration::ZERO, Claim::Won),
            (Some("b"), "c", HOUR, Claim::Lost(None)),
            (None, "c", BRIEF, Claim::Won),
        ] {
            let claim = self.claim("claim", expected.map(str::as_bytes), value.as_bytes(), ttl);
            let promise =
                "a claim wins if the key holds what it expects, and else tells what it holds";
            ensure(claim.await? == outcome, promise)?;
        }
        tokio::time::sleep(BRIEF * 50).await;
        let expired = self.claim("claim", Some(b"c"), b"d", HOUR).await? == Claim::Lost(None)
            && self.claim("claim", None, b"d", HOUR).await? == Claim::Won;
        ensure(expired, "to a claim, a value that has expired is absent")
    }

    async fn racing_claims(&self) -> Outcome {
        let mut held: Option<[u8; 2]> = None;
        for round in 0..4 {
            let winners = self.race(move |suite, racer| async move {
                let expected = held.as_ref().map(|held| &held[..]);
                Ok(suite.claim("lock", expected, &[round, racer], HOUR).await? == Claim::Won)
            });
            let winners = winners.await?;
            ensure(winners.len() == 1, "of racing claims, one wins")?;
            let value = held.insert([round, winners[0]]).to_vec();
            ensure(
                self.get("lock").await? == Some(value),
                "the winner's value is kept",
            )?;
        }
        Ok(())
    }

    /// The racers that say that they won.
    async fn race<F>(&self, run: impl Fn(Self, u8) -> F) -> Outcome<Vec<u8>>
    where
        F: Future<Output = Outcome<bool>> + Send + 'static,
    {
        let mut tasks = JoinSet::new();
        for racer in 0..RACERS {
            let has_won = run(self.clone(), racer);
            tasks.spawn(async move { Ok(has_won.await?.then_some(racer)) });
        }
        let outcomes = tasks.join_all().await;
        outcomes.into_iter().filter_map(Result::transpose).collect()
    }

    fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    async fn get(&self, key: &str) -> Outcome<Option<Vec<u8>>> {
        self.store.get(&self.key(key)).await
    }

    async fn put(&self, key: &str, value: &[u8], ttl: Duration) -> Outcome {
        self.store.put(&self.key(key), value.to_vec(), ttl).await
    }

    async fn take(&self, key: &str) -> Outcome<Option<Vec<u8>>> {
        self.store.take(&self.key(key)).await
    }

    async fn keys(&self, prefix: &str) -> Outcome<Vec<String>> {
        let keys = self.store.keys(&self.key(prefix)).await?;
        let ours = |key: &String| key.strip_prefix(&self.prefix).unwrap_or(key).to_owned();
        Ok(keys.iter().map(ours).collect())
    }

    async fn claim(
        &self,
        key: &str,
        expected: Option<&[u8]>,
        value: &[u8],
        ttl: Duration,
    ) -> Outcome<Claim> {
        let key = self.key(key);
        let claim = self.store.claim(&key, expected, value.to_vec(), ttl);
        claim
            .ok_or_else(|| StoreError::new("the store has `claim` only at times"))?
            .await
    }
}
