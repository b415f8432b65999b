//! What the web tools share: a client, bounded bodies, and failures worded for a model.

mod body;
#[cfg(any(feature = "web-search", feature = "weather"))]
mod service;

use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, StatusCode, redirect};
use tooldef::http_client::retry_after;
use tooldef::{AnyTool, ToolError};

pub(crate) use body::read;
#[cfg(any(feature = "web-search", feature = "weather"))]
pub(crate) use service::Service;

const USER_AGENT: &str = concat!(
    "Mozilla/5.0 (compatible; tooldef/",
    env!("CARGO_PKG_VERSION"),
    ")"
);

/// A client that follows no redirect and unpacks no body, whatever features reqwest was built with.
pub(crate) fn client(adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> io::Result<Client> {
    let encodings = (header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    let builder = Client::builder()
        .default_headers(HeaderMap::from_iter([encodings]))
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd();
    adjust(builder).build().map_err(|error| {
        io::Error::other(format!(
            "no HTTP client can be made: {}",
            root_cause(&error)
        ))
    })
}

/// Gives up on `work` after `limit`.
pub(crate) async fn within<T>(
    limit: Duration,
    who: &str,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let late = |_| ToolError::transient(format!("{who} did not answer in full within {limit:?}."));
    tokio::time::timeout(limit, work).await.map_err(late)?
}

/// Adds `more` to the descriptions, and has the manager wait longer than [`within`], which says who was late.
pub(crate) fn finish(tools: Vec<AnyTool>, limit: Duration, more: &str) -> Vec<AnyTool> {
    let timeout = limit.checked_add(Duration::from_secs(15));
    let finish = |tool: AnyTool| {
        tool.map_spec(|spec| {
            let description = format!("{} {more}", spec.description());
            spec.with_description(description).with_timeout(timeout)
        })
    };
    tools.into_iter().map(finish).collect()
}

/// The exchange broke down. The URL is dropped, since it may hold a key.
pub(crate) fn broken(who: &str, error: reqwest::Error) -> ToolError {
    let error = error.without_url();
    // That is how a refused certificate or handshake arrives, and it will be refused again.
    let is_tls = |cause: &(dyn Error + 'static)| {
        let kind = cause.downcast_ref().map(io::Error::kind);
        kind == Some(io::ErrorKind::InvalidData)
    };
    let lasting = error.is_builder() || (error.is_connect() && causes(&error).any(is_tls));
    let cause = root_cause(&error);
    ToolError::new(format!("The request to {who} failed: {cause}."))
        .with_transient(!lasting)
        .with_source(error)
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(Some(error as &dyn Error), |&error| {
        // The `source` of an `io::Error` skips the error that it wraps.
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as &dyn Error),
            None => error.source(),
        }
    })
}

fn root_cause(error: &reqwest::Error) -> String {
    let root = causes(error).last().map(ToString::to_string);
    line(&root.unwrap_or_default(), 300)
}

/// The server answered with a status that is no success, and perhaps a reason.
pub(crate) fn failure(who: &str, status: StatusCode, headers: &HeaderMap, said: &str) -> ToolError {
    let name = status.canonical_reason().unwrap_or_default();
    let status_line = format!("{} {name}", status.as_u16());
    let mut message = format!("{who} answered {}.", status_line.trim_end());
    let transient = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
    let wait = retry_after(headers).filter(|_| transient);
    if let Some(wait) = wait {
        message += &format!(" Try again in {} s.", wait.as_millis().div_ceil(1000));
    }
    let said = line(said, 300);
    if !said.is_empty() {
        message += &format!(" It said: {said}");
    }
    let error = ToolError::new(message).with_transient(transient);
    match wait {
        Some(wait) => error.with_retry_after(wait),
        None => error,
    }
}

/// A header's value, or nothing. Servers do send UTF-8, in `Location` above all.
pub(crate) fn text_of(headers: &HeaderMap, name: HeaderName) -> String {
    let bytes = headers.get(name).map(HeaderValue::as_bytes);
    String::from_utf8_lossy(bytes.unwrap_or_default().trim_ascii()).into_owned()
}

/// A server's text as one line of at most `most` characters, with no control codes.
pub(crate) fn line(text: &str, most: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut characters = (words.filter(|word| !word.is_empty()))
        .flat_map(|word| iter::once(' ').chain(word.chars()))
        .skip(1);
    let mut line: String = characters.by_ref().take(most).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}
