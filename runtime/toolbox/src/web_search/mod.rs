//! Searching the web.
//!
#![doc = include_str!("../../docs/web_search.md")]

mod backend;
mod duckduckgo;
mod searxng;

use std::collections::HashSet;
use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use tooldef::schemars::JsonSchema;
use tooldef::{AnyTool, ToolError, Toolset, toolset};
use url::Url;

use crate::http;
pub use backend::{Backend, Hit, Query};
use backend::{NO_REGION, Search};
pub use duckduckgo::DuckDuckGo;
pub use searxng::Searxng;

/// The most results that a model can ask for, unless the host's default is higher.
const MOST_HITS: usize = 20;
const MAX_URL: usize = 2048;

/// The tool `web_search`, over any [`Backend`].
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::web_search::{DuckDuckGo, WebSearch};
///
/// let search = WebSearch::new(DuckDuckGo::new()?).top_k(8).region("de-de")?;
/// let tools = ToolManager::builder().toolset(search).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct WebSearch {
    backend: Arc<dyn Search>,
    top_k: usize,
    region: String,
    timeout: Duration,
}

impl WebSearch {
    /// The tool, asking `backend`.
    pub fn new(backend: impl Backend) -> Self {
        Self {
            backend: Arc::new(backend),
            top_k: backend::TOP_K,
            region: NO_REGION.to_owned(),
            timeout: Duration::from_secs(15),
        }
    }

    /// How many results a model gets unless it asks for another number; 5 by default, and at least 1.
    #[must_use]
    pub fn top_k(mut self, hits: usize) -> Self {
        self.top_k = hits.max(1);
        self
    }

    /// The region where a model names none: a country and a language such as `us-en`, or by
    /// default `wt-wt`, the whole world.
    ///
    /// # Errors
    ///
    /// If it is not of that form.
    pub fn region(mut self, region: &str) -> io::Result<Self> {
        let invalid = |fault| io::Error::new(io::ErrorKind::InvalidInput, fault);
        self.region = read_region(region).map_err(invalid)?;
        Ok(self)
    }

    /// The time for one search; 15 s by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    fn most_hits(&self) -> usize {
        MOST_HITS.max(self.top_k)
    }
}

impl fmt::Debug for WebSearch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebSearch")
            .field("top_k", &self.top_k)
            .field("region", &self.region)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

impl Toolset for WebSearch {
    fn into_tools(self) -> Vec<AnyTool> {
        let (top_k, region, timeout) = (self.top_k, &self.region, self.timeout);
        let most = self.most_hits();
        let more = format!("At most {most} results; by default {top_k}, for the region {region}.");
        http::finish(Methods(self).into_tools(), timeout, &more)
    }
}

struct Methods(WebSearch);

#[toolset]
impl Methods {
    /// Search the web, and get each result's title, URL and snippet.
    #[tool(read_only, tags = ["web", "search"])]
    async fn web_search(
        &self,
        /// What to search for.
        #[arg(max_len = 400)]
        query: &str,
        /// How many results.
        #[arg(min = 1, alias = "max_results", alias = "num_results")]
        top_k: Option<usize>,
        /// Country and then language, such as "us-en" or "de-de"; "wt-wt" is the whole world.
        #[arg(max_len = 20)]
        region: Option<&str>,
    ) -> Result<Results, ToolError> {
        let search = &self.0;
        if query.trim().is_empty() {
            return Err(ToolError::new("The query is empty. Say what to look for."));
        }
        let region = read_region(region.unwrap_or(&search.region))
            .map_err(|fault| ToolError::new(format!("Cannot search: {fault}.")))?;
        let top_k = top_k.unwrap_or(search.top_k).min(search.most_hits());
        let query = (Query::new(query.trim()).with_top_k(top_k)).with_region(region);
        let hits = search.backend.hits(&query);
        let hits = http::within(search.timeout, "The search engine", hits).await?;
        let mut seen = HashSet::new();
        let results = (hits.iter().filter_map(Entry::new))
            .filter(|entry| seen.insert(entry.url.clone()))
            .take(top_k)
            .collect();
        Ok(Results { results })
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Results {
    results: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Entry {
    title: String,
    url: String,
    snippet: String,
}

impl Entry {
    /// Bounded, whatever the backend. `None` unless the hit is a web page.
    fn new(hit: &Hit) -> Option<Self> {
        let url = Url::parse(hit.url()).ok()?;
        let usable = matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL;
        usable.then(|| Self {
            title: http::line(hit.title(), 200),
            url: url.into(),
            snippet: http::line(hit.snippet(), 400),
        })
    }
}

fn read_region(text: &str) -> Result<String, String> {
    let region = text.trim().to_ascii_lowercase();
    let letters = |part: &str| part.bytes().all(|byte| byte.is_ascii_lowercase());
    match region.split_once('-') {
        // No country is `en`: that is a locale, whose parts come the other way round.
        Some((country, language))
            if country != "en"
                && matches!((country.len(), language.len()), (2, 2 | 3))
                && letters(country)
                && letters(language) =>
        {
            Ok(region)
        }
        _ => Err(format!(
            "`{}` is not a region; give the country and then the language, such as us-en, or wt-wt for none",
            http::line(text, 20)
        )),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(default)]
    backend: Engine,
    base_url: Option<String>,
    top_k: Option<NonZeroUsize>,
    region: Option<String>,
    timeout_seconds: Option<NonZeroU64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Engine {
    #[default]
    DuckDuckGo,
    Searxng,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<WebSearch> {
    let mut search = match (settings.backend, settings.base_url) {
        (Engine::DuckDuckGo, None) => WebSearch::new(DuckDuckGo::new()?),
        (Engine::DuckDuckGo, Some(url)) => WebSearch::new(DuckDuckGo::at(&url)?),
        (Engine::Searxng, Some(url)) => WebSearch::new(Searxng::at(&url)?),
        (Engine::Searxng, None) => return Err(io::Error::other("SearXNG needs a `base_url`")),
    };
    if let Some(hits) = settings.top_k {
        search = search.top_k(hits.get());
    }
    if let Some(seconds) = settings.timeout_seconds {
        search = search.timeout(Duration::from_secs(seconds.get()));
    }
    match settings.region {
        Some(region) => search.region(&region),
        None => Ok(search),
    }
}
