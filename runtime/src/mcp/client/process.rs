//! A server as a child process that cannot be left behind.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::mcp::McpError;
use crate::printable::Printable;

/// How long a process gets at each step of being stopped.
pub(super) const STOP_TIMEOUT: Duration = Duration::from_secs(2);
const KEPT_LINES: usize = 10;
const LINE_BYTES: u64 = 500;

/// What a program needs to run at all, on Unix and on Windows.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER APPDATA COMSPEC HOMEDRIVE HOMEPATH \
                         LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE";

#[derive(Clone, Default)]
pub(super) struct Program {
    pub(super) path: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) inherit_env: bool,
    pub(super) folder: Option<PathBuf>,
}

/// Dropping it kills the process, and on Unix all that it started: `npx` and `uvx` run the real
/// server as a child of their own.
pub(super) struct Process {
    child: Child,
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
    stderr_tail: AbortOnDropHandle<Vec<String>>,
}

impl Program {
    pub(super) fn start(
        &self,
        server: &str,
    ) -> Result<(Process, ChildStdout, ChildStdin), McpError> {
        let mut command = Command::new(&self.path);
        if !self.inherit_env {
            let inherited = INHERITED
                .split(' ')
                .filter_map(|name| Some((name, std::env::var_os(name)?)));
            command.env_clear().envs(inherited);
        }
        if let Some(folder) = &self.folder {
            if !folder.is_dir() {
                return Err(McpError::config(format!(
                    "there is no folder {folder:?} to run it in"
                )));
            }
            command.current_dir(folder);
        }
        #[cfg(unix)]
        command.process_group(0);
        command
            .args(&self.args)
            .envs(self.env.iter().cloned())
            .kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());

        let failed =
            |cause: String| McpError::unreachable(format!("cannot start {:?}: {cause}", self.path));
        let mut child = command.spawn().map_err(|error| failed(error.to_string()))?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed("it has no pipes".into()));
        };
        let process = Process {
            #[cfg(unix)]
            group: child
                .id()
                .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
            child,
            stderr_tail: AbortOnDropHandle::new(tokio::spawn(log(stderr, server.to_owned()))),
        };
        Ok((process, stdout, stdin))
    }
}

impl Process {
    pub(super) async fn exited(&mut self) {
        _ = self.child.wait().await;
    }

    /// Waits for a process whose input has been closed, then asks it to end, then makes it.
    pub(super) async fn stop(&mut self) {
        if timeout(STOP_TIMEOUT, self.exited()).await.is_err() {
            #[cfg(unix)]
            if let Some(group) = self.group {
                _ = rustix::process::kill_process_group(group, rustix::process::Signal::TERM);
                _ = timeout(STOP_TIMEOUT, self.exited()).await;
            }
        }
        self.kill();
        self.exited().await;
    }

    /// Stops the process, and says how it ended and what it last wrote to standard error.
    pub(super) async fn exit_report(mut self) -> String {
        self.stop().await;
        let status = self
            .child
            .wait()
            .await
            .map_or_else(|error| error.to_string(), |status| status.to_string());
        match timeout(STOP_TIMEOUT, &mut self.stderr_tail).await {
            Ok(Ok(lines)) if !lines.is_empty() => {
                format!("{status}; it wrote:\n  {}", lines.join("\n  "))
            }
            _ => status,
        }
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        if let Some(group) = self.group.take() {
            _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        _ = self.child.start_kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Passes standard error on to `tracing`, and returns its last lines.
async fn log(stderr: ChildStderr, server: String) -> Vec<String> {
    let (mut stderr, mut kept) = (BufReader::new(stderr), Vec::new());
    loop {
        let mut bytes = Vec::new();
        let Ok(1..) = (&mut stderr)
            .take(LINE_BYTES)
            .read_until(b'\n', &mut bytes)
            .await
        else {
            return kept;
        };
        let line = Printable(String::from_utf8_lossy(&bytes).trim_end()).to_string();
        tracing::info!(server, "{line}");
        if kept.len() == KEPT_LINES {
            kept.remove(0);
        }
        kept.push(line);
    }
}
