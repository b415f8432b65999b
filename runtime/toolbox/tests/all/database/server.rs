//! A database server of the test's own, on loopback.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct Server {
    pub port: u16,
    folder: TempDir,
    is_root: bool,
    shell: Option<Child>,
}

impl Server {
    /// A folder with `key.pem` and `cert.pem` for 127.0.0.1, and their issuer in `marked.pem`, after a BOM.
    pub fn prepare() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Servers refuse to run as root.
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let server = Self {
            port: 0,
            folder,
            is_root,
            shell: None,
        };
        server.run(
            "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
            $new -subj /CN=ca -keyout ca.key -out ca.pem
            $new -subj /CN=other -keyout other.key -out other.pem
            $new -subj /CN=db -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
            printf '\\357\\273\\277' | cat - ca.pem >marked.pem",
        );
        server
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn run(&self, script: &str) {
        let output = self.command(script).output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(
            output.status.success(),
            "has .ci/setup/databases been run?\n{out}{err}"
        );
    }

    /// The server gets `signal` when the shell's input closes, so it ends even if the test is killed.
    pub fn start(&mut self, command: &str, signal: &str) {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr());
        self.port = free.unwrap().port();
        let script = format!("{command} >log 2>&1 & read -r _ || :; kill -{signal} $!; wait");
        self.shell = Some(self.command(&script).stdin(Stdio::piped()).spawn().unwrap());
    }

    fn command(&self, script: &str) -> Command {
        // Debian keeps the servers off a user's path.
        let versions = std::fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten();
        let postgres = versions.flatten().map(|version| version.path().join("bin"));
        let usual = std::env::var_os("PATH").unwrap_or_default();
        let path = postgres.chain(std::env::split_paths(&usual));
        let path = std::env::join_paths(path.chain([PathBuf::from("/usr/sbin")])).unwrap();

        let mut command = Command::new("/bin/sh");
        command
            .args(["-ec", script])
            .current_dir(self.folder.path());
        command.env("PATH", path).env("PORT", self.port.to_string());
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the input first.
        _ = self.shell.as_mut().map(Child::wait);
        if std::thread::panicking() {
            eprintln!(
                "{}",
                std::fs::read_to_string(self.path("log")).unwrap_or_default()
            );
        }
    }
}
