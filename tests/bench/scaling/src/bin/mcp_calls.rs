//! The CPU time of 500 and of 5,000 calls that are open at once on one MCP server, over stdio. Linux only.

use std::error::Error;
use std::sync::Arc;

use tokio::runtime::Builder;
use tokio::sync::Barrier;
use tokio::task::JoinSet;
use tooldef::mcp::{Remote, Server};
use tooldef::{ToolManager, tool};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each size is repeated until it has made this many calls, since the kernel counts in steps of 10 ms.
const TOTAL: usize = 5_000;

/// Answer once all the calls are open.
#[tool(register = false, timeout = "10m")]
async fn meet(number: usize, #[state] all: &Arc<Barrier>) -> usize {
    all.wait().await;
    number
}

/// Tell the process's CPU time in milliseconds.
#[tool(register = false)]
async fn cpu_time() -> std::io::Result<usize> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split(' ');
    let ticks = fields.skip(12).take(2).flat_map(str::parse::<usize>);
    Ok(10 * ticks.sum::<usize>())
}

async fn serve(open: usize) -> Result<()> {
    let builder = ToolManager::builder().tool(MeetTool).tool(CpuTimeTool);
    let tools = builder.state(Arc::new(Barrier::new(open))).build()?;
    Ok(Server::new(tools).serve_stdio().await?)
}

/// The client's and the server's CPU time so far.
async fn cpu_times(tools: &ToolManager) -> Result<[usize; 2]> {
    let client = tools.call("cpu_time", "{}").await.parse()?;
    Ok([client, tools.call("far_cpu_time", "{}").await.parse()?])
}

async fn measure(open: usize) -> Result<()> {
    let tools = ToolManager::builder().tool(CpuTimeTool).build()?;
    let remote = Remote::command(std::env::current_exe()?, [open.to_string()]);
    let remote = remote.configure(|spec| spec.with_timeout(None));
    let connection = remote.prefix("far").connect(&tools).await?;

    let (before, rounds) = (cpu_times(&tools).await?, TOTAL / open);
    for _ in 0..rounds {
        let calls = (0..open).map(|number| {
            let (tools, arguments) = (tools.clone(), format!(r#"{{"number":{number}}}"#));
            async move { (number, tools.call("far_meet", &arguments).await) }
        });
        for (number, result) in JoinSet::from_iter(calls).join_all().await {
            assert_eq!(result.parse::<usize>()?, number);
        }
    }
    let after = cpu_times(&tools).await?;
    let [client, server] = [0, 1].map(|side| (after[side] - before[side]) / rounds);
    println!("{open} open calls: {client} ms in the client, {server} ms in the server");
    connection.close().await;
    Ok(())
}

fn main() -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    match std::env::args().nth(1) {
        Some(open) => runtime.block_on(serve(open.parse()?)),
        None => [500, TOTAL]
            .into_iter()
            .try_for_each(|open| runtime.block_on(measure(open))),
    }
}
