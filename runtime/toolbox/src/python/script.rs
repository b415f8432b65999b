//! One script, as the host sees it: a child to listen to, a deadline, and calls to make for it.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout};
use tooldef::{Context, Conversation, Status, ToolError};

use super::PythonRepl;
use super::launch::{Launcher, PREAMBLE_BYTES, START_TIME};
use super::protocol::{GREETING, Job, MAX_LINE_BYTES, OUT_OF_MEMORY, Reply, Report, to_line};

pub(super) async fn run(
    repl: &PythonRepl,
    launcher: &Launcher,
    code: String,
    ctx: &Context,
) -> Result<String, ToolError> {
    let mut others = match (&repl.callable, Conversation::of(ctx)) {
        (Some(_), Some(conversation)) => conversation.offered()?,
        _ => Vec::new(),
    };
    others.retain(|spec| spec.name() != ctx.tool_name());
    let functions = repl.callable.iter().flat_map(|it| it.functions(&others));
    let job = Job {
        code,
        imports: repl.imports,
        max_memory_bytes: repl.max_memory_bytes,
        max_output_bytes: repl.max_output_bytes,
        functions: functions.collect(),
    };
    let process = Process::start(launcher, repl.timeout)
        .await
        .map_err(|error| {
            ToolError::new("Python could not be started, and the script did not run.")
                .with_source(error)
        })?;

    let mut script = Script {
        repl,
        ctx,
        process,
        printed: String::new(),
        calls: 0,
        effects: BTreeMap::new(),
    };
    let ending = match script.follow(&job).await {
        Ok(ending) => ending,
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(format!(
            "TimeoutError: the script ran for more than {:?}, and was stopped.",
            repl.timeout
        )),
        Err(_) => Err(cause_of_death(&script.process.last_words().await, repl)),
    };
    _ = script.process.child.kill().await;

    let changing = |tool: &str| {
        others
            .iter()
            .any(|spec| spec.name() == tool && !spec.is_read_only())
    };
    let effects: Vec<_> = (script.effects.iter())
        .filter(|(tool, _)| changing(tool))
        .map(|(tool, times)| format!("{tool} ({times}x)"))
        .collect();
    match ending {
        Ok(value) if value.is_empty() && script.printed.trim().is_empty() => {
            Ok("(no output)".to_owned())
        }
        Ok(value) => Ok(below(script.printed, &value)),
        Err(fault) if effects.is_empty() => Err(ToolError::new(below(script.printed, &fault))),
        Err(fault) => Err(ToolError::new(format!(
            "{}\nBefore that, the script ran {}. Whatever that changed stays changed.",
            below(script.printed, &fault),
            effects.join(", ")
        ))),
    }
}

fn below(printed: String, last: &str) -> String {
    let printed = printed.strip_suffix('\n').unwrap_or(&printed);
    let gap = if printed.is_empty() || last.is_empty() {
        ""
    } else {
        "\n"
    };
    format!("{printed}{gap}{last}")
}

fn cause_of_death(last_words: &str, repl: &PythonRepl) -> String {
    if last_words.contains(OUT_OF_MEMORY) || last_words.contains("capacity overflow") {
        let limit = repl.max_memory_bytes as f64 / f64::from(1 << 20);
        format!("MemoryError: the script needed more than {limit:.0} MiB, and was stopped.")
    } else if last_words.contains("overflowed its stack") {
        "RecursionError: the script or its data nests too deeply, and it was stopped.".to_owned()
    } else {
        "The Python interpreter crashed on this script. Try writing it another way.".to_owned()
    }
}

struct Script<'a> {
    repl: &'a PythonRepl,
    ctx: &'a Context,
    process: Process,
    printed: String,
    calls: usize,
    /// How often each tool was started.
    effects: BTreeMap<String, usize>,
}

impl Script<'_> {
    /// The script's last value or its exception; or the reason why the child fell silent.
    async fn follow(&mut self, job: &Job) -> io::Result<Result<String, String>> {
        self.process.send(job).await?;
        loop {
            match self.process.receive().await? {
                // The child keeps to the limit itself, but it is not trusted to.
                Report::Printed(_) if self.printed.len() > MAX_LINE_BYTES => {}
                Report::Printed(text) => self.printed.push_str(&text),
                Report::Call(..) if self.calls == self.repl.max_calls => {
                    let calls = self.calls;
                    return Ok(Err(format!(
                        "The script was stopped: it may make only {calls} tool calls."
                    )));
                }
                Report::Call(place, arguments) => {
                    let function = job.functions.get(place).ok_or(io::ErrorKind::InvalidData)?;
                    let reply = self.call(&function.tool, &arguments).await;
                    self.process.send(&reply).await?;
                }
                Report::Finished(value) => return Ok(Ok(value)),
                Report::Raised(exception) => return Ok(Err(exception)),
            }
        }
    }

    async fn call(&mut self, tool: &str, arguments: &str) -> Reply {
        self.calls += 1;
        let result = self.ctx.call_whole(tool, arguments).await;
        if result.status() != Status::NotRun {
            *self.effects.entry(tool.to_owned()).or_default() += 1;
        }
        match result.output() {
            Some(output) if output.is_json() => Reply::Json(output.as_str().to_owned()),
            Some(output) => Reply::Text(output.as_str().to_owned()),
            None => Reply::Error(result.text().to_owned()),
        }
    }
}

/// The child, which is killed when this is dropped.
struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Runs down only while we wait for the child.
    time_left: Duration,
}

impl Process {
    async fn start(launcher: &Launcher, time: Duration) -> io::Result<Self> {
        let mut child = Command::from(launcher.command())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let mut output = BufReader::new(output);
        let greeting = async {
            let mut lines = (&mut output).take(PREAMBLE_BYTES).split(b'\n');
            while let Some(line) = lines.next_segment().await? {
                if line == GREETING.as_bytes() {
                    return Ok(());
                }
            }
            Err(io::Error::other(
                "the child process did not reach `python::init()`",
            ))
        };
        timeout(START_TIME, greeting).await??;
        Ok(Self {
            child,
            input,
            output,
            time_left: time,
        })
    }

    async fn send(&mut self, message: &(impl Serialize + Sync)) -> io::Result<()> {
        let line = to_line(message)?;
        let write = async {
            self.input.write_all(&line).await?;
            self.input.flush().await
        };
        charged(&mut self.time_left, write).await
    }

    async fn receive(&mut self) -> io::Result<Report> {
        let mut line = Vec::new();
        let mut output = (&mut self.output).take(MAX_LINE_BYTES as u64);
        charged(&mut self.time_left, output.read_until(b'\n', &mut line)).await?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// Ends the child, and gives what it wrote to standard error.
    async fn last_words(&mut self) -> String {
        _ = self.child.start_kill();
        let mut words = Vec::new();
        if let Some(errors) = self.child.stderr.take() {
            _ = timeout(
                START_TIME,
                errors.take(PREAMBLE_BYTES).read_to_end(&mut words),
            )
            .await;
        }
        String::from_utf8_lossy(&words).into_owned()
    }
}

async fn charged<T>(
    time_left: &mut Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let start = Instant::now();
    let outcome = timeout(*time_left, work).await?;
    *time_left = time_left.saturating_sub(start.elapsed());
    outcome
}
