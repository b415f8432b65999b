//! The resident memory of 10,000 background jobs that wait, each with a conversation of its own. Linux only.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::Semaphore;
use tooldef::{Context, Progress, ToolError, ToolManager, tool};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const JOBS: usize = 10_000;
const CALLERS: usize = 1_000;

/// Export a customer's orders.
#[tool(register = false, background)]
async fn export(
    customer: usize,
    #[state] gate: &Arc<Semaphore>,
    #[context] ctx: &Context,
) -> std::result::Result<usize, ToolError> {
    ctx.progress(Progress::new(0).with_message("Waiting for the warehouse"));
    drop(gate.acquire().await?);
    Ok(customer)
}

fn resident_bytes() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"));
    let kilobytes = line.and_then(|line| line.split_whitespace().next());
    Ok(kilobytes.ok_or("no RssAnon")?.parse::<usize>()? * 1024)
}

async fn measure(journal: bool) -> Result<()> {
    let gate = Arc::new(Semaphore::new(0));
    let builder = ToolManager::builder().tool(ExportTool).journal(journal);
    let tools = builder.state(gate.clone()).build()?;
    let chat = |job: usize| {
        tools
            .conversation()
            .with_caller(format!("user-{}", job % CALLERS))
    };

    let (before, mut handles) = (resident_bytes()?, Vec::new());
    for job in 0..JOBS {
        let chat = chat(job).with_job_wait(Duration::ZERO);
        let started = chat
            .call("export", &format!(r#"{{"customer":{job}}}"#))
            .await;
        handles.push(started.job_handle().ok_or(started.text())?.to_owned());
    }
    // Past each job's first renewal of its record.
    tokio::time::sleep(Duration::from_secs(6)).await;
    for (job, handle) in handles.iter().enumerate() {
        let read = chat(job).job(handle).await?;
        let waiting = read.filter(|job| job.progress().is_some() && job.result().is_none());
        waiting.ok_or("a job is not waiting")?;
    }
    let each = (resident_bytes()? - before) / JOBS;

    gate.add_permits(JOBS);
    for (job, handle) in handles.iter().enumerate() {
        let ended = chat(job).wait_for_job(handle, Duration::MAX).await?;
        let result = ended.and_then(|job| job.into_result());
        assert_eq!(result.ok_or("a job has no result")?.parse::<usize>()?, job);
    }
    println!("{JOBS} waiting jobs, journal {journal}: {each} bytes each");
    Ok(())
}

fn main() -> Result<()> {
    let journal = std::env::args().any(|argument| argument == "--journal");
    let runtime = Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(measure(journal))
}
