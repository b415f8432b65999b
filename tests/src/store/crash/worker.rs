//! A process of a shop, for the crash test. Its arguments are a store and the bank's ledger.
//!
//! It reads one job from each line, and writes one line for it. At the stage that the job names,
//! it asks to be killed.

use std::error::Error;
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tooldef::guard::Decision;
use tooldef::serde_json::{self, Value, json};
use tooldef::store::{Claim, PostgresStore, SqliteStore, Store, StoreFuture};
use tooldef::{Answers, Context, Format, Limits, Outcome, Paused, ToolManager, tool};

/// For what must not time out, however loaded the machine is.
const HOUR: Duration = Duration::from_secs(3600);

static JOB: Mutex<Value> = Mutex::new(Value::Null);
static PASSED: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn stage(name: String) {
    let job = JOB.lock().unwrap();
    if job["kill_at"] == name {
        println!("{}", json!({ "kill": name }));
        // A process that runs on is killed somewhere within what comes next.
        if job["runs_on"] == false {
            _ = std::io::stdin().read_line(&mut String::new());
            std::process::exit(1);
        }
    }
    PASSED.lock().unwrap().push(name);
}

/// A store that has a stage before and after each operation.
struct Staged(Arc<dyn Store>);

fn staged<'a, T: 'a>(operation: &str, key: &str, work: StoreFuture<'a, T>) -> StoreFuture<'a, T> {
    let name = format!("{operation} {}", key.split(':').next().unwrap());
    Box::pin(async move {
        stage(format!("before {name}"));
        let answer = work.await;
        stage(format!("after {name}"));
        answer
    })
}

impl Store for Staged {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        staged("get", key, self.0.get(key))
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        staged("put", key, self.0.put(key, value, ttl))
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        staged("take", key, self.0.take(key))
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.0.keys(prefix)
    }

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        Some(staged(
            "claim",
            key,
            self.0.claim(key, expected, value, ttl)?,
        ))
    }
}

/// The bank: a file with a line for every request that reaches it.
async fn transfer(payment: u32, ctx: &Context) -> std::io::Result<String> {
    stage("before the bank".into());
    let ledger = std::env::args().nth(2).unwrap();
    let line = format!("{payment} {}\n", ctx.idempotency_key());
    OpenOptions::new()
        .append(true)
        .open(ledger)?
        .write_all(line.as_bytes())?;
    stage("after the bank".into());
    tokio::time::sleep(Duration::from_millis(2)).await;
    Ok(format!("Paid {payment}."))
}

/// Pay through a bank that pays as often as it is asked.
#[tool(confirm)]
async fn pay(payment: u32, #[context] ctx: &Context) -> std::io::Result<String> {
    transfer(payment, ctx).await
}

/// Pay through a bank that pays once for each key.
#[tool(confirm, idempotent)]
async fn pay_by_key(payment: u32, #[context] ctx: &Context) -> std::io::Result<String> {
    transfer(payment, ctx).await
}

async fn run(tools: &ToolManager, job: &Value) -> Result<Value, Box<dyn Error>> {
    let payment = &job["payment"];
    let chat = tools
        .conversation()
        .with_caller(format!("customer-{payment}"))
        .with_id("chat");
    if job["action"] == "pause" {
        let call = json!({"type": "tool_use", "id": "call_0", "name": job["tool"], "input": {"payment": payment}});
        let response = json!({"id": "msg_1", "role": "assistant", "content": [call]});
        return match chat
            .respond_or_pause(Format::ANTHROPIC, &response.to_string())
            .await?
        {
            Outcome::Paused(paused) => Ok(json!({ "paused": serde_json::to_string(&paused)? })),
            Outcome::Finished(reply) => Err(format!("no pause: {reply:?}").into()),
        };
    }
    let paused: Paused = serde_json::from_str(job["paused"].as_str().unwrap())?;
    let reply = if job["action"] == "abandon" {
        chat.abandon_reply(Format::ANTHROPIC, &paused).await?
    } else {
        let answers = Answers::new().decide("call_0", Decision::approve().by("supervisor"));
        match chat
            .resume_reply(Format::ANTHROPIC, &paused, answers)
            .await?
        {
            Outcome::Finished(reply) => reply,
            Outcome::Paused(_) => return Err("it paused again".into()),
        }
    };
    Ok(json!({
        "status": reply.results()[0].status().as_str(),
        "history": reply.raw_messages().collect::<String>(),
        "is_listed": !chat.unfinished_calls().await?.is_empty(),
    }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let location = std::env::args().nth(1).unwrap();
    let store: Arc<dyn Store> = if location.starts_with("postgres:") {
        let store = PostgresStore::new(&location)?.max_connections(1);
        Arc::new(store.connect_timeout(HOUR).command_timeout(HOUR))
    } else {
        Arc::new(SqliteStore::open(location)?.lock_timeout(HOUR))
    };
    let limits = Limits::new()
        .lease(Duration::from_millis(200))
        .guard_timeout(HOUR);
    let builder = ToolManager::builder()
        .discover()
        .limits(limits)
        .timeout(HOUR);
    let tools = builder.store(Staged(store)).journal(true).build()?;
    let mut line = String::new();
    while std::io::stdin().read_line(&mut line)? > 0 {
        let job: Value = serde_json::from_str(&std::mem::take(&mut line))?;
        *JOB.lock().unwrap() = job.clone();
        let mut answer = run(&tools, &job).await?;
        answer["stages"] = std::mem::take(&mut *PASSED.lock().unwrap()).into();
        println!("{answer}");
    }
    Ok(())
}
