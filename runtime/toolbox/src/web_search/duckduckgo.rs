//! DuckDuckGo, through its page for browsers without JavaScript.

use std::io;

use reqwest::{Method, header};
use tooldef::ToolError;
use tooldef::http_client::retry_after;
use url::{Url, form_urlencoded};

use super::{Backend, Hit, Query};
use crate::html::{self, Element};
use crate::http::Service;

const BASE_URL: &str = "https://html.duckduckgo.com";
/// `!w` redirects to another site, and `\word` to the first hit.
const COMMANDS: [char; 2] = ['!', '\\'];

/// DuckDuckGo, which needs no key. It gives one page of hits, about ten.
///
/// This reads a page that is made for people. DuckDuckGo may change it, and turns away those who
/// search often; either is an error, never an empty list.
///
/// ```
/// use tooldef_toolbox::web_search::{DuckDuckGo, WebSearch};
///
/// let search = WebSearch::new(DuckDuckGo::new()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct DuckDuckGo {
    service: Service,
}

impl DuckDuckGo {
    /// The public service.
    ///
    /// # Errors
    ///
    /// If TLS cannot be set up, as on a system without root certificates.
    pub fn new() -> io::Result<Self> {
        Self::at(BASE_URL)
    }

    /// The same at another base URL than `https://html.duckduckgo.com`.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), and if that is not an `http` or `https` URL.
    pub fn at(base_url: &str) -> io::Result<Self> {
        Service::new("DuckDuckGo", base_url).map(|service| Self { service })
    }
}

impl Backend for DuckDuckGo {
    async fn search(&self, query: &Query) -> Result<Vec<Hit>, ToolError> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("q", &query.without_commands(&COMMANDS))
            .append_pair("b", "")
            .append_pair("kl", query.region())
            .finish();
        let request = (self.service.request(Method::POST, "html/", &[]))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form);
        let answer = self.service.send(request).await?;
        let page = match answer.status.as_u16() {
            200 => read(&String::from_utf8_lossy(&answer.body)),
            202 | 403 | 418 => Page::Challenge,
            _ => return Err(answer.failure("")),
        };
        match page {
            Page::Hits(hits) => Ok(hits),
            Page::Other => Err(answer.unreadable("it is not a page of results")),
            Page::Challenge => {
                // Unless it names a wait this is not retried, which would only prolong the block.
                let error = ToolError::new(
                    "DuckDuckGo did not search: it is limiting this client's rate, or asks for proof \
                     of a person. Wait some minutes before searching again.",
                );
                Err(match retry_after(&answer.headers) {
                    Some(wait) => error.with_retry_after(wait),
                    None => error,
                })
            }
        }
    }
}

enum Page {
    Hits(Vec<Hit>),
    Challenge,
    Other,
}

/// Goes by the page's elements and never its words, which a query or a snippet could hold.
fn read(source: &str) -> Page {
    let root = html::parse(source);
    let any = |test: fn(&Element) -> bool| root.descendants(|_| true).any(test);
    if any(is_challenge) {
        return Page::Challenge;
    }
    let hits: Vec<Hit> = (root.descendants(|element| !has(element, "result")))
        .filter(|element| has(element, "result") && !has(element, "result--ad"))
        .filter_map(hit)
        .collect();
    if hits.is_empty() && !any(says_nothing_matches) {
        return Page::Other;
    }
    Page::Hits(hits)
}

fn is_challenge(element: &Element) -> bool {
    element.attribute("id") == Some("challenge-form")
        || (element.classes()).any(|class| class.starts_with("anomaly-modal"))
}

fn says_nothing_matches(element: &Element) -> bool {
    has(element, "no-results") || has(element, "result--no-result")
}

fn has(element: &Element, class: &str) -> bool {
    element.classes().any(|own| own == class)
}

fn hit(result: &Element) -> Option<Hit> {
    let part = |class| result.descendants(|_| true).find(|part| has(part, class));
    let link = part("result__a")?;
    let snippet = part("result__snippet").map(Element::text);
    let url = destination(link.attribute("href")?)?;
    Some(Hit::new(link.text().trim(), url).with_snippet(snippet.unwrap_or_default().trim()))
}

/// Where a link leads in the end, unless that is to an advertisement or another search.
fn destination(href: &str) -> Option<Url> {
    let is_own = |url: &Url| {
        let host = url.host_str().unwrap_or_default();
        host == "duckduckgo.com" || host.ends_with(".duckduckgo.com")
    };
    let mut url = Url::parse(BASE_URL).ok()?.join(href).ok()?;
    if is_own(&url) && url.path() == "/l/" {
        let (_, target) = url.query_pairs().find(|(key, _)| key == "uddg")?;
        url = Url::parse(&target).ok()?;
    }
    (!is_own(&url) || !matches!(url.path(), "/y.js" | "/html/")).then_some(url)
}
