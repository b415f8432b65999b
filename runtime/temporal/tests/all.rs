//! Jobs on Temporal's development server, on loopback. Each case has a queue of its own, and all run at once.

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tooldef::store::MemoryStore;
use tooldef::{
    Cancellation, Context, Conversation, ErrorKind, Limits, Progress, Status, ToolCall, ToolError,
    ToolManager, ToolManagerBuilder, ToolResult, tool,
};
use tooldef_temporal::{TaskQueue, TemporalErrorKind, Worker};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(100);

struct User(String);

/// Export the orders.
#[tool(background, idempotent, timeout = "none")]
async fn export(folder: String, #[value] user: &User, #[context] ctx: &Context) -> String {
    work(&folder, ctx).await;
    format!("{}.csv", user.0)
}

/// Pay an invoice.
#[tool(background, timeout = "none")]
async fn pay(
    folder: String,
    #[plan(folder.len())] cents: usize,
    #[context] ctx: &Context,
) -> usize {
    work(&folder, ctx).await;
    cents
}

/// Fail in the given way.
#[tool(background)]
async fn fail(how: String, #[context] ctx: &Context) -> Result<String, ToolError> {
    match (how.as_str(), ctx.attempt()) {
        ("once", 1) => Err(ToolError::transient("Busy.")),
        ("once", attempt) => Ok(format!("Attempt {attempt}.")),
        ("by size", _) => Ok("word ".repeat(500_000)),
        _ => Err(ToolError::new("Out of paper.")),
    }
}

/// Notes who runs it and under which key, and waits for the file `release`.
async fn work(folder: &str, ctx: &Context) {
    let mut log = std::fs::File::options();
    let mut log = log
        .create(true)
        .append(true)
        .open(Path::new(folder).join("runs"))
        .unwrap();
    let line = format!("{} {}\n", std::process::id(), ctx.idempotency_key());
    log.write_all(line.as_bytes()).unwrap();
    ctx.progress(Progress::new(1).with_total(2).with_message("halfway"));
    until(|| Path::new(folder).join("release").exists()).await;
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        sleep(PAUSE).await;
    }
}

fn builder() -> ToolManagerBuilder {
    ToolManager::builder()
        .tool(ExportTool)
        .tool(PayTool)
        .tool(FailTool)
}

async fn queue(address: &str, name: &str) -> TaskQueue {
    let queue = TaskQueue::connect(&format!("http://{address}"), "default", name).await;
    (queue.unwrap().heartbeat_timeout(Duration::from_secs(10))).progress_interval(PAUSE * 5)
}

fn worker(queue: TaskQueue) -> Worker {
    Worker::new(queue, builder().build().unwrap()).prepare(|chat| async move {
        let name = chat.caller().filter(|name| *name != "gone");
        let user = User(name.ok_or("no such user")?.to_uppercase());
        Ok(chat.with_value(user))
    })
}

fn chat(builder: ToolManagerBuilder, queue: TaskQueue) -> Conversation {
    let chat = builder.job_runner(queue).build().unwrap().conversation();
    let chat = chat.with_caller("ada").with_id("ticket-81");
    chat.with_value(User("the sender's".into()))
        .with_job_wait(Duration::ZERO)
}

async fn result(chat: &Conversation, handle: &str) -> ToolResult {
    let job = chat.wait_for_job(handle, PATIENCE).await.unwrap();
    job.unwrap().into_result().unwrap()
}

struct Case {
    address: String,
    name: &'static str,
    queue: TaskQueue,
    chat: Conversation,
    folder: TempDir,
}

impl Case {
    async fn new(address: &str, name: &'static str) -> Self {
        let queue = queue(address, name).await;
        Self {
            address: address.to_owned(),
            name,
            chat: chat(builder(), queue.clone()),
            queue,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    fn arguments(&self) -> String {
        serde_json::json!({"folder": self.folder.path()}).to_string()
    }

    async fn start(&self, tool: &str) -> String {
        let result = self.chat.call(tool, &self.arguments()).await;
        result
            .job_handle()
            .unwrap_or_else(|| panic!("{result:?}"))
            .to_owned()
    }

    /// Each run's process and key.
    fn runs(&self) -> Vec<(u32, String)> {
        let log = std::fs::read_to_string(self.folder.path().join("runs")).unwrap_or_default();
        let runs = log.lines().filter_map(|line| line.split_once(' '));
        runs.map(|(pid, key)| (pid.parse().unwrap(), key.to_owned()))
            .collect()
    }

    fn release(&self) {
        std::fs::write(self.folder.path().join("release"), "").unwrap();
    }

    /// Runs `test` beside a worker in this process.
    async fn with_worker<T>(&self, test: impl Future<Output = T>) -> T {
        let stop = Cancellation::new();
        let worker = worker(queue(&self.address, self.name).await);
        let worker = worker.shutdown_on(stop.clone()).grace(Duration::ZERO);
        let (ran, outcome) = tokio::join!(worker.run(), async {
            let outcome = test.await;
            stop.cancel();
            outcome
        });
        ran.unwrap();
        outcome
    }

    /// Starts a job on two worker processes, and kills the one that takes it.
    async fn kill_in_mid_job(&self, tool: &str) -> (String, [Child; 2]) {
        let mut workers = [(); 2].map(|()| {
            let mut worker = Command::new(std::env::current_exe().unwrap());
            worker.args(["worker", &self.address, self.name]);
            worker.kill_on_drop(true).spawn().unwrap()
        });
        let handle = self.start(tool).await;
        let halfway = Progress::new(1).with_total(2).with_message("halfway");
        while self.chat.job(&handle).await.unwrap().unwrap().progress() != Some(&halfway) {
            sleep(PAUSE).await;
        }
        let victim = workers
            .iter_mut()
            .find(|it| it.id() == Some(self.runs()[0].0));
        victim.unwrap().kill().await.unwrap();
        self.release();
        (handle, workers)
    }

    /// What Temporal's own command line prints.
    async fn temporal(&self, arguments: &[&str]) -> serde_json::Value {
        let mut command = Command::new("temporal");
        command
            .args(arguments)
            .args(["--address", &self.address, "--output", "json"]);
        let output = command.kill_on_drop(true).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

async fn an_idempotent_job_outlives_its_worker(case: Case) {
    let (handle, _workers) = case.kill_in_mid_job("export").await;
    assert_eq!(result(&case.chat, &handle).await.text(), "ADA.csv");
    let [(first, key), (second, same_key)] = &case.runs()[..] else {
        panic!("{:?}", case.runs());
    };
    assert!(first != second && key == same_key, "{:?}", case.runs());
    let workflow = case
        .temporal(&["workflow", "describe", "--workflow-id", key])
        .await;
    assert_eq!(
        workflow["workflowExecutionInfo"]["status"],
        "WORKFLOW_EXECUTION_STATUS_COMPLETED"
    );
}

async fn any_other_job_is_not_repeated(case: Case) {
    let (handle, _workers) = case.kill_in_mid_job("pay").await;
    let result = result(&case.chat, &handle).await;
    assert_eq!(result.status(), Status::Interrupted);
    assert!(
        result.text().contains("may have taken effect"),
        "{result:?}"
    );
    assert_eq!(case.runs().len(), 1);
}

async fn a_worker_that_shuts_down_hands_its_job_on(case: Case) {
    let handle = case.start("export").await;
    case.with_worker(until(|| case.runs().len() == 1)).await;
    case.release();
    assert_eq!(
        case.with_worker(result(&case.chat, &handle)).await.text(),
        "ADA.csv"
    );
    assert_eq!(case.runs().len(), 2);
}

async fn a_cancellation_reaches_the_tool_or_keeps_it_from_starting(case: Case) {
    let queued = case.start("pay").await;
    while case
        .temporal(&[
            "workflow",
            "list",
            "--query",
            &format!("TaskQueue='{}'", case.name),
        ])
        .await[0]
        .is_null()
    {
        sleep(PAUSE * 10).await;
    }
    case.chat.cancel_job(&queued).await.unwrap();
    let key = case
        .temporal(&[
            "workflow",
            "list",
            "--query",
            &format!("TaskQueue='{}'", case.name),
        ])
        .await;
    let key = key[0]["execution"]["workflowId"].as_str().unwrap();
    while !case
        .temporal(&["workflow", "show", "--workflow-id", key])
        .await
        .to_string()
        .contains("CANCEL_REQUESTED")
    {
        sleep(PAUSE * 10).await;
    }
    case.with_worker(async {
        assert!(result(&case.chat, &queued).await.is_error());
        let running = case.start("pay").await;
        until(|| !case.runs().is_empty()).await;
        case.chat.cancel_job(&running).await.unwrap();
        let result = result(&case.chat, &running).await;
        assert_eq!(
            result.error_kind(),
            Some(ErrorKind::Cancelled),
            "{result:?}"
        );
        let [(_, ran)] = &case.runs()[..] else {
            panic!("{:?}", case.runs())
        };
        assert_ne!(ran, key);
        let ending = case
            .temporal(&["workflow", "result", "--workflow-id", ran])
            .await;
        assert!(ending["result"]["finished"].is_object(), "{ending}");
    })
    .await;
}

async fn a_job_outlives_its_sender(case: Case) {
    let store = Arc::new(MemoryStore::new());
    let replica = || {
        builder()
            .store(store.clone())
            .limits(Limits::new().lease(Duration::from_secs(1)))
    };
    case.with_worker(async {
        // Ending a runtime drops its tasks, as the end of a process does.
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (sender, arguments) = (chat(replica(), case.queue.clone()), case.arguments());
        let started = runtime.spawn(async move { sender.call("pay", &arguments).await });
        let started = started.await.unwrap();
        until(|| case.runs().len() == 1).await;
        runtime.shutdown_background();
        sleep(PAUSE * 10).await;

        case.release();
        let result = result(
            &chat(replica(), case.queue.clone()),
            started.job_handle().unwrap(),
        )
        .await;
        assert_eq!(
            result.text(),
            case.folder.path().as_os_str().len().to_string()
        );
        assert_eq!(case.runs().len(), 1);
    })
    .await;
}

async fn a_second_delivery_runs_nothing_even_without_a_shared_store(case: Case) {
    case.release();
    case.with_worker(async {
        for _ in 0..2 {
            let chat = chat(builder(), case.queue.clone()).with_job_wait(None);
            let call = ToolCall::new("pay", case.arguments())
                .with_response("msg_7", 0)
                .with_id("t1");
            assert_eq!(chat.call_batch([call]).await[0].status(), Status::Succeeded);
        }
    })
    .await;
    assert_eq!(case.runs().len(), 1);
}

async fn each_failure_says_whether_the_tool_ran(case: Case) {
    case.with_worker(async {
        for (caller, how, status, text) in [
            ("ada", "once", Status::Succeeded, "Attempt 2."),
            ("ada", "for good", Status::Failed, "Out of paper."),
            ("ada", "by size", Status::Interrupted, "The tool ran"),
            ("gone", "once", Status::NotRun, "could not prepare"),
        ] {
            let chat = case.chat.clone().with_caller(caller).with_job_wait(None);
            let result = chat.call("fail", &format!(r#"{{"how": "{how}"}}"#)).await;
            assert!(
                result.status() == status && result.text().contains(text),
                "{result:?}"
            );
        }
    })
    .await;

    let url = format!("http://{}", case.address);
    let nowhere = TaskQueue::connect(&url, "absent", case.name).await.unwrap();
    let refused = chat(builder(), nowhere.clone()).with_job_wait(None);
    assert_eq!(
        refused.call("pay", &case.arguments()).await.status(),
        Status::NotRun
    );
    let error = worker(nowhere).run().await.unwrap_err();
    assert_eq!(error.kind(), TemporalErrorKind::Worker);
    assert!(error.to_string().contains("absent"), "{error}");
}

/// Never change the fixture: add one for a new version.
async fn a_job_stored_in_version_1_is_run(case: Case) {
    let stored: serde_json::Value =
        serde_json::from_str(include_str!("temporal-job-v1.json")).unwrap();
    let input = stored["input"].to_string();
    let start = [
        "workflow",
        "execute",
        "--type",
        "tooldef-job-v1",
        "--task-queue",
        case.name,
        "--input",
        &input,
    ];
    let ending = case.with_worker(case.temporal(&start)).await;
    assert_eq!(
        ending["result"]["finished"]["result"]["output"], "Attempt 2.",
        "{ending}"
    );
    let outcome: tooldef::job::JobOutcome =
        serde_json::from_value(stored["result"]["finished"].clone()).unwrap();
    assert_eq!(outcome.to_result().text(), "Attempt 2.");
}

/// Starts the development server, and gives its address once it has its namespace.
async fn serve() -> (String, Child) {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut server = Command::new("temporal")
        .args(["server", "start-dev", "--headless", "--log-level", "never"])
        .args(["--ip", "127.0.0.1", "--port", &port.to_string()])
        .args([
            "--dynamic-config-value",
            "frontend.enableServerVersionCheck=false",
        ])
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .expect("`temporal` must be on the PATH; see .ci/setup/temporal");
    let address = format!("127.0.0.1:{port}");
    loop {
        sleep(PAUSE * 5).await;
        assert_eq!(server.try_wait().unwrap(), None, "the server has ended");
        let mut probe = Command::new("temporal");
        probe.args(["workflow", "count", "--address", &address]);
        if probe.output().await.unwrap().status.success() {
            return (address, server);
        }
    }
}

#[tokio::main]
async fn main() {
    if let [_, role, address, name] = &Vec::from_iter(std::env::args())[..]
        && role == "worker"
    {
        return worker(queue(address, name).await).run().await.unwrap();
    }
    let (address, _server) = timeout(PATIENCE, serve())
        .await
        .expect("the server does not start");
    macro_rules! run {
        ($($case:ident),*) => {
            tokio::join!($(Box::pin(async {
                let name = stringify!($case);
                let done = timeout(PATIENCE, $case(Case::new(&address, name).await)).await;
                assert!(done.is_ok(), "{name} hangs");
                println!("test {name} ... ok");
            })),*)
        };
    }
    run!(
        an_idempotent_job_outlives_its_worker,
        any_other_job_is_not_repeated,
        a_worker_that_shuts_down_hands_its_job_on,
        a_cancellation_reaches_the_tool_or_keeps_it_from_starting,
        a_job_outlives_its_sender,
        a_second_delivery_runs_nothing_even_without_a_shared_store,
        each_failure_says_whether_the_tool_ran,
        a_job_stored_in_version_1_is_run
    );
}
