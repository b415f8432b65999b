//! The machine's own Python, in a sandbox made by bubblewrap.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::launch::Launcher;
use super::protocol::{GREETING, MAX_LINE_BYTES};

#[cfg(all(target_os = "linux", target_endian = "little"))]
mod seccomp;

#[cfg(not(all(target_os = "linux", target_endian = "little")))]
mod seccomp {
    pub(super) fn filter() -> Result<String, String> {
        Err("its sandbox needs Linux".to_owned())
    }
}

/// What `locate.py` finds.
#[derive(Deserialize)]
struct Installation {
    program: String,
    version: String,
    home: String,
    /// The standard library, and its time zones.
    folders: Vec<String>,
    libraries: Vec<String>,
    /// Other people's packages, inside those folders.
    packages: Vec<String>,
}

/// The way to start `python` confined, which has been tried once, and its version.
pub(super) fn find(python: &Path) -> Result<(Launcher, String), String> {
    let find = || {
        let filter = seccomp::filter()?;
        let mut locate = Command::new(python);
        locate.args(["-I", "-S", "-c", include_str!("locate.py")]);
        let found: Installation = serde_json::from_str(&output(&mut locate)?)
            .map_err(|_| format!("{} is not Python 3", python.display()))?;
        let launcher = Launcher::new(PathBuf::from("bwrap"), arguments(&found, &filter));
        match output(&mut launcher.command()) {
            Ok(text) if text.trim() == GREETING => Ok((launcher, found.version)),
            Ok(_) => Err("it did not start in its sandbox".to_owned()),
            Err(cause) => Err(format!(
                "its sandbox needs `bubblewrap`, with user namespaces allowed: {cause}"
            )),
        }
    };
    find().map_err(|cause| format!("CPython cannot be used: {cause}"))
}

fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().display().to_string();
    let output = (command.stdin(Stdio::null()).output())
        .map_err(|error| format!("cannot start {program}: {error}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let last = errors.lines().last().unwrap_or_default();
        return Err(format!("{program} failed: {last:.300}"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A root that holds only the interpreter, with nothing that can be written.
fn arguments(python: &Installation, filter: &str) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut add = |words: &[&str]| arguments.extend(words.iter().map(OsString::from));
    add(&["--unshare-all", "--unshare-user", "--cap-drop", "ALL"]);
    add(&["--uid", "65534", "--gid", "65534", "--hostname", "sandbox"]);
    add(&["--die-with-parent", "--new-session", "--clearenv"]);
    for path in (python.folders.iter().chain(&python.libraries)).chain([&python.program]) {
        add(&["--ro-bind", path, path]);
    }
    for path in &python.packages {
        add(&["--tmpfs", path, "--remount-ro", path]);
    }
    for device in ["/dev/null", "/dev/urandom"] {
        add(&["--dev-bind", device, device]);
    }
    add(&["--remount-ro", "/", "--chdir", "/"]);

    let folders = python.libraries.iter().filter_map(|it| it.rsplit_once('/'));
    let folders: BTreeSet<_> = folders.map(|(folder, _)| folder).collect();
    add(&[
        "--setenv",
        "LD_LIBRARY_PATH",
        &Vec::from_iter(folders).join(":"),
    ]);
    add(&["--setenv", "PYTHONHOME", &python.home]);
    add(&["--setenv", "TZ", "UTC0"]);
    // An arena for each thread would use up the limit on addresses.
    add(&["--setenv", "MALLOC_ARENA_MAX", "1"]);
    add(&[&python.program, "-S", "-B", "-X", "utf8", "-W", "ignore"]);
    add(&["-c", include_str!("runner.py"), GREETING, filter]);
    add(&[&MAX_LINE_BYTES.to_string()]);
    arguments
}
