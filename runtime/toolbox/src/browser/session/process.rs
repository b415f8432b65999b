//! A driver and everything that it starts, which end together.

use std::fs::{self, File};
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::browser::BrowserKind;
use crate::browser::fault::Fault;

const POLL: Duration = Duration::from_millis(20);

pub(super) struct Process {
    group: group::Group,
    driver: Child,
    /// Holds the profile, the downloads and the driver's log.
    scratch: TempDir,
}

impl Process {
    /// The driver, once it listens, and its port.
    pub(super) async fn start(program: &Path, kind: BrowserKind) -> Result<(Self, u16), Fault> {
        let failed = |error| Fault::new(format!("the driver cannot be run: {error}"));
        let mut said = String::new();
        // A port that was free for IPv6 may be taken for IPv4, and then chromedriver gives up.
        for _ in 0..3 {
            // Only safaridriver cannot choose a port and say which.
            let chosen = (kind == BrowserKind::Safari).then(free_port).transpose();
            let chosen = chosen.map_err(failed)?;
            let mut process = Self::spawn(program, kind, chosen.unwrap_or(0)).map_err(failed)?;
            match process.listening(chosen).await.map_err(failed)? {
                Some(port) => return Ok((process, port)),
                None => said = process.log().map_err(failed)?,
            }
        }
        let last = said.trim_end().lines().next_back().unwrap_or_default();
        Err(Fault::new(format!("the driver ended at once: {last}")))
    }

    fn spawn(program: &Path, kind: BrowserKind, port: u16) -> io::Result<Self> {
        // The name is short because Chrome puts a socket under it.
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = builder.prefix("tooldef").tempdir()?;
        fs::create_dir(scratch.path().join("downloads"))?;
        let log = File::create(scratch.path().join("driver.log"))?;
        let mut command = Command::new(program);
        match kind {
            BrowserKind::Chrome | BrowserKind::Edge => command.arg("--port=0"),
            BrowserKind::Firefox => command.args(["--port=0", "--websocket-port=0"]),
            BrowserKind::Safari => command.args(["--port", &port.to_string()]),
        };
        command
            .envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch.path())))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        let (group, driver) = group::Group::spawn(&mut command)?;
        Ok(Self {
            group,
            driver,
            scratch,
        })
    }

    /// `None` if the driver ends first.
    async fn listening(&mut self, chosen: Option<u16>) -> io::Result<Option<u16>> {
        while self.driver.try_wait()?.is_none() {
            if let Some(port) = chosen.or(announced_port(&self.log()?))
                && TcpStream::connect((Ipv4Addr::LOCALHOST, port))
                    .await
                    .is_ok()
            {
                return Ok(Some(port));
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(None)
    }

    fn log(&self) -> io::Result<String> {
        let mut start = Vec::new();
        let log = File::open(self.scratch.path().join("driver.log"))?;
        log.take(16 << 10).read_to_end(&mut start)?;
        Ok(String::from_utf8_lossy(&start).into_owned())
    }

    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) fn downloads(&self) -> PathBuf {
        self.scratch.path().join("downloads")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
        _ = self.driver.kill();
        _ = self.driver.wait();
        // A process that is dying may still add a file.
        for _ in 0..10 {
            if fs::remove_dir_all(&self.scratch).is_ok() {
                break;
            }
            thread::sleep(POLL);
        }
    }
}

fn free_port() -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    Ok(listener.local_addr()?.port())
}

fn announced_port(log: &str) -> Option<u16> {
    let openings = ["started successfully on port ", "Listening on 127.0.0.1:"];
    let (_, rest) = openings.iter().find_map(|text| log.split_once(text))?;
    // Without its end, the number may be half written.
    let (port, _) = rest.split_once(|character: char| !character.is_ascii_digit())?;
    port.parse().ok()
}

pub(super) use group::is_root;

#[cfg(unix)]
mod group {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, geteuid, kill_process_group};

    /// A process group, led by a shell that kills it once our end of a pipe closes.
    ///
    /// That covers the ends at which no `Drop` runs, such as Ctrl-C or a crash. And while the leader
    /// is not waited for, no other group can take its number.
    pub(super) struct Group(Child);

    impl Group {
        pub(super) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            let leader = Command::new("/bin/sh")
                .args(["-c", "read line; kill -s KILL 0"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn()?;
            let group = Self(leader);
            let member = command.process_group(group.0.id().cast_signed()).spawn()?;
            Ok((group, member))
        }

        pub(super) fn kill(&self) {
            _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.kill();
            _ = self.0.wait();
        }
    }

    pub(in super::super) fn is_root() -> bool {
        geteuid().is_root()
    }
}

#[cfg(not(unix))]
mod group {
    use std::io;
    use std::process::{Child, Command};

    /// The tree of processes under one id.
    pub(super) struct Group(u32);

    impl Group {
        pub(super) fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
            command.spawn().map(|child| (Self(child.id()), child))
        }

        pub(super) fn kill(&self) {
            let arguments = ["/T", "/F", "/PID", &self.0.to_string()];
            _ = Command::new("taskkill").args(arguments).output();
        }
    }

    pub(in super::super) fn is_root() -> bool {
        false
    }
}
