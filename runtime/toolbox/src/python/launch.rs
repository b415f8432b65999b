//! Finding a program that runs scripts, and starting it.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::child;
use super::protocol::{CHILD_MARK, GREETING};

/// How long a child may take to reach `init`.
pub(super) const START_TIME: Duration = Duration::from_secs(30);
/// How much it may print before that.
pub(super) const PREAMBLE_BYTES: u64 = 64 << 10;

const NO_CHILD: &str = "scripts run in a child process, so make `tooldef_toolbox::python::init();` the first line of `main`, or install the `tooldef` program with its `python` feature";

/// What a program may need in order to load at all. The child inherits nothing else.
const INHERITED: [&str; 5] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "SYSTEMROOT",
];

#[derive(Clone, Debug)]
pub(super) struct Launcher {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Launcher {
    pub(super) fn new(program: PathBuf, arguments: Vec<OsString>) -> Self {
        Self { program, arguments }
    }

    /// The `chosen` program, this one or `tooldef`. The error says what the host must do.
    pub(super) fn find(chosen: Option<Self>) -> Result<Self, String> {
        // A child that has missed `init` would otherwise start children without end.
        if env::var_os(CHILD_MARK).is_some() {
            return Err(NO_CHILD.to_owned());
        }
        if let Some(chosen) = chosen {
            return chosen.checked();
        }
        if child::is_ready() {
            let program =
                this_program().map_err(|error| format!("cannot find this program: {error}"))?;
            return Ok(Self::new(program, Vec::new()));
        }
        let installed = Self::new(installed().ok_or(NO_CHILD)?, Vec::new());
        installed
            .checked()
            .map_err(|fault| format!("{NO_CHILD}; {fault}"))
    }

    pub(super) fn command(&self) -> Command {
        let inherited = INHERITED
            .iter()
            .filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .env_clear()
            .envs(inherited)
            .env(CHILD_MARK, "1")
            // Allocators that reserve addresses in large blocks would blur the memory limit.
            .envs([("MALLOC_ARENA_MAX", "1"), ("MIMALLOC_ARENA_RESERVE", "0")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Starts the program once, to hear it greet.
    fn checked(self) -> Result<Self, String> {
        let program = self.program.display();
        match self.greets() {
            Ok(true) => Ok(self),
            Ok(false) => Err(format!(
                "{program} does not run scripts: it must call `python::init()` of this version of tooldef-toolbox"
            )),
            Err(error) => Err(format!("cannot start {program}: {error}")),
        }
    }

    fn greets(&self) -> io::Result<bool> {
        let mut child = self.command().stdin(Stdio::null()).spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (tell, told) = mpsc::channel();
        let listener = std::thread::Builder::new().spawn(move || {
            let lines = BufReader::new(output.take(PREAMBLE_BYTES)).split(b'\n');
            _ = tell.send(
                lines
                    .map_while(Result::ok)
                    .any(|line| line == GREETING.as_bytes()),
            );
        });
        let greeted = told.recv_timeout(START_TIME).unwrap_or(false);
        _ = child.kill();
        _ = child.wait();
        listener.map(|_| greeted)
    }
}

fn this_program() -> io::Result<PathBuf> {
    // This name holds even after a new version has replaced the file.
    let running = PathBuf::from("/proc/self/exe");
    if running.exists() {
        Ok(running)
    } else {
        env::current_exe()
    }
}

fn installed() -> Option<PathBuf> {
    let beside = env::current_exe()
        .ok()
        .and_then(|own| Some(own.parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_default();
    (beside.into_iter().chain(env::split_paths(&path)))
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(format!("tooldef{}", env::consts::EXE_SUFFIX)))
        .find(|program| program.is_file())
}
