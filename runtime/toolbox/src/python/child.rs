//! The process that runs one script.

use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::{env, panic, process, thread};

use serde::de::DeserializeOwned;

use super::protocol::{CHILD_MARK, GREETING, Job, Report, to_line};
use super::{confine, interpret};

/// Room for the interpreter to reach its own recursion limit, even when built without optimisation.
const STACK_BYTES: usize = 64 << 20;

static READY: AtomicBool = AtomicBool::new(false);

/// Lets this program serve as the child process of [`PythonRepl`](super::PythonRepl).
///
/// Make it the first line of `main`, since whatever comes before it also runs for each script. In a
/// child it runs the script and exits; otherwise it returns at once.
///
/// A test has no `main` of its own. There, name the program with [`child`](super::PythonRepl::child).
pub fn init() {
    if env::var_os(CHILD_MARK).is_none() {
        // On any other thread this is a test, and to start its program would run every test again.
        let in_main = thread::current().name() == Some("main");
        READY.fetch_or(in_main, Ordering::Relaxed);
        return;
    }
    process::exit(i32::from(serve().is_err()));
}

pub(super) fn is_ready() -> bool {
    READY.load(Ordering::Relaxed)
}

/// Returns when the host hangs up, so that a script never outlives it.
fn serve() -> io::Result<()> {
    let (forward, lines) = mpsc::channel();
    let work = move || {
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| work(&Parent(lines))));
        process::exit(i32::from(!matches!(outcome, Ok(Ok(())))));
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
    // The program may have left a line unfinished.
    writeln!(io::stdout(), "\n{GREETING}")?;
    for line in io::stdin().lock().lines() {
        forward.send(line?).map_err(io::Error::other)?;
    }
    Ok(())
}

fn work(parent: &Parent) -> io::Result<()> {
    let job: Job = parent.receive()?;
    let ending = match confine::this_process(job.max_memory_bytes) {
        Ok(()) => interpret::run(&job, parent),
        Err(error) => Report::Raised(format!(
            "The script did not run, as its memory cannot be limited: {error}."
        )),
    };
    parent.send(&ending)
}

/// The way to the parent process.
pub(super) struct Parent(Receiver<String>);

impl Parent {
    pub(super) fn send(&self, report: &Report) -> io::Result<()> {
        let mut output = io::stdout().lock();
        output.write_all(&to_line(report)?)?;
        output.flush()
    }

    pub(super) fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        let line = self.0.recv().map_err(io::Error::other)?;
        Ok(serde_json::from_str(&line)?)
    }
}
