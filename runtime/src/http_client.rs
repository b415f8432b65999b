//! What the model's and MCP's HTTP clients share. tooldef-toolbox uses `retry_after`, which is no
//! part of the public API.

#![cfg_attr(not(any(feature = "agent", feature = "mcp-http")), allow(dead_code))]

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::HeaderMap;

/// A response's body, of which only so much is read.
pub(crate) struct Body {
    response: Response,
    limit: usize,
    read: usize,
}

pub(crate) enum BodyError {
    Broken(reqwest::Error),
    TooLarge { limit: usize },
}

impl Body {
    pub(crate) fn new(response: Response, limit: usize) -> Self {
        Self {
            response,
            limit,
            read: 0,
        }
    }

    /// Appends the next chunk to `bytes`. False at the end of the body.
    pub(crate) async fn read_chunk(&mut self, bytes: &mut Vec<u8>) -> Result<bool, BodyError> {
        let Some(chunk) = self.response.chunk().await.map_err(BodyError::Broken)? else {
            return Ok(false);
        };
        let room = self.limit.saturating_sub(self.read);
        bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
        self.read += chunk.len();
        if chunk.len() > room {
            return Err(BodyError::TooLarge { limit: self.limit });
        }
        Ok(true)
    }

    /// Appends the rest to `bytes`, which after an error holds what could be read.
    pub(crate) async fn read_to_end(mut self, bytes: &mut Vec<u8>) -> Result<(), BodyError> {
        while self.read_chunk(bytes).await? {}
        Ok(())
    }
}

/// How long a server asks to be left alone: in milliseconds, in seconds, or until a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    seconds(header("retry-after")?).or_else(|| {
        // By the server's clock, which may differ from ours.
        let now = date("date").unwrap_or_else(SystemTime::now);
        Some(date("retry-after")?.duration_since(now).unwrap_or_default())
    })
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// An error's causes on one line, without the URL, which may hold a key.
pub(crate) fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let first: &dyn Error = error.source().unwrap_or(&error);
    let chain = std::iter::successors(Some(first), |&cause| cause.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
