//! The text of a PDF, through poppler's `pdftotext`.
//!
//! A few kilobytes of PDF can ask for any amount of time and memory, and only a process of its own can
//! be held to a limit.

use std::fmt::Write;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tooldef::ToolError;

use super::content::Document;
use crate::http;

#[derive(Clone, Debug)]
pub(super) struct Reader {
    pub(super) is_on: bool,
    pub(super) program: PathBuf,
    pub(super) max_memory_bytes: u64,
}

impl Reader {
    pub(super) fn new() -> Self {
        Self {
            is_on: true,
            program: "pdftotext".into(),
            max_memory_bytes: 512 << 20,
        }
    }

    pub(super) async fn read(
        &self,
        pdf: &[u8],
        time: Duration,
        max_bytes: u64,
    ) -> Result<Document, ToolError> {
        let text = tokio::time::timeout(time, self.convert(pdf, max_bytes)).await;
        let text = text.unwrap_or_else(|_| Err(format!("reading it takes longer than {time:?}")));
        text.and_then(|text| paginate(&text)).map_err(|cause| {
            ToolError::new(format!(
                "The content is application/pdf, and {cause}. Look for a version in HTML or text."
            ))
        })
    }

    async fn convert(&self, pdf: &[u8], max_bytes: u64) -> Result<String, String> {
        if !self.is_on {
            return Err("PDFs are turned off".to_owned());
        }
        let unstarted =
            |error| format!("poppler's `pdftotext`, which reads it, cannot be run: {error}");
        let mut child = Command::new(&self.program)
            // The layout keeps the cells of a table's row on one line.
            .args(["-layout", "-enc", "UTF-8", "-eol", "unix", "-", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(unstarted)?;
        // In time, since it has no input yet.
        limit_memory(&child, self.max_memory_bytes).map_err(unstarted)?;
        let (input, output, errors) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let send = async {
            if let Some(mut input) = input {
                // If it has ended early, its status tells why.
                _ = input.write_all(pdf).await;
            }
            Ok(())
        };
        let ((), text, said) = tokio::try_join!(
            send,
            read(output, max_bytes, "text"),
            read(errors, max_bytes, "list of faults"),
        )?;
        let status = child.wait().await.map_err(unstarted)?;
        let last = http::line(said.trim_end().lines().next_back().unwrap_or_default(), 200);
        match status.code() {
            Some(0) => Ok(text),
            Some(1..=3) => Err(format!("it cannot be read: {last}")),
            _ => Err(format!(
                "its reader was stopped, perhaps at the limit of {} bytes of memory",
                self.max_memory_bytes
            )),
        }
    }
}

async fn read(
    pipe: Option<impl AsyncRead + Unpin>,
    most: u64,
    what: &str,
) -> Result<String, String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let read = pipe
            .take(most.saturating_add(1))
            .read_to_end(&mut bytes)
            .await;
        read.map_err(|error| format!("its reader broke off: {error}"))?;
    }
    if bytes.len() as u64 > most {
        return Err(format!(
            "its {what} is larger than the limit of {most} bytes"
        ));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(target_os = "linux")]
fn limit_memory(child: &Child, bytes: u64) -> io::Result<()> {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    // With no id, `prlimit` would limit this process.
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    let pid = pid.ok_or(io::ErrorKind::NotFound)?;
    for (resource, most) in [(Resource::As, bytes), (Resource::Core, 0)] {
        let most = Some(most.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        prlimit(
            Some(pid),
            resource,
            Rlimit {
                current: most,
                maximum: most,
            },
        )?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn limit_memory(_: &Child, _: u64) -> io::Result<()> {
    Ok(())
}

/// A form feed ends each page.
fn paginate(pages: &str) -> Result<Document, String> {
    if pages.trim().is_empty() {
        return Err("it has no text; it may be a scan".to_owned());
    }
    let mut text = String::new();
    for (page, number) in pages.split_terminator('\x0C').zip(1..) {
        _ = match page.trim_start_matches('\n').trim_end() {
            "" => write!(text, "(Page {number} has no text; it may be a scan.)\n\n"),
            page => write!(text, "(Page {number})\n{page}\n\n"),
        };
    }
    Ok(Document::plain(text.trim_end()))
}
