//! A SearXNG instance, through its JSON API.

use std::io;

use reqwest::{Method, StatusCode, header};
use serde::Deserialize;
use serde_json::Value;
use tooldef::ToolError;

use super::{Backend, Hit, Query};
use crate::http::{self, Service};

/// `!w` chooses an engine, `:fr` a language and `<3` a timeout. One of 0 gets engines suspended.
const COMMANDS: [char; 3] = ['!', ':', '<'];

/// A SearXNG instance that has `json` among the `search.formats` of its settings.
///
/// ```
/// use tooldef_toolbox::web_search::{Searxng, WebSearch};
///
/// let search = WebSearch::new(Searxng::at("https://search.example")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Searxng {
    service: Service,
}

impl Searxng {
    /// The instance at `base_url`. A user name and password in it are sent as basic authentication.
    ///
    /// # Errors
    ///
    /// If that is not an `http` or `https` URL, or TLS cannot be set up.
    pub fn at(base_url: &str) -> io::Result<Self> {
        Service::new("SearXNG", base_url).map(|service| Self { service })
    }
}

#[derive(Deserialize)]
struct Found {
    results: Vec<Entry>,
    /// Each is an engine's name and then its fault.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<Value>>,
}

#[derive(Deserialize)]
struct Entry {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Backend for Searxng {
    async fn search(&self, query: &Query) -> Result<Vec<Hit>, ToolError> {
        let (text, language) = (query.without_commands(&COMMANDS), locale(query.region()));
        let pairs = [("q", &*text), ("format", "json"), ("language", &language)];
        // Its limiter takes a request without this header for a bot's.
        let accepted = if language == "all" { "*" } else { &language };
        let request = (self.service.request(Method::GET, "search", &pairs))
            .header(header::ACCEPT_LANGUAGE, accepted);
        let answer = self.service.send(request).await?;
        if answer.status == StatusCode::FORBIDDEN {
            return Err(ToolError::new(
                "SearXNG answered 403 Forbidden. Its owner must list `json` under `search.formats` in settings.yml.",
            ));
        }
        if !answer.status.is_success() {
            let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
            return Err(answer.failure(body["error"].as_str().unwrap_or_default()));
        }
        if answer.body.trim_ascii_start().starts_with(b"<") {
            return Err(answer.unreadable("it is a web page, perhaps a challenge, and not JSON"));
        }
        let found: Found =
            serde_json::from_slice(&answer.body).map_err(|e| answer.unreadable(e))?;
        if found.results.is_empty() && !found.unresponsive_engines.is_empty() {
            let fault = |parts: &Vec<Value>| {
                let parts: Vec<_> = parts.iter().filter_map(Value::as_str).collect();
                parts.join(": ")
            };
            let faults: Vec<_> = found.unresponsive_engines.iter().map(fault).collect();
            return Err(ToolError::transient(format!(
                "SearXNG found nothing, and engines behind it failed ({}).",
                http::line(&faults.join("; "), 300)
            )));
        }
        let hit = |entry: Entry| {
            let hit = Hit::new(entry.title.unwrap_or_default(), entry.url?);
            Some(hit.with_snippet(entry.content.unwrap_or_default()))
        };
        Ok(found.results.into_iter().filter_map(hit).collect())
    }
}

/// `us-en` is `en-US`, but some of DuckDuckGo's codes are not ISO's.
fn locale(region: &str) -> String {
    let (country, language) = region.split_once('-').unwrap_or(("wt", "wt"));
    let language = match language {
        "wt" => return "all".to_owned(),
        "jp" => "ja",
        "kr" => "ko",
        "no" => "nb",
        "tzh" => "zh",
        other => other,
    };
    let country = match country {
        "wt" | "xa" | "xl" => return language.to_owned(),
        "uk" => "gb",
        "ct" => "es",
        "sl" => "si",
        "ue" => "us",
        other => other,
    };
    format!("{language}-{}", country.to_ascii_uppercase())
}
