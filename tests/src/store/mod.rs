//! What every store promises, as one suite, and what each promises besides.

mod memory;
#[cfg(feature = "redis")]
mod redis;

use std::sync::Arc;
use std::time::Duration;

use tooldef::store::{Claim, Store};

const HOUR: Duration = Duration::from_secs(3600);

/// Runs the shared suite. `$open` yields a store, and a guard that lives as long as the test.
macro_rules! suite {
    ($open:expr) => {
        suite!($open;
            values_come_back_byte_for_byte
            racing_callers_have_one_winner
            prefixes_are_literal
            extreme_lifetimes_are_safe
            values_expire
            a_claim_swaps_only_what_it_expects
        );
    };
    ($open:expr; $($case:ident)+) => {$(
        #[tokio::test]
        async fn $case() {
            let (store, _guard) = $open;
            super::$case(std::sync::Arc::new(store)).await;
        }
    )+};
}
use suite;

async fn sorted_keys(store: &dyn Store, prefix: &str) -> Vec<String> {
    let mut keys = store.keys(prefix).await.unwrap();
    keys.sort();
    keys
}

async fn values_come_back_byte_for_byte(store: Arc<dyn Store>) {
    assert_eq!(store.get("a:ключ \r\n").await.unwrap(), None);
    for value in [(0..=255).collect(), Vec::new(), vec![7; 1 << 20]] {
        store.put("a:ключ \r\n", value.clone(), HOUR).await.unwrap();
        assert_eq!(store.get("a:ключ \r\n").await.unwrap(), Some(value));
    }
    assert!(store.take("a:ключ \r\n").await.unwrap().is_some());
    assert_eq!(store.take("a:ключ \r\n").await.unwrap(), None);
    assert_eq!(store.get("a:ключ \r\n").await.unwrap(), None);
}

async fn racing_callers_have_one_winner(store: Arc<dyn Store>) {
    store.put("a:1", vec![1], HOUR).await.unwrap();
    let mut takes = tokio::task::JoinSet::new();
    for _ in 0..32 {
        let store = store.clone();
        takes.spawn(async move { store.take("a:1").await.unwrap() });
    }
    assert_eq!(takes.join_all().await.iter().flatten().count(), 1);
}

async fn prefixes_are_literal(store: Arc<dyn Store>) {
    for key in ["a:*1", "a:?1", "a:[b]1", "a:\\1", "a:b1", "b:1"] {
        store.put(key, vec![], HOUR).await.unwrap();
    }
    for prefix in ["a:*", "a:?", "a:[b]", "a:\\", "a:b"] {
        assert_eq!(sorted_keys(&*store, prefix).await, [format!("{prefix}1")]);
    }
    for index in 0..1500 {
        store
            .put(&format!("c:{index}"), vec![], HOUR)
            .await
            .unwrap();
    }
    assert_eq!(sorted_keys(&*store, "c:").await.len(), 1500);
    assert_eq!(sorted_keys(&*store, "").await.len(), 1506);
}

async fn extreme_lifetimes_are_safe(store: Arc<dyn Store>) {
    store.put("a:1", vec![1], Duration::MAX).await.unwrap();
    assert_eq!(store.get("a:1").await.unwrap(), Some(vec![1]));
    store.put("a:1", vec![3], Duration::ZERO).await.unwrap();
    assert_eq!(store.get("a:1").await.unwrap(), None);
    store
        .put("a:1", vec![5], Duration::from_nanos(1))
        .await
        .unwrap();
}

async fn values_expire(store: Arc<dyn Store>) {
    let brief = Duration::from_millis(1);
    store.put("a:brief", vec![1], brief).await.unwrap();
    store.put("a:renewed", vec![1], brief).await.unwrap();
    store.put("a:renewed", vec![2], HOUR).await.unwrap();
    // A server's clock cannot be paused.
    tokio::time::sleep(brief * 20).await;
    assert_eq!(sorted_keys(&*store, "a:").await, ["a:renewed"]);
    assert_eq!(store.get("a:brief").await.unwrap(), None);
    assert_eq!(store.take("a:brief").await.unwrap(), None);
}

async fn a_claim_swaps_only_what_it_expects(store: Arc<dyn Store>) {
    let claim = async |expected: Option<&[u8]>, value: &[u8], ttl| {
        let claim = store.claim("a:1", expected, value.to_vec(), ttl);
        claim.unwrap().await.unwrap()
    };
    assert_eq!(claim(Some(b""), b"x", HOUR).await, Claim::Lost(None));
    assert_eq!(claim(None, b"", HOUR).await, Claim::Won);
    assert_eq!(claim(None, b"x", HOUR).await, Claim::Lost(Some(vec![])));
    assert_eq!(claim(Some(b""), b"x", HOUR).await, Claim::Won);
    assert_eq!(claim(Some(b"x"), b"y", Duration::ZERO).await, Claim::Won);
    assert_eq!(store.get("a:1").await.unwrap(), None);
}
