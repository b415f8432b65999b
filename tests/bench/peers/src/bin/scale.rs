//! How tooldef's costs grow with the number of tools, of calls in flight and of threads; and what repair costs.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tooldef::{DynamicTool, Format, ToolManager, tool};
use tooldef_bench::contenders::ours;
use tooldef_bench::{median, runtime, workload};

/// The median time of `work`, over `rounds` rounds of `calls` calls.
fn time<T>(rounds: usize, calls: u32, mut work: impl FnMut() -> T) -> Duration {
    let mut round = || {
        let start = Instant::now();
        (0..calls).for_each(|_| _ = black_box(work()));
        start.elapsed().as_secs_f64() / f64::from(calls)
    };
    Duration::from_secs_f64(median((0..rounds).map(|_| round()).collect()))
}

fn generated(number: usize) -> DynamicTool {
    const VERBS: [&str; 7] = [
        "list", "create", "delete", "update", "export", "archive", "count",
    ];
    const NOUNS: [&str; 9] = [
        "invoices", "tickets", "photos", "servers", "flights", "recipes", "alarms", "leases",
        "songs",
    ];
    let (verb, noun) = (VERBS[number % 7], NOUNS[number % 9]);
    let schema = json!({"type": "object", "required": ["query"], "properties": {
        "query": {"type": "string", "description": format!("Which {noun}.")},
        "limit": {"type": "integer", "minimum": 1, "description": "At most this many."},
        "exact": {"type": "boolean", "description": "Whether the query must match as a whole."},
    }});
    let description = format!("Use this to {verb} the {noun} of branch {number}.");
    DynamicTool::new(
        format!("{verb}_{noun}_{number}"),
        description,
        schema,
        |_: Value, _| async { Ok("") },
    )
    .unwrap()
}

fn with_tools(count: usize) -> ToolManager {
    (0..count)
        .map(generated)
        .fold(ToolManager::builder(), |builder, tool| builder.tool(tool))
        .build()
        .unwrap()
}

fn many_tools(runtime: &Runtime) {
    for count in [10, 1000, 10_000] {
        println!("{count} tools");
        let show = |what: &str, time: Duration| println!("  {what:26}{time:>10.1?}");
        let mut built = Vec::new();
        show("start-up", time(5, 1, || built.push(with_tools(count))));
        let mut fresh = built.iter();
        show(
            "definitions, first",
            time(5, 1, || {
                fresh
                    .next()
                    .unwrap()
                    .definitions(Format::GENERIC)
                    .unwrap()
                    .to_string()
            }),
        );
        let mut fresh = built.iter();
        show(
            "search, first",
            time(5, 1, || {
                runtime.block_on(fresh.next().unwrap().search("remove an invoice", 5))
            }),
        );

        let tools = &built[0];
        show(
            "definitions, again",
            time(21, 1, || {
                tools.definitions(Format::GENERIC).unwrap().to_string()
            }),
        );
        show(
            "search, again",
            time(21, 10, || {
                runtime.block_on(tools.search("delete old invoices", 5))
            }),
        );
        show(
            "look-up",
            time(21, 1000, || tools.get("count_alarms_6").unwrap()),
        );
        show(
            "add and remove a tool",
            time(21, 1, || {
                (
                    tools.add(generated(count)).unwrap(),
                    assert!(tools.remove(tooldef::Tool::spec(&generated(count)).name())),
                )
            }),
        );
        let bytes =
            allocation_counter::measure(|| std::mem::forget(with_tools(count))).bytes_current;
        println!("  {:26}{:>8} B", "memory for each", bytes / count as i64);
    }
}

/// Wait.
#[tool(register = false)]
async fn wait() {
    tokio::time::sleep(Duration::from_millis(100)).await;
}

fn in_flight(runtime: &Runtime) {
    const CALLS: u64 = 10_000;
    let tools = ToolManager::builder().tool(WaitTool).build().unwrap();
    let all = || {
        runtime.block_on(async {
            let start = |tools: ToolManager| async move {
                assert!(!tools.call("wait", "{}").await.is_error())
            };
            (0..CALLS)
                .map(|_| start(tools.clone()))
                .collect::<tokio::task::JoinSet<_>>()
                .join_all()
                .await;
        });
    };
    let bytes = allocation_counter::measure(all).bytes_max / CALLS;
    println!(
        "{CALLS} calls in flight that each wait 100 ms: {:.1?} in all, {bytes} B each",
        time(9, 1, all)
    );
}

/// Threads that share nothing show what the machine allows.
fn threads() {
    let call_for_a_while = |tools: &ToolManager| {
        runtime().block_on(async {
            for _ in 0..100_000 {
                black_box(
                    tools
                        .call("add", black_box(r#"{"a":17,"b":25}"#))
                        .await
                        .text(),
                );
            }
        });
    };
    let on = |managers: &[&ToolManager]| {
        time(1, 1, || {
            std::thread::scope(|scope| {
                managers
                    .iter()
                    .for_each(|tools| _ = scope.spawn(|| call_for_a_while(tools)))
            })
        })
    };
    let (one, other) = (ours::manager(), ours::manager());
    let round = |_| {
        let alone = on(&[&one]);
        [on(&[&one, &one]), on(&[&one, &other])].map(|both| 2.0 * alone.div_duration_f64(both))
    };
    let rounds: Vec<_> = (0..101).map(round).collect();
    let [shared, apart] =
        [0, 1].map(|place| median(rounds.iter().map(|round| round[place]).collect()));
    println!(
        "two threads: {shared:.2}x the rate of one on one manager, {apart:.2}x on a manager each"
    );
}

fn repair(runtime: &Runtime) {
    let tools = ours::manager();
    for case in workload::bare_cases() {
        let quoted = case
            .arguments
            .replace('"', "'")
            .replace(":17,", ":'17',")
            .replace(":1250,", ":'1250',");
        let sloppy = format!("```json\n{quoted}\n```");
        let call = || assert!(!runtime.block_on(tools.call(case.tool, &sloppy)).is_error());
        println!(
            "repair, {}: {:.1?}",
            case.title,
            time(101, case.calls_per_round / 4, call)
        );
    }
}

fn main() {
    let runtime = runtime();
    many_tools(&runtime);
    in_flight(&runtime);
    threads();
    repair(&runtime);
}
