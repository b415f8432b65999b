//! The memory store, its limits and evictions.

use std::time::Duration;

use tooldef::store::{MemoryStore, Store};

use super::{HOUR, Warnings, check, sorted_keys};

#[tokio::test(flavor = "multi_thread")]
async fn it_passes_the_suite() {
    check(MemoryStore::new()).await;
}

#[tokio::test(start_paused = true)]
async fn expiry_follows_the_paused_clock() {
    let store = MemoryStore::new();
    store.put("a:1", vec![1], HOUR).await.unwrap();
    tokio::time::advance(HOUR - Duration::from_secs(1)).await;
    assert!(store.get("a:1").await.unwrap().is_some());
    tokio::time::advance(Duration::from_secs(1)).await;
    assert!(store.get("a:1").await.unwrap().is_none());
}

#[tokio::test]
async fn large_values_push_out_their_own_kind_oldest_first() {
    let store = MemoryStore::new().max_bytes(1000);
    store.put("grant:a", vec![0; 100], HOUR).await.unwrap();
    for index in 0..10 {
        store
            .put(&format!("big:{index}"), vec![0; 400], HOUR)
            .await
            .unwrap();
    }
    assert_eq!(sorted_keys(&store, "").await, ["big:8", "big:9", "grant:a"]);
    store.put("grant:b", vec![0; 100], HOUR).await.unwrap();
    assert_eq!(
        sorted_keys(&store, "").await,
        ["big:9", "grant:a", "grant:b"]
    );
}

#[tokio::test]
async fn many_values_push_out_their_own_kind() {
    let store = MemoryStore::new().max_entries(4);
    store.put("grant:a", vec![0; 100], HOUR).await.unwrap();
    for index in 0..10 {
        store
            .put(&format!("c:{index}"), vec![], HOUR)
            .await
            .unwrap();
    }
    store.put("c:7", vec![1], HOUR).await.unwrap();
    assert_eq!(
        sorted_keys(&store, "").await,
        ["c:7", "c:8", "c:9", "grant:a"]
    );
}

#[tokio::test]
async fn a_value_that_cannot_fit_is_an_error_and_costs_nothing() {
    let store = MemoryStore::new().max_bytes(1000);
    store.put("grant:a", vec![0; 100], HOUR).await.unwrap();
    store.put("big:a", vec![1], HOUR).await.unwrap();
    for (key, size) in [
        ("big:a", 2000),
        ("big:a", 950),
        ("big:b", 950),
        ("new:a", 950),
    ] {
        let error = store.put(key, vec![0; size], HOUR).await.unwrap_err();
        assert!(error.to_string().contains("at most 1000 bytes"), "{error}");
    }
    assert_eq!(store.get("big:a").await.unwrap(), Some(vec![1]));
    assert_eq!(sorted_keys(&store, "").await, ["big:a", "grant:a"]);
    assert!(
        MemoryStore::new()
            .max_entries(0)
            .put("a", vec![], HOUR)
            .await
            .is_err()
    );
}

#[tokio::test(start_paused = true)]
async fn expired_values_go_before_live_ones() {
    let store = MemoryStore::new().max_entries(2);
    store.put("a:old", vec![], HOUR * 2).await.unwrap();
    store.put("a:brief", vec![], HOUR).await.unwrap();
    tokio::time::advance(HOUR).await;
    store.put("a:new", vec![], HOUR).await.unwrap();
    assert_eq!(sorted_keys(&store, "").await, ["a:new", "a:old"]);
}

#[tokio::test]
async fn no_flood_drops_a_ticket_a_grant_or_a_journal_entry() {
    let kept = [
        "approval:c3:ada:1",
        "grant:c3:ada:billing",
        "journal:c3:ada:1",
        "mcp-approval:1:ada",
        "paused:a0::1",
        "paused:c3:ada:1",
    ];
    for flood in [
        "paused:c3:bob:#",
        "mcp-approval:#:bob",
        "result:c3:bob:#",
        "fate:c3:bob:#",
        "own:#",
    ] {
        for size in [0, 1000] {
            let store = MemoryStore::new().max_bytes(20_000).max_entries(100);
            for key in kept {
                store.put(key, vec![], HOUR).await.unwrap();
            }
            for index in 0..300 {
                let key = flood.replace('#', &format!("x{index}"));
                if let Err(error) = store.put(&key, vec![0; size], HOUR).await {
                    assert!(error.to_string().contains("its share"), "{error}");
                }
            }
            let keys = sorted_keys(&store, "").await;
            assert!(keys.len() <= 100);
            assert!(kept.iter().all(|key| keys.iter().any(|found| found == key)));
            store
                .put("paused:c3:ada:2", vec![0; 1000], HOUR)
                .await
                .unwrap();
        }
    }
}

#[tokio::test]
async fn an_owner_over_its_share_can_still_finish_an_entry_and_free_room() {
    let store = MemoryStore::new().max_bytes(1000);
    store
        .put("journal:c3:bob:1", vec![0; 400], HOUR)
        .await
        .unwrap();
    let pause = || store.put("paused:c3:bob:1", vec![0; 200], HOUR);
    assert!(pause().await.unwrap_err().to_string().contains("its share"));
    store
        .put("journal:c3:bob:1", vec![0; 600], HOUR)
        .await
        .unwrap();
    store.take("journal:c3:bob:1").await.unwrap();
    pause().await.unwrap();
}

#[tokio::test]
async fn entries_that_grow_leave_room_for_others() {
    let store = MemoryStore::new().max_bytes(10_000);
    let put = async |number, size| {
        store
            .put(&format!("journal:c3:eve:{number}"), vec![0; size], HOUR)
            .await
    };
    for number in 0..20 {
        put(number, 10).await.unwrap();
    }
    let mut finished = 0;
    while put(finished, 1000).await.is_ok() {
        finished += 1;
    }
    assert_eq!(finished, 7);
    // A renewal may add a digit.
    put(19, 11).await.unwrap();
    store
        .put("paused:c3:bob:1", vec![0; 1000], HOUR)
        .await
        .unwrap();
}

#[tokio::test]
async fn the_results_of_whoever_holds_most_go_first_and_that_is_logged() {
    let (warnings, _guard) = Warnings::capture();
    let store = MemoryStore::new().max_entries(4);
    for key in [
        "own:1",
        "result:c3:ada:1",
        "result:c3:bob:1",
        "result:c3:bob:2",
    ] {
        store.put(key, vec![], HOUR).await.unwrap();
    }
    assert_eq!(warnings.text(), "");
    store.put("paused:c3:eve:1", vec![], HOUR).await.unwrap();
    assert_eq!(
        sorted_keys(&store, "").await,
        [
            "own:1",
            "paused:c3:eve:1",
            "result:c3:ada:1",
            "result:c3:bob:2"
        ]
    );
    assert!(
        warnings.text().contains("recoverable=1 others=0"),
        "{}",
        warnings.text()
    );
}
