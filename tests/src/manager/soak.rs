//! A seeded soak. `SOAK_CALLS=10000000 cargo test --release -p tooldef-tests soak` is the long one.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tooldef::event::{EventKind, Events};
use tooldef::guard::{Decision, Verdict};
use tooldef::{Cancellation, Conversation, ErrorKind, Limits, ToolCall, ToolError, ToolManager};

use super::support::*;

const BATCH: usize = 50;
const NAMES: [&str; 11] = [
    "ping", "nap", "refund", "panics", "hangs", "flaky", "nested", "guest", "blocked", "nobody",
    "pay",
];

fn manager(payments: Log, journal: bool) -> ToolManager {
    // This unwinds as a panic does, but does not fill the test's captured output.
    let panics = dynamic("panics", |_, _| async {
        std::panic::resume_unwind(Box::new("boom"))
    });
    let flaky = dynamic("flaky", |_, ctx| async move {
        if ctx.attempt() < 2 {
            Err(ToolError::transient("busy"))
        } else {
            Ok(String::new())
        }
    });
    let nested = dynamic("nested", |_, ctx| async move {
        Ok(ctx.call("nap", "{}").await.text().to_owned())
    });
    let pay = dynamic("pay", move |_, ctx| {
        payments.push(ctx.idempotency_key());
        async {
            sleep(Duration::from_millis(fastrand::u64(..6000))).await;
            Ok(String::new())
        }
    });
    let limits = Limits::new().caller_concurrency(12).cache_bytes(4096);
    careful_shop()
        .0
        .tool(named("ping").map_spec(|spec| spec.with_read_only(true)))
        .tool(named("blocked"))
        .tool(dynamic("hangs", |_, _| std::future::pending()))
        .tool(panics)
        .tool(pay)
        .tool(flaky)
        .tool(nested)
        .configure("nap", |spec| spec.with_concurrency(3))
        .before(|call| async move {
            Ok(if call.name() == "blocked" {
                Verdict::block("No.")
            } else {
                Verdict::pass()
            })
        })
        .approver(|_| async { Ok(Decision::deny("No.")) })
        .limits(limits.pause_timeout(HOUR / 10).journal_retention(HOUR / 10))
        .journal(journal)
        .cache(HOUR)
        .timeout(5 * SECOND)
        .build()
        .unwrap()
}

struct Soak {
    tools: ToolManager,
    events: Events,
    payments: Log,
    /// How often each batch is delivered.
    deliveries: usize,
    random: fastrand::Rng,
    endings: HashMap<Option<ErrorKind>, usize>,
}

impl Soak {
    /// One batch of a new caller.
    async fn round(&mut self) {
        let Self { tools, random, .. } = self;
        let chat = tools
            .conversation()
            .with_caller(random.u64(..).to_string())
            .with_id("t");
        let batch: Vec<_> = (0..BATCH)
            .map(|id| {
                let name = NAMES[random.usize(..NAMES.len())];
                let arguments = if random.u8(..20) == 0 {
                    "{"
                } else if name == "refund" {
                    r#"{"amount":1}"#
                } else {
                    "{}"
                };
                ToolCall::new(name, arguments)
                    .with_id(id.to_string())
                    .with_response("r", id)
            })
            .collect();
        for _ in 0..self.deliveries {
            self.deliver(
                chat.clone().with_cancellation(Cancellation::new()),
                batch.clone(),
            )
            .await;
        }
        let keys = self.payments.take();
        assert_eq!(
            keys.iter().collect::<HashSet<_>>().len(),
            keys.len(),
            "a payment was repeated"
        );
    }

    /// The batch may be cancelled or dropped midway, while the tools change.
    async fn deliver(&mut self, chat: Conversation, batch: Vec<ToolCall>) {
        let Self { tools, random, .. } = self;
        let (moment, fate) = (Duration::from_millis(random.u64(..4000)), random.u8(..8));
        let meddle = async {
            sleep(moment).await;
            if !tools.remove("guest") {
                tools.add(named("guest")).unwrap();
            }
            if fate == 0 {
                chat.cancellation().cancel();
            }
        };
        let patience = if fate == 1 { moment } else { HOUR };
        let (results, ()) = tokio::join!(timeout(patience, chat.call_batch(batch)), meddle);
        match results {
            Ok(results) => assert!(
                results
                    .iter()
                    .map(|result| result.id().parse())
                    .eq((0..BATCH).map(Ok))
            ),
            Err(_) => assert_eq!(fate, 1),
        }
        self.check_events();
    }

    fn check_events(&mut self) {
        let mut open = HashMap::new();
        let mut own_ends = 0;
        while let Some(event) = self.events.try_next() {
            let was_open = open.insert(event.call_id().to_owned(), event.result().is_none());
            let starts = matches!(event.kind(), EventKind::Start);
            assert_eq!(was_open, (!starts).then_some(true), "{event:?}");
            if let Some(result) = event.result() {
                *self.endings.entry(result.error_kind()).or_default() += 1;
                own_ends += usize::from(event.parent_id().is_none());
            }
        }
        assert!(open.values().all(|open| !open));
        assert_eq!((own_ends, self.events.missed()), (BATCH, 0));
    }
}

#[test]
fn mixed_calls_each_end_once_and_leave_no_memory_behind() {
    soak(false);
}

#[test]
fn with_the_journal_a_second_delivery_of_them_repeats_no_effect() {
    soak(true);
}

fn soak(journal: bool) {
    let calls = std::env::var("SOAK_CALLS").map_or(60_000, |calls| calls.parse().unwrap()) / 2;
    let deliveries = if journal { 2 } else { 1 };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    fastrand::seed(1);
    let payments = Log::default();
    let tools = runtime.block_on(async { manager(payments.clone(), journal) });
    let mut soak = Soak {
        events: tools.events(),
        tools,
        payments,
        deliveries,
        random: fastrand::Rng::with_seed(2),
        endings: HashMap::new(),
    };
    let mut run =
        |calls: usize| (0..calls / BATCH / deliveries).for_each(|_| runtime.block_on(soak.round()));

    run(10_000);
    let growth = allocation_counter::measure(|| run(calls)).bytes_current;
    assert!(
        growth < if journal { 300_000 } else { 45_000 },
        "memory grew by {growth} bytes"
    );

    use ErrorKind::*;
    for kind in [
        Blocked,
        Cancelled,
        Denied,
        InvalidArguments,
        Panicked,
        TimedOut,
        UnknownTool,
    ]
    .map(Some)
    .into_iter()
    .chain([None])
    {
        assert!(
            soak.endings
                .get(&kind)
                .is_some_and(|count| *count > calls / 100),
            "{kind:?} in {:?}",
            soak.endings
        );
    }
}
