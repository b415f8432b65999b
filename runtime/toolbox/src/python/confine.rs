//! The limits that the child puts on itself before it reads a script.

use std::io;

/// Lets the process grow by `memory` bytes, and neither open a file nor dump its core.
#[cfg(target_os = "linux")]
pub(super) fn this_process(memory: u64) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let sizes = std::fs::read_to_string("/proc/self/statm")?;
    let pages = sizes.split(' ').next().unwrap_or_default();
    let mapped =
        pages.parse::<u64>().map_err(io::Error::other)? * rustix::param::page_size() as u64;
    for (resource, wanted) in [
        (Resource::As, mapped.saturating_add(memory)),
        (Resource::Core, 0),
        (Resource::Nofile, 0),
    ] {
        let limit = Some(wanted.min(getrlimit(resource).current.unwrap_or(u64::MAX)));
        setrlimit(
            resource,
            Rlimit {
                current: limit,
                maximum: limit,
            },
        )?;
    }
    Ok(())
}

/// Ends the process once it has grown by `memory` bytes. Other systems have no limit that a process
/// can rely on setting for itself, so a thread keeps watch.
#[cfg(not(target_os = "linux"))]
pub(super) fn this_process(memory: u64) -> io::Result<()> {
    use std::{process, thread, time::Duration};

    let used = || memory_stats::memory_stats().map(|stats| stats.physical_mem as u64);
    let limit = used()
        .ok_or(io::ErrorKind::Unsupported)?
        .saturating_add(memory);
    let watch = move || {
        while used().is_some_and(|used| used <= limit) {
            thread::sleep(Duration::from_millis(2));
        }
        eprintln!("{} passed the limit", super::protocol::OUT_OF_MEMORY);
        process::exit(1);
    };
    thread::Builder::new().spawn(watch).map(drop)
}
