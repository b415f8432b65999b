//! Times a journalled call beside two bare writes to the same store.
//!
//! Each argument is a store: `memory`, a `postgres://` or `redis://` URL, or the path of a SQLite file.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tooldef::store::{MemoryStore, PostgresStore, RedisStore, SqliteStore, Store};
use tooldef::{ToolCall, ToolManager, tool};

const ROUNDS: usize = 2000;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Pay an invoice.
#[tool]
async fn pay(invoice: u32, cents: u32) -> String {
    format!("Paid {cents} cents on invoice {invoice}.")
}

fn open(name: &str) -> Fallible<Arc<dyn Store>> {
    Ok(match name.split_once("://") {
        Some(("redis", _)) => Arc::new(RedisStore::new(name)?),
        Some(_) => Arc::new(PostgresStore::new(name)?),
        None if name == "memory" => Arc::new(MemoryStore::new()),
        None => Arc::new(SqliteStore::open(name)?),
    })
}

/// The median times of the two writes, and of the call.
async fn measure(store: Arc<dyn Store>) -> Fallible<[Duration; 2]> {
    let tools = ToolManager::builder()
        .tool(PayTool)
        .store(store.clone())
        .journal(true)
        .build()?;
    let chat = tools.conversation().with_caller("benchmark");
    let call = async || {
        let call = ToolCall::new("pay", r#"{"invoice":81,"cents":4500}"#);
        let results = chat.call_batch([call]).await;
        assert_eq!(results[0].text(), "Paid 4500 cents on invoice 81.");
    };

    // The bare writes store what the journal stores, under a key as long as its own.
    call().await;
    let journal = "journal:c9:benchmark:";
    let entry = store
        .get(&store.keys(journal).await?[0])
        .await?
        .ok_or("no entry")?;
    let bare = "written:c9:benchmark:";

    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS as u128 {
        // Scattered, like the journal's.
        let key = format!(
            "{bare}{:032x}",
            round.wrapping_mul(u128::MAX / 1_618_033 * 1_000_003)
        );
        let start = Instant::now();
        for _ in 0..2 {
            store
                .put(&key, entry.clone(), Duration::from_secs(3600))
                .await?;
        }
        times[0].push(start.elapsed());
        let start = Instant::now();
        call().await;
        times[1].push(start.elapsed());
    }

    let keys = [store.keys(journal).await?, store.keys(bare).await?];
    for key in keys.iter().flatten() {
        store.take(key).await?;
    }
    assert!(keys[0].len() > ROUNDS, "every call has an entry of its own");
    Ok(times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Fallible<()> {
    for name in std::env::args().skip(1) {
        let [writes, call] = measure(open(&name)?).await?;
        let (kind, ratio) = (
            name.split(':').next().unwrap_or_default(),
            call.div_duration_f64(writes),
        );
        println!("{kind}: two writes {writes:.1?}, a journalled call {call:.1?}, {ratio:.2}×");
    }
    Ok(())
}
